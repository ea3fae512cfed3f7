//! What the host can tell the runtime about a kernel's launch.

use rex_ir::plan::{BlockSize, Count, Geometry, Scheme};
use rex_ir::{
    Access, Expr, Linkage, LoopControl, Stmt, StmtKind, Storage, SymbolId, Team, Type, Work,
};

use super::rules::Rules;
use super::scheme::Schedule;
use crate::analysis::{Analysis, Usage, Uses, has_safe_bounds};
use crate::device::{self, Nest};
use crate::{api, shape, team_forms};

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
            let on_device = (self.rules.on_device(symbol))
                .any(|it| !it.is_pointer || usage.pointee > Access::None);
            let in_region = self.uses.of(symbol);
            // A scalar that the region sets may hold anything before it.
            let is_set = in_region.modified() && self.analysis.unit[symbol].ty.is_scalar();
            let is_constant = matches!(self.analysis.unit[symbol].storage, Storage::Constant(_));
            (in_region.named || is_constant)
                && !is_set
                && !on_device
                && !self.rules.is_hidden(symbol)
        };
        self.analysis.unit.can_spell(expr) && uses.is_pure() && uses.variables.iter().all(on_host)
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
        self.can_evaluate(expr) && self.analysis.exprs([expr]).variables.iter().all(is_sent)
    }

    fn can_count(&self, control: &LoopControl) -> bool {
        let integer = matches!(control.first.ty, Type::Integer { .. });
        integer
            && [&control.first, &control.limit, &control.step]
                .into_iter()
                .all(|bound| self.can_evaluate(bound))
    }

    /// The same for a loop that the region may never get to, so that its bounds may have no values.
    pub fn can_always_count(&self, control: &LoopControl) -> bool {
        self.can_count(control) && has_safe_bounds(control, self.analysis.unit)
    }

    /// Whether a loop kernel's block can be its team: the host knows the size that it asks for.
    pub fn knows_team_size(&self, team: &Team) -> bool {
        team.is_sized_by_host
            || team.threads.iter().chain(&team.condition).all(|value| self.agrees_on(value))
    }

    /// The geometry, and how many loops run along the grid's axes. Sizes that the launch
    /// gives are taken out of the kernel's code.
    pub fn geometry(&self, schedule: &mut Schedule) -> (Geometry, Option<usize>) {
        let teams = match &schedule.launch.num_teams {
            Some(count) => Count::Given(count.clone()),
            None if schedule.launch.league => Count::Open,
            None => Count::One,
        };
        let (threads, parallel_if) = self.threads(schedule);
        let thread_limit = schedule.launch.thread_limit.clone();
        let mut geometry = Geometry {
            teams,
            threads,
            thread_limit,
            teams_if: schedule.launch.teams_if.clone(),
            parallel_if,
            axes: Vec::new(),
            block_size: BlockSize::Any,
            iteration_per_team: false,
            covers: false,
            counted_from: Vec::new(),
            spread: schedule.spread,
            rows: schedule.rows,
            team_loops: Vec::new(),
            unequal: schedule.unequal.clone(),
            awaits_imports: false,
        };
        let along_axes = match schedule.rows {
            Some(_) => Some(row_axes(schedule, &mut geometry)),
            None => leading_loops(&schedule.work)
                .and_then(|loops| self.guide(loops, schedule.scheme, &mut geometry)),
        };
        let is_open = geometry.threads == Count::Open && geometry.thread_limit.is_none();
        if schedule.scheme == Scheme::Spmd && is_open && self.analysis.options.optimize {
            geometry.team_loops = self.team_loops(&schedule.work).unwrap_or_default();
        }
        geometry.block_size = block_size(&geometry);
        if is_open && geometry.team_loops.is_empty() {
            self.size_for_calls(&schedule.work, &mut geometry);
        }
        (geometry, along_axes)
    }

    /// For a region whose threads are all for called procedures, of whose loops the host knows nothing.
    fn size_for_calls(&self, region: &Work, geometry: &mut Geometry) {
        let unit = self.analysis.unit;
        let is_other = |work: &Work| work.team.is_some() && !team_forms::is_call(work);
        if is_other(region) || shape::contains(&region.body, is_other) {
            return;
        }
        let mut forms =
            self.uses.calls.iter().map(|&id| &unit[id]).filter(|it| it.plain_form().is_some());
        geometry.awaits_imports =
            unit.team_exports.is_none() && forms.all(|it| it.linkage == Linkage::Imported);
        if geometry.teams == Count::One && !self.asks_for_geometry() {
            geometry.threads = Count::Given(Expr::integer(MAX_THREADS, Type::INT, region.span));
        }
    }

    fn asks_for_geometry(&self) -> bool {
        self.uses.api.keys().any(|name| api::observes_geometry(name))
    }

    /// Adds the loops that the host can count, and returns how many run along the grid's axes.
    fn guide(&self, work: &Work, scheme: Scheme, geometry: &mut Geometry) -> Option<usize> {
        let nest = Nest::of(work, self.analysis);
        let counted = &nest.controls[..nest.rectangular];
        let countable =
            !counted.is_empty() && counted.iter().all(|control| self.can_count(control));
        // The user's number of teams may be a prime, which no grid of several axes fits.
        let is_one_sequence = (matches!(geometry.teams, Count::Given(_))
            && (2..=nest.rectangular).contains(&nest.controls.len()))
            || device::scan::items(work).next().is_some();
        let along_axes = device::axes(work.loops()?, &nest, countable)
            .filter(|_| scheme == Scheme::Loop && !is_one_sequence);
        if countable {
            // A loop whose bounds depend on another is taken to be about as long as the outermost.
            let guide = |depth: usize| (*counted.get(depth).unwrap_or(&counted[0])).clone();
            let depth = along_axes.unwrap_or(counted.len());
            let own_axis = if along_axes.is_some() { depth.saturating_sub(1).min(2) } else { 0 };
            geometry.axes =
                (depth - own_axis..depth).rev().map(|depth| vec![guide(depth)]).collect();
            geometry.axes.push((0..depth - own_axis).map(guide).collect());
            geometry.iteration_per_team = !work.is_over_threads();
        }
        along_axes
    }

    /// The nest that has a team's threads, if all its work is such nests, and the host can count
    /// one. Code that asks for its team's size may rely on a usual one.
    fn team_loops(&self, region: &Work) -> Option<Vec<LoopControl>> {
        let (mut nests, mut has_other_work) = (Vec::new(), false);
        let mut note = |work: &Work| match work.is_over_threads() && !work.is_over_teams() {
            _ if team_forms::is_call(work) => {
                match team_forms::loops_of_call(work, self.analysis) {
                    Some(called) => nests.extend(called),
                    None => has_other_work = true,
                }
            }
            true => nests
                .push(Vec::from_iter(Nest::of(work, self.analysis).controls.into_iter().cloned())),
            false => has_other_work |= work.is_divided(),
        };
        note(region);
        rex_ir::visit::each_stmt(&region.body, &mut |stmt| {
            shape::as_work(stmt).into_iter().for_each(&mut note)
        });
        let is_counted = |nest: &Vec<LoopControl>| nest.iter().all(|it| self.can_always_count(it));
        let trips = |it: &LoopControl| Some(it.limit.as_integer()? - it.first.as_integer()?);
        let length = |nest: &Vec<LoopControl>| {
            nest.iter()
                .map(|it| trips(it).map_or(MAX_THREADS, i128::abs))
                .fold(1, i128::saturating_mul)
        };
        let longest = nests.into_iter().rev().max_by_key(length).filter(is_counted);
        // A team form needs its team, and still cannot tell its size.
        let may_tell = match shape::contains(&region.body, team_forms::is_call) {
            true => self.asks_for_geometry(),
            false => self.uses.observes_geometry(),
        };
        longest.filter(|_| !has_other_work && !may_tell)
    }

    fn threads(&self, schedule: &mut Schedule) -> (Count, Option<Expr>) {
        let mut teams = Vec::new();
        outermost_teams(&mut schedule.work, &mut teams);
        let requests: Vec<_> =
            teams.iter().map(|team| (team.threads.clone(), team.condition.clone())).collect();
        let spelled = |value: &Option<Expr>| value.as_ref().map(|value| value.spelling.clone());
        let Some((threads, condition)) = requests.first().cloned() else {
            return (
                if schedule.launch.thread_limit.is_some() { Count::Open } else { Count::One },
                None,
            );
        };
        let alike = requests
            .iter()
            .all(|(n, c)| spelled(n) == spelled(&threads) && spelled(c) == spelled(&condition));
        if alike && teams.iter().all(|team| self.knows_team_size(team)) {
            teams.into_iter().for_each(|team| *team = Team::default());
            return (threads.map_or(Count::Open, Count::Given), condition);
        }
        // The block must hold the largest team. Each region then takes the threads that it wants.
        let counts: Vec<_> = requests.into_iter().filter_map(|(threads, _)| threads).collect();
        let largest = match &counts[..] {
            [] => None,
            [only] if self.can_evaluate(only) => Some(only.clone()),
            _ if schedule.launch.thread_limit.is_some() => None,
            [first, ..] => {
                let largest =
                    counts.iter().map(|count| count.as_integer().unwrap_or(MAX_THREADS)).max();
                largest.map(|count| Expr::integer(count.min(MAX_THREADS), Type::INT, first.span))
            }
        };
        (largest.map_or(Count::Open, Count::Given), None)
    }
}

/// Puts the guide of the lanes along x, and returns how many loops run along y and z.
fn row_axes(schedule: &Schedule, geometry: &mut Geometry) -> usize {
    let mut outer = Vec::from_iter(shape::associated_loops(&schedule.work).0.into_iter().cloned());
    let depth = outer.len();
    geometry.axes = vec![schedule.guide.clone(), Vec::from_iter(outer.pop())];
    geometry.axes.extend((!outer.is_empty()).then_some(outer));
    depth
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

fn outermost_teams<'a>(work: &'a mut Work, found: &mut Vec<&'a mut Team>) {
    match &mut work.team {
        Some(team) => found.push(team),
        None => outermost_teams_in(&mut work.body, found),
    }
}

fn outermost_teams_in<'a>(body: &'a mut [Stmt], found: &mut Vec<&'a mut Team>) {
    for stmt in body {
        if !matches!(stmt.kind, StmtKind::Work(_)) {
            stmt.blocks_mut().into_iter().for_each(|block| outermost_teams_in(block, found));
        } else if let StmtKind::Work(work) = &mut stmt.kind {
            outermost_teams(work, found);
        }
    }
}

/// The first loops that are shared out over teams, which say how many teams have work.
fn leading_loops(work: &Work) -> Option<&Work> {
    let mut found = Some(work).filter(|it| it.is_over_teams());
    rex_ir::visit::each_stmt(&work.body, &mut |stmt| {
        found = found.or(shape::as_work(stmt).filter(|inner| inner.is_over_teams()));
    });
    found
}
