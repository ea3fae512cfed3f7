//! Whether two touches may reach the same element from different iterations.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use rex_ir::{SymbolId, Type};

use super::value::{Atom, Signs, Value};
use super::{Index, LoopId, Selector, Storage, Touch, Trace};
use crate::analysis::memory::Overlap;
use crate::analysis::{Checks, Path, Place};

pub struct Question {
    /// The loops that may be in other passes at the two touches.
    pub during: Range<LoopId>,
    /// A loop around each touch. It does no harm if the touches meet where these count the same.
    pub same_pass: Option<[LoopId; 2]>,
}

/// What a proof about two subscripts may use.
struct Proof<'t> {
    trace: &'t Trace<'t>,
    during: &'t Range<LoopId>,
    signs: Signs,
}

impl Trace<'_> {
    /// If the touches cannot meet, gives what the launch has to check for that.
    pub fn keeps_apart(&self, touches: [&Touch; 2], question: &Question) -> Option<Checks> {
        let [one, other] = touches.map(|touch| &touch.storage);
        let Some(selectors) = self.common_start(one, other, &question.during) else {
            return self.are_other_storage(one, other);
        };
        let proof = Proof::new(self, touches, &question.during);
        let counters = question.same_pass.and_then(|[one, other]| {
            let [one, other] = [one, other].map(|id| self.loops[id].counter.as_ref());
            let (one, other) = one.zip(other)?;
            let step = one.step.constant().filter(|_| self.is_fixed(&one.first, &question.during));
            Some(([one.atom, other.atom], step.map_or(1, i128::abs)))
        });
        for pair in selectors[0].iter().zip(selectors[1]) {
            match pair {
                (Selector::Field(one), Selector::Field(other)) if one != other => {
                    return Some(Checks::new());
                }
                (Selector::Field(_), Selector::Field(_)) => {}
                (Selector::Subscripts(one), Selector::Subscripts(other))
                    if one.len() == other.len() =>
                {
                    let mut pairs = one.iter().zip(other).map(|(a, b)| [&a.value, &b.value]);
                    if pairs.any(|pair| proof.separates(pair, counters)) {
                        return Some(Checks::new());
                    }
                }
                (Selector::View(one), Selector::View(other))
                    if one == other && one.iter().all(|it| self.is_fixed(it, &question.during)) => {
                }
                _ => break,
            }
        }
        None
    }

    /// Whether the kernel has a copy of an integer of the host's.
    pub fn is_given_integer(&self, id: SymbolId) -> bool {
        matches!(self.unit()[id].ty, Type::Integer { signed: true, .. })
            && matches!(self.memory.passed(id, false), Place::Local(_))
    }

    /// Two integers that keep the touches apart if they are unequal, as in `u(i, new) = u(i - 1, old)`.
    pub(super) fn levels(
        &self,
        touches: [&Touch; 2],
        during: &Range<LoopId>,
    ) -> Option<[SymbolId; 2]> {
        let [ours, theirs] = self.common_start(&touches[0].storage, &touches[1].storage, during)?;
        // The host has the value of a scalar that the kernel gets a copy of, and never changes.
        let given = |term: Value| {
            let atom = term.atoms().next()?;
            let variable = &self.variables[self.atoms[atom.0].start_of?];
            let is_given = self.is_given_integer(variable.symbol)
                && variable.times.iter().all(|&time| !self.touches[time].writes);
            Some((variable.symbol, term.divided(&atom.into()).0.constant()?)).filter(|_| is_given)
        };
        let pair = |(one, other): (&Index, &Index)| {
            let terms = (one.value.clone() - other.value.clone()).terms().map(given).collect();
            match Option::<Vec<_>>::as_deref(&terms)? {
                [(a, times), (b, other_times)] if *times == -other_times => Some([*a, *b]),
                _ => None,
            }
        };
        let is_plain = |pair: &(&Selector, &Selector)| {
            matches!(
                pair,
                (Selector::Field(_), Selector::Field(_))
                    | (Selector::Subscripts(_), Selector::Subscripts(_))
            )
        };
        ours.iter().zip(theirs).take_while(is_plain).find_map(|selectors| match selectors {
            (Selector::Subscripts(one), Selector::Subscripts(other)) => {
                one.iter().zip(other).find_map(pair)
            }
            _ => None,
        })
    }

    /// The selectors that follow the variable or the target that both lie in, if there is one.
    fn common_start<'s>(
        &self,
        one: &'s Storage,
        other: &'s Storage,
        during: &Range<LoopId>,
    ) -> Option<[&'s [Selector]; 2]> {
        let split = |storage: &'s Storage| {
            let selectors = &storage.selectors[..];
            match selectors.iter().rposition(|it| matches!(it, Selector::Target(_))) {
                Some(at) => (selectors.get(at), &selectors[at + 1..]),
                None => (None, selectors),
            }
        };
        let ((start, ours), (other_start, theirs)) = (split(one), split(other));
        let is_same = match start {
            Some(Selector::Target(address)) => {
                start == other_start && self.is_fixed(address, during)
            }
            _ => other_start.is_none() && one.variable == other.variable,
        };
        is_same.then_some([ours, theirs])
    }

    /// Whether two variables are apart, whatever the subscripts of their touches.
    pub(super) fn are_strangers(&self, ours: &[&Touch], theirs: &[&Touch]) -> bool {
        fn paths<'t>(touches: &[&'t Touch]) -> BTreeMap<&'t Path, &'t Storage> {
            touches.iter().map(|it| (&it.storage.path, &it.storage)).collect()
        }
        let theirs = paths(theirs);
        paths(ours).values().all(|one| {
            theirs.values().all(|other| {
                one.variable != other.variable
                    && (one.is_direct() || other.is_direct())
                    && self.are_other_storage(one, other).is_some_and(|checks| checks.is_empty())
            })
        })
    }

    fn are_other_storage(&self, one: &Storage, other: &Storage) -> Option<Checks> {
        let variable = |it: &Storage| Some(&self.variables[it.variable]).filter(|_| it.is_direct());
        let variables = [variable(one), variable(other)];
        let has_one_name = variables.iter().flatten().any(|it| it.is_followed);
        let are_two = matches!(variables, [Some(a), Some(b)] if a.is_local || b.is_local);
        if has_one_name || are_two {
            return Some(Checks::new());
        }
        let [ours, theirs] = [one, other].map(|it| self.memory.places_in_any_scope(&it.path));
        let differ = one.has_other_kind(other);
        let mut checks = Checks::new();
        for (one, other) in ours.iter().flat_map(|one| theirs.iter().map(move |it| (one, it))) {
            match self.memory.overlap(one, other) {
                Overlap::Apart => {}
                Overlap::ApartIfChecked(pair) => checks.extend([pair]),
                Overlap::Possible if differ => {}
                Overlap::Possible => return None,
            }
        }
        Some(checks)
    }

    /// Whether a touch behind a pointer may reach a variable that the kernel makes.
    pub fn may_be_local(&self, touch: &Touch) -> bool {
        let places = self.memory.places_in_any_scope(&touch.storage.path);
        places.iter().any(|place| !matches!(place, Place::Resident(_)))
    }

    /// Whether an earlier write has always reached the elements of a read, in the same pass of the
    /// loops around both.
    pub(super) fn covers(&self, write: &Touch, read: &Touch) -> bool {
        let shared = Vec::from_iter(self.around(read.inside));
        let mut own = Vec::from_iter(self.around(write.inside).filter(|id| !shared.contains(id)));
        let is_whole = |id: LoopId| !self.loops[id].has_jumps && self.loops[id].exit.is_none();
        let is_sure = read.branches.starts_with(&write.branches)
            && own.iter().all(|&id| is_whole(id))
            && self.around(write.inside).nth(own.len()).is_none_or(is_whole);
        let ([Selector::Subscripts(written)], [Selector::Subscripts(wanted)], true) =
            (&write.storage.selectors[..], &read.storage.selectors[..], is_sure)
        else {
            return false;
        };
        let during = self.around(write.inside).nth(own.len()).map_or(0, |id| id + 1)..LoopId::MAX;
        let proof = Proof::new(self, [read, read], &during);
        let mut holds = |written: &Value, wanted: &Value| {
            let counts = |id: &LoopId| {
                self.loops[*id].counter.as_ref().is_some_and(|counter| {
                    matches!(counter.step.constant(), Some(1 | -1))
                        && self.is_fixed(&(written.clone() - counter.atom.into()), &during)
                        && self.has_fixed_bounds(*id, &during)
                })
            };
            match own.iter().position(counts) {
                Some(at) => drop(own.remove(at)),
                None if self.is_fixed(written, &during) => {}
                None => return false,
            }
            let ranges = proof.range(written, None).zip(proof.range(wanted, None));
            ranges.is_some_and(|([first, last], [least, most])| {
                proof.signs.is_not_negative(&(least - first))
                    && proof.signs.is_not_negative(&(last - most))
            })
        };
        written.iter().zip(wanted).all(|(a, b)| holds(&a.value, &b.value)) && own.is_empty()
    }
}

impl<'t> Proof<'t> {
    /// The loops around a touch have passes, or else it would not happen.
    fn new(trace: &'t Trace<'t>, touches: [&Touch; 2], during: &'t Range<LoopId>) -> Self {
        let around = touches.into_iter().flat_map(|touch| trace.around(touch.inside));
        let length = |id: LoopId| {
            let source = &trace.atoms[trace.loops[id].counter.as_ref()?.atom.0];
            Some(source.most.clone()? - source.least.clone()?)
        };
        let lengths = BTreeSet::from_iter(around.filter_map(length));
        let signs = Signs(lengths.into_iter().filter(|it| trace.is_fixed(it, during)).collect());
        Self { trace, during, signs }
    }

    fn varying(&self, value: &Value) -> impl Iterator<Item = Atom> {
        value.atoms().filter(|&atom| self.trace.varies(atom, self.during))
    }

    /// The least and the most that a value can be, in terms of `kept` and of what is fixed.
    fn range(&self, value: &Value, kept: Option<Atom>) -> Option<[Value; 2]> {
        Some([-self.most(-value.clone(), kept)?, self.most(value.clone(), kept)?])
    }

    fn most(&self, value: Value, kept: Option<Atom>) -> Option<Value> {
        // The bounds of an atom name only earlier ones.
        let Some(atom) = self.varying(&value).filter(|it| Some(*it) != kept).max() else {
            return Some(value);
        };
        let (source, (factor, rest)) = (&self.trace.atoms[atom.0], value.divided(&atom.into()));
        let end = match self.signs.is_not_negative(&factor) {
            true => source.most.clone()?,
            false => {
                source.least.clone().filter(|_| self.signs.is_not_negative(&-factor.clone()))?
            }
        };
        self.most(Some(factor * end + rest).filter(Value::is_small)?, kept)
    }

    /// Whether two subscripts differ, unless the `counters` are equal. Those move by a step.
    fn separates(&self, pair: [&Value; 2], counters: Option<([Atom; 2], i128)>) -> bool {
        if pair[0].constant().zip(pair[1].constant()).is_some_and(|(one, other)| one != other) {
            return true;
        }
        if counters.is_some_and(|(counters, step)| self.follow(pair, counters, step)) {
            return true;
        }
        let ranges = self.range(pair[0], None).zip(self.range(pair[1], None));
        if let Some(([least, most], [other_least, other_most])) = ranges
            && [other_least - most, least - other_most].iter().any(|it| self.signs.is_positive(it))
        {
            return true;
        }
        // In `k * n + i`, the rest beside the multiples of `n` is a subscript of its own.
        let terms = pair.into_iter().flat_map(Value::terms);
        let factor = |term: Value| Some(term.divided(&self.varying(&term).next()?.into()).0);
        let is_row = |it: &Value| {
            self.varying(it).next().is_none() && it.constant().is_none_or(|length| length > 1)
        };
        BTreeSet::from_iter(terms.filter_map(factor).filter(is_row)).iter().any(|row| {
            // A fixed multiple may belong to either side, as in `n - 1 - i`.
            let split = |value: &Value, is_whole: bool| {
                let is_multiple = |term: &Value| {
                    term.divided(row).1 == Value::default()
                        && (is_whole || self.varying(term).next().is_some())
                };
                value.terms().filter(|it| !is_multiple(it)).fold(Value::default(), |a, b| a + b)
            };
            [true, false].into_iter().any(|is_whole| {
                let rests = pair.map(|value| split(value, is_whole));
                self.lie_within(&rests, row) && self.separates([&rests[0], &rests[1]], counters)
            })
        })
    }

    /// Whether two values differ by less than `distance`.
    fn lie_within(&self, [one, other]: &[Value; 2], distance: &Value) -> bool {
        let ranges = self.range(one, None).zip(self.range(other, None));
        ranges.is_some_and(|([least, most], [other_least, other_most])| {
            let gaps = [most - other_least, other_most - least];
            gaps.into_iter().all(|gap| self.signs.is_positive(&(distance.clone() - gap)))
        })
    }

    /// Whether both subscripts move with their counters, further than anything else moves them.
    fn follow(&self, pair: [&Value; 2], counters: [Atom; 2], step: i128) -> bool {
        let ends = |at: usize| {
            let ends = self.range(pair[at], Some(counters[at]))?;
            Some(ends.map(|end| end.divided(&counters[at].into())))
        };
        let (Some([least, most]), Some([other_least, other_most])) = (ends(0), ends(1)) else {
            return false;
        };
        let factor = &least.0;
        if self.varying(factor).next().is_some()
            || [&most, &other_least, &other_most].iter().any(|end| end.0 != *factor)
        {
            return false;
        }
        let distance = factor.clone() * step.into();
        let is_exact = least.1 == most.1 && other_least.1 == other_most.1;
        let gaps = [most.1 - other_least.1, other_most.1 - least.1];
        let is_between = gaps[0].constant().zip(distance.constant()).filter(|_| is_exact);
        if is_between.is_some_and(|(gap, by)| gap.checked_rem(by).is_some_and(|it| it != 0)) {
            return true;
        }
        [distance.clone(), -distance].into_iter().any(|distance| {
            self.signs.is_positive(&distance)
                && gaps.iter().all(|gap| self.signs.is_positive(&(distance.clone() - gap.clone())))
        })
    }
}
