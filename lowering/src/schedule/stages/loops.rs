//! The sequential loops that the host runs around stages.

use rex_ir::plan::{Decision, Stage};
use rex_ir::{
    BinaryOp, CopyKind, Expr, ExprKind, Loop, LoopControl, LoopTest, Stmt, StmtKind, Storage,
    SymbolId, Type,
};

use super::cut::Place;
use super::{Cutter, Name};
use crate::analysis::Readers;
use crate::shape;

impl Cutter<'_> {
    /// With a test comes whether it is made before each pass.
    pub(super) fn repeat(
        &mut self,
        test: Option<(&Expr, bool)>,
        advance: Option<Stmt>,
        body: &[Stmt],
        place: Place,
    ) -> Option<Vec<Stage>> {
        let has_tail = advance.is_some() || test.is_some_and(|(_, is_first)| !is_first);
        if has_tail && has_own(body, &StmtKind::Continue) {
            return None;
        }
        self.depth += 1;
        let mut pass = Vec::new();
        let leave = |this: &mut Self, is_first: bool, pass: &mut Vec<Stage>| {
            let Some((test, _)) = test.filter(|it| it.1 == is_first) else { return Some(()) };
            let condition = this.decide(test, true, place, pass)?;
            pass.push(Stage::If { condition, then: Vec::new(), otherwise: vec![Stage::Break] });
            Some(())
        };
        leave(self, true, &mut pass)?;
        pass.extend(self.closed_block(body, place)?);
        advance.into_iter().try_for_each(|stmt| self.serial(stmt, place, &mut pass))?;
        leave(self, false, &mut pass)?;
        self.depth -= 1;
        Some(vec![Stage::Repeat(pass)])
    }

    /// A block that no later statement joins.
    fn closed_block(&mut self, body: &[Stmt], place: Place) -> Option<Vec<Stage>> {
        let first = self.pieces.len();
        let stages = self.block(body, place);
        self.pieces[first..].iter_mut().for_each(|piece| piece.is_open = false);
        stages
    }

    /// A loop whose passes run in order.
    pub(super) fn sequential(
        &mut self,
        nest: &Loop,
        stmt: &Stmt,
        place: Place,
    ) -> Option<Vec<Stage>> {
        let LoopControl { variable, first, test, limit, step, .. } = &nest.control;
        let (id, symbol) = (*variable, &self.unit[*variable]);
        let is_signed = |ty: &Type| *ty == Type::INT || *ty == Type::LONG;
        let is_plain = is_signed(&symbol.ty)
            && [first, limit, step].iter().all(|bound| is_signed(&bound.ty))
            && self.unit.is_plain_scalar(id)
            && !matches!(symbol.storage, Storage::Global(_))
            && !self.analysis.body(&nest.body).of(id).modified();
        // Only a `do` loop evaluates its bounds once.
        let is_fixed =
            *test == LoopTest::Through || (self.is_steady(limit) && self.is_steady(step));
        let is_seen = !nest.control.declares && self.is_seen(id, place);
        let ends_early = has_own(&nest.body, &StmtKind::Break);
        let has_other_names = !(nest.control.declares || symbol.attributes.unaliased);
        // An empty loop then gives it its last value.
        let can_recount = !ends_early && [first, limit, step].iter().all(|it| self.is_steady(it));
        if !is_plain || !is_fixed || has_other_names || (is_seen && !can_recount) {
            return self.counted_on_device(nest, stmt, place);
        }
        let mut out = Vec::new();
        let mut decide = |bound| self.decide(bound, false, place, &mut out);
        let bounds = Box::new([decide(first)?, decide(limit)?, decide(step)?]);
        self.scope.push(Name::Counter(id));
        self.depth += 1;
        let body = self.block(&nest.body, place)?;
        self.depth -= 1;
        self.scope.pop();
        out.push(Stage::Count { variable: id, test: *test, bounds, body });
        if is_seen {
            let empty = Box::new(Loop::new(nest.control.clone(), Vec::new()));
            self.append(Stmt::new(StmtKind::Loop(empty), stmt.span), &mut out);
        }
        Some(out)
    }

    /// Whether anything may read the value that a loop leaves in its variable.
    fn is_seen(&self, id: SymbolId, place: Place) -> bool {
        let is_hosts =
            !self.scope.iter().any(|name| name.symbol() == id) && !self.rules.is_copied(id);
        (is_hosts && self.analysis.host.readers(self.rules.region, id) == Readers::Others)
            || self.is_named_outside_loops(id, place.whole)
    }

    fn is_named_outside_loops(&self, id: SymbolId, body: &[Stmt]) -> bool {
        body.iter().any(|stmt| {
            let mut head = stmt.clone();
            head.blocks_mut().into_iter().for_each(Vec::clear);
            match &stmt.kind {
                StmtKind::Loop(nest) if nest.control.variable == id => {
                    self.analysis.exprs(stmt.exprs()).mentions(id)
                }
                StmtKind::Work(work) if work.sharing.lists(&CopyKind::First, id) => true,
                _ => {
                    self.analysis.body(&[head]).mentions(id)
                        || stmt.blocks().into_iter().any(|it| self.is_named_outside_loops(id, it))
                }
            }
        })
    }

    /// The loop as a `while`, whose variable is like any other of the region.
    fn counted_on_device(&mut self, nest: &Loop, stmt: &Stmt, place: Place) -> Option<Vec<Stage>> {
        let LoopControl { variable, declares, first, test, limit, step } = nest.control.clone();
        let (span, ty) = (stmt.span, self.unit[variable].ty.clone());
        let order = match test {
            _ if !matches!(ty, Type::Integer { .. }) => return None,
            LoopTest::Through if !self.is_steady(&limit) || limit.ty != ty => return None,
            LoopTest::Through if step.as_integer()? < 0 => BinaryOp::GreaterEqual,
            LoopTest::Through | LoopTest::LessEqual => BinaryOp::LessEqual,
            LoopTest::Less => BinaryOp::Less,
            LoopTest::Greater => BinaryOp::Greater,
            LoopTest::GreaterEqual => BinaryOp::GreaterEqual,
            LoopTest::NotEqual => BinaryOp::NotEqual,
        };
        let target = shape::variable(variable, self.unit, span);
        let with = |op, right: Expr, ty| {
            Expr::new(ExprKind::Binary(op, Box::new(target.clone()), Box::new(right)), ty, span)
        };
        let assign = |value| Stmt::new(StmtKind::Assign { target: target.clone(), value }, span);
        let goes_on = with(order, limit, Type::Logical { bytes: 4 });
        let advance = assign(with(BinaryOp::Add, step, ty));
        let mut out = Vec::new();
        let (start, outer) = (self.pieces.len(), self.scope.len());
        let own = Vec::from_iter(declares.then_some(variable));
        for &symbol in &own {
            self.scope.push(Name::Private(symbol));
            let declaration = StmtKind::Declare { symbol, initializer: None, constant: false };
            self.append(Stmt::new(declaration, span), &mut out);
        }
        self.append(assign(first), &mut out);
        out.extend(self.repeat(Some((&goes_on, true)), Some(advance), &nest.body, place)?);
        let keeps = self.settle_declared(&own, start, place)?;
        self.scope.truncate(outer);
        Some([keeps, out].concat())
    }

    /// A block, whose arrays the host may have to size. A mapped integer in their bounds becomes the
    /// counter of a loop with one pass, so that the host has the device's value under its name.
    pub(super) fn sized_block(
        &mut self,
        stmt: &Stmt,
        body: &[Stmt],
        place: Place,
    ) -> Option<Vec<Stage>> {
        let declared = body.iter().filter_map(shape::declared);
        let mut sizes =
            self.mapped_in(declared.flat_map(|id| crate::analysis::bounds(&self.unit[id].ty)));
        sizes.retain(|&id| {
            let is_counted = [Type::INT, Type::LONG].contains(&self.unit[id].ty);
            // The block may declare it too.
            is_counted
                && self.uses.mentions(id)
                && self.unit.is_plain_scalar(id)
                && !shape::has_open_jump(stmt)
        });
        let (mut out, mut loops) = (Vec::new(), Vec::new());
        for &id in &sizes {
            let value = shape::variable(id, self.unit, stmt.span);
            let mut decide = || self.decide(&value, false, place, &mut out);
            let one = Decision::Known(Expr::integer(1, Type::INT, stmt.span));
            loops.push((id, Box::new([decide()?, decide()?, one])));
        }
        let outer = self.scope.len();
        self.scope.extend(sizes.into_iter().map(Name::Counter));
        let body = self.block(body, place)?;
        self.scope.truncate(outer);
        out.extend(loops.into_iter().fold(body, |body, (variable, bounds)| {
            vec![Stage::Count { variable, test: LoopTest::LessEqual, bounds, body }]
        }));
        Some(out)
    }
}

/// Whether the body of a loop has this jump, outside its inner loops.
fn has_own(body: &[Stmt], jump: &StmtKind) -> bool {
    body.iter().any(|stmt| match stmt.kind {
        StmtKind::Loop(_) | StmtKind::While { .. } => false,
        _ => stmt.kind == *jump || stmt.blocks().into_iter().any(|block| has_own(block, jump)),
    })
}
