//! Expressions, and the declarations and procedures that they lead to.
//!
//! Fortran makes these three one recursion, so one [`Typer`] does them all. A kind, bound or
//! initial value is an expression, which may name a variable or a type. A reference to a generic
//! name is told from an array element, and given its type, by the declarations of its procedures.
//!
//! - Declarations: [`objects`], [`records`], [`constants`], [`variables`], [`globals`],
//!   [`equivalence`], [`lifetimes`], [`finals`], [`commons`], [`pointees`], [`ranks`].
//! - Constants that do not fold: [`projections`], and [`asking`] the host compiler by [`probes`].
//! - Expressions: [`expr`], [`designators`], [`constructors`].
//! - Procedures: [`references`], [`generics`], [`variants`], [`calls`], [`procedures`], [`outer`],
//!   [`fates`], [`dynamic`].
//!
//! A call also passes the variables that its procedure uses from outside itself, which only the
//! procedure's statements tell. [`TypeBody`] is the one way from here to them.

mod asking;
mod calls;
mod commons;
mod constants;
mod constructors;
mod designators;
mod dynamic;
mod equivalence;
mod expr;
mod fates;
mod finals;
mod frame;
mod generics;
mod globals;
mod lifetimes;
mod objects;
mod outer;
mod pointees;
mod probes;
mod procedures;
mod projections;
mod ranks;
mod records;
mod references;
mod variables;
mod variants;

use rex_ir::{ProcedureId, Stmt, Unit};

pub use dynamic::{choose, narrowed, no_identity};
pub use frame::{Frame, FrameKind, Manner};
pub use objects::{Bounds, carried, host_expr, is_class};
pub use variables::private;

use crate::program::View;
use crate::resolve::log::Log;
use crate::resolve::names::{EntityId, Names, Scope, ScopeId};

/// Types the statements of a procedure, whose heading is in the unit and whose frame is current.
pub type TypeBody = fn(&mut Typer, EntityId, ProcedureId) -> Vec<Stmt>;

/// Types what one file's device code names, and adds it to the unit.
pub struct Typer<'p> {
    pub program: &'p View<'p>,
    /// The index of the file that is being resolved.
    pub file: usize,
    pub names: Names<'p>,
    pub log: Log,
    pub unit: Unit,
    pub scope: ScopeId,
    pub frame: Frame,

    // What the unit's items were made from. Only the module that fills each can change it.
    pub records: records::Records<'p>,
    pub instances: procedures::Instances,
    pub fates: fates::Fates,
    ranks: ranks::Ranks,
    constants: constants::Constants,
    variables: variables::Variables,
    globals: globals::Globals,
    commons: commons::Commons,
    dynamics: dynamic::Dynamics,

    type_body: TypeBody,
}

impl<'p> Typer<'p> {
    pub fn new(program: &'p View<'p>, file: usize, type_body: TypeBody) -> Self {
        let mut names = Names::new(program);
        Self {
            program,
            file,
            scope: names.add_scope(Scope { file, ..Scope::default() }),
            names,
            log: Log::default(),
            unit: Unit::default(),
            frame: Frame::default(),
            records: Default::default(),
            instances: Default::default(),
            fates: Default::default(),
            ranks: Default::default(),
            constants: Default::default(),
            variables: Default::default(),
            globals: Default::default(),
            commons: Default::default(),
            dynamics: Default::default(),
            type_body,
        }
    }

    /// Starts on another unit. Only the names and the diagnostics stay.
    pub fn restart(self, unit: Unit) -> Self {
        let Self { names, log, scope, fates, ranks, .. } = self;
        let (instances, dynamics) = (self.instances.for_next_pass(), self.dynamics.for_next_pass());
        let fresh = Self::new(self.program, self.file, self.type_body);
        Self { names, log, scope, unit, instances, dynamics, fates, ranks, ..fresh }
    }
}
