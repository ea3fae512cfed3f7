//! `do concurrent`: a nest of loops in device code, and a kernel of its own when asked for.

use std::collections::{BTreeMap, HashSet};

use rex_ir::omp::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Leaf, Position};
use rex_ir::{
    Construct, Expr, ExprKind, Indirection, Loop, LoopControl, Placement, Span, Stmt, StmtKind,
    Subscript, SymbolId, Type, visit,
};

use super::frame::Manner;
use super::locality::{self, Implied};
use super::objects::carried;
use super::scope::EntityId;
use super::{Resolver, liveness};
use crate::ast::{self, Locality, Name};
use crate::error::{Result, unsupported};

impl<'p> Resolver<'p> {
    /// The iterations in order, which is one of the orders that the standard allows.
    pub(super) fn serial_concurrent(
        &mut self,
        stmt: &ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) -> Result<StmtKind> {
        let (scope, indices) = self.concurrent_indices(header)?;
        let mut locals = Vec::new();
        let mask = self.in_scope(scope, |this| {
            header.mask.as_ref().map(|mask| this.condition(mask)).transpose()
        })?;
        for locality in &header.locality {
            let (Locality::Local(names) | Locality::LocalInit(names)) = locality else { continue };
            for name in names {
                let outside = self.name(name)?;
                let ty = carried(&outside.ty);
                if ty.size(&self.out.unit.records).is_none() {
                    return Err(unsupported(
                        name.span,
                        format!(
                            "the size of `{name}` must be a constant, to be local inside device \
                             code"
                        ),
                    ));
                }
                let symbol = self.bind(scope, name, super::variables::private(name, ty));
                let initializer = matches!(locality, Locality::LocalInit(_)).then_some(outside);
                locals.push(Stmt::new(
                    StmtKind::Declare { symbol, initializer, constant: false },
                    name.span,
                ));
            }
        }
        locals.extend(self.in_scope(scope, |this| this.loop_body(stmt, each, 0))?);
        Ok(nest(indices, mask, locals, stmt.span))
    }

    /// The `target teams loop` construct that a loop of host code stands for.
    pub(super) fn offloaded_concurrent(
        &mut self,
        stmt: &'p ast::Stmt,
        each: &'p ast::Do,
        header: &ast::Concurrent,
    ) -> Result<Construct> {
        let span = stmt.span;
        let whole = each.whole.ok_or_else(|| {
            unsupported(span, "rex cannot insert a launch around this loop")
                .help("put the loop on lines of its own, outside any macro")
        })?;
        self.frame.constructs = vec![Leaf::Target, Leaf::Teams, Leaf::Loop];
        let (scope, indices) = self.concurrent_indices(header)?;
        let mask = self.in_scope(scope, |this| {
            header.mask.as_ref().map(|mask| this.condition(mask)).transpose()
        })?;
        let body = self.jump_scope(&each.body, |this| {
            this.exitable(stmt, |this| this.in_scope(scope, |this| this.loop_body(stmt, each, 0))).0
        })?;
        let count = Argument::Expr(Expr::integer(indices.len() as i128, Type::INT, span));
        let mut clauses = vec![clause(ClauseKind::Collapse, Vec::new(), vec![count], span)];
        for locality in &header.locality {
            clauses.extend(self.locality_clause(locality, span)?);
        }
        let stated: HashSet<_> =
            clauses.iter().flat_map(Clause::items).filter_map(Expr::root).collect();
        let implied = locality::implied(&self.out.unit, &body, &indices, mask.is_some());
        for (symbol, implied, defined) in implied {
            let entity = self
                .frame
                .symbols
                .iter()
                .find(|(_, each)| **each == symbol)
                .map(|(entity, _)| *entity);
            if let Some(entity) =
                entity.filter(|entity| !self.is_owned(*entity) && !stated.contains(&symbol))
            {
                clauses.extend(self.implied_clause(stmt, entity, implied, defined)?);
            }
        }
        let leaves = self.frame.constructs.clone();
        Ok(Construct {
            directive: Directive {
                span,
                position: Position::Plain,
                leaves,
                arguments: Arguments::default(),
                clauses,
            },
            placement: Placement { whole, ..Placement::default() },
            body: vec![self.checked(Stmt::new(nest(indices, mask, body, span), span))?],
            atomic: None,
        })
    }

    fn locality_clause(&mut self, locality: &Locality, span: Span) -> Result<Option<Clause<Expr>>> {
        let (kind, before, names) = match locality {
            Locality::Local(names) => (ClauseKind::Private, None, names),
            Locality::LocalInit(names) => (ClauseKind::Firstprivate, None, names),
            Locality::Shared(names) => {
                (ClauseKind::Map, Some(Argument::Keyword(Keyword::Tofrom)), names)
            }
            Locality::Reduce(operator, names) => {
                (ClauseKind::Reduction, Some(Argument::Operator(operator.clone())), names)
            }
            Locality::DefaultNone => return Ok(None),
        };
        let mut items = Vec::new();
        for name in names {
            let item = self.listed(name)?;
            let is_written = item.root().is_some_and(|root| self.frame.written.contains(&root));
            if kind == ClauseKind::Firstprivate && is_written {
                return Err(unsupported(
                    name.span,
                    format!("an offloaded loop cannot change its `local_init` variable `{name}`"),
                )
                .help("make it `local`, and assign it at the start of the body"));
            }
            // A shared variable that is only read needs no more than the implicit rules give it.
            if kind != ClauseKind::Map || is_written {
                items.push(Argument::Item(item));
            }
        }
        Ok((!items.is_empty()).then(|| clause(kind, Vec::from_iter(before), items, span)))
    }

    fn listed(&mut self, name: &Name) -> Result<Expr> {
        self.in_manner(Manner::Spelled, |this| this.expr(&name.clone().into()))
    }

    /// `None` for a scalar temporary whose last value may be needed, which lowering sees to.
    fn implied_clause(
        &self,
        stmt: &ast::Stmt,
        entity: EntityId,
        implied: Implied,
        defined: Span,
    ) -> Result<Option<Clause<Expr>>> {
        let (symbol, span) = (self.frame.symbols[&entity], stmt.span);
        let name = &self.out.unit[symbol].name;
        let item = vec![Argument::Item(Expr {
            spelling: Some(name.clone()),
            ..self.reference(symbol, span)
        })];
        let is_variable = self.out.unit[symbol].indirection != Indirection::Pointer;
        let is_used_after = || self.is_used_after(stmt, entity);
        match implied {
            Implied::Result => Ok(Some(clause(
                ClauseKind::Map,
                vec![Argument::Keyword(Keyword::Tofrom)],
                item,
                span,
            ))),
            Implied::Temporary | Implied::ConditionalTemporary
                if self.out.unit.is_plain_scalar(symbol) && is_used_after() =>
            {
                Ok(None)
            }
            Implied::Temporary if is_variable => {
                Ok(Some(clause(ClauseKind::Private, Vec::new(), item, span)))
            }
            Implied::ConditionalTemporary if is_variable && !is_used_after() => {
                Ok(Some(clause(ClauseKind::Private, Vec::new(), item, span)))
            }
            _ => Err(unsupported(
                defined,
                format!("rex cannot tell whether the iterations of this loop share `{name}`"),
            )
            .label(span, "the loop")
            .help(format!(
                "say what is meant, with `local({name})`, `shared({name})` or `reduce(+:{name})`"
            ))),
        }
    }

    /// Whether host code may read what the loop leaves in a variable.
    fn is_used_after(&self, stmt: &ast::Stmt, entity: EntityId) -> bool {
        let id = self.tables.enclosing_unit(self.scope);
        let (scope, key) = (&self.tables[id], &self.tables[entity].name.key);
        let is_local = self.tables[entity].scope == id && scope.result != Some(entity);
        let (Some(unit), Some(object), true) = (scope.unit, self.tables.object(entity), is_local)
        else {
            return true;
        };
        let has_other_names = object.is_dummy
            || object.common.is_some()
            || object.equivalenced
            || object.has(&ast::Attribute::Target);
        let is_kept = !scope.is_main_program() && self.tables.is_saved(id, object);
        has_other_names || liveness::is_read_after(unit, stmt, key, is_kept)
    }
}

fn clause(
    kind: ClauseKind,
    before: Vec<Argument<Expr>>,
    main: Vec<Argument<Expr>>,
    span: Span,
) -> Clause<Expr> {
    Clause { kind, span, arguments: Arguments { before, main, after: Vec::new() } }
}

/// Nests the loops so that the index of the earliest subscripts varies fastest, since the order in
/// the header means nothing.
fn nest(
    mut indices: Vec<LoopControl>,
    mask: Option<Expr>,
    mut body: Vec<Stmt>,
    span: Span,
) -> StmtKind {
    let mut positions: BTreeMap<SymbolId, (usize, usize)> = BTreeMap::new();
    let mut note = |part: &Expr| {
        let ExprKind::Index { subscripts, .. } = &part.kind else { return };
        for (position, subscript) in subscripts.iter().enumerate() {
            let Subscript::Index(index) = subscript else { continue };
            visit::each_expr(index, &mut |inner| {
                if let Some(symbol) = inner.as_variable() {
                    let (sum, count) = positions.entry(symbol).or_default();
                    (*sum, *count) = (*sum + position, *count + 1);
                }
            });
        }
    };
    visit::each_stmt(&body, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| visit::each_expr(expr, &mut note))
    });
    indices.sort_by_key(|index| {
        positions.get(&index.variable).map_or(usize::MAX, |(sum, count)| 100 * sum / count)
    });
    if let Some(condition) = mask {
        body = vec![Stmt::new(StmtKind::If { condition, then: body, otherwise: Vec::new() }, span)];
    }
    for control in indices {
        body = vec![Stmt::new(StmtKind::Loop(Box::new(Loop { control, body })), span)];
    }
    body.pop().map_or(StmtKind::Block(Vec::new()), |outermost| outermost.kind)
}
