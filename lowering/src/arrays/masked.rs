//! `where`.

use rex_ir::{BinaryOp, Expr, Stmt, StmtKind, Type, UnaryOp};

use super::build::{binary, logical, unary};
use super::shape::Position;
use super::{Lowered, Scalarizer, refuse};

const FLAG: Type = Type::Logical { bytes: 1 };

impl Scalarizer<'_> {
    /// Lowers a `Where` statement.
    pub(super) fn masked(&mut self, construct: &Stmt) -> Lowered {
        let mut prepared = construct.clone();
        let mut targets = Vec::new();
        let mut fusible = true;
        let before =
            self.collect(|this| this.prepare_masked(&mut prepared, &mut targets, &mut fusible))?;
        let mut sources = Vec::new();
        rex_ir::visit::each_stmt(std::slice::from_ref(&prepared), &mut |stmt| {
            sources.extend(stmt.exprs())
        });
        let in_place = |target| {
            self.loop_order(target, &sources).is_some_and(|order| {
                order.unless.is_empty() && order.axes.iter().all(|axis| axis.is_eq())
            })
        };
        if !fusible || !targets.iter().all(in_place) {
            return self.in_turn(construct, None);
        }
        self.out.extend(before);
        self.loops(&self.common_shape(&sources)?, |this, at| this.fused(&prepared, at))
    }

    /// Prepares all of a construct at once, which is right if nothing after an assignment needs
    /// statements to prepare it.
    fn prepare_masked(
        &mut self,
        stmt: &mut Stmt,
        targets: &mut Vec<Expr>,
        fusible: &mut bool,
    ) -> Lowered {
        let emitted = self.out.len();
        let follows_store = !targets.is_empty();
        match &mut stmt.kind {
            StmtKind::Assign { target, value } => {
                self.check_assigned(target)?;
                self.prepare_target(target)?;
                self.prepare(value)?;
                targets.push(target.clone());
            }
            StmtKind::Where { mask, .. } => self.prepare(mask)?,
            StmtKind::Comment(_) => {}
            _ => {
                return refuse(stmt.span, "this statement in a `where`", "write it as a `do` loop");
            }
        }
        *fusible &= !follows_store || self.out.len() == emitted;
        stmt.blocks_mut()
            .into_iter()
            .flatten()
            .try_for_each(|inner| self.prepare_masked(inner, targets, fusible))
    }

    /// Runs a prepared statement for one element.
    fn fused(&mut self, stmt: &Stmt, at: &Position) -> Lowered {
        self.span = stmt.span;
        match &stmt.kind {
            StmtKind::Assign { target, value } => self.copy_element(target, value, at),
            StmtKind::Where { mask, then, otherwise } => {
                let selected = self.element(mask, at)?;
                let all = |this: &mut Self, body: &[Stmt]| {
                    body.iter().try_for_each(|each| this.fused(each, at))
                };
                self.either(selected, |this| all(this, then), |this| all(this, otherwise))
            }
            other => {
                self.emit(other.clone());
                Ok(())
            }
        }
    }

    /// Runs a statement for all the elements that `control` selects.
    fn in_turn(&mut self, stmt: &Stmt, control: Option<&Expr>) -> Lowered {
        self.span = stmt.span;
        match stmt.kind.clone() {
            StmtKind::Assign { mut target, mut value } => {
                self.prepare_target(&mut target)?;
                self.prepare(&mut value)?;
                self.assign_prepared(&target, &value, control)
            }
            StmtKind::Where { mut mask, then, otherwise } => {
                self.prepare(&mut mask)?;
                let selected = self.temporary_array("mask", &FLAG, &self.shape(&mask)?)?;
                if control.is_some() {
                    self.copy(&selected, &logical(false, &FLAG), None, &[])?;
                }
                self.copy(&selected, &mask, control, &[])?;
                then.iter().try_for_each(|each| self.in_turn(each, Some(&selected)))?;
                let pending =
                    control.into_iter().fold(unary(UnaryOp::Not, selected), |pending, outer| {
                        binary(BinaryOp::And, outer.clone(), pending)
                    });
                otherwise.iter().try_for_each(|each| self.in_turn(each, Some(&pending)))
            }
            other => {
                self.emit(other);
                Ok(())
            }
        }
    }
}
