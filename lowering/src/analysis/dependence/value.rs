//! Integer values as polynomials, and what can be proved of their signs.

use std::ops::{Add, Mul, Neg, Sub};

use smallvec::{SmallVec, smallvec};

/// A value that is not taken apart: a loop's counter, a variable from outside, or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Atom(pub usize);

/// A sorted product of atoms, with its factor.
type Term = (SmallVec<[Atom; 2]>, i128);

/// Its terms, in the order of their products. No factor is zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(SmallVec<[Term; 1]>);

impl From<i128> for Value {
    fn from(constant: i128) -> Self {
        Self::from_iter([(SmallVec::new(), constant)])
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self::from_iter([(smallvec![atom], 1)])
    }
}

impl FromIterator<Term> for Value {
    fn from_iter<T: IntoIterator<Item = Term>>(terms: T) -> Self {
        terms.into_iter().fold(Self::default(), Self::plus)
    }
}

impl Value {
    fn plus(mut self, (product, factor): Term) -> Self {
        match self.0.binary_search_by(|it| it.0.cmp(&product)) {
            _ if factor == 0 => {}
            Err(at) => self.0.insert(at, (product, factor)),
            Ok(at) => match self.0[at].1.saturating_add(factor) {
                0 => drop(self.0.remove(at)),
                sum => self.0[at].1 = sum,
            },
        }
        self
    }

    pub fn constant(&self) -> Option<i128> {
        match &self.0[..] {
            [] => Some(0),
            [(product, factor)] if product.is_empty() => Some(*factor),
            _ => None,
        }
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.iter().flat_map(|it| &it.0).copied()
    }

    pub fn terms(&self) -> impl Iterator<Item = Value> {
        self.0.iter().map(|term| Self::from_iter([term.clone()]))
    }

    /// Each product of atoms, with its factor.
    pub fn products(&self) -> impl Iterator<Item = (&[Atom], i128)> {
        self.0.iter().map(|(atoms, factor)| (&atoms[..], *factor))
    }

    /// Whether the proofs can work on it quickly, and with no overflow.
    pub fn is_small(&self) -> bool {
        let is_small =
            |(product, factor): &Term| product.len() <= 4 && factor.unsigned_abs() < 1 << 40;
        self.0.len() <= 16 && self.0.iter().all(is_small)
    }

    /// `(q, r)` for which it is `q * divisor + r`, where `divisor` is one term, and divides no term of `r`.
    pub fn divided(&self, divisor: &Value) -> (Value, Value) {
        let [(by, size)] = &divisor.0[..] else { return (Value::default(), self.clone()) };
        let divide = |(product, factor): &Term| {
            let mut left = product.clone();
            for atom in by {
                left.remove(left.iter().position(|it| it == atom)?);
            }
            (*size == 1 || factor.checked_rem(*size)? == 0)
                .then(|| (left, if *size == 1 { *factor } else { factor / size }))
        };
        let (mut quotient, mut rest) = (Value::default(), Value::default());
        for term in &self.0 {
            match divide(term) {
                Some(part) => quotient = quotient.plus(part),
                None => rest.0.push(term.clone()),
            }
        }
        (quotient, rest)
    }

    pub fn replaced(&self, atom: Atom, by: &Value) -> Value {
        let (factor, rest) = self.divided(&atom.into());
        match factor.0.is_empty() {
            true => rest,
            false => factor.replaced(atom, by) * by.clone() + rest,
        }
    }
}

impl Add for Value {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        other.0.into_iter().fold(self, Self::plus)
    }
}

impl Neg for Value {
    type Output = Self;

    fn neg(mut self) -> Self {
        self.0.iter_mut().for_each(|(_, factor)| *factor = factor.saturating_neg());
        self
    }
}

impl Sub for Value {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(-other)
    }
}

impl Mul for Value {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let times = |(ours, factor): &Term, (theirs, by): &Term| -> Term {
            let mut product = ours.clone();
            product.extend_from_slice(theirs);
            product.sort_unstable();
            (product, factor.saturating_mul(*by))
        };
        self.0.iter().flat_map(|ours| other.0.iter().map(move |it| times(ours, it))).collect()
    }
}

/// Values that are known not to be negative.
#[derive(Default)]
pub struct Signs(pub Vec<Value>);

impl Signs {
    pub fn is_positive(&self, value: &Value) -> bool {
        self.is_not_negative(&(value.clone() - 1.into()))
    }

    pub fn is_not_negative(&self, value: &Value) -> bool {
        if value.constant().is_some_and(|it| it >= 0) {
            return true;
        }
        let mut rests = self.0.iter().map(|known| value.clone() - known.clone());
        self.has_no_negative_term(value) || rests.any(|rest| self.has_no_negative_term(&rest))
    }

    /// Counts each atom from its least value, so that none is negative.
    fn has_no_negative_term(&self, value: &Value) -> bool {
        let mut atoms = SmallVec::<[Atom; 4]>::from_iter(value.atoms());
        atoms.sort();
        atoms.dedup();
        let shift = |value: Value, atom: Atom| {
            let least = |known: &Value| {
                let is_about = known.atoms().eq([atom]);
                is_about.then(|| (Value::from(atom) - known.clone()).constant()).flatten()
            };
            let least = self.0.iter().filter_map(least).max()?;
            Some(value.replaced(atom, &(Value::from(atom) + least.into())))
        };
        let shifted = atoms.into_iter().try_fold(value.clone(), shift);
        shifted.is_some_and(|it| it.0.iter().all(|(_, factor)| *factor > 0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_follow_from_least_values() {
        let [n, m, k] = [0, 1, 2].map(|it| Value::from(Atom(it)));
        let signs = Signs(vec![n.clone() - 1.into(), m.clone() - 2.into()]);
        assert!(signs.is_positive(&(n.clone() * m.clone() - n.clone())));
        assert!(!signs.is_positive(&(n.clone() * m.clone() - m.clone())));
        assert!(!signs.is_not_negative(&(n - m)));
        assert!(!signs.is_not_negative(&k));
    }

    #[test]
    fn a_division_leaves_the_terms_that_it_does_not_divide() {
        let [n, i] = [0, 1].map(|it| Value::from(Atom(it)));
        let twice = n.clone() * 2.into();
        let value = twice.clone() * i.clone() + n.clone() + 4.into();
        assert_eq!(value.divided(&twice), (i, n + 4.into()));
    }
}
