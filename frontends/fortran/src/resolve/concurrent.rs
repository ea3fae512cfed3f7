//! `do concurrent`: a nest of loops in device code, and a kernel of its own when asked for.

use std::collections::{BTreeMap, HashSet};

use rex_ir::omp::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Leaf, Position};
use rex_ir::{
    Construct, Expr, ExprKind, Intent, Loop, LoopControl, Placement, Span, Stmt, StmtKind, Storage,
    Subscript, Symbol, SymbolId, Type, visit,
};

use super::Resolver;
use super::frame::Manner;
use super::objects::carried;
use crate::ast::{self, Locality, Name};
use crate::error::{Result, unsupported};

/// How the body of a loop uses a variable that has no stated locality.
#[derive(Default)]
struct Usage {
    read: bool,
    /// Where it is first written.
    written: Option<Span>,
    read_before_written: bool,
    /// Some definition is of the same elements in every iteration.
    written_by_all: bool,
}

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
                            "the size of `{name}` must be a constant, to be local inside device code"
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
        for (symbol, usage) in
            self.usages(&body, &indices).into_iter().filter(|(symbol, _)| !stated.contains(symbol))
        {
            clauses.extend(self.implied_clause(symbol, &usage, span)?);
        }
        let leaves = vec![Leaf::Target, Leaf::Teams, Leaf::Loop];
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

    /// A variable with no stated locality is either defined before it is read in each iteration
    /// that reads it, or is defined by one iteration at most (Fortran 2018, 11.1.7.5).
    fn implied_clause(
        &self,
        id: SymbolId,
        usage: &Usage,
        span: Span,
    ) -> Result<Option<Clause<Expr>>> {
        let Symbol { name, ty, .. } = &self.out.unit[id];
        let Some(written) = usage.written.filter(|_| {
            usage.written_by_all && self.frame.symbols.values().any(|each| *each == id)
        }) else {
            return Ok(None);
        };
        let item =
            vec![Argument::Item(Expr { spelling: Some(name.clone()), ..self.reference(id, span) })];
        if !usage.read {
            return Ok(Some(clause(
                ClauseKind::Map,
                vec![Argument::Keyword(Keyword::Tofrom)],
                item,
                span,
            )));
        }
        if ty.is_scalar() && !usage.read_before_written {
            return Ok(Some(clause(ClauseKind::Private, Vec::new(), item, span)));
        }
        Err(unsupported(
            written,
            format!(
                "the iterations of this loop may each read and write the same part of `{name}`"
            ),
        )
        .label(span, "the loop")
        .help(format!(
            "say what is meant, with `reduce(+:{name})`, `local({name})` or `shared({name})`"
        )))
    }

    fn usages(&self, body: &[Stmt], indices: &[LoopControl]) -> BTreeMap<SymbolId, Usage> {
        let mut usages: BTreeMap<SymbolId, Usage> = BTreeMap::new();
        let mut varying: HashSet<_> = indices.iter().map(|index| index.variable).collect();
        visit::each_stmt(body, &mut |stmt| {
            let (targets, sources) = self.accesses(stmt);
            let depends = sources.iter().any(|source| varying.contains(source));
            for source in sources {
                let usage = usages.entry(source).or_default();
                usage.read_before_written |= usage.written.is_none();
                usage.read = true;
            }
            for target in targets {
                let Some(root) = target.root() else { continue };
                let usage = usages.entry(root).or_default();
                usage.written.get_or_insert(stmt.span);
                usage.written_by_all |=
                    !subscript_variables(&target).iter().any(|each| varying.contains(each));
                if depends {
                    varying.insert(root);
                }
            }
        });
        usages
    }

    /// The designators that a statement itself defines, and the variables that it reads.
    fn accesses(&self, stmt: &Stmt) -> (Vec<Expr>, Vec<SymbolId>) {
        let (mut targets, mut sources) = (Vec::new(), Vec::new());
        let mut read = stmt.exprs();
        match &stmt.kind {
            StmtKind::Assign { target, value } => {
                targets.push(target.clone());
                read = vec![value];
            }
            StmtKind::Loop(inner) if !inner.control.declares => {
                targets.push(self.reference(inner.control.variable, stmt.span))
            }
            StmtKind::Evaluate(Expr { kind: ExprKind::Call { procedure, arguments }, .. }) => {
                read.clear();
                for (dummy, argument) in self.out.unit[*procedure].arguments.iter().zip(arguments) {
                    let storage = &self.out.unit[*dummy].storage;
                    if matches!(storage, Storage::Argument(Intent::Out | Intent::InOut)) {
                        // The callee picks the elements of a whole array, so they may differ.
                        targets.extend(argument.iter().filter(|each| each.ty.rank() == 0).cloned());
                    }
                    if *storage != Storage::Argument(Intent::Out) {
                        read.extend(argument);
                    }
                }
            }
            _ => {}
        }
        for expr in read {
            visit::each_expr(expr, &mut |part| sources.extend(part.as_variable()));
        }
        sources.extend(targets.iter().flat_map(subscript_variables));
        (targets, sources)
    }
}

fn subscript_variables(designator: &Expr) -> Vec<SymbolId> {
    let operands = designator.operands();
    let Some((base, subscripts)) = operands.split_first() else { return Vec::new() };
    let mut found = subscript_variables(base);
    for subscript in subscripts {
        visit::each_expr(subscript, &mut |part| found.extend(part.as_variable()));
    }
    found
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
