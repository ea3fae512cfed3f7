//! The names of types, and how variables of each are represented.

use rex_ir::{ArrayType, Bound, DescriptorLayout, Dimension, Indirection, Symbol, SymbolId, Type};

use crate::cuda::Printer;

/// Whether a variable's name stands for the address of its value.
pub fn is_address(symbol: &Symbol) -> bool {
    !matches!(symbol.ty, Type::Array(_) | Type::Character { .. })
        && (symbol.indirection != Indirection::Direct || symbol.attributes.optional)
}

/// A declaration of `name`, with no space after a `*` or `&`.
pub fn typed(ty: &str, name: &str) -> String {
    let tight = ty.ends_with(['*', '&', '(', ' ']) || name.is_empty();
    format!("{ty}{}{name}", if tight { "" } else { " " })
}

fn integer_name(bytes: u8, signed: bool) -> &'static str {
    match (bytes, signed) {
        (1, true) => "int8_t",
        (1, false) => "unsigned char",
        (2, true) => "short",
        (2, false) => "unsigned short",
        (4, true) => "int",
        (4, false) => "unsigned",
        (8, true) => "long",
        (8, false) => "unsigned long",
        (_, true) => "__int128",
        (_, false) => "unsigned __int128",
    }
}

pub fn real_name(bytes: u8) -> &'static str {
    if bytes == 4 { "float" } else { "double" }
}

impl Printer<'_> {
    /// The type of a variable: a view for an array or a character variable.
    pub fn type_name(&self, ty: &Type) -> String {
        match ty {
            Type::Void | Type::Opaque => "void".into(),
            Type::Integer { bytes, signed } => integer_name(*bytes, *signed).into(),
            Type::Real { bytes } => real_name(*bytes).into(),
            Type::Complex { bytes } => format!("rex::Complex<{}>", real_name(*bytes)),
            Type::Logical { bytes: 1 } => "bool".into(),
            Type::Logical { bytes: 4 } => "rex::Logical".into(),
            Type::Logical { bytes } => format!("rex::Logical{bytes}"),
            Type::Character { .. } => "rex::Chars".into(),
            Type::Pointer(_) | Type::Vector { .. } => self.declaration(ty, ""),
            Type::Array(_) if ty.is_strings() => format!("rex::Strings<{}>", ty.rank()),
            Type::Array(array) => format!("rex::Array<{}>", self.element_and_rank(array)),
            Type::Record(record) => {
                self.mentioned.borrow_mut().records.insert(*record);
                self.names.record(*record).to_owned()
            }
        }
    }

    /// The type that holds a value in place, as an element or a field does.
    pub fn storage_name(&self, ty: &Type) -> String {
        match ty {
            Type::Character { length } => {
                format!("rex::Text<{}>", length.constant().unwrap_or(1).max(0))
            }
            Type::Array(array) => {
                let bounds = array.dimensions.iter().flat_map(|each| [&each.lower, &each.upper]);
                let bounds: Vec<_> =
                    bounds.map(|bound| bound.constant().unwrap_or(0).to_string()).collect();
                format!("rex::Fixed<{}, {}>", self.storage_name(&array.element), bounds.join(", "))
            }
            _ => self.type_name(ty),
        }
    }

    /// The type of an allocatable or pointer field or global, as the host compiler lays it out.
    pub fn descriptor_name(&self, ty: &Type, indirection: Indirection) -> String {
        let Type::Array(array) = ty else {
            return typed(&self.storage_name(ty), "*");
        };
        let compiler = match self.unit.descriptors {
            DescriptorLayout::Gfortran => "gfortran",
            DescriptorLayout::Flang => "flang",
        };
        let kind = if indirection == Indirection::Pointer { "Pointer" } else { "Allocatable" };
        format!("rex::{compiler}::{kind}<{}>", self.element_and_rank(array))
    }

    pub fn element_and_rank(&self, array: &ArrayType) -> String {
        format!("{}, {}", self.storage_name(&array.element), array.dimensions.len())
    }

    /// Declares `name` with the type of `symbol`'s value. `name` may start with `*` or `&`.
    pub fn declarator(&self, symbol: SymbolId, name: &str) -> String {
        let symbol = &self.unit[symbol];
        match &symbol.spelling {
            Some(spelling) => {
                let name = if spelling.is_array { parenthesised(name) } else { name.to_owned() };
                typed(&spelling.before, &name) + &spelling.after
            }
            None => self.declaration(&symbol.ty, name),
        }
    }

    fn declaration(&self, ty: &Type, name: &str) -> String {
        match ty {
            Type::Pointer(target) => self.declaration(target, &format!("*{name}")),
            Type::Vector { element, length } => {
                let length = length.map(|length| length.to_string()).unwrap_or_default();
                self.declaration(element, &format!("{}[{length}]", parenthesised(name)))
            }
            _ => typed(&self.type_name(ty), name),
        }
    }

    pub fn bound(&self, bound: &Bound) -> Option<String> {
        match bound {
            Bound::Constant(value) => Some(value.to_string()),
            Bound::OnEntry(value) => Some(self.index(value)),
            Bound::Carried | Bound::Unknown => None,
        }
    }

    /// The `rex::Dim` of each dimension of an array whose type states its bounds.
    pub fn dims(&self, array: &ArrayType) -> Vec<String> {
        let dim = |dimension: &Dimension| {
            let lower = self.bound(&dimension.lower).unwrap_or_else(|| "1".into());
            match self.bound(&dimension.upper) {
                Some(upper) => format!("rex::bounds({lower}, {upper})"),
                None => format!("rex::assumed_size({lower})"),
            }
        };
        array.dimensions.iter().map(dim).collect()
    }
}

/// A declarator, in parentheses if a following `[]` would bind more tightly than it does.
fn parenthesised(name: &str) -> String {
    if name.starts_with(['*', '&']) { format!("({name})") } else { name.to_owned() }
}
