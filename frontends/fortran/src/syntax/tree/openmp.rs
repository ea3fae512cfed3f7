//! Attaches OpenMP directives to the statements that they govern.

use rex_ir::directives::{self, Arguments, Association, ClauseKind, Leaf, Position};
use rex_ir::{Code, Diagnostic, Language, Placement, Span};

use super::block::located;
use super::{Frame, Item, Omp, Open, TreeBuilder};
use crate::ast::{BadDirective, Construct, SpecKind, Stmt, StmtKind};
use crate::reader::{Statement, StatementKind};
use crate::syntax::statement::{Context, Form};

/// The most statements in an `atomic` construct: a comparison, an update and a capture.
const ATOMIC_STATEMENTS: usize = 3;

/// A directive with no clauses.
pub(super) fn bare(leaf: Leaf, span: Span) -> Omp {
    let (leaves, arguments) = (vec![leaf], Arguments::default());
    Omp { span, position: Position::Plain, leaves, arguments, clauses: Vec::new() }
}

fn lines(statement: &Statement) -> Vec<Span> {
    match &statement.kind {
        StatementKind::Directive(lines) => lines.clone(),
        _ => Vec::new(),
    }
}

fn structure(span: Span, message: String) -> Diagnostic {
    Diagnostic::error(Code::Structure, span, message)
}

/// What a construct lacks.
type Shortfall = Result<(), &'static str>;

impl<'a> TreeBuilder<'a> {
    pub(super) fn language(&self) -> Language {
        Language::Fortran(self.form)
    }

    /// Whether a directive, which is next or was just taken, belongs in a specification part.
    /// `allocate` does unless it is before an `allocate` statement.
    pub(super) fn is_specification(&self, directive: &Omp) -> bool {
        let allocates = || {
            matches!(self.next_code(Context::Body), Some(Form::Action(StmtKind::Allocate { .. })))
        };
        directive.association() == Association::Declaration
            && !(directive.has_leaf(Leaf::Allocate) && allocates())
    }

    /// Whether a directive ends or divides a construct that is open in the current block.
    pub(super) fn is_awaited(&self, directive: &Omp) -> bool {
        let mut open = self.frames.iter().rev().map_while(|frame| match frame {
            Frame::Directive(leaves) => Some(leaves.as_slice()),
            Frame::Prefix => Some(&[]),
            Frame::Fortran(_) | Frame::Labelled(_) => None,
        });
        match (directive.position, directive.leaves.as_slice()) {
            (Position::End, leaves) => open.any(|each| each == leaves),
            (_, [Leaf::Section]) => {
                let in_sections =
                    self.open.last().is_some_and(|open| open.leaves.contains(&Leaf::Sections));
                in_sections && open.next().is_some()
            }
            _ => false,
        }
    }

    /// Reports a directive that stands where none can.
    pub(super) fn misplaced(&mut self, item: Item, place: &str) {
        match item {
            Item::Directive(directive, _) => {
                let message = format!("`{}` cannot stand {place}", directive.name(self.language()));
                self.directive_errors.push(structure(directive.span, message));
            }
            Item::BadDirective(bad, _) if bad.known || bad.device => {
                self.directive_errors.extend(bad.errors)
            }
            _ => {}
        }
    }

    /// Takes what a directive governs, and adds the construct to `out`.
    pub(super) fn directive(
        &mut self,
        directive: Omp,
        errors: Vec<Diagnostic>,
        statement: &Statement,
        out: &mut Vec<Stmt>,
    ) {
        if directive.position == Position::End && !self.is_specification(&directive) {
            return out
                .push(located(StmtKind::BadDirective(self.stray_end(&directive)), statement));
        }
        let placement = Placement { directive: lines(statement), ..Placement::default() };
        let mut construct = Box::new(Construct { directive, placement, body: Vec::new(), errors });
        let parsed = construct.errors.is_empty();
        let has_begin = construct.directive.position == Position::Begin;
        let written = construct.directive.leaves.clone();
        let is_meta = parsed && written == [Leaf::Metadirective];
        let host = if is_meta { self.resolve(&mut construct, out) } else { None };
        let leaves = construct.directive.leaves.clone();
        self.open.push(Open { closer: if has_begin { written } else { leaves.clone() }, leaves });
        let shortfall = self.governed(&mut construct);
        self.open.pop();
        if parsed {
            self.check(&mut construct, shortfall);
        }
        self.place(&mut construct, statement, shortfall.is_ok());
        if let Some(host) = host {
            self.respell(&host, &construct.placement.directive, &construct.placement.end);
        }
        // Without its end, where the construct stops is unknown: what followed stays outside it.
        let governs = shortfall.is_ok() && !construct.directive.has_leaf(Leaf::Nothing);
        let outside = if governs { Vec::new() } else { std::mem::take(&mut construct.body) };
        if self.is_specification(&construct.directive) {
            self.specify(SpecKind::Directive(construct), statement.text.whole());
        } else {
            out.push(located(StmtKind::Construct(construct), statement));
        }
        out.extend(outside);
    }

    fn check(&self, construct: &mut Construct, shortfall: Shortfall) {
        let Construct { directive, errors, .. } = construct;
        if let Err(lack) = shortfall {
            let message = format!("this `{}` directive {lack}", directive.name(self.language()));
            errors.push(structure(directive.span, message));
        }
        errors.extend(directives::check_in(directive, self.language()));
        errors.sort();
        errors.dedup();
    }

    /// The name that the `end` directive of the innermost construct has.
    fn closer(&self) -> Vec<Leaf> {
        self.open.last().map(|open| open.closer.clone()).unwrap_or_default()
    }

    fn stray_end(&self, directive: &Omp) -> BadDirective {
        let name = directive.name(self.language());
        let error = structure(directive.span, format!("this `{name}` directive ends no construct"))
            .help("a construct starts and ends in one block, and ends right after its loop");
        BadDirective {
            name,
            device: directive.is_device_construct(),
            known: true,
            errors: vec![error],
        }
    }

    fn governed(&mut self, construct: &mut Construct) -> Shortfall {
        let directive = &construct.directive;
        let (span, waiting) = (directive.span, Frame::Directive(self.closer()));
        let is_delimited =
            self.closer() != directive.leaves || directive.position == Position::Begin;
        match (directive.association(), directive.leaves.last()) {
            (Association::Loop, _) => {
                self.within(Frame::Prefix, span, |this| this.governed_loop(construct))?
            }
            (Association::Block, Some(Leaf::Atomic)) => {
                return self.within(waiting, span, |this| this.atomic(construct));
            }
            (Association::Block, Some(Leaf::Dispatch | Leaf::Allocators)) => {
                self.action(construct)?
            }
            (Association::Block, Some(Leaf::Sections)) => {
                self.within(waiting, span, |this| this.sections(construct));
                return self.required_end(construct);
            }
            (Association::Block, _) if !is_delimited && self.is_at_block_construct() => {
                self.within(Frame::Prefix, span, |this| this.step(&mut construct.body));
            }
            (association, _)
                if association == Association::Block
                    || (is_delimited && association == Association::None) =>
            {
                self.within(waiting, span, |this| this.fill(&mut construct.body));
                return self.required_end(construct);
            }
            _ => {
                return Ok(());
            }
        }
        self.end_directive(construct);
        Ok(())
    }

    /// A body that starts with a `block` construct is just that construct (OpenMP 5.2, 4.3).
    fn is_at_block_construct(&mut self) -> bool {
        matches!(self.peek_form(Context::Body), Some(Form::Open(StmtKind::Block { .. }, _)))
    }

    fn governed_loop(&mut self, construct: &mut Construct) -> Shortfall {
        let is_loop = match self.peek(Context::Body) {
            Some(Item::Code(line)) => matches!(line.form, Form::Open(StmtKind::Do(_), _)),
            Some(Item::Directive(next, _)) => {
                next.position == Position::Plain
                    && next.leaves.iter().any(|leaf| leaf.transforms_loops())
            }
            _ => false,
        };
        if is_loop && self.step(&mut construct.body) {
            Ok(())
        } else {
            Err("is not followed by a `do` loop")
        }
    }

    /// Takes one statement, or an `if` construct for `atomic compare`.
    fn action(&mut self, construct: &mut Construct) -> Shortfall {
        let form = self.peek_form(Context::Body);
        let is_action = matches!(form, Some(Form::Action(_) | Form::Open(StmtKind::If(_), _)));
        if is_action && self.step(&mut construct.body) {
            Ok(())
        } else {
            Err("is not followed by its statement")
        }
    }

    fn atomic(&mut self, construct: &mut Construct) -> Shortfall {
        let has = |kind| construct.directive.clause(kind).is_some();
        let (captures, compares) = (has(ClauseKind::Capture), has(ClauseKind::Compare));
        self.action(construct)?;
        let (complete, needs_end) = match construct.body.first().map(|first| &first.kind) {
            Some(StmtKind::If(branches)) if branches.len() > 1 => (true, false),
            Some(StmtKind::Assign { .. }) if compares => (false, captures),
            _ => (!captures, captures),
        };
        if !complete {
            self.action(construct)?;
        }
        while !self.end_directive(construct) && needs_end {
            if !compares
                || construct.body.len() == ATOMIC_STATEMENTS
                || self.action(construct).is_err()
            {
                return Err("has no `end atomic` after its statements");
            }
        }
        Ok(())
    }

    /// Gives each section a `section` construct, also a first one without a directive.
    fn sections(&mut self, construct: &mut Construct) {
        let span = construct.directive.span;
        let mut body = Vec::new();
        self.fill(&mut body);
        if !body.is_empty() {
            let directive = bare(Leaf::Section, span);
            let section =
                Construct { directive, placement: Placement::default(), body, errors: Vec::new() };
            construct.body.push(Stmt::new(StmtKind::Construct(Box::new(section)), span));
        }
        let is_section =
            |next: &Omp| next.position == Position::Plain && next.leaves == [Leaf::Section];
        while let Some((directive, mut errors, statement)) = self.take_directive(is_section) {
            errors.extend(directives::check_in(&directive, self.language()));
            let placement = Placement { directive: lines(statement), ..Placement::default() };
            let mut section =
                Box::new(Construct { directive, placement, body: Vec::new(), errors });
            self.fill(&mut section.body);
            self.place(&mut section, statement, true);
            construct.body.push(located(StmtKind::Construct(section), statement));
        }
    }

    fn required_end(&mut self, construct: &mut Construct) -> Shortfall {
        if self.end_directive(construct) {
            Ok(())
        } else {
            Err("has no `end` directive in its block")
        }
    }

    /// Takes the construct's `end` directive if it is next, and merges its clauses.
    fn end_directive(&mut self, construct: &mut Construct) -> bool {
        let opening = &mut construct.directive;
        let closer = self.closer();
        let ends = |next: &Omp| next.position == Position::End && next.leaves == closer;
        let Some((end, errors, statement)) = self.take_directive(ends) else { return false };
        let comparable =
            construct.errors.is_empty() && errors.is_empty() && closer == opening.leaves;
        if comparable && !opening.is_ended_by(&end) {
            let message = "this `end` directive and its directive have different names".into();
            construct
                .errors
                .push(structure(end.span, message).label(opening.span, "it starts here"));
        }
        construct.errors.extend(errors);
        construct.errors.extend(directives::check_in(&end, self.language()));
        opening
            .clauses
            .extend(end.clauses.into_iter().filter(|clause| clause.kind.is_end_clause()));
        construct.placement.end = lines(statement);
        true
    }

    fn take_directive(
        &mut self,
        wanted: impl Fn(&Omp) -> bool,
    ) -> Option<(Omp, Vec<Diagnostic>, &'a Statement)> {
        if !matches!(self.peek(Context::Body)?, Item::Directive(next, _) if wanted(next)) {
            return None;
        }
        match self.take(Context::Body)? {
            (Item::Directive(directive, errors), statement) => {
                Some((*directive, errors, statement))
            }
            _ => None,
        }
    }
}
