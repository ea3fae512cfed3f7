//! The variables of which a host compiler's clauses make no sound copy.

use std::collections::BTreeSet;

use rex_ir::{Stmt, StmtKind, visit};

use super::Resolver;
use super::scope::{EntityId, EntityKind};

impl Resolver<'_> {
    /// Adds to [`rex_ir::Unit::unlisted`] and `changed_in_place`, once the frame's `body` is typed.
    pub(super) fn note_host_copies(&mut self, body: &[Stmt]) {
        let (mut unlisted, mut reached) = (BTreeSet::new(), self.frame.reached.clone());
        visit::each_stmt(body, &mut |stmt| {
            if let StmtKind::Associate { symbol, .. } = stmt.kind {
                unlisted.insert(symbol);
            }
        });
        for (&entity, &symbol) in &self.frame.symbols {
            unlisted.extend(self.is_unlisted(entity).then_some(symbol));
            let is_equivalenced = self.tables.object(entity).is_some_and(|it| it.equivalenced);
            reached.extend(is_equivalenced.then_some(symbol));
        }
        let unit = &mut self.out.unit;
        for symbol in &self.frame.written {
            let has_no_copy = unlisted.contains(symbol)
                || reached.contains(symbol)
                || unit[*symbol].may_have_gaps();
            if has_no_copy && !unit[*symbol].attributes.read_only {
                unit.changed_in_place.insert(*symbol);
            }
        }
        unit.unlisted.append(&mut unlisted);
    }

    fn is_unlisted(&self, id: EntityId) -> bool {
        let (entity, scope) = (&self.tables[id], &self.tables[self.tables[id].scope]);
        // Inside blocks, gfortran takes such a result for its function.
        let is_function = scope.result == Some(id)
            && scope.unit.is_some_and(|unit| unit.name.key == entity.name.key);
        is_function
            || matches!(entity.kind, EntityKind::Alias { .. })
            || self.tables.object(id).is_some_and(|it| it.in_namelist)
    }
}
