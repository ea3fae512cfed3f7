//! Sequential loops.

use rex_ir::{Expr, ExprKind, Loop, LoopControl, LoopEnd, LoopTest, Stmt, Unrolling};

use crate::cuda::Printer;
use crate::cuda::code::expr::Precedence;
use crate::writer::{SOFT, call, group};

/// The statements that `Break` and `Continue` stand for.
#[derive(Clone)]
pub struct Jumps {
    pub on_break: String,
    pub on_continue: String,
}

impl Default for Jumps {
    fn default() -> Self {
        Self { on_break: "break;".into(), on_continue: "continue;".into() }
    }
}

impl Printer<'_> {
    pub fn jumps(&self) -> Jumps {
        self.function.loops.last().cloned().unwrap_or_default()
    }

    /// Prints the body of a loop.
    pub fn loop_body(&mut self, jumps: Jumps, body: &[Stmt]) {
        self.function.loops.push(jumps);
        self.braced(body);
        self.function.loops.pop();
    }

    pub fn counted_loop(&mut self, nest: &Loop) {
        let (control, end) = (&nest.control, nest.end);
        let is_scoped = end == LoopEnd::SavedLimit || (end == LoopEnd::Count && control.declares);
        if is_scoped {
            self.open("");
        }
        let [start, test, advance] = match end {
            LoopEnd::Limit => {
                self.tested_heading(control, &self.code(&control.limit).at(Precedence::Additive))
            }
            LoopEnd::SavedLimit => {
                let last = self.derived_name(control.variable, "last");
                let declared = self.declarator(control.variable, &last);
                self.line(format!("const {declared} ={SOFT}{};", self.index(&control.limit)));
                self.tested_heading(control, &last)
            }
            LoopEnd::Count => {
                if control.declares {
                    self.declare(control.variable);
                }
                self.counted_heading(control)
            }
        };
        match nest.unrolling {
            Unrolling::Open => {}
            Unrolling::Never => self.line("#pragma unroll 1"),
            Unrolling::Whole => self.line("#pragma unroll"),
        }
        self.open(format!("for ({})", group(&format!("{start};{SOFT}{test};{SOFT}{advance}"))));
        self.loop_body(Jumps::default(), &nest.body);
        self.close();
        if is_scoped {
            self.close();
        }
    }

    fn loop_variable(&self, control: &LoopControl) -> String {
        let ty = self.unit[control.variable].ty.clone();
        self.object(&Expr::new(ExprKind::Variable(control.variable), ty, control.first.span))
    }

    fn counted_heading(&self, control: &LoopControl) -> [String; 3] {
        let counter = self.derived_name(control.variable, "loop");
        let bounds = [&control.first, &control.limit, &control.step].map(|each| self.index(each));
        let arguments = [self.loop_variable(control)].into_iter().chain(bounds);
        let start = call(&format!("rex::Do {counter}"), arguments);
        [start, format!("{counter}.more()"), format!("{counter}.next()")]
    }

    fn tested_heading(&self, control: &LoopControl, limit: &str) -> [String; 3] {
        let variable = self.loop_variable(control);
        let step = control.step.as_integer();
        let test = match control.test {
            LoopTest::Less => "<",
            LoopTest::Greater => ">",
            LoopTest::NotEqual => "!=",
            LoopTest::GreaterEqual => ">=",
            LoopTest::Through if step < Some(0) => ">=",
            LoopTest::LessEqual | LoopTest::Through => "<=",
        };
        let start = match control.declares {
            true => self.declarator(control.variable, &variable),
            false => variable.clone(),
        };
        let advance = match step {
            Some(1) => format!("{variable}++"),
            Some(-1) => format!("{variable}--"),
            Some(step @ -0x7fff_ffff..=-2) => format!("{variable} -= {}", -step),
            _ => format!("{variable} += {}", self.expr(&control.step)),
        };
        [
            format!("{start} = {}", self.index(&control.first)),
            format!("{variable} {test} {limit}"),
            advance,
        ]
    }

    pub fn while_loop(
        &mut self,
        condition: Option<&Expr>,
        test_first: bool,
        advance: Option<&Expr>,
        body: &[Stmt],
    ) {
        let condition = condition.map_or("true".into(), |condition| self.expr(condition));
        let advance = advance.map(|advance| self.expr(advance));
        self.open(match &advance {
            _ if !test_first => "do".into(),
            Some(advance) => format!("for (; {condition}; {advance})"),
            None => format!("while ({condition})"),
        });
        self.loop_body(Jumps::default(), body);
        self.out.close(&match advance {
            _ if test_first => String::new(),
            Some(advance) => format!(" while ({advance}, {condition});"),
            None => format!(" while ({condition});"),
        });
    }
}
