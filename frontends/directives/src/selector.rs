//! Context selectors, as in `device = {kind(gpu)}`.

use rex_ir::directives::syntax::Expr;
use rex_ir::directives::{
    Argument, ClauseKind, Leaf, Selector, Trait, TraitSet, accepts, alternatives,
};

use crate::line::{Line, Parse};
use crate::token::{Kind, Tokens, Word};

impl Line<'_> {
    pub fn selector_set(&self, set: TraitSet, term: Tokens) -> Parse<Option<Argument<Expr>>> {
        let is = |at: usize, kind| at < term.end && self.kind(at) == Some(kind);
        if self.spelling(term.start) != set.name() || !is(term.start + 1, Kind::Assign) {
            return Ok(None);
        }
        if !is(term.start + 2, Kind::OpenBrace) || !is(term.end - 1, Kind::CloseBrace) {
            return Err(self.expected("traits in braces", term.start + 2..term.end));
        }
        let words = self.words(term.start + 3..term.end - 1)?;
        let selectors = words.iter().map(|word| self.selector(set, word));
        Ok(Some(Argument::Selectors(set, selectors.collect::<Parse<_>>()?)))
    }

    fn selector(&self, set: TraitSet, word: &Word) -> Parse<Selector<Expr>> {
        let (traits, spelling) = (set.traits(), self.spelling(word.name));
        let Some(&name) = traits.iter().find(|each| each.name(self.dialect) == spelling) else {
            let names = alternatives(traits.iter().map(|each| each.name(self.dialect)));
            return Err(self.expected(&names, word.name..word.name + 1));
        };
        let (score, properties) = match word.arguments.clone() {
            Some(tokens) => {
                let (score, rest) = self.score(tokens)?;
                (score, self.properties(name, rest)?)
            }
            None if is_bare(name) => (None, Vec::new()),
            None => {
                let message = format!("`{spelling}` needs arguments in parentheses");
                return Err(self.error(word.tokens(), message));
            }
        };
        Ok(Selector { name, span: self.span(word.tokens()), score, properties })
    }

    /// A leading `score(n):`, and the tokens after it.
    fn score(&self, tokens: Tokens) -> Parse<(Option<Expr>, Tokens)> {
        if let [first, rest] = self.split_at_colons(tokens.clone())?.as_slice()
            && let Some((name, score)) = self.call(first.clone())
            && self.spelling(name) == "score"
        {
            return Ok((Some(self.value(score)?), rest.clone()));
        }
        Ok((None, tokens))
    }

    fn properties(&self, name: Trait, tokens: Tokens) -> Parse<Vec<Argument<Expr>>> {
        match name {
            Trait::Condition | Trait::DeviceNum => Ok(vec![Argument::Expr(self.value(tokens)?)]),
            Trait::Construct(Leaf::Simd) => self.clause_properties(Leaf::DeclareSimd, tokens),
            Trait::Requires => self.clause_properties(Leaf::Requires, tokens),
            _ if is_bare(name) => {
                let message = format!("`{}` has no properties", name.name(self.dialect));
                Err(self.error(tokens, message))
            }
            _ => {
                self.split_at_commas(tokens)?.into_iter().map(|term| self.property(term)).collect()
            }
        }
    }

    fn clause_properties(&self, leaf: Leaf, tokens: Tokens) -> Parse<Vec<Argument<Expr>>> {
        let property = |word: &Word| match self.clause_of(leaf, word)? {
            clause if accepts(leaf, clause.kind) => Ok(Argument::Clause(Box::new(clause))),
            _ => {
                let what = format!("a clause of `{}`", leaf.name(self.dialect));
                Err(self.expected(&what, word.tokens()))
            }
        };
        self.words(tokens)?.iter().map(property).collect()
    }

    /// An identifier, or a string that stands for one.
    fn property(&self, term: Tokens) -> Parse<Argument<Expr>> {
        let text = self.text(term.clone());
        let quoted = ['"', '\''].into_iter().find_map(|quote| {
            text.strip_prefix(quote)?
                .strip_suffix(quote)
                .filter(|inside| !inside.contains(['"', '\\']))
        });
        match (self.lone_name(&term), quoted) {
            (Some(name), _) => Ok(Argument::Name(name.into_owned())),
            (_, Some(name)) if term.len() == 1 => Ok(Argument::Name(name.to_owned())),
            _ => Err(self.expected("a name or a string", term)),
        }
    }
}

/// Whether a trait can stand without properties.
fn is_bare(name: Trait) -> bool {
    match name {
        Trait::Construct(_) => true,
        Trait::Requirement(clause) => clause != ClauseKind::AtomicDefaultMemOrder,
        _ => false,
    }
}
