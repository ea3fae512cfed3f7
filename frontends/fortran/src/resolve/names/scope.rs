//! Scoping units and the entities that they declare, as written. Types are worked out on demand.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use rex_ir::{CompanionKind, Span, SymbolId};

use crate::ast::{self, Attribute, Name, ProgramUnit, UnitKind};
use crate::typing::library::Provided;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(pub(super) usize);

/// Ordered as the entities of one scope are declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityId(pub(super) usize);

#[derive(Debug, Default)]
pub struct Scope<'p> {
    /// `None` for a construct or a statement function.
    pub unit: Option<&'p ProgramUnit>,
    pub parent: Option<ScopeId>,
    /// An index into the program's files.
    pub file: usize,
    /// A generic interface may share its name with a type or a procedure.
    pub names: rustc_hash::FxHashMap<String, Vec<EntityId>>,
    pub uses: Vec<&'p ast::Use>,
    /// Whether each name in an access statement or attribute is public.
    pub access: HashMap<String, bool>,
    pub private_by_default: bool,
    pub implicit_none: bool,
    pub implicit: Vec<&'p ast::ImplicitRule>,
    /// An interface body does not take implicit typing from its host.
    pub is_interface: bool,
    pub is_elemental: bool,
    pub saves_all: bool,
    pub dummies: Vec<EntityId>,
    pub result: Option<EntityId>,
    /// The members of each common block. Blank common has an empty name.
    pub commons: HashMap<String, Vec<EntityId>>,
    /// The sets of its `equivalence` statements.
    pub equivalences: Vec<&'p [ast::Expr]>,
    /// The names in the unit's statements that implicit typing may make its own, once asked for.
    pub undeclared: OnceCell<BTreeSet<String>>,
    /// The names that its statements call, once asked for.
    pub called: OnceCell<BTreeSet<String>>,
    /// Its declarative directives.
    pub directives: Vec<&'p ast::Construct>,
    /// How many statements at the start of its body are statement functions.
    pub statement_functions: usize,
    /// Text that may declare names, and that rex has not seen or understood.
    pub unseen: Vec<Unseen>,
}

#[derive(Clone, Debug)]
pub enum Unseen {
    Module(Name),
    /// The procedures of a module whose names are known from the host compiler.
    Compiled(Name),
    /// With the name of the file.
    Include(Span, String),
    /// With what is wrong with it.
    Statement(Span, String),
}

#[derive(Clone, Debug)]
pub struct Entity<'p> {
    pub name: Name,
    pub scope: ScopeId,
    pub kind: EntityKind<'p>,
}

#[derive(Clone, Debug)]
pub enum EntityKind<'p> {
    /// A variable or named constant, or a procedure with no explicit interface.
    Object(Box<Object<'p>>),
    Procedure(&'p ProgramUnit),
    InterfaceBody(&'p ProgramUnit),
    /// `declared` is what gives its result a type.
    StatementFunction {
        dummies: Vec<&'p Name>,
        value: &'p ast::Expr,
        declared: Box<Object<'p>>,
    },
    /// The names of its specific procedures.
    Generic(Vec<&'p Name>),
    Type(&'p ast::DerivedType),
    /// An associate name of host code. Its selector is in the parent scope.
    Alias {
        selector: &'p ast::Expr,
        guard: Option<&'p ast::GuardKind>,
    },
    /// A variable that a construct or directive declares, and that is already typed.
    Bound(SymbolId),
    /// What tells device code of a `class` variable's dynamic type, or a dispatcher of its choice.
    Companion(EntityId, CompanionKind),
    Dispatcher(Dispatcher),
    Provided(Provided),
    /// A name whose declaration is out of sight.
    Unknown(Unseen),
}

/// A procedure that rex makes, to call whichever target has an identity.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Dispatcher {
    /// The procedure or interface body whose dummy arguments and result it has.
    pub interface: EntityId,
    pub over: Over,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Over {
    /// What a type and its extensions bind to a name. The object is the argument at `passed`.
    Types { of: EntityId, binding: String, passed: Option<usize> },
    /// Unless the interface `is_explicit`, it is only that of one of them.
    Procedures { is_explicit: bool },
}

#[derive(Clone, Debug, Default)]
pub struct Object<'p> {
    pub ty: Option<&'p ast::TypeSpec>,
    pub dimensions: Option<&'p [ast::Dimension]>,
    pub length: Option<&'p ast::Length>,
    pub attributes: Vec<&'p Attribute>,
    pub initializer: Option<&'p ast::Initializer>,
    /// The `data` statement sets that name it.
    pub data: Vec<&'p ast::DataSet>,
    pub is_dummy: bool,
    /// The interface body that declares it, if it is a dummy procedure or a procedure pointer.
    pub interface: Option<EntityId>,
    pub enumerator: Option<Enumerator>,
    pub common: Option<String>,
    pub equivalenced: bool,
    /// For a Cray pointee: the variable that holds its address.
    pub cray_pointer: Option<EntityId>,
    pub is_cray_pointer: bool,
    pub in_namelist: bool,
    pub thread_private: bool,
    pub declare_target: Option<DeclareTarget>,
    /// OpenACC's `declare` gives it device storage for as long as it has the host's.
    pub is_resident: bool,
    /// What it is, if device code cannot use such a thing.
    pub unsupported: Option<&'static str>,
}

#[derive(Clone, Copy, Debug)]
pub struct Enumerator {
    pub previous: Option<EntityId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeclareTarget {
    Enter,
    Link,
}

impl<'p> Object<'p> {
    /// An entity of a type declaration or of a component definition.
    pub fn declared(declaration: &'p ast::Declaration, entity: &'p ast::Entity) -> Self {
        let mut object = Self::default();
        object.declare(Some(&declaration.ty), &declaration.attributes, entity);
        object
    }

    pub fn declare(
        &mut self,
        ty: Option<&'p ast::TypeSpec>,
        attributes: &'p [Attribute],
        entity: &'p ast::Entity,
    ) {
        let shared = attributes.iter().find_map(|attribute| match attribute {
            Attribute::Dimension(dimensions) if !dimensions.is_empty() => {
                Some(dimensions.as_slice())
            }
            _ => None,
        });
        self.ty = ty.or(self.ty);
        self.dimensions = entity.dimensions.as_deref().or(shared).or(self.dimensions);
        self.length = entity.length.as_ref().or(self.length);
        self.initializer = entity.initializer.as_ref().or(self.initializer);
        self.attributes.extend(attributes);
        if entity.coarray || self.has(&Attribute::Codimension) {
            self.unsupported = Some("a coarray");
        }
    }

    pub fn has(&self, attribute: &Attribute) -> bool {
        self.attributes.contains(&attribute)
    }

    pub fn is_constant(&self) -> bool {
        self.has(&Attribute::Parameter) || self.enumerator.is_some()
    }

    pub fn is_initialized(&self) -> bool {
        self.initializer.is_some() || !self.data.is_empty()
    }

    pub fn is_procedure(&self) -> bool {
        self.has(&Attribute::External)
            || self.has(&Attribute::Intrinsic)
            || self.ty.is_some_and(|ty| matches!(ty.kind, ast::TypeKind::Procedure(_)))
    }

    pub fn has_assumed_rank(&self) -> bool {
        self.dimensions.is_some_and(|all| all.iter().any(|it| it.upper == ast::Upper::AssumedRank))
    }

    pub fn is_procedure_pointer(&self) -> bool {
        self.is_procedure() && self.has(&Attribute::Pointer)
    }

    pub fn indirection(&self) -> rex_ir::Indirection {
        if self.has(&Attribute::Pointer) {
            rex_ir::Indirection::Pointer
        } else if self.has(&Attribute::Allocatable) {
            rex_ir::Indirection::Allocatable
        } else {
            rex_ir::Indirection::Direct
        }
    }
}

impl Scope<'_> {
    pub fn is_module(&self) -> bool {
        self.unit
            .is_some_and(|unit| matches!(unit.kind, UnitKind::Module | UnitKind::Submodule { .. }))
    }

    pub fn is_main_program(&self) -> bool {
        self.unit.is_some_and(|unit| unit.kind == UnitKind::Program)
    }

    pub fn exports(&self, key: &str) -> bool {
        self.access.get(key).copied().unwrap_or(!self.private_by_default)
    }
}
