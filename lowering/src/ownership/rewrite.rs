//! Gives each statement the form that suits the owner of its object.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::allocation::{Allocation, Change};
use rex_ir::{
    Bound, Code as Kind, Diagnostic, Expr, ExprKind, Intent, Span, Stmt, StmtKind, Storage, Symbol,
    SymbolId, Type, Unit, Warning,
};

use super::changes::may_allocate;
use super::holders::Holders;
use super::scope::{Code, Scope};
use super::{is_pointer, statement};
use crate::shape;

const LOGICAL: Type = Type::Logical { bytes: 4 };

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Device,
    /// Also what a pointer leads to, if it may be mapped.
    Host,
    /// The host if this dummy is true.
    Either(SymbolId),
}

pub struct Rewriter {
    holders: Holders,
    /// For the dummies and associate names that are given both kinds: the dummy that tells which.
    flags: BTreeMap<SymbolId, SymbolId>,
    /// The mapped variables whose changes have a diagnostic.
    reported: BTreeSet<SymbolId>,
}

impl Rewriter {
    /// Adds the dummies that tell who owns another.
    pub fn new(holders: Holders, unit: &mut Unit) -> Self {
        let mut flags = BTreeMap::new();
        for index in 0..unit.procedures.len() {
            for id in unit.procedures[index].arguments.clone() {
                let (kinds, dummy) = (holders.of_name(id), &unit[id]);
                let is_ours = unit.procedures[index].linkage == rex_ir::Linkage::Internal
                    && dummy.storage != Storage::Argument(Intent::Value);
                if dummy.attributes.reallocated && kinds.own && kinds.mapped && is_ours {
                    let mut flag =
                        Symbol::local(format!("{}_is_mapped", dummy.name), LOGICAL, dummy.span);
                    (flag.storage, flag.attributes.unaliased) =
                        (Storage::Argument(Intent::In), true);
                    let flag = unit.add_symbol(flag);
                    unit.procedures[index].arguments.push(flag);
                    flags.insert(id, flag);
                }
            }
        }
        Self { holders, flags, reported: BTreeSet::new() }
    }

    pub fn rewrite(&mut self, code: &mut Code, unit: &Unit) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        code.each(&mut |stmt, scope| {
            stmt.exprs_mut().into_iter().for_each(|expr| self.pass_flags(expr, scope, unit));
            found.extend(self.statement(stmt, scope, unit));
        });
        found
    }

    /// That of the variable or last component itself.
    fn owner(&self, object: &Expr, scope: &Scope, unit: &Unit) -> Owner {
        let kinds = self.holders.holder(object, scope, unit);
        let is_direct = !shape::is_behind_pointer(object, unit);
        match object.root().and_then(|root| self.flags.get(&root)) {
            _ if !kinds.own => Owner::Host,
            _ if !kinds.mapped => Owner::Device,
            Some(&flag) if is_direct => Owner::Either(flag),
            _ => Owner::Host,
        }
    }

    /// That of its data, which differs for a pointer.
    fn data_owner(&self, object: &Expr, scope: &Scope, unit: &Unit) -> Owner {
        match self.holders.data(object, scope, unit) {
            _ if !is_pointer(object, unit) => self.owner(object, scope, unit),
            kinds if kinds.own && !kinds.mapped => Owner::Device,
            _ => Owner::Host,
        }
    }

    fn pass_flags(&self, expr: &mut Expr, scope: &Scope, unit: &Unit) {
        expr.operands_mut().into_iter().for_each(|it| self.pass_flags(it, scope, unit));
        let ExprKind::Call { procedure, arguments } = &mut expr.kind else { return };
        let dummies = &unit[*procedure].arguments;
        for (at, &dummy) in dummies.iter().enumerate() {
            let flag = self.flags.get(&dummy);
            let Some(place) = dummies.iter().position(|it| Some(it) == flag) else { continue };
            arguments.resize(dummies.len(), None);
            let owner = arguments[at].as_ref().map_or(Owner::Host, |actual| {
                match unit[dummy].indirection {
                    rex_ir::Indirection::Pointer => self.owner(actual, scope, unit),
                    _ => self.data_owner(actual, scope, unit),
                }
            });
            let kind = match owner {
                Owner::Either(flag) => ExprKind::Variable(flag),
                owner => ExprKind::Logical(owner == Owner::Host),
            };
            arguments[place] = Some(Expr::new(kind, LOGICAL, expr.span));
        }
    }

    fn statement(&mut self, stmt: &mut Stmt, scope: &Scope, unit: &Unit) -> Option<Diagnostic> {
        let span = stmt.span;
        match &stmt.kind {
            StmtKind::Associate { symbol, target } => {
                if let Owner::Either(flag) = self.data_owner(target, scope, unit) {
                    self.flags.insert(*symbol, flag);
                }
            }
            StmtKind::Assign { target, value } if may_allocate(target, value, unit) => {
                let owner = self.data_owner(target, scope, unit);
                if scope.is_masked {
                    let is_refused = owner != Owner::Host && unit.owns_allocations(&target.ty);
                    return is_refused.then(|| masked(span));
                }
                let change = Change::Assign { value: value.clone(), in_place: false };
                *stmt = choose(owner, statement(target.clone(), change, span), stmt.clone());
            }
            StmtKind::PointTo { pointer, target: Some(target), .. } => {
                let escapes = self.holders.data(target, scope, unit).allocated
                    && self.owner(pointer, scope, unit) != Owner::Device
                    && (pointer.as_variable())
                        .is_none_or(|id| matches!(unit[id].storage, Storage::Global(_)));
                return escapes.then(|| escaping(&unit.path(pointer), span));
            }
            StmtKind::Allocation(allocation) => {
                let (lowered, found) = self.allocation(allocation, span, scope, unit);
                *stmt = lowered;
                return found;
            }
            _ => {}
        }
        None
    }

    fn allocation(
        &mut self,
        allocation: &Allocation,
        span: Span,
        scope: &Scope,
        unit: &Unit,
    ) -> (Stmt, Option<Diagnostic>) {
        let Allocation { object, change } = allocation;
        let (mut lowered, mut found) = (statement(object.clone(), change.clone(), span), None);
        if let Change::Renew { .. } = change {
            let in_place = statement(object.clone(), Change::Renew { in_place: true }, span);
            return (choose(self.owner(object, scope, unit), lowered, in_place), None);
        }
        for object in allocation.changed() {
            let owner = match change {
                // The statement checks that its target is such a one.
                Change::Deallocate if is_pointer(object, unit) => {
                    let is_own = self.holders.data(object, scope, unit).allocated;
                    if is_own { Owner::Device } else { Owner::Host }
                }
                _ => self.owner(object, scope, unit),
            };
            let name = unit.path(object);
            let is_called = self.holders.holder(object, scope, unit) != Default::default();
            if owner == Owner::Host
                && is_called
                && !scope.is_conditional
                && object.root().is_some_and(|it| self.reported.insert(it))
            {
                found = Some(mapped(object, span, scope.is_region, unit));
            }
            let text =
                format!("`{name}` may be mapped, so device code cannot change its allocation");
            let ty = Type::Character { length: Bound::Constant(text.len() as i64) };
            let code = Some(Expr::new(ExprKind::Character(text.into()), ty, span));
            lowered = choose(owner, lowered, Stmt::new(StmtKind::Stop { code, error: true }, span));
        }
        (lowered, found)
    }
}

fn choose(owner: Owner, own: Stmt, mapped: Stmt) -> Stmt {
    match owner {
        Owner::Device => own,
        Owner::Host => mapped,
        Owner::Either(flag) => {
            let span = own.span;
            let condition = Expr::new(ExprKind::Variable(flag), LOGICAL, span);
            Stmt::new(StmtKind::If { condition, then: vec![mapped], otherwise: vec![own] }, span)
        }
    }
}

/// A procedure may be called only where all is well, so there it is a warning.
fn mapped(object: &Expr, span: Span, is_region: bool, unit: &Unit) -> Diagnostic {
    let name = unit.path(object);
    let (message, help) = match object.root().filter(|_| is_region) {
        _ if shape::is_behind_pointer(object, unit) || is_pointer(object, unit) && !is_region => (
            format!("`{name}` may lead to mapped data, whose allocation device code cannot change"),
            "use a pointer of device code's own, which never points to mapped data".to_owned(),
        ),
        root => (
            format!("`{name}` is mapped, so device code cannot change its allocation"),
            match root {
                Some(root) => {
                    format!("allocate it on the host, or make `{}` private", unit[root].name)
                }
                None => "allocate it on the host, or pass a local or private variable".to_owned(),
            },
        ),
    };
    match is_region {
        true => Diagnostic::error(Kind::Unsupported, span, message),
        false => Diagnostic::warning(
            Warning::MappedAllocation,
            span,
            message + "; the program stops here",
        ),
    }
    .help(help)
}

fn masked(span: Span) -> Diagnostic {
    let message = "in device code, `where` and `forall` cannot assign an object that has \
                   allocatable components";
    Diagnostic::error(Kind::Unsupported, span, message).help("write it as a `do` loop")
}

fn escaping(name: &str, span: Span) -> Diagnostic {
    let message = format!("`{name}` may be mapped, and its new target may not outlast its thread");
    Diagnostic::error(Kind::Unsupported, span, message)
        .help("allocate the target on the host, and map it")
}
