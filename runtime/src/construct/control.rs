//! The directives that have no data and no kernel.

use rex_abi::control;

use super::Construct;
use super::site::Site;
use crate::data::notes;
use crate::engine::target::Target;
use crate::host::claims;
use crate::host::current::{self, DeviceType};
use crate::program::registry;

impl Construct {
    /// Does one of the things in [`control`].
    pub fn control(&mut self, kind: u32) {
        if kind == control::SYNCHRONIZE {
            return self.synchronize();
        }
        let (site, number) = (&self.site, self.device_clause);
        let known = self.device_types.iter().copied().filter(|&it| it != DeviceType::Foreign);
        let mut types = Vec::from_iter(known);
        // A list may also name the devices of other machines.
        if types.is_empty() {
            types.push(self.device_types.first().copied().unwrap_or_else(current::device_type));
        }
        for &each in types.iter().rev() {
            match kind {
                control::START => start(site, each, number),
                control::SHUT_DOWN => shut_down(site, each, number),
                _ if self.device_types.is_empty() && number.is_none() => {}
                _ => current::select(site, each, number),
            }
        }
        self.default_queue.into_iter().for_each(|queue| current::set_default_queue(site, queue));
    }

    /// A `wait` directive.
    pub fn synchronize(&mut self) {
        self.device = self.queues.own.and_then(|_| current::open(&self.site));
        self.enter_queue();
    }
}

pub fn start(site: &Site, kind: DeviceType, number: Option<i64>) {
    current::select(site, kind, number);
    if let Some((devices, number)) = current::open(site) {
        Target { devices, number, site }.load();
    }
}

/// Without a number it is for all the devices of the type.
pub fn shut_down(site: &Site, kind: DeviceType, number: Option<i64>) {
    current::check(site, kind);
    let Some(devices) = registry::started().filter(|_| kind.resolved() == DeviceType::Gpu) else {
        return;
    };
    let number = number.map(|it| current::gpu(site, it));
    claims::meet_construct(None);
    let is_meant = |it: &Target| number.is_none_or(|number| number == it.number.into());
    for target in Target::each(devices, site).filter(|it| is_meant(it) && it.openacc().is_open(*it))
    {
        target.openacc().clear(target);
        notes::forget(target);
        crate::program::commons::forget(target);
    }
}
