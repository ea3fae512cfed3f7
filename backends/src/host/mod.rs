//! Host files: the user's bytes, with each device construct turned into calls of the runtime.

use rex_ir::plan::Plan;
use rex_ir::{Diagnostic, FileId, Sources};

/// The new text of the unit's own file, and of each included file that has edits.
pub fn rewrite(plan: &Plan, sources: &Sources) -> Result<Vec<(FileId, Vec<u8>)>, Diagnostic> {
    Ok(vec![(plan.unit.file, sources.get(plan.unit.file).text.clone())])
}
