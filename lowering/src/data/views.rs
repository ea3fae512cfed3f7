//! The variables that stand for their device copies in the host code of a data region.

use rex_ir::plan::{Base, DeviceView};
use rex_ir::{Code, Diagnostic, Span, Type, Unit};

use super::designator;
use crate::offload::Addressed;

pub fn of(
    unit: &Unit,
    region: usize,
    items: &[Addressed],
    errors: &mut Vec<Diagnostic>,
) -> Vec<DeviceView> {
    let (directive, host) = (unit.regions[region].construct.directive.span, &unit.host_text);
    let mut views = Vec::new();
    for Addressed { item, is_pointer } in items {
        let (variable, through_pointer) = match designator::base(unit, item) {
            Base::Object(object) => (object, false),
            Base::Pointee(pointer) => (pointer, true),
        };
        let Some(symbol) = variable.as_variable().filter(|&id| can_be_declared(unit, id)) else {
            let message = "only a variable of a plain type can stand for its device copy";
            let error = Diagnostic::error(Code::Unsupported, item.span, message);
            errors.push(error.help("point a pointer at the data, and list that pointer"));
            continue;
        };
        let holds_address = matches!(variable.ty, Type::Pointer(_));
        let is_it = |(at, name): &(Span, String)| {
            *at == directive && name.eq_ignore_ascii_case(&unit[symbol].name)
        };
        views.push(DeviceView {
            symbol,
            section: item.as_variable().is_none().then(|| item.clone()),
            pointer: through_pointer || (holds_address && *is_pointer),
            is_redeclared: !host.predates_blocks && !host.sequences.iter().any(is_it),
        });
    }
    views
}

/// Whether host code can declare another variable like this one.
fn can_be_declared(unit: &Unit, id: rex_ir::SymbolId) -> bool {
    let symbol = &unit[id];
    let is_plain = match symbol.ty.element() {
        Type::Record(record) => !unit[*record].has_procedures,
        element => element.size(&unit.records).is_some(),
    };
    // Where there are no descriptors, host code can ask for a variable's type.
    let has_known_type =
        is_plain || symbol.spelling.is_some() || matches!(symbol.ty, Type::Vector { .. });
    has_known_type && !symbol.attributes.polymorphic && !symbol.name.contains("::")
}
