//! The command line.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use rex_ir::directives::Followed;

use crate::Extra;
use crate::commands::{bench, compare_counts, doctor, profile, tune, verify};
use crate::project::{Architecture, Engine, OpenMpVersion, followed_named, warnings};

/// Translates C, C++ and Fortran trees that use OpenMP offloading or OpenACC into CUDA.
#[derive(Debug, Parser)]
#[command(name = "rex", version)]
#[command(after_help = "Exit status: 0 done, 1 errors in the sources, 2 bad usage, configuration \
                        or toolchain.")]
pub struct Cli {
    #[command(subcommand)]
    pub invocation: Invocation,
}

#[derive(Debug, Subcommand)]
pub enum Invocation {
    #[command(flatten)]
    Sources(Box<Command>),
    #[command(flatten)]
    Utility(Utility),
}

// The commands that take no tree to translate.
#[derive(Debug, Subcommand)]
pub enum Utility {
    /// Stand in for the C compiler in an existing build
    Cc(CompilerLine),
    /// Stand in for the C++ compiler
    #[command(name = "c++")]
    Cxx(CompilerLine),
    /// Stand in for the Fortran compiler
    Fc(CompilerLine),
    /// Run any command with the simulator as its CUDA driver
    Simulate {
        /// Stop at conflicting accesses that nothing synchronises
        #[arg(long)]
        race: bool,
        #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
        words: Vec<OsString>,
    },
    /// Time, on this machine's GPU, what `rex bench --prepare` built
    Measure(bench::MeasureOptions),
    /// Hold the simulator's counts to Nsight Compute's, for the GPU bundle
    #[command(hide = true)]
    CompareCounts(compare_counts::Options),
    /// Check the toolchain, or why a program does not offload
    Doctor(doctor::Options),
    /// Write a first rex.toml, from what a tree holds
    Init {
        /// The tree's root
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Print a script that completes rex's commands in a shell
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Translate, and build CUBINs
    Batch {
        #[command(flatten)]
        common: Common,
        /// How far to go
        #[arg(long, value_enum, default_value_t = Emit::Cubins)]
        emit: Emit,
        /// Also write the porting report, rex-report.html
        #[arg(long)]
        html: bool,
    },
    /// Translate, then compile and link the programs
    Build {
        #[command(flatten)]
        common: Common,
        /// Also compile the kernels for the simulator
        #[arg(long)]
        simulator: bool,
        /// Also write the porting report, rex-report.html
        #[arg(long)]
        html: bool,
    },
    /// Build a program and run it, on a GPU or on the simulator
    Run {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        launch: Launch,
    },
    /// Run the original on the CPU and the translation on a device, and compare the results
    #[command(
        after_help = "Exit status: 0 verified, 1 not verified, 2 bad usage, configuration or \
                            toolchain, 3 only the baseline differs."
    )]
    Verify {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        launch: Launch,
        #[command(flatten)]
        options: verify::Options,
    },
    /// Run a program, and say where its time on the device goes; with no GPU, count and estimate
    #[command(after_help = "A PATH may also be a program that `rex cc` or `rex fc` has built.")]
    Profile {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        launch: Launch,
        #[command(flatten)]
        options: profile::Options,
    },
    /// Time the translation against the native offloading compilers; with no GPU, count its costs
    Bench {
        #[command(flatten)]
        common: Common,
        #[command(flatten)]
        options: bench::Options,
    },
    /// Say what would translate and what would not, and write nothing
    Check {
        #[command(flatten)]
        common: Common,
    },
    /// Copy a region's kernel to a new file, to be tuned by hand, and print its table for rex.toml
    Tune {
        #[command(flatten)]
        options: tune::Options,
        #[command(flatten)]
        common: Common,
    },
    /// Print what a phase of the translation makes of each file
    Dump {
        #[arg(value_enum)]
        phase: Phase,
        #[command(flatten)]
        common: Common,
    },
}

#[derive(Debug, Args)]
#[command(disable_help_flag = true)]
pub struct CompilerLine {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "ARGS")]
    pub words: Vec<String>,
}

impl Command {
    pub fn common(&self) -> &Common {
        match self {
            Self::Batch { common, .. }
            | Self::Build { common, .. }
            | Self::Run { common, .. }
            | Self::Verify { common, .. }
            | Self::Profile { common, .. }
            | Self::Bench { common, .. }
            | Self::Check { common }
            | Self::Tune { common, .. }
            | Self::Dump { common, .. } => common,
        }
    }

    pub fn extra(&self) -> Extra {
        match self {
            Self::Batch { html: true, .. } | Self::Build { html: true, .. } => Extra::PortingReport,
            Self::Tune { .. }
            | Self::Dump { phase: Phase::Directives | Phase::Unit | Phase::Plan, .. } => {
                Extra::Phases
            }
            Self::Bench { .. } => Extra::BothEngines,
            _ => Extra::Nothing,
        }
    }
}

#[derive(Clone, Debug, Default, Args)]
pub struct Common {
    /// Trees or files
    #[arg(value_name = "PATH", default_value = ".")]
    pub paths: Vec<PathBuf>,
    /// The output folder [default: rex-out in the tree's root]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The configuration [default: the nearest rex.toml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Only this program of the configuration
    #[arg(long, value_name = "NAME")]
    pub program: Option<String>,
    /// Build for this GPU architecture; may be repeated [default: this machine's, else sm_90]
    #[arg(long = "arch", value_name = "sm_NN", value_delimiter = ',')]
    pub architectures: Vec<Architecture>,
    /// What drives the GPU in the linked program [default: direct]
    #[arg(long, value_enum)]
    pub engine: Option<Engine>,
    /// Whose device constructs to translate [default: openacc for a program that has OpenACC and
    /// no OpenMP device construct, else openmp]
    #[arg(long, value_parser = PossibleValuesParser::new(["openmp", "openacc", "both"])
        .try_map(|name| followed_named(&name)))]
    pub directives: Option<Followed>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    pub defines: Vec<String>,
    /// Look here for included files and Fortran modules
    #[arg(short = 'I', value_name = "DIR")]
    pub include_paths: Vec<PathBuf>,
    /// Let debuggers and profilers see the original files and lines, in kernels too
    #[arg(short = 'g')]
    pub debug: bool,
    /// Never fuse a multiplication with an addition, so that CPU and GPU round alike
    #[arg(long)]
    pub no_fused_multiply_add: bool,
    /// Run Fortran's `do concurrent` loops on the device
    #[arg(long)]
    pub offload_do_concurrent: bool,
    /// Make the plain translation, which takes none of rex's shortcuts
    #[arg(long)]
    pub no_optimize: bool,
    /// The version of OpenMP that the sources were written for; 4.0 maps scalars `tofrom`
    #[arg(long, value_name = "VERSION")]
    pub openmp_version: Option<OpenMpVersion>,
    /// Let kernels reach the host's memory, as `requires unified_shared_memory` does
    #[arg(long)]
    pub unified_shared_memory: bool,
    #[command(flatten)]
    pub warnings: warnings::Options,
    /// How many files to work on at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// How messages are printed
    #[arg(long, value_enum, default_value_t = MessageFormat::Human, value_name = "FORMAT")]
    pub message_format: MessageFormat,
    /// Print only errors
    #[arg(short, long, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print each command that rex runs
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Debug, Args)]
pub struct Launch {
    /// Where kernels run
    #[arg(long, value_enum, default_value_t = Device::Auto)]
    pub device: Device,
    /// Simulate, and stop at conflicting accesses that nothing synchronises
    #[arg(long)]
    pub race: bool,
    /// The program's arguments
    #[arg(last = true, value_name = "ARGS")]
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Emit {
    /// Host files and CUDA files; nvcc is not needed
    Sources,
    /// Also CUBINs
    Cubins,
    /// Also the rest of the tree, `rex.mk` and `rex.cmake`, for your own build to run there
    BuildFiles,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum MessageFormat {
    #[default]
    Human,
    /// One object on each line
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Device {
    /// A GPU if there is one, else the simulator
    Auto,
    Gpu,
    Sim,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Phase {
    /// Every directive, as it was parsed
    Directives,
    /// The device code and constructs, as the front end understood them
    Unit,
    /// What each construct maps and launches, and the code of its kernel
    Plan,
    /// What became of each device construct
    Regions,
    /// The CUDA file
    Cuda,
    /// The rewritten host files
    Host,
}
