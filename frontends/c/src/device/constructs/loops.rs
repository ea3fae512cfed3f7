//! `for` loops, and OpenMP's canonical form of them (OpenMP 5.2, 4.4.1).

use rex_ir::omp::Association;
use rex_ir::{
    Access, Code, Diagnostic, Expr, ExprKind, Loop, LoopControl, LoopTest, Span, Stmt, StmtKind,
    Type, UnaryOp,
};

use crate::ast::{Binary, DeclId, NodeId, NodeKind, Shape, Unary};
use crate::device::analysis::uses::{self, Context};
use crate::device::{Builder, Outcome};
use crate::preprocess::lexer::{Kind, closing};

/// The parts of a `for` statement.
pub struct Header {
    pub start: Option<NodeId>,
    pub test: Option<NodeId>,
    pub advance: Option<NodeId>,
    pub body: NodeId,
}

/// How a counted loop starts each pass.
pub struct Opening {
    pub control: LoopControl,
    /// What comes before the user's statements.
    pub bindings: Vec<Stmt>,
    pub body: NodeId,
}

pub struct Canonical {
    pub variable: DeclId,
    declares: bool,
    first: NodeId,
    test: LoopTest,
    limit: NodeId,
    step: Step,
    pub body: NodeId,
}

#[derive(Clone, Copy)]
pub enum Step {
    By(i8),
    Add(NodeId),
    Subtract(NodeId),
}

impl Step {
    pub fn amount(self) -> Option<NodeId> {
        match self {
            Step::By(_) => None,
            Step::Add(amount) | Step::Subtract(amount) => Some(amount),
        }
    }
}

impl Builder<'_> {
    /// Clang leaves out the parts that are absent, so each is known by where it stands.
    pub fn header(&self, id: NodeId) -> Option<Header> {
        let (ast, node) = (self.ast, &self.ast[id]);
        let (&body, parts) = node.children.split_last().filter(|_| node.kind == NodeKind::For)?;
        let open = node.tokens.start + 1;
        let close = closing(self.text.tokens, open)?;
        let (mut at, mut semicolons) = (open + 1, Vec::new());
        while at < close {
            semicolons.extend(self.text.is(at, ";").then_some(at));
            let opens = self.text.is(at, "(") || self.text.is(at, "{");
            at = if opens { closing(self.text.tokens, at)? } else { at } + 1;
        }
        let mut found = [None; 3];
        for &part in parts {
            let place = semicolons.partition_point(|&at| at < ast[part].tokens.start);
            if found.get_mut(place)?.replace(part).is_some() {
                return None;
            }
        }
        let [start, test, advance] = found;
        Some(Header { start, test, advance, body })
    }

    pub fn canonical(&self, id: NodeId) -> Outcome<Canonical> {
        let ast = self.ast;
        let wrong = |part: Option<NodeId>, help: &str| {
            let span = self.span(part.unwrap_or(id));
            Diagnostic::error(Code::Structure, span, "this loop is not in OpenMP's canonical form")
                .help(help)
        };
        let header = self.header(id).ok_or_else(|| wrong(None, "use a `for` loop"))?;
        let start = header.start.and_then(|start| self.loop_start(start));
        let (variable, declares, first) =
            start.ok_or_else(|| wrong(header.start, "start it with `i = first`"))?;
        let shape = &ast[ast.referent(ast[variable].ty)].shape;

        if !shape.is_integer() && !matches!(shape, Shape::Pointer(_)) {
            return Err(wrong(
                header.start,
                "its variable must be an integer, a pointer or an iterator",
            ));
        }
        let test = header.test.and_then(|test| self.loop_test(test, variable));
        let (test, limit) = test.ok_or_else(|| {
            wrong(header.test, "compare its variable with an integer or pointer limit")
        })?;
        let step = header.advance.and_then(|advance| self.loop_step(advance, variable));
        let step = step.ok_or_else(|| {
            wrong(header.advance, "add a fixed integer to its variable, or subtract one")
        })?;
        Ok(Canonical { variable, declares, first, test, limit, step, body: header.body })
    }

    fn loop_start(&self, start: NodeId) -> Option<(DeclId, bool, NodeId)> {
        let ast = self.ast;
        match ast.parts(start) {
            (NodeKind::Declarations, &[only]) => {
                let value = self.initializer(only)?;
                let value = match ast.parts(value) {
                    (NodeKind::Braces, &[inner]) => inner,
                    _ => value,
                };
                Some((ast[only].decl?, true, value))
            }
            (NodeKind::Assign(None), &[target, value]) => {
                Some((ast.variable(target)?, false, value))
            }
            _ => None,
        }
    }

    fn loop_test(&self, test: NodeId, variable: DeclId) -> Option<(LoopTest, NodeId)> {
        use LoopTest::*;
        let ast = self.ast;
        let (NodeKind::Binary(operator), &[left, right]) = ast.parts(test) else { return None };
        let (forward, backward) = match operator {
            Binary::Less => (Less, Greater),
            Binary::LessEqual => (LessEqual, GreaterEqual),
            Binary::Greater => (Greater, Less),
            Binary::GreaterEqual => (GreaterEqual, LessEqual),
            Binary::NotEqual => (NotEqual, NotEqual),
            _ => return None,
        };
        let (test, limit) = match ast.variable(left) == Some(variable) {
            true => (forward, right),
            false => (backward, ast.variable(right).filter(|&it| it == variable).map(|_| left)?),
        };
        let is_whole =
            ast.shape(limit).is_integer() || matches!(ast.shape(limit), Shape::Pointer(_));
        (is_whole && !self.names(limit, variable)).then_some((test, limit))
    }

    fn loop_step(&self, advance: NodeId, variable: DeclId) -> Option<Step> {
        let ast = self.ast;
        let is_own = |node| ast.variable(node) == Some(variable);
        let (kind, operands) = ast.parts(advance);
        let step = match (kind, operands) {
            (NodeKind::Unary(Unary::Step { by, .. }), _) => Step::By(by),
            (NodeKind::Assign(Some(Binary::Add)), &[_, amount]) => Step::Add(amount),
            (NodeKind::Assign(Some(Binary::Subtract)), &[_, amount]) => Step::Subtract(amount),
            (NodeKind::Assign(None), &[_, value]) => match ast.parts(value) {
                (NodeKind::Binary(Binary::Add), &[own, amount] | &[amount, own]) if is_own(own) => {
                    Step::Add(amount)
                }
                (NodeKind::Binary(Binary::Subtract), &[own, amount]) if is_own(own) => {
                    Step::Subtract(amount)
                }
                _ => return None,
            },
            _ => return None,
        };
        let is_fixed =
            step.amount().is_none_or(|it| ast.shape(it).is_integer() && !self.names(it, variable));
        (is_own(*operands.first()?) && is_fixed).then_some(step)
    }

    pub fn names(&self, expression: NodeId, variable: DeclId) -> bool {
        self.ast.descendants(expression).any(|node| uses::named(self.ast, node) == Some(variable))
    }

    /// Whether a loop that no directive vouches for has a trip count that is known at its start.
    fn is_countable(&self, form: &Canonical) -> bool {
        let ast = self.ast;
        let found = uses::find(ast, self.cxx, form.body, Context::TESTED);
        let changes =
            |variable| found.iter().any(|it| it.decl == variable && it.access > Access::Read);
        let is_steady = |node: NodeId| match ast[node].kind {
            NodeKind::Name => ast
                .variable(node)
                .is_none_or(|it| !changes(it) && (ast.is_local(it) || ast[node].value.is_some())),
            NodeKind::Unary(kind) => kind == Unary::Arithmetic,
            kind => !matches!(
                kind,
                NodeKind::Call | NodeKind::Member | NodeKind::Subscript | NodeKind::Assign(_)
            ),
        };
        let amount = form.step.amount();
        !changes(form.variable)
            && amount.into_iter().chain([form.limit]).all(|it| ast.descendants(it).all(is_steady))
    }

    /// The only statement in any braces.
    pub fn unbraced(&self, mut statement: NodeId) -> NodeId {
        while let (NodeKind::Compound, &[only]) =
            (self.ast[statement].kind, &self.ast[statement].children[..])
        {
            statement = only;
        }
        statement
    }

    /// The loop that a directive can be associated with in a loop's body, among other code.
    pub fn inner_loop(&self, body: NodeId) -> Option<NodeId> {
        let ast = self.ast;
        let is_loop = |&node: &NodeId| {
            matches!(ast[node].kind, NodeKind::For | NodeKind::RangeFor)
                || self.site_of(node).is_some_and(|site| {
                    site.directive.association() == Association::Loop
                        && site.directive.leaves.iter().all(|leaf| leaf.transforms_loops())
                })
        };
        let body = self.unbraced(body);
        if ast[body].kind != NodeKind::Compound {
            return Some(body).filter(is_loop);
        }
        let loops: Vec<NodeId> =
            ast[body].children.iter().map(|&it| self.unbraced(it)).filter(is_loop).collect();
        loops.first().copied().filter(|_| loops.len() == 1)
    }

    /// A loop that a directive is associated with, and `more` loops inside it.
    pub fn associated_loop(&mut self, id: NodeId, more: usize) -> Outcome<Vec<Stmt>> {
        let ast = self.ast;
        if self.site_of(id).is_some() {
            return self.body(id);
        }
        let Opening { control, bindings, body } = match self.indexed_loop(id)? {
            Some(opening) => opening,
            None => {
                let form = self.canonical(id)?;
                Opening { control: self.control(&form)?, bindings: Vec::new(), body: form.body }
            }
        };
        let outer = self.unbraced(body);
        let could_join = |inner: &NodeId| {
            *inner == outer
                && self.text.unroll_hint(ast[*inner].tokens.start).is_none()
                && self.canonical(*inner).is_ok_and(|it| {
                    self.is_countable(&it)
                        && self
                            .exits(it.body)
                            .iter()
                            .all(|&jump| ast[jump].kind == NodeKind::Continue)
                })
        };
        let inner = self
            .inner_loop(body)
            .filter(|inner| more > 0 || (bindings.is_empty() && could_join(inner)));
        let body = self.in_loop(|this| match inner {
            None => this.body(body),
            Some(inner) if inner == outer => this.associated_loop(inner, more.saturating_sub(1)),
            Some(inner) => {
                let siblings = &ast[outer].children;
                let place = siblings.iter().position(|&it| this.unbraced(it) == inner).unwrap_or(0);
                let before = this.sequence(&siblings[..place], true)?;
                let nest = this.associated_loop(inner, more - 1)?;
                Ok([before, nest, this.sequence(&siblings[place + 1..], true)?].concat())
            }
        })?;
        let body = [bindings, body].concat();
        let mut statements = Vec::new();
        self.comments(ast[id].tokens.start, &mut statements);
        let nest = Stmt::new(StmtKind::Loop(Box::new(Loop { control, body })), self.span(id));
        Ok(self.with_comments_inside(nest, statements))
    }

    /// Comments before a loop go to the top of its body, so that a nest stays perfect.
    fn with_comments_inside(&self, mut nest: Stmt, comments: Vec<Stmt>) -> Vec<Stmt> {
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

    fn control(&mut self, form: &Canonical) -> Outcome<LoopControl> {
        let at = self.ast[form.first].tokens.start;
        let variable = match self.use_variable(form.variable, at)? {
            Some(symbol) => symbol,
            None => self.device_symbol(form.variable, at)?,
        };
        let step = self.step(form.step, self.span(form.limit))?;
        let (first, limit) = (self.bound(form.first)?, self.bound(form.limit)?);
        Ok(LoopControl { variable, declares: form.declares, first, test: form.test, limit, step })
    }

    pub fn step(&mut self, step: Step, span: Span) -> Outcome<Expr> {
        Ok(match step {
            Step::By(amount) => Expr::integer(amount.into(), Type::INT, span),
            Step::Add(amount) => self.folded(amount)?,
            Step::Subtract(amount) => negated(self.folded(amount)?),
        })
    }

    /// A bound keeps the names that the user gave to constants.
    fn bound(&mut self, node: NodeId) -> Outcome<Expr> {
        let is_pointer = matches!(self.ast.shape(node), Shape::Pointer(_));
        let is_whole = self.ast.shape(self.ast.written(node)).is_integer();
        let node = if is_whole && !is_pointer { self.ast.written(node) } else { node };
        let tokens = self.balanced(node);
        let is_named = |at: usize| {
            self.text.tokens[at].kind == Kind::Name || self.text.tokens[at].expansion.is_some()
        };
        if !tokens.clone().any(is_named) {
            return self.folded(node);
        }
        let spelling = Some(self.text.host(&tokens));
        Ok(Expr { spelling, ..self.expression(node, Context::COPIED)? })
    }

    fn folded(&mut self, node: NodeId) -> Outcome<Expr> {
        let ast = self.ast;
        let node = Some(ast.written(node)).filter(|&it| ast.shape(it).is_integer()).unwrap_or(node);
        match ast[node].value {
            Some(value) => Ok(Expr::integer(value, self.ty(ast[node].ty), self.span(node))),
            None => {
                let spelling = Some(self.text.host(&self.balanced(node)));
                Ok(Expr { spelling, ..self.expression(node, Context::COPIED)? })
            }
        }
    }

    /// A loop that holds a directive or a jump, and that no directive is associated with.
    pub fn sequential_for(&mut self, id: NodeId) -> Outcome<StmtKind> {
        if self.has_fixed_range(id)
            && let Some(Opening { control, bindings, body }) = self.indexed_loop(id)?
        {
            let body = [bindings, self.in_loop(|this| this.branch(body))?].concat();
            return Ok(StmtKind::Loop(Box::new(Loop { control, body })));
        }
        if let Some(form) =
            self.canonical(id).ok().filter(|form| form.declares && self.is_countable(form))
        {
            let control = self.control(&form)?;
            let body = self.in_loop(|this| this.branch(form.body))?;
            return Ok(StmtKind::Loop(Box::new(Loop { control, body })));
        }
        let at = self.ast[id].tokens.start;
        let header = self.header(id).ok_or_else(|| {
            self.unsupported(at, "rex cannot translate a declaration in this loop's condition")
                .help("declare the variable in the loop's body, and leave with `break`")
        })?;
        let mut statements = self.sequence(header.start.as_slice(), true)?;
        let repeat = StmtKind::While {
            condition: header.test.map(|test| self.condition(test)).transpose()?,
            test_first: true,
            advance: header.advance.map(|advance| self.condition(advance)).transpose()?,
            body: self.in_loop(|this| this.branch(header.body))?,
        };
        statements.push(Stmt::new(repeat, self.span(id)));
        Ok(StmtKind::Block(statements))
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
