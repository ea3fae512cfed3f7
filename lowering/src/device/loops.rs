//! How the iterations of a loop construct are dealt out.

use rex_ir::plan::{Chunk, Copies, Loops, Sharing, Split, StepKind, Workers};
use rex_ir::{CopyKind, Iterations, LoopControl, LoopNest, Span, Stmt, StmtKind, Work};

use super::{Context, Level, Lowerer, scan};
use crate::analysis::Analysis;
use crate::shape::{self, step};

/// The perfectly nested loops of a construct.
pub struct Nest<'a> {
    pub controls: Vec<&'a LoopControl>,
    /// How many loops, from the outside, have bounds that depend on no other loop of the nest.
    pub rectangular: usize,
}

impl<'a> Nest<'a> {
    pub fn of(work: &'a Work, analysis: &Analysis) -> Self {
        let controls = shape::associated_loops(work).0;
        let independent = |control: &&&LoopControl| {
            let uses = analysis.exprs([&control.first, &control.limit, &control.step]);
            controls.iter().all(|other| !uses.mentions(other.variable))
        };
        let rectangular =
            controls.iter().take_while(independent).count().max(1).min(controls.len());
        Self { controls, rectangular }
    }
}

/// How many loops of a loop kernel's nest run as plain grid-stride loops along the grid's axes.
/// `None` if the nest has to be one sequence of iterations.
pub fn axes(asked: &LoopNest, nest: &Nest, host_can_count: bool) -> Option<usize> {
    let scheduled = thread_chunk(asked) != Chunk::One || asked.team_chunk.is_some();
    let depth = if nest.controls.len() <= 3 { nest.controls.len() } else { nest.rectangular };
    (!scheduled && (host_can_count || depth == 1)).then_some(depth)
}

fn thread_chunk(asked: &LoopNest) -> Chunk {
    asked.thread_chunk.clone().unwrap_or(Chunk::One)
}

fn splits(asked: &LoopNest) -> Vec<Split> {
    let threads = |workers| Split { workers, chunk: thread_chunk(asked) };
    match (asked.over_teams, asked.over_threads, asked.team_chunk.clone()) {
        (true, true, None) => vec![threads(Workers::League)],
        (true, true, Some(chunk)) => {
            vec![Split { workers: Workers::Blocks, chunk }, threads(Workers::Team)]
        }
        (true, false, chunk) => {
            vec![Split { workers: Workers::Blocks, chunk: chunk.unwrap_or(Chunk::One) }]
        }
        (false, true, _) => vec![threads(Workers::Team)],
        (false, false, _) => Vec::new(),
    }
}

impl Lowerer<'_> {
    pub(super) fn loops(
        &mut self,
        work: &Work,
        asked: &LoopNest,
        copies: &Copies,
        on_grid: bool,
        context: &Context,
    ) -> Stmt {
        let (span, nest) = (work.span, Nest::of(work, self.analysis));
        let along_axes = self.grid_axes.filter(|_| on_grid);
        // Loops that are left out run in order inside the others.
        let depth = along_axes.unwrap_or(nest.rectangular);
        self.check_nest(span, &nest);

        let (_, innermost, mut body) = shape::associated_loops(work);
        body.extend(nest.controls[depth..].iter().rev().fold(
            innermost.to_vec(),
            |body, control| {
                let control = LoopControl { declares: true, ..(*control).clone() };
                vec![Stmt::new(StmtKind::Loop(Box::new(rex_ir::Loop::new(control, body))), span)]
            },
        ));
        let mut controls: Vec<_> =
            nest.controls[..depth].iter().map(|control| (*control).clone()).collect();
        let mut sharing = match along_axes {
            Some(_) if self.has_rows => Sharing::Rows,
            Some(_) => Sharing::Axes,
            None if asked.over_lanes => Sharing::Lanes,
            None => Sharing::Split(splits(asked)),
        };
        let scans = scan::items(work).next().is_some();
        if scans {
            let workers = if on_grid && self.many_blocks { Workers::League } else { Workers::Team };
            sharing = Sharing::Split(vec![Split { workers, chunk: Chunk::One }]);
        }
        if context.level == Level::Team {
            self.agree_on_loops(&mut controls, &mut sharing, context);
        }

        let (mut finals, mut linear) = (Vec::new(), Vec::new());
        for copy in work.sharing.copies.iter().filter(|copy| copy.kind.is_last()) {
            let Some(symbol) = copy.item.as_variable() else { continue };
            if controls.iter().any(|control| control.variable == symbol) {
                finals.push(symbol);
            } else if let CopyKind::Linear(step) = &copy.kind {
                linear.push((symbol, (**step).clone()));
            }
        }

        let ordered = asked.iterations == Iterations::InTurns;
        let mut inner = context.clone();
        inner.ordered = ordered || (context.ordered && !asked.over_threads);
        for control in &controls {
            inner.declare(control.variable);
            if context.level == Level::Team {
                inner.uniform.insert(control.variable);
            }
        }
        let loops = Loops {
            nest: controls,
            sharing,
            marks_last: copies.marks_last,
            finals,
            linear,
            ordered,
            scans,
        };
        step(StepKind::Loops(loops), self.block(body, &inner), span)
    }

    /// Every thread of the block runs a `distribute` loop, so all need its bounds.
    fn agree_on_loops(
        &mut self,
        controls: &mut [LoopControl],
        sharing: &mut Sharing,
        context: &Context,
    ) {
        controls.iter_mut().for_each(|control| self.agree_on_bounds(control, context));
        if let Sharing::Split(splits) = sharing {
            for split in splits {
                if let Chunk::Size(size) = &mut split.chunk {
                    *size = self.team_wide(size.clone(), context);
                }
            }
        }
    }

    fn check_nest(&mut self, span: Span, nest: &Nest) {
        if nest.controls.is_empty() {
            self.refuse(
                span,
                "a loop construct without a canonical loop",
                "write the loop with a counter, a limit and a step",
            );
        }
    }
}
