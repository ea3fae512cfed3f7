//! OpenACC as real codes spell it: with stray commas, and with clauses before or between the words
//! of the directive's name.

use rex_ir::directives::syntax::Expr;
use rex_ir::directives::{self, Directive, Leaf, Position, accepts, followers};
use rex_ir::{Code, Diagnostic};

use crate::Parsed;
use crate::directive::RawClause;
use crate::line::Line;
use crate::token::{Kind, Tokens};

impl Line<'_> {
    pub fn loose_directive(mut self) -> Result<Parsed, Vec<Diagnostic>> {
        self.check_tokens().map_err(|error| vec![error])?;
        self.drop_stray_separators();
        let all = self.all();
        if all.is_empty() {
            return Ok(Parsed::Unknown);
        }
        let plain = match self.directive_name(all.clone()) {
            Some(name) => self.directive(name, all.clone()),
            None => Err(vec![self.unknown_directive()]),
        };
        let mut directive = plain.or_else(|errors| self.scattered(all).ok_or(errors))?;
        directives::settle(&mut directive);
        Ok(Parsed::Directive(directive))
    }

    /// Drops each comma with nothing on one side, and a `;` at the end.
    fn drop_stray_separators(&mut self) {
        let last = self.all().end.saturating_sub(1);
        let has_semicolon = self.text(last..last + 1) == ";";
        let end = if has_semicolon { last } else { self.all().end };
        let is = |at: usize, kind| self.kind(at) == Some(kind);
        let is_stray = |at: usize| {
            let follows_nothing = at == 0 || is(at - 1, Kind::OpenParen) || is(at - 1, Kind::Colon);
            let leads_nowhere =
                at + 1 == end || is(at + 1, Kind::Comma) || is(at + 1, Kind::CloseParen);
            is(at, Kind::Comma) && (follows_nothing || leads_nowhere)
        };
        // Deeper down they are the base language's, as in `a(:, :)`.
        let mut depth = 0usize;
        let kept = (0..end).filter(|at| {
            let kind = self.kind(*at).unwrap_or(Kind::Invalid);
            depth = depth + usize::from(kind.closer().is_some()) - usize::from(kind.closes());
            depth > 1 || !is_stray(*at)
        });
        let kept: Vec<usize> = kept.collect();
        self.keep(&kept);
    }

    fn unknown_directive(&self) -> Diagnostic {
        let (written, span, help) = match self.misspelt_name() {
            Some((written, span, help)) => (written, span, Some(help)),
            None => (self.text(0..1).to_owned(), self.span(0..1), None),
        };
        let message = format!("`{written}` is not an OpenACC directive");
        Diagnostic { help, ..Diagnostic::error(Code::Directive, span, message) }
    }

    /// The directive whose name is among the words, and takes all the others as its clauses.
    fn scattered(&self, tokens: Tokens) -> Option<Directive<Expr>> {
        let leaves = self.standard.leaves();
        let of_names = leaves.iter().flat_map(|leaf| leaf.name(self.dialect).split(' '));
        // A Fortran continuation can join two words.
        let glued = self.clause_names().chain(of_names).filter(|_| self.is_fortran());
        let glued: Vec<&str> = glued.collect();
        let words = self.words(tokens.clone()).ok()?;
        let words: Vec<_> = words.iter().flat_map(|it| self.raw_clauses(it, 0, &glued)).collect();
        let mut names = leaves.iter().flat_map(|&first| {
            let alone = vec![first];
            let longer: Vec<_> =
                followers(self.standard, &alone).map(|next| vec![first, next]).collect();
            longer.into_iter().chain([alone])
        });
        names.find_map(|name| self.named_among(name, words.clone(), tokens.clone()))
    }

    fn named_among(
        &self,
        leaves: Vec<Leaf>,
        mut words: Vec<RawClause>,
        tokens: Tokens,
    ) -> Option<Directive<Expr>> {
        let (mut at, mut own_arguments) = (0, None);
        for word in leaves.iter().flat_map(|leaf| leaf.name(self.dialect).split(' ')) {
            at += words[at..].iter().position(|it| it.name == word)?;
            own_arguments = words.remove(at).arguments.or(own_arguments);
        }
        let directive =
            self.assemble(Position::Plain, leaves, own_arguments, words, tokens).ok()?;
        let is_taken = |kind| directive.leaves.iter().any(|leaf| accepts(*leaf, kind));
        directive.clauses.iter().all(|clause| is_taken(clause.kind)).then_some(directive)
    }
}
