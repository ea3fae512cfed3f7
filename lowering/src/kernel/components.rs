//! Kernels that are built a second time, with the array components that they index as parameters.

use rex_ir::plan::{Apart, Count, Hop, Kernel, PassedComponent, Passing, Route};
use rex_ir::{Expr, ExprKind, Indirection, IntrinsicClass, Stmt, StmtKind, Type, Unit, visit};

use super::capture::Captures;
use crate::analysis::Path;

/// A kernel's parameters have 4 KiB, with the hidden one and the windows.
const MOST_SLOTS: usize = 500;

pub fn apply(kernel: &mut Kernel, ways: &Captures) {
    let (unit, queue) = (ways.analysis.unit, &ways.rules.offload.queue);
    let is_alone = kernel.geometry.teams == Count::One && kernel.geometry.threads == Count::One;
    // The runtime reads the descriptors when it meets the construct.
    let waits = queue.may_defer() || !queue.dependences.is_empty();
    if is_alone || waits || !ways.memory.keeps_addresses() || ways.rules.setting.repoints {
        return;
    }
    let mut finder = Finder { kernel, ways, passed: Vec::new(), slots: kernel.parameters.len() };
    finder.block(&kernel.body, false);
    let mut passed = finder.passed;

    let strays = strays(&kernel.body, &passed, unit);
    let paths = Vec::from_iter(passed.iter().map(|it| Path::of(&it.array, unit)));
    for (index, path) in paths.iter().enumerate() {
        let stores = Vec::from_iter(ways.memory.stores_to(path));
        let is_seen =
            |store: &&Path| *store != path && paths.contains(store) && !strays.contains(store);
        if !stores.iter().all(is_seen) {
            continue;
        }
        let apart = |is_written| Apart { is_written, is_bounded: true, restricts: !is_written };
        passed[index].restricted = true;
        passed[index].apart = (!stores.is_empty()).then(|| apart(false));
        for (other, _) in passed.iter_mut().zip(&paths).filter(|it| stores.contains(&it.1)) {
            other.apart = Some(apart(true));
        }
    }
    kernel.components = passed;
}

/// The array of which an expression is one element.
fn indexed(expr: &Expr) -> Option<&Expr> {
    match &expr.kind {
        ExprKind::Index { base, .. } if expr.ty.rank() == 0 && base.ty.rank() > 0 => Some(base),
        _ => None,
    }
}

struct Finder<'a> {
    kernel: &'a Kernel,
    ways: &'a Captures<'a>,
    passed: Vec<PassedComponent>,
    slots: usize,
}

impl Finder<'_> {
    /// With `is_optional`, a whole launch may skip the code, as under `if (associated(s%p))`.
    fn block(&mut self, body: &[Stmt], is_optional: bool) {
        for stmt in body {
            let mut has_elements = false;
            for expr in stmt.exprs() {
                visit::each_expr(expr, &mut |part| {
                    has_elements |= indexed(part).is_some() && part.ty.is_scalar();
                });
                self.expr(expr, is_optional);
            }
            let chooses = matches!(stmt.kind, StmtKind::If { .. } | StmtKind::Select { .. });
            for block in stmt.blocks() {
                self.block(block, is_optional || (chooses && !has_elements));
            }
        }
    }

    fn expr(&mut self, expr: &Expr, is_optional: bool) {
        let is_passed = indexed(expr).is_some_and(|array| self.pass(array, is_optional));
        // What leads to a component that is passed is not evaluated.
        for operand in expr.operands().into_iter().skip(is_passed.into()) {
            self.expr(operand, is_optional);
        }
    }

    fn pass(&mut self, array: &Expr, is_optional: bool) -> bool {
        let unit = self.ways.analysis.unit;
        let Some(route) = Route::of(array, unit) else { return false };
        if self.passed.iter().any(|it| it.route == route) {
            return true;
        }
        // A launch that cannot find it would lose all else that the first kernel gains.
        let may_be_missing = route.variables().next().is_some()
            || route.fields(unit).any(|field| field.indirection == Indirection::Pointer);
        let slots = self.slots + array.ty.rank();
        if slots > MOST_SLOTS || (is_optional && may_be_missing) || !self.host_follows(&route) {
            return false;
        }
        self.slots = slots;
        let array = array.clone();
        self.passed.push(PassedComponent { route, array, restricted: false, apart: None });
        true
    }

    /// Whether a route ends in a descriptor, and means the same to the host and all of the kernel.
    fn host_follows(&self, route: &Route) -> bool {
        let (unit, memory) = (self.ways.analysis.unit, self.ways.memory);
        let is = |id, passing| {
            !memory.has_copies(id)
                && self.kernel.capture(id).is_some_and(|it| {
                    let is_pointer = unit[id].indirection == Indirection::Pointer;
                    it.passing == passing
                        && (it.unmodified || (passing == Passing::Mapped && !is_pointer))
                })
        };
        let root = &unit[route.root];
        let is_opaque = root.attributes.polymorphic
            || matches!(root.ty.element(), Type::Record(record) if unit[*record].has_procedures);
        let has_size = |field: &rex_ir::Field| {
            (matches!(field.ty.element(), Type::Record(_)) || field.ty.element().is_scalar())
                && !(field.is_polymorphic() && field.ty.rank() > 0)
        };
        matches!(route.hops.last(), Some(Hop::Field(..)))
            && route.fields(unit).last().is_some_and(|it| it.indirection != Indirection::Direct)
            && route.fields(unit).all(has_size)
            && is(route.root, Passing::Mapped)
            && !(root.attributes.volatile || (is_opaque && root.ty.rank() > 0))
            && route.variables().all(|id| is(id, Passing::Value))
    }
}

/// The components whose data the code may reach other than as an element of one that is passed.
fn strays(body: &[Stmt], passed: &[PassedComponent], unit: &Unit) -> Vec<Path> {
    fn search(expr: &Expr, passed: &[PassedComponent], unit: &Unit, found: &mut Vec<Path>) {
        let route = indexed(expr).and_then(|array| Route::of(array, unit));
        let skips_first = match &expr.kind {
            ExprKind::Member { .. } => {
                found.push(Path::of(expr, unit));
                false
            }
            ExprKind::Intrinsic { intrinsic, .. } => intrinsic.class() == IntrinsicClass::Inquiry,
            _ => passed.iter().any(|it| Some(&it.route) == route.as_ref()),
        };
        let operands = expr.operands().into_iter().skip(skips_first.into());
        operands.for_each(|operand| search(operand, passed, unit, found));
    }
    let mut found = Vec::new();
    visit::each_stmt(body, &mut |stmt| {
        stmt.exprs().into_iter().for_each(|expr| search(expr, passed, unit, &mut found));
    });
    found
}
