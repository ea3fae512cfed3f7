//! The order of a construct's calls, and their agreement with its kernel.

use super::{Outcome, code, require, symbol};
use crate::plan::{
    Action, Argument, Attachment, Call, Kernel, Operation, Parameter, Passing, Supplied, Way,
};
use crate::{Storage, Unit};

pub fn check(unit: &Unit, operation: &Operation, kernel: Option<&Kernel>) -> Outcome {
    operation.calls.iter().try_for_each(|call| operands(unit, call))?;
    let at = operation.calls.iter().position(|call| matches!(call, Call::Offload { .. }));
    let parts = operation.calls.split_at(at.unwrap_or(0));
    let ([Call::Begin, opening @ ..], [Call::Offload { device, host, .. }, ending @ ..]) = parts
    else {
        return Err("a construct begins, and then asks where it runs");
    };
    let says_when = |call: &&Call| matches!(call, Call::Device(_) | Call::Defer | Call::Depend(..));
    require(leaves(opening).iter().all(says_when), "before it asks, it only says where and when")?;

    use Call::*;
    let ends = matches!(
        (operation.action, kernel.is_some(), &leaves(host)[..], ending),
        (Action::Launch, true, [Fallback, Region(_)], [])
            | (Action::Data, false, [], [DataBegin, Body(_), DataEnd])
            | (Action::Enter, false, [], [Enter])
            | (Action::Exit, false, [], [Exit])
            | (Action::Update, false, [], [Update])
    );
    require(ends, "a construct ends once, as its action says")?;

    let device = leaves(device);
    let is_item =
        |call: &&&Call| matches!(call, Map(_) | Attach(..) | Component(_) | WritesUnlisted);
    let (items, rest) = device.split_at(device.iter().take_while(is_item).count());
    list_items(items)?;
    match (kernel, rest) {
        (None, []) => Ok(()),
        (Some(kernel), [rest @ .., Launch(index)]) if Some(*index) == operation.kernel => {
            arguments(kernel, rest)?;
            storage(unit, kernel, operation)
        }
        _ => Err("on the device, only the launch of its own kernel follows the items"),
    }
}

/// The calls of the runtime, in order, for when every item exists.
fn leaves(calls: &[Call]) -> Vec<&Call> {
    let each = calls.iter().flat_map(|call| match call {
        Call::If { calls, .. }
        | Call::IfExists { calls, .. }
        | Call::Each { calls, .. }
        | Call::Elements { calls, .. }
        | Call::Declare { calls, .. } => leaves(calls),
        _ => vec![call],
    });
    each.collect()
}

fn operands(unit: &Unit, call: &Call) -> Outcome {
    call.exprs().into_iter().try_for_each(|it| code::expr(unit, it))?;
    let passes = |calls| leaves(calls).into_iter().filter(|it| matches!(it, Call::Pass(_))).count();
    match call {
        Call::Device(_)
        | Call::Request(..)
        | Call::Loop(_)
        | Call::If { .. }
        | Call::Each { .. }
        | Call::Offload { .. } => {
            let are_spelled = call.exprs().into_iter().all(|it| unit.spelling(it).is_some());
            require(are_spelled, "the host can spell what it evaluates")?;
        }
        Call::Attach(Attachment::Link(id) | Attachment::GlobalDescriptor(id), _) => {
            require(id.index() < unit.globals.len(), "a global is in the unit")?;
        }
        Call::CheckSizes(all) => all.iter().try_for_each(|&id| symbol(unit, id))?,
        Call::Body(views) => views.iter().try_for_each(|view| symbol(unit, view.symbol))?,
        Call::IfExists { calls, otherwise, .. } => {
            let zeros =
                Vec::from_iter(Some(passes(calls)).filter(|&it| it > 0).map(Call::PassNothing));
            require(*otherwise == zeros, "a variable that does not exist fills as many slots")?;
        }
        _ => {}
    }
    if let Call::If { calls, .. } | Call::Each { calls, .. } | Call::Elements { calls, .. } = call {
        require(passes(calls) == 0, "each launch fills a slot once")?;
    }
    call.inner().try_for_each(|inner| operands(unit, inner))
}

fn list_items(calls: &[&Call]) -> Outcome {
    for item in calls.chunk_by(|_, next| matches!(next, Call::Attach(..) | Call::Component(_))) {
        let by_record = match item {
            [Call::Map(mapping), ..] => mapping.by_record,
            [Call::WritesUnlisted] => continue,
            _ => return Err("an attachment or a component follows its item"),
        };
        let mut level = 0;
        for call in item {
            let Call::Component(component) = call else { continue };
            require((1..=level + 1).contains(&component.level), "a component follows its owner")?;
            level = component.level;
        }
        require(by_record == (level > 0), "an item with components is mapped by record")?;
    }
    Ok(())
}

fn arguments(kernel: &Kernel, calls: &[&Call]) -> Outcome {
    let (mut slots, mut reserved) = (Vec::new(), Vec::new());
    let mut components = kernel.components.iter();
    for call in calls {
        match call {
            Call::Reserve(item) => reserved.push(item.clone()),
            Call::Pass(argument) => slots.push(match *argument {
                Argument::Variable { symbol, way, compact, apart } => {
                    let checked = kernel.capture(symbol).and_then(|it| it.checked(way));
                    require(apart == checked, "the launch checks what the kernel assumes")?;
                    let own = kernel.capture(symbol).map(|it| (it.passing.way(), it.compact));
                    match way {
                        Way::PresentCopy => Parameter::PresentCopy(symbol),
                        _ if own == Some((way, compact)) => Parameter::Variable(symbol),
                        _ => return Err("a variable is passed as it is captured"),
                    }
                }
                Argument::Lower { symbol, dimension } => Parameter::Lower { symbol, dimension },
                Argument::Extent { symbol, dimension } => Parameter::Extent { symbol, dimension },
                Argument::Stride { symbol, dimension } => Parameter::Stride { symbol, dimension },
                Argument::Length(symbol) => Parameter::Length(symbol),
                Argument::Supplied(Supplied::DeviceNumber) => Parameter::DeviceNumber,
                Argument::Supplied(Supplied::Origin { axis }) => Parameter::Origin { axis },
                Argument::Supplied(Supplied::Ending) => Parameter::Ending,
                Argument::Supplied(Supplied::Room) => Parameter::Room,
                Argument::Supplied(Supplied::Scratch) => {
                    Parameter::Scratch(std::mem::take(&mut reserved))
                }
            }),
            Call::Loop(it) => {
                let mut loops = kernel.geometry.counted();
                require(loops.any(|(axis, _)| axis == it.axis), "a loop has its axis")?
            }
            Call::PassComponent(it) => {
                let is_next = slots == kernel.parameters && components.next() == Some(it);
                require(is_next, "the components follow the parameters, in order")?;
            }
            Call::CheckSizes(_) | Call::FlushOutput | Call::Request(..) => {}
            _ => return Err("only parameters and geometry come between the items and the launch"),
        }
    }
    require(
        slots == kernel.parameters && components.next().is_none(),
        "the calls fill the kernel's slots, in order",
    )?;
    let loops = calls.iter().filter(|call| matches!(call, Call::Loop(_))).count();
    let expected = kernel.geometry.counted().count();
    require(loops == expected, "the runtime is told of each loop along an axis")
}

/// The kernel would otherwise get an address of the host's.
fn storage(unit: &Unit, kernel: &Kernel, operation: &Operation) -> Outcome {
    let mappings = operation.own_calls().into_iter().filter_map(|call| match call {
        Call::Map(mapping) => Some((mapping.item.root()?, mapping.transfer)),
        _ => None,
    });
    let mappings = Vec::from_iter(mappings);
    for capture in &kernel.captures {
        let mut own = mappings.iter().filter(|it| it.0 == capture.symbol).map(|it| it.1);
        let is_resident = matches!(unit[capture.symbol].storage, Storage::Global(_));
        let needs_item = capture.passing == Passing::Mapped && !is_resident;
        require(!needs_item || own.clone().any(|it| !it.private), "a mapped variable has an item")?;
        let is_copied = capture.passing == Passing::Copied;
        require(is_copied || !own.any(|it| it.private), "a private item belongs to a copy")?;
    }
    Ok(())
}
