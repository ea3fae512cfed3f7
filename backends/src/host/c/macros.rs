//! Keeps the user's macros out of new code, whose expressions are expanded already.

use std::collections::BTreeSet;

use rex_ir::plan::Plan;

use crate::host::code::Code;

/// All but those that stand for device addresses in `target data` regions.
pub fn unwanted(plan: &Plan) -> BTreeSet<&str> {
    let mut names: BTreeSet<_> = plan.unit.macro_names.iter().map(String::as_str).collect();
    for view in plan.operations.iter().flat_map(|operation| operation.views()) {
        names.remove(plan.unit[view.symbol].name.as_str());
    }
    names
}

/// The `lines` of `code`, with none of `macros` defined for them.
pub fn shield(macros: &BTreeSet<&str>, code: &Code, lines: Vec<String>) -> Vec<String> {
    let met: BTreeSet<_> = code.words().filter(|word| macros.contains(word)).collect();
    let restored = met.iter().map(|name| restore(name));
    met.iter().flat_map(|name| hide(name)).chain(lines).chain(restored).collect()
}

pub fn hide(name: &str) -> Vec<String> {
    vec![format!("#pragma push_macro(\"{name}\")"), format!("#undef {name}")]
}

pub fn restore(name: &str) -> String {
    format!("#pragma pop_macro(\"{name}\")")
}
