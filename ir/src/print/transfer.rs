//! What a construct does with its data, in the words of its directive.

use crate::plan::{Action, Entry, Operation, Passing, Plan};
use crate::{Expr, Unit};

/// Something that a construct maps, or gives to its kernel.
pub struct Moved {
    pub item: String,
    /// A map type, `value` or `firstprivate`.
    pub kind: &'static str,
    pub modifiers: Vec<&'static str>,
}

/// `spell` gives the text of a list item.
pub fn moved(plan: &Plan, operation: &Operation, spell: fn(&Unit, &Expr) -> String) -> Vec<Moved> {
    let (unit, kernel) = (&plan.unit, operation.kernel.map(|index| &plan.kernels[index]));
    let entries = operation.entries.iter().filter(|entry| !entry.transfer.private);
    let mapped = entries.map(|entry| Moved {
        item: spell(unit, &entry.item),
        kind: map_type(entry, &operation.action),
        modifiers: modifiers(entry),
    });
    let passed = kernel.iter().flat_map(|kernel| &kernel.captures).filter_map(|capture| {
        let kind = match capture.passing {
            Passing::Value | Passing::ValueUnlessPresent => "value",
            Passing::Copied => "firstprivate",
            Passing::Mapped
            | Passing::Translated
            | Passing::DeviceAddress
            | Passing::BoundsOnly => return None,
        };
        Some(Moved { item: unit[capture.symbol].name.clone(), kind, modifiers: Vec::new() })
    });
    mapped.chain(passed).collect()
}

pub(super) fn map_type(entry: &Entry, action: &Action) -> &'static str {
    match (entry.transfer.to, entry.transfer.from) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        _ if entry.transfer.delete => "delete",
        _ if *action == Action::Exit => "release",
        _ => "alloc",
    }
}

pub(super) fn modifiers(entry: &Entry) -> Vec<&'static str> {
    let transfer = entry.transfer;
    let modifiers = [
        (transfer.implicit, "implicit"),
        (transfer.always, "always"),
        (transfer.close, "close"),
        (transfer.present, "present"),
        (entry.mapper.is_some(), "mapper"),
    ];
    modifiers.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name).collect()
}
