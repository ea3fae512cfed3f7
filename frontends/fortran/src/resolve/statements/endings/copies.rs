//! A thread that ends the program has its own copy of each scalar that it assigns on the way.
//!
//! So a shared buffer for the message neither keeps a loop in order nor has to be mapped, and a
//! string of deferred length needs no heap.

use std::collections::{BTreeSet, HashMap};

use rex_ir::{Expr, ExprKind, Indirection, Intrinsic, Stmt, StmtKind, SymbolId, Type};

use super::paths::{self, is_critical};
use super::words::is_text;
use crate::ast::{self, Attribute, Name, mentions};
use crate::error::Result;
use crate::resolve::expressions::private;
use crate::resolve::names::EntityId;
use crate::resolve::statements::Statements;
use crate::resolve::statements::output::{Control, text};
use crate::typing::template::Template;
use crate::typing::types::{character, fits_device};

/// A copy of characters whose length is no constant holds so many.
const CAPACITY: i64 = 256;

/// The variables that have copies here. One of deferred length is a view, of this storage.
pub(super) type Copies = HashMap<EntityId, Option<SymbolId>>;

impl<'p> Statements<'_, 'p> {
    pub(super) fn with_copies(&mut self, run: &'p [ast::Stmt]) -> Vec<Stmt> {
        let (mut declarations, mut hidden) = (Vec::new(), Vec::new());
        if self.ends_within(run) {
            for (name, is_read) in assigned(run, &mut |unit| is_text(self.typer, unit)) {
                if let Some((entity, copy)) = self.copy(name, is_read, &mut declarations) {
                    hidden.push((entity, self.typer.frame.symbols.insert(entity, copy)));
                }
            }
        }
        let mut typed = self.sequence(run);
        for (entity, original) in hidden {
            self.endings.copies.remove(&entity);
            self.typer.frame.symbols.remove(&entity);
            self.typer.frame.symbols.extend(original.map(|it| (entity, it)));
        }
        let Some(first) = run.first().filter(|_| !declarations.is_empty()) else { return typed };
        // No jump may pass over the declarations.
        let label =
            first.label.and(typed.iter().position(|it| matches!(it.kind, StmtKind::Label(_))));
        declarations.extend(typed.drain(label.map_or(0, |at| at + 1)..));
        typed.push(Stmt::new(StmtKind::Block(declarations), first.span));
        typed
    }

    /// Whether no code after a run can want what it assigns.
    fn ends_within(&mut self, run: &'p [ast::Stmt]) -> bool {
        let scope = self.typer.scope;
        paths::mark(self.typer, scope, run, false).1
    }

    /// Declares the copy of a variable, unless it needs none or can have none.
    fn copy(
        &mut self,
        name: &Name,
        is_read: bool,
        declarations: &mut Vec<Stmt>,
    ) -> Option<(EntityId, SymbolId)> {
        let (typer, span) = (&mut *self.typer, name.span);
        let entity = typer.names.entity(typer.scope, name).ok()?;
        // Procedures reach these under other names.
        let object = typer
            .names
            .object(entity)
            .filter(|it| it.declare_target.is_none() && it.common.is_none() && !it.equivalenced)?;
        let is_direct = object.indirection() == Indirection::Direct;
        let is_allocatable = object.has(&Attribute::Allocatable);
        let is_plain = !object.has(&Attribute::Optional) && !object.has(&Attribute::Target);
        let is_local = typer.is_owned(entity) && !object.is_dummy;
        let ty = typer.inquire(typer.scope, |typer| typer.name(name)).ok()?.ty;
        let is_deferred = is_allocatable && ty == character(None) && !is_read;
        let is_fixed =
            ty.is_scalar() || matches!(ty, Type::Character { .. } if ty != character(None));
        let is_shared = is_direct && is_fixed && !is_local && fits_device(&ty);
        if !is_plain || !(is_deferred || is_shared) || self.endings.copies.contains_key(&entity) {
            return None;
        }
        let initializer = match () {
            () if is_read => Some(typer.name(name).ok()?),
            () if is_shared && !ty.is_scalar() => Some(text(Vec::new(), span)),
            () => None,
        };
        let (mut copy, mut storage) = (private(name, ty), None);
        if is_deferred {
            (copy.indirection, copy.attributes.unaliased) = (Indirection::Pointer, false);
            let mut own =
                private(&Name::new(&format!("{name}_text"), span), character(Some(CAPACITY)));
            own.attributes.unaliased = false;
            storage = Some(typer.unit.add_symbol(own));
        } else if is_read {
            // In CUDA, its initializer could not name an original of the same name.
            copy.name = format!("own_{name}");
        }
        let copy = typer.unit.add_symbol(copy);
        for (symbol, initializer) in
            storage.map(|it| (it, None)).into_iter().chain([(copy, initializer)])
        {
            declarations
                .push(Stmt::new(StmtKind::Declare { symbol, initializer, constant: false }, span));
        }
        self.endings.copies.insert(entity, storage);
        Some((entity, copy))
    }

    /// An assignment that gives a copy of deferred length its value, if the statement is one.
    pub(super) fn assigned_copy(&mut self, stmt: &ast::Stmt) -> Option<Result<StmtKind>> {
        let ast::StmtKind::Assign { target, value } = &stmt.kind else { return None };
        let entity = self.typer.names.entity(self.typer.scope, target.as_name()?).ok()?;
        let storage = (*self.endings.copies.get(&entity)?)?;
        let [pointer, storage] = [self.typer.frame.symbols[&entity], storage]
            .map(|it| self.typer.reference(it, stmt.span));
        Some(self.typer.expr(value).map(|value| self.resized(pointer, storage, value)))
    }

    fn resized(&mut self, pointer: Expr, storage: Expr, value: Expr) -> StmtKind {
        let span = value.span;
        let value = Template::message(value);
        let end = self.typer.unit.add_symbol(private(&Name::new("length", span), Type::LONG));
        let integer = |intrinsic, arguments: Vec<Expr>| {
            let arguments = arguments.into_iter().map(Some).collect();
            Expr::new(ExprKind::Intrinsic { intrinsic, arguments }, Type::LONG, span)
        };
        let length = integer(Intrinsic::Len, vec![value.clone()]);
        let last =
            integer(Intrinsic::Min, vec![length, Expr::integer(CAPACITY.into(), Type::LONG, span)]);
        let used = ExprKind::Substring {
            base: Box::new(storage.clone()),
            first: None,
            last: Some(Box::new(self.typer.reference(end, span))),
        };
        let target = Some(Expr::new(used, character(None), span));
        let steps = [
            StmtKind::Declare { symbol: end, initializer: Some(last), constant: false },
            StmtKind::Assign { target: storage, value },
            StmtKind::PointTo { pointer, bounds: Vec::new(), target },
        ];
        StmtKind::Block(steps.into_iter().map(|kind| Stmt::new(kind, span)).collect())
    }
}

/// The names that some statements assign as a whole, each with whether they mention it before.
fn assigned<'p>(
    run: &'p [ast::Stmt],
    is_text: &mut dyn FnMut(&ast::Expr) -> bool,
) -> Vec<(&'p Name, bool)> {
    let (mut found, mut mentioned) = (Vec::<(&Name, bool)>::new(), BTreeSet::new());
    let mut has_directives = false;
    ast::walk(run, &mut |stmt| {
        let (target, read) = match &stmt.kind {
            ast::StmtKind::Assign { target, value } => (Some(target), mentions::in_exprs([value])),
            ast::StmtKind::Write { control, items } => {
                let unit = Control::of(control).unit;
                (unit.filter(|it| is_text(it)), mentions::in_exprs(items))
            }
            kind => {
                has_directives |= matches!(kind, ast::StmtKind::Construct(it) if !is_critical(it));
                (None, mentions::in_statement(kind))
            }
        };
        mentioned.extend(read);
        match target.map(|it| (it, it.as_name())) {
            Some((_, Some(name))) if found.iter().all(|it| it.0.key != name.key) => {
                found.push((name, mentioned.contains(&name.key)));
            }
            other => mentioned.extend(mentions::in_exprs(other.map(|it| it.0))),
        }
    });
    if has_directives { Vec::new() } else { found }
}
