//! The routines that C calls. The table in [`rex_abi`] documents each one.
//!
//! All of these trust their callers, which rex generates: strings are C strings, and addresses
//! are those of the program's variables.

use std::ffi::{CStr, c_char, c_int, c_void};

use crate::construct::execute::Action;
use crate::construct::site::Site;
use crate::construct::task;
use crate::construct::{self, Construct, Parameter, Standard, flag, read_integer, with};
use crate::data::components::{Component, Kind};
use crate::data::descriptor::Layout;
use crate::data::storage::Storage;
use crate::engine::direct;
use crate::engine::target::Target;
use crate::host::claims;
use crate::host::current::{self, DeviceType};
use crate::host::imports;
use crate::host::openmp;
use crate::host::waits;
use crate::launch::{demand, overlap};
use crate::observer;
use crate::program::image::{Image, Kernel};
use crate::program::registry;
use crate::report::stop;

unsafe fn text<'a>(string: *const c_char) -> &'a [u8] {
    // SAFETY: the module's contract.
    unsafe { CStr::from_ptr(string) }.to_bytes()
}

/// A clause's value. One that is not positive is invalid, and leaves the choice open.
pub fn count(value: i64) -> Option<u64> {
    (value > 0).then_some(value as u64)
}

pub fn rex_add_image(image: &'static Image) {
    if image.version != rex_abi::version::IMAGE_VERSION {
        stop("the program was translated for another version of the runtime; build it again");
    }
    if image.always_waits() {
        waits::always_wait();
    }
    registry::add_image(image);
}

pub fn rex_use_openacc() {
    registry::use_openacc();
}

pub fn rex_use_libraries() {
    registry::use_libraries();
}

pub unsafe fn rex_parameter(launch: &Construct, slot: usize, offset: usize, bytes: usize) -> f64 {
    // SAFETY: the module's contract.
    let read = |parameter| unsafe { demand::parameter(parameter, offset, bytes) };
    launch.parameters.get(slot).map_or(0, read) as f64
}

pub fn rex_partial_bytes(launch: &Construct, item: usize) -> f64 {
    launch.partials.get(item).map_or(0, |it| it.bytes) as f64
}

pub fn rex_component_bytes(launch: &Construct) -> f64 {
    launch.components.copied_bytes as f64
}

pub unsafe fn rex_host_value(name: *const c_char, offset: usize, bytes: usize) -> f64 {
    // SAFETY: the module's contract.
    let copy = registry::host_copy(unsafe { CStr::from_ptr(name) });
    let copy = copy.filter(|&(_, size)| offset + bytes <= size);
    // SAFETY: the bytes are part of a variable that lives as long as the program.
    copy.map_or(0, |(address, _)| unsafe { read_integer(address + offset, bytes) }) as f64
}

pub unsafe fn rex_global(name: *const c_char, address: usize, bytes: usize) {
    // SAFETY: the module's contract.
    registry::add_global(unsafe { text(name) }, address, bytes);
}

pub unsafe fn rex_send_global(name: *const c_char) {
    // SAFETY: the module's contract.
    registry::send_global(unsafe { CStr::from_ptr(name) });
}

pub unsafe fn rex_device_routine(name: *const c_char) -> *mut c_void {
    if let Err(reason) = registry::start() {
        registry::explain_fallback(reason);
    }
    // SAFETY: the module's contract.
    let name = unsafe { CStr::from_ptr(name) };
    if name == c"omp_target_is_accessible" {
        // libomptarget says no for every GPU.
        return accessible as *mut c_void;
    }
    let missing = || stop(format_args!("the engine has no {}", name.to_string_lossy()));
    let routine = registry::routine(name);
    let routine = overlap::around_routine(name.to_bytes(), routine.unwrap_or_else(missing));
    observer::around_routine(name.to_bytes(), routine)
}

pub unsafe fn rex_host_routine(name: *const c_char) -> *mut c_void {
    // SAFETY: the module's contract.
    let name = unsafe { CStr::from_ptr(name) };
    let missing = || stop(format_args!("the OpenMP library has no {}", name.to_string_lossy()));
    crate::library::Library::PROGRAM.symbol(name).unwrap_or_else(missing)
}

/// Whether a device can reach host memory. The host's own numbers are -1 and the count of the others.
extern "C" fn accessible(_address: usize, _bytes: usize, device: c_int) -> c_int {
    let devices = registry::start().as_ref().ok();
    let count = devices.map_or(0, |devices| devices.gpus.len());
    let reaches = |devices: &registry::Devices| {
        devices.gpus.get(device as usize).is_some_and(|gpu| devices.driver.reaches_host_memory(gpu))
    };
    let is_reached = devices.is_some_and(reaches);
    is_reached.then(direct::share_memory);
    (device == -1 || device as usize == count || is_reached).into()
}

pub fn rex_offload_init() {
    if std::env::var_os("REX_INIT").is_some_and(|setting| setting == "lazy") {
        return;
    }
    let Ok(devices) = registry::start() else { return };
    // Among several GPUs, the program may yet choose.
    let may_choose =
        || registry::names_devices() || registry::has_openacc() || imports::program_sets_device();
    let is_named = registry::has_openacc() && current::follow_environment()
        || std::env::var_os("OMP_DEFAULT_DEVICE").is_some();
    let is_settled = devices.gpus.len() == 1 || is_named || !may_choose();
    let (site, number) = (Site::NONE, openmp::default_device());
    if let Some(target) = Target::each(devices, &site).find(|it| is_settled && it.number == number)
        && devices.engine.open(target).is_ok()
    {
        target.load();
    }
}

pub fn rex_offload_fini() {
    registry::finish();
}

pub unsafe fn rex_begin(file: *const c_char, _procedure: *const c_char, line: c_int) {
    // SAFETY: the module's contract.
    unsafe { construct::begin(text(file), line.into()) }
}

pub unsafe fn rex_cache(procedure: *const c_char, address: usize, bytes: usize, claim: u32) {
    // SAFETY: the module's contract.
    claims::make(unsafe { text(procedure) }, address..address + bytes, claim);
}

pub unsafe fn rex_cache_any(procedure: *const c_char, bytes: usize, claim: u32) {
    // SAFETY: the module's contract.
    claims::make_for_any(unsafe { text(procedure) }, bytes, claim);
}

pub fn rex_device(number: i64) {
    with(|construct| construct.device_clause = Some(number));
}

pub fn rex_standard(standard: u32) {
    let is_openacc = standard == rex_abi::standard::OPENACC;
    with(|it| it.standard = if is_openacc { Standard::OpenAcc } else { Standard::OpenMp });
}

pub fn rex_async(queue: i64) {
    with(|construct| construct.set_queue(queue));
}

pub fn rex_async_default() {
    rex_async(rex_abi::openacc::ASYNC_NOVAL);
}

pub fn rex_after(queue: i64) {
    with(|construct| construct.come_after(queue));
}

pub fn rex_after_all() {
    with(|construct| construct.queues.after.push(None));
}

pub fn rex_after_device(number: i64) {
    with(|construct| construct.queues.after_device = Some(number));
}

pub unsafe fn rex_device_type(name: *const c_char) {
    // SAFETY: the module's contract.
    add_device_type(unsafe { text(name) });
}

pub fn add_device_type(name: &[u8]) {
    let kind = DeviceType::named(&String::from_utf8_lossy(name));
    with(|construct| construct.device_types.push(kind));
}

pub fn rex_default_queue(queue: i64) {
    with(|construct| construct.default_queue = Some(queue));
}

pub fn rex_control(kind: u32, condition: c_int) {
    let mut directive = construct::take();
    if condition != 0 {
        directive.control(kind);
    }
    construct::recycle(directive);
}

pub fn rex_nowait() {
    with(|construct| construct.nowait = true);
}

pub unsafe fn rex_depend(kind: u32, address: usize) {
    // SAFETY: the module's contract.
    with(|construct| unsafe { construct.depend(kind, address) });
}

pub fn rex_offload(condition: c_int) -> c_int {
    with(|construct| construct.offload(condition != 0)).into()
}

pub unsafe fn rex_map(name: *const c_char, flags: u32, base: usize, begin: usize, bytes: i64) {
    // SAFETY: the module's contract.
    let name = unsafe { text(name) };
    with(|construct| {
        let Ok(bytes) = usize::try_from(bytes) else {
            let name = String::from_utf8_lossy(name);
            stop(format_args!("{}: `{name}` has a negative length", construct.site));
        };
        construct.map(name, flags, base, Storage::new(begin, bytes));
    });
}

pub fn rex_repeat(count: i64, stride: i64) {
    with(|construct| construct.last_item().storage.repeat(count, stride));
}

pub fn rex_attach(pointer: usize) {
    with(|construct| construct.attach(pointer, size_of::<usize>()));
}

pub unsafe fn rex_attach_global(name: *const c_char) {
    with(|construct| {
        let base = construct.last_item().base;
        // SAFETY: the module's contract.
        construct.attach_global(unsafe { text(name) }, &[base as i64]);
    });
}

pub unsafe fn rex_component(
    kind: u32,
    level: usize,
    offset: usize,
    bytes: usize,
    rank: usize,
    element: usize,
    selector: *const c_char,
) {
    // SAFETY: the module's contract.
    add_component(kind, [level, offset, bytes, rank, element], || unsafe { text(selector) });
}

pub fn add_component(kind: u32, numbers: [usize; 5], selector: impl Fn() -> &'static [u8]) {
    let [level, offset, bytes, rank, element] = numbers;
    let [unwritten, holds_pointers, copied] =
        [flag::UNWRITTEN, flag::POINTERS, flag::COPIED].map(|it| kind & it != 0);
    let is_polymorphic = kind & rex_abi::component::POLYMORPHIC != 0;
    let dispatched = (kind & rex_abi::component::DISPATCHED != 0).then(&selector);
    let layout = Layout::decode(kind);
    let kind = Kind::decode(kind)
        .unwrap_or_else(|| stop("the program was translated for a later runtime"));
    let label = match observer::is_present() {
        true => with(|construct| {
            let owner = construct.components.owner(level).unwrap_or(construct.last_item().label);
            construct.labels.add_component(owner, selector())
        }),
        false => Default::default(),
    };
    let component = Component {
        label,
        level,
        kind,
        layout,
        unwritten,
        holds_pointers,
        copied,
        is_polymorphic,
        dispatched,
        offset,
        bytes,
        rank,
        element,
        picks: Default::default(),
    };
    with(|construct| construct.components.add(construct.items.len().saturating_sub(1), component));
}

pub fn rex_pick(subscript: i64) {
    with(|construct| construct.components.pick(construct.items.len().saturating_sub(1), subscript));
}

pub fn rex_writes_unlisted() {
    with(|construct| construct.writes_unlisted = true);
}

pub unsafe fn rex_pass(way: u32, address: usize, bytes: usize) {
    // SAFETY: the module's contract.
    with(|construct| unsafe {
        construct.pass(way, address, bytes, || Storage::new(address, bytes))
    });
}

pub unsafe fn rex_pass_section(way: u32, base: usize, begin: usize, bytes: i64) {
    let bytes = usize::try_from(bytes).unwrap_or(0);
    // SAFETY: the module's contract.
    with(|construct| unsafe { construct.pass(way, base, bytes, || Storage::new(begin, bytes)) });
}

pub fn rex_pass_integer(value: i64) {
    with(|construct| construct.parameters.push(Parameter::Value(value as u64)));
}

pub fn rex_teams(teams: i64) {
    with(|construct| construct.request.teams = count(teams));
}

pub fn rex_threads(threads: i64) {
    with(|construct| construct.request.threads = count(threads));
}

pub fn rex_thread_limit(limit: i64) {
    with(|construct| construct.request.thread_limit = count(limit));
}

pub fn rex_gap(gap: i64) {
    with(|construct| construct.request.is_narrow |= gap == 0);
}

pub fn rex_loop(axis: u32, first: i64, last: i64, step: i64) {
    with(|construct| construct.request.add_loop(axis as usize, first.into(), last.into(), step));
}

pub fn rex_unsigned_loop(axis: u32, first: usize, limit: usize, to_last: c_int, step: i64) {
    let last = limit as i128 + i128::from(to_last);
    with(|construct| construct.request.add_loop(axis as usize, first as i128, last, step));
}

pub fn rex_launch(kernel: &'static Kernel) {
    task::finish(Action::Launch(kernel));
}

pub fn rex_fallback() {
    // The analysis has not looked at what the region does when the host runs it.
    waits::rex_wait();
    task::finish(Action::Fallback);
}

pub fn rex_enter_data() {
    construct::residents::follow();
    task::finish(Action::Enter);
}

pub fn rex_exit_data() {
    task::finish(Action::Exit);
}

pub fn rex_update() {
    task::finish(Action::Update);
}

pub fn rex_data_begin() {
    with(|construct| {
        construct.close(None);
        let lent = construct.take_lent();
        construct.execute(Action::Begin);
        // SAFETY: the module's contract.
        lent.into_iter().for_each(|it| unsafe { construct.lend(it) });
        construct.leaves_queued = false;
    });
}

pub fn rex_data_end() {
    construct::residents::release_all();
    task::finish(Action::End);
}

pub fn rex_device_address(base: usize, begin: usize) -> usize {
    with(|construct| construct.device_address(base, begin))
}
