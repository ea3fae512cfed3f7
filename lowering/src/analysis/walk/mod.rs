//! The walk that knows what each form of code does. Statements and expressions are here.

mod allocations;
mod calls;
mod constructs;
mod subscripts;
mod text;

use std::collections::BTreeSet;

use rex_ir::plan::StepKind;
use rex_ir::{
    Access, Bound, Element, Expr, ExprKind, Indirection, Span, Stmt, StmtKind, Storage, Subscript,
    SymbolId, Type, Unit,
};

use super::facts::{Action, Fact, Path, Root};
use super::picks::Subscripts;
use super::{Analysis, Usage, Uses};
use crate::shape;

pub struct Walk<'a> {
    analysis: &'a Analysis<'a>,
    unit: &'a Unit,
    uses: Uses,
    /// `None` if nobody wants them.
    facts: Option<BTreeSet<Fact>>,
    subscripts: Option<Subscripts>,
    /// The variables whose names stand for private copies here.
    copies: Vec<SymbolId>,
    /// The addresses that the text of the current statement gives away.
    loose: Vec<Path>,
    /// Threads may communicate by what the current code writes.
    synchronising: bool,
    /// The scalar that the current assignment stores to.
    updating: Option<SymbolId>,
}

impl<'a> Walk<'a> {
    fn new(analysis: &'a Analysis<'a>, facts: Option<BTreeSet<Fact>>) -> Self {
        let (uses, subscripts, copies, loose, synchronising, updating) = Default::default();
        let unit = analysis.unit;
        Self { analysis, unit, uses, facts, subscripts, copies, loose, synchronising, updating }
    }

    pub fn summing(analysis: &'a Analysis<'a>, visit: impl FnOnce(&mut Self)) -> Uses {
        let mut walk = Self::new(analysis, None);
        visit(&mut walk);
        walk.uses
    }

    pub fn recording(
        analysis: &'a Analysis<'a>,
        visit: impl FnOnce(&mut Self),
    ) -> (Uses, BTreeSet<Fact>) {
        let mut walk = Self::new(analysis, Some(BTreeSet::new()));
        visit(&mut walk);
        (walk.uses, walk.facts.unwrap_or_default())
    }

    fn note(&mut self, fact: impl FnOnce(&Self) -> Fact) {
        if self.facts.is_some() {
            let fact = fact(self);
            self.facts.get_or_insert_default().insert(fact);
        }
    }

    fn own(&self, symbol: SymbolId) -> Root {
        if self.copies.contains(&symbol) { Root::Copy(symbol) } else { Root::Name(symbol) }
    }

    fn path(&self, expr: &Expr) -> Path {
        let mut path = Path::of(expr, self.unit);
        if let Root::Name(symbol) = path.root {
            path.root = self.own(symbol);
        }
        path
    }

    /// Notes an access to storage, which may hold `addresses`.
    fn touch(&mut self, path: impl Fn(&Self) -> Path, access: Access, addresses: bool) {
        let action = match access {
            Access::None => return,
            Access::Read => Action::Read,
            _ if addresses => Action::Repoint,
            _ => Action::Write,
        };
        self.note(|walk| Fact::Access(path(walk), action));
        if self.synchronising && action != Action::Read {
            self.note(|walk| Fact::Access(path(walk), Action::Synchronise));
        }
    }

    /// An address goes where it is not followed.
    fn lose(&mut self, path: impl FnOnce(&Self) -> Path) {
        let holders = || vec![Root::Unknown.into()];
        self.note(|walk| Fact::Share { addresses: vec![path(walk)], holders: holders() });
    }

    /// Walks an inner scope, and returns its uses without adding them.
    fn scope(&mut self, walk: impl FnOnce(&mut Self)) -> Uses {
        let outer = std::mem::take(&mut self.uses);
        walk(self);
        std::mem::replace(&mut self.uses, outer)
    }

    /// Walks a scope in which some names stand for new variables, and returns what it does to them.
    fn binding(&mut self, bound: &[SymbolId], walk: impl FnOnce(&mut Self)) -> Vec<Option<Usage>> {
        let mut inner = self.scope(walk);
        let usages = bound.iter().map(|symbol| inner.variables.get(symbol).copied()).collect();
        for symbol in bound {
            inner.variables.remove(symbol);
        }
        self.uses.merge(&inner);
        usages
    }

    /// The same, where they may hide variables that are in use.
    fn copying(&mut self, copies: &[SymbolId], walk: impl FnOnce(&mut Self)) -> Vec<Option<Usage>> {
        self.vary(copies.iter().copied());
        self.hiding(copies, walk)
    }

    /// The same, for copies that may start with their originals' values.
    fn hiding(&mut self, copies: &[SymbolId], walk: impl FnOnce(&mut Self)) -> Vec<Option<Usage>> {
        let outer = self.copies.len();
        self.copies.extend(copies);
        copies.iter().for_each(|copy| self.note(|_| Fact::Copied(*copy)));
        let usages = self.binding(copies, walk);
        self.copies.truncate(outer);
        usages
    }

    pub fn block(&mut self, body: &[Stmt]) {
        let declared: Vec<_> = body.iter().filter_map(shape::declared).collect();
        self.binding(&declared, |walk| body.iter().for_each(|stmt| walk.stmt(stmt)));
    }

    fn stmt(&mut self, stmt: &Stmt) {
        self.loose.clear();
        match &stmt.kind {
            StmtKind::Text(fragment) => self.fragment(fragment, stmt.span),
            StmtKind::Declare { symbol, initializer, .. } => {
                self.declaration(*symbol);
                if let Some(value) = initializer {
                    self.value(value);
                    self.save(*symbol, value);
                }
                self.hand_loose_to(|_| Root::Name(*symbol).into());
                if initializer.is_some() && self.unit[*symbol].indirection == Indirection::Pointer {
                    self.note(|_| Fact::Bind(*symbol, Root::Unknown.into()));
                }
            }
            StmtKind::Associate { symbol, target } => {
                self.alias(target);
                self.note(|walk| Fact::Bind(*symbol, walk.path(target)));
                for path in std::mem::take(&mut self.loose) {
                    self.note(|_| Fact::Bind(*symbol, path.clone()));
                    self.note(|_| Fact::Share {
                        addresses: vec![path],
                        holders: vec![Root::Copy(*symbol).into()],
                    });
                }
            }
            StmtKind::Assign { target, value } => {
                self.designator(target, Access::Write);
                self.updating = target.as_variable();
                self.value(value);
                self.updating = None;
                self.hand_loose_to(|walk| walk.path(target));
            }
            StmtKind::PointTo { pointer, bounds, target } => {
                for (lower, upper) in bounds {
                    std::iter::once(lower).chain(upper).for_each(|bound| self.value(bound));
                }
                target.iter().for_each(|target| self.alias(target));
                let path = target.as_ref().map_or(Root::Nothing.into(), |it| self.path(it));
                self.association(pointer, path);
            }
            StmtKind::Allocation(allocation) => self.allocation(allocation),
            StmtKind::Loop(nest) => {
                stmt.exprs().into_iter().for_each(|expr| self.value(expr));
                let variable = nest.control.variable;
                self.hand_loose_to(|_| Root::Copy(variable).into());
                if nest.control.declares {
                    self.copying(&[variable], |walk| walk.block(&nest.body));
                } else {
                    self.record(variable, Access::Write, Access::None, stmt.span).read = true;
                    self.touch(|walk| walk.own(variable).into(), Access::Write, false);
                    self.binding(&[variable], |walk| walk.block(&nest.body));
                }
            }
            StmtKind::Forall { indices, body, .. } => {
                let indices: Vec<_> = indices.iter().map(|index| index.variable).collect();
                self.copying(&indices, |walk| {
                    stmt.exprs().into_iter().for_each(|expr| walk.value(expr));
                    walk.block(body);
                });
            }
            StmtKind::Work(work) => self.work(work, false),
            StmtKind::Step(step) if step.kind == StepKind::RowBarrier => {
                self.uses.communicates = true;
            }
            StmtKind::Print { .. } | StmtKind::Stop { .. } => {
                let goes_on = matches!(&stmt.kind, StmtKind::Print(it) if !it.is_last);
                self.uses.has_effects |= goes_on;
                self.uses.may_stop |= !goes_on;
                stmt.exprs().into_iter().for_each(|expr| self.value(expr));
            }
            // These write only by what they hold. A new kind of statement has to say what it does.
            StmtKind::Comment(_)
            | StmtKind::Definition(_)
            | StmtKind::Evaluate(_)
            | StmtKind::Block(_)
            | StmtKind::If { .. }
            | StmtKind::Select { .. }
            | StmtKind::While { .. }
            | StmtKind::Where { .. }
            | StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Label(_)
            | StmtKind::Goto(_)
            | StmtKind::Return(_)
            | StmtKind::Construct(_)
            | StmtKind::Step(_) => {
                stmt.exprs().into_iter().for_each(|expr| self.value(expr));
                stmt.blocks().into_iter().for_each(|block| self.block(block));
            }
        }
    }

    /// Storage of run-time size evaluates its bounds, and may come from the heap.
    fn declaration(&mut self, symbol: SymbolId) {
        let symbol = &self.unit[symbol];
        self.uses.allocates |= shape::is_sized_at_run_time(symbol, self.unit)
            && symbol.indirection == Indirection::Direct;
        for value in bounds(&symbol.ty) {
            match symbol
                .attributes
                .slice_of
                .filter(|it| value.operands().first().and_then(|it| it.as_variable()) == Some(*it))
            {
                Some(whole) => {
                    _ = self
                        .uses
                        .add(whole, Usage { shaped: true, span: value.span, ..Usage::default() })
                }
                None => self.value(value),
            }
        }
    }

    fn record(
        &mut self,
        symbol: SymbolId,
        access: Access,
        pointee: Access,
        span: Span,
    ) -> &mut Usage {
        self.vary((access >= Access::Write).then_some(symbol));
        let read = matches!(access, Access::Read | Access::Escape) && self.updating != Some(symbol);
        self.uses
            .add(symbol, Usage { access, pointee, read, named: true, span, ..Usage::default() })
    }

    pub fn value(&mut self, expr: &Expr) {
        match &expr.kind {
            _ if expr.root().is_some() => self.designator(expr, Access::Read),
            ExprKind::Text(fragment) => self.fragment(fragment, expr.span),
            ExprKind::Call { procedure, arguments } => self.call(*procedure, arguments),
            ExprKind::Intrinsic { intrinsic, arguments } => self.intrinsic(*intrinsic, arguments),
            ExprKind::Api { name, arguments } => self.routine(name, arguments, expr.span),
            ExprKind::Constructor(elements) => {
                let mut variables = Vec::new();
                repeat_variables(elements, &mut variables);
                self.copying(&variables, |walk| {
                    expr.operands().into_iter().for_each(|value| walk.value(value))
                });
            }
            ExprKind::Structure(values) => {
                for (index, value) in values.iter().enumerate() {
                    match self.unit.field(expr, index).map(|field| field.indirection) {
                        Some(Indirection::Pointer) => self.give_away(value),
                        _ => self.value(value),
                    }
                }
            }
            _ => expr.operands().into_iter().for_each(|operand| self.value(operand)),
        }
    }

    /// Another name now leads to the data, and to whatever that data points to.
    fn alias(&mut self, target: &Expr) {
        self.mention(target, Access::Escape);
        if let Some(root) = target.root() {
            self.record(root, Access::None, Access::Escape, target.span);
        }
    }

    /// The same, for a name that is not followed.
    fn give_away(&mut self, target: &Expr) {
        self.alias(target);
        self.pick_all(target);
        self.whole(target);
        self.uses.fields.strays |= self.unit.owns_allocations(&target.ty);
        self.lose(|walk| walk.path(target));
    }

    /// A Fortran pointer is pointed elsewhere.
    fn association(&mut self, pointer: &Expr, target: Path) {
        match pointer.kind {
            ExprKind::Variable(symbol) => {
                self.record(symbol, Access::Write, Access::None, pointer.span).shaped = true;
                if !matches!(self.unit[symbol].storage, Storage::Global(_)) {
                    return self.note(|_| Fact::Bind(symbol, target));
                }
                self.touch(|_| Root::Unknown.into(), Access::Write, true);
            }
            ExprKind::Member { ref base, field } => {
                self.select(base, field, Access::Write);
                self.mention(base, Access::Write);
                self.touch(|walk| walk.path(base), Access::Write, true);
            }
            _ => self.designator(pointer, Access::Write),
        }
        self.lose(|_| target);
    }

    /// Records `access` to the data that `expr` stands for. Any other expression is read.
    fn designator(&mut self, expr: &Expr, access: Access) {
        self.mention(expr, access);
        if access > Access::None {
            self.whole(expr);
        }
        let addresses = access >= Access::Write && self.unit.holds_addresses(&expr.ty);
        self.touch(|walk| walk.path(expr), access, addresses);
    }

    /// All the components of an expression's records may be reached, without being named.
    fn whole(&mut self, expr: &Expr) {
        if let Type::Record(record) = expr.ty.element() {
            self.uses.fields.whole.insert(*record);
        }
    }

    /// Notes that a field of `base` is named, on the way to data that gets this `access`.
    fn select(&mut self, base: &Expr, index: usize, access: Access) {
        let (unit, fields) = (self.unit, &mut self.uses.fields);
        let (Type::Record(record), Some(field)) = (base.ty.element(), unit.field(base, index))
        else {
            return;
        };
        fields.named.insert((*record, index));
        fields.written.extend((access >= Access::Write).then_some((*record, index)));
        fields.strays |=
            field.indirection == Indirection::Pointer && unit.owns_allocations(&field.ty);
    }

    /// Like [`Self::designator`], where other facts will say what happens to the storage.
    fn mention(&mut self, expr: &Expr, access: Access) {
        let unit = self.unit;
        self.pick(expr, access);
        let (mut part, mut indirect, mut shaped) = (expr, false, true);
        loop {
            let base = match &part.kind {
                ExprKind::Variable(symbol) => {
                    indirect |= unit[*symbol].indirection == Indirection::Pointer;
                    self.uses.fields.strays |= matches!(unit[*symbol].storage, Storage::Global(_))
                        && unit.owns_allocations(&part.ty);
                    let (own, pointee) =
                        if indirect { (Access::Read, access) } else { (access, Access::None) };
                    self.record(*symbol, own, pointee, part.span).shaped |= shaped;
                    return;
                }
                ExprKind::Index { base, subscripts } => {
                    shaped = !subscripts.iter().all(|it| matches!(it, Subscript::Index(_)));
                    base
                }
                ExprKind::Member { base, field } => {
                    self.select(base, *field, access);
                    let field = unit.field(base, *field);
                    if field.is_some_and(|field| field.indirection != Indirection::Direct) {
                        indirect = true;
                        self.touch(|walk| walk.path(base), Access::Read, false);
                    }
                    shaped = true;
                    base
                }
                ExprKind::Substring { base, .. } => base,
                _ => return self.value(part),
            };
            indirect |= matches!(base.ty, Type::Pointer(_));
            part.operands().into_iter().skip(1).for_each(|subscript| self.value(subscript));
            part = base;
        }
    }
}

/// The bounds and the length that are evaluated where a variable of this type is declared.
pub fn bounds(ty: &Type) -> impl Iterator<Item = &Expr> {
    let dimensions = ty.as_array().into_iter().flat_map(|array| &array.dimensions);
    let length = if let Type::Character { length } = ty.element() { Some(length) } else { None };
    let all = dimensions.flat_map(|dimension| [&dimension.lower, &dimension.upper]).chain(length);
    all.filter_map(|bound| if let Bound::OnEntry(value) = bound { Some(&**value) } else { None })
}

fn repeat_variables(elements: &[Element], variables: &mut Vec<SymbolId>) {
    for element in elements {
        if let Element::Repeat { control, elements } = element {
            variables.push(control.variable);
            repeat_variables(elements, variables);
        }
    }
}
