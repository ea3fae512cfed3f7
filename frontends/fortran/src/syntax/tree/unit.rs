//! Program units and subprograms.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{replace, take};

use rex_ir::directives::Standard;
use rex_ir::host_flow::Setting;
use rex_ir::{GlobalScope, Span};

use super::block::landing;
use super::openings::after_label;

use super::{Frame, Item, Line, TreeBuilder, jumps, postponed};
use crate::ast::{
    Argument, Expr, ExprKind, Heading, Name, OtherKind, ProgramUnit, SpecKind, Stmt, StmtKind,
    UnitKind,
};
use crate::reader::Statement;
use crate::syntax::file::Origin;
use crate::syntax::statement::{Block, Context, Form};

impl<'a> TreeBuilder<'a> {
    pub(super) fn units(&mut self) -> (Vec<ProgramUnit>, Vec<Origin>) {
        let mut units = Vec::new();
        while let Some(statement) = self.upcoming() {
            let first = self.next;
            if !self.starts_unit() {
                self.skip(Context::File);
            } else if let Some(unit) = self.unit(statement, Context::File) {
                let origin = self.origin(unit.name.span, first);
                units.push((unit, origin));
            }
        }
        units.into_iter().unzip()
    }

    /// Of the unit whose statements were taken last, from number `first` on.
    fn origin(&self, name: Span, first: usize) -> Origin {
        let inclusion = self.source.inclusions.iter().find(|it| it.id == name.file);
        let mut hasher = DefaultHasher::new();
        for statement in self.statements(first).take(self.next - first) {
            (statement.label, statement.text.bytes()).hash(&mut hasher);
        }
        let file = inclusion.map_or(name.file, |it| it.original);
        Origin { name: Span { file, ..name }, statements: hasher.finish() }
    }

    /// Whether a program unit starts here. A main program needs no `program` statement.
    fn starts_unit(&mut self) -> bool {
        match self.peek_form(Context::File) {
            Some(Form::Spec(SpecKind::Other(other))) => other.kind != OtherKind::MissingInclude,
            Some(Form::End(block)) => *block == Block::Unit,
            Some(Form::Unknown(_) | Form::Divide(_)) => false,
            Some(_) => true,
            None => {
                self.next_code(Context::File).is_some_and(|form| !matches!(form, Form::Unit(..)))
            }
        }
    }

    /// Passes over something that stands where only a unit or subprogram can.
    fn skip(&mut self, context: Context) {
        let Some((item, statement)) = self.take(context) else { return };
        match item {
            Item::Code(line) => match line.form {
                Form::Spec(SpecKind::Other(other)) if other.kind == OtherKind::MissingInclude => {}
                // The first of a run of such statements says it all.
                _ if self.last_skipped.replace(self.next) == Some(self.next - 1) => {}
                _ => {
                    let message = "this statement is not part of any subprogram or main program";
                    self.fault(statement.text.whole(), message.into());
                }
            },
            directive => {
                self.misplaced(directive, statement, "between program units or subprograms")
            }
        }
    }

    /// The unit that starts at `first`, the next statement. `None` for statements that have
    /// neither a heading nor an end, such as a file that is meant to be included.
    pub(super) fn unit(&mut self, first: &Statement, context: Context) -> Option<ProgramUnit> {
        let span = first.text.whole();
        let outer =
            (replace(&mut self.specification, take(&mut self.routines)), take(&mut self.formats));
        let mut unit = main_program(span);
        let has_heading = matches!(self.peek_form(context), Some(Form::Unit(..)));
        if has_heading && let Some((Item::Code(line), _)) = self.take(context) {
            self.heading(&mut unit, *line);
            unit.comments = first.comments.clone();
        }
        unit.uses = if has_heading { first.after } else { first.insertion_point() };
        let executes = context != Context::Interface && postponed::is_executed(&unit);
        let around = (replace(&mut self.executes, executes), take(&mut self.postponed));
        let end = self.within(Frame::Fortran(Block::Unit), span, |this| this.unit_parts(&mut unit));
        (self.executes, self.postponed) = around;
        unit.specification = replace(&mut self.specification, outer.0);
        unit.formats = replace(&mut self.formats, outer.1);
        jumps::drop_unused_labels(&mut unit.body);
        match end {
            Some(end) => unit.span = span.to(end.text.whole()),
            None => self.fault(span, "the program unit that starts here has no `end`".into()),
        }
        (has_heading || end.is_some()).then_some(unit)
    }

    fn heading(&mut self, unit: &mut ProgramUnit, line: Line) {
        let Form::Unit(kind, name, heading) = line.form else { return };
        if let UnitKind::Submodule { ancestor, parent } = &kind {
            let within = |parent: &Name| Name::new(&format!("{ancestor}:{parent}"), parent.span);
            self.used.push(ancestor.clone());
            self.used.extend(parent.as_ref().map(within));
        }
        (unit.kind, unit.heading) = (kind, *heading);
        unit.name = name.unwrap_or_else(|| Name::new("", unit.span));
        if let Some(fault) = line.fault {
            self.specify(SpecKind::Other(fault), unit.span);
        }
    }

    /// Everything after the heading. Gives the `end` statement.
    fn unit_parts(&mut self, unit: &mut ProgramUnit) -> Option<&'a Statement> {
        self.own_statements(unit);
        let needs_contains = !matches!(self.peek_form(Context::Body), Some(Form::Contains));
        let last = self.upcoming().and_then(Statement::insertion_point);
        if !needs_contains {
            self.take(Context::Body);
            unit.contains = self.subprograms();
        }
        let end = self.take_end(Block::Unit, Context::Body)?;
        unit.body.extend(landing(end));
        unit.finish = match end.label {
            None => last.map(|at| (at, Setting::Free)),
            Some(_) => {
                after_label(end).filter(|_| needs_contains).map(|at| (at, Setting::Labelled))
            }
        };
        let is_program = unit.kind == UnitKind::Program;
        unit.append =
            end.insertion_point().map(|at| GlobalScope { at, needs_contains, is_program });
        Some(end)
    }

    /// The specification and execution parts.
    fn own_statements(&mut self, unit: &mut ProgramUnit) {
        // How many leading statements could still turn out to be specifications.
        let mut undecided = 0;
        while let Some(statement) = self.upcoming() {
            self.peek(Context::Body);
            if undecided == unit.body.len() && self.postpone() {
                continue;
            }
            let declares = match &self.peeked {
                Some(Item::Code(line)) => must_precede_execution(&line.form),
                // The host compiler sees none of OpenACC's, so they stand anywhere.
                Some(Item::Directive(it, _)) if it.standard() == Standard::OpenAcc => false,
                Some(Item::Directive(directive, _)) => self.is_specification(directive),
                _ => false,
            };
            if undecided == unit.body.len() {
                if declares {
                    self.reclassify(unit);
                    undecided = unit.body.len();
                } else if unit.starts.len() == undecided {
                    unit.starts
                        .push(self.postponed.anchor(statement).or(statement.insertion_point()));
                }
            }
            if declares {
                // Nothing can be inserted before a specification, even one that is out of place.
                unit.starts.clear();
            }
            if !self.step(&mut unit.body) {
                return;
            }
            undecided += usize::from(unit.body.get(undecided).is_some_and(could_specify));
        }
    }

    /// Moves the leading statements of a body to the specification part.
    fn reclassify(&mut self, unit: &mut ProgramUnit) {
        for stmt in take(&mut unit.body) {
            match stmt.kind {
                StmtKind::Construct(directive) => {
                    self.specify(SpecKind::Directive(directive), stmt.span)
                }
                StmtKind::BadDirective(bad) => self.specify(SpecKind::BadDirective(bad), stmt.span),
                StmtKind::Assign { target, value } => {
                    if let Some((name, dummies)) = function_heading(&target) {
                        let (name, dummies) =
                            (name.clone(), dummies.into_iter().cloned().collect());
                        self.specify(
                            SpecKind::StatementFunction { name, dummies, value },
                            stmt.span,
                        );
                    }
                }
                _ => unit.body.push(stmt),
            }
        }
    }

    fn subprograms(&mut self) -> Vec<ProgramUnit> {
        let mut units = Vec::new();
        while let Some(statement) = self.upcoming() {
            match self.peek_form(Context::Subprograms) {
                Some(Form::Unit(kind, ..)) if is_subprogram(kind) => {
                    units.extend(self.unit(statement, Context::Subprograms));
                }
                Some(Form::Unit(..) | Form::End(Block::Unit)) => break,
                _ => self.skip(Context::Subprograms),
            }
        }
        units
    }
}

fn main_program(span: Span) -> ProgramUnit {
    ProgramUnit {
        kind: UnitKind::Program,
        name: Name::new("main", span),
        span,
        heading: Heading::default(),
        specification: Vec::new(),
        body: Vec::new(),
        formats: Vec::new(),
        contains: Vec::new(),
        uses: None,
        starts: Vec::new(),
        finish: None,
        append: None,
        comments: Vec::new(),
    }
}

pub(super) fn is_subprogram(kind: &UnitKind) -> bool {
    matches!(kind, UnitKind::Subroutine | UnitKind::Function | UnitKind::ModuleProcedure)
}

/// Whether no executable statement can come before this one. An included file that was not found
/// is taken to hold declarations.
fn must_precede_execution(form: &Form) -> bool {
    match form {
        Form::Spec(SpecKind::Data(_)) => false,
        Form::Spec(_) | Form::Type(_) | Form::Interface(_) | Form::Enum => true,
        _ => false,
    }
}

/// Whether a specification part could hold what was taken for an executable statement.
fn could_specify(stmt: &Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Assign { target, .. } => function_heading(target).is_some(),
        StmtKind::Construct(construct) => {
            construct.body.is_empty() && !construct.directive.is_device_construct()
        }
        StmtKind::BadDirective(_) | StmtKind::Entry { .. } => true,
        _ => false,
    }
}

/// The parts of `name(dummy, ...)`.
pub(super) fn function_heading(target: &Expr) -> Option<(&Name, Vec<&Name>)> {
    fn dummy(argument: &Argument) -> Option<&Name> {
        argument.as_expr().filter(|_| argument.keyword.is_none())?.as_name()
    }
    let ExprKind::Apply { base, arguments } = &target.kind else { return None };
    Some((base.as_name()?, arguments.iter().map(dummy).collect::<Option<_>>()?))
}
