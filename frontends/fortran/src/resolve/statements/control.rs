//! Branches, loops and jumps.

use rex_ir::{BinaryOp, Case, Expr, Loop, LoopControl, Span, Stmt, StmtKind, Type};

use super::{Statements, checked};
use crate::ast::{self, ArgumentValue, DoKind, Label, Name};
use crate::error::{Result, invalid, misplaced};
use crate::resolve::expressions::{FrameKind, Manner, private};
use crate::resolve::names::ScopeId;
use crate::typing::types::{character, value_element};

impl<'p> Statements<'_, 'p> {
    pub(super) fn return_statement(&self, span: Span) -> Result<StmtKind> {
        if self.typer.frame.kind != FrameKind::Procedure || self.jumps.is_in_construct() {
            let standard = self.jumps.standard_name();
            return Err(misplaced(span, format!("`return` cannot leave an {standard} construct")));
        }
        Ok(StmtKind::Return(None))
    }

    fn compare_with_zero(&self, operator: BinaryOp, value: Expr) -> Result<Expr> {
        let span = value.span;
        crate::typing::operators::binary(
            operator,
            value,
            Expr::integer(0, Type::INT, span),
            self.typer.kinds(),
            span,
        )
    }

    pub(super) fn computed_goto(
        &mut self,
        labels: &[Label],
        selector: &ast::Expr,
    ) -> Result<StmtKind> {
        let (span, selector) = (selector.span, self.typer.integer(selector)?);
        let cases = labels.iter().zip(1..).map(|(label, number)| {
            let value = Some(Expr::integer(number, selector.ty.clone(), span));
            Ok(Case {
                ranges: vec![(value.clone(), value)],
                body: vec![Stmt::new(self.jumps.goto(*label, span)?, span)],
            })
        });
        Ok(StmtKind::Select { cases: cases.collect::<Result<_>>()?, selector })
    }

    pub(super) fn arithmetic_if(
        &mut self,
        value: &ast::Expr,
        labels: &[Label; 3],
    ) -> Result<StmtKind> {
        let (span, value) = (value.span, self.typer.expr(value)?);
        let symbol =
            self.typer.unit.add_symbol(private(&Name::new("tested", span), value.ty.clone()));
        let mut body =
            vec![StmtKind::Declare { symbol, initializer: Some(value), constant: false }];
        for (operator, label) in [BinaryOp::Less, BinaryOp::Equal].into_iter().zip(labels) {
            let condition = self.compare_with_zero(operator, self.typer.reference(symbol, span))?;
            body.push(StmtKind::If {
                condition,
                then: vec![Stmt::new(self.jumps.goto(*label, span)?, span)],
                otherwise: Vec::new(),
            });
        }
        body.push(self.jumps.goto(labels[2], span)?);
        Ok(StmtKind::Block(body.into_iter().map(|kind| Stmt::new(kind, span)).collect()))
    }

    /// An error in one condition does not hide those in the branches.
    pub(super) fn if_construct(&mut self, branches: &'p [ast::Branch], span: Span) -> Vec<Stmt> {
        let Some((first, rest)) = branches.split_first() else { return Vec::new() };
        let Some(written) = &first.condition else { return self.block(&first.body) };
        let condition = self.typer.condition(written);
        let then = self.block(&first.body);
        let next = rest
            .first()
            .and_then(|branch| branch.condition.as_ref())
            .map_or(span, |each| each.span);
        let otherwise = self.if_construct(rest, next);
        let stmt = condition.and_then(|condition| {
            checked(Stmt::new(StmtKind::If { condition, then, otherwise }, span))
        });
        Vec::from_iter(self.typer.log.recover(stmt))
    }

    pub(super) fn select_case(
        &mut self,
        selector: &ast::Expr,
        written: &'p [ast::Case],
    ) -> Result<StmtKind> {
        let selector = self.typer.expr(selector)?;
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
        let value = self.typer.inquire(self.typer.scope, |typer| typer.expr(value))?;
        let ty = match value_element(&value.ty) {
            text @ Type::Character { .. } if text != character(None) => text,
            _ => value_element(selector),
        };
        self.typer.literal(value, &ty).map(Some)
    }

    /// The scope of a `forall` or `do concurrent`, and its indices.
    pub(super) fn concurrent_indices(
        &mut self,
        header: &ast::Concurrent,
    ) -> Result<(ScopeId, Vec<LoopControl>)> {
        let scope = self.typer.names.nested(self.typer.scope);
        let indices = header.controls.iter().map(|control| {
            let variable = self.typer.bind_index(scope, &control.variable, header.ty.as_ref())?;
            self.typer
                .in_manner(Manner::Spelled, |typer| typer.loop_control(control, variable, true))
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
        self.jumps.set_shared(shared > 0 || matches!(each.kind, DoKind::Concurrent(_)));
        let repeat =
            |condition, body| StmtKind::While { condition, test_first: true, advance: None, body };
        match &each.kind {
            DoKind::Counted(control) => {
                let control = self.counted(control);
                let body = self.loop_body(stmt, each, shared);
                Ok(StmtKind::Loop(Box::new(Loop::new(control?, body?))))
            }
            DoKind::Concurrent(header) => self.serial_concurrent(stmt, each, header),
            _ if shared > 0 => {
                Err(misplaced(stmt.span, "a loop directive needs a `do` loop with a loop variable"))
            }
            DoKind::While(condition) => {
                let (condition, body) =
                    (self.typer.condition(condition), self.loop_body(stmt, each, 0));
                Ok(repeat(Some(condition?), body?))
            }
            DoKind::Forever => Ok(repeat(None, self.loop_body(stmt, each, 0)?)),
        }
    }

    /// Bounds get spellings, as the host sizes the grid by those of the outer loops.
    fn counted(&mut self, control: &ast::DoControl) -> Result<LoopControl> {
        let name = &control.variable;
        let variable = self
            .typer
            .name(name)?
            .as_variable()
            .ok_or_else(|| invalid(name.span, format!("`{name}` is not a variable")))?;
        let manner = if self.typer.frame.kind == FrameKind::Procedure {
            Manner::Device
        } else {
            Manner::Spelled
        };
        self.typer.in_manner(manner, |typer| typer.loop_control(control, variable, false))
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
        let cycle = self.jumps.take_cycle_label();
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
        typed.push(checked(Stmt::new(kind, stmt.span))?);
        typed.extend(self.block(&body[position + 1..]));
        Ok(typed)
    }
}
