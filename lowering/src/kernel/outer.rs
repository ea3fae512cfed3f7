//! Splits a `target` construct into what the host does for it and what the kernel runs, and
//! picks the cheapest scheme that is right.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Leaf};
use rex_ir::plan::{Contract, Scheme, Spread};
use rex_ir::{Code, Construct, Diagnostic, Expr, Stmt, StmtKind, SymbolId};

use super::copies::{Copies, Iteration};
use super::rules::Rules;
use crate::analysis::{Analysis, FirstUse};
use crate::{device, shape};

pub struct Outer {
    pub scheme: Scheme,
    /// What the kernel runs, with no `target` leaf and none of the host's clauses. For a bare
    /// `target` it has no leaves, and only makes private copies.
    pub construct: Construct,
    pub launch: Launch,
}

/// What the choice of a scheme rests on.
pub struct Grounds<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rules: &'a Rules<'a>,
    pub iteration: &'a Iteration<'a>,
    /// That of a hand-tuned kernel, which may rule out what would be cheaper.
    pub contract: Option<&'a Contract>,
}

impl Outer {
    pub fn new(mut construct: Construct, iteration: &Iteration) -> Self {
        let mut launch = Launch::default();
        launch.take_from_target(&mut construct, iteration);
        if let Some(teams) = sole_construct_mut(&mut construct.body)
            .filter(|inner| inner.directive.has_leaf(Leaf::Teams))
        {
            launch.take_from_teams(&mut teams.directive);
        }
        Self { scheme: Scheme::Spmd, construct, launch }
    }

    /// Makes it a loop kernel if it can be one. Its block is then the team, so the host must
    /// know what size the merged directive asks for.
    pub fn choose_scheme(
        &mut self,
        grounds: &Grounds,
        knows_team_size: impl Fn(&Directive<Expr>) -> bool,
    ) {
        use Leaf::*;
        if grounds.contract.is_some_and(|contract| contract.scheme == Scheme::Spmd) {
            return;
        }
        let Some(mut merged) = one_loop(&self.construct, grounds) else { return };
        let leaves = &merged.directive.leaves;
        let spread = match leaves.strip_suffix(&[Simd]).unwrap_or(leaves) {
            [Teams, Distribute, Parallel, For] => None,
            [Teams, Distribute] if self.may_spread_teams(&merged, grounds) => Some(Spread::Teams),
            [Parallel, For] if !self.launch.league => {
                self.may_spread_threads(&merged, grounds).then_some(Spread::Threads)
            }
            _ => return,
        };
        merged.directive.leaves = vec![Distribute, Parallel, For];
        if knows_team_size(&merged.directive) {
            (self.scheme, self.construct, self.launch.spread) = (Scheme::Loop, merged, spread);
            self.launch.league |= spread.is_some();
        }
    }

    /// Teams cannot wait for each other, so little tells a thread from a team of one. A copy that
    /// is carried from one iteration to the next can count them.
    fn may_spread_teams(&self, merged: &Construct, grounds: &Grounds) -> bool {
        let directive = &merged.directive;
        let is_limited = self.launch.num_teams.is_some() || self.launch.teams_if.is_some();
        let most = if is_limited { FirstUse::Handed } else { FirstUse::Either };
        let is_carried = |(id, first): (SymbolId, FirstUse)| {
            let is_copy = shape::lists(directive, ClauseKind::Firstprivate, id)
                || (grounds.rules.is_copied(id)
                    && shape::copied_items(directive).all(|(_, item)| item.root() != Some(id)));
            is_copy && first > most && grounds.iteration.among_teams(id) == Copies::Separate
        };
        may_spread(merged, grounds)
            && directive.clause(ClauseKind::DistSchedule).is_none()
            && !(is_limited && directive.clause(ClauseKind::Safelen).is_some())
            && !shape::contains_leaf(&merged.body, &[Leaf::Parallel])
            && !grounds.iteration.carried().any(is_carried)
    }

    /// One team is the rule, but iterations that set no limit cannot tell it from many.
    fn may_spread_threads(&self, merged: &Construct, grounds: &Grounds) -> bool {
        may_spread(merged, grounds)
            && merged.directive.clause(ClauseKind::NumThreads).is_none()
            && self.launch.thread_limit.is_none()
    }
}

/// Whether a loop may run on more threads than its construct has.
fn may_spread(merged: &Construct, grounds: &Grounds) -> bool {
    let Grounds { analysis, contract, .. } = grounds;
    analysis.options.optimize
        && contract.is_none_or(|contract| contract.spread.is_some())
        && !analysis.body(&merged.body).observes_geometry()
}

#[derive(Default)]
pub struct Launch {
    /// Whether more than one block may run the kernel.
    pub league: bool,
    pub spread: Option<Spread>,
    pub num_teams: Option<Expr>,
    pub thread_limit: Option<Expr>,
    pub teams_if: Option<Expr>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Launch {
    fn take_from_target(&mut self, construct: &mut Construct, iteration: &Iteration) {
        use ClauseKind::*;
        let directive = &mut construct.directive;
        directive.leaves.retain(|leaf| *leaf != Leaf::Target);
        if directive.leaves.is_empty() {
            directive.clauses.retain(|clause| clause.kind != Firstprivate);
            // A private copy that threads synchronise on must be one for all teams.
            let is_one =
                |it: &Expr| it.root().is_some_and(|id| iteration.among_teams(id) == Copies::One);
            for clause in directive.clauses.iter_mut().filter(|clause| clause.kind == Private) {
                clause.arguments.main.retain(|it| !matches!(it, Argument::Item(it) if is_one(it)));
            }
        }
        for clause in directive.clauses_of(UsesAllocators) {
            if clause.arguments.iter().any(|argument| matches!(argument, Argument::Call(..))) {
                let error = Diagnostic::error(
                    Code::Unsupported,
                    clause.span,
                    "rex cannot translate an allocator with traits",
                );
                self.diagnostics.push(error.help("use a predefined allocator"));
            }
        }
        directive.clauses.retain(|clause| match clause.kind {
            // Without a modifier, a false condition has already kept the region on the host.
            If => !clause.names(Leaf::Target),
            kind => !matches!(
                kind,
                Map | Device
                    | Defaultmap
                    | IsDevicePtr
                    | HasDeviceAddr
                    | Nowait
                    | Depend
                    | UsesAllocators
            ),
        });
        self.take_from_teams(directive);
    }

    fn take_from_teams(&mut self, directive: &mut Directive<Expr>) {
        if directive.has_leaf(Leaf::Teams) {
            let condition = directive.clauses_of(ClauseKind::If).find(|it| it.names(Leaf::Teams));
            (self.league, self.teams_if) = (true, condition.and_then(Clause::value).cloned());
        }
        for (kind, slot) in [
            (ClauseKind::NumTeams, &mut self.num_teams),
            (ClauseKind::ThreadLimit, &mut self.thread_limit),
        ] {
            if let Some(value) = directive.clause(kind).and_then(Clause::value) {
                *slot = Some(value.clone());
            }
            directive.clauses.retain(|clause| clause.kind != kind);
        }
    }
}

fn sole_construct_mut(body: &mut [Stmt]) -> Option<&mut Construct> {
    shape::sole(body, &mut Vec::new())?;
    match &mut body.iter_mut().find(|stmt| !shape::is_remark(stmt))?.kind {
        StmtKind::Construct(construct) => Some(construct),
        StmtKind::Block(inner) => sole_construct_mut(inner),
        _ => None,
    }
}

/// The region as one loop construct, if it does no more than one, and threads can share it out.
fn one_loop(construct: &Construct, grounds: &Grounds) -> Option<Construct> {
    let mut merged = construct.clone();
    let mut remarks = Vec::new();
    while !shape::has_loops(&merged.directive) {
        let inner = shape::as_construct(shape::sole(&merged.body, &mut remarks)?)?.clone();
        // Copies of the outer constructs become each thread's own.
        let is_shared = |(clause, item): (&Clause<Expr>, &Expr)| {
            let is_again =
                |id| shape::copied_items(&inner.directive).any(|it| it.1.root() == Some(id));
            item.root().filter(|id| !is_again(*id)).is_some_and(|id| match clause.kind {
                ClauseKind::Reduction => grounds.iteration.among_teams(id) != Copies::Separate,
                _ => grounds.iteration.among_threads(id) != Copies::Separate,
            })
        };
        if shape::copied_items(&merged.directive).any(is_shared) {
            return None;
        }
        merged = Construct { directive: combine(merged.directive, inner.directive)?, ..inner };
    }
    let in_order = !device::clauses_in_order(&merged, grounds.analysis).is_empty()
        || merged
            .directive
            .clauses
            .iter()
            .any(|clause| matches!(clause.kind, ClauseKind::Ordered | ClauseKind::Linear));
    let directive = &merged.directive;
    let first_and_last = directive
        .items(ClauseKind::Lastprivate)
        .filter_map(Expr::root)
        .any(|symbol| shape::lists(directive, ClauseKind::Firstprivate, symbol));
    if in_order || first_and_last {
        return None;
    }
    merged.body.splice(0..0, remarks);
    Some(merged)
}

/// Two directives as one, if no variable gets two different kinds of copy.
fn combine(outer: Directive<Expr>, mut inner: Directive<Expr>) -> Option<Directive<Expr>> {
    if shape::copies_by_default(&outer)
        || (shape::copies_by_default(&inner) && !outer.leaves.is_empty())
    {
        return None;
    }
    let same_copy = |first: &Clause<Expr>, second: &Clause<Expr>| {
        first.kind == second.kind && first.arguments.operator() == second.arguments.operator()
    };
    for (clause, item) in shape::copied_items(&outer) {
        let mut again =
            shape::copied_items(&inner).filter(|(_, other)| other.root() == item.root());
        if again.any(|(other, other_item)| {
            !same_copy(clause, other) || other_item.spelling != item.spelling
        }) {
            return None;
        }
    }
    inner.leaves.splice(0..0, outer.leaves);
    // A later clause for the same variable replaces this one's copy.
    inner.clauses.splice(0..0, outer.clauses);
    Some(inner)
}
