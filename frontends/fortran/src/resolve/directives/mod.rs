//! The clauses of OpenMP directives, and the declarative directives that hold no statement.

mod clauses;
mod mappers;

use rex_ir::directives::Leaf;

pub use clauses::{Side, resolve_directive};
pub use mappers::Mappers;

use crate::resolve::expressions::Typer;

/// Adds the requirements that hold in the current scope.
pub fn add_requirements(typer: &mut Typer) {
    for (scope, construct) in typer.names.reaching(typer.scope, Leaf::Requires) {
        if !typer.unit.requires.iter().any(|known| known.span == construct.directive.span) {
            let directive = typer
                .inquire(scope, |typer| resolve_directive(typer, &construct.directive, Side::Host));
            typer.unit.requires.extend(directive);
        }
    }
}
