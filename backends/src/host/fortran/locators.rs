//! Locators, and the pointers that stand in for the variables that they locate.
//!
//! A locator fills an array of integers with the address, then the extents, then the lower bounds. For
//! a procedure pointer it gives the identity of the target. A polymorphic scalar is an array of its bytes,
//! and the identity of its type follows.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use rex_abi::Routine;
use rex_ir::plan::HostVariable;
use rex_ir::{
    CommonBlock, CommonPart, DescriptorLayout, Expr, Home, Located, Locator, Span, Symbol,
    SymbolId, Type,
};

use super::scope::Local;
use super::views::type_name;
use super::{File, Printer};
use crate::host::code::Code;
use crate::host::names::{commons_reporter, reporters};

/// Where a locator puts the identity of a type.
const TYPE: usize = 4;

/// The places in common blocks that a file has locators for.
fn common_places(unit: &rex_ir::Unit) -> BTreeSet<(&CommonBlock, u64)> {
    let parts = unit.whereabouts.located.iter().filter_map(|it| match &it.home {
        Home::Common(part) => Some((&part.block, part.offset)),
        Home::Module { .. } => None,
    });
    parts.collect()
}

impl File<'_> {
    /// The locators of the file's modules, with their places.
    pub fn locators(&self) -> Vec<(Span, Code)> {
        let unit = &self.plan.unit;
        let mut continued = BTreeSet::from_iter(reporters(self.plan).map(|it| it.scope.at));
        let each = |(index, locator): (usize, &Locator)| {
            let (scope, mut code) = (&unit.global_scopes[locator.scope], Code::default());
            if scope.needs_contains && continued.insert(scope.at) {
                code.line("contains");
            }
            let name = format!("{}locator_{}_{index}", self.prefix, self.plan.tag);
            let binding = binding(&locator.label);
            code.append(self.locator(&name, &binding, |this, place| {
                this.tell(place, &this.variable(locator.symbol))
            }));
            (scope.at, code)
        };
        unit.whereabouts.locators.iter().enumerate().map(each).collect()
    }

    /// The external procedures that declare common blocks as bytes.
    pub fn commons(&self) -> Code {
        let (unit, mut code) = (&self.plan.unit, Code::default());
        for (index, (block, offset)) in common_places(unit).into_iter().enumerate() {
            let name = common_locator(&self.plan.tag, index);
            code.append(self.locator(&name, "", |this, place| {
                let bytes = this.declare_common(block, 1);
                this.call("rex_tell", &[place, &format!("{bytes}({}_8)", offset + 1)]);
            }));
        }
        let Some(name) = commons_reporter(self.plan) else { return code };
        let parts = Vec::from_iter(&unit.whereabouts.lasting);
        code.append(self.subroutine(format!("{name}() bind(c)"), |this| {
            for (index, parts) in parts.chunk_by(|a, b| a.block.name == b.block.name).enumerate() {
                let largest = parts.iter().map(|it| &it.block).max_by_key(|it| it.bytes);
                let Some(block) = largest else { continue };
                let variable = this.declare_common(block, index + 1);
                let name = this.literal(&format!("/{}/", block.name));
                for CommonPart { offset, bytes, .. } in parts {
                    let part = format!("{variable}({}_8:{}_8)", offset + 1, offset + bytes);
                    this.invoke(Routine::Global, &[&name, &part]);
                }
            }
        }));
        code
    }

    fn locator(&self, name: &str, binding: &str, body: impl FnOnce(&mut Printer, &str)) -> Code {
        let place = format!("{}place", self.prefix);
        self.subroutine(format!("{name}({place}){binding}"), |this| {
            let kind = this.runtime("rex_c_int64_t");
            this.needs.get_mut().declarations.line(format!("integer({kind}) :: {place}(*)"));
            body(this, &place)
        })
    }

    fn subroutine(&self, heading: String, body: impl FnOnce(&mut Printer)) -> Code {
        let mut printer = Printer::new(&self.plan.unit, &self.prefix);
        body(&mut printer);
        let (needs, mut code) = (printer.needs.into_inner(), Code::default());
        code.open(format!("subroutine {heading}"));
        code.append(needs.uses(&self.prefix));
        code.append(needs.specification());
        code.append(printer.code);
        code.close("end subroutine");
        code
    }
}

/// The external procedure that a module's locator poses as. Given an interface with the binding label of
/// a procedure that a `use` brings in, gfortran calls the wrong one.
fn module_locator(label: &str) -> String {
    format!("rexat{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(label))
}

fn binding(label: &str) -> String {
    format!(" bind(c, name='{}_')", module_locator(label))
}

fn told_rank(symbol: &Symbol) -> usize {
    symbol.ty.rank().max(symbol.attributes.polymorphic.into())
}

fn common_locator(tag: &str, index: usize) -> String {
    format!("rex_in_common_{tag}_{index}")
}

impl Printer<'_> {
    /// Gives the name of an array that is all of the block.
    fn declare_common(&mut self, block: &CommonBlock, number: usize) -> String {
        let (variable, name) = (format!("{}bytes_{number}", self.prefix), &block.name);
        let label = block.label.as_ref().map(|it| self.literal(it));
        let code = &mut self.needs.get_mut().declarations;
        code.line(format!("integer(1) :: {variable}({}_8)", block.bytes));
        code.line(format!("common /{name}/ {variable}"));
        label.into_iter().for_each(|it| code.line(format!("bind(c, name={it}) :: /{name}/")));
        variable
    }

    fn tell(&mut self, place: &str, variable: &Expr) {
        if variable.ty == Type::IDENTITY {
            let name = self.designator(variable);
            let (guard, identity) = (self.intrinsic("associated", &name), self.identity_of(&name));
            return self.code.line(format!("if ({guard}) {place}(1) = {identity}"));
        }
        self.if_exists(variable, |this| {
            if this.unit.is_polymorphic(variable) {
                let bytes = this.start(variable);
                let upper = this.intrinsic("shape", &format!("{bytes}, 8"));
                this.call("rex_tell", &[place, &bytes, "[1_8]", &upper]);
                return this.code.line(format!("{place}({TYPE}) = {}", this.type_of(variable)));
            }
            this.require_contiguous(variable);
            let mut arguments = vec![place.to_owned(), this.start(variable)];
            if variable.ty.rank() > 0 {
                let whole = format!("{}, kind=8", this.designator(variable));
                arguments.extend(["lbound", "ubound"].map(|it| this.intrinsic(it, &whole)));
            }
            this.call("rex_tell", &[&arguments.join(", ")]);
        });
    }

    pub(super) fn is_located(&self, variable: &Expr) -> bool {
        self.unit.whereabouts.located.iter().any(|it| Some(it.symbol) == variable.as_variable())
    }

    /// Gives `body` a pointer to each located variable, under that symbol's name.
    pub(super) fn with_located(
        &mut self,
        variables: &[HostVariable],
        body: impl FnOnce(&mut Self),
    ) {
        let all = Vec::from_iter(variables.iter().filter_map(|it| match it {
            HostVariable::Located(located) => Some(located),
            _ => None,
        }));
        let unit = self.unit;
        let symbols = all.iter().map(|it| &unit[it.symbol]);
        let length =
            |it: &Symbol| if it.attributes.polymorphic { TYPE } else { 1 + 2 * it.ty.rank() };
        let Some(length) = symbols.map(length).max() else { return body(self) };
        let shape = format!("({length})");
        let place = Local { shape, ..self.integer("place", "integer(8)") };
        let mut locals = Vec::from_iter(all.iter().map(|it| self.pointer_to(it)));
        for located in all.iter().filter(|it| unit[it.symbol].attributes.polymorphic) {
            locals.push(Local {
                name: self.located_type(located.symbol),
                ..self.integer("type", "integer(8)")
            });
        }
        self.begin_locals(locals.iter().chain([&place]));
        all.iter().for_each(|it| self.find(it, &place.name));
        body(self);
        self.end_locals();
    }

    /// The variable that holds the identity of a located variable's type.
    pub(super) fn located_type(&self, symbol: SymbolId) -> String {
        format!("{}type_of_{}", self.prefix, symbol.0)
    }

    /// A derived type may be private too, so one of the same size stands in for it.
    fn pointer_to(&mut self, located: &Located) -> Local {
        let symbol = &self.unit[located.symbol];
        if symbol.ty == Type::IDENTITY {
            return Local { name: symbol.name.clone(), ..self.integer("procedure", "integer(8)") };
        }
        let element = match *symbol.ty.element() {
            _ if symbol.attributes.polymorphic => "integer(1)".to_owned(),
            Type::Record(record) => self.bytes_type(self.unit[record].size),
            Type::Integer { bytes, signed: false } => self.bytes_type(bytes.into()),
            Type::Pointer(_) => format!("type({})", self.runtime("rex_c_ptr")),
            _ => type_name(self.unit, &symbol.ty),
        };
        let colons = vec![":"; told_rank(symbol)].join(", ");
        Local {
            name: symbol.name.clone(),
            ty: element + ", pointer",
            shape: if colons.is_empty() { colons } else { format!("({colons})") },
            initial: "=> null()".into(),
        }
    }

    fn bytes_type(&mut self, bytes: u64) -> String {
        let (name, mut code) = (format!("{}of_{bytes}_bytes", self.prefix), Code::default());
        code.open(format!("type {name}"));
        code.line(format!("integer(1) :: bytes({bytes}_8)"));
        code.close("end type");
        self.needs.get_mut().definitions.insert(name.clone(), code);
        format!("type({name})")
    }

    /// flang insists on the binding label.
    fn declare_locator(&mut self, name: &str, home: &Home) {
        let binding = match (home, self.unit.descriptors) {
            (Home::Module { label, .. }, DescriptorLayout::Flang) => binding(label),
            _ => String::new(),
        };
        let mut code = Code::default();
        code.open("interface");
        code.open(format!("subroutine {name}(place){binding}"));
        code.line("use, intrinsic :: iso_c_binding, only: c_int64_t");
        code.line("integer(c_int64_t) :: place(*)");
        code.close("end subroutine");
        code.close("end interface");
        self.needs.get_mut().definitions.insert(name.to_owned(), code);
    }

    fn find(&mut self, located: &Located, place: &str) {
        let symbol = &self.unit[located.symbol];
        let (name, rank) = (&symbol.name, told_rank(symbol));
        let dimensions = symbol.ty.as_array().map_or(&[][..], |it| &it.dimensions);
        let (locator, extents, lower) = match &located.home {
            Home::Module { label, .. } => {
                let lower = (0..rank).map(|at| format!("{place}({}):", 2 + rank + at));
                (module_locator(label), format!("{place}(2:{})", 1 + rank), Vec::from_iter(lower))
            }
            Home::Common(part) => {
                let mut places = common_places(self.unit).into_iter();
                let index = places.position(|it| it == (&part.block, part.offset)).unwrap_or(0);
                let extents = dimensions.iter().map(|it| format!("{}_8", it.extent().unwrap_or(0)));
                let lower =
                    dimensions.iter().map(|it| format!("{}_8:", it.lower.constant().unwrap_or(1)));
                let extents = format!("[{}]", Vec::from_iter(extents).join(", "));
                (common_locator(self.tag, index), extents, lower.collect())
            }
        };
        self.declare_locator(&locator, &located.home);
        self.code.line(format!("{place} = 0"));
        self.code.line(format!("call {locator}({place})"));
        if symbol.ty == Type::IDENTITY {
            return self.code.line(format!("{name} = {place}(1)"));
        }
        if symbol.attributes.polymorphic {
            self.code.line(format!("{} = {place}({TYPE})", self.located_type(located.symbol)));
        }
        let address = format!("{}({place})", self.runtime("rex_told"));
        if rank == 0 {
            return self.call("rex_c_f_pointer", &[&address, name]);
        }
        self.call("rex_c_f_pointer", &[&address, name, &extents]);
        self.code.line(format!("if ({place}(1) /= 0) {name}({}) => {name}", lower.join(", ")));
    }
}
