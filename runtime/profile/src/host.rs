//! What the host asked of the devices, by the user's lines and variables.

use serde::{Deserialize, Serialize};

use crate::{Line, sums};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    /// The sum of the constructs' calls.
    pub totals: Calls,
    /// By line and kind. One that ran on several devices or host threads is there once.
    pub constructs: Vec<Construct>,
}

sums! {
    Calls {
        launches,
        /// The calls in which the host would stand still until queued work is done.
        waits,
        driver_calls,
        allocations,
        allocated_bytes,
        /// Between the host and a device, either way.
        copies,
        bytes_to_device,
        bytes_to_host,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Construct {
    /// Of its directive. Only [`Kind::Outside`] and [`Kind::Routine`] have none.
    pub line: Option<Line>,
    pub kind: Kind,
    /// How often it ran on a device.
    pub executions: u64,
    pub calls: Calls,
    pub kernels: Vec<Launches>,
    /// Those that it lists or moves, by role and name.
    pub variables: Vec<Variable>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Launch,
    EnterData,
    ExitData,
    /// The start of a `target data` region.
    DataBegin,
    /// Its end, which has the same line.
    DataEnd,
    Update,
    /// `omp_target_memcpy` and its kin.
    Routine,
    /// All else: start-up, hand-written CUDA, and code that another compiler offloads.
    Outside,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launches {
    /// Its name in the CUBIN, as in [`crate::kernel::Kernel`].
    pub kernel: String,
    pub launches: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    /// As the directive spells it, as in `a[0:n]` or `grid%cells`. Empty if it has none.
    pub name: String,
    pub role: Role,
    /// `None` if the construct does not list it.
    pub map_type: Option<MapType>,
    /// No clause names it.
    pub implicit: bool,
    pub always: bool,
    /// How often this construct made room for it on a device.
    pub mappings: u64,
    pub to_device: Transfers,
    pub to_host: Transfers,
    /// The copies among those that achieved nothing. Only [`Role::Data`] has any.
    pub wasted: Vec<Wasted>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// The user's. The others are the runtime's own traffic.
    Data,
    /// The device's value of an attached pointer, or of an array's descriptor.
    Pointer,
    /// Of a firstprivate variable.
    PrivateCopy,
    /// Where teams leave their parts of a reduction.
    Scratch,
    /// Anything else that the runtime moves for itself.
    Runtime,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MapType {
    /// Also `release`.
    Alloc,
    To,
    From,
    Tofrom,
    Delete,
}

sums! {
    Transfers {
        copies,
        bytes,
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Wasted {
    pub waste: Waste,
    pub transfers: Transfers,
}

/// Why a whole copy achieved nothing. A copy has one reason at most.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Waste {
    /// The device has, or last had, these very bytes for this host range.
    SentAgain {
        /// It has them. Otherwise the mapping that had them has been removed.
        still_mapped: bool,
        /// The copy that last moved them went to the host.
        came_back: bool,
        /// That copy's line.
        last_moved: Option<Line>,
    },
    /// No kernel read any of it, and no byte of it was copied back.
    NeverRead {
        /// A kernel wrote to it.
        overwritten: bool,
    },
    /// The host already had these bytes.
    BackUnchanged {
        /// A kernel has written to it since it was last copied, so no directive is to blame.
        written: bool,
    },
}
