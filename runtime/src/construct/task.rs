//! Orders a construct with the host's tasks, and defers it under `nowait`.
//!
//! Where the engine queues, the calling thread hands it the construct, and a task with the same
//! dependences waits for that work. The host's `taskwait` and barriers wait for that task. Only if
//! the construct may depend on a task of the program's own does a task run it. Where libgomp can make
//! no task, the image file calls [`rex_complete`] ahead of those waits.

use std::cell::Cell;

use rex_abi::dependence;

use super::execute::Action;
use super::site::Site;
use crate::construct::{self, Construct, Parameter};
use crate::data::implicit;
use crate::engine::Queue;
use crate::engine::target::Target;
use crate::host::openmp;
use crate::host::tasks::{self, Deferral, Dependence};
use crate::program::registry::{self, Devices};
use crate::report::stop;

/// A program that never waits for its constructs would collect their tasks without end.
const MOST_TASKS: u32 = 1024;

thread_local! {
    static RUNNING: Cell<bool> = const { Cell::new(false) };
    /// Counts the tasks that this thread makes for queued work, up to that limit.
    static TASKS: Cell<u32> = const { Cell::new(0) };
    /// It has deferred work outside any parallel region, for which no task stands.
    static HAS_NOTE: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running a task of the runtime's.
pub fn is_running() -> bool {
    RUNNING.get()
}

/// Comes before each of libgomp's waits for tasks.
pub fn rex_complete() {
    if HAS_NOTE.get() && !openmp::is_in_parallel_region() {
        HAS_NOTE.set(false);
        let Some((devices, queue)) =
            registry::started().and_then(|it| Some((it, it.engine.queue()?)))
        else {
            return;
        };
        Target::each(devices, &Site::NONE).for_each(|target| queue.drain(target));
    }
}

fn spawn(dependences: Vec<Dependence>, device: i32, work: impl FnOnce() + 'static) {
    tasks::spawn(dependences, device, || {
        let before = RUNNING.replace(true);
        work();
        RUNNING.set(before);
    });
}

impl Construct {
    /// Adds a dependence of one of the kinds in [`dependence`].
    ///
    /// # Safety
    /// For a depend object, `address` is that of an initialised `omp_depend_t`.
    pub unsafe fn depend(&mut self, kind: u32, address: usize) {
        let (kind, address) = match kind {
            dependence::IN => (Dependence::IN, address),
            dependence::INOUT => (Dependence::INOUT, address),
            dependence::MUTEXINOUTSET => (Dependence::MUTEXINOUTSET, address),
            dependence::INOUTSET => (Dependence::INOUTSET, address),
            dependence::ALL_MEMORY => (Dependence::ALL_MEMORY, 0),
            // SAFETY: GCC's object is an address and a kind.
            dependence::GNU_DEPOBJ => match unsafe { (address as *const [usize; 2]).read() } {
                [address, 1] => (Dependence::IN, address),
                [address, 4] => (Dependence::MUTEXINOUTSET, address),
                [address, 5] => (Dependence::INOUTSET, address),
                [address, _] => (Dependence::INOUT, address),
            },
            dependence::LLVM_DEPOBJ => {
                // SAFETY: LLVM's object points to a list, whose length is in the entry before it.
                return self.dependences.extend_from_slice(unsafe {
                    let list = (address as *const *const Dependence).read();
                    std::slice::from_raw_parts(list, list.sub(1).read().address)
                });
            }
            _ => stop("the program was translated for a later runtime"),
        };
        self.dependences.push(Dependence::new(kind, address));
    }

    /// Puts the construct after those that it depends on, and after the program's tasks.
    #[inline(always)]
    pub fn follow_dependences(&mut self) {
        if !self.dependences.is_empty() {
            self.wait();
        }
    }

    fn wait(&mut self) {
        // What it follows may change the integers from which its loops have been counted.
        self.needs_general |= !self.counted_from.is_empty();
        let queued = registry::started().and_then(|it| Some((it, it.engine.queue()?)));
        let Some((devices, queue)) = queued.filter(|_| !tasks::program_has_tasks()) else {
            return tasks::wait_for(&self.dependences);
        };
        queue.follow(devices, self.device.map(|it| it.1), &self.dependences);
        if let Some((devices, number)) = self.device.filter(|_| self.reads_host()) {
            queue.receive(Target { devices, number, site: &self.site });
        }
    }

    /// Whether the runtime itself looks at the host's values when the construct runs.
    fn reads_host(&self) -> bool {
        implicit::exist()
            || self.stages.is_some()
            || !(self.attachments.is_empty() && self.components.is_empty())
            || self.parameters.iter().any(|it| matches!(it, Parameter::Current { .. }))
    }

    /// Keeps the values that firstprivate variables have now.
    pub fn snapshot(&mut self) {
        for parameter in &mut self.parameters {
            if let Parameter::Copy { base, begin, bytes } = parameter {
                // SAFETY: `pass` was promised that the storage can be read.
                let copy =
                    unsafe { std::slice::from_raw_parts(*begin as *const u8, *bytes) }.to_vec();
                *base = (copy.as_ptr() as usize).wrapping_add(base.wrapping_sub(*begin));
                *begin = copy.as_ptr() as usize;
                self.snapshots.push(copy);
            }
        }
    }
}

/// Ends the innermost construct by running it, now or as a task.
pub fn finish(action: Action) {
    let mut construct = construct::take();
    if !matches!(action, Action::End) {
        construct.close(if let Action::Launch(kernel) = action { Some(kernel) } else { None });
    }
    let Some((devices, device)) = construct.device.filter(|_| construct.nowait) else {
        construct.follow_dependences();
        construct.execute(action);
        return construct::recycle(construct);
    };
    defer(construct, action, devices, device);
}

#[inline(never)]
pub fn defer(
    mut construct: Box<Construct>,
    action: Action,
    devices: &'static Devices,
    device: i32,
) {
    construct.leaves_queued = false;
    let deferral = tasks::deferral(&construct.dependences);
    if deferral == Deferral::Nothing {
        construct.follow_dependences();
        construct.execute(action);
        return construct::recycle(construct);
    }
    let is_free = || construct.dependences.is_empty() || !tasks::program_has_tasks();
    if let Some(queue) = devices.engine.queue().filter(|_| is_free()) {
        return enqueue(construct, action, (queue, deferral), devices, device);
    }
    construct.snapshot();
    devices.engine.company(device).into_iter().for_each(|company| company.share());
    let dependences = std::mem::take(&mut construct.dependences);
    spawn(dependences, device, move || construct.execute(action));
}

fn enqueue(
    mut construct: Box<Construct>,
    action: Action,
    (queue, deferral): (&'static dyn Queue, Deferral),
    devices: &'static Devices,
    number: i32,
) {
    static NO_SITE: Site = Site::NONE;
    let target = Target { devices, number, site: &NO_SITE };
    let dependences = std::mem::take(&mut construct.dependences);
    if construct.reads_host() {
        queue.receive(target);
    }
    let work = queue.defer(target, &dependences, &mut || construct.execute(action));
    construct::recycle(construct);
    let Some(work) = work else { return };
    if deferral == Deferral::Note {
        return HAS_NOTE.set(true);
    }
    spawn(dependences, number, move || queue.complete(target, work));
    let made = TASKS.get() + 1;
    TASKS.set(made % MOST_TASKS);
    if made == MOST_TASKS && !tasks::program_has_tasks() {
        tasks::wait_for_all();
    }
}
