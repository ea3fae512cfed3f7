//! A region that runs as several launches.

use super::Call;
use crate::{Expr, LoopTest, SymbolId};

/// What the host does while the items of a region with several kernels are mapped.
#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    /// `calls` give the kernel its parameters and geometry.
    Launch {
        kernel: usize,
        calls: Vec<Call>,
    },
    /// Only if the host lacks the device's value of some [`super::Way::Consult`] variable.
    Unsure(Vec<Stage>),
    /// Makes room for a [`super::Keeping::Slot`]. Slot 0 is for [`Decision`]s.
    Keep {
        slot: usize,
        bytes: Expr,
    },
    If {
        condition: Decision,
        then: Vec<Stage>,
        otherwise: Vec<Stage>,
    },
    /// The host counts, and its counter has the variable's name.
    Count {
        variable: SymbolId,
        test: LoopTest,
        bounds: Box<[Decision; 3]>,
        body: Vec<Stage>,
    },
    /// Until a `Break`.
    Repeat(Vec<Stage>),
    Break,
    Continue,
}

/// A condition, or a loop's first value, limit or step.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// The host has the device's values of all that it names.
    Known(Expr),
    /// It may have. If it has not, an earlier stage has left the result under this number.
    Checked(Expr, usize),
    /// An earlier stage has left it under this number.
    Left(usize),
}

impl Stage {
    pub fn inner(&self) -> impl Iterator<Item = &Stage> {
        let [first, second]: [&[Stage]; 2] = match self {
            Stage::If { then, otherwise, .. } => [then, otherwise],
            Stage::Unsure(body) | Stage::Count { body, .. } | Stage::Repeat(body) => [body, &[]],
            _ => [&[], &[]],
        };
        first.iter().chain(second)
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Vec<Stage>> {
        match self {
            Stage::If { then, otherwise, .. } => vec![then, otherwise],
            Stage::Unsure(body) | Stage::Count { body, .. } | Stage::Repeat(body) => vec![body],
            _ => Vec::new(),
        }
    }

    /// These and the ones inside them, in the order of the code.
    pub fn all<'a>(stages: impl IntoIterator<Item = &'a Stage>) -> Vec<&'a Stage> {
        stages.into_iter().flat_map(|it| [vec![it], Stage::all(it.inner())].concat()).collect()
    }

    pub fn decisions(&self) -> &[Decision] {
        match self {
            Stage::If { condition, .. } => std::slice::from_ref(condition),
            Stage::Count { bounds, .. } => &bounds[..],
            _ => &[],
        }
    }
}

impl Decision {
    pub fn on_host(&self) -> Option<&Expr> {
        match self {
            Decision::Known(value) | Decision::Checked(value, _) => Some(value),
            Decision::Left(_) => None,
        }
    }
}
