//! OpenACC's `loop` on Fortran's loops that are no plain counted ones.

use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Directive, Leaf, syntax};
use rex_ir::{Span, StmtKind};

use super::Statements;
use crate::ast::{self, DoKind, Locality, Name, mentions};
use crate::error::{Result, unsupported};

impl<'p> Statements<'_, 'p> {
    /// A loop that runs in order needs its directive only for its private variables.
    pub(super) fn open_ended_loop(&mut self, written: &'p ast::Construct) -> Result<StmtKind> {
        let (directive, scope) = (&written.directive, self.typer.names.nested(self.typer.scope));
        self.typer.log.report_all(&written.errors);
        // There the clause is also what brings the result back to the host.
        let is_outermost = !self.typer.frame.constructs.contains(&Leaf::AccLoop)
            && self
                .typer
                .frame
                .constructs
                .iter()
                .any(|it| matches!(it, Leaf::AccParallel | Leaf::AccSerial));
        if let Some(clause) = directive.clause(ClauseKind::Reduction).filter(|_| is_outermost) {
            let message = "rex cannot reduce over a loop that a jump leaves, or that has no count";
            return Err(
                unsupported(clause.span, message).help("move the clause to the compute construct")
            );
        }
        let mut body = Vec::new();
        for item in directive.items(ClauseKind::Private) {
            let name = Name::new(mentions::root(item).unwrap_or(&item.text), item.span);
            body.push(self.local(scope, &name, false)?);
        }
        body.extend(self.in_scope(scope, |this| this.block(&written.body)));
        Ok(StmtKind::Block(body))
    }
}

/// On `do concurrent`, a `loop` applies to all of the indices, and has the loop's reductions too
/// (OpenACC 3.3, section 2.17.2).
pub(super) fn with_concurrent_clauses(written: &ast::Construct) -> Directive<syntax::Expr> {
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
