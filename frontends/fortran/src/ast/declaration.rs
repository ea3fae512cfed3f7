//! The statements of a specification part.

use rex_ir::Span;

use super::{Argument, BadDirective, Construct, Expr, Name, Operator, Other, ProgramUnit};

#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub kind: SpecKind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum SpecKind {
    Use(Use),
    /// No names means all of them.
    Import(Vec<Name>),
    ImplicitNone,
    Implicit(Vec<ImplicitRule>),
    /// A type declaration, or a `procedure` declaration.
    Declaration(Declaration),
    /// `dimension`, `save`, `intent` and the like, with no entities for a bare `save`.
    /// A `parameter` statement is one of these, and its entities have initializers.
    /// `dimension` gives `Attribute::Dimension` with no bounds; its entities have them.
    /// A common block is an entity named `/name/`.
    Attribute {
        attribute: Attribute,
        entities: Vec<Entity>,
    },
    /// `public` or `private`. With no names it sets the default.
    Access {
        public: bool,
        names: Vec<GenericName>,
    },
    Type(Box<DerivedType>),
    Interface(Interface),
    /// The enumerators of an `enum, bind(c)`.
    Enum(Vec<Entity>),
    Common(Vec<CommonBlock>),
    Equivalence(Vec<Vec<Expr>>),
    Data(Vec<DataSet>),
    Namelist(Vec<(Name, Vec<Name>)>),
    /// `pointer (address, pointee)`.
    CrayPointer(Vec<(Name, Entity)>),
    /// One that a later specification shows to be a statement function. See
    /// [`ProgramUnit::body`] for the others.
    StatementFunction {
        name: Name,
        dummies: Vec<Name>,
        value: Expr,
    },
    /// A declarative directive.
    Directive(Box<Construct>),
    BadDirective(BadDirective),
    Other(Other),
}

impl SpecKind {
    /// The bounds and type parameters that it gives to variables.
    pub fn expressions(&self) -> Vec<&Expr> {
        let (ty, attributes, entities) = match self {
            SpecKind::Declaration(it) => (Some(&it.ty), &it.attributes[..], &it.entities),
            SpecKind::Attribute { attribute, entities } => {
                (None, std::slice::from_ref(attribute), entities)
            }
            _ => return Vec::new(),
        };
        let shared = attributes.iter().filter_map(|attribute| match attribute {
            Attribute::Dimension(dimensions) => Some(dimensions),
            _ => None,
        });
        let mut found = ty.map_or(Vec::new(), TypeSpec::parameters);
        for dimension in shared.chain(entities.iter().flat_map(|it| &it.dimensions)).flatten() {
            found.extend(&dimension.lower);
            if let Upper::Value(upper) = &dimension.upper {
                found.push(upper);
            }
        }
        found.extend(entities.iter().filter_map(|it| it.length.as_ref()?.value()));
        found
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Use {
    pub module: Name,
    /// `Some(true)` for `use, intrinsic`, and `Some(false)` for `use, non_intrinsic`.
    pub intrinsic: Option<bool>,
    pub only: bool,
    pub items: Vec<UseItem>,
}

/// `local => remote`. Both are the same where there is no rename.
#[derive(Clone, Debug, PartialEq)]
pub struct UseItem {
    pub local: GenericName,
    pub remote: GenericName,
}

#[derive(Clone, Debug, PartialEq)]
pub enum GenericName {
    Name(Name),
    Operator(Operator),
    Assignment,
    /// Such as `write(formatted)`, in lower case.
    InputOutput(String),
}

impl GenericName {
    /// A key for tables of names: `name`, `operator(+)` or `assignment(=)`.
    pub fn key(&self) -> String {
        match self {
            GenericName::Name(name) => name.key.clone(),
            GenericName::Operator(operator) => format!("operator({operator})"),
            GenericName::Assignment => "assignment(=)".into(),
            GenericName::InputOutput(text) => text.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ImplicitRule {
    pub ty: TypeSpec,
    /// Inclusive ranges of lower-case letters.
    pub letters: Vec<(u8, u8)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TypeSpec {
    pub kind: TypeKind,
    pub span: Span,
}

impl TypeSpec {
    /// Those that need not be constant.
    pub fn parameters(&self) -> Vec<&Expr> {
        match &self.kind {
            TypeKind::Character { length: Some(length), .. } => Vec::from_iter(length.value()),
            TypeKind::Derived { parameters, .. } => {
                parameters.iter().filter_map(Argument::as_expr).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum TypeKind {
    /// `byte` is `integer*1`.
    Integer(Kind),
    Real(Kind),
    Complex(Kind),
    Logical(Kind),
    DoublePrecision,
    DoubleComplex,
    Character {
        length: Option<Length>,
        kind: Kind,
    },
    /// `type(name)` or `class(name)`.
    Derived {
        name: Name,
        parameters: Vec<Argument>,
        class: bool,
    },
    /// `type(*)`.
    Assumed,
    /// `class(*)`.
    Unlimited,
    /// `procedure(interface)`. `procedure()` and `procedure(real)` name none.
    Procedure(Option<Name>),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Default,
    Value(Box<Expr>),
    /// `real*8`. For `complex` it counts both parts.
    Bytes(u32),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Length {
    Value(Box<Expr>),
    Assumed,
    Deferred,
}

impl Length {
    fn value(&self) -> Option<&Expr> {
        match self {
            Length::Value(value) => Some(value),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub ty: TypeSpec,
    pub attributes: Vec<Attribute>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Abstract,
    Allocatable,
    Asynchronous,
    /// `bind(c)`, with its `name=`.
    Bind(Option<Expr>),
    Codimension,
    Contiguous,
    Deferred,
    Dimension(Vec<Dimension>),
    Extends(Name),
    External,
    Intent(Intent),
    Intrinsic,
    /// `kind` or `len`, on a type parameter.
    TypeParameter,
    NoPass,
    NonOverridable,
    Optional,
    Parameter,
    Pass(Option<Name>),
    Pointer,
    Private,
    Protected,
    Public,
    Save,
    Target,
    Value,
    Volatile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    InOut,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entity {
    pub name: Name,
    pub dimensions: Option<Vec<Dimension>>,
    pub coarray: bool,
    /// `name*10`.
    pub length: Option<Length>,
    pub initializer: Option<Initializer>,
}

impl From<Name> for Entity {
    fn from(name: Name) -> Self {
        Self { name, dimensions: None, coarray: false, length: None, initializer: None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    Value(Expr),
    /// `=> null()` or `=> target`.
    Pointer(Expr),
    /// `/1, 2/`, an extension.
    Data(Vec<DataValue>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dimension {
    pub lower: Option<Expr>,
    pub upper: Upper,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Upper {
    Value(Expr),
    /// Assumed or deferred shape.
    Colon,
    /// Assumed size or implied shape.
    Star,
    /// `(..)`.
    AssumedRank,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DerivedType {
    pub name: Name,
    pub attributes: Vec<Attribute>,
    pub parameters: Vec<Name>,
    pub sequence: bool,
    /// Its components are private unless they say otherwise.
    pub hides_components: bool,
    pub components: Vec<Declaration>,
    pub bindings: Vec<Binding>,
    /// Statements inside it that were not understood, which leave its layout unknown.
    pub unparsed: Vec<(Span, Other)>,
}

impl DerivedType {
    /// The type that it extends.
    pub fn parent(&self) -> Option<&Name> {
        self.attributes.iter().find_map(|attribute| match attribute {
            Attribute::Extends(name) => Some(name),
            _ => None,
        })
    }

    pub fn new(name: Name, attributes: Vec<Attribute>, parameters: Vec<Name>) -> Self {
        let (sequence, hides_components, components, bindings, unparsed) = Default::default();
        Self {
            name,
            attributes,
            parameters,
            sequence,
            hides_components,
            components,
            bindings,
            unparsed,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Binding {
    /// `procedure` is `name` where there is no `=>`, or the interface of a deferred binding.
    Specific {
        name: Name,
        procedure: Name,
        attributes: Vec<Attribute>,
    },
    Generic {
        name: GenericName,
        specifics: Vec<Name>,
    },
    Final(Name),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interface {
    pub generic: Option<GenericName>,
    pub is_abstract: bool,
    pub bodies: Vec<ProgramUnit>,
    /// From `module procedure` and `procedure` statements.
    pub procedures: Vec<Name>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommonBlock {
    /// `None` for blank common.
    pub name: Option<Name>,
    pub entities: Vec<Entity>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataSet {
    pub objects: Vec<Expr>,
    pub values: Vec<DataValue>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DataValue {
    pub repeat: Option<Expr>,
    pub value: Expr,
}
