//! What may stand between the parentheses of a clause or directive.

use super::{Keyword, TraitSet};

/// `(before : main : after)`, as in [`Arguments`](crate::directives::Arguments).
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Modifiers, each of which may appear once. A directive name may join them in any clause.
    pub before: &'static [Form],
    /// How many of the last forms of `before` must appear.
    pub required: usize,
    pub main: Main,
    pub after: &'static [Form],
    /// Whether `main` may be left empty.
    pub may_be_empty: bool,
    /// Whether blanks may separate the modifiers, as they may in `map` before OpenMP 5.2.
    pub commas_optional: bool,
}

/// Each slice lists alternatives.
#[derive(Clone, Copy, Debug)]
pub enum Main {
    /// One argument, in which commas separate nothing.
    Whole(&'static Form),
    One(&'static [Form]),
    List(&'static [Form]),
    /// One argument, and perhaps a second.
    Pair(&'static [Form], &'static [Form]),
}

#[derive(Clone, Copy, Debug)]
pub enum Form {
    /// One of these.
    Keywords(&'static [Keyword]),
    Call(Keyword, Main),
    /// `label: argument`. That colon separates nothing else.
    Labelled(Keyword, &'static [Form]),
    Value,
    Item(ItemForm),
    Name,
    /// A name in quotes.
    Text,
    Operator,
    DirectiveName,
    Directive,
    Type,
    /// A type and a name.
    Declaration,
    /// An expression or statement on special variables such as `omp_out`.
    Code,
    Iterator,
    Selectors(TraitSet),
    /// `allocator(traits)`.
    AllocatorWithTraits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemForm {
    /// A whole variable, procedure or common block.
    Variable,
    /// Also an element, section or member of a variable.
    Part,
    /// Anything that has an address.
    Locator,
}

impl Shape {
    fn forms(&self) -> impl Iterator<Item = &'static Form> {
        let main = match self.main {
            Main::Whole(form) => std::slice::from_ref(form),
            Main::One(forms) | Main::List(forms) | Main::Pair(forms, _) => forms,
        };
        self.before.iter().chain(main)
    }

    pub fn has_label(&self, word: &str) -> bool {
        self.forms().any(|form| matches!(form, Form::Labelled(label, _) if label.name() == word))
    }

    pub fn lists_items(&self) -> bool {
        matches!(self.main, Main::List([Form::Item(_)]))
    }

    pub(super) const fn new(main: Main) -> Self {
        Self {
            before: &[],
            required: 0,
            main,
            after: &[],
            may_be_empty: false,
            commas_optional: false,
        }
    }

    pub(super) const fn before(self, before: &'static [Form]) -> Self {
        Self { before, ..self }
    }

    pub(super) const fn requiring(self, required: usize) -> Self {
        Self { required, ..self }
    }

    pub(super) const fn after(self, after: &'static [Form]) -> Self {
        Self { after, ..self }
    }

    pub(super) const fn or_empty(self) -> Self {
        Self { may_be_empty: true, ..self }
    }

    pub(super) const fn with_optional_commas(self) -> Self {
        Self { commas_optional: true, ..self }
    }
}

/// Whether there are parentheses, and the shapes that they may hold, the usual one first.
#[derive(Clone, Copy, Debug)]
pub enum Parentheses {
    Never,
    Optional(&'static [Shape]),
    Required(&'static [Shape]),
}

impl Parentheses {
    pub fn shapes(self) -> &'static [Shape] {
        match self {
            Parentheses::Never => &[],
            Parentheses::Optional(shapes) | Parentheses::Required(shapes) => shapes,
        }
    }
}

pub(super) const fn one(forms: &'static [Form]) -> Shape {
    Shape::new(Main::One(forms))
}

pub(super) const fn list(forms: &'static [Form]) -> Shape {
    Shape::new(Main::List(forms))
}

pub(super) const VARIABLE: Form = Form::Item(ItemForm::Variable);
pub(super) const LOCATOR: Form = Form::Item(ItemForm::Locator);

pub(super) const VALUE: Shape = one(&[Form::Value]);
pub(super) const VALUES: Shape = list(&[Form::Value]);
pub(super) const VARIABLES: Shape = list(&[VARIABLE]);
pub(super) const PARTS: Shape = list(&[Form::Item(ItemForm::Part)]);
pub(super) const LOCATORS: Shape = list(&[LOCATOR]);
pub(super) const CODE: Shape = Shape::new(Main::Whole(&Form::Code));
