//! Reads one argument in one [`Form`].

use rex_ir::Diagnostic;
use rex_ir::directives::shape::{Form, ItemForm};
use rex_ir::directives::syntax::{Expr, ExprKind};
use rex_ir::directives::{
    Argument, IteratorDefinition, Keyword, Operator, Position, Variable, alternatives, nearest,
};

use crate::Dialect;
use crate::line::{Line, Parse};
use crate::token::{Kind, Tokens};

impl Line<'_> {
    /// `None` if `term` is something else, and an error if it is this and is wrong.
    pub fn form(&self, form: Form, term: Tokens) -> Parse<Option<Argument<Expr>>> {
        if term.is_empty() {
            return Ok(None);
        }
        let name = self.lone_name(&term);
        Ok(match form {
            Form::Keywords(keywords) => {
                let word = self.spelling(term.start);
                let found = keywords.iter().find(|each| term.len() == 1 && each.name() == word);
                found.copied().map(Argument::Keyword)
            }
            Form::Labelled(label, forms) => self.labelled(label, forms, term)?,
            Form::Text => self.quoted(term).map(Argument::Text),
            Form::Call(keyword, main) => match self.call(term) {
                Some((name, inside)) if self.spelling(name) == keyword.name() => {
                    Some(Argument::Call(keyword, self.main(main, inside)?))
                }
                _ => None,
            },
            Form::Value => Some(Argument::Expr(self.value(term)?)),
            Form::Item(form) => self.item(form, term)?.map(Argument::Item),
            Form::Name => name.map(|name| Argument::Name(name.into_owned())),
            Form::Operator => self.operator(term).map(Argument::Operator),
            Form::DirectiveName => self.whole_directive_name(term).map(Argument::Leaves),
            Form::Directive => self.nested_directive(term)?,
            Form::Type => Some(Argument::Type(self.text(term).to_owned())),
            Form::Declaration => {
                self.variable(term).filter(|each| each.ty.is_some()).map(Argument::Declaration)
            }
            Form::Code => Some(Argument::Code(self.opaque(term))),
            Form::Iterator => self.iterator(term)?.map(|each| Argument::Iterator(Box::new(each))),
            Form::Selectors(set) => self.selector_set(set, term)?,
            Form::AllocatorWithTraits => match self.call(term) {
                Some((name, traits)) => {
                    Some(Argument::AllocatorWithTraits(self.name(name), self.value(traits)?))
                }
                None => None,
            },
        })
    }

    fn labelled(
        &self,
        label: Keyword,
        forms: &[Form],
        term: Tokens,
    ) -> Parse<Option<Argument<Expr>>> {
        let has_colon = term.len() > 1 && self.kind(term.start + 1) == Some(Kind::Colon);
        if !has_colon || self.spelling(term.start) != label.name() {
            return Ok(None);
        }
        let inner = self.any_form(forms, term.start + 2..term.end)?;
        Ok(Some(match label {
            Keyword::Queues => inner,
            _ => Argument::Labelled(label, Box::new(inner)),
        }))
    }

    fn quoted(&self, term: Tokens) -> Option<String> {
        let text = self.text(term);
        let name =
            ['"', '\''].into_iter().find_map(|it| text.strip_prefix(it)?.strip_suffix(it))?;
        let is_name = name.chars().all(|it| it.is_alphanumeric() || "_$:".contains(it));
        (is_name && !name.is_empty()).then(|| name.to_owned())
    }

    pub fn value(&self, term: Tokens) -> Parse<Expr> {
        let value = self.expression(term.clone())?;
        match value.kind {
            ExprKind::CommonBlock(_) => Err(self.expected("an expression", term)),
            _ => Ok(value),
        }
    }

    fn item(&self, form: ItemForm, term: Tokens) -> Parse<Option<Expr>> {
        let item = self.expression(term.clone())?;
        let fits = match (&item.kind, form) {
            (ExprKind::Name(_) | ExprKind::CommonBlock(_), _) => true,
            (ExprKind::Member { base, .. }, ItemForm::Variable) => {
                self.dialect == Dialect::Cxx && base.text == "this"
            }
            (ExprKind::Other, ItemForm::Locator) => self.may_be_lvalue(term),
            (ExprKind::Other, _) | (_, ItemForm::Variable) => false,
            (ExprKind::Index { .. } | ExprKind::Member { .. }, _) => true,
        };
        Ok(fits.then_some(item))
    }

    /// Whether an expression with no structure is a shaped array, as in `([n][m])p`, or a C++
    /// call or conditional expression.
    fn may_be_lvalue(&self, term: Tokens) -> bool {
        let is = |at, kind| self.kind(at) == Some(kind);
        let is_shaped = is(term.start, Kind::OpenCast) && is(term.start + 1, Kind::OpenBracket);
        let is_conditional = term.clone().any(|at| is(at, Kind::Question));
        let is_call = is(term.end - 1, Kind::CloseParen);
        is_shaped || self.dialect == Dialect::Cxx && (is_call || is_conditional)
    }

    fn operator(&self, term: Tokens) -> Option<Operator> {
        let at = match term.len() {
            1 => term.start,
            2 if self.dialect == Dialect::Cxx && self.spelling(term.start) == "operator" => {
                term.start + 1
            }
            _ => return None,
        };
        let spelling = self.spelling(at);
        let is_identifier = self.kind(at) == Some(Kind::Name)
            || self.kind(at) == Some(Kind::Sign) && spelling.starts_with('.');
        Operator::predefined(self.dialect)
            .find(|operator| operator.name(self.dialect) == spelling)
            .or_else(|| is_identifier.then(|| Operator::Named(spelling.into_owned())))
    }

    fn nested_directive(&self, term: Tokens) -> Parse<Option<Argument<Expr>>> {
        let name = self.directive_name(term.clone());
        let Some(name) = name.filter(|name| name.position == Position::Plain) else {
            return Ok(None);
        };
        match self.directive(name, term.clone()) {
            Ok(directive) => Ok(Some(Argument::Directive(Box::new(directive)))),
            Err(errors) => {
                Err(errors.into_iter().next().unwrap_or_else(|| self.expected("a directive", term)))
            }
        }
    }

    /// `[type] name` in C and C++, and `[type ::] name` in Fortran.
    fn variable(&self, term: Tokens) -> Option<Variable> {
        let at = term.clone().next_back()?;
        let name = self.lone_name(&(at..term.end))?.into_owned();
        let ty = match term.len() {
            1 => None,
            _ if !self.is_fortran() => Some(term.start..at),
            3.. if self.kind(at - 1) == Some(Kind::DoubleColon) => Some(term.start..at - 1),
            _ => return None,
        };
        let ty = ty.map(|tokens| self.text(tokens).to_owned());
        Some(Variable { ty, name, span: self.span(at..term.end) })
    }

    fn iterator(&self, term: Tokens) -> Parse<Option<IteratorDefinition<Expr>>> {
        let mut depth = 0isize;
        let assign = term.clone().find(|at| {
            let kind = self.kind(*at).unwrap_or(Kind::Invalid);
            depth += isize::from(kind.closer().is_some()) - isize::from(kind.closes());
            depth == 0 && kind == Kind::Assign
        });
        let Some(assign) = assign else { return Ok(None) };
        let Some(variable) = self.variable(term.start..assign) else { return Ok(None) };
        let range = self.split_at_colons(assign + 1..term.end)?;
        let ([begin, end] | [begin, end, _]) = range.as_slice() else { return Ok(None) };
        Ok(Some(IteratorDefinition {
            variable,
            begin: self.value(begin.clone())?,
            end: self.value(end.clone())?,
            step: range.get(2).map(|step| self.value(step.clone())).transpose()?,
        }))
    }

    /// The error for a term that has none of `forms`.
    pub fn mismatch(&self, forms: &[Form], term: Tokens) -> Diagnostic {
        let word = self.spelling(term.start);
        let meant = nearest(&word, forms.iter().flat_map(keywords)).filter(|meant| *meant != word);
        let error = self.expected(&describe(forms), term.clone());
        match meant.filter(|_| !term.is_empty()) {
            Some(meant) => error.help(format!("did you mean `{meant}`?")),
            None => error,
        }
    }
}

fn keywords(form: &Form) -> Vec<&'static str> {
    match form {
        Form::Keywords(keywords) => keywords.iter().map(|keyword| keyword.name()).collect(),
        Form::Call(keyword, _) | Form::Labelled(keyword, _) => vec![keyword.name()],
        Form::Selectors(set) => vec![set.name()],
        _ => Vec::new(),
    }
}

/// What a message calls any of `forms`.
pub fn describe(forms: &[Form]) -> String {
    let other = forms.iter().rev().find_map(|form| match form {
        Form::Keywords(_) | Form::Call(..) | Form::Labelled(..) | Form::Selectors(_) => None,
        Form::Value | Form::Code => Some("an expression"),
        Form::Item(ItemForm::Variable) => Some("the name of a whole variable"),
        Form::Item(_) => Some("a variable or a part of one"),
        Form::Name | Form::Text => Some("a name"),
        Form::Operator => Some("an operator or identifier"),
        Form::DirectiveName => Some("the name of a directive"),
        Form::Directive => Some("a directive"),
        Form::Type => Some("a type"),
        Form::Declaration => Some("a type and a variable"),
        Form::Iterator => Some("`name = begin : end`"),
        Form::AllocatorWithTraits => Some("an allocator"),
    });
    other.map_or_else(|| alternatives(forms.iter().flat_map(keywords)), str::to_owned)
}
