//! What a launch may map of the targets of the pointers that are in no clause.

use std::collections::BTreeMap;

use rex_ir::plan::{Capture, Passing};
use rex_ir::{Access, SymbolId, Type, Work};

use super::capture::Captures;
use crate::analysis::dependence::{Extent, Trace};

pub fn of(work: &Work, captures: &[Capture], ways: &Captures) -> BTreeMap<SymbolId, Vec<Extent>> {
    let (unit, offload) = (ways.analysis.unit, ways.rules.offload);
    // Rows would be left behind, where a structure's pointers are attached.
    let is_flat = |ty: &Type| matches!(ty, Type::Record(_)) || !unit.holds_addresses(ty);
    let is_wanted = |capture: &&Capture| {
        let id = capture.symbol;
        offload.leaves_target_open(capture)
            && matches!(&unit[id].ty, Type::Pointer(target) if is_flat(target))
            && matches!(ways.uses.of(id).pointee, Access::Read | Access::Write)
            && !offload.variables.exceptions.contains_key(&id)
    };
    let wanted = Vec::from_iter(captures.iter().filter(is_wanted).map(|it| it.symbol));
    if wanted.is_empty() || ways.rules.setting.is_stage {
        return BTreeMap::new();
    }
    let is_known = |id: SymbolId| {
        let is_sent = |it: &Capture| match it.passing {
            Passing::Value => true,
            Passing::ValueUnlessPresent | Passing::Mapped => {
                ways.rules.is_plainly_mapped(id) && !offload.resident.contains(&id)
            }
            _ => false,
        };
        matches!(unit[id].ty, Type::Integer { .. })
            && captures.iter().any(|it| it.symbol == id && is_sent(it))
    };
    let trace = Trace::of(work, ways.memory, ways.analysis);
    let found = wanted.into_iter().filter_map(|id| Some((id, trace.extents(id, &is_known)?)));
    found.filter(|it| !it.1.is_empty()).collect()
}
