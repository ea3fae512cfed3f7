//! What a device construct asks of the host, in the words of no directive language.

use std::collections::{BTreeMap, BTreeSet};

use std::rc::Rc;

use rex_ir::directives::{IteratorDefinition, Standard};
use rex_ir::plan::{Capture, Control, DependenceKind, Keeping, Passing, Transfer};
use rex_ir::{
    DataSharing, Diagnostic, Expr, Indirection, Span, Stmt, Symbol, SymbolId, Type, Unit, Work,
};

use crate::analysis::Checks;

/// Those of a whole unit.
pub struct Offloads {
    /// One for each region.
    pub regions: Vec<Offload>,
    /// One for each mapper.
    pub mappers: Vec<MapperBody>,
}

pub struct Offload {
    pub span: Span,
    pub kind: OffloadKind,
    /// For the runtime, whose devices and counts differ by it, and for the words of messages.
    pub standard: Standard,
    /// Nothing happens on the device when this is false.
    pub condition: Option<Expr>,
    /// When the host itself stands for the device.
    pub on_host: Option<Choice>,
    pub device: Option<Expr>,
    /// The types of the devices that it controls, as the program names them.
    pub device_types: Vec<String>,
    /// The allocatable variables whose device storage it makes or frees, by names of the whole program.
    pub residents: Vec<String>,
    pub queue: Queue,
    pub motions: Vec<Motion>,
    /// A record moves without what its components lead to. An item that leaves is detached.
    pub is_shallow: bool,
    /// The items that stand for their device copies in the host code of a data region.
    pub views: Vec<Addressed>,
    pub variables: Variables,
    /// The variables that the file's data constructs name, and so are probably on the device.
    pub resident: Rc<BTreeSet<SymbolId>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OffloadKind {
    Compute,
    /// Data stays on the device while some host code runs.
    Data,
    Enter,
    Exit,
    Update,
    Control(Control),
}

/// When an operation runs.
#[derive(Default)]
pub struct Queue {
    /// When it is a task, which reads and maps its data only once its dependences are met.
    pub deferred: Option<Choice>,
    pub dependences: Vec<Dependence>,
    /// The in-order queue that takes its work, where `None` is the default one. The host does not
    /// wait for that work, but takes values and maps items at once.
    pub own: Option<Option<Expr>>,
    /// The queues that it comes after, where `None` stands for all.
    pub after: Vec<Option<Expr>>,
    /// Whose those are, if not its own device's.
    pub after_device: Option<Expr>,
    /// It makes this queue the default one.
    pub new_default: Option<Expr>,
}

/// When something holds that a clause asks for.
#[derive(Clone, PartialEq)]
pub enum Choice {
    Always,
    If(Expr),
}

#[derive(Clone)]
pub struct Dependence {
    pub iterators: Vec<IteratorDefinition<Expr>>,
    pub kind: DependenceKind,
    /// `None` for all memory.
    pub item: Option<Expr>,
}

/// A list item that is mapped or moved.
#[derive(Clone)]
pub struct Motion {
    pub item: Expr,
    pub transfer: Transfer,
    /// `None` for the default one.
    pub mapper: Option<String>,
    pub iterators: Vec<IteratorDefinition<Expr>>,
}

pub struct MapperBody {
    pub motions: Vec<Motion>,
    /// For the constructs that use it.
    pub refusals: Vec<Diagnostic>,
}

/// A list item that is known by an address on the device.
pub struct Addressed {
    pub item: Expr,
    /// That address is its value, and not its place.
    pub is_pointer: bool,
}

/// What a compute region says of the host's variables, beside its motions.
#[derive(Default)]
pub struct Variables {
    /// The copies that its own directive lists.
    pub sharing: DataSharing,
    /// Those are the region's, and not those of teams or threads that it starts.
    pub are_copies_its_own: bool,
    /// The items that it updates for tasks of the host.
    pub contributions: Vec<Expr>,
    pub on_device: Vec<Addressed>,
    pub defaults: BTreeMap<Category, Implicit>,
    /// The variables that do not follow the default of their category.
    pub exceptions: BTreeMap<SymbolId, Implicit>,
    /// A pointer that the kernel follows must lead to the device.
    pub needs_targets: bool,
    /// Except for these.
    pub optional_targets: BTreeSet<SymbolId>,
    /// By the usual rules a scalar is mapped, and not copied.
    pub maps_scalars: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Category {
    Scalar,
    Aggregate,
    Pointer,
    Allocatable,
}

/// What becomes of a variable that the region does not list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Implicit {
    Usual,
    Forbidden,
    Copied,
    Mapped(Transfer),
}

/// The code of a compute region, with what the program asks of its launch.
#[derive(Clone)]
pub struct Compute {
    pub launch: Launch,
    pub work: Work,
}

#[derive(Clone, Default)]
pub struct Launch {
    /// Whether more than one block may run the kernel.
    pub league: bool,
    pub num_teams: Option<Expr>,
    pub thread_limit: Option<Expr>,
    /// There is one team when this is false.
    pub teams_if: Option<Expr>,
    /// The program cannot tell a team's size, so the region may be cut in spite of its limit. That
    /// then holds for each stage that has teams.
    pub limits_each_stage: bool,
    /// No loop over teams relies on the end of an earlier one, but for the same iteration's.
    pub has_unordered_loops: bool,
    /// The program would have one launch for it.
    pub is_one_kernel: bool,
    /// The program wants one thread to run it all.
    pub is_serial: bool,
    pub setting: Setting,
}

/// How the variables of a stage differ from those of a whole region.
#[derive(Clone, Default)]
pub struct Setting {
    pub is_stage: bool,
    /// Those that are the region's own, and lie on the device.
    pub kept: BTreeMap<SymbolId, Keeping>,
    /// Those of the loops that the host runs around the stage.
    pub counters: BTreeSet<SymbolId>,
    /// The declarations that its kernel starts with.
    pub constants: Vec<Stmt>,
    /// The mapped scalars that some stage changes.
    pub changed: BTreeSet<SymbolId>,
    /// Unless the launch finds these apart, one thread must run its loop in order.
    pub checks: Checks,
    /// Some stage may change a pointer or a descriptor in device memory.
    pub repoints: bool,
}

impl Offload {
    /// One with no clauses.
    pub fn new(kind: OffloadKind, span: Span) -> Self {
        Self {
            span,
            kind,
            standard: Standard::OpenMp,
            condition: None,
            on_host: None,
            device: None,
            device_types: Vec::new(),
            residents: Vec::new(),
            queue: Queue::default(),
            motions: Vec::new(),
            is_shallow: false,
            views: Vec::new(),
            variables: Variables::default(),
            resident: Rc::default(),
        }
    }

    /// Whether it is a pointer whose target must be on the device, and is in no clause here.
    pub fn leaves_target_open(&self, capture: &Capture) -> bool {
        let (variables, id) = (&self.variables, capture.symbol);
        let mut own = self.motions.iter().filter(|it| it.item.root() == Some(id));
        capture.passing == Passing::Translated
            && own.all(|it| it.transfer.uncounted && !it.transfer.present)
            && variables.needs_targets
            && !variables.optional_targets.contains(&id)
    }
}

impl Queue {
    pub fn may_defer(&self) -> bool {
        self.deferred.is_some()
    }
}

impl From<Option<Expr>> for Choice {
    fn from(condition: Option<Expr>) -> Self {
        condition.map_or(Self::Always, Self::If)
    }
}

impl Variables {
    pub fn implicit(&self, id: SymbolId, unit: &Unit) -> Implicit {
        // The program does not know of it, so its defaults are not meant for it.
        if unit.companions.iter().any(|it| it.symbol == id) {
            return if unit[id].ty.is_scalar() { Implicit::Copied } else { Implicit::Usual };
        }
        let default = || self.defaults.get(&Category::of(&unit[id]));
        self.exceptions.get(&id).or_else(default).copied().unwrap_or(Implicit::Usual)
    }
}

impl Category {
    pub fn of(symbol: &Symbol) -> Self {
        match (symbol.indirection, &symbol.ty) {
            (Indirection::Allocatable, _) => Self::Allocatable,
            (Indirection::Pointer, _) | (_, Type::Pointer(_)) => Self::Pointer,
            (_, ty) if ty.is_scalar() => Self::Scalar,
            _ => Self::Aggregate,
        }
    }
}
