//! What only the running program knows: dynamic types, and the targets of procedure variables.
//!
//! A procedure is translated once for each type or procedure that its caller is known to give it, which
//! settles most calls. The rest choose by an identity, as [`rex_ir::Target`] describes.
//!
//! | Part | Gives |
//! |---|---|
//! | [`companions`] | the variables that accompany a `class` variable, from the host down through calls |
//! | [`molds`] | a dynamic type's size and default values |
//! | [`types`] | the identity of a dynamic type, and the types that it may be |
//! | [`arrays`] | the uses that a polymorphic array may have |
//! | [`procedures`] | procedures as values, and the calls of such values |
//! | [`dispatchers`] | the procedures that make the choice |

mod arrays;
mod companions;
mod dispatchers;
mod molds;
mod procedures;
mod types;

use std::collections::HashMap;

use rex_ir::{Diagnostic, Expr, ExprKind, Intrinsic, RecordId, Span, Target, Type};

pub use arrays::narrowed;
pub use dispatchers::Choice;

use super::Typer;
use crate::resolve::names::EntityId;
use crate::typing::types::{Category, character};

/// What a `class` argument or a dummy procedure is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Known {
    Record(RecordId),
    /// With its kind.
    Intrinsic(Category, u8),
    Procedure(EntityId),
}

#[derive(Default)]
pub(super) struct Dynamics {
    /// The entity of each of the unit's targets.
    targets: Vec<EntityId>,
    class_pointers: molds::ClassPointers,
    /// Some variable or component is a polymorphic array.
    pub has_arrays: bool,
    /// The possible targets that the device cannot run, with the reasons.
    unfit: HashMap<EntityId, Diagnostic>,
    /// For each variable that a dispatcher uses from outside itself, the targets that need it.
    needed_by: HashMap<EntityId, Vec<EntityId>>,
}

impl Dynamics {
    pub fn for_next_pass(self) -> Self {
        Self { unfit: self.unfit, ..Self::default() }
    }
}

impl Typer<'_> {
    /// The identity of a type, which is `record`, or of a procedure.
    fn target(&mut self, entity: EntityId, record: Option<RecordId>, span: Span) -> Expr {
        let known = self.dynamics.targets.iter().position(|it| *it == entity);
        let index = known.unwrap_or_else(|| {
            let (name, symbol) =
                (self.names[entity].name.text().into(), self.names.host_symbol(entity));
            self.unit.targets.push(Target { name, record, symbol });
            self.dynamics.targets.push(entity);
            self.unit.targets.len() - 1
        });
        intrinsic(
            Intrinsic::Target,
            [Expr::integer(index as i128, Type::INT, span)],
            Type::IDENTITY,
            span,
        )
    }

    /// The entity whose identity an expression is, if that is a constant.
    fn as_target(&self, identity: &Expr) -> Option<EntityId> {
        let ExprKind::Intrinsic { intrinsic: Intrinsic::Target, arguments } = &identity.kind else {
            return None;
        };
        self.dynamics.targets.get(arguments.first()?.as_ref()?.as_integer()? as usize).copied()
    }
}

fn intrinsic(name: Intrinsic, given: impl IntoIterator<Item = Expr>, ty: Type, span: Span) -> Expr {
    let arguments = given.into_iter().map(Some).collect();
    Expr::new(ExprKind::Intrinsic { intrinsic: name, arguments }, ty, span)
}

/// The identity of nothing.
pub fn no_identity(span: Span) -> Expr {
    Expr::integer(0, Type::IDENTITY, span)
}

/// See [`Intrinsic::Which`].
fn which(identity: Expr, complaint: &str, targets: Vec<Expr>, span: Span) -> Expr {
    let ty = character(Some(complaint.len() as i64));
    let complaint = Expr::new(ExprKind::Character(complaint.into()), ty, span);
    intrinsic(Intrinsic::Which, [identity, complaint].into_iter().chain(targets), Type::INT, span)
}

/// Runs the arm whose targets have an identity. If none has, the program stops.
pub fn choose(
    identity: Expr,
    complaint: &str,
    arms: Vec<(Vec<Expr>, Vec<rex_ir::Stmt>)>,
    span: Span,
) -> Vec<rex_ir::Stmt> {
    use rex_ir::{Case, Stmt, StmtKind};
    let (mut targets, mut cases) = (Vec::new(), Vec::new());
    for (own, body) in arms {
        let place = |at| Some(Expr::integer((targets.len() + at) as i128, Type::INT, span));
        cases.push(Case {
            ranges: (1..=own.len()).map(|at| (place(at), place(at))).collect(),
            body,
        });
        targets.extend(own);
    }
    let selector = which(identity, complaint, targets, span);
    if let [_, .., last] = &mut cases[..] {
        last.ranges.clear();
        return vec![Stmt::new(StmtKind::Select { selector, cases }, span)];
    }
    let only = cases.into_iter().flat_map(|it| it.body);
    [Stmt::new(StmtKind::Evaluate(selector), span)].into_iter().chain(only).collect()
}
