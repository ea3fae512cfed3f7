//! A `return` inside data regions ends them first.

use rex_ir::plan::{Call, Departure};
use rex_ir::{Code, Diagnostic, EarlyReturn, Sources, Unit};

pub fn departures(unit: &Unit, sources: &Sources, errors: &mut Vec<Diagnostic>) -> Vec<Departure> {
    let departure = |statement: &EarlyReturn| {
        let span = statement.span;
        let is_left = |&region: &usize| {
            unit.host_text.encloses(unit.regions[region].construct.placement.whole, span)
        };
        let left = Vec::from_iter((0..unit.regions.len()).filter(is_left));
        let text = sources.get(span.file).text.get(span.range()).map(<[u8]>::to_ascii_lowercase);
        // A region that the frontend refused is not among those.
        if text.as_deref() != Some(b"return") || (left.is_empty() && unit.refused.is_empty()) {
            let message = "rex cannot end the data region that this `return` leaves";
            let help = "write a plain `return` on one line, outside any macro";
            errors.push(Diagnostic::error(Code::Unsupported, span, message).help(help));
            return None;
        }
        let calls = vec![Call::DataEnd; left.len()];
        Some(Departure { statement: *statement, region: *left.first()?, calls })
    };
    unit.returns.iter().filter_map(departure).collect()
}
