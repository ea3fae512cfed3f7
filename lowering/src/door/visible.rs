//! The data clauses that a compute construct can see, and what they say of associate names.

use rex_ir::directives::{Directive, Operation, Standard};
use rex_ir::plan::Transfer;
use rex_ir::{Expr, ExprKind, Indirection, Span, SymbolId, Unit};

use crate::offload::{Implicit, Variables};
use crate::shape;

/// Those of the region's own standard, from the innermost out.
pub fn data_constructs_around(unit: &Unit, region: usize) -> Vec<&Directive<Expr>> {
    let own = &unit.regions[region].construct.directive;
    let scope = |it: &rex_ir::Construct| it.placement.scope.unwrap_or(it.placement.whole);
    let constructs = unit.regions.iter().map(|it| &it.construct).filter(|it| {
        it.directive.standard() == own.standard()
            && it.directive.operation().is_none_or(|it| it == Operation::Data)
            && unit.host_text.encloses(scope(it), own.span)
    });
    let mut constructs = Vec::from_iter(constructs);
    constructs.sort_by_key(|it| (std::cmp::Reverse(scope(it).file), scope(it).range().len()));
    constructs.into_iter().map(|it| &it.directive).collect()
}

/// A designator without its subscripts, and with each associate name replaced by its selector.
struct Path<'a> {
    root: (Span, &'a str),
    fields: Vec<usize>,
    is_part: bool,
    has_associate_name: bool,
}

impl<'a> Path<'a> {
    fn of_variable(id: SymbolId, unit: &'a Unit) -> Self {
        match unit.selectors.get(&id).and_then(|it| Self::of(it, unit)) {
            Some(path) => Self { has_associate_name: true, ..path },
            None => {
                let root = shape::identity(id, unit);
                Self { root, fields: Vec::new(), is_part: false, has_associate_name: false }
            }
        }
    }

    fn of(designator: &Expr, unit: &'a Unit) -> Option<Self> {
        let (base, field) = match &designator.kind {
            ExprKind::Variable(id) => return Some(Self::of_variable(*id, unit)),
            ExprKind::Member { base, field } => (base, Some(*field)),
            ExprKind::Index { base, .. } | ExprKind::Substring { base, .. } => (base, None),
            _ => return None,
        };
        let mut path = Self::of(base, unit)?;
        path.fields.extend(field);
        Some(Self { is_part: true, ..path })
    }

    fn holds_by_another_name(&self, part: &Self) -> bool {
        self.root == part.root
            && part.fields.starts_with(&self.fields)
            && (self.has_associate_name || part.has_associate_name)
    }
}

/// Maps the scalars that lie in a visible clause's item under another name. A copy of the host's value
/// would miss what the device has stored there.
pub fn follow_selectors(unit: &Unit, region: usize, variables: &mut Variables) {
    if unit.selectors.is_empty() {
        return;
    }
    let own = &unit.regions[region].construct.directive;
    let mut items = Vec::new();
    for directive in data_constructs_around(unit, region).into_iter().chain([own]) {
        // OpenMP copies a whole scalar, whatever a data construct around the region says.
        let wants_parts = directive.standard() == Standard::OpenMp && directive.span != own.span;
        let clauses = directive.clauses.iter();
        let clauses = clauses.filter(|it| it.kind.moves_items());
        let paths = clauses.flat_map(|it| it.items()).filter_map(|it| Path::of(it, unit));
        items.extend(paths.map(|path| (path, wants_parts)));
    }
    let mapped = Implicit::Mapped(Transfer { to: true, from: true, ..Transfer::default() });
    for id in (0..unit.symbols.len() as u32).map(SymbolId) {
        if items.is_empty()
            || !unit[id].ty.is_scalar()
            || unit[id].indirection != Indirection::Direct
        {
            continue;
        }
        let path = Path::of_variable(id, unit);
        let holds = |(item, wants_parts): &(Path, bool)| {
            item.holds_by_another_name(&path) && (path.is_part || !wants_parts)
        };
        if items.iter().any(holds) {
            variables.exceptions.entry(id).or_insert(mapped);
        }
    }
}
