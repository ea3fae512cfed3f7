//! Kernels that are built a second time, for launches whose pointers lead to different data.

use std::collections::BTreeSet;

use rex_ir::Unit;
use rex_ir::plan::{Apart, Capture, Count, Kernel, Passing};

use super::capture::Captures;
use super::compact;
use crate::analysis::Checks;

/// Has the launch make the `checks` that other passes rely on, and those that restrict a parameter.
pub fn apply(kernel: &mut Kernel, mut checks: Checks, ways: &Captures) {
    let unit = ways.analysis.unit;
    let is_alone = kernel.geometry.teams == Count::One && kernel.geometry.threads == Count::One;
    let mut gainers = BTreeSet::new();
    for capture in kernel.captures.iter().filter(|it| !is_alone && gains(it, unit)) {
        if let Some(needed) = ways.restricted_if(capture.symbol, capture.passing) {
            checks.extend(needed);
            gainers.insert(capture.symbol);
        }
    }
    let checked = BTreeSet::from_iter(checks.iter().flatten().copied());
    let mut written = checked.clone();
    written.retain(|id| ways.memory.writes_through(*id));
    for capture in kernel.captures.iter_mut().filter(|it| checked.contains(&it.symbol)) {
        capture.apart = Some(Apart {
            is_written: written.contains(&capture.symbol),
            is_bounded: compact::is_described(capture, unit),
            restricts: gainers.contains(&capture.symbol),
        });
    }
}

/// Whether its parameter could be `__restrict__` and is not, and leads to more than one value.
fn gains(capture: &Capture, unit: &Unit) -> bool {
    let ty = &unit[capture.symbol].ty;
    !capture.restricted
        && match capture.passing {
            Passing::Translated => capture.unmodified,
            Passing::Value => capture.unmodified && ty.points_to_data(),
            Passing::Mapped | Passing::DeviceAddress => !ty.is_scalar(),
            _ => false,
        }
}
