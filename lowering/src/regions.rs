//! Takes the code of each compute region through the passes that come before the analysis of the unit.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use rex_ir::plan::Contract;
use rex_ir::{Diagnostic, Stmt, Unit, Work};

use crate::analysis::Analysis;
use crate::kernel::Rules;
use crate::offload::{Compute, OffloadKind, Offloads};
use crate::schedule::columns;
use crate::schedule::stages::Candidate;
use crate::team_forms::TeamForms;
use crate::{Options, arrays, device, door, private_memory, shape};

pub struct Regions<'a> {
    /// Those of the regions that have hand-tuned kernels.
    pub contracts: &'a BTreeMap<usize, &'a Contract>,
    pub allows_stages: bool,
    pub options: Options,
}

/// A region's code, if it has any, and its diagnostics.
pub type Prepared = (Option<(Compute, Option<Candidate>)>, Vec<Diagnostic>);

impl Regions<'_> {
    /// `found` has what is known to be wrong with each region.
    pub fn prepare(
        &self,
        unit: &mut Unit,
        offloads: &mut Offloads,
        forms: &mut TeamForms,
        mut found: Vec<Vec<Diagnostic>>,
    ) -> Vec<Prepared> {
        let read = |(region, found): (usize, &mut Vec<Diagnostic>)| {
            let computes = offloads.regions[region].kind == OffloadKind::Compute;
            computes.then(|| self.read(region, unit, forms, found)).flatten()
        };
        let mut computes = Vec::from_iter(found.iter_mut().enumerate().map(read));
        let (analysis, mut added) = (OnceCell::new(), Vec::new());
        for (region, (compute, offload)) in
            computes.iter_mut().zip(&mut offloads.regions).enumerate()
        {
            if let Some(compute) = compute {
                let starts_team = self.starts_team(region, forms, unit);
                let analysis = || analysis.get_or_init(|| Analysis::new(unit, self.options));
                found[region].extend(door::complete(
                    compute,
                    region,
                    offload,
                    &starts_team,
                    unit,
                    analysis,
                ));
                let has_stages = !compute.launch.league
                    && shape::contains(&compute.work.body, Work::is_over_teams);
                if has_stages && self.options.optimize {
                    let rules =
                        Rules::new(region, offload, &compute.work, Default::default(), analysis());
                    columns::fuse(
                        compute,
                        &|id| rules.is_own(id, analysis()),
                        &mut added,
                        analysis(),
                    );
                }
            }
        }
        drop(analysis);
        unit.symbols.append(&mut added);
        let finish = |(region, (compute, found)): (usize, (Option<Compute>, Vec<Diagnostic>))| {
            (
                compute.map(|it| {
                    self.finish(region, it, unit, forms, !found.iter().any(Diagnostic::is_error))
                }),
                found,
            )
        };
        computes.into_iter().zip(found).enumerate().map(finish).collect()
    }

    fn calls_as_team(&self, region: usize) -> bool {
        self.contracts.get(&region).is_none_or(|contract| contract.calls_as_team)
    }

    fn starts_team(&self, region: usize, forms: &TeamForms, unit: &Unit) -> impl Fn(&Stmt) -> bool {
        let is_free = self.calls_as_team(region);
        move |stmt: &Stmt| is_free && forms.starts_team(stmt, unit)
    }

    /// Scalarized, and through the door.
    fn read(
        &self,
        region: usize,
        unit: &mut Unit,
        forms: &TeamForms,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Option<Compute> {
        let mut construct = unit.regions[region].construct.clone();
        let spreads =
            self.options.optimize && self.allows_stages && !self.contracts.contains_key(&region);
        diagnostics.extend(arrays::scalarize_region(&mut construct, unit, spreads));
        let starts_team = self.starts_team(region, forms, unit);
        door::compute(construct, unit, &starts_team, self.options, diagnostics)
    }

    fn finish(
        &self,
        region: usize,
        mut compute: Compute,
        unit: &mut Unit,
        forms: &mut TeamForms,
        is_sound: bool,
    ) -> (Compute, Option<Candidate>) {
        private_memory::slices::in_region(&mut compute, unit, self.options);
        let may_spread = !compute.launch.is_serial;
        if may_spread && self.calls_as_team(region) {
            forms.call_in(&mut compute, unit);
        }
        let may_cut = may_spread
            && self.options.optimize
            && !unit.regions[region].returns_scalars
            && is_sound;
        let candidate = may_cut.then(|| Candidate::of(&compute, unit)).flatten();
        device::separate_counters(&mut compute.work, unit);
        (compute, candidate)
    }
}
