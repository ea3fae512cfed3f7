//! The constants. Their values are part of programs that are already translated.

use crate::{PREFIX, Users};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    capitals: &'static str,
    pub(crate) value: u32,
    pub(crate) comment: &'static str,
}

impl Constant {
    /// Its name in C, such as `REX_TO`.
    pub fn c(self) -> String {
        PREFIX.to_uppercase() + self.capitals
    }

    /// Its name in Fortran, without the prefix.
    pub fn word(self) -> String {
        self.capitals.to_lowercase()
    }
}

pub(crate) struct Group {
    pub comment: &'static str,
    pub users: Users,
    pub constants: &'static [Constant],
}

macro_rules! constants {
    ($(
        $(#[doc = $about:literal])*
        $group:ident for $users:ident {
            $($(#[doc = $comment:literal])* $name:ident = $value:literal,)*
        }
    )*) => {
        $(
            $(#[doc = $about])*
            pub mod $group {
                $($(#[doc = $comment])* pub const $name: u32 = $value;)*

                pub(crate) const ALL: &[super::Constant] = &[$(super::named::$group::$name),*];
            }
        )*

        /// The same constants, for code that prints their names.
        pub mod named {$(
            pub mod $group {$(
                pub const $name: crate::Constant = crate::Constant {
                    capitals: stringify!($name),
                    value: $value,
                    comment: concat!($($comment),*),
                };
            )*}
        )*}

        pub(crate) const GROUPS: &[Group] = &[$(Group {
            comment: concat!($($about, "\n"),*),
            users: Users::$users,
            constants: $group::ALL,
        }),*];
    };
}

constants! {
    /// The standards. In OpenACC, regions hold structured references, and attachments are counted.
    standard for Both {
        OPENMP = 0,
        OPENACC = 1,
    }

    /// What a directive may do with devices.
    control for Both {
        /// no more than come after other queues
        SYNCHRONIZE = 0,
        START = 1,
        SHUT_DOWN = 2,
        /// makes one the thread's current device
        SELECT = 3,
    }

    /// The kinds of dependence.
    dependence for Both {
        IN = 0,
        INOUT = 1,
        MUTEXINOUTSET = 2,
        INOUTSET = 3,
        ALL_MEMORY = 4,
        /// a depend object of GCC's or gfortran's
        GNU_DEPOBJ = 5,
        /// one of clang's or flang's
        LLVM_DEPOBJ = 6,
    }

    /// Map types, and what may be added to them. An item is reached if another overlaps it, or a
    /// pointer that is translated leads into it.
    flag for Both {
        /// also release
        ALLOC = 0,
        TO = 1,
        FROM = 2,
        TOFROM = 3,
        DELETE = 4,
        ALWAYS = 8,
        CLOSE = 16,
        PRESENT = 32,
        IMPLICIT = 64,
        /// shares an allocation with the other members of its base
        MEMBER = 128,
        /// the kernel does not write it
        UNWRITTEN = 256,
        /// its allocation may hold pointers or descriptors
        POINTERS = 512,
        /// is not mapped, but gives the components of a private copy
        PRIVATE = 1024,
        /// for a component: each thread may copy it to the heap
        COPIED = 2048,
        /// is mapped only if it is reached
        IF_REACHED = 4096,
        /// is copied back only if it is reached
        BACK_IF_REACHED = 8192,
        /// is not copied back into read-only memory
        BACK_IF_WRITABLE = 16384,
        /// the kernel gets one thread if it is reached
        ALONE_IF_REACHED = 32768,
        /// the kernel does not write it through its pointer, which is translated
        READ_THROUGH = 65536,
        /// is left alone if it is absent
        IF_PRESENT = 0x20000,
        /// new device storage for it is filled with zeros
        ZERO = 0x40000,
        /// is only looked up, for its presence or as a pointer's target
        UNCOUNTED = 0x80000,
        /// counts a structured reference, also outside a region
        STRUCTURED = 0x100000,
        /// what is attached to it leads to its device copy on the host, until the region ends
        LENT = 0x200000,
    }

    /// What a procedure claims that the host will do with an array.
    claim for Both {
        /// anything
        RELEASED = 0,
        /// the same, and it does not need the present value
        DISCARDED = 1,
        ONLY_READ = 2,
        UNTOUCHED = 3,
    }

    /// The kinds of component. The flags for unwritten, pointers and copied may be added.
    component for Both {
        /// records that lie in their owner
        EMBEDDED = 0,
        /// mapped with its owner
        ALLOCATABLE = 1,
        /// a descriptor, attached if its target is present
        POINTER = 2,
        /// a descriptor whose target is mapped implicitly, in both directions
        TARGET = 3,
        /// attached if its target is present, or else copied like any value
        PLAIN_POINTER = 4,
        /// bytes of the host's that no copy back changes, like a descriptor
        KEPT = 5,
        /// an earlier record's components; the offset is the first's index
        AGAIN = 6,
        /// allocatable, attached if its data is present, and followed
        SHALLOW = 7,
        /// the same records, if their type is the target whose index is the offset
        EXTENSION = 8,
        /// may be added: its descriptor gives the type of its records
        POLYMORPHIC = 32,
        /// may be added: the kernel chooses by that type
        DISPATCHED = 64,
    }

    /// Whose descriptors a variable has. It is added to a component's kind.
    layout for Fortran {
        GFORTRAN = 0,
        FLANG = 16,
    }

    /// The ways to pass a kernel parameter.
    way for Both {
        /// its bytes, now
        VALUE = 0,
        /// its bytes, once the dependences are met
        CURRENT_VALUE = 1,
        /// the address as it is
        ADDRESS = 2,
        /// the address of its device copy, or unchanged if there is none
        MAPPED = 3,
        /// the same for the address that it holds
        MAPPED_POINTER = 4,
        /// the address of its device copy, or null
        PRESENT_COPY = 5,
        /// the address of a private device copy
        COPY = 6,
        /// no parameter: makes room in the scratch memory for a reduction item
        PARTIAL = 7,
        SCRATCH = 8,
        DEVICE_NUMBER = 9,
        /// the iteration that a grid starts at, where the loops take several
        ORIGIN_X = 10,
        ORIGIN_Y = 11,
        ORIGIN_Z = 12,
        /// the bytes of stack that each thread may take for private arrays
        ROOM = 13,
        /// as mapped, for the value of a pointer
        TRANSLATED = 14,
        /// as value, for one that may be or hold an address
        POINTER_VALUE = 15,
        /// as partial, for a scan, and for sums that are collected in bins
        PARTIAL_SCAN = 20,
        PARTIAL_FLOATS = 21,
        PARTIAL_DOUBLES = 22,
        /// whether this launch only ends the large sums of the one before
        ENDING = 23,
        /// no parameter: the first kernel of a pair covers its loops if this has no device copy yet
        COUNTED = 24,
        /// makes a device copy that the region's stages share
        HOLD = 32,
        /// the same, with no first value
        HOLD_BLANK = 33,
        /// the same for a pointer, which then leads to the device copy of its target
        HOLD_POINTER = 34,
        /// no parameter: the host wants to read it to choose among the region's stages
        CONSULT = 35,
        /// no parameter: the stages only reduce into it, or use it on one thread
        RESULT = 36,
    }

    /// Added to a way, for what the first kernel of a pair assumes of the variable's data.
    assumed for Both {
        COMPACT = 256,
        /// it is apart from all that is passed as written
        READ_APART = 512,
        /// it is apart from all else that is passed as read or written
        WRITTEN_APART = 1024,
        /// for those two: the kernel stays within the elements that the argument describes
        BOUNDED = 2048,
    }

    /// The axes of a grid.
    axis for Both {
        X = 0,
        Y = 1,
        Z = 2,
    }

    /// The runtime takes only images of its own version.
    version for Image {
        IMAGE_VERSION = 4,
    }

    /// What an image requires.
    requirement for Image {
        UNIFIED_SHARED_MEMORY = 1,
        /// libomptarget drives the GPU, in place of the direct engine
        LIBOMPTARGET = 2,
        /// no construct leaves its work queued
        ALWAYS_WAITS = 4,
        /// a construct has a `device` clause
        NAMES_DEVICES = 8,
    }

    /// The traits of a kernel.
    traits for Image {
        SPMD = 1,
        ONE_TEAM = 2,
        ONE_THREAD = 4,
        ITERATION_PER_TEAM = 8,
        ALLOCATES = 16,
        COVERS = 32,
        /// it takes a window for each axis, after its parameters
        WINDOWS = 64,
        /// each thread stands for a team
        THREADS_ARE_TEAMS = 128,
        /// all its threads stand for those of one team
        GRID_IS_TEAM = 256,
        /// it may change a pointer or a descriptor in device memory
        REPOINTS = 512,
        /// it gets one thread if its parameters overlap
        ALONE_UNLESS_APART = 0x8000,
        /// each iteration along y and z has a row of threads along x, for its inner loops
        ROWS = 0x10000,
        /// the threads of a row wait for each other
        ROWS_TOGETHER = 0x20000,
        /// neighbouring rows use neighbouring elements
        ROWS_ADJACENT = 0x40000,
        /// a row has one thread, unless the launch finds the kernel's data apart
        ROWS_CHECKED = 0x80000,
    }
}
