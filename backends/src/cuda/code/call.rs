//! How arguments are passed.

use rex_ir::{
    Expr, ExprKind, Indirection, Intent, Intrinsic, Linkage, Procedure, ProcedureId, Storage,
    Symbol, Type,
};

use crate::cuda::code::expr::{Code, Precedence};
use crate::cuda::declarations::types::is_address;
use crate::cuda::{Printer, STACK};
use crate::writer::call;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Convention {
    Value,
    Reference,
    ConstReference,
    /// The address of a scalar, or null.
    Address,
    /// The address of a sequence of elements, to which the callee gives a shape.
    Sequence,
    /// A view of an array or character variable.
    View,
    /// The view or address that a pointer or an allocatable is, for the callee to change.
    Association,
}

pub fn convention(procedure: &Procedure, dummy: &Symbol) -> Convention {
    let intent = match dummy.storage {
        Storage::Argument(intent) => intent,
        _ => Intent::InOut,
    };
    let internal = procedure.linkage == Linkage::Internal;
    match &dummy.ty {
        _ if dummy.indirection == Indirection::Pointer && intent != Intent::In => {
            Convention::Association
        }
        _ if dummy.indirection == Indirection::Allocatable
            && dummy.attributes.reallocated
            && intent != Intent::In =>
        {
            Convention::Association
        }
        Type::Array(array) if array.states_shape() => Convention::Sequence,
        Type::Array(_) | Type::Character { .. } => Convention::View,
        _ if is_address(dummy) => Convention::Address,
        _ if intent == Intent::Value => Convention::Value,
        _ if intent != Intent::In || dummy.attributes.volatile => Convention::Reference,
        ty if ty.is_scalar() && dummy.attributes.unaliased && internal => Convention::Value,
        _ => Convention::ConstReference,
    }
}

impl Printer<'_> {
    pub fn call(&self, procedure: ProcedureId, arguments: &[Option<Expr>]) -> Code {
        let text = self.plain_call(procedure, arguments);
        if self.returns_address(procedure) {
            return Code::new(format!("*{text}"), Precedence::Unary);
        }
        Code::postfix(text)
    }

    pub fn returns_address(&self, procedure: ProcedureId) -> bool {
        self.unit[procedure].result.is_some_and(|result| is_address(&self.unit[result]))
    }

    pub fn plain_call(&self, id: ProcedureId, arguments: &[Option<Expr>]) -> String {
        let procedure = &self.unit[id];
        let passed = procedure.arguments.iter().enumerate().map(|(at, dummy)| {
            let dummy = &self.unit[*dummy];
            self.argument(procedure, dummy, arguments.get(at).and_then(Option::as_ref))
        });
        let stack = self.plan.room_takers.contains(&id).then(|| self.stack());
        call(self.names.procedure(id), stack.into_iter().chain(passed))
    }

    /// The function's `rex::Stack`, or else one with no room.
    pub fn stack(&self) -> String {
        if self.function.has_stack { STACK } else { "rex::copy(rex::Stack())" }.into()
    }

    fn argument(&self, callee: &Procedure, dummy: &Symbol, actual: Option<&Expr>) -> String {
        let convention = convention(callee, dummy);
        let is_null = |actual: &&Expr| {
            matches!(actual.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. })
        };
        let Some(actual) = actual.filter(|actual| !is_null(actual)) else {
            let is_view = convention == Convention::View || dummy.ty.is_strings();
            let absent = if is_view { "{}" } else { "nullptr" };
            return absent.into();
        };
        let extends =
            matches!((&dummy.ty, &actual.ty), (Type::Record(a), Type::Record(b)) if a != b);
        match convention {
            Convention::Address => self.address_as(actual, &dummy.ty),
            Convention::View if self.unit.is_polymorphic(actual) => self.array_as(actual, dummy),
            _ if extends => self.convert(actual, &dummy.ty).text,
            Convention::Value | Convention::ConstReference => self.expr(actual),
            Convention::Reference => self.reference(actual),
            Convention::Sequence => self.sequence(callee, dummy, actual),
            Convention::View if dummy.indirection == Indirection::Direct => {
                match dummy.ty.as_array().filter(|array| array.contiguous) {
                    Some(_) if actual.ty.is_strings() => {
                        format!("{}.packed()", self.object(actual))
                    }
                    Some(_) if !self.unit.is_contiguous(actual) => {
                        self.packed(callee, dummy, actual) + ".view()"
                    }
                    _ => self.expr(actual),
                }
            }
            Convention::View => self.expr(actual),
            Convention::Association => self.association(actual),
        }
    }

    /// A pointer, as a view or address that can be changed.
    pub fn association(&self, pointer: &Expr) -> String {
        match pointer.kind {
            ExprKind::Member { .. } if pointer.ty.rank() > 0 => {
                format!("rex::Associated({}).view()", self.holder(pointer))
            }
            _ => self.holder(pointer),
        }
    }

    fn sequence(&self, callee: &Procedure, dummy: &Symbol, actual: &Expr) -> String {
        let first = || format!("{}.sequence()", self.object(actual));
        let address = if actual.ty.is_strings() {
            first() + ".data"
        } else if actual.ty.rank() == 0 || self.unit.is_contiguous(actual) {
            self.address(actual)
        } else {
            self.packed(callee, dummy, actual) + ".view().data"
        };
        let (element, given) = (dummy.ty.element(), actual.ty.element());
        if dummy.ty.is_strings() {
            return match given.size(&self.unit.records) {
                _ if actual.ty.rank() == 0 => self.expr(actual),
                Some(length) => {
                    format!("rex::Chars(reinterpret_cast<char *>({address}), {length})")
                }
                None => first(),
            };
        }
        if matches!(actual.ty, Type::Character { .. }) || element != given {
            let element = self.storage_name(element);
            return format!("reinterpret_cast<{element} *>({address})");
        }
        address
    }

    /// An array's elements next to each other until the end of the statement.
    fn packed(&self, callee: &Procedure, dummy: &Symbol, actual: &Expr) -> String {
        let root = actual.root().map(|root| &self.unit[root]);
        let unwritten = dummy.storage == Storage::Argument(Intent::In)
            || root.is_some_and(|root| matches!(root.storage, Storage::Constant(_)));
        let direction = if unwritten { "rex::copy_in" } else { "rex::copy_in_out" };
        if callee.plain_form().is_some() {
            return call("rex::TeamPacked", [self.expr(actual), direction.into()]);
        }
        let stack = (self.function.has_stack && actual.is_strided_section()).then(|| STACK.into());
        call("rex::Packed", stack.into_iter().chain([self.expr(actual), direction.into()]))
    }
}
