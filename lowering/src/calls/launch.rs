//! The calls that give a kernel its parameters and its geometry, and start it.

use rex_ir::plan::{
    Argument, Call, Count, Geometry, Iterations, Kernel, Parameter, Partial, Request, Supplied, Way,
};
use rex_ir::{
    BinaryOp, Expr, ExprKind, LoopControl, LoopTest, Storage, Symbol, SymbolId, Type, Unit,
};

use super::{Launch, if_exists, stages};
use crate::offload::Offload;
use crate::shape;

pub fn calls(unit: &Unit, launch: &Launch) -> Vec<Call> {
    let captured = launch.whole.captures.iter().map(|capture| capture.symbol);
    let assumed = Vec::from_iter(captured.filter(|&symbol| has_assumed_size(&unit[symbol])));
    let mut calls = Vec::from_iter((!assumed.is_empty()).then_some(Call::CheckSizes(assumed)));
    calls.extend(launch.prints.then_some(Call::FlushOutput));
    if launch.launches.stages.is_empty() {
        calls.extend(
            launch
                .launches
                .kernels
                .iter()
                .flat_map(|kernel| preparation(unit, launch.offload, kernel)),
        );
        calls.push(Call::Launch(launch.index));
    } else {
        calls.extend(stages::calls(unit, launch));
    }
    calls
}

/// The calls that give one kernel its parameters and its geometry.
pub fn preparation(unit: &Unit, offload: &Offload, kernel: &Kernel) -> Vec<Call> {
    let mut calls = Vec::new();
    for slots in kernel.parameters.chunk_by(|a, b| a.symbol() == b.symbol()) {
        let passes = slots.iter().flat_map(|parameter| pass(unit, kernel, parameter));
        let passes = passes.map(|call| with_own_section(unit, offload, call));
        match slots[0].symbol() {
            Some(symbol) if stages::is_in_slot(kernel, symbol) => {
                calls.extend(passes.map(|call| stages::without_variable(unit, call)));
            }
            Some(symbol) => calls.push(Call::IfExists {
                item: shape::variable(symbol, unit, unit[symbol].span),
                calls: passes.collect(),
                otherwise: vec![Call::PassNothing(slots.len())],
            }),
            None => calls.extend(passes),
        }
    }
    calls.extend(kernel.components.iter().map(|it| Call::PassComponent(Box::new(it.clone()))));
    let counted = kernel.geometry.counted_from.iter();
    calls.extend(counted.map(|&id| Call::CountedFrom(shape::variable(id, unit, unit[id].span))));
    calls.extend(requests(&kernel.geometry));
    calls.extend(
        kernel.geometry.unequal.iter().map(|pair| Call::Request(Request::Gap, gap(unit, *pair))),
    );
    let counted = kernel.geometry.counted();
    calls.extend(counted.map(|(axis, it)| Call::Loop(Box::new(iterations(unit, axis, it)))));
    calls
}

/// A firstprivate section starts as the host's, whatever is present.
fn with_own_section(unit: &Unit, offload: &Offload, call: Call) -> Call {
    let Call::Pass(argument @ Argument::Variable { symbol, way: Way::Translated, .. }) = call
    else {
        return call;
    };
    let mut copies = offload.variables.sharing.copies_of(symbol);
    let own = copies.find(|it| it.kind.is_first() && shape::is_pointed_section(&it.item, unit));
    own.map_or(call, |it| Call::PassSection(argument, it.item.clone()))
}

/// Whether the kernel has a size for its elements that the host compiler's flags could change.
fn has_assumed_size(symbol: &Symbol) -> bool {
    symbol.spelling.is_none()
        && !symbol.attributes.polymorphic
        && symbol.ty != Type::IDENTITY
        && !matches!(symbol.ty.element(), Type::Character { .. })
        && !matches!(symbol.storage, Storage::Constant(_))
}

fn pass(unit: &Unit, kernel: &Kernel, parameter: &Parameter) -> Vec<Call> {
    let mut calls = Vec::new();
    let argument = match *parameter {
        Parameter::Variable(symbol) => {
            let way = kernel.capture(symbol).map_or(Way::Mapped, |it| it.passing.way());
            variable(kernel, symbol, way)
        }
        Parameter::PresentCopy(symbol) => variable(kernel, symbol, Way::PresentCopy),
        Parameter::Lower { symbol, dimension } => Argument::Lower { symbol, dimension },
        Parameter::Extent { symbol, dimension } => Argument::Extent { symbol, dimension },
        Parameter::Stride { symbol, dimension } => Argument::Stride { symbol, dimension },
        Parameter::Length(symbol) => Argument::Length(symbol),
        Parameter::DeviceNumber => Argument::Supplied(Supplied::DeviceNumber),
        Parameter::Origin { axis } => Argument::Supplied(Supplied::Origin { axis }),
        Parameter::Ending => Argument::Supplied(Supplied::Ending),
        Parameter::Room => Argument::Supplied(Supplied::Room),
        Parameter::Scratch(ref items) => {
            let reserve = |it: &Partial| {
                let slot = it.item.root().filter(|&id| stages::is_in_slot(kernel, id));
                match slot.and_then(|id| unit[id].ty.size(&unit.records)) {
                    Some(bytes) => Call::ReserveBytes(it.clone(), bytes),
                    None => if_exists(it.item.clone(), vec![Call::Reserve(it.clone())]),
                }
            };
            calls.extend(items.iter().map(reserve));
            Argument::Supplied(Supplied::Scratch)
        }
    };
    calls.push(Call::Pass(argument));
    calls
}

fn variable(kernel: &Kernel, symbol: SymbolId, way: Way) -> Argument {
    let capture = kernel.capture(symbol);
    let apart = capture.and_then(|it| it.checked(way));
    Argument::Variable { symbol, way, compact: capture.is_some_and(|it| it.compact), apart }
}

fn requests(geometry: &Geometry) -> Vec<Call> {
    let counts = [
        (Request::Teams, &geometry.teams, &geometry.teams_if),
        (Request::Threads, &geometry.threads, &geometry.parallel_if),
    ];
    let mut calls = Vec::new();
    for (request, count, _) in counts {
        if let Count::Given(count) = count {
            calls.push(Call::Request(request, count.clone()));
        }
    }
    calls.extend(geometry.thread_limit.clone().map(|it| Call::Request(Request::ThreadLimit, it)));
    for (request, _, condition) in counts {
        calls.extend(condition.clone().map(|condition| Call::If {
            holds: false,
            calls: vec![Call::Request(request, Expr::integer(1, Type::INT, condition.span))],
            condition,
        }));
    }
    calls
}

fn gap(unit: &Unit, pair: [SymbolId; 2]) -> Expr {
    let [one, other] = pair.map(|id| shape::variable(id, unit, unit[id].span));
    let (spelling, span) = (format!("{} - {}", unit.spell(&one), unit.spell(&other)), one.span);
    let kind = ExprKind::Binary(BinaryOp::Subtract, Box::new(one), Box::new(other));
    Expr { spelling: Some(spelling), ..Expr::new(kind, Type::LONG, span) }
}

fn iterations(unit: &Unit, axis: usize, control: &LoopControl) -> Iterations {
    let LoopControl { variable, first, test, limit, step, .. } = control.clone();
    let ty = unit[variable].ty.clone();
    // The runtime counts in 64 bits, so what the loop's own conversions change is done first.
    let is_small = |bound: &Expr| bound.as_integer().is_some_and(|it| (0..128).contains(&it));
    let narrows = matches!(ty, Type::Integer { bytes: ..=4, .. }) && first.ty != ty;
    let loses_sign = matches!(ty, Type::Integer { bytes: 4, signed: false })
        && matches!(limit.ty, Type::Integer { bytes: ..=4, signed: true });
    let converts = [narrows && !is_small(&first), loses_sign && !is_small(&limit)];
    let to_last = match test {
        LoopTest::Greater => 1,
        LoopTest::NotEqual if step.as_integer().is_some_and(|step| step < 0) => 1,
        LoopTest::Less | LoopTest::NotEqual => -1,
        LoopTest::LessEqual | LoopTest::GreaterEqual | LoopTest::Through => 0,
    };
    Iterations { axis, ty, first, limit, converts, to_last, step }
}
