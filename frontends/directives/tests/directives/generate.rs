//! Builds directives out of the vocabulary, steered by a list of numbers.

use rex_directives::Dialect;
use rex_ir::Span;
use rex_ir::directives::shape::{Form, ItemForm, Main, Parentheses, Shape};
use rex_ir::directives::syntax::{Expr, ExprKind};
use rex_ir::directives::{
    Argument, Arguments, Clause, ClauseKind, Directive, IteratorDefinition, Keyword, Leaf,
    Operator, Position, Selector, Standard, Trait, TraitSet, Variable, followers,
    is_directive_name,
};

use crate::C;

/// One expression, as C and as Fortran spell it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Term(&'static str, &'static str);

const VARIABLES: &[Term] = &[Term("a", "a"), Term("b_2", "B_2")];
const PARTS: &[Term] = &[
    Term("a", "a"),
    Term("a[i][j+1]", "a(j+1,i)"),
    Term("a[0:n]", "a(1:n)"),
    Term("s->p[:]", "s%p(:)"),
];
const VALUES: &[Term] = &[
    Term("4", "4"),
    Term("n", "N"),
    Term("(n+1)/2*-m", "(n+1)/2*(-m)"),
    Term("n>1&&!done", "n.gt.1.and..not.done"),
    Term("c?1:2", "(merge(1,2,mask=c))"),
];

impl Term {
    pub fn spelling(self, dialect: Dialect) -> &'static str {
        if matches!(dialect, Dialect::Fortran(_)) { self.1 } else { self.0 }
    }

    pub fn of(expr: &Expr, dialect: Dialect) -> Option<Term> {
        let mut all = [VARIABLES, PARTS, VALUES].into_iter().flatten().copied();
        all.find(|term| term.spelling(dialect) == expr.text)
    }
}

pub struct Generator<'a> {
    standard: Standard,
    choices: std::slice::Iter<'a, usize>,
}

impl<'a> Generator<'a> {
    /// Once the choices run out, everything is as short as it can be.
    pub fn new(standard: Standard, choices: &'a [usize]) -> Self {
        Self { standard, choices: choices.iter() }
    }

    fn below(&mut self, limit: usize) -> usize {
        self.choices.next().map_or(0, |choice| choice % limit)
    }

    fn flip(&mut self) -> bool {
        self.below(2) == 1
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// A directive that all the languages have. It is well formed, but need not pass the checks.
    pub fn directive(&mut self) -> Directive<Term> {
        let leaves = self.leaves();
        let arguments = match leaves.as_slice() {
            [leaf] => self.parentheses(leaf.parentheses()),
            _ => Arguments::default(),
        };
        let kinds: Vec<_> = leaves.iter().flat_map(|leaf| leaf.clauses()).copied().collect();
        let count = if kinds.is_empty() { 0 } else { self.below(5) };
        let mut clause = |_| {
            let kind = self.pick(&kinds);
            let arguments = self.parentheses(kind.parentheses(leaves[0]));
            Clause { kind, span: Span::default(), arguments }
        };
        let clauses = (0..count).map(&mut clause).collect();
        Directive { span: Span::default(), position: Position::Plain, leaves, arguments, clauses }
    }

    fn leaves(&mut self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        loop {
            let next: Vec<_> =
                followers(self.standard, &leaves).filter(|leaf| leaf.exists_in(C)).collect();
            if is_directive_name(&leaves) && (next.is_empty() || !self.flip()) {
                return leaves;
            }
            leaves.push(self.pick(&next));
        }
    }

    fn parentheses(&mut self, parentheses: Parentheses) -> Arguments<Term> {
        match parentheses {
            Parentheses::Never => Arguments::default(),
            Parentheses::Optional(_) if !self.flip() => Arguments::default(),
            Parentheses::Optional(shapes) | Parentheses::Required(shapes) => {
                let shape = self.pick(shapes);
                self.arguments(shape)
            }
        }
    }

    fn arguments(&mut self, shape: Shape) -> Arguments<Term> {
        let (optional, required) = shape.before.split_at(shape.before.len() - shape.required);
        let mut before = self.some_of(optional);
        before.extend(required.iter().map(|form| self.form(*form)));
        let is_empty = shape.may_be_empty && !self.flip();
        let main = if is_empty { Vec::new() } else { self.main(shape.main) };
        Arguments { before, main, after: self.some_of(shape.after) }
    }

    fn some_of(&mut self, forms: &[Form]) -> Vec<Argument<Term>> {
        let chosen: Vec<_> = forms.iter().filter(|_| self.flip()).collect();
        chosen.into_iter().map(|form| self.form(*form)).collect()
    }

    fn main(&mut self, main: Main) -> Vec<Argument<Term>> {
        let places = match main {
            Main::Whole(form) => vec![std::slice::from_ref(form)],
            Main::One(forms) => vec![forms],
            Main::List(forms) => vec![forms; 1 + self.below(3)],
            Main::Pair(first, second) => [first, second][..1 + self.below(2)].to_vec(),
        };
        let mut argument = |forms| {
            let form = self.pick(forms);
            self.form(form)
        };
        places.into_iter().map(&mut argument).collect()
    }

    fn form(&mut self, form: Form) -> Argument<Term> {
        match form {
            Form::Keywords(keywords) => {
                let spelled: Vec<_> =
                    keywords.iter().filter(|each| **each != Keyword::Storage).collect();
                Argument::Keyword(*self.pick(&spelled))
            }
            Form::Call(keyword, main) => Argument::Call(keyword, self.main(main)),
            Form::Labelled(Keyword::Queues, forms) => self.form(forms[0]),
            Form::Labelled(label, forms) => {
                let inner = self.pick(forms);
                Argument::Labelled(label, Box::new(self.form(inner)))
            }
            Form::Text => Argument::Text("Id".to_owned()),
            Form::Value => Argument::Expr(self.pick(VALUES)),
            Form::Item(ItemForm::Variable) => Argument::Item(self.pick(VARIABLES)),
            Form::Item(_) => Argument::Item(self.pick(PARTS)),
            Form::Name => Argument::Name("id".to_owned()),
            Form::Operator => {
                let named = Operator::Named("mine".to_owned());
                let operators: Vec<_> = Operator::predefined(C).chain([named]).collect();
                Argument::Operator(self.pick(&operators))
            }
            Form::DirectiveName => Argument::Leaves(self.leaves()),
            Form::Directive => Argument::Directive(Box::new(self.directive())),
            Form::Type => Argument::Type("point".to_owned()),
            Form::Declaration => Argument::Declaration(variable(true)),
            Form::Code => {
                let text = "f(omp_out,omp_in)".to_owned();
                Argument::Code(Expr { kind: ExprKind::Other, span: Span::default(), text })
            }
            Form::Iterator => Argument::Iterator(Box::new(IteratorDefinition {
                variable: variable(self.flip()),
                begin: self.pick(VALUES),
                end: self.pick(VALUES),
                step: self.flip().then(|| self.pick(VALUES)),
            })),
            Form::Selectors(set) => {
                Argument::Selectors(set, (0..=self.below(2)).map(|_| self.selector(set)).collect())
            }
            Form::AllocatorWithTraits => Argument::AllocatorWithTraits(VARIABLES[0], VARIABLES[1]),
        }
    }

    fn selector(&mut self, set: TraitSet) -> Selector<Term> {
        let name = self.pick(&set.traits());
        let properties = match name {
            Trait::Condition | Trait::DeviceNum => vec![Argument::Expr(self.pick(VALUES))],
            Trait::Requires => {
                let kind = self.pick(Leaf::Requires.clauses());
                let arguments = self.parentheses(kind.parentheses(Leaf::Requires));
                vec![Argument::Clause(Box::new(Clause { kind, span: Span::default(), arguments }))]
            }
            Trait::Construct(_) => Vec::new(),
            Trait::Requirement(kind) if kind != ClauseKind::AtomicDefaultMemOrder => Vec::new(),
            _ => vec![Argument::Name(self.pick(&["gpu", "Core-AVX2"]).to_owned())],
        };
        let score = (!properties.is_empty() && self.flip()).then(|| self.pick(VALUES));
        Selector { name, span: Span::default(), score, properties }
    }
}

fn variable(has_type: bool) -> Variable {
    Variable {
        ty: has_type.then(|| "point".to_owned()),
        name: "v".to_owned(),
        span: Span::default(),
    }
}
