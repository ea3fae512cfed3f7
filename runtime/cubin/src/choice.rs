//! Which of a module's builds a GPU gets.

use crate::{Cubin, Release};

/// The oldest toolkits that rex builds with.
const OLDEST_MAJOR: u32 = 12;

/// A module, compiled for one architecture.
#[derive(Debug, Clone, Copy)]
pub struct Build<'a> {
    pub cubin: &'a Cubin,
    /// The PTX that the CUBIN was made from is at hand.
    pub has_ptx: bool,
}

/// A build, by its index, and the form of it to load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Choice {
    pub index: usize,
    pub is_ptx: bool,
}

/// Why no build serves a GPU.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}; {}", self.fault(), self.remedy())]
pub enum Unfit {
    Architecture { gpu: u32, built: String },
    Driver { driver: Release, toolkit: Release },
    DriverForPtx { driver: Release, toolkit: Release, gpu: u32 },
}

impl Unfit {
    pub fn fault(&self) -> String {
        let too_old = |purpose, driver, toolkit| {
            format!(
                "the NVIDIA driver is too old{purpose}: it supports CUDA {driver}, and the device \
                 code is built with CUDA {toolkit}"
            )
        };
        match self {
            Self::Architecture { gpu, built } => {
                format!("the GPU is sm_{gpu} and the device code is for {built}")
            }
            Self::Driver { driver, toolkit } => too_old("", driver, toolkit),
            Self::DriverForPtx { driver, toolkit, .. } => {
                too_old(" to compile PTX for the GPU", driver, toolkit)
            }
        }
    }

    pub fn remedy(&self) -> String {
        match self {
            Self::Architecture { gpu, .. } => format!("build with --arch sm_{gpu}"),
            Self::Driver { driver, .. } if driver.major < OLDEST_MAJOR => {
                "update the driver".into()
            }
            Self::Driver { driver, .. } => {
                format!("update the driver, or build with a CUDA {} toolkit", driver.major)
            }
            Self::DriverForPtx { gpu, .. } => {
                format!("update the driver, or build with --arch sm_{gpu}")
            }
        }
    }
}

/// The latest CUBIN that runs on the GPU, or else the latest PTX that is not later than it.
/// `driver` is `None` where it is not known.
pub fn choose(builds: &[Build], gpu: u32, driver: Option<Release>) -> Result<Choice, Unfit> {
    let fitting = builds.iter().enumerate().filter(|(_, it)| it.fits(gpu));
    let best = fitting.max_by_key(|(_, it)| (it.cubin.runs_on(gpu), it.cubin.architecture));
    let Some((index, Build { cubin, .. })) = best else {
        let mut built = Vec::from_iter(builds.iter().map(|it| it.cubin.architecture));
        built.sort_unstable();
        built.dedup();
        let built = Vec::from_iter(built.iter().map(|number| format!("sm_{number}"))).join(", ");
        return Err(Unfit::Architecture { gpu, built });
    };
    let (is_ptx, toolkit) = (!cubin.runs_on(gpu), cubin.release);
    match driver {
        Some(driver) if !driver.loads_cubins_of(toolkit) => Err(Unfit::Driver { driver, toolkit }),
        Some(driver) if is_ptx && driver < toolkit => {
            Err(Unfit::DriverForPtx { driver, toolkit, gpu })
        }
        _ => Ok(Choice { index, is_ptx }),
    }
}

impl Build<'_> {
    fn fits(&self, gpu: u32) -> bool {
        self.cubin.runs_on(gpu) || self.has_ptx && self.cubin.architecture <= gpu
    }
}

impl Release {
    /// A driver takes the machine code of its whole major release, but no PTX from after its own.
    pub fn loads_cubins_of(self, toolkit: Self) -> bool {
        self.major >= toolkit.major
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The architecture of what a GPU gets from builds by CUDA 12.6, and whether that is PTX.
    fn chosen(built: &[u32], has_ptx: bool, gpu: u32, driver: &str) -> Result<(u32, bool), String> {
        let release = Release { major: 12, minor: 6 };
        let cubin = |&architecture: &u32| Cubin { architecture, release, ..Cubin::default() };
        let cubins = Vec::from_iter(built.iter().map(cubin));
        let builds = Vec::from_iter(cubins.iter().map(|cubin| Build { cubin, has_ptx }));
        let choice = choose(&builds, gpu, Release::parse(driver)).map_err(|it| it.to_string())?;
        Ok((built[choice.index], choice.is_ptx))
    }

    #[test]
    fn a_gpu_gets_the_latest_cubin_that_it_runs_and_else_the_latest_ptx() {
        let built = [86, 70, 80, 90];
        let expected =
            [(75, 70, false), (80, 80, false), (89, 86, false), (90, 90, false), (120, 90, true)];
        for (gpu, architecture, is_ptx) in expected {
            assert_eq!(chosen(&built, true, gpu, "13.0"), Ok((architecture, is_ptx)), "{gpu}");
        }
        assert_eq!(chosen(&[70, 90], true, 86, ""), Ok((70, true)));
        assert!(chosen(&[90, 86], true, 80, "").unwrap_err().contains("is for sm_86, sm_90;"));
        assert!(chosen(&[80], false, 90, "").unwrap_err().contains("--arch sm_90"));
    }

    #[test]
    fn a_driver_must_be_of_the_major_release_and_for_ptx_of_the_minor_too() {
        assert_eq!(chosen(&[80], true, 80, "12.0"), Ok((80, false)));
        assert!(chosen(&[80], true, 80, "11.8").unwrap_err().contains("supports CUDA 11.8"));
        assert!(chosen(&[80], true, 90, "12.4").unwrap_err().contains("too old to compile PTX"));
        assert_eq!(chosen(&[80], true, 90, "12.6"), Ok((80, true)));
    }
}
