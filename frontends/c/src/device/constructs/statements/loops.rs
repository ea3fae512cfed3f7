//! `for` loops that lowering must see.

use rex_ir::{Expr, ExprKind, Loop, LoopControl, Span, Stmt, StmtKind, Type, UnaryOp};

use super::iterators;
use crate::ast::{NodeId, NodeKind, Shape};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::analysis::loop_forms::{self, Canonical, Step};
use crate::device::analysis::uses::Context;
use crate::device::constructs::{Statements, statements};
use crate::preprocess::lexer::Kind;

/// How a counted loop starts each pass.
pub struct Opening {
    pub control: LoopControl,
    /// What comes before the user's statements.
    pub bindings: Vec<Stmt>,
    pub body: NodeId,
}

impl Statements<'_, '_> {
    /// A loop that a directive is associated with, and `more` loops inside it.
    pub fn associated_loop(&mut self, id: NodeId, more: usize) -> Outcome<Vec<Stmt>> {
        let (tree, ast) = (self.tree, self.tree.ast);
        if tree.site_of(id).is_some() {
            return self.body(id);
        }
        let Opening { control, bindings, body } = match iterators::indexed_loop(self.adapter, id)? {
            Some(opening) => opening,
            None => {
                let form = loop_forms::canonical(tree, id)?;
                Opening {
                    control: control(self.adapter, &form)?,
                    bindings: Vec::new(),
                    body: form.body,
                }
            }
        };
        let outer = tree.unbraced(body);
        let could_join = |inner: &NodeId| {
            *inner == outer
                && tree.text.unroll_hint(ast[*inner].tokens.start).is_none()
                && loop_forms::canonical(tree, *inner).is_ok_and(|it| {
                    loop_forms::is_countable(tree, &it)
                        && tree
                            .exits(it.body)
                            .iter()
                            .all(|&jump| ast[jump].kind == NodeKind::Continue)
                })
        };
        let inner = loop_forms::inner_loop(tree, body)
            .filter(|inner| more > 0 || (bindings.is_empty() && could_join(inner)));
        let body = self.in_loop(|this| match inner {
            None => this.body(body),
            Some(inner) if inner == outer => this.associated_loop(inner, more.saturating_sub(1)),
            Some(inner) => {
                let siblings = &ast[outer].children;
                let place =
                    siblings.iter().position(|&it| this.tree.unbraced(it) == inner).unwrap_or(0);
                let before = this.sequence(&siblings[..place], true)?;
                let nest = this.associated_loop(inner, more - 1)?;
                Ok([before, nest, this.sequence(&siblings[place + 1..], true)?].concat())
            }
        })?;
        let body = [bindings, body].concat();
        let mut statements = Vec::new();
        statements::comments(tree, ast[id].tokens.start, &mut statements);
        let nest = Stmt::new(StmtKind::Loop(Box::new(Loop::new(control, body))), tree.span(id));
        Ok(with_comments_inside(nest, statements))
    }

    /// A loop that holds a directive or a jump, and that no directive is associated with.
    pub fn sequential_for(&mut self, id: NodeId) -> Outcome<StmtKind> {
        let tree = self.tree;
        if loop_forms::has_fixed_range(tree, id)
            && let Some(Opening { control, bindings, body }) =
                iterators::indexed_loop(self.adapter, id)?
        {
            let body = [bindings, self.in_loop(|this| this.branch(body))?].concat();
            return Ok(StmtKind::Loop(Box::new(Loop::new(control, body))));
        }
        let form = match self.opens_loops {
            true => loop_forms::undisturbed(tree, id),
            false => loop_forms::canonical(tree, id)
                .ok()
                .filter(|form| form.declares && loop_forms::is_countable(tree, form)),
        };
        if let Some(form) = form {
            let control = control(self.adapter, &form)?;
            let body = self.in_loop(|this| this.branch(form.body))?;
            return Ok(StmtKind::Loop(Box::new(Loop::new(control, body))));
        }
        let at = tree.ast[id].tokens.start;
        let header = loop_forms::header(tree, id).ok_or_else(|| {
            tree.unsupported(at, "rex cannot translate a declaration in this loop's condition")
                .help("declare the variable in the loop's body, and leave with `break`")
        })?;
        let mut statements = self.sequence(header.start.as_slice(), true)?;
        let repeat = StmtKind::While {
            condition: header.test.map(|test| self.condition(test)).transpose()?,
            test_first: true,
            advance: header.advance.map(|advance| self.condition(advance)).transpose()?,
            body: self.in_loop(|this| this.branch(header.body))?,
        };
        statements.push(Stmt::new(repeat, tree.span(id)));
        Ok(StmtKind::Block(statements))
    }
}

/// Comments before a loop go to the top of its body, so that a nest stays perfect.
fn with_comments_inside(mut nest: Stmt, comments: Vec<Stmt>) -> Vec<Stmt> {
    let mut body = nest.blocks_mut().pop();
    while let Some(statements) = body {
        if !matches!(&statements[..], [Stmt { kind: StmtKind::Loop(_), .. }]) {
            statements.splice(..0, comments);
            break;
        }
        body = statements[0].blocks_mut().pop();
    }
    vec![nest]
}

fn control(adapter: &mut Adapter, form: &Canonical) -> Outcome<LoopControl> {
    let at = adapter.tree.ast[form.first].tokens.start;
    let variable = match adapter.use_variable(form.variable, at)? {
        Some(symbol) => symbol,
        None => adapter.device_symbol(form.variable, at)?,
    };
    let step = step(adapter, form.step, adapter.tree.span(form.limit))?;
    let (first, limit) = (bound(adapter, form.first)?, bound(adapter, form.limit)?);
    Ok(LoopControl { variable, declares: form.declares, first, test: form.test, limit, step })
}

pub fn step(adapter: &mut Adapter, step: Step, span: Span) -> Outcome<Expr> {
    Ok(match step {
        Step::By(amount) => Expr::integer(amount.into(), Type::INT, span),
        Step::Add(amount) => folded(adapter, amount)?,
        Step::Subtract(amount) => negated(folded(adapter, amount)?),
    })
}

/// A bound keeps the names that the user gave to constants.
fn bound(adapter: &mut Adapter, node: NodeId) -> Outcome<Expr> {
    let tree = adapter.tree;
    let is_pointer = matches!(tree.ast.shape(node), Shape::Pointer(_));
    let is_whole = tree.ast.shape(tree.ast.written(node)).is_integer();
    let node = if is_whole && !is_pointer { tree.ast.written(node) } else { node };
    let tokens = tree.balanced(node);
    let is_named = |at: usize| {
        tree.text.tokens[at].kind == Kind::Name || tree.text.tokens[at].expansion.is_some()
    };
    if !tokens.clone().any(is_named) {
        return folded(adapter, node);
    }
    let spelling = Some(tree.text.host(&tokens));
    Ok(Expr { spelling, ..adapter.expression(node, Context::COPIED)? })
}

fn folded(adapter: &mut Adapter, node: NodeId) -> Outcome<Expr> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let node = Some(ast.written(node)).filter(|&it| ast.shape(it).is_integer()).unwrap_or(node);
    match ast[node].value {
        Some(value) => {
            Ok(Expr::integer(value, adapter.tables.ty(tree, ast[node].ty), tree.span(node)))
        }
        None => {
            let spelling = Some(tree.text.host(&tree.balanced(node)));
            Ok(Expr { spelling, ..adapter.expression(node, Context::COPIED)? })
        }
    }
}

/// The amount may be unsigned, so it is widened first.
fn negated(amount: Expr) -> Expr {
    let span = amount.span;
    if let Some(value) = amount.as_integer() {
        let ty = if i32::try_from(value).is_ok() { Type::INT } else { Type::LONG };
        return Expr::integer(-value, ty, span);
    }
    let spelling = amount.spelling.as_ref().map(|text| format!("-(long)({text})"));
    let wide = Expr::new(ExprKind::Convert(Box::new(amount)), Type::LONG, span);
    Expr {
        spelling,
        ..Expr::new(ExprKind::Unary(UnaryOp::Negate, Box::new(wide)), Type::LONG, span)
    }
}
