//! Program units and subprograms.

use rex_ir::directives::Leaf;
use rex_ir::host_flow::Setting;
use rex_ir::{GlobalScope, Span};

use super::{Expr, Label, Name, Spec, SpecKind, Stmt, TypeSpec};

#[derive(Clone, Debug, PartialEq)]
pub struct ProgramUnit {
    pub kind: UnitKind,
    /// `main` for a main program with no `program` statement, and empty for unnamed block data.
    pub name: Name,
    /// From its first statement to its `end`.
    pub span: Span,
    /// Empty unless it is a function or subroutine.
    pub heading: Heading,
    /// Includes any `data` statement or declarative directive among the executable statements.
    pub specification: Vec<Spec>,
    /// Leading assignments of the form `f(a, b) = ...` may be statement functions. Only name
    /// resolution can tell.
    pub body: Vec<Stmt>,
    /// The text of each `format` statement, with its parentheses.
    pub formats: Vec<(Label, Vec<u8>)>,
    pub contains: Vec<ProgramUnit>,
    /// Where a `use` statement can be inserted, if anywhere.
    pub uses: Option<Span>,
    /// `starts[n]` is where a first executable statement can be inserted, if the first `n`
    /// statements of `body` are statement functions. It is `None` where no line can be inserted.
    pub starts: Vec<Option<Span>>,
    /// Where a last executable statement can be inserted, such that every path to the end leads there.
    pub finish: Option<(Span, Setting)>,
    /// Where a contained procedure can be added: before the `end` statement.
    pub append: Option<GlobalScope>,
    /// The comment lines before its first statement.
    pub comments: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum UnitKind {
    Program,
    Module,
    Submodule {
        ancestor: Name,
        parent: Option<Name>,
    },
    BlockData,
    Subroutine,
    Function,
    /// `module procedure name`, whose heading is in its interface.
    ModuleProcedure,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heading {
    /// An alternate return is the name `*`.
    pub dummies: Vec<Name>,
    pub result: Option<Name>,
    /// The type before `function`.
    pub ty: Option<TypeSpec>,
    pub prefixes: Vec<Prefix>,
    /// Its `pure` prefix, or else its `elemental` one.
    pub purity: Option<Span>,
    /// `bind(c)`, with its `name=`.
    pub bind: Option<Option<Expr>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Elemental,
    Impure,
    Module,
    NonRecursive,
    Pure,
    Recursive,
}

impl ProgramUnit {
    pub fn is_procedure(&self) -> bool {
        matches!(self.kind, UnitKind::Subroutine | UnitKind::Function | UnitKind::ModuleProcedure)
    }

    /// Whether it is a procedure whose own directives say that it runs on a device.
    pub fn is_for_device(&self) -> bool {
        let declares = |spec: &Spec| matches!(&spec.kind, SpecKind::Directive(it) if it.directive.has_leaf(Leaf::DeclareTarget));
        self.is_procedure() && (self.is_routine() || self.specification.iter().any(declares))
    }

    /// Whether it has a `routine` directive for itself.
    pub fn is_routine(&self) -> bool {
        self.specification.iter().any(|spec| match &spec.kind {
            SpecKind::Directive(it) => it.is_routine_for(&self.name, true),
            _ => false,
        })
    }

    pub fn is_pure(&self) -> bool {
        let has = |prefix| self.heading.prefixes.contains(&prefix);
        has(Prefix::Pure) || (has(Prefix::Elemental) && !has(Prefix::Impure))
    }

    /// Where a first executable statement can be inserted, given how many of the leading
    /// statements of `body` are statement functions.
    pub fn execution_start(&self, statement_functions: usize) -> Option<Span> {
        self.starts.get(statement_functions).copied().flatten()
    }
}
