//! A region that runs as several launches, inside one mapping of its data.
//!
//! Each stage is a construct of its own, inside the region's. A deferred region collects its
//! stages, and its task launches them.

mod kept;
pub mod routines;

use std::ffi::c_int;
use std::ops::Range;

use rex_abi::way;

use crate::construct::execute::Action;
use crate::construct::{Construct, Item, Parameter, flag, read_value};
use crate::data::entries::Phase;
use crate::data::implicit;
use crate::data::notes::{gaps, owned, pointers};
use crate::data::storage::{Storage, host_bytes};
use crate::engine::company::{Alone, Company};
use crate::engine::target::Target;
use crate::engine::{Choice, Operation};
use crate::observer::{self, Role};
use crate::program::image::Kernel;
use crate::trace;
pub use kept::Key;
use kept::{First, Kept};

/// The slot in which stages leave their decisions, of 8 bytes each.
const DECISIONS: Key = Key::Slot(0);

#[derive(Default)]
pub struct Stages {
    kept: Kept,
    /// The addresses of the variables that the host wants to read.
    pub consulted: Vec<usize>,
    /// It has the device's values of them all.
    knows: bool,
    /// The decisions that the host has made, and not yet asked for.
    decided: Vec<(c_int, i64)>,
    waiting: Vec<(Box<Construct>, &'static Kernel)>,
    held: Held,
}

/// What a region holds while its data is mapped, in the order in which it lets go.
#[derive(Default)]
struct Held {
    written: Vec<Range<usize>>,
    gaps: Option<gaps::Visit>,
    _observer: Option<observer::Visit>,
    _alone: Option<Alone<'static>>,
    _queue: Option<Choice>,
}

/// The items that a kernel finds from an address: those with that base, or else one that holds it.
fn items_at(items: &[Item], base: usize) -> impl Iterator<Item = &Item> {
    let stored = || items.iter().filter(|item| !item.storage.is_empty());
    let has_own = stored().any(|item| item.base == base);
    let around = stored().find(|item| !has_own && item.storage.span().contains(&base));
    stored().filter(move |item| item.base == base).chain(around)
}

/// The device's address for one of the host's, which stays as it is if nothing is mapped there.
fn locate(target: Target, items: &[Item], base: usize) -> usize {
    let begin = items_at(items, base).next().map_or(base, |item| item.storage.begin);
    Some(target.translate(base, base))
        .filter(|&it| it != base)
        .unwrap_or_else(|| target.hand_over(base, begin))
}

/// Whether mapping the items will give the device the host's value of a variable.
fn will_send(target: Target, items: &[Item], base: usize) -> bool {
    let is_absent = |begin| target.translate(base, begin) == base;
    is_absent(base)
        && items_at(items, base).all(|it| it.flags & flag::TO != 0 && is_absent(it.storage.begin))
}

impl Construct {
    pub fn stages(&mut self) -> &mut Stages {
        self.stages.get_or_insert_default()
    }

    /// Notes a copy of a variable, in one of the ways that keep.
    ///
    /// # Safety
    /// The storage can be read.
    #[cold]
    pub unsafe fn keep(&mut self, way: u32, base: usize, storage: Storage) -> Parameter {
        let mut parameter = Parameter::Value(0);
        let span = if storage.is_empty() { base..base } else { storage.span() };
        let first = match way {
            // SAFETY: the caller's promise.
            way::HOLD => First::Bytes(unsafe { host_bytes(span.clone()) }.to_vec()),
            way::HOLD_POINTER => {
                // SAFETY: the caller's promise.
                let pointer = unsafe { read_value(base, span.len()) } as usize;
                parameter = self.translate(pointer);
                First::Pointer(pointer)
            }
            _ => First::Nothing,
        };
        let (key, offset) = (Key::Parameter(self.parameters.len()), base.wrapping_sub(span.start));
        self.stages().kept.add(key, span.len(), offset, first);
        parameter
    }

    /// Maps the items as one launch would.
    fn open_stages(&mut self) {
        let Some((devices, number)) = self.device else { return };
        let _alone = devices.engine.company(number).and_then(Company::enter);
        let _queue = self.enter_queue();
        self.settle_items(Action::Stages);
        self.spare_set_pointers(None);
        let announce = || self.announce(Action::Stages, number);
        let _observer = observer::is_present().then(announce).flatten();
        let written = Vec::from_iter(self.written());
        if implicit::exist() {
            self.send_implicit(number);
        }
        let target = Target { devices, number, site: &self.site };
        let (items, entries) = (&mut self.items, &mut self.entries);
        let stages = self.stages.get_or_insert_default();
        stages.knows = stages.consulted.iter().all(|&base| will_send(target, items, base));

        owned::make_way(target, items);
        owned::expose(number, written.iter().cloned());
        let gaps = gaps::visit(target, items);
        pointers::attach(target, items, &mut self.attachments);
        self.saved.take(target, items, &self.components.kept);
        target.check_present(items);
        trace::construct(target, "begin stages", items);
        target.prepare(items, entries);
        entries.mapping(Phase::Launch, items, &self.attachments, &[]);
        target.call(Operation::Map, entries);
        stages.held = Held { written, gaps, _observer, _alone, _queue };
    }

    fn close_stages(&mut self) {
        let (Some((devices, number)), Some(stages)) = (self.device, self.stages.take()) else {
            return;
        };
        let Stages { kept, mut held, .. } = *stages;
        let target = Target { devices, number, site: &self.site };
        self.entries.mapping(Phase::Launch, &self.items, &[], &[]);
        target.call(Operation::Unmap, &mut self.entries);
        kept.free(target);
        if let Some(gaps) = held.gaps.take() {
            gaps.end(target);
        }
        self.saved.restore(target);
        if implicit::exist() {
            self.fetch_implicit(number, &held.written);
        }
        self.finish(devices, number);
    }

    /// Runs a deferred region.
    pub fn run_stages(&mut self) {
        self.open_stages();
        for (mut stage, kernel) in std::mem::take(&mut self.stages().waiting) {
            self.launch_stage(&mut stage, kernel);
        }
        self.close_stages();
    }

    /// Lets a stage do something with the region's items and attachments for its own.
    fn lend_to(&mut self, stage: &mut Construct, action: impl FnOnce(&mut Construct)) {
        let mut exchange = |stage: &mut Construct| {
            std::mem::swap(&mut self.items, &mut stage.items);
            std::mem::swap(&mut self.attachments, &mut stage.attachments);
        };
        exchange(stage);
        action(stage);
        exchange(stage);
    }

    /// The stage lists those of the region's items that its parameters lead to, and moves none.
    fn launch_stage(&mut self, stage: &mut Construct, kernel: &Kernel) {
        const MOVES: u32 = flag::TOFROM | flag::ALWAYS | flag::PRESENT;
        let Some((devices, number)) = self.device else { return };
        let (target, items) = (Target { devices, number, site: &self.site }, &self.items);
        let kept = &mut self.stages.get_or_insert_default().kept;
        for parameter in &mut stage.parameters {
            match *parameter {
                Parameter::Kept(key) => {
                    let address = kept.address(key, target, |base| locate(target, items, base));
                    *parameter = Parameter::Value(address as u64);
                }
                Parameter::Mapped(base)
                | Parameter::Present(base)
                | Parameter::Beside { data: base, .. } => {
                    for item in items_at(items, base) {
                        let is_it = |it: &Item| it.base == item.base && it.storage == item.storage;
                        if !stage.items.iter().any(is_it) {
                            stage.items.push(Item { flags: item.flags & !MOVES, ..item.clone() });
                        }
                    }
                }
                _ => {}
            }
        }
        stage.request.is_alone |= self.request.is_alone;
        stage.components.copied_bytes = self.components.copied_bytes;
        stage.launch(devices, number, kernel);
        stage.components.copied_bytes = 0;
    }

    fn decision(&mut self, decision: c_int) -> i64 {
        let stages = self.stages.get_or_insert_default();
        if let Some(at) = stages.decided.iter().position(|it| it.0 == decision) {
            return stages.decided.swap_remove(at).1;
        }
        let Some((devices, number)) = self.device else { return 0 };
        let (target, bytes) = (Target { devices, number, site: &self.site }, size_of::<i64>());
        let address = stages.kept.address(DECISIONS, target, |base| base);
        let fetch = || target.download(address + bytes * decision as usize, bytes);
        let value = observer::serving(Role::Runtime, fetch);
        value.first_chunk().copied().map_or(0, i64::from_ne_bytes)
    }
}
