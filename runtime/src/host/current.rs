//! OpenACC's control variables: each thread's current device and default queue.
//!
//! A thread that has made no choice follows the last that was made outside a parallel region, or else
//! the environment, or else OpenMP's default device.

use std::cell::Cell;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{LazyLock, Once};
use std::thread::LocalKey;

use super::openmp;
use crate::construct::queues;
use crate::construct::site::Site;
use crate::engine::target::Target;
use crate::program::registry::{self, Devices};
use crate::report::{stop, warn};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceType {
    Host,
    Gpu,
    /// The one that a program starts with.
    Default,
    /// One that rex does not drive.
    Foreign,
}

impl DeviceType {
    pub fn named(name: &str) -> Self {
        let name = name.trim().to_lowercase();
        match name.strip_prefix("acc_device_").unwrap_or(&name) {
            "host" | "multicore" => Self::Host,
            "nvidia" | "not_host" | "gpu" | "tesla" => Self::Gpu,
            "default" | "*" | "" => Self::Default,
            _ => Self::Foreign,
        }
    }

    /// The type that it stands for in this run.
    pub fn resolved(self) -> Self {
        match self {
            Self::Default if ENVIRONMENT.is_host || count(Self::Gpu) == 0 => Self::Host,
            Self::Default => Self::Gpu,
            other => other,
        }
    }
}

struct Environment {
    is_host: bool,
    number: Option<i64>,
}

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let setting = |name| std::env::var(name).ok().filter(|it| !it.trim().is_empty());
    let is_host = setting("ACC_DEVICE_TYPE").is_some_and(|name| match DeviceType::named(&name) {
        DeviceType::Foreign => {
            stop(format_args!("ACC_DEVICE_TYPE is `{name}`; the types are `nvidia` and `host`"))
        }
        known => known == DeviceType::Host,
    });
    let number = setting("ACC_DEVICE_NUM").map(|text| {
        let invalid =
            |_| stop(format_args!("ACC_DEVICE_NUM is `{text}`, which is no device number"));
        text.trim().parse::<u16>().unwrap_or_else(invalid).into()
    });
    Environment { is_host, number }
});

const UNSET: i64 = i64::MIN;

struct Variable {
    own: &'static LocalKey<Cell<i64>>,
    inherited: AtomicI64,
}

macro_rules! variable {
    () => {{
        thread_local!(static OWN: Cell<i64> = const { Cell::new(UNSET) });
        Variable { own: &OWN, inherited: AtomicI64::new(UNSET) }
    }};
}

static IS_HOST: Variable = variable!();
/// That of the GPU, also while the host is current.
static NUMBER: Variable = variable!();
static QUEUE: Variable = variable!();

impl Variable {
    #[inline(always)]
    fn get(&self) -> Option<i64> {
        [self.own.get(), self.inherited.load(Relaxed)].into_iter().find(|&it| it != UNSET)
    }

    fn set(&self, value: i64) {
        self.own.set(value);
        if !openmp::is_in_parallel_region() {
            self.inherited.store(value, Relaxed);
        }
    }
}

/// How many devices of a type there are.
pub fn count(kind: DeviceType) -> i64 {
    match kind {
        DeviceType::Host => 1,
        DeviceType::Gpu => registry::start().as_ref().map_or(0, |it| it.gpus.len() as i64),
        DeviceType::Default => count(kind.resolved()),
        DeviceType::Foreign => 0,
    }
}

#[inline(always)]
fn has_chosen_host() -> bool {
    IS_HOST.get().map_or_else(|| ENVIRONMENT.is_host, |it| it != 0)
}

pub fn device_type() -> DeviceType {
    let is_host = has_chosen_host() || gpu_number() == count(DeviceType::Gpu);
    if is_host || count(DeviceType::Gpu) == 0 { DeviceType::Host } else { DeviceType::Gpu }
}

/// The GPU that the thread uses when its device type is not the host.
#[inline(always)]
pub fn gpu_number() -> i64 {
    let named = || ENVIRONMENT.number.map(|it| gpu(&Site::NONE, it));
    NUMBER.get().or_else(named).unwrap_or_else(|| openmp::default_device().into())
}

/// The thread's current device, opened, unless that is the host.
#[inline(always)]
pub fn open(site: &Site) -> Option<(&'static Devices, i32)> {
    if has_chosen_host() {
        return None;
    }
    let devices = registry::start().as_ref().map_err(|it| registry::explain_fallback(it)).ok()?;
    let (number, count) = (gpu_number(), devices.gpus.len() as i64);
    // OpenMP's default device may be the host.
    if count == 0 || [-1, count].contains(&number) {
        return None;
    }
    let number = if (0..count).contains(&number) { number } else { gpu(site, number) };
    let target = Target { devices, number: number as i32, site };
    target.open().then_some((devices, target.number))
}

/// Stops the program unless rex drives devices of this type.
pub fn check(site: &Site, kind: DeviceType) {
    if kind == DeviceType::Foreign {
        let place = site.prefix();
        stop(format_args!("{place}there is no device of that type; rex has `nvidia` and `host`"));
    }
}

/// The GPU that a number stands for. Programs choose by their MPI rank, and rely on NVIDIA's runtime
/// to go round the GPUs. One without a GPU runs on the host, and each construct says why.
pub fn gpu(site: &Site, number: i64) -> i64 {
    static ONCE: Once = Once::new();
    let taken = number.checked_rem_euclid(count(DeviceType::Gpu)).unwrap_or(number);
    if taken != number {
        let place = site.prefix();
        ONCE.call_once(|| {
            warn(format_args!("{place}there is no device {number}, so it is {taken}"))
        });
    }
    taken
}

/// Makes a type the current one, and a device of it. A negative number is the default.
pub fn select(site: &Site, kind: DeviceType, number: Option<i64>) {
    let kind = kind.resolved();
    let number = number.map(|it| if it < 0 { ENVIRONMENT.number.unwrap_or(0) } else { it });
    check(site, kind);
    let gpus = count(DeviceType::Gpu);
    let kept = Some(gpu_number()).filter(|it| (0..gpus).contains(it)).unwrap_or(0);
    let gpu = number.filter(|_| kind == DeviceType::Gpu).map_or(kept, |it| gpu(site, it));
    IS_HOST.set((kind == DeviceType::Host).into());
    NUMBER.set(gpu);
    // `do concurrent` and OpenMP's constructs then find the same data.
    openmp::set_default_device(if kind == DeviceType::Host { gpus } else { gpu } as i32);
    // So do CUDA's libraries, which take the thread's context.
    if registry::uses_libraries()
        && let Some((devices, number)) = open(site)
    {
        _ = devices.driver.enter(Target { devices, number, site }.gpu());
    }
}

pub const FIRST_DEFAULT_QUEUE: i64 = 0;

/// What an `async` clause without a value stands for.
#[inline(always)]
pub fn default_queue() -> i64 {
    QUEUE.get().unwrap_or(FIRST_DEFAULT_QUEUE)
}

pub fn set_default_queue(site: &Site, argument: i64) {
    QUEUE.set(queues::resolve(site, argument).unwrap_or(rex_abi::openacc::ASYNC_SYNC));
}

/// Makes OpenMP's default device the one that the environment names, and says whether it names one.
pub fn follow_environment() -> bool {
    let Environment { is_host, number } = *ENVIRONMENT;
    let kind = if is_host { DeviceType::Host } else { DeviceType::Gpu };
    let is_named = is_host || number.is_some();
    is_named.then(|| select(&Site::NONE, kind, number)).is_some()
}
