//! What the host knows of one function's integers and array bounds.

use std::collections::BTreeMap;

use rex_ir::plan::{Holder, Kernel, Parameter, Passing, Quantity, Size};
use rex_ir::{
    BinaryOp, Bound, DescriptorLayout, Expr, ExprKind, Indirection, Intrinsic, Procedure, Storage,
    Subscript, SymbolId, Type, UnaryOp, Unit,
};

use super::allocations::Allocations;
use super::passes::Pass;
use super::range::Range;

#[derive(Clone, Default, PartialEq)]
pub struct Axis {
    pub lower: Range,
    pub extent: Range,
}

impl Axis {
    pub fn union(self, other: Self) -> Self {
        Self { lower: self.lower.union(other.lower), extent: self.extent.union(other.extent) }
    }

    fn upper(self) -> Range {
        self.lower + self.extent - 1.into()
    }
}

#[derive(Clone)]
enum Known {
    Integer(Range),
    Array(Vec<Axis>),
    /// A variable that the host has a copy of, or the part of one at this offset.
    Held(Holder, u64),
}

#[derive(Clone)]
pub struct Scope<'a> {
    unit: &'a Unit,
    known: BTreeMap<SymbolId, Known>,
    /// From the outermost in, with those of the callers.
    pub passes: Vec<Pass>,
    /// How many of those were open when each integer last got a value that owes nothing to its own.
    pub starts: BTreeMap<SymbolId, usize>,
    pub allocations: Allocations,
}

impl<'a> Scope<'a> {
    pub fn of_kernel(kernel: &Kernel, unit: &'a Unit) -> Self {
        let quantity = |quantity| match quantity {
            Quantity::Constant(value) => Range::from(value),
            Quantity::Parameter(index) => {
                Size::Integer { holder: Holder::Parameter(index), offset: 0, bytes: 8 }.into()
            }
            Quantity::Unused => Range::default(),
        };
        let mut known = BTreeMap::new();
        for capture in &kernel.captures {
            let id = capture.symbol;
            let slot = kernel.parameters.iter().position(|it| *it == Parameter::Variable(id));
            // The host must be able to read it, and a pointer may lead to device memory.
            let is_on_host = !matches!(
                capture.passing,
                Passing::DeviceAddress | Passing::Translated | Passing::Kept(_)
            ) && unit[id].indirection != Indirection::Pointer;
            if !capture.dimensions.is_empty() {
                let axes = capture.dimensions.iter();
                let axes =
                    axes.map(|it| Axis { lower: quantity(it.lower), extent: quantity(it.extent) });
                known.insert(id, Known::Array(axes.collect()));
            } else if let Some(slot) = slot.filter(|_| is_on_host) {
                known.insert(id, Known::Held(Holder::Parameter(slot), 0));
            }
        }
        let (passes, starts, allocations) = Default::default();
        Self { unit, known, passes, starts, allocations }
    }

    /// The scope that a call enters.
    pub fn of_call(&self, procedure: &Procedure, arguments: &[Option<Expr>]) -> Self {
        let passed = procedure.arguments.iter().zip(arguments);
        let known = passed.filter_map(|(dummy, actual)| Some((*dummy, self.of(actual.as_ref()?))));
        let mut inner = Self {
            unit: self.unit,
            known: known.collect(),
            passes: self.passes.clone(),
            starts: procedure.arguments.iter().map(|id| (*id, self.passes.len())).collect(),
            allocations: Allocations::default(),
        };
        let mut dummies = procedure.arguments.clone();
        dummies.sort_by_key(|id| self.unit[*id].span);
        dummies.into_iter().chain(procedure.result).for_each(|id| inner.give_bounds(id));
        inner
    }

    /// Gives an array the bounds that its declaration states.
    pub fn give_bounds(&mut self, id: SymbolId) {
        let Type::Array(array) = &self.unit[id].ty else { return };
        let carried = self.axes(id);
        let bound = |bound: &Bound| match bound {
            Bound::Constant(value) => Some(Range::from(*value)),
            Bound::OnEntry(value) => Some(self.integer(value)),
            Bound::Unknown => Some(Range::default()),
            Bound::Carried => None,
        };
        let axes = array.dimensions.iter().zip(carried).map(|(dimension, carried)| {
            let lower = bound(&dimension.lower).unwrap_or(carried.lower);
            let extent = bound(&dimension.upper).map(|upper| lower.clone().count_to(upper));
            Axis { lower, extent: extent.unwrap_or(carried.extent) }
        });
        self.give_axes(id, axes.collect());
    }

    pub fn give_axes(&mut self, id: SymbolId, axes: Vec<Axis>) {
        self.known.insert(id, Known::Array(axes));
    }

    /// Makes a symbol stand for an expression, or for nothing yet.
    pub fn bind(&mut self, id: SymbolId, value: Option<&Expr>) {
        self.starts.insert(id, self.passes.len());
        match value {
            Some(value) => self.known.insert(id, self.of(value)),
            None => self.known.remove(&id),
        };
    }

    /// Goes back to the values at `start`, and keeps what has been allocated since.
    pub fn restart(&mut self, start: &Self) {
        *self = Self { allocations: std::mem::take(&mut self.allocations), ..start.clone() };
    }

    /// Adds to the values that an integer variable may have, as the assignment may not run.
    pub fn assign(&mut self, id: SymbolId, value: Range) {
        if matches!(self.unit[id].ty, Type::Integer { .. }) {
            let before = self.known.get(&id).map(|known| read(known.clone(), &self.unit[id].ty));
            let values = before.into_iter().fold(value, Range::union);
            self.known.insert(id, Known::Integer(values));
        }
    }

    pub fn integer(&self, expr: &Expr) -> Range {
        read(self.of(expr), &expr.ty)
    }

    /// One for each dimension of a variable.
    pub fn axes(&self, id: SymbolId) -> Vec<Axis> {
        match self.known.get(&id) {
            _ if let Some(axes) = self.allocations.axes(&(id, Vec::new())) => axes,
            Some(Known::Array(axes)) => axes.clone(),
            _ => constant_axes(&self.unit[id].ty),
        }
    }

    /// One for each dimension of an expression.
    pub fn shape(&self, array: &Expr) -> Vec<Axis> {
        match &array.kind {
            ExprKind::Variable(id) => self.axes(*id),
            ExprKind::Member { base, .. } if base.ty.rank() > 0 => self.shape(base),
            ExprKind::Member { base, field }
                if self.unit.indirection(array) == Indirection::Allocatable =>
            {
                let route = self.allocations.route(array, self.unit);
                let own = route.and_then(|it| self.allocations.axes(&it));
                own.or_else(|| self.described(base, *field))
                    .unwrap_or_else(|| constant_axes(&array.ty))
            }
            ExprKind::Index { base, subscripts } if base.ty.rank() == subscripts.len() => {
                let axes = subscripts.iter().zip(self.shape(base));
                let extents = axes.filter_map(|(subscript, whole)| self.extent(subscript, whole));
                extents.map(|extent| Axis { lower: 1.into(), extent }).collect()
            }
            _ => constant_axes(&array.ty),
        }
    }

    /// The bounds in the host's descriptor of an allocatable component.
    fn described(&self, base: &Expr, field: usize) -> Option<Vec<Axis>> {
        let (Known::Held(holder, offset), field) = (self.of(base), self.unit.field(base, field)?)
        else {
            return None;
        };
        let word = |at: u64| {
            let (holder, offset) = (holder.clone(), offset + field.offset + at);
            Range::from(Size::Integer { holder, offset, bytes: 8 })
        };
        let axis = |dimension: u64| {
            let (lower, extent) = match self.unit.descriptors {
                DescriptorLayout::Gfortran => {
                    let lower = word(48 + 24 * dimension);
                    (lower.clone(), lower.count_to(word(56 + 24 * dimension)))
                }
                DescriptorLayout::Flang => (word(24 + 24 * dimension), word(32 + 24 * dimension)),
            };
            // Without an address, the bounds mean nothing.
            Axis { lower, extent: extent * word(0).min(1.into()) }
        };
        Some((0..field.ty.rank() as u64).map(axis).collect())
    }

    /// `None` for a subscript that takes its dimension away.
    fn extent(&self, subscript: &Subscript, whole: Axis) -> Option<Range> {
        let Subscript::Triplet { lower, upper, stride } = subscript else { return None };
        let step = stride.as_ref().map_or(Some(1), |it| i64::try_from(it.as_integer()?).ok());
        let end = |given: &Option<Expr>| given.as_ref().map(|value| self.integer(value));
        let (first, last) = (end(lower), end(upper));
        let is_whole = first.is_none() && last.is_none();
        let (first, last) =
            (first.unwrap_or(whole.lower.clone()), last.unwrap_or(whole.clone().upper()));
        let count = match step {
            Some(1) if is_whole => return Some(whole.extent),
            Some(1) => first.count_to(last),
            Some(step @ 2..) => (last - first).over(step) + 1.into(),
            Some(step @ ..=-1) => (first - last).over(step.saturating_neg()) + 1.into(),
            _ => Range::default(),
        };
        Some(count.min(whole.extent))
    }

    fn of(&self, expr: &Expr) -> Known {
        let unknown = Known::Integer(Range::default());
        match &expr.kind {
            _ if expr.ty.rank() > 0 => Known::Array(self.shape(expr)),
            ExprKind::Variable(id) => match (self.known.get(id), &self.unit[*id].storage) {
                (Some(known), _) => known.clone(),
                (None, Storage::Constant(value)) => self.of(value),
                (None, Storage::Global(global))
                    if !self.unit[*global].link
                        && self.unit[*id].indirection == Indirection::Direct =>
                {
                    Known::Held(Holder::Global(self.unit[*global].device_name.clone()), 0)
                }
                _ => unknown,
            },
            ExprKind::Member { base, field } => {
                let (Known::Held(holder, offset), Type::Record(record)) = (self.of(base), &base.ty)
                else {
                    return unknown;
                };
                let field = self.unit[*record].fields.get(*field);
                let field = field.filter(|field| field.indirection == Indirection::Direct);
                field.map_or(unknown, |field| Known::Held(holder, offset + field.offset))
            }
            _ if matches!(expr.ty, Type::Integer { .. }) => {
                Known::Integer(self.arithmetic(expr).unwrap_or_default())
            }
            _ => unknown,
        }
    }

    fn arithmetic(&self, expr: &Expr) -> Option<Range> {
        Some(match &expr.kind {
            ExprKind::Integer(value) => i64::try_from(*value).ok()?.into(),
            ExprKind::Parentheses(inner) | ExprKind::Convert(inner) | ExprKind::TeamWide(inner) => {
                self.integer(inner)
            }
            ExprKind::Unary(UnaryOp::Negate, inner) => Range::from(0) - self.integer(inner),
            ExprKind::Binary(op, left, right) => {
                let constant = right.as_integer().and_then(|value| i64::try_from(value).ok());
                match (op, self.integer(left), constant) {
                    (BinaryOp::Add, left, _) => left + self.integer(right),
                    (BinaryOp::Subtract, left, _) => left - self.integer(right),
                    (BinaryOp::Multiply, left, _) => left * self.integer(right),
                    (BinaryOp::Divide, left, Some(divisor @ 1..)) => left.over(divisor),
                    (BinaryOp::Power, base, Some(exponent @ 1..=4)) => {
                        (1..exponent).fold(base.clone(), |power, _| power * base.clone())
                    }
                    _ => return None,
                }
            }
            ExprKind::Intrinsic { intrinsic, .. } => {
                self.intrinsic(*intrinsic, &expr.operands())?
            }
            _ => return None,
        })
    }

    fn intrinsic(&self, intrinsic: Intrinsic, arguments: &[&Expr]) -> Option<Range> {
        let values = arguments.iter().map(|argument| self.integer(argument));
        let axis = |array: &Expr, dimension: &Expr| {
            self.shape(array).into_iter().nth(usize::try_from(dimension.as_integer()? - 1).ok()?)
        };
        match (intrinsic, arguments) {
            (Intrinsic::Max, _) => values.reduce(Range::max),
            (Intrinsic::Min, _) => values.reduce(Range::min),
            (Intrinsic::Merge, _) => values.take(2).reduce(Range::union),
            (Intrinsic::Mod | Intrinsic::Modulo, [_, divisor]) => {
                Some((self.integer(divisor) - 1.into()).union(0.into()))
            }
            (Intrinsic::Size, [array]) => Some(count(self.shape(array))),
            (Intrinsic::Size, [array, dimension]) => Some(axis(array, dimension)?.extent),
            (Intrinsic::Lbound, [array, dimension]) => Some(axis(array, dimension)?.lower),
            (Intrinsic::Ubound, [array, dimension]) => Some(axis(array, dimension)?.upper()),
            _ => None,
        }
    }
}

/// The number of elements.
pub fn count(axes: Vec<Axis>) -> Range {
    axes.into_iter().fold(1.into(), |count, axis| count * axis.extent.max(0.into()))
}

fn read(known: Known, ty: &Type) -> Range {
    match (known, ty) {
        (Known::Integer(range), Type::Integer { .. }) => range,
        (Known::Held(holder, offset), &Type::Integer { bytes: bytes @ ..=8, signed: true }) => {
            Size::Integer { holder, offset, bytes }.into()
        }
        _ => Range::default(),
    }
}

/// The axes of an array or vector of which only the type is known.
fn constant_axes(ty: &Type) -> Vec<Axis> {
    let range = |value: Option<i64>| value.map(Range::from).unwrap_or_default();
    let Type::Array(array) = ty else { return vec![Axis::default()] };
    let axes = array.dimensions.iter().map(|dimension| Axis {
        lower: range(dimension.lower.constant()),
        extent: range(dimension.extent().and_then(|extent| extent.try_into().ok())),
    });
    axes.collect()
}
