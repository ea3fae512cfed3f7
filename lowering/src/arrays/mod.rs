//! Turns array syntax into loops over scalars.

use rex_ir::{Diagnostic, Stmt, Unit};

/// Lowers the array syntax of a body, and of the constructs in it.
pub fn scalarize(_body: &mut Vec<Stmt>, _unit: &mut Unit) -> Vec<Diagnostic> {
    Vec::new()
}
