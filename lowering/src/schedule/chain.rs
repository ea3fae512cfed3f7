//! Perfectly nested loops whose iterations are all independent.

use std::collections::BTreeMap;
use std::ops::Range;

use rex_ir::{
    CopyKind, Iterations, ListedCopy, Loop, LoopControl, LoopNest, Span, Stmt, StmtKind, SymbolId,
    Work, WorkKind,
};

use super::{cost, prelude};
use crate::analysis::dependence::{LoopId, Touch, Trace, VariableId};
use crate::analysis::{Checks, has_safe_bounds};
use crate::shape;

#[derive(Clone)]
pub struct Chain<'a> {
    pub span: Span,
    /// From the outermost in. No bound depends on another of them.
    pub loops: Vec<(LoopId, &'a LoopControl)>,
    pub body: &'a [Stmt],
    /// What the proofs need.
    pub copies: BTreeMap<VariableId, CopyKind>,
    /// What the constructs among the loops ask for.
    pub listed: Vec<&'a ListedCopy>,
    /// The variables whose data the launch has to find apart.
    pub checks: Checks,
    /// The program says of one of them that it may run in parallel.
    pub is_asked: bool,
    /// What stood between the loops, and now comes first in their body.
    prelude: Vec<&'a Stmt>,
}

/// A construct that only says that its loops may run at once.
pub fn is_hint(work: &Work) -> bool {
    work.loops().is_some_and(|nest| nest.iterations != Iterations::InTurns)
        && !(work.binds_to_team() || work.is_team_wide() || work.is_task || work.is_refused)
}

impl<'a> Chain<'a> {
    /// The longest that starts with a statement, which is one of the traced code.
    pub fn of(stmt: &'a Stmt, trace: &Trace) -> Option<Self> {
        let (loops, copies, listed, checks, prelude) = Default::default();
        let empty = Self {
            span: stmt.span,
            loops,
            body: &[],
            copies,
            listed,
            checks,
            is_asked: false,
            prelude,
        };
        let mut chain = empty.with(stmt, trace)?;
        while let Some(longer) = chain.deeper(trace) {
            chain = longer;
        }
        Some(chain)
    }

    /// With the loops that its body ends in. Statements before them have to be worth repeating.
    fn deeper(&self, trace: &Trace) -> Option<Self> {
        let ((prelude, next), outer) = (prelude::split(self.body)?, self.ids().last()?);
        let mut longer = self.with(next, trace)?;
        if !prelude.iter().all(|stmt| shape::is_remark(stmt)) {
            let inner = Self::of(next, trace)?;
            let is_private = |touch: &Touch| {
                let id = touch.storage.variable;
                trace.is_made_in(id, outer) || self.copies.get(&id) == Some(&CopyKind::Private)
            };
            let mentioned =
                trace.analysis().body(&Vec::from_iter(prelude.iter().map(|it| (*it).clone())));
            let is_from_prelude = |id: &SymbolId| {
                mentioned.of(*id).modified()
                    || prelude.iter().any(|it| shape::declared(it) == Some(*id))
            };
            let bounds = inner.loops.iter().flat_map(|it| [&it.1.first, &it.1.limit, &it.1.step]);
            let may_sink = self.ids().all(|id| !cost::is_coalesced(trace, id))
                && !trace.analysis().exprs(bounds).variables.keys().any(is_from_prelude)
                && prelude::may_sink(&prelude, &inner, outer, is_private, trace);
            may_sink.then_some(())?;
        }
        longer.prelude.extend(prelude);
        Some(longer)
    }

    /// With the loops of one more statement.
    fn with(&self, stmt: &'a Stmt, trace: &Trace) -> Option<Self> {
        let mut chain = self.clone();
        let loops = match &stmt.kind {
            StmtKind::Loop(nest) => vec![(trace.find(nest)?, &**nest)],
            StmtKind::Work(work) if is_hint(work) => {
                // The proofs say what becomes of the last values.
                chain.listed.extend(work.sharing.copies.iter().filter(|it| !it.kind.is_last()));
                chain.is_asked = true;
                trace.loops_of(work)?
            }
            _ => return None,
        };
        if loops.iter().all(|it| cost::is_short(trace, it.0)) {
            return None;
        }
        for (id, nest) in loops {
            let outermost = chain.loops.first().map(|it| trace.nest(it.0));
            // A nest evaluates all its bounds first, even if an outer loop has no pass.
            let may_hoist = |during: &Range<LoopId>| {
                trace.has_fixed_bounds(id, during) && has_safe_bounds(&nest.control, trace.unit())
            };
            let is_counted = matches!(nest.control.first.ty, rex_ir::Type::Integer { .. });
            if !is_counted || outermost.is_some_and(|during| !may_hoist(&during)) {
                return None;
            }
            let freedom = trace.freedom(id).ok()?;
            for (variable, kind) in freedom.copies {
                let is_inner = chain.loops.iter().any(|it| trace.is_made_in(variable, it.0));
                if !is_inner && *chain.copies.entry(variable).or_insert(kind.clone()) != kind {
                    return None;
                }
            }
            chain.checks.extend(freedom.checks);
            chain.is_asked |= trace.is_promised(id);
            chain.loops.push((id, &nest.control));
            chain.body = &nest.body;
        }
        let copies = chain.copies(trace);
        let differs = |one: &ListedCopy| {
            copies.iter().any(|it| it.item.root() == one.item.root() && it.kind != one.kind)
        };
        (!copies.iter().any(differs)).then_some(chain)
    }

    pub fn ids(&self) -> impl Iterator<Item = LoopId> + Clone {
        self.loops.iter().map(|it| it.0)
    }

    /// The outermost loop of the source.
    pub fn outermost(&self) -> LoopId {
        self.ids().min().unwrap_or_default()
    }

    /// The copies of a construct that has all its loops.
    pub fn copies(&self, trace: &Trace) -> Vec<ListedCopy> {
        let is_counter = |id: SymbolId| self.loops.iter().any(|it| it.1.variable == id);
        let proved = self.copies.iter().map(|(&variable, kind)| {
            let item = shape::variable(trace.variables[variable].symbol, trace.unit(), self.span);
            ListedCopy::new(kind.clone(), item)
        });
        let mut copies: Vec<ListedCopy> = Vec::new();
        for copy in self.listed.iter().copied().cloned().chain(proved) {
            let is_known = |it: &ListedCopy| {
                let is_same = it.kind == copy.kind && it.item.root() == copy.item.root();
                is_same && (copy.item.as_variable().is_some() || it.item == copy.item)
            };
            if !copy.item.root().is_some_and(is_counter) && !copies.iter().any(is_known) {
                copies.push(copy);
            }
        }
        copies
    }

    /// Moves the loop that suits neighbouring threads best innermost.
    pub fn sort(&mut self, trace: &Trace) {
        // A launch that fails the checks runs the loops in their order.
        if self.checks.is_empty() {
            cost::sort(&mut self.loops, trace);
        }
    }

    /// What each iteration of the whole nest runs, after some statements from before its loops.
    pub fn iteration(&self, before: &[&Stmt]) -> Vec<Stmt> {
        let mut code = Vec::from_iter(before.iter().chain(&self.prelude).map(|it| (*it).clone()));
        // Its names may be those of the statements before it.
        if code.iter().any(|stmt| shape::declared(stmt).is_some()) {
            code.push(Stmt::new(StmtKind::Block(self.body.to_vec()), self.span));
        } else {
            code.extend_from_slice(self.body);
        }
        code
    }

    /// A construct of independent loops, which is not yet on any level.
    pub fn work(&self, trace: &Trace) -> Work {
        let nest = LoopNest::new(self.loops.len(), Iterations::Independent);
        let mut work = Work {
            span: self.span,
            kind: WorkKind::Loops(Box::new(nest)),
            body: nested(self.loops.iter().map(|it| it.1), self.iteration(&[]), self.span),
            ..Work::default()
        };
        work.sharing.copies = self.copies(trace);
        work
    }
}

/// Loops that declare their variables, from the outermost in.
pub fn nested<'c>(
    controls: impl DoubleEndedIterator<Item = &'c LoopControl>,
    body: Vec<Stmt>,
    span: Span,
) -> Vec<Stmt> {
    controls.rev().fold(body, |body, control| {
        let control = LoopControl { declares: true, ..control.clone() };
        vec![Stmt::new(StmtKind::Loop(Box::new(Loop::new(control, body))), span)]
    })
}

/// The chains that are best put on threads in some code, with the statements that start them.
pub fn choose<'a>(
    body: &'a [Stmt],
    trace: &Trace,
    accepts: &impl Fn(&Chain) -> bool,
) -> Vec<(&'a Stmt, Chain<'a>)> {
    let mut chosen = Vec::new();
    for stmt in body {
        let whole = Chain::of(stmt, trace).filter(accepts).map(|mut chain| {
            chain.sort(trace);
            vec![(stmt, chain)]
        });
        let blocks = stmt.blocks().into_iter().filter(|_| shape::as_work(stmt).is_none());
        let parts = Vec::from_iter(blocks.flat_map(|block| choose(block, trace, accepts)));
        let cost = |chains: &[_]| cost::with_chains(trace, trace.times(stmt), chains).sectors;
        chosen.extend(whole.filter(|it| cost(it) <= cost(&parts)).unwrap_or(parts));
    }
    chosen
}

/// The chain that a statement starts, among those chosen.
pub fn at<'c, 'a>(chosen: &'c [(&'a Stmt, Chain<'a>)], stmt: &Stmt) -> Option<&'c Chain<'a>> {
    chosen.iter().find(|it| std::ptr::eq(it.0, stmt)).map(|it| &it.1)
}
