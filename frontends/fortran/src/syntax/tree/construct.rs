//! Attaches directives to the statements that they govern.

use rex_ir::directives::{self, Arguments, Association, ClauseKind, Leaf, Position, Standard};
use rex_ir::{Code, Diagnostic, Language, Span};

use super::block::located;
use super::{Directive, Frame, Item, Open, TreeBuilder};
use crate::ast::{BadDirective, Construct, SpecKind, Stmt, StmtKind};
use crate::reader::Statement;
use crate::syntax::statement::{Context, Form};

/// The most statements in an `atomic` construct: a comparison, an update and a capture.
const ATOMIC_STATEMENTS: usize = 3;

/// A directive with no clauses.
pub(super) fn bare(leaf: Leaf, span: Span) -> Directive {
    let (leaves, arguments) = (vec![leaf], Arguments::default());
    Directive { span, position: Position::Plain, leaves, arguments, clauses: Vec::new() }
}

pub(super) fn structure(span: Span, message: String) -> Diagnostic {
    Diagnostic::error(Code::Structure, span, message)
}

/// What a construct lacks.
pub(super) type Shortfall = Result<(), &'static str>;

impl<'a> TreeBuilder<'a> {
    pub(super) fn language(&self) -> Language {
        Language::Fortran(self.form)
    }

    /// Whether a directive, which is next or was just taken, belongs in a specification part.
    /// `allocate` does unless it is before an `allocate` statement.
    pub(super) fn is_specification(&self, directive: &Directive) -> bool {
        let allocates = || {
            matches!(self.next_code(Context::Body), Some(Form::Action(StmtKind::Allocate { .. })))
        };
        directive.association() == Association::Declaration
            && !(directive.has_leaf(Leaf::Allocate) && allocates())
    }

    /// Whether a directive ends or divides a construct that is open in the current block.
    pub(super) fn is_awaited(&self, directive: &Directive) -> bool {
        if directive.standard() == Standard::OpenAcc && self.ends_compute(directive) {
            return true;
        }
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
    pub(super) fn misplaced(&mut self, item: Item, statement: &Statement, place: &str) {
        match item {
            Item::Directive(directive, errors) if directive.has_leaf(Leaf::AccRoutine) => {
                self.outlying_routine(*directive, errors, statement)
            }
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
        directive: Directive,
        errors: Vec<Diagnostic>,
        statement: &Statement,
        out: &mut Vec<Stmt>,
    ) {
        if self.passes_over(&directive) {
            return;
        }
        if directive.position == Position::End && !self.is_specification(&directive) {
            return out
                .push(located(StmtKind::BadDirective(self.stray_end(&directive)), statement));
        }
        let first = self.next - 1;
        let mut construct = self.opened(directive, errors, statement);
        let parsed = construct.errors.is_empty();
        let has_begin = construct.directive.position == Position::Begin;
        let written = construct.directive.leaves.clone();
        let is_meta = parsed && written == [Leaf::Metadirective];
        let undecided = is_meta.then(|| self.undecided(&construct.directive, first)).flatten();
        let mut host = if is_meta { self.resolve(&mut construct, out) } else { None };
        if let Some(undecided) = &undecided {
            (construct.directive, host) = (undecided.widest(), None);
        }
        let leaves = construct.directive.leaves.clone();
        self.open.push(Open { closer: if has_begin { written } else { leaves.clone() }, leaves });
        let shortfall = self.governed(&mut construct);
        self.open.pop();
        if parsed {
            self.check(&mut construct, shortfall);
        }
        self.place(&mut construct, statement, shortfall.is_ok());
        self.note_extent(&construct, first, shortfall.is_ok());
        if shortfall.is_ok() {
            self.fork(&construct, first, undecided);
        }
        if let Some(host) = host {
            self.respell(&host, &construct.placement.directive, &construct.placement.end);
        }
        // Without its end, where the construct stops is unknown: what followed stays outside it.
        let governs = shortfall.is_ok() && !construct.directive.has_leaf(Leaf::Nothing);
        let outside = if governs { Vec::new() } else { std::mem::take(&mut construct.body) };
        if self.is_specification(&construct.directive) {
            let region = self.implicit_region(&construct, statement);
            self.specify(SpecKind::Directive(construct), statement.text.whole());
            out.extend(region);
        } else {
            out.push(located(StmtKind::Construct(construct), statement));
        }
        out.extend(outside);
    }

    /// The construct of a directive that has just been taken.
    pub(super) fn opened(
        &self,
        directive: Directive,
        errors: Vec<Diagnostic>,
        statement: &Statement,
    ) -> Box<Construct> {
        // Whatever device code reaches is on the device already.
        let is_host_only =
            !self.followed.has(directive.standard()) || directive.has_leaf(Leaf::AccData);
        let construct = Construct::new(directive, statement.directive_lines());
        Box::new(Construct { errors, is_host_only, ..construct })
    }

    pub(super) fn check(&self, construct: &mut Construct, shortfall: Shortfall) {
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

    fn stray_end(&self, directive: &Directive) -> BadDirective {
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
        if directive.standard() == Standard::OpenAcc {
            return self.governed_loosely(construct);
        }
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

    pub(super) fn governed_loop(&mut self, construct: &mut Construct) -> Shortfall {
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
    pub(super) fn action(&mut self, construct: &mut Construct) -> Shortfall {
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
            let section = Construct::new(bare(Leaf::Section, span), Vec::new());
            let section = Construct { body, is_host_only: construct.is_host_only, ..section };
            construct.body.push(Stmt::new(StmtKind::Construct(Box::new(section)), span));
        }
        let is_section =
            |next: &Directive| next.position == Position::Plain && next.leaves == [Leaf::Section];
        while let Some((directive, mut errors, statement)) = self.take_directive(is_section) {
            errors.extend(directives::check_in(&directive, self.language()));
            let mut section = self.opened(directive, errors, statement);
            self.fill(&mut section.body);
            self.place(&mut section, statement, true);
            construct.body.push(located(StmtKind::Construct(section), statement));
        }
    }

    pub(super) fn required_end(&mut self, construct: &mut Construct) -> Shortfall {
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
        let ends = |next: &Directive| next.position == Position::End && next.leaves == closer;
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
        construct.placement.end = statement.directive_lines();
        true
    }

    pub(super) fn take_directive(
        &mut self,
        wanted: impl Fn(&Directive) -> bool,
    ) -> Option<(Directive, Vec<Diagnostic>, &'a Statement)> {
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
