//! The kernel's parameter slots: each capture, with the bounds that the kernel needs of it.

use rex_ir::plan::{Capture, CapturedDimension, Keeping, Parameter, Passing, Quantity};
use rex_ir::{ArrayType, Bound, Indirection, SymbolId, Type, Unit};

use crate::analysis::Uses;
use crate::shape;

/// A bound in a form that is equal for bounds that are known to be.
#[derive(PartialEq)]
enum Known<'a> {
    Constant(i64),
    Spelled(&'a str),
}

fn known(bound: &Bound) -> Option<Known<'_>> {
    match bound {
        Bound::Constant(value) => Some(Known::Constant(*value)),
        Bound::OnEntry(value) => value.spelling.as_deref().map(Known::Spelled),
        Bound::Carried | Bound::Unknown => None,
    }
}

/// Equal for slots that hold the same value. A lower bound depends on the upper one too, as the
/// host gives 1 for an empty dimension.
#[derive(PartialEq)]
struct Key<'a> {
    is_extent: bool,
    lower: Known<'a>,
    upper: Known<'a>,
}

#[derive(Default)]
struct Slots<'a> {
    parameters: Vec<Parameter>,
    shared: Vec<(Key<'a>, usize)>,
}

impl<'a> Slots<'a> {
    fn add(&mut self, parameter: Parameter, key: Option<Key<'a>>) -> Quantity {
        if let Some((_, index)) = self.shared.iter().find(|(other, _)| Some(other) == key.as_ref())
        {
            return Quantity::Parameter(*index);
        }
        self.shared.extend(key.map(|key| (key, self.parameters.len())));
        self.parameters.push(parameter);
        Quantity::Parameter(self.parameters.len() - 1)
    }

    fn array(
        &mut self,
        symbol: SymbolId,
        array: &'a ArrayType,
        shaped: bool,
        may_be_absent: bool,
    ) -> Vec<CapturedDimension> {
        let capture = |(dimension, bounds): (usize, &'a rex_ir::Dimension)| {
            let key = |is_extent| {
                let (lower, upper) = (known(&bounds.lower)?, known(&bounds.upper)?);
                (!may_be_absent).then_some(Key { is_extent, lower, upper })
            };
            let lower = match bounds.lower.constant() {
                Some(value) => Quantity::Constant(value),
                None => self.add(Parameter::Lower { symbol, dimension }, key(false)),
            };
            let addresses = array.contiguous && dimension + 1 < array.dimensions.len();
            let extent = match bounds.extent().and_then(|extent| i64::try_from(extent).ok()) {
                Some(value) => Quantity::Constant(value),
                None if bounds.upper == Bound::Unknown || !(shaped || addresses) => {
                    Quantity::Unused
                }
                None => self.add(Parameter::Extent { symbol, dimension }, key(true)),
            };
            let stride = (!array.contiguous)
                .then(|| self.add(Parameter::Stride { symbol, dimension }, None));
            CapturedDimension { lower, extent, stride }
        };
        array.dimensions.iter().enumerate().map(capture).collect()
    }

    fn rows(
        &mut self,
        symbol: SymbolId,
        rows: &Type,
        outermost_needed: bool,
    ) -> Vec<CapturedDimension> {
        let capture = |(dimension, length): (usize, Option<u64>)| {
            let extent = match length.and_then(|length| i64::try_from(length).ok()) {
                Some(length) => Quantity::Constant(length),
                None if dimension == 0 && !outermost_needed => Quantity::Unused,
                None => self.add(Parameter::Extent { symbol, dimension }, None),
            };
            CapturedDimension { lower: Quantity::Constant(0), extent, stride: None }
        };
        shape::vector_lengths(rows)
            .into_iter()
            .take(shape::variable_levels(rows))
            .enumerate()
            .map(capture)
            .collect()
    }
}

/// Lays out the slots, and records in each capture which ones hold its bounds.
pub fn assign(captures: &mut [Capture], uses: &Uses, unit: &Unit) -> Vec<Parameter> {
    let mut slots = Slots::default();
    for capture in captures {
        let id = capture.symbol;
        let symbol = &unit[id];
        if capture.passing != Passing::BoundsOnly {
            slots.parameters.push(Parameter::Variable(id));
        }
        if capture.passing == Passing::ValueUnlessPresent {
            slots.parameters.push(Parameter::PresentCopy(id));
        }
        if matches!(symbol.ty.element(), Type::Character { length } if length.constant().is_none())
        {
            slots.parameters.push(Parameter::Length(id));
        }
        let shaped = uses.of(id).shaped;
        let may_be_absent = symbol.attributes.optional || symbol.indirection != Indirection::Direct
            // Its bounds are evaluated later than those of the host's arrays.
            || matches!(capture.passing, Passing::Kept(Keeping::Slot(_)));
        capture.dimensions = match &symbol.ty {
            Type::Array(array) => slots.array(id, array, shaped, may_be_absent),
            Type::Pointer(rows) => slots.rows(id, rows, true),
            rows => slots.rows(id, rows, shaped),
        };
    }
    slots.parameters
}
