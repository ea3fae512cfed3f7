//! The trait sets and traits of context selectors.

use super::{ClauseKind, Leaf};
use crate::Language;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TraitSet {
    Construct,
    Device,
    TargetDevice,
    Implementation,
    User,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trait {
    Construct(Leaf),
    Kind,
    Arch,
    Isa,
    DeviceNum,
    Uid,
    Vendor,
    Extension,
    Requires,
    /// A clause of `requires` as a trait of its own, which is how OpenMP 5.0 spells it.
    Requirement(ClauseKind),
    Condition,
}

impl TraitSet {
    pub fn name(self) -> &'static str {
        match self {
            TraitSet::Construct => "construct",
            TraitSet::Device => "device",
            TraitSet::TargetDevice => "target_device",
            TraitSet::Implementation => "implementation",
            TraitSet::User => "user",
        }
    }

    pub fn traits(self) -> Vec<Trait> {
        use Leaf::{Dispatch, For, Parallel, Simd, Target, Teams};
        use Trait::*;
        match self {
            TraitSet::Construct => {
                [Target, Teams, Parallel, For, Simd, Dispatch].map(Construct).to_vec()
            }
            TraitSet::Device => vec![Kind, Arch, Isa],
            TraitSet::TargetDevice => vec![Kind, Arch, Isa, DeviceNum, Uid],
            TraitSet::Implementation => {
                let requirements = Leaf::Requires.clauses().iter().copied().map(Requirement);
                [Vendor, Extension, Requires].into_iter().chain(requirements).collect()
            }
            TraitSet::User => vec![Condition],
        }
    }

    /// The scores of the other sets follow from the standard alone.
    pub fn takes_scores(self) -> bool {
        matches!(self, TraitSet::Implementation | TraitSet::User)
    }
}

impl Trait {
    pub fn name(self, language: Language) -> &'static str {
        match self {
            Trait::Construct(leaf) => leaf.name(language),
            Trait::Kind => "kind",
            Trait::Arch => "arch",
            Trait::Isa => "isa",
            Trait::DeviceNum => "device_num",
            Trait::Uid => "uid",
            Trait::Vendor => "vendor",
            Trait::Extension => "extension",
            Trait::Requires => "requires",
            Trait::Requirement(clause) => clause.name(language),
            Trait::Condition => "condition",
        }
    }
}
