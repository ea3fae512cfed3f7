//! The intrinsics that generated host code cannot call by their own names.

use rex_ir::{LAUNCH_INTRINSICS, Span};

use crate::ast::Name;
use crate::resolve::expressions::Typer;

/// Notes the intrinsics that the current scope or frame hides, or that implicit typing may.
pub fn note_hidden_intrinsics(typer: &mut Typer, span: Span) {
    for &word in LAUNCH_INTRINSICS {
        let name = Name::new(word, span);
        let is_hidden = typer.names.implied(typer.scope, &name).is_some()
            || !typer.names.lookup(typer.scope, &name).is_ok_and(|found| found.is_empty())
            || typer.frame.symbols.keys().any(|&it| typer.names[it].name.key == word)
            || (word == "storage_size" && typer.unit.host_text.predates_blocks);
        typer.unit.host_text.hidden_intrinsics.extend(is_hidden.then_some(word));
    }
}
