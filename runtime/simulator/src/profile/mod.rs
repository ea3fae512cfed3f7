//! Counts what kernels do, as a GPU's warps would do it.
//!
//! `code` orders a library's accesses so that lanes which went apart meet again, and `probes` makes
//! its jumps report loops and work. Each thread leaves a `trace`, and the `recorder` merges the
//! traces of a warp into requests, whose `sectors` are added to their `sites`.

mod code;
mod decode;
mod loops;
mod probes;
mod recorder;
mod sectors;
mod sites;
pub mod trace;

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use code::Code;
pub use recorder::Recorder;
use rex_profile::kernel::{Counts, Kernel, Shape};
use rex_profile::{EXTENSION, Process, VERSION};

use crate::kernel::{Geometry, Job};
use crate::library::Library;
use crate::memory::Memory;
use crate::settings::SETTINGS;
use crate::{fault, lines};

/// What addresses mean during a launch.
pub struct Scene<'a> {
    pub library: &'a Library,
    pub memory: &'a Memory,
}

/// What a kernel's launches have come to.
struct Totals {
    /// Without shapes or sites.
    kernel: Kernel,
    shapes: BTreeMap<[[u32; 3]; 2], Shape>,
    sites: sites::Sites,
}

/// By the kernel's name, and then by its library's.
type Kernels = BTreeMap<(String, String), Totals>;

fn kernels() -> MutexGuard<'static, Kernels> {
    static KERNELS: Mutex<Kernels> = Mutex::new(BTreeMap::new());
    KERNELS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn with_totals<T>(job: &Job, action: impl FnOnce(&mut Totals) -> T) -> T {
    let key = (job.kernel.name.clone(), job.library.name.clone());
    action(kernels().entry(key).or_insert_with(|| Totals {
        kernel: Kernel {
            name: job.kernel.name.clone(),
            place: lines::place(job.library, job.entry + 1),
            registers: job.kernel.registers,
            frame_bytes: job.kernel.frame_bytes,
            shared_bytes: job.kernel.shared_bytes,
            shapes: Vec::new(),
            sites: Vec::new(),
        },
        shapes: BTreeMap::new(),
        sites: sites::Sites::default(),
    }))
}

impl Totals {
    fn add_launch(&mut self, job: &Job, counts: Counts) {
        let (grid, block) = (job.geometry.grid.0, job.geometry.block.0);
        let shape = self.shapes.entry([grid, block]).or_insert_with(|| {
            let resident_blocks = job.geometry.blocks_on_each(job.kernel, job.dynamic_shared_bytes);
            let threads = resident_blocks * job.geometry.block.count().next_multiple_of(32) as u32;
            let occupancy = f64::from(threads) / f64::from(Geometry::THREADS_EACH);
            Shape { grid, block, resident_blocks, occupancy, counts: Counts::default() }
        });
        shape.counts += counts;
    }
}

/// The process that counts. A child that it forks has a copy of its counts, and leaves no file.
static OWNER: OnceLock<u32> = OnceLock::new();

pub fn write_at_exit() {
    extern "C" fn at_exit() {
        let is_owner = OWNER.get() == Some(&std::process::id());
        if let Some(directory) = SETTINGS.profile.as_ref().filter(|_| is_owner)
            && let Err(error) = write(directory)
        {
            fault::stop(format_args!("cannot write a profile in {}: {error}", directory.display()));
        }
    }
    OWNER.get_or_init(std::process::id);
    // SAFETY: the handler lives as long as this library, whose unloading runs it.
    unsafe { libc::atexit(at_exit) };
}

fn process() -> Process {
    let kernels = std::mem::take(&mut *kernels()).into_values().map(|totals| Kernel {
        shapes: totals.shapes.into_values().collect(),
        sites: totals.sites.finish(),
        ..totals.kernel
    });
    Process { version: VERSION, kernels: kernels.collect(), host: crate::host::profile() }
}

fn write(directory: &Path) -> Result<(), Box<dyn Error>> {
    std::fs::create_dir_all(directory)?;
    // Ranks on different machines may have one process id.
    let prefix = format!("process-{}-", std::process::id());
    let mut file = BufWriter::new(tempfile::Builder::new().prefix(&prefix).tempfile_in(directory)?);
    serde_json::to_writer(&mut file, &process())?;
    file.flush()?;
    let path = file.get_ref().path().with_extension(EXTENSION);
    file.into_parts().0.persist(path)?;
    Ok(())
}
