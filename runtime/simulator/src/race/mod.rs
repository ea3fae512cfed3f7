//! Finds conflicting accesses that no synchronisation orders.

mod order;
mod shadow;

pub use order::Order;
pub use shadow::Shadow;

/// Numbers the threads of a launch from 1, block after block in the order in which they run.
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
pub enum Action {
    Read,
    /// `__ldg`.
    ReadOnly,
    /// `__ldcg`, which bypasses the cache that a fence would have to invalidate.
    CoherentRead,
    AtomicRead(Scope),
    Write,
    /// A write that raced, but left the value as it was.
    RepeatedWrite,
    AtomicWrite(Scope),
}

impl Action {
    const ALL: [Self; 9] = [
        Self::Read,
        Self::ReadOnly,
        Self::CoherentRead,
        Self::AtomicRead(Scope::Block),
        Self::AtomicRead(Scope::Device),
        Self::Write,
        Self::RepeatedWrite,
        Self::AtomicWrite(Scope::Block),
        Self::AtomicWrite(Scope::Device),
    ];

    /// The position in [`Self::ALL`].
    fn code(self) -> u32 {
        match self {
            Self::Read => 0,
            Self::ReadOnly => 1,
            Self::CoherentRead => 2,
            Self::AtomicRead(scope) => 3 + scope as u32,
            Self::Write => 5,
            Self::RepeatedWrite => 6,
            Self::AtomicWrite(scope) => 7 + scope as u32,
        }
    }

    pub fn writes(self) -> bool {
        matches!(self, Self::Write | Self::RepeatedWrite | Self::AtomicWrite(_))
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::AtomicRead(scope) | Self::AtomicWrite(scope) => Some(scope),
            _ => None,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Read | Self::CoherentRead => "read",
            Self::ReadOnly => "read-only load",
            Self::AtomicRead(Scope::Device) => "atomic read",
            Self::AtomicRead(Scope::Block) => "block-scope atomic read",
            Self::Write | Self::RepeatedWrite => "write",
            Self::AtomicWrite(Scope::Device) => "atomic write",
            Self::AtomicWrite(Scope::Block) => "block-scope atomic write",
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
fn codes_are_positions() {
    assert!(Action::ALL.iter().map(|action| action.code()).eq(0..9));
}
