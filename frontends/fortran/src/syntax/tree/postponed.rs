//! OpenACC directives that act at run time, and stand among declarations. Their code cannot, so they
//! are taken after the last declaration. A procedure's `declare` is one of them.

use rex_ir::Span;
use rex_ir::directives::{ClauseKind, Leaf, Position, Standard};

use super::block::located;
use super::unit::function_heading;
use super::{Directive, Frame, Item, TreeBuilder};
use crate::ast::{Attribute, Construct, ProgramUnit, SpecKind, Stmt, StmtKind, UnitKind, walk};
use crate::error::unsupported;
use crate::reader::Statement;
use crate::syntax::statement::{Context, Form};

#[derive(Default)]
pub(super) struct Postponed {
    /// The indices of those that are still to be put back, and whether each is a `declare`.
    waiting: Vec<(usize, bool)>,
    /// Those that were put back last, and where their code goes.
    moved: Vec<*const Statement>,
    anchor: Option<Span>,
}

impl Postponed {
    /// Where the code of a directive goes, if it was postponed.
    pub fn anchor(&self, statement: &Statement) -> Option<Span> {
        self.anchor.filter(|_| self.moved.contains(&std::ptr::from_ref(statement)))
    }

    /// Whether lines inserted before a statement come after the code of all that precedes it.
    pub fn leaves_room(&self, statement: &Statement) -> bool {
        self.anchor(statement).is_none() && statement.insertion_point() != self.anchor
    }
}

impl TreeBuilder<'_> {
    /// Sets the next statement aside, or puts back those that were. Says whether it did either.
    pub(super) fn postpone(&mut self) -> bool {
        let Some(statement) = self.upcoming() else { return false };
        let is_waiting = !self.postponed.waiting.is_empty();
        let goes_on = match &self.peeked {
            _ if self.postponed.anchor(statement).is_some() => return false,
            Some(Item::Directive(next, _)) if next.standard() == Standard::OpenAcc => {
                let declares = next.has_leaf(Leaf::AccDeclare) && self.executes;
                let moves_data = next.is_device_construct()
                    && !next.computes()
                    && next.position == Position::Plain
                    && (is_waiting
                        || self.next_code(Context::Body).is_some_and(|it| self.specifies(&it)));
                if declares || moves_data {
                    self.postponed.waiting.push((self.order.remove(self.next), declares));
                    self.peeked = None;
                    return true;
                }
                self.is_specification(next)
            }
            Some(Item::Directive(next, _)) => self.is_specification(next),
            Some(Item::Code(line)) => !is_waiting || self.specifies(&line.form),
            _ => false,
        };
        if goes_on || !is_waiting {
            return false;
        }
        // The region of a `declare` holds all the others.
        self.postponed.waiting.sort_by_key(|(_, declares)| !declares);
        let indices = Vec::from_iter(self.postponed.waiting.drain(..).map(|it| it.0));
        let all = &self.source.statements;
        self.postponed.moved = indices.iter().map(|it| std::ptr::from_ref(&all[*it])).collect();
        self.postponed.anchor = statement.insertion_point();
        self.order.splice(self.next..self.next, indices);
        self.peeked = None;
        true
    }

    /// Whether a statement belongs to the specification part, as far as the unit's own text shows.
    fn specifies(&self, form: &Form) -> bool {
        let Form::Action(StmtKind::Assign { target, .. }) = form else {
            return matches!(
                form,
                Form::Spec(_) | Form::Type(_) | Form::Interface(_) | Form::Enum | Form::Format(_)
            );
        };
        let Some((name, _)) = function_heading(target) else { return false };
        let (mut has_bounds, mut sees_others) = (Vec::new(), self.frames.len() > 1);
        for spec in &self.specification {
            let (attributes, entities) = match &spec.kind {
                SpecKind::Declaration(it) => (&it.attributes[..], Vec::from_iter(&it.entities)),
                SpecKind::Attribute { entities, .. } => (&[][..], Vec::from_iter(entities)),
                SpecKind::Common(it) => (&[][..], it.iter().flat_map(|it| &it.entities).collect()),
                other => {
                    sees_others |= matches!(
                        other,
                        SpecKind::Use(_) | SpecKind::Other(_) | SpecKind::CrayPointer(_)
                    );
                    continue;
                }
            };
            let shared = attributes.iter().any(|it| matches!(it, Attribute::Dimension(_)));
            let own = entities.into_iter().filter(|it| it.name.key == name.key);
            has_bounds.extend(own.map(|it| shared || it.dimensions.is_some()));
        }
        !(has_bounds.contains(&true) || (has_bounds.is_empty() && sees_others))
    }

    /// For a `declare` that was just taken, the `data` construct that it stands for, with the rest
    /// of its block. A module has none.
    pub(super) fn implicit_region(
        &mut self,
        declare: &Construct,
        statement: &Statement,
    ) -> Option<Stmt> {
        if !declare.directive.has_leaf(Leaf::AccDeclare) || !self.executes {
            return None;
        }
        let mut directive = Directive { leaves: vec![Leaf::AccData], ..declare.directive.clone() };
        for clause in &mut directive.clauses {
            if matches!(clause.kind, ClauseKind::DeviceResident | ClauseKind::Link) {
                clause.kind = ClauseKind::Create;
            }
        }
        let mut region = Construct { is_host_only: true, ..Construct::new(directive, Vec::new()) };
        let span = region.directive.span;
        self.within(Frame::Prefix, span, |this| this.fill(&mut region.body));
        self.place(&mut region, statement, true);
        walk(&region.body, &mut |stmt| {
            if matches!(stmt.kind, StmtKind::Entry { .. }) {
                let error = unsupported(
                    span,
                    "rex cannot start the region of this `declare` at an `entry`",
                );
                region
                    .errors
                    .push(error.label(stmt.span, "the `entry`").help("use `data` constructs"));
            }
        });
        let has_code = !region.body.is_empty();
        has_code.then(|| located(StmtKind::Construct(Box::new(region)), statement))
    }
}

/// Whether a unit has an execution part.
pub(super) fn is_executed(unit: &ProgramUnit) -> bool {
    !matches!(unit.kind, UnitKind::Module | UnitKind::Submodule { .. } | UnitKind::BlockData)
}
