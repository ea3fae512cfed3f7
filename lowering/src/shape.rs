//! Questions about the shape of statements and directives.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Step, StepKind};
use rex_ir::{
    Construct, Expr, ExprKind, Indirection, LoopControl, Span, Stmt, StmtKind, Symbol, SymbolId,
    Type, Unit, visit,
};

pub fn step(kind: StepKind, body: Vec<Stmt>, span: Span) -> Stmt {
    Stmt::new(StmtKind::Step(Box::new(Step { kind, body })), span)
}

/// It is there only for the reader.
pub fn is_remark(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Comment(_) => true,
        StmtKind::Step(step) => matches!(step.kind, StepKind::Note(_)),
        _ => false,
    }
}

pub fn declared(stmt: &Stmt) -> Option<SymbolId> {
    match stmt.kind {
        StmtKind::Declare { symbol, .. } | StmtKind::Associate { symbol, .. } => Some(symbol),
        _ => None,
    }
}

pub fn as_construct(stmt: &Stmt) -> Option<&Construct> {
    match &stmt.kind {
        StmtKind::Construct(construct) => Some(construct),
        _ => None,
    }
}

/// The only statement of a body, inside any plain blocks. The remarks around it go to `remarks`.
pub fn sole<'a>(body: &'a [Stmt], remarks: &mut Vec<Stmt>) -> Option<&'a Stmt> {
    let mut code = body.iter().filter(|stmt| !is_remark(stmt));
    let only = code.next().filter(|_| code.next().is_none())?;
    remarks.extend(body.iter().filter(|stmt| is_remark(stmt)).cloned());
    match &only.kind {
        StmtKind::Block(inner) => sole(inner, remarks),
        _ => Some(only),
    }
}

pub fn has_loops(directive: &Directive<Expr>) -> bool {
    use Leaf::*;
    directive.leaves.iter().any(|leaf| matches!(leaf, Distribute | For | Simd | Loop | Taskloop))
}

/// How many loops a `collapse` clause joins.
pub fn collapse(directive: &Directive<Expr>) -> usize {
    let count =
        directive.clause(ClauseKind::Collapse).and_then(Clause::value).and_then(Expr::as_integer);
    count.and_then(|count| usize::try_from(count).ok()).unwrap_or(1)
}

/// The perfectly nested loops that a construct shares out, and the body of the innermost.
///
/// Collapsed loops below any intervening code stay in the body and run in order, which is one of
/// the schedules that the standard allows.
pub fn associated_loops(construct: &Construct) -> (Vec<&LoopControl>, &[Stmt], Vec<Stmt>) {
    let depth = if has_loops(&construct.directive) { collapse(&construct.directive) } else { 0 };
    let (mut controls, mut body, mut remarks) = (Vec::new(), construct.body.as_slice(), Vec::new());
    while controls.len() < depth {
        let mut around = Vec::new();
        let Some(Stmt { kind: StmtKind::Loop(nest), .. }) = sole(body, &mut around) else { break };
        controls.push(&nest.control);
        remarks.append(&mut around);
        body = &nest.body;
    }
    (controls, body, remarks)
}

/// The list items that a construct makes private copies of.
pub fn copied_items(directive: &Directive<Expr>) -> impl Iterator<Item = (&Clause<Expr>, &Expr)> {
    use ClauseKind::*;
    let clauses = directive.clauses.iter();
    clauses
        .filter(|clause| {
            matches!(clause.kind, Private | Firstprivate | Lastprivate | Linear | Reduction)
        })
        .flat_map(|clause| clause.items().map(move |item| (clause, item)))
}

pub fn lists(directive: &Directive<Expr>, kind: ClauseKind, symbol: SymbolId) -> bool {
    directive.items(kind).any(|item| item.root() == Some(symbol))
}

/// A clause with one list item.
pub fn clause_for(kind: ClauseKind, item: Expr) -> Clause<Expr> {
    let mut clause = Clause { kind, span: item.span, arguments: Default::default() };
    clause.arguments.main.push(Argument::Item(item));
    clause
}

pub fn is_parallel_if(directive: &Directive<Expr>, clause: &Clause<Expr>) -> bool {
    clause.kind == ClauseKind::If
        && directive.has_leaf(Leaf::Parallel)
        && clause.names(Leaf::Parallel)
}

/// Whether its `default` clause makes copies.
pub fn copies_by_default(directive: &Directive<Expr>) -> bool {
    let mut defaults = directive.clauses_of(ClauseKind::Default);
    defaults.any(|clause| clause.has(Keyword::Private) || clause.has(Keyword::Firstprivate))
}

/// That of an `atomic` construct.
pub fn memory_order(directive: &Directive<Expr>, unit: &Unit) -> Keyword {
    let orders = [
        (ClauseKind::SeqCst, Keyword::SeqCst),
        (ClauseKind::AcqRel, Keyword::AcqRel),
        (ClauseKind::Acquire, Keyword::Acquire),
        (ClauseKind::Release, Keyword::Release),
        (ClauseKind::Relaxed, Keyword::Relaxed),
    ];
    let stated = orders.into_iter().filter(|(clause, _)| directive.clause(*clause).is_some());
    let required =
        unit.requires.iter().filter_map(|it| it.clause(ClauseKind::AtomicDefaultMemOrder));
    let mut all = stated.map(|(_, order)| order).chain(required.flat_map(Clause::keywords));
    all.next().unwrap_or(Keyword::Relaxed)
}

pub fn binds_to_team(leaf: Leaf) -> bool {
    use Leaf::*;
    matches!(
        leaf,
        Distribute
            | Parallel
            | For
            | Sections
            | Single
            | Workshare
            | Scope
            | Master
            | Masked
            | Barrier
    )
}

/// Whether a construct with this leaf stands anywhere in `body`.
pub fn contains_leaf(body: &[Stmt], leaves: &[Leaf]) -> bool {
    visit::any_stmt(body, &|stmt| {
        as_construct(stmt)
            .is_some_and(|construct| leaves.iter().any(|leaf| construct.directive.has_leaf(*leaf)))
    })
}

/// The leaves that every thread of a block must meet together.
pub const TEAM_WIDE: &[Leaf] = &[Leaf::Teams, Leaf::Distribute, Leaf::Parallel];

/// Whether a private copy of it takes its size or allocation status from the original.
pub fn is_sized_at_run_time(symbol: &Symbol, unit: &Unit) -> bool {
    let aggregate =
        matches!(symbol.ty, Type::Array(_) | Type::Vector { .. } | Type::Character { .. });
    match symbol.indirection {
        Indirection::Pointer => false,
        Indirection::Allocatable => true,
        Indirection::Direct => {
            (aggregate && symbol.ty.size(&unit.records).is_none()) || has_variable_rows(&symbol.ty)
        }
    }
}

fn has_variable_rows(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(rows) if variable_levels(rows) > 0)
}

/// Whether a private copy of it has allocatable components of its own.
pub fn has_own_components(symbol: &Symbol, unit: &Unit) -> bool {
    symbol.indirection != Indirection::Pointer && unit.owns_allocations(&symbol.ty)
}

/// The number of levels of a vector, if any of them has a variable length.
pub fn variable_levels(ty: &Type) -> usize {
    let lengths = vector_lengths(ty);
    if lengths.contains(&None) { lengths.len() } else { 0 }
}

pub fn vector_lengths(mut ty: &Type) -> Vec<Option<u64>> {
    let mut lengths = Vec::new();
    while let Type::Vector { element, length } = ty {
        lengths.push(*length);
        ty = element;
    }
    lengths
}

/// Whether control can leave `stmt`, or enter it, other than at its ends.
pub fn has_open_jump(stmt: &Stmt) -> bool {
    let body = std::slice::from_ref(stmt);
    let (mut labels, mut targets) = (Vec::new(), Vec::new());
    visit::each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Label(name) => labels.push(name),
        StmtKind::Goto(name) => targets.push(name),
        _ => {}
    });
    matches!(stmt.kind, StmtKind::Label(_))
        || targets.iter().any(|target| !labels.contains(target))
        || leaves_loop(stmt)
}

fn leaves_loop(stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) => true,
        StmtKind::Loop(_) | StmtKind::While { .. } => false,
        _ => stmt.blocks().into_iter().flatten().any(leaves_loop),
    }
}

pub fn variable(symbol: SymbolId, unit: &Unit, span: Span) -> Expr {
    Expr::new(ExprKind::Variable(symbol), unit[symbol].ty.clone(), span)
}
