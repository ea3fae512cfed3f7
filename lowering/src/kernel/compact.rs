//! Kernels that are built a second time, for arrays with a first stride of 1 and small offsets.

use rex_ir::plan::{Capture, Count, Kernel, Passing, Quantity};
use rex_ir::{Bound, Indirection, Stmt, Type, Unit, visit};

use crate::analysis::Uses;

/// The runtime checks lower bounds against this when they are parameters.
const LOWER_LIMIT: u64 = 1 << 30;

/// Marks the arrays that gain from being compact, if that is worth compiling the kernel twice.
pub fn apply(kernel: &mut Kernel, uses: &Uses, unit: &Unit) {
    if kernel.geometry.teams == Count::One && kernel.geometry.threads == Count::One {
        return;
    }
    let candidates = || kernel.captures.iter().filter(|capture| gains(capture, unit));
    let is_strided = candidates().any(|capture| capture.dimensions[0].stride.is_some());
    // A stride of 1 reaches the procedures that are inlined, and narrow offsets do not.
    let called: usize = uses.calls.iter().map(|callee| weight(&unit[*callee].body)).sum();
    if is_strided || called <= weight(&kernel.body) {
        kernel.captures.iter_mut().for_each(|capture| capture.compact = gains(capture, unit));
    }
}

/// Whether addressing an element takes a parameter, and the host can tell if the array is compact.
fn gains(capture: &Capture, unit: &Unit) -> bool {
    let symbol = &unit[capture.symbol];
    let Type::Array(array) = &symbol.ty else { return false };
    if matches!(capture.passing, Passing::Kept(_)) {
        return false;
    }
    let [leading @ .., _] = &capture.dimensions[..] else { return false };
    let is_parameter = |quantity: Quantity| matches!(quantity, Quantity::Parameter(_));
    let computes = leading.iter().any(|dimension| is_parameter(dimension.extent))
        || capture.dimensions.iter().any(|it| is_parameter(it.lower) || it.stride.is_some());

    let mut lower = array.dimensions.iter().filter_map(|dimension| dimension.lower.constant());
    let is_repointed = symbol.indirection == Indirection::Pointer && !capture.unmodified;
    computes
        && is_described(capture, unit)
        && capture.passing != Passing::BoundsOnly
        && !is_repointed
        && lower.all(|bound| bound.unsigned_abs() < LOWER_LIMIT)
}

/// Whether it is an array of which the runtime is told all the elements that the kernel may reach.
pub fn is_described(capture: &Capture, unit: &Unit) -> bool {
    let symbol = &unit[capture.symbol];
    let Type::Array(array) = &symbol.ty else { return false };
    // Old codes write `a(n, 1)` for `a(n, *)`.
    let has_no_end = array.dimensions.last().is_some_and(|it| it.upper == Bound::Unknown)
        || capture
            .dimensions
            .last()
            .is_some_and(|it| matches!(it.extent, Quantity::Constant(..=1)));
    let is_opaque = symbol.attributes.polymorphic
        || matches!(array.element, Type::Record(record) if unit[record].has_procedures);
    !(has_no_end || is_opaque) && array.element.size(&unit.records).is_some_and(|bytes| bytes > 0)
}

/// A measure of how long code takes to compile.
fn weight(body: &[Stmt]) -> usize {
    let mut count = 0;
    visit::each_stmt(body, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut |_| count += 1));
    });
    count
}
