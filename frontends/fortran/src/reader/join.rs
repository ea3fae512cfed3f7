//! Joins lines into statements.

use std::ops::Range;

use rex_ir::directives::Standard;
use rex_ir::{Code, Diagnostic, SourceForm, Span};

use super::form::{Fields, LineKind, is_hint};
use super::statement::{Statement, StatementKind, end_of, start_of};
use super::text::{Text, decode, has_word, is_blank, skip};
use super::twins::Twins;

#[derive(Clone, Copy, Default, PartialEq)]
enum Context {
    #[default]
    Plain,
    Quoted(u8),
    /// With the number of characters that are yet to come.
    Hollerith(usize),
}

#[derive(Default)]
pub struct Joiner {
    fixed: bool,
    reads_openacc: bool,
    pub statements: Vec<Statement>,
    /// The first lines of the OpenACC directives that were taken for comments.
    pub openacc: Vec<Span>,
    pub twins: Twins,
    pub diagnostics: Vec<Diagnostic>,
    /// The statement being read. In fixed form, only the next one shows that it is complete.
    current: Option<Statement>,
    context: Context,
    /// In free form, the last line of `current` ended in `&`.
    continuing: bool,
    openacc_continuing: bool,
    comments: Vec<String>,
    /// Where the hints for the next statement start.
    hints: Option<Span>,
}

impl Joiner {
    pub fn new(form: SourceForm, reads_openacc: bool) -> Self {
        Self { fixed: form == SourceForm::Fixed, reads_openacc, ..Self::default() }
    }

    pub fn is_continuing(&self) -> bool {
        self.continuing && !self.in_openacc()
    }

    /// Whether the next line goes on with a character literal, in free form.
    pub fn is_in_literal(&self) -> bool {
        self.continuing && self.context != Context::Plain
    }

    /// How many statements have been started.
    pub fn started(&self) -> usize {
        self.statements.len() + usize::from(self.current.is_some())
    }

    /// Notes that the statements from number `first` on came from the `include` line `extent`.
    pub fn enclose(&mut self, first: usize, extent: Span) {
        if self.started() <= first {
            return;
        }
        if let Some(statement) = self.statements.get_mut(first).or(self.current.as_mut()) {
            statement.before_include = Some(start_of(extent));
        }
        if let Some(statement) = self.current.as_mut().or(self.statements.last_mut()) {
            statement.after_includes.push(end_of(extent));
        }
    }

    pub fn missing_include(&mut self, name: &str, span: Span) {
        if self.is_continuing() {
            return self.spoil("it continues in an included file that was not found");
        }
        self.finish();
        let (kind, text) = (StatementKind::MissingInclude, Text::at(name.as_bytes(), span));
        self.statements.push(Statement { kind, text, ..Statement::default() });
    }

    /// Takes one line, which came from the whole lines `extent`.
    pub fn line(&mut self, line: &Text, kind: LineKind, extent: Span) {
        let is_passed =
            matches!(kind, LineKind::Directive(Standard::OpenAcc, _)) && !self.reads_openacc;
        if (is_passed || matches!(kind, LineKind::Comment(_))) && is_hint(line.bytes()) {
            self.hints.get_or_insert(start_of(extent));
        }
        match kind {
            LineKind::Blank => {}
            LineKind::Comment(from) => self.comment(&line.bytes()[from..], self.continuing),
            LineKind::Directive(standard, Fields { marked, text, .. }) if is_passed => {
                if !marked && !self.openacc_continuing {
                    let span = line.span(skip(line.bytes(), 0, is_blank)..usize::MAX);
                    self.twins.directive(standard, &line.bytes()[text], span);
                    self.openacc.push(span);
                }
                self.openacc_continuing = line.bytes().trim_ascii_end().ends_with(b"&");
            }
            LineKind::Directive(standard, fields) => {
                if !self.reads_openacc {
                    self.twins.directive(standard, &line.bytes()[fields.text.clone()], extent);
                }
                self.source(line, &fields, extent, Some(standard))
            }
            LineKind::Code(fields) => {
                self.twins.statement();
                self.source(line, &fields, extent, None)
            }
        }
    }

    /// Keeps a comment for the current statement, or else for the next one.
    fn comment(&mut self, text: &[u8], for_current: bool) {
        // Rules such as `!-----` and other tools' directives say nothing about the code.
        let is_directive = text.iter().take(4).any(|&byte| byte == b'$');
        if is_directive || !text.iter().any(|byte| byte.is_ascii_alphanumeric() || *byte > 127) {
            return;
        }
        let text =
            decode(text[skip(text, 0, |byte| matches!(byte, b'!' | b'>' | b'<'))..].trim_ascii());
        match &mut self.current {
            Some(current) if for_current => current.comments.push(text),
            _ => self.comments.push(text),
        }
    }

    fn in_directive(&self) -> bool {
        self.current.as_ref().is_some_and(Statement::is_directive)
    }

    fn in_openacc(&self) -> bool {
        self.current.as_ref().and_then(Statement::standard) == Some(Standard::OpenAcc)
    }

    fn source(&mut self, line: &Text, fields: &Fields, extent: Span, standard: Option<Standard>) {
        // In either form, OpenACC codes mark a continuation on the first line, the second or both.
        let is_openacc = standard == Some(Standard::OpenAcc);
        let continues = match () {
            () if is_openacc => fields.marked || self.continuing,
            () if self.fixed => fields.marked,
            () => self.continuing,
        };
        if continues && self.current.as_ref().is_some_and(|it| it.standard() == standard) {
            let splits_token = fields.marked && (self.fixed || self.continuing);
            if !splits_token && self.context == Context::Plain {
                self.push(b" ", start_of(extent));
            }
            if let Some(Statement { after: Some(last), gaps, .. }) = &mut self.current {
                gaps.extend((*last != start_of(extent)).then(|| start_of(extent).to(*last)));
            }
        } else {
            self.start(standard, Some(start_of(extent)));
            if fields.marked && !is_openacc {
                self.spoil("it starts with a continuation line");
            }
            self.fixed_label(line, fields.label.clone());
        }
        self.continuing = false;
        self.scan(line, fields.text.clone());
        self.pad(fields.padding, end_of(line.whole()));
        if let Some(current) = &mut self.current {
            current.after = Some(end_of(extent));
            current.after_includes.clear();
            if let StatementKind::Directive(_, lines) = &mut current.kind {
                lines.push(extent);
            }
        }
        if !self.fixed && !self.continuing && !is_openacc {
            self.finish();
        }
    }

    fn start(&mut self, standard: Option<Standard>, before: Option<Span>) {
        self.finish();
        let kind =
            standard.map_or(StatementKind::Code, |it| StatementKind::Directive(it, Vec::new()));
        let comments = std::mem::take(&mut self.comments);
        let before_hints = self.hints.take();
        self.current =
            Some(Statement { kind, comments, before, before_hints, ..Statement::default() });
    }

    /// Marks the current statement as breaking the rules of the source form.
    fn spoil(&mut self, reason: &'static str) {
        let Some(current) = &mut self.current else { return };
        if !current.is_directive() {
            current.kind = StatementKind::Malformed(reason);
        } else if let Some(place) = current.before {
            let message = format!("this directive is malformed: {reason}");
            self.diagnostics.push(Diagnostic::error(Code::Directive, place, message));
        }
    }

    fn fixed_label(&mut self, line: &Text, field: Range<usize>) {
        let mut label = None;
        for &byte in line.bytes()[field.clone()].iter().filter(|&&byte| !is_blank(byte)) {
            if !byte.is_ascii_digit() {
                self.copy(line, field);
                return self.spoil("columns 1 to 5 of a fixed-form line hold only a label");
            }
            label = Some(label.unwrap_or(0) * 10 + u32::from(byte - b'0'));
        }
        if let Some(current) = &mut self.current {
            current.label = label;
        }
    }

    /// Completes the current statement.
    pub fn finish(&mut self) {
        if std::mem::take(&mut self.continuing) && !self.in_openacc() {
            self.spoil("its last line ends in `&`, and no line continues it");
        }
        self.context = Context::Plain;
        let Some(mut current) = self.current.take() else { return };
        current.text.truncate(current.text.bytes().trim_ascii_end().len());
        if !current.text.bytes().is_empty() {
            self.statements.push(current);
        }
    }

    fn text(&self) -> &[u8] {
        self.current.as_ref().map_or(&[], |current| current.text.bytes())
    }

    fn push(&mut self, bytes: &[u8], span: Span) {
        if let Some(current) = self.current.as_mut().filter(|each| !each.text.bytes().is_empty()) {
            current.text.push_derived(bytes, span);
        }
    }

    fn copy(&mut self, line: &Text, range: Range<usize>) {
        if let Some(current) = &mut self.current {
            current.text.append(line, range);
        }
    }

    /// Adds the statement field of a line.
    fn scan(&mut self, line: &Text, range: Range<usize>) {
        let bytes = &line.bytes()[..range.end];
        let mut at = range.start;
        while at < bytes.len() {
            at = match self.context {
                Context::Plain => self.plain(line, bytes, at),
                Context::Quoted(quote) => self.quoted(line, bytes, at, quote),
                Context::Hollerith(_) => {
                    self.hollerith(bytes[at], line.span(at..at + 1));
                    at + 1
                }
            };
        }
    }

    /// Takes text up to and including the next byte that matters, and says where to go on.
    fn plain(&mut self, line: &Text, bytes: &[u8], mut start: usize) -> usize {
        let (directive, fixed) = (self.in_directive(), self.fixed);
        if self.text().is_empty() {
            start = skip(bytes, start, is_blank);
            if !fixed && !directive {
                start = self.free_label(bytes, start);
            }
        }
        let keeps_blanks = !fixed || directive;
        let mut at = start;
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'\'' | b'"' | b'!' | b'&' | b';' | b'\t' | b'\r' | b'\x0c' | b'\0' => break,
                b' ' if !keeps_blanks => break,
                b'h' | b'H' if at == start || bytes[at - 1].is_ascii_digit() => break,
                _ => at += 1,
            }
        }
        self.copy(line, start..at);
        let Some(&byte) = bytes.get(at) else { return at };
        let next = skip(bytes, at + 1, is_blank);
        let is_last = matches!(bytes.get(next), None | Some(b'!'));
        match byte {
            b'!' => {
                self.comment(&bytes[at + 1..], true);
                return bytes.len();
            }
            b'&' if is_last && (!fixed || self.in_openacc()) => self.continuing = true,
            b';' if !directive => {
                if !is_last && bytes[next] != b';' && !self.text().is_empty() {
                    let place = after_separator(line, at, &bytes[next..]);
                    self.current.iter_mut().for_each(|current| current.after = place);
                    self.start(None, place);
                }
            }
            _ if is_blank(byte) && keeps_blanks => self.push(b" ", line.span(at..at + 1)),
            _ if is_blank(byte) => {}
            _ => {
                match byte {
                    b'\'' | b'"' => self.context = Context::Quoted(byte),
                    b'h' | b'H' if !directive && self.start_hollerith(line, at) => return at + 1,
                    _ => {}
                }
                self.copy(line, at..at + 1);
                return at + 1;
            }
        }
        next
    }

    fn free_label(&mut self, bytes: &[u8], start: usize) -> usize {
        let end = skip(bytes, start, |byte| byte.is_ascii_digit());
        if end == start || end - start > 5 || !bytes.get(end).is_some_and(|&next| is_blank(next)) {
            return start;
        }
        if let Some(current) = &mut self.current {
            current.label = decode(&bytes[start..end]).parse().ok();
        }
        skip(bytes, end, is_blank)
    }

    fn quoted(&mut self, line: &Text, bytes: &[u8], start: usize, quote: u8) -> usize {
        let close = skip(bytes, start, |byte| byte != quote);
        if close < bytes.len() {
            self.context = Context::Plain;
            self.copy(line, start..close + 1);
            return close + 1;
        }
        let kept = bytes[start..].trim_ascii_end().strip_suffix(b"&").filter(|_| !self.fixed);
        self.continuing = kept.is_some();
        self.copy(line, start..kept.map_or(close, |kept| start + kept.len()));
        close
    }

    /// Starts a Hollerith constant at the `h` at `at`, if a count stands before it where no name
    /// or length can.
    fn start_hollerith(&mut self, line: &Text, at: usize) -> bool {
        let text = self.text();
        let digits = text.iter().rev().take(5).take_while(|byte| byte.is_ascii_digit()).count();
        let (before, count) = text.split_at(text.len() - digits);
        let Ok(count @ 1..) = decode(count).parse::<usize>() else { return false };
        let is_format = has_word(text, 0, "format")
            && text.get(skip(text, "format".len(), is_blank)) == Some(&b'(')
            && self.current.as_ref().is_some_and(|current| current.label.is_some());
        let possible = match before.trim_ascii_end().last() {
            Some(b'(' | b')' | b',' | b'/' | b'=' | b'.') => true,
            Some(b'*') => has_word(text, 0, "data"),
            _ => is_format,
        };
        if !possible {
            return false;
        }
        let length = before.len();
        // In a format, the edit descriptor means the same as a literal.
        match &mut self.current {
            Some(current) if is_format => current.text.truncate(length),
            _ => self.copy(line, at..at + 1),
        }
        self.push(b"'", line.span(at..at + 1));
        self.context = Context::Hollerith(count);
        true
    }

    fn hollerith(&mut self, byte: u8, span: Span) {
        let Context::Hollerith(count) = self.context else { return };
        self.push(&[byte, byte][..if byte == b'\'' { 2 } else { 1 }], span);
        self.context = Context::Hollerith(count - 1);
        if count == 1 {
            self.push(b"'", span);
            self.context = Context::Plain;
        }
    }

    /// A literal that runs to the end of a short fixed-form line takes blanks up to the margin.
    fn pad(&mut self, padding: usize, span: Span) {
        match self.context {
            Context::Plain => {}
            Context::Quoted(_) => self.push(&b" ".repeat(padding), span),
            Context::Hollerith(count) => {
                (0..padding.min(count)).for_each(|_| self.hollerith(b' ', span));
            }
        }
    }
}

/// Where a line can be broken after the `;` at `at`, before `rest`. A macro's text cannot be, and no
/// line may hold only `&`.
fn after_separator(line: &Text, at: usize, rest: &[u8]) -> Option<Span> {
    let separator = line.span(at..at + 1);
    (line.has_source_at(separator) && !rest.starts_with(b"&")).then(|| end_of(separator))
}
