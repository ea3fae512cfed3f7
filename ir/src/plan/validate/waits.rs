//! Where the calls for waiting may stand.

use std::collections::BTreeSet;

use super::{Outcome, Rule, require};
use crate::host_flow::Role;
use crate::plan::{Call, Plan, Waiting};

/// A construct's other calls.
pub fn without_waiting(calls: &[Call]) -> Result<Vec<Call>, Rule> {
    for (at, call) in calls.iter().enumerate() {
        let Call::Waiting(waiting) = call else { continue };
        let is_placed = matches!(
            (calls[..at].last(), waiting, calls.get(at + 1)),
            (Some(Call::Begin), Waiting::Queue, _)
                | (_, Waiting::QueueEnd, Some(Call::DataEnd))
                | (_, Waiting::Wait, None | Some(Call::Body(_)))
        );
        require(is_placed, "a construct is queued before it ends, and waits after")?;
    }
    Ok(calls.iter().filter(|call| !matches!(call, Call::Waiting(_))).cloned().collect())
}

pub fn insertions(Plan { unit, insertions, .. }: &Plan) -> Outcome {
    let points = &unit.host_flow.points;
    require(insertions.is_sorted_by(|a, b| a.point < b.point), "a point has one insertion")?;
    let (mut entered, mut left) = (BTreeSet::new(), BTreeSet::new());
    for insertion in insertions {
        let point = points.get(insertion.point.0).ok_or("a point is in the unit")?;
        for call in &insertion.calls {
            match (call, point.role) {
                (Call::Waiting(Waiting::Wait | Waiting::Expect), _)
                | (Call::Waiting(Waiting::Enter), Role::Frame) => {}
                (Call::Waiting(Waiting::Enter), Role::Entry) => drop(entered.insert(point.routine)),
                (Call::Waiting(Waiting::Leave), Role::Exit) => drop(left.insert(point.routine)),
                (Call::Cache { routine, array, .. }, _) if *routine == point.routine => {
                    let arrays = &unit.host_flow[*routine].arrays;
                    require(arrays.contains_key(array), "a routine can name what it claims")?;
                }
                _ => return Err("a point has only the calls that its role allows"),
            }
        }
    }
    require(left.is_subset(&entered), "a routine that is left has been entered")
}
