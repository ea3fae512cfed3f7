//! The body of the C function that estimates the bytes of a kernel's private arrays.

use rex_abi::Routine;
use rex_ir::plan::{Demand, Holder, Size};

use crate::host::c_string;

/// Its lines. Each integer is fetched once.
pub fn print(demand: &Demand) -> Vec<String> {
    let mut fetches = Vec::new();
    let stores = [
        ("room", &demand.room),
        ("thread", &demand.thread),
        ("team", &demand.team),
        ("shared", &demand.shared),
    ]
    .map(|(field, bytes)| format!("  demand->{field} = {};", formula(bytes, &mut fetches)));
    let declare = |(index, fetch)| format!("  const double n{index} = {fetch};");
    let declarations = fetches.iter().enumerate().map(declare);
    declarations.chain(stores).collect()
}

fn formula(size: &Size, fetches: &mut Vec<String>) -> String {
    let operands = Vec::from_iter(size.operands().iter().map(|it| formula(it, fetches)));
    let nested = |function: &str| {
        let calls = operands.iter().cloned().reduce(|a, b| format!("{function}({a}, {b})"));
        calls.unwrap_or_default()
    };
    match size {
        Size::Constant(value) => format!("{value}."),
        Size::Integer { holder, offset, bytes } => {
            let fetch = match holder {
                Holder::Parameter(slot) => {
                    format!("{}(launch, {slot}, {offset}, {bytes})", Routine::Parameter.name())
                }
                Holder::Global(name) => {
                    let name = c_string(name.as_bytes());
                    format!("{}({name}, {offset}, {bytes})", Routine::HostValue.name())
                }
            };
            let index = fetches.iter().position(|it| *it == fetch).unwrap_or_else(|| {
                fetches.push(fetch);
                fetches.len() - 1
            });
            format!("n{index}")
        }
        Size::Partial(item) => format!("{}(launch, {item})", Routine::PartialBytes.name()),
        Size::Components => format!("{}(launch)", Routine::ComponentBytes.name()),
        Size::Sum(_) => format!("({})", operands.join(" + ")),
        Size::Product(_) => operands.join(" * "),
        Size::Quotient(_, divisor) => format!("({} / {divisor}.)", operands.concat()),
        Size::Max(_) => nested("rex_max"),
        Size::Min(_) => nested("rex_min"),
    }
}
