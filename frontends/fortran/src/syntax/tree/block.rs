//! Sequences of statements, and Fortran's own constructs.

use std::mem::{replace, take};

use rex_ir::Span;

use super::shared_labels::LabelledLoop;
use super::{Frame, Item, Line, TreeBuilder, invalid};
use crate::ast::{Branch, Case, DoKind, Guard, Label, Other, OtherKind, SpecKind, Stmt, StmtKind};
use crate::reader::Statement;
use crate::syntax::statement::{Block, Context, Divider, Form};

/// A statement of the tree, with the place, label and comments of the one that it came from.
pub(super) fn located(kind: StmtKind, statement: &Statement) -> Stmt {
    let (label, comments) = (statement.label, statement.comments.clone());
    Stmt { label, comments, ..Stmt::new(kind, statement.text.whole()) }
}

/// Where a jump to the label of an `end` statement lands.
pub(super) fn landing(end: &Statement) -> Option<Stmt> {
    end.label.map(|_| Stmt { label: end.label, ..Stmt::new(StmtKind::Continue, end.text.whole()) })
}

fn other(other: Other, span: Span) -> Stmt {
    Stmt::new(StmtKind::Other(other), span)
}

fn block_of(kind: &StmtKind) -> Block {
    match kind {
        StmtKind::If(_) => Block::If,
        StmtKind::Where(_) => Block::Where,
        StmtKind::SelectCase { .. } | StmtKind::SelectType { .. } => Block::Select,
        StmtKind::Do(_) => Block::Do,
        StmtKind::Forall { .. } => Block::Forall,
        StmtKind::Associate { .. } => Block::Associate,
        StmtKind::ImageControl { .. } => Block::ImageControl,
        _ => Block::Scope,
    }
}

impl TreeBuilder<'_> {
    /// Adds statements to `body` up to one that closes something.
    pub(super) fn fill(&mut self, body: &mut Vec<Stmt>) {
        while self.step(body) {}
    }

    /// Takes one statement or whole construct, unless the next statement closes something.
    pub(super) fn step(&mut self, body: &mut Vec<Stmt>) -> bool {
        if self.is_at_close() {
            return false;
        }
        let Some((item, statement)) = self.take(Context::Body) else { return false };
        let (first, ends_loop) = (body.len(), self.ends_loop(statement));
        match item {
            Item::Code(line) => self.code(*line, statement, body),
            Item::Directive(directive, errors) => {
                self.directive(*directive, errors, statement, body)
            }
            Item::BadDirective(bad, _) => {
                body.push(located(StmtKind::BadDirective(bad), statement))
            }
        }
        self.note_openings(body.get_mut(first..).unwrap_or_default(), statement, ends_loop);
        true
    }

    fn is_at_close(&mut self) -> bool {
        if self.last_label.is_some_and(|label| self.frames.last() == Some(&Frame::Labelled(label)))
        {
            return true;
        }
        self.peek(Context::Body);
        match &self.peeked {
            Some(Item::Code(line)) => match &line.form {
                Form::End(block) => self.is_open(*block),
                Form::Divide(divider) => self.is_open(divider.block()),
                Form::Unit(..) | Form::Contains => true,
                _ => false,
            },
            Some(Item::Directive(directive, _)) => self.is_awaited(directive),
            Some(Item::BadDirective(..)) => false,
            None => true,
        }
    }

    /// Whether a block of this kind is open in the current unit.
    fn is_open(&self, block: Block) -> bool {
        let is_unit = |frame: &&Frame| **frame == Frame::Fortran(Block::Unit);
        block == Block::Unit
            || self.frames.iter().rev().take_while(|frame| !is_unit(frame)).any(|frame| match frame
            {
                Frame::Fortran(open) => *open == block,
                Frame::Labelled(_) => block == Block::Do,
                Frame::Directive(_) | Frame::Prefix => false,
            })
    }

    fn code(&mut self, line: Line, statement: &Statement, body: &mut Vec<Stmt>) {
        let Line { form, name, fault } = line;
        let span = statement.text.whole();
        let kind = match form {
            Form::Action(kind) => kind,
            Form::Open(kind, label) => {
                let stmt = Stmt { name, ..located(kind, statement) };
                return self.construct(stmt, label, fault, statement, body);
            }
            Form::Format(text) => {
                return self.formats.extend(statement.label.map(|label| (label, text)));
            }
            // Among executable statements, a missing file is taken to hold more of them.
            Form::Spec(SpecKind::Other(missing))
                if missing.kind == OtherKind::MissingInclude
                    && !self.takes_specifications(body) =>
            {
                StmtKind::Other(missing)
            }
            Form::Spec(kind) => return self.specify(kind, span),
            Form::Type(mut ty) => {
                ty.unparsed.extend(fault.map(|fault| (span, fault)));
                return self.derived_type(ty, span);
            }
            Form::Interface(interface) => {
                fault.into_iter().for_each(|fault| self.specify(SpecKind::Other(fault), span));
                return self.interface(interface, span);
            }
            Form::Enum => return self.enumeration(span),
            Form::Unknown(unknown) => {
                if self.takes_specifications(body) {
                    self.specify(SpecKind::Other(unknown.clone()), span);
                }
                StmtKind::Other(unknown)
            }
            _ => StmtKind::Other(invalid("a statement that belongs to no open construct")),
        };
        body.push(located(kind, statement));
    }

    /// Whether `body` is that of a unit or `block` construct, and is still empty.
    fn takes_specifications(&self, body: &[Stmt]) -> bool {
        body.is_empty()
            && matches!(self.frames.last(), Some(Frame::Fortran(Block::Unit | Block::Scope)))
    }

    /// The rest of the construct that `stmt` opens. A fault in it becomes a statement inside it.
    fn construct(
        &mut self,
        mut stmt: Stmt,
        label: Option<Label>,
        fault: Option<Other>,
        first: &Statement,
        out: &mut Vec<Stmt>,
    ) {
        let (block, span) = (block_of(&stmt.kind), stmt.span);
        let outer = (block == Block::Scope).then(|| take(&mut self.specification));
        let mut head = Vec::from_iter(fault.map(|fault| other(fault, span)));
        let frame = label.map_or(Frame::Fortran(block), Frame::Labelled);
        self.last_label = None;
        let around = self.labelled.len();
        self.labelled.extend(label.map(|label| LabelledLoop::new(label, &stmt, first)));
        let arms = self.within(frame, span, |this| {
            this.fill(&mut head);
            this.arms(block)
        });
        self.labelled.truncate(around);
        let (mut after, mut finish) = (None, None);
        if label.is_none() || self.last_label != label {
            match self.take_end(block, Context::Body) {
                Some(end) if matches!(block, Block::Do | Block::Scope | Block::Associate) => {
                    head.extend(landing(end));
                    finish = end.insertion_point().filter(|_| end.label.is_none());
                }
                Some(end) => after = landing(end),
                None => {
                    head.push(other(invalid(format!("{} that has no end", block.name())), span))
                }
            }
        }
        match &mut stmt.kind {
            StmtKind::Block { specification, .. } => {
                *specification = replace(&mut self.specification, outer.unwrap_or_default());
            }
            StmtKind::Do(each) if matches!(each.kind, DoKind::Concurrent(_)) => {
                each.whole = self.whole(first).ok().filter(|_| !self.shares_label());
                each.lines = first.lines();
            }
            StmtKind::Do(each) if matches!(each.kind, DoKind::While(_)) => each.finish = finish,
            _ => {}
        }
        // Nothing valid stands between `select` and its first case, so that goes before it.
        stmt.bodies_mut().first_mut().map_or(&mut *out, |body| body).append(&mut head);
        for (divider, body) in arms {
            add_arm(&mut stmt, divider, body, out);
        }
        out.push(stmt);
        out.extend(after);
    }

    /// The blocks of a construct after its first.
    fn arms(&mut self, block: Block) -> Vec<(Divider, Vec<Stmt>)> {
        let mut arms = Vec::new();
        while matches!(self.peek_form(Context::Body), Some(Form::Divide(each)) if each.block() == block)
            && let Some((Item::Code(line), statement)) = self.take(Context::Body)
            && let Form::Divide(divider) = line.form
        {
            let mut body =
                Vec::from_iter(line.fault.map(|fault| other(fault, statement.text.whole())));
            self.fill(&mut body);
            if let Some(first) = body.first_mut() {
                first.comments.splice(0..0, statement.comments.iter().cloned());
            }
            arms.push((divider, body));
        }
        arms
    }
}

fn add_arm(stmt: &mut Stmt, divider: Divider, mut body: Vec<Stmt>, out: &mut Vec<Stmt>) {
    match (&mut stmt.kind, divider) {
        (StmtKind::If(branches), Divider::Else(condition))
        | (StmtKind::Where(branches), Divider::ElseWhere(condition)) => {
            branches.push(Branch { condition, body });
        }
        (StmtKind::SelectCase { cases, .. }, Divider::Case(values)) => {
            cases.push(Case { values, body })
        }
        (StmtKind::SelectType { guards, .. }, Divider::Guard(kind)) => {
            guards.push(Guard { kind, body })
        }
        _ => {
            out.push(other(invalid("a `select` construct with a case of another kind"), stmt.span));
            out.append(&mut body);
        }
    }
}
