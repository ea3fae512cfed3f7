//! Scalar expressions, with only the parentheses that C++ or the user asks for.

use rex_ir::Intrinsic::{Lbound, Len, LenTrim, Size, Ubound};
use rex_ir::{BinaryOp, Expr, ExprKind, Type, UnaryOp};

use crate::cuda::Printer;
use crate::cuda::code::literal::{escaped, real};
use crate::writer::{SOFT, call, group, untraced};

/// C++'s levels, from the loosest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precedence {
    Conditional,
    Or,
    And,
    Comparison,
    Additive,
    Multiplicative,
    Unary,
    Postfix,
}

pub struct Code {
    pub text: String,
    precedence: Precedence,
}

impl Code {
    pub fn new(text: String, precedence: Precedence) -> Self {
        Self { text, precedence }
    }

    pub fn postfix(text: String) -> Self {
        Self::new(text, Precedence::Postfix)
    }

    /// Its text, for a place that needs at least `precedence`.
    pub fn at(self, precedence: Precedence) -> String {
        match self.precedence {
            own if own < precedence => format!("({})", group(&self.text)),
            Precedence::Postfix | Precedence::Unary => self.text,
            _ => group(&self.text),
        }
    }

    pub fn infix(left: Code, operator: &str, right: Code, precedence: Precedence) -> Self {
        let tighter = match precedence {
            // Compilers warn about `a && b || c`, and about `a < b == c`.
            Precedence::Conditional | Precedence::Or | Precedence::And => Precedence::Comparison,
            Precedence::Comparison => Precedence::Additive,
            Precedence::Additive => Precedence::Multiplicative,
            _ => Precedence::Unary,
        };
        let chained = left.precedence == precedence && precedence != Precedence::Comparison;
        let left = if chained { left.text } else { left.at(tighter) };
        Self::new(format!("{left} {operator}{SOFT}{}", right.at(tighter)), precedence)
    }
}

fn operator(op: BinaryOp) -> (&'static str, Precedence) {
    match op {
        BinaryOp::Add | BinaryOp::Concatenate => ("+", Precedence::Additive),
        BinaryOp::Subtract => ("-", Precedence::Additive),
        BinaryOp::Multiply | BinaryOp::Power => ("*", Precedence::Multiplicative),
        BinaryOp::Divide => ("/", Precedence::Multiplicative),
        BinaryOp::Equal | BinaryOp::Equivalent => ("==", Precedence::Comparison),
        BinaryOp::NotEqual | BinaryOp::NotEquivalent => ("!=", Precedence::Comparison),
        BinaryOp::Less => ("<", Precedence::Comparison),
        BinaryOp::LessEqual => ("<=", Precedence::Comparison),
        BinaryOp::Greater => (">", Precedence::Comparison),
        BinaryOp::GreaterEqual => (">=", Precedence::Comparison),
        BinaryOp::And => ("&&", Precedence::And),
        BinaryOp::Or => ("||", Precedence::Or),
    }
}

impl Printer<'_> {
    /// An expression that stands alone, or as an argument. An array is printed as a view.
    pub fn expr(&self, expr: &Expr) -> String {
        self.code(expr).at(Precedence::Conditional)
    }

    /// An expression that can stand next to any binary operator.
    pub fn operand(&self, expr: &Expr) -> String {
        self.code(expr).at(Precedence::Unary)
    }

    /// An expression that a `.` can follow.
    pub fn object(&self, expr: &Expr) -> String {
        self.code(expr).at(Precedence::Postfix)
    }

    /// An integer in a place that takes any kind.
    pub fn index(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Integer(value) => self.integer(*value, &Type::INT).text,
            ExprKind::Convert(inner) if widens(&inner.ty, &expr.ty) => self.index(inner),
            ExprKind::Intrinsic {
                intrinsic: asked @ (Size | Lbound | Ubound | Len | LenTrim),
                arguments,
            } => self.intrinsic(*asked, arguments, &Type::LONG).text,
            _ => self.expr(expr),
        }
    }

    pub fn code(&self, expr: &Expr) -> Code {
        match &expr.kind {
            ExprKind::Integer(value) => self.integer(*value, &expr.ty),
            ExprKind::Real(digits) => real(digits, part_bytes(&expr.ty)),
            ExprKind::Logical(value) => Code::postfix(value.to_string()),
            ExprKind::Character(bytes) => Code::postfix(format!("\"{}\"", escaped(bytes))),
            ExprKind::Variable(_)
            | ExprKind::Index { .. }
            | ExprKind::Member { .. }
            | ExprKind::Substring { .. } => self.designator(expr),
            ExprKind::ReadOnly(data) => Code::postfix(call("rex::ldg", [self.expr(data)])),
            ExprKind::Unary(op, operand) => self.narrowed(&expr.ty, self.unary(*op, operand)),
            ExprKind::Binary(BinaryOp::Power, base, exponent) => self.power(base, exponent),
            ExprKind::Binary(op, left, right) => {
                self.narrowed(&expr.ty, self.binary(*op, left, right))
            }
            ExprKind::Parentheses(inner) => Code::postfix(format!("({})", self.expr(inner))),
            ExprKind::Convert(inner) => self.convert(inner, &expr.ty),
            ExprKind::Call { procedure, arguments } => self.call(*procedure, arguments),
            ExprKind::Intrinsic { intrinsic, arguments } => {
                self.intrinsic(*intrinsic, arguments, &expr.ty)
            }
            ExprKind::Api { name, arguments } => {
                Code::postfix(call(name, arguments.iter().map(|each| self.expr(each))))
            }
            ExprKind::Constructor(_) => Code::postfix(self.initializer(&expr.ty, expr)),
            ExprKind::Structure(_) => {
                Code::postfix(self.type_name(&expr.ty) + &self.initializer(&expr.ty, expr))
            }
            ExprKind::Text(fragment) => verbatim(self.fragment(fragment)),
            ExprKind::TeamWide(inner) => Code::postfix(self.team_wide(inner)),
            ExprKind::Host => verbatim(expr.spelling.clone().unwrap_or_default()),
        }
    }

    fn unary(&self, op: UnaryOp, operand: &Expr) -> Code {
        let code = self.code(operand);
        if op == UnaryOp::Not {
            return Code::new(format!("!{}", code.at(Precedence::Unary)), Precedence::Unary);
        }
        // The sign of a product or quotient can go on its first factor.
        let precedence = match code.precedence {
            Precedence::Multiplicative => Precedence::Multiplicative,
            _ => Precedence::Unary,
        };
        if code.text.starts_with('-') || code.precedence < precedence {
            return Code::new(format!("-({})", group(&code.text)), Precedence::Unary);
        }
        let text = code.at(precedence);
        Code::new(format!("-{text}"), precedence)
    }

    fn binary(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Code {
        let (text, precedence) = operator(op);
        if matches!(left.ty, Type::Character { .. }) {
            let order = Code::postfix(call("rex::compare", [self.expr(left), self.expr(right)]));
            return Code::infix(order, text, Code::postfix("0".into()), precedence);
        }
        let mut first = self.beside(left, right);
        // Compilers warn about `!a == b`.
        if precedence == Precedence::Comparison && first.text.starts_with('!') {
            first = Code::postfix(format!("({})", first.text));
        }
        Code::infix(first, text, self.beside(right, left), precedence)
    }

    /// An operand, without a conversion that C++ makes by itself next to `other`.
    fn beside(&self, operand: &Expr, other: &Expr) -> Code {
        let other_is_typed = !matches!(other.kind, ExprKind::Convert(_) | ExprKind::Integer(_));
        match &operand.kind {
            ExprKind::Integer(value) if other_is_typed && other.ty == Type::LONG => {
                self.integer(*value, &Type::INT)
            }
            ExprKind::Convert(inner) if other_is_typed && other.ty == operand.ty => {
                let to_real =
                    matches!((&inner.ty, &other.ty), (Type::Integer { .. }, Type::Real { .. }));
                self.code(if to_real || widens(&inner.ty, &other.ty) { inner } else { operand })
            }
            _ => self.code(operand),
        }
    }

    fn power(&self, base: &Expr, exponent: &Expr) -> Code {
        let exact = exponent.as_real(self.unit).filter(|it| rex_ir::EXACT_EXPONENTS.contains(it));
        if let (Type::Real { .. }, Type::Real { .. }, Some(whole)) = (&base.ty, &exponent.ty, exact)
        {
            return Code::postfix(call("rex::power", [self.expr(base), whole.to_string()]));
        }
        let function = match (&base.ty, &exponent.ty) {
            (Type::Real { bytes: 4 }, Type::Real { .. }) => "powf",
            (Type::Real { .. }, Type::Real { .. }) => "pow",
            _ => "rex::power",
        };
        Code::postfix(call(function, [self.expr(base), self.index(exponent)]))
    }

    /// Undoes C++'s promotion of small integers.
    pub fn narrowed(&self, ty: &Type, code: Code) -> Code {
        match ty {
            Type::Integer { bytes: 1 | 2, .. } => self.cast(ty, &code.text),
            _ => code,
        }
    }

    pub fn cast(&self, ty: &Type, value: &str) -> Code {
        let name = self.type_name(ty);
        // The name of a cast in the form of a call must be one word.
        let head = match ty {
            Type::Integer { signed: false, bytes } if *bytes != 4 => format!("static_cast<{name}>"),
            Type::Pointer(_) | Type::Vector { .. } => format!("static_cast<{name}>"),
            _ => name,
        };
        Code::postfix(call(&head, [value]))
    }

    pub fn convert(&self, value: &Expr, to: &Type) -> Code {
        match (&value.ty, to, &value.kind) {
            (from, to, _) if from == to => self.code(value),
            (Type::Character { .. }, ..) => self.code(value),
            (Type::Logical { bytes: from }, Type::Logical { bytes }, _) if from < bytes => {
                self.code(value)
            }
            (_, Type::Real { bytes }, ExprKind::Integer(whole)) => real(&whole.to_string(), *bytes),
            (Type::Complex { .. }, Type::Complex { .. }, _) => self.cast(to, &self.expr(value)),
            (Type::Complex { bytes }, ..) => {
                let part = format!("{}.re", self.object(value));
                if *to == (Type::Real { bytes: *bytes }) {
                    return Code::postfix(part);
                }
                self.cast(to, &part)
            }
            (Type::Record(_), Type::Record(_), _) => {
                let head = format!("rex::as<{}>", self.type_name(to));
                Code::postfix(call(&head, [self.expr(value)]))
            }
            _ => self.cast(to, &self.expr(value)),
        }
    }
}

pub fn widens(from: &Type, to: &Type) -> bool {
    match (from, to) {
        (
            Type::Integer { bytes: from, signed: true },
            Type::Integer { bytes: to, signed: true },
        ) => from <= to,
        _ => false,
    }
}

/// The size of a real number, or of one part of a complex one.
pub fn part_bytes(ty: &Type) -> u8 {
    match ty.element() {
        Type::Real { bytes } | Type::Complex { bytes } => *bytes,
        _ => 8,
    }
}

fn verbatim(text: String) -> Code {
    let is_word = untraced(&text).chars().all(|each| each.is_ascii_alphanumeric() || each == '_');
    Code::new(text, if is_word { Precedence::Postfix } else { Precedence::Conditional })
}
