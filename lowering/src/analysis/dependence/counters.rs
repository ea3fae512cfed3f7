//! What C's rules leave of a loop's count and of a subscript, where integers may wrap.

use rex_ir::{LoopControl, LoopTest, Type, Unit};

use super::Value;
use super::tracer::{Key, Tracer};

/// Whether a loop that ends goes from its first value towards its limit, with no wrap on the way.
/// `size_t i = n - 1; i < n; i--` does not.
pub fn counts(control: &LoopControl, step: &Value, unit: &Unit) -> bool {
    let Type::Integer { bytes: 4.., signed } = unit[control.variable].ty else {
        return control.test == LoopTest::Through;
    };
    let direction = match control.test {
        LoopTest::Through => return true,
        LoopTest::NotEqual => return signed && matches!(step.constant(), Some(1 | -1)),
        LoopTest::Less | LoopTest::LessEqual => 1,
        LoopTest::Greater | LoopTest::GreaterEqual => -1,
    };
    // A signed variable must not overflow. An unsigned one that has wrapped by a power of two
    // comes to the same values again, and so never ends.
    step.constant().is_some_and(|step| {
        step.signum() == direction && (signed || step.unsigned_abs().is_power_of_two())
    })
}

impl Tracer<'_> {
    /// A result that has been cut to 32 bits. It still differs for each value of a counter of that
    /// width which is added to it, though nothing else is known of it.
    pub fn wrapped(&mut self, whole: Value, ty: &Type) -> Value {
        if whole.constant().is_some_and(|it| (0..1 << 31).contains(&it)) {
            return whole;
        }
        let loops = self.trace.around(self.inside);
        let counters = loops.filter_map(|id| self.trace.loops[id].counter.as_ref());
        let mut terms = counters.filter(|it| it.is_narrow).filter_map(|it| {
            let (factor, _) = whole.divided(&it.atom.into());
            matches!(factor.constant(), Some(1 | -1)).then(|| factor * it.atom.into())
        });
        let kept = terms.next().unwrap_or_default();
        drop(terms);
        let rest = whole - kept.clone();
        if rest == Value::default() {
            return kept;
        }
        let varies = self.varying([&rest]);
        self.function(Some(Key::Operation(format!("{ty:?}"), vec![rest])), varies) + kept
    }
}
