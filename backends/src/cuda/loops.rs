//! Sequential loops.

use rex_ir::plan::StepKind;
use rex_ir::visit::{any_stmt, each_expr};
use rex_ir::{
    Expr, ExprKind, IntrinsicClass, Loop, LoopControl, LoopTest, Stmt, StmtKind, Storage, SymbolId,
    Type,
};

use super::Printer;
use super::expr::Precedence;
use crate::writer::{SOFT, call, group};

/// The statements that `Break` and `Continue` stand for.
#[derive(Clone)]
pub(super) struct Jumps {
    pub on_break: String,
    pub on_continue: String,
}

impl Default for Jumps {
    fn default() -> Self {
        Self { on_break: "break;".into(), on_continue: "continue;".into() }
    }
}

/// How a loop finds its end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// It compares its variable with its limit on each pass.
    Limit,
    /// The same, with the value that the limit had at the start.
    SavedLimit,
    /// It counts its passes, as its variable might overflow.
    Count,
}

fn is_atomic(stmt: &Stmt) -> bool {
    matches!(&stmt.kind, StmtKind::Step(step) if matches!(step.kind, StepKind::Atomic { .. }))
}

impl Printer<'_> {
    pub(super) fn jumps(&self) -> Jumps {
        self.function.loops.last().cloned().unwrap_or_default()
    }

    /// Prints the body of a loop.
    pub(super) fn loop_body(&mut self, jumps: Jumps, body: &[Stmt]) {
        self.function.loops.push(jumps);
        self.braced(body);
        self.function.loops.pop();
    }

    pub(super) fn counted_loop(&mut self, nest: &Loop) {
        let control = &nest.control;
        let end = self.loop_end(nest);
        let is_scoped = end == End::SavedLimit || (end == End::Count && control.declares);
        if is_scoped {
            self.open("");
        }
        let [start, test, advance] = match end {
            End::Limit => {
                self.tested_heading(control, &self.code(&control.limit).at(Precedence::Additive))
            }
            End::SavedLimit => {
                let last = self.derived_name(control.variable, "last");
                let declared = self.declarator(control.variable, &last);
                self.line(format!("const {declared} ={SOFT}{};", self.index(&control.limit)));
                self.tested_heading(control, &last)
            }
            End::Count => {
                if control.declares {
                    self.declare(control.variable);
                }
                self.counted_heading(control)
            }
        };
        // Atomic operations keep their order, so unrolling around them would only add code.
        let is_open = control.test == LoopTest::Through && control.limit.as_integer().is_none();
        if is_open && any_stmt(&nest.body, &is_atomic) {
            self.line("#pragma unroll 1");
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

    /// The plainest way that gives a `do` loop Fortran's trip count.
    fn loop_end(&self, nest: &Loop) -> End {
        let LoopControl { variable, limit, step, test, .. } = &nest.control;
        if *test != LoopTest::Through {
            return End::Limit;
        }
        let (Type::Integer { bytes: bytes @ 4.., .. }, Some(step)) =
            (&self.unit[*variable].ty, step.as_integer())
        else {
            return End::Count;
        };
        let largest = i128::MAX >> (128 - 8 * u32::from(*bytes.min(&16)));
        match limit.as_integer() {
            Some(limit) if limit.saturating_add(step).saturating_abs() <= largest => {
                return End::Limit;
            }
            None if step.abs() == 1 => {}
            _ => return End::Count,
        }
        let mut steady = true;
        self.each_value(limit, &mut |part| match &part.kind {
            ExprKind::Variable(symbol) => {
                steady &= symbol != variable && !self.may_change(*symbol, &nest.body);
            }
            ExprKind::Call { .. } | ExprKind::Api { .. } => steady = false,
            _ => {}
        });
        if steady { End::Limit } else { End::SavedLimit }
    }

    /// Visits the parts of an expression, without arrays whose fixed bounds alone are asked for.
    fn each_value(&self, expr: &Expr, action: &mut impl FnMut(&Expr)) {
        action(expr);
        let inquires = matches!(&expr.kind, ExprKind::Intrinsic { intrinsic, .. } if intrinsic.class() == IntrinsicClass::Inquiry);
        for (at, operand) in expr.operands().into_iter().enumerate() {
            let fixed =
                |symbol: SymbolId| self.unit[symbol].indirection != rex_ir::Indirection::Pointer;
            if !(inquires && at == 0 && operand.as_variable().is_some_and(fixed)) {
                self.each_value(operand, action);
            }
        }
    }

    fn may_change(&self, id: SymbolId, body: &[Stmt]) -> bool {
        let symbol = &self.unit[id];
        if symbol.attributes.read_only || matches!(symbol.storage, Storage::Constant(_)) {
            return false;
        }
        let global = matches!(symbol.storage, Storage::Global(_));
        let passes = |expr: &Expr| match &expr.kind {
            ExprKind::Call { arguments, .. } => {
                global || arguments.iter().flatten().any(|each| each.root() == Some(id))
            }
            ExprKind::Intrinsic { intrinsic, .. } => {
                intrinsic.class() == IntrinsicClass::Subroutine
            }
            _ => false,
        };
        !symbol.attributes.unaliased
            || any_stmt(body, &|stmt| {
                let mut changes = match &stmt.kind {
                    StmtKind::Assign { target, .. } | StmtKind::Associate { target, .. } => {
                        target.root() == Some(id)
                    }
                    StmtKind::Loop(nest) => nest.control.variable == id,
                    StmtKind::Step(_) | StmtKind::PointTo { .. } => true,
                    _ => false,
                };
                for expr in stmt.exprs() {
                    each_expr(expr, &mut |expr| changes |= passes(expr));
                }
                changes
            })
    }

    pub(super) fn while_loop(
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
