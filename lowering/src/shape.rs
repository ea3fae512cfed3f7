//! Questions about the shape of statements and variables.

use rex_ir::plan::{Step, StepKind};
use rex_ir::{
    Bound, Expr, ExprKind, Form, Indirection, Intent, Loop, LoopControl, Procedure, ProcedureId,
    RecordId, Span, Stmt, StmtKind, Storage, Subscript, Symbol, SymbolId, Team, Type, Unit, Work,
    WorkKind, visit,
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

pub fn as_work(stmt: &Stmt) -> Option<&Work> {
    match &stmt.kind {
        StmtKind::Work(work) => Some(work),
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

pub fn code(body: &[Stmt]) -> Vec<&Stmt> {
    body.iter().filter(|stmt| !is_remark(stmt)).collect()
}

pub fn sole_mut(body: &mut [Stmt]) -> Option<&mut Stmt> {
    sole(body, &mut Vec::new())?;
    let only = body.iter_mut().find(|stmt| !is_remark(stmt))?;
    match only.kind {
        StmtKind::Block(_) => only.blocks_mut().pop().and_then(|inner| sole_mut(inner)),
        _ => Some(only),
    }
}

/// Up to `depth` perfectly nested loops, from the outermost in.
pub fn each_nested_loop(body: &mut [Stmt], depth: usize, action: &mut impl FnMut(&mut Loop)) {
    if let (Some(StmtKind::Loop(nest)), 1..) = (sole_mut(body).map(|it| &mut it.kind), depth) {
        action(nest);
        each_nested_loop(&mut nest.body, depth - 1, action);
    }
}

/// The perfectly nested loops that a construct shares out, and the body of the innermost.
///
/// Collapsed loops below any intervening code stay in the body and run in order, which is one of
/// the schedules that the standard allows.
pub fn associated_loops(work: &Work) -> (Vec<&LoopControl>, &[Stmt], Vec<Stmt>) {
    nested_loops(&work.body, work.loops().map_or(0, |nest| nest.depth))
}

/// Up to `depth` perfectly nested loops, the body of the innermost, and the remarks between them.
pub fn nested_loops(mut body: &[Stmt], depth: usize) -> (Vec<&LoopControl>, &[Stmt], Vec<Stmt>) {
    let (mut controls, mut remarks) = (Vec::new(), Vec::new());
    while controls.len() < depth {
        let mut around = Vec::new();
        let Some(Stmt { kind: StmtKind::Loop(nest), .. }) = sole(body, &mut around) else { break };
        controls.push(&nest.control);
        remarks.append(&mut around);
        body = &nest.body;
    }
    (controls, body, remarks)
}

/// Whether such work stands anywhere in `body`.
pub fn contains(body: &[Stmt], test: impl Fn(&Work) -> bool) -> bool {
    visit::any_stmt(body, &|stmt| as_work(stmt).is_some_and(&test))
}

/// Whether all threads of a block pass through the body of work that they all meet, as it is still
/// their team's sequential code.
pub fn is_sequential(work: &Work) -> bool {
    work.team.is_none()
        && !work.is_refused
        && !work.is_over_threads()
        && (work.is_team_wide() || work.only_copies() || work.kind == WorkKind::Group)
}

/// The teams that a team's sequential code starts.
pub fn outermost_teams(body: &[Stmt]) -> Vec<&Team> {
    fn of_stmt(stmt: &Stmt) -> Vec<&Team> {
        match as_work(stmt) {
            Some(work) if !is_sequential(work) => Vec::from_iter(&work.team),
            _ => stmt.blocks().into_iter().flat_map(|block| outermost_teams(block)).collect(),
        }
    }
    body.iter().flat_map(of_stmt).collect()
}

/// Whether a procedure has its own copy of a dummy. C++ has references among those of the same storage.
pub fn is_passed_by_value(id: SymbolId, procedure: &Procedure, unit: &Unit) -> bool {
    let is_text = procedure.heading.is_some() || matches!(procedure.form, Form::Offered { .. });
    unit[id].storage == Storage::Argument(Intent::Value)
        && (!is_text || unit[id].attributes.distinct)
}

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

pub fn without_subscripts(mut item: &Expr) -> &Expr {
    while let ExprKind::Index { base, .. } = &item.kind {
        item = base;
    }
    item
}

/// Whether a list item is a part of what a pointer variable points to.
pub fn is_pointed_section(item: &Expr, unit: &Unit) -> bool {
    let base = without_subscripts(item).as_variable();
    item.as_variable().is_none() && base.is_some_and(|id| matches!(unit[id].ty, Type::Pointer(_)))
}

/// Whether a private copy of it has allocatable components of its own.
pub fn has_own_components(symbol: &Symbol, unit: &Unit) -> bool {
    symbol.indirection != Indirection::Pointer && unit.owns_allocations(&symbol.ty)
}

/// Whether a pointer leads to a designator's variable or last component.
pub fn is_behind_pointer(designator: &Expr, unit: &Unit) -> bool {
    let base = designator.operands().first().copied().filter(|_| designator.root().is_some());
    base.is_some_and(|it| {
        unit.indirection(it) == Indirection::Pointer || is_behind_pointer(it, unit)
    })
}

/// The fields that lead to each allocatable component of a type, without entering a type again.
pub fn allocatable_paths(ty: &Type, unit: &Unit) -> Vec<Vec<(RecordId, usize)>> {
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(ty.record().zip(Some(Vec::new()))));
    while let Some((record, before)) = pending.pop() {
        for (index, field) in unit[record].fields.iter().enumerate() {
            let path = [&before[..], &[(record, index)]].concat();
            let is_new = |inner: &RecordId| {
                field.indirection != Indirection::Pointer && path.iter().all(|it| it.0 != *inner)
            };
            pending.extend(field.ty.record().filter(is_new).map(|inner| (inner, path.clone())));
            found.extend((field.indirection == Indirection::Allocatable).then_some(path));
        }
    }
    found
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
    matches!(stmt.kind, StmtKind::Label(_))
        || leaves_loop(stmt)
        || jumps_out(std::slice::from_ref(stmt))
}

/// By `goto` or `return`.
fn jumps_out(body: &[Stmt]) -> bool {
    let (mut labels, mut targets) = (Vec::new(), Vec::new());
    visit::each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Label(name) => labels.push(name),
        StmtKind::Goto(name) => targets.push(name),
        _ => {}
    });
    targets.iter().any(|target| !labels.contains(target))
        || visit::any_stmt(body, &|stmt| matches!(stmt.kind, StmtKind::Return(_)))
}

/// Whether control can leave the body of a loop, other than for its next pass.
pub fn leaves_early(body: &[Stmt]) -> bool {
    fn breaks(stmt: &Stmt) -> bool {
        let is_loop = matches!(stmt.kind, StmtKind::Loop(_) | StmtKind::While { .. });
        stmt.kind == StmtKind::Break
            || (!is_loop && stmt.blocks().into_iter().flatten().any(breaks))
    }
    body.iter().any(breaks) || jumps_out(body)
}

fn leaves_loop(stmt: &Stmt) -> bool {
    match stmt.kind {
        StmtKind::Break | StmtKind::Continue => true,
        StmtKind::Loop(_) | StmtKind::While { .. } => false,
        _ => stmt.blocks().into_iter().flatten().any(leaves_loop),
    }
}

pub fn variable(symbol: SymbolId, unit: &Unit, span: Span) -> Expr {
    Expr::new(ExprKind::Variable(symbol), unit[symbol].ty.clone(), span)
}

/// `pointer[:length]`, as a list item.
pub fn first_elements(pointer: &Expr, length: i128) -> Expr {
    let length = Some(Expr::integer(length, Type::INT, pointer.span));
    let subscripts = vec![Subscript::Counted { lower: None, length, stride: None }];
    let kind = ExprKind::Index { base: Box::new(pointer.clone()), subscripts };
    let spelling = pointer.spelling.clone();
    Expr { spelling, ..Expr::new(kind, Type::Opaque, pointer.span) }
}

/// Whether it is an array whose last upper bound nobody knows.
pub fn has_assumed_size(ty: &Type) -> bool {
    ty.as_array().and_then(|it| it.dimensions.last()).is_some_and(|it| it.upper == Bound::Unknown)
}

/// What a variable of the host is known by, as each construct may have its own symbol for it.
pub fn identity(id: SymbolId, unit: &Unit) -> (Span, &str) {
    (unit[id].span, &unit[id].name)
}

/// Each dummy of the calls in a statement itself, with its actual argument.
pub fn arguments<'s>(stmt: &'s Stmt, unit: &Unit) -> Vec<(SymbolId, &'s Expr)> {
    let mut found = Vec::new();
    let mut add = |procedure: ProcedureId, actuals: &'s [Option<Expr>]| {
        let pairs = unit[procedure].arguments.iter().zip(actuals);
        found.extend(pairs.filter_map(|(dummy, actual)| Some((*dummy, actual.as_ref()?))));
    };
    for expr in stmt.exprs() {
        visit::each_expr(expr, &mut |part| {
            if let ExprKind::Call { procedure, arguments } = &part.kind {
                add(*procedure, arguments);
            }
        });
    }
    found
}

/// Whether a dummy sees its argument's storage as elements of another type. A scalar record is the same
/// under a related type, whose fields have the same indices.
pub fn has_other_elements(dummy: &Type, actual: &Type) -> bool {
    !matches!((dummy, actual), (Type::Record(_), Type::Record(_)))
        && dummy.element() != actual.element()
}
