//! Tells the simulator the user's lines and names, for its errors and its profile.
//!
//! With another driver this costs a load for each construct and item. It changes nothing that
//! the engine is asked, so a simulated run takes the paths that a real one does.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::transmute;
use std::ops::Range;
use std::sync::OnceLock;

pub use rex_abi::observer::Role;
use rex_abi::observer::{self as abi, Kind};

use crate::construct::execute::Action;
use crate::construct::site::Site;
use crate::construct::{Construct, Parameter, flag};
use crate::engine::target::Target;
use crate::library::Library;
use crate::program::registry;

macro_rules! simulator {
    ($($field:ident: $type:ident = $name:ident,)*) => {
        struct Simulator {
            $($field: abi::$type,)*
        }

        impl Simulator {
            fn find(driver: Library) -> Option<Self> {
                // SAFETY: each type stands beside its name.
                unsafe {
                    Some(Self {
                        $($field: transmute::<*mut c_void, abi::$type>(driver.symbol(abi::$name)?),)*
                    })
                }
            }
        }
    };
}

simulator! {
    begin: Begin = BEGIN,
    list: List = LIST,
    serve: Serve = SERVE,
    end: End = END,
    stand_for: StandFor = STAND_FOR,
    shelve: Shelve = SHELVE,
    reuse: Reuse = REUSE,
    split: Split = SPLIT,
    owe: Owe = OWE,
    repay: Repay = REPAY,
    name_stream: NameStream = NAME_STREAM,
    promise: Promise = PROMISE,
    keep: Keep = KEEP,
    resume: Resume = RESUME,
    forget: Forget = FORGET,
    is_guarded: IsGuarded = IS_GUARDED,
    excuse: Excuse = EXCUSE,
}

static SIMULATOR: OnceLock<Simulator> = OnceLock::new();

/// Finds out whether a driver is the simulator.
pub fn meet(driver: Library) {
    Simulator::find(driver).into_iter().for_each(|simulator| _ = SIMULATOR.set(simulator));
}

#[inline(always)]
pub fn is_present() -> bool {
    SIMULATOR.get().is_some()
}

pub fn is_profiled() -> bool {
    is_present() && std::env::var_os("REX_SIM_PROFILE").is_some()
}

/// The rows of the next copy, on the host, stand for those at these addresses.
#[inline(always)]
pub fn stand_for(rows: impl Iterator<Item = usize>) {
    if let Some(simulator) = SIMULATOR.get() {
        let rows = Vec::from_iter(rows);
        // SAFETY: the list outlives the call.
        unsafe { (simulator.stand_for)(rows.as_ptr(), rows.len()) };
    }
}

/// A new block becomes these pieces, of which the first starts where it does.
pub fn split(pieces: &[Range<usize>]) {
    if let Some(simulator) = SIMULATOR.get() {
        let pieces = Vec::from_iter(pieces.iter().map(|piece| [piece.start, piece.len()]));
        // SAFETY: the list outlives the call.
        unsafe { (simulator.split)(pieces.as_ptr(), pieces.len()) };
    }
}

/// A block goes back to a pool, or the piece of it at `address` does. Once all of it has, the result
/// stands for it while it is there.
pub fn shelve(block: usize, address: usize, streams: impl Iterator<Item = usize>) -> usize {
    let Some(simulator) = SIMULATOR.get() else { return block };
    let streams = Vec::from_iter(streams);
    // SAFETY: the list outlives the call.
    unsafe { (simulator.shelve)(address, streams.as_ptr(), streams.len()) }
}

pub fn name_stream(stream: usize, queue: i64) {
    // SAFETY: it has no precondition.
    SIMULATOR.get().into_iter().for_each(|it| unsafe { (it.name_stream)(stream, queue) });
}

/// These bytes of the program's get their values at a later wait. The result stands for that, or is 0.
pub fn promise(runs: &[Range<usize>]) -> u64 {
    let Some(simulator) = SIMULATOR.get() else { return 0 };
    let runs = Vec::from_iter(runs.iter().map(|run| [run.start, run.len()]));
    // SAFETY: the list outlives the call.
    unsafe { (simulator.promise)(runs.as_ptr(), runs.len()) }
}

/// Writes the program's variables, which ends these promises.
pub fn keeping(promises: &[u64], deliver: impl FnOnce()) {
    let Some(simulator) = SIMULATOR.get() else { return deliver() };
    // SAFETY: the list outlives the call, and the other has no precondition.
    unsafe {
        (simulator.keep)(promises.as_ptr(), promises.len());
        deliver();
        (simulator.resume)();
    }
}

/// These runs of device memory are copied back after all queues, which the program has not asked for.
pub fn excuse(runs: impl Iterator<Item = [usize; 2]>) {
    if let Some(simulator) = SIMULATOR.get() {
        let runs = Vec::from_iter(runs);
        // SAFETY: the list outlives the call.
        unsafe { (simulator.excuse)(runs.as_ptr(), runs.len()) };
    }
}

pub fn forget_promises() {
    // SAFETY: it has no precondition.
    SIMULATOR.get().into_iter().for_each(|it| unsafe { (it.forget)() });
}

/// Whether the simulator has closed an address that the program could write.
pub fn is_guarded(address: usize) -> bool {
    // SAFETY: it has no precondition.
    SIMULATOR.get().is_some_and(|it| unsafe { (it.is_guarded)(address) })
}

/// The address of such a block, when it is used for this many bytes.
pub fn reuse(block: usize, bytes: usize) -> usize {
    // SAFETY: it has no precondition.
    SIMULATOR.get().map_or(block, |it| unsafe { (it.reuse)(block, bytes) })
}

/// The running construct puts off its copy back of these bytes.
pub fn owe(span: Range<usize>) {
    // SAFETY: it has no precondition.
    SIMULATOR.get().into_iter().for_each(|it| unsafe { (it.owe)(span.start, span.len()) });
}

/// Makes the copy back to this address that was put off.
pub fn repaying(address: usize, copy: impl FnOnce()) {
    // SAFETY: it has no precondition.
    let repay = |address| SIMULATOR.get().map(|it| unsafe { (it.repay)(address) });
    repay(address);
    copy();
    repay(0);
}

type Locator<'a> = dyn FnMut(usize) -> Option<usize> + 'a;

thread_local! {
    static LOCATOR: Cell<Option<*mut Locator<'static>>> = const { Cell::new(None) };
}

/// Launches under an engine's lock, while the simulator may ask where an address is mapped.
#[inline(always)]
pub fn locating<T>(locator: &mut Locator, launch: impl FnOnce() -> T) -> T {
    // SAFETY: it is forgotten before its lifetime ends.
    let locator = unsafe { transmute::<*mut Locator, *mut Locator<'static>>(locator) };
    is_present().then(|| LOCATOR.set(Some(locator)));
    let result = launch();
    is_present().then(|| LOCATOR.set(None));
    result
}

extern "C" fn locate(address: usize, number: c_int) -> usize {
    if let Some(locator) = LOCATOR.get() {
        // SAFETY: `locating` has the only other use of it, and is waiting for this call.
        return unsafe { (*locator)(address) }.unwrap_or(0);
    }
    let find = |devices| Target { devices, number, site: &Site::NONE }.mapped(address);
    registry::started().and_then(find).unwrap_or(0)
}

/// The names of a construct's items, which are kept where the simulator or a message may need them.
#[derive(Default)]
pub struct Labels(Vec<u8>);

/// One of them, or by default none.
#[derive(Clone, Copy, Debug, Default)]
pub struct Label {
    start: u32,
    end: u32,
}

impl Labels {
    #[inline(always)]
    pub fn add(&mut self, name: &[u8], is_needed: bool) -> Label {
        if is_needed || is_present() { self.keep(name) } else { Label::default() }
    }

    fn keep(&mut self, name: &[u8]) -> Label {
        let start = self.0.len() as u32;
        self.0.extend_from_slice(name);
        Label { start, end: self.0.len() as u32 }
    }

    /// The name of a component, whose `selector` starts with `%` or `.`.
    pub fn add_component(&mut self, owner: Label, selector: &[u8]) -> Label {
        let owner = String::from_utf8_lossy(self.text(owner));
        self.keep(&[abi::variable(&owner).as_bytes(), selector].concat())
    }

    pub fn text(&self, label: Label) -> &[u8] {
        self.0.get(label.start as usize..label.end as usize).unwrap_or_default()
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// Stands for a construct that this thread is running.
pub struct Visit(&'static Simulator);

impl Visit {
    fn begin(kind: Kind, site: &Site, device: c_int) -> Option<Self> {
        let (simulator, (file, line)) = (SIMULATOR.get()?, site.parts());
        let construct = abi::Construct { kind, line, file: file.into(), locate, device };
        // SAFETY: the text outlives the call.
        unsafe { (simulator.begin)(&construct) };
        Some(Self(simulator))
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        // SAFETY: it has no precondition.
        unsafe { (self.0.end)() };
    }
}

impl Construct {
    #[cold]
    pub fn announce(&self, action: Action, device: c_int) -> Option<Visit> {
        let kind = match action {
            Action::Launch(_) | Action::Stages => Kind::Launch,
            Action::Enter => Kind::EnterData,
            Action::Exit => Kind::ExitData,
            Action::Update => Kind::Update,
            Action::Begin => Kind::DataBegin,
            Action::End => Kind::DataEnd,
            Action::Fallback => return None,
        };
        let visit = Visit::begin(kind, &self.site, device);
        self.announce_items();
        visit
    }

    /// Lists its items as those of the construct that this thread is running.
    pub fn announce_items(&self) {
        let Some(simulator) = SIMULATOR.get() else { return };
        let mut listed = Vec::new();
        for item in self.items.iter().filter(|item| item.flags & flag::PRIVATE == 0) {
            let (name, flags) = (self.labels.text(item.label).into(), item.flags);
            let role = if flags & flag::ON_ENTRY_ONLY == 0 { Role::Data } else { Role::Pointer };
            let runs = item.storage.runs().chain(item.storage.is_empty().then_some(0..0));
            listed.extend(runs.map(|run| abi::Item {
                name,
                role,
                flags,
                start: run.start,
                bytes: run.len(),
            }));
        }
        for parameter in &self.parameters {
            if let Parameter::Copy { begin: start, bytes, .. } = *parameter {
                let (name, role) = (b"".as_slice().into(), Role::PrivateCopy);
                listed.push(abi::Item { name, role, flags: flag::TO, start, bytes });
            }
        }
        // SAFETY: the list and its names outlive the call.
        unsafe { (simulator.list)(listed.as_ptr(), listed.len()) };
    }
}

/// Does work whose allocations and copies are the runtime's own.
pub fn serving<T>(role: Role, work: impl FnOnce() -> T) -> T {
    let Some(simulator) = SIMULATOR.get() else { return work() };
    // SAFETY: it has no precondition.
    let serve = |role| unsafe { (simulator.serve)(role) };
    serve(role);
    let result = work();
    serve(Role::Data);
    result
}

/// What to call in place of one of the engine's routines, so that the simulator knows of it.
pub fn around_routine(name: &[u8], routine: *mut c_void) -> *mut c_void {
    macro_rules! wrap {
        ($($parameter:ident: $type:ty),*) => {{
            type Routine = unsafe extern "C" fn($($type),*) -> usize;
            static ROUTINE: OnceLock<Routine> = OnceLock::new();
            // The result is passed on in its register, whatever its type.
            unsafe extern "C" fn wrapper($($parameter: $type),*) -> usize {
                let _visit = Visit::begin(Kind::Routine, &Site::NONE, 0);
                // SAFETY: the caller keeps the routine's contract.
                ROUTINE.get().map_or(0, |routine| unsafe { routine($($parameter),*) })
            }
            // SAFETY: the parameters are those of the routine of this name.
            ROUTINE.get_or_init(|| unsafe { transmute::<*mut c_void, Routine>(routine) });
            wrapper as *mut c_void
        }};
    }
    match name {
        _ if !is_present() => routine,
        b"omp_target_alloc" => wrap!(bytes: usize, device: c_int),
        b"omp_target_free" => wrap!(address: usize, device: c_int),
        b"omp_target_memset" => wrap!(address: usize, value: c_int, bytes: usize, device: c_int),
        b"omp_target_memcpy" => wrap!(
            to: usize, from: usize, bytes: usize, to_at: usize, from_at: usize, to_device: c_int,
            from_device: c_int
        ),
        b"omp_target_memcpy_rect" => wrap!(
            to: usize, from: usize, element: usize, rank: c_int, volume: usize, to_at: usize,
            from_at: usize, to_shape: usize, from_shape: usize, to_device: c_int, from_device: c_int
        ),
        _ => routine,
    }
}
