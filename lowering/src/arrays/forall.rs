//! `forall`, whose statements each run for all iterations before the next starts.
//!
//! What must be read before anything is stored goes into a flat array, in the order of the
//! iterations, which need not form a rectangle.

use rex_ir::visit::each_stmt;
use rex_ir::{Expr, LoopControl, Stmt, StmtKind, SymbolId, Type};

use super::build::{has_call, index, integer};
use super::linear::Linear;
use super::shape::{Axis, size};
use super::{Lowered, Scalarizer, refuse};

/// The header of one `forall` in a nest.
struct Level {
    /// From the innermost loop out.
    controls: Vec<LoopControl>,
    mask: Mask,
}

enum Mask {
    None,
    /// It gives the same value whenever it is evaluated.
    Live(Expr),
    /// Its values, and a counter that walks through them.
    Saved {
        values: Expr,
        cursor: Box<Expr>,
    },
}

type Body<'b, 'a> = &'b mut dyn FnMut(&mut Scalarizer<'a>) -> Lowered;

fn targets(body: &[Stmt]) -> Vec<&Expr> {
    let mut targets = Vec::new();
    each_stmt(body, &mut |stmt| match &stmt.kind {
        StmtKind::Assign { target, .. } | StmtKind::PointTo { pointer: target, .. } => {
            targets.push(target)
        }
        _ => {}
    });
    targets
}

impl<'a> Scalarizer<'a> {
    pub(super) fn forall(&mut self, construct: &Stmt) -> Lowered {
        self.for_levels(construct, &mut Vec::new())
    }

    fn for_levels(&mut self, stmt: &Stmt, levels: &mut Vec<Level>) -> Lowered {
        self.span = stmt.span;
        match &stmt.kind {
            StmtKind::Comment(_) => self.emit(stmt.kind.clone()),
            StmtKind::Forall { indices, mask, body } => {
                self.enter_level(indices.clone(), mask.as_ref(), body, levels)?;
                body.iter().try_for_each(|each| self.for_levels(each, levels))?;
                levels.pop();
            }
            _ if self.runs_in_any_order(stmt, levels) => {
                self.iterations(levels, &mut |this| this.statement(stmt.clone()))?;
                if let Some(controls) = plain(levels).filter(|_| stmt.blocks().is_empty())
                    && !stmt.exprs().into_iter().any(has_call)
                {
                    self.promise_independence(controls.len());
                }
            }
            StmtKind::Assign { target, value } => {
                self.assign_in_two_passes(target, value, levels)?
            }
            _ => {
                return refuse(
                    stmt.span,
                    "a `forall` in which this statement reads what it changes",
                    "copy the array first, and read the copy",
                );
            }
        }
        Ok(())
    }

    fn changes(&self, targets: &[&Expr], expr: &Expr) -> bool {
        let reads = self.reads(expr);
        targets.iter().any(|target| {
            self.callee_may_read(target, expr)
                || reads.iter().any(|read| self.may_alias(target, read.designator))
        })
    }

    fn enter_level(
        &mut self,
        mut controls: Vec<LoopControl>,
        mask: Option<&Expr>,
        body: &[Stmt],
        levels: &mut Vec<Level>,
    ) -> Lowered {
        let targets = targets(body);
        for control in &mut controls {
            if levels.is_empty() {
                self.fix_control(control)?;
            } else if [&control.first, &control.limit, &control.step]
                .iter()
                .any(|bound| self.changes(&targets, bound))
            {
                return refuse(
                    self.span,
                    "a nested `forall` that changes its own bounds",
                    "copy the bounds to another array first",
                );
            }
        }
        levels.push(Level { controls, mask: Mask::None });
        let Some(mask) = mask else { return Ok(()) };
        let indices = indices(levels);
        let is_steady = match targets.as_slice() {
            [target] => self.reads_own_iteration(target, mask, &indices),
            _ => !self.changes(&targets, mask),
        };
        let mask = if is_steady {
            Mask::Live(mask.clone())
        } else {
            let (values, cursor) = self.save_all(mask, &mask.ty, levels)?;
            Mask::Saved { values, cursor: Box::new(cursor) }
        };
        if let Some(level) = levels.last_mut() {
            level.mask = mask;
        }
        Ok(())
    }

    fn reads_own_iteration(&self, target: &Expr, expr: &Expr, indices: &[SymbolId]) -> bool {
        !self.callee_may_read(target, expr)
            && self.reads(expr).iter().all(|read| self.is_independent(target, read, indices))
    }

    fn runs_in_any_order(&self, stmt: &Stmt, levels: &[Level]) -> bool {
        let (body, indices) = (std::slice::from_ref(stmt), indices(levels));
        let mut sources = Vec::new();
        each_stmt(body, &mut |stmt| sources.extend(stmt.exprs()));
        targets(body).into_iter().all(|target| {
            let steady = |expr: &&Expr| match std::ptr::eq(*expr, target) {
                true => self
                    .subscript_reads(target)
                    .iter()
                    .all(|read| self.is_independent(target, read, &indices)),
                false => self.reads_own_iteration(target, expr, &indices),
            };
            sources.iter().all(steady)
        })
    }

    fn assign_in_two_passes(&mut self, target: &Expr, value: &Expr, levels: &[Level]) -> Lowered {
        let indices = indices(levels);
        if !self
            .subscript_reads(target)
            .iter()
            .all(|read| self.is_independent(target, read, &indices))
        {
            return refuse(
                target.span,
                "a `forall` that changes the subscripts of its own target",
                "copy the subscripts to another array first",
            );
        }
        let has_unit_steps =
            |all: &&[LoopControl]| all.iter().all(|it| it.step.as_integer() == Some(1));
        if let Some(controls) =
            plain(levels).filter(has_unit_steps).filter(|_| target.ty.rank() == 0)
        {
            return self.assign_rectangle(target, value, controls, levels);
        }
        let (values, cursor) = self.save_all(value, &target.ty, levels)?;
        self.store(&cursor, integer(0, &Type::LONG));
        self.iterations(levels, &mut |this| {
            let mut target = target.clone();
            if target.ty.rank() > 0 {
                this.prepare(&mut target)?
            } else {
                this.scalar(&mut target)?
            }
            this.loops(&this.shape(&target)?, |this, at| {
                let element = this.element(&target, at)?;
                if value.ty.rank() > 0 {
                    this.increment(&cursor);
                }
                let place = Linear::of(&cursor) + i128::from(value.ty.rank() == 0);
                this.store(&element, index(&values, [place.to_expr()]));
                Ok(())
            })?;
            if value.ty.rank() == 0 {
                this.increment(&cursor);
            }
            Ok(())
        })
    }

    /// Each iteration has its own element of the temporary, so they need no order.
    fn assign_rectangle(
        &mut self,
        target: &Expr,
        value: &Expr,
        controls: &[LoopControl],
        levels: &[Level],
    ) -> Lowered {
        let from_first =
            |it: &LoopControl, last: &Expr| Linear::of(last) - Linear::of(&it.first) + 1;
        let shape = Vec::from_iter(controls.iter().map(|it| Axis::new(from_first(it, &it.limit))));
        let saved = self.temporary_array("saved", &target.ty, &shape)?;
        let place = |it: &LoopControl| {
            from_first(it, &crate::shape::variable(it.variable, self.unit, self.span)).to_expr()
        };
        let element = index(&saved, controls.iter().map(place));
        self.iterations(levels, &mut |this| this.assign(element.clone(), value.clone()))?;
        self.iterations(levels, &mut |this| this.assign(target.clone(), element.clone()))?;
        self.promise_independence(controls.len());
        Ok(())
    }

    /// An array of the elements that `value` has in all iterations, and a counter for its user.
    fn save_all(&mut self, value: &Expr, ty: &Type, levels: &[Level]) -> Lowered<(Expr, Expr)> {
        let cursor = self.counter("cursor");
        self.iterations(levels, &mut |this| {
            let mut value = value.clone();
            if value.ty.rank() > 0 {
                this.prepare(&mut value)?;
            }
            let count = Linear::of(&cursor) + size(&this.shape(&value)?);
            this.store(&cursor, count.to_type(&Type::LONG));
            Ok(())
        })?;
        let values =
            self.temporary_array("saved", ty.element(), &[Axis::new(Linear::of(&cursor))])?;
        self.store(&cursor, integer(0, &Type::LONG));
        self.iterations(levels, &mut |this| {
            let mut value = value.clone();
            if value.ty.rank() > 0 {
                this.prepare(&mut value)?
            } else {
                this.scalar(&mut value)?
            }
            this.loops(&this.shape(&value)?, |this, at| {
                this.element(&value, at).map(|value| this.append(&values, &cursor, value))
            })
        })?;
        Ok((values, cursor))
    }

    /// Emits loops over the active iterations.
    fn iterations(&mut self, levels: &[Level], body: Body<'_, 'a>) -> Lowered {
        for level in levels {
            if let Mask::Saved { cursor, .. } = &level.mask {
                self.store(cursor, integer(0, &Type::LONG));
            }
        }
        self.descend(levels, body)
    }

    fn descend(&mut self, levels: &[Level], body: Body<'_, 'a>) -> Lowered {
        let Some((level, inner)) = levels.split_first() else { return body(self) };
        let mut controls = level.controls.clone();
        controls.iter_mut().try_for_each(|control| self.fix_control(control))?;
        self.nest(controls, |this| {
            let active = match &level.mask {
                Mask::None => None,
                Mask::Live(mask) => {
                    let mut mask = mask.clone();
                    this.scalar(&mut mask)?;
                    Some(mask)
                }
                Mask::Saved { values, cursor } => {
                    this.increment(cursor);
                    Some(index(values, [(**cursor).clone()]))
                }
            };
            this.when(active, |this| this.descend(inner, body))
        })
    }
}

fn indices(levels: &[Level]) -> Vec<SymbolId> {
    levels.iter().flat_map(|level| &level.controls).map(|control| control.variable).collect()
}

/// The loops of one `forall`, if no counter walks through its mask.
fn plain(levels: &[Level]) -> Option<&[LoopControl]> {
    match levels {
        [Level { controls, mask: Mask::None | Mask::Live(_) }] => Some(controls),
        _ => None,
    }
}
