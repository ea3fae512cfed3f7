//! Habits that compile, and go wrong once data is on a device.

use std::collections::BTreeSet;

use rex_ir::directives::{ClauseKind, Leaf};
use rex_ir::{Construct, Diagnostic, ExprKind, Span, Subscript, Warning, visit};

use crate::ast::{Dimension, ProgramUnit, Stmt, StmtKind, UnitKind, Upper};
use crate::resolve::expressions::Typer;
use crate::typing::fold::fold_integer;

/// A `loop` outside the compute constructs of a unit that device code cannot call has no effect.
pub(super) fn warn_of_idle_loops(typer: &mut Typer, unit: &ProgramUnit) {
    fn find(body: &[Stmt], loops: &mut Vec<Span>, computes: &mut bool) {
        for stmt in body {
            match &stmt.kind {
                StmtKind::Construct(it) if it.directive.computes() => *computes = true,
                StmtKind::Construct(it) if it.directive.has_leaf(Leaf::AccLoop) => {
                    let is_meant = it.directive.clause(ClauseKind::Seq).is_none();
                    loops.extend(is_meant.then_some(it.directive.span));
                }
                _ => stmt.bodies().into_iter().for_each(|inner| find(inner, loops, computes)),
            }
        }
    }
    let (mut loops, mut is_host_only) = (Vec::new(), unit.kind == UnitKind::Program);
    find(&unit.body, &mut loops, &mut is_host_only);
    for span in loops.into_iter().filter(|_| is_host_only) {
        let message = "this `loop` is in no compute construct, so it runs on the CPU";
        let warning = Diagnostic::warning(Warning::LoopOnHost, span, message);
        typer.log.report(warning.help("write `parallel loop` to run it on the device"));
    }
}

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
        let warning =
            Diagnostic::warning(Warning::NominalExtent, construct.directive.span, message);
        typer.log.report(warning.help("declare its real extent, or map the section that is used"));
    }
}
