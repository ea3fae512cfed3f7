//! Gives host code the names of OpenMP 5.1 and later that its compiler's `omp_lib` lacks.
//!
//! They come from the runtime's module `rex_omp`. A scope gets only those that it would have from
//! `omp_lib`, so a program may still declare its own interfaces.

use rex_ir::Span;

use crate::ast::{self, GenericName, Name, ProgramUnit, Spec, SpecKind, StmtKind, Use};
use crate::resolve::expressions::Typer;
use crate::resolve::names::{EntityKind, Names};
use crate::typing::library::{Library, NEWER_OPENMP};

/// Takes the place of such a name in an `only` list, which spares finding its comma. It is shorter
/// than any of them, and is in every `omp_lib`.
const FILLER: &str = "omp_lock_kind";

/// The text to insert and replace in a file.
pub fn supplements(typer: &mut Typer) -> Vec<(Span, String)> {
    let (parsed, release) =
        (typer.program.file(typer.file), typer.program.settings(typer.file).gfortran);
    let lacking = NEWER_OPENMP.iter().filter(|it| release.is_some_and(|release| release < it.1));
    let lacking = lacking.map(|it| it.0).filter(|it| parsed.newer_openmp.contains(it)).collect();
    let mut walk =
        Walk { names: &mut typer.names, file: typer.file, lacking, replaced: Vec::new() };
    if !walk.lacking.is_empty() {
        parsed.units.iter().for_each(|unit| walk.unit(&mut vec![unit]));
    }
    walk.replaced
}

struct Walk<'a, 'p> {
    names: &'a mut Names<'p>,
    file: usize,
    lacking: Vec<&'static str>,
    replaced: Vec<(Span, String)>,
}

impl<'p> Walk<'_, 'p> {
    fn unit(&mut self, path: &mut Vec<&'p ProgramUnit>) {
        let Some(&unit) = path.last() else { return };
        let items = self.items(unit, path);
        let lines = items.iter().map(|item| format!("      use rex_omp, only: {item}\n"));
        self.replaced
            .extend(unit.uses.filter(|_| !items.is_empty()).map(|at| (at, lines.collect())));
        for inner in &unit.contains {
            path.push(inner);
            self.unit(path);
            path.pop();
        }
    }

    /// What a unit must import, for itself and its `block` constructs.
    fn items(&mut self, unit: &'p ProgramUnit, path: &[&'p ProgramUnit]) -> Vec<String> {
        let mut in_blocks = Vec::new();
        ast::walk(&unit.body, &mut |stmt| {
            if let StmtKind::Block { specification, .. } = &stmt.kind {
                in_blocks.extend(uses_of_library(specification).cloned());
            }
        });
        let mut items = Vec::new();
        for item in uses_of_library(&unit.specification).chain(&in_blocks).flat_map(|it| &it.items)
        {
            if let (GenericName::Name(local), GenericName::Name(remote)) =
                (&item.local, &item.remote)
                && self.lacking.contains(&&*remote.key)
            {
                let span = local.span.to(remote.span);
                self.replaced.push((span, format!("{FILLER:0$}", span.range().len())));
                items.extend((local.key != remote.key).then(|| format!("{local} => {remote}")));
            }
        }
        let Ok(scope) = self.names.scope_at(self.file, path) else { return items };
        let has_uses = unit.specification.iter().any(|it| matches!(it.kind, SpecKind::Use(_)));
        for key in &self.lacking {
            let found = self.names.lookup(scope, &Name::new(key, unit.span)).unwrap_or_default();
            let is_wanted = match found.first() {
                // Without a `use` of its own, it has the name from its host.
                Some(it) => has_uses && matches!(self.names[*it].kind, EntityKind::Provided(_)),
                None => !in_blocks.is_empty(),
            };
            items.extend(is_wanted.then(|| (*key).to_owned()));
        }
        items
    }
}

fn uses_of_library(specification: &[Spec]) -> impl Iterator<Item = &Use> {
    specification.iter().filter_map(|spec| match &spec.kind {
        SpecKind::Use(it) if Library::named(&it.module.key) == Some(Library::OpenMp) => Some(it),
        _ => None,
    })
}
