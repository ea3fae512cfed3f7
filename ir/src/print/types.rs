//! Types and declarations.

use super::{Printer, list, qualified};
use crate::{Bound, Field, Indirection, Intent, ProcedureId, Storage, SymbolId, Type};

impl Printer<'_> {
    pub(super) fn ty(&self, ty: &Type) -> String {
        let sized = |letter: &str, bytes: &u8| format!("{letter}{}", 8 * u32::from(*bytes));
        match ty {
            Type::Void => "void".into(),
            Type::Integer { bytes, signed } => sized(if *signed { "i" } else { "u" }, bytes),
            Type::Real { bytes } => sized("f", bytes),
            Type::Complex { bytes } => sized("complex", bytes),
            Type::Logical { bytes } => sized("bool", bytes),
            Type::Character { length } => format!("character({})", self.bound(length)),
            Type::Pointer(target) => format!("*{}", self.ty(target)),
            Type::Vector { element, length } => {
                let length = length.map_or("?".into(), |length| length.to_string());
                format!("[{}; {length}]", self.ty(element))
            }
            Type::Array(array) => {
                let dimensions = array.dimensions.iter();
                let bounds = dimensions
                    .map(|it| format!("{}:{}", self.bound(&it.lower), self.bound(&it.upper)));
                let strided = if array.contiguous { "" } else { "strided " };
                format!("{strided}[{}; {}]", self.ty(&array.element), list(bounds))
            }
            Type::Record(record) => self.unit[*record].name.clone(),
            Type::Opaque => "opaque".into(),
        }
    }

    fn bound(&self, bound: &Bound) -> String {
        match bound {
            Bound::Constant(value) => value.to_string(),
            Bound::OnEntry(value) => self.expr(value),
            Bound::Carried => "?".into(),
            Bound::Unknown => "*".into(),
        }
    }

    pub(super) fn field(&self, field: &Field) -> String {
        format!("{}: {}{}", field.name, indirection(field.indirection), self.ty(&field.ty))
    }

    /// What the source says of a symbol.
    pub(super) fn declaration(&self, id: SymbolId) -> String {
        let symbol = &self.unit[id];
        let ty = match (&symbol.ty, &symbol.spelling) {
            (Type::Opaque, Some(spelling)) => format!("{}{}", spelling.before, spelling.after),
            (ty, _) => self.ty(ty),
        };
        let optional = if symbol.attributes.optional { "optional " } else { "" };
        let volatile = if symbol.attributes.volatile { "volatile " } else { "" };
        let value = match &symbol.storage {
            Storage::Constant(value) => format!(" = {}", self.expr(value)),
            _ => String::new(),
        };
        let indirection = indirection(symbol.indirection);
        format!("{}: {optional}{volatile}{indirection}{}{value}", symbol.name, ty.trim_end())
    }

    /// A declaration, with what else is known of the symbol.
    pub(super) fn annotated(&self, id: SymbolId) -> String {
        let (storage, attributes) = (&self.unit[id].storage, self.unit[id].attributes);
        let notes = [
            (matches!(storage, Storage::Argument(_)), "argument"),
            (*storage == Storage::Static, "static"),
            (matches!(storage, Storage::Global(_)), "on the device"),
            (attributes.read_only, "read-only"),
            (attributes.unaliased, "unaliased"),
            (attributes.restrict, "restrict"),
            (attributes.target, "target"),
            (attributes.polymorphic, "polymorphic"),
            (attributes.thread_private, "threadprivate"),
        ];
        qualified(self.declaration(id), "  // ", notes)
    }

    pub(super) fn signature(&self, id: ProcedureId) -> String {
        let procedure = &self.unit[id];
        let argument = |id: &SymbolId| {
            let intent = match self.unit[*id].storage {
                Storage::Argument(Intent::In) => "in ",
                Storage::Argument(Intent::Out) => "out ",
                Storage::Argument(Intent::InOut) => "inout ",
                _ => "",
            };
            format!("{intent}{}", self.declaration(*id))
        };
        let result = procedure.result.map(|id| format!(" -> {}", self.declaration(id)));
        let arguments = list(procedure.arguments.iter().map(argument));
        format!("{}({arguments}){}", self.procedure_name(id), result.unwrap_or_default())
    }

    pub(super) fn procedure_name(&self, id: ProcedureId) -> String {
        let procedure = &self.unit[id];
        let parent = procedure.parent.as_ref().map(|parent| format!("{parent}::"));
        parent.unwrap_or_default() + &procedure.name
    }
}

fn indirection(indirection: Indirection) -> &'static str {
    match indirection {
        Indirection::Direct => "",
        Indirection::Allocatable => "allocatable ",
        Indirection::Pointer => "pointer ",
    }
}
