//! Whether one pass through some code gives a scalar a value before it reads it.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::{
    Access, CopyKind, Expr, ExprKind, Flow, Intent, Procedure, Stmt, StmtKind, Storage, SymbolId,
    Type, Work, WorkKind, visit,
};

use super::{Analysis, Uses};

/// What comes before the reads of a variable, from the surest to the least sure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FirstUse {
    /// An assignment, on every path.
    Set,
    /// An assignment, or a procedure or pointer that may make one, on every path.
    Handed,
    /// One of those, on some paths.
    Either,
    /// Some read always gets the value from before the pass.
    Read,
}

#[derive(Default)]
pub struct FirstUses {
    reads: BTreeMap<SymbolId, FirstUse>,
    /// Those that are read by name, and not just handed on.
    pub loaded: BTreeSet<SymbolId>,
    /// Those that it may set without having read them.
    fresh: BTreeSet<SymbolId>,
    /// The state at the ends of the pass.
    end: Option<State>,
}

impl FirstUses {
    pub fn new(body: &[Stmt], analysis: &Analysis) -> Self {
        Self::of_flow(&Tracer { analysis }.block(body))
    }

    pub fn of_flow(flow: &[Flow]) -> Self {
        let (mut uses, mut state) = (Self::default(), State::default());
        uses.follow(flow, &mut state, flow, false);
        uses.leave(&state);
        set_unread(flow, &mut BTreeSet::new(), &mut uses.fresh);
        uses
    }

    /// `None` if the variable is never read.
    pub fn of(&self, symbol: SymbolId) -> Option<FirstUse> {
        self.reads.get(&symbol).copied()
    }

    pub fn all_read(&self) -> impl Iterator<Item = SymbolId> {
        self.reads.keys().copied()
    }

    /// Whether it may give a variable a value that owes nothing to the one from before the pass.
    pub fn starts_afresh(&self, symbol: SymbolId) -> bool {
        self.fresh.contains(&symbol) && self.of(symbol) != Some(FirstUse::Read)
    }

    pub fn always_sets(&self, symbol: SymbolId) -> bool {
        self.end.as_ref().is_some_and(|end| end.of(symbol) == FirstUse::Set)
    }

    fn leave(&mut self, state: &State) {
        self.end = Some(self.end.take().map_or(state.clone(), |end| end.join(state.clone())));
    }

    fn read(&mut self, symbol: SymbolId, before: FirstUse) {
        let known = self.reads.entry(symbol).or_insert(before);
        *known = before.max(*known);
    }

    fn follow(&mut self, flow: &[Flow], state: &mut State, whole: &[Flow], in_loop: bool) {
        for step in flow {
            match step {
                Flow::Reads(symbol) => {
                    self.loaded.insert(*symbol);
                    self.read(*symbol, state.of(*symbol));
                }
                Flow::Sets(symbol) => state.give(*symbol, FirstUse::Set),
                Flow::Hands(symbol) => {
                    state.give(*symbol, FirstUse::Handed);
                    self.read(*symbol, state.of(*symbol));
                }
                Flow::Either(one, other) => {
                    let mut first = state.clone();
                    self.follow(one, &mut first, whole, in_loop);
                    self.follow(other, state, whole, in_loop);
                    *state = first.join(std::mem::take(state));
                }
                Flow::Repeat(body) => {
                    state.may_have_run(body);
                    self.follow(body, &mut state.clone(), whole, true);
                }
                Flow::Jump => {
                    if !in_loop {
                        self.leave(state);
                    }
                    state.has_jumped = true;
                }
                Flow::Label => {
                    *state = State::default();
                    state.may_have_run(whole);
                }
                Flow::Event(none) => match *none {},
            }
        }
    }
}

/// `read` has the variables that every path so far has read.
fn set_unread(flow: &[Flow], read: &mut BTreeSet<SymbolId>, found: &mut BTreeSet<SymbolId>) {
    for step in flow {
        match step {
            Flow::Reads(symbol) => drop(read.insert(*symbol)),
            Flow::Sets(symbol) | Flow::Hands(symbol) => {
                found.extend((!read.contains(symbol)).then_some(symbol))
            }
            Flow::Either(one, other) => {
                let mut first = read.clone();
                set_unread(one, &mut first, found);
                set_unread(other, read, found);
                read.retain(|it| first.contains(it));
            }
            Flow::Repeat(body) => set_unread(body, &mut read.clone(), found),
            Flow::Label => read.clear(),
            Flow::Jump | Flow::Event(_) => {}
        }
    }
}

/// The scalar dummies that a procedure always sets before any read, and those that it reads first.
pub fn of_dummies(procedure: &Procedure, analysis: &Analysis) -> Vec<(SymbolId, FirstUse)> {
    let unit = analysis.unit;
    let is_plain = |id: &SymbolId| {
        unit.is_plain_scalar(*id) && unit[*id].storage != Storage::Argument(Intent::Value)
    };
    if !procedure.arguments.iter().any(is_plain) {
        return Vec::new();
    }
    let may_return = visit::any_stmt(&procedure.body, &|stmt| {
        matches!(stmt.kind, StmtKind::Return(_) | StmtKind::Goto(_) | StmtKind::Text(_))
    });
    let first = FirstUses::new(&procedure.body, analysis);
    let sure = |id: SymbolId| match first.of(id) {
        Some(FirstUse::Read) => Some((id, FirstUse::Read)),
        None | Some(FirstUse::Set) if first.always_sets(id) && !may_return => {
            Some((id, FirstUse::Set))
        }
        _ => None,
    };
    procedure.arguments.iter().copied().filter(is_plain).filter_map(sure).collect()
}

/// What a read would find at one point.
#[derive(Clone, Default)]
struct State {
    given: BTreeMap<SymbolId, FirstUse>,
    /// Control has gone elsewhere.
    has_jumped: bool,
}

impl State {
    fn of(&self, symbol: SymbolId) -> FirstUse {
        self.given.get(&symbol).copied().unwrap_or(FirstUse::Read)
    }

    fn give(&mut self, symbol: SymbolId, how: FirstUse) {
        self.given.insert(symbol, how.min(self.of(symbol)));
    }

    fn may_have_run(&mut self, flow: &[Flow]) {
        for step in flow {
            match step {
                Flow::Sets(symbol) | Flow::Hands(symbol) => self.give(*symbol, FirstUse::Either),
                Flow::Either(one, other) => {
                    self.may_have_run(one);
                    self.may_have_run(other);
                }
                Flow::Repeat(body) => self.may_have_run(body),
                Flow::Reads(_) | Flow::Jump | Flow::Label | Flow::Event(_) => {}
            }
        }
    }

    fn join(self, other: State) -> State {
        let symbols: BTreeSet<_> = self.given.keys().chain(other.given.keys()).copied().collect();
        let arriving = [&self, &other].into_iter().filter(|state| !state.has_jumped);
        let least_sure = |symbol| {
            let found = arriving.clone().map(|state| state.of(symbol)).max();
            (symbol, found.map_or(FirstUse::Either, |it| it.min(FirstUse::Either)))
        };
        let given = symbols.into_iter().map(least_sure).collect();
        State { given, has_jumped: self.has_jumped && other.has_jumped }
    }
}

/// Gives the typed tree the form that the user's own text comes with.
struct Tracer<'a> {
    analysis: &'a Analysis<'a>,
}

impl Tracer<'_> {
    fn block(&self, body: &[Stmt]) -> Vec<Flow> {
        body.iter().flat_map(|stmt| self.stmt(stmt)).collect()
    }

    fn stmt(&self, stmt: &Stmt) -> Vec<Flow> {
        let (head, tail) = match &stmt.kind {
            StmtKind::Text(fragment) => return fragment.flow.clone(),
            StmtKind::Block(body) => return self.block(body),
            StmtKind::Work(work) => return self.work(work),
            StmtKind::Label(_) => return vec![Flow::Label],
            StmtKind::Continue | StmtKind::Goto(_) => return vec![Flow::Jump],
            StmtKind::Evaluate(call) => return self.call(call),
            StmtKind::Assign { target, value } => (self.exprs([value]), self.store(target)),
            StmtKind::PointTo { pointer: Expr { kind: ExprKind::Variable(id), .. }, .. } => {
                (self.exprs(stmt.exprs().into_iter().skip(1)), vec![Flow::Sets(*id)])
            }
            StmtKind::If { condition, then, otherwise } => (
                self.exprs([condition]),
                vec![Flow::Either(self.block(then), self.block(otherwise))],
            ),
            StmtKind::Select { selector, cases } => {
                let (default, others): (Vec<_>, Vec<_>) =
                    cases.iter().partition(|case| case.ranges.is_empty());
                let last = default.first().map_or(Vec::new(), |case| self.block(&case.body));
                let arms = others.iter().map(|case| self.block(&case.body));
                (self.exprs([selector]), arms.fold(last, |rest, arm| vec![Flow::Either(arm, rest)]))
            }
            StmtKind::Loop(nest) => (
                self.exprs(stmt.exprs()),
                vec![Flow::Sets(nest.control.variable), Flow::Repeat(self.block(&nest.body))],
            ),
            StmtKind::While { condition, test_first, advance, body } => {
                let pass = [self.block(body), self.exprs(advance.iter().chain(condition))].concat();
                (self.exprs(condition.iter().filter(|_| *test_first)), vec![Flow::Repeat(pass)])
            }
            StmtKind::Declare { .. } => return self.exprs(stmt.exprs()),
            _ => return unordered(&self.analysis.body(std::slice::from_ref(stmt))),
        };
        [head, tail].concat()
    }

    fn exprs<'e>(&self, exprs: impl IntoIterator<Item = &'e Expr>) -> Vec<Flow> {
        let trace = |expr: &Expr| match &expr.kind {
            ExprKind::Text(fragment) => fragment.flow.clone(),
            _ => {
                let read = self.given(expr, FirstUse::Read).into_iter().map(|it| Flow::Reads(it.1));
                read.chain(unordered(&self.analysis.exprs([expr]))).collect()
            }
        };
        exprs.into_iter().flat_map(trace).collect()
    }

    /// The positions and variables of a call's arguments whose dummies have this first use.
    fn given(&self, call: &Expr, first: FirstUse) -> Vec<(usize, SymbolId)> {
        let ExprKind::Call { procedure, arguments } = &call.kind else { return Vec::new() };
        let (unit, dummies) = (self.analysis.unit, &self.analysis.dummies);
        let pairs = unit[*procedure].arguments.iter().zip(arguments.iter().enumerate());
        let variables = pairs
            .filter(|(dummy, _)| dummies.get(dummy) == Some(&first))
            .filter_map(|(_, (at, actual))| Some((at, actual.as_ref()?.as_variable()?)));
        variables.filter(|it| unit.is_plain_scalar(it.1)).collect()
    }

    /// A variable that a subroutine is given once, and always sets first, is as good as assigned.
    fn call(&self, call: &Expr) -> Vec<Flow> {
        let mut flow = self.exprs([call]);
        let ExprKind::Call { arguments, .. } = &call.kind else { return flow };
        for (at, symbol) in self.given(call, FirstUse::Set) {
            let others = arguments.iter().enumerate().filter(|it| it.0 != at);
            if !self.analysis.exprs(others.flat_map(|it| it.1)).mentions(symbol) {
                forget(&mut flow, symbol);
                flow.push(Flow::Sets(symbol));
            }
        }
        flow
    }

    fn store(&self, target: &Expr) -> Vec<Flow> {
        match &target.kind {
            ExprKind::Variable(symbol) => vec![Flow::Sets(*symbol)],
            // One part of a complex number.
            ExprKind::Member { base, .. }
                if matches!(base.ty, Type::Complex { .. }) && base.as_variable().is_some() =>
            {
                Vec::from_iter(base.as_variable().map(Flow::Hands))
            }
            _ => self.exprs([target]),
        }
    }

    fn work(&self, work: &Work) -> Vec<Flow> {
        if let Some(atomic) = work.atomic() {
            let results: Vec<_> = atomic.results().collect();
            let is_read = |expr: &&Expr| !results.iter().any(|it| std::ptr::eq(*it, *expr));
            let stores = results.iter().flat_map(|result| self.store(result));
            return self
                .exprs(atomic.exprs().into_iter().filter(is_read))
                .into_iter()
                .chain(stores)
                .collect();
        }
        let mut flow = self.exprs(work.values());
        let (mut body, mut last) = (self.block(&work.body), Vec::new());
        for copy in &work.sharing.copies {
            let Some(symbol) = copy.item.root() else { continue };
            forget(&mut body, symbol);
            match copy.kind {
                CopyKind::Private => {}
                CopyKind::Last { .. } => last.push(Flow::Sets(symbol)),
                _ => flow.push(Flow::Reads(symbol)),
            }
        }
        body.append(&mut last);
        match work.kind {
            WorkKind::Exclusive(_) => flow.append(&mut body),
            _ => flow.push(Flow::Repeat(body)),
        }
        flow
    }
}

/// For code in which only a procedure or a pointer can write a variable.
fn unordered(uses: &Uses) -> Vec<Flow> {
    let step = |(&symbol, usage): (&SymbolId, &super::Usage)| match usage.access {
        Access::None => None,
        Access::Read => Some(Flow::Reads(symbol)),
        Access::Write | Access::Escape => Some(Flow::Hands(symbol)),
    };
    uses.variables.iter().filter_map(step).collect()
}

/// Takes out what happens to a private copy.
fn forget(flow: &mut Vec<Flow>, copy: SymbolId) {
    flow.retain_mut(|step| {
        match step {
            Flow::Reads(symbol) | Flow::Sets(symbol) | Flow::Hands(symbol) => {
                return *symbol != copy;
            }
            Flow::Either(one, other) => {
                forget(one, copy);
                forget(other, copy);
            }
            Flow::Repeat(body) => forget(body, copy),
            Flow::Jump | Flow::Label | Flow::Event(_) => {}
        }
        true
    });
}
