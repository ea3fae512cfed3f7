//! `print` and `write`, to the terminal or to a character variable.

use rex_ir::{
    Case, Diagnostic, Expr, ExprKind, Intrinsic, Output, Span, Stmt, StmtKind, Type, Warning,
};

use crate::ast::{self, ArgumentValue};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::Typer;
use crate::typing::fold::{Value, fold, fold_integer};
use crate::typing::types::{Category, character};

/// Standard error and standard output.
const TERMINAL_UNITS: [i128; 2] = [0, 6];

/// The specifiers of a `write`.
#[derive(Default)]
pub(super) struct Control<'a> {
    /// `None` for `*`.
    pub unit: Option<&'a ast::Expr>,
    pub format: Option<&'a ast::Argument>,
    pub advance: Option<&'a ast::Argument>,
    other: Option<&'a ast::Argument>,
}

impl<'a> Control<'a> {
    pub fn of(arguments: &'a [ast::Argument]) -> Self {
        let mut control = Self::default();
        for (position, argument) in arguments.iter().enumerate() {
            match (argument.keyword.as_ref().map(|name| name.key.as_str()), position) {
                (Some("unit"), _) | (None, 0) => control.unit = argument.as_expr(),
                (Some("fmt"), _) | (None, 1) => control.format = Some(argument),
                (Some("advance"), _) => control.advance = Some(argument),
                _ => control.other = control.other.or(Some(argument)),
            }
        }
        control
    }
}

/// A `write` after which the program may go on.
pub(super) fn write(
    typer: &mut Typer,
    control: &[ast::Argument],
    items: &[ast::Expr],
    span: Span,
) -> Result<StmtKind> {
    let control = Control::of(control);
    if let Some(other) = control.other {
        let message = "in device code, `write` takes only a unit, a format and `advance`";
        return Err(unsupported(other.span, message).help("remove this specifier"));
    }
    let unit = control.unit.map(|unit| typer.expr(unit)).transpose()?;
    let number = unit.as_ref().and_then(|unit| fold_integer(unit, &typer.unit));
    let is_file = number.is_some_and(|number| !TERMINAL_UNITS.contains(&number));
    let Some(format) = control.format.filter(|_| !is_file) else { return Err(file_output(span)) };
    let format = match &format.value {
        ArgumentValue::Expr(format) => Some(format_of(typer, format)?),
        _ => None,
    };
    let advances = control.advance.map_or(Ok(true), |it| is_advancing(typer, it))?;
    let items = items.iter().map(|item| output_item(typer, item)).collect::<Result<_>>()?;
    let print = |format, items| {
        StmtKind::Print(Box::new(Output { format, advances, is_last: false, items }))
    };
    match unit.filter(|_| number.is_none()) {
        None => Ok(print(format, items)),
        Some(unit) if matches!(unit.ty, Type::Integer { .. }) => {
            typer.log.report(unknown_unit(unit.span));
            Ok(if_terminal(unit, print(format, items), span))
        }
        Some(unit) => internal_write(typer, unit, Intrinsic::Formatted, format, items),
    }
}

pub(super) fn file_output(span: Span) -> Diagnostic {
    unsupported(span, "file input and output cannot be used in device code").help(
        "move it out of the region; `print *` can stay, and so can anything on a path that ends \
         in `stop`",
    )
}

fn unknown_unit(span: Span) -> Diagnostic {
    let message = "this `write` stops the program if its unit is a file, which a GPU cannot reach";
    Diagnostic::warning(Warning::VariableUnit, span, message)
        .help("write to `*`, or see to it that the unit is 0 or 6 when this runs")
}

/// Output for a file must not go elsewhere while the program goes on.
fn if_terminal(unit: Expr, print: StmtKind, span: Span) -> StmtKind {
    let only = |number| Some(Expr::integer(number, unit.ty.clone(), span));
    let code = Some(text(b"device code cannot write to a file".into(), span));
    let arms = [
        (TERMINAL_UNITS.map(|it| (only(it), only(it))).into(), print),
        (Vec::new(), StmtKind::Stop { code, error: true }),
    ];
    let cases = arms.map(|(ranges, kind)| Case { ranges, body: vec![Stmt::new(kind, span)] });
    StmtKind::Select { selector: unit, cases: cases.into() }
}

/// It assigns a substring, since it never changes a deferred length.
pub(super) fn internal_write(
    typer: &mut Typer,
    unit: Expr,
    intrinsic: Intrinsic,
    format: Option<Expr>,
    items: Vec<Expr>,
) -> Result<StmtKind> {
    let span = unit.span;
    if !matches!(unit.ty, Type::Character { .. }) || unit.root().is_none() {
        return Err(unsupported(
            span,
            "in device code, an internal file must be a scalar variable",
        )
        .help("write to one element at a time"));
    }
    typer.defines(&unit);
    let target = match unit.ty == character(None) {
        true => {
            let whole = ExprKind::Substring { base: Box::new(unit), first: None, last: None };
            Expr::new(whole, character(None), span)
        }
        false => unit,
    };
    let arguments = [format].into_iter().chain(items.into_iter().map(Some)).collect();
    let value = Expr::new(ExprKind::Intrinsic { intrinsic, arguments }, character(None), span);
    Ok(StmtKind::Assign { target, value })
}

pub(super) fn text(bytes: Vec<u8>, span: Span) -> Expr {
    let ty = character(Some(bytes.len() as i64));
    Expr::new(ExprKind::Character(bytes), ty, span)
}

pub(super) fn is_advancing(typer: &mut Typer, argument: &ast::Argument) -> Result<bool> {
    let value = argument.as_expr().map(|value| typer.expr(value)).transpose()?;
    match value.and_then(|value| fold(&value, &typer.unit)) {
        Some(Value::Character(word)) => Ok(!word.trim_ascii().eq_ignore_ascii_case(b"no")),
        _ => Err(unsupported(argument.span, "in device code, `advance` must be a constant")
            .help("choose between two `write` statements with `if`")),
    }
}

pub(super) fn output_item(typer: &mut Typer, item: &ast::Expr) -> Result<Expr> {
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
pub(super) fn format_of(typer: &mut Typer, format: &ast::Expr) -> Result<Expr> {
    let (typed, span) = (typer.expr(format)?, format.span);
    let bytes = match (fold(&typed, &typer.unit), &typed.ty) {
        (None, Type::Character { .. }) => return Ok(typed),
        (Some(Value::Integer(label)), _) => labelled_format(typer, label)
            .ok_or_else(|| invalid(span, format!("no format has the label {label}")))?,
        (value, _) => value.as_ref().and_then(joined).ok_or_else(|| {
            unsupported(span, "in device code, a format must be a label or a character scalar")
                .help("use a character variable or a `format` statement")
        })?,
    };
    if let Some(descriptor) = lacking_descriptor(&bytes) {
        let message = format!("device code has no `{descriptor}` edit descriptor");
        return Err(unsupported(span, message).help("use another descriptor, or print on the host"));
    }
    Ok(text(bytes, span))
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
