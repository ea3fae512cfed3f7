//! `print` and `write` to the terminal.

use rex_ir::{Expr, ExprKind, Output, Span, StmtKind, Type};

use crate::ast::{self, ArgumentValue};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::Typer;
use crate::typing::fold::{Value, fold};
use crate::typing::types::{Category, character};

/// Standard error and standard output.
const TERMINAL_UNITS: [i128; 2] = [0, 6];

pub(super) fn write(
    typer: &mut Typer,
    control: &[ast::Argument],
    items: &[ast::Expr],
    span: Span,
) -> Result<StmtKind> {
    let (mut unit, mut format, mut advances) = (None, None, true);
    for (position, argument) in control.iter().enumerate() {
        match (argument.keyword.as_ref().map(|name| name.key.as_str()), position) {
            (Some("unit"), _) | (None, 0) => unit = Some(argument),
            (Some("fmt"), _) | (None, 1) => format = Some(argument),
            (Some("advance"), _) => advances = is_advancing(typer, argument)?,
            _ => {
                return Err(unsupported(
                    argument.span,
                    "in device code, `write` takes only a unit, a format and `advance`",
                )
                .help("remove this specifier"));
            }
        }
    }
    let is_terminal = unit.is_some_and(|unit| match &unit.value {
        ArgumentValue::Expr(number) => {
            typer.constant_integer(number).is_ok_and(|number| TERMINAL_UNITS.contains(&number))
        }
        other => *other == ArgumentValue::Star,
    });
    let Some(format) = format.filter(|_| is_terminal) else {
        return Err(unsupported(span, "file input and output cannot be used in device code")
            .help("`print *` and `write(*, *)` can"));
    };
    let format = format.as_expr().map(|format| format_of(typer, format)).transpose()?;
    let items = items.iter().map(|item| output_item(typer, item)).collect::<Result<_>>()?;
    Ok(StmtKind::Print(Box::new(Output { format, advances, items })))
}

fn is_advancing(typer: &mut Typer, argument: &ast::Argument) -> Result<bool> {
    let value = argument.as_expr().map(|value| typer.expr(value)).transpose()?;
    match value.and_then(|value| fold(&value, &typer.unit)) {
        Some(Value::Character(word)) => Ok(!word.trim_ascii().eq_ignore_ascii_case(b"no")),
        _ => Err(unsupported(argument.span, "in device code, `advance` must be a constant")
            .help("choose between two `write` statements with `if`")),
    }
}

fn output_item(typer: &mut Typer, item: &ast::Expr) -> Result<Expr> {
    let value = match item.kind {
        ast::ExprKind::ImpliedDo { .. } => {
            typer.array_constructor(None, std::slice::from_ref(item), item.span)?
        }
        _ => typer.expr(item)?,
    };
    if Category::of(&value.ty).is_none() {
        return Err(unsupported(item.span, "device code can only print values of intrinsic types")
            .help("print its components"));
    }
    Ok(value)
}

/// A format as a character scalar.
fn format_of(typer: &mut Typer, format: &ast::Expr) -> Result<Expr> {
    let (typed, span) = (typer.expr(format)?, format.span);
    let text = match (fold(&typed, &typer.unit), &typed.ty) {
        (None, Type::Character { .. }) => return Ok(typed),
        (Some(Value::Integer(label)), _) => labelled_format(typer, label)
            .ok_or_else(|| invalid(span, format!("no format has the label {label}")))?,
        (value, _) => value.as_ref().and_then(joined).ok_or_else(|| {
            unsupported(span, "in device code, a format must be a label or a character scalar")
                .help("use a character variable or a `format` statement")
        })?,
    };
    if let Some(descriptor) = lacking_descriptor(&text) {
        let message = format!("device code has no `{descriptor}` edit descriptor");
        return Err(unsupported(span, message).help("use another descriptor, or print on the host"));
    }
    let ty = character(Some(text.len() as i64));
    Ok(Expr::new(ExprKind::Character(text), ty, span))
}

fn labelled_format(typer: &Typer, wanted: i128) -> Option<Vec<u8>> {
    let formats = &typer.names[typer.names.enclosing_unit(typer.scope)].unit?.formats;
    formats.iter().find(|(label, _)| i128::from(*label) == wanted).map(|(_, text)| text.clone())
}

/// The characters of a constant, with all its elements in order.
fn joined(value: &Value) -> Option<Vec<u8>> {
    let parts = value.elements().iter().map(|element| match element {
        Value::Character(text) => Some(text.as_slice()),
        _ => None,
    });
    Some(parts.collect::<Option<Vec<_>>>()?.concat())
}

/// An edit descriptor of the format that `rex_format.cuh` does not have.
fn lacking_descriptor(format: &[u8]) -> Option<&'static str> {
    let (mut bytes, mut descriptors) = (format.iter().copied(), String::new());
    let (mut count, mut depth) = (0usize, 0);
    while let Some(byte) = bytes.next() {
        match byte.to_ascii_lowercase() {
            b' ' => continue,
            digit @ b'0'..=b'9' => {
                count = count.saturating_mul(10).saturating_add((digit - b'0').into());
                descriptors.push('0');
                continue;
            }
            quote @ (b'\'' | b'"') => drop(bytes.find(|byte| *byte == quote)),
            b'h' => bytes.by_ref().take(count).for_each(drop),
            b'(' => depth += 1,
            b')' if depth == 1 => break,
            b')' => depth -= 1,
            _ => {}
        }
        descriptors.push(byte.to_ascii_lowercase().into());
        count = 0;
    }
    ["dt", "ex", "q", "<"].into_iter().find(|descriptor| descriptors.contains(descriptor))
}
