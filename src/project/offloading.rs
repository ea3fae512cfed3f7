//! Which directives a program follows: the `directives` setting, and the compilers' flags that ask
//! for OpenACC or OpenMP.

use rex_ir::directives::{Followed, Standard};
use serde::de::IntoDeserializer;
use serde::{Deserialize, Serialize};

use super::flags::Objection;
use super::{Architecture, MacroFlag};

/// The date of OpenACC 3.3.
const OPENACC_MACRO: &str = "_OPENACC=202211";
pub const OPENMP_MACRO: &str = "_OPENMP";

/// The oldest compute capability that every supported toolkit builds for.
const OLDEST_CAPABILITY: u32 = 75;

/// Reads the value of `--directives` and of its kin.
pub fn followed_named(name: &str) -> Result<Followed, String> {
    Followed::deserialize(name.into_deserializer())
        .map_err(|_: serde::de::value::Error| "expected `openmp`, `openacc` or `both`".into())
}

/// How a file is read, once that is settled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Dialect {
    pub followed: Followed,
    /// `_OPENMP` is undefined, because tests of it would hide OpenACC directives.
    pub hides_openmp: bool,
}

impl Dialect {
    pub fn of(followed: Followed) -> Self {
        Self { followed, hides_openmp: false }
    }

    pub fn has_openacc(self) -> bool {
        self.followed.has(Standard::OpenAcc)
    }

    pub fn macros(self) -> impl Iterator<Item = MacroFlag> {
        let defined = self.has_openacc().then(|| MacroFlag::Define(OPENACC_MACRO.into()));
        defined
            .into_iter()
            .chain(self.hides_openmp.then(|| MacroFlag::Undefine(OPENMP_MACRO.into())))
    }
}

/// What the flags of GCC, LLVM and NVIDIA's compilers ask for. The host compiler gets none of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
pub struct Offloading {
    /// As the last flag about it says.
    openacc: Option<bool>,
    /// `-fopenacc`, beside which `-fopenmp` offloads too. NVIDIA's `-acc -mp` does not.
    is_gnu: bool,
    pub host_openmp: bool,
    device_openmp: bool,
    pub architectures: Vec<Architecture>,
    /// `-Minfo` wants to hear of each region.
    pub informs: bool,
    pub shares_memory: bool,
    /// The program is known to be linked with the CUDA runtime or cuBLAS.
    pub links_cuda: bool,
}

impl Offloading {
    /// Whether the flag is one of these.
    pub fn take(&mut self, flag: &str) -> Result<bool, Objection> {
        let (name, list) = flag.split_once('=').unwrap_or((flag, ""));
        let has = |wanted: &[&str]| list.split([',', ':']).any(|it| wanted.contains(&it));
        match name {
            "-fopenacc" => (self.openacc, self.is_gnu) = (Some(true), true),
            "-fno-openacc" | "-noacc" => self.openacc = Some(false),
            "-acc" | "-ta" => {
                if has(&["host", "multicore"]) && !has(&["gpu", "tesla", "nvidia"]) {
                    let help = "ask for `-acc=gpu`; ACC_DEVICE_TYPE=host then runs it on the CPU";
                    return Err(("it builds OpenACC for a GPU", help));
                }
                self.openacc = Some(true);
                self.gpu_options(list)?;
            }
            "--unified-shared-memory" => self.shares_memory = true,
            "-gpu" => self.gpu_options(list)?,
            "-fopenmp" if matches!(list, "" | "libomp") => self.host_openmp = true,
            "-mp" => {
                self.host_openmp = true;
                self.device_openmp |= has(&["gpu"]);
            }
            "-Minfo" | "-Mneginfo" => self.informs |= list.is_empty() || has(&["accel", "all"]),
            "-cudalib" | "-Mcudalib" => {
                return Err((
                    "it does not look for NVIDIA's libraries",
                    "name them with `-L` and `-l`",
                ));
            }
            // Any CUDA Fortran is refused at its own line.
            "-fopenacc-dim" | "-fopenacc-kernels" | "-cuda" | "-Mcuda" => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// The rest of NVIDIA's options tune its own code.
    fn gpu_options(&mut self, list: &str) -> Result<(), Objection> {
        for option in list.split([',', ':']) {
            match option {
                "managed" => self.shares_memory = true,
                "nomanaged" | "separate" => self.shares_memory = false,
                "unified" => {
                    let help = "use `--unified-shared-memory`, and `update` those variables";
                    return Err(("a static variable of a `declare` keeps its device copy", help));
                }
                "deepcopy" => {
                    let help = "remove the option, and move the data with directives";
                    return Err(("it moves only the data that OpenACC's own rules move", help));
                }
                _ => {}
            }
            let named = option.strip_prefix("cc").map(|it| format!("sm_{it}"));
            let named = named.unwrap_or(option.into()).parse::<Architecture>().ok();
            self.architectures.extend(named.filter(|it| it.number() >= OLDEST_CAPABILITY));
        }
        Ok(())
    }

    /// Adds flags as if they followed these.
    pub fn extend(&mut self, later: &Self) {
        self.openacc = later.openacc.or(self.openacc);
        self.is_gnu |= later.is_gnu;
        self.host_openmp |= later.host_openmp;
        self.device_openmp |= later.device_openmp;
        self.architectures.extend(later.architectures.iter().cloned());
        self.informs |= later.informs;
        self.shares_memory |= later.shares_memory;
    }

    pub fn followed(&self) -> Option<Followed> {
        let openmp_offloads = self.device_openmp || self.is_gnu && self.host_openmp;
        match self.openacc {
            Some(true) if openmp_offloads => Some(Followed::Both),
            Some(true) => Some(Followed::OpenAcc),
            Some(false) => Some(Followed::OpenMp),
            None => self.device_openmp.then_some(Followed::OpenMp),
        }
    }

    /// What a program follows whose files have these flags. One that asks for OpenACC is enough.
    pub fn followed_by_all<'a>(all: impl Iterator<Item = &'a Self>) -> Option<Followed> {
        let rank = |it: &Followed| (it.has(Standard::OpenAcc), it.has(Standard::OpenMp));
        all.filter_map(Self::followed).max_by_key(rank)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<Offloading, Objection> {
        let mut parsed = Offloading::default();
        for flag in line.split(' ') {
            assert!(parsed.take(flag)?, "{flag}");
        }
        Ok(parsed)
    }

    #[test]
    fn each_vendors_flags_mean_what_they_mean_there() {
        use Followed::*;
        for (line, followed) in [
            ("-fopenmp -Minfo=accel -gpu=cc80", None),
            ("-fopenacc -fopenacc-dim=::128", Some(OpenAcc)),
            ("-acc=gpu,multicore -mp", Some(OpenAcc)),
            ("-ta=tesla:cc70,fastmath", Some(OpenAcc)),
            ("-acc=noautopar -gpu=mem:separate,nomanaged", Some(OpenAcc)),
            ("-fopenmp -fopenacc", Some(Both)),
            ("-acc -mp=gpu", Some(Both)),
            ("-acc -noacc", Some(OpenMp)),
        ] {
            assert_eq!(parse(line).unwrap().followed(), followed, "{line}");
        }
        let named = parse("-gpu=cc35,cc80,ccall,sm_90").unwrap().architectures;
        assert_eq!(Vec::from_iter(named.iter().map(Architecture::number)), [80, 90]);
        let shares = |line| parse(line).unwrap().shares_memory;
        assert!(shares("-gpu=cc80,mem:managed") && !shares("-ta=tesla:managed -gpu=nomanaged"));
    }

    #[test]
    fn other_targets_and_memory_models_are_refused() {
        for flag in ["-acc=multicore", "-ta=host", "-ta=tesla:deepcopy", "-gpu=cc80,mem:unified"] {
            assert!(parse(flag).is_err(), "{flag}");
        }
    }
}
