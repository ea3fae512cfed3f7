//! What the simulator and those who build for it agree on. See `docs/simulator.md`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// Directories that hold the CPU builds of CUBINs, separated by colons.
pub const PATH_VARIABLE: &str = "REX_SIM_PATH";
/// Seeds the order of blocks and threads, and the garbage in fresh memory.
pub const SEED_VARIABLE: &str = "REX_SIM_SEED";
/// `1` makes data races errors.
pub const RACES_VARIABLE: &str = "REX_SIM_RACES";
/// How many devices there are.
pub const DEVICES_VARIABLE: &str = "REX_SIM_DEVICES";
/// The devices' architecture, such as `sm_90`, or one for each, separated by commas.
pub const ARCH_VARIABLE: &str = "REX_SIM_ARCH";
/// The devices that another process holds, so that no context can be made on them.
pub const BUSY_VARIABLE: &str = "REX_SIM_BUSY";
/// The latest release of CUDA that the driver supports, such as `12.4`.
pub const DRIVER_VARIABLE: &str = "REX_SIM_DRIVER";
/// `0` makes the devices unable to reach host memory.
pub const HOST_MEMORY_VARIABLE: &str = "REX_SIM_HOST_MEMORY";
/// `1` gives reductions as many threads as on an H100, as a profile does.
pub const FULL_GRIDS_VARIABLE: &str = "REX_SIM_FULL_GRIDS";
/// The file of the BLAS that computes for cuBLAS.
pub const BLAS_VARIABLE: &str = "REX_SIM_BLAS";
/// A file that receives a `name value` line for each counter when the program exits.
pub const COUNTERS_VARIABLE: &str = "REX_SIM_COUNTERS";

/// The exit status of a program that the simulator stops.
pub const FAULT_STATUS: i32 = 70;

/// The header in `runtime/simulator/include` that lets g++ compile CUDA.
pub const PRELUDE_NAME: &str = "rex_sim.h";

/// The file name of the CPU build of a CUBIN.
pub fn library_name(cubin: &[u8]) -> String {
    let image = crate::length(cubin).ok().and_then(|length| cubin.get(..length)).unwrap_or(cubin);
    format!("{}.so", digest(image))
}

/// The file name of the CUBIN that stands for what a driver would make of this PTX.
pub fn compiled_name(ptx: &[u8]) -> String {
    // The text ends at a zero byte, as it does for the driver.
    format!("{}.cubin", digest(ptx.split(|byte| *byte == 0).next().unwrap_or_default()))
}

fn digest(bytes: &[u8]) -> String {
    blake3::hash(bytes).to_hex()[..32].to_owned()
}

/// Where the simulator looks for the original lines of a `.cu` file.
///
/// Each line of that file is `GENERATED<tab>ORIGINAL<tab>PATH`, in rising order of generated line,
/// and holds until the next. An original line of 0 stands for none.
pub fn line_map_path(cuda_file: &Path) -> PathBuf {
    let mut path = cuda_file.as_os_str().to_owned();
    path.push(".lines");
    path.into()
}

const COMPILE_FLAGS: &[&str] = &[
    "-std=gnu++17",
    "-O1",
    "-g1",
    "-w",
    "-pipe",
    "-fPIC",
    "-fvisibility=hidden",
    "-fno-exceptions",
    "-fno-rtti",
    "-fno-threadsafe-statics",
    "-fno-strict-aliasing",
    "-fno-math-errno",
    "-fno-stack-protector",
    "-ffp-contract=off",
    // The host may write a variable that device code only reads.
    "-fno-ipa-reference-addressable",
    // An access that is moved out of its loop would be reported at the wrong line.
    "-fno-tree-loop-im",
    // Each level of a recursion is charged to the stack.
    "--param=max-inline-recursive-depth=0",
    // Faults are traced through frame pointers, and a large frame must not skip the guard page.
    "-fno-omit-frame-pointer",
    "-fstack-clash-protection",
    // A profile finds loops by following direct jumps.
    "-fno-jump-tables",
    // A call before each access and around each function, which `rex_sim_checks.h` makes a check.
    // The library functions that follow must stay calls too.
    "-fsanitize=thread",
    "--param=tsan-distinguish-volatile=1",
    "-U_FORTIFY_SOURCE",
    "-fno-builtin-memcpy",
    "-fno-builtin-memmove",
    "-fno-builtin-memset",
    "-fno-builtin-printf",
    "-fno-builtin-malloc",
    "-fno-builtin-free",
    // Shared variables are thread-local ones, whose address comes from `__tls_get_addr`.
    "-mtls-dialect=gnu",
];

const LINK_FLAGS: &[&str] = &[
    "-shared",
    "-nodefaultlibs",
    "-Wl,-Bsymbolic,--wrap=__tls_get_addr,--wrap=__tsan_init",
    "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--wrap=malloc,--wrap=free",
    "-Wl,--wrap=_Znwm,--wrap=_Znam,--wrap=_ZdlPv,--wrap=_ZdaPv,--wrap=_ZdlPvm,--wrap=_ZdaPvm",
    "-Wl,--wrap=printf,--wrap=__assert_fail,--wrap=pow,--wrap=powf",
    "-lm",
    "-lgcc",
];

/// The arguments with which g++ turns the `.cu` files of one CUBIN into its CPU build.
///
/// The caller adds the `-I` and `-D` options that nvcc got.
pub fn compiler_arguments(
    prelude: &Path,
    architecture: u32,
    sources: &[impl AsRef<Path>],
    output: &Path,
) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = COMPILE_FLAGS.iter().map(Into::into).collect();
    arguments.push(format!("-D__CUDA_ARCH__={architecture}0").into());
    arguments.extend(["-include".into(), prelude.into(), "-o".into(), output.into()]);
    arguments.extend(["-x".into(), "c++".into()]);
    arguments.extend(sources.iter().map(|source| source.as_ref().into()));
    arguments.extend(LINK_FLAGS.iter().map(Into::into));
    arguments
}
