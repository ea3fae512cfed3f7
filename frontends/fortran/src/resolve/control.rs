//! Branches, loops and jumps.

use std::collections::HashSet;

use rex_ir::{
    BinaryOp, Case, Expr, Loop, LoopControl, LoopTest, Span, Stmt, StmtKind, SymbolId, Type,
};

use super::Resolver;
use super::frame::{FrameKind, Manner};
use super::scope::ScopeId;
use crate::ast::{self, ArgumentValue, DoKind, Label, Name};
use crate::error::{Result, invalid, misplaced, unsupported};
use crate::typing::fold::simplified;
use crate::typing::operators::convert;
use crate::typing::types::{character, value_element};

/// A construct that `exit` or `cycle` may name.
#[derive(Debug, Default)]
pub(super) struct Enclosing {
    name: Option<String>,
    is_loop: bool,
    /// A directive shares out its iterations, so it cannot be left.
    is_shared: bool,
    /// The labels after it and at the end of its body, once something jumps there.
    exit: Option<String>,
    cycle: Option<String>,
}

pub(super) fn label_name(label: Label) -> String {
    format!("label_{label}")
}

impl<'p> Resolver<'p> {
    /// Types a procedure's body or a structured block, which no jump may enter or leave.
    pub(super) fn jump_scope<T>(
        &mut self,
        body: &[ast::Stmt],
        step: impl FnOnce(&mut Self) -> T,
    ) -> T {
        fn gather(body: &[ast::Stmt], labels: &mut HashSet<Label>) {
            for stmt in body {
                labels.extend(stmt.label);
                if !matches!(stmt.kind, ast::StmtKind::Construct(_)) {
                    stmt.bodies().into_iter().for_each(|inner| gather(inner, labels));
                }
            }
        }
        let mut labels = HashSet::new();
        gather(body, &mut labels);
        let outer = (
            std::mem::replace(&mut self.frame.labels, labels),
            std::mem::take(&mut self.frame.enclosing),
        );
        self.frame.blocks_open += 1;
        let result = step(self);
        self.frame.blocks_open -= 1;
        (self.frame.labels, self.frame.enclosing) = outer;
        result
    }

    /// Types a statement, and gives the label that must follow it if an `exit` jumps there.
    pub(super) fn exitable<T>(
        &mut self,
        stmt: &ast::Stmt,
        step: impl FnOnce(&mut Self) -> T,
    ) -> (T, Option<String>) {
        let name = stmt.name.as_ref().map(|name| name.key.clone());
        let is_loop = matches!(stmt.kind, ast::StmtKind::Do(_));
        self.frame.enclosing.push(Enclosing { name, is_loop, ..Enclosing::default() });
        let result = step(self);
        (result, self.frame.enclosing.pop().and_then(|construct| construct.exit))
    }

    pub(super) fn goto(&self, label: Label, span: Span) -> Result<StmtKind> {
        if !self.frame.labels.contains(&label) {
            return Err(misplaced(
                span,
                format!("this jump to label {label} enters or leaves an OpenMP construct"),
            ));
        }
        Ok(StmtKind::Goto(label_name(label)))
    }

    pub(super) fn return_statement(&self, span: Span) -> Result<StmtKind> {
        if self.frame.kind != FrameKind::Procedure || self.frame.blocks_open > 1 {
            return Err(misplaced(span, "`return` cannot leave an OpenMP construct"));
        }
        Ok(StmtKind::Return(None))
    }

    /// The position of the construct that a jump names, and whether it is the innermost loop.
    fn jump_target(&self, name: Option<&Name>, word: &str, span: Span) -> Result<(usize, bool)> {
        let enclosing = &self.frame.enclosing;
        let innermost = enclosing.iter().rposition(|construct| construct.is_loop);
        let named = |name: &Name| {
            enclosing.iter().rposition(|construct| construct.name.as_ref() == Some(&name.key))
        };
        let position = name.map_or(innermost, named).filter(|position| {
            let left = if word == "exit" { *position } else { position + 1 };
            !enclosing[left..].iter().any(|construct| construct.is_shared)
        });
        let position = position.ok_or_else(|| {
            misplaced(
                span,
                format!("`{word}` cannot leave an OpenMP construct or a loop that it shares out"),
            )
        })?;
        Ok((position, Some(position) == innermost))
    }

    fn new_label(&mut self, position: usize, prefix: &str) -> String {
        self.frame.labels_made += 1;
        format!(
            "{prefix}_{}_{}",
            self.frame.enclosing[position].name.as_deref().unwrap_or("loop"),
            self.frame.labels_made
        )
    }

    pub(super) fn exit(&mut self, name: Option<&Name>, span: Span) -> Result<StmtKind> {
        let (position, false) = self.jump_target(name, "exit", span)? else {
            return Ok(StmtKind::Break);
        };
        let label = self.new_label(position, "after");
        Ok(StmtKind::Goto(self.frame.enclosing[position].exit.get_or_insert(label).clone()))
    }

    pub(super) fn cycle(&mut self, name: Option<&Name>, span: Span) -> Result<StmtKind> {
        let (position, false) = self.jump_target(name, "cycle", span)? else {
            return Ok(StmtKind::Continue);
        };
        let label = self.new_label(position, "next");
        Ok(StmtKind::Goto(self.frame.enclosing[position].cycle.get_or_insert(label).clone()))
    }

    pub(super) fn computed_goto(
        &mut self,
        labels: &[Label],
        selector: &ast::Expr,
    ) -> Result<StmtKind> {
        let (span, selector) = (selector.span, self.integer(selector)?);
        let cases = labels.iter().zip(1..).map(|(label, number)| {
            let value = Some(Expr::integer(number, selector.ty.clone(), span));
            Ok(Case {
                ranges: vec![(value.clone(), value)],
                body: vec![Stmt::new(self.goto(*label, span)?, span)],
            })
        });
        Ok(StmtKind::Select { cases: cases.collect::<Result<_>>()?, selector })
    }

    pub(super) fn arithmetic_if(
        &mut self,
        value: &ast::Expr,
        labels: &[Label; 3],
    ) -> Result<StmtKind> {
        let (span, value) = (value.span, self.expr(value)?);
        let symbol = self
            .out
            .unit
            .add_symbol(super::variables::private(&Name::new("tested", span), value.ty.clone()));
        let mut body =
            vec![StmtKind::Declare { symbol, initializer: Some(value), constant: false }];
        for (operator, label) in [BinaryOp::Less, BinaryOp::Equal].into_iter().zip(labels) {
            let condition = self.compare_with_zero(operator, self.reference(symbol, span))?;
            body.push(StmtKind::If {
                condition,
                then: vec![Stmt::new(self.goto(*label, span)?, span)],
                otherwise: Vec::new(),
            });
        }
        body.push(self.goto(labels[2], span)?);
        Ok(StmtKind::Block(body.into_iter().map(|kind| Stmt::new(kind, span)).collect()))
    }

    /// An error in one condition does not hide those in the branches.
    pub(super) fn if_construct(&mut self, branches: &'p [ast::Branch], span: Span) -> Vec<Stmt> {
        let Some((first, rest)) = branches.split_first() else { return Vec::new() };
        let Some(written) = &first.condition else { return self.block(&first.body) };
        let condition = self.condition(written);
        let then = self.block(&first.body);
        let next = rest
            .first()
            .and_then(|branch| branch.condition.as_ref())
            .map_or(span, |each| each.span);
        let otherwise = self.if_construct(rest, next);
        let stmt = condition.and_then(|condition| {
            self.checked(Stmt::new(StmtKind::If { condition, then, otherwise }, span))
        });
        Vec::from_iter(self.recover(stmt))
    }

    pub(super) fn select_case(
        &mut self,
        selector: &ast::Expr,
        written: &'p [ast::Case],
    ) -> Result<StmtKind> {
        let selector = self.expr(selector)?;
        let mut cases = Vec::new();
        for case in written {
            let ranges = case.values.iter().map(|value| match &value.value {
                ArgumentValue::Expr(only) => {
                    self.case_value(Some(only), &selector.ty).map(|only| (only.clone(), only))
                }
                ArgumentValue::Range(range) => Ok((
                    self.case_value(range.lower.as_ref(), &selector.ty)?,
                    self.case_value(range.upper.as_ref(), &selector.ty)?,
                )),
                _ => Err(invalid(value.span, "this is not a case value")),
            });
            cases.push(Case {
                ranges: ranges.collect::<Result<_>>()?,
                body: self.block(&case.body),
            });
        }
        Ok(StmtKind::Select { selector, cases })
    }

    fn case_value(&mut self, value: Option<&ast::Expr>, selector: &Type) -> Result<Option<Expr>> {
        let Some(value) = value else { return Ok(None) };
        let value = self.inquire(self.scope, |this| this.expr(value))?;
        let ty = match value_element(&value.ty) {
            text @ Type::Character { .. } if text != character(None) => text,
            _ => value_element(selector),
        };
        self.literal(value, &ty).map(Some)
    }

    pub(super) fn loop_control(
        &mut self,
        control: &ast::DoControl,
        variable: SymbolId,
        declares: bool,
    ) -> Result<LoopControl> {
        let (ty, name) = (self.out.unit[variable].ty.clone(), &control.variable);
        if !matches!(ty, Type::Integer { .. }) {
            return Err(unsupported(
                name.span,
                format!("the loop variable `{name}` must be an integer in device code"),
            ));
        }
        self.frame.written.insert(variable);
        let mut part = |written: &ast::Expr| self.integer(written).map(|value| convert(value, &ty));
        let (first, limit) = (part(&control.first)?, part(&control.last)?);
        let step =
            control.step.as_ref().map_or(Ok(Expr::integer(1, ty.clone(), name.span)), part)?;
        let step = simplified(step, &self.out.unit);
        if step.as_integer() == Some(0) {
            return Err(invalid(step.span, "the step of a loop cannot be zero"));
        }
        Ok(LoopControl { variable, declares, first, test: LoopTest::Through, limit, step })
    }

    /// The scope of a `forall` or `do concurrent`, and its indices.
    pub(super) fn concurrent_indices(
        &mut self,
        header: &ast::Concurrent,
    ) -> Result<(ScopeId, Vec<LoopControl>)> {
        let scope = self.tables.nested(self.scope);
        let indices = header.controls.iter().map(|control| {
            let variable = self.bind_index(scope, &control.variable, header.ty.as_ref())?;
            self.in_manner(Manner::Spelled, |this| this.loop_control(control, variable, true))
        });
        Ok((scope, indices.collect::<Result<_>>()?))
    }

    /// A directive shares out this loop and those inside it, `shared` in all.
    pub(super) fn do_construct(
        &mut self,
        stmt: &ast::Stmt,
        each: &'p ast::Do,
        shared: usize,
    ) -> Result<StmtKind> {
        if let Some(own) = self.frame.enclosing.last_mut() {
            own.is_shared = shared > 0 || matches!(each.kind, DoKind::Concurrent(_));
        }
        let repeat =
            |condition, body| StmtKind::While { condition, test_first: true, advance: None, body };
        match &each.kind {
            DoKind::Counted(control) => {
                let control = self.counted(control);
                let body = self.loop_body(stmt, each, shared);
                Ok(StmtKind::Loop(Box::new(Loop { control: control?, body: body? })))
            }
            DoKind::Concurrent(header) => self.serial_concurrent(stmt, each, header),
            _ if shared > 0 => {
                Err(misplaced(stmt.span, "a loop directive needs a `do` loop with a loop variable"))
            }
            DoKind::While(condition) => {
                let (condition, body) = (self.condition(condition), self.loop_body(stmt, each, 0));
                Ok(repeat(Some(condition?), body?))
            }
            DoKind::Forever => Ok(repeat(None, self.loop_body(stmt, each, 0)?)),
        }
    }

    /// Bounds get spellings, as the host sizes the grid by those of the outer loops.
    fn counted(&mut self, control: &ast::DoControl) -> Result<LoopControl> {
        let name = &control.variable;
        let variable = self
            .name(name)?
            .as_variable()
            .ok_or_else(|| invalid(name.span, format!("`{name}` is not a variable")))?;
        let manner =
            if self.frame.kind == FrameKind::Procedure { Manner::Device } else { Manner::Spelled };
        self.in_manner(manner, |this| this.loop_control(control, variable, false))
    }

    pub(super) fn loop_body(
        &mut self,
        stmt: &ast::Stmt,
        each: &'p ast::Do,
        shared: usize,
    ) -> Result<Vec<Stmt>> {
        let mut body = if shared > 1 {
            self.shared_loops(&each.body, shared - 1, stmt.span)?
        } else {
            self.block(&each.body)
        };
        let cycle = self.frame.enclosing.last_mut().and_then(|own| own.cycle.take());
        body.extend(cycle.map(|label| Stmt::new(StmtKind::Label(label), stmt.span)));
        Ok(body)
    }

    /// A block that must hold the next of `count` nested loops that a directive shares out.
    pub(super) fn shared_loops(
        &mut self,
        body: &'p [ast::Stmt],
        count: usize,
        span: Span,
    ) -> Result<Vec<Stmt>> {
        let mut loops = body.iter().enumerate().filter_map(|(position, stmt)| match &stmt.kind {
            ast::StmtKind::Do(each) => Some((position, stmt, each)),
            _ => None,
        });
        let (Some((position, stmt, each)), None) = (loops.next(), loops.next()) else {
            if let [ast::Stmt { kind: ast::StmtKind::Construct(_), .. }] = body {
                return Ok(self.block(body));
            }
            return Err(misplaced(
                span,
                "the directive covers more nested loops than there are here",
            )
            .help("each loop but the innermost must hold exactly one loop"));
        };
        let mut typed = self.block(&body[..position]);
        let mut kind = self.exitable(stmt, |this| this.do_construct(stmt, each, count)).0?;
        // Comments go inside, so that they do not come between the loops of the nest.
        let mut innermost = &mut kind;
        for level in 1..=count {
            let StmtKind::Loop(nest) = innermost else { break };
            if level == count || nest.body.len() != 1 {
                let comments = stmt
                    .comments
                    .iter()
                    .map(|text| Stmt::new(StmtKind::Comment(text.clone()), stmt.span));
                nest.body.splice(0..0, comments);
                break;
            }
            innermost = &mut nest.body[0].kind;
        }
        typed.push(self.checked(Stmt::new(kind, stmt.span))?);
        typed.extend(self.block(&body[position + 1..]));
        Ok(typed)
    }
}
