//! The dynamic types of polymorphic objects.

use std::collections::BTreeSet;

use rex_ir::{
    BinaryOp, CompanionKind, Expr, ExprKind, Indirection, Intent, Intrinsic, RecordId, Span, Stmt,
    StmtKind, Storage, SymbolId, Type, visit,
};

use super::companions::repointed_component;
use super::{Known, intrinsic, no_identity, which};
use crate::ast::{Attribute, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::expressions::{Typer, private};
use crate::resolve::names::EntityKind;
use crate::typing::intrinsics::Actual;
use crate::typing::types::{Category, kind_of};

const UNKNOWN: &str = "this object has a type that was not known when the program was linked";

impl Typer<'_> {
    /// The types that an object of a declared type can have. One that rex cannot lay out is not known.
    pub fn possible_types(&mut self, declared: RecordId) -> Result<Vec<RecordId>> {
        let mut family = self.names.family(self.records.facts(declared).entity)?;
        family.retain(|it| match self.names[*it].kind {
            EntityKind::Type(definition) => !definition.attributes.contains(&Attribute::Abstract),
            _ => false,
        });
        Ok(family.into_iter().filter_map(|it| self.record(it).ok()).collect())
    }

    pub fn type_identity(&mut self, record: RecordId, span: Span) -> Expr {
        self.target(self.records.facts(record).entity, Some(record), span)
    }

    /// The identity of an object's dynamic type.
    pub fn identity(&mut self, object: &Expr) -> Result<Expr> {
        let span = object.span;
        let Type::Record(declared) = *object.ty.element() else {
            return Err(invalid(span, "this is not an object of an extensible type"));
        };
        if !self.unit.is_polymorphic(object) {
            return Ok(self.type_identity(declared, span));
        }
        // The host checks what it gives the kernel against the targets.
        for record in self.possible_types(declared)? {
            self.type_identity(record, span);
        }
        match &object.kind {
            ExprKind::Index { base, .. } | ExprKind::Parentheses(base) => self.identity(base),
            ExprKind::Member { .. } if self.can_be_repeated(object) => {
                Ok(intrinsic(Intrinsic::TypeOf, [object.clone()], Type::IDENTITY, span))
            }
            ExprKind::Member { .. } => Err(unsupported(
                span,
                "device code needs this object's dynamic type, and a subscript calls an impure function",
            )
            .help("put the subscript's value in a variable first")),
            &ExprKind::Variable(symbol) => match self.entity_of(symbol) {
                Some(entity) => Ok(self.companion(entity, CompanionKind::Type, span)),
                None => self.associated_identity(symbol, span),
            },
            _ => Err(unsupported(span, "device code cannot tell the dynamic type of a function's result")
                .help("make the function a subroutine, with a `class` pointer as its argument")),
        }
    }

    fn can_be_repeated(&self, designator: &Expr) -> bool {
        let (unit, mut is_pure) = (&self.unit, true);
        let is_read = |it: &SymbolId| {
            matches!(unit[*it].storage, Storage::Argument(Intent::In | Intent::Value))
        };
        visit::each_expr(designator, &mut |part| {
            if let ExprKind::Call { procedure, .. } = part.kind {
                is_pure &= self.instances.is_pure(procedure, &self.names)
                    || (unit.globals.is_empty() && unit[procedure].arguments.iter().all(is_read));
            }
        });
        is_pure
    }

    /// An associate name keeps the type that its selector had. See [`Self::kept_identity`].
    fn associated_identity(&mut self, name: SymbolId, span: Span) -> Result<Expr> {
        let selector = self.frame.selectors.get(&name).cloned();
        let selector = selector.ok_or_else(|| unsupported(span, UNKNOWN))?;
        if selector.as_variable().is_some_and(|it| self.unit[it].indirection == Indirection::Direct)
        {
            return self.identity(&selector);
        }
        let kept = Name::new(&format!("{}_type", self.unit[name].name), span);
        let add = || self.unit.add_symbol(private(&kept, Type::IDENTITY));
        let symbol = *self.frame.kept_identities.entry(name).or_insert_with(add);
        Ok(self.reference(symbol, span))
    }

    /// Declares the identity of an associate name's type, if its construct has asked for that.
    pub fn kept_identity(&mut self, name: SymbolId, selector: &Expr) -> Result<Option<Stmt>> {
        let Some(symbol) = self.frame.kept_identities.remove(&name) else { return Ok(None) };
        let initializer = Some(self.identity(selector)?);
        Ok(Some(Stmt::new(
            StmtKind::Declare { symbol, initializer, constant: false },
            selector.span,
        )))
    }

    /// What must come before a pointer gets a target, or none.
    pub fn retyping(&mut self, pointer: &Expr, target: Option<&Expr>) -> Result<Option<Stmt>> {
        if !self.unit.is_polymorphic(pointer) {
            return Ok(None);
        }
        if pointer.as_variable().is_none() {
            return target.map_or(Ok(None), |_| Err(repointed_component(pointer.span)));
        }
        let value = target.map_or(Ok(no_identity(pointer.span)), |it| self.identity(it))?;
        let target = self.identity(pointer)?;
        self.defines(&target);
        Ok(Some(Stmt::new(StmtKind::Assign { target, value }, pointer.span)))
    }

    /// What a `class` dummy is known to be, given an actual argument that is not polymorphic.
    pub fn known_type(&self, actual: &Expr) -> Option<Known> {
        match *actual.ty.element() {
            _ if self.unit.is_polymorphic(actual) => None,
            Type::Record(record) => Some(Known::Record(record)),
            _ => Some(Known::Intrinsic(Category::of(&actual.ty)?, kind_of(&actual.ty)?)),
        }
    }

    /// `same_type_as`, or else `extends_type_of`.
    pub fn compare_types(&mut self, is_same: bool, actuals: &[Actual], span: Span) -> Result<Expr> {
        let [one, other] = actuals else { return Err(invalid(span, "this takes two objects")) };
        let is_swapped = one.keyword.as_ref().is_some_and(|it| it != "a");
        let [one, other] = if is_swapped { [other, one] } else { [one, other] };
        let ((place, types), (other_place, others)) =
            (self.place_of_type(&one.value)?, self.place_of_type(&other.value)?);
        let truth = self.kinds().logical();
        let binary = |operator, left, right| {
            Expr::new(
                ExprKind::Binary(operator, Box::new(left), Box::new(right)),
                truth.clone(),
                span,
            )
        };
        let is_at = |place: &Expr, at: usize| {
            binary(BinaryOp::Equal, place.clone(), Expr::integer(at as i128 + 1, Type::INT, span))
        };
        let pairs = (0..types.len()).flat_map(|at| (0..others.len()).map(move |to| (at, to)));
        let holds = |&(at, to): &(usize, usize)| {
            let mut lineage =
                self.unit.lineage(types[at]).take(if is_same { 1 } else { usize::MAX });
            lineage.any(|it| it == others[to])
        };
        let tests = pairs
            .filter(holds)
            .map(|(at, to)| binary(BinaryOp::And, is_at(&place, at), is_at(&other_place, to)));
        let any = tests.reduce(|left, right| binary(BinaryOp::Or, left, right));
        Ok(any.unwrap_or(Expr::new(ExprKind::Logical(false), truth.clone(), span)))
    }

    /// The types that an inquiry may find, and the place among them, from 1, of the object's.
    fn place_of_type(&mut self, object: &Expr) -> Result<(Expr, Vec<RecordId>)> {
        let (identity, span) = (self.identity(object)?, object.span);
        let Type::Record(declared) = *object.ty.element() else {
            return Err(invalid(span, UNKNOWN));
        };
        if !self.unit.is_polymorphic(object) {
            return Ok((Expr::integer(1, Type::INT, span), vec![declared]));
        }
        // One that is unallocated has its declared type.
        let mut types = [vec![declared], self.possible_types(declared)?].concat();
        types.dedup();
        let mut targets = Vec::from_iter(types.iter().map(|it| self.type_identity(*it, span)));
        targets.push(no_identity(span));
        types.push(declared);
        Ok((which(identity, UNKNOWN, targets, span), types))
    }

    /// Adds the extensions whose components the current region may have to map with its variables.
    pub fn note_extensions(&mut self) {
        let symbols = BTreeSet::from_iter(self.frame.symbols.values().copied());
        let symbols = symbols.into_iter().map(|it| &self.unit[it]);
        let mut pending =
            Vec::from_iter(symbols.map(|it| (it.ty.clone(), it.attributes.polymorphic)));
        let mut seen = BTreeSet::new();
        while let Some((ty, is_polymorphic)) = pending.pop() {
            let &Type::Record(record) = ty.element() else { continue };
            if !seen.insert((record, is_polymorphic)) {
                continue;
            }
            let fields = self.unit[record].fields.iter();
            pending.extend(fields.map(|it| (it.ty.clone(), it.is_polymorphic())));
            let extensions = is_polymorphic.then(|| self.possible_types(record).ok()).flatten();
            for extension in extensions.into_iter().flatten() {
                let mut added =
                    self.unit[extension].fields[self.unit[record].fields.len()..].iter();
                if added.any(|it| {
                    it.indirection != Indirection::Direct
                        || it.dynamic.is_some()
                        || self.unit.holds_addresses(&it.ty)
                }) {
                    self.type_identity(extension, Span::default());
                    pending.push((Type::Record(extension), false));
                }
            }
        }
    }
}
