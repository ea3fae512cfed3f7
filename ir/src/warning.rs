//! The warnings, by the names under which users allow and deny them.
//!
//! A name is stable once it is released. `docs/warnings.md` has a row for each.

use serde::{Deserialize, Serialize};

use crate::Code;

macro_rules! warnings {
    ($($warning:ident $name:literal $code:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
        pub enum Warning {
            $($warning,)*
        }

        impl Warning {
            pub const ALL: &[Self] = &[$(Self::$warning,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$warning => $name,)*
                }
            }

            pub fn code(self) -> Code {
                match self {
                    $(Self::$warning => Code::$code,)*
                }
            }
        }
    };
}

warnings! {
    ConcurrentInPure "concurrent-in-pure" Trap;
    ConcurrentOnHost "concurrent-on-host" Trap;
    HiddenOpenMpMacro "hidden-openmp-macro" Trap;
    HostOnlyTarget "host-only-target" Trap;
    IgnoredCuf "ignored-cuf" Trap;
    IgnoredOpenAcc "ignored-openacc" Trap;
    LargeGlobal "large-global" Trap;
    LoopOnHost "loop-on-host" Trap;
    LostDeviceCopy "lost-device-copy" Trap;
    LostResult "lost-result" Trap;
    MappedAllocation "mapped-allocation" Trap;
    MapCopiesNothing "map-copies-nothing" Trap;
    MisspeltDirective "misspelt-directive" Trap;
    NominalExtent "nominal-extent" Trap;
    NotPreprocessed "not-preprocessed" Trap;
    StrayEnd "stray-end" Trap;
    VariableUnit "variable-unit" Trap;

    CarriedValue "carried-value" Slow;
    DeviceHeap "device-heap" Slow;
    OneTeam "one-team" Slow;
    OneThread "one-thread" Slow;
    ScatteredAccess "scattered-access" Slow;

    RepeatedItem "repeated-item" Clause;
    UnlistedVariable "unlisted-variable" Clause;
    MissingInclude "missing-include" Undeclared;
    PreprocessorWarning "preprocessor-warning" Syntax;
    UnparsedHostCode "unparsed-host-code" Syntax;
    UnrecordedLaunch "unrecorded-launch" Tuned;
    UnusedTunedKernel "unused-tuned-kernel" Tuned;
}
