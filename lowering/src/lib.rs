//! Decides how each device construct maps its data and runs.

pub mod arrays;
pub mod data;

use rex_ir::plan::Plan;
use rex_ir::{Code, Diagnostic, Region, Sources, Unit};

pub fn lower(unit: Unit, _sources: &Sources) -> (Plan, Vec<Diagnostic>) {
    let refuse = |region: &Region| {
        let span = region.construct.directive.span;
        Diagnostic::error(Code::Unsupported, span, "regions are not lowered yet")
    };
    let diagnostics = unit.regions.iter().map(refuse).collect();
    (Plan { unit, ..Plan::default() }, diagnostics)
}
