//! What a routine does to storage that a device may be keeping, for its callers in other files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::plan::Claim;

/// The most that a caller can claim while the routine runs. One that runs unseen code has none.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub struct Footprint {
    /// Of [any storage](super::HostFlow::any_storage).
    pub storage: Claim,
    /// Of what it is lent.
    pub parameters: Vec<Claim>,
    /// Its constructs seem to copy arrays. A wrong guess costs only time.
    pub copies: bool,
}

/// By the routines' link names.
pub type Footprints = BTreeMap<String, Footprint>;

impl Footprint {
    /// Whether a claim that is right for `assumed` is right for this one too.
    pub fn bears_out(&self, assumed: &Self) -> bool {
        self.storage >= assumed.storage
            && self.parameters.len() == assumed.parameters.len()
            && self.parameters.iter().zip(&assumed.parameters).all(|(own, other)| own >= other)
    }
}
