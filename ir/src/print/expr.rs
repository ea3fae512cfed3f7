//! Expressions.

use super::{Named, Printer, list};
use crate::{
    BinaryOp, Element, Expr, ExprKind, Fragment, LoopControl, LoopTest, Subscript, SymbolId, Type,
    UnaryOp,
};

impl Printer<'_> {
    pub(super) fn name(&self, id: SymbolId) -> String {
        self.note(Named::Symbol(id));
        self.unit[id].name.clone()
    }

    pub(super) fn expr(&self, expr: &Expr) -> String {
        let call = |name: &str, arguments: &[Option<Expr>]| {
            let given = arguments.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
            let argument = |it: &Option<Expr>| it.as_ref().map_or("_".into(), |it| self.expr(it));
            format!("{name}({})", list(arguments[..given].iter().map(argument)))
        };
        match &expr.kind {
            ExprKind::Integer(value) if expr.ty == Type::INT => value.to_string(),
            ExprKind::Integer(value) => format!("{value}_{}", self.ty(&expr.ty)),
            ExprKind::Real(digits) => format!("{digits}_{}", self.ty(&expr.ty)),
            ExprKind::Logical(value) => value.to_string(),
            ExprKind::Character(bytes) => format!("\"{}\"", bytes.escape_ascii()),
            ExprKind::Variable(id) => self.name(*id),
            ExprKind::Index { base, subscripts } => {
                let base = self.expr(base);
                format!("{base}[{}]", list(subscripts.iter().map(|it| self.subscript(it))))
            }
            ExprKind::Member { base, field } => self.member(base, *field),
            ExprKind::Substring { base, first, last } => {
                let (first, last) = (first.as_deref(), last.as_deref());
                format!("{}({}:{})", self.expr(base), self.optional(first), self.optional(last))
            }
            ExprKind::Unary(UnaryOp::Negate, operand) => format!("-{}", self.operand(operand, 9)),
            ExprKind::Unary(UnaryOp::Not, operand) => format!("!{}", self.operand(operand, 9)),
            ExprKind::Binary(operator, left, right) => {
                let (sign, level) = binary(*operator);
                let left = self.operand(left, level + u8::from(*operator == BinaryOp::Power));
                format!("{left} {sign} {}", self.operand(right, level + 1))
            }
            ExprKind::Parentheses(inner) => format!("({})", self.expr(inner)),
            ExprKind::Convert(inner) => {
                format!("{}({})", self.ty(expr.ty.element()), self.expr(inner))
            }
            ExprKind::Call { procedure, arguments } => {
                self.note(Named::Procedure(*procedure));
                call(&self.procedure_name(*procedure), arguments)
            }
            ExprKind::Intrinsic { intrinsic, arguments } => {
                // Its `kind` argument is gone, and shows only in its type.
                let first = arguments.iter().flatten().next().map(|it| it.ty.element());
                match expr.ty.element() {
                    ty if first == Some(ty) || *ty == Type::Void => {
                        call(intrinsic.name(), arguments)
                    }
                    ty => call(&format!("{}<{}>", intrinsic.name(), self.ty(ty)), arguments),
                }
            }
            ExprKind::Api { name, arguments } => format!("{name}({})", self.exprs(arguments)),
            ExprKind::Constructor(elements) => format!("[{}]", self.elements(elements)),
            ExprKind::Structure(values) => format!("{}({})", self.ty(&expr.ty), self.exprs(values)),
            ExprKind::Text(fragment) => self.fragment(fragment),
            ExprKind::TeamWide(inner) => format!("team_wide({})", self.expr(inner)),
            ExprKind::ReadOnly(inner) => format!("read_only({})", self.expr(inner)),
            ExprKind::Host => expr.spelling.clone().unwrap_or("?".into()),
        }
    }

    pub(super) fn exprs<'e>(&self, all: impl IntoIterator<Item = &'e Expr>) -> String {
        list(all.into_iter().map(|expr| self.expr(expr)))
    }

    pub(super) fn optional(&self, expr: Option<&Expr>) -> String {
        expr.map(|expr| self.expr(expr)).unwrap_or_default()
    }

    pub(super) fn fragment(&self, fragment: &Fragment) -> String {
        fragment.uses.iter().for_each(|used| self.note(Named::Symbol(used.symbol)));
        fragment.text.to_string()
    }

    /// In parentheses, if its operator binds less tightly than those of `level`.
    fn operand(&self, expr: &Expr, level: u8) -> String {
        match expr.kind {
            ExprKind::Binary(operator, ..) if binary(operator).1 < level => {
                format!("({})", self.expr(expr))
            }
            _ => self.expr(expr),
        }
    }

    fn member(&self, base: &Expr, index: usize) -> String {
        let holder = if let Type::Pointer(target) = &base.ty { target } else { &base.ty };
        let base = self.expr(base);
        match holder.element() {
            Type::Record(id) if index < self.unit[*id].fields.len() => {
                let (record, field) = (&self.unit[*id].name, &self.unit[*id].fields[index]);
                self.note(Named::Field(format!("{record}.{}", self.field(field))));
                format!("{base}.{}", field.name)
            }
            Type::Complex { .. } => format!("{base}.{}", if index == 0 { "re" } else { "im" }),
            _ => format!("{base}.{index}"),
        }
    }

    fn subscript(&self, subscript: &Subscript) -> String {
        let (lower, sign, end, stride) = match subscript {
            Subscript::Index(index) => return self.expr(index),
            Subscript::Triplet { lower, upper, stride } => (lower, ":", upper, stride),
            Subscript::Counted { lower, length, stride } => (lower, ":+", length, stride),
        };
        let [lower, end] = [lower, end].map(|it| self.optional(it.as_ref()));
        let stride = stride.as_ref().map(|stride| format!(":{}", self.expr(stride)));
        format!("{lower}{sign}{end}{}", stride.unwrap_or_default())
    }

    fn elements(&self, elements: &[Element]) -> String {
        list(elements.iter().map(|element| match element {
            Element::Value(value) => self.expr(value),
            Element::Repeat { control, elements } => {
                format!("({} for {})", self.elements(elements), self.control(control))
            }
        }))
    }

    pub(super) fn control(&self, control: &LoopControl) -> String {
        let test = match control.test {
            LoopTest::Less => "while <",
            LoopTest::LessEqual => "while <=",
            LoopTest::Greater => "while >",
            LoopTest::GreaterEqual => "while >=",
            LoopTest::NotEqual => "while !=",
            LoopTest::Through => "through",
        };
        let variable = self.name(control.variable);
        let [first, limit] = [&control.first, &control.limit].map(|it| self.expr(it));
        match control.step.as_integer() {
            Some(1) => format!("{variable} = {first} {test} {limit}"),
            _ => format!("{variable} = {first} {test} {limit} by {}", self.expr(&control.step)),
        }
    }
}

/// Its sign, and how tightly it binds.
fn binary(operator: BinaryOp) -> (&'static str, u8) {
    match operator {
        BinaryOp::Equivalent => ("eqv", 1),
        BinaryOp::NotEquivalent => ("neqv", 1),
        BinaryOp::Or => ("||", 2),
        BinaryOp::And => ("&&", 3),
        BinaryOp::Equal => ("==", 4),
        BinaryOp::NotEqual => ("!=", 4),
        BinaryOp::Less => ("<", 4),
        BinaryOp::LessEqual => ("<=", 4),
        BinaryOp::Greater => (">", 4),
        BinaryOp::GreaterEqual => (">=", 4),
        BinaryOp::Concatenate => ("++", 5),
        BinaryOp::Add => ("+", 6),
        BinaryOp::Subtract => ("-", 6),
        BinaryOp::Multiply => ("*", 7),
        BinaryOp::Divide => ("/", 7),
        BinaryOp::Power => ("**", 8),
    }
}
