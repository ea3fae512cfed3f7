//! What a file's tokens tell without parsing, which spares clang the files with no device code.

use std::collections::BTreeSet;

use rex_ir::Span;

use crate::preprocess::Stream;
use crate::preprocess::lexer::{Kind, Token, closing};

#[derive(Default)]
pub struct Outline {
    /// Just inside the opening brace of `main`.
    pub program_start: Option<Span>,
    /// At least the functions and variables that the file defines outside any class or function.
    pub may_define: BTreeSet<String>,
    /// The names that a parenthesis follows inside braces, without those of headers.
    pub calls: BTreeSet<String>,
}

impl Outline {
    pub fn of(stream: &Stream) -> Self {
        let tokens: Vec<Token> = stream
            .tokens
            .iter()
            .filter(|it| !it.text.is_empty() && !it.synthetic)
            .cloned()
            .collect();
        let is = |at: usize, text| tokens.get(at).is_some_and(|token| token.is(text));
        let mut outline = Outline::default();
        let (mut start, mut at) = (0, 0);
        // The names of each namespace that is open.
        let mut scopes: Vec<Vec<&str>> = Vec::new();
        while let Some(token) = tokens.get(at) {
            let head = &tokens[start..at];
            if token.is("{") && !opens_scope(head) {
                let is_main = head.windows(2).any(|pair| pair[0].is("main") && pair[1].is("("));
                if is_main && outline.program_start.is_none() {
                    let brace = token.expansion.map_or(token.span, |id| stream.expansions[id].span);
                    outline.program_start = Some(Span { start: brace.end, ..brace });
                }
                let end = closing(&tokens, at).unwrap_or(tokens.len());
                let calls = tokens[at..end].windows(2).filter(|pair| {
                    pair[0].kind == Kind::Name
                        && pair[1].is("(")
                        && pair[0].span.file == stream.file
                });
                outline.calls.extend(calls.map(|pair| pair[0].text.to_string()));
                at = end;
                start = at + 1;
            } else if token.is("{") || token.is("}") || (token.is(";") && !is_old_style_main(head))
            {
                if token.is("{") {
                    let names = head.iter().skip_while(|it| !it.is("namespace")).skip(1);
                    scopes.push(
                        names.filter(|it| it.kind == Kind::Name).map(|it| &*it.text).collect(),
                    );
                } else if token.is("}") {
                    scopes.pop();
                }
                start = at + 1;
            } else if token.kind == Kind::Name {
                let is_prototype = is(at + 1, "(")
                    && closing(&tokens, at + 1).is_some_and(|close| is(close + 1, ";"));
                if !is_prototype {
                    outline.may_define.insert(token.text.to_string());
                    // Other files know a variable by its whole path.
                    let qualifiers = head.rchunks_exact(2).take_while(|pair| pair[1].is("::"));
                    let qualifiers = Vec::from_iter(qualifiers.map(|pair| &*pair[0].text));
                    let path = scopes.concat().into_iter().chain(qualifiers.into_iter().rev());
                    outline.may_define.insert(Vec::from_iter(path.chain([&*token.text])).join("_"));
                    outline.may_define.extend(crate::library::from_c(&token.text));
                }
            }
            at += 1;
        }
        outline
    }
}

/// A word that the definition of an imported name has: `norm` for `geo::Vector::norm() const`.
pub fn defining_word(name: &str) -> &str {
    let path = name.split(['(', ' ']).next().unwrap_or(name);
    let last = path.rsplit("::").next().unwrap_or(path).trim_start_matches('~');
    last.split(|it: char| it.is_ascii_punctuation() && !"_$".contains(it)).next().unwrap_or(last)
}

/// Follows the braces of a growing list of tokens.
#[derive(Default)]
pub struct Braces {
    /// For each that is open, whether it starts the body of a function.
    open: Vec<bool>,
    /// Where the current declaration or statement starts, and how many tokens have been read.
    start: usize,
    read: usize,
}

impl Braces {
    /// Whether the end of `tokens` is in the body of a function.
    pub fn in_function(&mut self, tokens: &[Token]) -> bool {
        // The heading of a function in the style of K&R ends with a `;`.
        let is_heading = |head: &[Token]| {
            (head.is_empty() || head.iter().any(|it| it.is(")") || it.is("]")))
                && !opens_scope(head)
        };
        for at in std::mem::replace(&mut self.read, tokens.len())..tokens.len() {
            match &*tokens[at].text {
                "{" => self.open.push(is_heading(&tokens[self.start..at])),
                "}" => drop(self.open.pop()),
                ";" => {}
                _ => continue,
            }
            self.start = at + 1;
        }
        self.open.contains(&true)
    }
}

/// Whether a brace after these tokens holds more declarations of the file.
fn opens_scope(head: &[Token]) -> bool {
    head.iter().any(|token| token.is("namespace"))
        || head.last().is_some_and(|last| last.kind == Kind::Quoted)
}

/// `main(argc, argv) int argc`, whose `;` does not end the declaration.
fn is_old_style_main(head: &[Token]) -> bool {
    let open = head.windows(2).position(|pair| pair[0].is("main") && pair[1].is("("));
    let after = open.and_then(|open| head.get(closing(head, open + 1)? + 1));
    after.is_some_and(|next| next.is("int") || next.is("char"))
}
