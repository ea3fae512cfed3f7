//! Declarations of variables, constants and other names inside a function.

use std::collections::BTreeSet;

use rex_ir::visit::{each_expr, each_stmt};
use rex_ir::{
    ArrayType, Bound, Expr, ExprKind, Global, GlobalId, Indirection, Stmt, StmtKind, Storage,
    SymbolId, Type,
};

use crate::cuda::declarations::types::{is_address, typed};
use crate::cuda::file::NAMESPACE;
use crate::cuda::{Printer, STACK};
use crate::writer::{SOFT, call};

impl Printer<'_> {
    /// Declares a variable with its own storage, and no value but its type's default.
    pub fn declare(&mut self, id: SymbolId) {
        let symbol = &self.unit[id];
        let name = self.names.symbol(id).to_owned();
        let indirect = symbol.indirection != Indirection::Direct;
        match &symbol.ty {
            _ if is_address(symbol) => {
                self.line(format!("{} = nullptr;", self.declarator(id, &format!("*{name}"))));
            }
            Type::Array(_) | Type::Character { .. } if indirect => {
                self.line(format!("{};", self.declarator(id, &name)));
            }
            Type::Array(array) => self.declare_array(id, array, array.count()),
            Type::Character { length } => self.declare_characters(id, length),
            ty => {
                let volatile = symbol.attributes.volatile && ty.is_scalar();
                let qualified = if volatile { format!("volatile {name}") } else { name };
                let value = self.default_value(ty).map(|value| format!(" ={SOFT}{value}"));
                self.line(format!(
                    "{}{}{};",
                    self.unread_mark(id),
                    self.declarator(id, &qualified),
                    value.unwrap_or_default()
                ));
            }
        }
    }

    /// With a `count` of elements, they are in the function's frame.
    pub fn declare_array(&mut self, id: SymbolId, array: &ArrayType, count: Option<u64>) {
        let storage = self.derived_name(id, "data");
        match count {
            Some(count) => {
                let element = self.storage_name(&array.element);
                self.line(format!("{}[{}];", typed(&element, &storage), count.max(1)));
                self.declare_view(id, array, storage);
            }
            // A result outlives its function's part of the stack.
            None if self.function.has_stack && self.result() != Some(id) => {
                let owner = format!("rex::Stacked<{}> {storage}", self.element_and_rank(array));
                self.line(call(&owner, [STACK.into()].into_iter().chain(self.dims(array))) + ";");
                self.bind(id, &format!("{storage}.view()"));
            }
            None => {
                self.function.buffers += 1;
                let owner = format!("rex::Automatic<{}> {storage}", self.element_and_rank(array));
                self.line(call(&owner, self.dims(array)) + ";");
                self.bind(id, &format!("{storage}.view()"));
            }
        }
        self.initialize_by_default(id);
    }

    /// Declares an array over the elements at `data`.
    pub fn declare_view(&mut self, id: SymbolId, array: &ArrayType, data: String) {
        let heading = self.declarator(id, self.names.symbol(id));
        self.line(call(&heading, [data].into_iter().chain(self.dims(array))) + ";");
    }

    fn declare_characters(&mut self, id: SymbolId, length: &Bound) {
        let storage = self.derived_name(id, "data");
        if length.constant().is_some() {
            self.line(format!("{} {storage};", self.storage_name(&self.unit[id].ty)));
        } else {
            let length = self.bound(length).unwrap_or_else(|| "0".into());
            self.line(format!("rex::AutomaticText {storage}{{{length}}};"));
        }
        self.bind(id, &storage);
    }

    /// Declares a symbol as a copy of a value or view.
    pub fn bind(&mut self, id: SymbolId, value: &str) {
        let declarator = self.declarator(id, self.names.symbol(id));
        self.line(format!("{}{declarator} ={SOFT}{value};", self.unread_mark(id)));
    }

    /// Keeps compilers from warning about a variable that the user sets and never reads.
    fn unread_mark(&self, id: SymbolId) -> &'static str {
        let is_value = !matches!(self.unit[id].ty, Type::Array(_) | Type::Character { .. });
        let unread = is_value && self.function.unread.contains(&id) && !self.names.is_verbatim();
        if unread { "[[maybe_unused]] " } else { "" }
    }

    /// Gives the fields of an existing variable their default values.
    pub fn initialize_by_default(&mut self, id: SymbolId) {
        let symbol = &self.unit[id];
        let Some(value) = self.default_value(symbol.ty.element()) else { return };
        let name = self.name(id);
        match &symbol.ty {
            Type::Array(_) => self.line(format!("{name}.fill({value});")),
            _ if is_address(symbol) => self.line(format!("if ({name}) *{name} ={SOFT}{value};")),
            _ => self.line(format!("{name} ={SOFT}{value};")),
        }
    }

    pub fn declare_with(&mut self, id: SymbolId, value: &Expr, constant: bool) {
        let symbol = &self.unit[id];
        let qualifier = if constant { "const " } else { "" };
        let name = self.names.symbol(id).to_owned();
        match &symbol.ty {
            // Lowering turns the initializer of any other array into an assignment.
            Type::Array(array) => {
                let storage = self.derived_name(id, "data");
                let element = self.storage_name(&array.element);
                let count = array.count().unwrap_or(0).max(1);
                let values = self.initializer(&symbol.ty, value);
                self.line(format!(
                    "static constexpr {}[{count}] ={SOFT}{values};",
                    typed(&element, &storage)
                ));
                self.declare_view(id, array, storage);
            }
            Type::Character { .. } if constant => self.bind(id, &self.expr(value)),
            Type::Character { .. } => {
                self.declare(id);
                self.line(call("rex::assign", [name, self.expr(value)]) + ";");
            }
            ty => {
                let declarator = match ty {
                    Type::Pointer(_) => self.declarator(id, &format!("{qualifier}{name}")),
                    _ => format!("{qualifier}{}", self.declarator(id, &name)),
                };
                self.line(format!("{declarator} ={SOFT}{};", self.initializer(ty, value)));
            }
        }
    }

    pub fn associate(&mut self, id: SymbolId, target: &Expr) {
        let symbol = &self.unit[id];
        let name = self.names.symbol(id).to_owned();
        let in_place = target
            .root()
            .is_some_and(|root| !matches!(self.unit[root].storage, Storage::Constant(_)));
        match (&symbol.ty, &target.kind) {
            (Type::Array(_) | Type::Character { .. }, ExprKind::Call { procedure, .. })
                if self.unit[*procedure]
                    .result
                    .is_some_and(|result| self.unit[result].indirection == Indirection::Direct) =>
            {
                let storage = self.derived_name(id, "data");
                self.line(format!("auto {storage} ={SOFT}{};", self.expr(target)));
                let view = if symbol.ty.rank() > 0 { ".view().rebased()" } else { "" };
                self.bind(id, &format!("{storage}{view}"));
            }
            (Type::Array(_), _) if self.unit.is_polymorphic(target) => {
                self.bind(id, &self.array_as(target, symbol))
            }
            (Type::Array(_) | Type::Character { .. }, _) => self.bind(id, &self.expr(target)),
            // A C++ reference. One to `const` may bind a temporary.
            (_, ExprKind::Text(_)) => {
                let qualifier = if symbol.attributes.read_only { "const " } else { "" };
                let declarator = match symbol.ty {
                    Type::Pointer(_) => self.declarator(id, &format!("{qualifier}&{name}")),
                    _ => format!("{qualifier}{}", self.declarator(id, &format!("&{name}"))),
                };
                self.line(format!("{declarator} ={SOFT}{};", self.expr(target)));
            }
            _ if in_place => {
                let declarator = self.declarator(id, &format!("&{name}"));
                let object = match symbol.ty {
                    Type::Record(_) if symbol.ty != target.ty => {
                        self.convert(target, &symbol.ty).text
                    }
                    _ => self.reference(target),
                };
                self.line(format!("{declarator} ={SOFT}{object};"));
            }
            _ => self.bind(id, &self.expr(target)),
        }
    }

    /// Declares the named constants that the current function uses, and its names for globals.
    pub fn constants(&mut self, body: &[Stmt]) {
        let mut used = self.function.needed.clone().unwrap_or_default();
        used.extend(symbols_in(body));
        for id in used {
            match &self.unit[id].storage {
                _ if self.function.parameters.contains(&id) => {}
                Storage::Constant(value) => self.declare_with(id, value, true),
                Storage::Global(global) => self.alias(id, *global),
                _ => {}
            }
        }
    }

    fn alias(&mut self, id: SymbolId, global: GlobalId) {
        let (symbol, global) = (&self.unit[id], &self.unit[global]);
        let name = self.names.symbol(id).to_owned();
        if name == global.device_name && !global.link {
            return;
        }
        let scope =
            if name == global.device_name { format!("{NAMESPACE}::") } else { String::new() };
        let device = match global.within {
            Some((holder, start)) => self.part_of(&self.unit[holder], start, symbol.ty.rank() > 0),
            None => format!("{}{scope}{}", if global.link { "*" } else { "" }, global.device_name),
        };
        match &symbol.ty {
            Type::Array(_) if symbol.indirection != Indirection::Direct => {
                let access = if global.link { "->" } else { "." };
                self.bind(id, &format!("{scope}{}{access}view()", global.device_name));
            }
            Type::Array(array) => self.declare_view(id, array, device),
            Type::Character { .. } => self.bind(id, &device),
            _ => self.line(format!("auto &{name} = {device};")),
        }
    }

    /// An element of a global, or the address of that element.
    fn part_of(&self, holder: &Global, start: u64, as_address: bool) -> String {
        let name = &holder.device_name;
        match (self.unit[holder.symbol].ty.rank() > 0, as_address) {
            (true, true) if start > 0 => format!("{name} + {start}"),
            (true, false) => format!("{name}[{start}]"),
            (false, true) => format!("&{name}"),
            _ => name.clone(),
        }
    }
}

fn symbols_in(body: &[Stmt]) -> BTreeSet<SymbolId> {
    let mut found = BTreeSet::new();
    each_stmt(body, &mut |stmt| {
        if let StmtKind::Text(fragment) = &stmt.kind {
            found.extend(fragment.uses.iter().map(|each| each.symbol));
        }
        for expr in stmt.exprs() {
            each_expr(expr, &mut |expr| match &expr.kind {
                ExprKind::Variable(symbol) => drop(found.insert(*symbol)),
                ExprKind::Text(fragment) => {
                    found.extend(fragment.uses.iter().map(|each| each.symbol))
                }
                _ => {}
            });
        }
    });
    found
}
