//! What this thread's running procedures have said that the host will do with some arrays.
//!
//! While a claim holds, an engine may keep a copy of the array on a device. To withdraw one is
//! always safe, and brings back what the host is owed.

use std::cell::{Cell, RefCell};
use std::hash::{DefaultHasher, Hasher};
use std::mem::ManuallyDrop;
use std::ops::Range;

use rex_abi::claim;

use super::waits;
use crate::construct::site::Site;
use crate::engine::Cache;
use crate::engine::target::Target;
use crate::program::registry;
use crate::report;
use crate::spans::{holds, meet};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    OnlyRead,
    Untouched,
}

struct Claim {
    /// A procedure replaces only its own. Two with one name withdraw each other's.
    procedure: u64,
    /// If it is empty, it stands for the list items with this base.
    span: Range<usize>,
    access: Access,
    /// It is not for items of fewer bytes, nor for those that meet what is `spared`.
    least_bytes: usize,
    spared: Vec<Range<usize>>,
}

/// The span of a claim for any storage.
const ANYWHERE: Range<usize> = 1..usize::MAX;

/// Withdraws the claims of a thread that calls `exit`, before any handler can read their arrays.
struct LastWords;

thread_local! {
    /// It has no destructor, as those of static objects run later and may have constructs.
    static CLAIMS: ManuallyDrop<RefCell<Vec<Claim>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static HAS_CLAIMS: Cell<bool> = const { Cell::new(false) };
    /// The one device that may have copies for this thread.
    static HOME: Cell<Option<i32>> = const { Cell::new(None) };
    static LAST_WORDS: LastWords = const { LastWords };
}

impl Drop for LastWords {
    fn drop(&mut self) {
        if exist() {
            report::while_exiting(withdraw);
        }
    }
}

/// Whether a claim for `claimed` is one for this part of the array at `base`.
pub fn covers(claimed: &Range<usize>, base: usize, span: &Range<usize>) -> bool {
    match claimed.is_empty() {
        true => claimed.start == base,
        false => holds(claimed, span),
    }
}

#[inline(always)]
pub fn exist() -> bool {
    HAS_CLAIMS.get()
}

/// The most that is claimed of a part of the array at `base`. A caller's claim is also for all that
/// its callees do.
pub fn of(base: usize, span: &Range<usize>) -> Option<Access> {
    CLAIMS.with(|claims| {
        let claims = claims.borrow();
        let is_for_it = |it: &&Claim| {
            covers(&it.span, base, span)
                && span.len() >= it.least_bytes
                && !it.spared.iter().any(|spared| meet(spared, span))
        };
        claims.iter().filter(is_for_it).map(|it| it.access).max()
    })
}

/// Replaces a procedure's claims for this storage with one of the [`claim`]s.
pub fn make(procedure: &[u8], span: Range<usize>, code: u32) {
    replace(procedure, span, 0, code);
}

/// The same for every list item of more than `bytes`. While that holds, the procedure's claims for
/// a part of the storage only make exceptions to it.
pub fn make_for_any(procedure: &[u8], bytes: usize, code: u32) {
    let code = if code == claim::DISCARDED { claim::RELEASED } else { code };
    replace(procedure, ANYWHERE, bytes.saturating_add(1), code);
}

fn replace(procedure: &[u8], span: Range<usize>, least_bytes: usize, code: u32) {
    let access = match code {
        _ if span.start == 0 || registry::shares_memory() || waits::are_callees_doubted() => return,
        claim::UNTOUCHED => Some(Access::Untouched),
        claim::ONLY_READ => Some(Access::OnlyRead),
        _ if exist() => None,
        _ => return,
    };
    let mut hasher = DefaultHasher::new();
    hasher.write(procedure);
    let (procedure, mut weakened) = (hasher.finish(), None);
    CLAIMS.with(|claims| {
        let claims = &mut *claims.borrow_mut();
        let is_wider = |it: &&mut Claim| it.procedure == procedure && it.span == ANYWHERE;
        if let Some(wider) = claims.iter_mut().find(is_wider).filter(|_| span != ANYWHERE) {
            weakened = (!wider.spared.contains(&span)).then(|| span.clone());
            return wider.spared.extend(weakened.clone());
        }
        for old in claims.extract_if(.., |it| it.procedure == procedure && meet(&it.span, &span)) {
            if Some(old.access) > access || old.span != span {
                let hull: Range<usize> = weakened.take().unwrap_or(old.span.clone());
                weakened = Some(hull.start.min(old.span.start)..hull.end.max(old.span.end));
            }
        }
        let (span, spared) = (span.clone(), Vec::new());
        claims.extend(access.map(|access| Claim { procedure, span, access, least_bytes, spared }));
        HAS_CLAIMS.set(!claims.is_empty());
    });
    if let Some(weakened) = weakened {
        let unwanted = (code == claim::DISCARDED).then_some(&span);
        at_home(|cache, target| cache.review(target, &weakened, unwanted));
        HOME.set(HOME.get().filter(|_| exist()));
    }
}

/// Notes that a device is about to keep a copy. It may not once the thread is ending.
pub fn settle_on(device: i32) -> bool {
    let is_alive = LAST_WORDS.try_with(|_| ()).is_ok();
    HOME.set(Some(device));
    is_alive
}

/// Comes before a construct, with the device on which it runs at once and in this thread. Any other
/// construct uses the host's storage in ways that no claim has allowed for.
#[inline(always)]
pub fn meet_construct(device: Option<i32>) {
    if exist() && device != HOME.get().or(device) {
        leave_home();
    }
    if exist() && device.is_none() {
        withdraw();
    }
}

/// Comes before the runtime, or a construct's own calls, read these bytes of the host's.
#[inline(always)]
pub fn before_reading(span: impl FnOnce() -> Range<usize>) {
    #[inline(never)]
    fn fetch(span: Range<usize>) {
        let may_hold = |it: &Claim| it.span.is_empty() || meet(&it.span, &span);
        if CLAIMS.with(|claims| claims.borrow().iter().any(may_hold)) {
            at_home(|cache, target| cache.write_back(target, &span));
        }
    }
    if HOME.get().is_some() {
        fetch(span());
    }
}

#[cold]
pub fn withdraw() {
    CLAIMS.with(|claims| claims.borrow_mut().clear());
    HAS_CLAIMS.set(false);
    leave_home();
}

#[cold]
fn leave_home() {
    at_home(|cache, target| cache.vacate(target));
    HOME.set(None);
}

fn at_home(action: impl FnOnce(&dyn Cache, Target)) {
    if let Some((devices, number)) = registry::started().zip(HOME.get())
        && let Some(cache) = devices.engine.cache()
    {
        action(cache, Target { devices, number, site: &Site::NONE });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_procedure_replaces_its_own_claims_under_any_name_and_leaves_its_callers() {
        make(b"caller", 100..200, claim::ONLY_READ);
        make(b"callee", 100..150, claim::UNTOUCHED);
        let found = [100..150, 100..151, 150..201].map(|span| of(100, &span));
        assert_eq!(found, [Some(Access::Untouched), Some(Access::OnlyRead), None]);
        make(b"callee", 140..160, claim::RELEASED);
        assert_eq!(of(100, &(100..150)), Some(Access::OnlyRead));
        make(b"caller", 100..200, claim::DISCARDED);
        assert!(!exist());
    }

    #[test]
    fn a_claim_for_any_storage_leaves_out_small_items_and_those_that_are_spared() {
        make_for_any(b"main", 64, claim::UNTOUCHED);
        make(b"main", 1000..1008, claim::RELEASED);
        let found = [100..165, 100..164, 900..1001].map(|span| of(span.start, &span));
        assert_eq!(found, [Some(Access::Untouched), None, None]);
        make_for_any(b"main", 64, claim::RELEASED);
        assert!(!exist());
    }

    #[test]
    fn a_claim_without_a_size_is_for_the_items_with_its_base() {
        make(b"main", 100..100, claim::UNTOUCHED);
        assert_eq!([of(100, &(400..500)), of(96, &(100..104))], [Some(Access::Untouched), None]);
        meet_construct(Some(0));
        assert!(exist());
        meet_construct(None);
        assert!(!exist());
    }
}
