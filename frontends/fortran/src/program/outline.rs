//! What the rest of a program needs to know of a file, without its syntax tree.

use std::collections::BTreeSet;

use rex_ir::omp::{ClauseKind, Leaf};
use serde::{Deserialize, Serialize};

use crate::ParsedFile;
use crate::ast::{ExprKind, Prefix, ProgramUnit, UnitKind, mentions};

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Outline {
    /// Each with the index of its unit.
    pub(super) globals: Vec<(GlobalName, usize)>,
    /// The kinds of directive that it has.
    pub(super) leaves: BTreeSet<Leaf>,
    /// The names of the variables that its data constructs map.
    pub(super) mapped: BTreeSet<String>,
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
            .filter(|each| each.has_leaf(Leaf::TargetData) || each.has_leaf(Leaf::TargetEnterData));
        let items = lasting.flat_map(|directive| directive.items(ClauseKind::Map));
        let mapped = items.filter_map(mentions::root).map(str::to_owned).collect();
        Self { globals, leaves, mapped }
    }

    /// Whether resolving the file is likely to need other files.
    pub fn concerns_device(&self) -> bool {
        self.leaves.iter().any(|leaf| leaf.is_device_construct() || *leaf == Leaf::DeclareTarget)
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
