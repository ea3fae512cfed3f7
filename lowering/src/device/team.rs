//! A team's sequential code, in a block of many threads.
//!
//! All threads follow the control flow that leads to parallel regions, on conditions that they
//! agree on. Everything else is guarded, so that the first thread runs it once. A variable that
//! guarded code writes and other threads read belongs to the block.

use std::collections::BTreeSet;

use rex_ir::plan::StepKind;
use rex_ir::{
    Access, Expr, ExprKind, Indirection, LoopControl, Stmt, StmtKind, Storage, SymbolId, Type,
    Work, WorkKind, visit,
};

use super::{Context, Level, Lowerer};
use crate::analysis::{Usage, Uses};
use crate::shape::{self, step};

/// Whether every thread must pass through a statement.
fn is_team_wide(stmt: &Stmt) -> bool {
    matches!(
        stmt.kind,
        StmtKind::Definition(_)
            | StmtKind::Associate { .. }
            | StmtKind::Declare { constant: true, .. }
    ) || shape::contains(std::slice::from_ref(stmt), Work::is_team_wide)
        || shape::has_open_jump(stmt)
}

/// The variable in which each thread stores the result of a team call.
fn result_of(stmt: &Stmt) -> Option<SymbolId> {
    let call = shape::as_work(stmt).filter(|work| work.kind == WorkKind::Call)?;
    match &call.body.first()?.kind {
        StmtKind::Assign { target, .. } => target.as_variable(),
        _ => None,
    }
}

/// The statements lowered so far, and those that wait for a guard.
#[derive(Default)]
struct Output {
    lowered: Vec<Stmt>,
    guarded: Vec<Stmt>,
}

impl Output {
    fn close_guard(&mut self) {
        let code = self
            .guarded
            .iter()
            .rposition(|stmt| !shape::is_remark(stmt))
            .map_or(0, |last| last + 1);
        let remarks = self.guarded.split_off(code);
        if let Some(first) = self.guarded.first() {
            let span = first.span;
            self.lowered.push(step(StepKind::Main, std::mem::take(&mut self.guarded), span));
        }
        self.lowered.extend(remarks);
    }

    fn for_all(&mut self, stmts: impl IntoIterator<Item = Stmt>) {
        self.close_guard();
        self.lowered.extend(stmts);
    }
}

impl Lowerer<'_> {
    pub(super) fn team_block(&mut self, body: Vec<Stmt>, context: &Context) -> Vec<Stmt> {
        let mut context = context.clone();
        let mut output = Output::default();
        let uses: Vec<_> = body.iter().map(|stmt| self.own_uses(stmt)).collect();
        let seen_by_all = self.seen_by_all(&body);
        // A declaration can stay under a guard only if no statement outside that guard needs it.
        let mut splits: Vec<_> = body.iter().map(is_team_wide).collect();
        for (at, stmt) in body.iter().enumerate().rev() {
            if let Some(symbol) = shape::declared(stmt) {
                let next = (at + 1..body.len()).find(|later| splits[*later]).unwrap_or(body.len());
                splits[at] |= seen_by_all.contains(&symbol)
                    || uses[next..].iter().any(|later| later.mentions(symbol));
            }
        }
        for (at, stmt) in body.iter().enumerate() {
            if !splits[at] {
                shape::declared(stmt).into_iter().for_each(|symbol| context.declare(symbol));
                output.guarded.extend(self.block(vec![stmt.clone()], &context.at(Level::Thread)));
            } else if let StmtKind::Declare { symbol, .. } = stmt.kind {
                let counts = matches!(body.get(at + 1), Some(next @ Stmt { kind: StmtKind::Loop(nest), .. })
                    if nest.control.variable == symbol && !nest.control.declares && is_team_wide(next));
                let receives = body.get(at + 1).is_some_and(|next| result_of(next) == Some(symbol));
                let modified = !counts
                    && !receives
                    && uses[at + 1..].iter().any(|later| later.of(symbol).modified());
                self.team_declaration(
                    stmt.clone(),
                    modified,
                    seen_by_all.contains(&symbol),
                    &mut context,
                    &mut output,
                );
            } else {
                let lowered = self.team_stmt(stmt.clone(), &context);
                output.for_all(lowered);
            }
        }
        output.close_guard();
        output.lowered
    }

    fn own_uses(&self, stmt: &Stmt) -> Uses {
        self.analysis.body(std::slice::from_ref(stmt))
    }

    /// Whether it is an array whose declaration evaluates its bounds.
    fn is_automatic(&self, id: SymbolId) -> bool {
        let symbol = &self.unit[id];
        symbol.indirection == Indirection::Direct
            && symbol.ty.as_array().is_some_and(|array| array.count().is_none())
    }

    fn team_declaration(
        &mut self,
        mut stmt: Stmt,
        modified: bool,
        seen_by_all: bool,
        context: &mut Context,
        output: &mut Output,
    ) {
        let span = stmt.span;
        let StmtKind::Declare { symbol, initializer, constant } = &mut stmt.kind else { return };
        let symbol = *symbol;
        let variable = &self.unit[symbol];
        let plain_scalar = variable.ty.is_scalar() && variable.indirection == Indirection::Direct;
        if *constant || (plain_scalar && !modified) {
            if !*constant {
                *initializer = initializer.take().map(|value| self.team_wide(value, context));
            }
            context.declare(symbol);
            context.uniform.insert(symbol);
            return output.for_all([stmt]);
        }
        let is_automatic = self.is_automatic(symbol);
        if is_automatic {
            // Every thread evaluates its bounds.
            output.for_all([step(StepKind::BlockBarrier, Vec::new(), span)]);
        } else if shape::is_sized_at_run_time(variable, self.unit)
            && variable.indirection == Indirection::Direct
        {
            let what = format!(
                "`{}`, whose size is known only at run time, as a variable of the whole team",
                variable.name
            );
            self.refuse(
                span,
                what,
                "give it a constant size, or declare it outside the region and make it private",
            );
        }
        context.declare(symbol);
        let initializer = initializer.take();
        // A copy in each thread would be constructed and destroyed as many times.
        if seen_by_all || is_automatic || self.unit.has_lifetime(&variable.ty) {
            let (place, initialized) = (self.team_place(symbol, false), initializer.is_some());
            stmt = step(StepKind::TeamVariable { symbol, place, initialized }, Vec::new(), span);
        }
        output.for_all([stmt]);
        output.guarded.extend(
            initializer.map(|value| step(StepKind::Initialize { symbol, value }, Vec::new(), span)),
        );
    }

    /// A statement that every thread passes through.
    fn team_stmt(&mut self, mut stmt: Stmt, context: &Context) -> Vec<Stmt> {
        let span = stmt.span;
        let mut inner = context.clone();
        match &mut stmt.kind {
            StmtKind::Work(work) if work.kind == WorkKind::Group && !work.is_refused => {
                stmt.kind = StmtKind::Block(std::mem::take(&mut work.body));
            }
            StmtKind::Work(work) if work.is_team_wide() || work.only_copies() => {
                return self.work((**work).clone(), context);
            }
            StmtKind::Work(work) => {
                // One thread runs the construct, and with it any parallel region inside.
                return vec![step(
                    StepKind::Main,
                    self.work((**work).clone(), &context.at(Level::Thread)),
                    span,
                )];
            }
            StmtKind::Associate { .. } => {
                let barrier = || step(StepKind::BlockBarrier, Vec::new(), span);
                return vec![barrier(), stmt, barrier()];
            }
            StmtKind::Loop(nest) => {
                let control = &mut nest.control;
                self.agree_on_bounds(control, context);
                if !control.declares && !context.uniform.contains(&control.variable) {
                    let what = "a jump out of this loop in a team's sequential code, as its variable is used after it";
                    self.refuse(span, what, "count with a variable that only the loop uses");
                }
                inner.declare(control.variable);
                inner.uniform.insert(control.variable);
            }
            _ => {
                for expr in stmt.exprs_mut() {
                    *expr = self.team_wide(expr.clone(), context);
                }
            }
        }
        for block in stmt.blocks_mut() {
            *block = self.team_block(std::mem::take(block), &inner);
        }
        vec![stmt]
    }

    pub(super) fn agree_on_bounds(&mut self, control: &mut LoopControl, context: &Context) {
        for bound in [&mut control.first, &mut control.limit, &mut control.step] {
            *bound = self.team_wide(bound.clone(), context);
        }
    }

    /// An expression that gives every thread of the block the same value, and has its effects once.
    pub(super) fn team_wide(&mut self, expr: Expr, context: &Context) -> Expr {
        let mut uses = self.analysis.exprs([&expr]);
        uses.api.retain(|name, _| {
            !crate::api::observes_geometry(name) || crate::api::uses_requested_threads(name)
        });
        let uniform = |(symbol, usage): (&SymbolId, &Usage)| {
            let fixed = context.uniform.contains(symbol)
                || matches!(self.unit[*symbol].storage, Storage::Constant(_));
            usage.pointee == Access::None && (fixed || usage.access == Access::None)
        };
        if uses.is_pure() && uses.variables.iter().all(uniform) {
            return expr;
        }
        if matches!(expr.ty, Type::Character { .. }) {
            self.refuse(
                expr.span,
                "a choice by character value around a parallel region",
                "choose by an integer",
            );
        }
        let (ty, span) = (expr.ty.clone(), expr.span);
        Expr::new(ExprKind::TeamWide(Box::new(expr)), ty, span)
    }

    /// The variables of a team's sequential code that threads other than the first may reach.
    pub(super) fn seen_by_all(&self, body: &[Stmt]) -> BTreeSet<SymbolId> {
        let mut seen = BTreeSet::new();
        let has_team = shape::contains(body, |work| work.team.is_some());
        let is_automatic =
            |stmt: &Stmt| shape::declared(stmt).is_some_and(|id| self.is_automatic(id));
        let has_bounds = visit::any_stmt(body, &is_automatic) && body.iter().any(is_team_wide);
        if !(has_team || has_bounds) {
            return seen;
        }
        for stmt in body {
            let uses = self.own_uses(stmt);
            seen.extend(
                uses.variables
                    .iter()
                    .filter(|(_, usage)| usage.access == Access::Escape)
                    .map(|(symbol, _)| symbol),
            );
        }
        visit::each_stmt(body, &mut |stmt| {
            let opens = shape::as_work(stmt).is_some_and(|work| work.team.is_some());
            // The whole block copies an array of its own.
            let copies = shape::as_work(stmt).into_iter().flat_map(|work| &work.sharing.copies);
            let followed = copies.filter(|it| {
                has_team && !it.item.ty.is_scalar() && (it.kind.is_first() || it.kind.is_last())
            });
            seen.extend(followed.filter_map(|it| it.item.as_variable()));
            if opens || is_automatic(stmt) || matches!(stmt.kind, StmtKind::Associate { .. }) {
                seen.extend(self.own_uses(stmt).variables.keys());
            }
        });
        seen
    }
}
