//! Which iterations of a loop may touch the same storage.
//!
//! A [`Trace`] runs once through a region's code and the procedures that it calls, with integers as
//! polynomials. It lists each [`Touch`] of a variable, with its subscripts. The questions then
//! compare touches: [`Trace::freedom`] says whether a loop's iterations may run at once, and
//! [`Trace::stride`] how far apart their elements lie. Code that is not followed is an [`Obstacle`]
//! for every loop around it.

mod allocations;
mod calls;
mod counters;
mod designators;
mod extents;
mod freedom;
mod groups;
mod obstacle;
mod statements;
mod strides;
mod subscripts;
mod text;
mod tracer;
mod updates;
mod value;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rex_ir::directives::Operator;
use rex_ir::{Loop, Span, Stmt, StmtKind, SymbolId, Unit, Work};

use super::{Analysis, Memory, Path};
pub use extents::Extent;
pub use groups::Group;
pub use obstacle::{Cause, Obstacle};
pub use strides::Stride;
pub use subscripts::Question;
use tracer::Tracer;
pub use updates::{atomic as atomic_update, combining};
use value::{Atom, Value};

/// An index into [`Trace::loops`], which has each loop before those inside it.
pub type LoopId = usize;
/// Among the loops that a value varies with, it says that those are only a safe guess.
const UNTRACED: LoopId = LoopId::MAX;
/// Every trace has this atom, for a subscript of which nothing is known.
const ANY: Atom = Atom(0);
/// An index into [`Trace::variables`].
pub type VariableId = usize;

pub struct Trace<'a> {
    analysis: &'a Analysis<'a>,
    memory: &'a Memory<'a>,
    pub loops: Vec<Repetition<'a>>,
    /// In the order of the code. An index into it is also a time.
    pub touches: Vec<Touch>,
    pub variables: Vec<Variable>,
    atoms: Vec<Source>,
    /// A loop's checks may also pair two integers, which the launch has to find unequal.
    pub compares_values: bool,
    /// Each with the innermost loop around it. One without stands in the way of all loops.
    obstacles: Vec<(Option<LoopId>, Obstacle)>,
    /// Each branch whose condition compares a variable for equality, with that variable.
    pins: Vec<(usize, VariableId)>,
    /// Each statement of the region itself, with the touches that it makes.
    statements: BTreeMap<*const Stmt, Range<usize>>,
}

/// A loop of any kind.
pub struct Repetition<'a> {
    /// `None` if it has no counter, or is in a called procedure.
    pub source: Option<&'a Loop>,
    pub span: Span,
    pub parent: Option<LoopId>,
    /// The first loop that follows it, and is not inside it.
    end: LoopId,
    pub touches: Range<usize>,
    counter: Option<Counter>,
    /// The construct whose loop it is.
    pub work: Option<&'a Work>,
    /// The variables whose sums it may add in any order.
    unordered: Vec<VariableId>,
    /// The scalars that every pass assigns.
    always_sets: BTreeSet<VariableId>,
    /// Some pass may be cut short.
    has_jumps: bool,
    /// Where it may end before its count.
    exit: Option<Span>,
}

#[derive(Clone, PartialEq)]
struct Counter {
    atom: Atom,
    /// The variable from outside the loop that it counts with.
    variable: Option<VariableId>,
    first: Value,
    /// No value of it lies beyond this.
    limit: Value,
    step: Value,
    /// It has 32 bits or fewer.
    is_narrow: bool,
    /// Its passes can be counted before it starts.
    counts: bool,
}

/// Where an atom's values come from.
#[derive(Default)]
struct Source {
    /// The loops with whose passes it may change.
    varies: BTreeSet<LoopId>,
    /// It stands for all the subscripts of a section at once.
    is_any: bool,
    /// The scalar from outside whose first value it is.
    start_of: Option<VariableId>,
    least: Option<Value>,
    most: Option<Value>,
}

/// A variable from outside, or one declaration or private copy.
pub struct Variable {
    pub symbol: SymbolId,
    /// The traced code makes it.
    pub is_local: bool,
    /// The innermost loop that makes it anew for each pass.
    pub owner: Option<LoopId>,
    /// A construct has it as the copy for a reduction.
    pub reduced: Option<Operator>,
    /// It is a scalar or a pointer, and every access to it is a touch of this variable.
    is_followed: bool,
    /// An associate name stands for it, and would not follow a private copy.
    has_alias: bool,
    /// It may get a value that is no constant, other than by finding an extreme.
    may_be_nan: bool,
    /// It is the total of C's `fmax` or `fmin`. Those drop a NaN, which a reduction would keep.
    drops_nan: bool,
    /// The times of the touches of its own storage.
    times: Vec<usize>,
}

/// A read or a write.
#[derive(Clone)]
pub struct Touch {
    pub storage: Storage,
    pub span: Span,
    pub writes: bool,
    /// It is the read or the write of the total, in a statement that adds to it.
    pub update: Option<Operator>,
    pub is_atomic: bool,
    /// It stands for whatever some text with no model may do.
    pub is_guess: bool,
    /// The innermost loop around it. A loop's bounds count as read in each of its passes.
    pub inside: Option<LoopId>,
    pub is_bound: bool,
    /// The branches that it stands in, by numbers of their own.
    branches: Vec<usize>,
    /// For a scalar that is followed: on every path here, it was assigned at this time or later.
    since: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Storage {
    pub variable: VariableId,
    selectors: Vec<Selector>,
    /// The same for [`Memory`], which knows the other names.
    path: Path,
    /// It is known only in the user's own text.
    kind: Option<text::Kind>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Selector {
    Field(usize),
    Subscripts(Vec<Index>),
    /// The target of a pointer that has this value.
    Target(Value),
    /// The elements so far, under the bounds of a dummy. Equal values mean an equal arrangement.
    View(Vec<Value>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Index {
    value: Value,
    /// The distance between neighbours along it, if that is a constant.
    bytes: Option<u64>,
}

impl<'a> Trace<'a> {
    /// `memory` is that of the same region.
    pub fn of(region: &'a Work, memory: &'a Memory<'a>, analysis: &'a Analysis<'a>) -> Self {
        let run = |stored| {
            let mut tracer = Tracer::new(analysis, memory, stored);
            tracer.work(region);
            tracer
        };
        // `memory` cannot tell that a store to `s->a[i]` leaves `s->a` and `s->n` alone.
        let first = run(None);
        let stored = first.trace.stored_kinds().filter(|it| !first.doubted.is_subset(it));
        stored.map_or(first.trace, |stored| run(Some(stored)).trace)
    }

    pub fn unit(&self) -> &'a Unit {
        self.analysis.unit
    }

    pub fn analysis(&self) -> &'a Analysis<'a> {
        self.analysis
    }

    /// Whether a touch is of a whole scalar that has no other name.
    pub fn is_scalar(&self, touch: &Touch) -> bool {
        self.variables[touch.storage.variable].is_followed && touch.storage.selectors.is_empty()
    }

    /// A loop of the traced code itself, and not one that only looks the same.
    pub fn find(&self, nest: &Loop) -> Option<LoopId> {
        self.loops.iter().position(|it| it.source.is_some_and(|source| std::ptr::eq(source, nest)))
    }

    /// The loops of a construct, if the trace has all that the construct asks for.
    pub fn loops_of<'w>(&self, work: &'w Work) -> Option<Vec<(LoopId, &'w Loop)>> {
        let (mut body, mut found) = (&work.body[..], Vec::new());
        for _ in 0..work.loops()?.depth {
            let only = crate::shape::sole(body, &mut Vec::new())?;
            let StmtKind::Loop(nest) = &only.kind else { return None };
            found.push((self.find(nest)?, &**nest));
            body = &nest.body;
        }
        Some(found)
    }

    /// Whether it has every touch that the code makes.
    pub fn is_complete(&self) -> bool {
        self.obstacles.iter().all(|it| it.0.is_some())
    }

    /// The times of the touches that a statement of the traced code makes.
    pub fn times(&self, stmt: &Stmt) -> Range<usize> {
        self.statements.get(&std::ptr::from_ref(stmt)).cloned().unwrap_or_default()
    }

    /// The innermost loop that holds more than some times.
    pub fn loop_around(&self, times: &Range<usize>) -> Option<LoopId> {
        let holds =
            |it: &Range<usize>| it.start <= times.start && times.end <= it.end && it != times;
        self.loops.iter().rposition(|it| holds(&it.touches))
    }

    /// A loop, and those inside it.
    pub fn nest(&self, id: LoopId) -> Range<LoopId> {
        id..self.loops[id].end
    }

    /// A loop, and those around it.
    pub fn around(&self, innermost: Option<LoopId>) -> impl Iterator<Item = LoopId> {
        std::iter::successors(innermost, |&id| self.loops[id].parent)
    }

    /// Whether each pass of a loop has a variable of its own.
    pub fn is_made_in(&self, variable: VariableId, id: LoopId) -> bool {
        self.variables[variable].owner.is_some_and(|owner| self.nest(id).contains(&owner))
    }

    /// What stands in a loop, and is not followed or has to keep its order.
    pub fn obstacles(&self, id: LoopId) -> impl Iterator<Item = &Obstacle> {
        let nest = self.nest(id);
        let is_inside = move |at: &Option<LoopId>| at.is_none_or(|at| nest.contains(&at));
        self.obstacles.iter().filter(move |it| is_inside(&it.0)).map(|it| &it.1)
    }

    /// The number of a loop's passes, if it is a constant.
    pub fn trips(&self, id: LoopId) -> Option<i128> {
        let Counter { first, limit, step, .. } = self.loops[id].counter.as_ref()?;
        let distance = (limit.clone() - first.clone()).constant()?;
        let step = step.constant()?;
        Some((distance + step).checked_div(step)?.max(0))
    }

    /// Whether two loops count alike in every pass of the loops in `during`.
    pub fn count_alike(&self, [one, other]: [LoopId; 2], during: &Range<LoopId>) -> bool {
        let bounds = |id: LoopId| {
            let Counter { first, limit, step, .. } = self.loops[id].counter.as_ref()?;
            Some([first, limit, step])
        };
        bounds(one) == bounds(other) && self.has_fixed_bounds(one, during)
    }

    /// Whether a loop's bounds stay the same during some others.
    pub fn has_fixed_bounds(&self, id: LoopId, during: &Range<LoopId>) -> bool {
        self.loops[id].counter.as_ref().is_some_and(|Counter { first, limit, step, .. }| {
            [first, limit, step].into_iter().all(|bound| self.is_fixed(bound, during))
        })
    }

    fn varies(&self, atom: Atom, during: &Range<LoopId>) -> bool {
        let source = &self.atoms[atom.0];
        source.is_any || source.varies.iter().any(|id| during.contains(id))
    }

    fn is_fixed(&self, value: &Value, during: &Range<LoopId>) -> bool {
        !value.atoms().any(|atom| self.varies(atom, during))
    }
}

impl Touch {
    /// Whether it stands in no branch that a later touch is outside of.
    pub fn is_on_way_to(&self, later: &Touch) -> bool {
        later.branches.starts_with(&self.branches)
    }

    /// Whether it reads a scalar that has been assigned since some time.
    pub fn is_set_since(&self, time: usize) -> bool {
        self.since.is_some_and(|since| since >= time)
    }
}

impl Storage {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether it is the element that its variable points to.
    pub fn is_first_element(&self) -> bool {
        let is_zero = |indices: &[Index]| indices.iter().all(|it| it.value.constant() == Some(0));
        matches!(&self.selectors[..], [Selector::Target(_), Selector::Subscripts(it)] if is_zero(it))
    }

    /// Whether it lies in its variable, and not behind a pointer.
    pub fn is_direct(&self) -> bool {
        self.target().is_none()
    }

    fn has_other_kind(&self, other: &Storage) -> bool {
        self.kind.zip(other.kind).is_some_and(|(one, other)| one != other)
    }

    /// The last pointer on the way to it.
    fn target(&self) -> Option<&Selector> {
        self.selectors.iter().rfind(|it| matches!(it, Selector::Target(_)))
    }

    fn values(&self) -> impl Iterator<Item = &Value> {
        self.selectors.iter().flat_map(|selector| {
            let (indices, others): (&[_], &[_]) = match selector {
                Selector::Field(_) => (&[], &[]),
                Selector::Subscripts(indices) => (indices, &[]),
                Selector::Target(address) => (&[], std::slice::from_ref(address)),
                Selector::View(bounds) => (&[], bounds),
            };
            indices.iter().map(|it| &it.value).chain(others)
        })
    }
}
