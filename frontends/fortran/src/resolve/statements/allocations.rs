//! `allocate`, `deallocate` and `move_alloc`.

use rex_ir::allocation::{Allocation, Change, Model, Shape};
use rex_ir::{Bound, Expr, ExprKind, Indirection, Intrinsic, Span, Stmt, StmtKind, Type, UnaryOp};

use super::assignments::defined_variable;
use crate::ast::{self, ArgumentValue};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::{Bounds, Typer};
use crate::typing::operators::filling;
use crate::typing::types::{character, same_element};

const LOGICAL: Type = Type::Logical { bytes: 4 };

/// What `stat=` and `errmsg=` get. The numbers are gfortran's.
type Failure = (i128, &'static str);
const IS_ALLOCATED: Failure = (5014, "Attempt to allocate an allocated object");
const HAS_NO_ROOM: Failure = (5014, "Insufficient virtual memory");
const IS_UNALLOCATED: Failure = (1, "Attempt to deallocate an unallocated object");

pub(super) fn allocate(
    typer: &mut Typer,
    ty: Option<&ast::TypeSpec>,
    arguments: &[ast::Argument],
    span: Span,
) -> Result<StmtKind> {
    let status = Status::of(typer, arguments, span)?;
    let model = [("source", true), ("mold", false)]
        .into_iter()
        .find_map(|(key, is_copied)| Some((named(arguments, key)?, is_copied)));
    let stated = ty.map(|ty| typer.type_spec(ty, Bounds::Evaluated)).transpose()?;
    let mut body = Vec::new();
    for written in objects(arguments) {
        let (object, bounds) = object_with_bounds(typer, written)?;
        typer.check_created(&object.ty, object.span)?;
        typer.check_length(&object)?;
        let model = model.map(|(value, is_copied)| {
            let value = typer.expr(value)?;
            let value = filling(known_type(typer, value)?, &object.ty)?;
            if is_copied {
                typer.check_copied(&object)?;
            }
            Ok(Model { value, is_copied })
        });
        let model: Option<Model> = model.transpose()?;
        let has_shape =
            bounds.is_empty() && model.as_ref().is_some_and(|it| it.value.ty.rank() > 0);
        if bounds.len() != object.ty.rank() && !has_shape {
            return Err(invalid(written.span, "this does not give a bound for each dimension"));
        }
        let length = [Some(&object.ty), stated.as_ref()].into_iter().flatten().find_map(length);
        let is_allocatable = typer.unit.indirection(&object) == Indirection::Allocatable;
        let (test, may_fail) = (is_allocated(typer, &object), status.variable.is_some());
        let change = Change::Allocate { shape: Shape { bounds, length }, model, may_fail };
        let mut steps = vec![statement(object, change, span)];
        steps = status.then(steps, not(test.clone()), HAS_NO_ROOM);
        body.extend(if is_allocatable { status.unless(test, IS_ALLOCATED, steps) } else { steps });
    }
    Ok(status.around(body))
}

pub(super) fn deallocate(
    typer: &mut Typer,
    arguments: &[ast::Argument],
    span: Span,
) -> Result<StmtKind> {
    let (status, mut body) = (Status::of(typer, arguments, span)?, Vec::new());
    for written in objects(arguments) {
        let object = allocatable(typer, written)?;
        let test = not(is_allocated(typer, &object));
        let mut steps = typer.finalization(&object)?;
        steps.push(statement(object, Change::Deallocate, span));
        body.extend(status.unless(test, IS_UNALLOCATED, steps));
    }
    Ok(status.around(body))
}

pub(super) fn move_alloc(
    typer: &mut Typer,
    arguments: &[ast::Argument],
    span: Span,
) -> Result<StmtKind> {
    let status = Status::of(typer, arguments, span)?;
    let mut given = objects(arguments);
    let [from, to] = ["from", "to"].map(|key| named(arguments, key).or_else(|| given.next()));
    let (Some(from), Some(to)) = (from, to) else {
        return Err(invalid(span, "`move_alloc` needs two variables"));
    };
    let (from, to) = (allocatable(typer, from)?, allocatable(typer, to)?);
    let is_pointer = |it: &Expr| typer.unit.indirection(it) == Indirection::Pointer;
    let are_alike = same_element(&from.ty, &to.ty) && from.ty.rank() == to.ty.rank();
    if !are_alike || is_pointer(&from) || is_pointer(&to) {
        return Err(invalid(span, "`move_alloc` needs two allocatables of one type and rank"));
    }
    let mut steps = typer.finalization(&to)?;
    steps.push(statement(to, Change::MoveFrom(from), span));
    Ok(status.around(steps))
}

fn statement(object: Expr, change: Change, span: Span) -> Stmt {
    Stmt::new(StmtKind::Allocation(Box::new(Allocation { object, change })), span)
}

fn named<'a>(arguments: &'a [ast::Argument], key: &str) -> Option<&'a ast::Expr> {
    let has_key = |it: &&ast::Argument| it.keyword.as_ref().is_some_and(|name| name.key == key);
    match &arguments.iter().find(has_key)?.value {
        ArgumentValue::Expr(value) => Some(value),
        _ => None,
    }
}

fn objects(arguments: &[ast::Argument]) -> impl Iterator<Item = &ast::Expr> {
    arguments.iter().filter(|it| it.keyword.is_none()).filter_map(ast::Argument::as_expr)
}

fn allocatable(typer: &mut Typer, written: &ast::Expr) -> Result<Expr> {
    let object = defined_variable(typer, written)?;
    if typer.unit.indirection(&object) == Indirection::Direct {
        return Err(invalid(
            written.span,
            format!("`{written}` is neither allocatable nor a pointer"),
        ));
    }
    known_type(typer, object)
}

fn known_type(typer: &Typer, object: Expr) -> Result<Expr> {
    if typer.unit.is_polymorphic(&object) {
        let message = "device code cannot allocate or deallocate with a polymorphic object";
        return Err(unsupported(object.span, message)
            .help("declare it with `type` in place of `class`, or allocate it on the host"));
    }
    Ok(object)
}

fn object_with_bounds(typer: &mut Typer, written: &ast::Expr) -> Result<(Expr, Vec<(Expr, Expr)>)> {
    let ast::ExprKind::Apply { base, arguments } = &written.kind else {
        return Ok((allocatable(typer, written)?, Vec::new()));
    };
    let object = allocatable(typer, base)?;
    let bounds = arguments.iter().map(|argument| match &argument.value {
        ArgumentValue::Expr(upper) => {
            Ok((Expr::integer(1, Type::INT, upper.span), typer.integer(upper)?))
        }
        ArgumentValue::Range(range)
            if let ast::Triplet { lower: Some(lower), upper: Some(upper), stride: None } =
                &**range =>
        {
            Ok((typer.integer(lower)?, typer.integer(upper)?))
        }
        _ => Err(invalid(argument.span, "these are not the bounds of a dimension")),
    });
    Ok((object, bounds.collect::<Result<_>>()?))
}

fn length(ty: &Type) -> Option<Expr> {
    match ty.element() {
        Type::Character { length: Bound::OnEntry(value) } => Some((**value).clone()),
        Type::Character { length: Bound::Constant(value) } => {
            Some(Expr::integer((*value).into(), Type::LONG, Span::default()))
        }
        _ => None,
    }
}

fn is_allocated(typer: &Typer, object: &Expr) -> Expr {
    let intrinsic = match typer.unit.indirection(object) {
        Indirection::Pointer => Intrinsic::Associated,
        _ => Intrinsic::Allocated,
    };
    let kind = ExprKind::Intrinsic { intrinsic, arguments: vec![Some(object.clone())] };
    Expr::new(kind, LOGICAL, object.span)
}

fn not(test: Expr) -> Expr {
    let span = test.span;
    Expr::new(ExprKind::Unary(UnaryOp::Not, Box::new(test)), LOGICAL, span)
}

/// The `stat=` and `errmsg=` of a statement. Without the first, a failure stops the program.
struct Status {
    variable: Option<Expr>,
    message: Option<Expr>,
    span: Span,
}

impl Status {
    fn of(typer: &mut Typer, arguments: &[ast::Argument], span: Span) -> Result<Self> {
        let mut given =
            |key| named(arguments, key).map(|it| defined_variable(typer, it)).transpose();
        let (variable, message) = (given("stat")?, given("errmsg")?);
        let is_number = variable.iter().all(|it| matches!(it.ty, Type::Integer { .. }));
        if !(is_number && message.iter().all(|it| matches!(it.ty, Type::Character { .. }))) {
            return Err(invalid(span, "`stat` is an integer, and `errmsg` is of character type"));
        }
        Ok(Self { variable, message, span })
    }

    fn set(&self, number: i128) -> Option<Stmt> {
        let target = self.variable.clone()?;
        let value = Expr::integer(number, target.ty.clone(), self.span);
        Some(Stmt::new(StmtKind::Assign { target, value }, self.span))
    }

    /// Runs `steps`, unless a condition tells of a failure.
    fn unless(&self, condition: Expr, (number, text): Failure, steps: Vec<Stmt>) -> Vec<Stmt> {
        let Some(set) = self.set(number) else { return steps };
        let ty = character(Some(text.len() as i64));
        let value = Expr::new(ExprKind::Character(text.into()), ty, self.span);
        let message = self.message.clone().map(|target| StmtKind::Assign { target, value });
        let then = [set].into_iter().chain(message.map(|it| Stmt::new(it, self.span))).collect();
        vec![Stmt::new(StmtKind::If { condition, then, otherwise: steps }, self.span)]
    }

    /// Runs `steps`, after which a condition tells of a failure.
    fn then(&self, steps: Vec<Stmt>, condition: Expr, failure: Failure) -> Vec<Stmt> {
        [steps, self.unless(condition, failure, Vec::new())].concat()
    }

    fn around(&self, body: Vec<Stmt>) -> StmtKind {
        let mut body = Vec::from_iter(self.set(0).into_iter().chain(body));
        if body.len() == 1 { body.remove(0).kind } else { StmtKind::Block(body) }
    }
}
