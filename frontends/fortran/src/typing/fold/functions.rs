//! Intrinsic functions of constants.

use rex_ir::{BinaryOp, Expr, Intrinsic, IntrinsicClass, Type};

use super::Value::{self, Character, Complex, Integer, Logical, Real, Wide};
use super::rounded::Kind;
use super::{Folder, MAX_ELEMENTS, arithmetic, wide};
use crate::typing::types::{kind_of, length_of, shape_of};

impl Folder<'_> {
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[Option<Expr>],
        ty: &Type,
    ) -> Option<Value> {
        if intrinsic == Intrinsic::Null {
            return Some(Value::Null);
        }
        let first = arguments.first()?.as_ref()?;
        if intrinsic.class() == IntrinsicClass::Inquiry {
            return self.inquiry(intrinsic, first, arguments.get(1).and_then(Option::as_ref));
        }
        // Only calls whose absent arguments all come last are folded.
        let given = arguments.iter().take_while(|argument| argument.is_some());
        let values: Vec<_> = given.flatten().map(|each| self.value(each)).collect::<Option<_>>()?;
        if values.len() != arguments.iter().flatten().count() {
            return None;
        }
        if intrinsic.class() == IntrinsicClass::Elemental {
            let bits = 8 * u32::from(kind_of(&first.ty).unwrap_or(1));
            return Value::elementwise(&values, |x| elemental(intrinsic, x, bits)?.convert(ty));
        }
        transformational(intrinsic, &values, &first.ty, ty)
    }

    fn inquiry(&mut self, intrinsic: Intrinsic, of: &Expr, dim: Option<&Expr>) -> Option<Value> {
        if intrinsic == Intrinsic::Len {
            return match length_of(&of.ty) {
                Some(length) => Some(Integer(length.into())),
                None => match self.value(of)? {
                    Character(text) => Some(Integer(text.len() as i128)),
                    _ => None,
                },
            };
        }
        let array = of.ty.as_array()?;
        let each = |position: usize| {
            let dimension = array.dimensions.get(position)?;
            let extent = i128::from(dimension.extent()?);
            let lower = if extent == 0 { 1 } else { i128::from(dimension.lower.constant()?) };
            match intrinsic {
                Intrinsic::Lbound => Some(Integer(lower)),
                Intrinsic::Ubound => Some(Integer(lower + extent - 1)),
                Intrinsic::Size | Intrinsic::Shape => Some(Integer(extent)),
                _ => None,
            }
        };
        match dim {
            Some(dim) => each(self.value(dim)?.index()?.checked_sub(1)?),
            None if intrinsic == Intrinsic::Size => Some(Integer(array.count()?.into())),
            None => (0..array.dimensions.len()).map(each).collect::<Option<_>>().map(Value::vector),
        }
    }
}

/// `bits` is the size of the first argument.
fn elemental(intrinsic: Intrinsic, arguments: &[&Value], bits: u32) -> Option<Value> {
    use Intrinsic::*;
    let kind = Kind::new((bits / 8) as u8);
    Some(match (intrinsic, arguments) {
        (Max | Min, _) => extreme(intrinsic == Max, arguments.iter().copied())?,
        (Merge, [chosen, _, Logical(true)] | [_, chosen, Logical(false)]) => (*chosen).clone(),
        (Cmplx, [Real(x), Real(y)]) => Complex(*x, *y),
        (Aimag, [Complex(_, y)]) => Real(*y),
        (Conjg, [Complex(x, y)]) => Complex(*x, -y),
        (Abs, [Complex(x, y)]) => Real(kind.hypot(*x, *y)?),
        (Char, [Integer(code)]) => Character(vec![u8::try_from(*code).ok()?]),
        (Ichar, [Character(text)]) => Integer((*text.first()?).into()),
        (LenTrim, [Character(text)]) => Integer(trimmed(text).len() as i128),
        (Btest, [Integer(n), position]) => {
            Logical(n.checked_shr(position.index()? as u32)? & 1 == 1)
        }
        (Abs, [Integer(n)]) => Integer(n.checked_abs()?),
        (Not, [Integer(n)]) => Integer(!n),
        (Scale, [Real(x), Integer(n @ -1022..=1023)]) => Real(x * (*n as f64).exp2()),
        (_, [Wide(x)]) => wide::function(intrinsic, x, (bits / 8) as u8)?,
        (_, [Real(x)]) => Real(real_function(intrinsic, *x, kind)?),
        (_, [Real(x), Real(y)]) => Real(real_pair(intrinsic, *x, *y, kind)?),
        (_, [Integer(a), Integer(b)]) => Integer(integer_pair(intrinsic, *a, *b, bits)?),
        _ => return None,
    })
}

fn real_function(intrinsic: Intrinsic, x: f64, kind: Kind) -> Option<f64> {
    use Intrinsic::*;
    Some(match intrinsic {
        Abs => x.abs(),
        Sqrt => x.sqrt(),
        Aint => x.trunc(),
        Anint | Nint => x.round(),
        Floor => x.floor(),
        Ceiling => x.ceil(),
        _ => kind.function(intrinsic, x)?,
    })
}

fn real_pair(intrinsic: Intrinsic, x: f64, y: f64, kind: Kind) -> Option<f64> {
    use Intrinsic::*;
    Some(match intrinsic {
        Atan2 => kind.atan2(x, y)?,
        Hypot => kind.hypot(x, y)?,
        Sign => x.copysign(y),
        Dim => (x - y).max(0.0),
        Modulo if x % y != 0.0 && (x < 0.0) != (y < 0.0) => x % y + y,
        Mod | Modulo => x % y,
        _ => return None,
    })
}

fn integer_pair(intrinsic: Intrinsic, a: i128, b: i128, bits: u32) -> Option<i128> {
    use Intrinsic::*;
    let count = || u32::try_from(b.unsigned_abs()).ok().filter(|count| *count <= bits.min(127));
    let unsigned = a as u128 & (u128::MAX >> (128 - bits));
    Some(match intrinsic {
        Sign => a.checked_abs()? * if b < 0 { -1 } else { 1 },
        Dim => a.checked_sub(b)?.max(0),
        Modulo if a.checked_rem(b)? != 0 && (a < 0) != (b < 0) => a % b + b,
        Mod | Modulo => a.checked_rem(b)?,
        Iand => a & b,
        Ior => a | b,
        Ieor => a ^ b,
        Ibset => a | (1 << count()?),
        Ibclr => a & !(1 << count()?),
        Ishft if b < 0 => (unsigned >> count()?) as i128,
        Ishft | Shiftl => a << count()?,
        Shiftr => (unsigned >> count()?) as i128,
        Shifta => a >> count()?,
        _ => return None,
    })
}

fn extreme<'a>(largest: bool, mut values: impl Iterator<Item = &'a Value>) -> Option<Value> {
    let first = values.next()?;
    let best = values.try_fold(first, |best, next| {
        Some(if arithmetic::compare(next, best)?.is_gt() == largest { next } else { best })
    });
    best.cloned()
}

fn trimmed(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)]
}

fn transformational(
    intrinsic: Intrinsic,
    arguments: &[Value],
    from: &Type,
    ty: &Type,
) -> Option<Value> {
    use Intrinsic::*;
    let reduce = |operator, identity: Value, values: &[Value]| {
        values.iter().try_fold(identity.convert(ty)?, |total, next| {
            arithmetic::binary(operator, &total, next, ty)
        })
    };
    match (intrinsic, arguments) {
        (Sum, [array]) => reduce(BinaryOp::Add, Integer(0), array.elements()),
        (Product, [array]) => reduce(BinaryOp::Multiply, Integer(1), array.elements()),
        (All, [array]) => reduce(BinaryOp::And, Logical(true), array.elements()),
        (Any, [array]) => reduce(BinaryOp::Or, Logical(false), array.elements()),
        (Count, [array]) => Some(Integer(
            array.elements().iter().filter(|each| **each == Logical(true)).count() as i128,
        )),
        (Maxval | Minval, [array]) => extreme(intrinsic == Maxval, array.elements().iter()),
        (Trim, [Character(text)]) => Some(Character(trimmed(text).to_vec())),
        (Repeat, [Character(text), count]) => {
            (text.len().checked_mul(count.index()?)? <= MAX_ELEMENTS).then_some(())?;
            Some(Character(text.repeat(count.index()?)))
        }
        (Reshape, [source, _]) => {
            let count = usize::try_from(ty.as_array()?.count()?).ok()?;
            Value::vector(source.elements().get(..count)?.to_vec()).stored(ty)
        }
        (Transpose, [matrix]) => {
            let [Some(rows), Some(columns)] = shape_of(from)[..] else { return None };
            let order =
                (0..rows).flat_map(|row| (0..columns).map(move |column| row + column * rows));
            let elements = order.map(|at| matrix.elements().get(at as usize).cloned());
            Value::vector(elements.collect::<Option<_>>()?).stored(ty)
        }
        (Transfer, [source, _]) if kind_of(from) == kind_of(ty) => match (source, ty) {
            (Integer(bits), Type::Real { bytes: 4 }) => Real(f32::from_bits(*bits as u32).into()),
            (Integer(bits), Type::Real { bytes: 8 }) => Real(f64::from_bits(*bits as u64)),
            (Real(x), Type::Integer { bytes: 4, .. }) => Integer((*x as f32).to_bits().into()),
            (Real(x), Type::Integer { bytes: 8, .. }) => Integer(x.to_bits().into()),
            _ => return None,
        }
        .convert(ty),
        _ => None,
    }
}
