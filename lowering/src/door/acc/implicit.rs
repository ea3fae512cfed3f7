//! The variables that a compute construct does not list (OpenACC 3.3, section 2.6.2).

use rex_ir::directives::{Clause, ClauseKind, Keyword, Leaf};
use rex_ir::plan::Transfer;
use rex_ir::{Expr, Storage, SymbolId, Type, Unit};

use crate::door::visible::data_constructs_around;
use crate::offload::{Addressed, Category, Implicit, Variables};
use crate::shape;

pub fn state(unit: &Unit, region: usize, variables: &mut Variables) {
    let own = &unit.regions[region].construct.directive;
    let around = data_constructs_around(unit, region);
    variables.needs_targets = true;
    variables.maps_scalars = own.has_leaf(Leaf::AccKernels);
    if !variables.maps_scalars {
        variables.defaults.insert(Category::Scalar, Implicit::Copied);
    }

    let mut visible = [own].into_iter().chain(around.iter().copied());
    if let Some(clause) = visible.find_map(|it| it.clause(ClauseKind::Default)) {
        let present = Implicit::Mapped(Transfer { present: true, ..Transfer::default() });
        let implicit = if clause.has(Keyword::None) { Implicit::Forbidden } else { present };
        // As under NVIDIA's compiler, scalars need no clause even for `default(none)`.
        let others = [Category::Aggregate, Category::Pointer, Category::Allocatable];
        variables.defaults.extend(others.map(|category| (category, implicit)));
        let exempt = symbols(unit).filter(|&id| match unit[id].ty {
            Type::Pointer(_) => implicit == present || !unit[id].ty.points_to_data(),
            Type::Character { .. } => true,
            _ => unit[id].storage == Storage::Static && unit[id].attributes.read_only,
        });
        // The program cannot list those.
        let located = unit.whereabouts.located.iter().map(|it| it.symbol);
        let imported = unit.imports.iter().map(|it| it.symbol).chain(located);
        let imported = imported.filter(|&id| Category::of(&unit[id]) != Category::Scalar);
        variables.exceptions.extend(exempt.chain(imported).map(|id| (id, Implicit::Usual)));
    }

    // The nearest clause comes last.
    for clause in around.iter().rev().flat_map(|it| &it.clauses) {
        clause.items().for_each(|item| note_visible(unit, clause, item, variables));
    }
    // What the region has its own copies of need not be present.
    for id in variables.sharing.copies.iter().filter_map(|it| it.item.root()) {
        if matches!(unit[id].ty, Type::Pointer(_)) {
            variables.optional_targets.insert(id);
            variables.exceptions.insert(id, Implicit::Usual);
        }
    }
}

fn symbols(unit: &Unit) -> impl Iterator<Item = SymbolId> {
    (0..unit.symbols.len() as u32).map(SymbolId)
}

fn leads_to_target(clause: &Clause<Expr>, item: &Expr, unit: &Unit) -> bool {
    shape::is_pointed_section(item, unit)
        || (item.as_variable().is_some() && clause.kind == ClauseKind::Present)
}

fn note_visible(unit: &Unit, clause: &Clause<Expr>, item: &Expr, variables: &mut Variables) {
    let Some(root) = item.root() else { return };
    for id in symbols(unit).filter(|&id| shape::identity(id, unit) == shape::identity(root, unit)) {
        let is_address = matches!(unit[id].ty, Type::Pointer(_));
        let is_whole = item.as_variable().is_some() || item.ty.element() == unit[id].ty.element();
        let implicit = match clause.kind {
            ClauseKind::Deviceptr => {
                let item = shape::variable(id, unit, item.span);
                variables.on_device.push(Addressed { item, is_pointer: true });
                continue;
            }
            ClauseKind::NoCreate if is_whole || is_address => {
                variables.optional_targets.insert(id);
                Implicit::Mapped(Transfer { if_present: true, ..Transfer::default() })
            }
            // That says nothing of what the pointer itself leads to.
            _ if is_address && !leads_to_target(clause, item, unit) => {
                // But `default(none)` has its clause.
                if variables.implicit(id, unit) == Implicit::Forbidden {
                    variables.exceptions.insert(id, Implicit::Usual);
                }
                continue;
            }
            // It is there, unless an `if` clause has said otherwise.
            _ if is_whole => {
                Implicit::Mapped(Transfer { to: true, from: true, ..Transfer::default() })
            }
            _ if variables.exceptions.contains_key(&id) => continue,
            _ => Implicit::Usual,
        };
        variables.exceptions.insert(id, if is_address { Implicit::Usual } else { implicit });
    }
}
