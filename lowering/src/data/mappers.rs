//! Expands mappers where they are used.

use rex_ir::plan::{Base, Transfer};
use rex_ir::{Code, Diagnostic, Expr, ExprKind, Field, Indirection, MapperId, RecordId, Type};

use super::designator;
use super::entries::{Expansion, MapBuilder};
use crate::offload::Motion;

/// A mapper's map type under that of the clause that invokes it (OpenMP 5.2, table 5.4).
fn decay(inner: Transfer, outer: Transfer) -> Transfer {
    Transfer {
        to: inner.to && outer.to,
        from: inner.from && outer.from,
        always: inner.always || outer.always,
        close: inner.close || outer.close,
        present: inner.present || outer.present,
        ..outer
    }
}

impl<'a> MapBuilder<'a> {
    /// The items that are being lowered, and the mappers in scope there.
    fn context(&self) -> (&'a [Motion], &'a [MapperId]) {
        match self.active.last() {
            Some(&mapper) => {
                (&self.offloads.mappers[mapper.index()].motions, &self.unit[mapper].mappers)
            }
            None => (&self.offload.motions, &self.region.mappers),
        }
    }

    fn lookup(&self, record: RecordId, name: Option<&str>) -> Option<MapperId> {
        // A mapper is in scope in its own clauses, where using it is a cycle.
        let visible = self.context().1.iter().chain(self.active.last()).rev();
        visible
            .copied()
            .find(|&id| self.unit[id].record == record && self.unit[id].name.as_deref() == name)
    }

    pub fn mapper(
        &self,
        item: &Expr,
        record: RecordId,
        name: Option<&str>,
    ) -> Result<Option<MapperId>, Diagnostic> {
        if self.active.last().is_some_and(|&id| item.as_variable() == Some(self.unit[id].variable))
        {
            return Ok(None);
        }
        match (self.lookup(record, name), name) {
            (None, Some(name)) => {
                let message =
                    format!("no mapper `{name}` for `{}` is in scope", self.unit[record].name);
                Err(Diagnostic::error(Code::Undeclared, item.span, message)
                    .help("add a `declare mapper` directive, or remove the modifier"))
            }
            (found, _) => Ok(found),
        }
    }

    pub fn expand(
        &mut self,
        id: MapperId,
        item: &Expr,
        outer: Transfer,
    ) -> Result<Expansion, Diagnostic> {
        let mapper = &self.unit[id];
        if self.active.contains(&id) {
            return Err(Diagnostic::error(
                Code::Unsupported,
                item.span,
                "this mapper invokes itself",
            )
            .label(self.offload.span, "it is used here")
            .help("map a linked structure one node at a time"));
        }
        self.active.push(id);
        // A mapper's own items are listed, even where the item that invokes it is not.
        let outer = Transfer { implicit: false, ..outer };
        let body = &self.offloads.mappers[id.index()];
        self.errors.extend_from_slice(&body.refusals);
        let entries = (body.motions.iter())
            .filter_map(|motion| self.entry_in(motion, decay(motion.transfer, outer)))
            .collect();
        self.active.pop();
        Ok(Expansion { variable: Some(mapper.variable), entries })
    }

    /// The entries of the default mappers of a record's fields, at any depth.
    pub fn expand_fields(
        &mut self,
        record: RecordId,
        item: &Expr,
        transfer: Transfer,
    ) -> Result<Option<Expansion>, Diagnostic> {
        if self.unit.mappers.is_empty() {
            return Ok(None);
        }
        if self.owners.contains(&record) {
            let name = &self.unit[record].name;
            let message = format!("`{name}` holds itself, and a component that has a mapper");
            return Err(Diagnostic::error(Code::Unsupported, item.span, message)
                .help("map a linked structure one node at a time"));
        }
        self.owners.push(record);
        let element = Expr::new(ExprKind::Host, Type::Record(record), item.span);
        let mut entries = Vec::new();
        let mut inherited = 0;
        if let Some(parent) = self.mapped_parent(record) {
            let part = Expr::new(
                ExprKind::Convert(Box::new(element.clone())),
                Type::Record(parent),
                item.span,
            );
            entries.extend(self.entry(&part, transfer, None));
            inherited = self.unit[parent].fields.len();
        }
        for (index, field) in self.unit[record].fields.iter().enumerate().skip(inherited) {
            let is_spared = field.indirection != Indirection::Direct
                && transfer.implicit
                && self.reach.is_some_and(|reach| !reach.reaches(field));
            let is_hidden = field
                .private_to
                .is_some_and(|module| !self.unit.host_text.encloses(module, self.offload.span));
            if self.has_mapper(field, &mut Vec::new())
                && !(is_spared || is_hidden || self.lists(item, index))
            {
                let kind = ExprKind::Member { base: Box::new(element.clone()), field: index };
                let member = Expr::new(kind, field.ty.clone(), item.span);
                entries.extend(self.entry(&member, transfer, None));
            }
        }
        self.owners.pop();
        Ok((!entries.is_empty()).then_some(Expansion { variable: None, entries }))
    }

    /// Whether an allocatable field of the variable `owner` has a clause of its own.
    fn lists(&self, owner: &Expr, index: usize) -> bool {
        self.context().0.iter().any(|it| match designator::base(self.unit, &it.item) {
            Base::Object(Expr { kind: ExprKind::Member { base, field }, .. }) => {
                field == index
                    && base.as_variable().is_some_and(|it| owner.as_variable() == Some(it))
            }
            _ => false,
        })
    }

    /// The nearest type that a record extends and that has a default mapper.
    fn mapped_parent(&self, record: RecordId) -> Option<RecordId> {
        let mut parents =
            std::iter::successors(self.unit[record].parent, |&it| self.unit[it].parent);
        parents.find(|&parent| self.lookup(parent, None).is_some())
    }

    fn has_mapper(&self, field: &Field, seen: &mut Vec<RecordId>) -> bool {
        let record = designator::record(&field.ty).filter(|record| !seen.contains(record));
        let Some(record) = record.filter(|_| field.indirection != Indirection::Pointer) else {
            return false;
        };
        seen.push(record);
        self.lookup(record, None).is_some()
            || self.mapped_parent(record).is_some()
            || self.unit[record].fields.iter().any(|inner| self.has_mapper(inner, seen))
    }
}
