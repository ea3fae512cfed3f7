//! The state of a run through code: its names, its scalars' values, and the loops that are open.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::directives::Operator;
use rex_ir::{Expr, Indirection, ProcedureId, Span, SymbolId};

use super::text::Kind;
use super::value::{Atom, Value};
use super::{
    Cause, LoopId, Obstacle, Source, Storage, Touch, Trace, UNTRACED, Variable, VariableId,
};
use crate::analysis::{Analysis, Memory, Place, Root};

pub struct Tracer<'a> {
    pub trace: Trace<'a>,
    pub frame: Frame,
    pub state: State,
    /// The procedures whose calls are being followed.
    pub calls: Vec<ProcedureId>,
    pub inside: Option<LoopId>,
    pub branches: Vec<usize>,
    pub branch_count: usize,
    /// The places of a total in the current statement, each with how it is updated.
    pub totals: Vec<(*const Expr, Operator)>,
    pub is_in_model: bool,
    /// For the values of some pointers of C: the array that each leads into, and how far.
    pub addresses: BTreeMap<Value, (Storage, Value)>,
    /// The values that are no NaN.
    pub numbers: BTreeSet<Value>,
    /// It changes with each statement that changes an allocation.
    pub era: Option<Value>,
    /// The kinds that the region stores, from an earlier run.
    stored: Option<BTreeSet<Kind>>,
    /// The kinds of the loads that only this knowledge may show to be steady.
    pub doubted: BTreeSet<Kind>,
    outside: BTreeMap<SymbolId, VariableId>,
    known: BTreeMap<Key, Atom>,
}

/// What belongs to the region, or to one call.
#[derive(Default)]
pub struct Frame {
    pub names: BTreeMap<SymbolId, Storage>,
    /// The jumps that have not yet reached their places.
    pub jumps: Vec<Jump>,
    pub labels: BTreeSet<String>,
}

pub struct Jump {
    pub to: Destination,
    pub span: Span,
    pub from: Option<LoopId>,
    pub state: State,
}

#[derive(PartialEq)]
pub enum Destination {
    Label(String),
    NextPass(Option<LoopId>),
    Return,
}

/// What is known of the scalars that are followed.
#[derive(Clone, Default)]
pub struct State {
    /// One that is missing has the value that it started with.
    pub values: BTreeMap<VariableId, Value>,
    /// See [`Touch::since`].
    pub since: BTreeMap<VariableId, usize>,
    /// Control has gone elsewhere.
    pub has_left: bool,
}

/// Tells that two atoms are the same.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Load(Storage),
    /// The bounds of an array, or the target of a pointer.
    Shape(Storage),
    Operation(String, Vec<Value>),
}

impl<'a> Tracer<'a> {
    pub fn new(
        analysis: &'a Analysis<'a>,
        memory: &'a Memory<'a>,
        stored: Option<BTreeSet<Kind>>,
    ) -> Self {
        let (loops, touches, variables, obstacles, statements) = Default::default();
        let trace = Trace {
            analysis,
            memory,
            loops,
            touches,
            variables,
            atoms: vec![Source { is_any: true, ..Source::default() }],
            pins: Vec::new(),
            compares_values: false,
            obstacles,
            statements,
        };
        let (frame, state, calls, branches, totals, outside, known) = Default::default();
        let (inside, branch_count, is_in_model, addresses, numbers, doubted) = Default::default();
        Self {
            trace,
            frame,
            state,
            calls,
            inside,
            branches,
            branch_count,
            totals,
            is_in_model,
            addresses,
            numbers,
            era: None,
            stored,
            doubted,
            outside,
            known,
        }
    }

    pub fn unit(&self) -> &'a rex_ir::Unit {
        self.trace.analysis.unit
    }

    pub fn now(&self) -> usize {
        self.trace.touches.len()
    }

    /// Keeps every loop that is open in order.
    pub fn obstruct(&mut self, cause: Cause, span: Span) {
        if self.inside.is_some() {
            self.trace.obstacles.push((self.inside, Obstacle { span, cause }));
        }
    }

    /// The same for code that may also write any scalar.
    pub fn lose_track(&mut self, cause: Cause, span: Span) {
        self.trace.obstacles.push((None, Obstacle { span, cause }));
    }

    pub fn atom(&mut self, source: Source) -> Atom {
        self.trace.atoms.push(source);
        Atom(self.trace.atoms.len() - 1)
    }

    /// A value that may be another each time that the code gets here.
    pub fn unknown(&mut self) -> Value {
        let varies = self.trace.around(self.inside).chain([UNTRACED]).collect();
        self.atom(Source { varies, ..Source::default() }).into()
    }

    pub fn varying<'v>(&self, values: impl IntoIterator<Item = &'v Value>) -> BTreeSet<LoopId> {
        let atoms = values.into_iter().flat_map(Value::atoms);
        atoms.flat_map(|atom| self.trace.atoms[atom.0].varies.iter().copied()).collect()
    }

    /// A value that changes only when these do. It is a new one if it has no key.
    pub fn function(&mut self, key: Option<Key>, varies: BTreeSet<LoopId>) -> Value {
        if let Some(&atom) = key.as_ref().and_then(|key| self.known.get(key)) {
            return atom.into();
        }
        let atom = self.atom(Source { varies, ..Source::default() });
        self.known.extend(key.map(|key| (key, atom)));
        atom.into()
    }

    fn add_variable(&mut self, id: SymbolId, is_local: bool) -> VariableId {
        let (symbol, memory) = (&self.unit()[id], self.trace.memory);
        let is_global = matches!(symbol.storage, rex_ir::Storage::Global(_)) && !is_local;
        let has_one_name = || {
            let place = if is_local { Place::Local(Some(id)) } else { memory.passed(id, false) };
            !memory.may_keep_address(id) && !memory.has_other_names(&place)
        };
        let is_followed = !is_global
            && (symbol.indirection == Indirection::Pointer
                || (self.unit().is_plain_scalar(id) && has_one_name()));
        self.trace.variables.push(Variable {
            symbol: id,
            is_local,
            owner: self.inside.filter(|_| is_local),
            reduced: None,
            is_followed,
            has_alias: false,
            may_be_nan: !is_local,
            drops_nan: false,
            times: Vec::new(),
        });
        self.trace.variables.len() - 1
    }

    pub fn whole(&self, variable: VariableId) -> Storage {
        let path = Root::Name(self.trace.variables[variable].symbol).into();
        Storage { variable, selectors: Vec::new(), path, kind: None }
    }

    /// Makes a name stand for a new variable.
    pub fn declare(&mut self, symbol: SymbolId) -> Storage {
        let variable = self.add_variable(symbol, true);
        let storage = self.whole(variable);
        self.forget(variable);
        self.frame.names.insert(symbol, storage.clone());
        storage
    }

    /// What a name stands for. For a pointer, that is its association.
    pub fn named(&mut self, symbol: SymbolId) -> Storage {
        if let Some(storage) = self.frame.names.get(&symbol) {
            return storage.clone();
        }
        let variable = match self.outside.get(&symbol) {
            Some(&variable) => variable,
            None => self.add_variable(symbol, false),
        };
        self.outside.insert(symbol, variable);
        self.whole(variable)
    }

    pub fn followed(&self, storage: &Storage) -> Option<VariableId> {
        let is_followed = self.trace.variables[storage.variable].is_followed;
        (is_followed && storage.is_direct()).then_some(storage.variable)
    }

    /// From here on, a scalar may have any value.
    pub fn forget(&mut self, variable: VariableId) {
        if self.trace.variables[variable].is_followed {
            let value = self.unknown();
            self.state.values.insert(variable, value);
        }
    }

    pub fn touch(&mut self, storage: &Storage, writes: bool, span: Span, update: Option<Operator>) {
        let time = storage.is_direct().then(|| self.now());
        self.trace.variables[storage.variable].times.extend(time);
        self.trace.touches.push(Touch {
            storage: storage.clone(),
            span,
            writes,
            update,
            is_atomic: false,
            inside: self.inside,
            is_bound: false,
            is_guess: false,
            branches: self.branches.clone(),
            since: self.followed(storage).and_then(|it| self.state.since.get(&it).copied()),
        });
    }

    /// What is in some storage now. This is no touch.
    pub fn contents(&mut self, storage: &Storage) -> Value {
        let (memory, followed) = (self.trace.memory, self.followed(storage));
        if let Some(value) = followed.and_then(|it| self.state.values.get(&it)).cloned() {
            let varies = self.varying([&value]);
            return if storage.selectors.is_empty() { value } else { self.function(None, varies) };
        }
        if let Some(variable) = followed.filter(|_| storage.selectors.is_empty()) {
            let key = Key::Load(Storage { kind: None, ..storage.clone() });
            let start = self.function(Some(key), BTreeSet::new());
            start.atoms().for_each(|atom| self.trace.atoms[atom.0].start_of = Some(variable));
            return start;
        }
        let is_steady = followed.is_some()
            || (!self.trace.variables[storage.variable].is_local || !storage.is_direct())
                && (!memory
                    .places_in_any_scope(&storage.path)
                    .iter()
                    .any(|it| memory.may_write(it))
                    || storage.kind.is_some_and(|kind| self.is_never_stored(kind)));
        match is_steady {
            true => self.function(
                Some(Key::Load(Storage { kind: None, ..storage.clone() })),
                self.varying(storage.values()),
            ),
            false => self.unknown(),
        }
    }

    fn is_never_stored(&mut self, kind: Kind) -> bool {
        self.doubted.insert(kind);
        self.stored.as_ref().is_some_and(|stored| !stored.contains(&kind))
    }

    /// `value` is `None` for a store that may not happen, or may leave a part as it is.
    pub fn store(
        &mut self,
        to: &Storage,
        value: Option<Value>,
        span: Span,
        update: Option<Operator>,
    ) {
        let (time, value) = (self.now(), value.filter(|_| to.selectors.is_empty()));
        let is_number = value.as_ref().is_some_and(|it| self.numbers.contains(it));
        self.trace.variables[to.variable].may_be_nan |=
            !(is_number || matches!(update, Some(Operator::Max | Operator::Min)));
        self.touch(to, true, span, update);
        match (self.followed(to), value) {
            (Some(variable), Some(value)) => {
                self.state.values.insert(variable, value);
                self.state.since.insert(variable, time);
            }
            (Some(variable), None) => self.forget(variable),
            (None, _) => {}
        }
    }

    /// Another path arrives here.
    pub fn join(&mut self, other: State) {
        if self.state.has_left {
            self.state = other;
        } else if !other.has_left {
            self.state.since.retain(|variable, time| {
                other.since.get(variable).inspect(|it| *time = (**it).min(*time)).is_some()
            });
            let changed = self.state.values.keys().chain(other.values.keys()).copied();
            let differs = |it: &VariableId| self.state.values.get(it) != other.values.get(it);
            for variable in BTreeSet::from_iter(changed.filter(differs)) {
                self.forget(variable);
            }
        }
    }

    pub fn jump(&mut self, to: Destination, span: Span) {
        let state = self.state.clone();
        self.frame.jumps.push(Jump { to, span, from: self.inside, state });
        self.state.has_left = true;
    }

    /// The jumps to a place arrive, and have left the loops between.
    pub fn arrive(&mut self, place: &Destination) {
        for jump in Vec::from_iter(self.frame.jumps.extract_if(.., |it| it.to == *place)) {
            let left = self.trace.around(jump.from).take_while(|&id| Some(id) != self.inside);
            for id in Vec::from_iter(left) {
                self.trace.loops[id].exit.get_or_insert(jump.span);
            }
            if let Some(id) = self.inside {
                self.trace.loops[id].has_jumps = true;
            }
            self.join(jump.state);
        }
    }
}
