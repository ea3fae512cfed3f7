//! Where a construct stands in its file, for rewriting the host code.

use rex_ir::directives::{Association, Leaf, Standard};
use rex_ir::{Code, Diagnostic, LoopPlace, Span};

use super::TreeBuilder;
use crate::ast::{Construct, DoKind, Stmt, StmtKind};
use crate::reader::{Statement, end_of};

/// Why a construct's text cannot be rewritten.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    SharedLine,
    SharedLabel,
    OtherFile,
}

impl TreeBuilder<'_> {
    /// The lines from `first` to the last statement taken, or why lines cannot be inserted at
    /// both ends of them.
    pub(super) fn whole(&self, first: &Statement) -> Result<Span, Obstacle> {
        // The loop of an OpenACC directive may have hints before that.
        let hints = first.before_hints.filter(|_| first.standard() == Some(Standard::OpenAcc));
        let start = self.postponed.anchor(first).or(hints).or(first.before);
        let start = start.ok_or(Obstacle::SharedLine)?;
        let last = self.previous().ok_or(Obstacle::SharedLine)?;
        if self.postponed.anchor(last).is_some() {
            return Ok(start);
        }
        match last.after_in(start.file) {
            Some(end) => Ok(start.to(end)),
            None if last.after.is_none() => Err(Obstacle::SharedLine),
            None => Err(Obstacle::OtherFile),
        }
    }

    /// Sets where the construct that was just taken stands. Only device constructs are rewritten,
    /// so only they must have room at both ends.
    pub(super) fn place(&mut self, construct: &mut Construct, first: &Statement, complete: bool) {
        let own = first.directive_lines().into_iter().reduce(Span::to).unwrap_or_default();
        let mut spelled = construct.placement.directive.iter().chain(&construct.placement.end);
        let is_postponed = self.postponed.anchor(first).is_some();
        let whole = match is_postponed || spelled.all(|line| line.file == own.file) {
            _ if !complete => Ok(own),
            true => self.whole(first),
            false => Err(Obstacle::OtherFile),
        };
        let whole =
            whole.and_then(|whole| match complete && construct.directive.is_device_construct() {
                true => self.end_loops_after(whole).map(|()| whole).ok_or(Obstacle::SharedLabel),
                false if self.shares_label() => Err(Obstacle::SharedLabel),
                false => Ok(whole),
            });
        construct.placement.whole = whole.unwrap_or(own);
        if construct.directive.association() == Association::Loop {
            construct.placement.loops = loops(&construct.body);
        }
        if let Err(obstacle) = whole
            && construct.directive.is_device_construct()
        {
            construct.errors.push(unwritable(obstacle, construct.directive.span));
        }
    }
}

/// The `do` loop among some statements, and those that it holds in the same way.
fn loops(body: &[Stmt]) -> Vec<LoopPlace> {
    let found = body.iter().find_map(|stmt| match &stmt.kind {
        StmtKind::Construct(inner) if inner.directive.has_leaf(Leaf::Unroll) => {
            Some(inner.placement.loops.clone())
        }
        StmtKind::Do(each) => {
            let is_plain = matches!(each.kind, DoKind::Counted(_));
            let own = LoopPlace { is_plain, pass: is_plain.then(|| end_of(stmt.span)) };
            Some([vec![own], loops(&each.body)].concat())
        }
        _ => None,
    });
    found.unwrap_or_default()
}

fn unwritable(obstacle: Obstacle, span: Span) -> Diagnostic {
    let (reason, help) = match obstacle {
        Obstacle::SharedLine => (
            "its last line cannot be broken after it",
            "end the line there, or put a `;` outside any macro and the next statement after it",
        ),
        Obstacle::SharedLabel => (
            "its loop ends on the same statement as a loop around it",
            "give each loop its own `end do` or `continue`",
        ),
        Obstacle::OtherFile => {
            ("it starts and ends in different files", "move both ends into one file")
        }
    };
    let message = format!("rex cannot rewrite this construct, because {reason}");
    Diagnostic::error(Code::Unsupported, span, message).help(help)
}
