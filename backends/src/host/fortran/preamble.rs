//! What must precede launch code that opens scopes, so that these change nothing around them.

use rex_ir::plan::Surroundings;

use super::Printer;
use crate::host::code::Code;

impl Printer<'_> {
    /// `is_block` says that the construct starts with a `block`.
    pub(super) fn preamble(&self, around: &Surroundings, is_block: bool) -> Code {
        let mut code = Code::default();
        // gfortran makes an implicitly typed variable local to the block that first names it.
        let selectors = around.undeclared.iter().enumerate().map(|(index, &symbol)| {
            format!("{}implicit_{} => {}", self.prefix, index + 1, self.unit[symbol].name)
        });
        let selectors: Vec<_> = selectors.collect();
        if !selectors.is_empty() {
            code.line(format!("associate ({})", selectors.join(", ")));
            code.line("end associate");
        } else if is_block && around.may_start_a_body {
            // A host construct whose body starts with a `block` is taken to end with that block.
            code.line("continue");
        }
        code
    }
}
