//! The elements of arrays of records that a kernel may reach, where the host can name them all.
//!
//! A component counts as one array in all its records, so an associate name needs no following.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_ir::plan::{Kernel, Passing, Pick, Term};
use rex_ir::{
    BinaryOp, Expr, ExprKind, Field, Indirection, Linkage, RecordId, Storage, SymbolId, Type, Unit,
    Work,
};

use super::reach::{Key, key, with_inner};
use super::{Analysis, Uses, Walk};

/// With more, the calls that name them would swamp the host file.
const MOST_PICKS: usize = 32;
/// How many operations and saved values deep a subscript may be.
const DEEPEST: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Array {
    Variable(SymbolId),
    Field(Key),
}

/// What the walk notes of a region's own code.
#[derive(Default)]
pub struct Subscripts {
    /// Each use of an array, with the subscripts of its element, or with none.
    pub(super) uses: HashMap<Array, Vec<Vec<Expr>>>,
    /// The first values of the integers that it declares.
    pub(super) saved: BTreeMap<SymbolId, Expr>,
    /// The variables that may get another value, or stand for a copy with one.
    pub(super) varied: BTreeSet<SymbolId>,
    /// The records that it gets to by a way that no map follows.
    pub(super) followed: BTreeSet<RecordId>,
    /// It may get to any.
    pub(super) is_lost: bool,
}

/// The same, with all that its procedures do.
pub struct Picks {
    subscripts: Subscripts,
    /// The fields that it may use other than by the subscripts that were seen.
    unseen: HashSet<Key>,
    /// The addresses in the records that are [`Subscripts::followed`].
    strays: HashSet<Key>,
}

impl Picks {
    pub fn of(region: &Work, analysis: &Analysis) -> Option<Self> {
        let unit = analysis.unit;
        let is_candidate = |field: &Field| unit.holds_addresses(&field.ty) || is_stored(field);
        if !analysis.options.optimize
            || !unit.records.iter().flat_map(|it| &it.fields).any(is_candidate)
        {
            return None;
        }
        let (Uses { calls, fields, .. }, mut subscripts) = Walk::picking(analysis, region);
        let field = |&(record, index): &(RecordId, usize)| unit[record].fields.get(index);
        let mut unseen: HashSet<_> = with_inner(fields.whole, unit).into_iter().map(key).collect();
        for &callee in &calls {
            let (own, uses) = (&unit[callee], analysis.procedure(callee));
            subscripts.is_lost |= own.linkage == Linkage::Imported;
            unseen.extend(uses.fields.named.iter().filter_map(field).map(key));
            for &id in uses.variables.keys().filter(|id| !own.arguments.contains(id)) {
                subscripts.followed.extend(record(&unit[id].ty));
            }
        }
        let pointers = fields.named.iter().filter_map(field);
        let pointers = pointers.filter(|it| it.indirection == Indirection::Pointer);
        subscripts.followed.extend(pointers.filter_map(|it| record(&it.ty)));
        let strays = addresses_in(subscripts.followed.clone(), unit).collect();
        (!subscripts.is_lost).then_some(Self { subscripts, unseen, strays })
    }

    /// None if the kernel may reach any element.
    pub fn of_variable(&self, id: SymbolId, kernel: &Kernel, unit: &Unit) -> Vec<Pick> {
        let ty = &unit[id].ty;
        let found = self.find(&Array::Variable(id), ty, ty.rank() == 0, kernel, unit);
        found.unwrap_or_default()
    }

    pub fn of_field(&self, field: &Field, kernel: &Kernel, unit: &Unit) -> Vec<Pick> {
        let is_flat = field.indirection == Indirection::Direct;
        let found = self.find(&Array::Field(key(field)), &field.ty, is_flat, kernel, unit);
        found.filter(|_| !self.unseen.contains(&key(field))).unwrap_or_default()
    }

    fn find(
        &self,
        array: &Array,
        ty: &Type,
        is_flat: bool,
        kernel: &Kernel,
        unit: &Unit,
    ) -> Option<Vec<Pick>> {
        let uses = self.subscripts.uses.get(array)?;
        if addresses_in([record(ty)?].into(), unit).any(|it| self.strays.contains(&it)) {
            return None;
        }
        let (shape, mut picks) = (shape(ty), Vec::new());
        for subscripts in uses {
            let terms = subscripts.iter().map(|it| self.term(it, DEEPEST, kernel, unit));
            let terms = terms.collect::<Option<Pick>>().filter(|it| it.len() == shape.len())?;
            let pick = if is_flat { vec![flattened(terms, &shape, ty)?] } else { terms };
            if !picks.contains(&pick) {
                picks.push(pick);
            }
            if picks.len() > MOST_PICKS {
                return None;
            }
        }
        Some(picks)
    }

    /// Where narrow unsigned arithmetic wraps, the term is beyond the 32 bits that the runtime trusts.
    fn term(&self, expr: &Expr, depth: usize, kernel: &Kernel, unit: &Unit) -> Option<Term> {
        let depth = depth.checked_sub(1).filter(|_| matches!(expr.ty, Type::Integer { .. }))?;
        let inner = |inner: &Expr| {
            self.term(inner, depth, kernel, unit).filter(|_| holds_all(&expr.ty, inner))
        };
        match &expr.kind {
            ExprKind::Integer(value) => i32::try_from(*value).ok().map(Term::Constant),
            ExprKind::Parentheses(value) | ExprKind::Convert(value) => inner(value),
            ExprKind::Text(fragment) => {
                inner(fragment.model.as_ref().filter(|it| it.steps.is_empty())?.value.as_ref()?)
            }
            ExprKind::Binary(operator, left, right) => {
                Term::binary(*operator, inner(left)?, inner(right)?)
            }
            ExprKind::Variable(id) if self.subscripts.varied.contains(id) => None,
            ExprKind::Variable(id) => match (&unit[*id].storage, self.subscripts.saved.get(id)) {
                (Storage::Constant(value), _) => inner(value),
                (Storage::Global(_), _) => None,
                (_, Some(value)) => inner(value),
                _ => (kernel.capture(*id))
                    .filter(|it| it.passing == Passing::Value && it.unmodified)
                    .filter(|_| unit.is_plain_scalar(*id))
                    .map(|_| Term::Variable(*id)),
            },
            _ => None,
        }
    }
}

/// Whether an integer keeps its value in a type, or at least its low 64 bits.
fn holds_all(ty: &Type, value: &Expr) -> bool {
    match (ty, &value.ty) {
        _ if value.as_integer().is_some_and(|it| (0..128).contains(&it)) => true,
        (Type::Integer { bytes: 8.., .. }, Type::Integer { .. }) => true,
        (Type::Integer { bytes: to, signed: true }, Type::Integer { bytes, .. }) if bytes < to => {
            true
        }
        _ => *ty == value.ty,
    }
}

/// The lower bound and the extent of each dimension, in the order of the subscripts.
fn shape(ty: &Type) -> Vec<(Option<i64>, Option<u64>)> {
    match ty {
        Type::Vector { element, length } => [vec![(Some(0), *length)], shape(element)].concat(),
        Type::Array(array) => {
            array.dimensions.iter().map(|it| (it.lower.constant(), it.extent())).collect()
        }
        _ => Vec::new(),
    }
}

/// The number of an element among them all.
fn flattened(terms: Pick, shape: &[(Option<i64>, Option<u64>)], ty: &Type) -> Option<Term> {
    let mut outermost_first = Vec::from_iter(terms.into_iter().zip(shape));
    if ty.rank() > 0 {
        outermost_first.reverse();
    }
    let mut sum = None;
    for (term, &(lower, extent)) in outermost_first {
        let lower = Term::Constant(lower?.try_into().ok()?);
        let own = Term::binary(BinaryOp::Subtract, term, lower)?;
        sum = Some(match sum {
            None => own,
            Some(outer) => {
                let extent = Term::Constant(extent?.try_into().ok()?);
                Term::binary(BinaryOp::Add, Term::binary(BinaryOp::Multiply, outer, extent)?, own)?
            }
        });
    }
    sum
}

pub(super) fn record(ty: &Type) -> Option<RecordId> {
    match ty.element() {
        Type::Record(record) => Some(*record),
        Type::Pointer(target) => record(target),
        _ => None,
    }
}

fn is_stored(field: &Field) -> bool {
    field.indirection != Indirection::Direct || matches!(field.ty.element(), Type::Pointer(_))
}

/// The pointers and descriptors in some records, at any depth.
fn addresses_in(records: BTreeSet<RecordId>, unit: &Unit) -> impl Iterator<Item = Key> {
    with_inner(records, unit).into_iter().filter(|it| is_stored(it)).map(key)
}
