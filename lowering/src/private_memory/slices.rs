//! Shrinks a local or private array of which only one slice is used.
//!
//! Code that was turned from blocks of columns to one column for each thread still declares
//! `work(klon, klev)`, and names only `work(jl, :)`. Such a dimension gets one element.

use std::cell::LazyCell;

use rex_ir::{
    Attributes, Bound, CopyKind, Dimension, Expr, ExprKind, Indirection, Intrinsic, IntrinsicClass,
    Span, Stmt, StmtKind, Storage, Subscript, Symbol, SymbolId, Type, Unit, Work, visit,
};

use crate::analysis::{self, Analysis};
use crate::offload::Compute;
use crate::{Options, shape};

/// An array, and the dimensions that it has one subscript in.
struct Slice {
    array: SymbolId,
    dimensions: Vec<usize>,
    /// The loop construct whose private copy it is. Otherwise the code declares it.
    construct: Option<Span>,
    /// Several iterations of that construct have the same slice.
    recurs: bool,
}

pub fn in_procedures(unit: &mut Unit, options: Options) {
    let found: Vec<_> = {
        let analysis = LazyCell::new(|| Analysis::new(unit, options));
        unit.procedures.iter().map(|it| find(&it.body, unit, &|| &analysis)).collect()
    };
    for (index, slices) in found.into_iter().enumerate().filter(|_| options.optimize) {
        let mut body = std::mem::take(&mut unit.procedures[index].body);
        slices.iter().filter(|it| !it.recurs).for_each(|slice| slice.apply(&mut body, unit));
        unit.procedures[index].body = body;
    }
}

pub fn in_region(
    Compute { launch, work: region }: &mut Compute,
    unit: &mut Unit,
    options: Options,
) {
    let span = region.span;
    let mut body = vec![Stmt::new(StmtKind::Work(Box::new(std::mem::take(region))), span)];
    let slices = {
        let analysis = LazyCell::new(|| Analysis::new(unit, options));
        find(&body, unit, &|| &analysis)
    };
    // With one team, one thread may run all the iterations in order.
    let has_many_teams = launch.num_teams.is_none() && launch.teams_if.is_none();
    slices
        .iter()
        .filter(|it| options.optimize && (has_many_teams || !it.recurs))
        .for_each(|slice| slice.apply(&mut body, unit));
    if let Some(StmtKind::Work(work)) = body.pop().map(|stmt| stmt.kind) {
        *region = *work;
    }
}

/// Few units need the analysis.
type Lazy<'l, 'a> = &'l dyn Fn() -> &'l Analysis<'a>;

fn find(body: &[Stmt], unit: &Unit, analysis: Lazy) -> Vec<Slice> {
    let mut found = Vec::new();
    for (at, stmt) in body.iter().enumerate() {
        found.extend(stmt.blocks().into_iter().flat_map(|block| find(block, unit, analysis)));
        match &stmt.kind {
            StmtKind::Declare { symbol, initializer: None, .. }
                if unit[*symbol].indirection == Indirection::Direct =>
            {
                found.extend(Slice::of(*symbol, &body[at + 1..], None, unit, analysis));
            }
            StmtKind::Work(work) if work.loops().is_some() && !has_scan(work) => {
                let scope = shape::associated_loops(work).1;
                let is_private = |id: &SymbolId| {
                    work.sharing.copies_of(*id).all(|it| it.kind == CopyKind::Private)
                };
                let mut arrays = Vec::from_iter(
                    work.sharing
                        .copies
                        .iter()
                        .filter_map(|it| it.item.as_variable())
                        .filter(is_private),
                );
                arrays.sort();
                arrays.dedup();
                found.extend(
                    arrays
                        .into_iter()
                        .filter_map(|id| Slice::of(id, scope, Some(work), unit, analysis)),
                );
            }
            _ => {}
        }
    }
    found
}

/// The two phases of its body may run apart, so nothing can be declared for both.
fn has_scan(work: &Work) -> bool {
    work.sharing.copies.iter().any(|it| matches!(it.kind, CopyKind::Reduction { scan: true, .. }))
}

/// What an array's uses so far have as the subscript of one dimension.
#[derive(Clone, Copy)]
enum Seen<'e> {
    Nothing,
    One(&'e Expr),
    Several,
}

/// `may_run_on` says that what follows an element in storage may be reached from it.
fn note<'e>(expr: &'e Expr, may_run_on: bool, array: SymbolId, seen: &mut [Seen<'e>], unit: &Unit) {
    let mut operands = expr.operands();
    let is_array = |it: &Expr| it.as_variable() == Some(array);
    match &expr.kind {
        _ if is_array(expr) => seen.fill(Seen::Several),
        ExprKind::Index { base, subscripts }
            if is_array(base) && !(may_run_on && expr.ty.rank() == 0) =>
        {
            operands.remove(0);
            for (subscript, seen) in subscripts.iter().zip(&mut *seen) {
                *seen = match (subscript, *seen) {
                    (Subscript::Index(index), Seen::Nothing) if index.ty.rank() == 0 => {
                        Seen::One(index)
                    }
                    (Subscript::Index(index), Seen::One(first)) if is_same(index, first) => *seen,
                    _ => Seen::Several,
                };
            }
        }
        ExprKind::Intrinsic { intrinsic, .. } if intrinsic.class() == IntrinsicClass::Inquiry => {
            let asks_bound =
                matches!(intrinsic, Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound);
            if let (true, &[whole, dimension]) = (asks_bound, &operands[..])
                && is_array(whole)
                && let Some(asked) = dimension
                    .as_integer()
                    .and_then(|it| seen.get_mut(usize::try_from(it - 1).ok()?))
            {
                return *asked = Seen::Several;
            }
        }
        ExprKind::Call { procedure, arguments } => {
            for (dummy, actual) in unit[*procedure].arguments.iter().zip(arguments) {
                let is_sequence = unit[*dummy].ty.rank() > 0
                    || unit[*procedure].linkage == rex_ir::Linkage::Imported;
                actual.iter().for_each(|actual| note(actual, is_sequence, array, seen, unit));
            }
            return;
        }
        _ => {}
    }
    let may_run_on = may_run_on && matches!(expr.kind, ExprKind::Substring { .. });
    operands.into_iter().for_each(|operand| note(operand, may_run_on, array, seen, unit));
}

/// Whether two subscripts are the same sum or product of variables and constants.
fn is_same(one: &Expr, other: &Expr) -> bool {
    use ExprKind::{Binary, Convert, Integer, Parentheses, Variable};
    match (&one.kind, &other.kind) {
        (Integer(_) | Variable(_), _) => one.kind == other.kind,
        (Binary(op, a, b), Binary(same, c, d)) => op == same && is_same(a, c) && is_same(b, d),
        (Convert(a), Convert(b)) | (Parentheses(a), Parentheses(b)) => {
            one.ty == other.ty && is_same(a, b)
        }
        _ => false,
    }
}

/// Whether a subscript has one value throughout some code.
fn is_steady(subscript: &Expr, scope: &[Stmt], analysis: &Analysis) -> bool {
    let (unit, uses) = (analysis.unit, analysis.body(scope));
    let is_hidden = |id: SymbolId| {
        visit::any_stmt(scope, &|stmt| match &stmt.kind {
            StmtKind::Loop(nest) => nest.control.variable == id,
            StmtKind::Work(work) => work.sharing.has_copy(id) || work.sharing.copies_unlisted(),
            _ => shape::declared(stmt) == Some(id),
        })
    };
    let keeps_value = |&id: &SymbolId| match unit[id].storage {
        Storage::Constant(_) => true,
        Storage::Global(_) => false,
        _ => {
            unit.is_plain_scalar(id)
                && unit[id].attributes.unaliased
                && !uses.of(id).modified()
                && !is_hidden(id)
        }
    };
    !uses.fences && analysis.exprs([subscript]).variables.keys().all(keeps_value)
}

impl Slice {
    fn of(
        array: SymbolId,
        scope: &[Stmt],
        construct: Option<&Work>,
        unit: &Unit,
        analysis: Lazy,
    ) -> Option<Self> {
        let symbol = &unit[array];
        let Attributes { target, optional, polymorphic, .. } = symbol.attributes;
        let is_plain =
            symbol.ty.element().is_scalar() && symbol.indirection != Indirection::Pointer;
        if symbol.ty.rank() == 0 || !is_plain || target || optional || polymorphic {
            return None;
        }
        let mut seen = vec![Seen::Nothing; symbol.ty.rank()];
        // Only statements are rewritten, and not the bounds of other arrays, or clauses.
        let mut is_elsewhere = false;
        visit::each_stmt(scope, &mut |stmt| {
            let bounds =
                shape::declared(stmt).into_iter().flat_map(|id| analysis::bounds(&unit[id].ty));
            let work = shape::as_work(stmt);
            stmt.exprs().into_iter().for_each(|expr| note(expr, false, array, &mut seen, unit));
            is_elsewhere |= work.is_some_and(|it| {
                it.sharing.has_copy(array) || it.sharing.broadcast.contains(&array)
            });
            for expr in bounds.chain(work.into_iter().flat_map(Work::values)) {
                visit::each_expr(expr, &mut |it| is_elsewhere |= it.as_variable() == Some(array));
            }
        });
        let subscripts = seen.iter().enumerate().filter_map(|(at, seen)| match seen {
            Seen::One(subscript)
                if is_same(subscript, subscript) && subscript.as_integer().is_none() =>
            {
                Some((at, *subscript))
            }
            _ => None,
        });
        let subscripts: Vec<_> =
            subscripts.filter(|it| !is_elsewhere && is_steady(it.1, scope, analysis())).collect();
        // An iteration must not count on what an earlier one of its thread has left there.
        let counters = construct.map_or(Vec::new(), |work| shape::associated_loops(work).0);
        let is_subscript = |id| subscripts.iter().any(|it| it.1.as_variable() == Some(id));
        let count = counters.iter().filter(|it| is_subscript(it.variable)).count();
        let is_dealt_freely = construct.and_then(Work::loops).is_some_and(|it| {
            it.over_teams && it.team_chunk.is_none() && it.thread_chunk.is_none()
        });
        let recurs = count < counters.len();
        (!subscripts.is_empty() && (!recurs || (count > 0 && is_dealt_freely))).then(|| Self {
            array,
            dimensions: subscripts.iter().map(|it| it.0).collect(),
            construct: construct.map(|work| work.span),
            recurs,
        })
    }

    fn apply(&self, body: &mut [Stmt], unit: &mut Unit) {
        for at in 0..body.len() {
            let (stmt, rest) = body[at..].split_at_mut(1);
            match &mut stmt[0].kind {
                StmtKind::Declare { symbol, .. }
                    if *symbol == self.array && self.construct.is_none() =>
                {
                    *symbol = self.add_symbol(unit);
                    return self.rename(rest, *symbol, unit);
                }
                StmtKind::Work(work)
                    if self.construct == Some(work.span) && work.sharing.has_copy(self.array) =>
                {
                    work.sharing.copies.retain(|copy| copy.item.as_variable() != Some(self.array));
                    let (symbol, depth) =
                        (self.add_symbol(unit), shape::associated_loops(work).0.len());
                    let scope = innermost(&mut work.body, depth);
                    self.rename(scope, symbol, unit);
                    let declare = StmtKind::Declare { symbol, initializer: None, constant: false };
                    return scope.insert(0, Stmt::new(declare, work.span));
                }
                _ => stmt[0].blocks_mut().into_iter().for_each(|block| self.apply(block, unit)),
            }
        }
    }

    fn add_symbol(&self, unit: &mut Unit) -> SymbolId {
        let whole = &unit[self.array];
        let (mut ty, span) = (whole.ty.clone(), whole.span);
        let ask = |intrinsic, at: usize| {
            let dimension = Expr::integer(at as i128 + 1, Type::INT, span);
            let arguments = vec![Some(shape::variable(self.array, unit, span)), Some(dimension)];
            Bound::OnEntry(Box::new(Expr::new(
                ExprKind::Intrinsic { intrinsic, arguments },
                Type::LONG,
                span,
            )))
        };
        if let Type::Array(array) = &mut ty {
            array.contiguous = true;
            for (at, dimension) in array.dimensions.iter_mut().enumerate() {
                if self.dimensions.contains(&at) {
                    *dimension = Dimension { lower: Bound::Constant(1), upper: Bound::Constant(1) };
                } else if self.construct.is_some() && dimension.extent().is_none() {
                    *dimension = Dimension {
                        lower: ask(Intrinsic::Lbound, at),
                        upper: ask(Intrinsic::Ubound, at),
                    };
                }
            }
        }
        let attributes = Attributes {
            unaliased: true,
            distinct: true,
            slice_of: Some(self.array),
            ..Attributes::default()
        };
        let name = if self.construct.is_some() {
            format!("{}_slice", whole.name)
        } else {
            whole.name.clone()
        };
        unit.add_symbol(Symbol { attributes, ..Symbol::local(name, ty, span) })
    }

    fn rename(&self, body: &mut [Stmt], slice: SymbolId, unit: &Unit) {
        for stmt in body {
            stmt.exprs_mut().into_iter().for_each(|expr| self.rename_in(expr, slice, unit));
            if let StmtKind::Work(work) = &mut stmt.kind {
                work.sharing
                    .shared
                    .extend(work.sharing.shared.contains(&self.array).then_some(slice));
            }
            stmt.blocks_mut().into_iter().for_each(|block| self.rename(block, slice, unit));
        }
    }

    fn rename_in(&self, expr: &mut Expr, slice: SymbolId, unit: &Unit) {
        match &mut expr.kind {
            ExprKind::Variable(id) if *id == self.array => {
                *expr = shape::variable(slice, unit, expr.span)
            }
            ExprKind::Index { base, subscripts } if base.as_variable() == Some(self.array) => {
                for &at in &self.dimensions {
                    subscripts[at] = Subscript::Index(Expr::integer(1, Type::INT, expr.span));
                }
            }
            _ => {}
        }
        expr.operands_mut().into_iter().for_each(|operand| self.rename_in(operand, slice, unit));
    }
}

/// The body of the innermost of so many perfectly nested loops.
fn innermost(body: &mut Vec<Stmt>, depth: usize) -> &mut Vec<Stmt> {
    let Some(at) = body.iter().position(|it| !shape::is_remark(it)).filter(|_| depth > 0) else {
        return body;
    };
    let depth = depth - usize::from(matches!(body[at].kind, StmtKind::Loop(_)));
    if body[at].blocks().is_empty() {
        return body;
    }
    innermost(body[at].blocks_mut().swap_remove(0), depth)
}
