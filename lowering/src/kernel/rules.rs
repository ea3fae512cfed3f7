//! What OpenMP says a variable of the host is inside a `target` region.

use std::collections::BTreeSet;

use rex_ir::omp::{ClauseKind, Directive, Keyword, Leaf};
use rex_ir::{Construct, Expr, Indirection, Region, Storage, Symbol, SymbolId, Type, Unit};

use crate::analysis::Analysis;
use crate::{OpenMp, shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Firstprivate,
    /// A copy that is made to point to the device's copy of its target.
    Pointer,
    /// A copy of a pointer that the program says is a device address.
    DevicePointer,
    /// The program says that it lies on the device.
    DeviceAddress,
    Mapped,
    /// `defaultmap(none)` asks for a clause, and there is none.
    Missing,
}

pub struct Rules<'a> {
    unit: &'a Unit,
    /// The `target` directive as the user wrote it.
    pub directive: &'a Directive<Expr>,
    openmp: OpenMp,
    /// The scalars whose new values have to reach the host, though no clause says so.
    results: BTreeSet<SymbolId>,
}

/// These clauses of a combined construct imply `tofrom` (OpenMP 5.2, section 17.2).
const MAPPING: &[ClauseKind] = {
    use ClauseKind::*;
    &[Map, Reduction, InReduction, Lastprivate, Linear]
};

pub fn category(symbol: &Symbol) -> Keyword {
    match (symbol.indirection, &symbol.ty) {
        (Indirection::Allocatable, _) => Keyword::Allocatable,
        (Indirection::Pointer, _) | (_, Type::Pointer(_)) => Keyword::Pointer,
        (_, ty) if ty.is_scalar() => Keyword::Scalar,
        _ => Keyword::Aggregate,
    }
}

impl<'a> Rules<'a> {
    /// For a region, and its normalized construct.
    pub fn new(region: &'a Region, construct: &Construct, analysis: &Analysis<'a>) -> Self {
        let used = region.returns_scalars.then(|| analysis.construct(construct).variables);
        let results = used.into_iter().flatten().filter(|(_, usage)| usage.modified());
        Self {
            unit: analysis.unit,
            directive: &region.construct.directive,
            openmp: analysis.options.openmp,
            results: results.map(|(id, _)| id).collect(),
        }
    }

    fn lists(&self, kinds: &[ClauseKind], symbol: SymbolId) -> bool {
        kinds.iter().any(|kind| shape::lists(self.directive, *kind, symbol))
    }

    fn lists_whole(&self, kinds: &[ClauseKind], symbol: SymbolId) -> bool {
        let mut items = kinds.iter().flat_map(|kind| self.directive.items(*kind));
        items.any(|item| item.as_variable() == Some(symbol))
    }

    /// Whether a clause asks for the region's copy of it.
    pub fn lists_copy(&self, id: SymbolId) -> bool {
        use ClauseKind::*;
        // Private components are allocated as the original's are.
        let needs_original = self.directive.leaves == [Leaf::Target]
            || shape::has_own_components(&self.unit[id], self.unit);
        (self.lists(&[Firstprivate], id) && !self.lists(&[Lastprivate, Map], id))
            || (needs_original && self.lists(&[Private], id))
    }

    /// Whether the launch has to give it to the kernel.
    pub fn is_captured(&self, id: SymbolId) -> bool {
        let symbol = &self.unit[id];
        match symbol.storage {
            Storage::Constant(_) => false,
            Storage::Global(global) => {
                self.unit[global].link
                    || symbol.indirection != Indirection::Direct
                    || self.lists_copy(id)
            }
            _ => true,
        }
    }

    /// Whether the region has its own copy of it.
    pub fn is_copied(&self, id: SymbolId) -> bool {
        self.is_captured(id)
            && matches!(self.of(id), Rule::Firstprivate | Rule::Pointer | Rule::DevicePointer)
    }

    /// Whether no clause says how it is mapped or copied.
    pub fn is_implicit(&self, id: SymbolId) -> bool {
        use ClauseKind::*;
        !(self.lists(MAPPING, id)
            || self.lists(&[IsDevicePtr, HasDeviceAddr], id)
            || self.lists_copy(id))
    }

    pub fn of(&self, id: SymbolId) -> Rule {
        use ClauseKind::*;
        let symbol = &self.unit[id];
        let is_direct = symbol.indirection == Indirection::Direct;
        let is_address = is_direct && matches!(symbol.ty, Type::Pointer(_));
        if self.lists(&[IsDevicePtr, HasDeviceAddr], id) {
            let by_value = is_address && !self.lists_whole(&[HasDeviceAddr], id);
            return if by_value { Rule::DevicePointer } else { Rule::DeviceAddress };
        }
        if self.lists_copy(id) {
            return Rule::Firstprivate;
        }
        if self.lists(MAPPING, id) {
            let is_base = is_address && !self.lists_whole(MAPPING, id);
            return if is_base { Rule::Pointer } else { Rule::Mapped };
        }
        // OpenMP 5.2, section 5.8.1.
        match self.default_behaviour(symbol) {
            _ if matches!(symbol.storage, Storage::Global(_)) => Rule::Mapped,
            Some(Keyword::None) => Rule::Missing,
            Some(Keyword::Firstprivate | Keyword::Private) => Rule::Firstprivate,
            Some(behaviour) if behaviour != Keyword::Default => Rule::Mapped,
            _ if self.results.contains(&id) => Rule::Mapped,
            _ if is_address && !symbol.attributes.optional => Rule::Pointer,
            _ if symbol.attributes.fleeting && self.directive.clause(Nowait).is_some() => {
                Rule::Firstprivate
            }
            _ if symbol.attributes.target || self.openmp == OpenMp::V4_0 => Rule::Mapped,
            _ if is_direct && symbol.ty.is_scalar() => Rule::Firstprivate,
            _ => Rule::Mapped,
        }
    }

    /// Whether all that its clauses or the implicit rules do is copy it in, and perhaps out.
    pub fn is_plainly_mapped(&self, id: SymbolId) -> bool {
        let is_plain = |it: Keyword| matches!(it, Keyword::To | Keyword::Tofrom);
        if self.is_implicit(id) {
            let behaviour = self.default_behaviour(&self.unit[id]);
            return behaviour.is_none_or(|it| is_plain(it) || it == Keyword::Default);
        }
        let clauses = self.directive.clauses.iter();
        clauses.filter(|it| it.items().any(|item| item.root() == Some(id))).all(|clause| {
            let has_only_a_type = match clause.arguments.before.len() {
                0 => true,
                count => count == 1 && clause.keywords().any(is_plain),
            };
            matches!(clause.kind, ClauseKind::Shared | ClauseKind::Depend)
                || (clause.kind == ClauseKind::Map && has_only_a_type)
        })
    }

    fn default_behaviour(&self, symbol: &Symbol) -> Option<Keyword> {
        self.directive.clauses_of(ClauseKind::Defaultmap).find_map(|clause| {
            let mut keywords = clause.keywords();
            let behaviour = keywords.next()?;
            let applies = |stated| stated == category(symbol) || stated == Keyword::All;
            keywords.next().is_none_or(applies).then_some(behaviour)
        })
    }
}
