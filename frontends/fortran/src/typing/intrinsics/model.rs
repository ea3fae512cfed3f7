//! The inquiries about kinds and number models, which become literals.

use rex_ir::{Expr, ExprKind, Type};

use super::Call;
use crate::error::Result;
use crate::typing::fold::{Value, fold, wide};
use crate::typing::layout::Footprint;
use crate::typing::types::{character, kind_of};

struct RealModel {
    kind: u8,
    digits: i128,
    precision: i128,
    range: i128,
    max_exponent: i128,
}

const REALS: [RealModel; 4] = [
    RealModel { kind: 4, digits: 24, precision: 6, range: 37, max_exponent: 128 },
    RealModel { kind: 8, digits: 53, precision: 15, range: 307, max_exponent: 1024 },
    RealModel { kind: 10, digits: 64, precision: 18, range: 4931, max_exponent: 16384 },
    RealModel { kind: 16, digits: 113, precision: 33, range: 4931, max_exponent: 16384 },
];

const INTEGER_KINDS: [u8; 5] = [1, 2, 4, 8, 16];

fn largest_integer(kind: u8) -> i128 {
    i128::MAX >> (128 - 8 * u32::from(kind))
}

impl Call<'_> {
    pub(super) fn model(self) -> Result<Expr> {
        if self.name.starts_with("selected_") {
            return Ok(Expr::new(
                ExprKind::Integer(self.selected_kind()?),
                self.kinds.integer(),
                self.span,
            ));
        }
        if self.name.starts_with("ieee_support_") {
            return Ok(Expr::new(ExprKind::Logical(true), self.kinds.logical(), self.span));
        }
        let first = self.argument(0)?;
        let (value, ty) = match (self.name, first.ty.element()) {
            ("new_line", _) => (Some(Value::Character(vec![b'\n'])), character(Some(1))),
            ("huge", ty @ Type::Integer { bytes, .. }) => {
                (Some(Value::Integer(largest_integer(*bytes))), ty.clone())
            }
            ("bit_size", ty @ Type::Integer { bytes, .. }) => {
                (Some(Value::Integer(8 * i128::from(*bytes))), ty.clone())
            }
            ("huge" | "tiny" | "epsilon", ty @ Type::Real { bytes }) => {
                (real_limit(self.name, *bytes).and_then(|it| it.convert(ty)), ty.clone())
            }
            ("sizeof", _) => {
                let footprint = Footprint::of(&first.ty, &self.unit.records);
                (footprint.map(|footprint| Value::Integer(footprint.size.into())), Type::LONG)
            }
            _ => (self.property(&first.ty).map(Value::Integer), self.integer_result()?),
        };
        Ok(value.ok_or_else(|| self.wrong_type(first))?.to_expr(&ty, self.unit, self.span))
    }

    fn property(&self, ty: &Type) -> Option<i128> {
        let real = || REALS.iter().find(|model| Some(model.kind) == kind_of(ty));
        Some(match (self.name, ty.element()) {
            ("kind", _) => kind_of(ty)?.into(),
            ("rank", _) => ty.rank() as i128,
            ("radix", _) => 2,
            ("storage_size", element) => {
                8 * i128::from(Footprint::of(element, &self.unit.records)?.size)
            }
            ("digits", Type::Integer { bytes, .. }) => 8 * i128::from(*bytes) - 1,
            ("range", Type::Integer { bytes, .. }) => largest_integer(*bytes).ilog10().into(),
            ("digits", Type::Real { .. }) => real()?.digits,
            ("precision", Type::Real { .. } | Type::Complex { .. }) => real()?.precision,
            ("range", Type::Real { .. } | Type::Complex { .. }) => real()?.range,
            ("maxexponent", Type::Real { .. }) => real()?.max_exponent,
            ("minexponent", Type::Real { .. }) => 3 - real()?.max_exponent,
            _ => return None,
        })
    }

    fn selected_kind(&self) -> Result<i128> {
        if self.name == "selected_char_kind" {
            let name = self.argument(0)?;
            let Some(Value::Character(text)) = fold(name, self.unit) else {
                return Err(self.wrong_type(name));
            };
            return match &text.trim_ascii_end().to_ascii_lowercase()[..] {
                b"default" | b"ascii" => Ok(1),
                b"iso_10646" => Ok(4),
                // The host compilers differ on the rest.
                _ => Err(self.wrong_type(name)),
            };
        }
        let wanted = |position| self.optional(position).map_or(Ok(0), |value| self.constant(value));
        let (first, range) = (wanted(0)?, wanted(1)?);
        let kind = if self.name == "selected_int_kind" {
            INTEGER_KINDS
                .into_iter()
                .find(|kind| i128::from(largest_integer(*kind).ilog10()) >= first)
        } else {
            let model = REALS.iter().find(|model| model.precision >= first && model.range >= range);
            model.map(|model| model.kind)
        };
        Ok(kind.map_or(-1, i128::from))
    }
}

fn real_limit(name: &str, kind: u8) -> Option<Value> {
    let model = REALS.iter().find(|model| model.kind == kind)?;
    let (digits, largest) = (model.digits as isize, model.max_exponent as isize);
    let (significand, power) = match name {
        "huge" => ((1 << digits) - 1, largest - digits),
        "tiny" => (1, 2 - largest),
        _ => (1, 1 - digits),
    };
    wide::scaled(significand, power).map(Value::Wide)
}
