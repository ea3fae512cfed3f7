//! Evaluates constant expressions of the typed tree.

mod arithmetic;
mod functions;
mod rounded;
mod value;
pub(crate) mod wide;

use rex_ir::{BinaryOp, Element, Expr, ExprKind, Storage, Subscript, SymbolId, Type, Unit, visit};

pub(crate) use value::{MAX_ELEMENTS, MAX_PARTS, Value};

use super::types::{fits_device, kind_of, shape_of};

/// The value of an expression, if it is a constant that rex can work out.
pub(crate) fn fold(expr: &Expr, unit: &Unit) -> Option<Value> {
    Folder { unit, indices: Vec::new(), passes: 0 }.value(expr)
}

pub(crate) fn fold_integer(expr: &Expr, unit: &Unit) -> Option<i128> {
    matches!(expr.ty, Type::Integer { .. }).then(|| fold(expr, unit)?.integer())?
}

/// Replaces a constant integer expression by its value. The spelling stays.
pub(crate) fn simplified(expr: Expr, unit: &Unit) -> Expr {
    match fold_integer(&expr, unit) {
        Some(value) => Expr { kind: ExprKind::Integer(value), ..expr },
        None => expr,
    }
}

/// Replaces a scalar function or power of constants by its value. The host compiler works that out
/// exactly, and the device would not. The same goes for what is computed from constants of a kind that
/// the device lacks.
pub(crate) fn as_host_computes(expr: Expr, unit: &Unit) -> Expr {
    use rex_ir::Intrinsic::*;
    let is_inexact = match &expr.kind {
        // A square is one product, and reads better with its name.
        ExprKind::Binary(BinaryOp::Power, _, exponent) => exponent.as_integer() != Some(2),
        ExprKind::Binary(BinaryOp::Multiply | BinaryOp::Divide, ..) => {
            matches!(expr.ty, Type::Complex { .. })
        }
        ExprKind::Intrinsic { intrinsic: Abs, .. } => {
            expr.operands().iter().any(|it| matches!(it.ty, Type::Complex { .. }))
        }
        ExprKind::Intrinsic { intrinsic, .. } => matches!(
            intrinsic,
            Exp | Log
                | Log10
                | Sin
                | Cos
                | Tan
                | Asin
                | Acos
                | Atan
                | Atan2
                | Hypot
                | Sinh
                | Cosh
                | Tanh
                | Asinh
                | Acosh
                | Atanh
        ),
        _ => false,
    };
    // Most operands are plainly not constant, and a table need not be evaluated to see that.
    let is_constant = || {
        let mut holds = true;
        visit::each_expr(&expr, &mut |part| {
            holds &=
                part.as_variable().is_none_or(|id| matches!(unit[id].storage, Storage::Constant(_)))
        });
        holds
    };
    let is_real = matches!(expr.ty, Type::Real { .. } | Type::Complex { .. });
    let is_wide = match fits_device(&expr.ty) {
        true => expr.operands().iter().any(|it| !fits_device(&it.ty)),
        false => expr.ty.rank() == 0 && !matches!(expr.kind, ExprKind::Real(_)),
    };
    match (((is_inexact && is_real) || is_wide) && is_constant())
        .then(|| fold(&expr, unit))
        .flatten()
    {
        Some(value) => value.to_expr(&expr.ty, unit, expr.span),
        None => expr,
    }
}

/// The positions, in storage order, that constant subscripts select in an array of type `ty`.
pub(crate) fn positions(ty: &Type, subscripts: &[Subscript], unit: &Unit) -> Option<Vec<usize>> {
    Some(Folder { unit, indices: Vec::new(), passes: 0 }.select(ty, subscripts)?.0)
}

/// The number of values in `first:last:step`.
pub(crate) fn trip_count(first: i128, last: i128, step: i128) -> Option<u64> {
    let count = last.checked_sub(first)?.checked_add(step)?.checked_div(step)?;
    u64::try_from(count.max(0)).ok()
}

/// The elements of a named constant, which is kept as a list of scalar literals.
fn literals<'a>(array: &Expr, unit: &'a Unit) -> Option<&'a [Element]> {
    let Storage::Constant(value) = &unit[array.as_variable()?].storage else { return None };
    let ExprKind::Constructor(elements) = &value.kind else { return None };
    Some(elements)
}

struct Folder<'a> {
    unit: &'a Unit,
    /// The variables of the enclosing implied `do` loops.
    indices: Vec<(SymbolId, i128)>,
    /// How many passes all implied `do` loops have made.
    passes: usize,
}

impl Folder<'_> {
    fn value(&mut self, expr: &Expr) -> Option<Value> {
        let ty = &expr.ty;
        match &expr.kind {
            ExprKind::Integer(value) => Some(Value::Integer(*value)),
            ExprKind::Real(digits) if *ty == (Type::Real { bytes: 4 }) => {
                Value::Real(digits.parse::<f32>().ok()?.into()).convert(ty)
            }
            ExprKind::Real(digits) if !fits_device(ty) => wide::parse(digits, kind_of(ty)?),
            ExprKind::Real(digits) => Value::Real(digits.parse().ok()?).convert(ty),
            ExprKind::Logical(truth) => Some(Value::Logical(*truth)),
            ExprKind::Character(text) => Some(Value::Character(text.clone())),
            ExprKind::Variable(symbol) => match &self.unit[*symbol].storage {
                Storage::Constant(value) => self.value(value),
                _ => self
                    .indices
                    .iter()
                    .rfind(|(each, _)| each == symbol)
                    .map(|i| Value::Integer(i.1)),
            },
            ExprKind::Index { base, subscripts } => self.index(base, subscripts),
            ExprKind::Member { base, field } => {
                Value::elementwise(&[self.value(base)?], |record| match record[0] {
                    Value::Record(fields) => fields.get(*field).cloned(),
                    Value::Complex(x, y) => Some(Value::Real(if *field == 0 { *x } else { *y })),
                    _ => None,
                })
            }
            ExprKind::Substring { base, first, last } => self.substring(base, first, last),
            ExprKind::Unary(_, operand) => {
                Value::elementwise(&[self.value(operand)?], |x| arithmetic::negate(x[0]))
            }
            ExprKind::Binary(operator, left, right) => {
                Value::elementwise(&[self.value(left)?, self.value(right)?], |x| {
                    arithmetic::binary(*operator, x[0], x[1], ty)
                })
            }
            ExprKind::Parentheses(inner) => self.value(inner),
            ExprKind::Convert(inner) => {
                Value::elementwise(&[self.value(inner)?], |x| x[0].convert(ty))
            }
            ExprKind::Intrinsic { intrinsic, arguments } => {
                self.intrinsic(*intrinsic, arguments, ty)
            }
            ExprKind::Constructor(elements) => self.constructor(elements, ty),
            ExprKind::Structure(values) => {
                let Type::Record(id) = ty else { return None };
                let fields = values.iter().zip(&self.unit[*id].fields);
                let values = fields.map(|(value, field)| self.value(value)?.stored(&field.ty));
                Value::gather(values).map(Value::Record)
            }
            _ => None,
        }
    }

    fn integer(&mut self, expr: &Expr) -> Option<i128> {
        self.value(expr)?.integer()
    }

    fn integer_or(&mut self, expr: Option<&Expr>, default: i128) -> Option<i128> {
        expr.map_or(Some(default), |expr| self.integer(expr))
    }

    fn constructor(&mut self, elements: &[Element], ty: &Type) -> Option<Value> {
        let mut values = Vec::new();
        self.expand(elements, &mut values, &mut 0)?;
        let flat = Value::vector(values);
        match shape_of(ty)[..] {
            [None] => Value::elementwise(&[flat], |x| x[0].convert(ty)),
            _ => flat.stored(ty),
        }
    }

    fn expand(
        &mut self,
        elements: &[Element],
        values: &mut Vec<Value>,
        parts: &mut usize,
    ) -> Option<()> {
        for element in elements {
            match element {
                Element::Value(value) => {
                    let value = self.value(value)?;
                    *parts += value.elements().iter().map(Value::parts).sum::<usize>();
                    values.extend_from_slice(value.elements());
                }
                Element::Repeat { control, elements } => {
                    let (first, step) =
                        (self.integer(&control.first)?, self.integer(&control.step)?);
                    for pass in 0..trip_count(first, self.integer(&control.limit)?, step)? {
                        self.passes += 1;
                        (self.passes <= 4 * MAX_ELEMENTS).then_some(())?;
                        self.indices.push((control.variable, first + i128::from(pass) * step));
                        self.expand(elements, values, parts)?;
                        self.indices.pop();
                    }
                }
            }
            (values.len() <= MAX_ELEMENTS && *parts <= MAX_PARTS).then_some(())?;
        }
        Some(())
    }

    fn substring(
        &mut self,
        base: &Expr,
        first: &Option<Box<Expr>>,
        last: &Option<Box<Expr>>,
    ) -> Option<Value> {
        let Value::Character(text) = self.value(base)? else { return None };
        let first = self.integer_or(first.as_deref(), 1)?;
        let last = self.integer_or(last.as_deref(), text.len() as i128)?;
        if last < first {
            return Some(Value::Character(Vec::new()));
        }
        let range = usize::try_from(first).ok()?.checked_sub(1)?..usize::try_from(last).ok()?;
        Some(Value::Character(text.get(range)?.to_vec()))
    }

    fn index(&mut self, base: &Expr, subscripts: &[Subscript]) -> Option<Value> {
        let (positions, extents) = self.select(&base.ty, subscripts)?;
        let mut elements = match literals(base, self.unit) {
            // A loop over a table must not evaluate all of it in each pass.
            Some(literals) => Value::gather(positions.iter().map(|at| match literals.get(*at)? {
                Element::Value(literal) => self.value(literal),
                Element::Repeat { .. } => None,
            }))?,
            None => {
                let whole = self.value(base)?;
                Value::gather(positions.iter().map(|at| whole.elements().get(*at).cloned()))?
            }
        };
        if extents.is_empty() { elements.pop() } else { Some(Value::Array { extents, elements }) }
    }

    /// The positions that subscripts select in an array of type `ty`, and the shape that they form.
    fn select(&mut self, ty: &Type, subscripts: &[Subscript]) -> Option<(Vec<usize>, Vec<usize>)> {
        let array = ty
            .as_array()
            .filter(|array| array.count().is_some_and(|n| n <= MAX_ELEMENTS as u64))?;
        let (mut offsets, mut shape, mut stride) = (vec![0], Vec::new(), 1usize);
        for (subscript, dimension) in subscripts.iter().zip(&array.dimensions) {
            let (lower, extent) =
                (i128::from(dimension.lower.constant()?), dimension.extent()? as usize);
            let chosen = self.subscript(subscript, lower, lower + extent as i128 - 1)?;
            if let Value::Array { elements, .. } = &chosen {
                shape.push(elements.len());
            }
            let mut next = Vec::new();
            for index in chosen.elements() {
                let position = usize::try_from(index.integer()?.checked_sub(lower)?).ok()?;
                (position < extent && next.len() <= MAX_ELEMENTS).then_some(())?;
                next.extend(offsets.iter().map(|offset| offset + position * stride));
            }
            (offsets, stride) = (next, stride.checked_mul(extent)?);
        }
        Some((offsets, shape))
    }

    /// The index, or the array of indices, that a subscript selects from `first:last`.
    fn subscript(&mut self, subscript: &Subscript, first: i128, last: i128) -> Option<Value> {
        match subscript {
            Subscript::Index(index) => self.value(index),
            Subscript::Triplet { lower, upper, stride } => {
                let first = self.integer_or(lower.as_ref(), first)?;
                let step = self.integer_or(stride.as_ref(), 1)?;
                let count = trip_count(first, self.integer_or(upper.as_ref(), last)?, step)?;
                let indices = (0..count).map(|n| Value::Integer(first + i128::from(n) * step));
                (count <= MAX_ELEMENTS as u64).then(|| Value::vector(indices.collect()))
            }
            Subscript::Counted { .. } => None,
        }
    }
}
