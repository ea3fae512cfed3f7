//! Adds up the storage that is in use at once, through a kernel and what it calls.

use std::collections::BTreeMap;

use rex_ir::plan::{Count, Kernel, Parameter, PrivateCopy, Scheme, Size, StepKind, Stretch};
use rex_ir::{
    Diagnostic, Linkage, LoopControl, ProcedureId, Span, Stmt, StmtKind, Type, Unit, visit,
};

use super::allocations::Allocated;
use super::range::Range;
use super::scope::{self, Axis, Scope};
use super::storage::{self, Call, Variable};
use super::{PrivateMemory, frame};

/// For an array whose size the host cannot tell.
pub const UNKNOWN_BYTES: i64 = 2048;
/// For a call that is not followed, and the most for code that one thread of each team runs.
const LUMP_BYTES: i64 = 8192;
/// `rex::StackBuffer` rounds each array up to a multiple of this. So does `rex::TeamRoom`, which
/// adds as much for a header.
const ALIGNMENT: i64 = 16;
/// The paths through a program's calls can be too many to follow.
const MOST_CALLS: usize = 1000;

/// Which storage is added up. See [`rex_ir::plan::Demand`].
#[derive(Clone, Copy, PartialEq)]
pub enum Account {
    Room,
    Thread,
    Team,
    Shared,
}

impl Account {
    fn is_for_team(self) -> bool {
        matches!(self, Self::Team | Self::Shared)
    }
}

/// Who runs the code, in a kernel that [shares allocations](Kernel::shares_allocations).
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Runner {
    #[default]
    Team,
    Threads,
    /// Threads that keep their allocations to themselves.
    Alone,
}

pub struct Estimate {
    /// The most bytes that are in use at once, or `None` if the kernel has no such storage.
    pub bytes: Option<Size>,
    /// Of [`Account::Thread`]: what a team allocates, beside that.
    pub for_team: Option<Size>,
    pub warnings: Vec<Diagnostic>,
}

pub fn estimate(memory: &PrivateMemory, kernel: &Kernel, account: Account) -> Estimate {
    let (active, calls, guesses, runner, returned, loose, for_team, warnings) = Default::default();
    let mut walk = Walk {
        memory,
        kernel,
        account,
        active,
        calls,
        guesses,
        runner,
        returned,
        loose,
        for_team,
        warnings,
    };
    let bytes = walk.block(&kernel.body, &mut Scope::of_kernel(kernel, memory.unit));
    // What the heap is left for all that the host cannot tell. It costs threads, so it counts once.
    let spare = match account {
        Account::Thread if walk.guesses => Some(Size::Constant(16 << 10)),
        Account::Team if walk.guesses => Some(Size::Constant(256 << 10)),
        Account::Shared if walk.guesses => Some(Size::Constant(16 << 10)),
        _ => None,
    };
    Estimate {
        bytes: sum(bytes.into_iter().chain(walk.loose.into_values()).chain(spare)),
        for_team: sum(walk.for_team.into_values()),
        warnings: walk.warnings.into_values().collect(),
    }
}

/// Each method gives the most bytes that are in use at once, or `None` if the account is not used.
pub struct Walk<'a> {
    pub memory: &'a PrivateMemory<'a>,
    pub kernel: &'a Kernel,
    pub account: Account,
    /// The procedures that are being followed.
    active: Vec<ProcedureId>,
    calls: usize,
    /// It has met storage whose size the host cannot tell.
    pub guesses: bool,
    pub runner: Runner,
    /// What the result of the last call has allocated.
    pub returned: Allocated,
    /// What each statement allocates for pointers.
    pub loose: BTreeMap<Span, Size>,
    /// What each variable of a team allocates.
    pub for_team: BTreeMap<Span, Size>,
    pub warnings: BTreeMap<Span, Diagnostic>,
}

impl Walk<'_> {
    pub fn block(&mut self, body: &[Stmt], scope: &mut Scope) -> Option<Size> {
        let (mut declared, mut passing, mut managed) = (Vec::new(), Vec::new(), Vec::new());
        for stmt in body {
            self.guesses |= self.account == Account::Thread && storage::allocates(stmt);
            self.guesses |= self.account == Account::Shared
                && self.has_threads()
                && storage::may_take_team_room(stmt);
            declared.extend(
                constant(storage::text_bytes(stmt)).filter(|_| self.account == Account::Thread),
            );
            passing.extend(self.calls(stmt, scope));
            note_values(stmt, scope, self.memory.unit);
            let mut own = storage::variables(stmt, self.memory.unit);
            own.retain(|variable| variable.is_shared == self.account.is_for_team());
            let own = Vec::from_iter(own.iter().map(|variable| self.variable(variable, scope)));
            match &stmt.kind {
                StmtKind::Step(step)
                    if matches!(step.kind, StepKind::Main | StepKind::Masked(_)) =>
                {
                    passing.extend(self.one_of_a_team(&step.body, scope));
                }
                StmtKind::Step(step) if let StepKind::Copies(copies) = &step.kind => {
                    let own = own.into_iter().chain(self.components(stmt));
                    let inside = self.with_copies(&copies.copies, &step.body, stmt.span, scope);
                    passing.extend(sum(own.chain(inside)));
                }
                StmtKind::Step(step) if matches!(step.kind, StepKind::Parallel { .. }) => {
                    let outer = self.runner;
                    self.runner = if outer == Runner::Team { Runner::Threads } else { outer };
                    passing.extend(self.block(&step.body, scope));
                    self.runner = outer;
                }
                StmtKind::Step(step) if step.kind == StepKind::OwnAllocations => {
                    self.runner = Runner::Alone
                }
                StmtKind::Allocation(allocation) => self.allocation(allocation, stmt.span, scope),
                StmtKind::Loop(_) | StmtKind::While { .. } => {
                    passing.extend(
                        stmt.blocks().iter().filter_map(|it| self.repeated(stmt, it, scope)),
                    );
                }
                _ => {
                    declared.extend(own);
                    for id in storage::managed(stmt, self.memory.unit) {
                        let is_result = matches!(stmt.kind, StmtKind::Associate { .. });
                        let start = is_result.then(|| std::mem::take(&mut self.returned));
                        scope.allocations.aliases.remove(&id);
                        managed.push((
                            id,
                            scope.allocations.variables.insert(id, start.unwrap_or_default()),
                        ));
                    }
                    passing.extend(stmt.blocks().iter().filter_map(|it| self.block(it, scope)));
                }
            }
        }
        declared.extend(self.ending(managed, scope));
        sum(declared.into_iter().chain(passing.into_iter().reduce(Size::max)))
    }

    fn has_threads(&self) -> bool {
        self.kernel.scheme == Scheme::Spmd && self.kernel.geometry.threads != Count::One
    }

    /// The allocatable components of private copies. The host sees none that a pointer leads to.
    fn components(&mut self, stmt: &Stmt) -> Option<Size> {
        let is_for_team = storage::copies_components(stmt)?;
        let is_ours = self.account.is_for_team() == is_for_team;
        self.guesses |= is_ours && self.account != Account::Shared;
        is_ours.then_some(Size::Components)
    }

    /// Code that only one thread of each team runs.
    fn one_of_a_team(&mut self, body: &[Stmt], scope: &mut Scope) -> Option<Size> {
        let (account, guesses) = (self.account, self.guesses);
        if account == Account::Room {
            return self.block(body, scope).map(|bytes| bytes.min(Size::Constant(LUMP_BYTES)));
        }
        if account == Account::Shared {
            return self.block(body, scope);
        }
        self.account = Account::Thread;
        let bytes = self.block(body, scope);
        self.account = account;
        // The code was followed only for the values that it gives to variables.
        if account == Account::Thread {
            self.guesses = guesses;
            return None;
        }
        bytes
    }

    /// Copies of arguments last until the end of their statement.
    fn calls(&mut self, stmt: &Stmt, scope: &mut Scope) -> Option<Size> {
        let (unit, account) = (self.memory.unit, self.account);
        let is_team_call = |call: &Call| unit[call.0].plain_form().is_some();
        let mut calls = storage::calls(stmt);
        calls.retain(|call| is_team_call(call) || !account.is_for_team());
        let deepest =
            calls.iter().filter_map(|call| self.call(*call, stmt.span, scope)).reduce(Size::max);
        calls.retain(|call| is_team_call(call) == account.is_for_team());
        let copies = calls.iter().flat_map(|call| storage::packed(*call, unit));
        sum(copies.map(|actual| self.array(&actual.ty, scope.shape(actual))).chain(deepest))
    }

    fn call(&mut self, (callee, arguments): Call, span: Span, scope: &mut Scope) -> Option<Size> {
        let PrivateMemory { unit, bodies, takers, allocators, .. } = self.memory;
        if self.account == Account::Room { takers } else { allocators }.get(&callee)?;
        if unit[callee].linkage == Linkage::Imported {
            self.guesses |= self.account.is_for_team();
            return None;
        }
        self.calls += 1;
        if self.calls > MOST_CALLS || self.active.contains(&callee) {
            self.guesses = true;
            let allocates =
                |it: &Stmt| matches!(&it.kind, StmtKind::Allocation(it) if it.may_allocate());
            if self.calls <= MOST_CALLS && visit::any_stmt(&bodies[callee.index()], &allocates) {
                self.advise(span, &unit[callee].name, "write the recursion as a loop");
            }
            return Some(Size::Constant(LUMP_BYTES));
        }
        self.active.push(callee);
        let mut inner = scope.of_call(&unit[callee], arguments);
        self.lend(&unit[callee], arguments, scope, &mut inner);
        let result = storage::result(callee, unit).filter(|_| self.account == Account::Thread);
        let result = result.map(|id| self.array(&unit[id].ty, inner.axes(id)));
        let bytes = self.block(&bodies[callee.index()], &mut inner);
        self.take_back(&unit[callee], arguments, &inner, scope);
        self.active.pop();
        sum(result.into_iter().chain(bytes))
    }

    fn variable(&mut self, &Variable { symbol, copy, .. }: &Variable, scope: &Scope) -> Size {
        let unit = self.memory.unit;
        let (ty, reduction) = (&unit[symbol].ty, copy.and_then(|copy| copy.reduction.as_ref()));
        let Some(stretch) = copy.and_then(PrivateCopy::stretch) else {
            return match constant(ty.size(&unit.records)) {
                Some(bytes) => self.rounded(Some(bytes)),
                None => self.array(ty, scope.axes(symbol)),
            };
        };
        let partial = self.kernel.parameters.iter().find_map(|parameter| match parameter {
            Parameter::Scratch(items) => {
                items.iter().position(|it| Some(&it.item) == reduction.map(|it| &it.item))
            }
            _ => None,
        });
        let known = constant(copy.and_then(|copy| frame::copy_bytes(copy, unit)));
        let bytes = known.or(partial.map(Size::Partial)).or(self.stretch(ty, stretch, scope));
        self.rounded(bytes)
    }

    fn stretch(&self, mut ty: &Type, stretch: &Stretch, scope: &Scope) -> Option<Size> {
        for _ in &stretch.first {
            let (Type::Vector { element, .. } | Type::Pointer(element)) = ty else { return None };
            ty = element;
        }
        let row = Range::from(constant(ty.size(&self.memory.unit.records))?);
        stretch.lengths.iter().fold(row, |bytes, length| bytes * scope.integer(length)).high
    }

    fn array(&mut self, ty: &Type, axes: Vec<Axis>) -> Size {
        let element = constant(ty.element().size(&self.memory.unit.records));
        self.rounded(scope::count(axes).high.zip(element).map(|(count, element)| count * element))
    }

    fn rounded(&mut self, bytes: Option<Size>) -> Size {
        self.guesses |= bytes.is_none();
        let extra = if self.account.is_for_team() { 2 * ALIGNMENT } else { ALIGNMENT };
        bytes.map_or(Size::Constant(UNKNOWN_BYTES), |bytes| bytes + Size::Constant(extra))
    }
}

fn constant(bytes: Option<u64>) -> Option<Size> {
    bytes?.try_into().ok().map(Size::Constant)
}

pub fn sum(sizes: impl Iterator<Item = Size>) -> Option<Size> {
    sizes.reduce(|sum, size| sum + size)
}

/// Notes the values and bounds that a statement gives to variables.
fn note_values(stmt: &Stmt, scope: &mut Scope, unit: &Unit) {
    let run = |control: &LoopControl, scope: &mut Scope| {
        let values = scope.integer(&control.first).union(scope.integer(&control.limit));
        scope.bind(control.variable, None);
        scope.assign(control.variable, values);
    };
    match &stmt.kind {
        StmtKind::Declare { symbol, initializer, .. } => {
            scope.bind(*symbol, initializer.as_ref());
            scope.give_bounds(*symbol);
        }
        StmtKind::Associate { symbol, target } => {
            scope.bind(*symbol, Some(target));
            let route = scope.allocations.route(target, unit);
            scope.allocations.aliases.extend(route.map(|it| (*symbol, it)));
        }
        StmtKind::PointTo { pointer, bounds, target } => {
            let target = target.as_ref().filter(|_| bounds.is_empty());
            pointer.as_variable().into_iter().for_each(|id| scope.bind(id, target));
        }
        StmtKind::Assign { target, value } => {
            target.as_variable().into_iter().for_each(|id| scope.update(id, value));
        }
        StmtKind::Loop(nest) => run(&nest.control, scope),
        StmtKind::Step(step) => match &step.kind {
            StepKind::Loops(loops) => loops.nest.iter().for_each(|control| run(control, scope)),
            StepKind::TeamVariable { symbol, .. } => scope.give_bounds(*symbol),
            StepKind::Initialize { symbol, value } => scope.assign(*symbol, scope.integer(value)),
            _ => {}
        },
        _ => {}
    }
}
