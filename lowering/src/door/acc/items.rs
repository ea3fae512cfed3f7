//! The list items that stand for other storage than they name: bare pointers, and arrays of rows.

use rex_ir::directives::{ClauseKind, IteratorDefinition, Leaf, Variable};
use rex_ir::plan::Transfer;
use rex_ir::{
    Access, Expr, ExprKind, Fragment, Indirection, Stmt, StmtKind, Storage, Subscript, SymbolId,
    Type, Unit, visit,
};

use crate::offload::{Motion, OffloadKind};
use crate::shape;

pub struct Items<'a> {
    unit: &'a Unit,
    /// The code of their construct, if that runs on the device.
    code: &'a [Stmt],
}

impl<'a> Items<'a> {
    pub fn new(unit: &'a Unit, code: &'a [Stmt]) -> Self {
        Self { unit, code }
    }

    pub fn motions(&self, item: &Expr, transfer: Transfer, kind: OffloadKind) -> Vec<Motion> {
        if has_target(item) {
            return self.pointer(item, transfer, kind);
        }
        let mut motions = Vec::new();
        rows(&motion(item.clone(), transfer), kind, &mut motions);
        motions
    }

    /// Whether it is what a pointer or allocatable component leads to, or a part of that.
    pub fn is_behind_component(&self, item: &Expr) -> bool {
        let (start, _) = subscripts(item);
        let ExprKind::Member { base, field } = &start.kind else { return false };
        start.ty.points_to_data()
            || self.unit.field(base, *field).is_some_and(|it| it.indirection != Indirection::Direct)
    }

    /// By the standard `p` is the pointer itself, but programs for NVIDIA's compiler mean its target.
    /// Only one that puts the pointer on the device can mean the former.
    fn pointer(&self, item: &Expr, transfer: Transfer, kind: OffloadKind) -> Vec<Motion> {
        let target = |length, transfer| motion(shape::first_elements(item, length), transfer);
        let is_lookup = transfer.uncounted || (transfer.present && kind != OffloadKind::Update);
        if transfer.uncounted || !self.is_put_on_device(item, kind) {
            let implicit = is_lookup || !(transfer.to || transfer.from);
            return vec![target(i128::from(!is_lookup), Transfer { implicit, ..transfer })];
        }
        let attached = (kind != OffloadKind::Update)
            .then(|| target(0, Transfer { uncounted: true, ..Transfer::default() }));
        // A kernel that only reads the pointer can have it as if it were in no clause.
        let is_needed = kind != OffloadKind::Compute
            || item.as_variable().is_none_or(|pointer| self.may_assign(pointer));
        // A copy back must not leave the host's pointer undefined.
        let is_there = transfer.present || transfer.if_present;
        let is_new =
            !(matches!(kind, OffloadKind::Exit | OffloadKind::Update) || is_there || transfer.zero);
        let transfer = Transfer { to: transfer.to || is_new, ..transfer };
        is_needed.then(|| motion(item.clone(), transfer)).into_iter().chain(attached).collect()
    }

    fn may_assign(&self, pointer: SymbolId) -> bool {
        let in_text = |text: &Fragment| {
            text.uses.iter().any(|it| it.symbol == pointer && it.access > Access::Read)
        };
        let in_expr = |expr: &Expr| {
            let mut found = false;
            visit::each_expr(expr, &mut |part| match &part.kind {
                ExprKind::Text(text) => found |= in_text(text),
                _ => found |= part.as_variable() == Some(pointer),
            });
            found
        };
        visit::any_stmt(self.code, &|stmt| match &stmt.kind {
            StmtKind::Text(text) => in_text(text),
            StmtKind::Loop(it) if it.control.variable == pointer => true,
            StmtKind::Construct(it) if it.atomic.is_some() => {
                let mut targets = it.atomic.iter().flat_map(|it| it.results().chain([&it.target]));
                targets.any(|it| matches!(it.ty, Type::Pointer(_)))
            }
            StmtKind::Construct(_) => false,
            _ => stmt.exprs().into_iter().any(in_expr),
        })
    }

    /// A pointer to a structure always stands for that, as in `copyin(this)`.
    fn is_put_on_device(&self, pointer: &Expr, kind: OffloadKind) -> bool {
        use ClauseKind::{AccCopyin, Copy, Copyout, Create};
        let directives = self.unit.regions.iter().map(|it| &it.construct.directive);
        let entering = directives.filter(|it| match kind {
            OffloadKind::Exit => it.has_leaf(Leaf::AccEnterData),
            OffloadKind::Update => !(it.has_leaf(Leaf::AccExitData) || it.computes()),
            _ => !it.has_leaf(Leaf::AccExitData),
        });
        let mut items = entering
            .flat_map(|it| [Copy, AccCopyin, Copyout, Create].map(|kind| it.items(kind)))
            .flatten();
        let is_same = |other: &Expr| match (&pointer.kind, &other.kind) {
            (ExprKind::Variable(one), ExprKind::Variable(other)) => {
                shape::identity(*one, self.unit) == shape::identity(*other, self.unit)
            }
            (ExprKind::Member { base, field }, ExprKind::Member { base: other, field: index }) => {
                self.unit.field(base, *field) == self.unit.field(other, *index)
            }
            _ => false,
        };
        let is_global = |id: SymbolId| matches!(self.unit[id].storage, Storage::Global(_));
        let is_declared =
            kind == OffloadKind::Update && pointer.as_variable().is_some_and(is_global);
        is_declared || (!matches!(element(&pointer.ty), Type::Record(_)) && items.any(is_same))
    }
}

fn motion(item: Expr, transfer: Transfer) -> Motion {
    Motion { item, transfer, mapper: None, iterators: Vec::new() }
}

/// Whether it is one pointer, to data of a known size.
fn has_target(item: &Expr) -> bool {
    item.ty.points_to_data() && !subscripts(item).1.iter().any(|it| is_section(it))
}

fn is_section(subscript: &Subscript) -> bool {
    !matches!(subscript, Subscript::Index(_))
}

fn element(ty: &Type) -> &Type {
    match ty {
        Type::Pointer(inner) | Type::Vector { element: inner, .. } => inner,
        other => other,
    }
}

/// What an item's last subscripts start from, and those.
fn subscripts(item: &Expr) -> (&Expr, Vec<&Subscript>) {
    let ExprKind::Index { base, subscripts: own } = &item.kind else { return (item, Vec::new()) };
    let (start, mut all) = subscripts(base);
    all.extend(own);
    (start, all)
}

fn indexed(base: Expr, subscript: &Subscript) -> Expr {
    let (ty, span) = (element(&base.ty).clone(), base.span);
    let subscripts = vec![subscript.clone()];
    Expr::new(ExprKind::Index { base: Box::new(base), subscripts }, ty, span)
}

/// `a[0:n][0:m]` through pointers is the `n` pointers, and a row for each (OpenACC 3.3, section 2.7.1).
fn rows(whole: &Motion, kind: OffloadKind, motions: &mut Vec<Motion>) {
    let (start, all) = subscripts(&whole.item);
    let through = |list: &[&Subscript]| list.iter().fold(start.clone(), |it, by| indexed(it, by));
    let first = all.iter().position(|it| is_section(it)).unwrap_or(all.len());
    let leaves = |count: &usize| matches!(through(&all[..*count]).ty, Type::Pointer(_));
    let Some(count) = (first + 1..all.len()).find(leaves).filter(|_| start.ty.rank() == 0) else {
        return motions.push(whole.clone());
    };

    let (mut iterators, mut row) = (whole.iterators.clone(), start.clone());
    for subscript in &all[..count] {
        let mut subscript = (*subscript).clone();
        if is_section(&subscript) {
            // The map builder refuses a section whose length is not known.
            let Some((iterator, index)) = each(&row, &subscript, iterators.len()) else {
                return motions.push(whole.clone());
            };
            iterators.push(iterator);
            subscript = Subscript::Index(index);
        }
        row = indexed(row, &subscript);
    }
    let present = whole.transfer.present;
    if kind != OffloadKind::Update {
        let transfer = Transfer { from: false, zero: false, ..whole.transfer };
        motions.push(Motion { item: through(&all[..count]), transfer, ..whole.clone() });
    }
    if kind == OffloadKind::Update || !present {
        let item = all[count..].iter().fold(row, |it, by| indexed(it, by));
        rows(&Motion { item, iterators, ..whole.clone() }, kind, motions);
    }
}

/// An iterator over a section of `base`, and the index that it gives.
fn each(
    base: &Expr,
    section: &Subscript,
    depth: usize,
) -> Option<(IteratorDefinition<Expr>, Expr)> {
    let Subscript::Counted { lower, length, stride: None } = section else { return None };
    let (span, name) = (base.span, format!("rex_row_{depth}"));
    let host = |text| Expr { spelling: Some(text), ..Expr::new(ExprKind::Host, Type::LONG, span) };
    let lower = match lower.as_ref().filter(|it| it.as_integer() != Some(0)) {
        Some(lower) => Some(lower.spelling.as_ref()?),
        None => None,
    };
    let end = match (length, &base.ty) {
        (Some(length), _) => length.clone(),
        (None, Type::Vector { length: Some(all), .. }) => {
            host(lower.map_or(all.to_string(), |lower| format!("{all} - ({lower})")))
        }
        _ => return None,
    };
    let index = host(lower.map_or(name.clone(), |lower| format!("({lower}) + {name}")));
    let variable = Variable { ty: Some("long".into()), name, span };
    let begin = Expr::integer(0, Type::LONG, span);
    Some((IteratorDefinition { variable, begin, end, step: None }, index))
}
