//! What a name may stand for.

use super::scope::ScopeId;

/// The arithmetic types but the boolean one, whose spelling depends on the language.
pub const NUMBERS: [&str; 8] =
    ["int", "long", "unsigned", "short", "char", "unsigned char", "float", "double"];

#[derive(Clone, PartialEq)]
pub enum Type {
    Number(&'static str),
    /// A template's parameter, which may be any number.
    Dependent,
    Enum(ScopeId),
    Class(ScopeId),
}

impl Type {
    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Dependent)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// An integer that constant expressions may use.
    Constant,
    /// One for the program, which only the host may change.
    Static,
    Automatic,
    Field,
    BitField,
}

#[derive(Clone, PartialEq)]
pub struct Value {
    pub ty: Type,
    pub storage: Storage,
    pub may_change: bool,
}

#[derive(Clone, PartialEq)]
pub enum Parameter {
    Of(Type),
    /// That of a template, which takes anything.
    Deduced,
}

/// One overload. Each takes a single argument.
#[derive(Clone, PartialEq)]
pub struct Function {
    pub parameter: Parameter,
    pub has_default: bool,
    pub needs_object: bool,
    /// Only such a function is called, so there is no recursion.
    pub is_complete: bool,
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    Value(Value),
    Type(Type),
    Function(Function),
    /// A variable that holds a lambda, which takes a number and changes nothing.
    Lambda,
    /// A template that gives a type a number. This follows its argument.
    Trait(&'static str),
    Namespace(ScopeId),
    /// It only hides others.
    Unusable,
    /// Something of a header's or of another case's.
    Foreign,
}

impl Kind {
    pub fn value(ty: Type, storage: Storage, may_change: bool) -> Self {
        Self::Value(Value { ty, storage, may_change })
    }

    pub fn constant() -> Self {
        Self::value(Type::Number("int"), Storage::Constant, false)
    }

    pub fn is_automatic(&self) -> bool {
        matches!(self, Self::Lambda | Self::Value(Value { storage: Storage::Automatic, .. }))
    }

    pub fn needs_object(&self) -> bool {
        match self {
            Self::Value(it) => matches!(it.storage, Storage::Field | Storage::BitField),
            Self::Function(it) => it.needs_object,
            _ => false,
        }
    }
}
