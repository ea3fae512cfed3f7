//! What the walk notes for [`crate::analysis::Picks`], if it is asked to.

use rex_ir::{Access, Expr, ExprKind, Fragment, Subscript, SymbolId, Type, Work};

use super::Walk;
use crate::analysis::picks::{Array, Subscripts, record};
use crate::analysis::reach::key;
use crate::analysis::{Analysis, Uses};

impl<'a> Walk<'a> {
    pub fn picking(analysis: &'a Analysis<'a>, region: &Work) -> (Uses, Subscripts) {
        let mut walk =
            Self { subscripts: Some(Subscripts::default()), ..Self::new(analysis, None) };
        walk.region(region);
        (walk.uses, walk.subscripts.unwrap_or_default())
    }

    /// Notes the arrays of records on the way to some data, with their subscripts.
    pub(super) fn pick(&mut self, expr: &Expr, access: Access) {
        self.pick_with(expr, access, true);
    }

    /// The same, where the code may go on from the element that it names to any other.
    pub(super) fn pick_any(&mut self, expr: &Expr) {
        if let ExprKind::Index { base, .. } = &expr.kind {
            self.pick_with(base, Access::Escape, true);
        }
    }

    /// The same for every array on the way.
    pub(super) fn pick_all(&mut self, expr: &Expr) {
        self.pick_with(expr, Access::Escape, false);
    }

    fn pick_with(&mut self, expr: &Expr, access: Access, stays: bool) {
        let (unit, Some(noted)) = (self.unit, &mut self.subscripts) else { return };
        let (mut part, mut indices) = (expr, Vec::new());
        loop {
            let array = match &part.kind {
                ExprKind::Variable(id) => Some(Array::Variable(*id)),
                ExprKind::Member { base, field } => record(&base.ty)
                    .and_then(|it| unit[it].fields.get(*field))
                    .map(key)
                    .map(Array::Field),
                ExprKind::Index { subscripts, .. } => {
                    let each = subscripts.iter().map(|it| match it {
                        Subscript::Index(index) => Some(index),
                        _ => None,
                    });
                    indices.splice(0..0, each);
                    None
                }
                ExprKind::Substring { .. } => None,
                _ => return,
            };
            if let Some(array) = array {
                let has_records = !matches!(part.ty, Type::Record(_))
                    && matches!(part.ty.element(), Type::Record(_));
                let is_inquiry = access == Access::None && std::ptr::eq(part, expr);
                if has_records && !is_inquiry {
                    let all = indices.iter().map(|it| it.filter(|_| stays).cloned());
                    let all = all.collect::<Option<_>>().unwrap_or_default();
                    noted.uses.entry(array).or_default().push(all);
                }
                indices.clear();
            }
            let Some(&base) = part.operands().first() else { return };
            if matches!(base.ty, Type::Pointer(_)) {
                noted.followed.extend(record(&base.ty));
                indices.clear();
            }
            part = base;
        }
    }

    /// Only a model says which elements the user's text reaches.
    pub(super) fn pick_in_text(&mut self, fragment: &Fragment) {
        let (unit, Some(noted)) = (self.unit, &mut self.subscripts) else { return };
        if let Some(model) = &fragment.model {
            self.block(&model.steps);
            return model.value.iter().for_each(|value| self.value(value));
        }
        let leads_on = |id: SymbolId| match &unit[id].ty {
            Type::Pointer(target) => unit.holds_addresses(target),
            ty => unit.holds_addresses(ty),
        };
        noted.is_lost |=
            fragment.makes_addresses || fragment.uses.iter().any(|it| leads_on(it.symbol));
    }

    pub(super) fn save(&mut self, symbol: SymbolId, value: &Expr) {
        if let Some(noted) = &mut self.subscripts
            && matches!(value.ty, Type::Integer { .. })
            && noted.saved.insert(symbol, value.clone()).is_some()
        {
            noted.varied.insert(symbol);
        }
    }

    pub(super) fn vary(&mut self, symbols: impl IntoIterator<Item = SymbolId>) {
        if let Some(noted) = &mut self.subscripts {
            noted.varied.extend(symbols);
        }
    }

    /// The code may copy or reach records that it does not name.
    pub(super) fn lose_picks(&mut self, does: bool) {
        if let Some(noted) = &mut self.subscripts {
            noted.is_lost |= does;
        }
    }
}
