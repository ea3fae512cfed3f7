//! How the host runs device code.
//!
//! No directive reaches the host compiler as the user wrote it. One whose form is [`plain`] is
//! spelled again, and uses the host's threads. Any other runs in order, in a team of one thread if
//! it needs [`copies`]. `target` is such a team too, so that nothing inside binds to a host
//! construct around the region.

mod compound;
mod constructs;
mod copies;
mod plain;

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Directive, Leaf, Position};
use rex_ir::plan::{Fallback, Kernel, Layer, Rewrite};
use rex_ir::visit::each_stmt;
use rex_ir::{
    Access, AliasOf, Construct, Expr, Linkage, Span, Stmt, StmtKind, Storage, SymbolId, Unit,
};

use crate::analysis::Uses;
use crate::door::forms;
use crate::{api, shape};
use constructs::{Around, Binding, League, Planner};
use copies::Copies;

/// `uses` is what the region uses, with the procedures that it calls.
pub fn region(unit: &Unit, kernel: &Kernel, uses: &Uses, atomics: &Atomics) -> Fallback {
    let region = &unit.regions[kernel.region];
    let (construct, span) = (&region.construct, region.construct.directive.span);
    let all = constructs_of(construct);
    let alias = |symbol| region.aliases.iter().find(|it| it.symbol == symbol).map(|it| &it.of);
    let changes_parts = |symbol| {
        shape::has_own_components(&unit[symbol], unit) && uses.of(symbol).pointee >= Access::Write
    };
    let changed = kernel.captures.iter().filter(|it| it.firstprivate);
    let changed = changed.filter(|it| !it.unmodified || changes_parts(it.symbol));
    let changed: Vec<SymbolId> = changed.map(|it| it.symbol).collect();

    let teams = all.iter().find(|it| it.directive.has_leaf(Leaf::Teams));
    let count = teams.and_then(|it| it.directive.clause(ClauseKind::NumTeams)?.value());
    let mut limits =
        all.iter().filter_map(|it| it.directive.clause(ClauseKind::ThreadLimit)?.value());
    let league = League {
        repeats: count.is_some() && teams.is_some_and(|it| has_code_of_its_own(it)),
        deals: count.is_some() && uses.api.contains_key("omp_get_team_num"),
        is_limited: limits.clone().next().is_some(),
    };
    let temporaries = kernel.captures.iter().filter(|it| it.is_temporary).map(|it| it.symbol);
    // The host's threads would share an allocatable that lowering has declared for each.
    let shares_scratch = (declared_in(&construct.body).into_iter())
        .any(|id| unit.manages(id) && unit.changed_in_place.contains(&id));
    let mut planner = Planner {
        league,
        captured: kernel.captures.iter().map(|it| it.symbol).collect(),
        own_on_device: changed.iter().copied().chain(temporaries).collect(),
        observes_threads: uses.api.keys().any(|name| api::needs_team(name)),
        is_solitary: atomics.are_mixed(unit, &all, uses) || shares_scratch,
        ..Planner::new(unit, &all)
    };

    // The host's own text does not know aliases by name.
    let mut copies = Copies::default();
    for &symbol in changed.iter().filter(|&&it| alias(it).is_none()) {
        if !forms::lists(&construct.directive, ClauseKind::Firstprivate, symbol) {
            copies.add(unit, ClauseKind::Firstprivate, &named(unit, symbol, span));
        }
    }
    let mapped = kernel.captures.iter().filter(|it| !it.firstprivate).map(|it| it.symbol).collect();
    if construct.directive.leaves == [Leaf::Target] {
        copies.add_listed(unit, &construct.directive);
    }
    copies.keep_counters(unit, construct, &mapped);
    copies.save_counters(unit, construct, &mapped);
    for symbol in copies::printed_indices(unit, construct, &planner.captured) {
        copies.add(unit, ClauseKind::Firstprivate, &named(unit, symbol, span));
    }
    let mut layers = copies.in_team_of_one(unit, Vec::new(), span);
    if count.is_some() || league.is_limited {
        let (teams, thread_limit) = (count.cloned(), limits.next_back().cloned());
        let condition = kernel.geometry.teams_if.clone().map(Box::new);
        layers.push(Layer::League { teams, condition, thread_limit, repeats: league.repeats });
    }
    planner.construct(construct, &Around { binding: Binding::Alone, ..Around::default() });

    let packs = changed.iter().filter_map(|&symbol| match alias(symbol)? {
        AliasOf::Element { pack, .. } => Some(pack.clone()),
        _ => None,
    });
    Fallback { layers, packs: packs.collect(), rewrites: planner.rewrites }
}

/// The rewrites of the procedures that the host file holds too. The host may call them itself, so
/// one with only plain directives stays as it is.
pub fn procedures(whole: &Unit) -> Vec<Rewrite> {
    let unit = whole.host_side();
    // The host has made its own choice for a `metadirective`.
    let chosen = whole.replaced.iter().map(|it| &it.0).chain(&whole.removed);
    let chosen: BTreeSet<&Span> = chosen.collect();
    let mut rewrites = Vec::new();
    for procedure in unit.host_procedures.iter().map(|&id| &unit[id]) {
        let all = constructs_in(&procedure.body);
        let is_value =
            |it: &&SymbolId| unit[**it].storage == Storage::Argument(rex_ir::Intent::Value);
        let mut owned = declared_in(&procedure.body);
        owned.extend(procedure.arguments.iter().filter(is_value).chain(&procedure.result));
        let is_left = |it: &&Construct| {
            it.placement.directive.iter().any(|span| chosen.contains(span))
                || !constructs::can_close(it)
                || !it.directive.leaves.iter().all(|&leaf| plain::is_translated(leaf))
        };
        if all.iter().any(is_left) {
            continue;
        }
        let mut planner = Planner { observes_threads: true, ..Planner::new(unit, &all) };
        planner.captured.extend(&procedure.arguments);
        planner.captured.extend(&owned);
        planner.block(&procedure.body, &Around { binding: Binding::Caller, owned, ordered: false });
        if planner.is_needed {
            rewrites.append(&mut planner.rewrites);
        }
    }
    rewrites
}

/// Whether the teams do more than share out one loop.
fn has_code_of_its_own(teams: &Construct) -> bool {
    let around = Around { binding: Binding::League, ..Around::default() };
    let shares =
        |it: &Construct| constructs::is_distributed(&constructs::leaves(&it.directive, &around));
    let only = shape::sole(&teams.body, &mut Vec::new()).and_then(forms::as_construct);
    !shares(teams) && !only.is_some_and(shares)
}

/// Whether each procedure's `atomic` constructs take a lock on the host, if it has any.
pub struct Atomics(Vec<Option<bool>>);

impl Atomics {
    /// For a unit whose procedures still have their directives.
    pub fn new(unit: &Unit) -> Self {
        let bodies = unit.procedures.iter().map(|it| constructs_in(&it.body));
        Self(bodies.map(|all| plain::locks_atomics(unit, &all)).collect())
    }

    /// Whether some of the code may update under a lock what other code updates atomically.
    fn are_mixed(&self, unit: &Unit, own: &[&Construct], uses: &Uses) -> bool {
        let is_unseen = uses.calls.iter().any(|&id| unit[id].linkage == Linkage::Imported);
        let called =
            uses.calls.iter().filter_map(|&id| self.0[unit[id].plain_form().unwrap_or(id).index()]);
        let mut ways: BTreeSet<bool> = called.chain(plain::locks_atomics(unit, own)).collect();
        ways.extend((is_unseen && !unit.imports_are_plain).then_some(false));
        ways.len() > 1
    }
}

fn constructs_in(body: &[Stmt]) -> Vec<&Construct> {
    let mut found = Vec::new();
    each_stmt(body, &mut |stmt| found.extend(forms::as_construct(stmt)));
    found
}

/// A construct, and those inside it.
fn constructs_of(construct: &Construct) -> Vec<&Construct> {
    [vec![construct], constructs_in(&construct.body)].concat()
}

fn declared_in(body: &[Stmt]) -> BTreeSet<SymbolId> {
    let mut found = BTreeSet::new();
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Loop(it) if it.control.declares => drop(found.insert(it.control.variable)),
        StmtKind::Declare { symbol, .. } => drop(found.insert(*symbol)),
        _ => {}
    });
    found
}

/// A variable as a list item of the host.
fn named(unit: &Unit, symbol: SymbolId, span: Span) -> Expr {
    Expr { spelling: Some(unit[symbol].name.clone()), ..shape::variable(symbol, unit, span) }
}

fn directive(leaves: &[Leaf], clauses: Vec<Clause<Expr>>, span: Span) -> Directive<Expr> {
    let (leaves, arguments) = (leaves.to_vec(), Arguments::default());
    Directive { span, position: Position::Plain, leaves, arguments, clauses }
}

fn clause(kind: ClauseKind, main: Vec<Argument<Expr>>, span: Span) -> Clause<Expr> {
    Clause { kind, span, arguments: Arguments { main, ..Arguments::default() } }
}

/// A clause such as `num_threads(1)`.
fn one(kind: ClauseKind, span: Span) -> Clause<Expr> {
    clause(kind, vec![Argument::Expr(Expr::integer(1, rex_ir::Type::INT, span))], span)
}
