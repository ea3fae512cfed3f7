//! Fits what stands between parentheses to a [`Shape`].

use rex_ir::Diagnostic;
use rex_ir::directives::shape::{Form, Main, Shape};
use rex_ir::directives::syntax::Expr;
use rex_ir::directives::{Argument, Arguments, Standard};

use crate::form::describe;
use crate::line::{Line, Parse};
use crate::token::{Kind, Tokens, Word};

/// One way to share out the parts between colons.
struct Layout {
    before: Option<Tokens>,
    main: Tokens,
    after: Option<Tokens>,
}

impl Line<'_> {
    /// Reads `tokens` by the first shape that fits, or gives the error of the first that could.
    pub fn arguments(&self, shapes: &[Shape], tokens: Tokens) -> Parse<Arguments<Expr>> {
        let parts = self.split_at_colons(tokens.clone())?;
        let mut first_error: Option<Diagnostic> = None;
        for shape in shapes {
            for layout in layouts(shape, &self.with_labels(shape, &parts)) {
                match self.fit(shape, layout) {
                    Ok(arguments) => return Ok(arguments),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        let last_colon = parts.last().map_or(tokens.start, |part| part.start) - 1;
        Err(first_error.unwrap_or_else(|| self.unexpected(last_colon)))
    }

    /// Joins the parts that only the colon of a label divides.
    fn with_labels(&self, shape: &Shape, parts: &[Tokens]) -> Vec<Tokens> {
        let mut joined: Vec<Tokens> = Vec::new();
        let mut follows_label = false;
        for part in parts {
            let is_label = !part.is_empty() && shape.has_label(&self.spelling(part.end - 1));
            // In `devnum: queues: 1`, the second word is a value.
            let stands_alone = match part.len() {
                0 | 1 => !follows_label,
                _ => self.kind(part.end - 2) == Some(Kind::Comma),
            };
            match joined.last_mut().filter(|_| follows_label) {
                Some(last) => last.end = part.end,
                None => joined.push(part.clone()),
            }
            follows_label = is_label && stands_alone;
        }
        joined
    }

    fn fit(&self, shape: &Shape, layout: Layout) -> Parse<Arguments<Expr>> {
        let mut used = vec![false; shape.before.len() + 1];
        let before = match layout.before {
            Some(tokens) => {
                let is_named = (self.standard == Standard::OpenMp).then_some(Form::DirectiveName);
                let forms: Vec<_> = shape.before.iter().copied().chain(is_named).collect();
                if forms.is_empty() {
                    return Err(self.unexpected(tokens.end));
                }
                self.modifiers(&forms, self.terms(tokens, shape.commas_optional)?, &mut used)?
            }
            None => Vec::new(),
        };
        let mut required = shape.before.len() - shape.required..shape.before.len();
        if let Some(missing) = required.find(|index| !used[*index]) {
            let what = describe(&shape.before[missing..=missing]);
            return Err(self.error(layout.main, format!("expected {what} and a `:` before this")));
        }
        let is_list = self.standard == Standard::OpenAcc && shape.lists_items();
        let main = if layout.main.is_empty() && (shape.may_be_empty || is_list) {
            Vec::new()
        } else {
            self.main(shape.main, layout.main)?
        };
        let after = match (layout.after, shape.after) {
            (None, _) => Vec::new(),
            (Some(tokens), [Form::Code]) => self.main(Main::Whole(&Form::Code), tokens)?,
            (Some(tokens), forms) => {
                self.modifiers(forms, self.split_at_commas(tokens)?, &mut vec![false; forms.len()])?
            }
        };
        Ok(Arguments { before, main, after })
    }

    fn terms(&self, tokens: Tokens, commas_optional: bool) -> Parse<Vec<Tokens>> {
        let terms = self.split_at_commas(tokens)?;
        if !commas_optional {
            return Ok(terms);
        }
        let split = |term: Tokens| match self.words(term.clone()) {
            Ok(words) if self.whole_directive_name(term.clone()).is_none() => {
                words.iter().map(Word::tokens).collect()
            }
            _ => vec![term],
        };
        Ok(terms.into_iter().flat_map(split).collect())
    }

    /// Gives each term a form of its own, and notes which in `used`. It works backwards because
    /// an identifier that could be anything, such as that of a reduction, comes last.
    fn modifiers(
        &self,
        forms: &[Form],
        terms: Vec<Tokens>,
        used: &mut [bool],
    ) -> Parse<Vec<Argument<Expr>>> {
        let mut modifiers = Vec::new();
        for term in terms.into_iter().rev() {
            modifiers.push(self.modifier(forms, term, used)?);
        }
        modifiers.reverse();
        Ok(modifiers)
    }

    fn modifier(&self, forms: &[Form], term: Tokens, used: &mut [bool]) -> Parse<Argument<Expr>> {
        for (form, used) in forms.iter().zip(used) {
            let is_open_ended = matches!(form, Form::Value | Form::Operator | Form::Name);
            if *used && is_open_ended {
                continue;
            }
            let Some(modifier) = self.form(*form, term.clone())? else { continue };
            if std::mem::replace(used, true) {
                let message = format!("only one {} may be given", one_of(form));
                return Err(self.error(term, message));
            }
            return Ok(modifier);
        }
        let offered = match forms {
            [own @ .., Form::DirectiveName] if !own.is_empty() => own,
            _ => forms,
        };
        Err(self.mismatch(offered, term))
    }

    pub fn main(&self, main: Main, tokens: Tokens) -> Parse<Vec<Argument<Expr>>> {
        let terms = match main {
            Main::Whole(_) => vec![tokens],
            _ => self.split_at_commas(tokens)?,
        };
        let argument = |(index, term): (usize, Tokens)| match (main, index) {
            (Main::Whole(form), _) => self.any_form(std::slice::from_ref(form), term),
            (Main::List(forms), _)
            | (Main::One(forms) | Main::Pair(forms, _), 0)
            | (Main::Pair(_, forms), 1) => self.any_form(forms, term),
            _ => Err(self.error(term.start - 1..term.end, "one argument too many")),
        };
        terms.into_iter().enumerate().map(argument).collect()
    }

    pub fn any_form(&self, forms: &[Form], term: Tokens) -> Parse<Argument<Expr>> {
        let fit = forms.iter().find_map(|form| self.form(*form, term.clone()).transpose());
        fit.unwrap_or_else(|| Err(self.mismatch(forms, term)))
    }
}

fn one_of(form: &Form) -> String {
    let names = describe(std::slice::from_ref(form));
    if matches!(form, Form::Keywords([_, _, ..])) { format!("of {names}") } else { names }
}

fn layouts(shape: &Shape, parts: &[Tokens]) -> Vec<Layout> {
    let layout = |before: Option<&Tokens>, main: &Tokens, after: Option<&Tokens>| Layout {
        before: before.cloned(),
        main: main.clone(),
        after: after.cloned(),
    };
    match (parts, shape.after) {
        ([main], _) => vec![layout(None, main, None)],
        ([before, main], []) => vec![layout(Some(before), main, None)],
        ([first, second], _) => {
            vec![layout(None, first, Some(second)), layout(Some(first), second, None)]
        }
        ([before, main, after], [_, ..]) => vec![layout(Some(before), main, Some(after))],
        _ => Vec::new(),
    }
}
