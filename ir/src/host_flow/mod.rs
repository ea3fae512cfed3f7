//! A coarse model of host code: where its device constructs stand among branches, loops and calls,
//! and what the code between them may read, write or reveal.
//!
//! Frontends only describe. They cover the procedures that hold regions or may call those that do,
//! and the procedures to which they lend variables. What they do not understand they describe as the worst that it could be:
//! [`Flow::Hands`], [`Flow::Jump`], [`Reach::Anywhere`], or a call of no known routine. A region or a
//! symbol that the model lacks gets the unsafe answer too.

mod arrays;
mod conduct;
mod footprint;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut, Range};

use serde::{Deserialize, Serialize};

use crate::{Flow, Span, SymbolId};
pub use arrays::{Array, Listing, Purpose, Shape};
pub use conduct::{Conduct, Conducts, Promises, Traits, conducts};
pub use footprint::{Footprint, Footprints};

pub type Step = Flow<VariableId, Event>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostFlow {
    pub routines: Vec<Routine>,
    pub variables: Vec<Variable>,
    /// What the driver knows of routines that other files define.
    pub imported: Summaries,
    /// The routines whose summaries other files want.
    pub asked: Vec<RoutineId>,
    pub conducts: Conducts,
    pub footprints: Footprints,
    /// The variable that stands for all arrays, in a language where any pointer may lead to any.
    pub any_storage: Option<VariableId>,
    pub points: Vec<Point>,
}

/// A place where a backend can put calls of the runtime. It stands once in the model, and once in
/// the text that the host compiler reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    /// The calls go before its start, unless the setting says otherwise.
    pub span: Span,
    pub setting: Setting,
    pub role: Role,
    pub routine: RoutineId,
}

/// What the text at a point needs before statements can stand there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    Free,
    /// A label precedes it, which needs an empty statement of its own.
    Labelled,
    /// The span is the one statement of an `if` or a loop, which needs a block.
    Guarded,
    /// The same, but the calls go after it.
    Trailing,
    /// Declarations follow, before which the language may allow only another.
    Declaration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Statement,
    /// The routine's statements start here.
    Entry,
    /// A return follows at once.
    Exit,
    /// An entry from which the backend can also act on every way out of the routine.
    Frame,
}

/// What routines do with each of their parameters, by their link names.
pub type Summaries = BTreeMap<String, Vec<ParameterUse>>;

/// What a routine does with the value of a variable that it is lent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum ParameterUse {
    /// It replaces all of it on every path, and reads none of it.
    Replaces,
    /// It reads none of it.
    Ignores,
    Reads,
    /// It may also keep the address. This is the unsafe answer.
    Keeps,
}

/// A file's part in the summaries of its program.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Exchange {
    pub given: Summaries,
    /// The routines of which lowering has assumed the worst, for want of a summary.
    pub wanted: BTreeSet<String>,
}

/// A procedure, as the host runs it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Routine {
    pub name: String,
    /// The variables that stand for what a call lends it. `None` where no variable does.
    pub parameters: Vec<Option<VariableId>>,
    /// `None` if it is not described, and so may do anything.
    pub body: Option<Vec<Step>>,
    /// The name under which its summary comes from another file, or goes to the others.
    pub link_name: Option<String>,
    /// Its body comes from another file, or from an interface.
    pub is_borrowed: bool,
    /// The arrays that only names reach, and that its points can speak of.
    pub arrays: BTreeMap<VariableId, Array>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    pub name: String,
    pub reach: Reach,
    pub shape: Shape,
    /// What regions call it.
    pub symbols: Vec<SymbolId>,
}

/// Which code can get at a variable's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// One call of a routine, with the routines that it contains or lends it to.
    Call(RoutineId),
    /// Later calls of that routine too.
    Saved(RoutineId),
    /// It is the routine's name for storage of its caller, of which it may be only a part.
    Caller { routine: RoutineId, is_whole: bool },
    /// Any routine that names it, or is lent it.
    Global,
    /// Any code at any time, also without naming it.
    Anywhere,
}

/// What host code does beside what any [`Flow`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// It may change a part of a variable, and reads none of it.
    Writes(VariableId),
    /// The value of a variable becomes undefined, and its storage stays as it is.
    Forgets(VariableId),
    Lists(Listing),
    /// A device construct, by its indices into [`crate::Unit::regions`], of which one in a borrowed
    /// routine has none. `code` is what its kernel does to the device's copies of the host's variables.
    Operation {
        regions: Range<usize>,
        code: Vec<Step>,
    },
    /// The end of a data region, which an earlier operation has started.
    End {
        regions: Range<usize>,
    },
    Call(Call),
    Reveals(Revelation),
    Point(PointId),
    /// Other threads or tasks of the host may run these steps at the same time.
    Concurrent(Vec<Step>),
    Goto(Target),
    Target(Target),
    Return,
    /// No path goes on from here. That alone needs no wait.
    Stop,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Call {
    /// `None` if it could be any.
    pub routine: Option<RoutineId>,
    /// The whole variables that it lends, each with the position of its parameter. Earlier steps
    /// say what happens to the other arguments.
    pub lent: Vec<(usize, VariableId)>,
    /// The same for arrays of which it lends a part that has no gaps, unless the array has.
    pub parts: Vec<(usize, VariableId)>,
    /// The language lets the routine use their addresses after it has returned.
    pub may_keep: bool,
}

impl Call {
    /// All that it lends, as wholes or in parts.
    pub fn arguments(&self) -> impl Iterator<Item = (usize, VariableId)> {
        self.lent.iter().chain(&self.parts).copied()
    }
}

/// How a program can tell, or show, how far it has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Revelation {
    InputOutput,
    Clock,
    /// It synchronises with another thread or image, or uses volatile data.
    Synchronisation,
    /// It ends the program.
    Exit,
}

/// A place to jump to, which is unique in its routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RoutineId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VariableId(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PointId(pub usize);

impl HostFlow {
    /// Gives the step that stands for it.
    pub fn add_point(&mut self, point: Point) -> Step {
        self.points.push(point);
        Event::Point(PointId(self.points.len() - 1)).into()
    }

    /// The described routines that the file itself defines.
    pub fn own_routines(&self) -> impl Iterator<Item = (RoutineId, &[Step])> {
        let all = (0..).map(RoutineId).zip(&self.routines).filter(|it| !it.1.is_borrowed);
        all.filter_map(|(id, routine)| Some((id, routine.body.as_deref()?)))
    }

    pub fn add_routine(&mut self, name: impl Into<String>) -> RoutineId {
        self.routines.push(Routine { name: name.into(), ..Routine::default() });
        RoutineId(self.routines.len() - 1)
    }

    pub fn add_variable(&mut self, name: impl Into<String>, reach: Reach) -> VariableId {
        let (shape, symbols) = Default::default();
        self.variables.push(Variable { name: name.into(), reach, shape, symbols });
        VariableId(self.variables.len() - 1)
    }
}

impl Reach {
    /// The routine that declares the variable, if only names reach it.
    pub fn owner(self) -> Option<RoutineId> {
        match self {
            Reach::Call(routine) | Reach::Saved(routine) | Reach::Caller { routine, .. } => {
                Some(routine)
            }
            Reach::Global | Reach::Anywhere => None,
        }
    }
}

impl From<Event> for Step {
    fn from(event: Event) -> Self {
        Flow::Event(event)
    }
}

impl Step {
    /// The steps, or none of them.
    pub fn perhaps(steps: Vec<Step>) -> Self {
        Flow::Either(steps, Vec::new())
    }

    /// Code that rex cannot see into, and that is lent nothing.
    pub fn unknown_call() -> Self {
        Event::Call(Call::default()).into()
    }
}

macro_rules! index {
    ($id:ident, $item:ident, $table:ident) => {
        impl Index<$id> for HostFlow {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }

        impl IndexMut<$id> for HostFlow {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$table[id.0]
            }
        }
    };
}

index!(RoutineId, Routine, routines);
index!(VariableId, Variable, variables);
index!(PointId, Point, points);

/// Calls `action` on every step, each before those inside it.
pub fn each_step<'a>(steps: &'a [Step], action: &mut impl FnMut(&'a Step)) {
    for step in steps {
        action(step);
        match step {
            Flow::Either(one, other) => {
                each_step(one, action);
                each_step(other, action);
            }
            Flow::Repeat(inner)
            | Flow::Event(Event::Concurrent(inner) | Event::Operation { code: inner, .. }) => {
                each_step(inner, action)
            }
            _ => {}
        }
    }
}

/// The variables that some steps name, at any depth.
pub fn named(steps: &[Step]) -> BTreeSet<VariableId> {
    let mut found = BTreeSet::new();
    each_step(steps, &mut |step| match step {
        Flow::Reads(it) | Flow::Sets(it) | Flow::Hands(it) | Flow::Event(Event::Writes(it)) => {
            found.insert(*it);
        }
        Flow::Event(Event::Call(call)) => found.extend(call.arguments().map(|it| it.1)),
        Flow::Event(Event::Lists(listing)) => found.extend(&listing.variables),
        _ => {}
    });
    found
}
