//! Calls that stand among the user's statements.

use rex_abi::Routine;
use rex_ir::edit::{Edit, Text};
use rex_ir::host_flow::{Array, Role, Setting};
use rex_ir::plan::{Call, Insertion, Waiting};
use rex_ir::{Span, Unit};

use super::UNUSED;
use crate::host::code::Code;
use crate::host::names::{self, c_string};
use crate::host::{POINT, Rewriter, Wrapper};

impl Rewriter<'_> {
    /// Where they can, they share the user's line, so that no line marker need follow them.
    pub(in crate::host) fn c_insertion(&mut self, insertion: &Insertion) {
        let unit = &self.plan.unit;
        let point = unit.host_flow[insertion.point];
        let (span, mut parts) = (point.span, statements(unit, insertion));
        let order = if point.role == Role::Frame { POINT } else { Wrapper::Label.opening(span) };
        let mut inline = |at: u32, text: String, order| {
            let span = Span { start: at, end: at, ..span };
            self.edits.push(Edit { span, text: Text::Inline(text), order });
        };
        if point.setting == Setting::Trailing {
            // Its block encloses that of a point before the same statement.
            inline(span.start, "{ ".into(), order - 1);
            return inline(span.end, format!(" {} }}", parts.join(" ")), 1 - order);
        }
        if point.setting == Setting::Guarded {
            parts.insert(0, "{".into());
            inline(span.end, " }".into(), -order);
        }
        let is_short = point.setting == Setting::Guarded
            || insertion.calls.iter().all(|it| matches!(it, Call::Waiting(_)));
        let is_directive = self.sources.get(span.file).text.get(span.start as usize) == Some(&b'#');
        match (point.role, is_short && !is_directive) {
            (Role::Frame, true) => inline(span.start, format!(" {}", parts.join(" ")), order),
            (_, true) => inline(span.start, format!("{} ", parts.join(" ")), order),
            (_, false) => {
                let mut code = Code::default();
                parts.into_iter().for_each(|part| code.line(part));
                self.insert(span, order, &code);
            }
        }
    }
}

fn statements(unit: &Unit, insertion: &Insertion) -> Vec<String> {
    let enter = Call::Waiting(Waiting::Enter);
    let others = insertion.calls.iter().filter(|it| **it != enter);
    let calls = Vec::from_iter(others.filter_map(|it| expression(unit, it)));
    let mut parts = Vec::from_iter(insertion.calls.contains(&enter).then(|| "REX_AWARE;".into()));
    if unit.host_flow[insertion.point].setting != Setting::Declaration {
        parts.extend(calls.iter().map(|it| format!("{it};")));
    } else if !calls.is_empty() {
        let number = insertion.point.0;
        parts.push(format!("int rex_point_{number} {UNUSED} = ({}, 0);", calls.join(", ")));
    }
    parts
}

/// `None` for a call that only a construct makes.
fn expression(unit: &Unit, call: &Call) -> Option<String> {
    let (routine, arguments) = match call {
        Call::Waiting(waiting) => (names::waiting(*waiting), Vec::new()),
        Call::Cache { routine, array, claim } => {
            let routine = &unit.host_flow[*routine];
            let (procedure, claim) = (c_string(routine.name.as_bytes()), names::claim(*claim).c());
            match &routine.arrays[array] {
                Array { larger_than: Some(bytes), .. } => {
                    (Routine::CacheAny, vec![procedure, bytes.to_string(), claim])
                }
                Array { name, has_size, .. } => {
                    let bytes = if *has_size { format!("sizeof *{name}") } else { "0".into() };
                    (Routine::Cache, vec![procedure, name.clone(), bytes, claim])
                }
            }
        }
        _ => return None,
    };
    Some(format!("{}({})", routine.name(), arguments.join(", ")))
}
