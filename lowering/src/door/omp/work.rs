//! The constructs and clauses of device code. Whatever is not read here is refused.

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::Chunk;
use rex_ir::{
    Atomic, Code, Construct, Diagnostic, Expr, ExprKind, Iterations, LoopNest, MemoryOrder,
    Runners, Stmt, StmtKind, Team, Unit, Unlisted, Work, WorkKind,
};

use crate::door::forms;

pub struct Reader<'a> {
    unit: &'a Unit,
    pub refusals: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    pub fn new(unit: &'a Unit) -> Self {
        Self { unit, refusals: Vec::new() }
    }

    pub fn block(&mut self, body: &mut [Stmt]) {
        for stmt in body {
            stmt.kind = match std::mem::replace(&mut stmt.kind, StmtKind::Break) {
                StmtKind::Construct(construct) => {
                    stmt.kind = StmtKind::Work(Box::new(self.construct(*construct)));
                    continue;
                }
                other => other,
            };
            stmt.blocks_mut().into_iter().for_each(|block| self.block(block));
        }
    }

    pub fn construct(&mut self, construct: Construct) -> Work {
        let Construct { directive, body, mut atomic, .. } = construct;
        let mut work = Work { span: directive.span, body, ..Work::default() };
        let mut leaves = Vec::new();
        for &leaf in &directive.leaves {
            leaves.extend(self.leaf(leaf, &directive, &mut atomic, &mut work).err());
        }
        let mut clauses = Vec::new();
        for clause in &directive.clauses {
            if !self.clause(clause, &mut work) {
                clauses.push(self.refusal(clause));
            }
        }
        let refusals = leaves.into_iter().next().map_or(clauses, |first| vec![first]);
        work.is_refused = !refusals.is_empty();
        self.refusals.extend(refusals);

        // What stands in a refused construct may be wrong only for that reason.
        let reported = self.refusals.len();
        self.block(&mut work.body);
        if work.is_refused {
            self.refusals.truncate(reported);
        }
        work
    }

    fn leaf(
        &self,
        leaf: Leaf,
        directive: &Directive<Expr>,
        atomic: &mut Option<Atomic>,
        work: &mut Work,
    ) -> Result<(), Diagnostic> {
        use Leaf::*;
        let refuse = |what: &str, help| {
            let message = format!("rex cannot translate {what}");
            Diagnostic::error(Code::Unsupported, directive.span, message).help(help)
        };
        work.waits |= matches!(leaf, For | Sections | Single | Workshare | Scope);
        work.is_task |= matches!(leaf, Task | Taskloop);
        match leaf {
            Teams => work.starts_teams = true,
            Parallel => work.team = Some(Team::default()),
            Single | Workshare => work.runners = Runners::One,
            Master | Masked => work.runners = Runners::Numbered(None),
            Task | Section | Loop => {}
            Distribute | For | Simd | Taskloop => {
                work.kind = WorkKind::Loops(Box::new(nest(directive)))
            }
            Workdistribute => work.kind = WorkKind::Portioned,
            Sections => work.kind = WorkKind::Sections,
            Scope => work.kind = WorkKind::Replicated,
            Taskgroup => work.kind = WorkKind::Group,
            Taskwait | Taskyield | Allocate => work.kind = WorkKind::Satisfied,
            Scan => {
                let inclusive = directive.clause(ClauseKind::Inclusive).is_some();
                work.kind = WorkKind::Scan { inclusive };
            }
            Barrier => work.kind = WorkKind::Barrier,
            Flush => work.kind = WorkKind::Flush,
            Critical => {
                let name = directive.arguments.name().unwrap_or_default();
                work.kind = WorkKind::Exclusive(name.to_owned());
            }
            Ordered => {
                let has = |kind| directive.clause(kind).is_some();
                let is_source = directive.clauses.iter().any(|it| it.has(Keyword::Source));
                let only_simd = has(ClauseKind::Simd) && !has(ClauseKind::Threads);
                work.kind = WorkKind::Turn { waits: !is_source && !only_simd };
            }
            Atomic => {
                let help = "use one of the statement forms of the standard";
                let atomic =
                    atomic.take().ok_or_else(|| refuse("this `atomic` construct", help))?;
                let failure = directive.clause(ClauseKind::Fail);
                work.kind = WorkKind::Atomic {
                    atomic: Box::new(atomic),
                    order: memory_order(directive, self.unit),
                    failure_acquires: failure.is_some_and(|it| !it.has(Keyword::Relaxed)),
                };
            }
            _ => {
                work.kind = WorkKind::Group;
                let what = format!("`{}` in device code", leaf.name(self.unit.language));
                let help = "remove the directive, or move it out of the target region";
                return Err(refuse(&what, help));
            }
        }
        Ok(())
    }

    /// Adds what a clause says, and tells whether that is all of it.
    fn clause(&self, clause: &Clause<Expr>, work: &mut Work) -> bool {
        use ClauseKind::*;
        let only = |known: &[Keyword]| {
            forms::other_modifier(clause, known).is_none()
                && !clause.arguments.iter().any(|it| matches!(it, Argument::Leaves(_)))
        };
        let value = clause.value();
        let is_on_device = value.is_none_or(|value| value.kind != ExprKind::Host);
        let sharing = &mut work.sharing;
        sharing.copies.extend(forms::copies(clause));
        match (clause.kind, &mut work.kind, &mut work.team) {
            (Private | Firstprivate, ..) => only(&[]),
            (Lastprivate, ..) => only(&[Keyword::Conditional]),
            (Linear, ..) => only(&[Keyword::Val, Keyword::Step]),
            (Reduction, ..) => only(&[Keyword::Default, Keyword::Task, Keyword::Inscan]),
            // A task runs at once, so its reductions work on the original.
            (Shared | InReduction, ..) => {
                sharing.shared.extend(clause.items().filter_map(Expr::root));
                true
            }
            (Copyprivate, ..) => {
                sharing.broadcast.extend(clause.items().filter_map(Expr::as_variable));
                only(&[])
            }
            (Default, ..) => {
                sharing.unlisted = sharing.unlisted.or(clause.keywords().next().map(unlisted));
                only(&[Keyword::Shared, Keyword::None, Keyword::Private, Keyword::Firstprivate])
            }
            (NumThreads, _, Some(team)) => {
                let is_plain = is_on_device && only(&[]) && clause.arguments.main.len() == 1;
                team.threads = value.cloned();
                team.unless_launched = (!is_plain).then(|| self.refusal(clause));
                true
            }
            (If, _, Some(team)) if clause.names(Leaf::Parallel) => {
                team.condition = value.cloned();
                true
            }
            (Filter, ..) => {
                work.runners = Runners::Numbered(value.cloned());
                is_on_device
            }
            (Schedule, WorkKind::Loops(nest), _) => {
                nest.thread_chunk = Some(chunk(clause));
                is_on_device
            }
            (DistSchedule, WorkKind::Loops(nest), _) => {
                nest.team_chunk = Some(chunk(clause));
                is_on_device
            }
            (Nowait, ..) => {
                work.waits = false;
                value.is_none()
            }
            (Grainsize | NumTasks, ..) => {
                work.task_size = Some(clause.span);
                true
            }
            // These are read with their leaves.
            (Inclusive | Exclusive | Collapse | Ordered | Safelen | Fail, ..) => true,
            (Read | Write | Update | Capture | Compare | Weak | Threads | Simd, ..)
            | (SeqCst | AcqRel | Acquire | Release | Relaxed, ..) => value.is_none(),
            // The launch has the condition of `teams`, and any other only permits running in order.
            (If, ..) => true,
            // A task that runs at once satisfies its dependences.
            (Depend | Doacross | TaskReduction | Nogroup, ..) => true,
            // These only permit or suggest something.
            (Untied | Mergeable | Final | Priority | Affinity, ..)
            | (Order | ProcBind | Simdlen | Aligned | Nontemporal | Hint, ..) => true,
            // Every predefined allocator gives the device's ordinary memory.
            (Allocate | Allocator, ..) => only(&[Keyword::Allocator]),
            _ => false,
        }
    }

    fn refusal(&self, clause: &Clause<Expr>) -> Diagnostic {
        let name = clause.kind.name(self.unit.language);
        let message = format!("rex cannot translate this `{name}` clause in device code");
        Diagnostic::error(Code::Unsupported, clause.span, message)
            .help("write the construct without it, or in a form that rex's manual lists for OpenMP")
    }
}

fn unlisted(keyword: Keyword) -> Unlisted {
    match keyword {
        Keyword::None => Unlisted::Forbidden,
        Keyword::Private => Unlisted::Private,
        Keyword::Firstprivate => Unlisted::First,
        _ => Unlisted::Shared,
    }
}

fn nest(directive: &Directive<Expr>) -> LoopNest {
    let has = |kind| directive.clause(kind).is_some();
    let [over_teams, over_threads, over_tasks] =
        [Leaf::Distribute, Leaf::For, Leaf::Taskloop].map(|leaf| directive.has_leaf(leaf));
    let is_loop = directive.has_leaf(Leaf::Loop);
    let iterations = if has(ClauseKind::Ordered) {
        Iterations::InTurns
    } else if has(ClauseKind::Safelen) || !(over_teams || over_threads || over_tasks || is_loop) {
        // `simd` alone allows forward dependences.
        Iterations::Unknown
    } else {
        Iterations::Independent
    };
    LoopNest {
        over_teams,
        over_threads,
        is_concurrent: is_loop,
        ..LoopNest::new(forms::collapse(directive), iterations)
    }
}

/// `dynamic` and `guided` may hand out their chunks in any order, round-robin included.
fn chunk(clause: &Clause<Expr>) -> Chunk {
    match clause.value() {
        Some(size) if size.as_integer() == Some(1) => Chunk::One,
        Some(size) => Chunk::Size(size.clone()),
        None if clause.has(Keyword::Static) => Chunk::Even,
        None => Chunk::One,
    }
}

fn memory_order(directive: &Directive<Expr>, unit: &Unit) -> MemoryOrder {
    let orders = [
        (ClauseKind::SeqCst, Keyword::SeqCst, MemoryOrder::Sequential),
        (ClauseKind::AcqRel, Keyword::AcqRel, MemoryOrder::AcquireRelease),
        (ClauseKind::Acquire, Keyword::Acquire, MemoryOrder::Acquire),
        (ClauseKind::Release, Keyword::Release, MemoryOrder::Release),
        (ClauseKind::Relaxed, Keyword::Relaxed, MemoryOrder::Relaxed),
    ];
    let required = unit.requires.iter().find_map(|it| it.clause(ClauseKind::AtomicDefaultMemOrder));
    let stated = orders.iter().find(|(kind, ..)| directive.clause(*kind).is_some());
    let order = stated.or(orders.iter().find(|it| required.is_some_and(|clause| clause.has(it.1))));
    order.map_or(MemoryOrder::Relaxed, |it| it.2)
}
