//! Statements that only update a variable, outside any `atomic` construct.

use rex_ir::{Atomic, AtomicOperator};

use crate::ast::{Binary, NodeId, NodeKind};
use crate::device::adapt::{Adapter, Draft};
use crate::device::constructs::directives::atomic::{self, Change, Form, assignment, same};
use crate::device::queries::Tree;

/// What each of some statements does, if all are updates that an atomic operation does exactly.
pub fn as_atomics(adapter: &mut Adapter, statements: &[NodeId]) -> Option<Vec<Atomic>> {
    let tree = adapter.tree;
    let each = statements.iter().map(|&node| match tree.ast[node].kind {
        NodeKind::Compound => as_atomics(adapter, &tree.ast[node].children),
        _ => {
            let is_integer = |form: &Form| tree.ast.shape(tree.ast.bare(form.target)).is_integer();
            let form = exact(tree, node).or_else(|| choice(tree, node).filter(is_integer))?;
            Some(vec![atomic::build_atomic(adapter, form, false).ok()?])
        }
    });
    Some(each.collect::<Option<Vec<_>>>()?.concat())
}

/// Notes the uses by which some statements only update a variable, or an element of an array.
pub fn note(tree: &Tree, statements: &[NodeId], draft: &mut Draft) {
    let ast = tree.ast;
    for &node in statements {
        let found = [exact, choice, chain, logical].into_iter().find_map(|form| form(tree, node));
        if let Some(form) = found {
            note_one(tree, node, form, draft);
            continue;
        }
        let children = &ast[node].children[..];
        let inner = match (ast[node].kind, children) {
            (NodeKind::Compound, _) => children,
            (NodeKind::Do, [_, ..]) => &children[..1],
            // In C++, a declaration or a statement may come before the condition.
            (NodeKind::If, [_, _, _]) if tree.is(ast[children[2]].tokens.start - 1, "else") => {
                &children[1..]
            }
            (
                NodeKind::If
                | NodeKind::For
                | NodeKind::RangeFor
                | NodeKind::While
                | NodeKind::Switch
                | NodeKind::Case
                | NodeKind::Default
                | NodeKind::Label,
                [_, ..],
            ) => &children[children.len() - 1..],
            _ => &[],
        };
        note(tree, inner, draft);
    }
}

fn note_one(tree: &Tree, statement: NodeId, form: Form, draft: &mut Draft) {
    let ast = tree.ast;
    let (combiner, operand) = match form.change {
        Change::Step { .. } => (Some(AtomicOperator::Add), None),
        Change::Update { operator, operand, reversed } => {
            (operator.combiner(reversed), Some(operand))
        }
        _ => (None, None),
    };
    let kind = ast[ast.bare(form.target)].kind;
    let is_target = |&it: &NodeId| ast[it].kind == kind && same(tree, it, form.target);
    let in_operand = operand.is_some_and(|it| ast.descendants(it).any(|it| is_target(&it)));
    // Each step of an integer's sum of reals drops a fraction.
    let is_integer = |it: NodeId| ast.shape(ast.bare(it)).is_integer();
    let truncates = is_integer(form.target) && operand.is_some_and(|it| !is_integer(it));
    let Some(combiner) =
        combiner.filter(|_| !in_operand && (kind == NodeKind::Subscript || !truncates))
    else {
        return;
    };
    for mut array in ast.descendants(statement).filter(is_target) {
        while let (NodeKind::Subscript, &[base, _]) = ast.parts(array) {
            array = base;
        }
        let uses = draft.names.iter().filter(|(name, _)| *name == ast.bare(array));
        draft.summary.updates.extend(uses.map(|&(_, used)| (used, combiner)));
    }
}

fn extreme(target: NodeId, operator: AtomicOperator, operand: NodeId) -> Form {
    Form::new(target, Change::Update { operator, operand, reversed: false })
}

fn exact(tree: &Tree, node: NodeId) -> Option<Form> {
    let compares = || {
        let form = atomic::comparison(tree, node)?;
        matches!(form.change, Change::Update { .. }).then_some(form)
    };
    atomic::update(tree, node).or_else(compares).or_else(|| call(tree, node))
}

/// `x = fmax(x, e)`, and `x = std::max(x, e)`.
fn call(tree: &Tree, node: NodeId) -> Option<Form> {
    let (ast, (target, value)) = (tree.ast, assignment(tree, node)?);
    let call = Some(ast.bare(value)).filter(|&it| ast[it].kind == NodeKind::Call)?;
    let callee = ast[call].decl.map(|it| &ast[it]).filter(|it| it.at.is_none())?;
    let &[first, second] = &ast.arguments(call)[..] else { return None };
    let is_first = same(tree, first, target);
    let operand =
        if is_first { second } else { Some(first).filter(|_| same(tree, second, target))? };
    let is_integer = ast.shape(ast.bare(target)).is_integer();
    let keeps_type = ast.same_type(ast[call].ty, ast[ast.bare(target)].ty);
    let operator = match &callee.name[..] {
        "fmax" if !is_integer => AtomicOperator::MaxNumber,
        "fmin" if !is_integer => AtomicOperator::MinNumber,
        "fmaxf" if keeps_type => AtomicOperator::MaxNumber,
        "fminf" if keeps_type => AtomicOperator::MinNumber,
        "max" if is_first || is_integer => AtomicOperator::Max,
        "min" if is_first || is_integer => AtomicOperator::Min,
        _ => return None,
    };
    // `std::max<int>` converts its arguments first.
    let converts = !callee.name.starts_with('f')
        && [operand, call].iter().any(|&it| ast.shape(ast.bare(it)) != ast.shape(ast.bare(target)));
    (!converts).then(|| extreme(target, operator, operand))
}

/// `x = x > e ? x : e`, which differs from the standard's form if `e` is a NaN.
fn choice(tree: &Tree, node: NodeId) -> Option<Form> {
    let (target, value) = assignment(tree, node)?;
    let (NodeKind::Conditional, &[condition, old, new]) = tree.ast.parts(value) else {
        return None;
    };
    let form = atomic::conditional_store(tree, condition, (target, new))?;
    let operator = match form.change {
        Change::Update { operator: AtomicOperator::Max, .. } => AtomicOperator::Min,
        Change::Update { operator: AtomicOperator::Min, .. } => AtomicOperator::Max,
        _ => return None,
    };
    same(tree, old, target).then(|| extreme(target, operator, new))
}

/// `x = x + a - b`. It has no single operand, so the target must stand nowhere else.
fn chain(tree: &Tree, node: NodeId) -> Option<Form> {
    let (ast, (target, value)) = (tree.ast, assignment(tree, node)?);
    let mut first = value;
    while let (NodeKind::Binary(Binary::Add | Binary::Subtract), &[left, _]) = ast.parts(first) {
        first = left;
    }
    let kind = ast[ast.bare(target)].kind;
    let is_target = |&it: &NodeId| ast[it].kind == kind && same(tree, it, target);
    let is_integer = |it: NodeId| ast.shape(ast.bare(it)).is_integer();
    if kind != NodeKind::Subscript && is_integer(target) && !is_integer(value) {
        return None;
    }
    (same(tree, first, target) && ast.descendants(value).filter(is_target).count() == 1)
        .then(|| Form::new(target, Change::Step { by: 1, prefix: true }))
}

/// `x = x || e` and `x = x && e` for a variable, where it does not matter whether `e` is evaluated.
fn logical(tree: &Tree, node: NodeId) -> Option<Form> {
    let (ast, (target, value)) = (tree.ast, assignment(tree, node)?);
    let (operator, own, operand) = match ast.parts(value) {
        (NodeKind::Binary(Binary::Or), &[own, operand]) => (AtomicOperator::Or, own, operand),
        (NodeKind::Binary(Binary::And), &[own, operand]) => (AtomicOperator::And, own, operand),
        _ => return None,
    };
    let is_variable = ast[ast.bare(target)].kind != NodeKind::Subscript;
    (is_variable && same(tree, own, target) && tree.is_harmless(operand))
        .then(|| extreme(target, operator, operand))
}
