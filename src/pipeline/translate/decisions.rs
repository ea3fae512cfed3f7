//! What a region moves and how it is launched, in the words of the report.

use rex_backends::host::spell;
use rex_ir::plan::{Action, Count, Entry, Kernel, Operation, Passing, Plan};
use rex_ir::{LoopControl, Unit};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Decisions {
    pub transfers: Vec<Transfer>,
    pub launch: Option<Launch>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Transfer {
    pub item: String,
    /// A map type, `value` or `firstprivate`.
    pub kind: String,
    pub modifiers: Vec<String>,
}

/// The host's expressions. The runtime chooses what is `None`.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Launch {
    pub teams: Option<String>,
    pub threads: Option<String>,
    pub thread_limit: Option<String>,
    /// The variables of the loops along x, y and z.
    pub axes: Vec<Vec<String>>,
}

impl Decisions {
    pub fn of(plan: &Plan, operation: &Operation) -> Self {
        let (unit, kernel) = (&plan.unit, operation.kernel.map(|index| &plan.kernels[index]));
        let entries = operation.entries.iter().filter(|entry| !entry.transfer.private);
        let mapped = entries.map(|entry| mapped(unit, entry, &operation.action));
        let passed = kernel.iter().flat_map(|kernel| &kernel.captures).filter_map(|capture| {
            let kind = match capture.passing {
                Passing::Value | Passing::ValueUnlessPresent => "value",
                Passing::Copied => "firstprivate",
                Passing::Mapped
                | Passing::Translated
                | Passing::DeviceAddress
                | Passing::BoundsOnly => return None,
            };
            let item = unit[capture.symbol].name.clone();
            Some(Transfer { item, kind: kind.into(), modifiers: Vec::new() })
        });
        let launch = kernel.map(|kernel| launch(unit, kernel));
        Self { transfers: mapped.chain(passed).collect(), launch }
    }
}

fn mapped(unit: &Unit, entry: &Entry, action: &Action) -> Transfer {
    let transfer = entry.transfer;
    let kind = match (transfer.to, transfer.from) {
        (true, true) => "tofrom",
        (true, false) => "to",
        (false, true) => "from",
        _ if transfer.delete => "delete",
        _ if *action == Action::Exit => "release",
        _ => "alloc",
    };
    let modifiers = [
        (transfer.implicit, "implicit"),
        (transfer.always, "always"),
        (transfer.close, "close"),
        (transfer.present, "present"),
        (entry.mapper.is_some(), "mapper"),
    ];
    let modifiers = modifiers.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name.into());
    Transfer { item: spell(unit, &entry.item), kind: kind.into(), modifiers: modifiers.collect() }
}

fn launch(unit: &Unit, kernel: &Kernel) -> Launch {
    let geometry = &kernel.geometry;
    let count = |count: &Count| match count {
        Count::One => Some("1".to_owned()),
        Count::Given(number) => Some(spell(unit, number)),
        Count::Open => None,
    };
    let axis = |loops: &Vec<LoopControl>| {
        loops.iter().map(|control| unit[control.variable].name.clone()).collect()
    };
    Launch {
        teams: count(&geometry.teams),
        threads: count(&geometry.threads),
        thread_limit: geometry.thread_limit.as_ref().map(|limit| spell(unit, limit)),
        axes: geometry.axes.iter().map(axis).collect(),
    }
}
