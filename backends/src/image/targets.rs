//! The table that gives a file's device code the identities of its targets.

use rex_abi::Routine;
use rex_ir::plan::Plan;
use serde::{Deserialize, Serialize};

use crate::host::c_string;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Targets {
    table: String,
    /// Each as a [`rex_ir::HostSymbol`], if it has one.
    symbols: Vec<Option<(String, Option<String>)>>,
}

impl Targets {
    pub fn of(plan: &Plan) -> Option<Self> {
        let symbols = plan.unit.targets.iter().map(|it| it.symbol.clone());
        let symbols = Vec::from_iter(symbols.map(|it| it.map(|it| (it.name, it.numbered_in))));
        (!symbols.is_empty()).then(|| Self { table: plan.table_of_targets(), symbols })
    }

    /// The references are weak, as a linker sees no local symbol, and may not take every object.
    pub fn define(&self, lines: &mut Vec<String>) {
        let (table, mut rows) = (&self.table, Vec::new());
        lines.push(String::new());
        for (index, symbol) in self.symbols.iter().enumerate() {
            let text = |it: &String| c_string(it.as_bytes());
            rows.push(match symbol {
                None => "  {0, 0, 0},".to_owned(),
                Some((name, Some(source))) => format!("  {{0, {}, {}}},", text(name), text(source)),
                Some((name, None)) => {
                    lines.push(format!("REX_WEAK({table}_{index}, {});", text(name)));
                    format!("  {{{table}_{index}, {}, 0}},", text(name))
                }
            });
        }
        lines.push(format!("static const struct rex_target {table}[] = {{"));
        lines.extend(rows);
        lines.push("};".to_owned());
    }

    pub fn add(&self) -> String {
        let (table, count) = (&self.table, self.symbols.len());
        format!("  {}(\"{table}\", {table}, {count});", Routine::AddTargets.name())
    }
}
