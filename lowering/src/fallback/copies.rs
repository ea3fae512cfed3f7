//! The data environment of a construct on the host.

use std::collections::BTreeSet;
use std::ops::Range;

use rex_ir::directives::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::Layer;
use rex_ir::visit::each_stmt;
use rex_ir::{
    Construct, Element, Expr, ExprKind, Indirection, LoopControl, LoopTest, Span, Stmt, StmtKind,
    Subscript, SymbolId, Type, Unit,
};

use super::plain::{can_list, is_in_place, unqualified};
use super::{clause, declared_in, directive, named, one};

#[derive(Clone, Default)]
pub struct Copies {
    /// Each variable once, with `private`, `firstprivate` or `shared`.
    items: Vec<(ClauseKind, Expr)>,
    /// Those that are changed in place.
    saved: Vec<SymbolId>,
    /// Those of them that are `private`, and have default values.
    reset: Vec<SymbolId>,
    /// Threads would meet in a variable that each must have to itself.
    pub is_in_place: bool,
    default: Option<Clause<Expr>>,
}

impl Copies {
    /// The first clause that a variable gets is the one that counts.
    pub fn add(&mut self, unit: &Unit, kind: ClauseKind, item: &Expr) {
        let Some(symbol) = item.as_variable().filter(|&it| !self.has(it)) else { return };
        let is_reset = kind == ClauseKind::Private
            && !can_list(unit, symbol)
            && can_save(unit, symbol)
            && has_defaults(unit, &unit[symbol].ty);
        self.reset.extend(is_reset.then_some(symbol));
        if is_reset || (is_in_place(unit, symbol) && kind != ClauseKind::Shared) {
            self.saved.push(symbol);
            self.is_in_place = true;
        }
        if !unit.unlisted.contains(&symbol) {
            let kind = if can_list(unit, symbol) { kind } else { ClauseKind::Shared };
            self.items.push((kind, item.clone()));
        }
    }

    /// The `private`, `firstprivate`, `shared` and `default` clauses of a directive.
    pub fn add_listed(&mut self, unit: &Unit, directive: &Directive<Expr>) {
        for kind in [ClauseKind::Private, ClauseKind::Firstprivate, ClauseKind::Shared] {
            for item in directive.items(kind) {
                match sectioned(item) {
                    // The rest of the array keeps its values.
                    Some((array, _)) if !matches!(array.ty, Type::Pointer(_)) => {
                        self.add(unit, ClauseKind::Firstprivate, array)
                    }
                    _ => self.add(unit, kind, item),
                }
            }
        }
        let has = |leaves: [Leaf; 2]| leaves.iter().any(|&leaf| directive.has_leaf(leaf));
        let (is_task, is_team) =
            (has([Leaf::Task, Leaf::Taskloop]), has([Leaf::Teams, Leaf::Parallel]));
        let matters = |it: &&Clause<Expr>| {
            !it.has(Keyword::None) && (is_task || (is_team && !it.has(Keyword::Shared)))
        };
        self.default = directive.clause(ClauseKind::Default).filter(matters).map(unqualified);
    }

    pub fn share(&mut self, unit: &Unit, symbol: SymbolId, span: Span) {
        self.add(unit, ClauseKind::Shared, &named(unit, symbol, span));
    }

    /// The variable of a `do` loop would be private in a new team. This keeps those that are
    /// `visible` after the construct, or that other code reaches, as they are.
    pub fn keep_counters(&mut self, unit: &Unit, of: &Construct, visible: &BTreeSet<SymbolId>) {
        for symbol in outer_do_counters(of) {
            let is_reached = unit.changed_in_place.contains(&symbol);
            self.is_in_place |= is_reached;
            if is_reached || visible.contains(&symbol) {
                self.share(unit, symbol, of.directive.span);
            }
        }
        for symbol in printed_indices(unit, of, visible) {
            self.share(unit, symbol, of.directive.span);
        }
    }

    /// Restores the kept counters that are not `visible`.
    pub fn save_counters(&mut self, unit: &Unit, of: &Construct, visible: &BTreeSet<SymbolId>) {
        let is_kept = |it: &SymbolId| unit.changed_in_place.contains(it) && !visible.contains(it);
        let kept = outer_do_counters(of).into_iter().filter(is_kept);
        let kept: Vec<_> = kept.filter(|it| !self.saved.contains(it)).collect();
        self.saved.extend(kept);
    }

    pub fn has(&self, symbol: SymbolId) -> bool {
        self.saved.contains(&symbol)
            || self.items.iter().any(|(_, item)| item.as_variable() == Some(symbol))
    }

    /// The variables that get copies.
    pub fn owned(&self) -> impl Iterator<Item = SymbolId> {
        let copied = self.items.iter().filter(|(kind, _)| *kind != ClauseKind::Shared);
        copied.filter_map(|(_, item)| item.as_variable())
    }

    /// Whether clauses alone make the copies.
    pub fn is_plain(&self, unit: &Unit) -> bool {
        self.saved.is_empty() && self.fresh(unit).is_empty()
    }

    /// gfortran does not give these their default values.
    fn fresh(&self, unit: &Unit) -> Vec<(SymbolId, Option<Vec<Range<u64>>>)> {
        let private = self.items.iter().filter(|(kind, _)| *kind == ClauseKind::Private);
        let private = private.filter_map(|(_, item)| item.as_variable());
        let private = private.chain(self.reset.iter().copied());
        let needs_them = |it: &SymbolId| {
            unit[*it].indirection != Indirection::Pointer && has_defaults(unit, &unit[*it].ty)
        };
        let with_bytes = |symbol: SymbolId| {
            let ty = &unit[symbol].ty;
            (symbol, unit.owns_allocations(ty).then(|| beside_allocations(unit, ty.element())))
        };
        private.filter(needs_them).map(with_bytes).collect()
    }

    /// The clauses for a construct with this leaf.
    pub fn clauses(&self, leaf: Leaf, span: Span) -> Vec<Clause<Expr>> {
        let kinds = [ClauseKind::Private, ClauseKind::Firstprivate, ClauseKind::Shared];
        let listing = |kind| {
            let items = self.items.iter().filter(|(own, _)| *own == kind);
            let items: Vec<_> = items.map(|(_, item)| Argument::Item(item.clone())).collect();
            (!items.is_empty()).then(|| clause(kind, items, span))
        };
        let all = kinds.into_iter().filter_map(listing).chain(self.default.clone());
        all.filter(|it| rex_ir::directives::accepts(leaf, it.kind)).collect()
    }

    /// `layer`, which has the clauses, with what they cannot do.
    pub fn around(&self, unit: &Unit, layer: Option<Layer>) -> Vec<Layer> {
        let saved = self.saved.iter().copied().filter(|&it| can_save(unit, it));
        let (saved, fresh) = (Vec::from_iter(saved), self.fresh(unit));
        let saved = (!saved.is_empty()).then_some(Layer::Saved(saved));
        let fresh = (!fresh.is_empty()).then_some(Layer::Fresh(fresh));
        saved.into_iter().chain(layer).chain(fresh).collect()
    }

    pub fn in_team_of_one(&self, unit: &Unit, more: Vec<Clause<Expr>>, span: Span) -> Vec<Layer> {
        let own = self.clauses(Leaf::Parallel, span);
        let clauses = [vec![one(ClauseKind::NumThreads, span)], own, more];
        let team = directive(&[Leaf::Parallel], clauses.concat(), span);
        self.around(unit, Some(Layer::Directive(team)))
    }

    /// The same, with no team if there is no copy to make.
    pub fn in_order(&self, unit: &Unit, more: Vec<Clause<Expr>>, span: Span) -> Vec<Layer> {
        match self.owned().next().is_some() || self.default.is_some() || !more.is_empty() {
            true => self.in_team_of_one(unit, more, span),
            false => self.around(unit, None),
        }
    }
}

/// The variable of which an item is a section, with its first subscript.
fn sectioned(item: &Expr) -> Option<(&Expr, &Subscript)> {
    let ExprKind::Index { base, subscripts } = &item.kind else { return None };
    if base.as_variable().is_some() { Some((base, subscripts.first()?)) } else { sectioned(base) }
}

/// The copies of the sections of pointers, which no clause of the host's can make.
pub fn own_targets(directive: &Directive<Expr>) -> Vec<Layer> {
    let layer = |item, is_initialized| {
        let (pointer, subscript) = sectioned(item)?;
        let Subscript::Counted { lower, length, .. } = subscript.clone() else { return None };
        let pointer = pointer.as_variable().filter(|_| matches!(pointer.ty, Type::Pointer(_)))?;
        Some(Layer::OwnTarget {
            pointer,
            lower: lower.map(Box::new),
            length: length?,
            is_initialized,
        })
    };
    let first = directive.items(ClauseKind::Firstprivate).filter_map(|it| layer(it, true));
    first.chain(directive.items(ClauseKind::Private).filter_map(|it| layer(it, false))).collect()
}

/// The loops that count with a variable from outside them.
pub fn counters(body: &[Stmt]) -> Vec<&LoopControl> {
    let mut found = Vec::new();
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Loop(it) if !it.control.declares => found.push(&it.control),
        _ => {}
    });
    found
}

/// The variables of a construct's `do` loops that are declared outside it.
pub fn outer_do_counters(construct: &Construct) -> BTreeSet<SymbolId> {
    let all = counters(&construct.body).into_iter().filter(|it| it.test == LoopTest::Through);
    &all.map(|it| it.variable).collect() - &declared_in(&construct.body)
}

/// Those of `outer` that an implied `do` of an output list counts with. The tree has a variable of
/// its own there, and a host compiler takes it for a loop.
pub fn printed_indices(unit: &Unit, of: &Construct, outer: &BTreeSet<SymbolId>) -> Vec<SymbolId> {
    fn indices(elements: &[Element], found: &mut Vec<SymbolId>) {
        for element in elements {
            if let Element::Repeat { control, elements } = element {
                found.push(control.variable);
                indices(elements, found);
            }
        }
    }
    let mut found = Vec::new();
    each_stmt(&of.body, &mut |stmt| {
        for item in stmt.exprs().into_iter().filter(|_| matches!(stmt.kind, StmtKind::Print { .. }))
        {
            if let ExprKind::Constructor(elements) = &item.kind {
                indices(elements, &mut found);
            }
        }
    });
    let is_one = |it: &SymbolId| {
        found.iter().any(|&own| unit[own].name.eq_ignore_ascii_case(&unit[*it].name))
    };
    outer.iter().copied().filter(is_one).collect()
}

/// Any other variable keeps the value that it has when the code runs serially.
fn can_save(unit: &Unit, symbol: SymbolId) -> bool {
    let symbol = &unit[symbol];
    symbol.indirection == Indirection::Direct
        && !(symbol.attributes.polymorphic || unit.has_lifetime(&symbol.ty))
}

/// Whether a field that lies in a value of this type has a default value.
fn has_defaults(unit: &Unit, ty: &Type) -> bool {
    let Type::Record(record) = ty.element() else { return false };
    unit[*record].fields.iter().any(|field| match field.indirection {
        Indirection::Direct => field.default.is_some() || has_defaults(unit, &field.ty),
        Indirection::Pointer => field.default.is_some(),
        Indirection::Allocatable => false,
    })
}

/// The bytes of some records that have default values, and hold no allocatable component.
fn beside_allocations(unit: &Unit, ty: &Type) -> Vec<Range<u64>> {
    let Type::Record(record) = ty.element() else { return Vec::new() };
    let (record, mut own) = (&unit[*record], Vec::new());
    for field in record.fields.iter().filter(|it| it.indirection != Indirection::Allocatable) {
        let is_direct = field.indirection == Indirection::Direct;
        if is_direct && unit.owns_allocations(&field.ty) {
            let inner = beside_allocations(unit, &field.ty).into_iter();
            own.extend(inner.map(|it| field.offset + it.start..field.offset + it.end));
        } else if field.default.is_some() || (is_direct && has_defaults(unit, &field.ty)) {
            own.push(field.offset..field.offset + field.size);
        }
    }
    let starts = (0..ty.size(&unit.records).unwrap_or(0)).step_by(record.size.max(1) as usize);
    starts.flat_map(|at| own.iter().map(move |it| at + it.start..at + it.end)).collect()
}
