//! The statements that may become one loop over columns.

use std::ops::Range;

use rex_ir::{Stmt, StmtKind, Work, visit};

use crate::analysis::dependence::{LoopId, Touch, Trace};
use crate::shape;

/// Statements that follow each other, with the loops over columns in them.
pub struct Run<'a> {
    pub code: &'a [Stmt],
    pub times: Range<usize>,
    /// In the order of their loops.
    pub works: Vec<(&'a Work, Vec<LoopId>)>,
    /// The loops in it.
    pub during: Range<LoopId>,
}

impl<'a> Run<'a> {
    pub fn of(code: &'a [Stmt], trace: &Trace) -> Option<Self> {
        let mut works = Vec::new();
        visit::each_stmt(code, &mut |stmt| {
            works.extend(shape::as_work(stmt).filter(|it| it.is_over_teams()));
        });
        let ids = |work| Some((work, trace.loops_of(work)?.into_iter().map(|it| it.0).collect()));
        let works = works.into_iter().map(ids).collect::<Option<_>>()?;
        let times = trace.times(code.first()?).start..trace.times(code.last()?).end;
        let is_inside = |it: &Range<usize>| times.start <= it.start && it.end <= times.end;
        let mut own = Vec::new();
        visit::each_stmt(code, &mut |stmt| {
            if let StmtKind::Loop(nest) = &stmt.kind {
                own.extend(trace.find(nest));
            }
        });
        let around = trace
            .around(own.first().copied())
            .take_while(|&id| own.contains(&id) || trace.loops[id].source.is_none());
        let start = around.filter(|&id| is_inside(&trace.loops[id].touches)).last()?;
        let end = (start..trace.loops.len())
            .take_while(|&id| is_inside(&trace.loops[id].touches))
            .last()?;
        Some(Self { code, times, works, during: start..end + 1 })
    }

    /// Whether another loop of it is around one.
    pub fn repeats(&self, id: LoopId, trace: &Trace) -> bool {
        trace.loops[id].parent.is_some_and(|it| self.during.contains(&it))
    }

    /// The loop over columns that holds a touch.
    pub fn columns(&self, touch: &Touch, trace: &Trace) -> Option<&(&'a Work, Vec<LoopId>)> {
        let own = |id| self.works.binary_search_by_key(&id, |it| it.1[0]).ok();
        trace.around(touch.inside).filter_map(own).last().map(|at| &self.works[at])
    }

    pub fn makes(&self, variable: usize, trace: &Trace) -> bool {
        trace.variables[variable].owner.is_some_and(|it| self.during.contains(&it))
    }
}
