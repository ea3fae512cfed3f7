//! OpenACC's `loop` on Fortran's loops that are no plain counted ones.

use rex_ir::Span;
use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Directive, Leaf, syntax};

use crate::ast::{self, DoKind, Locality, mentions};

/// A construct's directive, with what its loop implies.
pub(super) fn completed(written: &ast::Construct) -> Directive<syntax::Expr> {
    use ClauseKind::{Auto, Collapse, Independent, Seq, Tile, Vector, Worker};
    if !written.is_open_ended {
        return with_concurrent_clauses(written);
    }
    let mut directive = written.directive.clone();
    let shares =
        |kind| matches!(kind, Auto | Collapse | Independent | Seq | Tile | Vector | Worker);
    directive.clauses.retain(|it| !shares(it.kind));
    directive.clauses.push(clause(Seq, None, Vec::new(), directive.span));
    directive
}

/// On `do concurrent`, a `loop` applies to all of the indices, and has the loop's reductions too
/// (OpenACC 3.3, section 2.17.2).
fn with_concurrent_clauses(written: &ast::Construct) -> Directive<syntax::Expr> {
    let mut directive = written.directive.clone();
    let Some(ast::Stmt { kind: ast::StmtKind::Do(each), span, .. }) = written.body.first() else {
        return directive;
    };
    let (DoKind::Concurrent(header), true) = (&each.kind, directive.has_leaf(Leaf::AccLoop)) else {
        return directive;
    };
    let is_counted = [ClauseKind::Collapse, ClauseKind::Tile].map(|it| directive.clause(it));
    if header.controls.len() > 1 && matches!(is_counted, [None, None]) {
        let count = header.controls.len().to_string();
        let count = Argument::Expr(syntax::Expr {
            kind: syntax::ExprKind::Other,
            span: *span,
            text: count,
        });
        directive.clauses.insert(0, clause(ClauseKind::Collapse, None, vec![count], *span));
    }
    for locality in &header.locality {
        let Locality::Reduce(operator, names) = locality else { continue };
        let listed = Vec::from_iter(
            written.directive.items(ClauseKind::Reduction).filter_map(mentions::root),
        );
        let items = names.iter().filter(|it| !listed.contains(&&*it.key)).map(|name| {
            let kind = syntax::ExprKind::Name(name.key.clone());
            Argument::Item(syntax::Expr { kind, span: name.span, text: name.text().to_owned() })
        });
        let (operator, items) = (Argument::Operator(operator.clone()), Vec::from_iter(items));
        if !items.is_empty() {
            directive
                .clauses
                .insert(0, clause(ClauseKind::Reduction, Some(operator), items, *span));
        }
    }
    directive
}

fn clause(
    kind: ClauseKind,
    before: Option<Argument<syntax::Expr>>,
    main: Vec<Argument<syntax::Expr>>,
    span: Span,
) -> Clause<syntax::Expr> {
    let before = Vec::from_iter(before);
    Clause { kind, span, arguments: Arguments { before, main, after: Vec::new() } }
}
