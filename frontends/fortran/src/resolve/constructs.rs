//! OpenMP constructs, with the code that they govern.

use rex_ir::omp::{Association, Directive, Leaf};
use rex_ir::{Construct, Expr, Span, Stmt};

use super::Resolver;
use super::clauses::Side;
use crate::ast::{self, SpecKind};
use crate::error::{Result, unsupported};
use crate::typing::atomic;

impl<'p> Resolver<'p> {
    /// Errors are recorded, and may give `None`. A data construct's body is host code.
    pub(super) fn construct(
        &mut self,
        written: &'p ast::Construct,
        side: Side,
    ) -> Option<Construct> {
        let errors = self.diagnostics.len();
        written.errors.iter().for_each(|error| self.report(error.clone()));
        let directive = self.directive(&written.directive, side);
        if let Some(directive) = &directive {
            self.add_reducers(directive);
        }
        let has_device_code = side == Side::Device || written.directive.has_leaf(Leaf::Target);
        let mut body = Vec::new();
        if has_device_code {
            let checked =
                directive.as_ref().filter(|_| written.errors.iter().all(|error| !error.is_error()));
            let outside = self.frame.constructs.len();
            self.frame.constructs.extend(&written.directive.leaves);
            self.frame.synchronizes = true;
            let typed =
                self.jump_scope(&written.body, |this| this.governed(checked, &written.body));
            self.frame.constructs.truncate(outside);
            body = self.recover(typed)?;
        }
        let directive = directive?;
        let mut atomic = None;
        if directive.leaves == [Leaf::Atomic] && self.first_error(errors).is_none() {
            atomic = Some(self.recover(atomic::recognise(&directive, &std::mem::take(&mut body)))?);
        }
        Some(Construct { directive, placement: written.placement.clone(), body, atomic })
    }

    fn governed(
        &mut self,
        directive: Option<&Directive<Expr>>,
        body: &'p [ast::Stmt],
    ) -> Result<Vec<Stmt>> {
        let Some(directive) =
            directive.filter(|directive| directive.association() == Association::Loop)
        else {
            return Ok(self.block(body));
        };
        let count = directive.loop_count(&mut Expr::as_integer)?;
        self.shared_loops(body, count, directive.span)
    }

    /// Reports the directives among the declarations of device code that rex cannot honour.
    pub(super) fn check_specification(&mut self, specification: &[ast::Spec]) {
        for spec in specification {
            match &spec.kind {
                SpecKind::BadDirective(bad) => {
                    bad.errors.iter().for_each(|error| self.report(error.clone()))
                }
                SpecKind::Directive(construct) if construct.directive.has_leaf(Leaf::Allocate) => {
                    self.report(allocate_refused(construct.directive.span));
                }
                _ => {}
            }
        }
    }
}

fn allocate_refused(span: Span) -> rex_ir::Diagnostic {
    unsupported(span, "the `allocate` directive cannot be used in device code")
        .help("use an `allocate` clause")
}
