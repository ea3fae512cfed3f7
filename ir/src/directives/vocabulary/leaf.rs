//! Every leaf directive: its name, what it applies to, its clauses, and how it combines.

use super::shape::Parentheses::{Never, Optional, Required};
use super::shape::*;
use super::{ClauseKind, Keyword, Standard, acc_shapes};
use crate::Language;

/// What a directive applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Association {
    /// It stands alone where a statement could.
    None,
    /// A structured block, or the statement of `atomic`, `dispatch` or `allocators`.
    Block,
    Loop,
    /// It is declarative or informational, and does nothing at run time.
    Declaration,
    /// It divides the block that it stands in: `section` and `scan`.
    Separating,
}

macro_rules! leaves {
    ($($standard:ident {
        $($leaf:ident $name:literal $association:ident [$($clause:ident)*];)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Deserialize, serde::Serialize)]
        pub enum Leaf {
            $($($leaf,)*)*
        }

        impl Leaf {
            $(pub(super) const $standard: &[Leaf] = &[$(Leaf::$leaf,)*];)*

            fn row(self) -> (&'static str, Association, &'static [ClauseKind]) {
                match self {
                    $($(Leaf::$leaf => {
                        ($name, Association::$association, &[$(ClauseKind::$clause),*])
                    })*)*
                }
            }
        }
    };
}

leaves! { OPENMP {
    Target "target" Block [
        Allocate Default Defaultmap Depend Device DeviceType Firstprivate HasDeviceAddr If
        InReduction IsDevicePtr Map Nowait Priority Private Replayable ThreadLimit UsesAllocators
    ];
    TargetData "target data" Block [
        Affinity Allocate Default Depend Detach Device Firstprivate If InReduction Map Mergeable
        Nogroup Nowait Priority Private Shared Transparent UseDeviceAddr UseDevicePtr
    ];
    TargetEnterData "target enter data" None [Depend Device If Map Nowait Priority Replayable];
    TargetExitData "target exit data" None [Depend Device If Map Nowait Priority Replayable];
    TargetUpdate "target update" None [Depend Device From If Nowait Priority Replayable To];
    Teams "teams" Block [
        Allocate Default Firstprivate If NumTeams Private Reduction Shared ThreadLimit
    ];
    Distribute "distribute" Loop [
        Allocate Collapse DistSchedule Firstprivate Induction Lastprivate Order Private
    ];
    Parallel "parallel" Block [
        Allocate Copyin Default Firstprivate If Message NumThreads Private ProcBind Reduction
        Safesync Severity Shared
    ];
    For "for" Loop [
        Allocate Collapse Firstprivate Induction Lastprivate Linear Nowait Order Ordered Private
        Reduction Schedule
    ];
    Simd "simd" Loop [
        Aligned Collapse If Induction Lastprivate Linear Nontemporal Order Private Reduction
        Safelen Simdlen
    ];
    Loop "loop" Loop [Bind Collapse Lastprivate Order Private Reduction];
    Sections "sections" Block [Allocate Firstprivate Lastprivate Nowait Private Reduction];
    Section "section" Separating [];
    Single "single" Block [Allocate Copyprivate Firstprivate Nowait Private];
    Workshare "workshare" Block [Nowait];
    Workdistribute "workdistribute" Block [];
    Scope "scope" Block [Allocate Firstprivate Nowait Private Reduction];
    Master "master" Block [];
    Masked "masked" Block [Filter];
    Critical "critical" Block [Hint];
    Barrier "barrier" None [];
    Atomic "atomic" Block [
        AcqRel Acquire Capture Compare Fail Hint Memscope Read Relaxed Release SeqCst Update Weak
        Write
    ];
    Flush "flush" None [AcqRel Acquire Memscope Relaxed Release SeqCst];
    Ordered "ordered" Block [Depend Doacross Simd Threads];
    Scan "scan" Separating [Exclusive Inclusive InitComplete];
    Task "task" Block [
        Affinity Allocate Default Depend Detach Final Firstprivate If InReduction Mergeable
        Priority Private Replayable Shared Threadset Transparent Untied
    ];
    Taskloop "taskloop" Loop [
        Allocate Collapse Default Final Firstprivate Grainsize If InReduction Induction Lastprivate
        Mergeable Nogroup NumTasks Priority Private Reduction Replayable Shared Threadset
        Transparent Untied
    ];
    TaskIteration "task iteration" None [Affinity Depend If];
    Taskwait "taskwait" None [Depend Nowait Replayable];
    Taskyield "taskyield" None [];
    Taskgroup "taskgroup" Block [Allocate TaskReduction];
    Taskgraph "taskgraph" Block [GraphId GraphReset If Nogroup];
    Cancel "cancel" None [For If Parallel Sections Taskgroup];
    CancellationPoint "cancellation point" None [For Parallel Sections Taskgroup];
    Tile "tile" Loop [Apply Sizes];
    Unroll "unroll" Loop [Apply Full Partial];
    Fuse "fuse" Loop [Apply Looprange];
    Interchange "interchange" Loop [Apply Permutation];
    Reverse "reverse" Loop [Apply];
    Split "split" Loop [Apply Counts];
    Stripe "stripe" Loop [Apply Sizes];
    Nothing "nothing" None [Apply];
    Assume "assume" Block [
        Absent Contains Holds NoOpenmp NoOpenmpConstructs NoOpenmpRoutines NoParallelism
    ];
    Assumes "assumes" Declaration [
        Absent Contains Holds NoOpenmp NoOpenmpConstructs NoOpenmpRoutines NoParallelism
    ];
    Error "error" None [At Message Severity];
    Allocate "allocate" Declaration [Align Allocator];
    Allocators "allocators" Block [Allocate];
    Depobj "depobj" None [Depend Destroy Init Update];
    Interop "interop" None [Depend Destroy Device Init Nowait Use];
    Dispatch "dispatch" Block [
        Depend Device HasDeviceAddr Interop IsDevicePtr Nocontext Novariants Nowait
    ];
    Metadirective "metadirective" None [Otherwise When];
    Requires "requires" Declaration [
        AtomicDefaultMemOrder DeviceSafesync DynamicAllocators ReverseOffload SelfMaps
        UnifiedAddress UnifiedSharedMemory
    ];
    Threadprivate "threadprivate" Declaration [];
    Groupprivate "groupprivate" Declaration [DeviceType];
    DeclareTarget "declare target" Declaration [DeviceType Enter Indirect Link Local To];
    DeclareMapper "declare mapper" Declaration [Map];
    DeclareReduction "declare reduction" Declaration [Combiner Initializer];
    DeclareInduction "declare induction" Declaration [Collector Inductor];
    DeclareVariant "declare variant" Declaration [AdjustArgs AppendArgs Match];
    DeclareSimd "declare simd" Declaration [Aligned Inbranch Linear Notinbranch Simdlen Uniform];
} OPENACC {
    AccParallel "parallel" Block [
        Async Wait NumGangs NumWorkers VectorLength AccDeviceType If AccSelf Reduction Copy AccCopyin
        Copyout Create NoCreate Present Deviceptr Attach Private Firstprivate Default
    ];
    AccSerial "serial" Block [
        Async Wait AccDeviceType If AccSelf Reduction Copy AccCopyin Copyout Create NoCreate Present
        Deviceptr Attach Private Firstprivate Default
    ];
    AccKernels "kernels" Block [
        Async Wait NumGangs NumWorkers VectorLength AccDeviceType If AccSelf Copy AccCopyin Copyout
        Create NoCreate Present Deviceptr Attach Default Private Reduction
    ];
    AccLoop "loop" Loop [
        Collapse Gang Worker Vector Seq Independent Auto Tile AccDeviceType Private Reduction
    ];
    AccData "data" Block [
        If Async Wait AccDeviceType Copy AccCopyin Copyout Create NoCreate Present Deviceptr Attach
        Default
    ];
    AccEnterData "enter data" None [If Async Wait AccCopyin Create Attach];
    AccExitData "exit data" None [If Async Wait Copyout Delete AccDetach Finalize];
    AccUpdate "update" None [Async Wait AccDeviceType If IfPresent Host AccDevice];
    AccHostData "host_data" Block [UseDevice If IfPresent];
    AccWait "wait" None [Async If];
    AccInit "init" None [AccDeviceType DeviceNum If];
    AccShutdown "shutdown" None [AccDeviceType DeviceNum If];
    AccSet "set" None [DefaultAsync DeviceNum AccDeviceType If];
    AccCache "cache" None [];
    AccAtomic "atomic" Block [Read Write Update Capture If];
    AccRoutine "routine" Declaration [Gang Worker Vector Seq AccBind AccDeviceType Nohost];
    AccDeclare "declare" Declaration [
        Copy AccCopyin Copyout Create Present Deviceptr DeviceResident Link
    ];
} }

/// What a device construct asks of the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Compute,
    /// Data stays on the device, or is known by its address there, while some host code runs.
    Data,
    Enter,
    Exit,
    Update,
    /// It moves no data: it waits for queues, or starts, chooses or stops a device.
    Control,
}

const NAME: &[Shape] = &[one(&[Form::Name])];
const OBJECT: &[Shape] = &[one(&[LOCATOR])];
const VARIANT: &[Shape] = &[one(&[VARIABLE]).before(&[Form::Name])];
const MAPPER: &[Shape] = &[Shape::new(Main::Whole(&Form::Declaration))
    .before(&[Form::Keywords(&[Keyword::Default]), Form::Name])];
const TYPES: Shape = list(&[Form::Type]).requiring(1).before(&[Form::Operator]);
const REDUCTION: &[Shape] = &[TYPES, TYPES.after(&[Form::Code])];

impl Leaf {
    /// Its words, separated by blanks.
    pub fn name(self, language: Language) -> &'static str {
        match (self, language) {
            (Leaf::For, Language::Fortran(_)) => "do",
            _ => self.row().0,
        }
    }

    pub fn standard(self) -> Standard {
        if self < Self::OPENACC[0] { Standard::OpenMp } else { Standard::OpenAcc }
    }

    pub fn exists_in(self, language: Language) -> bool {
        matches!(language, Language::Fortran(_))
            || !matches!(self, Leaf::Workshare | Leaf::Workdistribute | Leaf::Allocators)
    }

    pub fn association(self) -> Association {
        self.row().1
    }

    pub fn clauses(self) -> &'static [ClauseKind] {
        self.row().2
    }

    /// The arguments of the directive itself.
    pub fn parentheses(self) -> Parentheses {
        match self {
            Leaf::Critical | Leaf::DeclareSimd => Optional(NAME),
            Leaf::Flush | Leaf::Allocate => Optional(&[VARIABLES]),
            Leaf::Threadprivate | Leaf::Groupprivate => Required(&[VARIABLES]),
            Leaf::Depobj => Optional(OBJECT),
            Leaf::DeclareTarget => Optional(&[PARTS]),
            Leaf::DeclareMapper => Required(MAPPER),
            Leaf::DeclareReduction => Required(REDUCTION),
            Leaf::DeclareInduction => Required(&[TYPES]),
            Leaf::DeclareVariant => Optional(VARIANT),
            Leaf::AccRoutine => Optional(acc_shapes::PROCEDURES),
            Leaf::AccWait => Optional(acc_shapes::QUEUES),
            Leaf::AccCache => Required(acc_shapes::READ_PARTS),
            _ => Never,
        }
    }

    /// Groups of clauses, from each of which it needs at least one.
    pub fn required_clauses(self) -> &'static [&'static [ClauseKind]] {
        use ClauseKind::*;
        match self {
            Leaf::TargetData => &[&[Map, UseDevicePtr, UseDeviceAddr]],
            Leaf::TargetEnterData | Leaf::TargetExitData | Leaf::DeclareMapper => &[&[Map]],
            Leaf::TargetUpdate => &[&[To, From]],
            Leaf::Scan => &[&[Inclusive, Exclusive, InitComplete]],
            Leaf::TaskIteration => &[&[Affinity, Depend]],
            Leaf::Cancel | Leaf::CancellationPoint => &[&[Parallel, For, Sections, Taskgroup]],
            Leaf::Tile | Leaf::Stripe => &[&[Sizes]],
            Leaf::Split => &[&[Counts]],
            Leaf::Depobj => &[&[Depend, Destroy, Init, Update]],
            Leaf::Interop => &[&[Init, Use, Destroy]],
            Leaf::DeclareInduction => &[&[Inductor], &[Collector]],
            Leaf::DeclareVariant => &[&[Match]],
            _ => &[],
        }
    }

    /// Whether it has a form with `begin`.
    pub fn has_begin(self) -> bool {
        use Leaf::*;
        matches!(self, DeclareTarget | DeclareVariant | Assumes | Metadirective)
    }

    pub fn operation(self) -> Option<Operation> {
        use Leaf::*;
        Some(match self {
            Target | AccParallel | AccSerial | AccKernels => Operation::Compute,
            TargetData | AccData | AccHostData => Operation::Data,
            TargetEnterData | AccEnterData => Operation::Enter,
            TargetExitData | AccExitData => Operation::Exit,
            TargetUpdate | AccUpdate => Operation::Update,
            AccWait | AccInit | AccShutdown | AccSet => Operation::Control,
            _ => return None,
        })
    }

    /// Whether the host turns to a device for it.
    pub fn is_device_construct(self) -> bool {
        self.operation().is_some()
    }

    /// Whether it runs its code on a device.
    pub fn computes(self) -> bool {
        self.operation() == Some(Operation::Compute)
    }

    /// Whether its loop may go to any level of the device, or to none.
    pub fn is_free_loop(self) -> bool {
        matches!(self, Leaf::Loop | Leaf::AccLoop)
    }

    pub fn transforms_loops(self) -> bool {
        use Leaf::*;
        matches!(self, Tile | Unroll | Fuse | Interchange | Reverse | Split | Stripe)
    }
}

/// Whether a single leaf takes a clause.
pub fn accepts(leaf: Leaf, clause: ClauseKind) -> bool {
    leaf.clauses().contains(&clause)
}

/// The leaves that may follow `leaves` in the name of a compound directive.
pub fn followers(standard: Standard, leaves: &[Leaf]) -> impl Iterator<Item = Leaf> {
    use Leaf::*;
    let candidates: &[Leaf] = match leaves {
        [] => standard.leaves(),
        [AccParallel | AccSerial | AccKernels] => &[AccLoop],
        [.., Distribute, Parallel] => &[For],
        [.., Distribute] => &[Parallel, Simd],
        [.., For | Taskloop] => &[Simd],
        [.., Target] => &[Teams, Parallel, Simd, Loop, Task, Taskloop],
        [.., TargetData | Task] => &[Parallel, Simd, Loop],
        [.., Teams] => &[Distribute, Loop, Workdistribute, Parallel],
        [.., Parallel] => &[
            For, Loop, Sections, Workshare, Scope, Single, Masked, Master, Simd, Task, Taskloop,
            Target,
        ],
        [.., Masked | Single] => &[Task, Taskloop, Parallel, Simd, Loop, Target],
        [.., Master] => &[Taskloop],
        _ => &[],
    };
    candidates.iter().copied().filter(|leaf| !leaves.contains(leaf))
}

/// Whether `leaves` is the whole name of a directive.
pub fn is_directive_name(leaves: &[Leaf]) -> bool {
    !matches!(leaves, [] | [.., Leaf::Distribute, Leaf::Parallel])
        && (0..leaves.len())
            .all(|at| followers(leaves[0].standard(), &leaves[..at]).any(|leaf| leaf == leaves[at]))
}
