//! Blocks of statements, and the constructs that transfer no control.

use rex_ir::{Code, Diagnostic, Span, Stmt, StmtKind, visit};

use super::Statements;
use super::allocations::{allocate, deallocate, move_alloc};
use super::assignments::{assignment, nullify, pointer_assignment};
use super::finalization::before_call;
use super::locals::with_declarations;
use super::output::{file_output, write};
use crate::ast::{self, OtherKind};
use crate::error::{Result, invalid, missing_include, unsupported};
use crate::reader::limits::BRANCHES;
use crate::resolve::directives::Side;
use crate::typing::types::{Category, describe, fits_device};

impl<'p> Statements<'_, 'p> {
    /// Errors are recorded, and their statements left out.
    pub(super) fn block(&mut self, body: &'p [ast::Stmt]) -> Vec<Stmt> {
        let runs = body.chunk_by(|before, stmt| self.endings.joins(before, stmt));
        Vec::from_iter(runs).into_iter().flat_map(|run| self.run(run)).collect()
    }

    /// Adds the statement's own code, with the label that an `exit` from it needs.
    pub(super) fn add(&mut self, stmt: &'p ast::Stmt, typed: &mut Vec<Stmt>) {
        let at = |kind| Stmt::new(kind, stmt.span);
        let views = self.typer.open_views(stmt);
        let (kind, exit) = self.exitable(stmt, |this| this.stmt(stmt));
        let checked = kind.and_then(|kind| kind.map(|kind| checked(at(kind))).transpose());
        let ended = checked.and_then(|it| it.map(|it| before_call(self.typer, it)).transpose());
        let own = self.typer.log.recover(ended).flatten();
        let mut code = self.typer.close_views(views);
        if code.is_empty() {
            typed.extend(own);
        } else {
            code.extend(own);
            typed.push(at(StmtKind::Block(code)));
        }
        typed.extend(exit.map(|label| at(StmtKind::Label(label))));
    }

    fn stmt(&mut self, stmt: &'p ast::Stmt) -> Result<Option<StmtKind>> {
        use ast::StmtKind as Written;
        let span = stmt.span;
        if let Some(chosen) = self.select_rank(stmt)? {
            return Ok(Some(chosen));
        }
        Ok(Some(match &stmt.kind {
            Written::Assign { target, value } => assignment(self.typer, target, value, span)?,
            Written::PointTo { pointer, target } => {
                pointer_assignment(self.typer, pointer, target)?
            }
            Written::Allocate { ty, arguments } => {
                allocate(self.typer, ty.as_ref(), arguments, span)?
            }
            Written::Deallocate(arguments) => deallocate(self.typer, arguments, span)?,
            Written::Call { procedure, arguments }
                if self.typer.names_intrinsic(procedure, "move_alloc")? =>
            {
                move_alloc(self.typer, arguments, span)?
            }
            Written::Call { procedure, arguments } => {
                StmtKind::Evaluate(self.typer.call_statement(procedure, arguments, span)?)
            }
            Written::If(branches) | Written::Where(branches) if branches.len() > BRANCHES => {
                let message = format!("this construct has more than {BRANCHES} branches");
                return Err(Diagnostic::error(Code::Limit, span, message));
            }
            Written::If(branches) => {
                return Ok(self.if_construct(branches, span).pop().map(|stmt| stmt.kind));
            }
            Written::Where(branches) => {
                return Ok(self.where_construct(branches)?.pop().map(|stmt| stmt.kind));
            }
            Written::SelectCase { selector, cases } => self.select_case(selector, cases)?,
            Written::Do(each) => self.do_construct(stmt, each, 0)?,
            Written::Forall { header, body } => self.forall(header, body)?,
            Written::Block { specification, body } => self.block_construct(specification, body),
            Written::Associate { associations, body } => {
                self.associate_construct(associations, body)?
            }
            Written::SelectType { name, selector, guards } => {
                self.select_type(name.as_ref(), selector, guards, span)?
            }
            Written::Goto(label) => self.jumps.goto(*label, span)?,
            Written::ComputedGoto { labels, selector } => self.computed_goto(labels, selector)?,
            Written::ArithmeticIf { value, labels } => self.arithmetic_if(value, labels)?,
            Written::Exit(name) => self.jumps.exit(name.as_ref(), span)?,
            Written::Cycle(name) => self.jumps.cycle(name.as_ref(), span)?,
            Written::Return(None) => self.return_statement(span)?,
            Written::Continue => return Ok(None),
            Written::Write { control, items } => write(self.typer, control, items, span)?,
            Written::Stop { code, error } => StmtKind::Stop {
                code: code.as_ref().map(|code| self.typer.expr(code)).transpose()?,
                error: *error,
            },
            Written::Nullify(pointers) => nullify(self.typer, pointers)?,
            Written::Construct(it) if it.is_host_only => StmtKind::Block(self.block(&it.body)),
            Written::Construct(construct) => match self.construct(construct, Side::Device) {
                Some(construct) => StmtKind::Construct(Box::new(construct)),
                None => return Ok(None),
            },
            Written::BadDirective(bad) => {
                self.typer.log.report_all(&bad.errors);
                return Ok(None);
            }
            other => return Err(refusal(other, span)),
        }))
    }

    fn where_construct(&mut self, branches: &'p [ast::Branch]) -> Result<Vec<Stmt>> {
        let Some((first, rest)) = branches.split_first() else { return Ok(Vec::new()) };
        let then = self.array_statements(&first.body)?;
        let Some(condition) = &first.condition else { return Ok(then) };
        let kind = StmtKind::Where {
            mask: self.typer.expr_of(condition, Category::Logical)?,
            then,
            otherwise: self.where_construct(rest)?,
        };
        Ok(vec![checked(Stmt::new(kind, condition.span))?])
    }

    /// The body of a `where` or `forall`.
    fn array_statements(&mut self, body: &'p [ast::Stmt]) -> Result<Vec<Stmt>> {
        let mut body = self.block(body);
        body.retain(|stmt| !matches!(stmt.kind, StmtKind::Comment(_)));
        match body.iter().find(|stmt| {
            !matches!(
                stmt.kind,
                StmtKind::Assign { .. } | StmtKind::Where { .. } | StmtKind::Forall { .. }
            )
        }) {
            Some(other) => Err(unsupported(
                other.span,
                "in device code, `where` and `forall` can only hold intrinsic assignments",
            )
            .help("write it as a `do` loop")),
            None => Ok(body),
        }
    }

    fn forall(&mut self, header: &ast::Concurrent, body: &'p [ast::Stmt]) -> Result<StmtKind> {
        let (scope, indices) = self.concurrent_indices(header)?;
        self.in_scope(scope, |this| {
            let mask = header.mask.as_ref().map(|mask| this.typer.condition(mask)).transpose()?;
            Ok(StmtKind::Forall { indices, mask, body: this.array_statements(body)? })
        })
    }

    fn block_construct(
        &mut self,
        specification: &'p [ast::Spec],
        body: &'p [ast::Stmt],
    ) -> StmtKind {
        let scope = self.typer.names.nested(self.typer.scope);
        self.typer.names.collect(scope, specification);
        self.typer.frame.owned.push(scope);
        self.in_scope(scope, |this| {
            let body = this.block(body);
            StmtKind::Block(with_declarations(this.typer, specification, body))
        })
    }
}

fn refusal(kind: &ast::StmtKind, span: Span) -> Diagnostic {
    use ast::StmtKind as Written;
    let refuse = |what: &str| unsupported(span, format!("{what} cannot be used in device code"));
    match kind {
        Written::ImageControl { .. } => refuse("coarrays").help("move it out of the region"),
        Written::Return(_) => refuse("alternate returns").help("return a status, and branch on it"),
        Written::Entry { .. } => {
            refuse("`entry` statements").help("make each entry a procedure of its own")
        }
        Written::Other(other) => match other.kind {
            OtherKind::FileIo | OtherKind::Flush => {
                file_output(span).label(span, other.reason.clone())
            }
            OtherKind::Coarray => refuse("coarrays")
                .label(span, other.reason.clone())
                .help("move it out of the region"),
            OtherKind::Legacy | OtherKind::HostOnly => {
                refuse(&other.reason).help("move it out of device code")
            }
            OtherKind::Invalid => invalid(span, other.reason.clone()),
            OtherKind::MissingInclude => missing_include(&other.reason, span),
            OtherKind::Limit => Diagnostic::error(rex_ir::Code::Limit, span, other.reason.clone()),
        },
        _ => refuse("this statement"),
    }
}
/// Refuses a statement that computes in a kind that the device lacks.
pub fn checked(stmt: Stmt) -> Result<Stmt> {
    let mut wide = None;
    for expr in stmt.exprs() {
        visit::each_expr(expr, &mut |part| {
            wide = Some(part).filter(|part| !fits_device(&part.ty)).or(wide)
        });
    }
    match wide {
        Some(part) => {
            Err(unsupported(part.span, format!("a GPU cannot compute in {}", describe(&part.ty)))
                .help(
                    "use a kind of at most 8 bytes; with `-fdefault-real-8`, also pass \
                 `-fdefault-double-8`",
                ))
        }
        None => Ok(stmt),
    }
}
