//! How the host runs device code.
//!
//! The host compiler sees none of the user's directives there. Each gives way to layers around the
//! user's statements, which need no more of it than the plainest forms of OpenMP 4.0.

use std::collections::BTreeSet;

use crate::directives::Directive;
use crate::{Expr, Placement, Span, SymbolId};

/// How the host runs a `target` region.
#[derive(Clone, Debug, PartialEq)]
pub struct Fallback {
    /// What stands for `target` itself.
    pub layers: Vec<Layer>,
    /// The parameter packs whose scalars the region has its own copies of.
    pub packs: BTreeSet<String>,
    /// One for the rest of the region's own directive, and one for each directive inside it.
    pub rewrites: Vec<Rewrite>,
}

/// What takes the place of a directive.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    pub placement: Placement,
    /// From the outside in.
    pub layers: Vec<Layer>,
    /// More than one thread may run its statements. Otherwise it is right for any instantiation of
    /// a template.
    pub is_threaded: bool,
}

impl Rewrite {
    /// The text that no other rewrite has.
    pub fn place(&self) -> Span {
        *self.placement.directive.first().unwrap_or(&self.placement.whole)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layer {
    Directive(Directive<Expr>),
    /// A `parallel` directive whose `num_threads` must respect the league's `thread_limit`.
    Limited(Directive<Expr>),
    /// What the inquiries about teams answer. If it `repeats`, the statements run once for each
    /// team. Otherwise they run once, and [`Layer::Dealt`] changes the team.
    /// It has one team unless `condition` holds.
    League {
        teams: Option<Expr>,
        condition: Option<Box<Expr>>,
        thread_limit: Option<Expr>,
        repeats: bool,
    },
    /// Only the first team runs the statements.
    FirstTeam,
    /// The passes of a loop, which start at `pass`, go to the teams in turn.
    Dealt {
        chunk: Option<Expr>,
        pass: Span,
    },
    /// Only the thread with this number runs the statements.
    OnThread(Expr),
    /// This worksharing loop has one iteration for each thread, which runs the statements.
    EachThread(Directive<Expr>),
    /// These variables get their values back afterwards.
    Saved(Vec<SymbolId>),
    /// The pointer leads to new storage, for `length` elements from `lower` on.
    OwnTarget {
        pointer: SymbolId,
        lower: Option<Box<Expr>>,
        length: Expr,
        is_initialized: bool,
    },
    /// These private copies start with the default values of their types. Where allocatable
    /// components must stay as they are, only the listed bytes of each element do.
    Fresh(Vec<(SymbolId, Option<Vec<std::ops::Range<u64>>>)>),
}
