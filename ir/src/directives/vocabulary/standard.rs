//! The two directive languages, and which of them a translation follows.

use super::{ClauseKind, Leaf};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Standard {
    OpenMp,
    OpenAcc,
}

impl Standard {
    pub const ALL: [Self; 2] = [Self::OpenMp, Self::OpenAcc];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenMp => "OpenMP",
            Self::OpenAcc => "OpenACC",
        }
    }

    /// What follows `#pragma` or `!$`.
    pub fn sentinel(self) -> &'static str {
        match self {
            Self::OpenMp => "omp",
            Self::OpenAcc => "acc",
        }
    }

    pub fn leaves(self) -> &'static [Leaf] {
        match self {
            Self::OpenMp => Leaf::OPENMP,
            Self::OpenAcc => Leaf::OPENACC,
        }
    }

    pub fn clauses(self) -> impl Iterator<Item = ClauseKind> {
        let (own, borrowed) = match self {
            Self::OpenMp => (ClauseKind::OPENMP, &[][..]),
            Self::OpenAcc => (ClauseKind::OPENACC, ClauseKind::SHARED),
        };
        own.iter().chain(borrowed).copied()
    }
}

/// Whose device constructs are translated. The others are comments. OpenMP's host constructs
/// count in any case.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Deserialize, serde::Serialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Followed {
    #[default]
    OpenMp,
    OpenAcc,
    Both,
}

impl Followed {
    pub fn has(self, standard: Standard) -> bool {
        !matches!(
            (self, standard),
            (Self::OpenMp, Standard::OpenAcc) | (Self::OpenAcc, Standard::OpenMp)
        )
    }
}
