//! Clang's tree for the user's code, owned. Positions are indices into the parsed tokens.

mod memo;
mod queries;

use std::collections::HashMap;
use std::ops::{Index, Range};

pub type Tokens = Range<usize>;

#[derive(Debug, Default)]
pub struct Ast {
    pub nodes: Vec<Node>,
    pub decls: Vec<Decl>,
    pub types: Vec<CType>,
    /// The declarations at file scope.
    pub top: Vec<NodeId>,
    pub errors: Vec<ClangError>,
    /// For the token that names an entity in a later declaration: its [`Decl::at`].
    pub redeclarations: HashMap<usize, usize>,
    pub memo: memo::Memo,
}

#[derive(Debug)]
pub struct ClangError {
    /// `None` for an error in a system header.
    pub at: Option<usize>,
    /// The tokens of its notes, such as those that instantiate the template that it is in.
    pub notes: Vec<usize>,
    pub message: String,
    /// Clang gave up, so nothing after it can be trusted.
    pub fatal: bool,
}

#[derive(Debug)]
pub struct Node {
    pub kind: NodeKind,
    /// Without the `;` that ends an expression statement or a jump. What a system macro
    /// expands to has the tokens of the whole invocation.
    pub tokens: Tokens,
    pub ty: TypeId,
    pub children: Vec<NodeId>,
    /// What it declares, names or calls.
    pub decl: Option<DeclId>,
    /// The value of an integer expression that is constant and has no side effect.
    pub value: Option<i128>,
    /// The value of a real constant, or of a question about types such as a concept.
    pub other_value: Option<Constant>,
    /// The value of a number with a suffix of the user's, whose operator takes a `long double`.
    pub real: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Integer(i128),
    /// It is never NaN.
    Real(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    Declaration,
    /// A mention of a type, template, namespace, field or label that is not an expression.
    Mention,

    Compound,
    Declarations,
    If,
    For,
    RangeFor,
    While,
    Do,
    Switch,
    Case,
    Default,
    Label,
    Goto,
    Break,
    Continue,
    Return,
    Null,
    OtherStatement,

    Name,
    Member,
    This,
    Literal,
    Character,
    String,
    Imaginary,
    Parentheses,
    /// A conversion or other node that the user did not write.
    Implicit,
    Cast,
    Unary(Unary),
    Binary(Binary),
    /// With its operator, for a compound assignment.
    Assign(Option<Binary>),
    Conditional,
    Subscript,
    Call,
    /// `sizeof` or `alignof`.
    Sizeof,
    Braces,
    CompoundLiteral,
    Lambda,
    New,
    Delete,
    StatementExpression,
    OtherExpression,

    /// An attribute, or anything else that needs no attention.
    Other,
    /// What no device can run, by the name that a message gives it.
    HostOnly(&'static str),
    /// Nested more deeply than rex follows.
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    /// `++` or `--`, with what it adds.
    Step {
        by: i8,
        prefix: bool,
    },
    Address,
    Dereference,
    Not,
    /// `__real__` or `__imag__`.
    Part,
    Extension,
    Arithmetic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessEqual,
    GreaterEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
    Comma,
    Other,
}

/// An entity, however many times it is declared.
#[derive(Debug, Default)]
pub struct Decl {
    pub kind: DeclKind,
    /// Empty when it has none.
    pub name: String,
    /// For a typedef or an enumeration, the underlying type.
    pub ty: TypeId,
    /// Where the user's code first declares it. `None` if a system header does.
    pub at: Option<usize>,
    /// Where it, or the template that it comes from, is defined; failing that, declared.
    pub place: Option<usize>,
    /// The function, record, enumeration or namespace that it belongs to.
    pub parent: Option<DeclId>,
    /// The template, or member of one, that it comes from.
    pub pattern: Option<DeclId>,
    /// Its declarations in the user's code.
    pub nodes: Vec<NodeId>,
    pub definition: Option<NodeId>,
    /// Its definition or a field's initializer, if that is a template's with the arguments filled in.
    pub instantiated: Option<NodeId>,
    /// What a `using` declaration names.
    pub targets: Vec<DeclId>,
    pub external: bool,
    /// A variable with static storage duration, or a static member function.
    pub is_static: bool,
    pub thread_local: bool,
    pub is_virtual: bool,
    pub is_const_method: bool,
    pub is_defaulted: bool,
    /// The type of a lambda of the user's.
    pub is_closure: bool,
    /// A function of the user's with the attribute `annotate`.
    pub is_annotated: bool,
    /// For a typedef or function of the user's: clang's name for its type, without any typedefs.
    pub spelling: String,
    /// For a field: where it starts, in bits.
    pub offset: u64,
    pub bit_field: bool,
    pub is_mutable: bool,
    pub record: Option<Box<RecordLayout>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeclKind {
    Variable,
    Parameter,
    Field,
    Function,
    Method,
    /// A constructor, destructor or assignment operator, which C++ calls without being told to.
    SpecialMember,
    FunctionTemplate,
    Typedef,
    Record,
    ClassTemplate,
    /// An alias template or a concept.
    OtherTemplate,
    TypeParameter,
    ValueParameter,
    /// One that stands for a template.
    TemplateParameter,
    Enum,
    Enumerator,
    Namespace,
    NamespaceAlias,
    /// `extern "C"`.
    Linkage,
    UsingDirective,
    Using,
    #[default]
    Other,
}

#[derive(Debug, Default)]
pub struct RecordLayout {
    /// Clang's name for it, with namespaces and template arguments.
    pub spelling: String,
    pub size: u64,
    pub alignment: u64,
    pub is_union: bool,
    /// No code runs when an object is made without arguments, copied or destroyed.
    pub is_plain: bool,
    pub fields: Vec<DeclId>,
    /// With their offsets in bytes.
    pub bases: Vec<(TypeId, u64)>,
    pub methods: Vec<DeclId>,
    pub template_arguments: Vec<TypeId>,
}

#[derive(Clone, Debug, Default)]
pub struct CType {
    pub shape: Shape,
    pub is_const: bool,
    pub is_volatile: bool,
    pub is_restrict: bool,
    /// A reference that is written `&&`.
    pub is_rvalue: bool,
    /// The typedef that it was written with.
    pub alias: Option<DeclId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    Void,
    Bool,
    Integer {
        name: &'static str,
        bytes: u8,
        signed: bool,
    },
    Real {
        bytes: u8,
    },
    Complex {
        bytes: u8,
    },
    Pointer(TypeId),
    Reference(TypeId),
    Array(TypeId, Length),
    Record(DeclId),
    Enum(DeclId),
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
        variadic: bool,
    },
    /// One that devices lack, by name.
    HostOnly(&'static str),
    /// None, or one that depends on a template parameter.
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Constant(u64),
    Variable,
    Unstated,
}

macro_rules! ids {
    ($($id:ident: $item:ident in $table:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub usize);

        impl Index<$id> for Ast {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.0]
            }
        }
    )*};
}

ids! {
    NodeId: Node in nodes;
    DeclId: Decl in decls;
    TypeId: CType in types;
}

impl Node {
    /// Its value, if the compiler knows it.
    pub fn answer(&self) -> Option<Constant> {
        self.value.map(Constant::Integer).or(self.other_value)
    }
}

impl NodeKind {
    pub fn is_expression(self) -> bool {
        use NodeKind::*;
        matches!(
            self,
            Name | Member
                | This
                | Literal
                | Character
                | String
                | Imaginary
                | Parentheses
                | Implicit
                | Cast
                | Unary(_)
                | Binary(_)
                | Assign(_)
                | Conditional
                | Subscript
                | Call
                | Sizeof
                | Braces
                | CompoundLiteral
                | Lambda
                | New
                | Delete
                | StatementExpression
                | OtherExpression
        )
    }

    pub fn is_loop(self) -> bool {
        matches!(self, NodeKind::For | NodeKind::RangeFor | NodeKind::While | NodeKind::Do)
    }
}

impl DeclKind {
    pub fn is_variable(self) -> bool {
        matches!(self, DeclKind::Variable | DeclKind::Parameter)
    }

    pub fn is_function(self) -> bool {
        use DeclKind::*;
        matches!(self, Function | Method | SpecialMember | FunctionTemplate)
    }

    pub fn is_class(self) -> bool {
        matches!(self, DeclKind::Record | DeclKind::ClassTemplate)
    }
}

impl Shape {
    pub fn is_integer(&self) -> bool {
        matches!(self, Shape::Bool | Shape::Integer { .. } | Shape::Enum(_))
    }

    pub fn is_arithmetic(&self) -> bool {
        self.is_integer() || matches!(self, Shape::Real { .. } | Shape::Complex { .. })
    }
}
