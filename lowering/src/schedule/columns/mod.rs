//! Makes one launch of the loops that run over the same columns, one after another.
//!
//! Column physics has a sequential loop over levels around parallel loops over columns. Cut at each
//! of those, it would take a launch for each level. If no column uses what another writes, a thread
//! can take one column through all the code instead.

mod proof;
mod run;

use rex_ir::{
    DataSharing, Expr, ExprKind, ListedCopy, LoopControl, Stmt, StmtKind, Symbol, SymbolId, Type,
    Work,
};

use super::{chain, cost};
use crate::analysis::dependence::{LoopId, Touch, Trace};
use crate::analysis::{Analysis, Memory, has_safe_bounds};
use crate::offload::Compute;
use crate::shape;
use run::Run;

struct Fuser<'a> {
    trace: &'a Trace<'a>,
    /// Which of the variables from outside no other code can see.
    is_own: &'a dyn Fn(SymbolId) -> bool,
    /// The program does not rely on one loop's end before another starts, but for each column's.
    is_unordered: bool,
    /// Statements that follow each other may be joined.
    is_one_kernel: bool,
    /// The symbols that the unit has yet to get.
    added: &'a mut Vec<Symbol>,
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
    let (is_unordered, is_one_kernel) = (launch.has_unordered_loops, launch.is_one_kernel);
    work.body = Fuser { trace, is_own, is_unordered, is_one_kernel, added }.block(&work.body);
    if let Some(StmtKind::Work(only)) = shape::sole_mut(&mut work.body).map(|it| &mut it.kind)
        && only.is_over_teams()
    {
        (only.starts_teams, launch.league) = (true, true);
    }
}

/// Whether no loop inside one would be better for neighbouring threads, which a stage could give them.
fn suits_threads(id: LoopId, trace: &Trace) -> bool {
    let mut inner = trace.nest(id).skip(1).filter(|&it| !cost::is_short(trace, it));
    cost::is_coalesced(trace, id) || !inner.any(|it| cost::is_coalesced(trace, it))
}

fn has_columns(stmt: &Stmt) -> bool {
    shape::contains(std::slice::from_ref(stmt), Work::is_over_teams)
}

impl Fuser<'_> {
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
        let most = if self.is_one_kernel { body.len() } else { 1 };
        let ends =
            (1..=most).filter(|&end| !shape::is_remark(&body[0]) && has_columns(&body[end - 1]));
        let ends = Vec::from_iter(ends);
        // What stands in the way of a run also stands in the way of longer ones, as a rule.
        let may_go_on = |end: &usize| {
            let run = self.run(&body[..*end]);
            run.is_some_and(|run| self.copies(&run).is_none_or(|it| self.are_apart(&run, &it)))
        };
        let mut reach = 1;
        while reach < ends.len() && may_go_on(&ends[reach - 1]) {
            reach *= 2;
        }
        let doubtful = ends.get(reach / 2..reach.min(ends.len()).checked_sub(1)?)?;
        let last = reach / 2 + doubtful.partition_point(may_go_on);
        ends[..=last].iter().rev().filter_map(|end| self.run(&body[..*end])).find_map(|run| {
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
            || (self.is_one_kernel && trace.touches[run.times.clone()].iter().any(is_on_device))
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
                && own.last().is_some_and(|&id| suits_threads(id, trace))
        };
        // Every thread would repeat any other loop.
        let is_for_columns = |id: LoopId| {
            let next = run.works.partition_point(|it| it.1[0] < id);
            let mut near = run.works.iter().skip(next.saturating_sub(1)).take(2).map(|it| it.1[0]);
            near.any(|it| trace.nest(id).contains(&it) || trace.nest(it).contains(&id))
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

    fn fused(&mut self, run: &Run, copies: Vec<ListedCopy>) -> Stmt {
        let (unit, lead) = (self.trace.unit(), run.works[0].0);
        let mut controls = Vec::from_iter(shape::associated_loops(lead).0.into_iter().cloned());
        for (depth, control) in controls.iter_mut().enumerate() {
            let counter = |work: &Work| shape::associated_loops(work).0[depth].variable;
            // Text may have another variable of the same name, outside its loops.
            let is_in_text = unit[control.variable].spelling.is_some();
            if is_in_text || run.works.iter().any(|it| counter(it.0) != control.variable) {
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
