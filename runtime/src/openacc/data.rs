//! The routines that stand for `enter data`, `exit data` and `update`.

use std::ops::Range;

use rex_abi::openacc::ASYNC_SYNC;

use super::arguments::{Data, Pointer};
use super::{begin, site, target};
use crate::construct::execute::Action;
use crate::construct::presence::presence;
use crate::construct::site::Site;
use crate::construct::{Construct, Item, flag, read_value, task, with};
use crate::data::descriptor::Layout;
use crate::data::notes::pointers;
use crate::data::storage::Storage;
use crate::engine::Presence;
use crate::engine::target::Target;
use crate::program::registry;
use crate::report::stop;

const WORD: usize = size_of::<usize>();

impl Data {
    pub fn sized(&self, site: &Site, bytes: Option<i64>) -> Storage {
        let Some(bytes) = bytes else { return self.storage.clone() };
        let negative = |_| stop(format_args!("{site}: the length is negative"));
        Storage::new(self.address, usize::try_from(bytes).unwrap_or_else(negative))
    }
}

fn run(routine: &str, action: Action, queue: i64, list: impl FnOnce(&mut Construct)) {
    begin(routine);
    with(|directive| {
        directive.set_queue(queue);
        directive.offload(true).then(|| list(directive));
    });
    task::finish(action);
}

fn directive(
    routine: &str,
    (action, flags): (Action, u32),
    data: &Data,
    bytes: Option<i64>,
    queue: i64,
) {
    let flags = flags | if data.may_hold_pointers { flag::POINTERS } else { 0 };
    run(routine, action, queue, |it| it.map(b"", flags, data.address, data.sized(&it.site, bytes)));
}

/// Few programs look at it, so it does not count as lent: that would make freeing the copy wait.
fn copy_of(Data { address, .. }: Data) -> usize {
    let absent = if registry::shares_memory() { address } else { 0 };
    target(&Site::NONE).map_or(address, |it| it.mapped(address).unwrap_or(absent))
}

macro_rules! routines {
    ($($now:ident, $later:ident: $action:ident, $flags:expr $(=> $result:ty, $then:ident)?;)*) => {$(
        pub fn $now(data: Data, bytes: Option<i64>) $(-> $result)? {
            directive(stringify!($now), (Action::$action, $flags), &data, bytes, ASYNC_SYNC);
            $($then(data))?
        }

        pub fn $later(data: Data, bytes: Option<i64>, queue: Option<i64>) {
            let (bytes, queue) = if queue.is_some() { (bytes, queue) } else { (None, bytes) };
            let queue = queue.unwrap_or(ASYNC_SYNC);
            directive(stringify!($later), (Action::$action, $flags), &data, bytes, queue);
        }
    )*};
}

routines! {
    acc_copyin, acc_copyin_async: Enter, flag::TO => usize, copy_of;
    acc_create, acc_create_async: Enter, flag::ALLOC => usize, copy_of;
    acc_copyout, acc_copyout_async: Exit, flag::FROM;
    acc_copyout_finalize, acc_copyout_finalize_async: Exit, flag::FROM | flag::DELETE;
    acc_delete, acc_delete_async: Exit, flag::ALLOC;
    acc_delete_finalize, acc_delete_finalize_async: Exit, flag::DELETE;
    acc_update_device, acc_update_device_async: Update, flag::TO | flag::PRESENT;
    acc_update_self, acc_update_self_async: Update, flag::FROM | flag::PRESENT;
}

/// No bytes stand for the one at the address.
pub fn acc_is_present(data: Data, bytes: Option<i64>) -> bool {
    let site = site("acc_is_present");
    let storage = Some(data.sized(&site, bytes)).filter(|it| !it.is_empty());
    let item =
        Item { storage: storage.unwrap_or(Storage::new(data.address, 1)), ..Item::default() };
    let is_present =
        |it| registry::shares_memory() || matches!(presence(it, &item), Presence::Whole);
    target(&site).is_none_or(is_present)
}

/// The places in present records of the descriptors that a Fortran pointer may be.
fn descriptors(
    target: Target,
    to: &Storage,
    address: usize,
    rank: usize,
    layout: Layout,
) -> Vec<Range<usize>> {
    let bytes = layout.bytes(rank);
    let places = pointers::holders(target).into_iter().flat_map(|holder| {
        (holder.start.next_multiple_of(WORD)..(holder.end + 1).saturating_sub(bytes)).step_by(WORD)
    });
    // SAFETY: each has that many bytes of mapped storage, which the program keeps alive.
    let is_it = |&at: &usize| unsafe {
        read_value(at, WORD) as usize == address
            && (rank == 0
                || layout.rank(at) == rank && layout.data(at, rank, 0, false).span() == to.span())
    };
    places.filter(is_it).map(|at| at..at + bytes).collect()
}

fn attachment(routine: &str, (action, flags): (Action, u32), pointer: Pointer, queue: i64) {
    run(routine, action, queue, |directive| {
        let Some((devices, number)) = directive.device else { return };
        let target = Target { devices, number, site: &directive.site };
        let (address, places) = match pointer {
            Pointer::At(0) | Pointer::To { address: 0, .. } => return,
            // SAFETY: the program vouches for its pointer.
            Pointer::At(at) => {
                (unsafe { read_value(at, WORD) } as usize, Vec::from_iter(Some(at..at + WORD)))
            }
            Pointer::To { target: to, address, rank, layout } => {
                (address, descriptors(target, &to, address, rank, layout))
            }
        };
        directive.map(b"", flags | flag::UNCOUNTED, address, Storage::new(address, 0));
        places
            .into_iter()
            .for_each(|place: Range<usize>| directive.attach(place.start, place.len()));
    });
}

macro_rules! attachments {
    ($($now:ident, $later:ident: $action:ident, $flags:expr;)*) => {$(
        pub fn $now(pointer: Pointer) {
            attachment(stringify!($now), (Action::$action, $flags), pointer, ASYNC_SYNC);
        }

        pub fn $later(pointer: Pointer, queue: i64) {
            attachment(stringify!($later), (Action::$action, $flags), pointer, queue);
        }
    )*};
}

attachments! {
    acc_attach, acc_attach_async: Enter, 0;
    acc_detach, acc_detach_async: Exit, 0;
    acc_detach_finalize, acc_detach_finalize_async: Exit, flag::DELETE;
}
