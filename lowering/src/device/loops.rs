//! How the iterations of a loop construct are dealt out.

use rex_ir::omp::{Argument, Clause, ClauseKind, Directive, Keyword, Leaf};
use rex_ir::plan::{Chunk, Copies, Loops, Sharing, Split, StepKind, Workers};
use rex_ir::{Construct, Expr, LoopControl, Stmt, StmtKind, SymbolId, Type};

use super::{Context, Level, Lowerer};
use crate::analysis::Analysis;
use crate::shape::{self, step};

/// The perfectly nested loops of a construct.
pub struct Nest<'a> {
    pub controls: Vec<&'a LoopControl>,
    /// How many loops, from the outside, have bounds that depend on no other loop of the nest.
    pub rectangular: usize,
}

impl<'a> Nest<'a> {
    pub fn of(construct: &'a Construct, analysis: &Analysis) -> Self {
        let controls = shape::associated_loops(construct).0;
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
pub fn axes(directive: &Directive<Expr>, nest: &Nest, host_can_count: bool) -> Option<usize> {
    let scheduled = thread_chunk(directive) != Chunk::One
        || directive.clause(ClauseKind::DistSchedule).is_some();
    let depth = if nest.controls.len() <= 3 { nest.controls.len() } else { nest.rectangular };
    (!scheduled && (host_can_count || depth == 1)).then_some(depth)
}

fn chunk(clause: &Clause<Expr>) -> Chunk {
    match clause.value() {
        Some(size) if size.as_integer() == Some(1) => Chunk::One,
        Some(size) => Chunk::Size(size.clone()),
        None if clause.has(Keyword::Static) => Chunk::Even,
        None => Chunk::One,
    }
}

/// `dynamic` and `guided` may hand out their chunks in any order, round-robin included.
fn thread_chunk(directive: &Directive<Expr>) -> Chunk {
    directive.clause(ClauseKind::Schedule).map_or(Chunk::One, chunk)
}

fn splits(directive: &Directive<Expr>) -> Vec<Split> {
    let blocks = directive.clause(ClauseKind::DistSchedule).map(chunk);
    let threads = |workers| Split { workers, chunk: thread_chunk(directive) };
    match (directive.has_leaf(Leaf::Distribute), directive.has_leaf(Leaf::For), blocks) {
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

fn linear_step(clause: &Clause<Expr>) -> Expr {
    let arguments = clause.modifier(Keyword::Step).unwrap_or(&clause.arguments.after);
    let stated = arguments.iter().find_map(|argument| match argument {
        Argument::Expr(step) => Some(step.clone()),
        _ => None,
    });
    stated.unwrap_or_else(|| Expr::integer(1, Type::INT, clause.span))
}

impl Lowerer<'_> {
    pub(super) fn loops(
        &mut self,
        construct: Construct,
        copies: &Copies,
        on_grid: bool,
        context: &Context,
    ) -> Stmt {
        let directive = &construct.directive;
        let span = directive.span;
        let nest = Nest::of(&construct, self.analysis);
        let along_axes = self.grid_axes.filter(|_| on_grid);
        // Loops that are left out run in order inside the others.
        let depth = along_axes.unwrap_or(nest.rectangular);
        self.check_nest(directive, &nest);

        let (_, innermost, mut body) = shape::associated_loops(&construct);
        body.extend(nest.controls[depth..].iter().rev().fold(
            innermost.to_vec(),
            |body, control| {
                let control = LoopControl { declares: true, ..(*control).clone() };
                vec![Stmt::new(StmtKind::Loop(Box::new(rex_ir::Loop { control, body })), span)]
            },
        ));
        let mut controls: Vec<_> =
            nest.controls[..depth].iter().map(|control| (*control).clone()).collect();
        let mut sharing =
            if along_axes.is_some() { Sharing::Axes } else { Sharing::Split(splits(directive)) };
        if context.level == Level::Team {
            self.agree_on_loops(&mut controls, &mut sharing, context);
        }

        let counts = |symbol: &SymbolId| controls.iter().any(|control| control.variable == *symbol);
        let linear_items = directive.clauses_of(ClauseKind::Linear).flat_map(|clause| {
            clause
                .items()
                .filter_map(Expr::as_variable)
                .map(move |symbol| (symbol, linear_step(clause)))
        });
        let (linear_counters, linear): (Vec<_>, Vec<_>) =
            linear_items.partition(|(symbol, _)| counts(symbol));
        let last_counters =
            directive.items(ClauseKind::Lastprivate).filter_map(Expr::as_variable).filter(counts);
        let finals =
            last_counters.chain(linear_counters.into_iter().map(|(symbol, _)| symbol)).collect();

        let ordered = directive.clause(ClauseKind::Ordered).is_some();
        let mut inner = context.clone();
        inner.ordered = ordered || (context.ordered && !directive.has_leaf(Leaf::For));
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

    fn check_nest(&mut self, directive: &Directive<Expr>, nest: &Nest) {
        if nest.controls.is_empty() {
            self.refuse(
                directive.span,
                "a loop construct without a canonical loop",
                "write the loop with a counter, a limit and a step",
            );
        }
        for control in &nest.controls {
            if [&control.limit, &control.step]
                .iter()
                .any(|bound| matches!(bound.ty, Type::Real { .. }))
            {
                self.refuse(
                    control.limit.span,
                    "a loop whose limit or step is not an integer",
                    "convert it to the type of the loop variable",
                );
            }
        }
    }
}
