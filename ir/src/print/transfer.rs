//! What a construct does with its data, in the words of its directive.

use std::collections::BTreeSet;

use crate::plan::{Action, Call, Keeping, Operation, Passing, Plan, Transfer};

/// Something that a construct maps, or gives to its kernel.
pub struct Moved {
    pub item: String,
    /// A map type, `value` or `firstprivate`.
    pub kind: &'static str,
    pub modifiers: Vec<&'static str>,
}

pub fn moved(plan: &Plan, operation: &Operation) -> Vec<Moved> {
    let (unit, kernels) = (&plan.unit, &plan.kernels[operation.kernels.clone()]);
    let mut mapped = Vec::<Moved>::new();
    for call in operation.own_calls() {
        match (call, mapped.last_mut()) {
            (Call::Map(it), _) if !it.transfer.private => mapped.push(Moved {
                item: unit.spell(&it.item),
                kind: map_type(it.transfer, operation.action),
                modifiers: modifiers(it.transfer),
            }),
            (Call::Elements { .. }, Some(last)) => last.modifiers.push("mapper"),
            _ => {}
        }
    }
    let mut seen = BTreeSet::new();
    let captures = kernels.iter().flat_map(|kernel| &kernel.captures);
    let passed = captures.filter(|it| seen.insert(it.symbol)).filter_map(|capture| {
        let kind = match capture.passing {
            Passing::Value | Passing::ValueUnlessPresent => "value",
            Passing::Copied | Passing::Kept(Keeping::Copy(_)) => "firstprivate",
            Passing::Mapped
            | Passing::Translated
            | Passing::DeviceAddress
            | Passing::Kept(Keeping::Slot(_))
            | Passing::BoundsOnly => return None,
        };
        Some(Moved { item: unit[capture.symbol].name.clone(), kind, modifiers: Vec::new() })
    });
    mapped.into_iter().chain(passed).collect()
}

pub(super) fn map_type(transfer: Transfer, action: Action) -> &'static str {
    match (transfer.to, transfer.from) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        _ if transfer.uncounted => "lookup",
        _ if transfer.delete => "delete",
        _ if action == Action::Exit => "release",
        _ => "alloc",
    }
}

pub(super) fn modifiers(transfer: Transfer) -> Vec<&'static str> {
    let modifiers = [
        (transfer.implicit, "implicit"),
        (transfer.always, "always"),
        (transfer.close, "close"),
        (transfer.present, "present"),
        (transfer.if_present, "if_present"),
        (transfer.zero, "zero"),
        (transfer.delete && (transfer.from || transfer.uncounted), "finalize"),
    ];
    modifiers.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name).collect()
}
