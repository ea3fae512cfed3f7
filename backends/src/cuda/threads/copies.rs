//! Private copies, and the variables of a whole block.
//!
//! A copy is declared in an inner scope under its original's name, so the user's code needs no
//! change. A reference with another name keeps the original in reach.

use rex_ir::plan::{Among, Copies, Place, PrivateCopy, Stretch};
use rex_ir::{Expr, Indirection, Stmt, SymbolId, Type};

use crate::cuda::declarations::types::{is_address, typed};
use crate::cuda::{Printer, STACK};
use crate::writer::{SOFT, call};

/// A variable, and which of the list items that name it.
pub type Item = (SymbolId, usize);

/// What a copy of a variable is made of.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// One value of the variable's own type. A Fortran pointer's value is its association.
    Value,
    /// A view over elements whose number is a constant.
    FixedView,
    /// A view over as many elements as the original has.
    View,
    /// The address of a scalar that may be absent.
    Address,
}

impl Printer<'_> {
    fn form(&self, id: SymbolId) -> Form {
        let symbol = &self.unit[id];
        let fixed = symbol.ty.size(&self.unit.records).is_some();
        match &symbol.ty {
            _ if symbol.indirection == Indirection::Pointer => Form::Value,
            _ if is_address(symbol) => Form::Address,
            Type::Array(_) | Type::Character { .. } if fixed && !symbol.attributes.optional => {
                Form::FixedView
            }
            Type::Array(_) | Type::Character { .. } => Form::View,
            Type::Vector { .. } if !fixed => Form::View,
            _ => Form::Value,
        }
    }

    /// An argument that stands for the data of a variable called `name`, for the device header.
    pub fn data_of(&self, id: SymbolId, name: String) -> String {
        if is_address(&self.unit[id]) { format!("rex::span({name}, 1)") } else { name }
    }

    pub fn copies(&mut self, copies: &Copies, body: &[Stmt]) {
        self.open("");
        self.declare_bins(copies);
        let is_copied =
            |items: &&[PrivateCopy]| items[0].reduction.as_ref().is_none_or(|it| it.bins.is_none());
        let variables = || copies.copies.chunk_by(|a, b| a.symbol == b.symbol).filter(is_copied);
        let items = || variables().flat_map(|items| items.iter().enumerate());
        for items in variables() {
            self.declare_copy(items);
            self.declare_parts(&items[0]);
            if items[0].owner.is_some() {
                self.free_at_exit(items[0].symbol, copies.sequential);
            }
        }
        let unit = self.unit;
        let is_teams_array = |copy: &PrivateCopy| {
            let symbol = &unit[copy.symbol];
            matches!(copy.place, Place::Shared | Place::Heap)
                && matches!(symbol.ty, Type::Array(_) | Type::Vector { .. })
                && symbol.ty.element().is_scalar()
                && symbol.indirection != Indirection::Pointer
                && copy.owner.is_none()
        };
        let starts = self.aside_in_guard(copies.sequential, |printer| {
            for (number, copy) in items().filter(|it| !(it.1.first && is_teams_array(it.1))) {
                printer.start_copy(copy, number);
                printer.start_parts(copy);
                copy.owner.iter().for_each(|_| printer.replicate(copy));
            }
        });
        self.out.append(starts);
        for copy in copies.copies.iter().filter(|it| it.first && is_teams_array(it)) {
            self.line(
                call("rex::copy_together", [self.name(copy.symbol), self.source(copy)]) + ";",
            );
        }
        if copies.marks_last {
            self.line("bool rex_last = false;");
        }
        let exposed = copies.copies.iter().filter(|copy| copy.unless_alone).map(|copy| copy.symbol);
        for id in exposed.clone() {
            let [original, own] = ["original", "own"].map(|it| self.derived_name(id, it));
            let name = self.name(id);
            self.line(format!("auto &{own} = {name};"));
            self.open("");
            self.line(format!("auto &{name} ={SOFT}rex::is_only_thread() ? {original} : {own};"));
        }
        self.block(body);
        let (arrays, last): (Vec<_>, Vec<_>) =
            copies.copies.iter().filter(|copy| copy.last).partition(|it| is_teams_array(it));
        for id in arrays.into_iter().map(|copy| copy.symbol) {
            let store =
                call("rex::copy_together", [self.derived_name(id, "original"), self.name(id)]);
            self.line(format!("if (rex_last) {store};"));
        }
        if !last.is_empty() {
            self.open(if copies.sequential {
                "if (rex_last && rex::is_main())"
            } else {
                "if (rex_last)"
            });
            for copy in last {
                if let Some(owner) = copy.owner {
                    self.store_last(copy.symbol, owner);
                    continue;
                }
                self.end_parts(copy);
                self.store(
                    copy.symbol,
                    self.derived_name(copy.symbol, "original"),
                    self.name(copy.symbol),
                );
            }
            self.close();
        }
        for id in copies.copies.iter().filter(|copy| copy.changed).map(|copy| copy.symbol) {
            let [original, before] = ["original", "before"].map(|it| self.derived_name(id, it));
            let guard = if copies.sequential { "if (rex::is_main()) " } else { "" };
            self.line(
                call(&format!("{guard}rex::store_change"), [original, before, self.name(id)]) + ";",
            );
        }
        exposed.for_each(|_| self.close());
        self.finish_bins(copies);
        for (number, copy) in items() {
            copy.reduction.iter().for_each(|reduction| {
                self.end_reduction((copy.symbol, number), reduction, copies.sequential)
            });
        }
        self.close();
    }

    /// What `print` writes, under a guard for the block's first thread if `guard` and it is not nothing.
    fn aside_in_guard(&mut self, guard: bool, print: impl Fn(&mut Self)) -> crate::writer::Writer {
        let is_empty = self.aside(&print).finish().0.is_empty();
        self.aside(|printer| {
            if guard && !is_empty {
                printer.open("if (rex::is_main())");
                print(printer);
                printer.close();
            } else {
                print(printer);
            }
        })
    }

    /// Where a copy gets its first value.
    fn source(&self, copy: &PrivateCopy) -> String {
        self.derived_name(copy.symbol, if copy.changed { "before" } else { "original" })
    }

    pub fn item_name(&self, (id, number): Item, what: &str) -> String {
        let suffix = if number == 0 { String::new() } else { (number + 1).to_string() };
        self.derived_name(id, &format!("{what}{suffix}"))
    }

    /// Declares the copy of sections of a C array, under the array's name.
    fn declare_stretches(&mut self, id: SymbolId, place: Place, stretches: &[&Stretch]) {
        let (name, original) = (self.name(id), self.derived_name(id, "original"));
        self.line(format!("auto &{original} = {name};"));
        let sections = Vec::from_iter(
            (0..stretches.len()).map(|number| self.item_name((id, number), "section")),
        );
        for (section, stretch) in sections.iter().zip(stretches) {
            self.line(format!("const auto {section} ={SOFT}{};", self.span(&name, stretch)));
        }
        let mut all = sections[0].clone();
        if sections.len() > 1 {
            all = self.derived_name(id, "sections");
            self.line(format!("const auto {all} ={SOFT}{};", call("rex::hull", &sections)));
        }
        let count = stretches[0].elements.ok_or(format!("{all}.size()"));
        let storage = self.storage(id, &self.element_name(id), count, place);
        for (number, section) in sections.iter().enumerate() {
            let shift = if *section == all {
                String::new()
            } else {
                format!(" + ({section}.data - {all}.data)")
            };
            let copy = self.item_name((id, number), "copy");
            self.line(format!("const auto {copy} ={SOFT}{section}.like({storage}{shift});"));
        }
        self.line(format!(
            "const auto {name} ={SOFT}rex::relocated({original}, {all}.data, {storage});"
        ));
    }

    fn declare_copy(&mut self, items: &[PrivateCopy]) {
        let (copy, id) = (&items[0], items[0].symbol);
        let (name, original) = (self.name(id), self.derived_name(id, "original"));
        let reductions = || items.iter().filter_map(|item| item.reduction.as_ref());
        let stretches = Vec::from_iter(items.iter().filter_map(PrivateCopy::stretch));
        if !stretches.is_empty() {
            return self.declare_stretches(id, copy.place, &stretches);
        }
        if self.is_managed_view(copy) {
            self.line(format!("auto &{original} = {name};"));
            return self.declare_unallocated(id, copy.place);
        }
        let form = self.form(id);
        let whole = reductions().any(|it| it.item.as_variable().is_some());
        let is_followed =
            copy.first || copy.last || whole || !copy.parts.is_empty() || copy.owner.is_some();
        if is_followed || matches!(form, Form::View | Form::Address) {
            self.line(format!("auto &{original} = {name};"));
        }
        if copy.changed {
            self.line(format!("const auto {} = rex::atomic_read({original});", self.source(copy)));
        }
        for (number, reduction) in reductions().enumerate().filter(|_| !whole) {
            let section = self.item_name((id, number), "section");
            self.line(format!("auto &&{section} ={SOFT}{};", self.expr(&reduction.item)));
        }
        match form {
            Form::Value if copy.place == Place::Thread && copy.first && self.is_assignable(id) => {
                self.bind(id, &self.source(copy))
            }
            Form::Value | Form::FixedView => self.team_variable(id, copy.place, copy.first),
            Form::View => {
                let is_text = matches!(self.unit[id].ty, Type::Character { .. });
                let count = if is_text {
                    format!("{original}.length")
                } else {
                    format!("{original}.size()")
                };
                let element = self.element_name(id);
                let storage = self.storage(id, &element, Err(count), copy.place);
                let storage = self.unless_absent(copy, &format!("{original}.data"), storage);
                let view = if is_text {
                    format!("rex::Chars({storage}, {original}.length)")
                } else {
                    format!("{original}.like({storage})")
                };
                self.line(format!("auto {name} ={SOFT}{view};"));
            }
            Form::Address => {
                let storage = self.storage(id, &self.element_name(id), Ok(1), copy.place);
                self.line(format!(
                    "auto *{name} ={SOFT}{};",
                    self.unless_absent(copy, &original, storage)
                ));
            }
        }
    }

    pub fn span(&self, name: &str, stretch: &Stretch) -> String {
        let subscripts: String =
            stretch.first.iter().map(|index| format!("[{}]", self.expr(index))).collect();
        let lengths: Vec<_> = stretch.lengths.iter().map(|length| self.operand(length)).collect();
        let count = if lengths.is_empty() { "1".into() } else { lengths.join(" * ") };
        call("rex::stretch", [format!("{name}{subscripts}"), count])
    }

    /// A copy is absent or unallocated when its original is.
    fn unless_absent(&self, copy: &PrivateCopy, address: &str, storage: String) -> String {
        let symbol = &self.unit[copy.symbol];
        let may_be_absent = symbol.attributes.optional || symbol.indirection != Indirection::Direct;
        if may_be_absent { format!("{address} ? {storage} : nullptr") } else { storage }
    }

    fn is_assignable(&self, id: SymbolId) -> bool {
        let symbol = &self.unit[id];
        self.form(id) == Form::Value
            && !matches!(symbol.ty, Type::Vector { .. })
            && !is_address(symbol)
    }

    /// Declares room for elements, whose number is a constant or an expression, and returns its address.
    pub fn storage(
        &mut self,
        id: SymbolId,
        element: &str,
        count: Result<u64, String>,
        place: Place,
    ) -> String {
        let name = self.derived_name(id, "data");
        let (place, count) = match (place, count) {
            (Place::Thread | Place::Shared, Ok(count)) => {
                let shared = if place == Place::Shared { "__shared__ " } else { "" };
                self.line(format!("{shared}{}[{}];", typed(element, &name), count.max(1)));
                return name;
            }
            (place, count) => (place, count.map_or_else(|count| count, |count| count.to_string())),
        };
        let is_text = matches!(self.unit[id].ty, Type::Character { .. });
        let (buffer, stack) = match place {
            Place::Shared | Place::Heap => ("TeamBuffer", None),
            _ if self.function.has_stack && !is_text => ("StackBuffer", Some(STACK)),
            _ => {
                self.function.buffers += 1;
                ("Buffer", None)
            }
        };
        let owner = format!("const rex::{buffer}<{element}> {name}");
        self.line(call(&owner, stack.into_iter().chain([count.as_str()])) + ";");
        format!("{name}.data()")
    }

    /// Declares a variable that takes nothing from an original. One that is `initialized` gets a value next.
    pub fn team_variable(&mut self, id: SymbolId, place: Place, initialized: bool) {
        let symbol = &self.unit[id];
        let name = self.name(id);
        match (self.form(id), &symbol.ty) {
            _ if place == Place::Thread => self.declare(id),
            _ if symbol.indirection == Indirection::Allocatable => {
                self.declare_unallocated(id, place)
            }
            (_, Type::Array(array)) if place == Place::Room => self.declare_array(id, array, None),
            (Form::View, Type::Array(array)) => {
                let storage = self.derived_name(id, "data");
                let owner =
                    format!("const rex::TeamArray<{}> {storage}", self.element_and_rank(array));
                self.line(call(&owner, self.dims(array)) + ";");
                self.bind(id, &format!("{storage}.view()"));
                self.initialize_for_team(id);
            }
            (Form::FixedView, Type::Array(array)) => {
                let storage =
                    self.storage(id, &self.element_name(id), Ok(array.count().unwrap_or(0)), place);
                self.declare_view(id, array, storage);
                self.initialize_for_team(id);
            }
            (Form::FixedView, ty) => {
                let storage = self.storage(id, &self.storage_name(ty), Ok(1), place);
                self.bind(id, &format!("*{storage}"));
            }
            (_, ty) if matches!(place, Place::Heap | Place::Room) => {
                let whole = if symbol.spelling.is_some() {
                    self.declarator(id, "")
                } else {
                    self.type_name(ty)
                };
                let storage = self.storage(id, whole.trim_end(), Ok(1), place);
                self.line(format!("auto &{name} = *{storage};"));
                if self.has_constructor(ty) {
                    self.begin_lifetime(id, initialized);
                } else if place == Place::Room {
                    self.initialize_by_default(id);
                } else {
                    self.initialize_for_team(id);
                }
            }
            // Shared memory cannot hold a type that has a constructor.
            (_, ty) if self.has_constructor(ty) => {
                let stage = self.derived_name(id, "data");
                self.line(format!(
                    "__shared__ rex::Stage<{}> {stage};",
                    self.declarator(id, "").trim_end()
                ));
                self.line(format!("auto &{name} = {stage}.value();"));
                self.begin_lifetime(id, initialized);
            }
            _ => {
                let declarator = self
                    .declarator(id, &if is_address(symbol) { format!("*{name}") } else { name });
                self.line(format!("__shared__ {declarator};"));
                if !is_address(symbol) {
                    self.initialize_for_team(id);
                }
            }
        }
    }

    fn begin_lifetime(&mut self, id: SymbolId, initialized: bool) {
        let name = self.name(id);
        if !(initialized && self.is_object(id)) {
            self.line(format!("if (rex::is_main()) rex::construct({name});"));
        }
        if self.unit.has_lifetime(&self.unit[id].ty) {
            self.line(format!(
                "const rex::TeamLifetime {}({name});",
                self.derived_name(id, "lifetime")
            ));
        }
    }

    /// Whether a variable of the block gets its first value from a constructor.
    fn is_object(&self, id: SymbolId) -> bool {
        matches!(self.unit[id].ty, Type::Record(record) if self.unit[record].has_lifetime())
    }

    fn construct_from(&mut self, id: SymbolId, value: &str) {
        let (name, ty) = (self.name(id), self.declarator(id, ""));
        self.line(format!(
            "rex::construct({name},{SOFT}[&]() -> {} {{ return {value}; }});",
            ty.trim_end()
        ));
    }

    fn has_constructor(&self, ty: &Type) -> bool {
        matches!(ty, Type::Array(_) | Type::Character { .. }) || self.unit.has_lifetime(ty)
    }

    pub fn initialize_for_team(&mut self, id: SymbolId) {
        let defaults = self.aside_in_guard(true, |printer| printer.initialize_by_default(id));
        self.out.append(defaults);
    }

    pub fn initialize(&mut self, id: SymbolId, value: &Expr) {
        let (symbol, name) = (&self.unit[id], self.name(id));
        if symbol.ty.is_scalar() {
            return self.line(format!("{name} ={SOFT}{};", self.expr(value)));
        }
        if self.is_object(id) {
            return self.construct_from(id, &self.expr(value));
        }
        let original = self.derived_name(id, "original");
        self.open("");
        self.line(format!("auto &{original} = {name};"));
        self.declare_with(id, value, false);
        self.store(id, original, name);
        self.close();
    }

    fn store(&mut self, id: SymbolId, to: String, from: String) {
        if self.form(id) == Form::Value && !matches!(self.unit[id].ty, Type::Vector { .. }) {
            self.line(format!("{to} = {from};"));
        } else {
            self.line(
                call("rex::copy_elements", [self.data_of(id, to), self.data_of(id, from)]) + ";",
            );
        }
    }

    fn start_copy(&mut self, copy: &PrivateCopy, number: usize) {
        let id = copy.symbol;
        if self.is_managed_view(copy) {
            return;
        }
        if let Some(reduction) = &copy.reduction {
            if !matches!(reduction.among, Among::Scan { .. }) {
                self.start_reduction((id, number), reduction);
            }
        } else if copy.section.is_some() {
            let [to, from] = ["copy", "section"].map(|it| self.item_name((id, number), it));
            if copy.first {
                self.line(call("rex::copy_elements", [to, from]) + ";");
            }
        } else if copy.first && copy.place != Place::Thread && self.is_object(id) {
            self.construct_from(id, &self.derived_name(id, "original"));
        } else if copy.first && !(copy.place == Place::Thread && self.is_assignable(id)) {
            self.store(id, self.name(id), self.source(copy));
        } else if !copy.first && matches!(self.form(id), Form::View | Form::Address) {
            self.initialize_by_default(id);
        }
    }
}
