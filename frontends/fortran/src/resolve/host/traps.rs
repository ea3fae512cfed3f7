//! Old habits that compile, and go wrong once data has to be mapped.

use std::collections::BTreeSet;

use rex_ir::{Code, Construct, Diagnostic, ExprKind, Subscript, visit};

use crate::ast::{Dimension, Upper};
use crate::resolve::expressions::Typer;
use crate::typing::fold::fold_integer;

/// Before Fortran 77 had `a(*)`, a dummy array of any length was declared `a(1)`. A region that
/// maps it whole gets one element.
pub(super) fn warn_of_nominal_sizes(typer: &mut Typer, construct: &Construct) {
    let unit = &typer.unit;
    let mut indexed = BTreeSet::new();
    visit::each_stmt(&construct.body, &mut |stmt| {
        for expr in stmt.exprs() {
            visit::each_expr(expr, &mut |part| {
                if let ExprKind::Index { base, subscripts } = &part.kind
                    && let Some(Subscript::Index(last)) = subscripts.last()
                    && fold_integer(last, unit) != Some(1)
                {
                    indexed.extend(base.as_variable());
                }
            });
        }
    });
    let clauses = construct.directive.clauses.iter().filter(|it| it.kind.moves_items());
    let sections = clauses.flat_map(|it| it.items());
    for root in sections.filter(|it| it.as_variable().is_none()).filter_map(|it| it.root()) {
        indexed.remove(&root);
    }
    let nominal = typer.frame.symbols.iter().filter(|(entity, symbol)| {
        let object = typer.names.object(**entity).filter(|object| object.is_dummy);
        let last = object.and_then(|object| object.dimensions?.last());
        indexed.contains(*symbol)
            && matches!(last, Some(Dimension { lower: None, upper: Upper::Value(upper) })
                    if upper.to_string() == "1")
    });
    let names: BTreeSet<_> = nominal.map(|(_, symbol)| unit[*symbol].name.clone()).collect();
    for name in names {
        let message = format!(
            "the last extent of `{name}` is declared as 1, so this region maps no more of it"
        );
        let warning = Diagnostic::warning(Code::Trap, construct.directive.span, message);
        typer.log.report(warning.help("declare its real extent, or map the section that is used"));
    }
}
