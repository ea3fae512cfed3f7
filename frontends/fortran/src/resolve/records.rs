//! Derived types, laid out as the host compiler does it.

use std::collections::HashMap;

use rex_ir::{Diagnostic, Expr, ExprKind, Field, Indirection, Record, RecordId, Type};

use super::Resolver;
use super::objects::{Bounds, circular, is_class};
use super::scope::{EntityId, EntityKind, Object};
use super::variables::needed_at;
use crate::ast::{self, Attribute, Binding, Length, Name, TypeKind};
use crate::error::{Result, invalid, unsupported};
use crate::typing::layout::{Described, DescribedElement, Footprint, Placer};
use crate::typing::types::{array, fits_device};

/// What resolution knows about a record, beyond the IR.
#[derive(Clone, Debug)]
pub(super) struct RecordFacts<'p> {
    pub entity: EntityId,
    pub definition: &'p ast::DerivedType,
    pub parent: Option<RecordId>,
    /// Why a field's type is [`Type::Opaque`], by its name in lower case.
    pub unmodelled: HashMap<String, Diagnostic>,
    /// Why the default value of some field is not known.
    pub unknown_default: Option<Diagnostic>,
}

impl<'p> Resolver<'p> {
    pub(super) fn record(&mut self, entity: EntityId) -> Result<RecordId> {
        if let Some(known) = self.out.records.get(&entity) {
            return known.clone();
        }
        let (name, scope) = (self.tables[entity].name.clone(), self.tables[entity].scope);
        let EntityKind::Type(definition) = self.tables[entity].kind else {
            return Err(invalid(name.span, format!("`{name}` is not a type")));
        };
        self.out.records.insert(entity, Err(circular(&name)));
        self.out.records_open += 1;
        let record = self
            .deeper(name.span, |this| this.inquire(scope, |this| this.lay_out(entity, definition)));
        self.out.records.insert(entity, record.clone());
        // A pointer may lead back to a type that is not laid out yet, so targets are typed last.
        if self.out.records_open == 1 {
            while let Some((owner, name, object)) = self.out.untyped_fields.pop() {
                let scope = self.tables[self.facts(owner).entity].scope;
                self.inquire(scope, |this| this.type_described_field(owner, name, &object));
            }
        }
        self.out.records_open -= 1;
        record
    }

    pub(super) fn facts(&self, record: RecordId) -> &RecordFacts<'p> {
        &self.out.facts[record.index()]
    }

    /// A record and the types that it extends, from the most derived.
    pub(super) fn lineage(&self, record: RecordId) -> Vec<RecordId> {
        std::iter::successors(Some(record), |each| self.facts(*each).parent).collect()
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
            ));
        }
        let parent = self.parent_record(definition)?;
        let mut facts = match parent {
            Some(parent) => RecordFacts {
                entity,
                definition,
                parent: Some(parent),
                ..self.facts(parent).clone()
            },
            None => RecordFacts {
                entity,
                definition,
                parent,
                unmodelled: HashMap::new(),
                unknown_default: None,
            },
        };
        let mut placer = Placer::new(self.out.unit.descriptors);
        let (mut fields, mut has_procedures) = (Vec::new(), !definition.bindings.is_empty());
        if let Some(parent) = parent.map(|parent| &self.out.unit[parent]) {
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
        for (name, object) in components {
            fields.push(
                self.field(name, &object, &mut placer, &mut facts)
                    .map_err(|error| needed_at(error, name))?,
            );
            if object.indirection() != Indirection::Direct && !object.is_procedure() {
                described.push((name, object));
            }
        }
        has_procedures |= fields
            .iter()
            .any(|field| self.any_part(&field.ty, &|inner| self.out.unit[inner].has_procedures));
        let Footprint { size, alignment } = placer.finish();
        let record = Record {
            name: name.text().to_owned(),
            span: name.span,
            fields,
            size,
            alignment,
            declared_in_text: false,
            has_procedures,
        };
        let id = self.out.unit.add_record(record);
        self.out.facts.push(facts);
        self.out
            .untyped_fields
            .extend(described.into_iter().map(|(name, object)| (id, name, object)));
        Ok(id)
    }

    fn parent_record(&mut self, definition: &ast::DerivedType) -> Result<Option<RecordId>> {
        let Some(Attribute::Extends(name)) =
            definition.attributes.iter().find(|a| matches!(a, Attribute::Extends(_)))
        else {
            return Ok(None);
        };
        let found = self.lookup(self.scope, name)?;
        match found
            .into_iter()
            .find(|entity| matches!(self.tables[*entity].kind, EntityKind::Type(_)))
        {
            Some(entity) => self.record(entity).map(Some),
            None => Err(self.not_found(name, " as a type")),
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
            return Err(unsupported(name.span, format!("the component `{name}` is {what}")));
        }
        let mut indirection = object.indirection();
        let mut opaque = |what: &str| {
            let reason = unsupported(
                name.span,
                format!("the component `{name}` is {what}, which device code cannot use"),
            );
            facts.unmodelled.insert(name.key.clone(), reason);
            Type::Opaque
        };
        let (ty, (offset, size)) = if object.is_procedure() {
            indirection = Indirection::Direct;
            (
                opaque("a procedure pointer"),
                (placer.place(Footprint::ADDRESS), Footprint::ADDRESS.size),
            )
        } else if indirection != Indirection::Direct {
            let rank = object.dimensions.map_or(0, <[_]>::len) as u64;
            let place =
                placer.place_descriptor(Described { rank, element: described_element(object) });
            (self.with_dimensions(Type::Opaque, name, object, Bounds::Carried)?, place)
        } else {
            let element = self.element_type(name, object, Bounds::Carried)?;
            let ty = self.with_dimensions(element, name, object, Bounds::Carried)?;
            let footprint = Footprint::of(&ty, &self.out.unit.records).ok_or_else(|| {
                unsupported(
                    name.span,
                    format!("rex cannot evaluate the size of the component `{name}`"),
                )
            })?;
            let ty = if fits_device(&ty) { ty } else { opaque("wider than 8 bytes") };
            (ty, (placer.place(footprint), footprint.size))
        };
        if let (Type::Record(inner), None) = (ty.element(), &facts.unknown_default) {
            facts.unknown_default.clone_from(&self.facts(*inner).unknown_default);
        }
        let default =
            object.initializer.filter(|_| ty != Type::Opaque || indirection != Indirection::Direct);
        let default = default.map(|each| self.initializer(each, &ty, name.span)).transpose();
        let default = default.unwrap_or_else(|error| {
            facts.unknown_default = Some(error);
            None
        });
        Ok(Field { name: name.text().to_owned(), ty, indirection, offset, size, default })
    }

    /// Types an allocatable or pointer component, in its record and in those that inherit it.
    fn type_described_field(&mut self, owner: RecordId, name: &Name, object: &Object<'p>) {
        let refuse = |what| {
            Err(unsupported(
                name.span,
                format!("the component `{name}` {what}, which device code cannot use"),
            ))
        };
        let element = match described_element(object) {
            DescribedElement::Class | DescribedElement::Unlimited => refuse("is polymorphic"),
            DescribedElement::DeferredLength => refuse("has a deferred length"),
            _ => self.element_type(name, object, Bounds::Carried),
        };
        let element = element
            .and_then(|ty| if fits_device(&ty) { Ok(ty) } else { refuse("is wider than 8 bytes") });
        for id in (owner.0..self.out.facts.len() as u32).map(RecordId) {
            let Some(index) =
                self.field_index(id, &name.key).filter(|_| self.lineage(id).contains(&owner))
            else {
                continue;
            };
            let field = &mut self.out.unit.records[id.index()].fields[index];
            match (&element, field.ty.as_array()) {
                (Ok(element), Some(old)) => {
                    field.ty = array(element.clone(), old.dimensions.clone(), old.contiguous)
                }
                (Ok(element), None) => field.ty = element.clone(),
                (Err(reason), _) => drop(
                    self.out.facts[id.index()].unmodelled.insert(name.key.clone(), reason.clone()),
                ),
            }
            if let Some(default) = &mut field.default {
                default.ty = field.ty.clone();
            }
        }
    }

    pub(super) fn field_index(&self, record: RecordId, key: &str) -> Option<usize> {
        self.out.unit[record].fields.iter().position(|field| field.name.eq_ignore_ascii_case(key))
    }

    /// Whether a test holds for a type's record, or for that of a component stored inside it.
    pub(super) fn any_part(&self, ty: &Type, test: &impl Fn(RecordId) -> bool) -> bool {
        let Type::Record(record) = *ty.element() else { return false };
        let mut inner = self.out.unit[record]
            .fields
            .iter()
            .filter(|field| field.indirection == Indirection::Direct);
        test(record) || inner.any(|field| self.any_part(&field.ty, test))
    }

    /// Why values of a type cannot be made, copied and dropped as plain bytes.
    pub(super) fn needs_management(&self, ty: &Type) -> Option<&'static str> {
        let allocates = |record: RecordId| {
            self.out.unit[record]
                .fields
                .iter()
                .any(|field| field.indirection == Indirection::Allocatable)
        };
        let finalizes =
            |record| self.bindings(record).any(|binding| matches!(binding, Binding::Final(_)));
        if self.any_part(ty, &allocates) {
            Some("allocatable components")
        } else {
            self.any_part(ty, &finalizes).then_some("a final procedure")
        }
    }

    /// The bindings of a type and of those that it extends.
    pub(super) fn bindings(&self, record: RecordId) -> impl Iterator<Item = &'p Binding> {
        self.lineage(record).into_iter().flat_map(|each| &self.facts(each).definition.bindings)
    }

    pub(super) fn is_polymorphic(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Variable(symbol) => self.out.unit[*symbol].attributes.polymorphic,
            ExprKind::Index { base, .. } | ExprKind::Parentheses(base) => self.is_polymorphic(base),
            _ => false,
        }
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
