//! Replaces the expressions of a directive.

use super::{Argument, Arguments, Clause, Directive, IteratorDefinition, Selector};

/// What an expression is to its clause.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    Item,
}

type Resolver<'a, E, T> = &'a mut dyn FnMut(&E, Role) -> Option<T>;

impl<E> Directive<E> {
    /// This directive with every expression replaced, or `None` if one could not be. `f` sees
    /// them all in source order, also after a failure, so that it can report every error.
    pub fn resolve<T>(&self, f: Resolver<E, T>) -> Option<Directive<T>> {
        let arguments = self.arguments.resolve(f);
        let clauses = all(&self.clauses, |clause| clause.resolve(f));
        Some(Directive {
            span: self.span,
            position: self.position,
            leaves: self.leaves.clone(),
            arguments: arguments?,
            clauses: clauses?,
        })
    }
}

impl<E> Clause<E> {
    /// As [`Directive::resolve`].
    pub fn resolve<T>(&self, f: Resolver<E, T>) -> Option<Clause<T>> {
        Some(Clause { kind: self.kind, span: self.span, arguments: self.arguments.resolve(f)? })
    }
}

impl<E> Arguments<E> {
    fn resolve<T>(&self, f: Resolver<E, T>) -> Option<Arguments<T>> {
        let [before, main, after] =
            [&self.before, &self.main, &self.after].map(|part| all(part, |each| each.resolve(f)));
        Some(Arguments { before: before?, main: main?, after: after? })
    }
}

impl<E> Argument<E> {
    fn resolve<T>(&self, f: Resolver<E, T>) -> Option<Argument<T>> {
        Some(match self {
            Argument::Keyword(keyword) => Argument::Keyword(*keyword),
            Argument::Expr(value) => Argument::Expr(f(value, Role::Value)?),
            Argument::Item(item) => Argument::Item(f(item, Role::Item)?),
            Argument::Name(name) => Argument::Name(name.clone()),
            Argument::Text(text) => Argument::Text(text.clone()),
            Argument::Operator(operator) => Argument::Operator(operator.clone()),
            Argument::Leaves(leaves) => Argument::Leaves(leaves.clone()),
            Argument::Type(ty) => Argument::Type(ty.clone()),
            Argument::Call(keyword, inner) => {
                Argument::Call(*keyword, all(inner, |each| each.resolve(f))?)
            }
            Argument::Labelled(label, inner) => {
                Argument::Labelled(*label, Box::new(inner.resolve(f)?))
            }
            Argument::Directive(directive) => Argument::Directive(Box::new(directive.resolve(f)?)),
            Argument::Declaration(variable) => Argument::Declaration(variable.clone()),
            Argument::Code(code) => Argument::Code(code.clone()),
            Argument::Iterator(definition) => Argument::Iterator(Box::new(definition.resolve(f)?)),
            Argument::Selectors(set, selectors) => {
                Argument::Selectors(*set, all(selectors, |each| each.resolve(f))?)
            }
            Argument::Clause(clause) => Argument::Clause(Box::new(clause.resolve(f)?)),
            Argument::AllocatorWithTraits(allocator, traits) => {
                let (allocator, traits) = (f(allocator, Role::Value), f(traits, Role::Value));
                Argument::AllocatorWithTraits(allocator?, traits?)
            }
        })
    }
}

impl<E> IteratorDefinition<E> {
    fn resolve<T>(&self, f: Resolver<E, T>) -> Option<IteratorDefinition<T>> {
        let (begin, end) = (f(&self.begin, Role::Value), f(&self.end, Role::Value));
        let step = optional(&self.step, f)?;
        Some(IteratorDefinition { variable: self.variable.clone(), begin: begin?, end: end?, step })
    }
}

impl<E> Selector<E> {
    fn resolve<T>(&self, f: Resolver<E, T>) -> Option<Selector<T>> {
        let score = optional(&self.score, f);
        let properties = all(&self.properties, |each| each.resolve(f))?;
        Some(Selector { name: self.name, span: self.span, score: score?, properties })
    }
}

fn optional<E, T>(value: &Option<E>, f: Resolver<E, T>) -> Option<Option<T>> {
    match value {
        Some(value) => f(value, Role::Value).map(Some),
        None => Some(None),
    }
}

/// Unlike collecting into an `Option`, this goes on after a `None`.
fn all<A, B>(items: &[A], f: impl FnMut(&A) -> Option<B>) -> Option<Vec<B>> {
    let resolved: Vec<B> = items.iter().filter_map(f).collect();
    (resolved.len() == items.len()).then_some(resolved)
}
