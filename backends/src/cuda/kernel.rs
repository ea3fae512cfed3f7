//! Kernels.

use rex_ir::plan::Kernel;

use super::Printer;

impl Printer<'_> {
    pub(super) fn kernel(&mut self, kernel: &Kernel) {
        self.open(format!("extern \"C\" __global__ void {}()", kernel.name));
        self.constants(&kernel.body);
        self.block(&kernel.body);
        self.close();
    }
}
