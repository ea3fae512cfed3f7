//! Statements.

use std::collections::BTreeMap;

use super::{Printer, list};
use crate::allocation::{Allocation, Change};
use crate::{Access, Case, Expr, Fragment, Stmt, StmtKind};

impl Printer<'_> {
    pub(super) fn block(&mut self, heading: impl AsRef<str>, body: &[Stmt]) {
        self.braces(heading, |printer| printer.statements(body));
    }

    pub(super) fn statements(&mut self, body: &[Stmt]) {
        body.iter().for_each(|stmt| self.statement(stmt));
    }

    fn allocation(&mut self, allocation: &Allocation) {
        let word = match &allocation.change {
            Change::Allocate { model: Some(model), .. } if model.is_copied => "allocate a copy",
            Change::Allocate { .. } => "allocate",
            Change::Deallocate => "deallocate",
            Change::MoveFrom(_) => "move to",
            Change::Reshape(_) => "reshape",
            Change::Assign { .. } => "assign",
            Change::Take(_) => "take into",
            Change::Renew { .. } => "renew",
        };
        let manner = match allocation.change {
            Change::Allocate { may_fail: true, .. } => " if there is room",
            _ if allocation.is_in_place() => " in place",
            _ => "",
        };
        let operands = list(allocation.exprs().into_iter().map(|it| self.expr(it)));
        self.line(format!("{word} {operands}{manner}"));
    }

    fn statement(&mut self, stmt: &Stmt) {
        let after = |before: &str, expr: &Option<Expr>| {
            expr.as_ref().map(|expr| format!("{before}{}", self.expr(expr))).unwrap_or_default()
        };
        match &stmt.kind {
            StmtKind::Comment(text) => self.line(format!("// {}", text.trim())),
            StmtKind::Text(fragment) => self.own_text(fragment),
            StmtKind::Definition(text) => self.line(text.to_string()),
            StmtKind::Declare { symbol, initializer, constant } => {
                let (word, value) =
                    (if *constant { "const" } else { "let" }, after(" = ", initializer));
                self.line(format!("{word} {}{value}", self.declaration(*symbol)));
            }
            StmtKind::Associate { symbol, target } => {
                self.line(format!("associate {} => {}", self.name(*symbol), self.expr(target)));
            }
            StmtKind::Assign { target, value } => {
                self.line(format!("{} = {}", self.expr(target), self.expr(value)));
            }
            StmtKind::PointTo { pointer, bounds, target } => {
                let bound = |(lower, upper): &(Expr, _)| {
                    format!("{}:{}", self.expr(lower), after("", upper))
                };
                let mut pointer = self.expr(pointer);
                if !bounds.is_empty() {
                    pointer += &format!("[{}]", list(bounds.iter().map(bound)));
                }
                let target = target.as_ref().map_or("null".into(), |target| self.expr(target));
                self.line(format!("{pointer} => {target}"));
            }
            StmtKind::Allocation(allocation) => self.allocation(allocation),
            StmtKind::Evaluate(call) => self.line(self.expr(call)),
            StmtKind::Block(body) => self.block("", body),
            StmtKind::If { condition, then, otherwise } => {
                self.branch("if", condition, then, otherwise)
            }
            StmtKind::Where { mask, then, otherwise } => {
                self.branch("where", mask, then, otherwise)
            }
            StmtKind::Select { selector, cases } => {
                let heading = format!("select {}", self.expr(selector));
                self.braces(heading, |printer| cases.iter().for_each(|case| printer.case(case)));
            }
            StmtKind::Loop(it) => {
                self.block(format!("for {}", self.control(&it.control)), &it.body)
            }
            StmtKind::While { condition, test_first, advance, body } => {
                let test =
                    after(if *test_first { " while " } else { " once, then while " }, condition);
                self.block(format!("loop{test}{}", after(" advancing ", advance)), body);
            }
            StmtKind::Forall { indices, mask, body } => {
                let indices = list(indices.iter().map(|control| self.control(control)));
                self.block(format!("forall {indices}{}", after(" where ", mask)), body);
            }
            StmtKind::Break => self.line("break"),
            StmtKind::Continue => self.line("continue"),
            StmtKind::Label(label) => self.line(format!("{label}:")),
            StmtKind::Goto(label) => self.line(format!("goto {label}")),
            StmtKind::Return(value) => self.line(format!("return{}", after(" ", value))),
            StmtKind::Print(output) => {
                let word = match (output.is_last, output.advances) {
                    (true, _) => "print last",
                    (_, true) => "print line",
                    _ => "print",
                };
                let format = after(" as ", &output.format);
                self.line(format!("{word}{format}: {}", self.exprs(&output.items)));
            }
            StmtKind::Stop { code, error } => {
                let word = if *error { "error stop" } else { "stop" };
                self.line(format!("{word}{}", after(" ", code)));
            }
            StmtKind::Construct(construct) => self.construct(construct),
            StmtKind::Work(work) => self.block("work", &work.body),
            StmtKind::Step(step) => self.step(step),
        }
    }

    fn branch(&mut self, word: &str, condition: &Expr, then: &[Stmt], otherwise: &[Stmt]) {
        self.block(format!("{word} {}", self.expr(condition)), then);
        if !otherwise.is_empty() {
            self.block("else", otherwise);
        }
    }

    fn case(&mut self, case: &Case) {
        let range = |(low, high): &(Option<Expr>, Option<Expr>)| match [low, high]
            .map(|end| self.optional(end.as_ref()))
        {
            [low, high] if low == high => low,
            [low, high] => format!("{low}:{high}"),
        };
        let heading = match case.ranges.is_empty() {
            true => "default".into(),
            false => format!("case {}", list(case.ranges.iter().map(range))),
        };
        self.block(heading, &case.body);
    }

    /// The user's text, under a summary of what it does.
    fn own_text(&mut self, fragment: &Fragment) {
        let mut accesses = BTreeMap::new();
        for used in &fragment.uses {
            let name = &self.unit[used.symbol].name;
            for (name, access) in [(name.clone(), used.access), (format!("*{name}"), used.pointee)]
            {
                let most = accesses.entry(name).or_insert(access);
                *most = access.max(*most);
            }
        }
        let with = |access| list(accesses.iter().filter(|it| *it.1 == access).map(|it| it.0));
        let effects = [
            ("reads", with(Access::Read)),
            ("writes", with(Access::Write)),
            ("passes on", with(Access::Escape)),
            ("calls", list(fragment.calls.iter().map(|id| self.procedure_name(*id)))),
        ];
        let effects = effects.iter().filter(|(_, names)| !names.is_empty());
        let effects: Vec<_> = effects.map(|(verb, names)| format!("{verb} {names}")).collect();
        if !effects.is_empty() {
            self.line(format!("// {}", effects.join("; ")));
        }
        self.line(self.fragment(fragment));
    }
}
