//! The run through statements, loops and constructs.

use std::collections::BTreeSet;

use rex_ir::directives::Operator;
use rex_ir::{
    Atomic, AtomicOperation, BinaryOp, CopyKind, Expr, ExprKind, Loop, LoopControl, LoopTest,
    MemoryOrder, Span, Stmt, StmtKind, SymbolId, Type, Work, WorkKind,
};

use super::tracer::{Destination, Tracer};
use super::{Cause, Counter, LoopId, Repetition, Source, Value, counters, updates};
use crate::analysis::walk::bounds;
use crate::shape;

impl<'a> Tracer<'a> {
    pub fn block(&mut self, body: &'a [Stmt]) {
        for stmt in body {
            let (start, totals) = (self.now(), self.totals.len());
            self.totals.extend(updates::totals(stmt));
            self.stmt(stmt);
            self.totals.truncate(totals);
            if self.calls.is_empty() {
                self.trace.statements.insert(stmt, start..self.now());
            }
        }
    }

    fn stmt(&mut self, stmt: &'a Stmt) {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Comment(_) | StmtKind::Definition(_) | StmtKind::Step(_) => {}
            StmtKind::Text(fragment) => self.text(fragment, span),
            StmtKind::Declare { symbol, initializer, .. } => {
                for bound in bounds(&self.unit()[*symbol].ty) {
                    self.value(bound);
                }
                let value = initializer.as_ref().map(|value| self.value(value));
                let (storage, value) =
                    (self.declare(*symbol), value.unwrap_or_else(|| self.unknown()));
                self.numbers.extend(initializer.is_none().then(|| value.clone()));
                if initializer.is_some() || self.followed(&storage).is_some() {
                    self.store(&storage, Some(value), span, None);
                }
            }
            StmtKind::Associate { symbol, target } => {
                if let Some(storage) = self.bind(*symbol, target) {
                    self.trace.variables[storage.variable].has_alias = true;
                    self.frame.names.insert(*symbol, storage);
                }
            }
            StmtKind::Assign { target, value } => {
                if let (true, Type::Real { .. }, ExprKind::Intrinsic { .. }, Some(symbol)) =
                    (self.is_in_model, &target.ty, &value.kind, target.as_variable())
                {
                    let total = self.named(symbol).variable;
                    self.trace.variables[total].drops_nan = true;
                }
                let value = self.value(value);
                self.assign(target, Some(value));
            }
            StmtKind::PointTo { pointer, .. } => {
                for operand in stmt.exprs().into_iter().skip(1) {
                    self.operand(operand);
                }
                self.repoint(pointer);
            }
            StmtKind::Allocation(allocation) => self.allocation(allocation, span),
            StmtKind::Evaluate(call) => drop(self.value(call)),
            StmtKind::Block(body) => self.block(body),
            StmtKind::If { condition, then, otherwise } => {
                self.value(condition);
                self.pin(condition);
                self.either([&then[..], otherwise]);
            }
            StmtKind::Select { selector, cases } => {
                self.value(selector);
                let none = cases.iter().all(|it| !it.ranges.is_empty()).then_some(&[][..]);
                self.either(cases.iter().map(|case| &case.body[..]).chain(none));
            }
            StmtKind::Loop(nest) => self.counted(nest, span, None),
            StmtKind::While { body, .. } => {
                let id = self.open(None, span);
                self.passes(id, std::slice::from_ref(stmt), |this| {
                    // The conditions are read before the body, and again after it.
                    let before = this.state.clone();
                    stmt.exprs().into_iter().for_each(|expr| drop(this.value(expr)));
                    this.join(before);
                    this.block(body);
                });
            }
            StmtKind::Break => {
                if let Some(id) = self.inside {
                    self.trace.loops[id].exit.get_or_insert(span);
                }
                self.jump(Destination::NextPass(self.inside), span);
            }
            StmtKind::Continue => self.jump(Destination::NextPass(self.inside), span),
            StmtKind::Label(name) => {
                self.frame.labels.insert(name.clone());
                self.arrive(&Destination::Label(name.clone()));
            }
            StmtKind::Goto(name) if self.frame.labels.contains(name) => {
                self.lose_track(Cause::Unfollowed, span)
            }
            StmtKind::Goto(name) => self.jump(Destination::Label(name.clone()), span),
            StmtKind::Return(value) => {
                value.iter().for_each(|value| drop(self.value(value)));
                self.jump(Destination::Return, span);
            }
            StmtKind::Print(output) => {
                stmt.exprs().into_iter().for_each(|item| drop(self.value(item)));
                // Any thread may be the first to say why the program stops.
                if !output.is_last {
                    self.obstruct(Cause::Output, span);
                }
            }
            // The program ends, whatever the other iterations have done.
            StmtKind::Stop { code, .. } => code.iter().for_each(|code| drop(self.value(code))),
            StmtKind::Work(work) => self.work(work),
            StmtKind::Where { .. } | StmtKind::Forall { .. } | StmtKind::Construct(_) => {
                self.lose_track(Cause::Unfollowed, span)
            }
        }
    }

    /// Notes the variables that a condition compares for equality, in the branch that comes next.
    fn pin(&mut self, condition: &Expr) {
        fn terms(sum: &Expr, found: &mut Vec<SymbolId>) {
            match sum.kind {
                ExprKind::Variable(id) => found.push(id),
                ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, ..)
                | ExprKind::Convert(_)
                | ExprKind::Parentheses(_) => {
                    sum.operands().into_iter().for_each(|it| terms(it, found))
                }
                _ => {}
            }
        }
        match &condition.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
            | ExprKind::Parentheses(_)
            | ExprKind::Convert(_) => condition.operands().into_iter().for_each(|it| self.pin(it)),
            ExprKind::Text(text) => {
                text.model.iter().flat_map(|it| &it.value).for_each(|it| self.pin(it))
            }
            ExprKind::Binary(BinaryOp::Equal, ..) => {
                let mut found = Vec::new();
                condition.operands().into_iter().for_each(|it| terms(it, &mut found));
                for symbol in found {
                    let pin = (self.branch_count + 1, self.named(symbol).variable);
                    self.trace.pins.push(pin);
                }
            }
            _ => {}
        }
    }

    /// One of these runs.
    fn either(&mut self, branches: impl IntoIterator<Item = &'a [Stmt]>) {
        let before = self.state.clone();
        self.state.has_left = true;
        for branch in branches {
            let others = std::mem::replace(&mut self.state, before.clone());
            self.branch_count += 1;
            self.branches.push(self.branch_count);
            self.block(branch);
            self.branches.pop();
            self.join(others);
        }
    }

    fn open(&mut self, source: Option<&'a Loop>, span: Span) -> LoopId {
        let (id, now) = (self.trace.loops.len(), self.now());
        self.trace.loops.push(Repetition {
            source: source.filter(|_| self.calls.is_empty() && !self.is_in_model),
            span,
            parent: self.inside,
            end: LoopId::MAX,
            touches: now..now,
            counter: None,
            work: None,
            unordered: Vec::new(),
            always_sets: BTreeSet::new(),
            has_jumps: false,
            exit: None,
        });
        id
    }

    /// Runs one pass that stands for all. It does no more than `body`.
    fn passes(&mut self, id: LoopId, body: &[Stmt], pass: impl FnOnce(&mut Self)) {
        let uses = self.trace.analysis.body(body);
        let changed = uses.variables.iter().filter(|it| it.1.modified());
        let changed = Vec::from_iter(changed.map(|it| self.named(*it.0).variable));
        let (before, outer) = (self.state.clone(), self.inside.replace(id));
        changed.iter().for_each(|&variable| self.forget(variable));
        if uses.reallocates {
            self.start_era();
        }
        pass(self);
        self.arrive(&Destination::NextPass(Some(id)));
        let (count, now) = (self.trace.loops.len(), self.now());
        let repetition = &mut self.trace.loops[id];
        let set = self.state.since.iter().filter(|it| *it.1 >= repetition.touches.start);
        repetition.always_sets = set.map(|it| *it.0).collect();
        (repetition.end, repetition.touches.end) = (count, now);
        (self.state, self.inside) = (before, outer);
        if uses.reallocates {
            self.start_era();
        }
        changed.iter().for_each(|&variable| self.forget(variable));
    }

    /// `work` is a construct that has this loop, with how many loops it has from here in.
    fn counted(&mut self, nest: &'a Loop, span: Span, work: Option<(&'a Work, usize)>) {
        let control = &nest.control;
        let id = self.open(Some(nest), span);
        let mut counter = self.counter(control, id, work.is_some());
        let outside = (!control.declares).then(|| self.named(control.variable));
        counter.variable = outside.as_ref().map(|it| it.variable);
        let unordered = nest.promise.unordered.iter().map(|it| self.named(*it).variable).collect();
        let value = Value::from(counter.atom);
        let repetition = &mut self.trace.loops[id];
        (repetition.counter, repetition.unordered) = (Some(counter), unordered);
        repetition.work = work.map(|it| it.0);

        let hidden = self.frame.names.clone();
        self.passes(id, &nest.body, |this| {
            let variable = outside.clone().unwrap_or_else(|| this.declare(control.variable));
            this.store(&variable, Some(value), span, None);
            if this.followed(&variable).is_none() {
                this.obstruct(Cause::Unfollowed, span);
            }
            match (work, shape::sole(&nest.body, &mut Vec::new())) {
                (
                    Some((work, depth @ 2..)),
                    Some(inner @ Stmt { kind: StmtKind::Loop(next), .. }),
                ) => {
                    let start = this.now();
                    this.counted(next, inner.span, Some((work, depth - 1)));
                    this.trace.statements.insert(inner, start..this.now());
                }
                (Some((work, _)), _) => {
                    this.copies(work);
                    this.block(&nest.body);
                }
                (None, _) => this.block(&nest.body),
            }
        });
        self.frame.names = hidden;
        // It is assigned even if the loop has no pass.
        if let Some(variable) = outside.and_then(|it| self.followed(&it)) {
            self.forget(variable);
            self.state.since.insert(variable, self.trace.loops[id].touches.start);
        }
    }

    /// A directive `vouches` for the count of its loop.
    fn counter(&mut self, control: &'a LoopControl, id: LoopId, vouches: bool) -> Counter {
        let start = self.now();
        let [first, limit, step] =
            [&control.first, &control.limit, &control.step].map(|bound| self.value(bound));
        for touch in &mut self.trace.touches[start..] {
            touch.is_bound = true;
        }
        let is_plain = counters::counts(control, &step, self.unit());
        let sign = step.constant().map(i128::signum).filter(|_| is_plain);
        let limit = match control.test {
            LoopTest::NotEqual => self.function(None, self.varying([&limit])),
            _ if !is_plain => self.function(None, self.varying([&limit])),
            LoopTest::Less => limit - 1.into(),
            LoopTest::Greater => limit + 1.into(),
            LoopTest::LessEqual | LoopTest::GreaterEqual | LoopTest::Through => limit,
        };
        let mut varies = self.varying([&first, &step]);
        varies.insert(id);
        let ends = match sign {
            Some(1) => [&first, &limit].map(|it| Some(it.clone())),
            Some(-1) => [&limit, &first].map(|it| Some(it.clone())),
            _ => [None, None],
        };
        let [least, most] = ends;
        let atom = self.atom(Source { varies, least, most, ..Source::default() });
        let is_narrow =
            matches!(self.unit()[control.variable].ty, Type::Integer { bytes: ..=4, .. });
        Counter { atom, variable: None, first, limit, step, is_narrow, counts: is_plain || vouches }
    }

    pub fn work(&mut self, work: &'a Work) {
        let span = work.span;
        work.values().into_iter().for_each(|value| drop(self.value(value)));
        match &work.kind {
            WorkKind::Atomic { atomic, order, .. } => return self.atomic(atomic, *order, span),
            WorkKind::Barrier
            | WorkKind::Flush
            | WorkKind::Exclusive(_)
            | WorkKind::Turn { .. } => self.obstruct(Cause::Synchronisation, span),
            WorkKind::Loops(_) if !work.is_task => {}
            _ if work.only_starts() => {}
            _ => self.obstruct(Cause::Team, span),
        }
        if work.sharing.copies_unlisted() {
            self.lose_track(Cause::Unfollowed, span);
        }
        let (hidden, before) = (self.frame.names.clone(), self.state.clone());
        let only = shape::sole(&work.body, &mut Vec::new());
        match (work.loops(), only) {
            (Some(asked), Some(stmt @ Stmt { kind: StmtKind::Loop(nest), .. })) => {
                let (start, outer) = (self.now(), self.trace.loops.len());
                // The loops count with variables of their own.
                for control in shape::associated_loops(work).0.iter().filter(|it| !it.declares) {
                    if !work.sharing.copies_of(control.variable).any(|it| it.kind.is_last()) {
                        let variable = self.declare(control.variable).variable;
                        self.trace.variables[variable].owner = Some(outer);
                    }
                }
                self.counted(nest, stmt.span, Some((work, asked.depth)));
                self.trace.statements.insert(stmt, start..self.now());
            }
            _ => {
                self.copies(work);
                self.block(&work.body);
            }
        }
        self.frame.names = hidden;
        // Another thread may have run it, or none.
        self.join(before);
        for copy in &work.sharing.copies {
            match &copy.kind {
                CopyKind::Reduction { operator, scan: false } => self.update(&copy.item, operator),
                CopyKind::Reduction { .. } | CopyKind::Linear(_) => {
                    self.lose_track(Cause::Unfollowed, copy.span)
                }
                CopyKind::First => drop(self.value(&copy.item)),
                CopyKind::Private | CopyKind::Last { .. } => {}
            }
        }
    }

    /// Other kinds of copy count as their originals, which can only add dependences.
    fn copies(&mut self, work: &Work) {
        let counters = Vec::from_iter(shape::associated_loops(work).0.iter().map(|it| it.variable));
        for copy in &work.sharing.copies {
            let Some(symbol) = copy.item.root().filter(|it| !counters.contains(it)) else {
                continue;
            };
            let is_plain = |it: &rex_ir::ListedCopy| {
                matches!(it.kind, CopyKind::Private | CopyKind::Reduction { .. })
            };
            let is_section = shape::is_pointed_section(&copy.item, self.unit());
            if work.sharing.copies_of(symbol).all(is_plain) && !is_section {
                let variable = self.declare(symbol).variable;
                if let CopyKind::Reduction { operator, .. } = &copy.kind {
                    self.trace.variables[variable].reduced = Some(updates::combining(operator));
                }
            }
        }
    }

    fn update(&mut self, total: &'a Expr, operator: &Operator) {
        self.totals.push((total, updates::combining(operator)));
        self.value(total);
        self.assign(total, None);
        self.totals.pop();
    }

    fn atomic(&mut self, atomic: &'a Atomic, order: MemoryOrder, span: Span) {
        let results = Vec::from_iter(atomic.results());
        let is_result = |expr: &Expr| results.iter().any(|it| std::ptr::eq(*it, expr));
        for operand in atomic.exprs().into_iter().skip(1).filter(|it| !is_result(it)) {
            self.value(operand);
        }
        let operator = match &atomic.operation {
            AtomicOperation::Update { operator, operand, reversed }
                if operand.ty == atomic.target.ty =>
            {
                updates::atomic(*operator, *reversed)
            }
            _ => None,
        };
        match operator.filter(|_| results.is_empty() && order == MemoryOrder::Relaxed) {
            Some(operator) => {
                let start = self.now();
                self.update(&atomic.target, &operator);
                let updates =
                    self.trace.touches[start..].iter_mut().filter(|it| it.update.is_some());
                updates.for_each(|touch| touch.is_atomic = true);
            }
            None => {
                self.obstruct(Cause::Synchronisation, span);
                self.value(&atomic.target);
                results.into_iter().chain([&atomic.target]).for_each(|it| self.assign(it, None));
            }
        }
    }

    /// A Fortran pointer gets another target.
    pub fn repoint(&mut self, pointer: &'a Expr) {
        match pointer.as_variable().map(|symbol| self.named(symbol)) {
            Some(storage) if self.followed(&storage).is_some() => {
                let value = self.unknown();
                self.store(&storage, Some(value), pointer.span, None);
            }
            _ => self.lose_track(Cause::Unfollowed, pointer.span),
        }
    }
}
