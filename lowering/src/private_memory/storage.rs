//! The storage that a statement takes, other than in its function's frame.

use rex_ir::plan::{Place, PrivateCopy, StepKind};
use rex_ir::{
    Expr, ExprKind, Fragment, Indirection, ProcedureId, Stmt, StmtKind, Symbol, SymbolId, Type,
    Unit, visit,
};

use crate::api;

pub struct Variable<'s> {
    pub symbol: SymbolId,
    pub copy: Option<&'s PrivateCopy>,
    /// There is one for the team, in its room or on the heap. Any other is a thread's, and may be in its room.
    pub is_shared: bool,
}

pub fn variables<'s>(stmt: &'s Stmt, unit: &Unit) -> Vec<Variable<'s>> {
    let is_sized_late = |id: SymbolId| {
        let symbol = &unit[id];
        matches!(symbol.ty, Type::Array(_) | Type::Vector { .. })
            && symbol.indirection != Indirection::Pointer
            && (symbol.attributes.optional || symbol.ty.size(&unit.records).is_none())
    };
    let variable = |symbol: SymbolId, place: Place, copy: Option<&'s PrivateCopy>| {
        let is_outside = match (place, copy) {
            (Place::Shared, _) => false,
            // It is only a view of what it allocates.
            _ if unit[symbol].indirection == Indirection::Allocatable
                && copy.is_none_or(|it| it.owner.is_some()) =>
            {
                false
            }
            (Place::Room | Place::Heap, _) => true,
            (Place::Thread, Some(copy)) => {
                let stretch = copy.stretch();
                stretch.map_or(is_sized_late(symbol), |stretch| stretch.elements.is_none())
            }
            (Place::Thread, None) => {
                let is_own =
                    unit[symbol].ty.rank() > 0 && unit[symbol].indirection == Indirection::Direct;
                is_own && is_sized_late(symbol)
            }
        };
        is_outside.then_some(Variable { symbol, copy, is_shared: place == Place::Heap })
    };
    match &stmt.kind {
        StmtKind::Declare { symbol, initializer: None, .. } => {
            Vec::from_iter(variable(*symbol, Place::Thread, None))
        }
        StmtKind::Step(step) => match &step.kind {
            StepKind::TeamVariable { symbol, place, .. } => {
                Vec::from_iter(variable(*symbol, *place, None))
            }
            StepKind::Copies(copies) => (copies.copies.iter())
                .filter_map(|copy| variable(copy.symbol, copy.place, Some(copy)))
                .collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether a statement takes or frees memory as `allocate` does.
pub fn has_blocks(stmt: &Stmt, unit: &Unit) -> bool {
    match &stmt.kind {
        StmtKind::Allocation(allocation) => !allocation.is_in_place(),
        _ => !managed(stmt, unit).is_empty() || copies_components(stmt) == Some(false),
    }
}

/// The variables that a statement declares, and that free their allocations.
pub fn managed(stmt: &Stmt, unit: &Unit) -> Vec<SymbolId> {
    let mut found = Vec::from_iter(placed(stmt).into_iter().map(|it| it.0));
    found.retain(|&id| unit.manages(id));
    found
}

/// Whether a statement declares a variable of the team whose allocations may change.
pub fn shares_allocations(stmt: &Stmt, unit: &Unit) -> bool {
    placed(stmt).into_iter().any(|(id, place)| {
        unit[id].attributes.reallocated && matches!(place, Place::Shared | Place::Heap)
    })
}

/// What a statement declares, without the copies of reductions.
fn placed(stmt: &Stmt) -> Vec<(SymbolId, Place)> {
    match &stmt.kind {
        StmtKind::Declare { symbol, .. }
        | StmtKind::Associate { symbol, target: Expr { kind: ExprKind::Call { .. }, .. } } => {
            vec![(*symbol, Place::Thread)]
        }
        StmtKind::Step(step) => match &step.kind {
            StepKind::TeamVariable { symbol, place, .. } => vec![(*symbol, *place)],
            StepKind::Copies(copies) => {
                let plain = copies.copies.iter().filter(|it| it.reduction.is_none());
                plain.map(|it| (it.symbol, it.place)).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// If a step copies allocatable components that do not change: whether it does so once for the team.
pub fn copies_components(stmt: &Stmt) -> Option<bool> {
    let StmtKind::Step(step) = &stmt.kind else { return None };
    let StepKind::Copies(copies) = &step.kind else { return None };
    copies.copies.iter().any(|copy| !copy.parts.is_empty()).then_some(copies.sequential)
}

/// An array result of run-time size. It outlives its function's part of the room.
pub fn result(procedure: ProcedureId, unit: &Unit) -> Option<SymbolId> {
    unit[procedure].result.filter(|id| {
        let Symbol { ty, indirection, .. } = &unit[*id];
        ty.rank() > 0 && *indirection == Indirection::Direct && ty.size(&unit.records).is_none()
    })
}

pub type Call<'e> = (ProcedureId, &'e [Option<Expr>]);

/// The arguments of a call in the user's own text are not known.
pub fn calls(stmt: &Stmt) -> Vec<Call<'_>> {
    let in_text = fragments(stmt).into_iter().flat_map(|fragment| &fragment.calls);
    let mut found = Vec::from_iter(in_text.map(|id| (*id, &[][..])));
    each_expr(stmt, |expr| {
        if let ExprKind::Call { procedure, arguments } = &expr.kind {
            found.push((*procedure, &arguments[..]));
        }
    });
    found
}

/// Whether the program's own code takes memory from the heap here.
pub fn allocates(stmt: &Stmt) -> bool {
    let does =
        |text: &&Fragment| text.allocates || text.api_calls.iter().any(|it| api::allocates(it));
    let mut found = fragments(stmt).iter().any(does);
    each_expr(stmt, |expr| {
        found |= matches!(&expr.kind, ExprKind::Api { name, .. } if api::allocates(name));
    });
    found
}

/// Whether the program's own code may take memory from the team's room here: by an allocator, or
/// for a variable-length array that it declares among directives.
pub fn may_take_team_room(stmt: &Stmt) -> bool {
    let is_declaration = matches!(stmt.kind, StmtKind::Declare { .. });
    let does = |text: &&Fragment| {
        (text.allocates && is_declaration) || text.api_calls.iter().any(|it| api::allocates(it))
    };
    fragments(stmt).iter().any(does) || (fragments(stmt).is_empty() && allocates(stmt))
}

/// What the arrays in the user's own text take of the heap, if any are there.
pub fn text_bytes(stmt: &Stmt) -> Option<u64> {
    let sizes = fragments(stmt).into_iter().map(|fragment| fragment.heap_bytes);
    Some(sizes.fold(0, u64::saturating_add)).filter(|&bytes| bytes > 0)
}

fn fragments(stmt: &Stmt) -> Vec<&Fragment> {
    let mut found = Vec::new();
    if let StmtKind::Text(fragment) = &stmt.kind {
        found.push(fragment);
    }
    each_expr(stmt, |expr| {
        if let ExprKind::Text(fragment) = &expr.kind {
            found.push(fragment);
        }
    });
    found
}

fn each_expr<'s>(stmt: &'s Stmt, mut action: impl FnMut(&'s Expr)) {
    stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut action));
}

/// The actual arguments that are sure to need a contiguous copy.
pub fn packed<'e>((callee, arguments): Call<'e>, unit: &'e Unit) -> impl Iterator<Item = &'e Expr> {
    let passed = unit[callee].arguments.iter().zip(arguments);
    let contiguous =
        passed.filter(|(dummy, _)| unit[**dummy].ty.as_array().is_some_and(|it| it.contiguous));
    contiguous.filter_map(|(_, actual)| actual.as_ref().filter(|it| it.is_strided_section()))
}
