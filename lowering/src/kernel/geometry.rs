//! What the host can tell the runtime about a kernel's launch.

use rex_ir::omp::{Clause, ClauseKind, Directive, Leaf};
use rex_ir::plan::{BlockSize, Count, Geometry, Scheme};
use rex_ir::{Access, Construct, Expr, LoopControl, Stmt, StmtKind, Storage, SymbolId, Type};

use super::outer::Outer;
use super::rules::Rules;
use crate::analysis::{Analysis, Usage, Uses};
use crate::device::{self, Nest};
use crate::shape;

/// The most threads that a block can have.
const MAX_THREADS: i128 = 1024;

/// What the host can evaluate before a region runs.
pub struct Host<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rules: &'a Rules<'a>,
    /// What the whole region uses.
    pub uses: &'a Uses,
}

impl Host<'_> {
    /// Whether the host can evaluate it safely. Data that is already on the device may differ.
    fn can_evaluate(&self, expr: &Expr) -> bool {
        let uses = self.analysis.exprs([expr]);
        let on_host = |(&symbol, usage): (&SymbolId, &Usage)| {
            let lists = |kind| shape::lists(self.rules.directive, kind, symbol);
            let on_device = lists(ClauseKind::HasDeviceAddr)
                || (lists(ClauseKind::IsDevicePtr) && usage.pointee > Access::None);
            let in_region = self.uses.of(symbol);
            // A scalar that the region sets may hold anything before it.
            let is_set = in_region.modified() && self.analysis.unit[symbol].ty.is_scalar();
            let is_constant = matches!(self.analysis.unit[symbol].storage, Storage::Constant(_));
            (in_region.named || is_constant) && !is_set && !on_device
        };
        expr.spelling.is_some() && uses.is_pure() && uses.variables.iter().all(on_host)
    }

    /// Whether the host gets the value that the device would.
    fn agrees_on(&self, expr: &Expr) -> bool {
        let unit = self.analysis.unit;
        let is_sent = |(&symbol, usage): (&SymbolId, &Usage)| match unit[symbol].storage {
            Storage::Constant(_) => true,
            Storage::Global(_) => false,
            _ => {
                unit[symbol].ty.is_scalar()
                    && usage.pointee == Access::None
                    && self.rules.is_copied(symbol)
            }
        };
        let on_target =
            self.rules.directive.clauses.iter().any(|clause| clause.span.contains(expr.span));
        on_target
            || (self.can_evaluate(expr)
                && self.analysis.exprs([expr]).variables.iter().all(is_sent))
    }

    fn can_count(&self, control: &LoopControl) -> bool {
        let integer = matches!(control.first.ty, Type::Integer { .. });
        integer
            && [&control.first, &control.limit, &control.step]
                .into_iter()
                .all(|bound| self.can_evaluate(bound))
    }

    /// Whether a loop kernel's block can be its team: the host knows the size that it asks for.
    pub fn knows_team_size(&self, directive: &Directive<Expr>) -> bool {
        let (threads, condition) = team_clauses(directive);
        threads.into_iter().chain(condition).all(|value| self.agrees_on(value))
    }

    /// The geometry, and how many loops run along the grid's axes. Clauses that the launch
    /// fulfils are taken out of the kernel's code.
    pub fn geometry(&self, outer: &mut Outer) -> (Geometry, Option<usize>) {
        let teams = match &outer.launch.num_teams {
            Some(count) => Count::Given(count.clone()),
            None if outer.launch.league => Count::Open,
            None => Count::One,
        };
        let (threads, parallel_if) = self.threads(outer);
        let thread_limit = outer.launch.thread_limit.clone();
        let mut geometry = Geometry {
            teams,
            threads,
            thread_limit,
            teams_if: outer.launch.teams_if.clone(),
            parallel_if,
            axes: Vec::new(),
            block_size: BlockSize::Any,
            iteration_per_team: false,
            covers: false,
            spread: outer.launch.spread,
        };
        let along_axes = leading_loops(&outer.construct)
            .and_then(|loops| self.guide(loops, outer.scheme, &mut geometry));
        geometry.block_size = block_size(&geometry);
        (geometry, along_axes)
    }

    /// Adds the loops that the host can count, and returns how many run along the grid's axes.
    fn guide(
        &self,
        construct: &Construct,
        scheme: Scheme,
        geometry: &mut Geometry,
    ) -> Option<usize> {
        let nest = Nest::of(construct, self.analysis);
        let counted = &nest.controls[..nest.rectangular];
        let countable =
            !counted.is_empty() && counted.iter().all(|control| self.can_count(control));
        let along_axes =
            device::axes(&construct.directive, &nest, countable).filter(|_| scheme == Scheme::Loop);
        if countable {
            // A loop whose bounds depend on another is taken to be about as long as the outermost.
            let guide = |depth: usize| (*counted.get(depth).unwrap_or(&counted[0])).clone();
            let depth = along_axes.unwrap_or(counted.len());
            let own_axis = if along_axes.is_some() { depth.saturating_sub(1).min(2) } else { 0 };
            geometry.axes =
                (depth - own_axis..depth).rev().map(|depth| vec![guide(depth)]).collect();
            geometry.axes.push((0..depth - own_axis).map(guide).collect());
            geometry.iteration_per_team = !construct.directive.has_leaf(Leaf::For);
        }
        along_axes
    }

    fn threads(&self, outer: &mut Outer) -> (Count, Option<Expr>) {
        let mut regions = Vec::new();
        parallel_directives(&mut outer.construct, &mut regions);
        let requests: Vec<_> = regions
            .iter()
            .map(|directive| team_clauses(directive))
            .map(|(n, c)| (n.cloned(), c.cloned()))
            .collect();
        let spelled = |value: &Option<Expr>| value.as_ref().map(|value| value.spelling.clone());
        let Some((threads, condition)) = requests.first().cloned() else {
            return (
                if outer.launch.thread_limit.is_some() { Count::Open } else { Count::One },
                None,
            );
        };
        let alike = requests
            .iter()
            .all(|(n, c)| spelled(n) == spelled(&threads) && spelled(c) == spelled(&condition));
        if alike && regions.iter().all(|directive| self.knows_team_size(directive)) {
            for directive in regions {
                directive.clauses.retain(|clause| {
                    !matches!(clause.kind, ClauseKind::NumThreads | ClauseKind::If)
                });
            }
            return (threads.map_or(Count::Open, Count::Given), condition);
        }
        // The block must hold the largest team. Each region then takes the threads that it wants.
        let counts: Vec<_> = requests.into_iter().filter_map(|(threads, _)| threads).collect();
        let largest = match &counts[..] {
            [] => None,
            [only] if self.can_evaluate(only) => Some(only.clone()),
            _ if outer.launch.thread_limit.is_some() => None,
            [first, ..] => {
                let largest =
                    counts.iter().map(|count| count.as_integer().unwrap_or(MAX_THREADS)).max();
                largest.map(|count| Expr::integer(count.min(MAX_THREADS), Type::INT, first.span))
            }
        };
        (largest.map_or(Count::Open, Count::Given), None)
    }
}

/// Constant clauses bound the block, so the compiler can keep the kernel's registers within it.
fn block_size(geometry: &Geometry) -> BlockSize {
    let constant = |count: &Expr| {
        count.as_integer().and_then(|count| u32::try_from(count.clamp(1, MAX_THREADS)).ok())
    };
    let limit = geometry.thread_limit.as_ref().and_then(constant);
    let (threads, is_known) = match &geometry.threads {
        Count::Given(count) => (constant(count), constant(count).is_some()),
        Count::Open => (None, true),
        Count::One => return BlockSize::Any,
    };
    // Without a `thread_limit` clause, the environment may set a lower limit.
    let may_shrink = geometry.parallel_if.is_some() || geometry.spread.is_some();
    let is_exact = is_known && limit.is_some() && !may_shrink && geometry.axes.len() < 2;
    match limit.into_iter().chain(threads).min() {
        Some(size) if is_exact => BlockSize::Exactly(size),
        Some(size) => BlockSize::AtMost(size),
        None => BlockSize::Any,
    }
}

fn team_clauses(directive: &Directive<Expr>) -> (Option<&Expr>, Option<&Expr>) {
    let condition =
        directive.clauses.iter().find(|clause| shape::is_parallel_if(directive, clause));
    (
        directive.clause(ClauseKind::NumThreads).and_then(Clause::value),
        condition.and_then(Clause::value),
    )
}

/// The directives of the outermost parallel regions.
fn parallel_directives<'a>(construct: &'a mut Construct, found: &mut Vec<&'a mut Directive<Expr>>) {
    if construct.directive.has_leaf(Leaf::Parallel) {
        found.push(&mut construct.directive);
    } else {
        parallel_directives_in(&mut construct.body, found);
    }
}

fn parallel_directives_in<'a>(body: &'a mut [Stmt], found: &mut Vec<&'a mut Directive<Expr>>) {
    for stmt in body {
        if matches!(stmt.kind, StmtKind::Construct(_)) {
            if let StmtKind::Construct(construct) = &mut stmt.kind {
                parallel_directives(construct, found);
            }
        } else {
            stmt.blocks_mut().into_iter().for_each(|block| parallel_directives_in(block, found));
        }
    }
}

/// The first `distribute` construct, which says how many teams have work.
fn leading_loops(construct: &Construct) -> Option<&Construct> {
    if construct.directive.has_leaf(Leaf::Distribute) {
        return Some(construct);
    }
    let mut found = None;
    rex_ir::visit::each_stmt(&construct.body, &mut |stmt| {
        found = found
            .or(shape::as_construct(stmt)
                .filter(|inner| inner.directive.has_leaf(Leaf::Distribute)));
    });
    found
}
