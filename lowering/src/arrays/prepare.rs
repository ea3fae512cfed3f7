//! Gets array expressions ready to be evaluated one element at a time.

use rex_ir::{
    Bound, Expr, ExprKind, Indirection, Intent, Intrinsic, IntrinsicClass, StmtKind, Storage,
    Subscript, Type,
};

use super::build::is_designator;
use super::{Lowered, Scalarizer, refuse};

/// When the subscripts of a designator are evaluated.
#[derive(Clone, Copy, PartialEq)]
pub enum Subscripts {
    /// Where it stands, which is passed once.
    InPlace,
    /// Now, since it is evaluated for each element.
    Now,
}

impl Scalarizer<'_> {
    pub(super) fn prepare(&mut self, expr: &mut Expr) -> Lowered {
        if expr.ty.rank() == 0 {
            return self.invariant(expr);
        }
        if is_designator(expr) {
            return self.designator(expr, Subscripts::Now);
        }
        self.check_type(&expr.ty, expr.span)?;
        match &expr.kind {
            ExprKind::Constructor(_) => self.constructor(expr),
            ExprKind::Call { procedure, .. } if !self.unit[*procedure].elemental => {
                self.call(expr)?;
                if !is_designator(expr) {
                    self.name_result(expr);
                }
                Ok(())
            }
            ExprKind::Intrinsic { intrinsic, .. } => {
                self.check_intrinsic(expr)?;
                match intrinsic.class() {
                    IntrinsicClass::Inquiry => {
                        self.list_inquiries(expr).and_then(|()| self.constructor(expr))
                    }
                    IntrinsicClass::Transformational => self.prepare_transformation(expr),
                    _ => self.prepare_operands(expr),
                }
            }
            _ => self.prepare_operands(expr),
        }
    }

    /// Prepares the operands of an elemental operation or call.
    pub(super) fn prepare_operands(&mut self, expr: &mut Expr) -> Lowered {
        let ExprKind::Call { procedure, arguments } = &mut expr.kind else {
            return expr.operands_mut().into_iter().try_for_each(|each| self.prepare(each));
        };
        for (dummy, actual) in self.unit[*procedure].arguments.clone().into_iter().zip(arguments) {
            let (dummy, Some(actual)) = (&self.unit[dummy], actual) else { continue };
            let only_read = matches!(dummy.storage, Storage::Argument(Intent::In | Intent::Value));
            let may_be_absent = dummy.attributes.optional && self.may_be_absent(actual);
            if may_be_absent && actual.ty.rank() > dummy.ty.rank() {
                return refuse(
                    actual.span,
                    "an array that may be absent, as an elemental argument,",
                    "test `present`, and pass the section `(:)`",
                );
            }
            let is_object =
                matches!(dummy.ty, Type::Array(_) | Type::Record(_)) || may_be_absent || !only_read;
            if is_object && is_designator(actual) {
                self.designator(actual, Subscripts::Now)?;
            } else {
                self.prepare(actual)?;
            }
        }
        Ok(())
    }

    /// Whether an optional dummy argument could be absent when it is given this.
    pub(super) fn may_be_absent(&self, actual: &Expr) -> bool {
        let optional = actual.as_variable().is_some_and(|id| self.unit[id].attributes.optional);
        optional || self.unit.indirection(actual) != Indirection::Direct
    }

    /// Lowers a scalar into one that no array assignment can change, and that costs little.
    pub(super) fn invariant(&mut self, expr: &mut Expr) -> Lowered {
        self.scalar(expr)?;
        if !self.is_invariant(expr) {
            self.save(expr);
        }
        Ok(())
    }

    /// Replaces a lowered scalar by a new variable that has its value.
    pub(super) fn save(&mut self, expr: &mut Expr) {
        let ty = match expr.ty {
            Type::Character { .. } => {
                self.settle_characters(expr);
                Type::Character { length: self.length(expr).to_bound() }
            }
            _ => expr.ty.clone(),
        };
        *expr = self.temporary("value", ty, Some(expr.clone()));
    }

    fn is_invariant(&self, expr: &Expr) -> bool {
        use ExprKind::*;
        let all = |operands: &[&Expr]| operands.iter().all(|each| self.is_invariant(each));
        match &expr.kind {
            Variable(id) => {
                let symbol = &self.unit[*id];
                let is_part = self.associations.get(id).is_some_and(|of| !self.is_invariant(of));
                matches!(symbol.storage, Storage::Constant(_))
                    || symbol.attributes.unaliased && !is_part
            }
            Member { base, .. } => {
                self.unit.indirection(expr) != Indirection::Pointer && self.is_invariant(base)
            }
            Intrinsic { intrinsic, .. } if intrinsic.class() == IntrinsicClass::Inquiry => {
                let operands = expr.operands();
                let Some((object, others)) = operands.split_first() else { return true };
                let named = match &object.kind {
                    Member { base, .. } => self.is_invariant(base),
                    _ => object.as_variable().is_some(),
                };
                named && all(others)
            }
            Index { .. } | Substring { .. } | Call { .. } | Api { .. } => false,
            _ => all(&expr.operands()),
        }
    }

    /// Lowers the subscripts of a designator, and leaves it standing for the same data.
    pub(super) fn designator(&mut self, expr: &mut Expr, when: Subscripts) -> Lowered {
        self.check_object(expr)?;
        if !is_designator(expr) {
            return if expr.ty.rank() > 0 { self.view(expr) } else { self.scalar(expr) };
        }
        let mut operands = expr.operands_mut().into_iter();
        if let Some(base) = operands.next() {
            self.designator(base, when)?;
        }
        for subscript in operands {
            match when {
                Subscripts::InPlace if subscript.ty.rank() == 0 => self.scalar(subscript)?,
                _ => self.prepare(subscript)?,
            }
        }
        Ok(())
    }

    /// Lowers an array into a regular section of a variable, which may be a new one.
    pub(super) fn view(&mut self, expr: &mut Expr) -> Lowered {
        if self.is_regular(expr) {
            return self.designator(expr, Subscripts::InPlace);
        }
        self.prepare(expr)?;
        if self.is_regular(expr) { Ok(()) } else { self.materialize(expr) }
    }

    /// Whether an array is a designator whose elements lie a whole number of elements apart.
    pub(super) fn is_regular(&self, expr: &Expr) -> bool {
        let is_whole = |array: &Expr| match &array.kind {
            ExprKind::Member { base, .. } => base.ty.rank() == 0,
            _ => array.as_variable().is_some(),
        };
        match &expr.kind {
            ExprKind::Member { base, .. } if base.ty.rank() > 0 => {
                let size =
                    |ty: &Type| ty.element().size(&self.unit.records).filter(|size| *size > 0);
                let divides =
                    size(&base.ty).zip(size(&expr.ty)).is_some_and(|(all, part)| all % part == 0);
                divides && self.is_regular(base)
            }
            ExprKind::Index { base, subscripts } => {
                let is_vector = |each: &Subscript| matches!(each, Subscript::Index(index) if index.ty.rank() > 0);
                is_whole(base) && !subscripts.iter().any(is_vector)
            }
            _ => is_whole(expr),
        }
    }

    /// Replaces a prepared array by a new variable that has its value.
    pub(super) fn materialize(&mut self, expr: &mut Expr) -> Lowered {
        let shape = self.shape(expr)?;
        let copy = self.temporary_array("temporary", expr.ty.element(), &shape)?;
        self.copy(&copy, expr, None, &[])?;
        *expr = copy;
        Ok(())
    }

    /// Replaces a lowered call by a name for its result.
    pub(super) fn name_result(&mut self, call: &mut Expr) {
        let result = match &call.kind {
            ExprKind::Call { procedure, .. } => self.unit[*procedure].result,
            _ => None,
        };
        let is_pointer = result.is_some_and(|id| self.unit[id].indirection == Indirection::Pointer);
        let mut ty = call.ty.clone();
        if let Type::Array(array) = &mut ty {
            array.contiguous = !is_pointer;
            for dimension in &mut array.dimensions {
                let extent = dimension.extent().and_then(|extent| i64::try_from(extent).ok());
                dimension.lower = if is_pointer { Bound::Carried } else { Bound::Constant(1) };
                dimension.upper =
                    extent.filter(|_| !is_pointer).map_or(Bound::Carried, Bound::Constant);
            }
        }
        let (symbol, name) = self.symbol("result", ty);
        let attributes = &mut self.unit.symbols[symbol.index()].attributes;
        attributes.unaliased = !is_pointer;
        attributes.reallocated &= !is_pointer;
        let target = std::mem::replace(call, name);
        self.emit(StmtKind::Associate { symbol, target });
    }

    /// Refuses an optional dummy as an intrinsic's optional argument, except as a mask.
    pub(super) fn check_intrinsic(&self, expr: &Expr) -> Lowered {
        use Intrinsic::*;
        let ExprKind::Intrinsic { intrinsic, arguments } = &expr.kind else { return Ok(()) };
        let optional = match intrinsic {
            Cmplx | Size | Lbound | Ubound | Associated | CAssociated => 1..2,
            Max | Min | Ishftc | Index | Scan | Verify | Pack | Reshape | Eoshift | Cshift
            | Transfer => 2..usize::MAX,
            Maxloc | Minloc => 3..4,
            Findloc => 4..5,
            _ => 0..0,
        };
        for (at, argument) in arguments.iter().enumerate() {
            let Some(argument) = argument else { continue };
            let dummy = argument.as_variable().filter(|id| self.unit[*id].attributes.optional);
            if dummy.is_some() && optional.contains(&at) {
                let what = format!("an optional dummy as this argument of `{}`", intrinsic.name());
                return refuse(
                    argument.span,
                    what,
                    "test `present`, and call the intrinsic with or without it",
                );
            }
            let orders = matches!(intrinsic, Max | Min | Maxval | Minval | Maxloc | Minloc);
            if orders && matches!(argument.ty.element(), Type::Character { .. }) {
                return refuse(
                    argument.span,
                    format!("`{}` of characters", intrinsic.name()),
                    "compare them with `<` and `>`",
                );
            }
        }
        Ok(())
    }
}
