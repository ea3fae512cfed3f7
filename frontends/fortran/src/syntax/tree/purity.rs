//! OpenACC in procedures that are pure, or meant for device code.
//!
//! A pure procedure cannot call the runtime. So one that turns to the device is not pure in the host
//! file, and nor are the procedures of its file that call it.

use std::collections::BTreeSet;

use rex_ir::Span;
use rex_ir::directives::{Leaf, Standard};

use crate::ast::{self, Prefix, ProgramUnit, SpecKind, Stmt, StmtKind, mentions};

/// Gives the text that the host file must have in place of prefixes.
pub(super) fn settle(units: &mut [ProgramUnit]) -> Vec<(Span, String)> {
    let (mut impure, mut replaced) = (BTreeSet::new(), Vec::new());
    loop {
        let known = impure.len();
        units.iter_mut().for_each(|unit| spread(unit, &mut impure, &mut replaced));
        if impure.len() == known {
            units.iter_mut().for_each(drop_idle_regions);
            return replaced;
        }
    }
}

/// `impure` has the names of the procedures that have lost their prefix, and their generic names.
fn spread(
    unit: &mut ProgramUnit,
    impure: &mut BTreeSet<String>,
    replaced: &mut Vec<(Span, String)>,
) {
    unit.contains.iter_mut().for_each(|inner| spread(inner, impure, replaced));
    for spec in &unit.specification {
        if let SpecKind::Interface(it) = &spec.kind
            && it.procedures.iter().any(|name| impure.contains(&name.key))
        {
            impure.extend(it.generic.as_ref().map(|name| name.key()));
        }
    }
    if !unit.is_pure() || !(turns_to_device(unit) || calls_any(unit, impure)) {
        return;
    }
    let Some(span) = unit.heading.purity else { return };
    let prefixes = &mut unit.heading.prefixes;
    let word = match [Prefix::Pure, Prefix::Elemental].map(|it| prefixes.contains(&it)) {
        [true, true] => "impure",
        [true, false] => "",
        [false, _] => "impure elemental",
    };
    replaced.push((span, format!("{word:0$}", span.range().len())));
    prefixes.retain(|it| *it != Prefix::Pure);
    prefixes.push(Prefix::Impure);
    impure.insert(unit.name.key.clone());
}

fn turns_to_device(unit: &ProgramUnit) -> bool {
    let mut found = false;
    ast::walk(&unit.body, &mut |stmt| {
        if let StmtKind::Construct(it) = &stmt.kind {
            let directive = &it.directive;
            found |= directive.standard() == Standard::OpenAcc
                && directive.is_device_construct()
                && !directive.has_leaf(Leaf::AccData);
        }
    });
    found
}

fn calls_any(unit: &ProgramUnit, names: &BTreeSet<String>) -> bool {
    if names.is_empty() {
        return false;
    }
    let mut found = !mentions::in_block(&unit.body).is_disjoint(names);
    ast::walk(&unit.body, &mut |stmt| {
        if let StmtKind::Call { procedure, .. } = &stmt.kind {
            found |= procedure.as_name().is_some_and(|it| names.contains(&it.key));
        }
    });
    // The internal procedures of a pure one must be pure too.
    found || unit.contains.iter().any(|it| names.contains(&it.name.key))
}

/// Leaves only the statements of the `data` constructs of a procedure that is still pure, or is a
/// `routine`. In device code, all of its variables are on the device.
fn drop_idle_regions(unit: &mut ProgramUnit) {
    fn flatten(body: &mut Vec<Stmt>) {
        for mut stmt in std::mem::take(body) {
            stmt.bodies_mut().into_iter().for_each(flatten);
            match &mut stmt.kind {
                StmtKind::Construct(it)
                    if it.directive.has_leaf(Leaf::AccData) && it.errors.is_empty() =>
                {
                    body.append(&mut it.body)
                }
                _ => body.push(stmt),
            }
        }
    }
    unit.contains.iter_mut().for_each(drop_idle_regions);
    if unit.is_pure() || (unit.is_routine() && !turns_to_device(unit)) {
        flatten(&mut unit.body);
    }
}
