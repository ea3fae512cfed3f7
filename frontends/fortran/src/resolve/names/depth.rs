//! A limit on how deeply calls, modules, and declarations that need other declarations may nest.

use rex_ir::{Code, Diagnostic, Span};

use crate::error::Result;

const MAX_DEPTH: usize = 200;

#[derive(Debug, Default)]
pub struct Depth(usize);

impl Depth {
    /// Starts a step that may recur as deeply as the user's code nests its needs.
    pub fn enter(&mut self, span: Span) -> Result<()> {
        if self.0 >= MAX_DEPTH {
            let message =
                format!("calls or declarations are circular, or nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(Code::Limit, span, message)
                .help("merge some of the procedures, or move them out of the region"));
        }
        self.0 += 1;
        Ok(())
    }

    pub fn leave(&mut self) {
        self.0 -= 1;
    }
}
