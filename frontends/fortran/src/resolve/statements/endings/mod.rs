//! The paths that can only end the program, such as those of error routines.
//!
//! Nothing sees what they do but their output. So they print what they can, and leave out what a GPU
//! cannot run. [`paths`] finds them, [`words`] types their output, and [`copies`] keeps their
//! assignments from tying threads together.

mod copies;
mod paths;
mod words;

use std::collections::HashSet;

use rex_ir::{Stmt, StmtKind};

use self::paths::{Callee, Marks, is_critical};
use super::Statements;
use super::jumps::label_name;
use super::output::text;
use crate::ast::mentions::{self, designated};
use crate::ast::{self, DoKind, Name, OtherKind};
use crate::resolve::expressions::Typer;
use crate::resolve::names::Object;

#[derive(Default)]
pub(super) struct Endings {
    marks: Marks,
    /// The variables that would have got their values from statements that are left out.
    unknown: HashSet<String>,
    copies: copies::Copies,
}

impl Endings {
    /// Whether two statements belong to one run: the program goes on after both, or ends after both
    /// and the second has no label.
    pub fn joins(&self, before: &ast::Stmt, stmt: &ast::Stmt) -> bool {
        let [first, second] = [before, stmt].map(|it| self.after(it).is_some());
        first == second && (!second || stmt.label.is_none())
    }

    /// For a marked statement: whether the program would end without it too.
    fn after(&self, stmt: &ast::Stmt) -> Option<bool> {
        self.marks.get(&std::ptr::from_ref(stmt)).copied()
    }
}

impl<'p> Statements<'_, 'p> {
    pub(super) fn find_endings(&mut self, body: &'p [ast::Stmt]) {
        let (scope, at_return) = (self.typer.scope, self.typer.frame.is_ending);
        self.endings.marks = paths::mark(self.typer, scope, body, at_return).0;
        self.typer.frame.is_ending = false;
    }

    /// Types statements that [`Endings::joins`].
    pub(super) fn run(&mut self, run: &'p [ast::Stmt]) -> Vec<Stmt> {
        let was_ending = self.typer.frame.is_ending;
        if run.first().is_none_or(|first| self.endings.after(first).is_none()) {
            return self.sequence(run);
        }
        self.typer.frame.is_ending = true;
        let typed = self.with_copies(run);
        self.typer.frame.is_ending = was_ending;
        if !was_ending {
            self.endings.unknown.clear();
        }
        typed
    }

    fn sequence(&mut self, run: &'p [ast::Stmt]) -> Vec<Stmt> {
        let mut typed = Vec::new();
        for stmt in run {
            let at = |kind| Stmt::new(kind, stmt.span);
            typed.extend(stmt.comments.iter().map(|text| at(StmtKind::Comment(text.clone()))));
            typed.extend(stmt.label.map(|label| at(StmtKind::Label(label_name(label)))));
            match self.library_call(stmt) {
                Some(kinds) => typed.extend(kinds.into_iter().map(at)),
                None if self.typer.frame.is_ending => typed.extend(self.last_statement(stmt)),
                None => self.add(stmt, &mut typed),
            }
        }
        typed
    }

    /// What stands for `flush` and for the routines that end the program, on any path. Device code
    /// has no file's output to flush.
    fn library_call(&mut self, stmt: &'p ast::Stmt) -> Option<Vec<StmtKind>> {
        let name = match &stmt.kind {
            ast::StmtKind::Other(other) if other.kind == OtherKind::Flush => {
                return Some(Vec::new());
            }
            ast::StmtKind::Call { procedure, .. } => procedure.as_name()?,
            _ => return None,
        };
        match Callee::of(self.typer, self.typer.scope, name) {
            Callee::Library(own) if own == "flush" => Some(Vec::new()),
            callee => callee.is_ender().then(|| vec![stop_for(stmt)]),
        }
    }

    fn last_statement(&mut self, stmt: &'p ast::Stmt) -> Vec<Stmt> {
        let at = |kind| Stmt::new(kind, stmt.span);
        let omissions = self.typer.fates.omissions;
        let unset = self.unset_by(stmt);
        let typed = match &stmt.kind {
            ast::StmtKind::Write { control, items } => {
                self.last_write(control, items, stmt.span).map(|kind| vec![at(kind)])
            }
            // A lock would cost the kernel more than the tidier output is worth.
            ast::StmtKind::Construct(it) if is_critical(it) => Some(vec![at(StmtKind::Block(
                self.jump_scope(&it.body, |this| this.block(&it.body)),
            ))]),
            ast::StmtKind::Deallocate(_) => Some(Vec::new()),
            kind if self.is_unknown(mentions::in_statement(kind)) => None,
            _ => self.attempt(stmt, |this| {
                let mut typed = Vec::new();
                match this.assigned_copy(stmt) {
                    Some(kind) => typed.extend(this.typer.log.recover(kind).map(at)),
                    None => this.add(stmt, &mut typed),
                }
                // What is left out of such a loop may be what ends it.
                let is_open = matches!(&stmt.kind, ast::StmtKind::Do(it)
                    if matches!(it.kind, DoKind::While(_) | DoKind::Forever));
                (!is_open || this.typer.fates.omissions == omissions).then_some(typed)
            }),
        };
        let is_call = matches!(stmt.kind, ast::StmtKind::Call { .. });
        if typed.is_none() || (is_call && self.typer.fates.omissions > omissions) {
            self.endings.unknown.extend(unset);
        }
        typed.unwrap_or_else(|| self.leave_out(stmt))
    }

    fn is_unknown(&self, names: impl IntoIterator<Item = String>) -> bool {
        names.into_iter().any(|it| self.endings.unknown.contains(&it))
    }

    /// Types a node of the syntax tree, or else leaves no trace of it in the frame and the log.
    fn attempt<N, T>(&mut self, node: &N, step: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let key = std::ptr::from_ref(node).cast();
        if self.typer.fates.left_out.contains(&key) {
            return None;
        }
        let items = |unit: &rex_ir::Unit| (unit.procedures.len(), unit.globals.len());
        let (frame, errors) = (self.typer.frame.clone(), self.typer.log.count());
        let known = items(&self.typer.unit);
        let typed = step(self).filter(|_| self.typer.log.first_error(errors).is_none());
        if typed.is_none() {
            self.typer.frame = frame;
            self.typer.log.forget_since(errors);
            self.typer.fates.left_out.insert(key);
            if items(&self.typer.unit) != known {
                self.typer.instances.discard();
            }
        }
        typed
    }

    fn leave_out(&mut self, stmt: &'p ast::Stmt) -> Vec<Stmt> {
        let at = |kind| Stmt::new(kind, stmt.span);
        self.typer.fates.omissions += 1;
        let comment = "The program ends here, so a statement that a GPU cannot run is left out.";
        let mut typed = vec![at(StmtKind::Comment(comment.into()))];
        match &stmt.kind {
            // The first branch is the likeliest to have the message, as under `if (rank == 0)`.
            ast::StmtKind::If(branches) => {
                let first = branches.first().map_or(&[][..], |it| &it.body);
                let (body, exit) = self.exitable(stmt, |this| this.block(first));
                typed.push(at(StmtKind::Block(body)));
                typed.extend(exit.map(|label| at(StmtKind::Label(label))));
            }
            ast::StmtKind::Call { arguments, .. } => {
                let arguments = Vec::from_iter(arguments.iter().filter_map(ast::Argument::as_expr));
                typed.extend(self.texts_among(&arguments, stmt.span).map(at));
            }
            _ => {}
        }
        typed.extend((self.endings.after(stmt) == Some(false)).then(|| at(stop_for(stmt))));
        typed
    }

    /// The variables that have no value yet, and that a statement may give one.
    fn unset_by(&mut self, stmt: &ast::Stmt) -> Vec<String> {
        let keys = |it: &ast::Expr| Vec::from_iter(designated(it).iter().map(|it| it.key.clone()));
        let mut keys = match &stmt.kind {
            ast::StmtKind::If(_) | ast::StmtKind::Write { .. } => Vec::new(),
            ast::StmtKind::Call { arguments, .. } => {
                arguments.iter().filter_map(ast::Argument::as_expr).flat_map(keys).collect()
            }
            ast::StmtKind::Assign { target, .. } => keys(target),
            _ => Vec::from_iter(mentions::in_block(std::slice::from_ref(stmt))),
        };
        let Typer { names, frame, scope, .. } = self.typer;
        keys.retain(|key| {
            let found = names.lookup(*scope, &Name::new(key, stmt.span)).unwrap_or_default();
            let Some(&entity) = found.first() else { return true };
            let is_set = |it: &Object| {
                it.is_dummy || it.is_constant() || it.is_initialized() || it.common.is_some()
            };
            !(frame.symbols.contains_key(&entity)
                || names[names[entity].scope].is_module()
                || names.object(entity).is_none_or(is_set))
        });
        keys
    }
}

/// Ends the program in the place of a statement.
fn stop_for(stmt: &ast::Stmt) -> StmtKind {
    let code = match &stmt.kind {
        ast::StmtKind::Call { procedure, .. } => {
            Some(text(format!("(call {procedure})").into_bytes(), stmt.span))
        }
        _ => None,
    };
    StmtKind::Stop { code, error: true }
}
