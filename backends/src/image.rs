//! The C file that puts a program's CUBINs and entries into it.

use std::path::PathBuf;

use rex_ir::plan::Plan;

/// What the driver loads as one module: a file's device code, or that of device-linked files.
#[derive(Clone, Debug, Default)]
pub struct Image {
    /// One CUBIN for each architecture, by a path that the assembler can open.
    pub cubins: Vec<PathBuf>,
    pub files: Vec<Contents>,
}

/// What one translated file contributes to an image.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Contents {
    pub kernels: Vec<String>,
}

impl Contents {
    pub fn of(plan: &Plan) -> Self {
        Self { kernels: plan.kernels.iter().map(|kernel| kernel.name.clone()).collect() }
    }
}

/// Prints the image file of a program or shared library.
pub fn print(_images: &[Image]) -> String {
    String::new()
}
