//! Refuses what would overflow clang's stack. It recurses for each operator of an expression, and
//! for each statement inside another, and limits only brackets itself.

use rex_ir::{Code, Diagnostic};

use crate::preprocess::lexer::{Kind, Token};

const MAX_EXPRESSION_TOKENS: usize = 20_000;
const MAX_STATEMENT_NESTING: usize = 4_000;

pub fn check_size(tokens: &[Token]) -> Result<(), Diagnostic> {
    let mut runs = tokens.split(|token| matches!(&*token.text, ";" | "," | "{" | "}"));
    if let Some(run) = runs.find(|run| run.len() > MAX_EXPRESSION_TOKENS) {
        let error = Diagnostic::error(Code::Limit, run[0].span, "this expression is too long");
        return Err(error.help("split it into several statements"));
    }
    too_deep(tokens).map_or(Ok(()), |token| {
        let message = format!("statements nest more than {MAX_STATEMENT_NESTING} deep");
        Err(Diagnostic::error(Code::Limit, token.span, message)
            .help("each `else if` is inside the one before it; split the chain"))
    })
}

fn too_deep(tokens: &[Token]) -> Option<&Token> {
    // The depth at each open bracket.
    let (mut open, mut depth) = (Vec::new(), 0);
    for (at, token) in tokens.iter().enumerate() {
        match &*token.text {
            _ if matches!(token.kind, Kind::Pragma(_)) => depth += 1,
            "if" | "for" | "while" | "do" | "switch" => depth += 1,
            "(" | "{" => open.push(depth),
            ")" | "}" => depth = open.pop().unwrap_or(0),
            _ => {}
        }
        let goes_on = || tokens.get(at + 1).is_some_and(|next| &*next.text == "else");
        if matches!(&*token.text, ";" | "}") && !goes_on() {
            depth = open.last().copied().unwrap_or(0);
        }
        if depth > MAX_STATEMENT_NESTING {
            return Some(token);
        }
    }
    None
}
