//! What the expressions of one statement do to variables.

use rex_ir::Flow;
use rex_ir::host_flow::{Event, Step, VariableId};

use super::Model;
use super::variables::Meaning;
use crate::ast::{self, Argument, ArgumentValue, DoControl, ExprKind, Name, Operator, Triplet};
use crate::resolve::names::ScopeId;

/// Makes the step for a variable that a designator names a part of.
pub type Access = fn(VariableId) -> Step;

pub struct Accesses<'m, 'a, 'p> {
    pub model: &'m mut Model<'a, 'p>,
    pub scope: ScopeId,
    /// The variables for which the constructs around the statement have their own.
    hidden: &'m [VariableId],
    pub steps: Vec<Step>,
    /// It may call a procedure for an operator, an assignment or a binding.
    hides_call: bool,
}

impl<'m, 'a, 'p> Accesses<'m, 'a, 'p> {
    pub fn new(model: &'m mut Model<'a, 'p>, scope: ScopeId, hidden: &'m [VariableId]) -> Self {
        Self { model, scope, hidden, steps: Vec::new(), hides_call: false }
    }

    pub fn into_steps(mut self) -> Vec<Step> {
        if self.hides_call {
            for step in &mut self.steps {
                if let Flow::Reads(it) | Flow::Sets(it) | Flow::Event(Event::Writes(it)) = *step {
                    *step = Flow::Hands(it);
                }
            }
            self.steps.push(Step::unknown_call());
        }
        self.steps
    }

    pub fn read(&mut self, expr: &ast::Expr) {
        self.access(expr, Flow::Reads);
    }

    pub fn read_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) {
        exprs.into_iter().for_each(|expr| self.read(expr));
    }

    pub fn bounds(&mut self, control: &DoControl) {
        self.read_all([&control.first, &control.last].into_iter().chain(&control.step));
    }

    pub fn assign(&mut self, target: &ast::Expr) {
        let is_colon = |it: &Argument| matches!(&it.value, ArgumentValue::Range(range) if **range == Triplet::default());
        let whole = match &target.kind {
            ExprKind::Apply { base, arguments } if arguments.iter().all(is_colon) => base.as_name(),
            _ => target.as_name(),
        };
        match whole {
            Some(name) => self.set(name),
            None => self.access(target, writes),
        }
    }

    pub fn set(&mut self, name: &Name) {
        let meaning = self.model.meaning(self.scope, name);
        self.note(&meaning, if meaning.whole().is_some() { Flow::Sets } else { writes });
    }

    /// `access` is what happens to the expression if it is a variable.
    pub fn access(&mut self, expr: &ast::Expr, access: Access) {
        match &expr.kind {
            ExprKind::Name(name) => self.name(name, access),
            ExprKind::Apply { base, arguments } => match base.as_name() {
                Some(name) if !self.is_data(name, arguments) => self.function(name, arguments),
                _ => {
                    self.arguments(arguments, Flow::Reads);
                    self.access(base, access);
                }
            },
            ExprKind::Coindex { base, arguments } => {
                self.arguments(arguments, Flow::Reads);
                self.access(base, access);
                self.hides_call = true;
            }
            ExprKind::Member { base, .. } => self.access(base, access),
            ExprKind::Paren(inner) => self.read(inner),
            ExprKind::Unary { operator, operand } => {
                self.hides_call |= matches!(operator, Operator::Defined(_));
                self.read(operand);
            }
            ExprKind::Binary { operator, left, right } => {
                self.hides_call |= matches!(operator, Operator::Defined(_));
                self.read_all([&**left, right]);
            }
            ExprKind::Complex(real, imaginary) => self.read_all([&**real, imaginary]),
            ExprKind::Constructor { ty, items } => {
                self.read_all(ty.iter().flat_map(|ty| ty.parameters()).chain(items));
            }
            ExprKind::ImpliedDo { items, control } => {
                self.bounds(control);
                // In input and output it is the variable itself, and in a constructor it is not.
                let outer = std::mem::take(&mut self.steps);
                self.set(&control.variable);
                items.iter().for_each(|item| self.access(item, access));
                let passes = std::mem::replace(&mut self.steps, outer);
                self.steps.push(Step::perhaps(passes));
            }
            _ => {}
        }
    }

    pub fn name(&mut self, name: &Name, access: Access) {
        let meaning = self.model.meaning(self.scope, name);
        self.note(&meaning, access);
    }

    /// For text that has not been parsed, in which any word may be a variable.
    pub fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        for word in words {
            let name = Name::new(word, Default::default());
            if let Some(entity) = self.model.declared(self.scope, &name) {
                let meaning = self.model.meaning_of(entity);
                self.note(&meaning, Flow::Hands);
            }
        }
    }

    pub fn arguments(&mut self, arguments: &[Argument], access: Access) {
        for argument in arguments {
            match &argument.value {
                ArgumentValue::Expr(value) => self.access(value, access),
                ArgumentValue::Range(range) => {
                    self.read_all([&range.lower, &range.upper, &range.stride].into_iter().flatten())
                }
                ArgumentValue::Star | ArgumentValue::Label(_) => {}
            }
        }
    }

    pub fn is_hidden(&self, variable: VariableId) -> bool {
        self.hidden.contains(&variable)
    }

    fn note(&mut self, meaning: &Meaning, access: Access) {
        self.hides_call |= matches!(meaning, Meaning::Procedure);
        for &variable in meaning.variables() {
            self.hides_call |= self.model.may_hide_call(self.scope, variable);
            if !self.is_hidden(variable) {
                self.steps.push(access(variable));
            }
        }
    }

    /// Whether parentheses after a name select a part of it.
    fn is_data(&mut self, name: &Name, arguments: &[Argument]) -> bool {
        let is_range = |it: &Argument| matches!(it.value, ArgumentValue::Range(_));
        arguments.iter().any(is_range) || self.model.names.is_data(self.scope, name) == Ok(true)
    }
}

pub fn writes(variable: VariableId) -> Step {
    Event::Writes(variable).into()
}
