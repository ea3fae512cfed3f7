//! Runs a finished construct on its device.

use crate::construct::{Construct, Item, Parameter, Reason, Standard, flag};
use crate::data::device_addresses::HeldAddress;
use crate::data::entries::Phase;
use crate::data::implicit;
use crate::data::notes::{self, gaps, owned, pointers};
use crate::data::private::PrivateCopy;
use crate::engine::Operation;
use crate::engine::company::Company;
use crate::engine::target::Target;
use crate::host::waits;
use crate::program::image::Kernel;
use crate::program::registry::Devices;
use crate::{observer, trace};

#[derive(Clone, Copy)]
pub enum Action {
    Launch(&'static Kernel),
    /// The launches of a deferred region that has several.
    Stages,
    Enter,
    Exit,
    Update,
    /// The start of a `target data` region.
    Begin,
    /// Its end, where `present` is not checked again.
    End,
    /// The host runs the region, once its dependences allow.
    Fallback,
}

impl Construct {
    #[inline(always)]
    pub fn execute(&mut self, action: Action) {
        match self.standard {
            Standard::OpenMp => self.run(action),
            Standard::OpenAcc => self.run_in_queue(action),
        }
    }

    #[inline(never)]
    fn run_in_queue(&mut self, action: Action) {
        match (action, self.device) {
            (Action::Fallback, _) => self.wait_on_host(),
            (_, None) => {}
            _ => {
                let _queue = self.enter_queue();
                self.run(action);
            }
        }
    }

    /// Comes before its items are mapped.
    #[inline(always)]
    pub fn settle_items(&mut self, action: Action) {
        if self.has_conditions {
            self.check_conditions();
        }
        if self.standard == Standard::OpenAcc && !matches!(action, Action::End) {
            self.await_values();
            self.receives = self.settle_presence(action) && self.queues.own.is_some();
        }
    }

    #[inline(always)]
    fn run(&mut self, action: Action) {
        let Some((devices, number)) = self.device else { return };
        if matches!(action, Action::Stages) {
            return self.run_stages();
        }
        let company = devices.engine.company(number);
        let alone = company.and_then(Company::enter);
        self.settle_items(action);
        if !self.components.picks.is_empty() && (company.is_none() || alone.is_some()) {
            self.trim_to_picks();
        }
        let _visit = observer::is_present().then(|| self.announce(action, number));
        match action {
            Action::Launch(kernel) if implicit::exist() => {
                let written: Vec<_> = self.written().collect();
                self.send_implicit(number);
                self.launch_with_notes(devices, number, kernel);
                self.fetch_implicit(number, &written);
            }
            Action::Launch(kernel) if self.is_plain() => _ = self.launch(devices, number, kernel),
            Action::Launch(kernel) => self.launch_with_notes(devices, number, kernel),
            Action::Enter | Action::Begin => self.enter(devices, number, action),
            Action::Exit | Action::End => self.exit(devices, number, action),
            Action::Update => self.update(devices, number),
            Action::Stages | Action::Fallback => {}
        }
        self.finish(devices, number);
    }

    /// Waits for what the host needs now.
    #[inline(always)]
    pub fn finish(&self, devices: &Devices, number: i32) {
        if let Some(queue) = devices.engine.queue() {
            let target = Target { devices, number, site: &self.site };
            self.receives.then(|| queue.receive(target));
            queue.finish(target, self.leaves_queued);
            if self.leaves_queued {
                waits::note_queued(number);
            }
        }
    }

    #[inline(always)]
    fn is_plain(&self) -> bool {
        notes::are_empty()
            && self.components.is_empty()
            && self.attachments.is_empty()
            && self.items.iter().all(|item| item.storage.whole().is_some())
    }

    #[inline(never)]
    fn launch_with_notes(&mut self, devices: &Devices, number: i32, kernel: &Kernel) {
        let parameters = self.parameters.len();
        while !self.try_launch_with_notes(devices, number, kernel) {
            self.parameters.truncate(parameters);
            self.restore_trimmed();
            self.forget_components();
            self.components.settled.clear();
            // SAFETY: the generated code vouches for its items and their components.
            unsafe { self.follow_components() };
        }
    }

    /// It fails if components have been left out that need work after all.
    #[inline(always)]
    fn try_launch_with_notes(&mut self, devices: &Devices, number: i32, kernel: &Kernel) -> bool {
        self.spare_set_pointers(Some(kernel));
        let (target, resets) = (Target { devices, number, site: &self.site }, owned::resets());
        owned::make_way(target, &self.items);
        owned::expose(number, self.written());
        let visit = gaps::visit(target, &mut self.items);
        let found = self.attachments_to_settle().filter(|_| visit.is_none());
        pointers::attach(target, &self.items, &mut self.attachments);
        found.into_iter().for_each(|found| self.settle_components(found, resets));
        let target = Target { devices, number, site: &self.site };
        pointers::spare_resident(target, &mut self.items);
        self.saved.take(target, &self.items, &self.components.kept);
        let has_launched = match self.private_copies.is_empty() {
            true => self.launch(devices, number, kernel),
            false => self.launch_with_copies(devices, number, kernel),
        };
        let target = Target { devices, number, site: &self.site };
        if let Some(visit) = visit {
            visit.end(target);
        }
        self.saved.restore(target);
        has_launched
    }

    /// The host's addresses of what the kernel may write.
    pub fn written(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        let items = self.items.iter().filter(|item| item.flags & flag::UNWRITTEN == 0);
        let attached = self.attachments.iter().filter(|it| it.reason == Reason::IfPresent);
        let passed = self.parameters.iter().filter_map(|parameter| match *parameter {
            Parameter::Mapped(base) if self.items.iter().all(|it| it.base != base) => Some(base),
            _ => None,
        });
        let addresses = attached.map(|it| it.target).chain(passed);
        (items.map(|item| item.storage.span()))
            .chain(addresses.map(|address| address..address))
            .chain(self.writes_unlisted.then_some(0..usize::MAX))
    }

    fn launch_with_copies(&mut self, devices: &Devices, number: i32, kernel: &Kernel) -> bool {
        let target = Target { devices, number, site: &self.site };
        let mut copies = std::mem::take(&mut self.private_copies);
        // A copy's pointers may lead to what this construct maps.
        let early = copies.iter().any(PrivateCopy::has_pointers).then(|| self.items.clone());
        if let Some(items) = &early {
            target.check_present(items);
            self.entries.mapping(Phase::Launch, items, &self.attachments, &[]);
            target.call(Operation::Map, &mut self.entries);
        }
        copies.iter_mut().for_each(|copy| copy.send(target, &mut self.parameters));
        let has_launched = self.launch(devices, number, kernel);
        let target = Target { devices, number, site: &self.site };
        if let Some(items) = &early {
            self.entries.mapping(Phase::Launch, items, &[], &[]);
            target.call(Operation::Unmap, &mut self.entries);
        }
        copies.into_iter().for_each(|copy| copy.free(target));
        has_launched
    }

    #[inline(never)]
    fn enter(&mut self, devices: &Devices, number: i32, action: Action) {
        let target = Target { devices, number, site: &self.site };
        let (items, entries) = (&mut self.items, &mut self.entries);
        owned::make_way(target, items);
        target.check_present(items);
        let (parts, listed) = (&self.components.parts, self.components.listed);
        let by_hand = matches!(action, Action::Enter);
        owned::enter(target, owned::Items { items, parts, listed, by_hand });
        trace::construct(target, "enter data", items);
        target.refresh(items, entries);
        gaps::enter(target, items);
        entries.mapping(Phase::Enter, items, &[], &[]);
        pointers::add_holders(target, entries.spans_with(items, flag::POINTERS));
        pointers::attach(target, items, &mut self.attachments);
        match self.standard {
            Standard::OpenMp => entries.attach(&self.attachments),
            Standard::OpenAcc => entries.count_attachments(&self.attachments, items),
        }
        target.call(Operation::Map, entries);
    }

    #[inline(never)]
    fn exit(&mut self, devices: &Devices, number: i32, action: Action) {
        let target = Target { devices, number, site: &self.site };
        let (items, entries) = (&mut self.items, &mut self.entries);
        owned::make_way(target, items);
        let by_hand = matches!(action, Action::Exit);
        if by_hand {
            target.check_present(items);
        }
        let (parts, listed) = (&self.components.parts, self.components.listed);
        self.saved.take(target, items, &self.components.kept);
        owned::exit(target, owned::Items { items, parts, listed, by_hand });
        items.retain(|item| item.flags & flag::ON_ENTRY_ONLY == 0);
        trace::construct(target, "exit data", items);
        items.iter_mut().for_each(|item| item.flags &= !flag::PRESENT);
        gaps::exit(target, items);
        entries.mapping(Phase::Exit, items, &[], &[]);
        if self.standard == Standard::OpenAcc {
            entries.count_attachments(&self.attachments, items);
        }
        target.call(Operation::Unmap, entries);
        self.saved.restore(target);
        owned::exited(target, items);
        pointers::remove_holders(target, items);
    }

    #[inline(never)]
    pub fn update(&mut self, devices: &Devices, number: i32) {
        let target = Target { devices, number, site: &self.site };
        let (items, entries) = (&mut self.items, &mut self.entries);
        owned::make_way(target, items);
        items.retain(|item| item.flags & flag::ON_ENTRY_ONLY == 0);
        target.check_present(items);
        trace::construct(target, "update", items);
        gaps::narrow(target, items);
        self.saved.take(target, items, &self.components.kept);
        entries.motion(items.iter(), flag::TO | flag::FROM);
        target.call(Operation::Update, entries);
        self.saved.restore(target);

        // The engine has given the device's pointers their old values.
        let is_sent = |item: &&Item| item.flags & flag::TO != 0;
        let mut changed = pointers::changed(target, items.iter().filter(is_sent));
        pointers::attach(target, &[], &mut changed);
        if !changed.is_empty() {
            entries.clear();
            entries.attach(&changed);
            target.call(Operation::Map, entries);
        }
    }

    /// The device address of `base`, for `use_device_ptr` and `use_device_addr`.
    pub fn device_address(&mut self, base: usize, begin: usize) -> usize {
        let Some((devices, number)) = self.device else { return base };
        let target = Target { devices, number, site: &self.site };
        let address = target.translate(base, begin);
        if address != base {
            owned::expose(number, std::iter::once(begin..begin));
            if let Some(queue) = devices.engine.queue() {
                queue.lend(target, target.mapped(begin).unwrap_or(address));
            }
            self.held_addresses.push(HeldAddress::new(address));
        }
        address
    }
}
