//! The intrinsics that generated host code cannot call by their own names.

use rex_ir::{LAUNCH_INTRINSICS, Span};

use crate::ast::{Name, mentions};
use crate::resolve::expressions::Typer;

/// Notes the intrinsics that the current scope or frame hides, or that implicit typing may.
pub fn note_hidden_intrinsics(typer: &mut Typer, span: Span) {
    for &word in LAUNCH_INTRINSICS {
        let name = Name::new(word, span);
        let is_hidden = is_typed_implicitly(typer, &name)
            || !typer.names.lookup(typer.scope, &name).is_ok_and(|found| found.is_empty())
            || typer.frame.symbols.keys().any(|&it| typer.names[it].name.key == word)
            || (word == "storage_size" && typer.unit.host_text.predates_blocks);
        typer.unit.host_text.hidden_intrinsics.extend(is_hidden.then_some(word));
    }
}

/// Whether a unit around the current scope may have made the name its own without declaring it.
fn is_typed_implicitly(typer: &Typer, name: &Name) -> bool {
    typer.names.chain(typer.scope).into_iter().any(|id| {
        let scope = &typer.names[id];
        let Some(unit) = scope.unit.filter(|_| typer.names.implied(id, name).is_some()) else {
            return false;
        };
        let names = scope.undeclared.get_or_init(|| mentions::other_than_functions(&unit.body));
        names.contains(&name.key)
    })
}
