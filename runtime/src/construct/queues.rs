//! What a construct's `async` and `wait` clauses ask for.

use std::ops::Range;

use rex_abi::openacc::{ASYNC_DEFAULT, ASYNC_NOVAL, ASYNC_SYNC};

use super::site::Site;
use super::{Construct, Parameter};
use crate::engine::Choice;
use crate::engine::target::Target;
use crate::host::current::{self, DeviceType};
use crate::program::registry;
use crate::report::stop;

#[derive(Default)]
pub struct Queues {
    /// `None` if it is synchronous.
    pub own: Option<i64>,
    /// `None` stands for them all.
    pub after: Vec<Option<i64>>,
    /// The device whose queues those are, if not its own.
    pub after_device: Option<i64>,
}

/// The queue that an async-argument stands for, unless that is the synchronous one.
pub fn resolve(site: &Site, argument: i64) -> Option<i64> {
    match argument {
        0.. => Some(argument),
        ASYNC_SYNC => None,
        ASYNC_NOVAL => resolve(site, current::default_queue()),
        ASYNC_DEFAULT => Some(current::FIRST_DEFAULT_QUEUE),
        _ => stop(format_args!(
            "{}there is no queue {argument}; an async-argument is not negative, \
             or is `acc_async_sync`, `acc_async_noval` or `acc_async_default`",
            site.prefix()
        )),
    }
}

/// The GPU of this number, or else the current one, if it has been used.
pub fn used_device(site: &Site, number: Option<i64>) -> Option<Target<'_>> {
    let devices = registry::started().filter(|_| current::device_type() == DeviceType::Gpu)?;
    let number = current::gpu(site, number.unwrap_or_else(current::gpu_number));
    Some(Target { devices, number: number as i32, site }).filter(|it| it.openacc().is_open(*it))
}

impl Queues {
    pub fn clear(&mut self) {
        (self.own, self.after_device) = (None, None);
        self.after.clear();
    }
}

impl Construct {
    pub fn set_queue(&mut self, argument: i64) {
        self.queues.own = resolve(&self.site, argument);
    }

    pub fn come_after(&mut self, argument: i64) {
        self.queues.after.extend(resolve(&self.site, argument).map(Some));
    }

    /// Does what its `wait` clause asks, and sends this thread's work to its queue.
    pub fn enter_queue(&mut self) -> Option<Choice> {
        let site = &self.site;
        let target = self.device.map(|(devices, number)| Target { devices, number, site });
        let choice = target.zip(self.queues.own).map(|(it, queue)| it.openacc().choose(it, queue));
        self.leaves_queued &= choice.is_none();
        if !self.queues.after.is_empty()
            && let Some(other) = used_device(site, self.queues.after_device)
        {
            let is_ordered = choice.is_some() && target.is_some_and(|it| it.number == other.number);
            for queue in self.queues.after.drain(..) {
                match is_ordered {
                    true => other.openacc().follow(other, queue),
                    false => other.openacc().wait(other, queue),
                }
            }
        }
        choice
    }

    /// The host runs the region, after what its own queue has too.
    pub fn wait_on_host(&mut self) {
        self.enter_queue();
        if let Some(queue) = self.queues.own
            && let Some(target) = used_device(&self.site, None)
        {
            target.openacc().wait(target, Some(queue));
        }
    }

    /// A value that the launch takes from the host may still be on its way there.
    pub fn await_values(&mut self) {
        let span = |parameter: &Parameter| match *parameter {
            Parameter::Current { address, bytes } => Some(address..address + bytes),
            _ => None,
        };
        let spans: Vec<Range<usize>> = self.parameters.iter().filter_map(span).collect();
        if let Some((devices, number)) = self.device.filter(|_| !spans.is_empty()) {
            let target = Target { devices, number, site: &self.site };
            let has_waited = target.openacc().await_arrivals(target, &spans);
            self.needs_general |= has_waited && !self.counted_from.is_empty();
        }
    }
}
