//! The most that a variable and its components may have allocated.

use std::collections::BTreeMap;

use rex_ir::plan::Size;
use rex_ir::{Expr, ExprKind, Indirection, Span, SymbolId, Type, Unit};

use super::range::Range;
use super::scope::{self, Axis};

/// `rex::Block` has a header, and rounds its size up. `rex::TeamRoom` adds a header of its own.
const BLOCK_BYTES: i64 = 48;

/// A variable, and the fields that lead to a part of it. All the elements of an array count as one.
pub type Route = (SymbolId, Vec<usize>);

#[derive(Clone, Default, PartialEq)]
pub struct Allocated {
    /// Its own bounds, if it is allocatable and may be allocated. A length is one more dimension.
    pub axes: Option<Vec<Axis>>,
    /// Those of each element.
    pub fields: BTreeMap<usize, Allocated>,
    /// The last statement for it was `deallocate`.
    pub is_freed: bool,
    /// An allocation may follow one of another size, and not fit the hole that it leaves.
    pub leaves_holes: bool,
    /// The statement that gave it its bounds last, and what that called it.
    pub origin: (Span, String),
}

impl Allocated {
    fn part(&self, fields: &[usize]) -> Option<&Self> {
        fields.iter().try_fold(self, |part, field| part.fields.get(field))
    }

    fn part_mut(&mut self, fields: &[usize]) -> &mut Self {
        fields.iter().fold(self, |part, field| part.fields.entry(*field).or_default())
    }

    /// What one of its elements has.
    pub fn element(self) -> Self {
        Self { axes: None, ..self }
    }

    /// It may have the other's allocations as well.
    pub fn join(&mut self, other: Self) {
        if let Some(theirs) = other.axes {
            let is_replaced = self.axes.is_some() && !std::mem::take(&mut self.is_freed);
            let ours = self.axes.take().unwrap_or_else(|| theirs.clone());
            let axes = Vec::from_iter(ours.into_iter().zip(theirs).map(|(a, b)| a.union(b)));
            self.leaves_holes |=
                is_replaced && axes.iter().any(|it| it.extent.low != it.extent.high);
            (self.axes, self.origin) = (Some(axes), other.origin);
        }
        for (field, inner) in other.fields {
            self.fields.entry(field).or_default().join(inner);
        }
    }

    fn widen(&mut self, before: &Self, ty: &Type, unit: &Unit, found: &mut Vec<(Span, String)>) {
        if let Some((now, before)) = self.axes.as_mut().zip(before.axes.as_ref()) {
            for (axis, before) in now.iter_mut().zip(before) {
                if !axis.extent.may_exceed(&before.extent) {
                    *axis = before.clone();
                    continue;
                }
                axis.extent = before.extent.clone().union(likely_count(ty, unit).into());
                found.extend((!is_text(ty)).then(|| self.origin.clone()));
            }
        }
        let fields = ty.record().map_or(&[][..], |record| &unit[record].fields);
        for (index, inner) in &mut self.fields {
            if let Some((before, field)) = before.fields.get(index).zip(fields.get(*index)) {
                inner.widen(before, &field.ty, unit, found);
            }
        }
    }

    /// With those of its components, for `count` elements if it is not allocatable.
    pub fn bytes(&self, ty: &Type, count: Range, unit: &Unit) -> Range {
        let count = self.axes.clone().map_or(count, scope::count);
        let fields = ty.record().map_or(&[][..], |record| &unit[record].fields);
        let each = self.fields.iter().filter_map(|(index, inner)| {
            let field = fields.get(*index)?;
            let is_direct = field.indirection == Indirection::Direct;
            let count = field.ty.as_array().map_or(Some(1), |it| it.count()).filter(|_| is_direct);
            Some(inner.bytes(&field.ty, (count.unwrap_or(0) as i64).into(), unit))
        });
        let blocks = if self.axes.is_some() { 1 + i64::from(self.leaves_holes) } else { 0 };
        let own = match blocks {
            0 => 0.into(),
            _ => {
                (count.clone() * element_bytes(ty, unit).into() + BLOCK_BYTES.into())
                    * blocks.into()
            }
        };
        each.reduce(|sum, more| sum + more).map_or(own.clone(), |each| own + count * each)
    }

    /// Gives the extents that the host cannot tell a likely size, and says whether there are any.
    pub fn guess(axes: &mut [Axis], ty: &Type, unit: &Unit) -> bool {
        let unknown = Vec::from_iter(axes.iter_mut().filter(|it| it.extent.high.is_none()));
        let (is_guess, mut extent) = (!unknown.is_empty(), likely_count(ty, unit));
        for axis in unknown {
            axis.extent.high = Some(Size::Constant(std::mem::replace(&mut extent, 1)));
            if axis.lower.low.is_none() || axis.lower.high.is_none() {
                axis.lower = 1.into();
            }
        }
        is_guess
    }
}

/// What the variables of one function have allocated. One that is not here is mapped.
#[derive(Clone, Default, PartialEq)]
pub struct Allocations {
    pub variables: BTreeMap<SymbolId, Allocated>,
    /// What each associate name stands for.
    pub aliases: BTreeMap<SymbolId, Route>,
}

impl Allocations {
    /// `None` if a pointer is on the way.
    pub fn route(&self, designator: &Expr, unit: &Unit) -> Option<Route> {
        match &designator.kind {
            _ if unit.indirection(designator) == Indirection::Pointer => None,
            ExprKind::Variable(id) => {
                Some(self.aliases.get(id).cloned().unwrap_or((*id, Vec::new())))
            }
            ExprKind::Index { base, .. } => self.route(base, unit),
            ExprKind::Member { base, field } => {
                let (root, fields) = self.route(base, unit)?;
                Some((root, [fields, vec![*field]].concat()))
            }
            _ => None,
        }
    }

    pub fn of(&self, designator: &Expr, unit: &Unit) -> Option<Allocated> {
        let (root, fields) = self.route(designator, unit)?;
        Some(self.variables.get(&root)?.part(&fields).cloned().unwrap_or_default())
    }

    pub fn axes(&self, (root, fields): &Route) -> Option<Vec<Axis>> {
        self.variables.get(root)?.part(fields)?.axes.clone()
    }

    /// `None` for a mapped one.
    pub fn of_mut(&mut self, designator: &Expr, unit: &Unit) -> Option<&mut Allocated> {
        let (root, fields) = self.route(designator, unit)?;
        Some(self.variables.get_mut(&root)?.part_mut(&fields))
    }

    /// Guesses the sizes that have grown since `before`, and says where they were allocated.
    pub fn widen(&mut self, before: &Self, unit: &Unit) -> Vec<(Span, String)> {
        let mut found = Vec::new();
        for (id, now) in &mut self.variables {
            let Some(before) = before.variables.get(id) else { continue };
            now.widen(before, &unit[*id].ty, unit, &mut found);
        }
        found
    }
}

/// That of one character, for a length that is not a constant.
fn element_bytes(ty: &Type, unit: &Unit) -> i64 {
    ty.element().size(&unit.records).and_then(|it| it.try_into().ok()).unwrap_or(1)
}

/// Text is short, so it gets no warning.
pub fn is_text(ty: &Type) -> bool {
    matches!(ty, Type::Character { .. })
}

/// For an array whose size the host cannot tell.
fn likely_count(ty: &Type, unit: &Unit) -> i64 {
    match () {
        () if is_text(ty) => 256,
        () if unit.owns_allocations(ty) => 4,
        () => (super::walk::UNKNOWN_BYTES / element_bytes(ty, unit).max(1)).max(1),
    }
}

/// The component of an object, or of one of its elements.
pub fn member(object: &Expr, index: usize, unit: &Unit) -> Option<Expr> {
    let ty = unit.field(object, index)?.ty.clone();
    let mut base = object.clone();
    if base.ty.rank() > 0 {
        let kind = ExprKind::Index { base: Box::new(base), subscripts: Vec::new() };
        base = Expr::new(kind, object.ty.element().clone(), object.span);
    }
    Some(Expr::new(ExprKind::Member { base: Box::new(base), field: index }, ty, object.span))
}
