//! The intrinsics that are left after array syntax is lowered: elemental ones on scalars, and
//! inquiries about variables. Each is C's own function or operator where that has Fortran's
//! semantics, and otherwise the function of the same name in `rex_fortran.cuh`.

use rex_ir::{Expr, ExprKind, Intrinsic, Type};

use crate::cuda::Printer;
use crate::cuda::code::expr::{Code, Precedence};
use crate::writer::{SOFT, call, group};

/// The function of the math library for a real argument, without its `f`.
fn math_function(intrinsic: Intrinsic) -> Option<&'static str> {
    use Intrinsic::*;
    Some(match intrinsic {
        Acos | Acosh | Asin | Asinh | Atan | Atan2 | Atanh | Cos | Cosh | Erf | Erfc | Exp
        | Hypot | Log | Log10 | Sin | Sinh | Sqrt | Tan | Tanh | Floor => intrinsic.name(),
        Abs => "fabs",
        Aint => "trunc",
        Anint | Nint => "round",
        // Programs often have variables of these names.
        BesselJ0 => "::j0",
        BesselJ1 => "::j1",
        BesselY0 => "::y0",
        BesselY1 => "::y1",
        Ceiling => "ceil",
        Gamma => "tgamma",
        LogGamma => "lgamma",
        Mod => "fmod",
        Sign => "copysign",
        IeeeFma => "fma",
        IeeeLogb => "logb",
        IeeeMaxNum => "fmax",
        IeeeMinNum => "fmin",
        IeeeRem => "remainder",
        IeeeRint => "rint",
        _ => return None,
    })
}

impl Printer<'_> {
    pub fn intrinsic(&self, intrinsic: Intrinsic, given: &[Option<Expr>], ty: &Type) -> Code {
        use Intrinsic::*;
        let present: Vec<&Expr> = given.iter().flatten().collect();
        match (intrinsic, present.as_slice()) {
            (Null, _) => Code::postfix("{}".into()),
            (Formatted | Message, _) => Code::postfix(self.written(intrinsic, given)),
            (Cmplx, parts) => {
                self.cast(ty, &crate::writer::list(parts.iter().map(|part| self.expr(part))))
            }
            (Aimag, [z]) => Code::postfix(format!("{}.im", self.object(z))),
            (Dprod, [x, y]) => Code::infix(
                self.convert(x, ty),
                "*",
                self.convert(y, ty),
                Precedence::Multiplicative,
            ),
            (Merge, [chosen, other, mask]) => self.choice(mask, chosen, other),
            (Mod, [a, p]) if matches!(ty, Type::Integer { .. }) => {
                let remainder =
                    Code::infix(self.code(a), "%", self.code(p), Precedence::Multiplicative);
                self.narrowed(ty, remainder)
            }
            (Iand | Ior | Ieor, [i, j]) => {
                let operator = match intrinsic {
                    Iand => '&',
                    Ior => '|',
                    _ => '^',
                };
                let text = format!("{} {operator}{SOFT}{}", self.operand(i), self.operand(j));
                self.narrowed(ty, Code::new(text, Precedence::Conditional))
            }
            (Not, [i]) => {
                self.narrowed(ty, Code::new(format!("~{}", self.operand(i)), Precedence::Unary))
            }
            (Size | Lbound | Ubound, [array, dimension @ ..]) => {
                let method = format!("{}.{}", self.object(array), intrinsic.name());
                self.of_kind(
                    call(&method, dimension.iter().map(|each| self.index(each))),
                    &Type::LONG,
                    ty,
                )
            }
            (IsContiguous, [array]) => {
                Code::postfix(format!("{}.is_contiguous()", self.object(array)))
            }
            (Allocated | Present | Associated, [object]) => is_set(self.address(object)),
            (Associated, [pointer, target]) => {
                let part = |each: &Expr| {
                    if each.ty.rank() > 0 { self.expr(each) } else { self.address(each) }
                };
                Code::postfix(call("rex::associated", [part(pointer), part(target)]))
            }
            (Overlap, [one, other]) => {
                Code::postfix(call("rex::overlap", [self.expr(one), self.expr(other)]))
            }
            (Target, [index]) => {
                Code::postfix(self.target_name(index.as_integer().unwrap_or(0) as usize) + "()")
            }
            (Which, [given, complaint, targets @ ..]) => {
                Code::postfix(self.which(given, complaint, targets))
            }
            (TypeOf, [component]) => Code::postfix(self.type_of(component)),
            (CAssociated, [address]) => is_set(self.operand(address)),
            (CLoc, [object]) => self.cast(ty, &self.address(object)),
            (Renew, [object, mold]) => {
                Code::postfix(call("rex::renew", [self.address(object), self.expr(mold)]))
            }
            (Mvbits, [from, first, length, to, at]) => {
                let arguments = [
                    self.expr(from),
                    self.index(first),
                    self.index(length),
                    self.expr(to),
                    self.index(at),
                ];
                Code::postfix(call("rex::mvbits", arguments))
            }
            (CFPointer, [address, pointer, shape @ ..]) => {
                let shape = shape.iter().map(|shape| self.expr(shape));
                let arguments = [self.expr(address), self.association(pointer)];
                Code::postfix(call("rex::c_f_pointer", arguments.into_iter().chain(shape)))
            }
            // Lowering leaves no mold, and asks for an array result's elements by their place.
            (Transfer, [source, place @ ..]) => {
                let place = place.iter().map(|place| self.index(place));
                let head = format!("rex::transfer<{}>", self.storage_name(ty));
                Code::postfix(call(&head, [self.typed_value(source)].into_iter().chain(place)))
            }
            _ => self.function(intrinsic, &present, ty),
        }
    }

    fn function(&self, intrinsic: Intrinsic, arguments: &[&Expr], ty: &Type) -> Code {
        use Intrinsic::*;
        let values = arguments.iter().map(|each| self.expr(each));
        if let (Some(name), Some(from @ Type::Real { bytes })) =
            (math_function(intrinsic), arguments.first().map(|first| &first.ty))
        {
            let name = if intrinsic == Atan && arguments.len() == 2 { "atan2" } else { name };
            let suffix = if *bytes == 4 { "f" } else { "" };
            return self.of_kind(call(&format!("{name}{suffix}"), values), from, ty);
        }
        let name = format!("rex::{}", intrinsic.name());
        match intrinsic {
            Char => Code::postfix(call("rex::character", values)),
            Maskl | Maskr => {
                Code::postfix(call(&format!("{name}<{}>", self.type_name(ty)), values))
            }
            Index | Len | LenTrim | Scan | Verify => {
                self.of_kind(call(&name, values), &Type::LONG, ty)
            }
            Ichar | Exponent | Leadz | Popcnt | Poppar | Trailz => {
                self.of_kind(call(&name, values), &Type::INT, ty)
            }
            _ => Code::postfix(call(&name, values)),
        }
    }

    /// A value whose C++ type is exactly that of its storage.
    fn typed_value(&self, value: &Expr) -> String {
        match (&value.ty, &value.kind) {
            (Type::Logical { .. }, _) | (Type::Character { .. }, ExprKind::Character(_)) => {
                self.cast(&value.ty, &self.expr(value)).text
            }
            _ => self.expr(value),
        }
    }

    fn of_kind(&self, value: String, from: &Type, to: &Type) -> Code {
        if from == to { Code::postfix(value) } else { self.cast(to, &value) }
    }

    fn choice(&self, mask: &Expr, chosen: &Expr, other: &Expr) -> Code {
        let arm = |value: &Expr| match value.ty {
            Type::Character { .. } => self.cast(&value.ty, &self.expr(value)).text,
            _ => self.code(value).at(Precedence::Or),
        };
        let mask = self.code(mask).at(Precedence::Or);
        let text = format!("{mask}{SOFT}? {}{SOFT}: {}", arm(chosen), arm(other));
        Code::new(group(&text), Precedence::Conditional)
    }
}

fn is_set(address: String) -> Code {
    Code::new(format!("{address} != nullptr"), Precedence::Comparison)
}
