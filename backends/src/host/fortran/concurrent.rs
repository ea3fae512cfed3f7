//! `do concurrent` as Fortran 2008 has it. A `block` around the loop declares what its header did.

use rex_ir::{ConcurrentLoop, Indirection, Local, Symbol, Type, Unit};

use super::views::type_name;
use crate::host::code::Code;

/// A statement that takes over the label of the header.
pub fn landing(each: &ConcurrentLoop) -> Code {
    let mut code = Code::default();
    each.label.iter().for_each(|label| code.preprocessor(format!("{label:<5} continue")));
    code
}

/// What takes the place of the header, and what goes after the loop.
pub fn restate(unit: &Unit, each: &ConcurrentLoop) -> (Code, Code) {
    let mut code = Code::default();
    if each.locals.is_empty() {
        code.line(&each.plain);
        return (code, Code::default());
    }
    // A new variable of a derived type has the default values that each iteration starts with.
    let has_start = |local: &&Local| {
        let symbol = &unit[local.symbol];
        let is_record = matches!(symbol.ty.element(), Type::Record(_));
        local.is_initialized || (is_record && symbol.indirection == Indirection::Direct)
    };
    let starts = each.locals.iter().filter(has_start).zip(1..);
    let starts: Vec<_> = starts
        .map(|(local, number)| (local, &unit[local.symbol], format!("rex_start_{number}")))
        .collect();
    let set = |symbol: &Symbol, to: &str, from: &str| match symbol.indirection {
        Indirection::Pointer => format!("{to} => {from}"),
        _ => format!("{to} = {from}"),
    };
    let restart = |code: &mut Code| {
        starts.iter().for_each(|(_, symbol, start)| code.line(set(symbol, &symbol.name, start)))
    };

    // A construct whose body starts with a `block` would be taken to end with it.
    code.line("continue");
    if !starts.is_empty() {
        code.open("block");
        starts.iter().for_each(|(_, symbol, start)| code.line(declare(unit, symbol, start)));
        for (_, symbol, start) in starts.iter().filter(|it| it.0.is_initialized) {
            code.line(set(symbol, start, &symbol.name));
        }
    }
    code.open("block");
    for symbol in each.locals.iter().map(|local| &unit[local.symbol]) {
        code.line(declare(unit, symbol, &symbol.name));
    }
    restart(&mut code);
    code.line(&each.plain);
    restart(&mut code);
    let header = code.split();
    (0..=usize::from(!starts.is_empty())).for_each(|_| code.close("end block"));
    (header, code)
}

fn declare(unit: &Unit, symbol: &Symbol, name: &str) -> String {
    let dimensions = symbol.ty.as_array().into_iter().flat_map(|array| &array.dimensions);
    let bounds = dimensions.map(|it| match it.lower.constant().zip(it.upper.constant()) {
        Some((lower, upper)) => format!("{lower}:{upper}"),
        None => ":".to_owned(),
    });
    let shape = bounds.collect::<Vec<_>>().join(", ");
    let shape = if shape.is_empty() { shape } else { format!("({shape})") };
    let attribute = match symbol.indirection {
        Indirection::Pointer => ", pointer",
        _ if symbol.attributes.unaliased => "",
        _ => ", target",
    };
    format!("{}{attribute} :: {name}{shape}", type_name(unit, &symbol.ty))
}
