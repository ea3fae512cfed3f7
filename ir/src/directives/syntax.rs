//! Expressions and list items as a directive spells them, before names are resolved.

use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The expression in its own language.
    pub text: String,
}

/// List items have structure. The inside of any other expression is the base language's business.
#[derive(Clone, Debug, PartialEq)]
pub enum ExprKind {
    /// Qualified in C++, and in lower case in Fortran.
    Name(String),
    /// `a[i]`, `a[l:n]`, or Fortran's `a(i, l:u)`, which may also be a call. C's `*p` is `p[0]`.
    Index {
        base: Box<Expr>,
        subscripts: Vec<Subscript>,
    },
    /// `a.b`, `a->b` or `a%b`.
    Member {
        base: Box<Expr>,
        name: String,
    },
    /// Fortran's `/name/`.
    CommonBlock(String),
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Subscript {
    Index(Expr),
    /// `second` is a length in C and C++, and an upper bound in Fortran.
    Section {
        lower: Option<Expr>,
        second: Option<Expr>,
        stride: Option<Expr>,
    },
}
