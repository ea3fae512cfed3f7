//! Who evaluates each clause, and what it does to its list items.

use super::ClauseKind;

/// Who needs the arguments of a clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evaluator {
    /// The code that the construct runs.
    Device,
    /// The host, on a construct that stands in host code.
    Host,
    /// The same, and the device too where the launch cannot fulfil the clause.
    Either,
    /// The host, also for a construct that is all of its `target` region.
    Launch,
    /// The host's tasks, which they order or place. In device code they only name things.
    Tasks,
    /// They are advice, or say what holds anyway.
    Nobody,
}

impl ClauseKind {
    pub fn evaluator(self) -> Evaluator {
        use ClauseKind::*;
        match self {
            Map | To | From | Device | Nowait | UseDevicePtr | UseDeviceAddr => Evaluator::Host,
            Copy | AccCopyin | Copyout | Create | NoCreate | Present | Delete | Attach
            | AccDetach | Host | AccDevice | UseDevice | Async | Wait | DefaultAsync
            | DeviceNum | AccSelf => Evaluator::Host,
            If | NumThreads => Evaluator::Either,
            NumTeams | ThreadLimit | NumGangs | NumWorkers | VectorLength => Evaluator::Launch,
            Depend | Affinity => Evaluator::Tasks,
            Priority | UsesAllocators | Allocate | Detach | Shared | Gang | Worker | Vector
            | Tile => Evaluator::Nobody,
            _ => Evaluator::Device,
        }
    }

    /// Whether the host code in its construct knows its list items by their device addresses.
    pub fn gives_device_addresses(self) -> bool {
        matches!(self, Self::UseDevicePtr | Self::UseDeviceAddr | Self::UseDevice)
    }

    /// Whether its construct makes private copies of its list items.
    pub fn copies_items(self) -> bool {
        use ClauseKind::*;
        matches!(self, Private | Firstprivate | Lastprivate | Linear | Reduction)
    }

    /// Whether, on a device construct, the host uses no more of its list items than their addresses.
    pub fn lists(self) -> bool {
        use ClauseKind::*;
        matches!(self, Map | To | From | Shared | Reduction | Lastprivate) || self.moves_items()
    }

    /// Whether it maps, unmaps or updates its list items.
    pub fn moves_items(self) -> bool {
        use ClauseKind::*;
        matches!(self, Map | To | From | Host | AccDevice)
            || matches!(self, Copy | AccCopyin | Copyout | Create | NoCreate | Present | Delete)
    }

    /// Whether it may store in its original list items.
    pub fn writes_items(self) -> bool {
        use ClauseKind::*;
        matches!(
            self,
            Reduction
                | InReduction
                | TaskReduction
                | Lastprivate
                | Linear
                | Copyprivate
                | Induction
        )
    }
}
