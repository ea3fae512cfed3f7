//! Calls: their actual arguments, and elemental subroutines.

use rex_ir::{
    Bound, Expr, ExprKind, Indirection, Intent, Intrinsic, ProcedureId, Stmt, StmtKind, Storage,
    Symbol, Type,
};

use super::build::{any_part, is_designator, is_null};
use super::prepare::Subscripts;
use super::{Lowered, Scalarizer, refuse};

/// The bounds and length that a type evaluates on entry to its scope.
pub fn evaluated_bounds(ty: &mut Type) -> Vec<&mut Expr> {
    let bounds = match ty {
        Type::Array(array) => array
            .dimensions
            .iter_mut()
            .flat_map(|each| [&mut each.lower, &mut each.upper])
            .collect(),
        Type::Character { length } => vec![length],
        _ => Vec::new(),
    };
    let evaluated = bounds.into_iter().filter_map(|bound| match bound {
        Bound::OnEntry(value) => Some(&mut **value),
        _ => None,
    });
    evaluated.collect()
}

impl Scalarizer<'_> {
    /// Lowers a call of a subroutine, or of a function whose result is not used.
    pub(super) fn evaluate(&mut self, mut call: Expr) -> Lowered {
        self.spare_copies(&mut call);
        let elemental = match &call.kind {
            ExprKind::Call { procedure, .. } => self.unit[*procedure].elemental,
            ExprKind::Intrinsic { intrinsic, .. } => *intrinsic == Intrinsic::Mvbits,
            _ => false,
        };
        if elemental && self.elemental_operands(&call).iter().any(|each| each.ty.rank() > 0) {
            return self.evaluate_each(call);
        }
        let mut after = Vec::new();
        match &mut call.kind {
            ExprKind::Call { procedure, arguments } => {
                after = self.arguments(*procedure, arguments)?
            }
            ExprKind::Intrinsic { intrinsic: Intrinsic::CFPointer, arguments } => {
                arguments
                    .iter()
                    .flatten()
                    .skip(1)
                    .take(1)
                    .try_for_each(|each| self.check_pointer(each))?;
                arguments.iter_mut().flatten().try_for_each(|each| self.object(each))?;
            }
            ExprKind::Intrinsic { intrinsic: Intrinsic::Renew, .. } => {}
            _ => self.scalar(&mut call)?,
        }
        self.emit(StmtKind::Evaluate(call));
        self.out.extend(after);
        Ok(())
    }

    /// Passes a variable in parentheses as it is, where the call cannot change it.
    fn spare_copies(&self, call: &mut Expr) {
        let ExprKind::Call { procedure, arguments } = &mut call.kind else { return };
        let dummies = &self.unit[*procedure].arguments;
        let only_read = |at: usize| {
            let storage = dummies.get(at).map(|dummy| &self.unit[*dummy].storage);
            matches!(storage, Some(Storage::Argument(Intent::In | Intent::Value)))
        };
        for at in (0..arguments.len()).filter(|at| only_read(*at)) {
            let Some(actual @ Expr { kind: ExprKind::Parentheses(inner), .. }) = &arguments[at]
            else {
                continue;
            };
            let mut changed = arguments.iter().enumerate().filter(|(at, _)| !only_read(*at));
            let is_changed = changed.any(|(_, it)| it.iter().any(|it| self.may_alias(it, inner)));
            // One that a procedure reaches by itself is copied only if that allocates nothing.
            let is_in_reach = self.is_in_reach(inner) && !self.unit.owns_allocations(&actual.ty);
            if is_designator(inner) && !is_changed && !is_in_reach {
                arguments[at] = Some((**inner).clone());
            }
        }
    }

    fn evaluate_each(&mut self, mut call: Expr) -> Lowered {
        self.prepare_operands(&mut call)?;
        // A value is computed before the call changes any variable in it.
        for value in call.operands_mut() {
            if value.ty.rank() > 0 && !is_designator(value) {
                self.materialize(value)?;
            }
        }
        self.loops(&self.common_shape(&self.elemental_operands(&call))?, |this, at| {
            this.select_operands(&mut call, at)?;
            this.evaluate(call)
        })
    }

    /// Lowers the arguments of a function.
    pub(super) fn call(&mut self, call: &mut Expr) -> Lowered {
        let ExprKind::Call { procedure, arguments } = &mut call.kind else { return Ok(()) };
        let after = self.arguments(*procedure, arguments)?;
        self.receive(call);
        if !after.is_empty() && !is_designator(call) {
            if call.ty.rank() > 0 { self.name_result(call) } else { self.save(call) }
        }
        self.out.extend(after);
        Ok(())
    }

    /// Returns the statements that copy results back after the call.
    fn arguments(
        &mut self,
        procedure: ProcedureId,
        actuals: &mut [Option<Expr>],
    ) -> Lowered<Vec<Stmt>> {
        let procedure = &self.unit[procedure];
        let symbols = procedure.arguments.iter().chain(&procedure.result);
        let mut declared: Vec<Symbol> = symbols.map(|symbol| self.unit[*symbol].clone()).collect();
        if procedure.heading.is_some() {
            return Ok(Vec::new());
        }
        declared.iter_mut().try_for_each(|dummy| self.check_dummy(dummy))?;
        let mut after = Vec::new();
        for (dummy, actual) in declared.iter().zip(actuals) {
            if let Some(actual) = actual.as_mut().filter(|actual| !is_null(actual)) {
                after.extend(self.argument(dummy, actual)?);
            }
        }
        Ok(after)
    }

    fn argument(&mut self, dummy: &Symbol, actual: &mut Expr) -> Lowered<Vec<Stmt>> {
        let only_read = matches!(dummy.storage, Storage::Argument(Intent::In | Intent::Value));
        if dummy.indirection == Indirection::Pointer && !only_read {
            self.check_pointer(actual)?;
        }
        if dummy.indirection == Indirection::Allocatable && dummy.attributes.reallocated {
            self.check_text(actual)?;
        }
        if actual.ty.rank() == 0 {
            self.scalar(actual)?;
            let is_value = matches!(actual.kind, ExprKind::Parentheses(_))
                || (dummy.storage == Storage::Argument(Intent::Value)
                    && self.unit.owns_allocations(&actual.ty));
            if is_value && !actual.ty.is_scalar() {
                self.save(actual);
            }
            return Ok(Vec::new());
        }
        let root = actual.root().map(|root| &self.unit[root].storage);
        let is_variable = root.is_some_and(|storage| !matches!(storage, Storage::Constant(_)));
        if self.is_regular(actual) || only_read || !is_variable || has_vector_subscript(actual) {
            self.view(actual)?;
            return Ok(Vec::new());
        }
        self.designator(actual, Subscripts::Now)?;
        let original = actual.clone();
        self.materialize(actual)?;
        self.collect(|this| this.copy(&original, actual, None, &[]))
    }

    /// Refuses a dummy argument or result that a procedure's heading cannot represent.
    fn check_dummy(&mut self, dummy: &mut Symbol) -> Lowered {
        let (span, name) = (dummy.span, dummy.name.clone());
        if !(dummy.ty.is_strings() && matches!(dummy.storage, Storage::Argument(_))) {
            self.check_type(&dummy.ty, span)?;
        }
        match (&dummy.storage, dummy.indirection) {
            (_, Indirection::Allocatable | Indirection::Pointer) if dummy.attributes.optional => {
                return refuse(
                    span,
                    format!("`{name}`, an optional pointer or allocatable,"),
                    "make it a plain optional argument, or always pass it",
                );
            }
            (Storage::Argument(Intent::Value), _)
                if dummy.ty.size(&self.unit.records).is_none() || dummy.ty.rank() > 0 =>
            {
                return refuse(
                    span,
                    format!("passing `{name}` by value"),
                    "make it `intent(in)`, and copy it to a local variable",
                );
            }
            _ => {}
        }
        for bound in evaluated_bounds(&mut dummy.ty) {
            let mut lowered = bound.clone();
            self.collect(|this| this.scalar(&mut lowered))?;
            if lowered != *bound {
                return refuse(
                    bound.span,
                    format!("an array operation in the bounds of `{name}`"),
                    "pass the bound as an argument",
                );
            }
        }
        Ok(())
    }
}

pub fn has_vector_subscript(designator: &Expr) -> bool {
    any_part(designator, |part| {
        matches!(part.kind, ExprKind::Index { .. })
            && part.operands().iter().skip(1).any(|each| each.ty.rank() > 0)
    })
}
