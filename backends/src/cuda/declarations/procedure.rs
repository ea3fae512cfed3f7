//! Device procedures.

use rex_ir::{
    Bound, Form, Indirection, Intent, Linkage, Procedure, ProcedureId, StmtKind, Storage, SymbolId,
    Type,
};

use crate::cuda::code::call::{Convention, convention};
use crate::cuda::code::text;
use crate::cuda::declarations::types::{is_address, typed};
use crate::cuda::{Printer, STACK, lack_macro};
use crate::writer::call;

impl Printer<'_> {
    pub fn prototype(&mut self, id: ProcedureId) {
        self.macros(&self.unit[id].macros);
        let plain =
            self.unit[id].plain_form().filter(|_| self.plan.optional_imports().any(|it| it == id));
        let Some(plain) = plain else { return self.line(self.heading(id) + ";") };
        let (name, plain) =
            (self.names.procedure(id).to_owned(), self.names.procedure(plain).to_owned());
        self.out.margin(&format!("#ifndef {}", lack_macro(&name)));
        self.line(self.heading(id) + ";");
        self.out.margin("#else");
        self.line(format!("static __device__ rex::Once<{plain}> {name};"));
        self.out.margin("#endif");
    }

    pub fn procedure(&mut self, id: ProcedureId) {
        let procedure = &self.unit[id];
        self.macros(&procedure.macros);
        let form =
            if procedure.plain_form().is_some() { ", for a whole block to call" } else { "" };
        self.line(format!("// {}{form}", self.place(procedure.span)));
        let parameters = procedure.arguments.iter().copied().collect();
        self.in_function(Some(id), parameters, |printer| {
            printer.open(printer.heading(id));
            printer.constants(&procedure.body);
            if procedure.heading.is_none() {
                printer.prologue(procedure);
            }
            printer.block(&procedure.body);
            let returned = matches!(procedure.body.last(), Some(last) if matches!(last.kind, StmtKind::Return(_)));
            // Each way out of a team form has its own `return`, perhaps inside its copies.
            if procedure.result.is_some() && !returned && procedure.plain_form().is_none() {
                printer.leave(None);
            }
            printer.close();
        });
    }

    fn heading(&self, id: ProcedureId) -> String {
        let procedure = &self.unit[id];
        let linkage = match procedure.linkage {
            Linkage::Internal if self.may_be_uncalled(id) => "[[maybe_unused]] static ",
            Linkage::Internal => "static ",
            _ if procedure.mangled => "",
            _ => "extern \"C\" ",
        };
        let declaration = procedure.heading.as_ref().map(text::plain).unwrap_or_else(|| {
            let result = procedure.result.map_or("void".into(), |result| self.result_type(result));
            let parameters =
                procedure.arguments.iter().map(|each| self.parameter(procedure, *each));
            let stack = self.plan.room_takers.contains(&id).then(|| format!("rex::Stack &{STACK}"));
            call(&typed(&result, self.names.procedure(id)), stack.into_iter().chain(parameters))
        });
        format!("{linkage}__device__ {declaration}")
    }

    /// A template that is called only in its team form is never instantiated, with the calls in it.
    fn may_be_uncalled(&self, id: ProcedureId) -> bool {
        let has_moved_body =
            |it: &Procedure| matches!(it.form, Form::Offered { .. }) && it.heading.is_none();
        self.plan.uncalled.contains(&id)
            || (self.unit[id].plain_form().is_none()
                && self.unit.procedures.iter().any(has_moved_body))
    }

    fn result_type(&self, result: SymbolId) -> String {
        let symbol = &self.unit[result];
        match &symbol.ty {
            ty if is_address(symbol) => typed(&self.type_name(ty), "*"),
            ty if symbol.indirection != Indirection::Direct => self.type_name(ty),
            Type::Array(array) if array.count().is_none() => {
                format!("rex::Automatic<{}>", self.element_and_rank(array))
            }
            Type::Character { length: Bound::OnEntry(_) } => "rex::AutomaticText".into(),
            ty => self.storage_name(ty),
        }
    }

    fn parameter(&self, procedure: &Procedure, id: SymbolId) -> String {
        let dummy = &self.unit[id];
        let name = self.names.symbol(id);
        match convention(procedure, dummy) {
            Convention::Value | Convention::View => self.declarator(id, name),
            Convention::Association if is_address(dummy) => {
                self.declarator(id, &format!("*&{name}"))
            }
            Convention::Reference | Convention::Association => {
                self.declarator(id, &format!("&{name}"))
            }
            Convention::ConstReference => match dummy.ty {
                Type::Pointer(_) => self.declarator(id, &format!("const &{name}")),
                _ => format!("const {}", self.declarator(id, &format!("&{name}"))),
            },
            Convention::Address => self.declarator(id, &format!("*{name}")),
            Convention::Sequence if dummy.ty.is_strings() => {
                typed("rex::Chars", &self.derived_name(id, "data"))
            }
            Convention::Sequence => {
                let data = format!("*{}", self.derived_name(id, "data"));
                typed(&self.storage_name(dummy.ty.element()), &data)
            }
        }
    }

    /// Gives dummy arguments the bounds that they are declared with, and declares the result.
    fn prologue(&mut self, procedure: &Procedure) {
        // Bounds may ask for those of an array that is declared earlier, wherever it is listed.
        let mut dummies = procedure.arguments.clone();
        dummies.sort_by_key(|id| {
            let dummy = &self.unit[*id];
            (convention(procedure, dummy) == Convention::Sequence, dummy.span)
        });
        for id in dummies {
            let dummy = &self.unit[id];
            // One with allocations is renewed by a statement.
            let defined =
                dummy.storage == Storage::Argument(Intent::Out) && !self.unit.has_allocations(id);
            if dummy.indirection == Indirection::Direct {
                if self.is_needed(id) {
                    self.receive(procedure, id);
                }
                let has_defaults = defined && self.default_value(dummy.ty.element()).is_some();
                if has_defaults && procedure.plain_form().is_some() {
                    // Another thread may still be reading it for an argument.
                    self.line("__syncthreads();");
                    self.initialize_for_team(id);
                } else if defined {
                    self.initialize_by_default(id);
                }
            }
        }
        // A team form returns a variable of its own.
        if let Some(result) = procedure.result.filter(|_| procedure.plain_form().is_none()) {
            self.declare_result(result);
        }
    }

    fn receive(&mut self, procedure: &Procedure, id: SymbolId) {
        let dummy = &self.unit[id];
        let name = self.names.symbol(id).to_owned();
        let by_value = dummy.storage == Storage::Argument(Intent::Value);
        let copy = self.derived_name(id, "copy");
        match &dummy.ty {
            Type::Array(array) if convention(procedure, dummy) == Convention::Sequence => {
                let mut data = self.derived_name(id, "data");
                if let (true, Type::Character { length }) = (dummy.ty.is_strings(), &array.element)
                {
                    let length = self.bound(length).unwrap_or_else(|| format!("{data}.length"));
                    data = format!("{data}.data, {length}");
                }
                self.declare_view(id, array, data);
            }
            Type::Array(array) => {
                let lower = array.dimensions.iter().map(|each| self.bound(&each.lower));
                // Host association passes an array with the bounds that it has.
                let Some(mut lower) = lower.collect::<Option<Vec<_>>>() else { return };
                if array.dimensions.iter().all(|each| each.lower == Bound::Constant(1)) {
                    lower.clear();
                }
                self.line(format!("{name} = {};", call(&format!("{name}.rebased"), lower)));
            }
            Type::Character { .. } if by_value => {
                let ty = self.storage_name(&dummy.ty);
                self.line(format!("{ty} {copy} = {ty}::of({name});"));
                self.line(format!("if ({name}.data) {name} = {copy};"));
            }
            Type::Character { length } => {
                if let Some(length) = self.bound(length) {
                    self.line(format!("{name} = rex::substring({name}, 1, {length});"));
                }
            }
            _ if by_value && is_address(dummy) => {
                self.line(self.declarator(id, &copy) + ";");
                self.line(format!("if ({name}) {name} = &({copy} = *{name});"));
            }
            _ => {}
        }
    }

    fn declare_result(&mut self, result: SymbolId) {
        let symbol = &self.unit[result];
        match symbol.ty.as_array().and_then(|array| array.count()) {
            Some(_) if symbol.indirection == Indirection::Direct => {
                let storage = self.derived_name(result, "data");
                self.line(format!("{} {storage};", self.storage_name(&symbol.ty)));
                self.bind(result, &format!("{storage}.view()"));
                self.initialize_by_default(result);
            }
            _ => self.declare(result),
        }
    }

    /// The result variable of the current function.
    pub fn result(&self) -> Option<SymbolId> {
        self.unit[self.function.procedure?].result
    }

    /// Returns from the current function, with `value` or else its result.
    pub fn leave(&mut self, value: Option<String>) {
        let result = self.result().map(|result| match &self.unit[result] {
            symbol if symbol.indirection != Indirection::Direct => self.name(result),
            symbol if matches!(symbol.ty, Type::Array(_) | Type::Character { .. }) => {
                self.derived_name(result, "data")
            }
            _ => self.name(result),
        });
        match value.or(result) {
            Some(value) => self.line(format!("return {value};")),
            None => self.line("return;"),
        }
    }
}
