//! The constructs of device code, as they are written. Whatever is not read here is refused.
//!
//! A loop comes out with the levels that it asks for: `gang` is the teams, and `worker` and `vector`
//! are their threads. [`super::levels`] then says which it gets.

use rex_ir::directives::{ClauseKind, Directive, Leaf, Standard};
use rex_ir::plan::StepKind;
use rex_ir::{
    Code, Construct, Diagnostic, Expr, Iterations, LoopNest, MemoryOrder, Span, Stmt, StmtKind,
    Unit, Work, WorkKind,
};

use crate::analysis::Uses;
use crate::door::forms;
use crate::shape;

/// The construct or procedure whose code is read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Parallel,
    Serial,
    Kernels,
    /// Every gang calls it.
    GangRoutine,
    /// All the threads of a gang call it together.
    VectorRoutine,
    /// One thread calls it, or it has no directive.
    Procedure,
}

impl Owner {
    /// Whether its outermost loops may be for gangs.
    pub fn has_gangs(self) -> bool {
        matches!(self, Self::Parallel | Self::Kernels | Self::GangRoutine)
    }

    pub fn of(directive: &Directive<Expr>) -> Self {
        let has = |kind| directive.clause(kind).is_some();
        match directive.leaves.first() {
            Some(Leaf::AccParallel) => Self::Parallel,
            Some(Leaf::AccSerial) => Self::Serial,
            Some(Leaf::AccKernels) => Self::Kernels,
            _ if has(ClauseKind::Gang) => Self::GangRoutine,
            _ if has(ClauseKind::Worker) || has(ClauseKind::Vector) => Self::VectorRoutine,
            _ => Self::Procedure,
        }
    }
}

pub struct Reader<'a> {
    unit: &'a Unit,
    owner: Owner,
    /// The first `loop` directive.
    pub first_loop: Option<Span>,
    pub refusals: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    pub fn new(owner: Owner, unit: &'a Unit) -> Self {
        Self { unit, owner, first_loop: None, refusals: Vec::new() }
    }

    /// Leaves the constructs of OpenMP as they are.
    pub fn block(&mut self, body: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(body) {
            stmt.blocks_mut().into_iter().for_each(|block| self.block(block));
            let span = stmt.span;
            match stmt.kind {
                // Device code has its data with it.
                StmtKind::Construct(it) if it.directive.has_leaf(Leaf::AccData) => {
                    body.push(Stmt::new(StmtKind::Block(it.body), span));
                }
                StmtKind::Construct(it) if it.directive.standard() == Standard::OpenAcc => {
                    if !it.directive.has_leaf(Leaf::AccRoutine) {
                        let note = StepKind::Note(it.directive.clone());
                        body.push(shape::step(note, Vec::new(), span));
                    }
                    let work = self.construct(*it).map(|it| StmtKind::Work(Box::new(it)));
                    body.extend(work.map(|kind| Stmt::new(kind, span)));
                }
                kind => body.push(Stmt::new(kind, span)),
            }
        }
    }

    /// `None` if it asks for nothing. Its body has been read.
    fn construct(&mut self, construct: Construct) -> Option<Work> {
        let Construct { directive, body, atomic, .. } = construct;
        let span = directive.span;
        match (&directive.leaves[..], atomic) {
            ([Leaf::AccLoop], _) => Some(self.governed(&directive, body)),
            ([Leaf::AccAtomic], Some(atomic)) => {
                let (atomic, order) = (Box::new(atomic), MemoryOrder::Relaxed);
                let kind = WorkKind::Atomic { atomic, order, failure_acquires: false };
                Some(Work { span, kind, ..Work::default() })
            }
            // A GPU's first cache holds what a loop reads again.
            ([Leaf::AccCache | Leaf::AccRoutine], _) => None,
            _ => {
                let name = directive.name(self.unit.language);
                let message = format!("rex cannot translate this `{name}` in device code");
                let help = "remove the directive, or move it out of the compute construct";
                self.refusals.push(Diagnostic::error(Code::Unsupported, span, message).help(help));
                None
            }
        }
    }

    /// The `loop` of a directive, which may be a combined one.
    pub fn governed(&mut self, directive: &Directive<Expr>, body: Vec<Stmt>) -> Work {
        use ClauseKind::{Auto, Gang, Independent, Private, Reduction, Seq, Tile, Vector, Worker};
        let has = |kind| directive.clause(kind).is_some();
        let iterations = match self.owner {
            _ if has(Seq) => Iterations::InTurns,
            Owner::Serial => Iterations::InTurns,
            _ if has(Independent) => Iterations::Independent,
            Owner::Kernels => Iterations::Unknown,
            _ if has(Auto) => Iterations::Unknown,
            _ => Iterations::Independent,
        };
        // The grid's blocks are the tiles of a nest.
        let tiles = directive.clause(Tile).map(|it| it.arguments.main.len());
        let asked = tiles.unwrap_or_default().max(forms::collapse(directive));
        let depth = shape::nested_loops(&body, asked).0.len();
        let nest = LoopNest {
            over_teams: has(Gang),
            over_threads: has(Worker) || has(Vector),
            ..LoopNest::new(depth, if depth == 0 { Iterations::InTurns } else { iterations })
        };
        let (span, kind) = (directive.span, WorkKind::Loops(Box::new(nest)));
        let mut work = Work { span, kind, body, ..Work::default() };
        let own = directive.clauses.iter().filter(|it| matches!(it.kind, Private | Reduction));
        work.sharing.copies = own.flat_map(forms::copies).collect();
        self.first_loop.get_or_insert(span);
        work
    }
}

/// A `do concurrent` that no directive is around counts as a `loop` (OpenACC 3.3, section 2.17.2).
pub fn govern_concurrent(body: &mut [Stmt], is_written: &impl Fn(Span) -> bool) {
    for stmt in body {
        match &stmt.kind {
            StmtKind::Loop(nest) if nest.promise.is_independent && is_written(stmt.span) => {
                let kind = WorkKind::Loops(Box::new(LoopNest::new(1, Iterations::Independent)));
                let work =
                    Work { span: stmt.span, kind, body: vec![stmt.clone()], ..Work::default() };
                stmt.kind = StmtKind::Work(Box::new(work));
            }
            StmtKind::Work(_) => {}
            _ => {
                stmt.blocks_mut().into_iter().for_each(|block| govern_concurrent(block, is_written))
            }
        }
    }
}

/// The nest of a construct whose iterations the program says are independent.
pub fn independent(work: &Work) -> Option<&LoopNest> {
    work.loops().filter(|it| it.iterations == Iterations::Independent)
}

pub fn is_independent(work: &Work) -> bool {
    independent(work).is_some()
}

pub fn calls_gang_routine(uses: &Uses, unit: &Unit) -> bool {
    uses.calls.iter().any(|&id| shape::contains(&unit[id].body, Work::is_over_teams))
}
