//! What device text asks about types at compile time.
//!
//! The device file leaves out what its code does not call. A trait, a constraint or an unevaluated
//! operand can notice that. So its words are noted here, and `adapt::cxx::uncalled` keeps the
//! declarations that they may reach. An answer that differs all the same is found by `validate`.

use std::collections::BTreeSet;

use super::Reached;
use crate::ast::{DeclId, DeclKind, Tokens};
use crate::device::queries::Tree;
use crate::library;
use crate::preprocess::lexer::{Kind, closing};
use crate::text::Edits;
use crate::unevaluated::operand_after;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A name, or the first token of an operator.
    Word(String),
    /// Constructors, destructors and conversion functions.
    Conversion,
    /// A trait of the library or the compiler, which may also notice a virtual function.
    Trait,
}

pub type Topics = BTreeSet<Topic>;

/// Notes the questions in text that goes to the device.
pub fn note_questions(tree: &Tree, reached: &mut Reached, text: &Tokens, edits: &Edits) {
    let tokens = tree.text.tokens;
    for at in text.clone().filter(|&at| tokens[at].kind == Kind::Name) {
        let (word, operand) = (&*tokens[at].text, operand_after(tokens, at));
        let is_trait = word
            .strip_prefix("__")
            .map_or(tree.is(at + 1, "<") && library::is_trait(word), library::is_trait);
        let is_heading = word == "requires" || (word == "template" && tree.is(at + 1, "<"));
        if (operand.is_none() && !is_trait && !is_heading) || edits.removes(at) {
            continue;
        }
        if is_trait {
            reached.topics.extend([Topic::Trait, Topic::Conversion]);
            reached.topics.extend(["(", "=", "swap"].map(|word| Topic::Word(word.into())));
        }
        match operand {
            Some(operand) => ask_expression(tree, reached, operand),
            None if is_heading => ask_names(tree, reached, at..heading_end(tree, at)),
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
fn ask_names(tree: &Tree, reached: &mut Reached, tokens: Tokens) {
    let is_any = |at: usize, words: &[&str]| words.iter().any(|it| tree.is(at, it));
    let names = tokens
        .filter(|&at| tree.text.tokens[at].kind == Kind::Name)
        .filter(|&at| is_any(at.wrapping_sub(1), &["::", ".", "->"]) || is_any(at + 1, &["(", "<"]))
        .filter(|&at| !declares_function_at(tree, at));
    reached.topics.extend(names.map(|at| Topic::Word(tree.text.tokens[at].text.to_string())));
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
pub fn ask_expression(tree: &Tree, reached: &mut Reached, tokens: Tokens) {
    ask_names(tree, reached, tokens.clone());
    for token in &tree.text.tokens[tokens] {
        if token.kind == Kind::Punctuation && !token.is("::") && !token.is(".") {
            reached.topics.extend([Topic::Word(token.text.to_string()), Topic::Conversion]);
        }
    }
}
