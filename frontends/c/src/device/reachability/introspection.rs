//! What device text asks about types at compile time.
//!
//! The device file leaves out what its code does not call. A trait, a constraint or an unevaluated
//! operand can notice that, and would silently answer otherwise than on the host. So its words are
//! noted here, and `adapt::cxx::uncalled` keeps the declarations that they may reach.

use std::collections::BTreeMap;

use super::Reached;
use crate::ast::{DeclId, DeclKind, Tokens};
use crate::device::queries::Tree;
use crate::device::queries::unevaluated::operand_after;
use crate::library;
use crate::preprocess::lexer::{Kind, closing};
use crate::text::Edits;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A name, or the first token of an operator.
    Word(String),
    /// Implicit conversions, and the temporaries that they make.
    Conversion,
    /// Whether some arguments make an object.
    Construction,
    /// What the special members of a class are like.
    Lifetime,
    /// Anything that a trait of the library tells.
    Trait,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Asked {
    pub at: usize,
    /// A missing declaration would change the answer, and cause no error.
    pub silently: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Questions(BTreeMap<Topic, Asked>);

impl Questions {
    /// The most demanding question on any of some topics.
    pub fn about(&self, topics: impl IntoIterator<Item = Topic>) -> Option<Asked> {
        topics.into_iter().filter_map(|it| self.0.get(&it).copied()).max_by_key(|it| it.silently)
    }

    pub fn about_word(&self, word: &str) -> Option<Asked> {
        self.about([Topic::Word(word.into())])
    }

    fn add(&mut self, topic: Topic, asked: Asked) {
        let known = self.0.entry(topic).or_insert(asked);
        if asked.silently && !known.silently {
            *known = asked;
        }
    }
}

/// What a trait of the library, or the built-in one behind it, finds out from declarations.
fn topics_of_trait(word: &str) -> Vec<Topic> {
    use Topic::{Construction, Conversion, Lifetime, Word};
    let word = word.trim_start_matches('_');
    if !library::is_trait(word) {
        return Vec::new();
    }
    let has = |parts: &[&str]| parts.iter().any(|part| word.contains(part));
    let mut topics = vec![Topic::Trait];
    if has(&["convertible", "common_type", "invocable"]) {
        topics.extend([Conversion, Word("(".into())]);
    }
    if has(&["structible", "assignable", "swappable", "trivial", "_pod", "literal_type"])
        || has(&["aggregate", "abstract", "standard_layout"])
    {
        topics.extend([Conversion, Lifetime, Word("=".into()), Word("swap".into())]);
    }
    if has(&["is_constructible", "nothrow_constructible"]) {
        topics.push(Construction);
    }
    topics
}

/// Notes the questions in text that goes to the device.
pub fn note_questions(tree: &Tree, reached: &mut Reached, text: &Tokens, edits: &Edits) {
    let tokens = tree.text.tokens;
    let mut assertion = 0..0;
    for at in text.clone().filter(|&at| tokens[at].kind == Kind::Name) {
        let word = &*tokens[at].text;
        if word == "static_assert" {
            assertion = at..closing(tokens, at + 1).unwrap_or(at);
        }
        let (operand, topics) = (operand_after(tokens, at), topics_of_trait(word));
        let is_heading = word == "requires" || (word == "template" && tree.is(at + 1, "<"));
        if (operand.is_none() && topics.is_empty() && !is_heading) || edits.removes(at) {
            continue;
        }
        let silently = !assertion.contains(&at);
        for topic in topics {
            reached.questions.add(topic, Asked { at, silently });
        }
        match operand {
            Some(operand) => ask_expression(tree, reached, operand, silently),
            None if is_heading => ask_names(tree, reached, at..heading_end(tree, at), silently),
            None => {}
        }
    }
}

/// Where the part of a template ends in which a failed substitution is no error.
fn heading_end(tree: &Tree, start: usize) -> usize {
    let (tokens, mut at) = (tree.text.tokens, start);
    while at < tokens.len() && !tokens[at].is(";") {
        let close = closing(tokens, at).unwrap_or(at);
        let is_operand = [".", ">", ">>", ","].iter().any(|it| tree.is(close + 1, it));
        if tokens[at].is("{") && !is_operand {
            break;
        }
        at = close + 1;
    }
    at
}

/// Notes the members and functions that some tokens may name, but not those they declare.
fn ask_names(tree: &Tree, reached: &mut Reached, tokens: Tokens, silently: bool) {
    let is_any = |at: usize, words: &[&str]| words.iter().any(|it| tree.is(at, it));
    let names: Vec<usize> = tokens
        .filter(|&at| tree.text.tokens[at].kind == Kind::Name)
        .filter(|&at| is_any(at.wrapping_sub(1), &["::", ".", "->"]) || is_any(at + 1, &["(", "<"]))
        .filter(|&at| !declares_function_at(tree, at))
        .collect();
    for at in names {
        let word = Topic::Word(tree.text.tokens[at].text.to_string());
        reached.questions.add(word, Asked { at, silently });
    }
}

fn declares_function_at(tree: &Tree, at: usize) -> bool {
    let ast = tree.ast;
    let is_named = |decl: DeclId| tree.is(at, ast[decl].name.split('<').next().unwrap_or(""));
    let innermost = ast.path_to(at).pop();
    !tree.is_unevaluated(at)
        && innermost.is_some_and(|node| {
            ast.declares(node).is_some_and(DeclKind::is_function)
                && ast[node].decl.is_some_and(is_named)
        })
}

/// Notes what an expression may call, when no instantiation of it can be seen.
pub fn ask_expression(tree: &Tree, reached: &mut Reached, tokens: Tokens, silently: bool) {
    ask_names(tree, reached, tokens.clone(), silently);
    for at in tokens {
        let (token, asked) = (&tree.text.tokens[at], Asked { at, silently });
        if token.kind == Kind::Punctuation && !token.is("::") && !token.is(".") {
            reached.questions.add(Topic::Word(token.text.to_string()), asked);
            reached.questions.add(Topic::Conversion, asked);
        }
        if constructs_at(tree, at) {
            reached.questions.add(Topic::Construction, asked);
        }
    }
}

/// Whether a token starts `T(x)`, `T{x}` or a cast, which may use an explicit constructor.
fn constructs_at(tree: &Tree, at: usize) -> bool {
    let has_arguments = closing(tree.text.tokens, at + 1).is_some_and(|close| close > at + 2);
    let is_type = |kind: DeclKind| {
        kind.is_class() || matches!(kind, DeclKind::TypeParameter | DeclKind::Typedef)
    };
    let names_type = || tree.ast.decls.iter().any(|it| is_type(it.kind) && tree.is(at, &it.name));
    tree.is(at, "static_cast") || (has_arguments && names_type())
}
