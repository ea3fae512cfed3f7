//! Whether the host may read what a region leaves in a variable.
//!
//! Nothing is computed until it is asked for. A routine then becomes a [`graph`], in which each call
//! stands for the summary of its callee, and a variable is followed back from its reads.

mod caching;
mod conduct;
mod graph;
pub mod paths;
mod waits;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use rex_ir::host_flow::{
    Event, Exchange, HostFlow, ParameterUse, Reach, RoutineId, Summaries, VariableId, each_step,
};
use rex_ir::{Flow, SymbolId};

pub use caching::{claims, footprints};
pub use conduct::traits;
use graph::{Graph, Live};
pub use waits::{Ending, Side, waits};

/// How long a chain of calls is followed.
const MAX_CALLS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Readers {
    Nobody,
    /// Only the same region, when it runs again.
    Itself,
    /// Host code or another region may read it. This is the unsafe answer.
    Others,
}

pub struct Liveness<'a> {
    flow: &'a HostFlow,
    index: OnceCell<Index>,
    graphs: RefCell<HashMap<RoutineId, Rc<Graph>>>,
    /// The routines whose graphs are being built.
    open: RefCell<Vec<RoutineId>>,
    live: RefCell<HashMap<(RoutineId, VariableId), Rc<Live>>>,
    summaries: RefCell<HashMap<VariableId, ParameterUse>>,
    /// The routines of other files whose summaries it has lacked.
    wanted: RefCell<BTreeSet<String>>,
    /// It has given an answer that those might improve.
    has_doubted: Cell<bool>,
}

#[derive(Default)]
struct Index {
    variables: HashMap<SymbolId, VariableId>,
    /// The routine that holds each region.
    routines: HashMap<usize, RoutineId>,
    /// The routines that may read each variable, other than its owner.
    visitors: HashMap<VariableId, BTreeSet<RoutineId>>,
}

impl<'a> Liveness<'a> {
    pub fn new(flow: &'a HostFlow) -> Self {
        let (index, graphs, open, live, summaries, wanted, has_doubted) = Default::default();
        Self { flow, index, graphs, open, live, summaries, wanted, has_doubted }
    }

    /// Who may read the value that a region leaves in one of its variables.
    pub fn readers(&self, region: usize, symbol: SymbolId) -> Readers {
        let readers = self.known_readers(region, symbol).unwrap_or(Readers::Others);
        self.has_doubted.set(self.has_doubted.get() || readers == Readers::Others);
        readers
    }

    /// The summaries that other files may use, and those that the answers so far have lacked.
    pub fn exchange(&self) -> Exchange {
        let routines = self.flow.asked.iter().map(|id| (*id, &self.flow[*id]));
        let given = routines.filter(|it| it.1.body.is_some()).filter_map(|(id, routine)| {
            let uses = (0..routine.parameters.len()).map(|position| self.summary(id, position));
            Some((routine.link_name.clone()?, uses.collect()))
        });
        let given: Summaries = given.collect();
        let may_improve = self.has_doubted.get() || !given.is_empty();
        Exchange { given, wanted: if may_improve { self.wanted.take() } else { BTreeSet::new() } }
    }

    fn known_readers(&self, region: usize, symbol: SymbolId) -> Option<Readers> {
        let index = self.index();
        let (&variable, &routine) = (index.variables.get(&symbol)?, index.routines.get(&region)?);
        let is_saved = match self.flow[variable].reach {
            Reach::Call(owner) if owner == routine => false,
            Reach::Saved(owner) if owner == routine => true,
            _ => return None,
        };
        let graph = self.graph(routine)?;
        // These may be entered at any time.
        let mut entered = self.visitors(variable).chain(is_saved.then_some(routine));
        let reads_on_entry = |it| {
            self.graph(it).is_none_or(|graph| {
                graph.gives_away(variable)
                    || graph.on_entry(&self.live(it, &graph, variable), region) == Readers::Others
            })
        };
        if graph.gives_away(variable) || entered.any(reads_on_entry) {
            return None;
        }
        let live = self.live(routine, &graph, variable);
        match graph.after(&live, region)? {
            Readers::Nobody if is_saved => Some(graph.on_entry(&live, region)),
            readers => Some(readers),
        }
    }

    fn summary(&self, routine: RoutineId, position: usize) -> ParameterUse {
        if let (None, Some(name)) = (&self.flow[routine].body, &self.flow[routine].link_name) {
            let imported = self.flow.imported.get(name);
            self.wanted.borrow_mut().extend(imported.is_none().then(|| name.clone()));
            return imported
                .and_then(|it| it.get(position).copied())
                .unwrap_or(ParameterUse::Keeps);
        }
        let Some(&Some(parameter)) = self.flow[routine].parameters.get(position) else {
            return ParameterUse::Keeps;
        };
        if let Some(&known) = self.summaries.borrow().get(&parameter) {
            return known;
        }
        let reach = self.flow[parameter].reach;
        let is_followed = reach != Reach::Anywhere && self.visitors(parameter).next().is_none();
        let Some(graph) = is_followed.then(|| self.graph(routine)).flatten() else {
            return ParameterUse::Keeps;
        };
        let is_whole = matches!(reach, Reach::Caller { is_whole: true, .. });
        let summary = match () {
            () if graph.gives_away(parameter) => ParameterUse::Keeps,
            () if graph.reads_first(parameter) => ParameterUse::Reads,
            () if is_whole && graph.always_sets(parameter) => ParameterUse::Replaces,
            () => ParameterUse::Ignores,
        };
        self.summaries.borrow_mut().insert(parameter, summary);
        summary
    }

    /// `None` if it is not described, calls itself, or is too far down.
    fn graph(&self, routine: RoutineId) -> Option<Rc<Graph>> {
        if let Some(known) = self.graphs.borrow().get(&routine) {
            return Some(Rc::clone(known));
        }
        let body = self.flow[routine].body.as_ref()?;
        if self.open.borrow().contains(&routine) || self.open.borrow().len() >= MAX_CALLS {
            return None;
        }
        self.open.borrow_mut().push(routine);
        let graph = Rc::new(Graph::new(body, &|callee, position| self.summary(callee, position)));
        self.open.borrow_mut().pop();
        self.graphs.borrow_mut().insert(routine, Rc::clone(&graph));
        Some(graph)
    }

    fn live(&self, routine: RoutineId, graph: &Graph, variable: VariableId) -> Rc<Live> {
        let mut known = self.live.borrow_mut();
        Rc::clone(known.entry((routine, variable)).or_insert_with(|| graph.live(variable).into()))
    }

    fn visitors(&self, variable: VariableId) -> impl Iterator<Item = RoutineId> {
        self.index().visitors.get(&variable).into_iter().flatten().copied()
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(self.flow))
    }
}

impl Index {
    fn new(flow: &HostFlow) -> Self {
        let mut index = Self::default();
        for (id, variable) in (0..).map(VariableId).zip(&flow.variables) {
            index.variables.extend(variable.symbols.iter().map(|symbol| (*symbol, id)));
        }
        for (id, routine) in (0..).map(RoutineId).zip(&flow.routines) {
            let mut visit = |variable: VariableId| {
                if flow[variable].reach.owner().is_some_and(|owner| owner != id) {
                    index.visitors.entry(variable).or_default().insert(id);
                }
            };
            each_step(routine.body.as_deref().unwrap_or_default(), &mut |step| match step {
                Flow::Reads(variable) | Flow::Hands(variable) => visit(*variable),
                Flow::Event(Event::Call(call)) => call.arguments().for_each(|it| visit(it.1)),
                Flow::Event(Event::Lists(all)) => all.variables.iter().for_each(|it| visit(*it)),
                Flow::Event(Event::Operation { regions, .. }) => {
                    index.routines.extend(regions.clone().map(|region| (region, id)));
                }
                _ => {}
            });
        }
        index
    }
}
