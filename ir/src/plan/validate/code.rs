//! Device code.

use std::collections::BTreeSet;

use super::{Outcome, require, symbol, ty};
use crate::plan::{Among, Combiner, Copies, Kernel, Loops, Parameter, Sharing, StepKind};
use crate::{Expr, ExprKind, Fragment, Stmt, StmtKind, Unit};

/// `kernel` is the one whose body it is.
pub fn check(unit: &Unit, kernel: Option<&Kernel>, body: &[Stmt]) -> Outcome {
    Scope { unit, kernel, in_loop: false, has_last: false }.block(body)
}

/// Checks what an expression names, at any depth.
pub fn expr(unit: &Unit, it: &Expr) -> Outcome {
    ty(unit, &it.ty)?;
    match &it.kind {
        ExprKind::Variable(id) => symbol(unit, *id)?,
        ExprKind::Text(text) => fragment(unit, text)?,
        ExprKind::Call { procedure, arguments } => {
            let callee =
                unit.procedures.get(procedure.index()).ok_or("a procedure is in the unit")?;
            require(arguments.len() <= callee.arguments.len(), "each argument has a dummy")?;
        }
        _ => {}
    }
    it.operands().into_iter().try_for_each(|operand| expr(unit, operand))
}

fn fragment(unit: &Unit, Fragment { uses, calls, indirect, .. }: &Fragment) -> Outcome {
    uses.iter().try_for_each(|it| symbol(unit, it.symbol))?;
    require(indirect.iter().all(|it| it.used < uses.len()), "an element belongs to a use")?;
    require(calls.iter().all(|id| id.index() < unit.procedures.len()), "a procedure is in the unit")
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    unit: &'a Unit,
    kernel: Option<&'a Kernel>,
    in_loop: bool,
    /// Some copies around it ask which thread is the last.
    has_last: bool,
}

impl Scope<'_> {
    fn block(self, body: &[Stmt]) -> Outcome {
        body.iter().try_for_each(|stmt| self.stmt(stmt))
    }

    fn stmt(mut self, stmt: &Stmt) -> Outcome {
        match &stmt.kind {
            StmtKind::Construct(_) | StmtKind::Work(_) => return Err("no construct is left"),
            StmtKind::Where { .. } | StmtKind::Forall { .. } => {
                return Err("no array statement is left");
            }
            StmtKind::Text(text) => fragment(self.unit, text)?,
            StmtKind::Declare { symbol: id, .. } | StmtKind::Associate { symbol: id, .. } => {
                symbol(self.unit, *id)?;
            }
            StmtKind::Break | StmtKind::Continue => require(self.in_loop, "a jump has its loop")?,
            StmtKind::While { .. } => self.in_loop = true,
            StmtKind::Loop(nest) => {
                symbol(self.unit, nest.control.variable)?;
                self.in_loop = true;
            }
            StmtKind::Step(step) => self.step(&step.kind)?,
            _ => {}
        }
        stmt.exprs().into_iter().try_for_each(|it| expr(self.unit, it))?;
        stmt.blocks().into_iter().try_for_each(|block| self.block(block))
    }

    fn step(&mut self, step: &StepKind) -> Outcome {
        match step {
            StepKind::Copies(copies) => self.copies(copies),
            StepKind::Loops(loops) => self.loops(loops),
            StepKind::Section { last, .. } => self.marks(*last),
            StepKind::Broadcast(all) => all.iter().try_for_each(|&id| symbol(self.unit, id)),
            StepKind::TeamVariable { symbol: id, .. } | StepKind::Initialize { symbol: id, .. } => {
                symbol(self.unit, *id)
            }
            _ => Ok(()),
        }
    }

    fn marks(&self, last: bool) -> Outcome {
        require(!last || self.has_last, "a mark of the last thread has its copies")
    }

    fn has(&self, is_it: impl Fn(&Parameter) -> bool) -> bool {
        self.kernel.is_some_and(|kernel| kernel.parameters.iter().any(is_it))
    }

    fn copies(&mut self, Copies { copies, marks_last, .. }: &Copies) -> Outcome {
        self.has_last |= marks_last;
        let mut seen = BTreeSet::new();
        for items in copies.chunk_by(|a, b| a.symbol == b.symbol) {
            symbol(self.unit, items[0].symbol)?;
            require(seen.insert(items[0].symbol), "the copies of a variable follow each other")?;
        }
        self.marks(copies.iter().any(|copy| copy.last))?;
        for reduction in copies.iter().flat_map(|copy| &copy.reduction) {
            if let Combiner::Declared(id) = reduction.combiner {
                require(id.index() < self.unit.reducers.len(), "a reducer is in the unit")?;
            }
            let has_parts = self.has(|it| matches!(it, Parameter::Scratch(_)));
            let rule = "a reduction over all blocks has scratch memory";
            require(reduction.partial(self.unit).is_none() || has_parts, rule)?;
            let may_end = reduction.among != Among::League || reduction.bins.is_none();
            require(
                may_end || self.has(|it| *it == Parameter::Ending),
                "a grid's bins can be ended",
            )?;
        }
        Ok(())
    }

    fn loops(&mut self, loops: &Loops) -> Outcome {
        self.in_loop = true;
        require(!loops.nest.is_empty(), "shared loops have a nest")?;
        loops.nest.iter().try_for_each(|control| symbol(self.unit, control.variable))?;
        self.marks(loops.marks_last)?;
        let has_rows = self.kernel.is_some_and(|kernel| kernel.geometry.rows.is_some());
        let is_in_rows = matches!(loops.sharing, Sharing::Rows | Sharing::Lanes);
        require(has_rows || !is_in_rows, "rows and lanes are those of the launch")?;
        let Sharing::Covered { origins } = &loops.sharing else { return Ok(()) };
        let covers = self.kernel.is_some_and(|kernel| kernel.geometry.covers);
        require(covers, "a loop without a stride is covered by its launch")?;
        let is_passed = |&axis: &usize| self.has(|it| *it == Parameter::Origin { axis });
        require(origins.iter().all(is_passed), "a loop's origin is a parameter")
    }
}
