//! All the Fortran files of a tree, indexed by the global names that they define.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rex_ir::omp::{ClauseKind, Leaf};
use rex_ir::{Diagnostic, Sources, Span, Unit};

use crate::ast::{ExprKind, Prefix, ProgramUnit, UnitKind};
use crate::error::{Result, undeclared};
use crate::{ParsedFile, Settings};

#[derive(Debug)]
pub struct Program {
    files: Vec<ProgramFile>,
    globals: HashMap<GlobalName, Vec<Place>>,

    /// The kinds of directive that occur anywhere.
    leaves: HashSet<Leaf>,
    /// The names of the variables that any data construct maps.
    mapped: HashSet<String>,
}

#[derive(Debug)]
struct ProgramFile {
    parsed: ParsedFile,
    settings: Settings,
    path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

#[derive(Clone, Copy, Debug)]
struct Place {
    file: usize,
    unit: usize,
}

impl Program {
    pub fn new(files: Vec<(ParsedFile, Settings)>, sources: &Sources) -> Self {
        let mut globals: HashMap<_, Vec<_>> = HashMap::new();
        for (file, (parsed, _)) in files.iter().enumerate() {
            for (unit, each) in parsed.units.iter().enumerate() {
                let labels = each
                    .contains
                    .iter()
                    .chain([each])
                    .filter_map(binding_label)
                    .map(GlobalName::Label);
                for name in global_names(each).into_iter().chain(labels) {
                    globals.entry(name).or_default().push(Place { file, unit });
                }
            }
        }
        let directives = || files.iter().flat_map(|(parsed, _)| &parsed.directives);
        let leaves = directives().flat_map(|directive| directive.leaves.clone()).collect();
        let lasting = directives()
            .filter(|each| each.has_leaf(Leaf::TargetData) || each.has_leaf(Leaf::TargetEnterData));
        let items = lasting.flat_map(|directive| directive.items(ClauseKind::Map));
        let mapped = items.filter_map(crate::resolve::root).map(str::to_owned).collect();
        let files = files.into_iter().map(|(parsed, settings)| ProgramFile {
            path: sources.get(parsed.file).path.clone(),
            parsed,
            settings,
        });
        Self { files: files.collect(), globals, leaves, mapped }
    }

    /// The file at an index of the list that [`Program::new`] was given.
    pub fn file(&self, index: usize) -> &ParsedFile {
        &self.files[index].parsed
    }

    /// Resolves a file's device constructs. The diagnostics include [`ParsedFile::diagnostics`].
    pub fn unit(&self, index: usize) -> (Unit, Vec<Diagnostic>) {
        crate::resolve::unit(self, index)
    }

    pub(crate) fn settings(&self, index: usize) -> Settings {
        self.files[index].settings
    }

    pub(crate) fn has_module(&self, name: &str) -> bool {
        self.globals.contains_key(&GlobalName::Module(name.to_owned()))
    }

    pub(crate) fn has_directive(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    /// Whether a file has the main program, and no other can have a kernel.
    pub(crate) fn offloads_only_in(&self, index: usize) -> bool {
        let offloads = |file: &ProgramFile| {
            file.settings.offload_do_concurrent
                || file.parsed.directives.iter().any(|each| each.has_leaf(Leaf::Target))
        };
        self.file(index).has_main()
            && self.files.iter().enumerate().all(|(other, file)| other == index || !offloads(file))
    }

    pub(crate) fn maps_data(&self) -> bool {
        !self.mapped.is_empty()
    }

    /// Whether a data construct anywhere maps a variable of this name.
    pub(crate) fn maps(&self, name: &str) -> bool {
        self.mapped.contains(name)
    }

    /// The program unit with a global name, and its file. Where several files define the name,
    /// it is the one whose path has most in common with that of the file `from`.
    pub(crate) fn find(
        &self,
        name: &GlobalName,
        from: usize,
        span: Span,
    ) -> Result<Option<(usize, &ProgramUnit)>> {
        let places = self.globals.get(name).map_or(&[][..], Vec::as_slice);
        let own = &self.files[from].path;
        let nearness = |place: &Place| {
            let path = &self.files[place.file].path;
            path.components().zip(own.components()).take_while(|(a, b)| a == b).count()
        };
        let unit = |place: &Place| &self.file(place.file).units[place.unit];
        let best = places.iter().map(nearness).max();
        let mut nearest = places.iter().filter(|place| Some(nearness(place)) == best);
        let Some(first) = nearest.next() else { return Ok(None) };
        // Files that include the same text define the same thing.
        match nearest.find(|other| unit(other) != unit(first)) {
            None => Ok(Some((first.file, unit(first)))),
            Some(other) => {
                let name = &unit(first).name;
                Err(undeclared(span, format!("more than one file defines `{name}`"))
                    .label(name.span, "one definition")
                    .label(unit(other).name.span, "another")
                    .help("exclude the files that are not part of this build in `rex.toml`"))
            }
        }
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
