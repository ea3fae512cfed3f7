//! The order of a construct's calls, and their agreement with its kernel.

use super::{Outcome, Rule, code, require, symbol};
use crate::plan::{
    Action, Argument, Attachment, Call, Keeping, Kernel, Operation, Parameter, Passing, Stage,
    Supplied, Way,
};
use crate::{Storage, Unit};

pub fn check(unit: &Unit, operation: &Operation, kernels: &[Kernel]) -> Outcome {
    operation.calls.iter().try_for_each(|call| operands(unit, call))?;
    let calls = super::waits::without_waiting(&operation.calls)?;
    if let (Action::Control, [Call::Begin, opening @ .., Call::Control(..)]) =
        (operation.action, &calls[..])
    {
        return require(leaves(opening).iter().all(says_when), "a control directive has no data");
    }
    let at = calls.iter().position(|call| matches!(call, Call::Offload { .. }));
    let parts = calls.split_at(at.unwrap_or(0));
    let ([Call::Begin, opening @ ..], [Call::Offload { device, host, .. }, ending @ ..]) = parts
    else {
        return Err("a construct begins, and then asks where it runs");
    };
    require(leaves(opening).iter().all(says_when), "before it asks, it only says where and when")?;

    use Call::*;
    let ends = matches!(
        (operation.action, !operation.kernels.is_empty(), &leaves(host)[..], ending),
        (Action::Launch, true, [Fallback, Region(_)], [])
            | (Action::Data, false, [], [DataBegin, Body(_), DataEnd])
            | (Action::Enter, false, [], [Enter])
            | (Action::Exit, false, [], [Exit])
            | (Action::Update, false, [], [Update])
    );
    require(ends, "a construct ends once, as its action says")?;

    let device = leaves(device);
    let is_item = |call: &&&Call| {
        matches!(call, Map(_) | Attach(..) | DynamicType(_) | Component(_) | WritesUnlisted)
    };
    let (items, rest) = device.split_at(device.iter().take_while(is_item).count());
    list_items(items)?;
    let launches = match rest {
        [] => Vec::new(),
        [rest @ .., Launch(index)] => vec![(*index, rest.to_vec())],
        [rest @ .., Stages(all)] => stages(unit, rest, all, kernels)?,
        _ => return Err("on the device, only launches follow the items"),
    };
    let are_own = launches.iter().map(|it| it.0).eq(operation.kernels.clone());
    require(are_own, "a construct launches its own kernels, in order")?;
    launches.iter().try_for_each(|(index, calls)| {
        arguments(&kernels[*index], calls)?;
        storage(unit, &kernels[*index], operation)
    })
}

fn says_when(call: &&Call) -> bool {
    use Call::*;
    matches!(
        call,
        Standard(_) | Device(_) | DeviceType(_) | Resident(_) | OnHost | Defer | Depend(..)
    ) || matches!(call, Enqueue(_) | After(_) | AfterDevice(_) | DefaultQueue(_) | Targets)
}

/// Gives each kernel that is launched, with its calls. `before` are the region's own.
fn stages<'a>(
    unit: &Unit,
    before: &[&Call],
    stages: &'a [Stage],
    kernels: &[Kernel],
) -> Result<Vec<(usize, Vec<&'a Call>)>, Rule> {
    fn jumps(stage: &Stage) -> bool {
        match stage {
            Stage::Break | Stage::Continue => true,
            Stage::Count { .. } | Stage::Repeat(_) => false,
            _ => stage.inner().any(jumps),
        }
    }
    require(!stages.iter().any(jumps), "a jump among stages is in a loop")?;
    let has_copy = |id| {
        before.iter().any(|call| {
            matches!(call, Call::Pass(Argument::Variable { symbol, way, .. })
                if *symbol == id && way.keeps())
        })
    };
    let (mut launches, mut slots) = (Vec::new(), Vec::new());
    for stage in Stage::all(stages) {
        let mut values = Vec::from_iter(stage.decisions().iter().filter_map(|it| it.on_host()));
        match stage {
            Stage::Keep { slot, bytes } => {
                slots.push(*slot);
                values.push(bytes);
            }
            Stage::Launch { kernel, calls } => {
                calls.iter().try_for_each(|call| operands(unit, call))?;
                let mut captures = kernels.get(*kernel).into_iter().flat_map(|it| &it.captures);
                let are_kept = captures.all(|it| match it.passing {
                    Passing::Kept(Keeping::Copy(_)) => has_copy(it.symbol),
                    Passing::Kept(Keeping::Slot(slot)) => slots.contains(&slot),
                    _ => true,
                });
                require(are_kept, "the region keeps what its stages share")?;
                launches.push((*kernel, leaves(calls)));
            }
            _ => {}
        }
        let are_spelled = values.into_iter().all(|it| unit.spelling(it).is_some());
        require(are_spelled, "the host can spell what it evaluates")?;
    }
    Ok(launches)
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
    let passes = |calls| {
        leaves(calls)
            .into_iter()
            .filter(|it| matches!(it, Call::Pass(_) | Call::PassSection(..)))
            .count()
    };
    match call {
        Call::Device(_)
        | Call::Enqueue(_)
        | Call::After(_)
        | Call::AfterDevice(_)
        | Call::DefaultQueue(_)
        | Call::Control(..)
        | Call::Request(..)
        | Call::PassBound(..)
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
            let rule = "a variable that does not exist fills as many slots";
            require(*otherwise == zeros || otherwise.is_empty() && is_for_region(calls), rule)?;
        }
        _ => {}
    }
    if let Call::If { calls, .. } | Call::Each { calls, .. } | Call::Elements { calls, .. } = call {
        require(passes(calls) == 0, "each launch fills a slot once")?;
    }
    call.inner().try_for_each(|inner| operands(unit, inner))
}

/// Whether they tell a region with stages of a variable, and fill no slot.
fn is_for_region(calls: &[Call]) -> bool {
    matches!(calls, [Call::Pass(Argument::Variable { way, .. })]
        if way.keeps() || matches!(way, Way::Consult | Way::Result | Way::Translated | Way::Mapped))
}

fn list_items(calls: &[&Call]) -> Outcome {
    for item in calls.chunk_by(|_, next| {
        matches!(next, Call::Attach(..) | Call::DynamicType(_) | Call::Component(_))
    }) {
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
            Call::Reserve(item) | Call::ReserveBytes(item, _) => reserved.push(item.clone()),
            Call::Pass(argument)
            | Call::PassBound(argument, _)
            | Call::PassSection(argument, _) => slots.push(match *argument {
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
            Call::CheckSizes(_) | Call::FlushOutput | Call::Request(..) | Call::CountedFrom(_) => {}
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
