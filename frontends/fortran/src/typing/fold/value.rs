//! The values of constant expressions.

use rex_ir::{Element, Expr, ExprKind, Intrinsic, Span, Type, UnaryOp, Unit};

use super::rounded::Number;
use super::wide;
use crate::typing::operators::wrap;
use crate::typing::types::{length_of, shape_of};

/// The most elements, or characters, that a constant may have.
pub(crate) const MAX_ELEMENTS: usize = 1 << 20;

/// The most [parts](Value::parts) that all the constants of a file may have. Each takes memory.
pub(crate) const MAX_PARTS: usize = 8 << 20;

/// This many characters take as much memory as one scalar.
const CHARACTERS_IN_A_PART: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Integer(i128),
    /// Rounded to its kind.
    Real(f64),
    /// A real of more than 8 bytes.
    Wide(Number),
    Complex(f64, f64),
    Logical(bool),
    Character(Vec<u8>),
    Record(Vec<Value>),
    Array {
        extents: Vec<usize>,
        elements: Vec<Value>,
    },
    /// A disassociated pointer.
    Null,
}

impl Value {
    pub fn vector(elements: Vec<Value>) -> Self {
        Value::Array { extents: vec![elements.len()], elements }
    }

    /// How many scalars it holds, where a long string counts as several.
    pub fn parts(&self) -> usize {
        match self {
            Value::Character(text) => 1 + text.len() / CHARACTERS_IN_A_PART,
            Value::Record(values) | Value::Array { elements: values, .. } => {
                values.iter().map(Value::parts).sum::<usize>().max(1)
            }
            _ => 1,
        }
    }

    /// All the values, unless one is missing or they grow too large.
    pub fn gather(values: impl Iterator<Item = Option<Value>>) -> Option<Vec<Value>> {
        let mut parts = 0;
        let fits = |value: &Value| {
            parts += value.parts();
            parts <= MAX_PARTS
        };
        values.scan(fits, |fits, value| Some(value.filter(fits))).collect()
    }

    /// Visits its reals of at most 8 bytes, and the parts of its complex numbers.
    pub fn each_real(&mut self, visit: &mut impl FnMut(&mut f64)) {
        match self {
            Value::Real(x) => visit(x),
            Value::Complex(x, y) => [x, y].into_iter().for_each(visit),
            Value::Record(values) | Value::Array { elements: values, .. } => {
                values.iter_mut().for_each(|it| it.each_real(visit))
            }
            _ => {}
        }
    }

    pub fn integer(&self) -> Option<i128> {
        match self {
            Value::Integer(value) => Some(*value),
            _ => None,
        }
    }

    pub fn index(&self) -> Option<usize> {
        usize::try_from(self.integer()?).ok()
    }

    /// An array's elements, or a scalar alone.
    pub fn elements(&self) -> &[Value] {
        match self {
            Value::Array { elements, .. } => elements,
            scalar => std::slice::from_ref(scalar),
        }
    }

    /// Applies a function of scalars to each position of the arrays among `operands`.
    pub fn elementwise(
        operands: &[Value],
        function: impl Fn(&[&Value]) -> Option<Value>,
    ) -> Option<Value> {
        let at = |position: usize| {
            let scalars = operands.iter().map(|operand| match operand {
                Value::Array { elements, .. } => elements.get(position),
                scalar => Some(scalar),
            });
            function(&scalars.collect::<Option<Vec<_>>>()?)
        };
        match operands.iter().find(|operand| matches!(operand, Value::Array { .. })) {
            Some(Value::Array { extents, elements }) => Some(Value::Array {
                extents: extents.clone(),
                elements: Value::gather((0..elements.len()).map(at))?,
            }),
            _ => at(0),
        }
    }

    /// Converts a scalar as assignment does. `None` if the type cannot hold it.
    pub fn convert(&self, to: &Type) -> Option<Value> {
        let round = |value: f64, bytes: u8| {
            let rounded = if bytes == 4 { f64::from(value as f32) } else { value };
            (bytes <= 8).then_some(rounded)
        };
        Some(match (self, to.element()) {
            (_, Type::Real { bytes: bytes @ 9.. }) => wide::widen(self, *bytes)?,
            (Value::Wide(number), _) => wide::narrow(number, to)?,
            (Value::Integer(n), Type::Integer { bytes, .. }) => Value::Integer(wrap(*n, *bytes)),
            (Value::Integer(n), Type::Real { bytes: 4 } | Type::Complex { bytes: 4 }) => {
                Value::Real(f64::from(*n as f32)).convert(to)?
            }
            (Value::Integer(n), _) => Value::Real(*n as f64).convert(to)?,
            (Value::Real(x) | Value::Complex(x, _), Type::Integer { bytes, .. }) => {
                Value::Integer(wrap(*x as i128, *bytes))
            }
            (Value::Real(x) | Value::Complex(x, _), Type::Real { bytes }) => {
                Value::Real(round(*x, *bytes)?)
            }
            (Value::Real(x), Type::Complex { bytes }) => Value::Complex(round(*x, *bytes)?, 0.0),
            (Value::Complex(x, y), Type::Complex { bytes }) => {
                Value::Complex(round(*x, *bytes)?, round(*y, *bytes)?)
            }
            (Value::Character(text), Type::Character { .. }) => {
                let length = length_of(to).map_or(text.len(), |length| length as usize);
                (length <= MAX_ELEMENTS).then_some(())?;
                let kept = &text[..length.min(text.len())];
                Value::Character([kept, &b" ".repeat(length - kept.len())].concat())
            }
            (Value::Logical(_) | Value::Record(_) | Value::Null, _) => self.clone(),
            _ => return None,
        })
    }

    /// The value that a variable of type `to` has once this is assigned to it.
    pub fn stored(self, to: &Type) -> Option<Value> {
        let value = Value::elementwise(&[self], |scalar| scalar[0].convert(to))?;
        let Some(array) = to.as_array().filter(|_| value != Value::Null) else {
            return Some(value);
        };
        let count = usize::try_from(array.count()?).ok().filter(|count| *count <= MAX_ELEMENTS)?;
        let extents = shape_of(to).into_iter().flatten().map(|extent| extent as usize).collect();
        let elements = match value {
            Value::Array { elements, .. } => elements,
            scalar => Value::gather(std::iter::repeat_n(Some(scalar), count))?,
        };
        (elements.len() == count).then_some(Value::Array { extents, elements })
    }

    /// The literal of type `ty` with this value.
    pub fn to_expr(&self, ty: &Type, unit: &Unit, span: Span) -> Expr {
        let intrinsic = |intrinsic, arguments| ExprKind::Intrinsic { intrinsic, arguments };
        let kind = match (self, ty.element()) {
            (Value::Array { elements, .. }, element) => ExprKind::Constructor(
                elements
                    .iter()
                    .map(|each| Element::Value(each.to_expr(element, unit, span)))
                    .collect(),
            ),
            (Value::Integer(value), _) => ExprKind::Integer(*value),
            (Value::Real(value), _) if value.is_sign_negative() => ExprKind::Unary(
                UnaryOp::Negate,
                Box::new(Value::Real(-value).to_expr(ty, unit, span)),
            ),
            (Value::Wide(value), _) if *value < Number::ZERO => ExprKind::Unary(
                UnaryOp::Negate,
                Box::new(Value::Wide(-value.clone()).to_expr(ty, unit, span)),
            ),
            (Value::Wide(value), _) => ExprKind::Real(wide::digits(value)),
            // `Debug` gives the fewest digits that read back as the same number.
            (Value::Real(value), Type::Real { bytes: 4 }) => {
                ExprKind::Real(format!("{:?}", *value as f32))
            }
            (Value::Real(value), _) => ExprKind::Real(format!("{value:?}")),
            (Value::Complex(x, y), Type::Complex { bytes }) => {
                let part = |v: &f64| {
                    Some(Value::Real(*v).to_expr(&Type::Real { bytes: *bytes }, unit, span))
                };
                intrinsic(Intrinsic::Cmplx, vec![part(x), part(y)])
            }
            (Value::Logical(truth), _) => ExprKind::Logical(*truth),
            (Value::Character(text), _) => ExprKind::Character(text.clone()),
            (Value::Record(values), Type::Record(id)) => {
                let fields = values.iter().zip(&unit[*id].fields);
                ExprKind::Structure(
                    fields.map(|(v, field)| v.to_expr(&field.ty, unit, span)).collect(),
                )
            }
            _ => intrinsic(Intrinsic::Null, Vec::new()),
        };
        Expr::new(kind, ty.clone(), span)
    }
}
