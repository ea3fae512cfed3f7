//! Every clause: its name, whether it may be repeated, and the shape of its arguments.

use super::shape::Form::{Call, Keywords, Selectors};
use super::shape::Parentheses::{Never, Optional, Required};
use super::shape::*;
use super::{Keyword as K, Leaf, Standard, TraitSet, acc_shapes as acc};
use crate::Language;

enum Repeat {
    Once,
    Many,
}

macro_rules! clauses {
    ($($standard:ident {
        $($clause:ident $name:literal $repeat:ident $parentheses:expr;)*
    })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum ClauseKind {
            $($($clause,)*)*
        }

        impl ClauseKind {
            $(pub(super) const $standard: &[ClauseKind] = &[$(ClauseKind::$clause,)*];)*

            fn row(self) -> (&'static str, Repeat, Parentheses) {
                match self {
                    $($(ClauseKind::$clause => const { ($name, Repeat::$repeat, $parentheses) },)*)*
                }
            }
        }
    };
}

clauses! { OPENMP {
    // The device data environment.
    Map "map" Many Required(&[MAP]);
    To "to" Many Required(&[MOTION]);
    From "from" Many Required(&[MOTION]);
    Enter "enter" Many Required(&[PARTS.before(&[Keywords(&[K::Automap])])]);
    Link "link" Many Required(&[PARTS]);
    Local "local" Many Required(&[VARIABLES]);
    Indirect "indirect" Once FLAG;
    DeviceType "device_type" Once Required(&[one(&[Keywords(&[K::Host, K::Nohost, K::Any])])]);
    Device "device" Once Required(&[VALUE.before(&[Keywords(&[K::Ancestor, K::DeviceNum])])]);
    Defaultmap "defaultmap" Many Required(&[one(&[MAP_BEHAVIOR]).after(&[CATEGORY])]);
    IsDevicePtr "is_device_ptr" Many Required(&[VARIABLES]);
    HasDeviceAddr "has_device_addr" Many Required(&[PARTS]);
    UseDevicePtr "use_device_ptr" Many Required(&[VARIABLES]);
    UseDeviceAddr "use_device_addr" Many Required(&[PARTS]);

    // Data sharing.
    Private "private" Many Required(&[VARIABLES]);
    Firstprivate "firstprivate" Many Required(&[VARIABLES.before(&[Keywords(&[K::Saved])])]);
    Lastprivate "lastprivate" Many Required(&[VARIABLES.before(&[Keywords(&[K::Conditional])])]);
    Shared "shared" Many Required(&[VARIABLES]);
    Default "default" Many Required(&[one(&[SHARING]).after(&[CATEGORY])]);
    Linear "linear" Many Required(&[LINEAR]);
    Reduction "reduction" Many Required(&[REDUCTION]);
    InReduction "in_reduction" Many Required(&[TASK_REDUCTION]);
    TaskReduction "task_reduction" Many Required(&[TASK_REDUCTION]);
    Induction "induction" Many Required(&[INDUCTION]);
    Inclusive "inclusive" Once Required(&[PARTS]);
    Exclusive "exclusive" Once Required(&[PARTS]);
    InitComplete "init_complete" Once FLAG;
    Copyin "copyin" Many Required(&[VARIABLES]);
    Copyprivate "copyprivate" Many Required(&[VARIABLES]);

    // Parallelism and loops.
    If "if" Once Required(&[VALUE]);
    Nowait "nowait" Once FLAG;
    NumTeams "num_teams" Once Required(&[VALUE.before(&[Form::Value])]);
    ThreadLimit "thread_limit" Once Required(&[VALUE]);
    NumThreads "num_threads" Once Required(&[VALUES.before(&[STRICT])]);
    ProcBind "proc_bind" Once Required(&[one(&[AFFINITY_POLICY])]);
    Safesync "safesync" Once Optional(&[VALUE]);
    Filter "filter" Once Required(&[VALUE]);
    Collapse "collapse" Once Required(&[VALUE]);
    Ordered "ordered" Once Optional(&[VALUE]);
    Order "order" Once Required(&[ORDER]);
    Bind "bind" Once Required(&[one(&[Keywords(&[K::Teams, K::Parallel, K::Thread])])]);
    Schedule "schedule" Once Required(&[SCHEDULE]);
    DistSchedule "dist_schedule" Once Required(&[chunked(&[Keywords(&[K::Static])])]);
    Safelen "safelen" Once Required(&[VALUE]);
    Simdlen "simdlen" Once Required(&[VALUE]);
    Aligned "aligned" Many Required(&[VARIABLES.after(&[Form::Value])]);
    Nontemporal "nontemporal" Many Required(&[VARIABLES]);
    Uniform "uniform" Many Required(&[VARIABLES]);
    Inbranch "inbranch" Once FLAG;
    Notinbranch "notinbranch" Once FLAG;

    // Loop transformations.
    Sizes "sizes" Once Required(&[VALUES]);
    Full "full" Once FLAG;
    Partial "partial" Once Optional(&[VALUE]);
    Permutation "permutation" Once Required(&[VALUES]);
    Counts "counts" Once Required(&[list(&[Keywords(&[K::OmpFill]), Form::Value])]);
    Looprange "looprange" Once Required(&[VALUES]);
    Apply "apply" Many Required(&[APPLY]);

    // Memory management.
    Allocate "allocate" Many Required(&[ALLOCATE]);
    Allocator "allocator" Once Required(&[VALUE]);
    Align "align" Once Required(&[VALUE]);
    UsesAllocators "uses_allocators" Many Required(&[USES_ALLOCATORS]);

    // Synchronisation.
    Hint "hint" Once Required(&[VALUE]);
    Read "read" Once FLAG;
    Write "write" Once FLAG;
    Update "update" Once FLAG;
    Capture "capture" Once FLAG;
    Compare "compare" Once FLAG;
    Fail "fail" Once Required(&[one(&[Keywords(&[K::SeqCst, K::Acquire, K::Relaxed])])]);
    Weak "weak" Once FLAG;
    SeqCst "seq_cst" Once FLAG;
    AcqRel "acq_rel" Once FLAG;
    Acquire "acquire" Once FLAG;
    Release "release" Once FLAG;
    Relaxed "relaxed" Once FLAG;
    Memscope "memscope" Once Required(&[one(&[Form::Name])]);
    Threads "threads" Once FLAG;
    Simd "simd" Once FLAG;
    Depend "depend" Many Required(&[DEPEND, SINK, one(&[SOURCE])]);
    Doacross "doacross" Many Required(&[SINK, DOACROSS_SOURCE]);

    // What `cancel` and `cancellation point` refer to.
    Parallel "parallel" Once Never;
    For "for" Once Never;
    Sections "sections" Once Never;
    Taskgroup "taskgroup" Once Never;

    // Tasks.
    Grainsize "grainsize" Once Required(&[VALUE.before(&[STRICT])]);
    NumTasks "num_tasks" Once Required(&[VALUE.before(&[STRICT])]);
    Nogroup "nogroup" Once FLAG;
    Untied "untied" Once FLAG;
    Mergeable "mergeable" Once FLAG;
    Final "final" Once Required(&[VALUE]);
    Priority "priority" Once Required(&[VALUE]);
    Detach "detach" Once Required(&[one(&[VARIABLE])]);
    Affinity "affinity" Many Required(&[LOCATORS.before(&[ITERATOR])]);
    Threadset "threadset" Once Required(&[one(&[Keywords(&[K::OmpPool, K::OmpTeam])])]);
    Transparent "transparent" Once Optional(&[VALUE]);
    Replayable "replayable" Once FLAG;
    GraphId "graph_id" Once Required(&[VALUE]);
    GraphReset "graph_reset" Once FLAG;

    // Depend objects and interoperability.
    Init "init" Many Required(&[INTEROP_INIT]);
    Use "use" Many Required(&[one(&[LOCATOR])]);
    Destroy "destroy" Many Optional(&[one(&[LOCATOR])]);

    // Variants.
    When "when" Many Required(&[VARIANT.before(SELECTORS)]);
    Otherwise "otherwise" Once Required(&[VARIANT]);
    Match "match" Once Required(&[list(SELECTORS)]);
    AdjustArgs "adjust_args" Many Required(&[ADJUST_ARGS, ADJUST_ARGS.after(&[Form::Code])]);
    AppendArgs "append_args" Once Required(&[list(&[Call(K::Interop, Main::List(INTEROP_TYPES))])]);
    Interop "interop" Once Required(&[LOCATORS]);
    Novariants "novariants" Once Required(&[VALUE]);
    Nocontext "nocontext" Once Required(&[VALUE]);

    // User-defined reductions and inductions.
    Combiner "combiner" Once Required(&[CODE]);
    Initializer "initializer" Once Required(&[CODE]);
    Inductor "inductor" Once Required(&[CODE]);
    Collector "collector" Once Required(&[CODE]);

    // Requirements, assumptions and errors.
    UnifiedSharedMemory "unified_shared_memory" Once FLAG;
    UnifiedAddress "unified_address" Once FLAG;
    ReverseOffload "reverse_offload" Once FLAG;
    DynamicAllocators "dynamic_allocators" Once FLAG;
    SelfMaps "self_maps" Once FLAG;
    DeviceSafesync "device_safesync" Once FLAG;
    AtomicDefaultMemOrder "atomic_default_mem_order" Once Required(&[one(&[MEMORY_ORDER])]);
    Absent "absent" Many Required(&[list(&[Form::DirectiveName])]);
    Contains "contains" Many Required(&[list(&[Form::DirectiveName])]);
    Holds "holds" Many Required(&[VALUE]);
    NoOpenmp "no_openmp" Once FLAG;
    NoOpenmpConstructs "no_openmp_constructs" Once FLAG;
    NoOpenmpRoutines "no_openmp_routines" Once FLAG;
    NoParallelism "no_parallelism" Once FLAG;
    At "at" Once Required(&[one(&[Keywords(&[K::Compilation, K::Execution])])]);
    Severity "severity" Once Required(&[one(&[Keywords(&[K::Fatal, K::Warning])])]);
    Message "message" Once Required(&[VALUE]);
} OPENACC {
    // Data.
    Copy "copy" Many Required(&[PARTS]);
    AccCopyin "copyin" Many Required(acc::READ_PARTS);
    Copyout "copyout" Many Required(acc::ZEROED_PARTS);
    Create "create" Many Required(acc::ZEROED_PARTS);
    NoCreate "no_create" Many Required(&[PARTS]);
    Present "present" Many Required(&[PARTS]);
    Delete "delete" Many Required(&[PARTS]);
    Deviceptr "deviceptr" Many Required(&[PARTS]);
    DeviceResident "device_resident" Many Required(&[PARTS]);
    Attach "attach" Many Required(&[PARTS]);
    AccDetach "detach" Many Required(&[PARTS]);
    Host "host" Many Required(&[PARTS]);
    AccDevice "device" Many Required(&[PARTS]);
    UseDevice "use_device" Many Required(&[PARTS]);
    Finalize "finalize" Once Never;
    IfPresent "if_present" Once Never;

    // Queues and devices.
    Async "async" Once Optional(&[VALUE]);
    Wait "wait" Many Optional(acc::QUEUES);
    DefaultAsync "default_async" Once Required(&[VALUE]);
    DeviceNum "device_num" Once Required(&[VALUE]);
    AccDeviceType "device_type" Many Required(acc::DEVICE_TYPES);
    AccSelf "self" Once Optional(&[VALUE]);

    // Parallelism and loops.
    NumGangs "num_gangs" Once Required(&[VALUES]);
    NumWorkers "num_workers" Once Required(&[VALUE]);
    VectorLength "vector_length" Once Required(&[VALUE]);
    Gang "gang" Once Optional(acc::GANG);
    Worker "worker" Once Optional(acc::WORKER);
    Vector "vector" Once Optional(acc::VECTOR);
    Seq "seq" Once Never;
    Independent "independent" Once Never;
    Auto "auto" Once Never;
    Tile "tile" Once Required(acc::TILE);

    // Procedures.
    AccBind "bind" Once Required(acc::BIND);
    Nohost "nohost" Once Never;
} }

/// Since OpenMP 6.0 a clause that is a bare word may have a condition.
const FLAG: Parentheses = Optional(&[VALUE]);

const STRICT: Form = Keywords(&[K::Strict]);
const SOURCE: Form = Keywords(&[K::Source]);
const ITERATOR: Form = Call(K::Iterator, Main::List(&[Form::Iterator]));
const MAPPER: Form = Call(K::Mapper, Main::One(&[Keywords(&[K::Default]), Form::Name]));
const STEP: Form = Call(K::Step, VALUE.main);
const CATEGORY: Form = Keywords(&[K::Scalar, K::Aggregate, K::Pointer, K::Allocatable, K::All]);
const SHARING: Form = Keywords(&[K::Shared, K::None, K::Private, K::Firstprivate]);
const AFFINITY_POLICY: Form = Keywords(&[K::Primary, K::Master, K::Close, K::Spread]);
const MEMORY_ORDER: Form = Keywords(&[K::SeqCst, K::AcqRel, K::Acquire, K::Release, K::Relaxed]);
const DEPENDENCE: Form =
    Keywords(&[K::In, K::Out, K::Inout, K::Mutexinoutset, K::Inoutset, K::Depobj]);

const MAP_BEHAVIOR: Form = Keywords(&[
    K::Alloc,
    K::Storage,
    K::To,
    K::From,
    K::Tofrom,
    K::Firstprivate,
    K::Private,
    K::None,
    K::Default,
    K::Present,
    K::SelfMap,
]);

const MAP: Shape = LOCATORS.with_optional_commas().before(&[
    Keywords(&[K::Always]),
    Keywords(&[K::Close]),
    Keywords(&[K::Present]),
    Keywords(&[K::SelfMap]),
    Keywords(&[K::RefPtr, K::RefPtee, K::RefPtrPtee]),
    Call(K::Attach, Main::One(&[Form::Name])),
    MAPPER,
    ITERATOR,
    Keywords(&[K::Delete]),
    Keywords(&[K::To, K::From, K::Tofrom, K::Alloc, K::Release, K::Storage]),
]);

const MOTION: Shape =
    LOCATORS.with_optional_commas().before(&[Keywords(&[K::Present]), MAPPER, ITERATOR]);

const LINEAR: Shape = list(&[
    Call(K::Val, VARIABLES.main),
    Call(K::Ref, VARIABLES.main),
    Call(K::Uval, VARIABLES.main),
    VARIABLE,
])
.after(&[Keywords(&[K::Val, K::Ref, K::Uval]), STEP, Form::Value]);

const REDUCTION: Shape = PARTS.requiring(1).before(&[
    Keywords(&[K::Inscan, K::Task, K::Default]),
    Call(K::Original, CODE.main),
    Form::Operator,
]);

const TASK_REDUCTION: Shape = PARTS.requiring(1).before(&[Form::Operator]);

const INDUCTION: Shape =
    PARTS.requiring(2).before(&[Keywords(&[K::Strict, K::Relaxed]), STEP, Form::Operator]);

const ORDER: Shape =
    one(&[Keywords(&[K::Concurrent])]).before(&[Keywords(&[K::Reproducible, K::Unconstrained])]);

const fn chunked(kinds: &'static [Form]) -> Shape {
    Shape::new(Main::Pair(kinds, &[Form::Value]))
}

const SCHEDULE: Shape =
    chunked(&[Keywords(&[K::Static, K::Dynamic, K::Guided, K::Auto, K::Runtime])])
        .before(&[Keywords(&[K::Monotonic, K::Nonmonotonic]), Keywords(&[K::Simd])]);

const APPLY: Shape = list(&[Form::Directive]).before(&[
    Keywords(&[
        K::Fused,
        K::Grid,
        K::Identity,
        K::Interchanged,
        K::Intratile,
        K::Offsets,
        K::Reversed,
        K::Split,
        K::Unrolled,
    ]),
    Call(K::Grid, VALUES.main),
    Call(K::Interchanged, VALUES.main),
    Call(K::Intratile, VALUES.main),
    Call(K::Offsets, VALUES.main),
    Call(K::Split, VALUES.main),
]);

const ALLOCATE: Shape =
    PARTS.before(&[Call(K::Allocator, VALUE.main), Call(K::Align, VALUE.main), Form::Value]);

const USES_ALLOCATORS: Shape = list(&[Form::AllocatorWithTraits, Form::Value])
    .before(&[Call(K::Memspace, VALUE.main), Call(K::Traits, VALUE.main)]);

const DEPEND: Shape =
    list(&[Keywords(&[K::OmpAllMemory]), LOCATOR]).requiring(1).before(&[ITERATOR, DEPENDENCE]);

const SINK: Shape = VALUES.requiring(1).before(&[Keywords(&[K::Sink])]);

const DOACROSS_SOURCE: Shape =
    one(&[Keywords(&[K::OmpCurIteration])]).or_empty().requiring(1).before(&[SOURCE]);

const INTEROP_TYPES: &[Form] =
    &[Call(K::PreferType, CODE.main), Keywords(&[K::Target]), Keywords(&[K::Targetsync])];

const INTEROP_INIT: Shape = one(&[LOCATOR]).before(INTEROP_TYPES);

const DEPOBJ_INIT: Shape = one(&[LOCATOR]).before(&[
    Call(K::In, Main::One(&[LOCATOR])),
    Call(K::Out, Main::One(&[LOCATOR])),
    Call(K::Inout, Main::One(&[LOCATOR])),
    Call(K::Mutexinoutset, Main::One(&[LOCATOR])),
    Call(K::Inoutset, Main::One(&[LOCATOR])),
]);

const DEPOBJ_UPDATE: &[Shape] =
    &[one(&[DEPENDENCE]), one(&[LOCATOR]).requiring(1).before(&[DEPENDENCE])];

const VARIANT: Shape = Shape::new(Main::Whole(&Form::Directive)).or_empty();

const SELECTORS: &[Form] = &[
    Selectors(TraitSet::Construct),
    Selectors(TraitSet::Device),
    Selectors(TraitSet::TargetDevice),
    Selectors(TraitSet::Implementation),
    Selectors(TraitSet::User),
];

const ADJUST_ARGS: Shape = list(&[Form::Name, Form::Code]).requiring(1).before(&[Keywords(&[
    K::Nothing,
    K::NeedDevicePtr,
    K::NeedDeviceAddr,
])]);

impl ClauseKind {
    /// OpenMP's clauses that OpenACC has too, with the same meaning.
    pub(super) const SHARED: &[Self] = {
        use ClauseKind::*;
        &[
            Private,
            Firstprivate,
            Reduction,
            Collapse,
            If,
            Default,
            Link,
            Read,
            Write,
            Update,
            Capture,
        ]
    };

    /// Its other names, which are not printed.
    pub fn aliases(self) -> &'static [&'static str] {
        match self {
            ClauseKind::Copy => &["pcopy", "present_or_copy"],
            ClauseKind::AccCopyin => &["pcopyin", "present_or_copyin"],
            ClauseKind::Copyout => &["pcopyout", "present_or_copyout"],
            ClauseKind::Create => &["pcreate", "present_or_create"],
            ClauseKind::AccDeviceType => &["dtype"],
            ClauseKind::Host => &["self"],
            _ => &[],
        }
    }

    pub fn spellings(self, language: Language) -> impl Iterator<Item = &'static str> {
        std::iter::once(self.name(language)).chain(self.aliases().iter().copied())
    }

    pub fn name(self, language: Language) -> &'static str {
        match (self, language) {
            (ClauseKind::For, Language::Fortran(_)) => "do",
            _ => self.row().0,
        }
    }

    /// Whether it may apply to a leaf only once.
    pub fn is_unique(self) -> bool {
        matches!(self.row().1, Repeat::Once)
    }

    /// Its arguments on a directive that begins with `leaf`.
    pub fn parentheses(self, leaf: Leaf) -> Parentheses {
        match (self, leaf) {
            (ClauseKind::Update, Leaf::Depobj) => Required(DEPOBJ_UPDATE),
            (ClauseKind::Init, Leaf::Depobj) => Required(&[DEPOBJ_INIT]),
            (ClauseKind::To, Leaf::DeclareTarget) => ClauseKind::Enter.row().2,
            (ClauseKind::Destroy, Leaf::Interop) => ClauseKind::Use.row().2,
            _ if leaf.standard() == Standard::OpenAcc => acc::shared(self).unwrap_or(self.row().2),
            _ => self.row().2,
        }
    }

    /// Whether it may stand on a Fortran `end` directive.
    pub fn is_end_clause(self) -> bool {
        matches!(self, ClauseKind::Nowait | ClauseKind::Copyprivate)
    }
}

/// No two clauses of one group may stand on the same directive.
pub(in crate::directives) const EXCLUSIVE: &[&[ClauseKind]] = {
    use ClauseKind::*;
    &[
        &[Read, Write, Update],
        &[Read, Capture],
        &[Read, Compare],
        &[Write, Compare],
        &[Read, Release],
        &[Write, Acquire],
        &[SeqCst, AcqRel, Acquire, Release, Relaxed],
        &[Parallel, For, Sections, Taskgroup],
        &[Inclusive, Exclusive, InitComplete],
        &[Grainsize, NumTasks],
        &[Nogroup, Reduction],
        &[Detach, Mergeable],
        &[Copyprivate, Nowait],
        &[Order, Ordered],
        &[Full, Partial],
        &[Inbranch, Notinbranch],
        &[Threads, Depend],
        &[Threads, Doacross],
        &[Simd, Depend],
        &[Simd, Doacross],
    ]
};
