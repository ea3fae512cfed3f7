//! Spells the stages of a region in C.

use rex_abi::Routine;
use rex_ir::plan::{Decision, Stage};
use rex_ir::{LoopTest, SymbolId, Type};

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
            Stage::Unsure(body) => self.braced(format!("if (!{}())", Routine::Knows.name()), body),
            Stage::Keep { slot, bytes } => {
                self.invoke(Routine::Keep, &[&slot.to_string(), &self.operand(bytes)]);
            }
            Stage::If { condition, then, otherwise } => {
                let condition = self.decision(condition, "!!");
                self.code.open(format!("if ({condition}) {{"));
                self.stages(then);
                if !otherwise.is_empty() {
                    self.code.reopen("} else {");
                    self.stages(otherwise);
                }
                self.code.close("}");
            }
            Stage::Count { variable, test, bounds, body } => {
                self.count(*variable, *test, bounds, body);
            }
            Stage::Repeat(body) => self.braced("for (;;)".into(), body),
            Stage::Break => self.code.line("break;"),
            Stage::Continue => self.code.line("continue;"),
        }
    }

    fn braced(&mut self, heading: String, body: &[Stage]) {
        self.code.open(heading + " {");
        self.stages(body);
        self.code.close("}");
    }

    /// Its value, which is to be asked for once. `prefix` makes an integer of the user's expression.
    fn decision(&mut self, decision: &Decision, prefix: &str) -> String {
        if let Decision::Checked(value, at) = decision {
            let [knows, decide] = [Routine::Knows, Routine::Decide].map(Routine::name);
            let value = self.operand(value);
            self.code.line(format!("if ({knows}()) {decide}({at}, {prefix}{value});"));
        }
        match decision {
            Decision::Known(value) => format!("{prefix}{}", self.operand(value)),
            Decision::Checked(_, at) | Decision::Left(at) => {
                format!("{}({at})", Routine::Decision.name())
            }
        }
    }

    /// The bounds are evaluated before the counter hides any name. They are signed, as it is.
    fn count(&mut self, id: SymbolId, test: LoopTest, bounds: &[Decision; 3], body: &[Stage]) {
        let (name, number) = (&self.unit[id].name, id.index());
        let ty = if self.unit[id].ty == Type::INT { "int" } else { "rex_long" };
        let values = bounds.each_ref().map(|bound| self.decision(bound, "(rex_long)"));
        let [first, limit, step] = ["first", "limit", "step"].map(|it| format!("rex_{it}{number}"));
        self.code.open("{");
        for (name, value) in [&first, &limit, &step].into_iter().zip(values) {
            self.code.line(format!("rex_long {name} = {value};"));
        }
        self.shadow(format!("{ty} {name};"));
        let test = match test {
            LoopTest::Less => "<",
            LoopTest::LessEqual | LoopTest::Through => "<=",
            LoopTest::Greater => ">",
            LoopTest::GreaterEqual => ">=",
            LoopTest::NotEqual => "!=",
        };
        let header =
            format!("{name} = ({ty}){first}; {name} {test} {limit}; {name} += ({ty}){step}");
        self.braced(format!("for ({header})"), body);
        self.code.close("}");
    }
}
