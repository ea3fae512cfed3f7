//! The parallel building blocks of device code.

use rex_ir::directives::{self, Directive};
use rex_ir::plan::{Crowd, Place, StartingTeam, Step, StepKind, TeamSize};
use rex_ir::{Atomic, AtomicOperation, AtomicOperator, Captured, Expr, Stmt, Type};

use crate::cuda::Printer;
use crate::cuda::file::comment_text;
use crate::writer::{SOFT, call};

const NOTE_WIDTH: usize = 88;

impl Printer<'_> {
    pub fn step(&mut self, step: &Step) {
        let body = &step.body;
        match &step.kind {
            StepKind::Note(directive) => self.note(directive),
            StepKind::Start { team, publish } => self.start(*team, *publish),
            StepKind::Parallel { size, publish } => self.parallel(size, *publish, body),
            StepKind::OwnAllocations => self.own_allocations(),
            StepKind::Dividing => self.line("const rex::Dividing rex_dividing;"),
            StepKind::Main if body.iter().all(|stmt| self.is_left_out(stmt)) => {}
            StepKind::Main => self.guarded("rex::is_main()", body),
            StepKind::Masked(thread) => {
                self.guarded(&format!("rex_team.number() == {}", self.operand(thread)), body)
            }
            StepKind::Section { index, last } => {
                self.open(format!("if (rex_team.runs_section({index}))"));
                if *last {
                    self.line("rex_last = true;");
                }
                self.block(body);
                self.close();
            }
            StepKind::Barrier => self.line("rex_team.barrier();"),
            StepKind::BlockBarrier => self.line("__syncthreads();"),
            StepKind::FirstLane => self.guarded("rex::is_first_lane()", body),
            StepKind::RowBarrier => self.line("rex::row_barrier();"),
            StepKind::Flush => self.line("__threadfence();"),
            StepKind::Critical { name, unless_checked } => {
                // FNV-1a, so that every file of a program agrees on a name's lock.
                let hash = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
                let lock = if name.is_empty() {
                    0
                } else {
                    name.bytes().fold(0xcbf2_9ce4_8422_2325, hash)
                };
                self.open("");
                let need =
                    if *unless_checked && self.function.is_paired { ", !rex_fast" } else { "" };
                self.line(format!(
                    "const rex::Critical rex_critical(rex::critical_lock<{lock:#x}>{need});"
                ));
                self.block(body);
                self.close();
            }
            StepKind::AwaitTurn => self.line("rex_turn.await();"),
            StepKind::Atomic { atomic, release, acquire, crowd } => {
                if *release {
                    self.line("__threadfence();");
                }
                self.atomic(atomic, *crowd);
                if *acquire {
                    self.line("__threadfence();");
                }
            }
            StepKind::Broadcast(symbols) => {
                for symbol in symbols {
                    self.line(format!(
                        "rex::broadcast_elements(rex_team, {});",
                        self.data_of(*symbol, self.name(*symbol))
                    ));
                }
            }
            StepKind::TeamVariable { symbol, place, initialized } => {
                self.team_variable(*symbol, *place, *initialized);
                self.free_at_exit(*symbol, matches!(place, Place::Shared | Place::Heap));
            }
            StepKind::Initialize { symbol, value } => self.initialize(*symbol, value),
            StepKind::ScanInput { items, inclusive } => self.scan(items, *inclusive, body),
            StepKind::ScanOutput => {
                self.guarded(crate::cuda::threads::worksharing::HAS_ITERATION, body)
            }
            StepKind::Copies(copies) => self.copies(copies, body),
            StepKind::Loops(loops) => self.shared_loops(loops, body),
        }
    }

    /// A directive, as a comment.
    pub fn note(&mut self, directive: &Directive<Expr>) {
        let spell = |expr: &Expr| expr.spelling.clone().unwrap_or_default();
        let text = comment_text(&directives::print(directive, self.unit.language, &spell));
        let mut line = format!("// {}", directive.standard().sentinel());
        for word in text.split_whitespace() {
            if line.len() + word.len() >= NOTE_WIDTH {
                self.line(comment_text(&std::mem::replace(&mut line, "//    ".into())));
            }
            line = format!("{line} {word}");
        }
        self.line(line);
    }

    pub fn team_wide(&self, value: &Expr) -> String {
        match value.ty {
            Type::Logical { .. } => {
                format!("__syncthreads_or(rex::is_main() &&{SOFT}{})", self.operand(value))
            }
            Type::Void => {
                format!("__syncthreads_or(rex::is_main() &&{SOFT}({}, true))", self.expr(value))
            }
            _ => format!("rex::team_wide([&] {{ return {}; }})", self.expr(value)),
        }
    }

    pub fn guarded(&mut self, condition: &str, body: &[Stmt]) {
        self.open(format!("if ({condition})"));
        self.block(body);
        self.close();
    }

    fn declare_team(&mut self, team: &str) {
        self.line(format!("[[maybe_unused]] const rex::Team rex_team ={SOFT}{team};"));
    }

    fn start(&mut self, team: StartingTeam, publish: bool) {
        self.declare_team(match team {
            StartingTeam::Initial => "rex::Team::initial()",
            StartingTeam::Block { axes: 1 } => "rex::Team::block()",
            StartingTeam::Block { .. } => "rex::Team::block<3>()",
            StartingTeam::Caller => "rex::Team::caller()",
        });
        if publish {
            self.line("rex::publish_first(rex_team);");
        }
    }

    fn parallel(&mut self, size: &TeamSize, publish: bool, body: &[Stmt]) {
        self.open("");
        match size {
            TeamSize::Whole => self.declare_team("rex::Team::block()"),
            TeamSize::One | TeamSize::Free => {
                self.line("const rex::Team rex_outer = rex_team;");
                let is_one = *size == TeamSize::One;
                self.declare_team(if is_one {
                    "rex_outer.nested()"
                } else {
                    "rex::free_team(rex_outer)"
                });
            }
            TeamSize::Some { threads, condition } => {
                let open = if publish { "rex::requested_threads()" } else { "blockDim.x" };
                let threads = threads.as_ref().map_or(open.into(), |threads| self.operand(threads));
                match condition {
                    Some(condition) => self.line(format!(
                        "const long rex_threads ={SOFT}{} ? {threads} : 1;",
                        self.operand(condition)
                    )),
                    None => self.line(format!("const long rex_threads ={SOFT}{threads};")),
                }
                self.line("const rex::Team rex_team = rex::fork(rex_threads);");
                self.open("if (rex_team.is_member())");
            }
        }
        if publish {
            self.line("const rex::Published rex_published(rex_team);");
        }
        self.block(body);
        if matches!(size, TeamSize::Some { .. }) {
            self.close();
            self.line("rex::join(rex_team);");
        }
        self.close();
    }

    fn atomic(&mut self, atomic: &Atomic, crowd: Crowd) {
        let update = match crowd {
            Crowd::Unknown => "atomic_update",
            Crowd::Nobody => "own_update",
            Crowd::Everybody => "warp_update",
        };
        let target = self.expr(&atomic.target);
        let operation = match &atomic.operation {
            AtomicOperation::Read => call("rex::atomic_read", [target]),
            AtomicOperation::Write(value) if atomic.capture.is_none() => {
                call("rex::atomic_write", [target, self.expr(value)])
            }
            AtomicOperation::Write(value) => call("rex::atomic_swap", [target, self.expr(value)]),
            AtomicOperation::Update { operator, operand, reversed } => call(
                &format!("rex::{update}<{}>", atomic_operator(*operator, *reversed)),
                [target, self.expr(operand)],
            ),
            AtomicOperation::Exchange { expected, desired } => {
                call("rex::atomic_compare", [target, self.expr(expected), self.expr(desired)])
            }
        };
        let field = |when: Captured| match when {
            _ if atomic.operation == AtomicOperation::Read => "",
            Captured::After => ".after",
            Captured::Before | Captured::OnFailure => ".before",
        };
        match (&atomic.capture, &atomic.outcome) {
            (None, None) => self.line(operation + ";"),
            (Some((into, when)), None) if *when != Captured::OnFailure => {
                self.line(format!("{} ={SOFT}{operation}{};", self.expr(into), field(*when)));
            }
            (capture, outcome) => {
                self.open("");
                self.line(format!("const auto rex_compared ={SOFT}{operation};"));
                if let Some(outcome) = outcome {
                    self.line(format!("{} = rex_compared.equal;", self.expr(outcome)));
                }
                if let Some((into, when)) = capture {
                    let condition =
                        if *when == Captured::OnFailure { "if (!rex_compared.equal) " } else { "" };
                    self.line(format!(
                        "{condition}{} = rex_compared{};",
                        self.expr(into),
                        field(*when)
                    ));
                }
                self.close();
            }
        }
    }
}

fn atomic_operator(operator: AtomicOperator, reversed: bool) -> String {
    let (name, commutes) = match operator {
        AtomicOperator::Add => ("Sum", true),
        AtomicOperator::Subtract => ("Difference", false),
        AtomicOperator::Multiply => ("Product", true),
        AtomicOperator::Divide => ("Quotient", false),
        AtomicOperator::BitAnd => ("BitAnd", true),
        AtomicOperator::BitOr => ("BitOr", true),
        AtomicOperator::BitXor => ("BitXor", true),
        AtomicOperator::ShiftLeft => ("ShiftLeft", false),
        AtomicOperator::ShiftRight => ("ShiftRight", false),
        AtomicOperator::And => ("And", true),
        AtomicOperator::Or => ("Or", true),
        AtomicOperator::Equivalent => ("Equivalent", true),
        AtomicOperator::NotEquivalent => ("NotEquivalent", true),
        AtomicOperator::Min => ("Min", true),
        AtomicOperator::Max => ("Max", true),
        AtomicOperator::MinNumber => ("MinNumber", true),
        AtomicOperator::MaxNumber => ("MaxNumber", true),
    };
    if reversed && !commutes {
        format!("rex::Reversed<rex::{name}>")
    } else {
        format!("rex::{name}")
    }
}
