//! The parallel building blocks of device code.
//!
//! A *block* is CUDA's, and stands for one OpenMP team of the league. The *current team* is the
//! set of threads that worksharing and barriers bind to: the whole block, part of it, or one thread.

use super::{Partial, PartialKind};
use crate::directives::{Directive, Operator};
use crate::{Atomic, Expr, ExprKind, LoopControl, ReducerId, Stmt, SymbolId, Type, Unit};

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub kind: StepKind,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum StepKind {
    /// The directive that the next steps come from, for the reader.
    Note(Directive<Expr>),
    /// Sets the current team for the rest of the enclosing block.
    Start {
        team: StartingTeam,
        publish: bool,
    },
    /// Runs the body with a new current team. With `publish`, called procedures can see it.
    Parallel {
        size: TeamSize,
        publish: bool,
    },
    /// Tells called procedures that the current team is dividing a loop, for the rest of the
    /// enclosing block.
    Dividing,
    /// What a thread allocates in the rest of the enclosing block, no other thread uses. See
    /// [`super::Kernel::shares_allocations`].
    OwnAllocations,
    /// Only the first thread of the block runs the body.
    Main,
    /// Only the thread of the current team with this number runs the body.
    Masked(Expr),
    /// One thread of the current team runs the body. `last` marks it for [`Copies::marks_last`].
    Section {
        index: usize,
        last: bool,
    },
    /// Waits for the current team.
    Barrier,
    /// Waits for the whole block.
    BlockBarrier,
    /// Only the first lane of a row runs the body. See [`super::Rows`].
    FirstLane,
    /// Waits for the lanes of a row.
    RowBarrier,
    Flush,
    /// Runs the body under a device-wide lock, which has this name.
    /// With `unless_checked`, the first kernel of a pair has no need of it.
    Critical {
        name: String,
        unless_checked: bool,
    },
    /// Waits until all earlier iterations of the enclosing ordered [`Loops`] have ended.
    AwaitTurn,
    Atomic {
        atomic: Box<Atomic>,
        release: bool,
        acquire: bool,
        crowd: Crowd,
    },
    /// Gives every thread of the current team the values that its first thread has.
    Broadcast(Vec<SymbolId>),
    /// Declares a variable in a [`Place`], for the rest of the enclosing block of statements.
    TeamVariable {
        symbol: SymbolId,
        place: Place,
        /// An `Initialize` step follows.
        initialized: bool,
    },
    /// Stores a variable's initializer in it.
    Initialize {
        symbol: SymbolId,
        value: Expr,
    },
    /// In [`Loops::scans`]: gives these copies their identities, runs the body if the thread has an
    /// iteration, and then scans them over the team.
    ScanInput {
        items: Vec<(SymbolId, Reduction)>,
        inclusive: bool,
    },
    /// Runs the body if the thread has an iteration.
    ScanOutput,
    Copies(Copies),
    Loops(Loops),
}

/// Who else updates the target of an atomic operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Crowd {
    Unknown,
    /// It is the thread's own.
    Nobody,
    /// Probably all threads. It is a relaxed sum of reals, of which no value is captured.
    Everybody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StartingTeam {
    /// One thread, outside any parallel region.
    Initial,
    /// The whole block, which has this many axes.
    Block { axes: usize },
    /// Whichever team the caller of this procedure published.
    Caller,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TeamSize {
    /// The whole block.
    Whole,
    /// The thread that meets it.
    One,
    /// The current team, or the thread that meets it if that team is [`StepKind::Dividing`] a loop.
    Free,
    /// The first threads of the block, which all its threads meet. Without `threads`, as many as
    /// `omp_set_num_threads` asked for.
    Some { threads: Option<Box<Expr>>, condition: Option<Box<Expr>> },
}

/// Runs the body with private copies, under the names of their originals.
#[derive(Clone, Debug, PartialEq)]
pub struct Copies {
    /// The reductions of several parts of one variable follow each other, and share one copy.
    pub copies: Vec<PrivateCopy>,
    /// It stands in a team's sequential code: the whole block passes through, and only the first
    /// thread reads and writes the originals.
    pub sequential: bool,
    /// A step inside marks the thread that runs the last iteration or section.
    pub marks_last: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PrivateCopy {
    pub symbol: SymbolId,
    pub place: Place,
    /// It starts with the original's value.
    pub first: bool,
    /// The marked thread stores it in the original.
    pub last: bool,
    /// Each thread that has changed it stores it in the original, in any order.
    pub changed: bool,
    /// The only thread of a launch uses the original instead, which may have other names.
    pub unless_alone: bool,
    pub reduction: Option<Reduction>,
    /// Set when it is of part of what a pointer points to, and for no reduction.
    pub section: Option<Stretch>,
    /// The fields of its records that need more than their bytes, unless it has an `owner`.
    pub parts: Vec<Part>,
    /// Set if device code [manages](Unit::manages) its allocations: who does so for the original's.
    pub owner: Option<Owner>,
}

impl PrivateCopy {
    /// The elements that it is a copy of, if not its whole variable.
    pub fn stretch(&self) -> Option<&Stretch> {
        self.reduction.as_ref().map_or(self.section.as_ref(), |it| it.stretch.as_ref())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    Host,
    Device,
}

/// An allocatable component of a private copy, or a field that holds some.
#[derive(Clone, Debug, PartialEq)]
pub struct Part {
    pub field: usize,
    /// It is allocated as the original's is. No code reaches the data of any other.
    pub is_own: bool,
    pub inner: Vec<Part>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// One for each thread.
    Thread,
    /// The same for a variable of constant size that is too large for its function's frame. It is
    /// kept as if its size were known only at run time.
    Room,
    /// One for the block, in shared memory.
    Shared,
    /// One for the block, in its dynamic shared memory if there is room, and otherwise on the heap.
    Heap,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reduction {
    /// The variable, or a section of it.
    pub item: Expr,
    /// Set when the item is part of a vector, or of what a pointer points to.
    pub stretch: Option<Stretch>,
    pub combiner: Combiner,
    pub among: Among,
    /// Set if there are no copies, as the code only updates elements: the bytes of shared memory
    /// in which a block collects its updates.
    pub bins: Option<u64>,
}

impl Reduction {
    /// Whether its result depends on the order of its operations, given that it has bins.
    pub fn is_real_sum(&self, unit: &Unit) -> bool {
        self.real_bytes(unit).is_some()
    }

    fn real_bytes(&self, unit: &Unit) -> Option<u8> {
        let ty = &unit[self.item.root()?].ty;
        let element = if let Type::Pointer(rows) = ty { rows.element() } else { ty.element() };
        match (&self.combiner, element) {
            (
                Combiner::Builtin(Operator::Add | Operator::Subtract),
                &(Type::Real { bytes } | Type::Complex { bytes }),
            ) => Some(bytes),
            _ => None,
        }
    }

    /// What it needs of [`super::Parameter::Scratch`].
    pub fn partial(&self, unit: &Unit) -> Option<Partial> {
        let (mut item, kind) = match (self.among, self.bins) {
            (Among::League, None) => (self.item.clone(), PartialKind::Parts),
            (Among::League, Some(_)) => {
                (self.item.clone(), PartialKind::Sums { is_double: self.real_bytes(unit)? == 8 })
            }
            (Among::Scan { is_league: true }, _) => (self.item.clone(), PartialKind::Scan),
            _ => return None,
        };
        // Only a stretch has bins for less than its whole variable.
        if let (Some(_), None, ExprKind::Index { base, .. }) =
            (self.bins, &self.stretch, &item.kind)
        {
            item = (**base).clone();
        }
        Some(Partial { item, kind })
    }
}

/// Elements that lie next to each other.
#[derive(Clone, Debug, PartialEq)]
pub struct Stretch {
    /// The subscripts of the first, which may be a whole row.
    pub first: Vec<Expr>,
    /// Their product is how many there are.
    pub lengths: Vec<Expr>,
    /// The number of innermost elements, if it is a constant.
    pub elements: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Combiner {
    Builtin(Operator),
    Declared(ReducerId),
}

/// Whose copies are combined into the original.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// This thread's alone. If `contended`, other blocks may be updating the original.
    Thread { contended: bool },
    /// Those of the current team.
    Team { contended: bool },
    /// Those of all blocks, through [`super::Parameter::Scratch`]: one for each block in
    /// sequential code, and otherwise one for each thread of the current team.
    League,
    /// Those of a row's lanes, each of which has an original of its own.
    Row,
    /// Those of the earlier iterations, by [`StepKind::ScanInput`]. Other blocks may have some.
    Scan { is_league: bool },
}

/// A nest of canonical loops whose iterations are shared out. It declares their variables.
#[derive(Clone, Debug, PartialEq)]
pub struct Loops {
    /// From the outermost in.
    pub nest: Vec<LoopControl>,
    pub sharing: Sharing,
    /// It marks the last iteration for the enclosing [`Copies`].
    pub marks_last: bool,
    /// Loop variables whose originals get their final values.
    pub finals: Vec<SymbolId>,
    /// Variables that advance by a step with each iteration.
    pub linear: Vec<(SymbolId, Expr)>,
    /// Iterations end in order, for [`StepKind::AwaitTurn`].
    pub ordered: bool,
    /// All threads make the same passes, with or without an iteration, for [`StepKind::ScanInput`].
    pub scans: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Sharing {
    /// Grid-stride loops: the innermost along x, the next along y, and all others along z.
    Axes,
    /// The same axes, with at most one iteration for each thread. Those in `origins` have a
    /// [`super::Parameter::Origin`].
    Covered { origins: Vec<usize> },
    /// Grid-stride loops that leave x to the lanes: the innermost along y, and all others along z.
    Rows,
    /// One sequence of iterations, as a grid-stride loop along x.
    Lanes,
    /// The nest is one sequence of iterations. Each split deals out what the one before gave.
    Split(Vec<Split>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Split {
    pub workers: Workers,
    pub chunk: Chunk,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workers {
    Blocks,
    /// The threads of the current team.
    Team,
    /// The threads of the current team, in every block.
    League,
}

/// How many iterations each worker takes at a time, round-robin.
#[derive(Clone, Debug, PartialEq)]
pub enum Chunk {
    One,
    /// Its whole share.
    Even,
    Size(Expr),
}
