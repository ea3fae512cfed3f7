//! Makes one launch of the loops that run over the same columns, one after another.
//!
//! Column physics has a sequential loop over levels around parallel loops over columns. Cut at each
//! of those, it would take a launch for each level. If no column uses what another writes, a thread
//! can take one column through all the code instead.

use std::ops::Range;

use rex_ir::{
    CopyKind, DataSharing, Expr, ExprKind, ListedCopy, LoopControl, Stmt, StmtKind, Symbol,
    SymbolId, Type, Work, visit,
};

use super::{chain, cost};
use crate::analysis::dependence::{LoopId, Question, Touch, Trace};
use crate::analysis::{Analysis, Memory, has_safe_bounds};
use crate::offload::Compute;
use crate::shape;

/// No more pairs of touches are compared for one run of statements.
const MOST_PAIRS: usize = 1_000_000;

struct Fuser<'a> {
    trace: &'a Trace<'a>,
    /// Which of the variables from outside no other code can see.
    is_own: &'a dyn Fn(SymbolId) -> bool,
    /// The program does not rely on one loop's end before another starts, but for each column's.
    is_unordered: bool,
    /// The symbols that the unit has yet to get.
    added: &'a mut Vec<Symbol>,
}

/// Statements that follow each other, with the loops over columns in them.
struct Run<'a> {
    code: &'a [Stmt],
    times: Range<usize>,
    works: Vec<(&'a Work, Vec<LoopId>)>,
    /// The loops in it.
    during: Range<LoopId>,
}

/// For a region of one team, whose loops over teams would each be a stage.
pub fn fuse(
    Compute { launch, work }: &mut Compute,
    is_own: &dyn Fn(SymbolId) -> bool,
    added: &mut Vec<Symbol>,
    analysis: &Analysis,
) {
    let memory = Memory::of(work, is_own, analysis);
    let trace = &Trace::of(work, &memory, analysis);
    if !trace.is_complete() {
        return;
    }
    let is_unordered = launch.has_unordered_loops;
    work.body = Fuser { trace, is_own, is_unordered, added }.block(&work.body);
    if let Some(StmtKind::Work(only)) = shape::sole_mut(&mut work.body).map(|it| &mut it.kind)
        && only.is_over_teams()
    {
        (only.starts_teams, launch.league) = (true, true);
    }
}

fn has_columns(stmt: &Stmt) -> bool {
    shape::contains(std::slice::from_ref(stmt), Work::is_over_teams)
}

impl<'a> Fuser<'a> {
    fn block(&mut self, mut body: &[Stmt]) -> Vec<Stmt> {
        let mut out = Vec::new();
        while let Some(first) = body.first() {
            let Some((end, run, copies)) = self.longest(body) else {
                let mut copy = first.clone();
                if shape::as_work(first).is_none_or(Work::only_copies) && has_columns(first) {
                    let blocks = copy.blocks_mut().into_iter().zip(first.blocks());
                    blocks.for_each(|(to, from)| *to = self.block(from));
                }
                out.push(copy);
                body = &body[1..];
                continue;
            };
            out.push(self.fused(&run, copies));
            body = &body[end..];
        }
        out
    }

    /// The statements at the start of a block that are best made one loop, with the copies that it needs.
    fn longest<'c>(&self, body: &'c [Stmt]) -> Option<(usize, Run<'c>, Vec<ListedCopy>)> {
        let most = if self.is_unordered { body.len() } else { 1 };
        let ends = (1..=most).filter(|&end| has_columns(&body[end - 1]));
        let runs =
            ends.filter(|_| !shape::is_remark(&body[0])).map_while(|end| self.run(&body[..end]));
        Vec::from_iter(runs).into_iter().rev().find_map(|run| {
            let end = run.code.len();
            let is_closed =
                end == body.len() || run.code.iter().all(|it| shape::declared(it).is_none());
            let copies = (is_closed && self.gains(&run)).then(|| self.copies(&run)).flatten()?;
            self.are_apart(&run, &copies).then_some((end, run, copies))
        })
    }

    /// Whether it would otherwise take more than one launch, or a value from the device.
    fn gains(&self, run: &Run) -> bool {
        let trace = self.trace;
        let is_on_device = |touch: &Touch| {
            let is_known = !touch.writes && trace.is_scalar(touch);
            run.columns(touch, trace).is_none()
                && !(is_known || touch.is_bound || touch.update.is_some())
        };
        run.works.len() > 1
            || run.works.iter().any(|it| run.repeats(it.1[0], trace))
            || (self.is_unordered && trace.touches[run.times.clone()].iter().any(is_on_device))
    }

    /// `None` unless its loops over teams all count alike, and nothing in it has to keep its order.
    fn run<'c>(&self, code: &'c [Stmt]) -> Option<Run<'c>> {
        let (trace, analysis) = (self.trace, self.trace.analysis());
        let run = Run::of(code, trace)?;
        let (lead, ids) = run.works.first()?;
        let uses = analysis.body(code);
        let is_steady = |control: &&LoopControl| {
            let read = analysis.exprs([&control.first, &control.limit, &control.step]).variables;
            let is_outer = |id: &SymbolId| {
                uses.mentions(*id) && !(trace.unit()[*id].ty.is_scalar() && uses.of(*id).modified())
            };
            has_safe_bounds(control, trace.unit())
                && !uses.mentions(control.variable)
                && read.keys().all(is_outer)
        };
        let is_alike = |(work, own): &(&Work, Vec<LoopId>)| {
            let counts = ids.iter().zip(own).all(|(&a, &b)| trace.count_alike([a, b], &run.during));
            work.is_over_threads()
                && work.sharing.temporaries.is_empty()
                && own.len() == ids.len()
                && counts
                && own.last().is_some_and(|&id| cost::is_coalesced(trace, id))
        };
        // Every thread would repeat any other loop.
        let is_for_columns = |id: LoopId| {
            let mut own = run.works.iter().map(|it| it.1[0]);
            own.any(|it| trace.nest(id).contains(&it) || trace.nest(it).contains(&id))
                || cost::is_short(trace, id)
        };
        let is_plain = !(uses.has_effects || uses.observes_geometry() || uses.fences)
            && code.iter().all(|it| !shape::has_open_jump(it))
            && run
                .during
                .clone()
                .all(|id| trace.obstacles(id).next().is_none() && is_for_columns(id))
            && shape::associated_loops(lead).0.iter().all(is_steady)
            && run.works.iter().all(is_alike);
        is_plain.then_some(run)
    }

    /// Each thread repeats the code between the loops, so what that sets has to be its own.
    fn copies(&self, run: &Run) -> Option<Vec<ListedCopy>> {
        let trace = self.trace;
        let listed = run.works.iter().flat_map(|it| &it.0.sharing.copies);
        let mut copies = Vec::from_iter(listed.filter(|it| it.kind.is_reduction()).cloned());
        let touches = &trace.touches[run.times.clone()];
        let is_total = |touch: &Touch| {
            let own = copies.iter().filter(|it| it.item.root() == Some(trace.symbol(touch)));
            own.clone().next().is_some() && own.clone().all(|it| it.item.as_variable().is_some())
        };
        let is_mixed = |copy: &ListedCopy| {
            let mut own = touches.iter().filter(|it| Some(trace.symbol(it)) == copy.item.root());
            let first = own.next().and_then(|it| it.update.as_ref());
            first.is_none()
                || own.any(|it| it.update.as_ref() != first)
                || copy.item.as_variable().is_none()
        };
        if copies.iter().any(is_mixed) {
            return None;
        }
        let mut private = Vec::new();
        for touch in touches.iter().filter(|it| it.writes && run.columns(it, trace).is_none()) {
            let (id, symbol) = (touch.storage.variable, trace.symbol(touch));
            if is_total(touch) || (touch.storage.is_direct() && run.makes(id, trace)) {
                continue;
            }
            let mut reads = touches.iter().filter(|it| !it.writes && it.storage.variable == id);
            let is_temporary = trace.is_scalar(touch)
                && (trace.variables[id].is_local || (self.is_own)(symbol))
                && reads.all(|it| it.is_set_since(run.times.start))
                && !trace.is_read_outside(
                    id,
                    run.times.clone(),
                    trace.loops[run.during.start].parent,
                );
            private.push(is_temporary.then_some(symbol)?);
        }
        let variable = |id| shape::variable(id, trace.unit(), run.code[0].span);
        copies
            .extend(private.into_iter().map(|id| ListedCopy::new(CopyKind::Private, variable(id))));
        copies.sort_by_key(|it| it.item.root());
        copies.dedup_by_key(|it| it.item.root());
        Some(copies)
    }

    /// Whether two touches reach the same storage only for the same column.
    fn are_apart(&self, run: &Run, copies: &[ListedCopy]) -> bool {
        let trace = self.trace;
        let is_shared = |touch: &&Touch| {
            let has_copy = copies.iter().any(|it| it.item.root() == Some(trace.symbol(touch)));
            let is_own = run.makes(touch.storage.variable, trace)
                || run
                    .columns(touch, trace)
                    .is_some_and(|it| it.0.sharing.has_copy(trace.symbol(touch)));
            !(touch.storage.is_direct() && (has_copy || is_own))
        };
        let shared = Vec::from_iter(trace.touches[run.times.clone()].iter().filter(is_shared));
        let writes = Vec::from_iter(shared.iter().copied().filter(|it| it.writes));
        // A column's own copy of a scalar would not see what an earlier loop has stored.
        let is_hidden =
            |touch: &&Touch| copies.iter().any(|it| it.item.root() == Some(trace.symbol(touch)));
        let mut in_columns = trace.touches[run.times.clone()].iter().filter(is_hidden);
        let is_clean = in_columns.all(|touch| {
            let is_own = trace.variables[touch.storage.variable]
                .owner
                .is_some_and(|it| run.during.contains(&it));
            !touch.writes || is_own || touch.update.is_some() || run.columns(touch, trace).is_none()
        });
        let are_apart = |pair: [&Touch; 2]| {
            let ask = |same_pass| {
                let checks =
                    trace.keeps_apart(pair, &Question { during: run.during.clone(), same_pass });
                checks.is_some_and(|it| it.is_empty() || self.is_unordered)
            };
            let [one, other] = pair.map(|it| run.columns(it, trace).filter(|_| !it.is_bound));
            let by_columns = || {
                one.zip(other).is_some_and(|(one, other)| {
                    (one.1 == other.1 && !run.repeats(one.1[0], trace))
                        || one.1.iter().zip(&other.1).all(|(&a, &b)| ask(Some([a, b])))
                })
            };
            trace.commute(pair[0], pair[1]) || ask(None) || by_columns()
        };
        is_clean
            && writes.len() * shared.len() <= MOST_PAIRS
            && writes.iter().all(|write| shared.iter().all(|other| are_apart([write, other])))
    }

    fn fused(&mut self, run: &Run, copies: Vec<ListedCopy>) -> Stmt {
        let (unit, lead) = (self.trace.unit(), run.works[0].0);
        let mut controls = Vec::from_iter(shape::associated_loops(lead).0.into_iter().cloned());
        for (depth, control) in controls.iter_mut().enumerate() {
            let counter = |work: &Work| shape::associated_loops(work).0[depth].variable;
            if run.works.iter().any(|it| counter(it.0) != control.variable) {
                let (own, name) = (&unit[control.variable], format!("rex_column_{}", depth + 1));
                control.variable = SymbolId((unit.symbols.len() + self.added.len()) as u32);
                let spelling = own.spelling.clone();
                self.added
                    .push(Symbol { spelling, ..Symbol::local(name, own.ty.clone(), own.span) });
            }
        }
        let mut body = run.code.to_vec();
        open(&mut body, &controls);
        let (span, sharing) = (run.code[0].span, DataSharing { copies, ..DataSharing::default() });
        let body = chain::nested(controls.iter(), body, span);
        Stmt::new(StmtKind::Work(Box::new(Work { body, sharing, span, ..lead.clone() })), span)
    }
}

impl<'a> Run<'a> {
    fn of(code: &'a [Stmt], trace: &Trace) -> Option<Self> {
        let mut works = Vec::new();
        visit::each_stmt(code, &mut |stmt| {
            works.extend(shape::as_work(stmt).filter(|it| it.is_over_teams()));
        });
        let ids = |work| Some((work, trace.loops_of(work)?.into_iter().map(|it| it.0).collect()));
        let works = works.into_iter().map(ids).collect::<Option<_>>()?;
        let times = trace.times(code.first()?).start..trace.times(code.last()?).end;
        let is_inside = |it: &Range<usize>| times.start <= it.start && it.end <= times.end;
        let mut own = Vec::new();
        visit::each_stmt(code, &mut |stmt| {
            if let StmtKind::Loop(nest) = &stmt.kind {
                own.extend(trace.find(nest));
            }
        });
        let around = trace
            .around(own.first().copied())
            .take_while(|&id| own.contains(&id) || trace.loops[id].source.is_none());
        let start = around.filter(|&id| is_inside(&trace.loops[id].touches)).last()?;
        let end = (start..trace.loops.len())
            .take_while(|&id| is_inside(&trace.loops[id].touches))
            .last()?;
        Some(Self { code, times, works, during: start..end + 1 })
    }

    /// Whether another loop of it is around one.
    fn repeats(&self, id: LoopId, trace: &Trace) -> bool {
        trace.loops[id].parent.is_some_and(|it| self.during.contains(&it))
    }

    /// The loop over columns that holds a touch.
    fn columns(&self, touch: &Touch, trace: &Trace) -> Option<&(&'a Work, Vec<LoopId>)> {
        self.works.iter().find(|it| trace.around(touch.inside).any(|id| id == it.1[0]))
    }

    fn makes(&self, variable: usize, trace: &Trace) -> bool {
        trace.variables[variable].owner.is_some_and(|it| self.during.contains(&it))
    }
}

/// Leaves of each loop over columns the code for the one column that some other loops count.
fn open(body: &mut [Stmt], columns: &[LoopControl]) {
    for stmt in body {
        let Some(work) = shape::as_work(stmt).filter(|it| it.is_over_teams()) else {
            stmt.blocks_mut().into_iter().for_each(|block| open(block, columns));
            continue;
        };
        let (controls, iteration, mut code) = shape::associated_loops(work);
        let (span, mut iteration) = (stmt.span, iteration.to_vec());
        for (own, column) in
            controls.iter().zip(columns).filter(|it| it.0.variable != it.1.variable)
        {
            let value =
                Expr::new(ExprKind::Variable(column.variable), column.first.ty.clone(), span);
            let (symbol, initializer) = (own.variable, Some(value));
            code.push(Stmt::new(StmtKind::Declare { symbol, initializer, constant: false }, span));
        }
        if iteration.iter().any(shape::has_open_jump) {
            let condition = Some(Expr::integer(0, Type::INT, span));
            let once =
                StmtKind::While { condition, test_first: false, advance: None, body: iteration };
            iteration = vec![Stmt::new(once, span)];
        }
        match code.iter().any(|it| shape::declared(it).is_some()) {
            true => code.push(Stmt::new(StmtKind::Block(iteration), span)),
            false => code.append(&mut iteration),
        }
        let mut own = Work { span, body: code, ..Work::default() };
        own.sharing
            .copies
            .extend(work.sharing.copies.iter().filter(|it| !it.kind.is_reduction()).cloned());
        stmt.kind = match own.sharing.copies.is_empty() {
            true => StmtKind::Block(own.body),
            false => StmtKind::Work(Box::new(own)),
        };
    }
}
