//! Loops whose iterations are shared out.

use rex_ir::plan::{AXES, Chunk, Loops, Parameter, Sharing, Split, Workers};
use rex_ir::{LoopControl, LoopTest, Stmt};

use crate::cuda::Printer;
use crate::cuda::code::loops::Jumps;
use crate::cuda::declarations::kernel::window_name;
use crate::writer::{SOFT, call};

/// In a loop that scans, a thread also makes the passes in which it has none.
pub const HAS_ITERATION: &str = "rex_scan.has_iteration()";

impl Printer<'_> {
    pub fn shared_loops(&mut self, loops: &Loops, body: &[Stmt]) {
        let nest = &loops.nest;
        // These loops, from the outermost in, are one sequence of numbered iterations.
        let (joined, separate) = match loops.sharing {
            Sharing::Axes | Sharing::Covered { .. } => {
                nest.split_at(nest.len().saturating_sub(2).max(1))
            }
            Sharing::Rows => nest.split_at(nest.len().saturating_sub(1).max(1)),
            Sharing::Lanes | Sharing::Split(_) => (&nest[..], &[][..]),
        };
        let numbered = joined.len() > 1 || loops.ordered || !loops.linear.is_empty();
        let named = numbered || loops.marks_last || loops.scans;
        if named {
            self.open("");
            let ranges = if loops.marks_last { nest } else { joined };
            self.before_loops(loops, if numbered || loops.marks_last { ranges } else { &[] });
        }
        let range = |printer: &Self, control: &LoopControl| match loops.marks_last {
            true => printer.range_name(control),
            false => printer.iterations(control),
        };
        let (variable, sequence) = match numbered {
            true => (
                "unsigned long rex_index".into(),
                call("rex::collapse", joined.iter().map(|each| self.range_name(each))),
            ),
            false => (self.loop_declarator(&joined[0]), range(self, &joined[0])),
        };
        let mut depth = match &loops.sharing {
            Sharing::Split(splits) if loops.scans => {
                let is_league = splits.iter().any(|split| split.workers == Workers::League);
                let league = if is_league { ", &rex_league" } else { "" };
                self.line(format!("rex::Scan rex_scan(rex_team{league});"));
                self.open_for(&variable, &call("rex_scan.rounds", [sequence]));
                1
            }
            Sharing::Split(splits) => self.split(splits, &variable, sequence),
            sharing => self.along_axis(sharing, separate.len(), &variable, sequence),
        };
        if numbered {
            self.at_number(loops, joined);
        }
        for (at, control) in separate.iter().enumerate() {
            depth += self.along_axis(
                &loops.sharing,
                separate.len() - 1 - at,
                &self.loop_declarator(control),
                range(self, control),
            );
        }
        if loops.marks_last {
            let tests = nest.iter().map(|each| {
                format!("{}.is_last({})", self.range_name(each), self.name(each.variable))
            });
            let tests = tests.chain(loops.scans.then(|| HAS_ITERATION.into()));
            self.line(format!(
                "rex_last = {};",
                tests.collect::<Vec<_>>().join(&format!(" &&{SOFT}"))
            ));
        }
        self.loop_body(Jumps::default(), body);
        (0..depth).for_each(|_| self.close());
        for control in nest.iter().filter(|control| loops.finals.contains(&control.variable)) {
            let sequential = matches!(&loops.sharing, Sharing::Split(splits) if splits.iter().all(|split| split.workers == Workers::Blocks) && !splits.is_empty());
            let condition = if sequential { "rex_last && rex::is_main()" } else { "rex_last" };
            self.line(format!(
                "if ({condition}) {} = {}.after();",
                self.name(control.variable),
                self.range_name(control)
            ));
        }
        if named {
            self.close();
        }
    }

    fn before_loops(&mut self, loops: &Loops, named: &[LoopControl]) {
        for control in named {
            self.line(format!(
                "const auto {} ={SOFT}{};",
                self.range_name(control),
                self.iterations(control)
            ));
        }
        for (symbol, _) in &loops.linear {
            self.line(format!(
                "const auto {} = {};",
                self.derived_name(*symbol, "start"),
                self.name(*symbol)
            ));
        }
        if loops.ordered {
            self.line("const rex::Order rex_order(rex_team);");
        }
    }

    /// Sets what depends on the number of an iteration.
    fn at_number(&mut self, loops: &Loops, joined: &[LoopControl]) {
        if loops.ordered {
            self.line("const rex::Turn rex_turn(rex_order, rex_index);");
        }
        for (symbol, step) in &loops.linear {
            let start = self.derived_name(*symbol, "start");
            self.line(format!(
                "{} = {start} + long(rex_index) * {};",
                self.name(*symbol),
                self.operand(step)
            ));
        }
        for (at, control) in joined.iter().enumerate().rev() {
            let range = self.range_name(control);
            let value = if at == 0 {
                format!("{range}.at(rex_index)")
            } else {
                format!("rex::take(rex_index, {range})")
            };
            self.line(format!("{} = {value};", self.loop_declarator(control)));
        }
    }

    /// Opens a loop over this thread's iterations along an axis, and returns how many it opened.
    fn along_axis(
        &mut self,
        sharing: &Sharing,
        axis: usize,
        variable: &str,
        sequence: String,
    ) -> usize {
        let share = match sharing {
            Sharing::Covered { origins }
                if self.function.is_paired || !self.function.may_stride =>
            {
                let window = self.function.has_windows.then(|| window_name(axis));
                let origin =
                    origins.contains(&axis).then(|| self.slot_name(&Parameter::Origin { axis }));
                let (how_many, condition) = match self.function.may_stride {
                    true => ("one_or_more", Some("rex_fast".into())),
                    false => ("one", None),
                };
                call(
                    &format!("rex::{how_many}_along_{}", AXES[axis]),
                    condition.into_iter().chain([sequence]).chain(window).chain(origin),
                )
            }
            Sharing::Rows => call(&format!("rex::along_{}", AXES[axis + 1]), [sequence]),
            _ => call(&format!("rex::along_{}", AXES[axis]), [sequence]),
        };
        self.open_for(variable, &share);
        1
    }

    /// Opens the loops that deal out `sequence`, and returns how many.
    fn split(&mut self, splits: &[Split], variable: &str, mut sequence: String) -> usize {
        for (at, split) in splits.iter().enumerate() {
            let (workers, part) = match split.workers {
                Workers::Blocks => ("rex::blocks()", "rex_team_chunk"),
                Workers::Team => ("rex::threads(rex_team)", "rex_chunk"),
                Workers::League => ("rex::league(rex_team)", "rex_chunk"),
            };
            let chunks = match &split.chunk {
                Chunk::One if at + 1 == splits.len() => {
                    self.open_for(variable, &call("rex::each", [&sequence, workers]));
                    return splits.len();
                }
                Chunk::One => call("rex::chunks", [&sequence, workers, "1"]),
                Chunk::Size(size) => call("rex::chunks", [&sequence, workers, &self.expr(size)]),
                Chunk::Even => call("rex::evenly", [&sequence, workers]),
            };
            self.open_for(&format!("const auto {part}"), &chunks);
            sequence = part.into();
        }
        self.open_for(variable, &sequence);
        splits.len() + 1
    }

    fn open_for(&mut self, variable: &str, sequence: &str) {
        self.open(format!("for ({variable} :{SOFT}{sequence})"));
    }

    fn loop_declarator(&self, control: &LoopControl) -> String {
        self.declarator(control.variable, &self.name(control.variable))
    }

    fn range_name(&self, control: &LoopControl) -> String {
        self.derived_name(control.variable, "range")
    }

    fn iterations(&self, control: &LoopControl) -> String {
        let (function, usual_step) = match control.test {
            LoopTest::Less => ("below", 1),
            LoopTest::LessEqual => ("up_to", 1),
            LoopTest::Greater => ("above", -1),
            LoopTest::GreaterEqual => ("down_to", -1),
            LoopTest::NotEqual => ("until", 1),
            LoopTest::Through => ("through", 1),
        };
        let step = (control.step.as_integer() != Some(usual_step)).then_some(&control.step);
        let ty = self.declarator(control.variable, "");
        let arguments =
            [&control.first, &control.limit].into_iter().chain(step).map(|each| self.index(each));
        call(&format!("rex::{function}<{}>", ty.trim_end()), arguments)
    }
}
