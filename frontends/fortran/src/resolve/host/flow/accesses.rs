//! What the expressions of one statement do to variables.

use rex_ir::Flow;
use rex_ir::host_flow::{Event, Revelation, Step, VariableId};

use super::Model;
use super::implied::Unseen;
use super::variables::Meaning;
use crate::ast::{
    self, Argument, ArgumentValue, DoControl, ExprKind, GenericName, Name, Operator, Triplet,
};
use crate::resolve::names::ScopeId;
use crate::syntax::parse_expression;

/// Makes the step for a variable that a designator names a part of.
pub type Access = fn(VariableId) -> Step;

pub struct Accesses<'m, 'a, 'p> {
    pub model: &'m mut Model<'a, 'p>,
    pub scope: ScopeId,
    /// The variables for which the constructs around the statement have their own.
    hidden: &'m [VariableId],
    pub steps: Vec<Step>,
    /// Its variables may go to a procedure for an operator, an assignment or a binding.
    hides_call: bool,
    /// The most that any of its values may imply.
    pub most: Unseen,
}

impl<'m, 'a, 'p> Accesses<'m, 'a, 'p> {
    pub fn new(model: &'m mut Model<'a, 'p>, scope: ScopeId, hidden: &'m [VariableId]) -> Self {
        Self { model, scope, hidden, steps: Vec::new(), hides_call: false, most: Unseen::None }
    }

    pub fn into_steps(mut self) -> Vec<Step> {
        if self.hides_call {
            for step in &mut self.steps {
                if let Flow::Reads(it) | Flow::Sets(it) | Flow::Event(Event::Writes(it)) = *step {
                    *step = Flow::Hands(it);
                }
            }
        }
        self.steps
    }

    pub fn read(&mut self, expr: &ast::Expr) -> Unseen {
        self.access(expr, Flow::Reads)
    }

    pub fn read_all<'e>(&mut self, exprs: impl IntoIterator<Item = &'e ast::Expr>) -> Unseen {
        exprs.into_iter().map(|expr| self.read(expr)).fold(Unseen::None, Ord::max)
    }

    pub fn bounds(&mut self, control: &DoControl) {
        self.read_all([&control.first, &control.last].into_iter().chain(&control.step));
    }

    pub fn assign(&mut self, target: &ast::Expr, value: &ast::Expr, is_masked: bool) {
        let value = self.read(value);
        let whole = match &target.kind {
            ExprKind::Apply { base, arguments } if arguments.iter().all(is_colon) => base.as_name(),
            _ => target.as_name(),
        };
        let target = match whole.filter(|_| !is_masked) {
            Some(name) => {
                self.set(name);
                self.part(target)
            }
            None => self.access(target, writes),
        };
        self.operate(&GenericName::Assignment, target.max(value));
    }

    pub fn set(&mut self, name: &Name) {
        let meaning = self.model.meaning(self.scope, name);
        self.note(&meaning, if meaning.whole().is_some() { Flow::Sets } else { writes });
        self.note_unseen(name);
    }

    /// `access` is what happens to the expression if it is a variable. Gives what its value implies.
    pub fn access(&mut self, expr: &ast::Expr, access: Access) -> Unseen {
        let unseen = match &expr.kind {
            ExprKind::Apply { base, arguments } => match base.as_name() {
                Some(name) if !self.is_data(name, arguments) => self.function(name, arguments),
                _ => {
                    self.designator(expr, access);
                    self.part(expr)
                }
            },
            ExprKind::Name(_) | ExprKind::Member { .. } | ExprKind::Coindex { .. } => {
                self.designator(expr, access);
                self.part(expr)
            }
            ExprKind::Paren(inner) => self.read(inner),
            ExprKind::Unary { operator, operand } => {
                let operand = self.read(operand);
                self.operate(&GenericName::Operator(operator.clone()), operand)
            }
            ExprKind::Binary { operator, left, right } => {
                let operands = self.read_all([&**left, right]);
                self.operate(&GenericName::Operator(operator.clone()), operands)
            }
            ExprKind::Complex(real, imaginary) => self.read_all([&**real, imaginary]),
            ExprKind::Constructor { ty, items } => {
                self.read_all(ty.iter().flat_map(|ty| ty.parameters()).chain(items))
            }
            ExprKind::ImpliedDo { items, control } => {
                self.bounds(control);
                // In input and output it is the variable itself, and in a constructor it is not.
                let outer = std::mem::take(&mut self.steps);
                self.set(&control.variable);
                let unseen = items.iter().map(|item| self.access(item, access)).max();
                let passes = std::mem::replace(&mut self.steps, outer);
                self.steps.push(Step::perhaps(passes));
                unseen.unwrap_or(Unseen::None)
            }
            _ => Unseen::None,
        };
        self.most = self.most.max(unseen);
        unseen
    }

    pub fn designator(&mut self, expr: &ast::Expr, access: Access) {
        match &expr.kind {
            ExprKind::Name(name) => self.name(name, access),
            ExprKind::Apply { base, arguments } => {
                self.arguments(arguments, Flow::Reads);
                self.designator(base, access);
            }
            ExprKind::Coindex { base, arguments } => {
                self.arguments(arguments, Flow::Reads);
                self.designator(base, access);
                self.hide_call();
            }
            ExprKind::Member { base, .. } => self.designator(base, access),
            _ => drop(self.access(expr, access)),
        }
    }

    fn part(&mut self, designator: &ast::Expr) -> Unseen {
        match self.model.unseen_in_part(self.scope, designator) {
            Some(unseen) => unseen,
            // A name that stands alone is no call.
            None if designator.as_name().is_some() => Unseen::Finalizer,
            None => {
                self.hide_call();
                Unseen::Finalizer
            }
        }
    }

    /// An operator or an assignment, of whose operands this is the most.
    fn operate(&mut self, name: &GenericName, operands: Unseen) -> Unseen {
        let is_defined = matches!(name, GenericName::Operator(Operator::Defined(_)));
        self.hides_call |= is_defined;
        if operands >= Unseen::Bindings {
            self.hide_call();
        } else if is_defined || self.model.has_generics(self.scope) {
            let steps = self.steps.len();
            let found = self.generic(&Name::new(&name.key(), Default::default()), operands);
            // A defined assignment may read its variable.
            self.hides_call |= *name == GenericName::Assignment && self.steps.len() > steps;
            if is_defined && !found {
                self.hide_call();
            }
            return operands.max(if is_defined { Unseen::Generics } else { Unseen::None });
        }
        operands
    }

    /// It may give its variables to any procedure.
    pub fn hide_call(&mut self) {
        self.hides_call = true;
        self.steps.push(Step::unknown_call());
    }

    pub fn name(&mut self, name: &Name, access: Access) {
        let meaning = self.model.meaning(self.scope, name);
        self.note(&meaning, access);
        self.note_unseen(name);
    }

    /// For text that has not been parsed, in which any word may be a variable.
    pub fn words<'w>(&mut self, words: impl IntoIterator<Item = &'w str>) {
        for word in words {
            let name = Name::new(word, Default::default());
            if let Some(entity) = self.model.declared(self.scope, &name) {
                let meaning = self.model.meaning_of(entity);
                self.note(&meaning, Flow::Hands);
            }
            self.note_unseen(&name);
        }
    }

    /// The calls in the text of a clause's expression.
    pub fn functions_in(&mut self, text: &str) {
        if text.contains('(')
            && let Ok(expr) = parse_expression(text, Default::default())
        {
            self.read(&expr);
        }
    }

    pub fn arguments(&mut self, arguments: &[Argument], access: Access) -> Unseen {
        let each = arguments.iter().map(|argument| match &argument.value {
            ArgumentValue::Expr(value) => self.access(value, access),
            ArgumentValue::Range(range) => {
                self.read_all([&range.lower, &range.upper, &range.stride].into_iter().flatten())
            }
            ArgumentValue::Star | ArgumentValue::Label(_) => Unseen::None,
        });
        each.fold(Unseen::None, Ord::max)
    }

    pub fn is_hidden(&self, variable: VariableId) -> bool {
        self.hidden.contains(&variable)
    }

    fn note(&mut self, meaning: &Meaning, access: Access) {
        self.hides_call |= matches!(meaning, Meaning::Procedure);
        for &variable in meaning.variables() {
            if self.model.variables.volatile.contains(&variable) {
                self.steps.push(Event::Reveals(Revelation::Synchronisation).into());
            }
            self.hides_call |= self.model.may_hide_call(self.scope, variable);
            if !self.is_hidden(variable) {
                self.steps.push(access(variable));
            }
        }
    }

    fn note_unseen(&mut self, name: &Name) {
        if self.model.declared(self.scope, name).is_none() {
            self.steps.extend(self.model.unseen_name(self.scope));
        }
    }

    /// Whether parentheses after a name select a part of it.
    fn is_data(&mut self, name: &Name, arguments: &[Argument]) -> bool {
        let is_range = |it: &Argument| matches!(it.value, ArgumentValue::Range(_));
        arguments.iter().any(is_range) || self.model.names.is_data(self.scope, name) == Ok(true)
    }
}

pub fn is_colon(subscript: &Argument) -> bool {
    matches!(&subscript.value, ArgumentValue::Range(range) if **range == Triplet::default())
}

pub fn writes(variable: VariableId) -> Step {
    Event::Writes(variable).into()
}
