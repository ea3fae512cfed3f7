//! What a scalar is to the iterations of a loop that changes it.

use rex_ir::directives::Operator;
use rex_ir::{Access, CopyKind, ListedCopy, Span, Stmt, SymbolId, Type};

use super::{Pass, Stater, only_updates};
use crate::analysis::dependence::Touch;
use crate::analysis::{FirstUse, FirstUses, Usage};

pub enum Role {
    /// An iteration sets it before any read, or never reads it.
    Temporary,
    /// They change it only by `atomic`.
    Shared,
    Total(Operator),
    /// Each may go on from the value that another has left.
    Carried,
}

impl Stater<'_> {
    /// `outer` is its copy around the loop.
    pub(super) fn role(
        &self,
        id: SymbolId,
        usage: &Usage,
        first: &FirstUses,
        pass: &Pass,
        outer: Option<&ListedCopy>,
    ) -> Role {
        let is_its = |it: &&Touch| self.trace.symbol(it) == id && it.storage.is_direct();
        let touches = pass.touches.iter().map(|it| it.1).filter(is_its);
        // Only the trace sees what a procedure or a pointer does with it.
        let is_given_away =
            usage.access == Access::Escape || first.of(id) == Some(FirstUse::Handed);
        let is_fresh = match self.trace.is_complete() && !touches.clone().any(|it| it.is_guess) {
            _ if !is_given_away => first.starts_afresh(id),
            true if touches.clone().any(|it| it.is_atomic) => return Role::Shared,
            true => starts_afresh(&Vec::from_iter(touches.clone())),
            false if first.of(id) == Some(FirstUse::Set) => true,
            false if !first.loaded.contains(&id) && self.memory.may_synchronise_on(id, false) => {
                return Role::Shared;
            }
            // A loop reads what a procedure has worked out for it, and not what that adds up.
            false => {
                first.starts_afresh(id)
                    && (first.loaded.contains(&id) || !self.is_read_after(id, pass.span))
            }
        };
        match is_fresh {
            true => Role::Temporary,
            false => self.total(id, touches, pass, outer).map_or(Role::Carried, Role::Total),
        }
    }

    /// Whether any code but one construct's may read a variable.
    pub(super) fn is_read_after(&self, id: SymbolId, construct: Span) -> bool {
        fn remove(body: &mut Vec<Stmt>, construct: Span) {
            body.retain(|stmt| crate::shape::as_work(stmt).is_none_or(|it| it.span != construct));
            body.iter_mut().flat_map(Stmt::blocks_mut).for_each(|block| remove(block, construct));
        }
        let mut rest = self.code.to_vec();
        remove(&mut rest, construct);
        (self.is_read_outside)(id) || FirstUses::new(&rest, self.analysis).loaded.contains(&id)
    }

    /// The operator of the reduction that a scalar is the total of.
    fn total<'t>(
        &self,
        id: SymbolId,
        touches: impl Iterator<Item = &'t Touch> + Clone,
        pass: &Pass,
        outer: Option<&ListedCopy>,
    ) -> Option<Operator> {
        let unit = self.analysis.unit;
        let is_number = unit.is_plain_scalar(id) && !matches!(unit[id].ty, Type::Pointer(_));
        let listed = |copy: &ListedCopy| match &copy.kind {
            CopyKind::Reduction { operator, .. } => Some(operator.clone()),
            _ => None,
        };
        let found = only_updates(touches).filter(|_| self.trace.is_complete());
        let by_form = || crate::analysis::only_updated(id, pass.body, self.analysis);
        outer.and_then(listed).or(found).or_else(by_form).filter(|_| is_number)
    }
}

/// Whether some write has no read before it on its path, or there is no write.
fn starts_afresh(touches: &[&Touch]) -> bool {
    let mut writes = (0..touches.len()).filter(|&at| touches[at].writes).peekable();
    let is_fresh =
        |at: usize| !touches[..at].iter().any(|it| !it.writes && it.is_on_way_to(touches[at]));
    writes.peek().is_none() || writes.any(is_fresh)
}
