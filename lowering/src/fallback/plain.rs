//! The forms that every host compiler is known to get right. Whatever is not listed is not plain.

use std::collections::BTreeSet;

use rex_ir::directives::{
    Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Leaf, Operator,
};
use rex_ir::visit::each_expr;
use rex_ir::{
    Construct, Expr, ExprKind, Indirection, LoopControl, LoopTest, Stmt, StmtKind, SymbolId, Type,
    Unit,
};

use crate::door::forms;
use crate::shape;

/// Each thread has a copy of what a loop reduces, on its stack.
const MAX_REDUCED_BYTES: u64 = 64 << 10;

/// Whether the host has an equivalent for it.
pub fn is_translated(leaf: Leaf) -> bool {
    use Leaf::*;
    is_old(leaf)
        || matches!(leaf, Distribute | Loop | Masked | Scope | Scan | Taskloop)
        || matches!(leaf, Allocate | Assume | Nothing | Unroll)
}

fn is_old(leaf: Leaf) -> bool {
    use Leaf::*;
    matches!(leaf, Parallel | For | Simd | Sections | Section | Single | Workshare | Master)
        || matches!(leaf, Critical | Barrier | Atomic | Flush | Ordered)
        || matches!(leaf, Task | Taskwait | Taskyield | Taskgroup)
}

/// Whether OpenMP 4.0 has the directive as it is spelled.
pub fn is_spelled_plainly(construct: &Construct) -> bool {
    use {ClauseKind as C, Keyword as K};
    let directive = &construct.directive;
    let only = |clause: &Clause<Expr>, allowed: &[Keyword]| {
        clause.arguments.iter().all(|argument| match argument {
            Argument::Keyword(keyword) => allowed.contains(keyword),
            Argument::Item(_) | Argument::Expr(_) | Argument::Operator(_) => true,
            _ => false,
        })
    };
    let ends = &construct.placement.end;
    let is_do = |it: &&LoopControl| it.test == LoopTest::Through;
    let has_no_end = ends.is_empty() && !forms::associated_loops(construct).0.iter().any(is_do);
    let is_plain = |clause: &Clause<Expr>| match clause.kind {
        C::Private
        | C::Firstprivate
        | C::Lastprivate
        | C::Shared
        | C::Reduction
        | C::Linear
        | C::Collapse
        | C::NumThreads
        | C::If
        | C::Final
        | C::Safelen
        | C::Aligned => only(clause, &[]),
        // These belong on an `end` directive, where a construct can have one.
        C::Nowait | C::Copyprivate => {
            only(clause, &[]) && (has_no_end || ends.iter().any(|it| it.contains(clause.span)))
        }
        C::Ordered | C::Untied | C::Mergeable | C::SeqCst => clause.arguments.is_empty(),
        C::Read | C::Write | C::Update | C::Capture => clause.arguments.is_empty(),
        C::Default => only(clause, &[K::Shared, K::None]),
        C::Schedule => only(clause, &[K::Static, K::Dynamic, K::Guided, K::Auto, K::Runtime]),
        C::Depend => directive.has_leaf(Leaf::Task) && only(clause, &[K::In, K::Out, K::Inout]),
        _ => false,
    };
    directive.leaves.iter().all(|&leaf| is_old(leaf)) && directive.clauses.iter().all(is_plain)
}

/// A clause without its modifiers.
pub fn unqualified(clause: &Clause<Expr>) -> Clause<Expr> {
    let before = clause.arguments.operator().map(|operator| match operator {
        Operator::Subtract => Argument::Operator(Operator::Add),
        other => Argument::Operator(other.clone()),
    });
    let (before, main) = (Vec::from_iter(before), clause.arguments.main.clone());
    Clause { arguments: Arguments { before, main, after: Vec::new() }, ..*clause }
}

/// The loops that a directive is associated with.
pub struct Nest<'a> {
    /// From the outermost in.
    pub controls: Vec<&'a LoopControl>,
    /// How many have no code between them.
    pub perfect: usize,
    /// How many the host compiler can share out.
    pub plain: usize,
}

impl<'a> Nest<'a> {
    pub fn of(unit: &Unit, construct: &'a Construct) -> Self {
        let directive = &construct.directive;
        let depth = if forms::has_loops(directive) { forms::collapse(directive) } else { 0 };
        let (mut nest, mut body) =
            (Self { controls: Vec::new(), perfect: 0, plain: 0 }, &construct.body);
        let mut is_alone = true;
        while nest.controls.len() < depth {
            let is_loop = |it: &Stmt| matches!(it.kind, StmtKind::Loop(_));
            let holds_loop =
                |it: &&Stmt| rex_ir::visit::any_stmt(std::slice::from_ref(it), &is_loop);
            let Some(stmt) = body.iter().rfind(holds_loop) else { break };
            is_alone &= body.iter().filter(|it| !shape::is_remark(it)).count() == 1;
            let StmtKind::Loop(each) = &stmt.kind else {
                body = stmt.blocks()[0];
                continue;
            };
            let level = nest.controls.len();
            let place = construct.placement.loops.get(level);
            let is_plain = place.is_some_and(|it| it.is_plain)
                && is_counted_plainly(unit, &each.control)
                && !nest.controls.iter().any(|outer| mentions(stmt, outer.variable));
            nest.perfect += usize::from(is_alone);
            nest.plain += usize::from(is_alone && is_plain && nest.plain == level);
            nest.controls.push(&each.control);
            body = &each.body;
        }
        nest
    }
}

/// Host compilers count in the variable's own type, whatever the test converts it to.
fn is_counted_plainly(unit: &Unit, control: &LoopControl) -> bool {
    let variable = &unit[control.variable];
    let Type::Integer { bytes: 4 | 8, signed } = variable.ty else { return false };
    let is_natural = |bound: &Expr| bound.as_integer().is_some_and(|it| it >= 0);
    let rises = matches!(control.test, LoopTest::Less | LoopTest::LessEqual);
    let compares_alike = match control.limit.ty {
        Type::Integer { signed: false, .. } if signed => rises && is_natural(&control.first),
        Type::Integer { .. } => true,
        _ => false,
    };
    // LLVM's runtime deals out no iteration of an unsigned loop that GCC has counting down.
    control.test != LoopTest::NotEqual
        && compares_alike
        && (signed || rises)
        && can_list(unit, control.variable)
}

/// Whether a clause can make a copy of a variable.
pub fn can_list(unit: &Unit, symbol: SymbolId) -> bool {
    !unit.unlisted.contains(&symbol) && !is_in_place(unit, symbol) && !unit[symbol].may_have_gaps()
}

/// Whether code must work on a variable itself, where it would have a copy. gfortran takes the copy
/// of a polymorphic pointer for an allocatable, and frees its target.
pub fn is_in_place(unit: &Unit, symbol: SymbolId) -> bool {
    let declared = &unit[symbol];
    unit.changed_in_place.contains(&symbol)
        || (declared.attributes.polymorphic && declared.indirection == Indirection::Pointer)
}

/// Whether a loop's bounds name a variable.
fn mentions(stmt: &Stmt, symbol: SymbolId) -> bool {
    let mut found = false;
    for bound in stmt.exprs() {
        each_expr(bound, &mut |part| match &part.kind {
            ExprKind::Text(text) => found |= text.uses.iter().any(|it| it.symbol == symbol),
            _ => found |= part.as_variable() == Some(symbol),
        });
    }
    found
}

/// Whether the host compiler can make a directive's reductions.
pub fn can_reduce(unit: &Unit, directive: &Directive<Expr>) -> bool {
    let mut roots = BTreeSet::new();
    let mut is_plain = |clause: &Clause<Expr>, item: &Expr| {
        let Some(root) = item.root().filter(|&it| roots.insert(it)) else { return false };
        let symbol = &unit[root];
        let adds_truths = matches!(item.ty.element(), Type::Logical { .. })
            && matches!(clause.arguments.operator(), Some(Operator::Add | Operator::Subtract));
        is_whole_or_stretch(item)
            && symbol.indirection != Indirection::Pointer
            && !symbol.attributes.optional
            && can_list(unit, root)
            && !adds_truths
            && !clause.has(Keyword::Inscan)
    };
    let mut clauses = directive.clauses_of(ClauseKind::Reduction);
    clauses.all(|clause| clause.items().all(|item| is_plain(clause, item)))
}

fn is_whole_or_stretch(item: &Expr) -> bool {
    match &item.kind {
        ExprKind::Index { base, .. } => base.ty.rank() == 0 && is_whole_or_stretch(base),
        kind => matches!(kind, ExprKind::Variable(_)),
    }
}

/// A loop gives the same result in order, so less is asked of the host compiler for one.
pub fn reduces_small_variables(unit: &Unit, directive: &Directive<Expr>) -> bool {
    directive.items(ClauseKind::Reduction).all(|item| {
        item.as_variable().is_some()
            && item.ty.size(&unit.records).is_some_and(|bytes| bytes <= MAX_REDUCED_BYTES)
    })
}

/// Whether a lock must stand for the `atomic` constructs among these. `None` if there is none.
pub fn locks_atomics(unit: &Unit, all: &[&Construct]) -> Option<bool> {
    let is_plain = |construct: &Construct| {
        let Some(atomic) = &construct.atomic else { return false };
        let is_direct = match &atomic.target.kind {
            ExprKind::Variable(symbol) => unit[*symbol].indirection != Indirection::Allocatable,
            ExprKind::Member { base, field } => {
                unit.field(base, *field).is_none_or(|it| it.indirection != Indirection::Allocatable)
            }
            _ => true,
        };
        is_direct
            && atomic.is_plain
            && construct.directive.clause(ClauseKind::Compare).is_none()
            && !matches!(atomic.target.ty, Type::Complex { .. })
            && atomic.target.ty.is_scalar()
    };
    let atomics = all.iter().filter(|it| it.directive.has_leaf(Leaf::Atomic));
    atomics.map(|it| !is_plain(it)).max()
}
