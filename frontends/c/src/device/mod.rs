//! Builds the unit from clang's tree: each region, and then whatever its code leads to.

mod adapt;
mod analysis;
mod constructs;
mod emit;
mod queries;
mod reachability;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rex_ir::omp::Leaf;
use rex_ir::{
    Alias, Code, Declaration, Diagnostic, Language, Macro, ProcedureId, RecordId, Sources, Span,
    SymbolId, Unit,
};

use crate::Options;
use crate::ast::{Ast, Decl, DeclId, NodeId, NodeKind, Tokens, TypeId};
use crate::preprocess::Table;
use crate::sites::{Site, Unread};
use crate::text::Text;

pub use queries::template_parameters::template_parameters;

type Outcome<T> = Result<T, Diagnostic>;

/// All that is known about a file.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub ast: &'a Ast,
    pub text: &'a Text<'a>,
    pub macros: &'a Table,
    pub sites: &'a [Site],
    pub templates: &'a [Site],
    pub unread: &'a [Unread],
    pub options: &'a Options,
    pub sources: &'a Sources,
}

/// Adds device code to a unit that has only its directives.
pub fn build(input: Input, unit: Unit) -> (Unit, Vec<Diagnostic>) {
    let first = Builder::new(input, unit.clone(), Failures::new()).run();
    if first.failures.is_empty() {
        return (first.unit, first.diagnostics);
    }
    // What a refused region had already needed must not stay in the tables.
    let second = Builder::new(input, unit, first.failures).run();
    (second.unit, second.diagnostics)
}

/// Why each region, function or variable was refused, by its first token.
type Failures = BTreeMap<usize, Diagnostic>;

struct Builder<'a> {
    ast: &'a Ast,
    text: &'a Text<'a>,
    macros: &'a Table,
    sites: &'a [Site],
    templates: &'a [Site],
    unread: &'a [Unread],
    options: &'a Options,
    sources: &'a Sources,
    cxx: bool,
    overloaded_types: Vec<TypeId>,
    namesakes: adapt::cxx::names::Namesakes<'a>,
    /// The unevaluated operands, in order.
    operands: Vec<Tokens>,
    unit: Unit,
    diagnostics: Vec<Diagnostic>,
    failures: Failures,
    symbols: HashMap<DeclId, SymbolId>,
    records: HashMap<DeclId, RecordId>,
    procedures: HashMap<DeclId, ProcedureId>,
    /// A token of each of the unit's lambdas.
    lambda_starts: HashMap<usize, usize>,
    addresses: analysis::addresses::Addresses,
    declared: constructs::declarative::Declared,
    needs: reachability::entities::Needs,
    outlined: constructs::outlined::Outlined,
    scope: Scope,
    /// The instantiation whose region is being built. It has the tokens of its template.
    instance: Option<NodeId>,
    /// How many scopes are open.
    depth: usize,
}

/// What the code that is being built will be part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Owner {
    #[default]
    Region,
    Procedure,
    /// A [`Declaration`], which is all text.
    Declaration,
}

#[derive(Default)]
struct Scope {
    owner: Owner,
    tokens: Tokens,
    macros: Vec<Macro>,
    declarations: Vec<Declaration>,
    /// The variables that its text refers to by symbol.
    bound: HashMap<DeclId, SymbolId>,
    /// The variables that its clauses make copies of.
    listed: Vec<DeclId>,
    /// The members of `this` that it names.
    members: Vec<DeclId>,
    /// The tables that it has copies of, and that a pointer of the host may lead into.
    tables: Vec<DeclId>,
    /// `this`, if it uses the object as a whole.
    object: Option<SymbolId>,
    /// It is a `target` region of the host.
    is_kernel: bool,
    aliases: Vec<Alias>,
    /// The template parameters that stand for types that a kernel cannot name, such as a lambda's.
    host_types: Vec<String>,
    /// The captures of the host's lambdas that refer to a scalar or to `*this`.
    shared: BTreeSet<SymbolId>,
    /// Inside the text of a lambda of the host: the member for each variable that it captures.
    captures: Option<HashMap<DeclId, SymbolId>>,
    /// The leaves of the constructs that are open.
    constructs: Vec<Leaf>,
    /// The function whose text is being scanned, or its instantiation.
    function: Option<NodeId>,
    /// Declarations of storage for compound literals, where the current statements can have them.
    literals: Option<Vec<String>>,
    /// The text that a cast is being written into. The types that it declares stay where they are.
    cast_in: Tokens,
    /// Where `break` goes in the innermost `switch`, unless a loop is nearer.
    switch_end: Option<String>,
}

impl Scope {
    fn new(owner: Owner, tokens: Tokens) -> Self {
        Self { owner, tokens, ..Self::default() }
    }

    fn holds(&self, decl: &Decl) -> bool {
        decl.at.is_some_and(|at| self.tokens.contains(&at))
    }
}

impl<'a> Builder<'a> {
    fn new(input: Input<'a>, unit: Unit, failures: Failures) -> Self {
        let Input { ast, text, macros, sites, templates, unread, options, sources } = input;
        let cxx = unit.language == Language::Cxx;
        Self {
            ast,
            text,
            macros,
            sites,
            templates,
            unread,
            options,
            sources,
            cxx,
            namesakes: adapt::cxx::names::Namesakes::new(ast, text),
            operands: if cxx {
                reachability::introspection::operands(text.tokens)
            } else {
                Vec::new()
            },
            overloaded_types: adapt::cxx::constness::overloaded_types(ast),
            unit,
            diagnostics: Vec::new(),
            failures,
            symbols: HashMap::new(),
            records: HashMap::new(),
            procedures: HashMap::new(),
            lambda_starts: HashMap::new(),
            addresses: analysis::addresses::Addresses::default(),
            declared: constructs::declarative::Declared::default(),
            needs: reachability::entities::Needs::default(),
            outlined: constructs::outlined::Outlined::default(),
            scope: Scope::default(),
            instance: None,
            depth: 0,
        }
    }

    fn run(mut self) -> Self {
        self.report_clang_errors();
        self.declarative_directives();
        self.exports();
        self.host_directives();
        self.unit.host_procedures =
            (0..self.unit.procedures.len() as u32).map(ProcedureId).collect();
        self.note_implicit_globals();
        match self.declarations() {
            Ok(mut declarations) => self.unit.declarations.append(&mut declarations),
            Err(error) => self.diagnostics.push(error),
        }
        self
    }

    /// Runs `build` unless it is known to fail, and reports its error.
    fn attempt<T>(&mut self, at: usize, build: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let outcome = self.failures.get(&at).cloned().map_or_else(|| build(self), Err);
        if let Err(error) = &outcome {
            self.failures.insert(at, error.clone());
            self.diagnostics.push(error.clone());
        }
        outcome
    }

    fn within<T>(&mut self, scope: Scope, build: impl FnOnce(&mut Self) -> T) -> (T, Scope) {
        let outer = std::mem::replace(&mut self.scope, scope);
        self.depth += 1;
        let built = build(self);
        self.depth -= 1;
        (built, std::mem::replace(&mut self.scope, outer))
    }

    fn error(&self, code: Code, at: usize, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(code, self.text.span(&(at..at + 1)), message)
    }

    fn unsupported(&self, at: usize, message: impl Into<String>) -> Diagnostic {
        self.error(Code::Unsupported, at, message)
    }

    fn span(&self, node: NodeId) -> Span {
        self.text.span(&self.ast[node].tokens)
    }

    fn decl_span(&self, decl: DeclId) -> Span {
        let nowhere = Span::new(self.unit.file, 0..0);
        self.ast[decl].at.map_or(nowhere, |at| self.text.span(&(at..at + 1)))
    }

    /// Whether another file's device code needs this entity.
    fn is_root(&self, decl: DeclId) -> bool {
        let entity = &self.ast[decl];
        let name = || match entity.kind.is_function() && !self.is_procedure(decl) {
            true => self.link_name(decl),
            false => rex_ir::identifier(&self.qualified_name(decl)),
        };
        let is_named = |root: &String| root.contains(&entity.name) && *root == name();
        entity.external
            && (self.declared.exported.contains(&decl)
                || self.options.device_roots.iter().any(is_named))
    }

    /// The directives whose probes start among some tokens.
    fn sites_in(&self, tokens: &Tokens) -> &'a [Site] {
        let index = |at| self.sites.partition_point(|site| site.tokens.start < at);
        &self.sites[index(tokens.start)..index(tokens.end.max(tokens.start))]
    }

    /// The directive whose probe a statement is.
    fn site_of(&self, statement: NodeId) -> Option<&'a Site> {
        let start = self.ast[statement].tokens.start;
        self.sites_in(&(start..start + 1)).iter().find(|site| !site.tokens.is_empty())
    }

    /// Whether a statement is part of a probe that an earlier one has started.
    fn continues_probe(&self, statement: NodeId) -> bool {
        let at = self.ast[statement].tokens.start;
        self.ast[statement].kind == NodeKind::Declarations
            && self.sites_in(&(0..at)).last().is_some_and(|site| site.tokens.contains(&at))
    }

    /// The outermost function that holds a token.
    fn function_at(&self, at: usize) -> Option<NodeId> {
        let is_function =
            |&node: &NodeId| self.ast.declares(node).is_some_and(|it| it.is_function());
        self.path_to(at).into_iter().find(is_function)
    }
}
