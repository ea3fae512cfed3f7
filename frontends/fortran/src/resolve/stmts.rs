//! Statements of device code, other than those that transfer control.

use rex_ir::{
    BinaryOp, Code, Diagnostic, Expr, ExprKind, Indirection, Intrinsic, Span, Stmt, StmtKind,
    Storage, Symbol, Type, visit,
};

use super::Resolver;
use super::clauses::Side;
use super::objects::carried;
use crate::ast::{self, ArgumentValue, GenericName, Name, OtherKind};
use crate::error::{Result, invalid, unsupported};
use crate::reader::limits::BRANCHES;
use crate::typing::intrinsics::Actual;
use crate::typing::operators::{assignable, assigned};
use crate::typing::types::{
    Category, conform, describe, fits_device, same_element, shape_of, shaped, value_element,
};

impl<'p> Resolver<'p> {
    /// Errors are recorded, and their statements left out.
    pub(super) fn block(&mut self, body: &'p [ast::Stmt]) -> Vec<Stmt> {
        let mut typed = Vec::new();
        for stmt in body {
            let at = |kind| Stmt::new(kind, stmt.span);
            typed.extend(stmt.comments.iter().map(|text| at(StmtKind::Comment(text.clone()))));
            typed.extend(
                stmt.label.map(|label| at(StmtKind::Label(super::control::label_name(label)))),
            );
            let (kind, exit) = self.exitable(stmt, |this| this.stmt(stmt));
            let checked = kind.and_then(|kind| kind.map(|kind| self.checked(at(kind))).transpose());
            typed.extend(self.recover(checked).flatten());
            typed.extend(exit.map(|label| at(StmtKind::Label(label))));
        }
        typed
    }

    /// Refuses a statement that computes in a kind that the device lacks.
    pub(super) fn checked(&self, stmt: Stmt) -> Result<Stmt> {
        let mut wide = None;
        for expr in stmt.exprs() {
            visit::each_expr(expr, &mut |part| {
                wide = Some(part).filter(|part| !fits_device(&part.ty)).or(wide)
            });
        }
        match wide {
            Some(part) => Err(unsupported(
                part.span,
                format!("a GPU cannot compute in {}", describe(&part.ty)),
            )
            .help(
                "use a kind of at most 8 bytes; with `-fdefault-real-8`, also pass \
                 `-fdefault-double-8`",
            )),
            None => Ok(stmt),
        }
    }

    fn stmt(&mut self, stmt: &'p ast::Stmt) -> Result<Option<StmtKind>> {
        use ast::StmtKind as Written;
        let span = stmt.span;
        Ok(Some(match &stmt.kind {
            Written::Assign { target, value } => self.assignment(target, value, span)?,
            Written::PointTo { pointer, target } => self.pointer_assignment(pointer, target)?,
            Written::Call { procedure, arguments } => {
                StmtKind::Evaluate(self.call_statement(procedure, arguments, span)?)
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
            Written::Goto(label) => self.goto(*label, span)?,
            Written::ComputedGoto { labels, selector } => self.computed_goto(labels, selector)?,
            Written::ArithmeticIf { value, labels } => self.arithmetic_if(value, labels)?,
            Written::Exit(name) => self.exit(name.as_ref(), span)?,
            Written::Cycle(name) => self.cycle(name.as_ref(), span)?,
            Written::Return(None) => self.return_statement(span)?,
            Written::Continue => return Ok(None),
            Written::Write { control, items } => self.write(control, items, span)?,
            Written::Stop { code, error } => StmtKind::Stop {
                code: code.as_ref().map(|code| self.expr(code)).transpose()?,
                error: *error,
            },
            Written::Nullify(pointers) => self.nullify(pointers)?,
            Written::Construct(construct) => match self.construct(construct, Side::Device) {
                Some(construct) => StmtKind::Construct(Box::new(construct)),
                None => return Ok(None),
            },
            Written::BadDirective(bad) => {
                bad.errors.iter().for_each(|error| self.report(error.clone()));
                return Ok(None);
            }
            other => return Err(refusal(other, span)),
        }))
    }

    /// A designator that is about to be defined.
    fn defined_variable(&mut self, written: &ast::Expr) -> Result<Expr> {
        let target = self.expr(written)?;
        match target.root().map(|root| &self.out.unit[root].storage) {
            Some(Storage::Constant(_)) => {
                return Err(invalid(written.span, format!("`{written}` is a constant")));
            }
            Some(_) => self.defines(&target),

            None => {
                return Err(unsupported(
                    written.span,
                    format!("device code cannot assign to `{written}`"),
                ));
            }
        }
        Ok(target)
    }

    pub(super) fn assignment(
        &mut self,
        target: &ast::Expr,
        value: &ast::Expr,
        span: Span,
    ) -> Result<StmtKind> {
        let (target, value) = (self.defined_variable(target)?, self.expr(value)?);
        let is_intrinsic = Category::of(&target.ty).is_some()
            && assignable(&value.ty, &target.ty)
            && (value.ty.rank() == 0 || value.ty.rank() == target.ty.rank());
        if !is_intrinsic {
            let operands =
                [&target, &value].map(|value| Actual { keyword: None, value: value.clone() });
            if let Some(mut call) = self.defined(&GenericName::Assignment, &operands, span)? {
                self.enclose_right_side(&mut call);
                return Ok(StmtKind::Evaluate(call));
            }
            self.check_plain_copy(&target)?;
        }
        if target.ty.rank() == 0 && value.ty.rank() > 0 {
            return Err(invalid(span, "an array cannot be assigned to a scalar"));
        }
        conform([&target, &value])?;
        let value = assigned(value, &target.ty)?;
        Ok(StmtKind::Assign { target, value })
    }

    /// A defined assignment takes its right side as if in parentheses (Fortran 2018, 15.4.3.4.3).
    fn enclose_right_side(&self, call: &mut Expr) {
        let ExprKind::Call { procedure, arguments } = &mut call.kind else { return };
        let unit = &self.out.unit;
        let dummy = unit[*procedure].arguments.get(1).map(|dummy| &unit[*dummy]);
        let Some((Some(value), dummy)) = arguments.get_mut(1).zip(dummy) else { return };
        if value.root().is_some() && dummy.indirection == Indirection::Direct {
            let (ty, span) = (shaped(value_element(&value.ty), &shape_of(&value.ty)), value.span);
            *value = Expr::new(ExprKind::Parentheses(Box::new(value.clone())), ty, span);
        }
    }

    fn check_plain_copy(&self, target: &Expr) -> Result<()> {
        let has_assigned_part =
            matches!(target.ty.element(), Type::Record(id) if self.facts(*id).has_assigned_part);
        let problem = self
            .needs_management(&target.ty)
            .or(has_assigned_part.then_some("components with defined assignment"));
        match problem.or(self.is_polymorphic(target).then_some("an unknown dynamic type")) {
            Some(what) => Err(unsupported(
                target.span,
                format!("device code cannot assign a whole object that has {what}"),
            )
            .help("assign its components one by one")),
            None => Ok(()),
        }
    }

    fn pointer_assignment(&mut self, pointer: &ast::Expr, target: &ast::Expr) -> Result<StmtKind> {
        let (pointer, ranges) = match &pointer.kind {
            ast::ExprKind::Apply { base, arguments } => {
                (self.defined_variable(base)?, arguments.as_slice())
            }
            _ => (self.defined_variable(pointer)?, &[][..]),
        };
        let mut bounds = Vec::new();
        for range in ranges {
            let (lower, upper) = match &range.value {
                ArgumentValue::Range(triplet) => (triplet.lower.as_ref(), triplet.upper.as_ref()),
                _ => (None, None),
            };
            let lower = self.integer(lower.ok_or_else(|| {
                invalid(range.span, "a pointer's new bounds need a lower bound")
            })?)?;
            bounds.push((lower, upper.map(|upper| self.integer(upper)).transpose()?));
        }
        let target = self.expr(target)?;
        if matches!(target.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. }) {
            return Ok(StmtKind::PointTo { pointer, bounds, target: None });
        }
        if !same_element(&pointer.ty, &target.ty) {
            return Err(unsupported(
                target.span,
                "in device code, a pointer and its target must have the same declared type",
            ));
        }
        self.defines(&target);
        self.note_new_target(&pointer)?;
        Ok(StmtKind::PointTo { pointer, bounds, target: Some(target) })
    }

    fn nullify(&mut self, pointers: &[ast::Argument]) -> Result<StmtKind> {
        let nullified = pointers.iter().filter_map(ast::Argument::as_expr).map(|written| {
            let kind = StmtKind::PointTo {
                pointer: self.defined_variable(written)?,
                bounds: Vec::new(),
                target: None,
            };
            Ok(Stmt::new(kind, written.span))
        });
        nullified.collect::<Result<_>>().map(StmtKind::Block)
    }

    fn where_construct(&mut self, branches: &'p [ast::Branch]) -> Result<Vec<Stmt>> {
        let Some((first, rest)) = branches.split_first() else { return Ok(Vec::new()) };
        let then = self.array_statements(&first.body)?;
        let Some(condition) = &first.condition else { return Ok(then) };
        let kind = StmtKind::Where {
            mask: self.expr_of(condition, Category::Logical)?,
            then,
            otherwise: self.where_construct(rest)?,
        };
        Ok(vec![self.checked(Stmt::new(kind, condition.span))?])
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
            )),
            None => Ok(body),
        }
    }

    fn forall(&mut self, header: &ast::Concurrent, body: &'p [ast::Stmt]) -> Result<StmtKind> {
        let (scope, indices) = self.concurrent_indices(header)?;
        self.in_scope(scope, |this| {
            let mask = header.mask.as_ref().map(|mask| this.condition(mask)).transpose()?;
            Ok(StmtKind::Forall { indices, mask, body: this.array_statements(body)? })
        })
    }

    fn block_construct(
        &mut self,
        specification: &'p [ast::Spec],
        body: &'p [ast::Stmt],
    ) -> StmtKind {
        let scope = self.tables.nested(self.scope);
        self.collect(scope, specification);
        self.frame.owned.push(scope);
        self.in_scope(scope, |this| {
            let body = this.block(body);
            StmtKind::Block(this.with_declarations(specification, body))
        })
    }

    fn associate_construct(
        &mut self,
        associations: &[(Name, ast::Expr)],
        body: &'p [ast::Stmt],
    ) -> Result<StmtKind> {
        let scope = self.tables.nested(self.scope);
        let (mut typed, mut roots) = (Vec::new(), Vec::new());
        for (name, selector) in associations {
            let target = self.expr(selector)?;
            let mut alias = Symbol::local(name.text(), carried(&target.ty), name.span);
            alias.attributes.polymorphic = self.is_polymorphic(&target);
            let symbol = self.bind(scope, name, alias);
            self.frame.selectors.insert(symbol, target.as_variable());
            roots.extend(target.root().map(|root| (symbol, root)));
            typed.push(self.checked(Stmt::new(StmtKind::Associate { symbol, target }, name.span))?);
        }
        typed.extend(self.in_scope(scope, |this| this.block(body)));
        for (alias, root) in roots {
            if self.frame.written.contains(&alias) {
                self.frame.written.insert(root);
            }
            self.out.unit.symbols[root.index()].attributes.unaliased = false;
        }
        Ok(StmtKind::Block(typed))
    }

    pub(super) fn compare_with_zero(&self, operator: BinaryOp, value: Expr) -> Result<Expr> {
        let span = value.span;
        crate::typing::operators::binary(
            operator,
            value,
            Expr::integer(0, Type::INT, span),
            self.kinds(),
            span,
        )
    }
}

fn refusal(kind: &ast::StmtKind, span: Span) -> Diagnostic {
    use ast::StmtKind as Written;
    let refuse = |what: &str| unsupported(span, format!("{what} cannot be used in device code"));
    match kind {
        Written::SelectType { .. } => {
            refuse("`select type` and `select rank`").help("put the region inside the construct")
        }
        Written::Allocate { .. } | Written::Deallocate(_) => refuse("`allocate` and `deallocate`")
            .help("allocate on the host, or use an automatic array"),
        Written::ImageControl { .. } => refuse("coarrays"),
        Written::Return(_) => refuse("alternate returns"),
        Written::Entry { .. } => refuse("`entry` statements"),
        Written::Other(other) => match other.kind {
            OtherKind::FileIo => refuse("file input and output").label(span, other.reason.clone()),
            OtherKind::Coarray => refuse("coarrays").label(span, other.reason.clone()),
            OtherKind::Legacy | OtherKind::HostOnly => refuse(&other.reason),
            OtherKind::Invalid | OtherKind::MissingInclude => invalid(span, other.reason.clone()),
            OtherKind::Limit => Diagnostic::error(rex_ir::Code::Limit, span, other.reason.clone()),
        },
        _ => refuse("this statement"),
    }
}
