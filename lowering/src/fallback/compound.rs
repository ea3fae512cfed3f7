//! The layers of a construct that makes a team, shares out work or makes copies.

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::Layer;
use rex_ir::{Construct, Expr, LoopTest, Span, SymbolId, Type, Unit};

use super::constructs::{self, Around, Binding, Planner};
use super::copies::{Copies, outer_do_counters};
use super::plain::{self, Nest, unqualified};
use super::{clause, constructs_in, declared_in, directive, named, one};
use crate::door::forms;

pub struct Compound<'a> {
    unit: &'a Unit,
    construct: &'a Construct,
    own: &'a Directive<Expr>,
    span: Span,
    around: &'a Around,
    /// See [`constructs::leaves`].
    leaves: Vec<Leaf>,
    nest: Nest<'a>,
    /// The loop variables whose last values reach their originals, with no clause.
    finals: Vec<SymbolId>,
    /// How the teams share its loop, if that needs a layer.
    dealing: Option<Layer>,
    /// The host compiler shares out its work.
    is_shared: bool,
    /// The host compiler makes its reductions. Otherwise they work on the originals.
    is_reduced: bool,
    copies: Copies,
}

impl<'a> Compound<'a> {
    pub fn new<'u: 'a>(
        planner: &Planner<'u>,
        construct: &'a Construct,
        around: &'a Around,
    ) -> Self {
        let (unit, own) = (planner.unit, &construct.directive);
        let mut it = Self {
            unit,
            construct,
            own,
            span: own.span,
            around,
            leaves: constructs::leaves(own, around),
            nest: Nest::of(unit, construct),
            finals: Vec::new(),
            dealing: None,
            is_shared: false,
            is_reduced: false,
            copies: Copies::default(),
        };
        if it.has(&[Leaf::Simd]) && !own.has_leaf(Leaf::Target) {
            let is_seen =
                |it: &SymbolId| planner.captured.contains(it) || around.owned.contains(it);
            it.finals = it.counters(0).filter(is_seen).filter(|&each| !it.lists(each)).collect();
        }
        it.dealing = it.dealing(planner);
        it.is_shared = (it.has(&[Leaf::Parallel]) || around.has_team())
            && !matches!(it.dealing, Some(Layer::Dealt { .. }))
            && it.can_share(planner);
        let is_block = it.has(&[Leaf::Teams, Leaf::Parallel]) && !forms::has_loops(own);
        it.is_reduced = it.is_shared || (is_block && plain::can_reduce(unit, own));
        it.copies = it.copies(planner);
        it
    }

    fn has(&self, leaves: &[Leaf]) -> bool {
        leaves.iter().any(|leaf| self.leaves.contains(leaf))
    }

    fn lists(&self, symbol: SymbolId) -> bool {
        forms::copied_items(self.own).any(|(_, item)| item.root() == Some(symbol))
    }

    fn roots(&self, kind: ClauseKind) -> impl Iterator<Item = SymbolId> {
        self.own.items(kind).filter_map(Expr::root)
    }

    fn kept(&self, kind: ClauseKind) -> impl Iterator<Item = Clause<Expr>> {
        self.own.clauses_of(kind).map(unqualified)
    }

    /// The variables that get the values that the code leaves in them when it runs in order.
    fn results(&self) -> impl Iterator<Item = SymbolId> {
        use ClauseKind::{InReduction, Lastprivate, Linear, Reduction};
        [Reduction, InReduction, Lastprivate, Linear].into_iter().flat_map(|kind| self.roots(kind))
    }

    /// The variables of its loops from this level on that are declared outside it.
    fn counters(&self, level: usize) -> impl Iterator<Item = SymbolId> {
        self.nest.controls.iter().skip(level).filter(|it| !it.declares).map(|it| it.variable)
    }

    /// Whether its loops are `do` loops, whose variables any team makes private by itself.
    fn has_do_loops(&self) -> bool {
        self.nest.controls.iter().any(|it| it.test == LoopTest::Through)
    }

    fn dealing(&self, planner: &Planner) -> Option<Layer> {
        if !constructs::is_distributed(&self.leaves) {
            return None;
        }
        let innermost = self.construct.placement.loops.iter().take(self.nest.perfect).next_back();
        match innermost.and_then(|it| it.pass).filter(|_| planner.league.deals) {
            Some(pass) => {
                let chunk = self.own.clause(ClauseKind::DistSchedule).and_then(Clause::value);
                Some(Layer::Dealt { chunk: chunk.cloned(), pass })
            }
            None => (planner.league.repeats || !self.around.is_alone()).then_some(Layer::FirstTeam),
        }
    }

    fn can_share(&self, planner: &Planner) -> bool {
        use ClauseKind::{Firstprivate, Lastprivate, Linear, Ordered};
        let (unit, own) = (self.unit, self.own);
        let is_owned =
            |it: &SymbolId| !self.has(&[Leaf::Parallel]) && self.around.owned.contains(it);
        let mut listed = Copies::default();
        listed.add_listed(unit, own);
        let has_plain_clauses = listed.is_plain(unit)
            && plain::can_reduce(unit, own)
            && !own.clauses_of(Lastprivate).any(|it| it.has(Keyword::Conditional))
            && self.roots(Lastprivate).all(|it| plain::can_list(unit, it))
            // The original of such a copy must be the whole team's.
            && !self.roots(Firstprivate).chain(self.results()).any(|it| is_owned(&it));
        let binds = |it: &&Construct| {
            it.directive.leaves.iter().any(|&it| it == Leaf::Loop || forms::binds_to_team(it))
        };
        let is_its_own = |it: &SymbolId| {
            self.lists(*it) || is_owned(it) || self.counters(0).any(|counter| counter == *it)
        };
        // With fewer loops collapsed, the last iteration may have no pass of the others.
        let keeps_last = self.nest.plain == self.nest.controls.len()
            || (own.clause(Lastprivate).is_none() && self.finals.is_empty());
        has_plain_clauses
            && match self.leaves[..] {
                [Leaf::Single] | [.., Leaf::Sections] => true,
                [Leaf::Scope] => !constructs_in(&self.construct.body).iter().any(binds),
                _ => {
                    self.has(&[Leaf::For])
                        && self.nest.plain > 0
                        && keeps_last
                        && own.clause(Ordered).or(own.clause(Linear)).is_none()
                        && plain::reduces_small_variables(unit, own)
                        && planner.own_on_device.iter().all(is_its_own)
                }
            }
    }

    fn copies(&self, planner: &Planner) -> Copies {
        use Leaf::{For, Parallel, Simd, Task, Taskloop, Teams};
        let (unit, span) = (self.unit, self.span);
        let mut copies = Copies::default();
        let results: BTreeSet<_> = self.results().chain(self.finals.iter().copied()).collect();
        let copies_all =
            self.has(&[Task, Taskloop]) || self.own.clause(ClauseKind::Default).is_some();
        let counters = outer_do_counters(self.construct);
        for &symbol in results.iter().filter(|_| !self.is_shared) {
            let has = |kind| forms::lists(self.own, kind, symbol);
            let would_copy =
                copies_all || counters.contains(&symbol) || has(ClauseKind::Firstprivate);
            if would_copy && !(self.is_reduced && has(ClauseKind::Reduction)) {
                copies.share(unit, symbol, span);
            }
        }
        copies.add_listed(unit, self.own);
        for symbol in self.counters(if self.is_shared { self.nest.plain } else { 0 }) {
            let is_seen = self.around.is_alone() && planner.captured.contains(&symbol);
            if (is_seen || !self.has_do_loops()) && !results.contains(&symbol) {
                copies.add(unit, ClauseKind::Private, &named(unit, symbol, span));
            }
        }

        // The variables of `do` loops that a team must not make private.
        let mut visible = BTreeSet::new();
        if !self.has(&[For]) {
            let inner = constructs_in(&self.construct.body).into_iter().map(|it| &it.directive);
            let inner = inner.filter(|it| it.leaves != [Simd]);
            let lasts = inner.flat_map(|it| it.items(ClauseKind::Lastprivate));
            visible.extend(lasts.filter_map(Expr::root));
        }
        let is_unshared = self.around.is_alone() || self.around.binding == Binding::Caller;
        if is_unshared && !self.is_shared && !self.has(&[Teams, Parallel, Task, Taskloop]) {
            visible.extend(&planner.captured);
        }
        copies.keep_counters(unit, self.construct, &visible);
        copies
    }

    /// Whether the host compiler would do with the user's own directive what the layers do.
    pub fn is_as_written(&self) -> bool {
        let is_work = self.has(&[Leaf::For, Leaf::Sections, Leaf::Single]);
        let is_orderly =
            self.own.clause(ClauseKind::Ordered).or(self.own.clause(ClauseKind::Linear));
        self.nest.plain == self.nest.controls.len()
            && (!is_work || self.is_shared || is_orderly.is_some())
            && self.copies.is_plain(self.unit)
            && plain::can_reduce(self.unit, self.own)
    }

    /// Whether the teams around it, and its own, must have one thread.
    pub fn is_loner(&self, planner: &Planner) -> bool {
        let runs_everywhere = !self.around.is_alone() && matches!(self.leaves[..], [Leaf::Simd]);
        let finals = self.finals.iter().copied().filter(|_| !self.has_do_loops());
        let is_teams = |it: &SymbolId| !self.around.owned.contains(it);
        let meets = self.roots(ClauseKind::Lastprivate).chain(finals).any(|it| is_teams(&it));
        let has_temporaries = self.around.binding == Binding::Team
            && planner.own_on_device.iter().any(|it| is_teams(it) && !self.lists(*it));
        let hides_team = planner.observes_threads && self.copies.owned().next().is_some();
        self.copies.is_in_place
            || (runs_everywhere && has_temporaries)
            || (runs_everywhere && !self.copies_by_simd() && (meets || hides_team))
            || (self.leaves == [Leaf::Scope] && !self.is_shared && self.around.has_team())
    }

    /// Whether a `simd` of one lane makes its copies, which costs less than a team and hides none.
    fn copies_by_simd(&self) -> bool {
        let finals = self.finals.iter().filter(|_| !self.has_do_loops());
        let lasts = self.roots(ClauseKind::Lastprivate).chain(finals.copied());
        let mut lasts = lasts.filter(|_| !self.around.is_alone()).peekable();
        self.leaves == [Leaf::Simd]
            && (self.copies.owned().next().is_some() || lasts.peek().is_some())
            && lasts.all(|it| plain::can_list(self.unit, it))
            && !self.own.clauses_of(ClauseKind::Lastprivate).any(|it| it.has(Keyword::Conditional))
            && self.own.clause(ClauseKind::Firstprivate).is_none()
            && self.nest.plain > 0
            && (self.nest.controls.len() == 1 || self.finals.is_empty())
            && self.copies.is_plain(self.unit)
            && constructs_in(&self.construct.body).is_empty()
    }

    /// What is around the constructs inside it.
    pub fn inside(&self) -> Around {
        let opens = self.has(&[Leaf::Parallel]);
        let binding = match self.leaves.last() {
            Some(Leaf::Teams) => Binding::League,
            Some(Leaf::Parallel) => Binding::Team,
            Some(Leaf::Sections) if self.is_shared => Binding::Sections,
            _ if self.around.is_alone() && !opens => Binding::Alone,
            Some(Leaf::Scope) => Binding::Team,
            _ => Binding::Thread,
        };
        let mut owned = if opens { BTreeSet::new() } else { self.around.owned.clone() };
        owned.extend(self.copies.owned().chain(declared_in(&self.construct.body)));
        owned.extend(self.results().chain(self.counters(0)));
        let default = self.own.clause(ClauseKind::Default);
        if default.is_some_and(|it| it.has(Keyword::Private) || it.has(Keyword::Firstprivate)) {
            let all = (0..self.unit.symbols.len() as u32).map(SymbolId);
            owned.extend(all.filter(|&symbol| !self.copies.has(symbol)));
        }
        let ordered = self.own.clause(ClauseKind::Ordered).is_some();
        Around { binding, owned, ordered: ordered || (self.around.ordered && !opens) }
    }

    /// With `is_solitary`, a team that it makes has one thread.
    pub fn layers(&self, planner: &Planner, is_solitary: bool) -> Vec<Layer> {
        let mut layers = match self.leaves.iter().position(|&it| it == Leaf::Parallel) {
            Some(at) => self.parallel(planner, &self.leaves[at + 1..], is_solitary),
            None if self.is_shared => vec![self.shared()],
            None => self.unshared(),
        };
        match self.dealing.clone() {
            Some(Layer::FirstTeam) => layers.insert(0, Layer::FirstTeam),
            other => layers.extend(other),
        }
        layers
    }

    /// A team, and the `work` that is combined with it.
    fn parallel(&self, planner: &Planner, work: &[Leaf], is_solitary: bool) -> Vec<Layer> {
        use Leaf::{For, Masked, Master, Parallel, Sections, Single, Workshare};
        let (own, span) = (self.own, self.span);
        let is_masked = matches!(work, [Master | Masked, ..]);
        let is_single =
            !self.is_shared && matches!(work, [For | Sections | Single | Workshare, ..]);
        let would_race =
            !(self.is_reduced || is_masked || is_single) && self.results().next().is_some();
        // Threads that would only wait are there if the code can tell.
        let is_one = is_solitary || would_race || (is_single && !planner.observes_threads);
        let count = own.clause(ClauseKind::NumThreads).filter(|_| !is_one).map(unqualified);
        let is_limited = planner.league.is_limited && count.is_some();
        let condition = own.clauses.iter().filter(|it| forms::is_parallel_if(own, it) && !is_one);
        let size = condition
            .map(unqualified)
            .chain(count)
            .chain(is_one.then(|| one(ClauseKind::NumThreads, span)));
        let mut clauses: Vec<_> = size.chain(self.copies.clauses(Parallel, span)).collect();
        let team = if self.is_shared {
            self.worksharing(clauses)
        } else {
            clauses.extend(self.reductions());
            directive(&[Parallel], clauses, span)
        };
        let team = if is_limited { Layer::Limited(team) } else { Layer::Directive(team) };
        let mut layers = self.copies.around(self.unit, Some(team));
        layers.extend(is_masked.then(|| self.masked()));
        layers.extend((is_single && !is_one).then(|| self.bare(Single)));
        layers
    }

    fn reductions(&self) -> Vec<Clause<Expr>> {
        self.kept(ClauseKind::Reduction).filter(|_| self.is_reduced).collect()
    }

    /// The directive that shares out the work, with `clauses` and those of the work.
    fn worksharing(&self, mut clauses: Vec<Clause<Expr>>) -> Directive<Expr> {
        use ClauseKind::{Collapse, Copyprivate, Lastprivate, Nowait, Reduction, Schedule};
        let (span, opens) = (self.span, self.has(&[Leaf::Parallel]));
        if self.nest.plain > 1 {
            let count = Expr::integer(self.nest.plain as i128, Type::INT, span);
            clauses.push(clause(Collapse, vec![Argument::Expr(count)], span));
        }
        let kinds = [Reduction, Lastprivate, Schedule, Copyprivate];
        clauses.extend(kinds.into_iter().flat_map(|kind| self.kept(kind)));
        let is_teams =
            |it: &&SymbolId| opens || !(self.has_do_loops() || self.around.owned.contains(it));
        let finals = self.finals.iter().filter(is_teams).map(|&it| named(self.unit, it, span));
        clauses.extend(finals.map(|item| forms::clause_for(Lastprivate, item)));
        if self.own.clause(Nowait).is_some() && !opens && constructs::can_close(self.construct) {
            clauses.push(clause(Nowait, Vec::new(), span));
        }
        let leaves = self.leaves.iter().filter_map(|&leaf| match leaf {
            Leaf::Parallel | Leaf::For | Leaf::Sections | Leaf::Single => Some(leaf),
            Leaf::Scope => Some(Leaf::For),
            _ => None,
        });
        directive(&Vec::from_iter(leaves), clauses, span)
    }

    fn shared(&self) -> Layer {
        let mut directive = self.worksharing(self.copies.clauses(self.leaves[0], self.span));
        if !self.has(&[Leaf::Scope]) {
            return Layer::Directive(directive);
        }
        let mut schedule = one(ClauseKind::Schedule, self.span);
        schedule.arguments.main.insert(0, Argument::Keyword(Keyword::Static));
        directive.clauses.push(schedule);
        Layer::EachThread(directive)
    }

    /// It makes no team, and one thread does its work.
    fn unshared(&self) -> Vec<Layer> {
        use Leaf::*;
        let (unit, span) = (self.unit, self.span);
        let mut layers = match self.leaves.first() {
            Some(Master | Masked) => vec![self.masked()],
            Some(For | Sections | Single | Workshare) if self.around.has_team() => {
                let copied = self.kept(ClauseKind::Copyprivate).collect();
                vec![Layer::Directive(directive(&[Single], copied, span))]
            }
            _ => Vec::new(),
        };
        if self.has(&[Task, Taskloop]) {
            // It ends before its thread goes on, which satisfies every dependence.
            let task = directive(&[Task], self.copies.clauses(Task, span), span);
            layers.push(self.bare(Taskgroup));
            layers.extend(self.copies.around(unit, Some(Layer::Directive(task))));
        } else if self.copies_by_simd() {
            let mut clauses = vec![one(ClauseKind::Safelen, span)];
            clauses.extend(self.copies.clauses(Simd, span));
            clauses.extend(self.kept(ClauseKind::Lastprivate).filter(|_| !self.around.is_alone()));
            layers.push(Layer::Directive(directive(&[Simd], clauses, span)));
        } else {
            layers.extend(self.copies.in_order(unit, self.reductions(), span));
        }
        layers
    }

    fn masked(&self) -> Layer {
        let thread = self.own.clause(ClauseKind::Filter).and_then(Clause::value);
        thread.cloned().map_or_else(|| self.bare(Leaf::Master), Layer::OnThread)
    }

    fn bare(&self, leaf: Leaf) -> Layer {
        Layer::Directive(directive(&[leaf], Vec::new(), self.span))
    }
}
