//! The actions of the grammars: they build expressions and list items.

use rex_ir::directives::syntax::{Expr, ExprKind, Subscript};

use crate::line::{Line, Parse};
use crate::token::{Kind, Tokens};

/// The most subscript lists and members that one list item may have in a row.
pub const MAX_DESIGNATOR_PARTS: usize = 24;

impl Line<'_> {
    fn expr(&self, kind: ExprKind, tokens: Tokens) -> Expr {
        Expr { kind, span: self.span(tokens.clone()), text: self.text(tokens).to_owned() }
    }

    pub fn opaque(&self, tokens: Tokens) -> Expr {
        self.expr(ExprKind::Other, tokens)
    }

    pub fn name(&self, at: usize) -> Expr {
        self.expr(ExprKind::Name(self.spelling(at).into_owned()), at..at + 1)
    }

    pub fn common_block(&self, tokens: Tokens) -> Expr {
        self.expr(ExprKind::CommonBlock(self.spelling(tokens.start + 1).into_owned()), tokens)
    }

    pub fn index(&self, base: Expr, subscripts: Vec<Subscript>, tokens: Tokens) -> Parse<Expr> {
        let base = self.base(base, tokens.clone())?;
        Ok(self.expr(ExprKind::Index { base, subscripts }, tokens))
    }

    /// The member's name is the last of `tokens`.
    pub fn member(&self, base: Expr, tokens: Tokens) -> Parse<Expr> {
        let base = self.base(base, tokens.clone())?;
        let name = self.spelling(tokens.end - 1).into_owned();
        Ok(self.expr(ExprKind::Member { base, name }, tokens))
    }

    /// C's unary operators and casts, of which only `*` leaves a list item one.
    pub fn prefixed(&self, prefixes: Tokens, operand: Expr, end: usize) -> Parse<Expr> {
        let is_star = |at: &usize| self.kind(*at) == Some(Kind::Star);
        let stars = prefixes.start..prefixes.start + prefixes.clone().take_while(is_star).count();
        let operand = if stars == prefixes { operand } else { self.opaque(stars.end..end) };
        stars.rev().try_fold(operand, |pointer, star| {
            let zero = Expr { text: "0".to_owned(), ..self.opaque(star..star + 1) };
            self.index(pointer, vec![Subscript::Index(zero)], star..end)
        })
    }

    /// C's parentheses around `inside`, which may be a list item, as in `(*p)[0:n]`, or
    /// something that is no expression at all, as in `sizeof(unsigned int)`.
    pub fn parenthesised(&self, inside: Tokens) -> Expr {
        let kind = self.expression(inside.clone()).map_or(ExprKind::Other, |inner| inner.kind);
        self.expr(kind, inside.start - 1..inside.end + 1)
    }

    fn base(&self, base: Expr, tokens: Tokens) -> Parse<Box<Expr>> {
        let parts = std::iter::successors(Some(&base), |expr| match &expr.kind {
            ExprKind::Index { base, .. } | ExprKind::Member { base, .. } => Some(&**base),
            _ => None,
        });
        if parts.count() > MAX_DESIGNATOR_PARTS {
            let message =
                format!("more than {MAX_DESIGNATOR_PARTS} subscripts and members in a row");
            return Err(self.past_limit(tokens, message));
        }
        Ok(Box::new(base))
    }
}
