//! `select rank`, of which each form of a procedure keeps one block.

use rex_ir::StmtKind;

use super::Statements;
use crate::ast::{self, GuardKind};
use crate::error::Result;

impl<'p> Statements<'_, 'p> {
    /// `None` for any other statement.
    pub(super) fn select_rank(&mut self, stmt: &'p ast::Stmt) -> Result<Option<StmtKind>> {
        let ast::StmtKind::SelectType { name, selector, guards } = &stmt.kind else {
            return Ok(None);
        };
        if guards.iter().any(|it| matches!(it.kind, GuardKind::Type(_))) {
            return Ok(None);
        }
        let rank = self.typer.expr(selector)?.ty.rank();
        let mut chosen = guards.iter().find(|it| it.kind == GuardKind::Default);
        for guard in guards {
            if let GuardKind::Rank(Some(own)) = &guard.kind
                && self.typer.guarded_rank(own)? == rank
            {
                chosen = Some(guard);
            }
        }
        let names = Vec::from_iter(name.iter().map(|it| (it.clone(), selector.clone())));
        self.associate_construct(&names, chosen.map_or(&[], |it| &it.body)).map(Some)
    }
}
