//! The forms of procedures that nothing calls.

use std::collections::BTreeSet;

use rex_ir::plan::Kernel;
use rex_ir::{Form, Linkage, ProcedureId};

use crate::analysis::Analysis;

/// The internal procedures that are left over, as only their other form is called. `called` are
/// those that the kernels reach.
pub fn uncalled(
    mut called: BTreeSet<ProcedureId>,
    kernels: &[Kernel],
    analysis: &Analysis,
) -> BTreeSet<ProcedureId> {
    let unit = analysis.unit;
    let all = || (0..unit.procedures.len() as u32).map(ProcedureId);
    let forms = all().filter_map(|id| Some([id, unit[id].plain_form()?])).flatten();
    let mut doubled: BTreeSet<_> = forms.collect();
    doubled.extend(all().filter(|id| {
        matches!(unit[*id].form, Form::Offered { .. }) && unit[*id].heading.is_none()
    }));
    doubled.extend(doubled.clone().iter().flat_map(|id| &analysis.procedure(*id).calls));
    // The text of a hand-tuned kernel may name any plain form.
    let is_tuned = kernels.iter().any(|kernel| kernel.is_tuned);
    let is_root = |id: &ProcedureId| {
        let is_plain = unit[*id].plain_form().is_none();
        let has_text = unit[*id].heading.is_some() || unit[*id].form == Form::Plain;
        match unit[*id].linkage {
            Linkage::Internal => !doubled.contains(id) || (is_tuned && is_plain && has_text),
            Linkage::Exported => true,
            Linkage::Imported => is_plain,
        }
    };
    for id in all().filter(is_root).chain(analysis.called_outside_statements()) {
        called.extend(analysis.procedure(id).calls.iter().chain([&id]));
    }
    &doubled - &called
}
