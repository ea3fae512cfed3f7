//! Literals, and constant values as initializers.

use rex_ir::{Element, Expr, ExprKind, Indirection, Intrinsic, Type};

use crate::cuda::Printer;
use crate::cuda::code::expr::{Code, Precedence};
use crate::cuda::declarations::types::real_name;
use crate::writer::list;

/// The text of a string literal, without its quotes.
pub fn escaped(bytes: &[u8]) -> String {
    let mut text = String::new();
    let mut previous = 0;
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', char::from(byte)]),
            b'\n' => text.push_str("\\n"),
            // Two question marks could start a trigraph.
            b'?' if previous == b'?' => text.push_str("\\?"),
            b' '..=b'~' => text.push(char::from(byte)),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
        previous = byte;
    }
    text
}

fn signed(text: String) -> Code {
    let precedence = if text.starts_with('-') { Precedence::Unary } else { Precedence::Postfix };
    Code::new(text, precedence)
}

pub fn real(digits: &str, bytes: u8) -> Code {
    let magnitude = digits.trim_start_matches(['-', '+']);
    let sign = if digits.starts_with('-') { "-" } else { "" };
    let suffix = if bytes == 4 { "f" } else { "" };
    let value =
        if bytes == 4 { magnitude.parse::<f32>().map(f64::from) } else { magnitude.parse() };
    signed(match value {
        Ok(value) if value.is_nan() => format!("{}(NAN)", real_name(bytes)),
        Ok(value) if value.is_infinite() => format!("{sign}{}(INFINITY)", real_name(bytes)),
        // Compilers warn about a literal that underflows.
        Ok(0.0) => format!("{sign}0.0{suffix}"),
        _ if magnitude.ends_with('.') => format!("{sign}{magnitude}0{suffix}"),
        _ if magnitude.contains(['.', 'e', 'E']) => format!("{sign}{magnitude}{suffix}"),
        _ => format!("{sign}{magnitude}.0{suffix}"),
    })
}

impl Printer<'_> {
    pub fn integer(&self, value: i128, ty: &Type) -> Code {
        let suffix = match ty {
            Type::Integer { bytes: 4, signed: false } => "u",
            Type::Integer { bytes: 8, signed: false } => "UL",
            Type::Integer { bytes: 8, signed: true } => "L",
            Type::Integer { bytes: 1 | 2 | 16, .. } => {
                return self.cast(ty, &self.integer(value, &Type::INT).text);
            }
            _ => "",
        };
        // The magnitude of the most negative value is not of its type.
        if value == i128::from(i64::MIN) || value == i128::from(i32::MIN) && suffix.is_empty() {
            return Code::postfix(format!("({}{suffix} - 1)", value + 1));
        }
        signed(format!("{value}{suffix}"))
    }

    /// Initializes storage of type `ty`, which is a C array if `ty` is an array.
    pub fn initializer(&self, ty: &Type, value: &Expr) -> String {
        match (ty, &value.kind) {
            (_, ExprKind::Text(fragment)) => self.fragment(fragment),
            (Type::Array(array), _) => {
                let count = array.count().unwrap_or(0) as usize;
                let mut values = self.elements(value);
                if value.ty.rank() == 0 {
                    values = vec![value; if is_zero(value) { 0 } else { count }];
                }
                let values = values.iter().map(|each| self.initializer(&array.element, each));
                format!("{{{}}}", list(values))
            }
            (Type::Character { .. }, _) => {
                format!("{}::of({})", self.storage_name(ty), self.expr(value))
            }
            (Type::Record(record), ExprKind::Structure(values)) => {
                self.fields(*record, &values.iter().map(Some).collect::<Vec<_>>())
            }
            _ => self.expr(value),
        }
    }

    /// The scalars of a constant array, in storage order.
    fn elements<'e>(&'e self, value: &'e Expr) -> Vec<&'e Expr> {
        match &value.kind {
            ExprKind::Constructor(elements) => {
                let values = elements.iter().filter_map(|element| match element {
                    Element::Value(value) => Some(value),
                    Element::Repeat { .. } => None,
                });
                values.flat_map(|value| self.elements(value)).collect()
            }
            ExprKind::Variable(symbol) if value.ty.rank() > 0 => {
                match &self.unit[*symbol].storage {
                    rex_ir::Storage::Constant(value) => self.elements(value),
                    _ => vec![value],
                }
            }
            _ => vec![value],
        }
    }

    /// Initializes one field of a record.
    pub fn field_initializer(&self, field: &rex_ir::Field, value: &Expr) -> String {
        match (&value.kind, field.indirection) {
            (ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. }, _) => "{}".into(),
            (_, Indirection::Direct) if field.ty.rank() > 0 => {
                format!("{{{}}}", self.initializer(&field.ty, value))
            }
            _ => self.initializer(&field.ty, value),
        }
    }
}

fn is_zero(value: &Expr) -> bool {
    match &value.kind {
        ExprKind::Integer(value) => *value == 0,
        ExprKind::Real(digits) => digits.parse().is_ok_and(|value: f64| value.to_bits() == 0),
        ExprKind::Logical(value) => !value,
        _ => false,
    }
}
