//! The walk over the constructs of a region or a procedure.

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, Association, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Layer, Rewrite};
use rex_ir::{Construct, Expr, Stmt, SymbolId, Unit};

use super::compound::Compound;
use super::copies::own_targets;
use super::{clause, directive, plain};
use crate::door::forms;

/// The name of the `critical` construct that stands for `atomic`.
const ATOMIC_LOCK: &str = "rex_atomic";

/// What a worksharing construct would bind to.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Binding {
    /// The one thread that runs the region.
    #[default]
    Alone,
    /// The same, directly inside `teams`.
    League,
    Team,
    /// The team of whatever calls the procedure.
    Caller,
    /// Nothing, as each thread of a team is on its own.
    Thread,
    /// The same, directly inside a `sections` directive that stays.
    Sections,
}

#[derive(Clone, Default)]
pub struct Around {
    pub binding: Binding,
    /// The variables of which each thread has its own.
    pub owned: BTreeSet<SymbolId>,
    /// It is in a loop whose `ordered` clause is gone.
    pub ordered: bool,
}

impl Around {
    pub fn has_team(&self) -> bool {
        matches!(self.binding, Binding::Team | Binding::Caller)
    }

    pub fn is_alone(&self) -> bool {
        matches!(self.binding, Binding::Alone | Binding::League)
    }
}

/// See [`Layer::League`].
#[derive(Clone, Copy, Default)]
pub struct League {
    pub repeats: bool,
    /// The code can tell which team runs an iteration.
    pub deals: bool,
    pub is_limited: bool,
}

pub struct Planner<'a> {
    pub unit: &'a Unit,
    pub league: League,
    /// The variables whose values may be seen after the code.
    pub captured: BTreeSet<SymbolId>,
    /// The variables that the device's threads have their own copies of, with no clause.
    pub own_on_device: BTreeSet<SymbolId>,
    pub observes_threads: bool,
    pub locks_atomics: bool,
    /// Every team must have one thread.
    pub is_solitary: bool,
    /// How many constructs so far need the teams around them to have one thread.
    pub loners: usize,
    /// The host compiler cannot be given some directive as it is.
    pub is_needed: bool,
    pub rewrites: Vec<Rewrite>,
}

/// Whether lines can be added after a construct.
pub fn can_close(construct: &Construct) -> bool {
    let placement = &construct.placement;
    !placement.end.is_empty()
        || !matches!(construct.directive.association(), Association::Block | Association::Loop)
        || placement.directive.last().is_none_or(|last| last.end < placement.whole.end)
}

impl<'a> Planner<'a> {
    pub fn new(unit: &'a Unit, all: &[&Construct]) -> Self {
        let locks_atomics = plain::locks_atomics(unit, all) == Some(true);
        Self {
            unit,
            league: League::default(),
            captured: BTreeSet::new(),
            own_on_device: BTreeSet::new(),
            observes_threads: false,
            locks_atomics,
            is_solitary: false,
            loners: 0,
            is_needed: locks_atomics || !all.iter().all(|it| plain::is_spelled_plainly(it)),
            rewrites: Vec::new(),
        }
    }

    pub fn block(&mut self, body: &[Stmt], around: &Around) {
        for stmt in body {
            match forms::as_construct(stmt) {
                Some(construct) => self.construct(construct, around),
                None => stmt.blocks().into_iter().for_each(|block| self.block(block, around)),
            }
        }
    }

    pub fn construct(&mut self, construct: &Construct, around: &Around) {
        let mut layers = match self.simple(construct, around) {
            Some(kept) => {
                let binding = match around.binding {
                    Binding::Sections => Binding::Thread,
                    other => other,
                };
                self.block(&construct.body, &Around { binding, ..around.clone() });
                Vec::from_iter(kept.map(Layer::Directive))
            }
            None => [own_targets(&construct.directive), self.compound(construct, around)].concat(),
        };
        let ends = |layer: &Layer| match layer {
            Layer::Directive(it) | Layer::Limited(it) => {
                it.association() == Association::Block && !it.has_leaf(Leaf::Atomic)
            }
            _ => true,
        };
        if !can_close(construct) && layers.iter().any(ends) {
            layers.clear();
            self.loners += 1;
        }
        let is_threaded = layers.iter().any(|layer| match layer {
            Layer::Directive(it) | Layer::Limited(it) => {
                it.has_leaf(Leaf::For) || it.has_leaf(Leaf::Atomic)
            }
            _ => false,
        });
        self.rewrites.push(Rewrite { placement: construct.placement.clone(), layers, is_threaded });
    }

    /// What is left of a directive that has no data environment. `None` for any other.
    fn simple(&self, construct: &Construct, around: &Around) -> Option<Option<Directive<Expr>>> {
        use Leaf::*;
        let own = &construct.directive;
        let bare = directive(&own.leaves, Vec::new(), own.span);
        Some(match own.leaves[..] {
            [Atomic] => Some(self.atomic(own)),
            [Critical] => Some(Directive { arguments: own.arguments.clone(), ..bare }),
            [Barrier] => (!around.is_alone()).then_some(bare),
            [Flush | Taskwait | Taskgroup] => Some(bare),
            [Section] => {
                let is_written = !construct.placement.directive.is_empty();
                (around.binding == Binding::Sections && is_written).then_some(bare)
            }
            // Its loop is in another procedure.
            [Ordered] if !around.ordered && own.clause(ClauseKind::Simd).is_none() => Some(bare),
            [Target | Taskyield | Ordered | Scan] => None,
            [Allocate | Assume | Nothing | Unroll] => None,
            // One thread runs the region.
            [AccAtomic | AccCache] => None,
            _ => return None,
        })
    }

    fn atomic(&self, own: &Directive<Expr>) -> Directive<Expr> {
        use ClauseKind::*;
        if self.locks_atomics {
            let mut lock = directive(&[Leaf::Critical], Vec::new(), own.span);
            lock.arguments.main.push(Argument::Name(ATOMIC_LOCK.to_owned()));
            return lock;
        }
        let has = |kinds: &[ClauseKind]| kinds.iter().copied().find(|&it| own.clause(it).is_some());
        let order = has(&[SeqCst, AcqRel, Acquire, Release]).map(|_| SeqCst);
        let kinds = has(&[Capture, Read, Write]).into_iter().chain(order);
        directive(
            &[Leaf::Atomic],
            kinds.map(|it| clause(it, Vec::new(), own.span)).collect(),
            own.span,
        )
    }

    fn compound(&mut self, construct: &Construct, around: &Around) -> Vec<Layer> {
        let it = Compound::new(self, construct, around);
        self.is_needed |= !it.is_as_written();
        let loners = self.loners;
        self.loners += usize::from(it.is_loner(self));
        self.block(&construct.body, &it.inside());
        it.layers(self, self.is_solitary || self.loners > loners)
    }
}

pub fn is_distributed(leaves: &[Leaf]) -> bool {
    leaves.iter().any(|leaf| matches!(leaf, Leaf::Distribute | Leaf::Workdistribute))
}

/// A directive's leaves without `target`, and with those that `loop` stands for.
pub fn leaves(own: &Directive<Expr>, around: &Around) -> Vec<Leaf> {
    use Leaf::*;
    let mut leaves = own.leaves.clone();
    leaves.retain(|leaf| !matches!(leaf, Target | Loop));
    if own.has_leaf(Loop) {
        let binding = own.clause(ClauseKind::Bind).and_then(|it| it.keywords().next());
        let has_team = own.has_leaf(Parallel) || around.binding == Binding::Team;
        leaves.extend(match binding {
            Some(Keyword::Teams) => Some(Distribute),
            Some(Keyword::Parallel) => (has_team || around.has_team()).then_some(For),
            Some(_) => None,
            None if has_team => Some(For),
            None => {
                (own.has_leaf(Teams) || around.binding == Binding::League).then_some(Distribute)
            }
        });
        leaves.push(Simd);
    }
    leaves
}
