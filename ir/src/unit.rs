//! One input file, as a frontend understood it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use crate::directives::{Directive, syntax};
use crate::{
    Construct, Declaration, Expr, FileId, Global, Macro, Procedure, Record, Renumbering, Span,
    Stmt, Symbol, Type,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    #[default]
    C,
    Cxx,
    Fortran(SourceForm),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SourceForm {
    Free,
    Fixed,
}

/// The host compiler's layout of allocatable and pointer components.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum DescriptorLayout {
    #[default]
    Gfortran,
    Flang,
}

/// The tables hold only what device constructs need, wherever in the tree it is declared.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    /// The text that the host file is made from.
    pub file: FileId,
    /// For backends. Lowering does not look at it.
    pub language: Language,
    pub descriptors: DescriptorLayout,
    /// Every directive of the file that parsed, host ones too, in source order.
    pub directives: Vec<Directive<syntax::Expr>>,
    /// The device constructs in host code, in source order.
    pub regions: Vec<Region>,
    /// Regions that the frontend refused. Its diagnostics say why.
    pub refused: Vec<RefusedRegion>,
    pub dormant: Vec<DormantRegion>,
    pub lambdas: Vec<Lambda>,
    /// Directives that the host compiler must not see, such as `declare target`.
    pub removed: Vec<Span>,
    /// Host text that is replaced, such as a `metadirective` by the directive that it selects.
    pub replaced: Vec<(Span, String)>,
    /// The `return` statements inside Fortran's `target data` regions, which they must end.
    pub returns: Vec<EarlyReturn>,
    /// The variables whose names a host compiler may reject in a clause.
    pub unlisted: BTreeSet<SymbolId>,
    /// The variables that device code changes, and that no copy can stand in for on the host. They
    /// are `unlisted`, may have gaps, or are reached by other names or by called code.
    pub changed_in_place: BTreeSet<SymbolId>,
    /// The procedures whose text the host file holds too.
    pub host_procedures: Vec<ProcedureId>,
    pub concurrent_loops: Vec<ConcurrentLoop>,
    /// Holds those two, if they may include code that only other files' kernels run.
    pub host_side: Option<Box<Unit>>,
    /// Where the main program's first statement can be inserted.
    pub program_start: Option<Span>,
    pub host_text: crate::HostText,
    pub host_flow: crate::host_flow::HostFlow,
    /// The macros from outside the file that its device code may depend on.
    pub assumptions: Vec<(String, Assumption)>,
    /// The names that the user's files or flags define as macros, anywhere in the file.
    pub macro_names: BTreeSet<String>,
    /// Where a name of `use_device_addr` means something else in the body of its construct.
    pub namesakes: BTreeSet<(Span, String)>,
    pub renumbering: Renumbering,
    pub requires: Vec<Directive<Expr>>,
    /// The driver has seen every imported procedure, and none has
    /// [`crate::plan::Plan::exports_need_launch`].
    pub imports_are_plain: bool,
    /// The names of the team forms that other files export, if the driver has seen them all.
    pub team_exports: Option<BTreeSet<String>>,
    pub text_teams: TextTeams,
    pub symbols: Vec<Symbol>,
    pub records: Vec<Record>,
    pub procedures: Vec<Procedure>,
    pub globals: Vec<Global>,
    pub implicit_globals: Vec<ImplicitGlobal>,
    pub global_scopes: Vec<GlobalScope>,
    pub imports: Vec<Import>,
    pub companions: Vec<crate::Companion>,
    pub targets: Vec<crate::Target>,
    pub whereabouts: crate::Whereabouts,
    /// The variable, or part of one, that each associate name of the host stands for.
    pub selectors: BTreeMap<SymbolId, Expr>,
    pub mappers: Vec<Mapper>,
    pub reducers: Vec<Reducer>,
    /// Each comes after those that it needs.
    pub declarations: Vec<Declaration>,
}

/// What called code, which stays text, does with teams where lowering cannot see it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextTeams {
    /// The first `parallel` loop whose text has lost its directive, as it cannot be a construct.
    pub bare_loop: Option<Span>,
    /// The first place that may depend on which team it is in.
    pub dependence: Option<Span>,
}

/// The state of a macro at the start of a file, as it was translated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Assumption {
    Undefined,
    Defined,
    /// Defined, with the replacement that this string literal spells.
    Spelled(String),
}

/// A construct whose first leaf is `target`, or a data construct.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    /// The name of the host procedure that holds it.
    pub procedure: String,
    pub construct: Construct,
    /// The mappers in scope. One hides any earlier one of the same name and type.
    pub mappers: Vec<MapperId>,
    /// The macros that its text needs.
    pub macros: Vec<Macro>,
    /// Declarations of the host procedure that its text needs, such as a local `typedef`.
    pub declarations: Vec<Declaration>,
    /// In a template, a construct has a region for each instantiation. They follow each other.
    pub template_arguments: Vec<(TemplateParameter, TemplateArgument)>,
    /// Each comes after the one that holds it, if any does.
    pub aliases: Vec<Alias>,
    /// The members of `this` that come from a base which may depend on a template parameter.
    pub inherited: Vec<SymbolId>,
    /// What the standard maps, and the kernel needs only if a pointer leads into it: the object
    /// whose members the region names one by one, and the tables that it has its own copies of.
    pub latent: Vec<Expr>,
    /// It stands in a `const` method, so its object may lie in read-only memory.
    pub has_constant_object: bool,
    /// It is a loop of the language itself. What it stores in a scalar reaches the host, and a
    /// variable in no clause has the locality that the loop's use of it implies.
    pub returns_scalars: bool,
}

/// A variable of a region that the host must first declare.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alias {
    pub symbol: SymbolId,
    pub of: AliasOf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AliasOf {
    /// What the closure in the variable `holder` has captured, by indices into [`Unit::lambdas`]
    /// and that one's captures.
    Capture { holder: String, lambda: usize, capture: usize },
    /// An element of a parameter pack.
    Element { pack: String, index: usize },
    /// The value of an expression of the host.
    Value(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TemplateParameter {
    pub name: String,
    pub is_type: bool,
}

impl TemplateParameter {
    /// A pack counts as one type, which is made with these templates.
    pub const PACKS: &str =
        "template <class...> struct rex_pack; template <long...> struct rex_pack_of_values;";

    pub fn pack(name: &str, of_types: bool) -> Self {
        let name = match of_types {
            true => format!("rex_pack<{name}...>"),
            false => format!("rex_pack_of_values<long({name})...>"),
        };
        Self { name, is_type: true }
    }

    pub fn is_pack(&self) -> bool {
        self.name.starts_with("rex_pack")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TemplateArgument {
    /// As the host spells it at the end of the file.
    Type(String),
    Integer(i128),
    /// The type of one of [`Unit::lambdas`], or a reference to it, with the arguments of the
    /// templates around the lambda.
    Lambda(usize, Vec<TemplateArgument>),
}

/// A lambda expression of the host that a region depends on. The host must give its value a
/// member for each capture.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lambda {
    pub span: Span,
    pub captures: Vec<LambdaCapture>,
    /// Those of the templates around it.
    pub parameters: Vec<TemplateParameter>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LambdaCapture {
    pub member: String,
    /// The variable, as the host names it at the lambda.
    pub variable: String,
    pub by_reference: bool,
}

/// A device construct in a template that the file is not known to instantiate.
#[derive(Clone, Debug, PartialEq)]
pub struct DormantRegion {
    pub directive: Span,
    /// A statement belongs to the directive.
    pub governs: bool,
    pub parameters: Vec<TemplateParameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RefusedRegion {
    pub procedure: String,
    /// The directive's name.
    pub construct: String,
    pub span: Span,
    /// The message of the first error that stopped it.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EarlyReturn {
    pub span: Span,
    /// It is the action of an `if` statement.
    pub is_guarded: bool,
}

/// A `do concurrent` of device code whose header says more than every host compiler knows.
#[derive(Clone, Debug, PartialEq)]
pub struct ConcurrentLoop {
    /// The text that spells the header, as in [`crate::Placement::directive`].
    pub lines: Vec<Span>,
    pub label: Option<u32>,
    /// The header without its type and its locality.
    pub plain: String,
    /// From its header to its end. Only a loop with `locals` needs it.
    pub whole: Span,
    pub locals: Vec<Local>,
}

/// An index with a stated type, or a variable of which each iteration has its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Local {
    pub symbol: SymbolId,
    /// It starts each iteration with the value of the variable that it hides.
    pub is_initialized: bool,
}

/// A variable that device functions use without `declare target`. Each launch keeps its device
/// copy in step with the host's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImplicitGlobal {
    pub global: GlobalId,
    /// This file's device code may change it.
    pub is_written: bool,
}

/// A place where a host procedure that names some globals can be inserted.
#[derive(Clone, Debug, PartialEq)]
pub struct GlobalScope {
    pub at: Span,
    /// A Fortran module with no `contains` statement needs one first.
    pub needs_contains: bool,
    /// It is a Fortran main program, whose internal procedures nothing else can call.
    pub is_program: bool,
}

/// A module variable that a region needs for the procedures that it calls, and cannot name.
#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub symbol: SymbolId,
    pub module: String,
    /// Its name in the module.
    pub name: String,
}

/// A `declare mapper` directive.
#[derive(Clone, Debug, PartialEq)]
pub struct Mapper {
    /// `None` for the default mapper.
    pub name: Option<String>,
    pub record: RecordId,
    pub variable: SymbolId,
    pub directive: Directive<Expr>,
    /// The mappers in scope at the directive.
    pub mappers: Vec<MapperId>,
}

/// A `declare reduction` directive, for one of its types.
#[derive(Clone, Debug, PartialEq)]
pub struct Reducer {
    /// An identifier or an operator, as reduction clauses spell it.
    pub name: String,
    pub ty: Type,
    /// Where in the source it is visible. The narrowest one around a clause is chosen.
    pub scope: Span,
    pub omp_in: SymbolId,
    pub omp_out: SymbolId,
    pub combiner: Vec<Stmt>,
    pub omp_priv: SymbolId,
    pub omp_orig: SymbolId,
    /// Runs on an `omp_priv` that starts as a static variable would.
    pub initializer: Vec<Stmt>,
    pub macros: Vec<Macro>,
}

macro_rules! tables {
    ($($id:ident: $item:ident in $table:ident, $add:ident;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $id(pub u32);

        impl $id {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl Index<$id> for Unit {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$table[id.index()]
            }
        }

        impl Unit {
            pub fn $add(&mut self, item: $item) -> $id {
                self.$table.push(item);
                $id(self.$table.len() as u32 - 1)
            }
        }
    )*};
}

tables! {
    SymbolId: Symbol in symbols, add_symbol;
    RecordId: Record in records, add_record;
    ProcedureId: Procedure in procedures, add_procedure;
    GlobalId: Global in globals, add_global;
    MapperId: Mapper in mappers, add_mapper;
    ReducerId: Reducer in reducers, add_reducer;
}

impl Unit {
    /// The unit that has this file's `host_procedures` and `concurrent_loops`.
    pub fn host_side(&self) -> &Unit {
        self.host_side.as_deref().unwrap_or(self)
    }

    /// Whether a value of this type, or each of its elements, is constructed and destroyed.
    pub fn has_lifetime(&self, ty: &Type) -> bool {
        matches!(ty.element(), Type::Record(record) if self[*record].has_lifetime())
    }
}
