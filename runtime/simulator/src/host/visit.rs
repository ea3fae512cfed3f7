//! The construct that a host thread is running, and which of its items each call is for.
//!
//! A copy is known by its address on the host. An allocation has none, so the runtime is asked
//! where the items have gone once it has mapped them all.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, c_int};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, LazyLock};

use rex_abi::{flag, observer};
use rex_profile::Line;
use rex_profile::host::{Calls, Kind, MapType, Role};

use super::ledger::{self, Account, Listing, Place};
use super::{Direction, Origin, Run, debts, is_profiled};
use crate::memory::Memory;

struct Visit {
    place: Arc<Place>,
    locate: unsafe extern "C" fn(usize, c_int) -> usize,
    device: c_int,
    role: Role,
    /// By their starts.
    items: Vec<Item>,
    /// The allocations that no item has claimed yet, with their ends.
    fresh: BTreeMap<usize, usize>,
    /// The copies from or to no item.
    strays: Vec<(Direction, Run)>,
}

struct Item {
    listing: Listing,
    span: Range<usize>,
    /// The highest end of those up to this one.
    reach: usize,
}

thread_local! {
    /// It has no destructor, as those of static objects run later and may have constructs.
    static VISIT: ManuallyDrop<RefCell<Option<Visit>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

fn with<T>(action: impl FnOnce(&mut Visit) -> T) -> Option<T> {
    VISIT.with(|visit| visit.borrow_mut().as_mut().map(action))
}

/// Acts on a visit to a directive.
fn with_directive<T>(action: impl FnOnce(&mut Visit) -> T) -> Option<T> {
    with(|visit| (visit.place.kind != Kind::Routine).then(|| action(visit))).flatten()
}

fn place() -> Arc<Place> {
    static OUTSIDE: LazyLock<Arc<Place>> =
        LazyLock::new(|| Arc::new(Place { line: None, kind: Kind::Outside }));
    let repaid = debts::repaid().map(|account| account.place);
    repaid.or_else(|| with(|visit| visit.place.clone())).unwrap_or_else(|| OUTSIDE.clone())
}

/// # Safety
/// It is that many bytes, which outlive the result.
unsafe fn bytes<'a>(text: observer::Text) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(text.start, text.length) }
}

/// # Safety
/// It is as [`observer`] describes it.
pub unsafe fn begin(construct: &observer::Construct) {
    let observer::Construct { kind, line, file, locate, device } = *construct;
    let kind = match kind {
        observer::Kind::Launch => Kind::Launch,
        observer::Kind::EnterData => Kind::EnterData,
        observer::Kind::ExitData => Kind::ExitData,
        observer::Kind::DataBegin => Kind::DataBegin,
        observer::Kind::DataEnd => Kind::DataEnd,
        observer::Kind::Update => Kind::Update,
        observer::Kind::Routine => Kind::Routine,
    };
    // SAFETY: the caller's promise.
    let file = OsStr::from_bytes(unsafe { bytes(file) }).to_string_lossy().into_owned().into();
    let place = Arc::new(Place { line: (line > 0).then_some(Line { file, line }), kind });
    ledger::write(&place, |page| page.executions += 1);
    let (items, fresh, strays) = Default::default();
    let visit = Visit { place, locate, device, role: Role::Data, items, fresh, strays };
    VISIT.with(|current| current.replace(Some(visit)));
}

pub fn end() {
    VISIT.with(|current| current.take());
}

fn role(role: observer::Role) -> Role {
    match role {
        observer::Role::Data => Role::Data,
        observer::Role::Pointer => Role::Pointer,
        observer::Role::PrivateCopy => Role::PrivateCopy,
        observer::Role::Scratch => Role::Scratch,
        observer::Role::Runtime => Role::Runtime,
    }
}

pub fn serve(whom: observer::Role) {
    with(|visit| visit.role = role(whom));
}

/// # Safety
/// They are as [`observer`] describes them.
pub unsafe fn list(items: &[observer::Item]) {
    with(|visit| {
        let alike = |a: &observer::Item, b: &observer::Item| {
            (a.name.start, a.flags, a.role) == (b.name.start, b.flags, b.role)
        };
        for runs in items.chunk_by(alike) {
            // SAFETY: the caller's promise.
            let listing = unsafe { listing(&runs[0]) };
            visit.account(listing.clone()).open();
            visit.items.extend(runs.iter().filter(|run| run.bytes > 0).map(|run| Item {
                listing: listing.clone(),
                span: run.start..run.start + run.bytes,
                reach: 0,
            }));
        }
        visit.items.sort_by_key(|item| item.span.start);
        let mut reach = 0;
        for item in &mut visit.items {
            reach = item.span.end.max(reach);
            item.reach = reach;
        }
    });
}

/// # Safety
/// Its name can be read.
unsafe fn listing(item: &observer::Item) -> Listing {
    // SAFETY: the caller's promise.
    let name = String::from_utf8_lossy(unsafe { bytes(item.name) }).into();
    if item.role != observer::Role::Data {
        return Listing::unlisted(role(item.role), Some(name));
    }
    let map_type = Some(match item.flags & flag::TOFROM {
        0 if item.flags & flag::DELETE != 0 => MapType::Delete,
        0 => MapType::Alloc,
        flag::TO => MapType::To,
        flag::FROM => MapType::From,
        _ => MapType::Tofrom,
    });
    let [implicit, always] = [flag::IMPLICIT, flag::ALWAYS].map(|it| item.flags & it != 0);
    Listing { role: Role::Data, name, map_type, implicit, always }
}

pub fn is_open() -> bool {
    with(|_| ()).is_some()
}

/// The variable of this thread's construct that a copy back to these bytes is for.
pub fn variable(host: &Range<usize>) -> Option<Arc<str>> {
    let name = |visit: &mut Visit| {
        let item = visit.item(Direction::ToHost, host.start, host.len())?;
        Some(observer::variable(&item.listing.name).into()).filter(|it: &Arc<str>| !it.is_empty())
    };
    with(name).flatten()
}

/// Where this thread's present call comes from.
pub fn origin() -> Origin {
    place().line.clone().map_or_else(Origin::capture, |line| Origin::Directive(line.into()))
}

pub fn count(add: impl FnOnce(&mut Calls)) {
    if is_profiled() {
        ledger::write(&place(), |page| add(&mut page.calls));
    }
}

pub fn add_launch(kernel: &str) {
    ledger::write(&place(), |page| *page.kernels.entry(kernel.into()).or_default() += 1);
}

pub fn add_allocation(span: Range<usize>) {
    with_directive(|visit| match visit.role {
        Role::Data => drop(visit.fresh.insert(span.start, span.end)),
        role => visit.account(Listing::unlisted(role, None)).add_mapping(),
    });
}

/// Enters a copy, whose parts start as these runs do and have that many bytes in all. If there is a
/// profile, the result has the account of each part that is the user's.
pub fn add_copy(direction: Direction, parts: &[Run], memory: &Memory) -> Vec<Option<Account>> {
    let mut sums = BTreeMap::<Listing, usize>::new();
    let account = |&run: &Run| {
        let repaid = debts::repaid().map(|account| Some(account.listing));
        let claimed = repaid.or_else(|| with_directive(|visit| visit.claim(direction, run)));
        let listing = claimed.unwrap_or_else(|| {
            Some(Listing::unlisted(Role::Data, memory.find(run.device, 1)?.name.clone()))
        })?;
        let is_joined = sums.contains_key(&listing);
        *sums.entry(listing.clone()).or_default() += run.bytes;
        (listing.role == Role::Data).then(|| Account { place: place(), listing, is_joined })
    };
    let accounts = parts.iter().filter(|_| is_profiled()).map(account).collect();
    for (listing, bytes) in sums {
        Account { place: place(), listing, is_joined: false }.add_copy(direction, bytes);
    }
    accounts
}

pub fn owe(host: usize, bytes: usize) {
    with_directive(|visit| {
        let item = visit.item(Direction::ToHost, host, bytes)?;
        debts::add(host..host + bytes, visit.account(item.listing.clone()));
        Some(())
    });
}

impl Visit {
    fn account(&self, listing: Listing) -> Account {
        Account { place: self.place.clone(), listing, is_joined: false }
    }

    fn claim(&mut self, direction: Direction, run: Run) -> Option<Listing> {
        if self.role != Role::Data {
            return Some(Listing::unlisted(self.role, None));
        }
        let listing = self.item(direction, run.host, run.bytes).map(|item| item.listing.clone());
        self.strays.extend(listing.is_none().then_some((direction, run)));
        listing
    }

    /// The item that a copy from or to this address of the host's is for.
    fn item(&self, direction: Direction, host: usize, bytes: usize) -> Option<&Item> {
        let below = &self.items[..self.items.partition_point(|item| item.span.start <= host)];
        let near = below.iter().rev().take_while(|item| item.reach > host);
        let goes_that_way = |listing: &Listing| match (listing.map_type, direction) {
            (Some(MapType::Tofrom), _) => true,
            (Some(MapType::Alloc | MapType::Delete), _) => false,
            (None | Some(MapType::To), _) => direction == Direction::ToDevice,
            (Some(MapType::From), _) => direction == Direction::ToHost,
        };
        // Of several, it is the one that is nearest in size.
        (near.filter(|item| item.span.contains(&host)))
            .min_by_key(|item| (!goes_that_way(&item.listing), item.span.len().abs_diff(bytes)))
    }
}

/// The new allocations that hold the user's items, each with an item in it.
pub struct Located(BTreeSet<(usize, usize)>);

/// Asks the runtime where its items are, if anything is to be [`settle`]d. It takes locks that other
/// threads hold while they call the driver, so the caller must not have the driver's.
pub fn locate() -> Option<Located> {
    let starts = |visit: &mut Visit| {
        let items = visit.items.iter().enumerate().filter(|_| !visit.fresh.is_empty());
        let items = items.filter(|(_, item)| item.listing.role == Role::Data);
        let starts = Vec::from_iter(items.map(|(index, item)| (index, item.span.start)));
        let is_settled = visit.fresh.is_empty() && visit.strays.is_empty();
        (!is_settled).then_some((starts, visit.locate, visit.device))
    };
    let (starts, locate, device) = with(starts)??;
    // SAFETY: it only looks an address up.
    let found = starts.into_iter().map(|(index, start)| (unsafe { locate(start, device) }, index));
    Some(Located(found.collect()))
}

/// Names the new allocations, and enters the calls that waited for that.
pub fn settle(Located(located): Located, memory: &mut Memory) {
    with(|visit| {
        for (start, end) in std::mem::take(&mut visit.fresh) {
            let Some(region) = memory.region_mut(start) else { continue };
            let held = located.range((start, 0)..(end, 0)).map(|it| &visit.items[it.1].listing);
            region.name = held.clone().next().map(|it| observer::variable(&it.name).into());
            let private = Listing::unlisted(Role::PrivateCopy, None);
            let held = BTreeSet::from_iter(held.chain(region.name.is_none().then_some(&private)));
            held.into_iter().for_each(|listing| visit.account(listing.clone()).add_mapping());
        }
        // libomptarget sends attached pointers and small private copies from buffers of its own.
        for (direction, run) in std::mem::take(&mut visit.strays) {
            let name = memory.find(run.device, 1).and_then(|region| region.name.clone());
            let role = match (direction, &name) {
                (Direction::ToHost, _) => Role::Runtime,
                (Direction::ToDevice, Some(_)) => Role::Pointer,
                (Direction::ToDevice, None) => Role::PrivateCopy,
            };
            visit.account(Listing::unlisted(role, name)).add_copy(direction, run.bytes);
        }
    });
}
