//! The steps that lowering puts in the place of constructs.

use super::{Printer, list, qualified};
use crate::plan::{
    AXES, Among, Chunk, Combiner, Crowd, Loops, Place, PrivateCopy, Sharing, Split, StartingTeam,
    Step, StepKind, TeamSize, Workers,
};

const PUBLISHED: &str = "seen by procedures";

impl Printer<'_> {
    pub(super) fn step(&mut self, step: &Step) {
        let heading = match &step.kind {
            StepKind::Note(directive) => format!("// {}", self.directive(directive)),
            StepKind::Start { team, publish } => {
                let team = match team {
                    StartingTeam::Initial => "one thread",
                    StartingTeam::Block { .. } => "the block",
                    StartingTeam::Caller => "the caller's",
                };
                qualified(format!("the team is {team}"), ", ", [(*publish, PUBLISHED)])
            }
            StepKind::Parallel { size, publish } => qualified(
                format!("parallel on {}", self.team_size(size)),
                ", ",
                [(*publish, PUBLISHED)],
            ),
            StepKind::OwnAllocations => "each thread allocates for itself".into(),
            StepKind::Dividing => "the team is dividing a loop".into(),
            StepKind::Main => "on the block's first thread".into(),
            StepKind::Masked(thread) => format!("on thread {}", self.expr(thread)),
            StepKind::Section { index, last } => {
                qualified(format!("section {index}"), ", ", [(*last, "last")])
            }
            StepKind::Barrier => "wait for the team".into(),
            StepKind::BlockBarrier => "wait for the block".into(),
            StepKind::FirstLane => "on the row's first lane".into(),
            StepKind::RowBarrier => "wait for the row".into(),
            StepKind::Flush => "flush".into(),
            StepKind::Critical { name, unless_checked } => {
                qualified(format!("critical({name})"), " ", [(*unless_checked, "unless checked")])
            }
            StepKind::AwaitTurn => "wait for earlier iterations".into(),
            StepKind::Atomic { atomic, release, acquire, crowd } => {
                let order = [
                    (*crowd == Crowd::Nobody, "on its own copy"),
                    (*release, "release"),
                    (*acquire, "acquire"),
                ];
                format!("{}: {}", qualified("atomic", " ", order), self.atomic(atomic))
            }
            StepKind::Broadcast(all) => {
                format!("broadcast {}", list(all.iter().map(|id| self.name(*id))))
            }
            StepKind::TeamVariable { symbol, place, .. } => {
                format!("let {}, {}", self.declaration(*symbol), place_name(*place))
            }
            StepKind::Initialize { symbol, value } => {
                format!("initialize {} = {}", self.name(*symbol), self.expr(value))
            }
            StepKind::ScanInput { inclusive: true, .. } => "input of an inclusive scan".into(),
            StepKind::ScanInput { .. } => "input of an exclusive scan".into(),
            StepKind::ScanOutput => "after the scan".into(),
            StepKind::Copies(copies) => {
                let heading =
                    qualified("private", " ", [(copies.sequential, "in sequential code")]);
                return self.braces(heading, |printer| {
                    copies.copies.iter().for_each(|copy| printer.private_copy(copy));
                    printer.statements(&step.body);
                });
            }
            StepKind::Loops(loops) => self.loops(loops),
        };
        if step.body.is_empty() { self.line(heading) } else { self.block(heading, &step.body) }
    }

    fn team_size(&self, size: &TeamSize) -> String {
        match size {
            TeamSize::Whole => "the block".into(),
            TeamSize::One => "one thread".into(),
            TeamSize::Free => "the team, if it is free".into(),
            TeamSize::Some { threads, condition } => {
                let threads = threads.as_ref().map_or("the requested".into(), |it| self.expr(it));
                let condition = condition.as_ref().map(|it| format!(" if {}", self.expr(it)));
                format!("{threads} threads{}", condition.unwrap_or_default())
            }
        }
    }

    fn private_copy(&mut self, copy: &PrivateCopy) {
        let ends =
            [(copy.first, "first"), (copy.last, "last"), (copy.changed, "stored if changed")];
        let text = format!("copy of {}, {}", self.name(copy.symbol), place_name(copy.place));
        let mut text = qualified(text, ", ", ends);
        if let Some(reduction) = &copy.reduction {
            let combiner = match &reduction.combiner {
                Combiner::Builtin(operator) => operator.name(self.unit.language),
                Combiner::Declared(id) => &self.unit[*id].name,
            };
            let among = match reduction.among {
                Among::Thread { .. } => "this thread",
                Among::Team { .. } => "the team",
                Among::League => "the grid",
                Among::Row => "the row",
                Among::Scan { .. } => "the earlier iterations",
            };
            if reduction.bins.is_some() {
                text = format!("bins of {}", self.name(copy.symbol));
            }
            text += &format!(", reduces {} by {combiner} over {among}", self.expr(&reduction.item));
        }
        self.line(text);
    }

    fn loops(&self, loops: &Loops) -> String {
        let axes = || list(AXES.into_iter().take(loops.nest.len()).rev());
        let sharing = match &loops.sharing {
            Sharing::Axes => format!("striding along {}", axes()),
            Sharing::Covered { .. } => format!("one for each thread along {}", axes()),
            Sharing::Rows => "one row for each".into(),
            Sharing::Lanes => "over the row's lanes".into(),
            Sharing::Split(splits) if splits.is_empty() => "on this thread".into(),
            Sharing::Split(splits) => list(splits.iter().map(|split| self.split(split))),
        };
        let nest = list(loops.nest.iter().map(|control| self.control(control)));
        let mut text =
            qualified(format!("for {nest}, {sharing}"), ", ", [(loops.ordered, "ordered")]);
        for (symbol, step) in &loops.linear {
            text += &format!(", {} linear by {}", self.name(*symbol), self.expr(step));
        }
        text
    }

    fn split(&self, split: &Split) -> String {
        let workers = match split.workers {
            Workers::Blocks => "the blocks",
            Workers::Team => "the team",
            Workers::League => "the grid",
        };
        match &split.chunk {
            Chunk::One => format!("one by one over {workers}"),
            Chunk::Even => format!("evenly over {workers}"),
            Chunk::Size(size) => format!("{} at a time over {workers}", self.expr(size)),
        }
    }
}

fn place_name(place: Place) -> &'static str {
    match place {
        Place::Thread => "for each thread",
        Place::Room => "for each thread, outside its frame",
        Place::Shared => "for the block, in shared memory",
        Place::Heap => "for the block, on the heap",
    }
}
