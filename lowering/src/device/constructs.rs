//! One construct, as steps: from the outside in, its team, its copies, and its share of the work.

use rex_ir::plan::{Crowd, StepKind, TeamSize};
use rex_ir::{
    Atomic, AtomicOperation, AtomicOperator, Code, Diagnostic, Expr, MemoryOrder, Runners, Span,
    Stmt, StmtKind, SymbolId, Team, Type, Work, WorkKind, visit,
};

use super::{Context, Level, Lowerer, allocations, scan};
use crate::analysis::Usage;
use crate::shape::{self, step};

fn first_thread(body: Vec<Stmt>, span: Span) -> Vec<Stmt> {
    vec![step(StepKind::Masked(Expr::integer(0, Type::INT, span)), body, span)]
}

impl Lowerer<'_> {
    pub fn work(&mut self, work: Work, context: &Context) -> Vec<Stmt> {
        let refusal = work.team.as_ref().and_then(|team| team.unless_launched.clone());
        if work.is_refused || refusal.is_some() {
            self.diagnostics.extend(refusal);
            return Vec::new();
        }
        let span = work.span;
        let alone = |kind| vec![step(kind, Vec::new(), span)];
        match work.kind {
            WorkKind::Atomic { atomic, order, failure_acquires } => {
                alone(self.atomic(atomic, order, failure_acquires, context))
            }
            WorkKind::Barrier => alone(StepKind::Barrier),
            WorkKind::Flush => alone(StepKind::Flush),
            WorkKind::Call if context.level != Level::Team => {
                let message = "a call for a whole block stands where only some threads reach it";
                self.diagnostics.push(Diagnostic::error(Code::Internal, span, message));
                Vec::new()
            }
            WorkKind::Call => {
                let barrier = || alone(StepKind::BlockBarrier);
                [barrier(), work.body, barrier()].concat()
            }
            WorkKind::Satisfied | WorkKind::Scan { .. } => self.block(work.body, context),
            WorkKind::Turn { waits } => self.turn(work.body, waits, span, context),
            WorkKind::Exclusive(name) => {
                let unless_checked = self.checked_locks.contains(&span);
                vec![step(
                    StepKind::Critical { name, unless_checked },
                    self.block(work.body, context),
                    span,
                )]
            }
            _ => match work.team.clone() {
                Some(team) => self.parallel(work, team, context),
                None if self.is_orphaned && (work.is_divided() || work.runners == Runners::One) => {
                    let kind = StepKind::Parallel { size: TeamSize::Free, publish: self.publish };
                    vec![step(kind, self.scoped(work, context), span)]
                }
                None => self.scoped(work, context),
            },
        }
    }

    fn atomic(
        &self,
        atomic: Box<Atomic>,
        order: MemoryOrder,
        failure_acquires: bool,
        context: &Context,
    ) -> StepKind {
        use MemoryOrder::*;
        let writes = atomic.operation != AtomicOperation::Read;
        let release = order == Sequential || (writes && matches!(order, AcquireRelease | Release));
        let acquire = failure_acquires || matches!(order, Sequential | AcquireRelease | Acquire);
        let is_real_sum = matches!(atomic.target.ty, Type::Real { bytes: 4 | 8 })
            && atomic.operation.combiner() == Some(AtomicOperator::Add)
            && atomic.results().next().is_none();
        let is_one_place = || {
            let uses = self.analysis.exprs([&atomic.target]);
            let is_fixed = |(id, usage): (&SymbolId, &Usage)| {
                let is_target = atomic.target.root() == Some(*id) || usage.modified();
                context.uniform.contains(id) || (is_target && !context.private.contains(id))
            };
            uses.calls.is_empty() && uses.api.is_empty() && uses.variables.iter().all(is_fixed)
        };
        let may_join = self.analysis.options.optimize && order == Relaxed && !self.is_orphaned;
        let crowd = match atomic.target.as_variable() {
            Some(id) if context.gathered.contains(&id) => Crowd::Nobody,
            _ if may_join && is_real_sum && is_one_place() => Crowd::Everybody,
            _ => Crowd::Unknown,
        };
        StepKind::Atomic { atomic, release, acquire, crowd }
    }

    fn parallel(&mut self, work: Work, team: Team, context: &Context) -> Vec<Stmt> {
        let span = work.span;
        let size = match context.level {
            Level::Team => self.team_size(team, context),
            Level::Thread | Level::Grid => TeamSize::One,
        };
        let mut inner = Context { ordered: false, ..context.clone() };
        inner.private.clear();
        if context.level == Level::Grid {
            return self.scoped(work, &inner);
        }
        inner.level = Level::Thread;
        let whole = size == TeamSize::Whole;
        let allocates = context.level == Level::Team
            && self.unit.symbols.iter().any(|it| it.attributes.reallocated)
            && self.analysis.body(&work.body).reallocates;
        let mut body = self.scoped(work, &inner);
        if allocates && allocations::stay_private(&body, &[], self.unit) {
            body.insert(0, step(StepKind::OwnAllocations, Vec::new(), span));
        }
        let region = step(StepKind::Parallel { size, publish: self.publish }, body, span);
        let barrier = || step(StepKind::BlockBarrier, Vec::new(), span);
        if whole { vec![barrier(), region, barrier()] } else { vec![region] }
    }

    fn team_size(&mut self, team: Team, context: &Context) -> TeamSize {
        let [threads, condition] = [team.threads, team.condition]
            .map(|value| value.map(|value| Box::new(self.team_wide(value, context))));
        if threads.is_none() && condition.is_none() && !self.requests_threads {
            return TeamSize::Whole;
        }
        TeamSize::Some { threads, condition }
    }

    /// A construct inside its own parallel region, if it has one.
    fn scoped(&mut self, mut work: Work, context: &Context) -> Vec<Stmt> {
        let (span, waits, runners) = (work.span, work.waits, work.runners.clone());
        let (has_team, is_divided) = (work.team.is_some(), work.is_divided());
        let is_over_threads = work.is_over_threads();
        let copied = std::mem::take(&mut work.sharing.broadcast);
        let in_order = self.run_in_order(&mut work);
        let (copies, mut inner) = self.copies(&work, context);
        if scan::items(&work).next().is_some() {
            scan::divide(&mut work.body, &copies, self.analysis);
        }
        if inner.level == Level::Grid {
            inner.level = Level::Thread;
        }
        let mut body = if let Some(asked) = work.loops() {
            let is_asked = is_over_threads && self.analysis.body(&work.body).callee_binds_to_team;
            let loops = self.loops(&work, asked, &copies, context.level == Level::Grid, &inner);
            match is_asked {
                true => vec![Stmt::new(
                    StmtKind::Block(vec![step(StepKind::Dividing, Vec::new(), span), loops]),
                    span,
                )],
                false => vec![loops],
            }
        } else if work.kind == WorkKind::Sections {
            self.sections(work.body, copies.marks_last, &inner)
        } else {
            self.block(work.body, &inner)
        };

        let by_one_thread = (in_order && is_over_threads) || runners == Runners::One;
        body = match runners {
            Runners::Numbered(Some(number)) => vec![step(StepKind::Masked(number), body, span)],
            Runners::Numbered(None) => first_thread(body, span),
            // The copies of a new team are every thread's, and all of them end its reductions.
            _ if by_one_thread && has_team => first_thread(body, span),
            _ => body,
        };
        if copies.copies.iter().any(|copy| copy.first && copy.last) && is_divided && !in_order {
            // No thread may store the last value before all have read the first.
            body.insert(0, step(StepKind::Barrier, Vec::new(), span));
        }
        body = if copies.copies.is_empty() && !copies.marks_last {
            if body.iter().any(|stmt| shape::declared(stmt).is_some()) {
                vec![Stmt::new(StmtKind::Block(body), span)]
            } else {
                body
            }
        } else {
            vec![step(StepKind::Copies(copies), body, span)]
        };
        if by_one_thread && !has_team {
            body = first_thread(body, span);
        }
        for &id in &copied {
            let which = match () {
                () if shape::has_own_components(&self.unit[id], self.unit) => {
                    "has allocatable components"
                }
                () if self.unit.manages(id) => "device code allocates",
                () => continue,
            };
            let what = format!("`copyprivate` of `{}`, which {which}", self.unit[id].name);
            self.refuse(span, what, "share the variable instead");
        }
        if !copied.is_empty() {
            body.push(step(StepKind::Broadcast(copied), Vec::new(), span));
        } else if waits && !has_team {
            body.push(step(StepKind::Barrier, Vec::new(), span));
        }
        body
    }

    fn sections(&mut self, body: Vec<Stmt>, marks_last: bool, context: &Context) -> Vec<Stmt> {
        let count = body.iter().filter_map(shape::as_work).count();
        let mut index = 0;
        let lower = |stmt: Stmt| match stmt.kind {
            StmtKind::Work(section) => {
                let kind = StepKind::Section { index, last: marks_last && index + 1 == count };
                index += 1;
                step(kind, self.block(section.body, context), stmt.span)
            }
            _ => stmt,
        };
        body.into_iter().map(lower).collect()
    }

    fn turn(&mut self, body: Vec<Stmt>, waits: bool, span: Span, context: &Context) -> Vec<Stmt> {
        let mut body = self.block(body, context);
        if waits {
            if !context.ordered {
                let help = "move it into the body of the loop that has the `ordered` clause";
                self.refuse(span, "an `ordered` construct outside its loop", help);
            }
            // Waiting for every earlier iteration also satisfies any `sink` dependence.
            body.insert(0, step(StepKind::AwaitTurn, Vec::new(), span));
        }
        if visit::any_stmt(&body, &|stmt| shape::declared(stmt).is_some()) {
            body = vec![Stmt::new(StmtKind::Block(body), span)];
        }
        body
    }
}
