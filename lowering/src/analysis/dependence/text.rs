//! The run through the user's own text.

use rex_ir::{Access, Expr, Fragment, Span};

use super::tracer::Tracer;
use super::{Cause, Value};

impl<'a> Tracer<'a> {
    /// Only text that reads scalars is followed.
    pub fn text(&mut self, fragment: &'a Fragment, span: Span) {
        let only_reads = fragment.uses.iter().all(|each| {
            each.access <= Access::Read
                && each.pointee == Access::None
                && self.unit().is_plain_scalar(each.symbol)
        });
        let has_calls = !(fragment.calls.is_empty() && fragment.api_calls.is_empty());
        if !only_reads || has_calls || fragment.has_effects || fragment.makes_addresses {
            return self.lose_track(Cause::Unfollowed, span);
        }
        for each in &fragment.uses {
            let storage = self.named(each.symbol);
            self.touch(&storage, false, each.span, None);
        }
    }

    pub fn text_value(&mut self, fragment: &'a Fragment, expr: &Expr) -> Value {
        self.text(fragment, expr.span);
        self.unknown()
    }
}
