//! The one map builder: what the host does at `target` and at the data constructs.

use rex_ir::plan::{Kernel, Operation};
use rex_ir::{Diagnostic, Unit};

/// Lowers the host's side of a region. A `target` construct comes with its kernel, and that
/// kernel's index in the plan.
pub fn lower_region(
    _unit: &Unit,
    region: usize,
    kernel: Option<(usize, &Kernel)>,
) -> Result<Operation, Vec<Diagnostic>> {
    Ok(Operation { region, kernel: kernel.map(|(index, _)| index) })
}

/// Warnings about a region's data clauses.
pub fn warnings(_unit: &Unit, _region: usize) -> Vec<Diagnostic> {
    Vec::new()
}
