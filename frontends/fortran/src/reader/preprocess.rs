//! Preprocessor lines.

use rex_ir::directives::Standard;
use rex_ir::{Code, Diagnostic, FileId, Renumbering, SourceFile, SourceForm, Span, Warning};

use super::expand::{Expander, Mode, Place};
use super::include::Syntax;
use super::lines::Lines;
use super::macros::{split_identifier, trim};
use super::text::{Text, decode, is_blank, skip};
use super::{Reader, condition};

/// What the preprocessor keeps for one file.
struct State<'a> {
    source: &'a SourceFile,
    groups: Vec<Group>,
    /// What `#line` has made of the file's name, and added to its line numbers.
    name: String,
    line_offset: i64,
}

/// An `#if` that is not yet closed.
struct Group {
    span: Span,
    active: bool,
    /// No later branch can be active.
    settled: bool,
    has_else: bool,
}

impl State<'_> {
    fn is_active(&self) -> bool {
        self.groups.last().is_none_or(|group| group.active)
    }
}

fn error(span: Span, message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(Code::Syntax, span, message)
}

impl Reader<'_> {
    pub(super) fn preprocess(&mut self, file: FileId, source: &SourceFile) {
        let name = source.name.clone();
        let mut state = State { source, groups: Vec::new(), name, line_offset: 0 };
        let mut lines = Lines::new(file, &source.text);
        let (mut line, mut expanded) = (Text::default(), Text::default());
        while !self.stopped {
            let start = lines.offset();
            line.clear();
            expanded.clear();
            if !lines.read_spliced(&mut line) {
                let comment = lines.open_comment.map(|span| error(span, "this `/*` has no `*/`"));
                let groups = state.groups.iter();
                let groups = groups.map(|group| error(group.span, "this `#if` has no `#endif`"));
                return self.out.diagnostics.extend(comment.into_iter().chain(groups));
            }
            let outcome = if self.is_preprocessor_line(line.bytes()) {
                // The compilers that OpenACC codes are written for take it in any column.
                let indent = skip(line.bytes(), 0, is_blank);
                if indent > 0 && self.options.followed.has(Standard::OpenAcc) {
                    self.out.replaced.push((line.span(0..indent + 1), "#".into()));
                }
                self.directive(&mut state, &mut line, Span::new(file, start..lines.offset()))
            } else if state.is_active() {
                self.expand(&state, Mode::Source(&mut lines), &mut line, 0, &mut expanded)
                    .map(|()| self.line(&expanded, Span::new(file, start..lines.offset())))
            } else {
                Ok(())
            };
            outcome.unwrap_or_else(|diagnostic| self.report(diagnostic));
        }
    }

    /// gfortran takes `#` only in column 1 and rejects it elsewhere, where flang takes it too.
    fn is_preprocessor_line(&self, line: &[u8]) -> bool {
        let first = skip(line, 0, is_blank);
        let is_source = match self.options.form {
            SourceForm::Free => self.joiner.is_in_literal(),
            SourceForm::Fixed => first == 5,
        };
        line.get(first) == Some(&b'#') && (first == 0 || !is_source)
    }

    fn expand(
        &mut self,
        state: &State,
        mode: Mode,
        line: &mut Text,
        from: usize,
        out: &mut Text,
    ) -> Result<(), Diagnostic> {
        let number =
            |span: Span| i64::from(state.source.line_at(span.start as usize)) + state.line_offset;
        let place = Place { file: &state.name, line: &number };
        Expander::new(&self.macros, place, mode, &mut self.produced, line).expand(from, out)
    }

    /// A preprocessor line from `from` on, with its macros expanded.
    fn operand(&mut self, state: &State, line: &mut Text, from: usize) -> Result<Text, Diagnostic> {
        let mut out = Text::default();
        self.expand(state, Mode::Directive, line, from, &mut out).map(|()| out)
    }

    fn directive(
        &mut self,
        state: &mut State,
        line: &mut Text,
        extent: Span,
    ) -> Result<(), Diagnostic> {
        let span = line.whole();
        let text = line.bytes()[skip(line.bytes(), 0, is_blank) + 1..].to_vec();
        let (word, rest) = split_identifier(&text).unwrap_or((b"", &text));
        let from = line.bytes().len() - rest.len();
        match word {
            b"if" | b"ifdef" | b"ifndef" => {
                let settled = !state.is_active();
                state.groups.push(Group { span, active: false, settled, has_else: false });
                self.branch(state, word, line, from)?;
            }
            b"elif" | b"else" => self.branch(state, word, line, from)?,
            b"endif" => {
                state.groups.pop().ok_or_else(|| error(span, "no `#if` is open"))?;
            }
            _ if !state.is_active() => {}
            b"define" => self.macros.define(rest).map_err(|message| error(span, message))?,
            b"undef" => self.macros.undefine(macro_name(rest, span)?),
            b"include" => {
                let written = matches!(trim(rest).first(), Some(b'"' | b'<'));
                let operand =
                    if written { Text::at(rest, span) } else { self.operand(state, line, from)? };
                let (name, kind) = header_name(operand.bytes())
                    .ok_or_else(|| error(span, "`#include` takes \"FILE\" or <FILE>"))?;
                self.include(&name, kind, span, extent);
            }
            b"error" => return Err(error(span, format!("#error {}", decode(trim(rest))))),
            b"warning" => {
                let message = format!("#warning {}", decode(trim(rest)));
                self.report(Diagnostic::warning(Warning::PreprocessorWarning, span, message));
            }
            b"line" | b"" => {
                let operand = self.operand(state, line, from)?;
                renumber(state, operand.bytes(), extent, &mut self.out.renumbering);
            }
            b"pragma" if trim(rest) == b"once" => {
                self.read_once.extend(self.loader.sources().find(&state.source.path))
            }
            // gfortran passes over any other line that starts with `#`.
            _ => {}
        }
        Ok(())
    }

    /// Starts a branch of the innermost group.
    fn branch(
        &mut self,
        state: &mut State,
        word: &[u8],
        line: &mut Text,
        from: usize,
    ) -> Result<(), Diagnostic> {
        let span = line.whole();
        let group = state.groups.last_mut().ok_or_else(|| error(span, "no `#if` is open"))?;
        group.active = false;
        if std::mem::replace(&mut group.has_else, word == b"else") {
            return Err(error(span, "this branch comes after `#else`"));
        }
        if group.settled {
            return Ok(());
        }
        let holds = match word {
            b"else" => true,
            b"ifdef" | b"ifndef" => {
                let name = macro_name(&line.bytes()[from..], span)?;
                self.macros.get(name).is_some() == (word == b"ifdef")
            }
            _ => condition::evaluate(self.operand(state, line, from)?.bytes())
                .map_err(|(code, message)| Diagnostic::error(code, span, message))?,
        };
        if let Some(group) = state.groups.last_mut() {
            (group.active, group.settled) = (holds, holds);
        }
        Ok(())
    }
}

fn macro_name(text: &[u8], span: Span) -> Result<&[u8], Diagnostic> {
    split_identifier(text)
        .map(|(name, _)| name)
        .ok_or_else(|| error(span, "a macro's name is missing"))
}

fn header_name(text: &[u8]) -> Option<(String, Syntax)> {
    let (close, kind, rest) = match trim(text).split_first()? {
        (b'"', rest) => (b'"', Syntax::Quoted, rest),
        (b'<', rest) => (b'>', Syntax::Angled, rest),
        _ => return None,
    };
    Some((decode(&rest[..rest.iter().position(|&byte| byte == close)?]), kind))
}

/// Applies `#line 12 "name"` or `# 12 "name"`, which change only `__LINE__` and `__FILE__`.
fn renumber(state: &mut State, text: &[u8], extent: Span, for_host: &mut Renumbering) {
    let start = skip(text, 0, is_blank);
    let end = skip(text, start, |byte| byte.is_ascii_digit());
    let Ok(number) = decode(&text[start..end]).parse::<u32>() else { return };
    state.line_offset = i64::from(number) - i64::from(state.source.line_at(extent.end as usize));
    let name = header_name(&text[end..]).map(|(name, _)| name);
    for_host.add(extent, number, name.as_ref().map(|name| format!("\"{name}\"")));
    if let Some(name) = name {
        state.name = name;
    }
}
