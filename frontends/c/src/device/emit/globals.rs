//! The variables that have a device copy without `declare target`.

use std::collections::HashSet;

use rex_ir::{Access, ImplicitGlobal};

use crate::device::adapt::Adapter;
use crate::device::analysis::uses::{self, Context};
use crate::sites::{self, Site};

/// Lists the variables without `declare target`, once all device code is known.
pub fn note_implicit_globals(adapter: &mut Adapter) {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    if adapter.reached.implicit.is_empty() {
        return;
    }
    let functions = adapter.tables.procedures.keys().chain(&adapter.reached.on_device);
    let is_kernel =
        |it: &&Site| sites::variants(&it.directive).chain([&it.directive]).any(|it| it.computes());
    let regions = tree.sites.iter().filter(is_kernel).filter_map(|it| tree.probe_statement(it));
    let regions = regions.filter_map(|(probe, _)| ast[probe].children.get(2).copied());
    let code = functions.filter_map(|&it| ast[it].definition).chain(regions);
    let uses = code.flat_map(|node| uses::find(ast, tree.cxx, node, Context::TESTED));
    let written: HashSet<_> =
        uses.filter(|it| it.access > Access::Read).map(|it| it.decl).collect();
    let listed = adapter.reached.implicit.iter();
    adapter.tables.unit.implicit_globals = listed
        .map(|(decl, &global)| ImplicitGlobal { global, is_written: written.contains(decl) })
        .collect();
}
