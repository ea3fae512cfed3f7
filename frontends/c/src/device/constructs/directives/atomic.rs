//! The statement forms of `atomic` (OpenMP 5.2, 4.3.1.3).

use rex_ir::directives::ClauseKind;
use rex_ir::{Atomic, AtomicOperation, AtomicOperator, Captured, Code, Diagnostic, Expr, Type};

use crate::ast::{Binary, NodeId, NodeKind, Shape, Unary};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::analysis::uses::Context;
use crate::device::queries::Tree;
use crate::sites::Syntax;

/// An atomic statement, matched and not yet built.
#[derive(Clone, Copy)]
pub struct Form {
    pub target: NodeId,
    pub change: Change,
    capture: Option<(NodeId, Captured)>,
    outcome: Option<NodeId>,
}

#[derive(Clone, Copy)]
pub enum Change {
    None,
    Write(NodeId),
    Step { by: i8, prefix: bool },
    Update { operator: AtomicOperator, operand: NodeId, reversed: bool },
    Exchange { expected: NodeId, desired: NodeId },
}

impl Form {
    pub fn new(target: NodeId, change: Change) -> Self {
        Self { target, change, capture: None, outcome: None }
    }

    fn capturing(self, into: NodeId, which: Captured) -> Self {
        Self { capture: Some((into, which)), ..self }
    }
}

pub fn atomic(adapter: &mut Adapter, directive: &Syntax, statement: NodeId) -> Outcome<Atomic> {
    let tree = adapter.tree;
    let has = |kind| directive.clause(kind).is_some();
    let single = tree.unbraced(statement);
    let (form, example) = match (has(ClauseKind::Compare), has(ClauseKind::Capture)) {
        _ if has(ClauseKind::Read) => {
            let read =
                |(into, target)| Form::new(target, Change::None).capturing(into, Captured::Before);
            (assignment(tree, single).map(read), "v = x;")
        }
        _ if has(ClauseKind::Write) => (write(tree, single), "x = expr;"),
        (false, false) => (update(tree, single), "x += expr;"),
        (false, true) => (captured_update(tree, single), "v = x += expr;"),
        (true, false) => (comparison(tree, single), "if (x < expr) { x = expr; }"),
        (true, true) => (captured_comparison(tree, single), "{ v = x; if (x == e) { x = d; } }"),
    };
    let form = form.ok_or_else(|| {
        let message = "this statement does not have a form that its `atomic` directive allows";
        Diagnostic::error(Code::Structure, tree.span(statement), message)
            .help(format!("one such form is `{example}`"))
    })?;
    // Only a capture may have braces.
    let is_plain = single == statement && tree.ast[single].kind != NodeKind::Parentheses;
    build_atomic(adapter, form, is_plain)
}

pub fn build_atomic(adapter: &mut Adapter, form: Form, is_plain: bool) -> Outcome<Atomic> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let target = ast.bare(form.target);
    let is_bit_field = ast[target].decl.is_some_and(|decl| ast[decl].bit_field);
    if is_bit_field
        || !(ast.shape(target).is_arithmetic() || matches!(ast.shape(target), Shape::Pointer(_)))
    {
        let message = "the device has no atomic operations on a bit-field or on this type";
        return Err(tree
            .unsupported(ast[target].tokens.start, message)
            .help("use a variable of a plain arithmetic type, or OpenMP's `critical`"));
    }
    let reads = matches!(form.change, Change::None);
    let mut value = |node: NodeId| {
        let written = Some(ast.written(node)).filter(|&it| ast.shape(it).is_arithmetic());
        adapter.expression(written.unwrap_or(node), Context::COPIED)
    };
    let operation = match form.change {
        Change::None => AtomicOperation::Read,
        Change::Write(new) => AtomicOperation::Write(value(new)?),
        Change::Update { operator, operand, reversed } => {
            AtomicOperation::Update { operator, operand: value(operand)?, reversed }
        }
        Change::Exchange { expected, desired } => {
            AtomicOperation::Exchange { expected: value(expected)?, desired: value(desired)? }
        }
        Change::Step { by, .. } => AtomicOperation::Update {
            operator: if by > 0 { AtomicOperator::Add } else { AtomicOperator::Subtract },
            operand: Expr::integer(1, Type::INT, tree.span(target)),
            reversed: false,
        },
    };
    let mut place = |node| adapter.expression(ast.bare(node), Context::WRITTEN);
    let capture = form.capture.map(|(into, which)| Ok((place(into)?, which))).transpose()?;
    let outcome = form.outcome.map(place).transpose()?;
    // Even a read must see other threads' stores, so no read-only load may serve it.
    let context = if reads { Context::ESCAPES } else { Context::ATOMIC };
    Ok(Atomic {
        target: adapter.expression(target, context)?,
        operation,
        capture,
        outcome,
        is_plain,
    })
}

pub fn same(tree: &Tree, a: NodeId, b: NodeId) -> bool {
    tree.text.same(&tree.ast[tree.ast.bare(a)].tokens, &tree.ast[tree.ast.bare(b)].tokens)
}

pub fn assignment(tree: &Tree, node: NodeId) -> Option<(NodeId, NodeId)> {
    match tree.ast.parts(tree.unbraced(node)) {
        (NodeKind::Assign(None), &[target, value]) => Some((target, value)),
        _ => None,
    }
}

fn write(tree: &Tree, node: NodeId) -> Option<Form> {
    assignment(tree, node).map(|(target, value)| Form::new(target, Change::Write(value)))
}

pub fn update(tree: &Tree, node: NodeId) -> Option<Form> {
    let (target, operator, operand, reversed) = match tree.ast.parts(node) {
        (NodeKind::Unary(Unary::Step { by, prefix }), &[target]) => {
            return Some(Form::new(target, Change::Step { by, prefix }));
        }
        (NodeKind::Assign(Some(operator)), &[target, operand]) => {
            (target, operator, operand, false)
        }
        (NodeKind::Assign(None), &[target, value]) => match tree.ast.parts(value) {
            (NodeKind::Binary(operator), &[own, operand]) if same(tree, own, target) => {
                (target, operator, operand, false)
            }
            (NodeKind::Binary(operator), &[operand, own]) if same(tree, own, target) => {
                (target, operator, operand, true)
            }
            _ => return None,
        },
        _ => return None,
    };
    Some(Form::new(
        target,
        Change::Update { operator: atomic_operator(operator)?, operand, reversed },
    ))
}

fn captured_update(tree: &Tree, node: NodeId) -> Option<Form> {
    if tree.ast[node].kind == NodeKind::Compound {
        return captured_block(tree, node, |it| update(tree, it).or_else(|| write(tree, it)));
    }
    let (into, value) = assignment(tree, node)?;
    let form = update(tree, value)?;
    let is_postfix = matches!(form.change, Change::Step { prefix: false, .. });
    Some(form.capturing(into, if is_postfix { Captured::Before } else { Captured::After }))
}

/// `{ v = x; change }` or `{ change; v = x; }`.
fn captured_block(
    tree: &Tree,
    block: NodeId,
    change: impl Fn(NodeId) -> Option<Form>,
) -> Option<Form> {
    let &[first, second] = &tree.ast[block].children[..] else { return None };
    let attempt = |read, changed, which| {
        let ((into, source), form) = (assignment(tree, read)?, change(changed)?);
        same(tree, source, form.target).then(|| form.capturing(into, which))
    };
    attempt(first, second, Captured::Before).or_else(|| attempt(second, first, Captured::After))
}

pub fn comparison(tree: &Tree, node: NodeId) -> Option<Form> {
    if let (NodeKind::If, &[condition, then]) = tree.ast.parts(node) {
        return conditional_store(tree, condition, assignment(tree, then)?);
    }
    let (target, value) = assignment(tree, node)?;
    let (NodeKind::Conditional, &[condition, new, old]) = tree.ast.parts(value) else {
        return None;
    };
    conditional_store(tree, condition, (target, new)).filter(|_| same(tree, old, target))
}

pub fn conditional_store(
    tree: &Tree,
    condition: NodeId,
    (target, new): (NodeId, NodeId),
) -> Option<Form> {
    let (NodeKind::Binary(operator), &[left, right]) = tree.ast.parts(condition) else {
        return None;
    };
    let own_first = same(tree, left, target);
    let other = if own_first { right } else { Some(left).filter(|_| same(tree, right, target))? };
    let change = match operator {
        Binary::Equal => Change::Exchange { expected: other, desired: new },
        Binary::Less | Binary::Greater if same(tree, other, new) => {
            let raises = (operator == Binary::Less) == own_first;
            let operator = if raises { AtomicOperator::Max } else { AtomicOperator::Min };
            Change::Update { operator, operand: new, reversed: false }
        }
        _ => return None,
    };
    Some(Form::new(target, change))
}

fn captured_comparison(tree: &Tree, node: NodeId) -> Option<Form> {
    match tree.ast.parts(node) {
        (NodeKind::If, &[condition, ..]) => {
            exchange(tree, node, condition).filter(|it| it.capture.is_some())
        }
        (NodeKind::Compound, &[first, second]) => {
            captured_block(tree, node, |it| comparison(tree, it)).or_else(|| {
                // `{ r = x == e; if (r) { x = d; } else { v = x; } }`
                let (outcome, condition) = assignment(tree, first)?;
                let tested = *tree.ast[second].children.first()?;
                let form =
                    exchange(tree, second, condition).filter(|_| same(tree, tested, outcome))?;
                Some(Form { outcome: Some(outcome), ..form })
            })
        }
        _ => {
            let (into, value) = assignment(tree, node)?;
            Some(comparison(tree, value)?.capturing(into, Captured::After))
        }
    }
}

/// `if (…) { x = d; }` with an optional `else { v = x; }`, under the condition `x == e`.
fn exchange(tree: &Tree, statement: NodeId, condition: NodeId) -> Option<Form> {
    let (NodeKind::If, &[_, then, ref otherwise @ ..]) = tree.ast.parts(statement) else {
        return None;
    };
    let form = conditional_store(tree, condition, assignment(tree, then)?)?;
    let form = Some(form).filter(|form| matches!(form.change, Change::Exchange { .. }))?;
    let Some(&otherwise) = otherwise.first() else { return Some(form) };
    let (into, source) = assignment(tree, otherwise)?;
    same(tree, source, form.target).then(|| form.capturing(into, Captured::OnFailure))
}

fn atomic_operator(operator: Binary) -> Option<AtomicOperator> {
    Some(match operator {
        Binary::Add => AtomicOperator::Add,
        Binary::Subtract => AtomicOperator::Subtract,
        Binary::Multiply => AtomicOperator::Multiply,
        Binary::Divide => AtomicOperator::Divide,
        Binary::BitAnd => AtomicOperator::BitAnd,
        Binary::BitOr => AtomicOperator::BitOr,
        Binary::BitXor => AtomicOperator::BitXor,
        Binary::ShiftLeft => AtomicOperator::ShiftLeft,
        Binary::ShiftRight => AtomicOperator::ShiftRight,
        _ => return None,
    })
}
