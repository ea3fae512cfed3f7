//! Directives and their clauses. Order and spelling are kept.

use super::{ClauseKind, Keyword, Leaf, Standard, Trait, TraitSet, syntax};
use crate::Span;

#[derive(Clone, Debug, PartialEq)]
pub struct Directive<E> {
    pub span: Span,
    pub position: Position,
    /// One leaf, or those of a combined construct from the outermost in.
    pub leaves: Vec<Leaf>,
    /// What the directive itself has in parentheses, as in `critical(name)` or `flush(a, b)`.
    pub arguments: Arguments<E>,
    pub clauses: Vec<Clause<E>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Plain,
    Begin,
    End,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Clause<E> {
    pub kind: ClauseKind,
    pub span: Span,
    pub arguments: Arguments<E>,
}

/// `(before : main : after)`. The vocabulary says what each clause allows in each place.
///
/// The map type of `map`, the operator of `reduction` and the lower bound of `num_teams` are in
/// `before`. The kind and chunk size of `schedule` are in `main`. The step of `linear` is in `after`.
#[derive(Clone, Debug, PartialEq)]
pub struct Arguments<E> {
    pub before: Vec<Argument<E>>,
    pub main: Vec<Argument<E>>,
    pub after: Vec<Argument<E>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Argument<E> {
    Keyword(Keyword),
    /// A value.
    Expr(E),
    /// A variable, or part of one.
    Item(E),
    /// An identifier that is not a variable, such as the name of a mapper.
    Name(String),
    /// A name in quotes, without them.
    Text(String),
    /// A reduction identifier.
    Operator(Operator),
    /// A directive-name modifier, as in `if(target: ...)`.
    Leaves(Vec<Leaf>),
    /// A type, in its own language.
    Type(String),
    /// A modifier with arguments, such as `mapper(name)` or `step(2)`.
    Call(Keyword, Vec<Argument<E>>),
    /// `label: argument` in a list, such as `num: 8` in `gang`.
    Labelled(Keyword, Box<Argument<E>>),
    /// A variant in a `metadirective`, or a transformation in `apply`.
    Directive(Box<Directive<E>>),
    /// The type and variable of `declare mapper`.
    Declaration(Variable),
    /// A combiner or initializer. It is never resolved with the rest of its directive, because
    /// its variables exist nowhere else.
    Code(syntax::Expr),
    /// One definition in an `iterator` modifier.
    Iterator(Box<IteratorDefinition<E>>),
    /// `set = {selectors}` in a context selector.
    Selectors(TraitSet, Vec<Selector<E>>),
    /// A clause as a property of a trait.
    Clause(Box<Clause<E>>),
    /// `allocator(traits)` in `uses_allocators`.
    AllocatorWithTraits(E, E),
}

/// A variable that a directive declares.
#[derive(Clone, Debug, PartialEq)]
pub struct Variable {
    /// In its own language. Only an iterator may leave it out.
    pub ty: Option<String>,
    pub name: String,
    pub span: Span,
}

/// `type name = begin : end : step`. The range includes `end` only in Fortran.
#[derive(Clone, Debug, PartialEq)]
pub struct IteratorDefinition<E> {
    pub variable: Variable,
    pub begin: E,
    pub end: E,
    pub step: Option<E>,
}

/// `name(score(n): properties)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Selector<E> {
    pub name: Trait,
    pub span: Span,
    pub score: Option<E>,
    /// Names (also for strings), clauses, or one value.
    pub properties: Vec<Argument<E>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    BitAnd,
    BitOr,
    BitXor,
    And,
    Or,
    Equivalent,
    NotEquivalent,
    Min,
    Max,
    /// From `declare reduction`.
    Named(String),
}

impl<E> Default for Arguments<E> {
    fn default() -> Self {
        Self { before: Vec::new(), main: Vec::new(), after: Vec::new() }
    }
}

impl<E> Arguments<E> {
    pub fn iter(&self) -> impl Iterator<Item = &Argument<E>> {
        self.before.iter().chain(&self.main).chain(&self.after)
    }

    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// The list items, including those that `linear` has inside `val`, `ref` or `uval`.
    pub fn items(&self) -> impl Iterator<Item = &E> {
        let listed = self.main.iter().flat_map(|argument| match argument {
            Argument::Call(_, inner) => inner.as_slice(),
            _ => std::slice::from_ref(argument),
        });
        listed.filter_map(|argument| match argument {
            Argument::Item(item) => Some(item),
            _ => None,
        })
    }

    /// The first identifier that is not a variable, such as the name of a `critical` construct.
    pub fn name(&self) -> Option<&str> {
        self.names().next()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.iter().filter_map(|argument| match argument {
            Argument::Name(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The main values that have no label.
    pub fn values(&self) -> impl Iterator<Item = &E> {
        self.main.iter().filter_map(|argument| match argument {
            Argument::Expr(value) => Some(value),
            _ => None,
        })
    }

    /// The value that follows `label:`.
    pub fn labelled(&self, label: Keyword) -> Option<&E> {
        self.iter().find_map(|argument| match argument {
            Argument::Labelled(name, inner) if *name == label => match &**inner {
                Argument::Expr(value) => Some(value),
                _ => None,
            },
            _ => None,
        })
    }

    pub fn operator(&self) -> Option<&Operator> {
        self.iter().find_map(|argument| match argument {
            Argument::Operator(operator) => Some(operator),
            _ => None,
        })
    }

    pub fn code(&self) -> Option<&syntax::Expr> {
        self.iter().find_map(|argument| match argument {
            Argument::Code(code) => Some(code),
            _ => None,
        })
    }

    /// The directives in `when`, `otherwise` or `apply`.
    pub fn directives(&self) -> impl Iterator<Item = &Directive<E>> {
        self.main.iter().filter_map(|argument| match argument {
            Argument::Directive(directive) => Some(&**directive),
            _ => None,
        })
    }
}

impl<E> Clause<E> {
    /// Its list items.
    pub fn items(&self) -> impl Iterator<Item = &E> {
        self.arguments.items()
    }

    /// Its first main value.
    pub fn value(&self) -> Option<&E> {
        self.arguments.values().next()
    }

    pub fn keywords(&self) -> impl Iterator<Item = Keyword> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Keyword(keyword) => Some(*keyword),
            _ => None,
        })
    }

    pub fn has(&self, keyword: Keyword) -> bool {
        self.keywords().any(|each| each == keyword)
    }

    /// The arguments of a modifier such as `mapper(name)`.
    pub fn modifier(&self, keyword: Keyword) -> Option<&[Argument<E>]> {
        self.arguments.iter().find_map(|argument| match argument {
            Argument::Call(name, arguments) if *name == keyword => Some(arguments.as_slice()),
            _ => None,
        })
    }

    /// The value that follows `label:`.
    pub fn labelled(&self, label: Keyword) -> Option<&E> {
        self.arguments.labelled(label)
    }

    /// The definitions in its `iterator` modifier.
    pub fn iterators(&self) -> impl Iterator<Item = &IteratorDefinition<E>> {
        self.modifier(Keyword::Iterator).into_iter().flatten().filter_map(|argument| match argument
        {
            Argument::Iterator(definition) => Some(&**definition),
            _ => None,
        })
    }

    /// The selectors of `when` or `match`, each with its set.
    pub fn selectors(&self) -> impl Iterator<Item = (TraitSet, &Selector<E>)> {
        let sets = self.arguments.iter().filter_map(|argument| match argument {
            Argument::Selectors(set, selectors) => Some((*set, selectors)),
            _ => None,
        });
        sets.flat_map(|(set, selectors)| selectors.iter().map(move |selector| (set, selector)))
    }

    /// Whether a directive-name modifier lets it apply to `leaf`, as it does when there is none.
    pub fn names(&self, leaf: Leaf) -> bool {
        self.arguments.iter().all(|argument| match argument {
            Argument::Leaves(leaves) => leaves.contains(&leaf),
            _ => true,
        })
    }
}

impl<E> Directive<E> {
    pub fn standard(&self) -> Standard {
        self.leaves.first().map_or(Standard::OpenMp, |leaf| leaf.standard())
    }

    pub fn has_leaf(&self, leaf: Leaf) -> bool {
        self.leaves.contains(&leaf)
    }

    pub fn clauses_of(&self, kind: ClauseKind) -> impl Iterator<Item = &Clause<E>> {
        self.clauses.iter().filter(move |clause| clause.kind == kind)
    }

    pub fn clause(&self, kind: ClauseKind) -> Option<&Clause<E>> {
        self.clauses_of(kind).next()
    }

    /// The list items of all clauses of one kind.
    pub fn items(&self, kind: ClauseKind) -> impl Iterator<Item = &E> {
        self.clauses_of(kind).flat_map(Clause::items)
    }
}
