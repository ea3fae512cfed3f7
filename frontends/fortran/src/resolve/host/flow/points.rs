//! Where one procedure has room for calls of the runtime.

use rex_ir::Span;
use rex_ir::directives::{Leaf, Operation};
use rex_ir::host_flow::{Point, Role, RoutineId, Setting};

use crate::ast::{self, OtherKind, ProgramUnit, StmtKind, UnitKind};

/// A procedure that can call the runtime.
#[derive(Clone, Copy)]
pub struct Room {
    routine: RoutineId,
    /// Its `use` statements. Every point is in their file or in that of its start, so that a wait
    /// rewrites no other included file.
    pub uses: Span,
    start: Span,
    is_main: bool,
}

impl Room {
    /// The first `functions` statements of its body are statement functions.
    pub fn of(unit: &ProgramUnit, routine: RoutineId, functions: usize) -> Option<Self> {
        // Each `entry` statement would be another start, and declarations may follow it.
        let mut has_entry = false;
        ast::walk(&unit.body, &mut |it| has_entry |= matches!(it.kind, StmtKind::Entry { .. }));
        let (uses, start) = (unit.uses?, unit.execution_start(functions)?);
        let is_main = unit.kind == UnitKind::Program;
        let starts_plainly = unit.body.get(functions).is_none_or(is_executable);
        (!has_entry && !unit.is_pure() && starts_plainly).then_some(Self {
            routine,
            uses,
            start,
            is_main,
        })
    }

    pub fn entry(self) -> Option<Point> {
        self.point(self.start, Setting::Free, Role::Entry).filter(|_| !self.is_main)
    }

    /// The point that comes before a statement's label, or else the one that comes after it.
    pub fn around_label(self, stmt: &ast::Stmt, role: Role) -> [Option<Point>; 2] {
        let point = |span, setting| self.point(span, setting, role);
        match (stmt.guarded, stmt.opening.filter(|_| is_executable(stmt)), stmt.label) {
            (Some(span), ..) => [None, point(span, Setting::Guarded)],
            (_, Some(opening), None) => [None, point(opening.span, Setting::Free)],
            (_, Some(opening), Some(_)) => match opening.after_label {
                Some(span) => [None, point(span, Setting::Labelled)],
                None => [self.point(opening.span, Setting::Free, Role::Statement), None],
            },
            (None, None, _) => [None, None],
        }
    }

    pub fn point(self, span: Span, setting: Setting, role: Role) -> Option<Point> {
        [self.uses.file, self.start.file].contains(&span.file).then_some(Point {
            span,
            setting,
            role,
            routine: self.routine,
        })
    }
}

/// What rex has not understood may be a declaration.
fn is_executable(stmt: &ast::Stmt) -> bool {
    match &stmt.kind {
        StmtKind::Other(other) => {
            matches!(other.kind, OtherKind::FileIo | OtherKind::Flush | OtherKind::Coarray)
        }
        StmtKind::BadDirective(_) => false,
        _ => true,
    }
}

/// Whether any statement may stand in the body of a directive's construct. A body that starts with
/// a `block` construct ends with it.
pub fn has_room_in(construct: &ast::Construct) -> bool {
    use Leaf::{Critical, Masked, Master, Parallel, Single, Task, Taskgroup};
    let starts_block =
        matches!(construct.body.first(), Some(it) if matches!(it.kind, StmtKind::Block { .. }));
    match construct.directive.leaves[..] {
        [only] if only.operation() == Some(Operation::Data) => true,
        [Parallel | Single | Master | Masked | Critical | Task | Taskgroup] => !starts_block,
        _ => false,
    }
}
