//! One construct, as steps: from the outside in, its team, its copies, and its share of the work.

use rex_ir::omp::{Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{StepKind, TeamSize};
use rex_ir::{AtomicOperation, Construct, Expr, Span, Stmt, StmtKind, Type, visit};

use super::{Context, Level, Lowerer, clauses};
use crate::shape::{self, step};

fn first_thread(body: Vec<Stmt>, span: Span) -> Vec<Stmt> {
    vec![step(StepKind::Masked(Expr::integer(0, Type::INT, span)), body, span)]
}

impl Lowerer<'_> {
    pub fn construct(&mut self, construct: Construct, context: &Context) -> Vec<Stmt> {
        let refusals = clauses::check(&construct.directive, self.unit);
        if !refusals.is_empty() {
            self.diagnostics.extend(refusals);
            return Vec::new();
        }
        let span = construct.directive.span;
        let alone = |kind| vec![step(kind, Vec::new(), span)];
        match construct.directive.leaves[..] {
            [Leaf::Atomic] => self.atomic(construct),
            [Leaf::Barrier] => alone(StepKind::Barrier),
            [Leaf::Flush] => alone(StepKind::Flush),
            [Leaf::Taskwait | Leaf::Taskyield | Leaf::Allocate | Leaf::Scan] => {
                self.block(construct.body, context)
            }
            [Leaf::Ordered] => self.ordered(construct, context),
            [Leaf::Critical] => {
                let name = construct.directive.arguments.name().unwrap_or_default().to_owned();
                vec![step(StepKind::Critical(name), self.block(construct.body, context), span)]
            }
            _ if construct.directive.has_leaf(Leaf::Parallel) => self.parallel(construct, context),
            [Leaf::For | Leaf::Sections | Leaf::Single | Leaf::Workshare, ..]
                if self.is_orphaned =>
            {
                let kind = StepKind::Parallel { size: TeamSize::Free, publish: self.publish };
                vec![step(kind, self.scoped(construct, context), span)]
            }
            _ => self.scoped(construct, context),
        }
    }

    fn parallel(&mut self, construct: Construct, context: &Context) -> Vec<Stmt> {
        let span = construct.directive.span;
        let size = match context.level {
            Level::Team => self.team_size(&construct.directive, context),
            Level::Thread | Level::Grid => TeamSize::One,
        };
        let mut inner = Context { ordered: false, ..context.clone() };
        inner.private.clear();
        if context.level == Level::Grid {
            return self.scoped(construct, &inner);
        }
        inner.level = Level::Thread;
        let whole = size == TeamSize::Whole;
        let region = step(
            StepKind::Parallel { size, publish: self.publish },
            self.scoped(construct, &inner),
            span,
        );
        let barrier = || step(StepKind::BlockBarrier, Vec::new(), span);
        if whole { vec![barrier(), region, barrier()] } else { vec![region] }
    }

    fn team_size(&mut self, directive: &Directive<Expr>, context: &Context) -> TeamSize {
        let threads = directive.clause(ClauseKind::NumThreads).and_then(Clause::value);
        let condition =
            directive.clauses.iter().find(|clause| shape::is_parallel_if(directive, clause));
        let [threads, condition] = [threads, condition.and_then(Clause::value)]
            .map(|value| value.map(|value| Box::new(self.team_wide(value.clone(), context))));
        if threads.is_none() && condition.is_none() && !self.requests_threads {
            return TeamSize::Whole;
        }
        TeamSize::Some { threads, condition }
    }

    /// A construct inside its own parallel region, if it has one.
    fn scoped(&mut self, mut construct: Construct, context: &Context) -> Vec<Stmt> {
        let directive = construct.directive.clone();
        let in_order = self.run_in_order(&mut construct);
        let span = directive.span;
        let (copies, mut inner) = self.copies(&construct, context);
        if inner.level == Level::Grid {
            inner.level = Level::Thread;
        }
        let mut body = if shape::has_loops(&construct.directive) {
            let is_asked = directive.has_leaf(Leaf::For)
                && self.analysis.body(&construct.body).callee_binds_to_team;
            let loops = self.loops(construct, &copies, context.level == Level::Grid, &inner);
            match is_asked {
                true => vec![Stmt::new(
                    StmtKind::Block(vec![step(StepKind::Dividing, Vec::new(), span), loops]),
                    span,
                )],
                false => vec![loops],
            }
        } else if directive.has_leaf(Leaf::Sections) {
            self.sections(construct.body, copies.marks_last, &inner)
        } else {
            self.block(construct.body, &inner)
        };

        let leaf = |leaves: &[Leaf]| leaves.iter().any(|leaf| directive.has_leaf(*leaf));
        let by_one_thread =
            (in_order && leaf(&[Leaf::For])) || leaf(&[Leaf::Single, Leaf::Workshare]);
        // The copies of a `parallel` are every thread's, and all of them end its reductions.
        if leaf(&[Leaf::Master, Leaf::Masked]) || (by_one_thread && leaf(&[Leaf::Parallel])) {
            body = match directive.clause(ClauseKind::Filter).and_then(Clause::value) {
                Some(filter) => vec![step(StepKind::Masked(filter.clone()), body, span)],
                None => first_thread(body, span),
            };
        }
        if copies.copies.iter().any(|copy| copy.first && copy.last)
            && leaf(&[Leaf::For, Leaf::Sections])
            && !in_order
        {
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
        if by_one_thread && !leaf(&[Leaf::Parallel]) {
            body = first_thread(body, span);
        }
        let copied: Vec<_> =
            directive.items(ClauseKind::Copyprivate).filter_map(Expr::as_variable).collect();
        if let Some(&id) =
            copied.iter().find(|&&id| shape::has_own_components(&self.unit[id], self.unit))
        {
            let what = format!(
                "`copyprivate` of `{}`, which has allocatable components",
                self.unit[id].name
            );
            self.refuse(span, what, "share the variable instead");
        }
        let worksharing =
            leaf(&[Leaf::For, Leaf::Sections, Leaf::Single, Leaf::Workshare, Leaf::Scope]);
        if !copied.is_empty() {
            body.push(step(StepKind::Broadcast(copied), Vec::new(), span));
        } else if worksharing
            && !leaf(&[Leaf::Parallel])
            && directive.clause(ClauseKind::Nowait).is_none()
        {
            body.push(step(StepKind::Barrier, Vec::new(), span));
        }
        body
    }

    fn sections(&mut self, body: Vec<Stmt>, marks_last: bool, context: &Context) -> Vec<Stmt> {
        let count = body.iter().filter_map(shape::as_construct).count();
        let mut index = 0;
        let lower = |stmt: Stmt| match stmt.kind {
            StmtKind::Construct(section) => {
                let kind = StepKind::Section { index, last: marks_last && index + 1 == count };
                index += 1;
                step(kind, self.block(section.body, context), stmt.span)
            }
            _ => stmt,
        };
        body.into_iter().map(lower).collect()
    }

    fn ordered(&mut self, construct: Construct, context: &Context) -> Vec<Stmt> {
        let directive = &construct.directive;
        let span = directive.span;
        let is_source = directive.clauses.iter().any(|clause| clause.has(Keyword::Source));
        let only_simd = directive.clause(ClauseKind::Simd).is_some()
            && directive.clause(ClauseKind::Threads).is_none();
        let mut body = self.block(construct.body, context);
        if !is_source && !only_simd {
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

    fn atomic(&mut self, construct: Construct) -> Vec<Stmt> {
        let directive = &construct.directive;
        let Some(atomic) = construct.atomic else {
            self.refuse(
                directive.span,
                "this `atomic` construct",
                "use one of the statement forms of the standard",
            );
            return Vec::new();
        };
        let order = shape::memory_order(directive, self.unit);
        let fenced_failure =
            directive.clause(ClauseKind::Fail).is_some_and(|clause| !clause.has(Keyword::Relaxed));
        let writes = atomic.operation != AtomicOperation::Read;
        let release = order == Keyword::SeqCst
            || (writes && matches!(order, Keyword::AcqRel | Keyword::Release));
        let acquire =
            fenced_failure || matches!(order, Keyword::SeqCst | Keyword::AcqRel | Keyword::Acquire);
        vec![step(
            StepKind::Atomic { atomic: Box::new(atomic), release, acquire },
            Vec::new(),
            directive.span,
        )]
    }
}
