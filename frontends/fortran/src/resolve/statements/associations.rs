//! `associate` and `select type`.

use rex_ir::{Expr, RecordId, Span, Stmt, StmtKind, Symbol, Type};

use super::{Statements, checked};
use crate::ast::{self, GuardKind, Name};
use crate::error::{Result, invalid};
use crate::resolve::expressions::{Bounds, carried, choose, is_class, narrowed};
use crate::typing::types::same_element;

/// An associate name, with its selector.
struct Association<'n> {
    name: &'n Name,
    target: Expr,
    ty: Type,
    is_polymorphic: bool,
}

/// The type that a guard names, and whether it takes the extensions of that too.
type Guarded = Option<(Type, bool)>;

impl<'p> Statements<'_, 'p> {
    pub(super) fn associate_construct(
        &mut self,
        associations: &[(Name, ast::Expr)],
        body: &'p [ast::Stmt],
    ) -> Result<StmtKind> {
        let mut typed = Vec::new();
        for (name, selector) in associations {
            let target = self.typer.expr(selector)?;
            let (ty, is_polymorphic) =
                (carried(&target.ty), self.typer.unit.is_polymorphic(&target));
            typed.push(Association { name, target, ty, is_polymorphic });
        }
        self.associated(typed, body).map(StmtKind::Block)
    }

    fn associated(&mut self, all: Vec<Association>, body: &'p [ast::Stmt]) -> Result<Vec<Stmt>> {
        let scope = self.typer.names.nested(self.typer.scope);
        let (mut typed, mut aliases) = (Vec::new(), Vec::new());
        for Association { name, target, ty, is_polymorphic } in all {
            let mut alias = Symbol::local(name.text(), ty, name.span);
            alias.attributes.polymorphic = is_polymorphic;
            let symbol = self.typer.bind(scope, name, alias);
            self.typer.frame.selectors.insert(symbol, target.clone());
            aliases.push((symbol, target.clone()));
            typed.push(checked(Stmt::new(StmtKind::Associate { symbol, target }, name.span))?);
        }
        let body = self.in_scope(scope, |this| this.block(body));
        for (alias, target) in aliases {
            typed.extend(self.typer.kept_identity(alias, &target)?);
            let Some(root) = target.root() else { continue };
            if self.typer.frame.written.contains(&alias) {
                self.typer.frame.written.insert(root);
            }
            self.typer.unit.symbols[root.index()].attributes.unaliased = false;
        }
        typed.extend(body);
        Ok(typed)
    }

    /// A block that no possible type leads to is not device code.
    pub(super) fn select_type(
        &mut self,
        name: Option<&Name>,
        selector: &ast::Expr,
        guards: &'p [ast::Guard],
        span: Span,
    ) -> Result<StmtKind> {
        let name = name.or(selector.as_name());
        let name =
            name.ok_or_else(|| invalid(selector.span, "this selector needs an associate name"))?;
        let target = self.typer.expr(selector)?;
        // A type that rex cannot lay out is none of the possible ones.
        let types = Vec::from_iter(guards.iter().map(|guard| match &guard.kind {
            GuardKind::Type(spec) => {
                let ty =
                    self.typer.inquire(self.typer.scope, |it| it.type_spec(spec, Bounds::Carried));
                Some((ty.unwrap_or(Type::Opaque), is_class(Some(spec))))
            }
            _ => None,
        }));
        let (true, &Type::Record(declared)) =
            (self.typer.unit.is_polymorphic(&target), target.ty.element())
        else {
            let chosen = self.guard_for(target.ty.element(), &types).map(|at| &guards[at].body[..]);
            let known =
                Association { name, ty: carried(&target.ty), target, is_polymorphic: false };
            return self.associated(vec![known], chosen.unwrap_or_default()).map(StmtKind::Block);
        };
        let mut groups = Vec::<(Option<usize>, Vec<RecordId>)>::new();
        for record in self.typer.possible_types(declared)? {
            let guard = self.guard_for(&Type::Record(record), &types);
            match groups.iter_mut().find(|it| it.0 == guard) {
                Some(group) => group.1.push(record),
                None => groups.push((guard, vec![record])),
            }
        }
        groups.sort_by_key(|it| it.0.unwrap_or(guards.len()));
        let (identity, mut arms) = (self.typer.identity(&target)?, Vec::new());
        for (guard, records) in groups {
            let (element, is_polymorphic) =
                match (&records[..], guard.and_then(|at| types[at].clone())) {
                    (_, Some(guarded)) => guarded,
                    _ => (Type::Record(declared), true),
                };
            let ty = narrowed(&carried(&target.ty), element);
            let known = Association { name, target: target.clone(), ty, is_polymorphic };
            let body =
                guard.map(|at| self.associated(vec![known], &guards[at].body)).transpose()?;
            let targets = records.into_iter().map(|it| self.typer.type_identity(it, span));
            arms.push((targets.collect(), body.unwrap_or_default()));
        }
        let complaint =
            format!("`{selector}` has a type that was not known when the program was linked");
        Ok(StmtKind::Block(choose(identity, &complaint, arms, span)))
    }

    /// The guard whose block runs for a type (Fortran 2018, 11.1.11.2).
    fn guard_for(&self, ty: &Type, guards: &[Guarded]) -> Option<usize> {
        let find = |ty: &Type, is_class| {
            guards.iter().position(|it| {
                it.as_ref().is_some_and(|it| same_element(&it.0, ty) && it.1 == is_class)
            })
        };
        let record = if let Type::Record(record) = ty { Some(*record) } else { None };
        let mut lineage = record.into_iter().flat_map(|it| self.typer.unit.lineage(it));
        find(ty, false)
            .or_else(|| lineage.find_map(|it| find(&Type::Record(it), true)))
            .or_else(|| guards.iter().position(Option::is_none))
    }
}
