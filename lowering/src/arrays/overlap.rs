//! Whether storing one designator changes what another reads.

use std::cmp::Ordering;

use rex_ir::{Expr, ExprKind, Indirection, IntrinsicClass, Storage, Subscript, SymbolId, Type};

use super::Scalarizer;
use super::build::{any_part, is_designator, mentions};
use super::linear::Linear;
use super::shape::Run;

/// A designator that an expression reads.
pub struct Read<'e> {
    pub designator: &'e Expr,
    /// Each element of the result needs only the element at the same position.
    elementwise: bool,
}

pub struct Order<'e> {
    /// `Less` for an axis whose loop must run backwards, and `Equal` where either way will do.
    pub axes: Vec<Ordering>,
    /// The order is wrong if any of these shares storage with the target.
    pub unless: Vec<&'e Expr>,
}

enum Overlap {
    None,
    /// Along each axis, the read is of a later, the same or an earlier element of the target.
    Shifted(Vec<Ordering>),
    /// It is through another name or pointer, which may lead to the same storage.
    Aliased,
    Unknown,
}

/// One step from a variable to a part of it.
enum Part {
    Field { index: usize, is_pointer: bool },
    Slice(Slice),
}

enum Slice {
    At(Linear),
    Along(Run),
    Vector(Box<Expr>),
}

impl Slice {
    /// The least and greatest index.
    fn span(&self) -> Option<(&Linear, &Linear)> {
        match self {
            Slice::At(index) => Some((index, index)),
            Slice::Along(run) if run.step.constant()? > 0 => Some((&run.first, &run.last)),
            Slice::Along(run) => Some((&run.last, &run.first)),
            Slice::Vector(_) => None,
        }
    }

    fn is_apart_from(&self, other: &Slice) -> bool {
        let above = |low: &Linear, high: &Linear| (low.clone() - high.clone()).constant() > Some(0);
        let interleaved = match (self, other) {
            (Slice::Along(one), Slice::Along(two)) if one.step.equals(&two.step) => {
                let gap = (one.first.clone() - two.first.clone()).constant();
                gap.zip(one.step.constant())
                    .is_some_and(|(gap, step)| gap.checked_rem(step).is_some_and(|rest| rest != 0))
            }
            _ => false,
        };
        interleaved
            || self
                .span()
                .zip(other.span())
                .is_some_and(|(one, two)| above(one.0, two.1) || above(two.0, one.1))
    }

    fn mentions(&self, symbols: &[SymbolId]) -> bool {
        let any = |values: &[&Linear]| values.iter().any(|each| mentions(&each.to_expr(), symbols));
        match self {
            Slice::At(index) => any(&[index]),
            Slice::Along(run) => any(&[&run.first, &run.last, &run.step]),
            Slice::Vector(vector) => mentions(vector, symbols),
        }
    }
}

/// How many of the first parts lead to the last pointer component.
fn pointer_depth(parts: &[Part]) -> usize {
    let is_pointer = |part: &Part| matches!(part, Part::Field { is_pointer: true, .. });
    parts.iter().rposition(is_pointer).map_or(0, |at| at + 1)
}

/// Whether two parts are certainly the same field or element.
fn coincide(pair: (&Part, &Part)) -> bool {
    match pair {
        (Part::Field { index: one, .. }, Part::Field { index: two, .. }) => one == two,
        (Part::Slice(Slice::At(one)), Part::Slice(Slice::At(two))) => one.equals(two),
        _ => false,
    }
}

/// Whether two parts have nothing in common, whatever values the `varying` symbols have in each.
fn differ(pair: (&Part, &Part), varying: &[SymbolId]) -> bool {
    match pair {
        (Part::Field { index: one, .. }, Part::Field { index: two, .. }) => one != two,
        (Part::Slice(one), Part::Slice(two)) => {
            !one.mentions(varying) && !two.mentions(varying) && one.is_apart_from(two)
        }
        _ => false,
    }
}

impl Scalarizer<'_> {
    pub(super) fn reads<'e>(&self, expr: &'e Expr) -> Vec<Read<'e>> {
        let mut reads = Vec::new();
        self.add_reads(expr, true, &mut reads);
        reads
    }

    /// What the subscripts of a designator read.
    pub(super) fn subscript_reads<'e>(&self, designator: &'e Expr) -> Vec<Read<'e>> {
        self.reads(designator).split_off(1)
    }

    fn add_reads<'e>(&self, expr: &'e Expr, elementwise: bool, reads: &mut Vec<Read<'e>>) {
        if is_designator(expr) {
            reads.push(Read { designator: expr, elementwise });
            let mut part = expr;
            while let Some((base, subscripts)) =
                part.operands().split_first().filter(|_| is_designator(part))
            {
                subscripts.iter().for_each(|each| self.add_reads(each, false, reads));
                part = base;
            }
            return;
        }
        let class = match &expr.kind {
            ExprKind::Intrinsic { intrinsic, .. } => intrinsic.class(),
            _ => IntrinsicClass::Elemental,
        };
        let operands = expr.operands().into_iter().zip(self.elemental_places(expr));
        for (at, (operand, elemental)) in operands.enumerate() {
            if class == IntrinsicClass::Inquiry && at == 0 && is_designator(operand) {
                reads.extend(self.subscript_reads(operand));
            } else {
                self.add_reads(
                    operand,
                    elementwise && elemental && class == IntrinsicClass::Elemental,
                    reads,
                );
            }
        }
    }

    fn parts(&self, designator: &Expr) -> Vec<Part> {
        let mut parts = self.named_parts(designator);
        let rank = self.declared_array(designator).map_or(0, |array| array.dimensions.len());
        parts.extend(
            (0..rank).map(|at| Part::Slice(Slice::Along(self.declared_run(designator, at)))),
        );
        parts
    }

    /// The same, without the slices that a whole array implies.
    fn named_parts(&self, designator: &Expr) -> Vec<Part> {
        match &designator.kind {
            ExprKind::Member { base, field } => {
                let is_pointer = self.unit.indirection(designator) == Indirection::Pointer;
                let mut parts = self.parts(base);
                parts.push(Part::Field { index: *field, is_pointer });
                parts
            }
            ExprKind::Index { base, subscripts } => {
                let slices =
                    subscripts.iter().enumerate().filter_map(|(at, subscript)| match subscript {
                        Subscript::Index(index) if index.ty.rank() == 0 => {
                            Some(Slice::At(Linear::of(index)))
                        }
                        Subscript::Index(vector) => Some(Slice::Vector(Box::new(vector.clone()))),
                        _ => self.run(base, at, subscript).map(Slice::Along),
                    });
                self.named_parts(base).into_iter().chain(slices.map(Part::Slice)).collect()
            }
            ExprKind::Substring { base, .. } => self.parts(base),
            _ => Vec::new(),
        }
    }

    /// The variable that holds a designator's data, and whether other variables may reach it.
    fn owner(&self, designator: &Expr) -> Option<(SymbolId, bool)> {
        let root = designator.root()?;
        let symbol = &self.unit[root];
        let (owner, shared) = match self.associations.get(&root) {
            Some(selector) if is_designator(selector) => self.owner(selector)?,
            _ if matches!(symbol.storage, Storage::Constant(_)) => return None,
            _ => (root, !symbol.attributes.unaliased),
        };
        Some((owner, shared || pointer_depth(&self.parts(designator)) > 0))
    }

    /// Whether any parts of two designators' variables could be the same storage.
    pub(super) fn may_alias(&self, one: &Expr, other: &Expr) -> bool {
        match self.owner(one).zip(self.owner(other)) {
            Some(((one, false), (other, false))) => one == other,
            Some(((_, one), (_, other))) => one && other,
            None => false,
        }
    }

    /// Whether freeing an allocatable could change a prepared value, or the bounds of that.
    pub(super) fn may_depend_on(&self, value: &Expr, target: &Expr) -> bool {
        let is_near = |designator: &Expr| {
            let parts = self.comparable_parts(target, designator);
            self.may_alias(target, designator)
                && !parts.is_some_and(|(a, b)| a.iter().zip(&b).any(|pair| differ(pair, &[])))
        };
        let is_inquired = |part: &Expr| match &part.kind {
            ExprKind::Intrinsic { intrinsic, .. } => {
                intrinsic.class() == IntrinsicClass::Inquiry
                    && part.operands().into_iter().any(is_near)
            }
            _ => false,
        };
        self.callee_may_read(target, value)
            || self.reads(value).iter().any(|read| is_near(read.designator))
            || any_part(value, is_inquired)
    }

    /// Whether a procedure that `expr` calls could read `target` without being given it.
    pub(super) fn callee_may_read(&self, target: &Expr, expr: &Expr) -> bool {
        self.is_in_reach(target)
            && any_part(expr, |part| matches!(part.kind, ExprKind::Call { .. }))
    }

    /// Whether a procedure could reach a variable without being given it.
    pub(super) fn is_in_reach(&self, variable: &Expr) -> bool {
        let is_global = |id: SymbolId| matches!(self.unit[id].storage, Storage::Global(_));
        self.owner(variable).is_some_and(|(owner, shared)| shared || is_global(owner))
    }

    /// The parts of two designators, if comparing them tells whether they overlap.
    fn comparable_parts(&self, one: &Expr, other: &Expr) -> Option<(Vec<Part>, Vec<Part>)> {
        let (ones, others) = (self.parts(one), self.parts(other));
        let depth = pointer_depth(&ones);
        let same_pointer =
            depth == pointer_depth(&others) && ones.iter().zip(&others).take(depth).all(coincide);
        (one.root() == other.root() && same_pointer).then_some((ones, others))
    }

    fn overlap(&self, target: &Expr, read: &Read) -> Overlap {
        // A prepared scalar is invariant, but a procedure may read the arrays in an object.
        let is_aggregate = matches!(read.designator.ty, Type::Array(_) | Type::Record(_));
        if !is_aggregate || !self.may_alias(target, read.designator) {
            return Overlap::None;
        }
        let Some((stored, loaded)) = self.comparable_parts(target, read.designator) else {
            return if read.designator.ty.rank() > 0 { Overlap::Aliased } else { Overlap::Unknown };
        };
        if stored.iter().zip(&loaded).any(|pair| differ(pair, &[])) {
            return Overlap::None;
        }
        let mut shifts = Vec::new();
        for pair in stored.iter().zip(&loaded) {
            match pair {
                (Part::Slice(Slice::Along(to)), Part::Slice(Slice::Along(from)))
                    if to.step.equals(&from.step) =>
                {
                    match ((from.first.clone() - to.first.clone()) * to.step.clone()).constant() {
                        Some(shift) => shifts.push(shift.cmp(&0)),
                        None => return Overlap::Unknown,
                    }
                }
                (Part::Field { .. }, _)
                | (Part::Slice(Slice::At(_)), Part::Slice(Slice::At(_))) => {}
                _ => return Overlap::Unknown,
            }
        }
        if read.elementwise && shifts.len() == target.ty.rank() {
            Overlap::Shifted(shifts)
        } else {
            Overlap::Unknown
        }
    }

    /// How loops can read prepared `sources` before they store `target`, if any order does that.
    pub(super) fn loop_order<'e>(&self, target: &Expr, sources: &[&'e Expr]) -> Option<Order<'e>> {
        let mut order = Order { axes: vec![Ordering::Equal; target.ty.rank()], unless: Vec::new() };
        if sources.iter().any(|source| self.callee_may_read(target, source)) {
            return None;
        }
        for read in sources.iter().flat_map(|source| self.reads(source)) {
            match self.overlap(target, &read) {
                Overlap::None => {}
                Overlap::Aliased => order.unless.push(read.designator),
                Overlap::Unknown => return None,
                Overlap::Shifted(shifts) => {
                    for (axis, shift) in order.axes.iter_mut().zip(shifts) {
                        if shift.is_ne() && *axis == shift.reverse() {
                            return None;
                        }
                        *axis = axis.then(shift);
                    }
                }
            }
        }
        Some(order)
    }

    /// Whether no iteration of a `forall` reads what another stores in `target`.
    pub(super) fn is_independent(&self, target: &Expr, read: &Read, indices: &[SymbolId]) -> bool {
        if !self.may_alias(target, read.designator) {
            return true;
        }
        let Some((stored, loaded)) = self.comparable_parts(target, read.designator) else {
            return false;
        };
        let varies = |part: &Part| matches!(part, Part::Slice(slice) if slice.mentions(indices));
        let depth = pointer_depth(&stored);
        let follows = |(at, part): (usize, &Part)| {
            !varies(part) || loaded.get(at).is_some_and(|other| coincide((part, other)))
        };
        !stored[..depth].iter().any(varies)
            && (stored.iter().zip(&loaded).any(|pair| differ(pair, indices))
                || stored.iter().enumerate().all(follows))
    }
}
