//! The warnings about allocations that may be on the heap.

use rex_ir::{Diagnostic, Span, Warning};

use super::walk::Walk;

impl Walk<'_> {
    pub fn warn(&mut self, span: Span, name: &str) {
        let help =
            "allocate it once, with a bound that the region is given, such as `min(count, n)`";
        self.advise(span, name, help);
    }

    pub fn advise(&mut self, span: Span, name: &str, help: &str) {
        self.guess_allocation();
        let message = format!(
            "the launch cannot tell how much `{name}` allocates, so that may be on the device heap, \
             which is slow"
        );
        let warning = Diagnostic::warning(Warning::DeviceHeap, span, message).help(help);
        self.warnings.entry(span).or_insert(warning);
    }
}

pub fn beside_a_teams(span: Span) -> Diagnostic {
    let message = "these allocations are on the device heap, which is slow, as their threads also \
                   change allocations that a team shares";
    Diagnostic::warning(Warning::DeviceHeap, span, message)
        .help("allocate what the team shares before its parallel region")
}
