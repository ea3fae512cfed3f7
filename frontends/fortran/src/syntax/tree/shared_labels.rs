//! Loops that end on one labelled statement, with a device construct between their `do` statements.
//!
//! Its launch must end before the loops around it do. So in the host file those lose the label, and each
//! gets an `end do`.

use rex_ir::Span;

use super::TreeBuilder;
use crate::ast::{DoKind, Label, Stmt, StmtKind};
use crate::reader::text::{is_blank, skip};
use crate::reader::{Statement, end_of};

/// An open loop that ends at a label.
pub(super) struct LabelledLoop {
    label: Label,
    /// The label in its `do` statement, with any comma, if that can be blanked out.
    span: Option<Span>,
    end: String,
}

impl LabelledLoop {
    pub fn new(label: Label, stmt: &Stmt, statement: &Statement) -> Self {
        let (text, bytes) = (&statement.text, statement.text.bytes());
        let keyword = stmt.name.as_ref().map_or(0, |_| skip(bytes, 0, |byte| byte != b':'));
        let start = skip(bytes, keyword, |byte| !byte.is_ascii_digit());
        let digits = skip(bytes, start, |byte| byte.is_ascii_digit());
        let comma = skip(bytes, digits, is_blank);
        let end = if bytes.get(comma) == Some(&b',') { comma + 1 } else { digits };
        let span = text.span(start..end);
        // A `do concurrent` may be rewritten as a whole.
        let is_plain =
            matches!(&stmt.kind, StmtKind::Do(it) if !matches!(it.kind, DoKind::Concurrent(_)));
        let can_go = is_plain && text.has_source_at(span) && span.range().len() == end - start;
        let name = stmt.name.as_ref().map_or(String::new(), |name| format!(" {name}"));
        Self { label, span: can_go.then_some(span), end: format!("      end do{name}\n") }
    }
}

impl TreeBuilder<'_> {
    /// The open loops that end on the last statement that was taken, from the innermost out.
    fn ending_loops(&self) -> impl Iterator<Item = &LabelledLoop> {
        self.labelled.iter().rev().filter(|it| Some(it.label) == self.last_label)
    }

    pub(super) fn shares_label(&self) -> bool {
        self.ending_loops().next().is_some()
    }

    /// Has those loops end after the construct that was just taken. `None` if they cannot.
    pub(super) fn end_loops_after(&mut self, whole: Span) -> Option<()> {
        let blank = |it: &LabelledLoop| it.span.map(|span| (span, " ".repeat(span.range().len())));
        let mut replaced = self.ending_loops().map(blank).collect::<Option<Vec<_>>>()?;
        let ends = String::from_iter(self.ending_loops().map(|it| it.end.as_str()));
        replaced.extend((!ends.is_empty()).then(|| (end_of(whole), format!("\n{ends}"))));
        self.replaced.append(&mut replaced);
        Some(())
    }
}
