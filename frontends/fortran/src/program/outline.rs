//! What the rest of a program needs to know of a file, without its syntax tree.

use std::collections::BTreeSet;

use rex_ir::directives::{Leaf, Operation};
use serde::{Deserialize, Serialize};

use super::{Offers, link_name};
use crate::ast::{
    self, Binding, DoKind, ExprKind, OtherKind, Prefix, ProgramUnit, SpecKind, StmtKind, UnitKind,
    mentions,
};
use crate::{ParsedFile, Settings};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Outline {
    /// Each with the index of its unit.
    pub(super) globals: Vec<(GlobalName, usize)>,
    /// The kinds of directive that it has.
    pub(super) leaves: BTreeSet<Leaf>,
    /// The names of the variables that its data constructs map.
    pub(super) mapped: BTreeSet<String>,
    /// The names of the subroutines that it calls, and of whatever may be a function.
    pub(super) called: BTreeSet<String>,
    /// Names of procedures, each with another that a generic interface, a rename, a binding or a
    /// binding label gives it.
    pub(super) aliases: BTreeSet<(String, String)>,
    /// The link names of its procedures that have no directive, `stop` or operation on what is
    /// plainly an external file.
    pub(super) silent: BTreeSet<String>,
    pub offers: Offers,
    has_concurrent_loop: bool,
    pub(super) declares_allocations: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
pub(crate) enum GlobalName {
    Module(String),
    Submodule {
        ancestor: String,
        name: String,
    },
    External(String),
    /// A binding label, which gives the procedure or the module that holds it.
    Label(String),
    /// A procedure that a submodule defines, which gives the submodule.
    Separate {
        ancestor: String,
        name: String,
    },
}

impl Outline {
    pub fn of(parsed: &ParsedFile) -> Self {
        let mut globals = Vec::new();
        for (index, unit) in parsed.units.iter().enumerate() {
            let labels = unit.contains.iter().chain([unit]).filter_map(binding_label);
            let names = global_names(unit).into_iter().chain(labels.map(GlobalName::Label));
            globals.extend(names.map(|name| (name, index)));
        }
        let directives = parsed.directives.iter();
        let leaves = directives.clone().flat_map(|directive| &directive.leaves).copied().collect();
        let lasting = directives
            .filter(|each| matches!(each.operation(), Some(Operation::Data | Operation::Enter)));
        let clauses = lasting.flat_map(|it| &it.clauses).filter(|it| it.kind.moves_items());
        let items = clauses.flat_map(|it| it.items());
        let mapped = items.filter_map(mentions::root).map(str::to_owned).collect();
        let declares_allocations = parsed.declares_allocations();
        let offers = Offers::of(&parsed.units);
        let mut outline =
            Self { offers, globals, leaves, mapped, declares_allocations, ..Self::default() };
        parsed.units.iter().for_each(|unit| outline.note_procedures(unit, None));
        outline
    }

    fn note_procedures(&mut self, unit: &ProgramUnit, host: Option<&ProgramUnit>) {
        self.note_aliases(unit);
        let mut is_silent = true;
        ast::walk(&unit.body, &mut |stmt| {
            let mut called = mentions::applications(&stmt.kind);
            match &stmt.kind {
                StmtKind::Call { procedure, .. } => called.push(procedure),
                StmtKind::Do(it) => {
                    self.has_concurrent_loop |= matches!(it.kind, DoKind::Concurrent(_))
                }
                StmtKind::Other(ast::Other {
                    kind: OtherKind::FileIo | OtherKind::Flush, ..
                }) => is_silent = false,
                StmtKind::Write { control, .. } => {
                    let unit = control.first().and_then(ast::Argument::as_expr);
                    is_silent &=
                        unit.is_some_and(|it| !matches!(it.kind, ExprKind::Integer { .. }));
                }
                StmtKind::Stop { .. } | StmtKind::Construct(_) => is_silent = false,
                _ => {}
            }
            for name in called.into_iter().filter_map(callee) {
                if !self.called.contains(&name.key) {
                    self.called.insert(name.key.clone());
                }
            }
        });
        self.silent.extend(link_name(unit, host).filter(|_| is_silent));
        unit.contains.iter().for_each(|inner| self.note_procedures(inner, Some(unit)));
    }

    fn note_aliases(&mut self, unit: &ProgramUnit) {
        self.aliases.extend(binding_label(unit).map(|label| (label, unit.name.key.clone())));
        for spec in &unit.specification {
            match &spec.kind {
                SpecKind::Use(statement) => {
                    let pairs = statement.items.iter().map(|it| (it.remote.key(), it.local.key()));
                    self.aliases.extend(pairs.filter(|(remote, local)| remote != local));
                }
                SpecKind::Type(definition) => {
                    for binding in &definition.bindings {
                        if let Binding::Specific { name, procedure, .. } = binding {
                            self.aliases.insert((procedure.key.clone(), name.key.clone()));
                        }
                    }
                }
                SpecKind::Interface(ast::Interface { generic, bodies, procedures, .. }) => {
                    bodies.iter().for_each(|body| self.note_aliases(body));
                    for specific in bodies.iter().map(|body| &body.name).chain(procedures) {
                        self.aliases
                            .extend(generic.as_ref().map(|it| (specific.key.clone(), it.key())));
                    }
                }
                _ => {}
            }
        }
    }

    pub fn may_launch(&self, settings: Settings) -> bool {
        self.leaves.iter().any(|leaf| leaf.is_device_construct())
            || self.has_concurrent_loop && settings.offload_do_concurrent
    }

    /// Whether resolving the file is likely to need other files.
    pub fn concerns_device(&self) -> bool {
        self.leaves.iter().any(|leaf| {
            leaf.is_device_construct() || matches!(leaf, Leaf::DeclareTarget | Leaf::AccDeclare)
        })
    }
}

/// The last name of what is called, or of what has parentheses after it.
fn callee(reference: &ast::Expr) -> Option<&ast::Name> {
    match &reference.kind {
        ExprKind::Apply { base, .. } => base.as_name(),
        ExprKind::Member { name, .. } => Some(name),
        _ => reference.as_name(),
    }
}

fn global_names(unit: &ProgramUnit) -> Vec<GlobalName> {
    let name = unit.name.key.clone();
    match &unit.kind {
        UnitKind::Module => vec![GlobalName::Module(name)],
        UnitKind::Function | UnitKind::Subroutine => vec![GlobalName::External(name)],
        UnitKind::Submodule { ancestor, .. } => {
            let separate = unit.contains.iter().filter(|each| is_separate(each)).map(|each| {
                GlobalName::Separate { ancestor: ancestor.key.clone(), name: each.name.key.clone() }
            });
            separate
                .chain([GlobalName::Submodule { ancestor: ancestor.key.clone(), name }])
                .collect()
        }
        _ => Vec::new(),
    }
}

/// Whether it is a separate module procedure, or the interface of one.
pub(crate) fn is_separate(unit: &ProgramUnit) -> bool {
    unit.kind == UnitKind::ModuleProcedure || unit.heading.prefixes.contains(&Prefix::Module)
}

/// The name by which C knows a `bind(c)` procedure, if it is the default or a literal.
pub(crate) fn binding_label(unit: &ProgramUnit) -> Option<String> {
    let label = match unit.heading.bind.as_ref()?.as_ref().map(|name| &name.kind) {
        None => unit.name.key.clone(),
        Some(ExprKind::Character { value, .. }) => String::from_utf8_lossy(value).trim().to_owned(),
        Some(_) => return None,
    };
    let is_identifier = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    (is_identifier && !label.is_empty()).then_some(label)
}
