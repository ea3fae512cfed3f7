//! Orders a construct with the host's tasks, and defers it under `nowait`.

use std::cell::Cell;

use rex_abi::dependence;

use crate::construct::{self, Construct, Parameter};
use crate::execute::Action;
use crate::omptarget::{Dependence, Task, llvm, threads};
use crate::registry::Devices;
use crate::report::stop;

const IN: u8 = 0x1;
const INOUT: u8 = 0x3;
const MUTEXINOUTSET: u8 = 0x4;
const INOUTSET: u8 = 0x8;
const ALL_MEMORY: u8 = 0x80;

thread_local! {
    static RUNNING: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is running a deferred construct.
pub fn is_running() -> bool {
    RUNNING.get()
}

impl Construct {
    /// Adds a dependence of one of the kinds in [`dependence`].
    ///
    /// # Safety
    /// For a depend object, `address` is that of an initialised `omp_depend_t`.
    pub unsafe fn depend(&mut self, kind: u32, address: usize) {
        let on = |address, flags| Dependence { address, length: 0, flags };
        match kind {
            dependence::IN => self.dependences.push(on(address, IN)),
            dependence::INOUT => self.dependences.push(on(address, INOUT)),
            dependence::MUTEXINOUTSET => self.dependences.push(on(address, MUTEXINOUTSET)),
            dependence::INOUTSET => self.dependences.push(on(address, INOUTSET)),
            dependence::ALL_MEMORY => self.dependences.push(on(0, ALL_MEMORY)),
            dependence::GNU_DEPOBJ => {
                // SAFETY: GCC's object is an address and a kind.
                let [address, kind] = unsafe { (address as *const [usize; 2]).read() };
                let flags = match kind {
                    1 => IN,
                    4 => MUTEXINOUTSET,
                    5 => INOUTSET,
                    _ => INOUT,
                };
                self.dependences.push(on(address, flags));
            }
            // SAFETY: LLVM's object points to a list, whose length is in the entry before it.
            dependence::LLVM_DEPOBJ => self.dependences.extend_from_slice(unsafe {
                let list = (address as *const *const Dependence).read();
                std::slice::from_raw_parts(list, list.sub(1).read().address)
            }),
            _ => stop("the program was translated for a later runtime"),
        }
    }

    /// Returns when the tasks that the construct depends on have finished.
    pub fn wait(&mut self) {
        let location = self.site.whole();
        let (site, count) = (location.ident(), self.dependences.len() as i32);
        match (llvm(), threads()) {
            // SAFETY: the list has `count` entries.
            (Ok(llvm), _) if llvm.runs_host_code => unsafe {
                let thread = (llvm.host.thread)(&site);
                (llvm.host.wait_for)(&site, thread, count, self.dependences.as_mut_ptr(), 0, 0);
            },
            // SAFETY: it has no precondition.
            (_, Some(threads)) => unsafe { (threads.wait_for_tasks)() },
            // Without an OpenMP runtime there are no tasks.
            (_, None) => {}
        }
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
        construct.close();
    }
    let Some((devices, device)) = construct.device.filter(|_| construct.nowait) else {
        if !construct.dependences.is_empty() {
            construct.wait();
        }
        construct.execute(action);
        return construct::recycle(construct);
    };
    defer(construct, action, devices, device);
}

#[inline(never)]
pub fn defer(mut construct: Box<Construct>, action: Action, devices: &Devices, device: i32) {
    construct.snapshot();
    devices.companies[device as usize].share();
    // Another thread may run the construct and free it before `start_task` returns.
    let site = crate::omptarget::Ident::new(c";;;0;0;;".as_ptr());
    let mut dependences = std::mem::take(&mut construct.dependences);
    let host = &devices.llvm.host;
    const TIED: i32 = 1;
    // SAFETY: the task has room for our variable, and `run` takes back the box that it holds.
    unsafe {
        let thread = (host.thread)(&site);
        let task = (host.new_task)(&site, thread, TIED, size_of::<Task>(), 0, run, device.into());
        (*task).work = Box::into_raw(Box::new((construct, action))) as usize;
        let count = dependences.len() as i32;
        (host.start_task)(&site, thread, task, count, dependences.as_mut_ptr(), 0, 0);
    }
}

unsafe extern "C" fn run(_thread: i32, task: *mut Task) -> i32 {
    // SAFETY: `finish` put this box there, and a task runs once.
    let (mut construct, action) =
        *unsafe { Box::from_raw((*task).work as *mut (Box<Construct>, Action)) };
    RUNNING.set(true);
    construct.execute(action);
    RUNNING.set(false);
    0
}
