//! The modules that come with the compiler.

use rex_ir::{DescriptorLayout, Type};

/// It stands for a module, under a name that no other can have.
pub(crate) const MPI_HEADER: &str = "mpif.h";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Library {
    FortranEnv,
    CBinding,
    Ieee,
    OpenMp,
    OpenAcc,
}

/// What a name from a [`Library`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Provided {
    Integer {
        value: i64,
        bytes: u8,
    },
    Character(u8),
    /// The types `c_ptr` and `c_funptr`.
    AddressType,
    NullAddress,
    /// `ieee_class_type`, or one of its values.
    IeeeClass(Option<u8>),
    /// An intrinsic procedure, by its name in the table of intrinsics.
    Intrinsic(&'static str),
    Routine(&'static Routine),
    /// Something that only host code can use.
    HostOnly,
}

/// A routine of OpenMP or OpenACC that device code can call. Its arguments are integers or logicals.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Routine {
    pub name: &'static str,
    pub arguments: usize,
    pub returns: Returns,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Returns {
    Nothing,
    Integer,
    Logical,
    Double,
}

impl Returns {
    pub fn ty(self) -> Type {
        match self {
            Returns::Nothing => Type::Void,
            Returns::Integer => Type::INT,
            Returns::Logical => Type::Logical { bytes: 4 },
            Returns::Double => Type::Real { bytes: 8 },
        }
    }
}

macro_rules! routines {
    ($($returns:ident { $($name:ident($arguments:literal))* })*) => {
        &[$($(Routine {
            name: stringify!($name),
            arguments: $arguments,
            returns: Returns::$returns,
        },)*)*]
    };
}

static ROUTINES: &[Routine] = routines! {
    Integer {
        omp_get_thread_num(0) omp_get_num_threads(0) omp_get_max_threads(0) omp_get_thread_limit(0)
        omp_get_team_num(0) omp_get_num_teams(0) omp_get_max_teams(0) omp_get_teams_thread_limit(0)
        omp_get_num_procs(0) omp_get_level(0) omp_get_active_level(0) omp_get_max_active_levels(0)
        omp_get_supported_active_levels(0) omp_get_ancestor_thread_num(1) omp_get_team_size(1)
        omp_get_device_num(0) omp_get_num_devices(0) omp_get_default_device(0)
        omp_get_initial_device(0) omp_get_max_task_priority(0) omp_get_proc_bind(0)
    }
    Logical {
        omp_is_initial_device(0) omp_in_parallel(0) omp_in_final(0) omp_get_dynamic(0)
        omp_get_nested(0) omp_get_cancellation(0) omp_in_explicit_task(0) acc_on_device(1)
    }
    Double { omp_get_wtime(0) omp_get_wtick(0) }
    Nothing {
        omp_set_num_threads(1) omp_set_dynamic(1) omp_set_nested(1) omp_set_max_active_levels(1)
    }
};

pub(crate) fn routine(name: &str) -> Option<&'static Routine> {
    ROUTINES.iter().find(|routine| routine.name == name)
}

pub(crate) fn is_mpi_module(name: &str) -> bool {
    matches!(name, "mpi" | "mpi_f08" | MPI_HEADER)
}

/// The names that the runtime's module `rex_omp` has, each with the first gfortran that has it too.
pub(crate) const NEWER_OPENMP: [(&str, u32); 7] = [
    ("omp_get_mapped_ptr", 13),
    ("omp_initial_device", 13),
    ("omp_invalid_device", 13),
    ("omp_target_is_accessible", 13),
    ("omp_target_memcpy_async", 13),
    ("omp_target_memcpy_rect_async", 13),
    ("omp_target_memset", 16),
];

/// Those of them that some statements have, unless one starts a function of that name.
pub(crate) fn newer_openmp<'a>(statements: impl Iterator<Item = &'a [u8]>) -> Vec<&'static str> {
    let is_library = |it: &[u8]| it[3] == b'_' && it[..3].eq_ignore_ascii_case(b"omp");
    let texts = statements.filter(|text| text.contains(&b'_') && text.windows(4).any(is_library));
    let texts =
        Vec::from_iter(texts.map(|it| String::from_utf8_lossy(it).to_lowercase().replace(' ', "")));
    let has = |text: &str| texts.iter().any(|it| it.contains(text));
    let names = NEWER_OPENMP.iter().map(|it| it.0);
    names.filter(|name| has(name) && !has(&format!("function{name}"))).collect()
}

pub(crate) fn is_mpi_handle(type_name: &str) -> bool {
    let handles = [
        "comm",
        "datatype",
        "errhandler",
        "file",
        "group",
        "info",
        "message",
        "op",
        "request",
        "win",
    ];
    type_name.strip_prefix("mpi_").is_some_and(|handle| handles.contains(&handle))
}

/// In the order of their handles, from 0.
const ALLOCATORS: [&str; 9] = [
    "omp_null_allocator",
    "omp_default_mem_alloc",
    "omp_large_cap_mem_alloc",
    "omp_const_mem_alloc",
    "omp_high_bw_mem_alloc",
    "omp_low_lat_mem_alloc",
    "omp_cgroup_mem_alloc",
    "omp_pteam_mem_alloc",
    "omp_thread_mem_alloc",
];

impl Library {
    pub fn named(module: &str) -> Option<Self> {
        match module {
            "iso_fortran_env" => Some(Self::FortranEnv),
            "iso_c_binding" => Some(Self::CBinding),
            "ieee_arithmetic" | "ieee_exceptions" | "ieee_features" => Some(Self::Ieee),
            "omp_lib" | "omp_lib_kinds" => Some(Self::OpenMp),
            "openacc" | "openacc_kinds" | "accel_lib" => Some(Self::OpenAcc),
            _ => None,
        }
    }

    /// The host compiler's module that has a name.
    pub fn provider(name: &str, compiler: DescriptorLayout) -> Option<&'static str> {
        let modules = ["iso_fortran_env", "iso_c_binding", "ieee_arithmetic", "omp_lib"];
        modules
            .into_iter()
            .find(|it| Self::named(it).and_then(|it| it.provides(name, compiler)).is_some())
    }

    pub fn provides(self, name: &str, compiler: DescriptorLayout) -> Option<Provided> {
        match self {
            Self::FortranEnv => fortran_env(name),
            Self::CBinding => c_binding(name, compiler),
            Self::Ieee => super::ieee::provides(name, compiler),
            Self::OpenMp => openmp(name),
            Self::OpenAcc => openacc(name),
        }
    }
}

fn integer(value: i64) -> Option<Provided> {
    Some(Provided::Integer { value, bytes: 4 })
}

fn fortran_env(name: &str) -> Option<Provided> {
    match name {
        "error_unit" => integer(0),
        "int8" | "logical8" => integer(1),
        "int16" | "logical16" => integer(2),
        "int32" | "real32" | "logical32" => integer(4),
        "input_unit" => integer(5),
        "output_unit" => integer(6),
        "int64" | "real64" | "logical64" | "character_storage_size" | "file_storage_size" => {
            integer(8)
        }
        "real128" => integer(16),
        "iostat_end" => integer(-1),
        "iostat_eor" => integer(-2),
        "compiler_version"
        | "compiler_options"
        | "integer_kinds"
        | "real_kinds"
        | "logical_kinds"
        | "character_kinds"
        | "numeric_storage_size"
        | "atomic_int_kind"
        | "atomic_logical_kind"
        | "lock_type"
        | "event_type"
        | "team_type" => Some(Provided::HostOnly),
        _ => None,
    }
}

fn c_binding(name: &str, compiler: DescriptorLayout) -> Option<Provided> {
    let character = |byte| Some(Provided::Character(byte));
    match name.strip_prefix("c_")? {
        "signed_char" | "int8_t" | "int_least8_t" | "int_fast8_t" | "bool" | "char" => integer(1),
        "short" | "int16_t" | "int_least16_t" => integer(2),
        "int" | "int32_t" | "int_least32_t" | "float" | "float_complex" => integer(4),
        "long" | "long_long" | "size_t" | "int64_t" | "int_least64_t" | "int_fast64_t"
        | "intptr_t" | "ptrdiff_t" | "double" | "double_complex" => integer(8),
        "int_fast16_t" | "int_fast32_t" | "intmax_t" if compiler == DescriptorLayout::Gfortran => {
            integer(8)
        }
        "long_double" | "long_double_complex" => integer(10),
        "int128_t" | "float128" | "float128_complex" => integer(16),
        "null_char" => character(0),
        "alert" => character(7),
        "backspace" => character(8),
        "horizontal_tab" => character(b'\t'),
        "new_line" => character(b'\n'),
        "vertical_tab" => character(11),
        "form_feed" => character(12),
        "carriage_return" => character(b'\r'),
        "ptr" | "funptr" => Some(Provided::AddressType),
        "null_ptr" | "null_funptr" => Some(Provided::NullAddress),
        "loc" => Some(Provided::Intrinsic("c_loc")),
        "associated" => Some(Provided::Intrinsic("c_associated")),
        "f_pointer" => Some(Provided::Intrinsic("c_f_pointer")),
        "sizeof" => Some(Provided::Intrinsic("sizeof")),
        "funloc" | "f_procpointer" | "int_fast16_t" | "int_fast32_t" | "intmax_t" => {
            Some(Provided::HostOnly)
        }
        _ => None,
    }
}

fn openacc(name: &str) -> Option<Provided> {
    if rex_abi::openacc::is_routine(name) {
        return Some(routine(name).map_or(Provided::HostOnly, Provided::Routine));
    }
    let constant = rex_abi::openacc::constants().find(|it| it.0 == name);
    constant.map(|(_, value, bytes)| Provided::Integer { value, bytes })
}

fn openmp(name: &str) -> Option<Provided> {
    if let Some(routine) = routine(name).filter(|_| name.starts_with("omp_")) {
        return Some(Provided::Routine(routine));
    }
    if let Some(handle) = ALLOCATORS.iter().position(|allocator| *allocator == name) {
        return Some(Provided::Integer { value: handle as i64, bytes: 8 });
    }
    match name.strip_prefix("omp_")? {
        "sync_hint_none" | "lock_hint_none" | "proc_bind_false" => integer(0),
        "sync_hint_uncontended" | "lock_hint_uncontended" | "sched_static" | "proc_bind_true" => {
            integer(1)
        }
        "sync_hint_contended" | "lock_hint_contended" | "sched_dynamic" => integer(2),
        "initial_device" => integer(-1),
        "sched_guided" => integer(3),
        "sync_hint_nonspeculative" | "lock_hint_nonspeculative" | "sched_auto" => integer(4),
        "sync_hint_speculative" | "lock_hint_speculative" => integer(8),
        "sched_kind" | "proc_bind_kind" | "sync_hint_kind" | "lock_hint_kind" => integer(4),
        "allocator_handle_kind" | "memspace_handle_kind" | "event_handle_kind" => integer(8),
        "in" | "out" | "priv" | "orig" => None,
        _ => Some(Provided::HostOnly),
    }
}
