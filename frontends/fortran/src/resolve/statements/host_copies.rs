//! The variables of which a host compiler's clauses make no sound copy.

use std::collections::BTreeSet;

use rex_ir::{DescriptorLayout, Indirection, Span, Stmt, StmtKind, SymbolId, Type, Unit, visit};

use crate::ast::Attribute;
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityId, EntityKind, Object};

/// Adds to [`rex_ir::Unit::unlisted`] and `changed_in_place`, once the frame's `body` is typed.
pub fn note_host_copies(typer: &mut Typer, body: &[Stmt]) {
    let (mut unlisted, reached) = (BTreeSet::new(), &typer.frame.reached);
    visit::each_stmt(body, &mut |stmt| {
        if let StmtKind::Associate { symbol, .. } = stmt.kind {
            unlisted.insert(symbol);
        }
    });
    for (&entity, &symbol) in &typer.frame.symbols {
        let is_unlisted = is_unlisted(typer, entity) || defeats_flang(&typer.unit, symbol);
        unlisted.extend(is_unlisted.then_some(symbol));
    }
    let targets = typer.frame.symbols.keys().filter_map(|&it| needed_target(typer, it));
    let targets: Vec<_> = targets.collect();
    let unit = &mut typer.unit;
    unit.host_text.targets.extend(targets);
    // The host's own code has no companions.
    let is_own = |symbol: &&SymbolId| !unit.companions.iter().any(|it| it.symbol == **symbol);
    for symbol in Vec::from_iter(typer.frame.written.iter().filter(is_own)) {
        let has_no_copy = unlisted.contains(symbol)
            || reached.contains_key(symbol)
            || unit[*symbol].may_have_gaps();
        if has_no_copy && !unit[*symbol].attributes.read_only {
            unit.changed_in_place.insert(*symbol);
        }
    }
    unit.unlisted.append(&mut unlisted);
}

/// See [`rex_ir::HostText::targets`].
fn needed_target(typer: &Typer, id: EntityId) -> Option<(Span, String)> {
    let (entity, object) = (&typer.names[id], typer.names.object(id)?);
    let scope = &typer.names[entity.scope];
    let is_needed = typer.unit.descriptors == DescriptorLayout::Gfortran
        && scope.file == typer.file
        && object.has(&Attribute::Allocatable)
        && object.dimensions.is_none()
        && !(object.is_dummy || object.has(&Attribute::Target))
        && !typer.names.is_saved(entity.scope, object);
    let place = match scope.unit {
        Some(unit) => unit.execution_start(0),
        None => object.ty.map(|ty| ty.span),
    };
    place.filter(|_| is_needed).map(|place| (place, entity.name.key.clone()))
}

fn is_unlisted(typer: &Typer, id: EntityId) -> bool {
    let (entity, scope) = (&typer.names[id], &typer.names[typer.names[id].scope]);
    // Inside blocks, gfortran takes such a result for its function.
    let is_function =
        scope.result == Some(id) && scope.unit.is_some_and(|unit| unit.name.key == entity.name.key);
    // In gfortran, the copy of an absent argument is present.
    let may_be_absent = |it: &Object| it.has(&Attribute::Optional) && !it.has(&Attribute::Value);
    // Other names reach such a variable, and gfortran gives its copy no value.
    let is_overlaid = |it: &Object| it.equivalenced || it.cray_pointer.is_some();
    is_function
        || matches!(entity.kind, EntityKind::Alias { .. })
        || typer
            .names
            .object(id)
            .is_some_and(|it| it.in_namelist || may_be_absent(it) || is_overlaid(it))
}

/// flang does not copy the allocatable components of an array component.
fn defeats_flang(unit: &Unit, symbol: SymbolId) -> bool {
    fn holds_array(unit: &Unit, ty: &Type) -> bool {
        let Type::Record(record) = ty.element() else { return false };
        let fields = unit[*record].fields.iter().filter(|it| it.indirection == Indirection::Direct);
        let mut owners = fields.filter(|it| unit.owns_allocations(&it.ty));
        owners.any(|it| it.ty.rank() > 0 || holds_array(unit, &it.ty))
    }
    unit.descriptors == DescriptorLayout::Flang
        && unit[symbol].indirection == Indirection::Direct
        && holds_array(unit, &unit[symbol].ty)
}
