//! The operands of `decltype` and its kin, which never run.

use crate::ast::Tokens;
use crate::preprocess::lexer::{Token, closing};

/// The outermost ones of a file, in order.
pub struct Operands(Vec<Tokens>);

impl Operands {
    pub fn of(tokens: &[Token]) -> Self {
        let (mut found, mut at) = (Vec::new(), 0);
        while at < tokens.len() {
            let operand = operand_after(tokens, at);
            at = operand.as_ref().map_or(at + 1, |it| it.end);
            found.extend(operand);
        }
        Self(found)
    }

    pub fn hold(&self, at: usize) -> bool {
        let after = self.0.partition_point(|it| it.start <= at);
        self.0[..after].last().is_some_and(|it| it.contains(&at))
    }
}

pub fn operand_after(tokens: &[Token], keyword: usize) -> Option<Tokens> {
    let inside = |open: usize, bracket| {
        tokens.get(open).filter(|it| it.is(bracket) && !it.synthetic)?;
        Some(open + 1..closing(tokens, open)?)
    };
    let first = || inside(keyword + 1, "(");
    match &*tokens[keyword].text {
        "decltype" | "noexcept" | "typeof" | "__typeof__" => first(),
        // With no call in it, it is only a size.
        "sizeof" => first().filter(|it| tokens[it.clone()].iter().any(|it| it.is("("))),
        "requires" => inside(first().map_or(keyword + 1, |it| it.end + 1), "{"),
        _ => None,
    }
}
