//! The steps of statements.

use rex_ir::{Expr, ExprKind, Loop, LoopControl, Stmt, StmtKind, Type, UnaryOp};

use super::{Binding, Modeller, changes, converted, variables};
use crate::ast::{Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, Unary};
use crate::device::analysis::loop_forms::{self, Canonical, Step};

impl Modeller<'_> {
    pub(super) fn statement(&mut self, id: NodeId) -> Option<()> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let node = &ast[id];
        if tree.site_of(id).is_some() {
            return None;
        }
        if let Some(test) = tree.asserted(id) {
            let stop = Stmt::new(StmtKind::Stop { code: None, error: true }, self.span(id));
            let (condition, then) = (self.value(test)?, Vec::new());
            self.step(StmtKind::If { condition, then, otherwise: vec![stop] }, id);
            return Some(());
        }
        let kind = match (node.kind, &node.children[..]) {
            (NodeKind::Null, _) => return Some(()),
            (NodeKind::Declarations, all) => {
                return all.iter().try_for_each(|&it| self.declaration(it));
            }
            (NodeKind::Compound, _) => StmtKind::Block(self.block(id)?),
            (NodeKind::If, &[condition, then, ref otherwise @ ..])
                if tree.has_plain_condition(id) =>
            {
                StmtKind::If {
                    condition: self.value(condition)?,
                    then: self.block(then)?,
                    otherwise: otherwise.first().map_or(Some(vec![]), |&it| self.block(it))?,
                }
            }
            (NodeKind::For, _) => self.for_loop(id)?,
            (NodeKind::While, &[test, body]) => self.repeat(Some(test), true, body, None)?,
            (NodeKind::Do, &[body, test]) => self.repeat(Some(test), false, body, None)?,
            (NodeKind::Break, _) => StmtKind::Break,
            (NodeKind::Continue, _) => StmtKind::Continue,
            (NodeKind::Return, value) => self.leave(value.first().copied())?,
            (NodeKind::Parentheses, &[inner]) => return self.statement(inner),
            (NodeKind::Cast | NodeKind::Implicit, &[inner])
                if *ast.shape(id) == Shape::Void || ast.same_type(node.ty, ast[inner].ty) =>
            {
                return self.statement(inner);
            }
            (NodeKind::Binary(Binary::Comma), both) => {
                return both.iter().try_for_each(|&it| self.statement(it));
            }
            (NodeKind::Assign(_) | NodeKind::Unary(Unary::Step { .. }), &[target, ..]) => {
                let target = self.target(target)?;
                return self.update(id, target);
            }
            (NodeKind::Call, _) => match self.call(id)? {
                Some(value) if value.root().is_none() => StmtKind::Evaluate(value),
                _ => return Some(()),
            },
            (kind, _) if kind.is_expression() => StmtKind::Evaluate(self.value(id)?),
            _ => return None,
        };
        self.step(kind, id);
        Some(())
    }

    /// A statement without its braces.
    pub(super) fn block(&mut self, id: NodeId) -> Option<Vec<Stmt>> {
        let node = &self.tree.ast[id];
        let all = if node.kind == NodeKind::Compound { &node.children[..] } else { &[id] };
        Some(self.apart(|this| all.iter().try_for_each(|&it| this.statement(it)))?.0)
    }

    fn declaration(&mut self, id: NodeId) -> Option<()> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let decl = ast[id].decl?;
        let (variable, ty) = (&ast[decl], ast[decl].ty);
        if variable.kind == DeclKind::Typedef && !tree.has_variable_length(ty) {
            return Some(());
        }
        if variable.kind != DeclKind::Variable
            || (variable.is_static && !ast[ast.element(ty)].is_const)
            || variable.external
            || tree.has_variable_length(ty)
            || !tree.is_trivial(ty)
            || ast[id].tokens.clone().any(|at| tree.is(at, "__attribute__"))
        {
            return None;
        }
        let name = variable.at?;
        let value = tree.initializer(id).filter(|&it| ast[it].tokens.end > name + 1);
        let binding = self.bind(decl, value)?;
        self.frame.locals.insert(decl, binding);
        Some(())
    }

    /// What a variable or a parameter stands for, given its first value.
    pub(super) fn bind(&mut self, decl: DeclId, value: Option<NodeId>) -> Option<Binding> {
        let ast = self.tree.ast;
        let (name, ty) = (&ast[decl].name, ast[decl].ty);
        let is_array = ast[decl].kind == DeclKind::Parameter && ast.element(ty) != ty;
        if is_array || matches!(ast[ty].shape, Shape::Pointer(_) | Shape::Reference(_)) {
            let mut binding = self.passed(decl, value?)?;
            return self.pin(name, &mut binding).map(|()| binding);
        }
        let (ty, span) =
            (self.tables.ty(self.tree, ty), self.span(value.or(ast[decl].nodes.first().copied())?));
        let value = value.map_or(Some(None), |it| self.value(it).map(Some))?;
        let variable = self.variable(name, ty, span);
        self.declare(&variable, value.map(|it| converted(it, &variable.ty)))?;
        Some(Binding::Data(variable))
    }

    fn leave(&mut self, value: Option<NodeId>) -> Option<StmtKind> {
        let Some((label, result)) = self.frame.exit.clone() else {
            let is_plain = |&it: &NodeId| self.tree.ast.shape(it).is_arithmetic();
            let value =
                value.map_or(Some(None), |it| self.value(Some(it).filter(is_plain)?).map(Some));
            return Some(StmtKind::Return(value?));
        };
        match (result, value) {
            (Some(target), Some(node)) => {
                let value = self.value(node)?;
                self.assign(target, value, node);
            }
            (None, Some(node)) => self.statement(node)?,
            (_, None) => {}
        }
        Some(StmtKind::Goto(label))
    }

    fn for_loop(&mut self, id: NodeId) -> Option<StmtKind> {
        if let Some(form) = loop_forms::undisturbed(self.tree, id)
            && let Some((steps, control)) = self.apart(|this| this.control(&form))
            && steps.is_empty()
        {
            // A pointer or a reference may still change them.
            let mut watched = [&control.limit, &control.step].map(variables).concat();
            watched.push(control.variable);
            let body = self.block(form.body)?;
            let is_kept = !changes(&body, &watched);
            return is_kept.then(|| StmtKind::Loop(Box::new(Loop::new(control, body))));
        }
        let header = loop_forms::header(self.tree, id)?;
        let (steps, ()) = self.apart(|this| {
            header.start.into_iter().try_for_each(|it| this.statement(it))?;
            let repeat = this.repeat(header.test, true, header.body, header.advance)?;
            this.step(repeat, id);
            Some(())
        })?;
        Some(StmtKind::Block(steps))
    }

    fn control(&mut self, form: &Canonical) -> Option<LoopControl> {
        let (ast, span) = (self.tree.ast, self.span(form.limit));
        let decl = &ast[form.variable];
        let ty = self.tables.ty(self.tree, decl.ty);
        let first = converted(self.value(form.first)?, &ty);
        let limit = self.value(form.limit)?;
        let step = match form.step {
            Step::By(amount) => Expr::integer(amount.into(), Type::INT, span),
            Step::Add(amount) => self.value(amount)?,
            Step::Subtract(amount) => {
                let amount = self.value(amount)?;
                match amount.as_integer() {
                    Some(value) => Expr::integer(-value, Type::LONG, span),
                    None => {
                        let wide = Box::new(converted(amount, &Type::LONG));
                        Expr::new(ExprKind::Unary(UnaryOp::Negate, wide), Type::LONG, span)
                    }
                }
            }
        };
        if form.declares {
            let variable = self.variable(&decl.name, ty, span);
            self.frame.locals.insert(form.variable, Binding::Data(variable));
        }
        let variable = match self.frame.locals.get(&form.variable) {
            Some(Binding::Data(variable)) => variable.as_variable()?,
            None if self.calls.is_empty() => *self.scope.bound.get(&form.variable)?,
            _ => return None,
        };
        Some(LoopControl { variable, declares: form.declares, first, test: form.test, limit, step })
    }

    /// Any other loop. Its test and its advance may take steps, so they become parts of its body.
    fn repeat(
        &mut self,
        test: Option<NodeId>,
        test_first: bool,
        body: NodeId,
        advance: Option<NodeId>,
    ) -> Option<StmtKind> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let (before, condition) =
            self.apart(|this| test.map_or(Some(None), |it| this.value(it).map(Some)))?;
        let continues = tree.exits(body).iter().any(|&it| ast[it].kind == NodeKind::Continue);
        let mut body = self.block(body)?;
        if let Some(advance) = advance {
            if continues {
                return None;
            }
            body =
                [vec![Stmt::new(StmtKind::Block(body), self.span(advance))], self.block(advance)?]
                    .concat();
        }
        if before.is_empty() {
            return Some(StmtKind::While { condition, test_first, advance: None, body });
        }
        let condition = condition.filter(|_| test_first)?;
        let span = condition.span;
        let otherwise = vec![Stmt::new(StmtKind::Break, span)];
        let exit = Stmt::new(StmtKind::If { condition, then: Vec::new(), otherwise }, span);
        let body = [before, vec![exit], body].concat();
        Some(StmtKind::While { condition: None, test_first, advance: None, body })
    }
}
