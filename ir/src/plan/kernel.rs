//! A kernel: what it is given, and how it is launched.

use serde::{Deserialize, Serialize};

use super::{PassedComponent, Size, Way};
use crate::{Expr, LoopControl, Span, Stmt, SymbolId};

#[derive(Clone, Debug, PartialEq)]
pub struct Kernel {
    /// The device symbol, which is unique in the program.
    pub name: String,
    /// An index into [`crate::Unit::regions`].
    pub region: usize,
    /// Where its code starts, if it is one of its region's [`super::Call::Stages`].
    pub stage: Option<Span>,
    pub scheme: Scheme,
    /// The host's variables that the region uses.
    pub captures: Vec<Capture>,
    /// The 8-byte slots that follow libomptarget's hidden first parameter.
    pub parameters: Vec<Parameter>,
    /// Their slots follow those, as its [`Self::windows`] follow them. A tuned kernel has none.
    pub components: Vec<PassedComponent>,
    pub geometry: Geometry,
    /// It may take memory from the device heap.
    pub allocates: bool,
    /// A variable of a team is [`crate::Attributes::reallocated`]. Allocations may then pass between
    /// threads, so they are on a stack only after [`super::StepKind::OwnAllocations`].
    pub shares_allocations: bool,
    /// Set if it [`Self::allocates`].
    pub private_bytes: Option<Demand>,
    /// The user's own text stands for its `body`, and it is launched by a [`super::Contract`].
    pub is_tuned: bool,
    /// Its iterations are independent only if the launch finds its data [`Apart`]. If it does not,
    /// one thread runs them.
    pub needs_apart: bool,
    /// It calls the team form of a procedure.
    pub calls_as_team: bool,
    /// It may change a pointer or a descriptor in device memory.
    pub repoints: bool,
    /// For the reader: what became of each counted loop of the region, in the order of the source.
    pub loops: Vec<LoopMapping>,
    pub body: Vec<Stmt>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoopMapping {
    pub span: Span,
    pub variable: SymbolId,
    pub placement: Placement,
}

/// Where the iterations of a loop run.
#[derive(Clone, Debug, PartialEq)]
pub enum Placement {
    /// On the threads along one of the [`AXES`].
    Axis(usize),
    /// On all threads, as one sequence with the other loops of its nest.
    Grid,
    Teams,
    /// On the threads of one team.
    Threads,
    /// On the thread that meets the loop. The reason can follow "because".
    InOrder {
        reason: String,
        span: Option<Span>,
    },
}

impl Placement {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Axis(axis) => AXES[*axis],
            Self::Grid => "grid",
            Self::Teams => "teams",
            Self::Threads => "threads",
            Self::InOrder { .. } => "in_order",
        }
    }
}

/// Estimates of the most bytes that a launch has in use at once, beside its frames.
#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    /// For one thread's [`Parameter::Room`].
    pub room: Size,
    /// For that, and whatever else the thread allocates.
    pub thread: Size,
    /// For one team, beside its threads.
    pub team: Size,
    /// For the part of that which may be in the block's dynamic shared memory.
    pub shared: Size,
}

impl Demand {
    pub fn none() -> Self {
        let [room, thread, team, shared] = [0; 4].map(Size::Constant);
        Self { room, thread, team, shared }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// One loop nest, spread over all threads of the grid.
    Loop,
    /// Each block is a team, whose first thread runs the sequential code.
    Spmd,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    pub symbol: SymbolId,
    pub passing: Passing,
    /// The region has its own copy, so the host fallback must make one too.
    pub firstprivate: bool,
    /// The kernel never writes the variable's own storage.
    pub unmodified: bool,
    pub writers: Writers,
    /// Those of the target of a pointer that is translated.
    pub target_writers: Writers,
    /// The kernel may reach its data, or a pointer's target, other than by this name.
    pub has_other_names: bool,
    /// It is a scalar in no clause, of which a loop gives each thread a copy.
    pub is_temporary: bool,
    /// Its data, or a pointer's target, is read-only, or only this name reaches it and threads do
    /// not communicate through memory. Loads may then be moved past stores to other names.
    pub restricted: bool,
    /// For each dimension of a [`crate::Type::Array`], or each level of a vector with a variable
    /// length, or of a pointer to one.
    pub dimensions: Vec<CapturedDimension>,
    /// An array that is assumed to have a first stride of 1 and offsets of 32 bits. A kernel that
    /// assumes anything has a twin, named with [`GENERAL_SUFFIX`], for the launches where it is not so.
    pub compact: bool,
    pub apart: Option<Apart>,
}

/// A variable's data, or a pointer's target, is assumed to be apart from that of the other captures
/// that have this, unless neither is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Apart {
    pub is_written: bool,
    /// The host knows its bounds, and the kernel stays within them.
    pub is_bounded: bool,
    /// The assumption makes it [`Capture::restricted`], in the first kernel of the pair.
    pub restricts: bool,
}

/// What may write a variable's data while the kernel runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writers {
    Nobody,
    /// Only the variables and pointers that the launch is given beside it.
    OtherNames,
    Anyone,
}

pub const GENERAL_SUFFIX: &str = "_general";

impl Kernel {
    pub fn capture(&self, symbol: SymbolId) -> Option<&Capture> {
        self.captures.iter().find(|capture| capture.symbol == symbol)
    }

    /// Whether its launch may give each block dynamic shared memory.
    pub fn has_team_room(&self) -> bool {
        self.private_bytes.as_ref().is_some_and(|it| it.shared != Size::Constant(0))
    }

    pub fn is_paired(&self) -> bool {
        let assumes = |capture: &Capture| capture.compact || capture.apart.is_some();
        !self.is_tuned
            && (self.captures.iter().any(assumes)
                || !self.components.is_empty()
                || !self.geometry.counted_from.is_empty())
    }

    /// The axes that it covers. After its parameters, the runtime tells it which of their iterations
    /// each launch has, as the number of teams may be limited. A tuned kernel is not told.
    pub fn windows(&self) -> std::ops::Range<usize> {
        0..if self.geometry.covers && !self.is_tuned { self.geometry.axes.len() } else { 0 }
    }
}

impl Capture {
    /// What the launch checks of it, as it fills one of its slots in this way.
    pub fn checked(&self, way: Way) -> Option<Apart> {
        self.apart.filter(|_| way != Way::CurrentValue)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// Its bits fill the slot: a small firstprivate scalar, or `is_device_ptr`.
    Value,
    /// A small mapped scalar that the kernel only reads. It has a second slot,
    /// [`Parameter::PresentCopy`], and is mapped only if the launch finds another name for it. If it
    /// has [`Capture::writers`], the kernel loads it at each use.
    ValueUnlessPresent,
    /// The device address of its mapped storage, or null if it is absent or unallocated.
    Mapped,
    /// A [`crate::Type::Pointer`], changed to point into the device copy of its target.
    Translated,
    /// Its address, which is already a device address.
    DeviceAddress,
    /// The address of a device copy that is made for this launch and then dropped.
    Copied,
    /// Only its bounds are passed: it is private.
    BoundsOnly,
    /// The address of storage that a region's stages share.
    Kept(Keeping),
}

/// Where the stages of a region find a variable that is the region's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keeping {
    /// In a copy of the host's variable, by its place among the region's [`Way::keeps`] passes.
    Copy(usize),
    /// In a [`super::Call::Keep`]. The host may have no such variable.
    Slot(usize),
}

impl Passing {
    /// How the host fills its [`Parameter::Variable`].
    pub fn way(self) -> Way {
        match self {
            Self::Value => Way::Value,
            Self::ValueUnlessPresent => Way::CurrentValue,
            Self::Mapped | Self::BoundsOnly => Way::Mapped,
            Self::Translated => Way::Translated,
            Self::DeviceAddress => Way::Address,
            Self::Copied => Way::Copy,
            Self::Kept(keeping) => Way::Kept(keeping),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CapturedDimension {
    pub lower: Quantity,
    pub extent: Quantity,
    /// In elements. `None` when the array is contiguous.
    pub stride: Option<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Constant(i64),
    /// An index into [`Kernel::parameters`]. Arrays with equal bounds share one.
    Parameter(usize),
    /// The kernel never asks, or the array is assumed-size.
    Unused,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Parameter {
    /// A captured variable, as its [`Passing`] says.
    Variable(SymbolId),
    /// The address of the variable's device copy if it has one, and null otherwise.
    PresentCopy(SymbolId),
    /// Dimensions count from zero. Bounds of an absent or unallocated array are zero.
    Lower {
        symbol: SymbolId,
        dimension: usize,
    },
    Extent {
        symbol: SymbolId,
        dimension: usize,
    },
    Stride {
        symbol: SymbolId,
        dimension: usize,
    },
    /// The length of a character variable.
    Length(SymbolId),
    /// The number of the device that runs the kernel.
    DeviceNumber,
    /// The number of the iteration that this launch starts at, along an axis that may be too long
    /// for one grid. See [`Geometry::covers`].
    Origin {
        axis: usize,
    },
    /// The bytes of each thread's stack that its arrays of run-time size may take: those that it
    /// declares, whole private copies, and copies of [`Expr::is_strided_section`] arguments.
    Room,
    /// Device memory where teams leave their parts of these reduction items: a header of
    /// counters that are zero before and after each launch, and then room for each item.
    Scratch(Vec<Partial>),
    /// The blocks collect updates, in [`super::Reduction::bins`] or otherwise, so few large ones are
    /// best. This is 1 in a second launch with the same shape,
    /// which only ends the large [`PartialKind::Sums`], and otherwise 0.
    Ending,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Partial {
    pub item: Expr,
    pub kind: PartialKind,
}

/// The room that an item has. Each array in it is rounded up to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PartialKind {
    /// The item once for each team.
    Parts,
    /// Two of it for each team, and then two flags, which start as zeros.
    Scan,
    /// Four zeroed words for each `double`, or three for each `float`.
    Sums { is_double: bool },
}

impl Parameter {
    /// The variable that it comes from.
    pub fn symbol(&self) -> Option<SymbolId> {
        match *self {
            Self::Variable(symbol)
            | Self::PresentCopy(symbol)
            | Self::Length(symbol)
            | Self::Lower { symbol, .. }
            | Self::Extent { symbol, .. }
            | Self::Stride { symbol, .. } => Some(symbol),
            Self::DeviceNumber
            | Self::Room
            | Self::Origin { .. }
            | Self::Scratch(_)
            | Self::Ending => None,
        }
    }
}

pub const AXES: [&str; 3] = ["x", "y", "z"];

/// The host evaluates these expressions, by their spelling. The runtime chooses what is left open.
#[derive(Clone, Debug, PartialEq)]
pub struct Geometry {
    pub teams: Count,
    pub threads: Count,
    pub thread_limit: Option<Expr>,
    /// The region runs with one team when this is false.
    pub teams_if: Option<Expr>,
    /// The region runs with one thread in each team when this is false.
    pub parallel_if: Option<Expr>,
    /// The loops along x, y and z. An axis has the product of their trip counts. Unless the kernel
    /// covers them, they are only a guide: it is right on any grid that has no more axes than this,
    /// and on any one-dimensional grid. Empty when the host cannot tell.
    pub axes: Vec<Vec<LoopControl>>,
    /// The launch must have a thread for each iteration of `axes`, in several grids if need be.
    pub covers: bool,
    /// The host counts right only if these have no device copies before the launch. So only the first
    /// kernel of a pair covers its loops, and the general one strides.
    pub counted_from: Vec<SymbolId>,
    /// What is known of the block's size before the launch.
    pub block_size: BlockSize,
    /// The iterations of the one axis go to teams, not to threads.
    pub iteration_per_team: bool,
    /// Set when a block does not stand for a team.
    pub spread: Option<Spread>,
    /// Set when the loops along x are inner ones. They are only a guide, and there may be none.
    pub rows: Option<Rows>,
    /// A row has one lane, unless the integers of each of these pairs differ.
    pub unequal: Vec<[SymbolId; 2]>,
    /// For a kernel of teams: the nest that says how many threads of a team have work.
    pub team_loops: Vec<LoopControl>,
    /// A team needs only one thread, if no file has any of [`super::Plan::optional_imports`].
    pub awaits_imports: bool,
}

impl Geometry {
    /// The loops that the host counts, each with its axis. Those of a team's threads go as y.
    pub fn counted(&self) -> impl Iterator<Item = (usize, &LoopControl)> {
        let axes = self.axes.iter().enumerate().chain([(1, &self.team_loops)]);
        axes.flat_map(|(axis, loops)| loops.iter().map(move |it| (axis, it)))
    }
}

/// Each iteration of the loops along y and z has a *row* of threads along x, which are its *lanes*.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rows {
    /// They wait for each other. So a row has a power of two of them, in one warp or as one block.
    #[serde(rename = "together")]
    pub are_together: bool,
    /// Neighbouring rows use neighbouring elements, so a row should have few lanes in its block.
    #[serde(rename = "adjacent")]
    pub are_adjacent: bool,
    /// A row has one lane, unless the launch finds the kernel's [`Capture::apart`] data apart.
    #[serde(rename = "checked")]
    pub are_checked: bool,
}

/// What the threads of a whole grid stand for, and so which of the environment's limits they obey.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Spread {
    /// Each is a team of one thread.
    Teams,
    /// They are all one team.
    Threads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockSize {
    Any,
    AtMost(u32),
    /// Along x, with no other axis.
    Exactly(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Count {
    One,
    /// The user's number.
    Given(Expr),
    Open,
}
