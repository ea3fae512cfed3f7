//! Expressions.

use crate::{
    Flow, Intrinsic, LoopControl, Meaning, Pieces, ProcedureId, Span, Stmt, SymbolId, Type,
};

/// The real exponents whose powers take one operation, and so are as exact as the library's.
pub const EXACT_EXPONENTS: [f64; 3] = [2.0, 1.0, -1.0];

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    /// An [`Type::Array`] for an array-valued expression.
    pub ty: Type,
    pub span: Span,
    /// The expression in the host's language, valid where its construct stands. Frontends set it
    /// throughout clause arguments, and on the bounds and step of a loop that a directive governs.
    pub spelling: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    Integer(i128),
    /// Decimal digits with an optional `e` exponent, to be rounded once, to the expression's type.
    Real(String),
    Logical(bool),
    Character(Vec<u8>),
    Variable(SymbolId),
    /// An element or section of an array, of a vector, or of what a pointer points to.
    Index {
        base: Box<Expr>,
        subscripts: Vec<Subscript>,
    },
    /// A field, by its index in the record. `base` may be an array of records, or a
    /// [`Type::Pointer`] to one.
    Member {
        base: Box<Expr>,
        field: usize,
    },
    Substring {
        base: Box<Expr>,
        first: Option<Box<Expr>>,
        last: Option<Box<Expr>>,
    },
    Unary(UnaryOp, Box<Expr>),
    /// Both operands have the same element type, except for the integer exponent of a power.
    /// Either may be an array.
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The user's parentheses, which fix the order of evaluation and make a variable a value.
    Parentheses(Box<Expr>),
    /// Conversion to the element type of this expression, as assignment does it.
    Convert(Box<Expr>),
    /// Arguments are in the callee's order; an absent one is `None`.
    Call {
        procedure: ProcedureId,
        arguments: Vec<Option<Expr>>,
    },
    /// Arguments are in the standard's order, without `kind`; an absent one is `None`.
    Intrinsic {
        intrinsic: Intrinsic,
        arguments: Vec<Option<Expr>>,
    },
    /// A routine of the OpenMP API, by its name in C. Arguments are passed by value.
    Api {
        name: String,
        arguments: Vec<Expr>,
    },
    /// An array's elements in storage order. The expression's type gives the shape.
    Constructor(Vec<Element>),
    /// A record, with a value for each field.
    Structure(Vec<Expr>),
    Text(Box<Fragment>),
    /// The first thread of the block evaluates it, and every thread gets the value. Only
    /// lowering makes these.
    TeamWide(Box<Expr>),
    /// A scalar designator's value, or an array component's descriptor, in device memory that
    /// nothing writes while the kernel runs. Only lowering makes these.
    ReadOnly(Box<Expr>),
    /// An expression that only the host evaluates, known by its spelling alone.
    Host,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    /// One index, or an array of them.
    Index(Expr),
    /// A section `lower:upper:stride`.
    Triplet { lower: Option<Expr>, upper: Option<Expr>, stride: Option<Expr> },
    /// A section `lower:length:stride`.
    Counted { lower: Option<Expr>, length: Option<Expr>, stride: Option<Expr> },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Element {
    /// A scalar, or all the elements of an array.
    Value(Expr),
    /// An implied `do`, which declares its variable.
    Repeat { control: Box<LoopControl>, elements: Vec<Element> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Not,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Concatenate,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    And,
    Or,
    Equivalent,
    NotEquivalent,
}

/// The user's own text, with what it does.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fragment {
    pub text: Pieces,
    /// Every use of a variable that is declared outside the fragment.
    pub uses: Vec<Use>,
    /// Those of them that only reach a number behind a stored pointer.
    pub indirect: Vec<Indirect>,
    /// Those of them, by index, that stand for the element in a statement which only updates it,
    /// each with the update's [`crate::AtomicOperator::combiner`].
    pub updates: Vec<(usize, crate::AtomicOperator)>,
    /// In a `critical` construct: the same statements as atomic updates, if each is one.
    pub atomics: Vec<crate::Atomic>,
    /// The order in which it reads and sets those that are scalars.
    pub flow: Vec<Flow>,
    /// It makes a pointer from something that is none, so it may reach more than `uses` say.
    pub makes_addresses: bool,
    /// It makes a number from a pointer, so the addresses that it gives away may go anywhere.
    pub hides_addresses: bool,
    /// It may cast `const` away, or treat storage as having another type.
    pub reinterprets: bool,
    pub calls: Vec<ProcedureId>,
    /// The routines of the OpenMP API that it calls.
    pub api_calls: Vec<String>,
    /// It calls a library routine that does more than compute a value, such as `printf`.
    pub has_effects: bool,
    /// It calls `malloc`.
    pub allocates: bool,
    /// The size of the arrays that it declares and keeps on the heap, beside that.
    pub heap_bytes: u64,
    /// What it does in detail, if all of that is known.
    pub model: Option<Box<Model>>,
    /// For statements that hold a `for` loop or stand beside a directive: the same code one
    /// statement at a time, with such loops as [`crate::StmtKind::Loop`]s. It can be printed in
    /// their place.
    pub parts: Vec<Stmt>,
    /// The same code, for a team's sequential code to run if the functions have team forms.
    pub team_calls: Option<Box<TeamCalls>>,
}

/// A typed tree that reads and writes what some text does, in an order that the text allows. It is
/// for analysis, and is never printed.
///
/// It has no text and no calls. It declares variables of its own, none of which holds an address,
/// and it stores no address: what goes through a local pointer or a reference names the data
/// itself. An element has one subscript, so `a[j][i]` is an element of an element. With
/// no subscript, it stands for all the rows of an array as one. Integer
/// operations have C's types, and so the unsigned ones wrap. A real constant keeps its spelling,
/// and the `max` or `min` of reals passes over a NaN.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub steps: Vec<Stmt>,
    /// For an expression: its value after those. An address is a pointer or a vector, with an
    /// integer added to it.
    pub value: Option<Expr>,
}

/// Text with some calls taken out of it, which a whole block can make before the rest runs.
#[derive(Clone, Debug, PartialEq)]
pub struct TeamCalls {
    pub calls: Vec<TeamCall>,
    /// It names their results. `None` if one call was all of a statement.
    pub rest: Option<Fragment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TeamCall {
    /// It is [`crate::Form::Offered`].
    pub procedure: ProcedureId,
    /// The call, under the name of the team form. Every thread can evaluate its arguments, and
    /// [`Fragment::calls`] has only what they call.
    pub text: Fragment,
    pub result: Option<SymbolId>,
    pub span: Span,
}

/// An element such as `s->a[i]`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Indirect {
    /// An index into [`Fragment::uses`].
    pub used: usize,
    /// If the last pointer on the way is a `restrict` field, a number that stands for that field.
    pub restricted: Option<usize>,
    /// Nothing writes it while the kernel runs. Only lowering sets this.
    pub read_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Use {
    pub symbol: SymbolId,
    /// What happens to the variable's own storage, with its elements and fields.
    pub access: Access,
    /// What happens to memory reached through pointers that the variable is or holds. Copying
    /// such a pointer is [`Access::Escape`].
    pub pointee: Access,
    pub span: Span,
}

/// Ordered by how much it rules out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Only its type, size or bounds matter.
    #[default]
    None,
    Read,
    /// Written, and perhaps read.
    Write,
    /// Its address goes where it is not followed, so anything may happen.
    Escape,
}

impl Fragment {
    /// The text of each of its `indirect` elements that a call can be put around.
    pub fn loads(&self) -> impl Iterator<Item = (&Indirect, &Pieces)> {
        self.text.parts().into_iter().filter_map(|(meaning, text)| match meaning {
            Meaning::Access { load } => Some((self.indirect.get((*load)?)?, text)),
            _ => None,
        })
    }
}

impl From<Fragment> for ExprKind {
    fn from(fragment: Fragment) -> Self {
        Self::Text(Box::new(fragment))
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        Self { kind, ty, span, spelling: None }
    }

    pub fn integer(value: i128, ty: Type, span: Span) -> Self {
        Self { spelling: Some(value.to_string()), ..Self::new(ExprKind::Integer(value), ty, span) }
    }

    /// The value of an integer literal. Frontends fold constant clause arguments and loop steps.
    pub fn as_integer(&self) -> Option<i128> {
        match &self.kind {
            ExprKind::Integer(value) => Some(*value),
            ExprKind::Parentheses(inner) => inner.as_integer(),
            _ => None,
        }
    }

    /// The value of a number that is written out or named, with any sign and conversion.
    pub fn as_real(&self, unit: &crate::Unit) -> Option<f64> {
        match &self.kind {
            ExprKind::Integer(value) => Some(*value as f64),
            ExprKind::Real(digits) => digits.parse().ok(),
            ExprKind::Parentheses(inner) => inner.as_real(unit),
            ExprKind::Convert(inner) if matches!(self.ty, Type::Real { .. }) => inner.as_real(unit),
            ExprKind::Unary(UnaryOp::Negate, inner) => Some(-inner.as_real(unit)?),
            ExprKind::Variable(id) => match &unit[*id].storage {
                crate::Storage::Constant(value) => value.as_real(unit),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn as_variable(&self) -> Option<SymbolId> {
        match self.kind {
            ExprKind::Variable(symbol) => Some(symbol),
            _ => None,
        }
    }

    /// Whether it is a section that skips along its array's first dimension, such as `a(i, :)`.
    pub fn is_strided_section(&self) -> bool {
        let ExprKind::Index { subscripts, .. } = &self.kind else { return false };
        let is_section = subscripts.iter().any(|it| matches!(it, Subscript::Triplet { .. }));
        match subscripts.first() {
            Some(Subscript::Triplet { stride, .. }) => {
                stride.as_ref().and_then(Expr::as_integer).is_some_and(|stride| stride != 1)
            }
            _ => is_section,
        }
    }

    /// The variable at the root of a designator such as `a(i)%b(:)`.
    pub fn root(&self) -> Option<SymbolId> {
        match &self.kind {
            ExprKind::Index { base, .. }
            | ExprKind::Member { base, .. }
            | ExprKind::Substring { base, .. }
            | ExprKind::ReadOnly(base) => base.root(),
            _ => self.as_variable(),
        }
    }
}
