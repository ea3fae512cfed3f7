//! The targets of the pointers that a kernel follows, where the program must have put them on the
//! device or left that to the compiler.

use rex_ir::plan::{Capture, Term, Transfer};
use rex_ir::{Expr, ExprKind, Subscript, Type};

use super::designator;
use super::entries::{Entry, MapBuilder};
use crate::analysis::dependence::Extent;
use crate::shape;

impl MapBuilder<'_> {
    /// There are none if its target is listed, or may be absent.
    pub fn target_of(&self, capture: &Capture) -> Vec<Entry> {
        let id = capture.symbol;
        let is_needed =
            self.offload.leaves_target_open(capture) && self.unit[id].ty.points_to_data();
        let Some(reach) = self.reach.filter(|it| is_needed && it.followed.contains(&id)) else {
            return Vec::new();
        };
        let pointer = designator::variable(self.unit, id, self.offload.span);
        let Some(extents) = reach.extents.get(&id) else {
            return vec![self.lookup_of(&pointer)];
        };
        extents.iter().flat_map(|extent| self.extent(&pointer, extent)).collect()
    }

    /// It stops the program unless the pointer leads to the device.
    fn lookup_of(&self, pointer: &Expr) -> Entry {
        let transfer =
            Transfer { present: true, uncounted: true, implicit: true, ..Transfer::default() };
        Entry { attachment: None, ..self.plain(&shape::first_elements(pointer, 0), transfer) }
    }

    fn extent(&self, pointer: &Expr, extent: &Extent) -> Vec<Entry> {
        let text = |term: &Term| {
            term.spell(&|id, is_operand| match is_operand {
                true => format!("(long){}", self.unit[id].name),
                false => self.unit[id].name.clone(),
            })
        };
        let host = |text: String| Expr {
            spelling: Some(text),
            ..Expr::new(ExprKind::Host, Type::LONG, pointer.span)
        };
        let tests = |terms: &[Term], test: &str| {
            Vec::from_iter(terms.iter().map(|it| format!("(long)({}) {test} 0", text(it))))
        };
        let [lower, length] = [&extent.first, &extent.count].map(|it| Some(host(text(it))));
        let subscripts = vec![Subscript::Counted { lower, length, stride: None }];
        let mut item = shape::first_elements(pointer, 0);
        item.kind = ExprKind::Index { base: Box::new(pointer.clone()), subscripts };
        let transfer =
            Transfer { to: true, from: extent.is_written, implicit: true, ..Transfer::default() };

        let runs = tests(&extent.runs_if, ">=");
        let provided = |more: Vec<String>, entry: Entry| {
            let all = [&runs[..], &more].concat();
            let condition = (!all.is_empty()).then(|| host(all.join(" && ")));
            Entry { condition, attachment: None, ..entry }
        };
        let mut entries =
            vec![provided(tests(&extent.holds_if, ">="), self.with_components(&item, transfer))];
        let failures = tests(&extent.holds_if, "<").into_iter();
        entries.extend(failures.map(|test| provided(vec![test], self.lookup_of(pointer))));
        entries
    }
}
