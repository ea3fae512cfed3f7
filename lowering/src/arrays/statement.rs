//! Walks the statements, and places what their expressions need before them.

use rex_ir::allocation::{Allocation, Change};
use rex_ir::directives::{Association, Leaf, Role};
use rex_ir::{Construct, Expr, ExprKind, Indirection, Stmt, StmtKind, SymbolId, Type, UnaryOp};

use super::build::{is_designator, unary};
use super::call::evaluated_bounds;
use super::{Lowered, Scalarizer, refuse};

fn declares(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Declare { .. } | StmtKind::Associate { .. })
}

impl Scalarizer<'_> {
    pub(super) fn block(&mut self, body: &mut Vec<Stmt>) {
        for stmt in std::mem::take(body) {
            let (span, stays_in_scope) = (stmt.span, declares(&stmt));
            match self.collect(|this| this.statement(stmt)) {
                // In a block of their own, temporaries end with the statement, and no `goto`
                // passes over their declarations.
                Ok(lowered) if !stays_in_scope && lowered.iter().any(declares) => {
                    body.push(Stmt::new(StmtKind::Block(lowered), span));
                }
                Ok(lowered) => body.extend(lowered),
                Err(mut diagnostic) => {
                    if diagnostic.span == rex_ir::Span::default() {
                        diagnostic.span = span;
                    }
                    if !self.diagnostics.contains(&diagnostic) {
                        self.diagnostics.push(diagnostic);
                    }
                }
            }
        }
    }

    pub(super) fn statement(&mut self, mut stmt: Stmt) -> Lowered {
        self.span = stmt.span;
        match &mut stmt.kind {
            StmtKind::Assign { target, value } => {
                return self.assign(target.clone(), value.clone());
            }
            StmtKind::Allocation(allocation) => return self.allocation((**allocation).clone()),
            StmtKind::Evaluate(call) => return self.evaluate(call.clone()),
            StmtKind::PointTo { .. } => return self.point_to(stmt.kind),
            StmtKind::Where { .. } => return self.masked(&stmt),
            StmtKind::Forall { .. } => return self.forall(&stmt),
            StmtKind::Declare { constant: true, .. } => {}
            StmtKind::Declare { symbol, initializer, .. } => {
                return self.declaration(*symbol, initializer.take());
            }
            StmtKind::Associate { symbol, target } => self.associate(*symbol, target)?,
            StmtKind::While { condition, body, .. } => {
                return self.while_loop(condition.take(), std::mem::take(body), stmt);
            }
            StmtKind::Print(output) => {
                // The format is read while the items are evaluated.
                output.format.iter_mut().try_for_each(|format| self.invariant(format))?;
                output.items.iter_mut().try_for_each(|item| self.print_item(item))?
            }
            StmtKind::Construct(construct) => {
                self.construct_header(construct)?;
                stmt.exprs_mut().into_iter().try_for_each(|expr| self.scalar(expr))?;
            }
            _ => stmt.exprs_mut().into_iter().try_for_each(|expr| self.scalar(expr))?,
        }
        let outer = self.outer.clone();
        match &stmt.kind {
            StmtKind::Loop(nest) => {
                self.outer.iter_mut().for_each(|it| it.push(nest.control.variable))
            }
            StmtKind::Construct(construct) if !is_sequential(construct) => self.outer = None,
            _ => {}
        }
        stmt.blocks_mut().into_iter().for_each(|body| self.block(body));
        self.outer = outer;
        self.out.push(stmt);
        Ok(())
    }

    fn declaration(&mut self, symbol: SymbolId, mut initializer: Option<Expr>) -> Lowered {
        let mut ty = self.unit[symbol].ty.clone();
        if self.unit[symbol].spelling.is_none() {
            if ty.is_strings() && self.unit[symbol].indirection != Indirection::Pointer {
                self.check_type(&ty, self.span)?;
            }
            evaluated_bounds(&mut ty).into_iter().try_for_each(|bound| self.scalar(bound))?;
            self.unit.symbols[symbol.index()].ty = ty.clone();
        }
        let is_object = self.unit.has_allocations(symbol);
        let elements = initializer.take_if(|_| ty.rank() > 0 || is_object);
        initializer.iter_mut().try_for_each(|value| self.scalar(value))?;
        self.emit(StmtKind::Declare { symbol, initializer, constant: false });
        if let Some(value) = elements {
            let target = Expr::new(ExprKind::Variable(symbol), ty, self.span);
            let kind = match is_object {
                true => {
                    let change = Change::Assign { value, in_place: false };
                    StmtKind::Allocation(Box::new(Allocation { object: target, change }))
                }
                false => StmtKind::Assign { target, value },
            };
            let mut assignment = vec![Stmt::new(kind, self.span)];
            self.block(&mut assignment);
            self.out.append(&mut assignment);
        }
        Ok(())
    }

    fn associate(&mut self, symbol: SymbolId, target: &mut Expr) -> Lowered {
        let is_variable = is_designator(target);
        if is_variable
            && target.ty.rank() > 0
            && !self.is_regular(target)
            && !super::call::has_vector_subscript(target)
        {
            return refuse(
                target.span,
                "an associate name for such a section",
                "associate the name with the whole array",
            );
        }
        self.object(target)?;
        if !is_variable && matches!(target.ty, Type::Character { .. }) {
            self.save(target);
        }
        self.associations.insert(symbol, target.clone());
        Ok(())
    }

    /// A condition that needs statements moves into the loop.
    fn while_loop(
        &mut self,
        mut test: Option<Expr>,
        mut inner: Vec<Stmt>,
        mut stmt: Stmt,
    ) -> Lowered {
        let mut before =
            self.collect(|this| test.iter_mut().try_for_each(|test| this.scalar(test)))?;
        self.block(&mut inner);
        if let Some(test) = test.take_if(|_| !before.is_empty()) {
            let then = vec![Stmt::new(StmtKind::Break, stmt.span)];
            let leave =
                StmtKind::If { condition: unary(UnaryOp::Not, test), then, otherwise: Vec::new() };
            before.push(Stmt::new(leave, stmt.span));
            inner.insert(0, Stmt::new(StmtKind::Block(before), stmt.span));
        }
        if let StmtKind::While { condition, body, .. } = &mut stmt.kind {
            (*condition, *body) = (test, inner);
        }
        self.out.push(stmt);
        Ok(())
    }

    pub(super) fn print_item(&mut self, item: &mut Expr) -> Lowered {
        match item.ty.rank() {
            0 => self.scalar(item),
            _ => self.prepare(item).and_then(|()| self.view(item)),
        }
    }

    /// Lowers what is evaluated before a construct starts: its clauses, and its loop's bounds.
    fn construct_header(&mut self, construct: &mut Construct) -> Lowered {
        let mut failure = Ok(());
        let lowered = construct.directive.resolve(&mut |expr: &Expr, role| {
            let mut expr = expr.clone();
            if role == Role::Value
                && expr.ty.rank() == 0
                && expr.kind != ExprKind::Host
                && failure.is_ok()
            {
                failure = self.scalar(&mut expr);
            }
            Some(expr)
        });
        failure?;
        if let Some(directive) = lowered {
            construct.directive = directive;
        }
        governed_bounds(construct).into_iter().try_for_each(|bound| self.scalar(bound))
    }
}

/// Whether a construct runs its body as one piece of code.
pub fn is_sequential(construct: &Construct) -> bool {
    use Leaf::*;
    let runs_once = |leaf: &Leaf| {
        matches!(
            leaf,
            Target | Teams | Parallel | Workshare | Workdistribute | Single | Master | Masked
        ) || matches!(leaf, AccParallel | AccKernels)
    };
    construct.directive.leaves.iter().all(runs_once)
}

/// The bounds and step of the outermost loop that a construct shares out.
pub fn governed_bounds(construct: &mut Construct) -> Vec<&mut Expr> {
    let governed = construct.body.iter_mut().find(|stmt| matches!(stmt.kind, StmtKind::Loop(_)));
    let governed = governed.filter(|_| construct.directive.association() == Association::Loop);
    governed.map(Stmt::exprs_mut).unwrap_or_default()
}
