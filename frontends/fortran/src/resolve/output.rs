//! `print` and `write` to the terminal.

use rex_ir::{Code, Diagnostic, Expr, ExprKind, Span, StmtKind};

use super::Resolver;
use crate::ast::{self, ArgumentValue};
use crate::error::{Result, unsupported};
use crate::typing::fold::{Value, fold};
use crate::typing::types::{Category, character};

/// Standard error and standard output.
const TERMINAL_UNITS: [i128; 2] = [0, 6];

impl Resolver<'_> {
    pub(super) fn write(
        &mut self,
        control: &[ast::Argument],
        items: &[ast::Expr],
        span: Span,
    ) -> Result<StmtKind> {
        let (mut unit, mut format) = (None, None);
        for (position, argument) in control.iter().enumerate() {
            match (argument.keyword.as_ref().map(|name| name.key.as_str()), position) {
                (Some("unit"), _) | (None, 0) => unit = Some(argument),
                (Some("fmt"), _) | (None, 1) => format = Some(argument),
                _ => {
                    return Err(unsupported(
                        argument.span,
                        "in device code, `write` takes only a unit and a format",
                    ));
                }
            }
        }
        let is_terminal = unit.is_some_and(|unit| match &unit.value {
            ArgumentValue::Expr(number) => {
                self.constant_integer(number).is_ok_and(|number| TERMINAL_UNITS.contains(&number))
            }
            other => *other == ArgumentValue::Star,
        });
        let Some(format) = format.filter(|_| is_terminal) else {
            return Err(unsupported(span, "file input and output cannot be used in device code")
                .help("`print *` and `write(*, *)` can"));
        };
        let values = items.iter().map(|item| self.output_item(item)).collect::<Result<_>>()?;
        let Some(format) = format.as_expr() else { return Ok(StmtKind::Print(values)) };
        let message = "device code prints the format's text and the values as a list, \
             without its widths and digits";
        self.report(Diagnostic::warning(Code::Unsupported, format.span, message));
        let text = self.format_text(format).unwrap_or_default();
        Ok(StmtKind::Print(interleave(&text, values, format.span)))
    }

    fn output_item(&mut self, item: &ast::Expr) -> Result<Expr> {
        let value = match item.kind {
            ast::ExprKind::ImpliedDo { .. } => {
                self.array_constructor(None, std::slice::from_ref(item), item.span)?
            }
            _ => self.expr(item)?,
        };
        if Category::of(&value.ty).is_none() {
            return Err(unsupported(
                item.span,
                "device code can only print values of intrinsic types",
            ));
        }
        Ok(value)
    }

    fn format_text(&mut self, format: &ast::Expr) -> Option<Vec<u8>> {
        let typed = self.inquire(self.scope, |this| this.expr(format)).ok()?;
        match fold(&typed, &self.out.unit)? {
            Value::Character(text) => Some(text),
            Value::Integer(wanted) => {
                let formats = &self.tables[self.tables.enclosing_unit(self.scope)].unit?.formats;
                formats
                    .iter()
                    .find(|(label, _)| i128::from(*label) == wanted)
                    .map(|(_, text)| text.clone())
            }
            _ => None,
        }
    }
}

/// Puts the strings of a format among the values, each after as many as the format has consumed.
fn interleave(format: &[u8], values: Vec<Expr>, span: Span) -> Vec<Expr> {
    let (mut values, mut printed) = (values.into_iter(), Vec::new());
    let mut rest = format;
    while let Some((&first, tail)) = rest.split_first() {
        let length = if matches!(first, b'\'' | b'"') {
            let text = tail.split(|byte| *byte == first).next().unwrap_or_default();
            printed.push(Expr::new(
                ExprKind::Character(text.to_vec()),
                character(Some(text.len() as i64)),
                span,
            ));
            text.len() + 2
        } else {
            let descriptor =
                rest.split(|byte| b"(),/:'\"".contains(byte)).next().unwrap_or_default();
            printed.extend(values.by_ref().take(values_taken(descriptor)));
            descriptor.len().max(1)
        };
        rest = rest.get(length..).unwrap_or_default();
    }
    printed.extend(values);
    printed
}

/// How many values an edit descriptor such as `3f8.2`, `1pe12.4` or `2x` takes.
fn values_taken(descriptor: &[u8]) -> usize {
    let unscaled = descriptor
        .rsplit(|byte| byte.eq_ignore_ascii_case(&b'p'))
        .next()
        .unwrap_or_default()
        .trim_ascii();
    let (digits, letters) =
        unscaled.split_at(unscaled.iter().take_while(|byte| byte.is_ascii_digit()).count());
    match letters.first() {
        Some(letter) if b"abdefgiloz".contains(&letter.to_ascii_lowercase()) => {
            String::from_utf8_lossy(digits).parse().unwrap_or(1)
        }
        _ => 0,
    }
}
