//! What the program does on the device, for those who ask: `REX_TRACE` and `REX_COVERAGE`.

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{LazyLock, Mutex};

use crate::construct::site::Site;
use crate::construct::{Item, flag};
use crate::engine::target::Target;
use crate::launch::geometry::Shape;
use crate::program::image::Kernel;
use crate::program::registry::{self, lock};
use crate::report::{stop, warn};

pub static PRINTS: LazyLock<bool> = LazyLock::new(|| registry::is_on("REX_TRACE"));
/// Messages name variables and places, ours or libomptarget's.
pub static LOGGING: LazyLock<bool> =
    LazyLock::new(|| *PRINTS || std::env::var_os("LIBOMPTARGET_INFO").is_some());
/// The file that gets the name of each kernel when it is first launched.
static COVERAGE: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    std::env::var_os("REX_COVERAGE").filter(|path| !path.is_empty()).map(PathBuf::from)
});
/// By the address of its identity: each kernel's name, and whether it has been launched.
static KERNELS: Mutex<BTreeMap<usize, (&'static CStr, bool)>> = Mutex::new(BTreeMap::new());

pub fn name_kernel(kernel: &Kernel, name: &'static CStr) {
    if *PRINTS || COVERAGE.is_some() {
        lock(&KERNELS).insert(kernel as *const Kernel as usize, (name, false));
    }
}

#[inline(always)]
pub fn launch(target: Target, kernel: &Kernel, shape: (&Shape, u64), room: usize, items: &[Item]) {
    if *PRINTS || COVERAGE.is_some() {
        record_launch(target, kernel, shape, room, items);
    }
}

#[cold]
fn record_launch(
    target: Target,
    kernel: &Kernel,
    (shape, most_teams): (&Shape, u64),
    room: usize,
    items: &[Item],
) {
    let mut kernels = lock(&KERNELS);
    let Some((name, launched)) = kernels.get_mut(&(kernel as *const Kernel as usize)) else {
        return;
    };
    let name = name.to_string_lossy();
    if let Some(path) = COVERAGE.as_ref().filter(|_| !std::mem::replace(launched, true)) {
        // Appending lets the ranks of a parallel program share the file.
        let file = File::options().create(true).append(true).open(path);
        if let Err(error) = file.and_then(|mut file| file.write_all(format!("{name}\n").as_bytes()))
        {
            stop(format_args!("cannot write {}: {error}", path.display()));
        }
    }
    if *PRINTS {
        let mut parts = shape.launches(most_teams);
        let first = parts.next().map_or(*shape, |(_, part)| part);
        let [grid, block] = [first.grid, first.block].map(|[x, y, z]| format!("{x}x{y}x{z}"));
        let repeats = match parts.size_hint().0 {
            0 => String::new(),
            more => format!(" {} times,", more + 1),
        };
        let room = match room {
            0 => String::new(),
            bytes => format!(" {bytes} bytes of private arrays on the stack,"),
        };
        construct(
            target,
            &format!("launch {name}, grid {grid}, block {block},{repeats}{room}"),
            items,
        );
    }
}

/// Prints a construct that is about to run on a device.
pub fn construct(target: Target, action: &str, items: &[Item]) {
    if *PRINTS {
        let is_present = |begin: usize| begin != 0 && target.mapped(begin).is_some();
        let line = |item: &Item| describe(item, is_present(item.storage.begin));
        let mapped = items.iter().filter(|item| item.flags & flag::PRIVATE == 0);
        let items: String = mapped.map(line).collect();
        let queue = target.devices.engine.openacc().and_then(|it| it.chosen(target));
        let queue = queue.map(|it| format!(", async({it})")).unwrap_or_default();
        warn(format_args!("{}: {action} on device {}{queue}{items}", target.site, target.number));
    }
}

pub fn on_host(site: &Site) {
    if *PRINTS {
        warn(format_args!("{site}: on the host"));
    }
}

/// A variable as the program spells it, from a name in libomptarget's format or a plain one.
pub fn variable(name: &CStr) -> String {
    let name = name.to_string_lossy();
    name.split(';').nth(1).unwrap_or(&name).to_owned()
}

/// Prints one step of the direct engine, under the construct that it is for.
#[inline(always)]
pub fn detail(text: impl FnOnce() -> String) {
    if *PRINTS {
        warn(format_args!("    {}", text()));
    }
}

fn named(name: Option<&CStr>) -> String {
    name.map_or_else(String::new, |name| format!(" {}", variable(name)))
}

/// Something is done with these bytes of the host's, and those at `device`.
#[inline(always)]
pub fn mapping(verb: &str, name: Option<&CStr>, span: &Range<usize>, device: usize) {
    let (bytes, host) = (span.len(), span.start);
    detail(|| {
        format!("{verb}{}: {bytes} bytes at {host:#x}, {device:#x} on the device", named(name))
    });
}

#[inline(always)]
pub fn references(name: Option<&CStr>, counts: [u64; 2]) {
    detail(|| format!("references to{}: {}", named(name), counts[0] + counts[1]));
}

pub fn attachment(holder: Option<&CStr>, pointer: usize, address: usize) {
    detail(|| {
        format!("attach in{}: the pointer at {pointer:#x} leads to {address:#x}", named(holder))
    });
}

fn describe(item: &Item, is_present: bool) -> String {
    let words = match item.flags & (flag::TO | flag::FROM) {
        0 if item.flags & flag::DELETE != 0 => ["delete"; 2],
        0 => ["alloc", "create"],
        flag::TO => ["to", "copyin"],
        flag::FROM => ["from", "copyout"],
        _ => ["tofrom", "copy"],
    };
    let kind = words[usize::from(registry::has_openacc())];
    let name = item.name.map_or_else(|| "(a component)".into(), variable);
    let (bytes, address) = (item.storage.bytes(), item.storage.begin);
    let remarks = [
        (item.flags & flag::IMPLICIT != 0, ", implicit"),
        (item.flags & flag::ALWAYS != 0, ", always"),
        (is_present, ", present"),
    ];
    let remarks: String = remarks.iter().filter(|(holds, _)| *holds).map(|it| it.1).collect();
    format!("\nrex:   {kind:6} {name}: {bytes} bytes at {address:#x}{remarks}")
}
