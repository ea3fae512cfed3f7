//! What the reader hands to the parser.

use rex_ir::directives::Standard;
use rex_ir::{FileId, Span};

use super::text::Text;

/// A statement or directive, with its lines joined and its comments set aside.
///
/// Outside character literals, a fixed-form statement has no blanks, and every other run of
/// blanks is spaces. A Hollerith constant has its text in quotes, as in `2H'ab'`.
#[derive(Debug, Default)]
pub struct Statement {
    pub kind: StatementKind,
    pub text: Text,
    pub label: Option<u32>,
    pub comments: Vec<String>,
    /// The start of its first line, or the end of the `;` before it. `None` inside a macro.
    pub before: Option<Span>,
    /// The start of the lines such as `!GCC$ unroll` that must stay directly before it.
    pub before_hints: Option<Span>,
    /// The end of its last line, or of the `;` after it. `None` inside a macro.
    pub after: Option<Span>,
    /// The comments and preprocessor lines between its lines.
    pub gaps: Vec<Span>,
    /// The start of the outermost `include` line whose first statement it is.
    pub before_include: Option<Span>,
    /// The ends of the `include` lines whose last statement it is.
    pub after_includes: Vec<Span>,
}

#[derive(Debug, Default, PartialEq)]
pub enum StatementKind {
    #[default]
    Code,
    /// A directive without its sentinels, and its whole lines.
    Directive(Standard, Vec<Span>),
    /// Stands for an included file that was not found. The text is its name.
    MissingInclude,
    /// Its lines break the rules of the source form, for this reason.
    Malformed(&'static str),
}

impl Statement {
    pub fn is_directive(&self) -> bool {
        self.standard().is_some()
    }

    pub fn standard(&self) -> Option<Standard> {
        match self.kind {
            StatementKind::Directive(standard, _) => Some(standard),
            _ => None,
        }
    }

    /// The whole lines of a directive.
    pub fn directive_lines(&self) -> Vec<Span> {
        match &self.kind {
            StatementKind::Directive(_, lines) => lines.clone(),
            _ => Vec::new(),
        }
    }

    /// The text that spells it, without the gaps. `None` if that lies in several files.
    pub fn lines(&self) -> Option<Vec<Span>> {
        let text = self.text.whole();
        let (start, end) =
            (self.before.unwrap_or(start_of(text)), self.after.unwrap_or(end_of(text)));
        let starts = std::iter::once(start).chain(self.gaps.iter().copied().map(end_of));
        let ends = self.gaps.iter().copied().map(start_of).chain([end]);
        (start.file == end.file && self.gaps.iter().all(|gap| gap.file == start.file))
            .then(|| starts.zip(ends).map(|(start, end)| start.to(end)).collect())
    }

    /// A place in `file` just after the statement, where lines can be inserted.
    pub fn after_in(&self, file: FileId) -> Option<Span> {
        self.after.iter().chain(&self.after_includes).copied().find(|span| span.file == file)
    }

    /// A place just before it where lines can be inserted, outside included files if possible.
    pub fn insertion_point(&self) -> Option<Span> {
        self.before_include.or(self.before_hints).or(self.before)
    }
}

pub fn start_of(span: Span) -> Span {
    Span { end: span.start, ..span }
}

pub fn end_of(span: Span) -> Span {
    Span { start: span.end, ..span }
}
