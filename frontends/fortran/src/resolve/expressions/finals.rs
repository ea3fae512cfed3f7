//! The calls of final procedures (Fortran 2018, 7.5.6).

use rex_ir::{Expr, ExprKind, Indirection, Intrinsic, RecordId, Stmt, StmtKind, Type};

use super::Typer;
use crate::ast::Binding;
use crate::error::{Result, unsupported};
use crate::typing::intrinsics::Actual;

impl Typer<'_> {
    /// Whether the end of an object calls any, for itself or for a component.
    pub fn is_finalizable(&self, ty: &Type) -> bool {
        let mut bindings = self
            .unit
            .with_parts(ty.record())
            .into_iter()
            .flat_map(|it| self.records.bindings(it, &self.unit));
        bindings.any(|it| matches!(it, Binding::Final(_)))
    }

    /// What runs before an object ends. It does nothing for one that is not there.
    pub fn finalization(&mut self, object: &Expr) -> Result<Vec<Stmt>> {
        let Some(record) = object.ty.record().filter(|_| self.is_finalizable(&object.ty)) else {
            return Ok(Vec::new());
        };
        let span = object.span;
        let fields = self.unit[record].fields.clone().into_iter().enumerate();
        let fields = Vec::from_iter(fields.filter(|(_, field)| {
            field.indirection != Indirection::Pointer && self.is_finalizable(&field.ty)
        }));
        if let Some(what) = self.obstacle(object, record, !fields.is_empty()) {
            let message = format!("device code cannot call the final procedures of {what}");
            return Err(unsupported(span, message)
                .help("create and end it on the host, or clean up by a plain procedure"));
        }
        let call = self.final_call(object, record)?;
        let mut body = Vec::from_iter(call.map(|it| Stmt::new(StmtKind::Evaluate(it), span)));
        for (field, declared) in fields {
            let kind = ExprKind::Member { base: Box::new(object.clone()), field };
            body.extend(self.finalization(&Expr::new(kind, declared.ty, span))?);
        }
        let is_optional = object.as_variable().is_some_and(|id| self.unit[id].attributes.optional);
        let intrinsic = match self.unit.indirection(object) {
            Indirection::Allocatable => Intrinsic::Allocated,
            Indirection::Pointer => Intrinsic::Associated,
            Indirection::Direct if is_optional => Intrinsic::Present,
            Indirection::Direct => return Ok(body),
        };
        let test = ExprKind::Intrinsic { intrinsic, arguments: vec![Some(object.clone())] };
        let condition = Expr::new(test, Type::Logical { bytes: 4 }, span);
        Ok(vec![Stmt::new(StmtKind::If { condition, then: body, otherwise: Vec::new() }, span)])
    }

    fn obstacle(&self, object: &Expr, record: RecordId, has_parts: bool) -> Option<&'static str> {
        let parent = self.unit[record].parent;
        let mut inherited = parent.into_iter().flat_map(|it| self.records.bindings(it, &self.unit));
        Some(match () {
            () if self.unit.is_polymorphic(object) => "a polymorphic object",
            () if inherited.any(|it| matches!(it, Binding::Final(_))) => "a parent type",
            () if has_parts && object.ty.rank() > 0 => "the components of an array",
            () if self.unit.holds_itself(record) => "a type that holds itself",
            () => return None,
        })
    }

    /// That for the object's rank, or else an elemental one.
    fn final_call(&mut self, object: &Expr, record: RecordId) -> Result<Option<Expr>> {
        let facts = self.records.facts(record);
        let (definition, scope) = (facts.definition, self.names[facts.entity].scope);
        let actuals = vec![Actual { keyword: None, value: object.clone() }];
        let mut candidates = Vec::new();
        for binding in &definition.bindings {
            if let Binding::Final(name) = binding {
                candidates.push((self.names.specific(scope, name)?, actuals.clone()));
            }
        }
        let found = self.best_match(&candidates)?;
        found.map(|index| self.call(candidates[index].0, &actuals, object.span)).transpose()
    }
}
