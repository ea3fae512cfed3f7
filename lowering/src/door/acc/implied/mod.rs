//! What a loop that is said to be independent needs, so that it is.
//!
//! Real codes leave out reductions, and count on the compiler to find them. So each variable that
//! carries a value from one iteration to the next gets a reduction or atomic updates. Where neither
//! fits, the loop loses its promise, and runs in order.

mod elements;
mod scalars;
mod sums;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::directives::Operator;
use rex_ir::{
    Access, CopyKind, Diagnostic, Indirection, Iterations, ListedCopy, MemoryOrder, Span, Stmt,
    StmtKind, Storage, SymbolId, Type, Unit, Warning, Work, WorkKind, visit,
};

use super::work::{Owner, is_independent};
use crate::analysis::dependence::{LoopId, Touch, Trace, combining};
use crate::analysis::{Analysis, FirstUse, FirstUses, Memory, Path};
use crate::shape;
use scalars::Role;

#[derive(Default)]
pub struct Implied {
    /// The scalars that loops in order have to hand on, as they could not be reductions.
    pub carried: BTreeSet<SymbolId>,
    /// The variables that the code only updates, each by one operator, and whether in a loop.
    pub totals: BTreeMap<SymbolId, (Operator, bool)>,
    /// Outside every gang loop stands one that all gangs would repeat, though it is not `seq`.
    pub needs_one_gang: bool,
    /// A gang loop hands the gang's own variables from one iteration to the next.
    pub needs_gangs: bool,
    pub warnings: Vec<Diagnostic>,
}

struct Stater<'a> {
    trace: &'a Trace<'a>,
    analysis: &'a Analysis<'a>,
    memory: &'a Memory<'a>,
    code: &'a [Stmt],
    /// Whether the host or a caller may read a variable after the code.
    is_read_outside: &'a dyn Fn(SymbolId) -> bool,
    owner: Owner,
    /// The region asks for a number of gangs.
    has_gangs: bool,
    /// The copies of the constructs around the current statement, from the outermost in.
    around: Vec<ListedCopy>,
    /// How many independent loops are around it.
    depth: usize,
    /// The times of the updates that have to be atomic.
    atomic: BTreeSet<usize>,
    found: Implied,
}

/// The code of one construct's loops.
struct Pass<'a> {
    span: Span,
    loops: Vec<LoopId>,
    counters: Vec<SymbolId>,
    body: &'a [Stmt],
    /// Each with its time. None is of a variable that an iteration has for itself.
    touches: Vec<(usize, &'a Touch)>,
}

impl Implied {
    /// `is_copied` says which of the variables from outside are the code's own.
    pub fn state(
        code: &mut Work,
        owner: Owner,
        has_gangs: bool,
        is_copied: &dyn Fn(SymbolId) -> bool,
        is_read_outside: &dyn Fn(SymbolId) -> bool,
        analysis: &Analysis,
    ) -> Self {
        let traced = code.clone();
        let memory = Memory::of(&traced, is_copied, analysis);
        let trace = &Trace::of(&traced, &memory, analysis);
        let (around, atomic) = (code.sharing.copies.clone(), BTreeSet::new());
        let found = Self { totals: totals(&traced, trace), ..Self::default() };
        let mut stater = Stater {
            trace,
            analysis,
            memory: &memory,
            code: &traced.body,
            is_read_outside,
            owner,
            has_gangs,
            around,
            depth: 0,
            atomic,
            found,
        };
        stater.block(&traced.body, &mut code.body);
        stater.found
    }

    /// Whether code may as well work on the original of a reduction's copy.
    pub fn is_total(&self, id: SymbolId, copy: &ListedCopy) -> bool {
        let CopyKind::Reduction { operator, .. } = &copy.kind else { return false };
        self.totals.get(&id).is_some_and(|it| it.0 == combining(operator))
    }
}

fn totals(code: &Work, trace: &Trace) -> BTreeMap<SymbolId, (Operator, bool)> {
    let mut by_symbol = BTreeMap::<_, Vec<_>>::new();
    // The code's own reductions end with an update, which is no part of its body.
    let times = code.body.iter().flat_map(|stmt| trace.times(stmt));
    for touch in times.map(|time| &trace.touches[time]) {
        if trace.variables[touch.storage.variable].owner.is_none() {
            by_symbol.entry(trace.symbol(touch)).or_default().push(touch);
        }
    }
    let total = |(id, touches): (SymbolId, Vec<&Touch>)| {
        let is_pointer = matches!(trace.unit()[id].ty, Type::Pointer(_));
        let data = touches.iter().copied().filter(|it| !(is_pointer && it.storage.is_direct()));
        Some((id, (only_updates(data)?, touches.iter().any(|it| it.inside.is_some()))))
    };
    by_symbol.into_iter().filter_map(total).filter(|_| trace.is_complete()).collect()
}

/// The operator by which some touches update their storage, if they do nothing else.
fn only_updates<'t>(mut touches: impl Iterator<Item = &'t Touch> + Clone) -> Option<Operator> {
    let operator = touches.clone().next()?.update.clone()?;
    touches.all(|it| it.update.as_ref() == Some(&operator) && !it.is_atomic).then_some(operator)
}

impl<'a> Stater<'a> {
    /// `body` starts as a copy of the traced code.
    fn block(&mut self, traced: &'a [Stmt], body: &mut [Stmt]) {
        let scope = self.around.len();
        for (traced, stmt) in traced.iter().zip(body) {
            // What the code of the gangs declares is each one's own.
            if let (StmtKind::Declare { symbol, .. }, 0) = (&traced.kind, self.depth) {
                let item = shape::variable(*symbol, self.analysis.unit, traced.span);
                self.around.push(ListedCopy::new(CopyKind::Private, item));
            }
            let (outer, depth) = (self.around.len(), self.depth);
            match (&traced.kind, &mut stmt.kind) {
                (StmtKind::Work(traced), StmtKind::Work(work)) if work.loops().is_some() => {
                    self.construct(traced, work);
                    self.around.extend(work.sharing.copies.iter().cloned());
                }
                (StmtKind::Assign { .. } | StmtKind::If { .. }, _) => {
                    self.make_atomic(traced, stmt)
                }
                _ => {}
            }
            for (traced, block) in traced.blocks().into_iter().zip(stmt.blocks_mut()) {
                self.block(traced, block);
            }
            self.around.truncate(outer);
            self.depth = depth;
            if matches!(self.owner, Owner::Parallel | Owner::Kernels) {
                sums::free_sums(stmt, self.analysis);
            }
        }
        self.around.truncate(scope);
    }

    fn make_atomic(&mut self, traced: &Stmt, stmt: &mut Stmt) {
        let is_marked = self.atomic.range(self.trace.times(traced)).next().is_some();
        if let Some(atomic) = is_marked.then(|| rex_ir::update::of(traced)).flatten() {
            let (atomic, order) = (Box::new(atomic), MemoryOrder::Relaxed);
            let kind = WorkKind::Atomic { atomic, order, failure_acquires: false };
            stmt.kind = StmtKind::Work(Box::new(Work { span: stmt.span, kind, ..Work::default() }));
        }
    }

    fn construct(&mut self, traced: &'a Work, work: &mut Work) {
        if is_independent(work) {
            let is_kept = self.pass(traced).is_some_and(|pass| self.keeps_promise(&pass, work));
            if let (false, WorkKind::Loops(nest)) = (is_kept, &mut work.kind) {
                nest.iterations = Iterations::Unknown;
            }
        }
        let is_open = work.loops().is_some_and(|it| it.iterations == Iterations::Unknown);
        self.found.needs_one_gang |= is_open && self.depth == 0;
        self.depth += usize::from(is_independent(work));
    }

    fn pass(&self, work: &'a Work) -> Option<Pass<'a>> {
        let trace = self.trace;
        let loops = Vec::from_iter(trace.loops_of(work)?.into_iter().map(|it| it.0));
        let (outermost, innermost) = (*loops.first()?, *loops.last()?);
        let is_outer = |(_, touch): &(usize, &Touch)| {
            let variable = touch.storage.variable;
            let is_listed = work.sharing.has_copy(trace.symbol(touch));
            !(is_listed || (touch.storage.is_direct() && trace.is_made_in(variable, outermost)))
        };
        let times = trace.loops[innermost].touches.clone();
        let touches = times.map(|time| (time, &trace.touches[time])).filter(is_outer).collect();
        let (controls, body, _) = shape::associated_loops(work);
        let counters = controls.iter().map(|it| it.variable).collect();
        (!shape::leaves_early(body)).then_some(Pass {
            span: work.span,
            loops,
            counters,
            body,
            touches,
        })
    }

    /// Adds the copies that it needs for that.
    fn keeps_promise(&mut self, pass: &Pass, work: &mut Work) -> bool {
        let (unit, mut copies, mut carried) = (self.analysis.unit, Vec::new(), Vec::new());
        let (uses, first) =
            (self.analysis.body(pass.body), FirstUses::new(pass.body, self.analysis));
        let (mut settled, atomic) =
            (BTreeSet::from_iter(pass.counters.iter().copied()), atomic_targets(pass.body));
        let nest = work.loops().filter(|_| self.depth == 0 && self.owner.has_gangs());
        let is_for_gangs = nest.is_some_and(|it| it.over_teams || !it.over_threads);
        let is_only_for_gangs =
            self.has_gangs && nest.is_some_and(|it| it.over_teams && !it.over_threads);
        // The variables that are settled with all that they lead to.
        let mut listed = BTreeSet::new();
        for (&id, usage) in &uses.variables {
            if settled.contains(&id) || work.sharing.has_copy(id) {
                continue;
            }
            if atomic.contains(&id) {
                if first.of(id) == Some(FirstUse::Set) && !self.is_read_after(id, work.span) {
                    copies.push(ListedCopy::new(
                        CopyKind::Private,
                        shape::variable(id, unit, work.span),
                    ));
                    settled.insert(id);
                }
                continue;
            }
            let outer = self.around.iter().rfind(|it| it.item.root() == Some(id));
            let is_gangs_own = is_only_for_gangs && outer.is_some_and(|it| !it.kind.is_reduction());
            let is_whole = outer.is_none_or(|it| it.item.as_variable().is_some());
            // A procedure would not see a thread's copy of a global.
            let is_hidden =
                !matches!(unit[id].storage, Storage::Global(_)) || uses.calls.is_empty();
            if !(is_variable(id, unit) && is_whole && usage.modified() && is_hidden) {
                let again = outer
                    .filter(|_| !is_gangs_own)
                    .and_then(|it| self.again(it, is_for_gangs, pass));
                self.found.needs_gangs |=
                    is_gangs_own && usage.access.max(usage.pointee) > Access::Read;
                listed.extend((is_gangs_own || again.is_some()).then_some(id));
                copies.extend(again);
                continue;
            }
            match self.role(id, usage, &first, pass, outer) {
                Role::Temporary => {}
                Role::Shared => work.sharing.shared.push(id),
                _ if is_gangs_own => self.found.needs_gangs = true,
                Role::Total(operator) => {
                    let kind = CopyKind::Reduction { operator, scan: false };
                    copies.push(ListedCopy::new(kind, shape::variable(id, unit, work.span)));
                }
                Role::Carried => carried.push(id),
            }
            settled.insert(id);
        }
        let mut by_path = BTreeMap::<&Path, Vec<_>>::new();
        for &(time, touch) in &pass.touches {
            let id = self.trace.symbol(touch);
            if !(listed.contains(&id) || (touch.storage.is_direct() && settled.contains(&id))) {
                by_path.entry(touch.storage.path()).or_default().push((time, touch));
            }
        }
        let mut atomic = BTreeSet::new();
        let mut unsettled =
            by_path.values().filter(|it| !self.settle(it, pass, &mut copies, &mut atomic));
        let handed_on = carried.first().map(|&id| unit[id].name.clone());
        let handed_on = handed_on.or_else(|| unsettled.next().map(|it| self.trace.name(it[0].1)));
        let is_kept = handed_on.is_none();
        // The scheduler warns of any other such loop.
        if let Some(name) =
            handed_on.filter(|_| self.depth > 0 || shape::contains(pass.body, is_independent))
        {
            let message =
                format!("this loop runs in order, as its iterations hand on the value of `{name}`");
            let help = format!("if each needs its own, add `private({name})`");
            self.found
                .warnings
                .push(Diagnostic::warning(Warning::CarriedValue, work.span, message).help(help));
        }
        if is_kept {
            work.sharing.copies.append(&mut copies);
            self.atomic.append(&mut atomic);
        } else if !carried.is_empty() {
            // Such as the place of an extreme.
            let is_result = |id: &SymbolId| uses.of(*id).modified() && first.of(*id).is_none();
            self.found.carried.extend(uses.variables.keys().copied().filter(is_result));
            self.found.carried.extend(carried);
        }
        is_kept
    }
}

/// Whether it is a scalar or a pointer that each thread can have for itself.
pub fn is_variable(id: SymbolId, unit: &Unit) -> bool {
    unit.is_plain_scalar(id) || unit[id].indirection == Indirection::Pointer
}

/// The whole variables that `atomic` constructs change, also in the procedures that loops call.
pub fn atomic_targets(body: &[Stmt]) -> BTreeSet<SymbolId> {
    let mut found = BTreeSet::new();
    visit::each_stmt(body, &mut |stmt| {
        let Some(work) = shape::as_work(stmt) else { return };
        found.extend(work.atomic().and_then(|it| it.target.as_variable()));
        found.extend(&work.sharing.shared);
    });
    found
}
