//! Expressions. `Display` spells one as free-form source, with macros expanded.

use rex_ir::Span;

use super::TypeSpec;

#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    /// In lower case, for comparing.
    pub key: String,
    pub span: Span,
    /// The user's spelling, where it differs from the key.
    spelling: Option<Box<str>>,
}

impl Name {
    pub fn new(text: &str, span: Span) -> Self {
        let key = text.to_ascii_lowercase();
        Self { spelling: (key != text).then(|| text.into()), key, span }
    }

    /// The name in the user's case.
    pub fn text(&self) -> &str {
        self.spelling.as_deref().unwrap_or(&self.key)
    }
}

pub type Label = u32;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// The `kind` of a literal is an `Integer` or a `Name`.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Integer {
        value: i128,
        kind: Option<Box<Expr>>,
    },
    /// `text` is in lower case, with any exponent letter (`e`, `d` or `q`) and without the kind.
    Real {
        text: String,
        kind: Option<Box<Expr>>,
    },
    /// A binary, octal or hexadecimal literal.
    Boz(u128),
    Logical {
        value: bool,
        kind: Option<Box<Expr>>,
    },
    Character {
        value: Vec<u8>,
        kind: Option<Box<Expr>>,
    },
    Hollerith(Vec<u8>),
    Complex(Box<Expr>, Box<Expr>),
    Name(Name),
    /// An array element or section, a substring, a function reference or a structure constructor.
    Apply {
        base: Box<Expr>,
        arguments: Vec<Argument>,
    },
    Member {
        base: Box<Expr>,
        name: Name,
    },
    /// `base[...]`, on a coarray.
    Coindex {
        base: Box<Expr>,
        arguments: Vec<Argument>,
    },
    Paren(Box<Expr>),
    Unary {
        operator: Operator,
        operand: Box<Expr>,
    },
    Binary {
        operator: Operator,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Constructor {
        ty: Option<Box<TypeSpec>>,
        items: Vec<Expr>,
    },
    /// Only as an item of an array constructor, an input or output list, or a `data` statement.
    ImpliedDo {
        items: Vec<Expr>,
        control: Box<DoControl>,
    },
}

/// An actual argument or a subscript. `%val(x)` and `%ref(x)` are `Apply` of the names `%val`
/// and `%ref`.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    pub keyword: Option<Name>,
    pub value: ArgumentValue,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArgumentValue {
    Expr(Expr),
    Range(Box<Triplet>),
    Star,
    /// An alternate return.
    Label(Label),
}

/// `lower:upper:stride`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Triplet {
    pub lower: Option<Expr>,
    pub upper: Option<Expr>,
    pub stride: Option<Expr>,
}

/// `variable = first, last, step`, or the same with colons in a concurrent header.
#[derive(Clone, Debug, PartialEq)]
pub struct DoControl {
    pub variable: Name,
    pub first: Expr,
    pub last: Expr,
    pub step: Option<Expr>,
}

/// `Add` and `Subtract` are also unary. `.xor.` is `NotEquivalent`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    Power,
    Multiply,
    Divide,
    Add,
    Subtract,
    Concatenate,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Not,
    And,
    Or,
    Equivalent,
    NotEquivalent,
    /// In lower case, without its dots.
    Defined(String),
}

impl Expr {
    pub fn new(kind: ExprKind, span: Span) -> Self {
        Self { kind, span }
    }

    pub fn as_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Name(name) => Some(name),
            _ => None,
        }
    }
}

impl From<Name> for Expr {
    fn from(name: Name) -> Self {
        Self { span: name.span, kind: ExprKind::Name(name) }
    }
}

impl Argument {
    pub fn as_expr(&self) -> Option<&Expr> {
        match &self.value {
            ArgumentValue::Expr(value) => Some(value),
            _ => None,
        }
    }
}
