//! Name and type resolution.

use rex_ir::{Diagnostic, Language, Unit};

use crate::Program;

pub(crate) fn unit(program: &Program, index: usize) -> (Unit, Vec<Diagnostic>) {
    let parsed = program.file(index);
    let unit =
        Unit { file: parsed.file, language: Language::Fortran(parsed.form), ..Unit::default() };
    let mut diagnostics = parsed.diagnostics.clone();
    let device = parsed.directives.iter().filter(|directive| directive.is_device_construct());
    diagnostics.extend(
        device.map(|each| crate::error::unsupported(each.span, "Fortran cannot be resolved yet")),
    );
    (unit, diagnostics)
}
