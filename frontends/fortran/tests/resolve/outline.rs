//! A one-line notation for typed code, which shows its structure and conversions.

use rex_ir::{Bound, Element, Expr, ExprKind, LoopControl, Stmt, StmtKind, Subscript, Type, Unit};

pub fn ty(of: &Type) -> String {
    let bound = |bound: &Bound| match bound {
        Bound::Constant(value) => value.to_string(),
        Bound::OnEntry(value) => value.spelling.clone().unwrap_or("entry".into()),
        Bound::Carried => "?".into(),
        Bound::Unknown => "*".into(),
    };
    match of {
        Type::Integer { bytes, .. } => format!("i{bytes}"),
        Type::Real { bytes } => format!("r{bytes}"),
        Type::Complex { bytes } => format!("c{bytes}"),
        Type::Logical { bytes } => format!("l{bytes}"),
        Type::Character { length } => format!("char*{}", bound(length)),
        Type::Array(array) => {
            let dimensions =
                list(&array.dimensions, |d| format!("{}:{}", bound(&d.lower), bound(&d.upper)));
            format!("{}({dimensions})", ty(&array.element))
        }
        other => format!("{other:?}"),
    }
}

fn list<T>(items: &[T], each: impl Fn(&T) -> String) -> String {
    items.iter().map(each).collect::<Vec<_>>().join(", ")
}

pub fn expr(unit: &Unit, of: &Expr) -> String {
    let show = |inner: &Expr| expr(unit, inner);
    let maybe = |inner: &Option<Expr>| inner.as_ref().map_or("_".into(), show);
    match &of.kind {
        ExprKind::Integer(value) => value.to_string(),
        ExprKind::Real(digits) => format!("{digits}_{}", ty(&of.ty)),
        ExprKind::Logical(truth) => truth.to_string(),
        ExprKind::Character(text) => format!("'{}'", String::from_utf8_lossy(text)),
        ExprKind::Variable(symbol) => unit[*symbol].name.clone(),
        ExprKind::Index { base, subscripts } => {
            let subscripts = list(subscripts, |subscript| match subscript {
                Subscript::Index(index) => show(index),
                Subscript::Triplet { lower, upper, .. } => {
                    format!("{}:{}", maybe(lower), maybe(upper))
                }
                other => format!("{other:?}"),
            });
            format!("{}[{subscripts}]", show(base))
        }
        ExprKind::Member { base, field } => format!("{}.{field}", show(base)),
        ExprKind::Unary(operator, operand) => format!("{operator:?}({})", show(operand)),
        ExprKind::Binary(operator, a, b) => format!("{operator:?}({}, {})", show(a), show(b)),
        ExprKind::Parentheses(inner) => format!("({})", show(inner)),
        ExprKind::Convert(inner) => format!("{}({})", ty(of.ty.element()), show(inner)),
        ExprKind::Call { procedure, arguments } => {
            format!("{}({})", unit[*procedure].name, list(arguments, maybe))
        }
        ExprKind::Intrinsic { intrinsic, arguments } => {
            format!("{}({})", intrinsic.name(), list(arguments, maybe))
        }
        ExprKind::Api { name, arguments } => format!("{name}({})", list(arguments, show)),
        ExprKind::Constructor(elements) => {
            format!("[{}]", list(elements, |each| element(unit, each)))
        }
        ExprKind::Structure(values) => format!("{{{}}}", list(values, show)),
        ExprKind::Host => format!("host`{}`", of.spelling.as_deref().unwrap_or_default()),
        other => format!("{other:?}"),
    }
}

fn element(unit: &Unit, of: &Element) -> String {
    match of {
        Element::Value(value) => expr(unit, value),
        Element::Repeat { control: each, elements } => {
            format!("({}, {})", list(elements, |inner| element(unit, inner)), control(unit, each))
        }
    }
}

fn control(unit: &Unit, of: &LoopControl) -> String {
    let [first, limit, step] = [&of.first, &of.limit, &of.step].map(|part| expr(unit, part));
    format!("{}={first},{limit},{step}", unit[of.variable].name)
}

pub fn block(unit: &Unit, body: &[Stmt]) -> String {
    body.iter().map(|each| stmt(unit, each)).collect::<Vec<_>>().join("; ")
}

fn stmt(unit: &Unit, of: &Stmt) -> String {
    let values = list(&of.exprs(), |value| expr(unit, value));
    let heading = match &of.kind {
        StmtKind::Assign { target, value } => {
            format!("{} = {}", expr(unit, target), expr(unit, value))
        }
        StmtKind::Declare { symbol, .. } => {
            format!("{} {} {values}", ty(&unit[*symbol].ty), unit[*symbol].name)
        }
        StmtKind::Loop(nest) => format!("do {}", control(unit, &nest.control)),
        StmtKind::Evaluate(_) => values,
        StmtKind::Comment(text) => format!("!{}", text.trim()),
        StmtKind::Label(name) => format!("{name}:"),
        StmtKind::Goto(name) => format!("goto {name}"),
        other => {
            let variant: String =
                format!("{other:?}").chars().take_while(char::is_ascii_alphabetic).collect();
            format!("{} {values}", variant.to_lowercase())
        }
    };
    let blocks = of.blocks().into_iter().filter(|inner| !inner.is_empty());
    blocks.fold(heading.trim_end().to_owned(), |text, inner| {
        format!("{text} {{{}}}", block(unit, inner))
    })
}
