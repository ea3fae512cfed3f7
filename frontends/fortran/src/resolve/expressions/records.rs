//! Derived types, laid out as the host compiler does it.

use std::collections::HashMap;

use rex_ir::{Diagnostic, Dynamic, Field, Indirection, Record, RecordId, Type, Unit};

use super::Typer;
use super::objects::{Bounds, circular, is_class};
use super::variables::needed_at;
use crate::ast::{self, Attribute, Binding, Length, Name, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind, Object};
use crate::typing::layout::{Described, DescribedElement, Footprint, Placer};
use crate::typing::library;
use crate::typing::types::{array, fits_device};

/// What resolution knows about a record, beyond the IR.
#[derive(Clone, Debug)]
pub struct RecordFacts<'p> {
    pub entity: EntityId,
    pub definition: &'p ast::DerivedType,
    /// Why a field's type is [`Type::Opaque`], by its name in lower case.
    pub unmodelled: HashMap<String, Diagnostic>,
    /// Why the default value of some field is not known.
    pub unknown_default: Option<Diagnostic>,
    /// It has an allocatable component that is polymorphic.
    pub has_class_part: bool,
}

/// The derived types that the unit has needed so far.
#[derive(Default)]
pub struct Records<'p> {
    known: HashMap<EntityId, Result<RecordId>>,
    /// By the index of the record.
    facts: Vec<RecordFacts<'p>>,
    /// How many are being laid out.
    open: usize,
    untyped_fields: Vec<(RecordId, &'p Name, Object<'p>)>,
}

impl<'p> Records<'p> {
    pub fn laid_out(&self, entity: EntityId) -> Option<RecordId> {
        self.known.get(&entity)?.as_ref().ok().copied()
    }

    pub fn facts(&self, record: RecordId) -> &RecordFacts<'p> {
        &self.facts[record.index()]
    }

    /// The bindings of a type and of those that it extends.
    pub(super) fn bindings(
        &self,
        record: RecordId,
        unit: &Unit,
    ) -> impl Iterator<Item = &'p Binding> {
        unit.lineage(record).flat_map(|each| &self.facts(each).definition.bindings)
    }
}

impl<'p> Typer<'p> {
    pub(super) fn record(&mut self, entity: EntityId) -> Result<RecordId> {
        if let Some(known) = self.records.known.get(&entity) {
            return known.clone();
        }
        let (name, scope) = (self.names[entity].name.clone(), self.names[entity].scope);
        let EntityKind::Type(definition) = self.names[entity].kind else {
            return Err(invalid(name.span, format!("`{name}` is not a type")));
        };
        self.records.known.insert(entity, Err(circular(&name)));
        self.records.open += 1;
        let record = self
            .deeper(name.span, |this| this.inquire(scope, |this| this.lay_out(entity, definition)));
        self.records.known.insert(entity, record.clone());
        // A pointer may lead back to a type that is not laid out yet, so targets are typed last.
        if self.records.open == 1 {
            while let Some((owner, name, object)) = self.records.untyped_fields.pop() {
                let scope = self.names[self.records.facts(owner).entity].scope;
                self.inquire(scope, |this| this.type_described_field(owner, name, &object));
            }
        }
        self.records.open -= 1;
        record
    }

    fn lay_out(&mut self, entity: EntityId, definition: &'p ast::DerivedType) -> Result<RecordId> {
        let name = &definition.name;
        if let Some((span, other)) = definition.unparsed.first() {
            return Err(unsupported(
                *span,
                format!("the layout of `{name}` is not known: {}", other.reason),
            ));
        }
        if !definition.parameters.is_empty() {
            return Err(unsupported(
                name.span,
                format!("`{name}` has type parameters, which rex does not support"),
            )
            .help("use a type without parameters, with allocatable components for the lengths"));
        }
        let parent = self.parent_record(definition)?;
        let mut facts = match parent {
            Some(parent) => {
                RecordFacts { entity, definition, ..self.records.facts(parent).clone() }
            }
            None => RecordFacts {
                entity,
                definition,
                unmodelled: HashMap::new(),
                unknown_default: None,
                has_class_part: false,
            },
        };
        let mut placer = Placer::new(self.unit.descriptors);
        let (mut fields, mut has_procedures) = (Vec::new(), !definition.bindings.is_empty());
        if let Some(parent) = parent.map(|parent| &self.unit[parent]) {
            placer.place(Footprint { size: parent.size, alignment: parent.alignment });
            fields.clone_from(&parent.fields);
            has_procedures |= parent.has_procedures;
        }
        let components = definition.components.iter().flat_map(|declaration| {
            declaration
                .entities
                .iter()
                .map(move |each| (&each.name, Object::declared(declaration, each)))
        });
        let mut described = Vec::new();
        let module = self.names[self.names[entity].scope].unit.map(|unit| unit.span);
        for (name, object) in components {
            let field = self
                .field(name, &object, &mut placer, &mut facts)
                .map_err(|error| needed_at(error, name))?;
            let is_private = object.has(&Attribute::Private)
                || (definition.hides_components && !object.has(&Attribute::Public));
            fields.push(Field { private_to: module.filter(|_| is_private), ..field });
            facts.has_class_part |=
                object.indirection() == Indirection::Allocatable && is_class(object.ty);
            if object.indirection() != Indirection::Direct && !object.is_procedure() {
                described.push((name, object));
            }
        }
        for field in &fields {
            has_procedures |= self.absorb(&mut facts, field);
        }
        let Footprint { size, alignment } = placer.finish();
        let record = Record {
            name: name.text().to_owned(),
            span: name.span,
            fields,
            parent,
            size,
            alignment,
            declared_in_text: false,
            has_procedures,
        };
        let id = self.unit.add_record(record);
        self.records.facts.push(facts);
        self.records
            .untyped_fields
            .extend(described.into_iter().map(|(name, object)| (id, name, object)));
        Ok(id)
    }

    fn parent_record(&mut self, definition: &ast::DerivedType) -> Result<Option<RecordId>> {
        let Some(name) = definition.parent() else { return Ok(None) };
        let found = self.names.lookup(self.scope, name)?;
        match found
            .into_iter()
            .find(|entity| matches!(self.names[*entity].kind, EntityKind::Type(_)))
        {
            Some(entity) => self.record(entity).map(Some),
            None => Err(self.names.not_found(self.scope, name, " as a type")),
        }
    }

    fn field(
        &mut self,
        name: &Name,
        object: &Object<'p>,
        placer: &mut Placer,
        facts: &mut RecordFacts,
    ) -> Result<Field> {
        if let Some(what) = object.unsupported {
            return Err(unsupported(name.span, format!("the component `{name}` is {what}"))
                .help("use a type without it in device code"));
        }
        let (mut indirection, mut dynamic) = (object.indirection(), None);
        let mut opaque = |what: &str| {
            let reason = unsupported(
                name.span,
                format!("the component `{name}` is {what}, which device code cannot use"),
            )
            .help("keep it out of device code, and pass what is needed in plain variables");
            facts.unmodelled.insert(name.key.clone(), reason);
            Type::Opaque
        };
        let (ty, (offset, size)) = if object.is_procedure() {
            indirection = Indirection::Direct;
            dynamic = Some(Dynamic::Procedure);
            (Type::IDENTITY, (placer.place(Footprint::ADDRESS), Footprint::ADDRESS.size))
        } else if indirection != Indirection::Direct {
            let rank = object.dimensions.map_or(0, <[_]>::len) as u64;
            let place =
                placer.place_descriptor(Described { rank, element: described_element(object) });
            let at = Footprint::before_type(rank, self.unit.descriptors);
            dynamic = is_class(object.ty).then_some(Dynamic::Type { at });
            self.dynamics.has_arrays |= dynamic.is_some() && rank > 0;
            (self.with_dimensions(Type::Opaque, name, object, Bounds::Carried)?, place)
        } else if self.is_unseen_mpi_handle(object) {
            let handles = self.with_dimensions(Type::INT, name, object, Bounds::Carried)?;
            let footprint = self.footprint(&handles, name)?;
            (opaque("an MPI handle"), (placer.place(footprint), footprint.size))
        } else if let Some(element) = self.wide_text(object) {
            let texts = self.with_dimensions(element, name, object, Bounds::Carried)?;
            let footprint = Footprint { alignment: 4, ..self.footprint(&texts, name)? };
            (opaque("text of kind 4"), (placer.place(footprint), footprint.size))
        } else {
            let element = self.element_type(name, object, Bounds::Carried)?;
            let ty = self.with_dimensions(element, name, object, Bounds::Carried)?;
            let footprint = self.footprint(&ty, name)?;
            let ty = if fits_device(&ty) { ty } else { opaque("wider than 8 bytes") };
            (ty, (placer.place(footprint), footprint.size))
        };
        let default =
            object.initializer.filter(|_| ty != Type::Opaque || indirection != Indirection::Direct);
        let default = default.map(|each| self.initializer(each, &ty, name.span)).transpose();
        let default = default.unwrap_or_else(|error| {
            facts.unknown_default = Some(error);
            None
        });
        Ok(Field {
            name: name.text().to_owned(),
            ty,
            indirection,
            offset,
            size,
            default,
            private_to: None,
            restricted: None,
            dynamic,
        })
    }

    fn footprint(&self, ty: &Type, component: &Name) -> Result<Footprint> {
        Footprint::of(ty, &self.unit.records).ok_or_else(|| {
            unsupported(
                component.span,
                format!("rex cannot evaluate the size of the component `{component}`"),
            )
            .help("write its bounds and length as literals")
        })
    }

    /// The MPI standard makes each handle of `mpi_f08` one integer, so its source is not needed.
    fn is_unseen_mpi_handle(&mut self, object: &Object) -> bool {
        let Some(TypeKind::Derived { name, .. }) = object.ty.map(|spec| &spec.kind) else {
            return false;
        };
        let is_unseen = library::is_mpi_handle(&name.key)
            && self.names.lookup(self.scope, name).map_or(true, |found| found.is_empty());
        // Device code may yet look inside.
        is_unseen.then(|| self.names.miss_modules(self.scope)).is_some()
    }

    /// Types an allocatable or pointer component, in its record and in those that inherit it.
    fn type_described_field(&mut self, owner: RecordId, name: &Name, object: &Object<'p>) {
        let refuse = |what| {
            Err(unsupported(
                name.span,
                format!("the component `{name}` {what}, which device code cannot use"),
            )
            .help("keep it out of device code, and pass what is needed in plain variables"))
        };
        let element = match described_element(object) {
            DescribedElement::Unlimited => refuse("is `class(*)`"),
            DescribedElement::DeferredLength => refuse("has a deferred length"),
            _ => self.element_type(name, object, Bounds::Carried),
        };
        let element = element
            .and_then(|ty| if fits_device(&ty) { Ok(ty) } else { refuse("is wider than 8 bytes") });
        for id in (owner.0..self.records.facts.len() as u32).map(RecordId) {
            let Some(index) = self
                .field_index(id, &name.key)
                .filter(|_| self.unit.lineage(id).any(|it| it == owner))
            else {
                continue;
            };
            let field = &mut self.unit.records[id.index()].fields[index];
            match (&element, field.ty.as_array()) {
                (Ok(element), Some(old)) => {
                    field.ty = array(
                        element.clone(),
                        old.dimensions.clone(),
                        old.contiguous && field.dynamic.is_none(),
                    )
                }
                (Ok(element), None) => field.ty = element.clone(),
                (Err(reason), _) => drop(
                    self.records.facts[id.index()]
                        .unmodelled
                        .insert(name.key.clone(), reason.clone()),
                ),
            }
            if let Some(default) = &mut field.default {
                default.ty = field.ty.clone();
            }
        }
    }

    pub(super) fn field_index(&self, record: RecordId, key: &str) -> Option<usize> {
        self.unit[record].fields.iter().position(|field| field.name.eq_ignore_ascii_case(key))
    }

    /// Adds what a field brings to its record, and gives whether its type has procedures.
    fn absorb(&self, facts: &mut RecordFacts, field: &Field) -> bool {
        let Some(record) = field.ty.record().filter(|_| field.indirection == Indirection::Direct)
        else {
            return false;
        };
        let inner = &self.records.facts(record).unknown_default;
        facts.unknown_default = facts.unknown_default.take().or_else(|| inner.clone());
        self.unit[record].has_procedures
    }
}

fn described_element(object: &Object) -> DescribedElement {
    match (object.ty.map(|spec| &spec.kind), object.length) {
        _ if is_class(object.ty) => DescribedElement::Class,
        (Some(TypeKind::Unlimited), _) => DescribedElement::Unlimited,
        (Some(TypeKind::Derived { .. }), _) => DescribedElement::Derived,
        (Some(TypeKind::Character { length: Some(Length::Deferred), .. }), None)
        | (_, Some(Length::Deferred)) => DescribedElement::DeferredLength,
        _ => DescribedElement::Intrinsic,
    }
}
