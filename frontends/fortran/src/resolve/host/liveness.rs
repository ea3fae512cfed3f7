//! Whether host code may read the value that a loop leaves in a variable.

use crate::ast::{self, DoKind, ExprKind, Locality, ProgramUnit, Stmt, StmtKind, mentions};

/// Whether some path through `unit` leads from the construct `source` to a use of the variable
/// `key`, with no new value on the way. `is_kept` says that it keeps its value between calls.
pub(super) fn is_read_after(unit: &ProgramUnit, source: &Stmt, key: &str, is_kept: bool) -> bool {
    let reads = |body, holds| {
        let mut flow = Flow { source, key, is_read: false, holds_at_jump: false };
        flow.block(body, holds);
        flow.is_read
    };
    let shares = |inner: &&ProgramUnit| inner.heading.dummies.iter().all(|it| it.key != key);
    reads(&unit.body, is_kept)
        || unit.contains.iter().filter(shares).any(|inner| reads(&inner.body, true))
}

/// One pass in source order, which tracks whether the variable may hold the loop's value.
struct Flow<'a> {
    source: &'a Stmt,
    key: &'a str,
    is_read: bool,
    /// It may hold that value at an `exit` or `cycle` of the constructs being walked.
    holds_at_jump: bool,
}

impl Flow<'_> {
    fn block(&mut self, body: &[Stmt], holds: bool) -> bool {
        // A jump to a label can come from anywhere.
        body.iter().fold(holds, |holds, stmt| self.stmt(stmt, holds || stmt.label.is_some()))
    }

    fn stmt(&mut self, stmt: &Stmt, holds: bool) -> bool {
        if std::ptr::eq(stmt, self.source) {
            return true;
        }
        match &stmt.kind {
            StmtKind::Assign { target: ast::Expr { kind: ExprKind::Name(name), .. }, value } => {
                self.is_read |= holds && mentions::in_exprs([value]).contains(self.key);
                holds && name.key != self.key
            }
            StmtKind::Exit(_) | StmtKind::Cycle(_) => {
                self.holds_at_jump |= holds;
                holds
            }
            StmtKind::Do(each) => self.repeated(stmt, each, holds),
            // Clauses such as `private` name a variable without reading it.
            StmtKind::Construct(_) => self.construct(stmt, holds),
            other => {
                self.is_read |= holds && mentions::in_statement(other).contains(self.key);
                self.construct(stmt, holds)
            }
        }
    }

    fn repeated(&mut self, stmt: &Stmt, each: &ast::Do, mut holds: bool) -> bool {
        let controls = match &each.kind {
            DoKind::Counted(control) => std::slice::from_ref(control),
            DoKind::Concurrent(header) => &header.controls[..],
            DoKind::While(_) | DoKind::Forever => &[],
        };
        let is_index = controls.iter().any(|control| control.variable.key == self.key);
        let bounds =
            controls.iter().flat_map(|it| [Some(&it.first), Some(&it.last), it.step.as_ref()]);
        self.is_read |= holds && mentions::in_exprs(bounds.flatten()).contains(self.key);
        match &each.kind {
            DoKind::Counted(_) => holds &= !is_index,
            DoKind::Concurrent(header) if is_index || self.is_local(header) => return holds,
            _ => {}
        }
        // Each pass starts with what the one before it left.
        ast::walk(&each.body, &mut |inner| {
            holds |= std::ptr::eq(inner, self.source) || (inner.label.is_some() && !is_index);
        });
        if !matches!(each.kind, DoKind::Counted(_)) {
            self.is_read |= holds && mentions::in_statement(&stmt.kind).contains(self.key);
        }
        self.construct(stmt, holds)
    }

    fn is_local(&self, header: &ast::Concurrent) -> bool {
        header.locality.iter().any(|locality| {
            matches!(locality, Locality::Local(names) if names.iter().any(|it| it.key == self.key))
        })
    }

    /// Any of a construct's blocks may run, and so may none, unless it has an `else`.
    fn construct(&mut self, stmt: &Stmt, holds: bool) -> bool {
        let runs_one = matches!(&stmt.kind, StmtKind::If(branches)
            if branches.last().is_some_and(|branch| branch.condition.is_none()));
        let outer = std::mem::take(&mut self.holds_at_jump);
        let mut after = holds && !runs_one;
        for body in stmt.bodies() {
            after |= self.block(body, holds);
        }
        after |= self.holds_at_jump;
        self.holds_at_jump |= outer;
        after
    }
}
