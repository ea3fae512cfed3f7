//! What OpenACC's directives govern. Real codes are looser about `end` directives than the standard,
//! and are followed wherever only one meaning is possible.

use rex_ir::directives::{Association, ClauseKind, Leaf, Position, Standard};
use rex_ir::{Diagnostic, Warning};

use super::construct::Shortfall;
use super::{Directive, Frame, Item, TreeBuilder};
use crate::ast::{Construct, DoKind, Spec, SpecKind, Stmt, StmtKind};
use crate::reader::Statement;
use crate::syntax::statement::Context;

impl TreeBuilder<'_> {
    pub(super) fn governed_loosely(&mut self, construct: &mut Construct) -> Shortfall {
        let Directive { span, ref leaves, .. } = construct.directive;
        let waiting = Frame::Directive(leaves.clone());
        match construct.directive.association() {
            Association::Loop => {
                self.within(Frame::Prefix, span, |this| this.loose_loop(construct))?;
                let is_uncounted = |it: &Stmt| matches!(&it.kind, StmtKind::Do(it) if matches!(it.kind, DoKind::While(_) | DoKind::Forever));
                construct.is_open_ended = may_run_in_order(&construct.directive)
                    && construct.body.first().is_some_and(is_uncounted);
            }
            Association::Block if construct.directive.is_atomic() => {
                self.action(construct)?;
                if construct.directive.clause(ClauseKind::Capture).is_some() {
                    self.action(construct)?;
                }
            }
            Association::Block => {
                self.within(waiting, span, |this| this.fill(&mut construct.body));
                if !construct.directive.computes() {
                    return self.required_end(construct);
                }
                let is_ended = self.loose_end(construct);
                return match is_ended || has_plain_extent(&construct.body) {
                    true => Ok(()),
                    false => Err("has no `end` directive in its block"),
                };
            }
            _ => return Ok(()),
        }
        self.loose_end(construct);
        Ok(())
    }

    /// Further `loop` directives before the loop add their clauses.
    fn loose_loop(&mut self, construct: &mut Construct) -> Shortfall {
        let is_loop =
            |it: &Directive| it.position == Position::Plain && it.leaves == [Leaf::AccLoop];
        while let Some((more, errors, statement)) = self.take_directive(is_loop) {
            construct.directive.clauses.extend(more.clauses);
            construct.errors.extend(errors);
            construct.placement.directive.extend(statement.directive_lines());
        }
        self.governed_loop(construct)
    }

    /// Takes the next directive if it is an `end` whose name starts like the construct's.
    fn loose_end(&mut self, construct: &mut Construct) -> bool {
        let first = construct.directive.leaves.first().copied();
        let ends =
            |it: &Directive| it.position == Position::End && it.leaves.first() == first.as_ref();
        let Some((_, _, statement)) = self.take_directive(ends) else { return false };
        construct.placement.end = statement.directive_lines();
        true
    }

    /// Whether the next directive stops a compute construct that is waiting for its own `end`: it
    /// starts another, or it says `end parallel loop` and no `end parallel` is still to come.
    pub(super) fn ends_compute(&self, next: &Directive) -> bool {
        let Some(Frame::Directive(open)) = self.frames.last() else { return false };
        if !next.computes()
            || !matches!(open[..], [it] if it.computes() && it.standard() == Standard::OpenAcc)
        {
            return false;
        }
        let later = self.statements(self.next + 1).filter(|it| it.is_directive());
        let mut later = later.filter_map(|it| match self.item(it, Context::Body) {
            Item::Directive(directive, _) if directive.computes() => Some(directive),
            _ => None,
        });
        next.position == Position::Plain
            || (next.leaves.len() > 1
                && next.leaves.starts_with(open)
                && later.next().is_none_or(|it| it.position != Position::End))
    }

    /// Whether a directive that was just taken is an `end` that ends nothing, and that no construct
    /// depends on.
    pub(super) fn passes_over(&mut self, end: &Directive) -> bool {
        let is_optional =
            end.computes() || end.association() == Association::Loop || end.is_atomic();
        if end.standard() != Standard::OpenAcc || end.position != Position::End || !is_optional {
            return false;
        }
        let is_inside = self.open.iter().flat_map(|it| &it.leaves).any(|it| it.computes());
        let before = self.next.checked_sub(2).and_then(|at| self.statements(at).next());
        if end.computes() && !is_inside && !before.is_some_and(Statement::is_directive) {
            let message = format!(
                "this `{}` directive ends no construct, so the statement before it runs on the CPU",
                end.name(self.language())
            );
            let warning = Diagnostic::warning(Warning::StrayEnd, end.span, message);
            self.directive_errors
                .push(warning.help("a combined construct ends with its first loop: give the rest a construct of its own"));
        }
        true
    }

    /// A `routine` outside any subprogram is for the one that it names, or else for the next.
    pub(super) fn outlying_routine(
        &mut self,
        directive: Directive,
        errors: Vec<Diagnostic>,
        statement: &Statement,
    ) {
        let is_named = !directive.arguments.is_empty();
        let mut construct = self.opened(directive, errors, statement);
        self.check(&mut construct, Ok(()));
        let spec = Spec { kind: SpecKind::Directive(construct), span: statement.text.whole() };
        match is_named && !self.frames.is_empty() {
            true => self.specification.push(spec),
            false => self.routines.push(spec),
        }
    }
}

/// Whether it is a `loop` whose iterations could as well run in order wherever it is met.
pub(super) fn may_run_in_order(directive: &Directive) -> bool {
    directive.has_leaf(Leaf::AccLoop) && directive.clause(ClauseKind::Gang).is_none()
}

/// Whether a compute construct with no `end` can only mean all of these statements.
fn has_plain_extent(body: &[Stmt]) -> bool {
    let is_loop = |it: &Stmt| matches!(&it.kind, StmtKind::Construct(it) if it.directive.leaves == [Leaf::AccLoop]);
    body.split_first().is_some_and(|(_, rest)| rest.iter().all(is_loop))
}
