//! The constructs of directives, with the code that they govern.

use rex_ir::directives::{Association, Directive};
use rex_ir::{Construct, Expr, Stmt};

use super::Statements;
use super::loops::completed;
use super::reductions::add_reducers;
use crate::ast;
use crate::error::Result;
use crate::resolve::directives::{Side, resolve_directive};
use crate::typing::atomic;

impl<'p> Statements<'_, 'p> {
    /// Errors are recorded, and may give `None`. A data construct's body is host code.
    pub fn construct(&mut self, written: &'p ast::Construct, side: Side) -> Option<Construct> {
        let errors = self.typer.log.count();
        self.typer.log.report_all(&written.errors);
        let directive = resolve_directive(self.typer, &completed(written), side);
        if let Some(directive) = &directive {
            add_reducers(self.typer, directive);
        }
        let has_device_code = side == Side::Device || written.directive.computes();
        let mut body = Vec::new();
        if has_device_code {
            let checked =
                directive.as_ref().filter(|_| written.errors.iter().all(|error| !error.is_error()));
            let outside = self.typer.frame.constructs.len();
            self.typer.frame.constructs.extend(&written.directive.leaves);
            self.typer.frame.synchronizes = true;
            self.jumps.standard = Some(written.directive.standard());
            let checked = checked.filter(|_| !written.is_open_ended);
            let typed = match written.is_open_ended && side == Side::Device {
                true => Ok(self.block(&written.body)),
                false => {
                    self.jump_scope(&written.body, |this| this.governed(checked, &written.body))
                }
            };
            self.typer.frame.constructs.truncate(outside);
            body = self.typer.log.recover(typed)?;
        }
        let mut directive = directive?;
        self.typer.keep_companions(&mut directive);
        self.typer.share_handed_over(&mut directive, &body);
        let mut atomic = None;
        if directive.is_atomic() && self.typer.log.first_error(errors).is_none() {
            atomic = Some(
                self.typer
                    .log
                    .recover(atomic::recognise(&directive, &std::mem::take(&mut body)))?,
            );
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
}
