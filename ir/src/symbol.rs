//! Variables, and the procedures and globals of device code.

use crate::{
    Expr, GlobalId, Indirection, Pieces, ProcedureId, Span, Spelling, Stmt, SymbolId, Type,
};

/// A variable or named constant, under the name that it has where it is used. A private copy is
/// the same symbol, declared again in an inner scope.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol {
    pub name: String,
    pub ty: Type,
    pub spelling: Option<Spelling>,
    pub span: Span,
    pub storage: Storage,
    pub indirection: Indirection,
    pub attributes: Attributes,
    /// For a host's associate name: the allocatable component, in lower case, that it is all or
    /// some elements of. It is not set where those are records.
    pub component: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Storage {
    /// Lives as long as its scope. It belongs to device code if a [`crate::StmtKind::Declare`]
    /// or a procedure there declares it, and to the host otherwise.
    Automatic,
    /// A dummy argument or parameter.
    Argument(Intent),
    /// Lives as long as the program, and has no device copy until it is mapped.
    Static,
    /// Has a device copy from `declare target`.
    Global(GlobalId),
    /// A named constant of the typed tree, with its folded value.
    Constant(Box<Expr>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    In,
    Out,
    /// Also for an argument with no stated intent.
    InOut,
    /// Passed by value.
    Value,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    /// Its own storage cannot be written: `const`, or `intent(in)`.
    pub read_only: bool,
    /// It is a pointer to `const`.
    pub points_to_constant: bool,
    /// If its data is written at all, then only through this name. It holds in Fortran without
    /// `pointer`, `target` or storage association, and in C for a variable or the target of a
    /// `restrict` pointer whose address the program keeps nowhere else.
    pub unaliased: bool,
    /// Only pointers that are made from this one reach what is written of its target.
    pub restrict: bool,
    /// Fortran's `target`, with which a scalar is mapped unasked.
    pub target: bool,
    /// Its storage may be on the device under another name, so a region maps it and makes no copy.
    pub resident: bool,
    /// Only the host knows its rank. Its type has one dimension, of all its elements.
    pub any_rank: bool,
    /// It names a whole object, so its own storage is apart from that of any other such variable.
    pub distinct: bool,
    /// A local [`Type::Pointer`] whose own address other code may have.
    pub addressed: bool,
    pub volatile: bool,
    pub optional: bool,
    /// A `class` object, whose dynamic type may extend `ty`.
    pub polymorphic: bool,
    pub thread_private: bool,
    /// Its storage may end before a deferred construct runs, as a copy in a closure does.
    pub fleeting: bool,
    /// Device code may change what it or its components have allocated. For a variable of the
    /// host, that is true only of its private copies. Only lowering sets this.
    pub reallocated: bool,
    /// It is the one slice that is used of a private copy of this array. Its bounds ask for those
    /// of that original, whose data it does not need.
    pub slice_of: Option<SymbolId>,
}

impl Symbol {
    /// Whether it is an array that was passed as it lies, which may be with strides.
    pub fn may_have_gaps(&self) -> bool {
        self.indirection == Indirection::Direct
            && self.ty.as_array().is_some_and(|it| !it.contiguous)
    }

    /// A plain local variable.
    pub fn local(name: impl Into<String>, ty: Type, span: Span) -> Self {
        Self {
            name: name.into(),
            ty,
            spelling: None,
            span,
            storage: Storage::Automatic,
            indirection: Indirection::Direct,
            attributes: Attributes::default(),
            component: None,
        }
    }
}

/// Which file's device code defines a procedure or global.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    /// This file, for itself.
    Internal,
    /// This file, for the whole program.
    Exported,
    /// Another file. The two are device-linked.
    Imported,
}

/// A variable with one device copy for the life of the program.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// The variable as its declaring scope names it.
    pub symbol: SymbolId,
    /// The device symbol, which is unique in the program.
    pub device_name: String,
    pub linkage: Linkage,
    /// From a `link` clause: the device holds only an address, set when the variable is mapped.
    pub link: bool,
    /// It has no storage or device symbol, and is the elements of another global of its type, from
    /// this one on. Neither of the two symbols is `distinct` or `unaliased`.
    pub within: Option<(GlobalId, u64)>,
    pub initializer: Option<Expr>,
    /// A constant that the host computes when the program starts. The device gets that value.
    pub starts_as_on_host: bool,
    /// Where host code that names the variable can be added, as an index into
    /// [`crate::Unit::global_scopes`]. `None` if the host never reaches the device copy from here.
    pub scope: Option<usize>,
    /// The first of [`crate::Unit::declarations`] that names it, if any does.
    pub named_by: Option<usize>,
}

/// A procedure that device code calls.
#[derive(Clone, Debug, PartialEq)]
pub struct Procedure {
    pub name: String,
    /// The module or host procedure that it belongs to, which tells equal names apart.
    pub parent: Option<String>,
    pub span: Span,
    pub linkage: Linkage,
    /// Other files know it by a name that includes its parameters' types, as in C++.
    pub mangled: bool,
    /// Its declaration as the user wrote it, without a body, when CUDA understands that.
    pub heading: Option<Pieces>,
    /// A [`Declaration`] holds its text, and `body` only says what that does.
    pub declared_in_text: bool,
    /// Host-associated variables of an internal procedure follow its own arguments, and calls
    /// pass them.
    pub arguments: Vec<SymbolId>,
    /// The variable that holds the result of a typed-tree function. The body does not declare it.
    pub result: Option<SymbolId>,
    pub elemental: bool,
    /// Empty when it is imported.
    pub body: Vec<Stmt>,
    /// The macros that its text needs.
    pub macros: Vec<Macro>,
    pub form: Form,
}

/// Who enters a procedure.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    /// Any thread, by itself.
    #[default]
    Plain,
    /// The same, for a function in the user's text that may get a team form with this name and heading.
    /// If it has no heading of its own, it is there only for that.
    Offered { name: String, heading: Pieces },
    /// All threads of a block together, from their team's sequential code. It is the *team form*
    /// of a plain procedure, and shares its symbols. Only lowering makes these.
    Team { of: ProcedureId },
}

impl Procedure {
    /// The plain procedure, if this is its team form.
    pub fn plain_form(&self) -> Option<ProcedureId> {
        match self.form {
            Form::Team { of } => Some(of),
            Form::Plain | Form::Offered { .. } => None,
        }
    }
}

/// The name by which other files know the team form of a C function.
pub fn team_form_name(name: &str) -> String {
    format!("rex_team_{name}")
}

/// A preprocessor macro, as defined where the text that uses it stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Macro {
    pub name: String,
    /// What follows the name in its `#define`: any parameter list, then the replacement.
    pub definition: String,
}

/// A type, constant or other declaration in the user's own text, ready for CUDA.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub text: Pieces,
    pub span: Span,
    pub macros: Vec<Macro>,
}

/// The identifier that device code has for a variable whose name is a path, such as `a::b<int>::c`.
pub fn identifier(name: &str) -> String {
    let is_word = |it: char| it.is_alphanumeric() || it == '_' || it == '$';
    let root = name.starts_with("::").then_some("global");
    let words = name.split(|it| !is_word(it)).filter(|word| !word.is_empty());
    root.into_iter().chain(words).collect::<Vec<_>>().join("_")
}
