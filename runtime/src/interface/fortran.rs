//! The procedures of the `rex_kmp` module that differ from C's: those that take descriptors.
//!
//! Integers and logicals come by descriptor too, so that they may have any kind. Like the C
//! interface, these trust the code that rex generates.

use std::ffi::c_int;

use rex_abi::assumed::COMPACT;

use crate::construct::{self, Construct, Parameter, read_integer, with};
use crate::data::components::Kind;
use crate::data::descriptor::{Dimension, Layout};
use crate::data::routes::{Described, Hop};
use crate::data::storage::Storage;
use crate::host::claims;
use crate::host::league;
use crate::interface::c;
use crate::program::registry;
use crate::program::targets::{self, Table};
use crate::report::stop;
use crate::stages;

/// `rex::Compact` in `rex_compact.cuh` relies on these two.
const COMPACT_LIMIT: u64 = 1 << 30;
pub const COMPACT_MARGIN: u64 = 8;

/// Whether the first stride is one element, and no offset up to the margin reaches the limit.
fn is_compact(element: usize, dimensions: impl Iterator<Item = Dimension>) -> bool {
    let (element, mut reach) = (element as u64, 0u64);
    for (index, Dimension { extent, stride, .. }) in dimensions.enumerate() {
        if extent < 0 || (index == 0 && extent > 1 && stride as u64 != element) {
            return false;
        }
        let bytes = stride.unsigned_abs().max(element);
        reach = reach.saturating_add(bytes.saturating_mul(extent as u64 + COMPACT_MARGIN));
    }
    reach <= element.saturating_mul(COMPACT_LIMIT - 1)
}

/// The part of `CFI_cdesc_t` on which gfortran and flang agree.
#[repr(C)]
struct Header {
    address: usize,
    element: usize,
    version: c_int,
    rank: u8,
}

/// An actual argument. It is null when it is absent, unallocated or disassociated.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Argument(*const Header);

impl Argument {
    fn header(&self) -> &Header {
        #[cold]
        fn absent<'a>() -> &'a Header {
            &Header { address: 0, element: 0, version: 0, rank: 0 }
        }
        // SAFETY: the compiler passes a valid descriptor or null.
        unsafe { self.0.as_ref() }.filter(|header| header.address != 0).unwrap_or_else(absent)
    }

    pub fn address(self) -> usize {
        self.header().address
    }

    pub fn element(self) -> usize {
        self.header().element
    }

    /// That of the compiler that has passed it.
    pub fn layout(self) -> Layout {
        const GFORTRAN: c_int = 1;
        if self.header().version == GFORTRAN { Layout::Gfortran } else { Layout::Flang }
    }

    pub fn dimensions(self) -> impl Iterator<Item = Dimension> {
        (0..usize::from(self.header().rank)).map(move |index| {
            // SAFETY: the header is followed by as many dimensions as its rank.
            let [lower, extent, stride] =
                unsafe { self.0.add(1).cast::<[i64; 3]>().add(index).read() };
            Dimension { lower, extent, stride }
        })
    }

    #[inline(always)]
    pub fn storage(self) -> Storage {
        let header = self.header();
        let mut storage = Storage::new(header.address, header.element);
        self.dimensions().for_each(|each| storage.repeat(each.extent, each.stride));
        if header.element == 1 && header.rank == 1 && storage.run_count() == 1 {
            // `rex_bytes` presents one record in this way.
            storage.element = storage.bytes();
        }
        storage
    }

    #[inline(always)]
    pub fn integer(self) -> i64 {
        let Header { address, element, .. } = *self.header();
        // SAFETY: the argument is a scalar of that size.
        unsafe { read_integer(address, element) }
    }

    /// The value of an `if` clause, which may be left out.
    #[inline(always)]
    fn condition(self) -> bool {
        self.0.is_null() || self.integer() != 0
    }

    fn text<'a>(self) -> &'a [u8] {
        match *self.header() {
            Header { address: 0, .. } => &[],
            // SAFETY: the argument is a character scalar of that length.
            Header { address, element, .. } => unsafe {
                std::slice::from_raw_parts(address as *const u8, element)
            },
        }
    }

    fn dimension(self, number: Argument) -> Option<Dimension> {
        self.dimensions().nth(usize::try_from(number.integer() - 1).ok()?)
    }
}

pub fn rex_f_global(name: Argument, variable: Argument) {
    if name.text().starts_with(b"/") {
        // SAFETY: the module's contract.
        return unsafe { crate::program::commons::add(variable.storage().span()) };
    }
    registry::add_global(name.text(), variable.address(), variable.storage().bytes());
}

pub fn rex_f_begin(file: Argument, _procedure: Argument, line: Argument) {
    construct::begin(file.text(), line.integer());
}

pub fn rex_f_cache(procedure: Argument, array: Argument, claim: u32) {
    let storage = array.storage();
    // What lies in the gaps of an array is not the procedure's to speak of.
    match storage.whole() {
        _ if storage.is_empty() => {}
        Some(span) => claims::make(procedure.text(), span, claim),
        None => claims::make(procedure.text(), storage.span(), rex_abi::claim::RELEASED),
    }
}

pub fn rex_f_device(number: Argument) {
    c::rex_device(number.integer());
}

pub fn rex_f_async(queue: Argument) {
    c::rex_async(queue.integer());
}

pub fn rex_f_after(queue: Argument) {
    c::rex_after(queue.integer());
}

pub fn rex_f_after_device(number: Argument) {
    c::rex_after_device(number.integer());
}

pub fn rex_f_device_type(name: Argument) {
    c::add_device_type(name.text());
}

pub fn rex_f_resident(name: Argument) {
    with(|construct| construct.residents.push((name.text().into(), None)));
}

pub fn rex_f_default_queue(queue: Argument) {
    c::rex_default_queue(queue.integer());
}

pub fn rex_f_control(kind: u32, condition: Argument) {
    c::rex_control(kind, condition.condition().into());
}

pub fn rex_f_depend(kind: u32, item: Argument) {
    // SAFETY: the module's contract.
    with(|construct| unsafe { construct.depend(kind, item.address()) });
}

pub fn rex_f_offload(condition: Argument) -> bool {
    with(|construct| construct.offload(condition.condition()))
}

pub fn rex_f_require(condition: Argument, message: Argument) {
    if condition.integer() == 0 {
        let message = String::from_utf8_lossy(message.text());
        with(|construct| stop(format_args!("{}: {message}", construct.site)))
    }
}

pub unsafe fn rex_f_move(from: *mut u8, to: *mut u8, bytes: usize) {
    // SAFETY: both have that many bytes, and both compilers allocate with `malloc`.
    unsafe {
        from.copy_to_nonoverlapping(to, bytes);
        libc::free(from.cast());
    }
}

pub fn rex_f_address(variable: Argument) -> usize {
    variable.address()
}

/// It has no `bind(c)`, so it gets the compiler's own descriptor, and its other arguments' addresses.
pub fn rex_f_stride_(descriptor: usize, dimension: &u32, layout: &u32) -> i64 {
    // SAFETY: the module's contract.
    unsafe { Layout::decode(*layout).stride(descriptor, *dimension as usize - 1) }
}

pub fn rex_f_map(name: Argument, flags: u32, item: Argument, whole: Argument) {
    let base = if whole.0.is_null() { item.address() } else { whole.address() };
    // An array of no elements may have any address, even one inside another array.
    let storage = Some(item.storage()).filter(|storage| !storage.is_empty()).unwrap_or_default();
    with(|construct| construct.map(name.text(), flags, base, storage));
}

pub fn rex_f_repeat(count: Argument, stride: Argument) {
    c::rex_repeat(count.integer(), stride.integer());
}

pub fn rex_f_attach(owner: Argument, offset: Argument, bytes: Argument) {
    let pointer = owner.address() + offset.integer() as usize;
    with(|construct| construct.attach(pointer, bytes.integer() as usize));
}

pub fn rex_f_attach_global(name: Argument, layout: u32, variable: Argument, lower: Argument) {
    let lower = lower.storage();
    // SAFETY: `lower` is an array of 8-byte integers.
    let lower = lower.elements().map(|address| unsafe { (address as *const i64).read() });
    let dimensions: Vec<_> =
        variable.dimensions().zip(lower).map(|(each, lower)| Dimension { lower, ..each }).collect();
    let Header { address, element, .. } = *variable.header();
    let words = Layout::decode(layout).descriptor(address, element, &dimensions);
    with(|construct| construct.attach_global(name.text(), &words));
}

pub fn rex_f_component(
    kind: u32,
    level: Argument,
    offset: Argument,
    bytes: Argument,
    rank: Argument,
    element: Argument,
    selector: Argument,
) {
    let numbers = [level, offset, bytes, rank, element].map(|number| number.integer() as usize);
    c::add_component(kind, numbers, || selector.text());
}

pub fn rex_f_targets(name: Argument) {
    with(|construct| construct.components.targets = Table::named(name.text()));
}

pub fn rex_f_dynamic_type(identity: i64) {
    with(|construct| construct.components.types.push(identity as usize));
}

/// Like [`rex_f_stride_`], it gets the compiler's own descriptor.
pub fn rex_f_type_(descriptor: usize, layout: &u32) -> i64 {
    const MOST_DIMENSIONS: usize = 15;
    let layout = Layout::decode(*layout);
    // SAFETY: the module's contract. gfortran's has room for any rank.
    unsafe {
        let rank = if layout == Layout::Flang { layout.rank(descriptor) } else { MOST_DIMENSIONS };
        layout.dynamic_type(descriptor, rank) as i64
    }
}

pub fn rex_f_known_type(identity: i64, variable: Argument) -> i64 {
    with(|it| it.components.targets.check_type(identity as usize, variable.text(), &it.site));
    identity
}

pub fn rex_f_procedure_identity(code: usize) -> i64 {
    // SAFETY: the module's contract.
    unsafe { targets::behind_trampoline(code) as i64 }
}

pub fn rex_f_pick(subscript: Argument) {
    c::rex_pick(subscript.integer());
}

pub fn rex_f_pass(way: u32, variable: Argument) {
    let Header { address, element, .. } = *variable.header();
    with(|construct| {
        if way & COMPACT != 0 {
            construct.needs_general |= !is_compact(element, variable.dimensions());
        }
        // SAFETY: the module's contract.
        unsafe { construct.pass(way, address, element, || variable.storage()) }
    });
}

pub fn rex_f_pass_integer(value: Argument) {
    // Lower bounds come this way.
    let value = value.integer();
    with(|construct| {
        construct.needs_general |= value.unsigned_abs() >= COMPACT_LIMIT;
        construct.parameters.push(Parameter::Value(value as u64));
    });
}

pub fn rex_f_pass_extent(array: Argument, dimension: Argument) {
    c::rex_pass_integer(array.dimension(dimension).map_or(0, |it| it.extent.max(0)));
}

#[inline(always)]
fn pass_stride(construct: &mut Construct, array: Argument, bytes: i64) {
    let element = array.header().element.max(1) as i64;
    if bytes % element != 0 {
        let message = "the elements of an array are not a whole number of elements apart";
        stop(format_args!("{}: {message}", construct.site))
    }
    construct.parameters.push(Parameter::Value((bytes / element) as u64));
}

pub fn rex_f_pass_stride(array: Argument, dimension: Argument) {
    with(|it| pass_stride(it, array, array.dimension(dimension).map_or(0, |it| it.stride)));
}

pub fn rex_f_pass_strides(array: Argument, rank: u32) {
    let strides = array.dimensions().map(|it| it.stride).chain(std::iter::repeat(0));
    with(|it| strides.take(rank as usize).for_each(|bytes| pass_stride(it, array, bytes)));
}

pub fn rex_f_pass_length(text: Argument) {
    c::rex_pass_integer(text.header().element as i64);
}

pub fn rex_f_pass_nothing(slots: Argument) {
    (0..slots.integer()).for_each(|_| c::rex_pass_integer(0));
}

pub fn rex_f_find(variable: Argument) {
    with(|construct| {
        let dimensions = variable.dimensions().map(|each| Dimension { lower: 0, ..each });
        construct.routes.push(Hop::Start(variable.address()));
        construct.routes.extend(dimensions.map(Hop::Dimension));
    });
}

pub fn rex_f_find_element(subscript: Argument) {
    with(|construct| construct.routes.push(Hop::Subscript(subscript.integer())));
}

pub fn rex_f_find_component(
    kind: u32,
    offset: Argument,
    bytes: Argument,
    rank: Argument,
    element: Argument,
) {
    rex_f_find_part(offset);
    let [bytes, rank, element] = [bytes, rank, element].map(|it| it.integer() as usize);
    let (layout, kind) = (Layout::decode(kind), Kind::decode(kind));
    if kind != Some(Kind::Embedded) {
        let is_dense = kind == Some(Kind::Allocatable);
        let descriptor = Described { layout, is_dense, bytes, rank, element };
        with(|construct| construct.routes.push(Hop::Follow(descriptor)));
    }
}

pub fn rex_f_find_part(bytes: Argument) {
    with(|construct| construct.routes.push(Hop::Advance(bytes.integer())));
}

pub fn rex_f_pass_found(way: u32, rank: Argument) {
    with(|construct| {
        construct.routes.push(Hop::Pass { parameter: construct.parameters.len(), way })
    });
    rex_f_pass_nothing(rank);
}

pub fn rex_f_teams(teams: Argument) {
    c::rex_teams(teams.integer());
}

pub fn rex_f_threads(threads: Argument) {
    c::rex_threads(threads.integer());
}

pub fn rex_f_thread_limit(limit: Argument) {
    c::rex_thread_limit(limit.integer());
}

pub fn rex_f_gap(gap: Argument) {
    c::rex_gap(gap.integer());
}

pub fn rex_f_loop(axis: u32, first: Argument, last: Argument, step: Argument) {
    c::rex_loop(axis, first.integer(), last.integer(), step.integer());
}

pub fn rex_f_keep(slot: Argument, bytes: Argument) {
    stages::routines::rex_keep(slot.integer() as c_int, bytes.integer());
}

pub fn rex_f_pass_held(index: Argument) {
    stages::routines::rex_pass_held(index.integer() as c_int);
}

pub fn rex_f_pass_kept(slot: Argument) {
    stages::routines::rex_pass_kept(slot.integer() as c_int);
}

pub fn rex_f_reserve(way: u32, bytes: Argument) {
    stages::routines::rex_reserve(way, bytes.integer());
}

pub fn rex_f_decide(decision: Argument, value: Argument) {
    stages::routines::rex_decide(decision.integer() as c_int, value.integer());
}

pub fn rex_f_decision(decision: Argument) -> i64 {
    stages::routines::rex_decision(decision.integer() as c_int)
}

pub fn rex_f_league(teams: Argument, condition: Argument, limit: Argument, repeats: Argument) {
    let [condition, repeats] = [condition, repeats].map(|it| c_int::from(it.integer() != 0));
    league::rex_league(teams.integer(), condition, limit.integer(), repeats);
}

pub fn rex_f_deal(chunk: Argument) {
    league::rex_deal(chunk.integer());
}

pub fn rex_f_is_thread(number: Argument) -> bool {
    league::rex_is_thread(number.integer())
}

pub fn rex_f_within_limit(count: Argument) -> c_int {
    league::rex_within_limit(count.integer())
}

pub fn rex_f_device_address(variable: Argument, section: Argument) -> usize {
    let begin = if section.0.is_null() { variable.address() } else { section.address() };
    with(|construct| construct.device_address(variable.address(), begin))
}

pub fn rex_f_device_pointer(pointer: usize) -> usize {
    with(|construct| construct.device_address(pointer, pointer))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compact(dimensions: &[(i64, i64)]) -> bool {
        let dimension = |&(extent, stride)| Dimension { lower: 0, extent, stride };
        is_compact(8, dimensions.iter().map(dimension))
    }

    #[test]
    fn only_the_first_stride_must_be_one_element() {
        assert!(compact(&[(10, 8), (5, -1600)]) && compact(&[(1, 80), (5, 800)]) && compact(&[]));
        assert!(!compact(&[(10, 16)]) && !compact(&[(10, -8)]));
    }

    #[test]
    fn gaps_and_the_margin_count_towards_the_limit() {
        assert!(compact(&[((1 << 30) - 9, 8)]) && !compact(&[((1 << 30) - 8, 8)]));
        assert!(compact(&[(2, 8), (2, 8 << 26)]) && !compact(&[(2, 8), (2, 8 << 27)]));
        assert!(!compact(&[(2, 8), (i64::MAX, i64::MIN)]) && !compact(&[(2, 8), (-1, 16)]));
    }
}
