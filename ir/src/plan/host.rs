//! What the host does at each device construct: one list of calls, which a backend only spells.

use std::collections::BTreeSet;
use std::ops::Range;

use super::{
    Apart, Attachment, Base, Component, DeviceView, Fallback, Keeping, Mapping, PassedComponent,
    Stage,
};
use crate::directives::{IteratorDefinition, Standard};
use crate::host_flow::{PointId, RoutineId, VariableId};
use crate::{Alias, Companion, EarlyReturn, Expr, Import, SymbolId, Type};

#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// An index into [`crate::Unit::regions`].
    pub region: usize,
    /// Some of [`super::Plan::kernels`], for [`Action::Launch`].
    pub kernels: Range<usize>,
    pub action: Action,
    pub calls: Vec<Call>,
    pub surroundings: Surroundings,
}

/// What a construct's calls must respect in the user's host code around them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// Those of the data regions around it, from the outermost in.
    pub views: Vec<DeviceView>,
    /// The variables that it names which are known from their use in a construct, and not from a
    /// declaration.
    pub undeclared: BTreeSet<SymbolId>,
    /// It may be the first statement in the body of one of the host's own constructs.
    pub may_start_a_body: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Launch,
    /// Data stays on the device while some host code runs.
    Data,
    Enter,
    Exit,
    Update,
    Control,
}

/// What a directive that moves no data does with devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    /// It only comes after some queues.
    Synchronize,
    Start,
    ShutDown,
    /// It chooses the thread's device, or its default queue.
    Select,
}

/// The operations that one directive in the user's text stands for.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// For each time that the file includes the text, a range of [`super::Plan::operations`] with one
    /// for each instantiation of a template. They differ in [`Operation::on_device`], and the first
    /// has the other calls for them all.
    pub inclusions: Vec<Range<usize>>,
}

/// A `return` that leaves data regions.
#[derive(Clone, Debug, PartialEq)]
pub struct Departure {
    pub statement: EarlyReturn,
    /// The outermost of them, as an index into [`crate::Unit::regions`].
    pub region: usize,
    /// They come before it.
    pub calls: Vec<Call>,
}

/// Calls that stand among the user's statements.
#[derive(Clone, Debug, PartialEq)]
pub struct Insertion {
    pub point: PointId,
    pub calls: Vec<Call>,
}

/// The calls by which the host waits for a construct later than at its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Waiting {
    /// The construct leaves its work queued. For a data region, that is the work at its start.
    Queue,
    /// The same for the [`Call::DataEnd`] that follows.
    QueueEnd,
    /// For all that the thread has left queued.
    Wait,
    /// Until the next wait, an aware routine may return with work queued.
    Expect,
    /// Starts an aware routine. At a [`crate::host_flow::Role::Frame`] it implies `Leave`.
    Enter,
    /// Ends it, with a wait unless its caller expects queued work.
    Leave,
}

/// What a routine says that the host will do with an array, from the least promise to the most.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize,
)]
pub enum Claim {
    /// Anything, and it does not need the present value.
    Discarded,
    Released,
    OnlyRead,
    Untouched,
}

/// A call of the runtime, or a structure around some. [`super::validate`] has the rules of order.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    /// Opens the construct, and says where it stands.
    Begin,
    /// Whose rules it follows, if not OpenMP's.
    Standard(Standard),
    Device(Expr),
    /// It controls the devices of this type.
    DeviceType(String),
    /// It keeps the device storage of this allocatable variable in step with the host's. A data region
    /// frees that storage at its end.
    Resident(String),
    /// The host stands for the device.
    OnHost,
    /// Its work goes to this in-order queue, or to the default one.
    Enqueue(Option<Expr>),
    /// It comes after this queue, or after all.
    After(Option<Expr>),
    /// Those are this device's.
    AfterDevice(Expr),
    /// This becomes the default queue.
    DefaultQueue(Expr),
    /// Ends a directive that has no [`Call::Offload`], and does nothing if the condition is false.
    Control(Control, Option<Expr>),
    /// The host goes on without waiting for it.
    Defer,
    /// Without an item, on all memory.
    Depend(DependenceKind, Option<Expr>),
    /// Asks where the construct runs, which is on the host if `condition` is false.
    Offload {
        condition: Option<Expr>,
        device: Vec<Call>,
        host: Vec<Call>,
    },

    Map(Mapping),
    /// Makes something lead to the last item, whose base this is.
    Attach(Attachment, Base),
    /// Follows a component of each of the last item's records. They come in preorder, and the runtime
    /// skips one that another item is attached to.
    Component(Component),
    /// The last item is polymorphic, and its type decides which extension's components count.
    DynamicType(Expr),
    /// The construct names [`crate::Unit::targets`].
    Targets,
    /// The kernel may write allocatable components that no item leads to.
    WritesUnlisted,

    /// The host file must not compile unless these variables' elements have the sizes of their types.
    CheckSizes(Vec<SymbolId>),
    /// The kernel prints, so what the host has buffered must come out first.
    FlushOutput,
    /// Makes room for the teams' parts of a reduction item.
    Reserve(super::Partial),
    /// The same for a scalar of this size that the host does not have.
    ReserveBytes(super::Partial, u64),
    /// Names a variable of [`super::Geometry::counted_from`].
    CountedFrom(Expr),
    /// Fills the kernel's next slot.
    Pass(Argument),
    /// Fills the slots of the next of the kernel's components.
    PassComponent(Box<PassedComponent>),
    /// The same for a bound of an array that the host does not have.
    PassBound(Argument, Expr),
    /// The same for a pointer, which leads to a private device copy of this section.
    PassSection(Argument, Expr),
    /// Zeros for this many slots.
    PassNothing(usize),
    Request(Request, Expr),
    Loop(Box<Iterations>),

    /// Ends the construct with one of [`super::Plan::kernels`].
    Launch(usize),
    /// Ends it with several, while its items stay mapped.
    Stages(Vec<Stage>),
    /// Ends it by waiting for its dependences.
    Fallback,
    Enter,
    Exit,
    Update,
    /// Maps the items, which stay until [`Call::DataEnd`] ends the construct.
    DataBegin,
    DataEnd,
    Waiting(Waiting),
    /// Replaces a routine's claim for one of its [`crate::host_flow::Routine::arrays`].
    Cache {
        routine: RoutineId,
        array: VariableId,
        claim: Claim,
    },

    /// The user's statements, as the host's own run of a region.
    Region(Box<Fallback>),
    /// The user's statements in a data region, where these variables stand for device data.
    Body(Vec<DeviceView>),

    /// The calls are made if `condition` is equal to `holds`.
    If {
        condition: Expr,
        holds: bool,
        calls: Vec<Call>,
    },
    /// `otherwise` is for an item that is absent, unallocated or disassociated. In a language where
    /// none can be, only `calls` are spelled.
    IfExists {
        item: Expr,
        calls: Vec<Call>,
        otherwise: Vec<Call>,
    },
    /// For each value of the iterators.
    Each {
        iterators: Vec<IteratorDefinition<Expr>>,
        calls: Vec<Call>,
    },
    /// What a mapper adds for each element of an item. Without a `variable` for the element, items
    /// start from a [`crate::ExprKind::Host`].
    Elements {
        item: Expr,
        variable: Option<SymbolId>,
        calls: Vec<Call>,
    },
    /// The calls name variables that the user's host code has no name for.
    Declare {
        variables: Vec<HostVariable>,
        calls: Vec<Call>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DependenceKind {
    In,
    Inout,
    Mutexinoutset,
    Inoutset,
    Object,
}

/// What fills a slot. Dimensions count from zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Argument {
    /// `compact` and `apart` are as in [`super::Capture`].
    Variable {
        symbol: SymbolId,
        way: Way,
        compact: bool,
        apart: Option<Apart>,
    },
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
    Length(SymbolId),
    Supplied(Supplied),
}

/// What the runtime makes of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Value,
    /// Its value once the dependences are met.
    CurrentValue,
    Address,
    /// The address of its device copy, or its own if it has none.
    Mapped,
    /// The same for the address that it holds.
    Translated,
    /// The address of its device copy, or null.
    PresentCopy,
    /// The address of a private device copy.
    Copy,
    /// The address of the storage that a stage's region has for it.
    Kept(Keeping),
    /// Before [`Call::Stages`]: a device copy that they share.
    Keep,
    /// The same, with no first value.
    KeepBlank,
    /// The same for a pointer that is translated.
    KeepPointer,
    /// Before [`Call::Stages`]: a [`super::Decision::Checked`] reads it.
    Consult,
    /// Before [`Call::Stages`]: they only reduce into it, or use it on one thread.
    Result,
}

/// A [`super::Parameter`] whose value the runtime knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Supplied {
    DeviceNumber,
    Origin { axis: usize },
    Room,
    Scratch,
    Ending,
}

/// A later one replaces an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Teams,
    Threads,
    ThreadLimit,
    /// Rows have one lane if this, or any other gap, is zero.
    Gap,
}

/// A loop along an axis, whose passes the runtime counts.
#[derive(Clone, Debug, PartialEq)]
pub struct Iterations {
    pub axis: usize,
    /// That of its variable.
    pub ty: Type,
    pub first: Expr,
    pub limit: Expr,
    /// Whether `first`, and `limit`, may have another value once the loop has converted it to `ty`.
    pub converts: [bool; 2],
    /// Its last value is the sum of `limit` and this -1, 0 or 1.
    pub to_last: i8,
    pub step: Expr,
}

#[derive(Clone, Debug, PartialEq)]
pub enum HostVariable {
    /// One of [`crate::Region::inherited`].
    Inherited(SymbolId),
    Alias(Alias),
    Import(Import),
    Located(crate::Located),
    Companion(Companion),
}

impl Call {
    /// The values and list items that it names itself, without those of a region's layers.
    pub fn exprs(&self) -> Vec<&Expr> {
        match self {
            Call::Device(value)
            | Call::AfterDevice(value)
            | Call::DefaultQueue(value)
            | Call::Request(_, value)
            | Call::CountedFrom(value)
            | Call::DynamicType(value)
            | Call::Reserve(super::Partial { item: value, .. })
            | Call::PassBound(_, value)
            | Call::PassSection(_, value)
            | Call::If { condition: value, .. }
            | Call::IfExists { item: value, .. }
            | Call::Elements { item: value, .. } => vec![value],
            Call::Depend(_, value)
            | Call::Enqueue(value)
            | Call::After(value)
            | Call::Control(_, value)
            | Call::Offload { condition: value, .. } => value.iter().collect(),
            Call::Map(Mapping { item, base, .. }) => vec![item, base.expr()],
            Call::Attach(Attachment::Descriptor { owner, .. }, base) => vec![owner, base.expr()],
            Call::Attach(_, base) => vec![base.expr()],
            Call::Loop(it) => vec![&it.first, &it.limit, &it.step],
            Call::Body(views) => views.iter().flat_map(|view| &view.section).collect(),
            Call::Each { iterators, .. } => {
                let all = iterators.iter();
                all.flat_map(|it| [&it.begin, &it.end].into_iter().chain(&it.step)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The calls directly inside it.
    pub fn inner(&self) -> impl Iterator<Item = &Call> {
        let [first, second]: [&[Call]; 2] = match self {
            Call::Offload { device, host, .. } => [device, host],
            Call::IfExists { calls, otherwise, .. } => [calls, otherwise],
            Call::If { calls, .. }
            | Call::Each { calls, .. }
            | Call::Elements { calls, .. }
            | Call::Declare { calls, .. } => [calls, &[]],
            _ => [&[], &[]],
        };
        first.iter().chain(second)
    }
}

impl Operation {
    /// Its calls at any depth, each before those inside it, without those that a mapper adds.
    pub fn own_calls(&self) -> Vec<&Call> {
        fn add<'a>(call: &'a Call, found: &mut Vec<&'a Call>) {
            found.push(call);
            if !matches!(call, Call::Elements { .. }) {
                call.inner().for_each(|inner| add(inner, found));
            }
        }
        let mut found = Vec::new();
        self.calls.iter().for_each(|call| add(call, &mut found));
        found
    }

    /// The calls that are made only if it goes to a device.
    pub fn on_device(&self) -> &[Call] {
        let device = self.calls.iter().find_map(|call| match call {
            Call::Offload { device, .. } => Some(&device[..]),
            _ => None,
        });
        device.unwrap_or_default()
    }

    pub fn fallback(&self) -> Option<&Fallback> {
        self.own_calls().into_iter().find_map(|call| match call {
            Call::Region(fallback) => Some(&**fallback),
            _ => None,
        })
    }

    pub fn views(&self) -> &[DeviceView] {
        let views = self.calls.iter().find_map(|call| match call {
            Call::Body(views) => Some(&views[..]),
            _ => None,
        });
        views.unwrap_or_default()
    }
}

impl Way {
    /// Whether it makes a copy for a region's stages.
    pub fn keeps(self) -> bool {
        matches!(self, Way::Keep | Way::KeepBlank | Way::KeepPointer)
    }
}
