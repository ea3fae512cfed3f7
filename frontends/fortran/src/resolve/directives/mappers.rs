//! `declare mapper`, which reaches a region through its scopes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use rex_ir::directives::Leaf;
use rex_ir::{Mapper, MapperId, Type};

use super::{Side, resolve_directive};
use crate::ast::{self, Name, TypeKind};
use crate::error::{Result, invalid};
use crate::resolve::expressions::{Frame, FrameKind, Typer, private};
use crate::resolve::names::EntityKind;
use crate::syntax::parse_type_spec;

/// The declarations that are in the unit so far.
#[derive(Default)]
pub struct Mappers {
    known: HashMap<*const ast::Construct, MapperId>,
}

impl Mappers {
    /// The mappers in scope for the types that the unit has needed so far.
    pub fn in_scope(&mut self, typer: &mut Typer) -> Vec<MapperId> {
        let mut mappers = Vec::new();
        for (scope, construct) in typer.names.reaching(typer.scope, Leaf::DeclareMapper) {
            let key = std::ptr::from_ref(construct);
            if let Entry::Vacant(slot) = self.known.entry(key) {
                let frame = Frame::new(FrameKind::Region(scope));
                let mapper =
                    typer.in_frame(frame, scope, |typer| mapper(typer, construct, &mappers));
                if let Some(mapper) = typer.log.recover(mapper).flatten() {
                    slot.insert(typer.unit.add_mapper(mapper));
                }
            }
            mappers.extend(self.known.get(&key));
        }
        mappers
    }
}

fn mapper(
    typer: &mut Typer,
    construct: &ast::Construct,
    earlier: &[MapperId],
) -> Result<Option<Mapper>> {
    let Some(declared) = construct.directive.declared_mapper() else { return Ok(None) };
    let spec = parse_type_spec(declared.ty, declared.variable.span)?;
    let TypeKind::Derived { name: ty, .. } = &spec.kind else {
        return Err(invalid(spec.span, "a mapper is for a derived type"));
    };
    let types = typer.names.lookup(typer.scope, ty)?;
    let Some(entity) =
        types.iter().find(|each| matches!(typer.names[**each].kind, EntityKind::Type(_)))
    else {
        return Err(typer.names.not_found(typer.scope, ty, " as a type"));
    };
    let Some(record) = typer.records.laid_out(*entity) else {
        return Ok(None);
    };
    if let Some(error) = construct.errors.iter().find(|error| error.is_error()) {
        return Err(error.clone());
    }
    let (scope, name) = (
        typer.names.nested(typer.scope),
        Name::new(&declared.variable.name, declared.variable.span),
    );
    let variable = typer.bind(scope, &name, private(&name, Type::Record(record)));
    let directive =
        typer.in_scope(scope, |typer| resolve_directive(typer, &construct.directive, Side::Host));
    let name = declared.name.map(str::to_owned);
    Ok(directive.map(|directive| Mapper {
        name,
        record,
        variable,
        directive,
        mappers: earlier.to_vec(),
    }))
}
