//! Adds the calls by which arrays stay on a device between constructs.

use rex_ir::Unit;
use rex_ir::plan::{Call, Insertion, Plan};

use crate::analysis;

/// They come first at their points, where a routine may go on to leave.
pub fn cache_arrays(unit: &Unit, plan: &mut Plan) {
    plan.promises.assumed_footprints = unit.host_flow.footprints.clone();
    plan.promises.footprints = analysis::footprints(&unit.host_flow);
    if plan.shares_memory {
        return;
    }
    for (point, claims) in analysis::claims(&unit.host_flow) {
        let routine = unit.host_flow[point].routine;
        let calls = claims.into_iter().map(|(array, claim)| Call::Cache { routine, array, claim });
        match plan.insertions.binary_search_by_key(&point, |it| it.point) {
            Ok(at) => drop(plan.insertions[at].calls.splice(..0, calls)),
            Err(at) => plan.insertions.insert(at, Insertion { point, calls: calls.collect() }),
        }
    }
}
