//! The parallel building blocks of device code.

use rex_ir::plan::Step;

use super::Printer;

impl Printer<'_> {
    pub(super) fn step(&mut self, step: &Step) {
        self.block(&step.body);
    }

    pub(super) fn team_wide(&self, value: &rex_ir::Expr) -> String {
        self.operand(value)
    }
}
