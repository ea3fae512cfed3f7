//! The elements that a region uses of a pointer's target, where the host can work them out.

use rex_ir::plan::Term;
use rex_ir::{BinaryOp, SymbolId};

use super::value::{Signs, Value};
use super::{Cause, Selector, Touch, Trace};

/// Some neighbouring elements, of which the region uses the first and the last.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub first: Term,
    pub count: Term,
    /// It uses none of them if one of these is negative.
    pub runs_if: Vec<Term>,
    /// It may use others if one of these is.
    pub holds_if: Vec<Term>,
    pub is_written: bool,
}

#[derive(Clone)]
struct Range {
    first: Value,
    last: Value,
    runs_if: Vec<Value>,
    holds_if: Vec<Value>,
    is_written: bool,
}

impl Trace<'_> {
    /// All that is used through `pointer`. The host has the values of the integers that are `known`.
    pub fn extents(
        &self,
        pointer: SymbolId,
        is_known: &dyn Fn(SymbolId) -> bool,
    ) -> Option<Vec<Extent>> {
        if self.obstacles.iter().any(|it| matches!(it.1.cause, Cause::Unfollowed | Cause::Call(_)))
        {
            return None;
        }
        let (mut sure, mut unsure) = (Vec::<Range>::new(), Vec::new());
        for touch in &self.touches {
            let [Selector::Target(address), rest @ ..] = &touch.storage.selectors[..] else {
                continue;
            };
            if self.given(address)? != pointer {
                continue;
            }
            let [Selector::Subscripts(indices), ..] = rest else { return None };
            let index = &indices.first()?.value;
            let mut range = self.range(index, touch)?;
            range.is_written &= !rest.iter().any(|it| matches!(it, Selector::Target(_)));
            // A pointer that is not null has a first element.
            let is_first = index.constant() == Some(0);
            if is_first {
                range.runs_if.clear();
            }
            if !(is_first || self.is_certain(touch)) {
                unsure.push(range);
            } else if !sure.iter_mut().any(|it| it.widen(&range)) {
                sure.push(range);
            }
        }
        // An element that is used only sometimes need not exist.
        for range in unsure {
            sure.iter_mut().find(|it| it.covers(&range))?.is_written |= range.is_written;
        }
        let term = |value: &Value| self.term(value, is_known);
        let terms = |values: &[Value]| values.iter().map(term).collect::<Option<Vec<_>>>();
        let extent = |Range { first, last, runs_if, holds_if, is_written }: Range| {
            let count = term(&(last - first.clone() + 1.into()))?;
            let (runs_if, holds_if) = (terms(&runs_if)?, terms(&holds_if)?);
            Some(Extent { first: term(&first)?, count, runs_if, holds_if, is_written })
        };
        sure.into_iter().map(extent).collect()
    }

    /// The variable from outside whose first value this is.
    fn given(&self, value: &Value) -> Option<SymbolId> {
        let atom = value.atoms().next().filter(|&it| *value == it.into())?;
        Some(self.variables[self.atoms[atom.0].start_of?].symbol)
    }

    /// Whether it is made for every value of every counter around it.
    fn is_certain(&self, touch: &Touch) -> bool {
        let all = 0..self.loops.len();
        touch.branches.is_empty()
            && self.around(touch.inside).all(|id| {
                let it = &self.loops[id];
                let step = it.counter.as_ref().and_then(|it| it.step.constant());
                matches!(step, Some(1 | -1))
                    && !it.has_jumps
                    && it.exit.is_none()
                    && self.has_fixed_bounds(id, &all)
            })
    }

    fn range(&self, index: &Value, touch: &Touch) -> Option<Range> {
        let counters = self.around(touch.inside).filter_map(|id| self.loops[id].counter.as_ref());
        let ends = counters.filter_map(|it| {
            let source = &self.atoms[it.atom.0];
            Some((it.atom, source.least.as_ref()?, source.most.as_ref()?))
        });
        let ends = Vec::from_iter(ends);
        let mut runs_if = Vec::from_iter(ends.iter().map(|it| it.2.clone() - it.1.clone()));
        runs_if.retain(|it| it.constant().is_none_or(|it| it < 0));
        let (signs, mut holds_if) = (Signs(runs_if), Vec::new());
        let mut extreme = |is_last: bool| {
            ends.iter().try_fold(index.clone(), |value, &(atom, least, most)| {
                let (factor, rest) = value.divided(&atom.into());
                let falls = signs.is_not_negative(&-factor.clone());
                if !(falls || signs.is_not_negative(&factor) || holds_if.contains(&factor)) {
                    holds_if.push(factor.clone());
                }
                let end = if is_last == falls { least } else { most };
                Some(factor * end.clone() + rest).filter(Value::is_small)
            })
        };
        let (first, last) = (extreme(false)?, extreme(true)?);
        Some(Range { first, last, runs_if: signs.0, holds_if, is_written: touch.writes })
    }

    fn term(&self, value: &Value, is_known: &dyn Fn(SymbolId) -> bool) -> Option<Term> {
        let mut terms = Vec::from_iter(value.products());
        terms.sort_by_key(|(atoms, factor)| (*factor < 0, atoms.is_empty()));
        terms.into_iter().try_fold(Term::Constant(0), |sum, (atoms, factor)| {
            let mut product = Term::Constant(i32::try_from(factor.abs()).ok()?);
            for &atom in atoms {
                let variable = self.given(&atom.into()).filter(|&it| is_known(it))?;
                product = Term::binary(BinaryOp::Multiply, Term::Variable(variable), product)?;
            }
            Term::binary(if factor < 0 { BinaryOp::Subtract } else { BinaryOp::Add }, sum, product)
        })
    }
}

impl Range {
    /// Takes in one that is used under the same conditions, if it is plain which ends are the outer.
    fn widen(&mut self, other: &Self) -> bool {
        let signs = Signs([&self.runs_if[..], &self.holds_if].concat());
        let greater = |one: &Value, other: &Value| {
            let mut orders = [(one, other), (other, one)].into_iter();
            orders
                .find(|it| signs.is_not_negative(&(it.0.clone() - it.1.clone())))
                .map(|it| it.0 == one)
        };
        let is_alike = self.runs_if == other.runs_if && self.holds_if == other.holds_if;
        let ends = greater(&other.first, &self.first).zip(greater(&self.last, &other.last));
        let Some((keeps_first, keeps_last)) = ends.filter(|_| is_alike) else { return false };
        if !keeps_first {
            self.first = other.first.clone();
        }
        if !keeps_last {
            self.last = other.last.clone();
        }
        self.is_written |= other.is_written;
        true
    }

    fn covers(&self, other: &Self) -> bool {
        let signs = Signs([&other.runs_if[..], &self.holds_if].concat());
        let margins =
            [other.first.clone() - self.first.clone(), self.last.clone() - other.last.clone()];
        let mut needed = margins.iter().chain(&self.runs_if).chain(&other.holds_if);
        needed.all(|it| signs.is_not_negative(it))
    }
}
