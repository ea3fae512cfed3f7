//! Variables and their parts, as values, as views and as addresses.

use rex_ir::{BinaryOp, Expr, ExprKind, Field, Indirection, Intrinsic, Storage, Subscript, Type};

use crate::cuda::Printer;
use crate::cuda::code::expr::{Code, Precedence, widens};
use crate::cuda::declarations::types::is_address;
use crate::writer::call;

impl Printer<'_> {
    pub fn designator(&self, expr: &Expr) -> Code {
        if let Some(child) = self.unit.child_of(expr) {
            return self.convert(&child, &expr.ty);
        }
        if let Some(address) = self.held_address(expr) {
            return Code::new(format!("*{address}"), Precedence::Unary);
        }
        Code::postfix(match &expr.kind {
            ExprKind::Index { base, subscripts } => self.through_bins(
                base.as_variable().filter(|_| expr.ty.rank() == 0),
                self.indexed(base, subscripts),
            ),
            ExprKind::Member { base, field } if base.ty.rank() > 0 => {
                let record = self.type_name(base.ty.element());
                format!(
                    "{}.member(&{record}::{})",
                    self.object(base),
                    self.field_name(base, *field)
                )
            }
            ExprKind::Member { .. } if expr.ty.rank() > 0 && self.unit.is_polymorphic(expr) => {
                self.choosing("rex::by_bytes", [self.holder(expr)])
            }
            ExprKind::Member { .. } if expr.ty.rank() > 0 => self.holder(expr) + ".view()",
            ExprKind::Substring { base, first, last } => {
                let first = first.as_ref().map_or("1".into(), |first| self.index(first));
                let last = last.as_ref().map(|last| self.index(last));
                call("rex::substring", [self.expr(base), first].into_iter().chain(last))
            }
            _ => self.holder(expr),
        })
    }

    /// A variable or field itself: the address or descriptor, if it has one.
    pub fn holder(&self, expr: &Expr) -> String {
        match &expr.kind {
            ExprKind::Variable(symbol) => self.name(*symbol),
            ExprKind::Member { base, field } if base.ty.rank() == 0 => {
                let name = self.field_name(base, *field);
                match self.held_address(base) {
                    Some(address) => format!("{address}->{name}"),
                    None if matches!(base.ty, Type::Pointer(_)) => {
                        format!("{}->{name}", self.object(base))
                    }
                    None => format!("{}.{name}", self.object(base)),
                }
            }
            _ => self.object(expr),
        }
    }

    /// What takes an element's subscripts.
    fn accessor(&self, array: &Expr) -> String {
        match &array.kind {
            ExprKind::ReadOnly(component) => self.holder(component) + ".at",
            _ => self.holder(array),
        }
    }

    pub fn field(&self, base: &Expr, index: usize) -> Option<&Field> {
        let ty = match base.ty.element() {
            Type::Pointer(target) => target,
            other => other,
        };
        let Type::Record(record) = ty else { return None };
        self.mentioned.borrow_mut().records.insert(*record);
        self.unit[*record].fields.get(index)
    }

    fn field_name(&self, base: &Expr, index: usize) -> String {
        match self.field(base, index) {
            Some(field) => self.names.field(&field.name),
            // The parts of a complex number.
            None => if index == 0 { "re" } else { "im" }.into(),
        }
    }

    /// The address that a scalar is reached through, if it is allocatable, a pointer or optional.
    pub fn held_address(&self, expr: &Expr) -> Option<String> {
        let held = match &expr.kind {
            ExprKind::Variable(symbol) => is_address(&self.unit[*symbol]),
            ExprKind::Member { base, field } if expr.ty.rank() == 0 => self
                .field(base, *field)
                .is_some_and(|field| field.indirection != Indirection::Direct),
            _ => false,
        };
        held.then(|| self.holder(expr))
    }

    /// A subscript such as `j + 1`, with its constant marked for the array to keep apart.
    fn shifted(&self, index: &Expr) -> Option<String> {
        match &index.kind {
            ExprKind::Convert(inner) if widens(&inner.ty, &index.ty) => self.shifted(inner),
            ExprKind::Binary(op @ (BinaryOp::Add | BinaryOp::Subtract), from, steps) => {
                let steps = steps.as_integer().filter(|steps| (1..1 << 31).contains(steps))?;
                let sign = if *op == BinaryOp::Add { '+' } else { '-' };
                Some(format!("{} {sign} {steps}_ix", self.code(from).at(Precedence::Additive)))
            }
            _ => None,
        }
    }

    fn indexed(&self, base: &Expr, subscripts: &[Subscript]) -> String {
        let multiplies = has_variable_strides(&base.ty);
        let indices: Option<Vec<_>> = subscripts
            .iter()
            .map(|subscript| match subscript {
                Subscript::Index(index) => {
                    let shifted = multiplies.then(|| self.shifted(index)).flatten();
                    shifted.or_else(|| Some(self.index(index)))
                }
                _ => None,
            })
            .collect();
        let array = match &base.kind {
            ExprKind::ReadOnly(component) => component,
            _ => base,
        };
        match indices {
            Some(indices) if self.unit.is_polymorphic(array) => {
                self.choosing("rex::element", [self.expr(array)].into_iter().chain(indices))
            }
            Some(indices) if base.ty.rank() > 0 => {
                call(&self.passed_component(base).unwrap_or_else(|| self.accessor(base)), indices)
            }
            Some(indices) => format!("{}[{}]", self.object(base), indices.join("][")),
            None => {
                let ranges = subscripts.iter().enumerate();
                let ranges = ranges.map(|(at, subscript)| self.range(base, at + 1, subscript));
                call(&format!("{}.section", self.object(base)), ranges)
            }
        }
    }

    fn range(&self, base: &Expr, dimension: usize, subscript: &Subscript) -> String {
        let (lower, upper, stride) = match subscript {
            Subscript::Index(index) => return self.index(index),
            Subscript::Triplet { lower, upper, stride } => (lower, upper, stride),
            Subscript::Counted { lower, length, stride } => (lower, length, stride),
        };
        if lower.is_none() && upper.is_none() && stride.is_none() {
            return "rex::All()".into();
        }
        let end = |given: &Option<Expr>, inquiry: &str| match given {
            Some(value) => self.index(value),
            None => format!("{}.{inquiry}({dimension})", self.object(base)),
        };
        let stride = stride.as_ref().map(|stride| self.index(stride));
        call("rex::Range", [end(lower, "first"), end(upper, "last")].into_iter().chain(stride))
    }

    /// Something that a reference can bind to: the variable, or else a copy of the value.
    pub fn reference(&self, expr: &Expr) -> String {
        match expr.root().map(|root| &self.unit[root]) {
            Some(root) if !matches!(root.storage, Storage::Constant(_)) => {
                let in_view = root.ty.rank() > 0 || is_address(root);
                let read_only = root.attributes.read_only
                    || root.storage == Storage::Argument(rex_ir::Intent::In);
                if read_only && !in_view {
                    return call("rex::unqualified", [self.expr(expr)]);
                }
                self.expr(expr)
            }
            _ => call(&format!("rex::copy<{}>", self.storage_name(&expr.ty)), [self.expr(expr)]),
        }
    }

    /// The address of a scalar, as that of a related type.
    pub fn address_as(&self, expr: &Expr, ty: &Type) -> String {
        match (&expr.ty, ty) {
            (Type::Record(own), Type::Record(other)) if own != other => {
                format!("reinterpret_cast<{} *>({})", self.type_name(ty), self.address(expr))
            }
            _ => self.address(expr),
        }
    }

    /// The address of a scalar or of an array's first element, which is null if it has none.
    pub fn address(&self, expr: &Expr) -> String {
        if let Some(child) = self.unit.child_of(expr) {
            return self.address_as(&child, &expr.ty);
        }
        match (&expr.ty, &expr.kind) {
            (_, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. }) => "nullptr".into(),
            (Type::Array(_), _) => format!("{}.data", self.object(expr)),
            (Type::Character { .. }, ExprKind::Variable(_)) => {
                format!("{}.data", self.holder(expr))
            }
            (Type::Character { .. }, _) => self
                .held_address(expr)
                .unwrap_or_else(|| format!("rex::Chars({}).data", self.expr(expr))),
            (_, ExprKind::Call { procedure, arguments }) if self.returns_address(*procedure) => {
                self.plain_call(*procedure, arguments)
            }
            _ => self.held_address(expr).unwrap_or_else(|| format!("&{}", self.reference(expr))),
        }
    }
}

/// Whether the array has several dimensions, and its address arithmetic is not all by constants.
fn has_variable_strides(ty: &Type) -> bool {
    let Type::Array(array) = ty else { return false };
    let [leading @ .., _] = &array.dimensions[..] else { return false };
    !leading.is_empty() && (!array.contiguous || leading.iter().any(|it| it.extent().is_none()))
}
