//! Spells out what the standard leaves implicit, so that later passes see fewer forms.
//!
//! - Each construct gets a note of its directive, and hints that change nothing are unwrapped.
//! - `loop` becomes the leaves that its binding stands for, if any.
//! - A loop declares its variable when nothing else uses it.
//! - Predetermined `private` and `lastprivate` variables get clauses.

use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Keyword, Leaf};
use rex_ir::plan::StepKind;
use rex_ir::{Construct, Expr, LoopTest, Stmt, StmtKind, Storage, SymbolId, Type, Unit, visit};

use crate::door::{StartsTeam, counters, forms};
use crate::shape::{self, variable};
use crate::{OpenMp, Options};

/// The closest construct around a statement, as far as `loop` cares.
#[derive(Clone, Copy, PartialEq)]
enum Around {
    Teams,
    /// A team's sequential code, inside `target` or `distribute`.
    Sequential,
    Parallel,
    /// A worksharing loop or the like, which one thread runs.
    Thread,
    Caller,
}

pub fn region(body: &mut Vec<Stmt>, unit: &Unit, starts_team: StartsTeam, options: Options) {
    rewrite(body, Around::Sequential, starts_team, options);
    let elsewhere = counters::used_outside_their_loops(body);
    let target = body.first().and_then(forms::as_construct);
    let maps_scalars = options.openmp == OpenMp::V4_0
        || target.is_some_and(|target| target.directive.clause(ClauseKind::Defaultmap).is_some());
    // The value of a variable that is mapped may be seen after the region, though no clause names it.
    let is_seen = |id: SymbolId| {
        maps_scalars
            || unit[id].attributes.target
            || matches!(unit[id].storage, Storage::Global(_))
            || elsewhere.contains(&id)
    };
    counters::localize(body, &|control| is_seen(control.variable));
    predetermine(body, unit);
}

pub fn procedure(body: &mut Vec<Stmt>, unit: &Unit, options: Options) {
    rewrite(body, Around::Caller, &|_| false, options);
    predetermine(body, unit);
}

fn rewrite(body: &mut Vec<Stmt>, around: Around, starts_team: StartsTeam, options: Options) {
    for mut stmt in std::mem::take(body) {
        let StmtKind::Construct(construct) = &mut stmt.kind else {
            stmt.blocks_mut()
                .into_iter()
                .for_each(|block| rewrite(block, around, starts_team, options));
            body.push(stmt);
            continue;
        };
        let leaves = &construct.directive.leaves;
        if matches!(leaves[..], [Leaf::Nothing | Leaf::Assume | Leaf::Unroll]) {
            rewrite(&mut construct.body, around, starts_team, options);
            stmt.kind = StmtKind::Block(std::mem::take(&mut construct.body));
            body.push(stmt);
            continue;
        }
        if !leaves.contains(&Leaf::Target) {
            body.push(shape::step(
                StepKind::Note(construct.directive.clone()),
                Vec::new(),
                stmt.span,
            ));
        }
        if leaves.contains(&Leaf::Loop) {
            if options.optimize {
                absorb_inner_loops(construct);
            }
            bind(construct, around, starts_team);
        }
        let inner =
            construct.directive.leaves.iter().fold(around, |around, leaf| inside(*leaf, around));
        rewrite(&mut construct.body, inner, starts_team, options);
        body.push(stmt);
    }
}

fn inside(leaf: Leaf, around: Around) -> Around {
    match leaf {
        Leaf::Target | Leaf::Distribute => Around::Sequential,
        Leaf::Teams => Around::Teams,
        Leaf::Parallel => Around::Parallel,
        Leaf::Taskgroup => around,
        _ => Around::Thread,
    }
}

/// `loop` around nothing but another `loop` is one nest of concurrent iterations.
fn absorb_inner_loops(outer: &mut Construct) {
    let (controls, body, _) = forms::associated_loops(outer);
    let Some(inner) = shape::sole(body, &mut Vec::new()).and_then(forms::as_construct) else {
        return;
    };
    let plain = |clause: &Clause<Expr>| match clause.kind {
        ClauseKind::Collapse | ClauseKind::Order | ClauseKind::Private => true,
        ClauseKind::Bind => clause.has(Keyword::Parallel),
        ClauseKind::Reduction => outer.directive.clauses_of(ClauseKind::Reduction).any(|same| {
            same.arguments.operator() == clause.arguments.operator()
                && clause.items().all(|item| {
                    same.items().any(|each| each.as_variable().is_some() && each.kind == item.kind)
                })
        }),
        _ => false,
    };
    let whole = controls.len() == forms::collapse(&outer.directive);
    if !whole
        || inner.directive.leaves != [Leaf::Loop]
        || !inner.directive.clauses.iter().all(plain)
    {
        return;
    }
    let depth = controls.len() + forms::collapse(&inner.directive);
    let private: Vec<_> = inner.directive.clauses_of(ClauseKind::Private).cloned().collect();
    let span = inner.directive.span;
    let count = Argument::Expr(Expr::integer(depth as i128, Type::INT, span));
    let arguments = Arguments { main: vec![count], ..Arguments::default() };
    outer.directive.clauses.retain(|clause| clause.kind != ClauseKind::Collapse);
    outer.directive.clauses.push(Clause { kind: ClauseKind::Collapse, span, arguments });
    outer.directive.clauses.extend(private);
    unwrap_first_construct(&mut outer.body);
    absorb_inner_loops(outer);
}

fn unwrap_first_construct(body: &mut [Stmt]) {
    for stmt in body {
        match &mut stmt.kind {
            StmtKind::Construct(construct) => {
                stmt.kind = StmtKind::Block(std::mem::take(&mut construct.body))
            }
            _ => stmt.blocks_mut().into_iter().for_each(|block| unwrap_first_construct(block)),
        }
    }
}

fn bind(construct: &mut Construct, around: Around, starts_team: StartsTeam) {
    let directive = &mut construct.directive;
    directive.leaves.retain(|leaf| *leaf != Leaf::Loop);
    let around = directive.leaves.iter().fold(around, |around, leaf| inside(*leaf, around));
    let binding = directive.clause(ClauseKind::Bind).and_then(|clause| clause.keywords().next());
    let is_left_open = binding.is_none();
    let binding = binding.unwrap_or(match around {
        Around::Teams => Keyword::Teams,
        Around::Parallel => Keyword::Parallel,
        _ if directive.leaves == [Leaf::Target] => Keyword::Parallel,
        _ => Keyword::Thread,
    });
    let opens_team = |stmt: &Stmt| {
        starts_team(stmt)
            || forms::as_construct(stmt).is_some_and(|inner| {
                let bound = inner
                    .directive
                    .clause(ClauseKind::Bind)
                    .is_some_and(|clause| clause.has(Keyword::Parallel));
                bound || inner.directive.has_leaf(Leaf::Parallel)
            })
    };
    let leaves: &[Leaf] = match (binding, around) {
        (Keyword::Teams, _) if visit::any_stmt(&construct.body, &opens_team) => &[Leaf::Distribute],
        (Keyword::Teams, _) => &[Leaf::Distribute, Leaf::Parallel, Leaf::For],
        (Keyword::Parallel, Around::Teams | Around::Sequential) => &[Leaf::Parallel, Leaf::For],
        (Keyword::Parallel, Around::Parallel) => &[Leaf::For],
        (Keyword::Parallel, Around::Caller) => &[Leaf::For, Leaf::Loop],
        // One thread runs it, and it still says that its iterations are independent.
        _ if is_left_open => &[Leaf::Loop],
        _ => &[],
    };
    directive.leaves.extend(leaves);
    // `simd` adds only the final value of the loop variable, which `loop` keeps too.
    directive.leaves.push(Leaf::Simd);
    directive.clauses.retain(|clause| clause.kind != ClauseKind::Bind);
}

fn predetermine(body: &mut [Stmt], unit: &Unit) {
    for stmt in body {
        stmt.blocks_mut().into_iter().for_each(|block| predetermine(block, unit));
        let StmtKind::Construct(construct) = &mut stmt.kind else { continue };
        let directive = &construct.directive;
        let (controls, rest, _) = forms::associated_loops(construct);
        let mut implied = Vec::new();
        if directive.has_leaf(Leaf::Simd) && !directive.has_leaf(Leaf::Target) {
            let undeclared = controls.iter().filter(|control| !control.declares);
            implied.extend(undeclared.map(|control| (ClauseKind::Lastprivate, control.variable)));
        }
        let mut counters = Vec::new();
        if forms::has_loops(directive) {
            collapsed_counters(
                rest,
                forms::collapse(directive).saturating_sub(controls.len()),
                &mut counters,
            );
        }
        if directive.leaves.iter().any(|leaf| makes_task(*leaf)) {
            do_counters(rest, &mut counters);
        }
        implied.extend(counters.into_iter().map(|symbol| (ClauseKind::Private, symbol)));
        for (kind, symbol) in implied {
            let directive = &mut construct.directive;
            let listed =
                forms::copied_items(directive).any(|(_, item)| item.root() == Some(symbol));
            if !listed && !forms::lists(directive, ClauseKind::Shared, symbol) {
                directive
                    .clauses
                    .push(forms::clause_for(kind, variable(symbol, unit, directive.span)));
            }
        }
    }
}

fn makes_task(leaf: Leaf) -> bool {
    matches!(leaf, Leaf::Teams | Leaf::Parallel | Leaf::Task | Leaf::Taskloop)
}

/// The variables of collapsed loops that lie below intervening code.
fn collapsed_counters(body: &[Stmt], depth: usize, found: &mut Vec<SymbolId>) {
    for stmt in body.iter().filter(|_| depth > 0) {
        match &stmt.kind {
            StmtKind::Block(inner) => collapsed_counters(inner, depth, found),
            StmtKind::Loop(nest) => {
                found.extend((!nest.control.declares).then_some(nest.control.variable));
                collapsed_counters(&nest.body, depth - 1, found);
            }
            _ => {}
        }
    }
}

/// The variables of `do` loops that no inner construct makes private, and no inner block declares.
fn do_counters(body: &[Stmt], found: &mut Vec<SymbolId>) {
    let mut own = Vec::new();
    for stmt in body {
        match &stmt.kind {
            StmtKind::Construct(inner)
                if inner.directive.leaves.iter().any(|leaf| makes_task(*leaf)) =>
            {
                continue;
            }
            StmtKind::Loop(nest)
                if nest.control.test == LoopTest::Through && !nest.control.declares =>
            {
                own.push(nest.control.variable);
            }
            _ => {}
        }
        stmt.blocks().into_iter().for_each(|block| do_counters(block, &mut own));
    }
    found.extend(
        own.into_iter()
            .filter(|symbol| !body.iter().any(|stmt| shape::declared(stmt) == Some(*symbol))),
    );
}
