//! Changes to the user's files. Nothing is applied until it is known that no two collide.

use std::collections::BTreeMap;

use crate::{Code, Diagnostic, FileId, Sources, Span};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// What is removed.
    pub span: Span,
    pub text: Text,
    /// Orders insertions at one place, lowest first.
    pub order: i64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Text {
    /// Stays in the line that it is put in.
    Inline(String),
    /// Each on a line of its own.
    Lines(Vec<String>),
}

impl Edit {
    pub fn replace(span: Span, lines: Vec<String>) -> Self {
        Self { span, text: Text::Lines(lines), order: 0 }
    }

    pub fn insert(at: Span, order: i64, lines: Vec<String>) -> Self {
        Self { span: Span { end: at.start, ..at }, text: Text::Lines(lines), order }
    }
}

/// Edits that lie within their files, in order and apart from each other.
#[derive(Debug)]
pub struct Disjoint(BTreeMap<FileId, Vec<Edit>>);

impl Disjoint {
    /// A replacement may be asked for twice. Any other overlap is refused at the user's text.
    pub fn new(mut edits: Vec<Edit>, sources: &Sources) -> Result<Self, Diagnostic> {
        edits.sort_by_key(|edit| (edit.span, edit.order));
        edits.dedup_by(|next, kept| next == kept && next.span.start < next.span.end);
        let mut files = BTreeMap::<_, Vec<Edit>>::new();
        for edit in edits {
            let (span, earlier) = (edit.span, files.entry(edit.span.file).or_default());
            if sources.get(span.file).text.get(span.range()).is_none() {
                let message = "rex made an edit that lies outside this file";
                return Err(Diagnostic::error(Code::Internal, Span::new(span.file, 0..0), message));
            }
            if let Some(other) = earlier.last().filter(|other| span.start < other.span.end) {
                let message = "this text would have to be rewritten in two ways";
                return Err(Diagnostic::error(Code::Unsupported, span, message)
                    .label(other.span, "the other change is here"));
            }
            earlier.push(edit);
        }
        Ok(Self(files))
    }

    /// The files that have any.
    pub fn files(&self) -> impl Iterator<Item = FileId> {
        self.0.keys().copied()
    }

    pub fn of(&self, file: FileId) -> &[Edit] {
        self.0.get(&file).map_or(&[], Vec::as_slice)
    }
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::*;
    use crate::SourceFile;

    fn check(edits: &[(Range<usize>, &str)]) -> Result<Vec<Range<usize>>, Diagnostic> {
        let sources = Sources::default();
        let file = sources.add(SourceFile::new("/a.c".into(), "a.c".into(), b"abcd".to_vec()));
        let edit = |(range, text): &(Range<usize>, &str)| {
            Edit::replace(Span::new(file, range.clone()), vec![text.to_string()])
        };
        let checked = Disjoint::new(edits.iter().map(edit).collect(), &sources)?;
        Ok(checked.of(file).iter().map(|it| it.span.range()).collect())
    }

    #[test]
    fn edits_that_only_touch_are_put_in_order() {
        let edits = [(2..4, "y"), (2..2, "z"), (0..2, "x"), (2..4, "y"), (2..2, "z")];
        assert_eq!(check(&edits), Ok(vec![0..2, 2..2, 2..2, 2..4]));
    }

    #[test]
    fn overlapping_edits_are_refused() {
        assert_eq!(check(&[(0..3, "x"), (2..4, "y")]).unwrap_err().span.range(), 2..4);
        assert_eq!(check(&[(0..3, "x"), (1..1, "y")]).unwrap_err().span.range(), 1..1);
        assert_eq!(check(&[(0..3, "x"), (0..3, "y")]).unwrap_err().code, Code::Unsupported);
    }

    #[test]
    fn an_edit_past_the_end_is_a_fault_in_rex() {
        assert_eq!(check(&[(3..5, "x")]).unwrap_err().code, Code::Internal);
    }
}
