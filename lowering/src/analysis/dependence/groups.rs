//! Sorts the touches of long code into a few groups, so that not all pairs have to be compared.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::value::{Atom, Value};
use super::{ANY, LoopId, Selector, Storage, Touch, Trace};

/// A dimension with more subscripts than a stencil has is left out of the groups' outlines.
const MOST_SUBSCRIPTS: usize = 16;

/// Touches that differ only in which of some like loops they stand in, or in a dimension that has
/// many subscripts.
pub struct Group {
    /// If the outlines of two groups are apart, so are all their members. It is like the first.
    pub outline: Touch,
    /// The times of the members, in order.
    pub times: Vec<usize>,
}

impl Trace<'_> {
    /// For questions about the loops in `during`. The touches of a group also have the same `role`,
    /// and an atomic one is alone.
    pub fn groups<Role: Ord>(
        &self,
        times: impl IntoIterator<Item = usize>,
        during: &Range<LoopId>,
        role: impl Fn(usize) -> Role,
    ) -> Vec<Group> {
        let neutral = |time: usize| (time, self.neutral(&self.touches[time], during));
        let neutral = Vec::from_iter(times.into_iter().map(neutral));
        let mut seen = BTreeMap::<_, BTreeSet<_>>::new();
        for (_, (storage, _)) in &neutral {
            for (place, value) in storage.values().enumerate() {
                seen.entry((storage.variable, &storage.path, place)).or_default().insert(value);
            }
        }
        let blurred = |original: &Storage| {
            let mut storage = original.clone();
            for (place, (value, is_subscript)) in storage.values_mut().enumerate() {
                let all = &seen[&(original.variable, &original.path, place)];
                if is_subscript && all.len() > MOST_SUBSCRIPTS {
                    *value = ANY.into();
                }
            }
            storage
        };
        let (mut groups, mut known) = (Vec::new(), BTreeMap::new());
        for (time, (storage, loops)) in &neutral {
            let touch = &self.touches[*time];
            let outside = self.around(touch.inside).find(|id| !during.contains(id));
            let kind = (touch.writes, touch.is_bound, touch.is_atomic.then_some(*time));
            let key = (role(*time), kind, outside, blurred(storage), loops);
            let at = *known.entry(key).or_insert_with(|| {
                let outline = Touch { storage: blurred(&touch.storage), ..touch.clone() };
                groups.push(Group { outline, times: Vec::new() });
                groups.len() - 1
            });
            groups[at].times.push(*time);
        }
        groups
    }

    /// How many loops are around one.
    pub fn depth(&self, id: LoopId) -> usize {
        self.around(self.loops[id].parent).count()
    }

    /// A touch's storage and the bounds of its loops in `during`, with their counters named by depth.
    fn neutral(
        &self,
        touch: &Touch,
        during: &Range<LoopId>,
    ) -> (Storage, Vec<Option<[Option<Value>; 5]>>) {
        let loops = self.around(touch.inside).take_while(|id| during.contains(id));
        let counters = Vec::from_iter(loops.map(|id| self.loops[id].counter.as_ref()));
        let rename = |value: &Value| {
            let own =
                counters.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?.atom)));
            own.fold(value.clone(), |value, (at, atom)| {
                value.replaced(atom, &Atom(usize::MAX - at).into())
            })
        };
        let mut storage = touch.storage.clone();
        storage.values_mut().for_each(|(value, _)| *value = rename(value));
        let bounds = counters.iter().map(|counter| {
            let (own, source) = counter.map(|it| (it, &self.atoms[it.atom.0]))?;
            let [first, limit, step] = [&own.first, &own.limit, &own.step].map(Some);
            Some(
                [first, limit, step, source.least.as_ref(), source.most.as_ref()]
                    .map(|it| it.map(rename)),
            )
        });
        (storage, bounds.collect())
    }
}

impl Storage {
    /// In the order of [`Self::values`]. It also says which are subscripts.
    fn values_mut(&mut self) -> impl Iterator<Item = (&mut Value, bool)> {
        self.selectors.iter_mut().flat_map(|selector| match selector {
            Selector::Field(_) => Vec::new(),
            Selector::Subscripts(indices) => {
                indices.iter_mut().map(|it| (&mut it.value, true)).collect()
            }
            Selector::Target(address) => vec![(address, false)],
            Selector::View(bounds) => bounds.iter_mut().map(|it| (it, false)).collect(),
        })
    }
}
