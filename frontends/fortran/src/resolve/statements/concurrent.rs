//! `do concurrent` as a nest of loops.

use std::collections::BTreeMap;

use rex_ir::{
    Expr, ExprKind, Loop, LoopControl, Promise, Span, Stmt, StmtKind, Subscript, SymbolId, visit,
};

use super::Statements;
use crate::ast::{self, Locality};
use crate::error::{Result, unsupported};
use crate::resolve::expressions::{carried, private};

/// The parts of a `do concurrent`, before [`nest`] puts its loops in order.
pub struct ConcurrentNest {
    pub indices: Vec<LoopControl>,
    pub mask: Option<Expr>,
    pub body: Vec<Stmt>,
}

impl<'p> Statements<'_, 'p> {
    /// The iterations in order, which is one of the orders that the standard allows.
    pub(super) fn serial_concurrent(
        &mut self,
        stmt: &ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) -> Result<StmtKind> {
        let (scope, indices) = self.concurrent_indices(header)?;
        let (mut locals, mut unordered) = (Vec::new(), Vec::new());
        let mask = self.in_scope(scope, |this| {
            header.mask.as_ref().map(|mask| this.typer.condition(mask)).transpose()
        })?;
        for locality in &header.locality {
            if let Locality::Reduce(_, names) = locality {
                for name in names {
                    unordered.extend(self.typer.name(name)?.as_variable());
                }
            }
            let (Locality::Local(names) | Locality::LocalInit(names)) = locality else { continue };
            for name in names {
                let outside = self.typer.name(name)?;
                let ty = carried(&outside.ty);
                if ty.size(&self.typer.unit.records).is_none() {
                    return Err(unsupported(
                        name.span,
                        format!(
                            "the size of `{name}` must be a constant, to be local inside device \
                             code"
                        ),
                    )
                    .help("give it a constant size, or declare it in a `block` inside the loop"));
                }
                let symbol = self.typer.bind(scope, name, private(name, ty));
                let initializer = matches!(locality, Locality::LocalInit(_)).then_some(outside);
                locals.push(Stmt::new(
                    StmtKind::Declare { symbol, initializer, constant: false },
                    name.span,
                ));
            }
        }
        locals.extend(self.in_scope(scope, |this| this.loop_body(stmt, each, 0))?);
        Ok(nest(indices, mask, locals, &unordered, stmt.span))
    }

    /// A loop of host code that is a kernel, so that no jump may leave it.
    pub fn kernel_concurrent(
        &mut self,
        stmt: &ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) -> Result<ConcurrentNest> {
        let (scope, indices) = self.concurrent_indices(header)?;
        let mask = self.in_scope(scope, |this| {
            header.mask.as_ref().map(|mask| this.typer.condition(mask)).transpose()
        })?;
        let body = self.jump_scope(&each.body, |this| {
            this.exitable(stmt, |this| this.in_scope(scope, |this| this.loop_body(stmt, each, 0))).0
        })?;
        Ok(ConcurrentNest { indices, mask, body })
    }
}

/// Nests the loops so that the index of the earliest subscripts varies fastest, since the order in
/// the header means nothing.
pub fn nest(
    mut indices: Vec<LoopControl>,
    mask: Option<Expr>,
    mut body: Vec<Stmt>,
    unordered: &[SymbolId],
    span: Span,
) -> StmtKind {
    let mut positions: BTreeMap<SymbolId, (usize, usize)> = BTreeMap::new();
    let mut note = |part: &Expr| {
        let ExprKind::Index { subscripts, .. } = &part.kind else { return };
        for (position, subscript) in subscripts.iter().enumerate() {
            let Subscript::Index(index) = subscript else { continue };
            visit::each_expr(index, &mut |inner| {
                if let Some(symbol) = inner.as_variable() {
                    let (sum, count) = positions.entry(symbol).or_default();
                    (*sum, *count) = (*sum + position, *count + 1);
                }
            });
        }
    };
    visit::each_stmt(&body, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut note))
    });
    indices.sort_by_key(|index| {
        positions.get(&index.variable).map_or(usize::MAX, |(sum, count)| 100 * sum / count)
    });
    if let Some(condition) = mask {
        body = vec![Stmt::new(StmtKind::If { condition, then: body, otherwise: Vec::new() }, span)];
    }
    for control in indices {
        let promise = Promise { is_independent: true, unordered: unordered.to_vec() };
        let nest = Loop { promise, ..Loop::new(control, body) };
        body = vec![Stmt::new(StmtKind::Loop(Box::new(nest)), span)];
    }
    body.pop().map_or(StmtKind::Block(Vec::new()), |outermost| outermost.kind)
}
