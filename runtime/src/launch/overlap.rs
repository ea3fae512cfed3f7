//! Checks that the data of some kernel parameters lie apart, as the first kernel of a pair assumes.
//!
//! An array with bounds reaches its own elements. A pointer reaches all of the allocation that it
//! leads into, whatever section its clause lists. libomptarget does not say where a mapping ends, but
//! all addresses in one are the same distance from their device copies. So the allocation is looked up only
//! where two distances are equal, or the program gives a device address.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use rex_abi::assumed;

use crate::construct::{Item, Parameter, flag};
use crate::data::device_addresses;
use crate::data::entries::{Entries, Slot};
use crate::engine::target::Target;
use crate::launch::{section_begin, within};
use crate::program::registry;
use crate::{observer, spans};

/// The program may have given two parts of the host's memory one device copy.
static ASSOCIATES: AtomicBool = AtomicBool::new(false);

pub struct Claim {
    parameter: usize,
    is_written: bool,
    /// The elements of an array with bounds.
    span: Option<Range<usize>>,
    home: Home,
    /// The parameter's value, if finding the home has shown it.
    value: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
enum Home {
    /// Nobody has looked, or can tell.
    Unknown,
    /// A null pointer, or a scalar with no device copy.
    Nowhere,
    /// The launch allocates these bytes of the host's, unless they are `implicit` and a part of them
    /// is present.
    New {
        span: Range<usize>,
        implicit: bool,
    },
    /// An address in a mapping.
    Present {
        host: usize,
        device: usize,
    },
    Device(usize),
}

impl Claim {
    #[inline(always)]
    pub fn new(parameter: usize, way: u32, span: Option<Range<usize>>) -> Self {
        let is_written = way & assumed::WRITTEN_APART != 0;
        Self { parameter, is_written, span, home: Home::Unknown, value: None }
    }

    /// Keeps the launch from looking the address up again.
    #[inline(always)]
    pub fn spare_lookup(&self, parameters: &mut [Parameter]) {
        if let Some(value) = self.value {
            parameters[self.parameter] = Parameter::Value(value as u64);
        }
    }

    fn locate(&mut self, target: Target, of: Parameter, items: &[Item], entries: &mut Entries) {
        self.value = None;
        self.home = match of {
            Parameter::Value(0) | Parameter::Mapped(0) => Home::Nowhere,
            Parameter::Value(address) => Home::Device(address as usize),
            Parameter::Mapped(base)
            | Parameter::Present(base)
            | Parameter::Beside { data: base, .. } => {
                let item = match within(items, base) {
                    Some(Slot::Within { item, .. }) => Some(item),
                    _ => None,
                };
                let host =
                    item.map_or_else(|| section_begin(items, base), |it| items[it].storage.begin);
                match (target.mapped(host), item) {
                    (Some(device), _) => {
                        let origin =
                            if let Parameter::Beside { origin, .. } = of { origin } else { base };
                        let value = device.wrapping_add(origin.wrapping_sub(host));
                        self.value = item.is_none().then_some(value);
                        Home::Present { host, device }
                    }
                    (None, Some(item)) => {
                        let implicit = items[item].flags & flag::IMPLICIT != 0;
                        let span = entries.allocation(items, item);
                        span.map_or(Home::Unknown, |span| Home::New { span, implicit })
                    }
                    (None, None) if matches!(of, Parameter::Present(_)) => Home::Nowhere,
                    // It may lie beside a mapped section, and then outside its allocation.
                    (None, None) => match *self.value.insert(target.hand_over(base, host)) {
                        kept if kept == base => Home::Device(base),
                        _ => Home::Unknown,
                    },
                }
            }
            _ => Home::Unknown,
        }
    }
}

impl Home {
    /// `allocation` finds the one that holds a device address.
    fn is_apart_from(
        &self,
        other: &Home,
        associates: bool,
        allocation: impl Fn(usize) -> Option<Range<usize>>,
    ) -> bool {
        use Home::*;
        match (self, other) {
            (Nowhere, _) | (_, Nowhere) => true,
            (Unknown, _) | (_, Unknown) => false,
            (New { span: one, .. }, New { span: other, .. }) => !spans::overlap(one, other),
            (New { span, .. }, Present { host, .. }) | (Present { host, .. }, New { span, .. }) => {
                !span.contains(host)
            }
            (New { implicit, .. }, Device(_)) | (Device(_), New { implicit, .. }) => !implicit,
            (Present { host: a, device: b }, Present { host: c, device: d })
                if b.wrapping_sub(*a) != d.wrapping_sub(*c) && !associates =>
            {
                true
            }
            (
                Present { device: one, .. } | Device(one),
                Present { device: two, .. } | Device(two),
            ) => allocation(*one).zip(allocation(*two)).is_some_and(|(first, second)| {
                // A device address at the start of one may have been made as the end of the other.
                first != second && *self != Device(second.end) && *other != Device(first.end)
            }),
        }
    }
}

/// Whether the data of each claim that is written is apart from that of all the others.
#[inline(never)]
pub fn are_apart(
    target: Target,
    claims: &mut [Claim],
    parameters: &[Parameter],
    items: &[Item],
    entries: &mut Entries,
) -> bool {
    let associates = ASSOCIATES.load(Ordering::Relaxed);
    let is_on_host = |claim: &Claim| match parameters[claim.parameter] {
        Parameter::Mapped(base) | Parameter::Present(base) => !device_addresses::is_held(base),
        Parameter::Beside { .. } => true,
        _ => false,
    };
    let has_spans =
        |on_host| claims.iter().all(|it| it.span.is_some() && is_on_host(it) == on_host);
    if has_spans(true) && !associates || has_spans(false) {
        return pairs(claims).all(|(one, other)| {
            one.span.as_ref().zip(other.span.as_ref()).is_some_and(|(a, b)| !spans::overlap(a, b))
        });
    }
    // A pointer then reaches all of the host's memory.
    if registry::shares_memory() {
        return false;
    }
    for claim in claims.iter_mut() {
        claim.locate(target, parameters[claim.parameter], items, entries);
    }
    let allocation = |address| target.devices.engine.allocation(target, address);
    pairs(claims).all(|(one, other)| match (&one.span, &other.span) {
        (Some(a), Some(b)) if is_on_host(one) && is_on_host(other) && !associates => {
            !spans::overlap(a, b)
        }
        _ => one.home.is_apart_from(&other.home, associates, allocation),
    })
}

/// Those of which at least one is written.
fn pairs(claims: &[Claim]) -> impl Iterator<Item = (&Claim, &Claim)> {
    let written = claims.iter().enumerate().filter(|(_, claim)| claim.is_written);
    written.flat_map(|(index, one)| {
        let earlier = claims[..index].iter().filter(|other| !other.is_written);
        earlier.chain(&claims[index + 1..]).map(move |other| (one, other))
    })
}

/// What to call in place of one of the engine's routines, so that the check stays right and useful.
pub fn around_routine(name: &[u8], routine: *mut c_void) -> *mut c_void {
    type Allocate = unsafe extern "C" fn(usize, c_int) -> usize;
    static ALLOCATE: OnceLock<Allocate> = OnceLock::new();
    /// A byte more keeps the end of one array from being the start of the next.
    unsafe extern "C" fn allocate(bytes: usize, device: c_int) -> usize {
        let bytes = if bytes == 0 { 0 } else { bytes | 1 };
        // SAFETY: it has no precondition.
        ALLOCATE.get().map_or(0, |routine| unsafe { routine(bytes, device) })
    }
    match name {
        b"omp_target_associate_ptr" => ASSOCIATES.store(true, Ordering::Relaxed),
        // The simulator leaves gaps by itself, and checks each access against the size.
        b"omp_target_alloc" if !observer::is_present() => {
            // SAFETY: that is the type of the routine of this name.
            ALLOCATE
                .get_or_init(|| unsafe { std::mem::transmute::<*mut c_void, Allocate>(routine) });
            return allocate as *mut c_void;
        }
        _ => {}
    }
    routine
}

#[cfg(test)]
mod tests {
    use super::Home::*;
    use super::*;

    /// The device has two allocations that touch, and a third.
    fn apart(one: Home, other: Home, associates: bool) -> bool {
        let allocation = |address| {
            [0x1000..0x2000, 0x2000..0x3000, 0x8000..0x9000]
                .into_iter()
                .find(|it| it.contains(&address))
        };
        let answer = one.is_apart_from(&other, associates, allocation);
        assert_eq!(answer, other.is_apart_from(&one, associates, allocation));
        answer
    }

    #[test]
    fn mappings_differ_by_their_distances_or_else_by_their_allocations() {
        let first = || Present { host: 0x100, device: 0x1000 };
        assert!(apart(first(), Present { host: 0x900, device: 0x8000 }, false));
        assert!(apart(first(), Present { host: 0x1100, device: 0x2000 }, false));
        assert!(!apart(first(), Present { host: 0x900, device: 0x1800 }, false));
        assert!(!apart(first(), Present { host: 0x5000, device: 0x1000 }, true));
    }

    #[test]
    fn a_device_address_may_be_the_end_of_the_allocation_before() {
        assert!(apart(Device(0x1000), Device(0x2008), false));
        assert!(!apart(Device(0x1000), Device(0x2000), false));
        assert!(!apart(Device(0x1000), Device(0x9000), false));
        assert!(!apart(Device(0x1ff8), Present { host: 0x100, device: 0x1000 }, false));
    }

    #[test]
    fn a_part_of_an_implicit_item_may_be_present() {
        let new = |implicit| New { span: 0x100..0x200, implicit };
        assert!(apart(new(false), Device(0x1000), false));
        assert!(!apart(new(true), Device(0x1000), false));
        assert!(apart(new(true), Present { host: 0x200, device: 0x1000 }, false));
        assert!(!apart(new(true), Present { host: 0x180, device: 0x1000 }, false));
    }
}
