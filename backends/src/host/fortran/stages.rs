//! Spells the stages of a region in Fortran.

use rex_abi::Routine;
use rex_ir::plan::{Decision, Stage};
use rex_ir::{SymbolId, Type};

use super::Printer;

impl Printer<'_> {
    pub(super) fn stages(&mut self, stages: &[Stage]) {
        stages.iter().for_each(|stage| self.stage(stage));
    }

    fn stage(&mut self, stage: &Stage) {
        match stage {
            Stage::Launch { kernel, calls } => {
                self.invoke(Routine::Stage, &[]);
                self.calls(calls);
                self.launch(Routine::LaunchStage, *kernel);
            }
            Stage::Unsure(body) => {
                self.branch(&format!(".not. {}()", self.routine(Routine::Knows)), body, &[]);
            }
            Stage::Keep { slot, bytes } => {
                self.invoke(Routine::Keep, &[&slot.to_string(), &self.spell(bytes)]);
            }
            Stage::If { condition, then, otherwise } => {
                let test = if matches!(condition, Decision::Known(_)) { "" } else { " /= 0" };
                let condition = self.decision(condition) + test;
                self.branch(&condition, then, otherwise);
            }
            Stage::Count { variable, bounds, body, .. } => self.count(*variable, bounds, body),
            Stage::Repeat(body) => {
                self.code.open("do");
                self.stages(body);
                self.code.close("end do");
            }
            Stage::Break => self.code.line("exit"),
            Stage::Continue => self.code.line("cycle"),
        }
    }

    fn branch(&mut self, condition: &str, then: &[Stage], otherwise: &[Stage]) {
        self.code.open(format!("if ({condition}) then"));
        self.stages(then);
        if !otherwise.is_empty() {
            self.code.reopen("else");
            self.stages(otherwise);
        }
        self.code.close("end if");
    }

    /// Its value, which is to be asked for once.
    fn decision(&mut self, decision: &Decision) -> String {
        if let Decision::Checked(value, at) = decision {
            let [knows, decide] = [Routine::Knows, Routine::Decide].map(|it| self.routine(it));
            let value = self.spell(value);
            self.code.line(format!("if ({knows}()) call {decide}({at}, {value})"));
        }
        match decision {
            Decision::Known(value) => self.spell(value),
            Decision::Checked(_, at) | Decision::Left(at) => {
                format!("{}({at})", self.routine(Routine::Decision))
            }
        }
    }

    fn count(&mut self, variable: SymbolId, bounds: &[Decision; 3], body: &[Stage]) {
        let symbol = &self.unit[variable];
        let kind = if symbol.ty == Type::INT { 4 } else { 8 };
        let bounds = bounds.each_ref().map(|bound| match (bound, self.decision(bound)) {
            (Decision::Known(_), value) => value,
            (_, value) => self.intrinsic("int", &format!("{value}, {kind}")),
        });
        let counter = self.integer("counter", &format!("integer({kind})"));
        self.has_block = true;
        self.begin_locals([&counter]);
        self.code.open(format!("do {} = {}", counter.name, bounds.join(", ")));
        self.code.open(format!("associate ({} => {})", symbol.name, counter.name));
        self.stages(body);
        self.code.close("end associate");
        self.code.close("end do");
        self.end_locals();
    }
}
