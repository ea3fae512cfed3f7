//! What is known of procedures and statements on the paths that end the program. It lasts from one
//! pass over a file to the next.

use std::collections::{HashMap, HashSet};

use rex_ir::{Expr, Type};

use super::Typer;
use crate::ast::{self, StmtKind};
use crate::resolve::names::{EntityId, EntityKind};
use crate::typing::fold::fold;
use crate::typing::template::Template;

#[derive(Default)]
pub struct Fates {
    /// Whether each procedure ends the program, however it is called.
    pub never_returns: HashMap<EntityId, bool>,
    /// The statements and output items that a GPU has turned out not to run, by their addresses.
    pub left_out: HashSet<*const ()>,
    /// Grows with each statement that is left out, and each call of a procedure that has one.
    pub omissions: usize,
    /// Those procedures.
    pub incomplete: HashSet<EntityId>,
    /// For a procedure, its *last form*: one that stands for it where the program ends after it.
    last_forms: HashMap<EntityId, EntityId>,
}

impl Fates {
    pub fn is_last_form(&self, procedure: EntityId) -> bool {
        self.last_forms.values().any(|form| *form == procedure)
    }
}

impl Typer<'_> {
    /// What the current statement calls for a procedure.
    pub(super) fn form_for_path(&mut self, procedure: EntityId) -> EntityId {
        let EntityKind::Procedure(unit) = self.names[procedure].kind else { return procedure };
        if !self.frame.is_ending || self.fates.never_returns.get(&procedure) == Some(&true) {
            return procedure;
        }
        let mut may_differ = false;
        ast::walk(&unit.body, &mut |stmt| {
            use StmtKind::{Call, Other, Write};
            may_differ |= matches!(stmt.kind, Write { .. } | Other(_) | Call { .. });
        });
        if !may_differ {
            return procedure;
        }
        let add = || self.names.add_form(procedure);
        let form = *self.fates.last_forms.entry(procedure).or_insert_with(add);
        self.fates.omissions += usize::from(self.fates.incomplete.contains(&form));
        form
    }

    /// What the current statement computes for an operation. Where the program ends, a concatenation
    /// must not cost the kernel registers or a heap.
    pub(super) fn as_on_path(&self, value: Expr) -> Expr {
        let is_text = self.frame.is_ending && matches!(value.ty, Type::Character { .. });
        if is_text && fold(&value, &self.unit).is_none() { Template::message(value) } else { value }
    }
}
