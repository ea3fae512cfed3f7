//! The door: where directives end.
//!
//! A device construct becomes an [`Offload`] for the host, and its code a
//! [`Compute`](crate::offload::Compute) whose constructs are [`rex_ir::Work`]. Each clause is read by
//! one arm of one `match`, in its standard's folder, and a clause that no arm takes is refused.

mod acc;
pub mod forms;
mod omp;

use rex_ir::directives::Standard;
use rex_ir::{Diagnostic, Unit};

use crate::Options;
use crate::offload::{Offload, OffloadKind, Offloads};
pub use omp::{compute, may_start_a_host_body, procedure, shares_memory, state_localities};

/// What the host does for each region and mapper, and the refusals of each region.
pub fn offloads(unit: &Unit, options: Options) -> (Offloads, Vec<Vec<Diagnostic>>) {
    let directives = unit.regions.iter().map(|it| &it.construct.directive);
    let regions = directives.enumerate().map(|(region, directive)| match directive.standard() {
        Standard::OpenMp => omp::offload::read(directive, options),
        Standard::OpenAcc => acc::offload::read(unit, region),
    });
    let (mut regions, refusals): (Vec<Offload>, _) = regions.unzip();
    let data = regions.iter().filter(|it| it.kind != OffloadKind::Compute);
    let named = data.flat_map(|it| &it.motions).filter_map(|motion| motion.item.root());
    let resident = std::rc::Rc::new(named.collect());
    regions.iter_mut().for_each(|it| it.resident = std::rc::Rc::clone(&resident));
    let mappers = unit.mappers.iter().map(|it| omp::offload::mapper(&it.directive)).collect();
    (Offloads { regions, mappers }, refusals)
}
