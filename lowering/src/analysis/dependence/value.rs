//! Integer values as polynomials, and what can be proved of their signs.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Neg, Sub};

/// A value that is not taken apart: a loop's counter, a variable from outside, or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Atom(pub usize);

/// Each sorted product of atoms, with its factor, which is not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Value(BTreeMap<Vec<Atom>, i128>);

impl From<i128> for Value {
    fn from(constant: i128) -> Self {
        Self::from_iter([(Vec::new(), constant)])
    }
}

impl From<Atom> for Value {
    fn from(atom: Atom) -> Self {
        Self::from_iter([(vec![atom], 1)])
    }
}

impl FromIterator<(Vec<Atom>, i128)> for Value {
    fn from_iter<T: IntoIterator<Item = (Vec<Atom>, i128)>>(terms: T) -> Self {
        let mut sum = BTreeMap::new();
        for (mut product, factor) in terms {
            product.sort();
            let known: &mut i128 = sum.entry(product).or_default();
            *known = known.saturating_add(factor);
        }
        sum.retain(|_, factor| *factor != 0);
        Self(sum)
    }
}

impl Value {
    pub fn constant(&self) -> Option<i128> {
        self.atoms().next().is_none().then(|| self.0.values().sum())
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.0.keys().flatten().copied()
    }

    pub fn terms(&self) -> impl Iterator<Item = Value> {
        self.0.clone().into_iter().map(|term| Self::from_iter([term]))
    }

    /// Each product of atoms, with its factor.
    pub fn products(&self) -> impl Iterator<Item = (&[Atom], i128)> {
        self.0.iter().map(|(atoms, factor)| (&atoms[..], *factor))
    }

    /// Whether the proofs can work on it quickly, and with no overflow.
    pub fn is_small(&self) -> bool {
        let is_small = |(product, factor): (&Vec<Atom>, &i128)| {
            product.len() <= 4 && factor.unsigned_abs() < 1 << 40
        };
        self.0.len() <= 16 && self.0.iter().all(is_small)
    }

    /// `(q, r)` for which it is `q * divisor + r`, where `divisor` is one term, and divides no term of `r`.
    pub fn divided(&self, divisor: &Value) -> (Value, Value) {
        let Some((by, size)) = divisor.0.first_key_value().filter(|_| divisor.0.len() == 1) else {
            return (Value::default(), self.clone());
        };
        let quotient = |(product, factor): (&Vec<Atom>, &i128)| {
            let mut left = product.clone();
            for atom in by {
                left.remove(left.iter().position(|it| it == atom)?);
            }
            (factor.checked_rem(*size)? == 0).then(|| (left, factor / size))
        };
        let quotient: Value = self.0.iter().filter_map(quotient).collect();
        (quotient.clone(), self.clone() - quotient * divisor.clone())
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
        self.0.into_iter().chain(other.0).collect()
    }
}

impl Neg for Value {
    type Output = Self;

    fn neg(self) -> Self {
        self * Value::from(-1)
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
        let products = self.0.iter().flat_map(|(ours, factor)| {
            let times = |(theirs, by): (&Vec<Atom>, &i128)| {
                ([&ours[..], theirs].concat(), factor.saturating_mul(*by))
            };
            other.0.iter().map(times)
        });
        products.collect()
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
        let mut rests = self.0.iter().map(|known| value.clone() - known.clone());
        self.has_no_negative_term(value) || rests.any(|rest| self.has_no_negative_term(&rest))
    }

    /// Counts each atom from its least value, so that none is negative.
    fn has_no_negative_term(&self, value: &Value) -> bool {
        let mut atoms = Vec::from_iter(value.atoms());
        atoms.sort();
        atoms.dedup();
        let shift = |value: Value, atom: Atom| {
            let least = |known: &Value| (Value::from(atom) - known.clone()).constant();
            let least = self.0.iter().filter_map(least).max()?;
            Some(value.replaced(atom, &(Value::from(atom) + least.into())))
        };
        let shifted = atoms.into_iter().try_fold(value.clone(), shift);
        shifted.is_some_and(|it| it.0.values().all(|factor| *factor > 0))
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
