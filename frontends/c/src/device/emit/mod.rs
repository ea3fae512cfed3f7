//! Finishes the unit, once all the code that runs is known.

mod globals;
mod order;

use rex_ir::ProcedureId;

use crate::device::adapt::Adapter;

pub fn finish(adapter: &mut Adapter) {
    let unit = &mut adapter.tables.unit;
    unit.host_procedures = (0..unit.procedures.len() as u32).map(ProcedureId).collect();
    globals::note_implicit_globals(adapter);
    match order::declarations(adapter) {
        Ok(mut declarations) => adapter.tables.unit.declarations.append(&mut declarations),
        Err(error) => adapter.tables.diagnostics.push(error),
    }
    adapter.tables.unit.text_teams = adapter.reached.text_teams;
}
