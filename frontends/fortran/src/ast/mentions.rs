//! The names that statements mention, without resolving them.

use std::collections::BTreeSet;

use rex_ir::directives::syntax;

use crate::ast::{self, ArgumentValue, DoKind, ExprKind, Name, StmtKind};

/// In lower case. Keywords of statements that are only classified are among them.
pub(crate) fn in_block(body: &[ast::Stmt]) -> BTreeSet<String> {
    let mut names = Names::default();
    ast::walk(body, &mut |stmt| names.stmt(&stmt.kind));
    names.found
}

/// Those that may be something else than a function: variables, subroutines and statement functions.
pub(crate) fn other_than_functions(body: &[ast::Stmt]) -> BTreeSet<String> {
    let mut names = Names { skips_functions: true, ..Names::default() };
    ast::walk(body, &mut |stmt| {
        names.stmt(&stmt.kind);
        let own = match &stmt.kind {
            StmtKind::Assign { target: it, .. } | StmtKind::Call { procedure: it, .. } => {
                designated(it)
            }
            StmtKind::Entry { name, dummies } => dummies.iter().chain([name]).collect(),
            _ => Vec::new(),
        };
        names.found.extend(own.into_iter().map(|it| it.key.clone()));
    });
    names.found
}

/// Those of the statement itself, without the blocks inside it.
pub(crate) fn in_statement(kind: &StmtKind) -> BTreeSet<String> {
    let mut names = Names::default();
    names.stmt(kind);
    names.found
}

pub(crate) fn in_exprs<'a>(exprs: impl IntoIterator<Item = &'a ast::Expr>) -> BTreeSet<String> {
    let mut names = Names::default();
    names.exprs(exprs);
    names.found
}

/// The references with parentheses in the statement itself: to functions, elements and sections.
pub(crate) fn applications(kind: &StmtKind) -> Vec<&ast::Expr> {
    let mut names = Names { skips_names: true, ..Names::default() };
    names.stmt(kind);
    names.applications
}

/// The operations in the statement itself whose right operand is `.true.` or `.false.`.
pub(crate) fn against_truth(kind: &StmtKind) -> Vec<&ast::Expr> {
    let mut names = Names { skips_names: true, ..Names::default() };
    names.stmt(kind);
    names.against_truth
}

#[derive(Default)]
struct Names<'a> {
    found: BTreeSet<String>,
    applications: Vec<&'a ast::Expr>,
    against_truth: Vec<&'a ast::Expr>,
    /// Leaves out a name that is followed by what could be a function's arguments.
    skips_functions: bool,
    /// `found` is not wanted.
    skips_names: bool,
}

impl<'a> Names<'a> {
    fn stmt(&mut self, kind: &'a StmtKind) {
        match kind {
            StmtKind::Assign { target, value }
            | StmtKind::PointTo { pointer: target, target: value } => {
                self.exprs([target, value]);
            }
            StmtKind::Call { procedure, arguments } => {
                self.exprs(Some(procedure).filter(|each| each.as_name().is_none()));
                self.arguments(arguments);
            }
            StmtKind::If(branches) | StmtKind::Where(branches) => {
                self.exprs(branches.iter().flat_map(|branch| &branch.condition));
            }
            StmtKind::SelectCase { selector, .. }
            | StmtKind::SelectType { selector, .. }
            | StmtKind::ComputedGoto { selector, .. }
            | StmtKind::ArithmeticIf { value: selector, .. } => self.expr(selector),
            StmtKind::Do(each) => match &each.kind {
                DoKind::Counted(control) => {
                    self.found.insert(control.variable.key.clone());
                    self.control(control);
                }
                DoKind::While(condition) => self.expr(condition),
                DoKind::Concurrent(header) => self.header(header),
                DoKind::Forever => {}
            },
            StmtKind::Stop { code: value, .. } | StmtKind::Return(value) => self.exprs(value),
            StmtKind::Other(other) => self.found.extend(other.names.iter().cloned()),
            StmtKind::Forall { header, .. } => self.header(header),
            StmtKind::Associate { associations, .. } => {
                self.exprs(associations.iter().map(|(_, each)| each))
            }
            StmtKind::Write { control, items } => {
                self.arguments(control);
                self.exprs(items);
            }
            StmtKind::Allocate { arguments, .. }
            | StmtKind::Deallocate(arguments)
            | StmtKind::Nullify(arguments) => {
                self.arguments(arguments);
            }
            StmtKind::Construct(construct) => {
                let items = construct.directive.clauses.iter().flat_map(|clause| clause.items());
                self.found.extend(items.filter_map(root).map(str::to_owned));
            }
            _ => {}
        }
    }

    fn header(&mut self, header: &'a ast::Concurrent) {
        header.controls.iter().for_each(|control| self.control(control));
        self.exprs(&header.mask);
    }

    fn control(&mut self, control: &'a ast::DoControl) {
        self.exprs([&control.first, &control.last].into_iter().chain(&control.step));
    }

    fn arguments(&mut self, arguments: &'a [ast::Argument]) {
        for argument in arguments {
            match &argument.value {
                ArgumentValue::Expr(value) => self.expr(value),
                ArgumentValue::Range(range) => {
                    self.exprs([&range.lower, &range.upper, &range.stride].into_iter().flatten())
                }
                ArgumentValue::Star | ArgumentValue::Label(_) => {}
            }
        }
    }

    fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a ast::Expr>) {
        exprs.into_iter().for_each(|expr| self.expr(expr));
    }

    fn expr(&mut self, expr: &'a ast::Expr) {
        match &expr.kind {
            ExprKind::Name(name) if !self.skips_names => drop(self.found.insert(name.key.clone())),
            ExprKind::Apply { base, arguments } | ExprKind::Coindex { base, arguments } => {
                self.applications.push(expr);
                let may_be_function =
                    base.as_name().is_some() && arguments.iter().all(|it| it.as_expr().is_some());
                if !(may_be_function && self.skips_functions) {
                    self.expr(base);
                }
                self.arguments(arguments);
            }
            ExprKind::Member { base: inner, .. }
            | ExprKind::Paren(inner)
            | ExprKind::Unary { operand: inner, .. } => self.expr(inner),
            ExprKind::Binary { left, right, .. } => {
                let is_truth = matches!(right.kind, ExprKind::Logical { .. });
                self.against_truth.extend(is_truth.then_some(expr));
                self.exprs([&**left, right]);
            }
            ExprKind::Constructor { items, .. } => self.exprs(items),
            ExprKind::ImpliedDo { items, control } => {
                self.found.extend(self.skips_functions.then(|| control.variable.key.clone()));
                self.exprs(items);
                self.control(control);
            }
            _ => {}
        }
    }
}

/// The name of the variable at the root of a list item.
pub(crate) fn root(item: &syntax::Expr) -> Option<&str> {
    match &item.kind {
        syntax::ExprKind::Name(name) => Some(name),
        syntax::ExprKind::Index { base, .. } | syntax::ExprKind::Member { base, .. } => root(base),
        _ => None,
    }
}

/// The parts of a statement that is written like a statement function.
pub(crate) fn function_form(stmt: &ast::Stmt) -> Option<(&Name, Vec<&Name>, &ast::Expr)> {
    let ast::StmtKind::Assign { target, value } = &stmt.kind else { return None };
    let ExprKind::Apply { base, arguments } = &target.kind else { return None };
    let dummies = arguments.iter().map(|argument| argument.as_expr()?.as_name());
    Some((base.as_name()?, dummies.collect::<Option<_>>()?, value))
}

/// The variables of which a designator, or an implied `do` of designators, names parts.
pub(crate) fn designated(expr: &ast::Expr) -> Vec<&Name> {
    match &expr.kind {
        ExprKind::Name(name) => vec![name],
        ExprKind::Apply { base, .. } | ExprKind::Member { base, .. } => designated(base),
        ExprKind::ImpliedDo { items, .. } => items.iter().flat_map(designated).collect(),
        _ => Vec::new(),
    }
}
