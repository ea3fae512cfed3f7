//! Derived types, laid out as on the host.

use std::collections::BTreeSet;

use rex_ir::{DescriptorLayout, Dynamic, Expr, Field, Indirection, Record, RecordId, Type};

use crate::cuda::Printer;
use crate::cuda::declarations::targets::type_suffix;
use crate::cuda::declarations::types::typed;
use crate::writer::{SOFT, call, list};

enum Slot {
    Field(usize),
    /// The identity of that field's dynamic type.
    Type(usize),
    /// Bytes that device code does not look at.
    Padding(u64),
}

impl Printer<'_> {
    /// Defines the records that the file names, each after those that it holds.
    pub fn records(&mut self) {
        let mut reached = BTreeSet::new();
        let mut pointed_to = BTreeSet::new();
        let mut order = Vec::new();
        let mut pending: Vec<_> = self.mentioned.borrow().records.iter().rev().copied().collect();
        while let Some(record) = pending.pop() {
            self.order_records(record, &mut reached, &mut order);
            for field in order.iter().flat_map(|record| &self.unit[*record].fields) {
                let target = field.ty.record().filter(|_| field.indirection != Indirection::Direct);
                pending.extend(target.filter(|target| pointed_to.insert(*target)));
            }
        }
        for record in pointed_to {
            self.line(format!("struct {};", self.names.record(record)));
        }
        let managed = self.unit.with_parts(self.mentioned.get_mut().managed.clone());
        for record in order {
            self.blank();
            self.record(record);
            if managed.contains(&record) {
                self.management(record);
            }
        }
    }

    /// What `rex_allocation.cuh` needs to know of a record.
    fn management(&mut self, id: RecordId) {
        let name = self.names.record(id).to_owned();
        if let Some(value) = self.default_value(&Type::Record(id)) {
            self.line(format!(
                "REX_INLINE void rex_default({name} &rex_it) {{{SOFT}rex_it = {value}; }}"
            ));
        }
        let is_part = |field: &&Field| match field.indirection {
            _ if self.layout(field).is_none() || field.is_polymorphic() => false,
            Indirection::Direct => self.unit.owns_allocations(&field.ty),
            indirection => indirection == Indirection::Allocatable,
        };
        let parts = Vec::from_iter(self.unit[id].fields.iter().filter(is_part));
        if parts.is_empty() {
            return;
        }
        let parameters =
            [format!("{name} &rex_a"), format!("{name} &rex_b"), "rex_Visit rex_visit".into()];
        self.open(call("template <class rex_Visit> REX_INLINE void rex_parts", parameters));
        for field in
            parts.into_iter().map(|field| self.names.field(&field.name)).collect::<Vec<_>>()
        {
            self.line(format!("rex_visit(rex_a.{field}, rex_b.{field});"));
        }
        self.close();
    }

    fn order_records(
        &self,
        id: RecordId,
        reached: &mut BTreeSet<RecordId>,
        order: &mut Vec<RecordId>,
    ) {
        if self.unit[id].declared_in_text || !reached.insert(id) {
            return;
        }
        let held =
            self.unit[id].fields.iter().filter(|each| each.indirection == Indirection::Direct);
        for inner in held.filter_map(|field| field.ty.record()) {
            self.order_records(inner, reached, order);
        }
        order.push(id);
    }

    fn record(&mut self, id: RecordId) {
        let record = &self.unit[id];
        let name = self.names.record(id).to_owned();
        let layouts = record.fields.iter().filter_map(|field| self.layout(field));
        let natural = layouts.map(|(_, alignment)| alignment).max().unwrap_or(1);
        if natural < record.alignment {
            self.open(format!("struct alignas({}) {name}", record.alignment));
        } else {
            self.open(format!("struct {name}"));
        }
        if self.starts_with_byte(record) {
            self.line("using rex_starts_with_byte = void;");
        }
        let mut last = None;
        for (at, slot) in self.slots(record).into_iter().enumerate() {
            match slot {
                Slot::Padding(bytes) => self.line(format!("char rex_unused_{at}[{bytes}];")),
                Slot::Type(index) => {
                    let field = &record.fields[index];
                    let name = self.names.field(&field.name) + &type_suffix(record, field);
                    self.line(format!("unsigned long {name};"));
                }
                Slot::Field(index) => {
                    let field = &record.fields[index];
                    let ty = match field.indirection {
                        Indirection::Direct => self.storage_name(&field.ty),
                        indirection => self.descriptor_name(&field.ty, indirection),
                    };
                    self.line(typed(&ty, &self.names.field(&field.name)) + ";");
                    last = Some(field);
                }
            }
        }
        self.out.close(";");
        if let Some(field) = last {
            let offset = format!("offsetof({name}, {})", self.names.field(&field.name));
            let (size, at) = (record.size, field.offset);
            self.line(format!("static_assert(sizeof({name}) == {size} && {offset} == {at});"));
        }
    }

    /// See `rex::starts_with_byte`.
    fn starts_with_byte(&self, record: &Record) -> bool {
        let Some(&Slot::Field(index)) = self.slots(record).first() else { return true };
        let field = &record.fields[index];
        match (field.indirection, field.ty.record()) {
            (Indirection::Direct, Some(inner)) => self.starts_with_byte(&self.unit[inner]),
            _ => self.layout(field).is_some_and(|(_, alignment)| alignment == 1),
        }
    }

    /// The size and alignment of a field in CUDA, or `None` if CUDA has no type for it.
    fn layout(&self, field: &Field) -> Option<(u64, u64)> {
        let alignment = match field.ty.element() {
            Type::Real { bytes: 4 } | Type::Complex { bytes: 4 } => 4,
            Type::Real { bytes: 8 } | Type::Complex { bytes: 8 } | Type::Pointer(_) => 8,
            Type::Integer { bytes, .. } | Type::Logical { bytes } => u64::from(*bytes),
            Type::Character { length } => length.constant().map(|_| 1)?,
            Type::Record(record) => self.unit[*record].alignment.max(1),
            _ => return None,
        };
        let dimensions = 24 * field.ty.rank() as u64;
        match (field.indirection, self.unit.descriptors) {
            (Indirection::Direct, _) => {
                field.ty.size(&self.unit.records).filter(|size| *size > 0).zip(Some(alignment))
            }
            _ if dimensions == 0 => Some((8, 8)),
            (_, DescriptorLayout::Gfortran) => Some((40 + dimensions, 8)),
            (_, DescriptorLayout::Flang) => Some((24 + dimensions, 8)),
        }
    }

    fn slots(&self, record: &Record) -> Vec<Slot> {
        let mut slots = Vec::new();
        let mut end = 0u64;
        for (index, field) in record.fields.iter().enumerate() {
            let Some((size, alignment)) = self.layout(field) else { continue };
            if field.offset > end.next_multiple_of(alignment) {
                slots.push(Slot::Padding(field.offset - end));
            }
            slots.push(Slot::Field(index));
            end = field.offset + size;
            if let Some(Dynamic::Type { at }) = field.dynamic {
                slots.extend((at > size).then(|| Slot::Padding(at - size)));
                slots.push(Slot::Type(index));
                end = field.offset + at + 8;
            }
        }
        if record.size > end.next_multiple_of(record.alignment.max(1)) {
            slots.push(Slot::Padding(record.size - end));
        }
        slots
    }

    /// A braced list that gives each field its value, or else its default.
    pub fn fields(&self, id: RecordId, values: &[Option<&Expr>]) -> String {
        let record = &self.unit[id];
        let value = |slot| {
            let Slot::Field(index) = slot else { return None };
            let field = &record.fields[index];
            if let Some(value) = values.get(index).copied().flatten().or(field.default.as_ref()) {
                return Some(self.field_initializer(field, value));
            }
            let is_held = field.indirection == Indirection::Direct;
            let default = is_held.then(|| self.default_value(field.ty.element()))??;
            Some(match field.ty.as_array().and_then(|array| array.count()) {
                Some(count) => format!("{{{{{}}}}}", list(vec![default; count as usize])),
                None => default,
            })
        };
        let values = self.slots(record).into_iter().map(|slot| value(slot).unwrap_or("{}".into()));
        format!("{{{}}}", list(values))
    }

    /// What a new variable of a type starts as, if the type says.
    pub fn default_value(&self, ty: &Type) -> Option<String> {
        let Type::Record(id) = ty else { return None };
        self.has_default(*id).then(|| self.fields(*id, &[]))
    }

    fn has_default(&self, id: RecordId) -> bool {
        let initialized = |field: &Field| match field.indirection {
            _ if field.default.is_some() => true,
            Indirection::Direct => field.ty.record().is_some_and(|inner| self.has_default(inner)),
            indirection => indirection == Indirection::Allocatable,
        };
        !self.unit[id].declared_in_text && self.unit[id].fields.iter().any(initialized)
    }
}
