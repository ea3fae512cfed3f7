//! A parsed file, and what a build needs to know about it.

use std::collections::HashSet;

use std::collections::BTreeSet;

use rex_ir::directives::{Directive, Followed, Leaf, syntax};
use rex_ir::{Diagnostic, FileId, Inclusion, Renumbering, SourceForm, Span};

use super::forks::Fork;
use crate::ast::{
    Attribute, Name, ProgramUnit, Spec, SpecKind, StmtKind, UnitKind, mentions, walk,
};

#[derive(Clone, Debug)]
pub struct ParsedFile {
    pub file: FileId,
    pub form: SourceForm,
    pub followed: Followed,
    pub units: Vec<ProgramUnit>,
    /// Of each of `units`.
    pub(crate) origins: Vec<Origin>,
    /// Every directive that parsed and is followed, `end` directives too, in source order.
    pub directives: Vec<Directive<syntax::Expr>>,
    /// The whole lines of each `metadirective` that did not choose a device construct, with the
    /// lines to put there. Also what OpenACC's compilers take and the host compiler does not.
    pub replaced: Vec<(Span, String)>,
    /// The lines of the OpenMP directives that OpenACC's stand in for.
    pub removed: Vec<Span>,
    pub renumbering: Renumbering,
    /// Every file read through `include` or `#include`, once each.
    pub included: Vec<FileId>,
    pub inclusions: Vec<Inclusion>,
    /// The names in those lines, found or not.
    pub sought: BTreeSet<String>,
    /// The first line of each `!$acc` directive that is not followed.
    pub openacc: Vec<Span>,
    /// The first of those that starts a compute construct, with no OpenMP one beside it.
    pub lone_openacc: Option<Span>,
    /// Includes the errors of directives outside device constructs.
    pub diagnostics: Vec<Diagnostic>,
    /// The tree is what the host compiler sees: preprocessing succeeded and every unit ends.
    pub sound: bool,
    /// It has CUDA Fortran, and `diagnostics` say where and nothing else.
    pub is_cuda: bool,
    /// The names of OpenMP's library that an older compiler may lack, if it has them and does not
    /// declare them itself.
    pub newer_openmp: Vec<&'static str>,
    pub(super) used: Vec<Name>,
    pub(super) forks: Vec<Fork>,
}

/// The same for the units that several files get by including one text under the same macros.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    pub name: Span,
    /// A hash.
    pub statements: u64,
}

impl ParsedFile {
    /// Its modules, and its submodules as `ancestor:name`, in lower case.
    pub fn provides(&self) -> Vec<String> {
        let name = |unit: &ProgramUnit| match &unit.kind {
            UnitKind::Module => Some(unit.name.key.clone()),
            UnitKind::Submodule { ancestor, .. } => {
                Some(format!("{}:{}", ancestor.key, unit.name.key))
            }
            _ => None,
        };
        self.units.iter().filter_map(name).collect()
    }

    /// The modules and submodules that it needs from elsewhere, named as by [`Self::provides`].
    pub fn uses(&self) -> Vec<String> {
        let own: HashSet<_> = self.provides().into_iter().collect();
        self.used.iter().map(|name| name.key.clone()).filter(|name| !own.contains(name)).collect()
    }

    /// Where it first names one of [`Self::uses`].
    pub fn use_span(&self, module: &str) -> Option<Span> {
        self.used.iter().find(|name| name.key == module).map(|name| name.span)
    }

    /// Whether OpenACC's `declare` may list an allocatable or a pointer, which changes what `allocate`
    /// does in other files too.
    pub fn declares_allocations(&self) -> bool {
        fn is_deferred(specification: &[Spec], listed: &HashSet<&str>) -> bool {
            specification.iter().any(|spec| {
                let (attributes, entities) = match &spec.kind {
                    SpecKind::Declaration(it) => (&it.attributes[..], &it.entities),
                    SpecKind::Attribute { attribute, entities } => {
                        (std::slice::from_ref(attribute), entities)
                    }
                    _ => return false,
                };
                attributes
                    .iter()
                    .any(|it| matches!(it, Attribute::Allocatable | Attribute::Pointer))
                    && entities.iter().any(|it| listed.contains(&*it.name.key))
            })
        }
        fn is_in(unit: &ProgramUnit, listed: &HashSet<&str>) -> bool {
            let mut found = is_deferred(&unit.specification, listed);
            walk(&unit.body, &mut |stmt| {
                found |= matches!(&stmt.kind, StmtKind::Block { specification, .. } if is_deferred(specification, listed));
            });
            found || unit.contains.iter().any(|it| is_in(it, listed))
        }
        let declares = self.directives.iter().filter(|it| it.has_leaf(Leaf::AccDeclare));
        let items = declares.flat_map(|it| &it.clauses).flat_map(|it| it.items());
        let listed = HashSet::from_iter(items.filter_map(mentions::root));
        !listed.is_empty() && self.units.iter().any(|unit| is_in(unit, &listed))
    }

    pub fn has_main(&self) -> bool {
        self.units.iter().any(|unit| unit.kind == UnitKind::Program)
    }
}
