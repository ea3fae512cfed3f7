//! What a construct of device code asks for, in the words of no directive language.
//!
//! Lowering's door makes these, and its later passes replace them with [`crate::plan::Step`]s.

use crate::directives::Operator;
use crate::plan::Chunk;
use crate::{Atomic, Diagnostic, Expr, Span, Stmt, SymbolId};

/// From the outside in: the teams and threads that it starts, its copies, and its kind of work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub span: Span,
    /// It starts the region's teams.
    pub starts_teams: bool,
    /// The team of threads that it starts.
    pub team: Option<Team>,
    pub runners: Runners,
    /// It is a task, which the thread that meets it runs at once.
    pub is_task: bool,
    /// Where the program says into how many tasks it is cut.
    pub task_size: Option<Span>,
    pub sharing: DataSharing,
    pub kind: WorkKind,
    /// The threads of the current team wait for each other at its end.
    pub waits: bool,
    /// An error has been reported, so it needs no code.
    pub is_refused: bool,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Team {
    pub threads: Option<Expr>,
    /// It has one thread when this is false.
    pub condition: Option<Expr>,
    /// Those values belong to the region's own directive, so they are the host's.
    pub is_sized_by_host: bool,
    /// The error to give, unless the launch sizes the team: device code cannot.
    pub unless_launched: Option<Diagnostic>,
}

/// Which threads of the current team run the body.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Runners {
    #[default]
    All,
    /// Any one of them.
    One,
    /// The one with this number, or else the first.
    Numbered(Option<Expr>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum WorkKind {
    #[default]
    Block,
    /// Every thread of the current team runs the body, and they combine their reductions.
    Replicated,
    Loops(Box<LoopNest>),
    /// The league runs the body once, and may share out its array operations.
    Portioned,
    /// Each piece of work in the body goes to one thread.
    Sections,
    /// Its body is one call of a [`crate::Form::Team`] procedure, which starts the team. A result
    /// is stored in a variable that each thread has for itself.
    Call,
    /// Its body has ended when it ends, with any tasks in it.
    Group,
    /// It asks for nothing that running in order does not give.
    Satisfied,
    /// It divides an iteration into the input of a scan, and the code that reads its result.
    Scan {
        inclusive: bool,
    },
    /// One thread at a time runs the bodies that have this name.
    Exclusive(String),
    /// Part of an iteration of an [`Iterations::InTurns`] loop, which may wait for earlier ones.
    Turn {
        waits: bool,
    },
    Atomic {
        atomic: Box<Atomic>,
        order: MemoryOrder,
        /// A comparison that fails acquires.
        failure_acquires: bool,
    },
    Barrier,
    Flush,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOrder {
    Relaxed,
    Acquire,
    Release,
    AcquireRelease,
    Sequential,
}

/// The outermost loops of the body, as one space of iterations.
#[derive(Clone, Debug, PartialEq)]
pub struct LoopNest {
    pub depth: usize,
    pub iterations: Iterations,
    /// Its iterations may run at once even where its team has one thread.
    pub is_concurrent: bool,
    /// The levels that it is asked to be shared out on.
    pub over_teams: bool,
    pub over_threads: bool,
    /// Only the scheduler asks for this. See [`crate::plan::Rows`].
    pub over_lanes: bool,
    /// How the program wants it dealt out on each level, if it says.
    pub team_chunk: Option<Chunk>,
    pub thread_chunk: Option<Chunk>,
}

impl LoopNest {
    /// On no level, so that the thread which meets it runs it.
    pub fn new(depth: usize, iterations: Iterations) -> Self {
        let (over_teams, over_threads, over_lanes, team_chunk, thread_chunk) = Default::default();
        Self {
            depth,
            iterations,
            is_concurrent: false,
            over_teams,
            over_threads,
            over_lanes,
            team_chunk,
            thread_chunk,
        }
    }
}

/// What is known of a nest's iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iterations {
    Independent,
    /// Those that one thread is dealt may depend on each other.
    Unknown,
    /// Their [`WorkKind::Turn`]s run in order.
    InTurns,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct DataSharing {
    /// A later one of the same variable adds to an earlier one.
    pub copies: Vec<ListedCopy>,
    /// The scalars that each iteration may set before it reads them, and that other code may read.
    pub temporaries: Vec<SymbolId>,
    /// The variables that get no copy, whatever `unlisted` says.
    pub shared: Vec<SymbolId>,
    /// Without it, only a task makes copies unasked.
    pub unlisted: Option<Unlisted>,
    /// The variables whose values the thread that ran the body then gives to the others.
    pub broadcast: Vec<SymbolId>,
    /// The reduced arrays that get [`crate::plan::Reduction::bins`], with those.
    pub binned: Vec<(SymbolId, u64)>,
    /// The scalars whose reductions stand for atomic updates, which the body still has.
    pub gathered: Vec<SymbolId>,
}

/// A list item that each team or thread has a copy of.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedCopy {
    pub item: Expr,
    pub kind: CopyKind,
    /// What asks for it.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CopyKind {
    Private,
    /// It starts with the original's value.
    First,
    /// The original ends with its value in the last iteration, or the last that assigns it.
    Last {
        conditional: bool,
    },
    /// Both, and it grows by this step from one iteration to the next.
    Linear(Box<Expr>),
    /// With `scan`, iterations see the result so far.
    Reduction {
        operator: Operator,
        scan: bool,
    },
}

/// What becomes of the variables that a construct does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unlisted {
    Shared,
    /// There should be none.
    Forbidden,
    Private,
    First,
}

impl Work {
    pub fn loops(&self) -> Option<&LoopNest> {
        match &self.kind {
            WorkKind::Loops(nest) => Some(nest),
            _ => None,
        }
    }

    pub fn atomic(&self) -> Option<&Atomic> {
        match &self.kind {
            WorkKind::Atomic { atomic, .. } => Some(atomic),
            _ => None,
        }
    }

    pub fn is_over_teams(&self) -> bool {
        self.loops().is_some_and(|nest| nest.over_teams)
    }

    pub fn is_over_threads(&self) -> bool {
        self.loops().is_some_and(|nest| nest.over_threads)
    }

    /// Whether the threads of a team each do a part of it.
    pub fn is_divided(&self) -> bool {
        self.is_over_threads() || self.kind == WorkKind::Sections
    }

    /// Whether every thread of a block must meet it together.
    pub fn is_team_wide(&self) -> bool {
        self.starts_teams || self.team.is_some() || self.is_over_teams()
    }

    /// Whether what it does depends on the team that meets it.
    pub fn binds_to_team(&self) -> bool {
        self.team.is_some()
            || self.runners != Runners::All
            || self.is_over_teams()
            || self.is_divided()
            || matches!(self.kind, WorkKind::Replicated | WorkKind::Barrier)
    }

    /// Whether it does no more than start teams or threads, and make copies.
    pub fn only_starts(&self) -> bool {
        self.kind == WorkKind::Block && self.runners == Runners::All && !self.is_task
    }

    /// Whether it does no more than make copies.
    pub fn only_copies(&self) -> bool {
        self.only_starts() && !self.is_team_wide()
    }

    /// The values that are evaluated before its body, in the order of the source.
    pub fn values(&self) -> Vec<&Expr> {
        let mut found = Vec::new();
        if let Some(team) = &self.team {
            found.extend(team.threads.iter().chain(&team.condition));
        }
        if let Runners::Numbered(number) = &self.runners {
            found.extend(number);
        }
        for chunk in self.loops().iter().flat_map(|nest| [&nest.team_chunk, &nest.thread_chunk]) {
            if let Some(Chunk::Size(size)) = chunk {
                found.push(size);
            }
        }
        for copy in &self.sharing.copies {
            if let CopyKind::Linear(step) = &copy.kind {
                found.push(step);
            }
        }
        found.sort_by_key(|value| value.span.start);
        found
    }
}

impl DataSharing {
    pub fn copies_of(&self, symbol: SymbolId) -> impl Iterator<Item = &ListedCopy> {
        self.copies.iter().filter(move |copy| copy.item.root() == Some(symbol))
    }

    pub fn has_copy(&self, symbol: SymbolId) -> bool {
        self.copies_of(symbol).next().is_some()
    }

    pub fn bins(&self, symbol: SymbolId) -> Option<u64> {
        self.binned.iter().find(|it| it.0 == symbol).map(|it| it.1)
    }

    pub fn lists(&self, kind: &CopyKind, symbol: SymbolId) -> bool {
        self.copies_of(symbol).any(|copy| copy.kind == *kind)
    }

    pub fn copies_unlisted(&self) -> bool {
        matches!(self.unlisted, Some(Unlisted::Private | Unlisted::First))
    }
}

impl ListedCopy {
    pub fn new(kind: CopyKind, item: Expr) -> Self {
        Self { kind, span: item.span, item }
    }
}

impl CopyKind {
    pub fn is_first(&self) -> bool {
        matches!(self, CopyKind::First | CopyKind::Linear(_))
    }

    pub fn is_reduction(&self) -> bool {
        matches!(self, CopyKind::Reduction { .. })
    }

    pub fn is_last(&self) -> bool {
        matches!(self, CopyKind::Last { .. } | CopyKind::Linear(_))
    }
}
