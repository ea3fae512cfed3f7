//! The clauses that a loop of the language itself implies.
//!
//! They join its directive, so that the kernel and the host fallback agree on them.

use std::collections::BTreeSet;

use rex_ir::directives::{Argument, Clause, ClauseKind, Keyword};
use rex_ir::{Code, Diagnostic, Expr, Indirection, Unit};

use crate::analysis::locality::{self, Implied, Locality};
use crate::analysis::{Liveness, Readers};
use crate::door::forms;
use crate::shape;

/// Gives the refusals, each with its region.
pub fn state_localities(unit: &mut Unit) -> Vec<(usize, Diagnostic)> {
    let (mut clauses, mut refusals) = (Vec::new(), Vec::new());
    let host = Liveness::new(&unit.host_flow);
    for (index, region) in unit.regions.iter().enumerate().filter(|it| it.1.returns_scalars) {
        let stated = region.construct.directive.clauses.iter().flat_map(Clause::items);
        let stated: BTreeSet<_> = stated.filter_map(Expr::root).collect();
        let (indices, body, _) = forms::associated_loops(&region.construct);
        for implied in locality::implied(unit, &indices, body) {
            if !stated.contains(&implied.symbol) {
                match clause(unit, index, &implied, &host) {
                    Ok(clause) => clauses.extend(clause.map(|it| (index, it))),
                    Err(refusal) => refusals.push((index, refusal)),
                }
            }
        }
    }
    for (region, clause) in clauses {
        unit.regions[region].construct.directive.clauses.push(clause);
    }
    refusals
}

/// `None` for a scalar temporary whose first or last value may be needed. The kernel sees to those.
fn clause(
    unit: &Unit,
    region: usize,
    implied: &Implied,
    host: &Liveness,
) -> Result<Option<Clause<Expr>>, Diagnostic> {
    let (symbol, span) = (implied.symbol, unit.regions[region].construct.directive.span);
    let name = &unit[symbol].name;
    let item = Expr { spelling: Some(name.clone()), ..shape::variable(symbol, unit, span) };
    let is_variable = unit[symbol].indirection != Indirection::Pointer;
    let is_needed = || host.readers(region, symbol) == Readers::Others;
    match implied.locality {
        Locality::Result => {
            let mut map = forms::clause_for(ClauseKind::Map, item);
            map.arguments.before.push(Argument::Keyword(Keyword::Tofrom));
            Ok(Some(map))
        }
        Locality::Temporary | Locality::ConditionalTemporary
            if unit.is_plain_scalar(symbol) && (implied.may_read_original || is_needed()) =>
        {
            Ok(None)
        }
        Locality::Temporary if is_variable => {
            Ok(Some(forms::clause_for(ClauseKind::Private, item)))
        }
        Locality::ConditionalTemporary if is_variable && !is_needed() => {
            Ok(Some(forms::clause_for(ClauseKind::Private, item)))
        }
        _ => {
            let message =
                format!("rex cannot tell whether the iterations of this loop share `{name}`");
            let help = format!(
                "say what is meant, with `local({name})`, `shared({name})` or `reduce(+:{name})`"
            );
            let error = Diagnostic::error(Code::Unsupported, implied.span, message);
            Err(error.label(span, "the loop").help(help))
        }
    }
}
