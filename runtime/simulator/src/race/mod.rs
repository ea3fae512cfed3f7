//! Finds conflicting accesses that no synchronisation orders.

mod order;
mod shadow;
mod storage;

pub use order::Order;
pub use shadow::{Cells, Shadow};

/// Numbers threads from 1, launch after launch, and block after block in the order in which they run.
pub type ThreadId = u32;

/// Counts the synchronising events of a launch.
pub type Time = u32;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum Scope {
    Block,
    Device,
}

/// What an access does. Volatile accesses count as atomic, as they do in PTX.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Action {
    Read,
    /// `__ldg`.
    ReadOnly,
    /// `__ldcg`, which bypasses the cache that a fence would have to invalidate.
    CoherentRead,
    BlockAtomicRead,
    AtomicRead,
    Write,
    /// A write that raced, but left the value as it was.
    RepeatedWrite,
    BlockAtomicWrite,
    AtomicWrite,
}

impl Action {
    const ALL: [Self; 9] = [
        Self::Read,
        Self::ReadOnly,
        Self::CoherentRead,
        Self::BlockAtomicRead,
        Self::AtomicRead,
        Self::Write,
        Self::RepeatedWrite,
        Self::BlockAtomicWrite,
        Self::AtomicWrite,
    ];

    pub fn atomic_read(scope: Scope) -> Self {
        if scope == Scope::Block { Self::BlockAtomicRead } else { Self::AtomicRead }
    }

    pub fn atomic_write(scope: Scope) -> Self {
        if scope == Scope::Block { Self::BlockAtomicWrite } else { Self::AtomicWrite }
    }

    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::Write | Self::RepeatedWrite | Self::BlockAtomicWrite | Self::AtomicWrite
        )
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::BlockAtomicRead | Self::BlockAtomicWrite => Some(Scope::Block),
            Self::AtomicRead | Self::AtomicWrite => Some(Scope::Device),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read | Self::CoherentRead => "read",
            Self::ReadOnly => "read-only load",
            Self::AtomicRead => "atomic read",
            Self::BlockAtomicRead => "block-scope atomic read",
            Self::Write | Self::RepeatedWrite => "write",
            Self::AtomicWrite => "atomic write",
            Self::BlockAtomicWrite => "block-scope atomic write",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    pub thread: ThreadId,
    pub time: Time,
    pub action: Action,
    /// The return address of its hook, as an offset in the library.
    pub site: u32,
}

#[test]
fn actions_are_listed_in_order() {
    assert!(Action::ALL.iter().map(|&action| action as u32).eq(0..9));
}
