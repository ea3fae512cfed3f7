//! Generated host code, before it is fitted to a source form.

use rex_ir::{Language, SourceForm};

/// The width that lines are wrapped to, where the form allows more.
const WIDTH: usize = 100;
const FIXED_WIDTH: usize = 72;
const MAX_INDENT: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Statement,
    /// An OpenMP directive, without its sentinel.
    Directive,
    /// Starts in the first column.
    Preprocessor,
    /// A Fortran line marker, for every physical line of the statement after it.
    Marker,
}

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Code {
    lines: Vec<(usize, Kind, String)>,
    depth: usize,
}

impl Code {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// The identifiers and numbers in it, also those in literals.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let is_separator = |it: char| !it.is_alphanumeric() && it != '_' && it != '$';
        self.lines.iter().flat_map(move |(_, _, text)| text.split(is_separator))
    }

    pub fn only_line(&self) -> Option<&str> {
        match self.lines.as_slice() {
            [(_, Kind::Statement, text)] => Some(text),
            _ => None,
        }
    }

    pub fn line(&mut self, text: impl Into<String>) {
        self.lines.push((self.depth, Kind::Statement, text.into()));
    }

    pub fn directive(&mut self, text: String) {
        self.lines.push((self.depth, Kind::Directive, text));
    }

    pub fn preprocessor(&mut self, text: String) {
        self.lines.push((0, Kind::Preprocessor, text));
    }

    /// Makes a Fortran compiler count each statement and directive as this line of its file.
    pub fn pin(&mut self, line: u32) {
        self.lines.retain(|(_, kind, _)| *kind != Kind::Marker);
        for each in std::mem::take(&mut self.lines) {
            if matches!(each.1, Kind::Statement | Kind::Directive) {
                self.lines.push((0, Kind::Marker, format!("# {line}")));
            }
            self.lines.push(each);
        }
    }

    pub fn open(&mut self, text: impl Into<String>) {
        self.line(text);
        self.depth += 1;
    }

    pub fn close(&mut self, text: impl Into<String>) {
        self.depth = self.depth.saturating_sub(1);
        self.line(text);
    }

    /// A line such as `else`, which closes one block and opens the next.
    pub fn reopen(&mut self, text: &str) {
        self.close(text);
        self.depth += 1;
    }

    pub fn append(&mut self, inner: Code) {
        let depth = self.depth;
        self.lines
            .extend(inner.lines.into_iter().map(|(own, kind, text)| (depth + own, kind, text)));
    }

    pub fn indented(self) -> Code {
        let mut outer = Code { depth: 1, ..Code::default() };
        outer.append(self);
        outer
    }

    /// Takes the lines so far. Those that follow continue at the same depth.
    pub fn split(&mut self) -> Code {
        Code { lines: std::mem::take(&mut self.lines), depth: 0 }
    }

    /// The physical lines, for a place whose own indentation is `indent` columns.
    pub fn render(&self, language: Language, indent: usize) -> Vec<String> {
        let (mut lines, mut marker) = (Vec::new(), None);
        for (depth, kind, text) in &self.lines {
            let pad = |columns: usize| " ".repeat((columns + 2 * depth).min(MAX_INDENT));
            let first = lines.len();
            match (language, kind) {
                (_, Kind::Preprocessor | Kind::Marker) => lines.push(text.clone()),
                (Language::Fortran(SourceForm::Free), _) => {
                    let sentinel = if *kind == Kind::Directive { "!$omp " } else { "" };
                    free_form(&mut lines, &format!("{}{sentinel}", pad(indent)), text);
                }
                (Language::Fortran(SourceForm::Fixed), Kind::Directive) => {
                    fixed_form(&mut lines, "!$omp", "", text);
                }
                (Language::Fortran(SourceForm::Fixed), _) => {
                    fixed_form(&mut lines, "     ", &pad(indent.saturating_sub(6).min(8)), text);
                }
                (_, Kind::Directive) => lines.push(format!("{}#pragma omp {text}", pad(indent))),
                (_, Kind::Statement) => lines.push(format!("{}{text}", pad(indent))),
            }
            if let (Some(marker), Kind::Statement) = (marker, kind) {
                let continued = lines.split_off(lines.len().min(first + 1));
                lines.extend(continued.into_iter().flat_map(|line| [String::clone(marker), line]));
            }
            marker = (*kind == Kind::Marker).then_some(text);
        }
        lines
    }
}

/// Splits off at most `room` bytes, after a blank outside any literal if there is one. `quote` is
/// the delimiter of the literal that the text starts in, and then of the one that it is split in.
fn split<'a>(text: &'a str, room: usize, quote: &mut Option<char>) -> (&'a str, &'a str) {
    if text.len() <= room {
        return (text, "");
    }
    let (mut blank, mut end) = (None, 0);
    for (at, character) in text.char_indices().take_while(|(at, it)| at + it.len_utf8() <= room) {
        end = at + character.len_utf8();
        match (*quote, character) {
            (None, '\'' | '"') => *quote = Some(character),
            (None, ' ') if at > 0 => blank = Some(end),
            (Some(open), _) if open == character => *quote = None,
            _ => {}
        }
    }
    if blank.is_some() {
        *quote = None;
    }
    text.split_at(blank.unwrap_or(end))
}

fn free_form(lines: &mut Vec<String>, start: &str, mut text: &str) {
    let (mut lead, mut quote) = ("", None);
    loop {
        let (piece, rest) = split(text, WIDTH - start.len() - lead.len() - 1, &mut quote);
        if rest.is_empty() {
            return lines.push(format!("{start}{lead}{piece}"));
        }
        lines.push(format!("{start}{lead}{piece}&"));
        // A token or literal goes on right after an ampersand.
        lead = if piece.ends_with(' ') && quote.is_none() { "    " } else { "&" };
        text = rest;
    }
}

fn fixed_form(lines: &mut Vec<String>, label: &str, pad: &str, mut text: &str) {
    let (mut start, mut quote) = (format!("{label} {pad}"), None);
    while !text.is_empty() {
        let (piece, rest) = split(text, FIXED_WIDTH - start.len(), &mut quote);
        lines.push(format!("{start}{piece}"));
        let is_between_tokens = piece.ends_with(' ') && quote.is_none();
        start = if is_between_tokens { format!("{label}&{pad}  ") } else { format!("{label}&") };
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(form: SourceForm, text: &str) -> Vec<String> {
        let mut code = Code::default();
        code.line(text);
        code.directive(text.to_owned());
        code.render(Language::Fortran(form), 2)
    }

    #[test]
    fn free_form_breaks_between_tokens_and_else_joins_them() {
        let (word, literal) = ("x".repeat(60), format!("'{}'", "a ".repeat(60)));
        let lines = rendered(SourceForm::Free, &format!("{word} {word} {literal}"));
        assert!(lines.iter().all(|line| line.len() <= WIDTH));
        assert_eq!(lines[..2], [format!("  {word} &"), format!("      {word} &")]);
        assert!(lines[2].ends_with('&') && lines[3].starts_with("  &"));
        assert!(lines[4..].iter().all(|line| line.starts_with("  !$omp ")));
    }

    #[test]
    fn fixed_form_stays_in_its_columns() {
        let lines = rendered(SourceForm::Fixed, &"word ".repeat(20));
        assert!(lines.iter().all(|line| line.len() <= FIXED_WIDTH));
        let starts: Vec<_> = lines.iter().map(|line| &line[..6]).collect();
        assert_eq!(starts, ["      ", "     &", "!$omp ", "!$omp&"]);
    }
}
