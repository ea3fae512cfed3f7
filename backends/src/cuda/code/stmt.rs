//! Sequential statements.

use rex_ir::plan::{PrivateCopy, StepKind};
use rex_ir::{Case, Expr, ExprKind, Intrinsic, Span, Stmt, StmtKind, SymbolId, Type, Unit};

use crate::cuda::Printer;
use crate::cuda::code::expr::{Code, Precedence};
use crate::cuda::code::text;
use crate::cuda::file::comment_text;
use crate::writer::{SOFT, call, group, untraced};

/// After a longer target, a value that does not fit starts on the next line.
const LONG_TARGET: usize = 40;

impl Printer<'_> {
    pub fn block(&mut self, body: &[Stmt]) {
        let mut previous = None;
        for stmt in body {
            if previous.replace(stmt.span) != Some(stmt.span) && self.follows_blank_line(stmt.span)
            {
                self.blank();
            }
            // A loop's own variable, or a private copy, makes no use of an outer one of that name.
            let mut own = own_variables(stmt, self.unit);
            own.retain(|variable| !self.mentioned.get_mut().symbols.contains(variable));
            self.at(stmt.span, |printer| printer.stmt(stmt));
            self.mentioned.get_mut().symbols.retain(|symbol| !own.contains(symbol));
        }
    }

    /// Prints statements that have braces to themselves, so that one block needs no more.
    pub fn braced(&mut self, body: &[Stmt]) {
        match body {
            // In C text, a block may declare the name of the loop's variable again.
            [Stmt { kind: StmtKind::Block(inner), .. }] if !self.names.is_verbatim() => {
                self.braced(inner)
            }
            _ => self.block(body),
        }
    }

    fn follows_blank_line(&self, span: Span) -> bool {
        if span == Span::default() {
            return false;
        }
        let file = self.sources.get(span.file);
        let above = file.line_index(span.start as usize).checked_sub(1);
        let above = above.and_then(|line| file.text.get(file.line_range(line)?));
        above.is_some_and(|text| text.trim_ascii().is_empty())
    }

    /// Whether a statement declares a variable that nothing names.
    pub fn is_left_out(&self, stmt: &Stmt) -> bool {
        matches!(stmt.kind, StmtKind::Declare { symbol, initializer: None, .. }
            if !self.is_needed(symbol) && !self.names.is_verbatim())
    }

    pub fn stmt(&mut self, stmt: &Stmt) {
        match &stmt.kind {
            StmtKind::Comment(text) => {
                let gap = if text.starts_with(char::is_alphanumeric) { " " } else { "" };
                self.line(format!("//{gap}{}", comment_text(text)));
            }
            StmtKind::Text(fragment) => self.out.verbatim(&self.fragment(fragment)),
            StmtKind::Definition(definition) => self.line(text::plain(definition)),
            StmtKind::Declare { symbol, initializer: Some(value), constant } => {
                self.declare_with(*symbol, value, *constant);
            }
            StmtKind::Declare { .. } if self.is_left_out(stmt) => {}
            StmtKind::Declare { symbol, .. } => {
                self.declare(*symbol);
                self.free_at_exit(*symbol, false);
            }
            StmtKind::Associate { symbol, target } => {
                if self.is_needed(*symbol) || self.names.is_verbatim() || target.root().is_none() {
                    self.associate(*symbol, target);
                }
                if matches!(target.kind, ExprKind::Call { .. }) {
                    self.free_at_exit(*symbol, false);
                }
            }
            StmtKind::Assign { target, value } => self.assign(target, value),
            StmtKind::PointTo { pointer, bounds, target } => {
                self.point_to(pointer, bounds, target.as_ref());
            }
            StmtKind::Allocation(allocation) => self.allocation(allocation, stmt.span),
            StmtKind::Evaluate(value) => self.line(self.expr(value) + ";"),
            StmtKind::Block(body) => {
                self.open("");
                self.braced(body);
                self.close();
            }
            StmtKind::If { condition, then, otherwise } => self.branch(condition, then, otherwise),
            StmtKind::Select { selector, cases } => self.select(selector, cases),
            StmtKind::Loop(nest) => self.counted_loop(nest),
            StmtKind::While { condition, test_first, advance, body } => {
                self.while_loop(condition.as_ref(), *test_first, advance.as_ref(), body);
            }
            StmtKind::Break => self.line(self.jumps().on_break),
            StmtKind::Continue => self.line(self.jumps().on_continue),
            StmtKind::Label(name) => self.out.outdented(&format!("{}:;", self.names.legal(name))),
            StmtKind::Goto(name) => self.line(format!("goto {};", self.names.legal(name))),
            StmtKind::Return(value) => self.leave(value.as_ref().map(|value| self.expr(value))),
            StmtKind::Print(output) => self.print(output, stmt.span),
            StmtKind::Stop { code, error } => self.stop(code.as_ref(), *error, stmt.span),
            StmtKind::Step(step) => self.step(step),
            StmtKind::Where { .. }
            | StmtKind::Forall { .. }
            | StmtKind::Construct(_)
            | StmtKind::Work(_) => {
                let place = self.place(stmt.span);
                self.out.margin(&format!("#error rex did not lower a statement // {place}"));
            }
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let right = self.expr(value);
        let unread = target.root().filter(|root| !self.mentioned.get_mut().read.contains(root));
        let left = self.expr(target);
        if let Some(root) = unread {
            self.mentioned.get_mut().read.remove(&root);
        }
        match &target.ty {
            Type::Character { .. } => self.line(call("rex::assign", [left, right]) + ";"),
            _ if untraced(&left).len() > LONG_TARGET => {
                self.line(format!("{left} ={SOFT}{right};"))
            }
            _ => self.line(format!("{left} = {right};")),
        }
    }

    fn point_to(&mut self, pointer: &Expr, bounds: &[(Expr, Option<Expr>)], target: Option<&Expr>) {
        let is_null = |target: &&Expr| {
            matches!(target.kind, ExprKind::Intrinsic { intrinsic: Intrinsic::Null, .. })
        };
        let is_view = pointer.ty.rank() > 0 || matches!(pointer.ty, Type::Character { .. });
        let value = match target.filter(|target| !is_null(target)) {
            None => if is_view { "{}" } else { "nullptr" }.into(),
            Some(target) if !is_view => self.address_as(target, &pointer.ty),
            Some(target) if bounds.is_empty() => self.expr(target),
            Some(target) => {
                let reshapes = bounds.iter().any(|(_, upper)| upper.is_some());
                let method = if reshapes { "reshaped" } else { "rebased" };
                let bounds = bounds.iter().map(|(lower, upper)| match upper {
                    Some(upper) => call("rex::bounds", [self.index(lower), self.index(upper)]),
                    None => self.index(lower),
                });
                call(&format!("{}.{method}", self.object(target)), bounds)
            }
        };
        match pointer.kind {
            ExprKind::Member { .. } if is_view => {
                self.line(format!("{}.point_to({value});", self.holder(pointer)));
            }
            _ => self.line(format!("{} ={SOFT}{value};", self.holder(pointer))),
        }
    }

    fn branch(&mut self, condition: &Expr, then: &[Stmt], mut otherwise: &[Stmt]) {
        self.open(format!("if ({})", self.expr(condition)));
        self.braced(then);
        while let [Stmt { kind: StmtKind::If { condition, then, otherwise: rest }, .. }] = otherwise
        {
            self.out.reopen(&format!("else if ({})", self.expr(condition)));
            self.braced(then);
            otherwise = rest;
        }
        if !otherwise.is_empty() {
            self.out.reopen("else");
            self.braced(otherwise);
        }
        self.close();
    }

    fn select(&mut self, selector: &Expr, cases: &[Case]) {
        let single = |range: &(Option<Expr>, Option<Expr>)| {
            let (low, high) = (range.0.as_ref()?.as_integer()?, range.1.as_ref()?.as_integer()?);
            (low == high).then_some(low)
        };
        let labels = |case: &Case| case.ranges.iter().map(single).collect::<Option<Vec<_>>>();
        let labels: Option<Vec<_>> = cases.iter().map(labels).collect();
        // A `break` in a `switch` would leave that, and not the loop.
        let Some(labels) = labels.filter(|_| !cases.iter().any(|case| breaks(&case.body))) else {
            return self.select_by_tests(selector, cases);
        };
        self.open(format!("switch ({})", self.expr(selector)));
        for (case, values) in cases.iter().zip(labels) {
            let label = |value: &i128| format!("case {}:", self.integer(*value, &Type::INT).text);
            let labels: Vec<_> = values.iter().map(label).collect();
            self.open(if labels.is_empty() {
                "default:".into()
            } else {
                labels.join(&SOFT.to_string())
            });
            self.braced(&case.body);
            self.line("break;");
            self.close();
        }
        self.close();
    }

    fn select_by_tests(&mut self, selector: &Expr, cases: &[Case]) {
        let (subject, mut setup) = match selector.as_variable() {
            Some(_) => (self.operand(selector), String::new()),
            None => {
                let name = self.names.unused("selector".into());
                let setup = format!("const auto &{name} = {};{SOFT}", self.expr(selector));
                (name, setup)
            }
        };
        let (default, tested): (Vec<_>, Vec<_>) =
            cases.iter().partition(|case| case.ranges.is_empty());
        for (at, case) in tested.iter().enumerate() {
            let tests =
                case.ranges.iter().map(|range| self.in_range(&subject, &selector.ty, range));
            let test = tests.reduce(|left, right| Code::infix(left, "||", right, Precedence::Or));
            let test = test.map(|test| test.at(Precedence::Conditional)).unwrap_or_default();
            let heading = format!("if ({})", group(&(std::mem::take(&mut setup) + &test)));
            if at == 0 {
                self.open(heading);
            } else {
                self.out.reopen(&format!("else {heading}"));
            }
            self.braced(&case.body);
        }
        if let Some(case) = default.first() {
            if tested.is_empty() {
                self.open("");
            } else {
                self.out.reopen("else");
            }
            self.braced(&case.body);
        }
        self.close();
    }

    fn in_range(&self, subject: &str, ty: &Type, range: &(Option<Expr>, Option<Expr>)) -> Code {
        let test = |operator: &str, value: &Expr| {
            let (left, right) = match ty {
                Type::Character { .. } => {
                    (call("rex::compare", [subject, &self.expr(value)]), "0".into())
                }
                _ => (subject.to_owned(), self.operand(value)),
            };
            Code::new(format!("{left} {operator} {right}"), Precedence::Comparison)
        };
        match range {
            (Some(low), Some(high)) if low.kind == high.kind => test("==", low),
            (Some(low), Some(high)) => {
                Code::infix(test(">=", low), "&&", test("<=", high), Precedence::And)
            }
            (Some(low), None) => test(">=", low),
            (None, Some(high)) => test("<=", high),
            (None, None) => Code::postfix("true".into()),
        }
    }
}

fn own_variables(stmt: &Stmt, unit: &Unit) -> Vec<SymbolId> {
    match &stmt.kind {
        StmtKind::Loop(nest) if nest.control.declares => vec![nest.control.variable],
        StmtKind::Step(step) => match &step.kind {
            StepKind::Loops(loops) => {
                let variables = loops.nest.iter().map(|control| control.variable);
                variables.filter(|variable| !loops.finals.contains(variable)).collect()
            }
            StepKind::Copies(copies) => {
                let is_fresh = |copy: &&PrivateCopy| {
                    !(copy.first || copy.last)
                        && copy.reduction.is_none()
                        && unit.is_plain_scalar(copy.symbol)
                };
                copies.copies.iter().filter(is_fresh).map(|copy| copy.symbol).collect()
            }
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Whether a `Break` leaves a loop around these statements.
fn breaks(body: &[Stmt]) -> bool {
    body.iter().any(|stmt| match stmt.kind {
        StmtKind::Break => true,
        StmtKind::Loop(_) | StmtKind::While { .. } => false,
        _ => stmt.blocks().iter().any(|block| breaks(block)),
    })
}
