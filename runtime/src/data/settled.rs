//! Remembers the launches that found all their components resident and attached.
//!
//! The next such launch only compares the host's pointers and descriptors with what they were, and
//! leaves the components out. The engine says when any of their mappings has changed.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::components::Component;
use super::implicit;
use super::notes::owned;
use super::storage::host_bytes;
use crate::construct::{Attachment, Construct, Item, Reason, flag};
use crate::engine::Stamp;
use crate::engine::target::Target;
use crate::host::tasks;
use crate::program::image::Kernel;

/// All is forgotten when it has taken this much.
const MOST_BYTES: usize = 64 << 20;

#[derive(Default)]
pub struct Settled {
    /// All that decides which descriptors this launch reads. It is empty if the launch cannot settle.
    key: Vec<usize>,
    /// The pointers and descriptors that it has read.
    read: Vec<Row>,
    /// How many attachments its list items have.
    listed_attachments: usize,
    known: FxHashMap<Box<[usize]>, usize>,
    findings: Vec<Finding>,
    bytes: usize,
    /// The finding that stands for this launch's components.
    current: Option<usize>,
}

/// Equal places at equal distances.
#[derive(Clone)]
struct Row {
    first: Range<usize>,
    stride: usize,
    count: usize,
}

struct Finding {
    stamp: Stamp,
    /// That of [`owned::resets`].
    resets: u64,
    /// Each comes after those that lead to it.
    read: Box<[Row]>,
    values: Vec<u8>,
    /// By their pointers.
    attachments: Vec<Attachment>,
    /// The targets that were not on the device, in order.
    absent: Vec<usize>,
    copied_bytes: usize,
}

impl Row {
    #[inline(always)]
    fn places(&self) -> impl Iterator<Item = Range<usize>> {
        let Range { start, end } = self.first;
        (0..self.count).map(move |it| it * self.stride).map(move |it| start + it..end + it)
    }

    /// # Safety
    /// Each of its places can be read while those before it hold their values.
    #[inline(always)]
    unsafe fn holds(&self, values: &[u8]) -> bool {
        const WORD: usize = size_of::<u64>();
        let word = |bytes: &[u8; WORD]| u64::from_ne_bytes(*bytes);
        let difference = |(place, known): (Range<usize>, &[u8])| {
            // SAFETY: the caller's promise.
            let now = unsafe { host_bytes(place) }.as_chunks().0.iter();
            now.zip(known.as_chunks().0).fold(0, |bits, (a, b)| bits | word(a) ^ word(b))
        };
        let places = self.places().zip(values.chunks_exact(self.first.len()));
        places.map(difference).all(|bits| bits == 0)
    }
}

impl Finding {
    fn is_unchanged(&self) -> bool {
        let mut rest = &self.values[..];
        self.read.iter().all(|row| {
            let values;
            (values, rest) = rest.split_at(row.first.len() * row.count);
            // SAFETY: all that leads there is as it was, so a walk would read the same places.
            unsafe { row.holds(values) }
        })
    }

    /// Whether a list item may bring the target of a pointer that has had none.
    fn brings_target(&self, item: &Item) -> bool {
        let span = item.storage.span();
        let next = self.absent.partition_point(|&it| it < span.start.min(item.base));
        self.absent.get(next).is_some_and(|&it| it < span.end)
    }
}

impl Settled {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.key.clear();
        self.read.clear();
        self.current = None;
    }

    /// What the engine must still find true when it launches.
    #[inline(always)]
    pub fn stamp(&self) -> Option<Stamp> {
        self.current.map(|it| self.findings[it].stamp)
    }

    /// What has been left out, for the trace.
    pub fn summary(&self) -> String {
        let rows = self.current.iter().flat_map(|&it| &self.findings[it].read);
        let state = if self.read.is_empty() { "unchanged" } else { "resident" };
        format!("components: {}, all {state}", rows.map(|row| row.count).sum::<usize>())
    }

    /// That of a component which has been left out.
    pub fn attachment(&self, pointer: usize) -> Option<&Attachment> {
        let all = &self.findings[self.current?].attachments;
        Some(&all[all.binary_search_by_key(&pointer, |it| it.pointer).ok()?])
    }

    pub fn start_reading(&mut self, listed_attachments: usize) {
        self.read.clear();
        (self.listed_attachments, self.current) = (listed_attachments, None);
    }

    pub fn note_read(&mut self, place: Range<usize>) {
        match self.read.last_mut() {
            _ if self.key.is_empty() || place.is_empty() => {}
            Some(row)
                if row.first.len() == place.len()
                    && place.start > row.first.start
                    && (row.count == 1
                        || place.start == row.first.start + row.count * row.stride) =>
            {
                row.stride =
                    if row.count == 1 { place.start - row.first.start } else { row.stride };
                row.count += 1;
            }
            _ => self.read.push(Row { first: place, stride: 0, count: 1 }),
        }
    }

    fn remember(&mut self, finding: Finding) {
        let bytes = size_of::<Finding>()
            + size_of_val(&self.key[..])
            + size_of_val(&*finding.read)
            + size_of_val(&finding.attachments[..])
            + finding.values.len();
        self.bytes += bytes;
        if self.bytes > MOST_BYTES {
            (self.known, self.findings, self.bytes) = (Default::default(), Vec::new(), bytes);
        }
        let index = *self.known.entry(self.key[..].into()).or_insert(self.findings.len());
        match self.findings.get_mut(index) {
            Some(old) => *old = finding,
            None => self.findings.push(finding),
        }
        self.current = Some(index);
    }
}

impl Construct {
    /// Says whether an earlier launch's finding stands for the components.
    pub fn recall_components(&mut self, kernel: &Kernel) -> bool {
        const UNSETTLING: u32 = flag::ALWAYS | flag::PRIVATE | flag::ALONE_IF_REACHED;
        let Some((devices, number)) = self.device else { return false };
        let Some(watch) = devices.engine.watch() else { return false };
        // A task may launch long after the descriptors have been read.
        let is_late = !self.dependences.is_empty() && tasks::program_has_tasks();
        if is_late || implicit::exist() || self.items.iter().any(|it| it.flags & UNSETTLING != 0) {
            return false;
        }
        let components = &mut self.components;
        let key = &mut components.settled.key;
        key.extend([kernel as *const Kernel as usize, number as usize]);
        for (root, own) in &components.roots {
            let Item { base, ref storage, .. } = self.items[*root];
            let Some(span) = storage.whole() else {
                key.clear();
                return false;
            };
            // Which of a kernel's list items this is depends on those that exist.
            let Component { offset, bytes, .. } = components.described[own.start];
            key.extend([base, span.start, span.end, storage.element, own.len(), offset, bytes]);
        }
        key.extend(self.attachments.iter().map(|it| it.pointer));
        key.extend(&components.types);
        if !components.picks.is_empty() {
            key.extend(components.picks.words().chain(self.translated.iter().copied()));
        }

        let Settled { key, known, findings, current, .. } = &mut components.settled;
        *current = known.get(&key[..]).copied().filter(|&index| {
            let finding = &findings[index];
            watch.holds(finding.stamp)
                && finding.resets == owned::resets()
                && (finding.absent.is_empty()
                    || !self.items.iter().any(|it| finding.brings_target(it)))
                && finding.is_unchanged()
        });
        components.copied_bytes = current.map_or(0, |index| findings[index].copied_bytes);
        current.is_some()
    }

    /// Remembers the components if they need no work. `attachments` are all that were found, and
    /// `resets` is from before they were noted as written.
    pub fn settle_components(&mut self, mut attachments: Vec<Attachment>, resets: u64) {
        let Some((devices, number)) = self.device else { return };
        let Some(watch) = devices.engine.watch() else { return };
        let (target, components) = (Target { devices, number, site: &self.site }, &self.components);
        let (listed, followed) = self.items.split_at(components.listed);
        let roots = components.roots.iter().map(|(root, _)| &listed[*root]);
        let mut spans = roots.chain(followed).map(|item| item.storage.span());
        let is_followed = |it: &&Attachment| !matches!(it.reason, Reason::Listed(_));
        let own = Vec::from_iter(self.attachments.iter().filter(is_followed).copied());
        let Some((mut stamp, mut absent)) = watch.start(target, &mut spans, &own) else { return };
        if absent.is_empty() && (components.picks.is_empty() || self.translated.is_empty()) {
            stamp.all = None;
        }
        absent.sort_unstable();
        attachments.sort_unstable_by_key(|it| it.pointer);
        let (read, copied_bytes) =
            (Box::<[Row]>::from(&components.settled.read[..]), components.copied_bytes);
        let mut values = Vec::new();
        for place in read.iter().flat_map(Row::places) {
            // SAFETY: the walk has just read it.
            values.extend_from_slice(unsafe { host_bytes(place) });
        }
        let finding = Finding { stamp, resets, read, values, attachments, absent, copied_bytes };
        if !listed.iter().any(|item| finding.brings_target(item)) {
            self.components.settled.remember(finding);
            self.forget_components();
            self.components.copied_bytes = copied_bytes;
        }
    }

    /// Those of the components, if this launch may be remembered.
    pub fn attachments_to_settle(&self) -> Option<Vec<Attachment>> {
        let Settled { key, current, listed_attachments, .. } = &self.components.settled;
        (!key.is_empty() && current.is_none())
            .then(|| self.attachments[*listed_attachments..].into())
    }
}
