//! The calls of a region that has several launches.

use rex_ir::plan::{
    Argument, Call, Capture, Count, Keeping, Kernel, Parameter, Passing, Stage, Way,
};
use rex_ir::{Storage, SymbolId, Unit};

use super::{Launch, launch};
use crate::schedule::stages::{bound, extent};
use crate::shape;

pub fn calls(unit: &Unit, launch: &Launch) -> Vec<Call> {
    // What the region may reach without a list item decides how it is mapped.
    let is_unlisted = |it: &&Capture| match it.passing {
        Passing::Mapped => matches!(unit[it.symbol].storage, Storage::Global(_)),
        passing => passing == Passing::Translated,
    };
    let unlisted = launch.whole.captures.iter().filter(is_unlisted);
    let unlisted = unlisted.map(|it| (it.symbol, it.passing.way()));
    let results = launch.whole.captures.iter().filter(|it| is_result(unit, launch, it));
    let unlisted = unlisted.chain(results.map(|it| (it.symbol, Way::Result)));
    let pass = |(symbol, way): (SymbolId, Way)| {
        let call = Call::Pass(Argument::Variable { symbol, way, compact: false, apart: None });
        let otherwise = Vec::from_iter(way.keeps().then_some(Call::PassNothing(1)));
        let item = shape::variable(symbol, unit, unit[symbol].span);
        Call::IfExists { item, calls: vec![call], otherwise }
    };
    let mut stages = launch.launches.stages.clone();
    prepare(&mut stages, unit, launch);
    // Stages know the copies by their places, so those come first.
    let mut variables = Vec::from_iter(launch.launches.held.iter().copied().chain(unlisted));
    variables.sort_by_key(|it| !it.1.keeps());
    variables.into_iter().map(pass).chain([Call::Stages(stages)]).collect()
}

/// Whether a scalar of a region that reduces is touched so seldom that it may lie in the host's memory.
fn is_result(unit: &Unit, launch: &Launch, capture: &Capture) -> bool {
    let (id, kernels) = (capture.symbol, &launch.launches.kernels);
    let reduces = |parameter: &Parameter| matches!(parameter, Parameter::Scratch(items) if items.iter().any(|it| it.item.root() == Some(id)));
    let is_rare = |kernel: &Kernel| {
        kernel.capture(id).is_none()
            || kernel.parameters.iter().any(reduces)
            || kernel.geometry.teams == Count::One && kernel.geometry.threads == Count::One
    };
    let has_reduction =
        |kernel: &Kernel| kernel.parameters.iter().any(|it| matches!(it, Parameter::Scratch(_)));
    capture.passing == Passing::Mapped
        && unit.is_plain_scalar(id)
        && kernels.iter().any(has_reduction)
        && kernels.iter().all(is_rare)
}

fn prepare(stages: &mut [Stage], unit: &Unit, launch: &Launch) {
    for stage in stages {
        stage.blocks_mut().into_iter().for_each(|block| prepare(block, unit, launch));
        if let Stage::Launch { kernel, calls } = stage {
            *calls = launch::preparation(unit, launch.offload, &launch.launches.kernels[*kernel]);
            *kernel += launch.index;
        }
    }
}

pub fn is_in_slot(kernel: &Kernel, symbol: SymbolId) -> bool {
    kernel.capture(symbol).is_some_and(|it| matches!(it.passing, Passing::Kept(Keeping::Slot(_))))
}

/// The host evaluates the declared bounds of an array that it does not have.
pub fn without_variable(unit: &Unit, call: Call) -> Call {
    let Call::Pass(argument) = call else { return call };
    let (Argument::Lower { symbol, dimension } | Argument::Extent { symbol, dimension }) = argument
    else {
        return call;
    };
    let (array, span) = (unit[symbol].ty.as_array(), unit[symbol].span);
    let value = array.and_then(|it| it.dimensions.get(dimension)).and_then(|it| match argument {
        Argument::Lower { .. } => bound(&it.lower, span),
        _ => extent(it, span),
    });
    value.map_or(call, |value| Call::PassBound(argument, value))
}
