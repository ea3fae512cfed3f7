//! The routines of a region that has several launches. The table in [`rex_abi`] documents each one.

use std::ffi::c_int;

use super::Key;
use crate::construct::execute::Action;
use crate::construct::task;
use crate::construct::{self, Construct, Parameter, with};
use crate::launch::scratch::Partial;
use crate::program::image::Kernel;

pub fn rex_stages_begin() {
    let mut region = construct::take();
    region.stages();
    region.close(None);
    if !region.nowait {
        region.follow_dependences();
        region.open_stages();
    }
    construct::resume(region);
}

pub fn rex_stages_end() {
    let mut region = construct::take();
    match region.device.filter(|_| region.nowait) {
        Some((devices, number)) => task::defer(region, Action::Stages, devices, number),
        None => {
            region.close_stages();
            construct::recycle(region);
        }
    }
}

pub fn rex_stage() {
    let mut stage = construct::spare();
    with(|region| {
        let (path, line) = region.site.parts();
        stage.site.set(path, line.into());
        stage.device = region.device;
    });
    construct::resume(stage);
}

pub fn rex_launch_stage(kernel: &'static Kernel) {
    let mut stage = construct::take();
    with(|region| {
        if !stage.routes.is_empty() {
            region.lend_to(&mut stage, Construct::follow_routes);
        }
        if region.nowait {
            stage.snapshot();
            region.stages().waiting.push((stage, kernel));
        } else {
            region.launch_stage(&mut stage, kernel);
            construct::recycle(stage);
        }
    });
}

pub fn rex_keep(slot: c_int, bytes: i64) {
    let bytes = usize::try_from(bytes).unwrap_or(0);
    with(|region| region.stages().kept.reserve(Key::Slot(slot), bytes));
}

pub fn rex_pass_held(index: c_int) {
    with(|stage| stage.parameters.push(Parameter::Kept(Key::Parameter(index as usize))));
}

pub fn rex_pass_kept(slot: c_int) {
    with(|stage| stage.parameters.push(Parameter::Kept(Key::Slot(slot))));
}

pub fn rex_reserve(way: u32, bytes: i64) {
    with(|stage| stage.partials.push(Partial { way, bytes: usize::try_from(bytes).unwrap_or(0) }));
}

pub fn rex_knows() -> bool {
    with(|region| region.stages().knows)
}

pub fn rex_decide(decision: c_int, value: i64) {
    with(|region| region.stages().decided.push((decision, value)));
}

pub fn rex_decision(decision: c_int) -> i64 {
    with(|region| region.decision(decision))
}
