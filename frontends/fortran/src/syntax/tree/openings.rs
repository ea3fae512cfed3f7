//! Where statements can be put among the user's.

use rex_ir::Span;

use super::{Frame, TreeBuilder};
use crate::ast::{Opening, Stmt, StmtKind};
use crate::reader::{Statement, start_of};

impl TreeBuilder<'_> {
    /// Gives its opening to what has just been made of `statement`, and to the action of an `if`
    /// statement. `ends_loop` says that the label of a `do` is that of this statement.
    pub(super) fn note_openings(&self, made: &mut [Stmt], statement: &Statement, ends_loop: bool) {
        let whole = statement.text.whole();
        let Some(stmt) = made.iter_mut().find(|stmt| stmt.span == whole) else { return };
        let place = statement.insertion_point().filter(|_| self.postponed.leaves_room(statement));
        stmt.opening = place.map(|span| Opening { span, after_label: None });
        if ends_loop || statement.is_directive() {
            return;
        }
        if self.previous().is_some_and(|last| std::ptr::eq(last, statement)) {
            stmt.closing = statement.after;
        }
        let is_loop = matches!(stmt.kind, StmtKind::Do(_));
        if let Some(opening) = &mut stmt.opening
            && statement.before_hints.is_none()
            && !is_loop
        {
            opening.after_label = after_label(statement);
        }
        if let StmtKind::If(branches) = &mut stmt.kind
            && let [branch] = &mut branches[..]
            && let [action] = &mut branch.body[..]
            && whole.contains(action.span)
            && action.span != whole
            && statement.text.has_source_at(action.span)
            && let Some(after) = statement.after.filter(|after| after.file == action.span.file)
        {
            action.guarded = Some(start_of(action.span).to(after));
        }
    }

    pub(super) fn ends_loop(&self, statement: &Statement) -> bool {
        statement.label.is_some_and(|label| self.frames.contains(&Frame::Labelled(label)))
    }
}

/// The start of a labelled statement's own text.
pub(super) fn after_label(statement: &Statement) -> Option<Span> {
    let whole = statement.text.whole();
    (statement.label.is_some() && statement.text.has_source_at(whole)).then(|| start_of(whole))
}
