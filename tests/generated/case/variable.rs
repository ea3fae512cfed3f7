//! The variables of a case: scalars, arrays and nested records, in each kind of storage.

use std::ops::Range;

use super::Case;
use crate::name::{Holding, Implicit, Layout, Name, Type};

pub struct Variable {
    pub name: Name,
    pub slots: Range<usize>,
    /// What a record reaches through pointers and allocatables, each after its holder.
    pub pieces: Vec<Part>,
    pub has_mapper: bool,
    pub is_declare_target: bool,
    pub is_present: bool,
    /// A data construct keeps it present, whatever `exit data` does in OpenACC.
    pub is_held: bool,
}

/// A scalar or array with values of its own: a variable, or a component of one.
pub struct Slot {
    pub variable: usize,
    pub part: Option<Part>,
    /// The sides that hold its current value.
    pub on_host: bool,
    pub on_device: bool,
}

/// A component at any depth.
#[derive(Clone)]
pub struct Part {
    /// Its text is the path from the variable.
    pub name: Name,
    /// How each component on that path is held.
    pub path: Vec<Holding>,
}

impl Part {
    pub fn is_inline(&self) -> bool {
        self.path.iter().all(|holding| *holding == Holding::Direct)
    }

    pub fn is_behind_pointer(&self) -> bool {
        self.path.contains(&Holding::Pointer)
    }
}

/// A record type, with what it holds.
#[derive(Default)]
struct Record {
    slots: Vec<Part>,
    pieces: Vec<Part>,
    /// The pieces, and their like in the other elements of arrays if a mapper visits those.
    allocated: Vec<Part>,
}

impl Case {
    /// Returns the statements that allocate and fill them.
    pub(super) fn declare_variables(&mut self) -> String {
        let mut code = String::new();
        let row = self.layout();
        let mut rows = if self.random.chance(15) { 0..3 } else { 0..0 };
        for number in 0..self.random.between(3..=4) {
            code += &match self.random.between(if number == 0 { 0..=2 } else { 0..=10 }) {
                0..=2 => match rows.next() {
                    Some(number) => self.declare_row(row, number),
                    None => self.declare_data(Type::Integer, true, number > 0),
                },
                3..=6 => self.declare_data(Type::Integer, false, true),
                7 => self.declare_data(Type::Cell, true, false),
                _ => self.declare_record(),
            };
        }
        code + &String::from_iter((0..self.slots.len()).map(|slot| self.fill(slot)))
    }

    fn layout(&self) -> Layout {
        let lower = self.random.pick(self.syntax.rules().lower_bounds);
        Layout::padded(&self.random, lower, self.count())
    }

    fn holding(&self, direct_percent: i64) -> Holding {
        let indirect = self.random.pick(&[Holding::Allocatable, Holding::Pointer]);
        if self.random.chance(direct_percent) { Holding::Direct } else { indirect }
    }

    fn new_name(&mut self, ty: Type, layout: Option<Layout>, direct_percent: i64) -> Name {
        let is_global = self.random.chance(25);
        let text = if is_global { self.global_name("g") } else { self.local_name("v") };
        let mut name = Name::new(text, ty, layout, self.holding(direct_percent));
        name.is_target |= self.random.chance(55);
        self.syntax.variable(Name { is_global, is_local: !is_global, ..name })
    }

    fn declare_data(&mut self, ty: Type, is_array: bool, may_be_table: bool) -> String {
        let layout = is_array.then(|| self.layout());
        let mut name = self.new_name(ty, layout, if is_array { 55 } else { 85 });
        let is_static = name.is_global && name.holding == Holding::Direct;
        let is_table = may_be_table && is_array && self.syntax.rules().points_anywhere;
        name.is_constant = is_static && is_table && self.random.chance(70);
        let is_declare_target = is_static && !name.is_constant && self.random.chance(40);
        if is_declare_target {
            name.implicit = Implicit::Mapped;
        }
        let code = self.declare(&name, is_declare_target);
        let variable = self.add(name, vec![None]);
        (variable.is_declare_target, variable.is_present) = (is_declare_target, is_declare_target);
        code
    }

    /// A pointer to a row of an array, whose other rows are other variables.
    fn declare_row(&mut self, layout: Layout, row: i64) -> String {
        let layout = Layout { is_contiguous: !self.syntax.rules().has_strides, ..layout };
        let name = Name::new(self.local_name("v"), Type::Integer, Some(layout), Holding::Pointer);
        let name = self.syntax.variable(name);
        let (pool, code) = self.syntax.point_at_row(&name, "pool", row);
        self.locals.extend((row == 0).then_some(pool));
        self.locals.push(self.syntax.local(&name));
        self.add(name, vec![None]);
        code
    }

    fn declare_record(&mut self) -> String {
        let has_mapper = self.random.chance(20) && self.standard().is_openmp();
        let (ty, record) = self.record(self.random.pick(&[0, 0, 1, 1, 2]), has_mapper);
        let name = self.new_name(ty, None, 70);
        let mut code = self.declare(&name, false);
        for piece in &record.allocated {
            code += &self.syntax.allocate(&self.component(&name, piece, has_mapper));
        }
        let variable = self.add(name, record.slots.into_iter().map(Some).collect());
        (variable.pieces, variable.has_mapper) = (record.pieces, has_mapper);
        code
    }

    /// Defines a type with `depth` levels of records below it.
    fn record(&mut self, depth: i64, has_mapper: bool) -> (Type, Record) {
        let (mut record, mut components) = (Record::default(), Vec::new());
        for _ in 0..self.random.between(if depth == 0 { 2..=3 } else { 1..=1 }) {
            let layout = self.random.chance(65).then(|| self.layout());
            let holding = self.holding(if layout.is_some() { 20 } else { 70 });
            let name = Name::new(self.local_name("c"), Type::Integer, layout, holding);
            record.slots.push(Part { name: name.clone(), path: vec![holding] });
            components.push(name);
        }
        let mut inner = Record::default();
        if depth > 0 {
            let ty;
            (ty, inner) = self.record(depth - 1, has_mapper);
            let lower = self.syntax.rules().lower_bounds[0];
            let layout = self.random.chance(50).then_some(Layout::dense(lower, 2));
            components.push(Name::new(self.local_name("c"), ty, layout, self.holding(40)));
        }
        let indirect = components.iter().filter(|it| it.holding != Holding::Direct);
        record.pieces.extend(indirect.map(|it| Part { name: it.clone(), path: vec![it.holding] }));
        record.allocated = record.pieces.clone();

        let ty = self.global_name("t");
        let owner = Name::new("it".into(), Type::Record(ty.clone()), None, Holding::Direct);
        let listed = record.pieces.iter().filter(|it| has_mapper && !self.comes_along(it, false));
        let mut listed: Vec<_> = listed.map(|it| self.item(&owner, it)).collect();
        listed.splice(..0, (!listed.is_empty()).then_some(owner.text));

        let holder = components.last().unwrap();
        let below = |element: &str, parts: &[Part]| {
            let owner = self.syntax.element(holder, element);
            let part = |it: &Part| Part {
                name: Name {
                    text: self.syntax.component(&owner, &it.name.text),
                    ..it.name.clone()
                },
                path: [&[holder.holding], &it.path[..]].concat(),
            };
            Vec::from_iter(parts.iter().map(part))
        };
        record.slots.extend(below("1", &inner.slots));
        record.pieces.extend(below("1", &inner.pieces));
        record.allocated.extend(below("1", &inner.allocated));
        if has_mapper && holder.layout.is_some() {
            record.allocated.extend(below("0", &inner.allocated));
        }
        self.random.shuffle(&mut components);
        self.parts.shared += &self.syntax.record(&ty, &components, &listed);
        (Type::Record(ty), record)
    }

    fn declare(&mut self, name: &Name, is_declare_target: bool) -> String {
        if name.is_global {
            self.syntax.global(name, is_declare_target, &mut self.parts);
        } else {
            self.locals.push(self.syntax.local(name));
        }
        if name.holding == Holding::Direct { String::new() } else { self.syntax.allocate(name) }
    }

    fn add(&mut self, name: Name, parts: Vec<Option<Part>>) -> &mut Variable {
        let (variable, first) = (self.variables.len(), self.slots.len());
        let slot = |part| Slot { variable, part, on_host: true, on_device: false };
        self.slots.extend(parts.into_iter().map(slot));
        self.variables.push(Variable {
            name,
            slots: first..self.slots.len(),
            pieces: Vec::new(),
            has_mapper: false,
            is_declare_target: false,
            is_present: false,
            is_held: false,
        });
        &mut self.variables[variable]
    }

    /// A map or update of the variable takes this part too.
    pub(super) fn comes_along(&self, part: &Part, has_mapper: bool) -> bool {
        let is_deep = self.syntax.rules().copies_deeply && !part.is_behind_pointer();
        has_mapper || is_deep || part.is_inline()
    }

    pub(super) fn component(&self, owner: &Name, part: &Part, has_mapper: bool) -> Name {
        let is_mapped = owner.implicit == Implicit::Mapped && self.comes_along(part, has_mapper);
        Name {
            text: self.syntax.component(owner, &part.name.text),
            implicit: if is_mapped { Implicit::Mapped } else { Implicit::Found },
            is_variable: false,
            is_target: owner.is_target || part.is_behind_pointer(),
            is_constant: owner.is_constant && part.is_inline(),
            ..part.name.clone()
        }
    }

    pub(super) fn item(&self, owner: &Name, part: &Part) -> String {
        self.syntax.list_item(&self.component(owner, part, false))
    }

    /// The list items that map all of a variable, under one of its names.
    pub(super) fn items(&self, variable: usize, name: &Name) -> Vec<String> {
        let Variable { pieces, has_mapper, .. } = &self.variables[variable];
        let is_listed = |piece: &&Part| {
            let last = Part { path: vec![piece.name.holding], name: piece.name.clone() };
            !self.comes_along(&last, *has_mapper)
        };
        let pieces = pieces.iter().filter(is_listed).map(|piece| self.item(name, piece));
        [self.syntax.list_item(name)].into_iter().chain(pieces).collect()
    }

    /// A slot's name where its variable is called `owner`.
    pub(super) fn slot_name(&self, slot: usize, owner: &Name) -> Name {
        let Slot { variable, part, .. } = &self.slots[slot];
        let has_mapper = self.variables[*variable].has_mapper;
        part.as_ref().map_or(owner.clone(), |part| self.component(owner, part, has_mapper))
    }

    /// A slot's name in the case's own procedure.
    pub(super) fn own_name(&self, slot: usize) -> Name {
        self.slot_name(slot, &self.variables[self.slots[slot].variable].name)
    }
}
