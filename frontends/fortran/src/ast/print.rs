//! Spells expressions as free-form source. The tree keeps parentheses, so none are added.

use std::fmt::{Display, Formatter, Result};

use super::{
    Argument, ArgumentValue, DoControl, Expr, ExprKind, Kind, Length, Name, Operator, TypeKind,
    TypeSpec,
};

struct List<'a, T>(&'a [T]);

impl<T: Display> Display for List<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// An optional part, between the texts that come and go with it.
struct Part<'a, T>(&'static str, &'a Option<T>, &'static str);

impl<T: Display> Display for Part<'_, T> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        let Part(before, part, after) = self;
        part.as_ref().map_or(Ok(()), |part| write!(f, "{before}{part}{after}"))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(self.text())
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match &self.kind {
            ExprKind::Integer { value, kind } => write!(f, "{value}{}", Part("_", kind, "")),
            ExprKind::Real { text, kind } => write!(f, "{text}{}", Part("_", kind, "")),
            ExprKind::Boz(value) => write!(f, "z'{value:x}'"),
            ExprKind::Logical { value, kind } => write!(f, ".{value}.{}", Part("_", kind, "")),
            ExprKind::Character { value, kind } => {
                let text = String::from_utf8_lossy(value).replace('\'', "''");
                write!(f, "{}'{text}'", Part("", kind, "_"))
            }
            ExprKind::Hollerith(text) => {
                write!(f, "{}h{}", text.len(), String::from_utf8_lossy(text))
            }
            ExprKind::Complex(real, imaginary) => write!(f, "({real}, {imaginary})"),
            ExprKind::Name(name) => name.fmt(f),
            ExprKind::Apply { base, arguments } => write!(f, "{base}({})", List(arguments)),
            ExprKind::Member { base, name } => write!(f, "{base}%{name}"),
            ExprKind::Coindex { base, arguments } => write!(f, "{base}[{}]", List(arguments)),
            ExprKind::Paren(inner) => write!(f, "({inner})"),
            ExprKind::Unary { operator: sign @ (Operator::Add | Operator::Subtract), operand } => {
                write!(f, "{sign}{operand}")
            }
            ExprKind::Unary { operator, operand } => write!(f, "{operator} {operand}"),
            ExprKind::Binary { operator, left, right } => write!(f, "{left} {operator} {right}"),
            ExprKind::Constructor { ty, items } => {
                write!(f, "[{}{}]", Part("", ty, " :: "), List(items))
            }
            ExprKind::ImpliedDo { items, control } => write!(f, "({}, {control})", List(items)),
        }
    }
}

impl Display for DoControl {
    fn fmt(&self, f: &mut Formatter) -> Result {
        write!(f, "{} = {}, {}{}", self.variable, self.first, self.last, Part(", ", &self.step, ""))
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter) -> Result {
        Part("", &self.keyword, "=").fmt(f)?;
        match &self.value {
            ArgumentValue::Expr(value) => value.fmt(f),
            ArgumentValue::Range(range) => {
                let (lower, upper) = (Part("", &range.lower, ""), Part("", &range.upper, ""));
                write!(f, "{lower}:{upper}{}", Part(":", &range.stride, ""))
            }
            ArgumentValue::Star => f.write_str("*"),
            ArgumentValue::Label(label) => write!(f, "*{label}"),
        }
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter) -> Result {
        f.write_str(match self {
            Operator::Power => "**",
            Operator::Multiply => "*",
            Operator::Divide => "/",
            Operator::Add => "+",
            Operator::Subtract => "-",
            Operator::Concatenate => "//",
            Operator::Equal => "==",
            Operator::NotEqual => "/=",
            Operator::Less => "<",
            Operator::LessEqual => "<=",
            Operator::Greater => ">",
            Operator::GreaterEqual => ">=",
            Operator::Not => ".not.",
            Operator::And => ".and.",
            Operator::Or => ".or.",
            Operator::Equivalent => ".eqv.",
            Operator::NotEquivalent => ".neqv.",
            Operator::Defined(name) => return write!(f, ".{name}."),
        })
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Kind::Default => Ok(()),
            Kind::Value(value) => write!(f, "({value})"),
            Kind::Bytes(bytes) => write!(f, "*{bytes}"),
        }
    }
}

impl Display for Length {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match self {
            Length::Value(value) => value.fmt(f),
            Length::Assumed => f.write_str("*"),
            Length::Deferred => f.write_str(":"),
        }
    }
}

/// A derived type is spelled as in an array constructor, without `type(...)`.
impl Display for TypeSpec {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match &self.kind {
            TypeKind::Integer(kind) => write!(f, "integer{kind}"),
            TypeKind::Real(kind) => write!(f, "real{kind}"),
            TypeKind::Complex(kind) => write!(f, "complex{kind}"),
            TypeKind::Logical(kind) => write!(f, "logical{kind}"),
            TypeKind::DoublePrecision => f.write_str("double precision"),
            TypeKind::DoubleComplex => f.write_str("double complex"),
            TypeKind::Character { length, kind: Kind::Value(kind) } => {
                write!(f, "character({}kind={kind})", Part("len=", length, ", "))
            }
            TypeKind::Character { length, .. } => {
                write!(f, "character{}", Part("(len=", length, ")"))
            }
            TypeKind::Derived { name, parameters, .. } if parameters.is_empty() => name.fmt(f),
            TypeKind::Derived { name, parameters, .. } => write!(f, "{name}({})", List(parameters)),
            TypeKind::Assumed => f.write_str("type(*)"),
            TypeKind::Unlimited => f.write_str("class(*)"),
            TypeKind::Procedure(interface) => write!(f, "procedure({})", Part("", interface, "")),
        }
    }
}
