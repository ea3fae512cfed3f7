//! Name and type resolution, from one file's device constructs outward.
//!
//! [`regions`] walks host code. Each construct is typed in a [`frame::Frame`], and asks for the
//! declarations that it needs: [`collect`] lists a scope's names without typing any, [`lookup`]
//! follows use and host association, and only then is an entity given a type or a value.

mod calls;
mod clauses;
mod collect;
mod concurrent;
mod constants;
mod constructors;
mod constructs;
mod control;
mod declarative;
mod designators;
mod expr;
mod frame;
mod generics;
mod globals;
mod host_copies;
mod host_side;
mod host_text;
mod liveness;
mod locality;
mod lookup;
mod mentions;
mod molds;
mod objects;
mod output;
mod procedures;
mod records;
mod references;
mod regions;
mod scope;
mod stmts;
mod traps;
mod variables;
mod variants;

use std::collections::{HashMap, HashSet};

use rex_ir::{Code, Diagnostic, GlobalId, Language, MapperId, RecordId, Span, SymbolId, Unit};

pub(crate) use mentions::root;
use scope::{EntityId, Object, Scope, ScopeId, Tables};

use crate::ast;
use crate::error::Result;
use crate::program::View;

/// How deeply calls, modules, and declarations that need other declarations may nest.
const MAX_DEPTH: usize = 200;

/// The syntax tree outlives resolution, so the addresses of its nodes serve as keys.
struct Resolver<'p> {
    program: &'p View<'p>,
    /// The index of the file that is being resolved.
    file: usize,
    out: Output<'p>,
    diagnostics: Vec<Diagnostic>,
    /// Why each refused region was refused.
    refusals: HashMap<*const ast::Stmt, String>,
    /// The extra arguments of each recursive procedure, as far as they are known.
    recursive_outer: HashMap<EntityId, Vec<EntityId>>,

    tables: Tables<'p>,
    unit_scopes: HashMap<*const ast::ProgramUnit, ScopeId>,
    statement_functions: HashMap<EntityId, ScopeId>,
    externals: HashMap<ScopeId, EntityId>,
    modules: HashMap<*const ast::Use, lookup::Module>,
    /// What each name stands for through a scope's `use` statements.
    used: HashMap<(ScopeId, String), Vec<EntityId>>,

    scope: ScopeId,
    frame: frame::Frame,
    /// The calls that lead from the region to the current procedure.
    calls: Vec<(Span, String)>,
    /// The types that `class` arguments have in the current procedure.
    dynamic_types: Vec<(EntityId, RecordId)>,
    /// The entity that stands for each `class` variable's mold.
    molds: HashMap<EntityId, EntityId>,
    /// The modules and declarations in progress, which must not be entered again.
    searching: Vec<ScopeId>,
    describing: Vec<EntityId>,
    depth: usize,
}

/// The unit so far, and what its items were made from.
#[derive(Default)]
struct Output<'p> {
    unit: Unit,
    /// The unit holds the leavings of a refused region, or calls with too few extra arguments.
    is_stale: bool,
    class_pointers: molds::ClassPointers,
    constants: HashMap<EntityId, Result<SymbolId>>,
    /// How large the constants and initial values are so far.
    constant_parts: usize,
    /// Symbols that serve only to answer questions about types.
    inquired: HashMap<EntityId, SymbolId>,
    /// Why a symbol's type is opaque.
    unmodelled: HashMap<SymbolId, Diagnostic>,
    records: HashMap<EntityId, Result<RecordId>>,
    /// By the index of the record.
    facts: Vec<records::RecordFacts<'p>>,
    records_open: usize,
    untyped_fields: Vec<(RecordId, &'p ast::Name, Object<'p>)>,
    instances: HashMap<procedures::Specialization, procedures::Instance>,
    globals: HashMap<EntityId, GlobalId>,
    mappers: HashMap<*const ast::Construct, MapperId>,
}

pub(crate) fn unit<'p>(program: &'p View<'p>, file: usize) -> (Unit, Vec<Diagnostic>) {
    let parsed = program.file(file);
    let mut resolver = Resolver::new(program, file);
    // Each further pass skips more regions, or knows more extra arguments, so this ends.
    while resolver.pass() {}
    let unit = Unit {
        host_side: resolver.host_side(),
        directives: parsed.directives.clone(),
        replaced: parsed.replaced.clone(),
        renumbering: parsed.renumbering.clone(),
        ..resolver.out.unit
    };
    let mut diagnostics = parsed.diagnostics.clone();
    diagnostics.extend(parsed.openacc.first().map(|first| {
        let message = format!(
            "OpenACC is not translated, so the code of this file's {} `!$acc` \
             directives stays on the CPU",
            parsed.openacc.len()
        );
        Diagnostic::warning(Code::Trap, *first, message)
    }));
    diagnostics.extend(resolver.diagnostics);
    let mut seen = HashSet::new();
    diagnostics.retain(|each| seen.insert((each.span, each.message.clone())));
    (unit, diagnostics)
}

impl<'p> Resolver<'p> {
    fn new(program: &'p View<'p>, file: usize) -> Self {
        let mut tables = Tables::default();
        Self {
            program,
            file,
            out: Output::default(),
            diagnostics: Vec::new(),
            refusals: HashMap::new(),
            recursive_outer: HashMap::new(),
            scope: tables.add_scope(Scope { file, ..Scope::default() }),
            tables,
            unit_scopes: HashMap::new(),
            statement_functions: HashMap::new(),
            externals: HashMap::new(),
            modules: HashMap::new(),
            used: HashMap::new(),
            frame: frame::Frame::default(),
            calls: Vec::new(),
            dynamic_types: Vec::new(),
            molds: HashMap::new(),
            searching: Vec::new(),
            describing: Vec::new(),
            depth: 0,
        }
    }

    /// Builds the unit afresh, and gives whether that must be done again.
    fn pass(&mut self) -> bool {
        let parsed = self.program.file(self.file);
        let crate::Settings { descriptors, predates_blocks, .. } = self.program.settings(self.file);
        let included = parsed.included.clone();
        let unit = Unit {
            file: parsed.file,
            language: Language::Fortran(parsed.form),
            descriptors,
            host_text: rex_ir::HostText { predates_blocks, included, ..Default::default() },
            ..Unit::default()
        };
        self.out = Output { unit, ..Output::default() };
        for unit in &parsed.units {
            self.walk_unit(&mut vec![unit]);
        }
        self.out.is_stale
    }
}
