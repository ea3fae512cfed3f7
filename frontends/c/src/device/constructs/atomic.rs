//! The statement forms of `atomic` (OpenMP 5.2, 4.3.1.3).

use rex_ir::omp::ClauseKind;
use rex_ir::{Atomic, AtomicOperation, AtomicOperator, Captured, Code, Diagnostic, Expr, Type};

use crate::ast::{Binary, NodeId, NodeKind, Shape, Unary};
use crate::device::analysis::uses::Context;
use crate::device::{Builder, Outcome};
use crate::sites::Syntax;

/// An atomic statement, matched and not yet built.
#[derive(Clone, Copy)]
struct Form {
    target: NodeId,
    change: Change,
    capture: Option<(NodeId, Captured)>,
    outcome: Option<NodeId>,
}

#[derive(Clone, Copy)]
enum Change {
    None,
    Write(NodeId),
    Step { by: i8, prefix: bool },
    Update { operator: AtomicOperator, operand: NodeId, reversed: bool },
    Exchange { expected: NodeId, desired: NodeId },
}

impl Form {
    fn new(target: NodeId, change: Change) -> Self {
        Self { target, change, capture: None, outcome: None }
    }

    fn capturing(self, into: NodeId, which: Captured) -> Self {
        Self { capture: Some((into, which)), ..self }
    }
}

impl Builder<'_> {
    pub fn atomic(&mut self, directive: &Syntax, statement: NodeId) -> Outcome<Atomic> {
        let has = |kind| directive.clause(kind).is_some();
        let single = self.unbraced(statement);
        let (form, example) = match (has(ClauseKind::Compare), has(ClauseKind::Capture)) {
            _ if has(ClauseKind::Read) => {
                let read = |(into, target)| {
                    Form::new(target, Change::None).capturing(into, Captured::Before)
                };
                (self.assignment(single).map(read), "v = x;")
            }
            _ if has(ClauseKind::Write) => (self.write(single), "x = expr;"),
            (false, false) => (self.update(single), "x += expr;"),
            (false, true) => (self.captured_update(single), "v = x += expr;"),
            (true, false) => (self.comparison(single), "if (x < expr) { x = expr; }"),
            (true, true) => (self.captured_comparison(single), "{ v = x; if (x == e) { x = d; } }"),
        };
        let form = form.ok_or_else(|| {
            let message = "this statement does not have a form that its `atomic` directive allows";
            Diagnostic::error(Code::Structure, self.span(statement), message)
                .help(format!("one such form is `{example}`"))
        })?;
        // Only a capture may have braces.
        let is_plain = single == statement && self.ast[single].kind != NodeKind::Parentheses;
        self.build_atomic(form, is_plain)
    }

    fn build_atomic(&mut self, form: Form, is_plain: bool) -> Outcome<Atomic> {
        let ast = self.ast;
        let target = ast.bare(form.target);
        let is_bit_field = ast[target].decl.is_some_and(|decl| ast[decl].bit_field);
        if is_bit_field
            || !(ast.shape(target).is_arithmetic()
                || matches!(ast.shape(target), Shape::Pointer(_)))
        {
            let message = "the device has no atomic operations on a bit-field or on this type";
            return Err(self
                .unsupported(ast[target].tokens.start, message)
                .help("use a `critical` construct, or a variable of a plain arithmetic type"));
        }
        let reads = matches!(form.change, Change::None);
        let mut value = |node: NodeId| {
            let written = Some(ast.written(node)).filter(|&it| ast.shape(it).is_arithmetic());
            self.expression(written.unwrap_or(node), Context::COPIED)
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
                operand: Expr::integer(1, Type::INT, self.span(target)),
                reversed: false,
            },
        };
        let mut place = |node| self.expression(ast.bare(node), Context::WRITTEN);
        let capture = form.capture.map(|(into, which)| Ok((place(into)?, which))).transpose()?;
        let outcome = form.outcome.map(place).transpose()?;
        // Even a read must see other threads' stores, so no read-only load may serve it.
        let context = if reads { Context::ESCAPES } else { Context::ATOMIC };
        Ok(Atomic {
            target: self.expression(target, context)?,
            operation,
            capture,
            outcome,
            is_plain,
        })
    }

    fn same(&self, a: NodeId, b: NodeId) -> bool {
        self.text.same(&self.ast[self.ast.bare(a)].tokens, &self.ast[self.ast.bare(b)].tokens)
    }

    fn assignment(&self, node: NodeId) -> Option<(NodeId, NodeId)> {
        match self.ast.parts(self.unbraced(node)) {
            (NodeKind::Assign(None), &[target, value]) => Some((target, value)),
            _ => None,
        }
    }

    fn write(&self, node: NodeId) -> Option<Form> {
        self.assignment(node).map(|(target, value)| Form::new(target, Change::Write(value)))
    }

    fn update(&self, node: NodeId) -> Option<Form> {
        let (target, operator, operand, reversed) = match self.ast.parts(node) {
            (NodeKind::Unary(Unary::Step { by, prefix }), &[target]) => {
                return Some(Form::new(target, Change::Step { by, prefix }));
            }
            (NodeKind::Assign(Some(operator)), &[target, operand]) => {
                (target, operator, operand, false)
            }
            (NodeKind::Assign(None), &[target, value]) => match self.ast.parts(value) {
                (NodeKind::Binary(operator), &[own, operand]) if self.same(own, target) => {
                    (target, operator, operand, false)
                }
                (NodeKind::Binary(operator), &[operand, own]) if self.same(own, target) => {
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

    fn captured_update(&self, node: NodeId) -> Option<Form> {
        if self.ast[node].kind == NodeKind::Compound {
            return self.captured_block(node, |it| self.update(it).or_else(|| self.write(it)));
        }
        let (into, value) = self.assignment(node)?;
        let form = self.update(value)?;
        let is_postfix = matches!(form.change, Change::Step { prefix: false, .. });
        Some(form.capturing(into, if is_postfix { Captured::Before } else { Captured::After }))
    }

    /// `{ v = x; change }` or `{ change; v = x; }`.
    fn captured_block(
        &self,
        block: NodeId,
        change: impl Fn(NodeId) -> Option<Form>,
    ) -> Option<Form> {
        let &[first, second] = &self.ast[block].children[..] else { return None };
        let attempt = |read, changed, which| {
            let ((into, source), form) = (self.assignment(read)?, change(changed)?);
            self.same(source, form.target).then(|| form.capturing(into, which))
        };
        attempt(first, second, Captured::Before).or_else(|| attempt(second, first, Captured::After))
    }

    fn comparison(&self, node: NodeId) -> Option<Form> {
        if let (NodeKind::If, &[condition, then]) = self.ast.parts(node) {
            return self.conditional_store(condition, self.assignment(then)?);
        }
        let (target, value) = self.assignment(node)?;
        let (NodeKind::Conditional, &[condition, new, old]) = self.ast.parts(value) else {
            return None;
        };
        self.conditional_store(condition, (target, new)).filter(|_| self.same(old, target))
    }

    fn conditional_store(
        &self,
        condition: NodeId,
        (target, new): (NodeId, NodeId),
    ) -> Option<Form> {
        let (NodeKind::Binary(operator), &[left, right]) = self.ast.parts(condition) else {
            return None;
        };
        let own_first = self.same(left, target);
        let other =
            if own_first { right } else { Some(left).filter(|_| self.same(right, target))? };
        let change = match operator {
            Binary::Equal => Change::Exchange { expected: other, desired: new },
            Binary::Less | Binary::Greater if self.same(other, new) => {
                let raises = (operator == Binary::Less) == own_first;
                let operator = if raises { AtomicOperator::Max } else { AtomicOperator::Min };
                Change::Update { operator, operand: new, reversed: false }
            }
            _ => return None,
        };
        Some(Form::new(target, change))
    }

    fn captured_comparison(&self, node: NodeId) -> Option<Form> {
        match self.ast.parts(node) {
            (NodeKind::If, &[condition, ..]) => {
                self.exchange(node, condition).filter(|it| it.capture.is_some())
            }
            (NodeKind::Compound, &[first, second]) => {
                self.captured_block(node, |it| self.comparison(it)).or_else(|| {
                    // `{ r = x == e; if (r) { x = d; } else { v = x; } }`
                    let (outcome, condition) = self.assignment(first)?;
                    let tested = *self.ast[second].children.first()?;
                    let form =
                        self.exchange(second, condition).filter(|_| self.same(tested, outcome))?;
                    Some(Form { outcome: Some(outcome), ..form })
                })
            }
            _ => {
                let (into, value) = self.assignment(node)?;
                Some(self.comparison(value)?.capturing(into, Captured::After))
            }
        }
    }

    /// `if (…) { x = d; }` with an optional `else { v = x; }`, under the condition `x == e`.
    fn exchange(&self, statement: NodeId, condition: NodeId) -> Option<Form> {
        let (NodeKind::If, &[_, then, ref otherwise @ ..]) = self.ast.parts(statement) else {
            return None;
        };
        let form = self.conditional_store(condition, self.assignment(then)?)?;
        let form = Some(form).filter(|form| matches!(form.change, Change::Exchange { .. }))?;
        let Some(&otherwise) = otherwise.first() else { return Some(form) };
        let (into, source) = self.assignment(otherwise)?;
        self.same(source, form.target).then(|| form.capturing(into, Captured::OnFailure))
    }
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
