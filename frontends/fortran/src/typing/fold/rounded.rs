//! Operations whose exact result is rounded once, to the nearest number of its kind. gfortran
//! evaluates constants so, and the machine's own functions may differ from that in the last bit.

use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FBig, FpError, FpResult, Repr};
use rex_ir::Intrinsic;

pub(crate) type Number = FBig<HalfEven>;

/// Past this, the exponential and hyperbolic functions have reached their limits in every kind.
const SATURATED: f64 = 1000.0;

/// The numbers of one kind of real.
#[derive(Clone, Copy)]
pub(super) struct Kind(pub Context<HalfEven>);

pub(super) fn exact(value: f64) -> Option<Repr<2>> {
    value.is_finite().then(|| value.try_into().ok())?
}

fn nearest(result: FpResult<Number>) -> Option<f64> {
    match result {
        Ok(number) => Some(number.value().to_f64().value()),
        Err(FpError::Underflow(sign)) => Some(sign * 0.0),
        Err(_) => None,
    }
}

/// `a * b + c * d`, exactly.
fn sum_of_products([a, b, c, d]: [f64; 4]) -> Option<Number> {
    let unlimited = Context::<HalfEven>::new(0);
    let product = |x, y| Some(unlimited.mul(&exact(x)?, &exact(y)?).ok()?.value());
    Some(unlimited.add(product(a, b)?.repr(), product(c, d)?.repr()).ok()?.value())
}

impl Kind {
    pub fn new(bytes: u8) -> Self {
        Self(Context::new(match bytes {
            4 => f32::MANTISSA_DIGITS as usize,
            10 => 64,
            16 => 113,
            _ => f64::MANTISSA_DIGITS as usize,
        }))
    }

    pub fn function(self, intrinsic: Intrinsic, x: f64) -> Option<f64> {
        use Intrinsic::*;
        let saturates = matches!(intrinsic, Exp | Sinh | Cosh | Tanh);
        let x = exact(if saturates { x.clamp(-SATURATED, SATURATED) } else { x })?;
        nearest(self.apply(intrinsic, &x)?)
    }

    pub fn apply(self, intrinsic: Intrinsic, x: &Repr<2>) -> Option<FpResult<Number>> {
        use Intrinsic::*;
        let function = match intrinsic {
            Exp => Context::exp,
            Log => Context::ln,
            Log10 => Context::log10,
            Sin => Context::sin,
            Cos => Context::cos,
            Tan => Context::tan,
            Asin => Context::asin,
            Acos => Context::acos,
            Atan => Context::atan,
            Sinh => Context::sinh,
            Cosh => Context::cosh,
            Tanh => Context::tanh,
            Asinh => Context::asinh,
            Acosh => Context::acosh,
            Atanh => Context::atanh,
            _ => return None,
        };
        Some(function(&self.0, x, None))
    }

    pub fn atan2(self, y: f64, x: f64) -> Option<f64> {
        nearest(self.0.atan2(&exact(y)?, &exact(x)?, None))
    }

    pub fn hypot(self, x: f64, y: f64) -> Option<f64> {
        nearest(self.0.hypot(&exact(x)?, &exact(y)?))
    }

    pub fn power(self, base: f64, exponent: f64) -> Option<f64> {
        // An exponent may be so large that the exact result has no room in memory.
        let rough = base.powf(exponent);
        if rough == 0.0 || !rough.is_finite() || base.abs() == 1.0 {
            return Some(rough);
        }
        nearest(self.0.powf(&exact(base)?, &exact(exponent)?, None))
    }

    pub fn product(self, [a, b]: [f64; 2], [c, d]: [f64; 2]) -> Option<[f64; 2]> {
        self.parts([[a, c, -b, d], [a, d, b, c]], &Number::ONE)
    }

    pub fn quotient(self, [a, b]: [f64; 2], [c, d]: [f64; 2]) -> Option<[f64; 2]> {
        self.parts([[a, c, b, d], [b, c, -a, d]], &sum_of_products([c, c, d, d])?)
    }

    /// The parts of a complex number, each a sum of products over the divisor.
    fn parts(self, terms: [[f64; 4]; 2], divisor: &Number) -> Option<[f64; 2]> {
        let part = |terms @ [a, b, c, d]: [f64; 4]| {
            let value = nearest(self.0.div(sum_of_products(terms)?.repr(), divisor.repr()))?;
            Some(if value == 0.0 { value.copysign(a * b + c * d) } else { value })
        };
        Some([part(terms[0])?, part(terms[1])?])
    }
}
