//! Loop kernels that need no grid-stride loop, as the launch has a thread for each iteration.

use std::collections::BTreeSet;

use rex_ir::plan::{Capture, Count, Kernel, Loops, Parameter, Passing, Scheme, Sharing, StepKind};
use rex_ir::{
    Access, Field, Indirection, LoopControl, LoopTest, Stmt, StmtKind, Storage, SymbolId, Type,
    Unit,
};

use super::capture::Captures;
use crate::analysis::{Analysis, Usage, Uses};

/// The iterations that one launch holds along x, y and z, whatever the size of its blocks.
const ONE_LAUNCH: [i128; 3] = [(1 << 31) - 1, 65_535, 65_535];

/// The launch looks each word of a checked variable up.
const MOST_CHECKED_BYTES: u64 = 64;

/// Gives each thread at most one iteration, if the runtime is free to launch that many and the
/// host counts them exactly. With `may_check`, that may be so only in the first kernel of a pair.
pub fn apply(kernel: &mut Kernel, may_check: bool, ways: &Captures) {
    let (axes, uses, analysis) = (&kernel.geometry.axes, ways.uses, ways.analysis);
    let mut checked = BTreeSet::new();
    let is_exact = axes.iter().flatten().all(|it| host_counts(it, kernel, ways, &mut checked))
        && (may_check || checked.is_empty());
    if axes.is_empty() || !is_exact || !any_grid_serves(kernel, uses) {
        return;
    }
    let Some(loops) = loops_along_axes(&mut kernel.body) else { return };
    // The host counts a stand-in for a loop whose bounds depend on another.
    let counted = axes.iter().rev().flatten().map(|control| control.variable);
    if loops.ordered || !counted.eq(loops.nest.iter().map(|control| control.variable)) {
        return;
    }
    let origins = origins(axes, analysis);
    kernel.parameters.extend(origins.iter().map(|&axis| Parameter::Origin { axis }));
    loops.sharing = Sharing::Covered { origins };
    kernel.geometry.covers = true;
    kernel.geometry.counted_from = checked.into_iter().collect();
}

/// The axes that may be too long for one grid.
pub fn origins(axes: &[Vec<LoopControl>], analysis: &Analysis) -> Vec<usize> {
    let may_overflow = |axis: &usize| {
        let trips = axes[*axis].iter().map(|control| most_trips(control, analysis));
        trips.fold(1, i128::saturating_mul) > ONE_LAUNCH[*axis]
    };
    (0..axes.len()).filter(may_overflow).collect()
}

/// Whether nothing depends on the number of teams, or on their being launched together.
fn any_grid_serves(kernel: &Kernel, uses: &Uses) -> bool {
    let reduces = kernel
        .parameters
        .iter()
        .any(|slot| matches!(slot, Parameter::Scratch(_) | Parameter::Ending));
    let shares_a_copy =
        kernel.captures.iter().any(|it| it.passing == Passing::Copied && !it.unmodified);
    kernel.scheme == Scheme::Loop
        && kernel.geometry.teams == Count::Open
        && kernel.geometry.teams_if.is_none()
        && !(kernel.geometry.spread.is_some() && kernel.geometry.parallel_if.is_some())
        && !(reduces || shares_a_copy || kernel.allocates)
        && !(uses.observes_geometry() || uses.calls_unknown)
}

/// Whether the host finds the iterations that the device does: it has the same values of all
/// variables, and the step is right as a signed number. That may need some that are then `checked` to
/// have no device copies yet.
fn host_counts(
    control: &LoopControl,
    kernel: &Kernel,
    ways: &Captures,
    checked: &mut BTreeSet<SymbolId>,
) -> bool {
    let analysis = ways.analysis;
    let is_sent = |(&id, usage): (&SymbolId, &Usage)| {
        let symbol = &analysis.unit[id];
        let capture = kernel.captures.iter().find(|capture| capture.symbol == id);
        match (&symbol.ty, capture) {
            _ if matches!(symbol.storage, Storage::Constant(_)) => true,
            (_, None) => false,
            (_, Some(capture))
                if usage.access == Access::Read
                    && usage.pointee == Access::None
                    && is_sent_if_absent(capture, ways) =>
            {
                checked.extend((capture.passing != Passing::Copied).then_some(id));
                true
            }
            // Bounds travel by value, and data does not.
            (Type::Array(_), Some(capture)) => {
                let is_pointer = symbol.indirection == Indirection::Pointer;
                let data = if is_pointer { usage.pointee } else { usage.access };
                data == Access::None
                    && (!is_pointer || capture.unmodified)
                    && !matches!(symbol.ty.element(), Type::Record(_))
            }
            (_, Some(capture)) => {
                capture.passing == Passing::Value
                    && capture.unmodified
                    && usage.pointee == Access::None
            }
        }
    };
    let LoopControl { first, limit, step, test, .. } = control;
    let has_sign = matches!(step.ty, Type::Integer { signed: true, .. });
    *test != LoopTest::NotEqual
        && (has_sign || step.as_integer().is_some_and(|step| (1..1 << 31).contains(&step)))
        && analysis.exprs([first, limit, step]).variables.iter().all(is_sent)
}

/// Whether the launch sends a variable's value, unless it is on the device already. That costs the
/// launch its first kernel, so the answer is no where it is likely.
fn is_sent_if_absent(capture: &Capture, ways: &Captures) -> bool {
    fn is_integers(ty: &Type, unit: &Unit) -> bool {
        let is_direct =
            |it: &Field| it.indirection == Indirection::Direct && is_integers(&it.ty, unit);
        match ty.element() {
            Type::Record(record) => unit[*record].fields.iter().all(is_direct),
            element => matches!(element, Type::Integer { bytes: 4 | 8, .. }),
        }
    }
    let (id, unit, offload) = (capture.symbol, ways.analysis.unit, ways.rules.offload);
    let symbol = &unit[id];
    let is_small = symbol.indirection == Indirection::Direct
        && !(symbol.attributes.optional || symbol.attributes.volatile)
        && is_integers(&symbol.ty, unit)
        && symbol.ty.size(&unit.records).is_some_and(|bytes| bytes <= MOST_CHECKED_BYTES);
    // A stage finds on the device whatever its region maps.
    let may_be_absent = capture.passing == Passing::ValueUnlessPresent
        || (capture.passing == Passing::Mapped && !ways.rules.setting.is_stage);
    let is_mapped = may_be_absent
        && ways.rules.is_plainly_mapped(id)
        && !matches!(symbol.storage, Storage::Global(_))
        && !offload.resident.contains(&id);
    is_small
        && capture.unmodified
        && !offload.queue.may_defer()
        && (is_mapped || capture.passing == Passing::Copied)
}

/// An upper bound, from the constants and the type of the loop's variable.
fn most_trips(control: &LoopControl, analysis: &Analysis) -> i128 {
    let Type::Integer { bytes: bytes @ ..=8, signed } = analysis.unit[control.variable].ty else {
        return i128::MAX;
    };
    let values = 1i128 << (8 * u32::from(bytes));
    let range = if signed { -values / 2..values / 2 } else { 0..values };
    let constant = |bound: &rex_ir::Expr| bound.as_integer().filter(|value| range.contains(value));
    let (first, limit) = (constant(&control.first), constant(&control.limit));
    let (low, high) = match control.step.as_integer() {
        Some(1..) => (first, limit),
        Some(_) => (limit, first),
        None => (None, None),
    };
    let is_inclusive = !matches!(control.test, LoopTest::Less | LoopTest::Greater);
    high.unwrap_or(range.end - 1) - low.unwrap_or(range.start) + i128::from(is_inclusive)
}

fn loops_along_axes(body: &mut [Stmt]) -> Option<&mut Loops> {
    body.iter_mut().find_map(|stmt| {
        let StmtKind::Step(step) = &mut stmt.kind else { return None };
        match &mut step.kind {
            StepKind::Loops(loops) => Some(loops).filter(|loops| loops.sharing == Sharing::Axes),
            _ => loops_along_axes(&mut step.body),
        }
    })
}
