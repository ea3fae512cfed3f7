//! Describes a kernel's faults.

use std::fmt::Display;

use super::hooks::Site;
use super::{Launch, State};
use crate::race::{Access, Action};
use crate::settings::SETTINGS;
use crate::{fault, lines};

const MOST_FRAMES: usize = 64;
const MOST_WAITING_PLACES: usize = 4;

impl Launch<'_> {
    /// The return addresses of a thread that has left kernel code, innermost first.
    pub(super) fn trace(&self, thread: usize) -> impl Iterator<Item = usize> {
        let (stack, first) = match thread == self.current {
            true => (&self.stack, Site::current()),
            false => (&self.threads[thread].stack, self.threads[thread].site),
        };
        let sites = std::iter::successors(Some(first), move |site| {
            (stack.start..stack.end.saturating_sub(16)).contains(&site.frame).then(|| {
                // SAFETY: the two words lie in the thread's stack.
                let [frame, address] =
                    unsafe { (site.frame as *const [usize; 2]).read_unaligned() };
                Site { address, frame }
            })
        });
        let addresses = sites.map(|site| site.address).take(MOST_FRAMES);
        addresses.take_while(|address| self.job.library.image.contains(address))
    }

    pub(super) fn return_address(&self, access: &Access) -> usize {
        self.job.library.image.start + access.site as usize
    }

    fn place(&self, (sequence, thread): (u64, usize), calls: &[usize]) -> String {
        let block = self.job.geometry.grid.index(self.blocks.block(sequence));
        let line = lines::describe(self.job.library, calls);
        format!(
            "thread {} of block {block} at {line}",
            self.job.geometry.block.index(thread as u64)
        )
    }

    pub(super) fn position(&self, thread: usize) -> String {
        self.place((self.started_blocks - 1, thread), &self.trace(thread).collect::<Vec<_>>())
    }

    fn stop(&self, message: impl Display) -> ! {
        let (job, seed) = (&self.job, SETTINGS.seed);
        fault::stop(format_args!(
            "{message}\n  in kernel {}, grid {}, block {}, device {}, seed {seed}",
            job.kernel.name, job.geometry.grid, job.geometry.block, job.device
        ))
    }

    /// Stops the program for what the current thread is doing.
    #[cold]
    pub(super) fn fail(&self, message: impl Display) -> ! {
        self.stop(format_args!("{message}\n  {}", self.position(self.current)))
    }

    #[cold]
    pub(super) fn race(
        &self,
        address: usize,
        first: Access,
        second: Access,
        calls: Vec<usize>,
    ) -> ! {
        let what = if [first.action, second.action].contains(&Action::ReadOnly) {
            "one kernel both writes and loads as read-only the memory"
        } else {
            "data race"
        };
        let line = |access: &Access, calls: &[usize]| {
            let thread = self.order.as_ref().map_or((0, 0), |order| order.split(access.thread));
            format!("{} by {}", access.action.name(), self.place(thread, calls))
        };
        self.stop(format_args!(
            "{what} {}\n  {}\n  earlier {}",
            self.job.memory.describe(address, 1),
            line(&second, &calls),
            line(&first, &[self.return_address(&first)])
        ))
    }

    /// Lists one thread for each place where threads are stuck.
    #[cold]
    pub(super) fn deadlock(&self) -> ! {
        let mut message = String::from("deadlock: no thread of the block can go on");
        let mut listed: Vec<(String, Vec<usize>)> = Vec::new();
        for (index, thread) in self.threads.iter().enumerate() {
            let doing = match thread.state {
                State::Exited => continue,
                State::Ready | State::Paused => "spinning".into(),
                State::AtBarrier(_) => "at a barrier".into(),
                State::InCollective(arrival) => format!("waiting for lanes {:#010x}", arrival.mask),
            };
            let entry = (doing, self.trace(index).collect());
            if listed.len() < MOST_WAITING_PLACES && !listed.contains(&entry) {
                message += &format!("\n  {}: {}", entry.0, self.position(index));
                listed.push(entry);
            }
        }
        self.stop(message)
    }
}
