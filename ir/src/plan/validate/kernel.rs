//! A kernel's parameters, against its captures and its geometry.

use std::collections::BTreeSet;

use super::{Outcome, code, require, symbol};
use crate::Unit;
use crate::plan::{AXES, Capture, Holder, Kernel, Parameter, Passing, Quantity, Size};

pub fn check(unit: &Unit, kernel: &Kernel) -> Outcome {
    let mut seen = BTreeSet::new();
    for it in &kernel.captures {
        symbol(unit, it.symbol)?;
        require(seen.insert(it.symbol), "a variable is captured once")?;
        capture(unit, kernel, it)?;
    }
    require(kernel.geometry.axes.len() <= AXES.len(), "a grid has at most three axes")?;
    for (index, it) in kernel.parameters.iter().enumerate() {
        require(!kernel.parameters[..index].contains(it), "a parameter has one slot")?;
        parameter(kernel, it)?;
    }
    let estimates =
        kernel.private_bytes.iter().flat_map(|it| [&it.room, &it.thread, &it.team, &it.shared]);
    estimates.into_iter().try_for_each(|it| size(kernel, it))?;
    // The user's own text stands for it.
    if kernel.is_tuned { Ok(()) } else { code::check(unit, Some(kernel), &kernel.body) }
}

fn capture(unit: &Unit, kernel: &Kernel, capture: &Capture) -> Outcome {
    let Capture { symbol, passing, .. } = *capture;
    let has = |parameter| kernel.parameters.contains(&parameter);
    let rule = "a capture has a slot unless only its bounds are passed";
    require(has(Parameter::Variable(symbol)) == (passing != Passing::BoundsOnly), rule)?;
    let may_be_present = passing == Passing::ValueUnlessPresent;
    let rule = "a value that may be present has a second slot";
    require(has(Parameter::PresentCopy(symbol)) == may_be_present, rule)?;
    let (ty, is_value) = (&unit[symbol].ty, may_be_present || passing == Passing::Value);
    let fits = ty.size(&unit.records).is_some_and(|bytes| bytes <= 8);
    require(!is_value || fits, "a value fits its slot")?;

    let rank = ty.as_array().map(|array| array.dimensions.len());
    require(rank.is_none_or(|it| it == capture.dimensions.len()), "an array has all its bounds")?;
    require(!capture.compact || rank.is_some(), "only an array is compact")?;
    let holds = |quantity: Quantity, is_it: fn(&Parameter) -> bool| match quantity {
        Quantity::Parameter(slot) => kernel.parameters.get(slot).is_some_and(is_it),
        Quantity::Constant(_) | Quantity::Unused => true,
    };
    let are_held = capture.dimensions.iter().all(|it| {
        holds(it.lower, |it| matches!(it, Parameter::Lower { .. }))
            && holds(it.extent, |it| matches!(it, Parameter::Extent { .. }))
            && it.stride.is_none_or(|it| holds(it, |it| matches!(it, Parameter::Stride { .. })))
    });
    require(are_held, "a bound is in a slot of its kind")
}

fn parameter(kernel: &Kernel, parameter: &Parameter) -> Outcome {
    let capture = parameter.symbol().map(|symbol| kernel.capture(symbol));
    require(capture != Some(None), "a parameter's variable is captured")?;
    match *parameter {
        Parameter::Lower { dimension, .. }
        | Parameter::Extent { dimension, .. }
        | Parameter::Stride { dimension, .. } => {
            let rank = capture.flatten().map_or(0, |it| it.dimensions.len());
            require(dimension < rank, "a bound belongs to a dimension")
        }
        Parameter::Origin { axis } => {
            require(axis < kernel.geometry.axes.len(), "an origin belongs to an axis")
        }
        _ => Ok(()),
    }
}

fn size(kernel: &Kernel, it: &Size) -> Outcome {
    match *it {
        Size::Integer { holder: Holder::Parameter(slot), .. } => {
            require(slot < kernel.parameters.len(), "an estimate reads a slot of its kernel")?;
        }
        Size::Quotient(_, divisor) => require(divisor > 0, "a divisor is positive")?,
        _ => {}
    }
    it.operands().iter().try_for_each(|operand| size(kernel, operand))
}
