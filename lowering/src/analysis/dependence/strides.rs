//! How far apart the elements lie that a touch reaches in neighbouring iterations.

use super::{LoopId, Selector, Touch, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    Bytes(u64),
    /// By a whole row or more, whose length is known only at run time.
    Far {
        dimension: usize,
    },
    /// As the data or a function says.
    Unknown,
}

impl Trace<'_> {
    pub fn stride(&self, touch: &Touch, id: LoopId) -> Stride {
        let Some(counter) = &self.loops[id].counter else { return Stride::Unknown };
        let step = counter.step.constant();
        let (mut bytes, mut is_unknown, mut is_strided) = (0i128, false, false);
        let moves = |atom: super::Atom| self.atoms[atom.0].varies.contains(&id);
        for selector in &touch.storage.selectors {
            match selector {
                Selector::Field(_) | Selector::View(_) => {}
                Selector::Target(address) if address.atoms().any(moves) => {
                    return Stride::Far { dimension: 0 };
                }
                Selector::Target(_) => {}
                Selector::Subscripts(indices) => {
                    for (dimension, index) in indices.iter().enumerate() {
                        let (factor, rest) = index.value.divided(&counter.atom.into());
                        let distance = index.bytes.filter(|_| !is_strided);
                        match (factor.constant(), distance.zip(step)) {
                            (Some(0), _) => {}
                            (Some(factor), Some((distance, step))) => {
                                let more =
                                    factor.saturating_mul(step).saturating_mul(distance.into());
                                bytes = bytes.saturating_add(more);
                            }
                            _ => return Stride::Far { dimension },
                        }
                        match (rest.atoms().any(moves), distance) {
                            (true, None) => return Stride::Far { dimension },
                            (moves, _) => is_unknown |= moves,
                        }
                    }
                    // A view of such a section has a row between its neighbours.
                    let is_any =
                        |at: &super::Index| at.value.atoms().any(|it| self.atoms[it.0].is_any);
                    is_strided |= indices.iter().position(is_any).is_some_and(|at| at > 0);
                }
            }
        }
        match u64::try_from(bytes.unsigned_abs()) {
            _ if is_unknown => Stride::Unknown,
            Ok(bytes) => Stride::Bytes(bytes),
            Err(_) => Stride::Far { dimension: 0 },
        }
    }

    /// Whether a touch may reach other elements in each pass of a loop.
    pub fn moves(&self, touch: &Touch, id: LoopId) -> bool {
        let mut atoms = touch.storage.values().flat_map(|value| value.atoms());
        atoms.any(|atom| self.atoms[atom.0].varies.contains(&id))
    }

    /// Whether a touch stands under a test that picks one pass of a loop, as at a boundary.
    pub fn is_for_one_pass(&self, touch: &Touch, id: LoopId) -> bool {
        let counter = self.loops[id].source.map(|it| it.control.variable);
        self.pins.iter().any(|&(branch, variable)| {
            Some(self.variables[variable].symbol) == counter && touch.branches.contains(&branch)
        })
    }

    /// Whether a touch is of an array or a pointer's target that the kernel was given.
    pub fn is_global_memory(&self, touch: &Touch) -> bool {
        let has_subscripts = |it: &Selector| matches!(it, Selector::Subscripts(_));
        let variable = &self.variables[touch.storage.variable];
        (!variable.is_local || !touch.storage.is_direct())
            && touch.storage.selectors.iter().any(has_subscripts)
    }
}
