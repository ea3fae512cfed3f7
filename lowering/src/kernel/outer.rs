//! Splits a `target` construct into what the host does for it and what the kernel runs, and
//! picks the cheapest scheme that is right.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Scheme, Spread};
use rex_ir::{Code, Construct, Diagnostic, Expr, Stmt, StmtKind, SymbolId};

use crate::usage::Analysis;
use crate::{device, shape};

pub struct Outer {
    pub scheme: Scheme,
    /// What the kernel runs, with no `target` leaf and none of the host's clauses. For a bare
    /// `target` it has no leaves, and only makes private copies.
    pub construct: Construct,
    pub launch: Launch,
}

impl Outer {
    pub fn new(mut construct: Construct, analysis: &Analysis) -> Self {
        let mut launch = Launch::default();
        launch.take_from_target(&mut construct, analysis);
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
        analysis: &Analysis,
        knows_team_size: impl Fn(&Directive<Expr>) -> bool,
    ) {
        let candidate = loop_kernel(&self.construct, self.launch.league, analysis);
        if let Some((merged, league)) =
            candidate.filter(|(merged, _)| knows_team_size(&merged.directive))
        {
            self.launch.spread = self.spread(league);
            (self.scheme, self.construct, self.launch.league) = (Scheme::Loop, merged, league);
        }
    }

    /// What the threads stand for, if the construct becomes a loop kernel.
    fn spread(&self, league: bool) -> Option<Spread> {
        let Construct { directive, body, .. } = &self.construct;
        if !directive.has_leaf(Leaf::Parallel) && !shape::contains_leaf(body, &[Leaf::Parallel]) {
            return Some(Spread::Teams);
        }
        (league && !self.launch.league).then_some(Spread::Threads)
    }
}

#[derive(Default)]
pub struct Launch {
    /// Whether more than one block may run the kernel.
    pub league: bool,
    pub spread: Option<Spread>,
    pub num_teams: Option<Expr>,
    pub thread_limit: Option<Expr>,
    /// Variables that the launch itself makes firstprivate.
    pub firstprivate: Vec<SymbolId>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Launch {
    fn take_from_target(&mut self, construct: &mut Construct, analysis: &Analysis) {
        use ClauseKind::*;
        let directive = &mut construct.directive;
        directive.leaves.retain(|leaf| *leaf != Leaf::Target);
        self.take_from_teams(directive);
        let last: Vec<_> = directive.items(Lastprivate).filter_map(Expr::root).collect();
        self.firstprivate = directive
            .items(Firstprivate)
            .filter_map(Expr::root)
            .filter(|each| !last.contains(each))
            .collect();
        if directive.leaves.is_empty() {
            directive.clauses.retain(|clause| clause.kind != Firstprivate);
            // A private copy that threads synchronise on must be one for all teams.
            let uses = analysis.body(&construct.body);
            for clause in directive.clauses.iter_mut().filter(|clause| clause.kind == Private) {
                clause.arguments.main.retain(|argument| {
                    let Argument::Item(item) = argument else { return true };
                    let synchronised = item.root().filter(|symbol| uses.of(*symbol).synchronised());
                    self.firstprivate.extend(synchronised);
                    synchronised.is_none()
                });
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
    }

    fn take_from_teams(&mut self, directive: &mut Directive<Expr>) {
        self.league |= directive.has_leaf(Leaf::Teams);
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

/// The region as one `distribute parallel for` construct, if it does no more than one, and
/// whether it may spread over many blocks.
fn loop_kernel(
    construct: &Construct,
    league: bool,
    analysis: &Analysis,
) -> Option<(Construct, bool)> {
    use Leaf::*;
    let mut merged = construct.clone();
    let mut remarks = Vec::new();
    while !shape::has_loops(&merged.directive) {
        let inner = shape::as_construct(shape::sole(&merged.body, &mut remarks)?)?.clone();
        let uses = analysis.body(&inner.body);
        // Copies of the outer constructs become each thread's own.
        let shared_copy = shape::copied_items(&merged.directive)
            .filter_map(|(_, item)| item.root())
            .any(|symbol| uses.of(symbol).synchronised());
        if shared_copy {
            return None;
        }
        merged = Construct { directive: combine(merged.directive, inner.directive)?, ..inner };
    }
    let in_order = !device::clauses_in_order(&merged, analysis).is_empty()
        || merged
            .directive
            .clauses
            .iter()
            .any(|clause| matches!(clause.kind, ClauseKind::Ordered | ClauseKind::Linear));
    let directive = &mut merged.directive;
    let first_and_last = directive
        .items(ClauseKind::Lastprivate)
        .filter_map(Expr::root)
        .any(|symbol| shape::lists(directive, ClauseKind::Firstprivate, symbol));
    if in_order || first_and_last {
        return None;
    }
    let observed = analysis.body(&merged.body).observes_geometry();
    let league = match directive.leaves.strip_suffix(&[Simd]).unwrap_or(&directive.leaves) {
        [Teams, Distribute, Parallel, For] => true,
        // Teams cannot wait for each other, so nothing tells a thread from a team of one.
        [Teams, Distribute] => {
            let threaded = observed || shape::contains_leaf(&merged.body, &[Parallel]);
            if threaded || directive.clause(ClauseKind::DistSchedule).is_some() {
                return None;
            }
            true
        }
        // One team is the rule, but iterations that never ask cannot tell it from many.
        [Parallel, For] if !league => {
            !observed && directive.clause(ClauseKind::NumThreads).is_none()
        }
        _ => return None,
    };
    directive.leaves = vec![Distribute, Parallel, For];
    merged.body.splice(0..0, remarks);
    Some((merged, league))
}

/// Two directives as one, if no variable gets two different kinds of copy.
fn combine(outer: Directive<Expr>, mut inner: Directive<Expr>) -> Option<Directive<Expr>> {
    let copies_all = |directive: &Directive<Expr>| {
        directive
            .clauses_of(ClauseKind::Default)
            .any(|clause| clause.has(Keyword::Private) || clause.has(Keyword::Firstprivate))
    };
    if copies_all(&outer) || (copies_all(&inner) && !outer.leaves.is_empty()) {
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
