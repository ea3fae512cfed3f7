//! Explicit instantiations of function templates, which libclang has no cursor for.
//!
//! A probe after each one befriends the same function, and so leads to its definition:
//!
//! ```cpp
//! template void scale(float *);  struct __rex_instance_9 { friend void scale<>(float *); };
//! ```

use crate::ast::{Ast, NodeId, Tokens};
use crate::preprocess::lexer::{Token, closing, lex_at};

/// Adds a probe if `tokens` end in an explicit instantiation, and says where.
pub fn probe(tokens: &mut Vec<Token>) -> Option<Tokens> {
    let (last, rest) = tokens.split_last().filter(|(last, _)| last.is(";"))?;
    let start =
        rest.iter().rposition(|it| it.is(";") || it.is("{") || it.is("}")).map_or(0, |at| at + 1);
    let words: Vec<Token> = rest[start..].iter().filter(|it| it.is_code()).cloned().collect();
    let [first, declaration @ ..] = &words[..] else { return None };
    if !first.is("template") || declaration.first()?.is("<") {
        return None;
    }
    let close = declaration.iter().rposition(|it| it.is(")"))?;
    let open = (0..close)
        .find(|&at| declaration[at].is("(") && closing(declaration, at) == Some(close))?;
    let is_named = matches!(&declaration[..open], [.., it] if it.text.ends_with('>'))
        || matches!(&declaration[..open], [.., it, _] if it.is("::"));
    let text =
        |tokens: &[Token]| tokens.iter().map(|it| format!(" {}", it.text)).collect::<String>();
    let (number, arguments) = (tokens.len(), if is_named { "" } else { "<>" });
    let probe = format!(
        " struct __rex_instance_{number} {{ friend{}{arguments}{}; }};",
        text(&declaration[..open]),
        text(&declaration[open..])
    );
    let probe = lex_at(probe.as_bytes(), last.span).into_iter();
    tokens.extend(probe.map(|token| Token { synthetic: true, ..token }));
    Some(number..tokens.len())
}

/// Takes the probes out of a tree. One that clang rejects has only failed to find its function.
pub fn forget(ast: &mut Ast, probes: &[Tokens]) {
    let is_probe = |at: usize| probes.iter().any(|probe| probe.contains(&at));
    let Ast { nodes, decls, errors, .. } = ast;
    let is_users = |node: &NodeId| !is_probe(nodes[node.0].tokens.start);
    errors.retain(|error| !error.at.is_some_and(is_probe));
    decls.iter_mut().for_each(|decl| decl.nodes.retain(is_users));
}
