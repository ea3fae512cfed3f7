//! Macro definitions.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::rc::Rc;

use rex_ir::{FileId, Macro};

use super::lexer::{Kind, Token, join, lex};
use crate::library;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The user's files or command line.
    User,
    /// The host compiler itself.
    Predefined,
    System,
}

#[derive(Debug)]
pub struct Definition {
    pub name: Rc<str>,
    pub origin: Origin,
    /// What follows the name in its `#define`.
    text: String,
    /// Made on demand, since system headers define thousands of macros that nobody uses.
    shape: OnceCell<Shape>,
}

#[derive(Debug)]
pub struct Shape {
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Rc<str>>>,
    pub variadic: bool,
    pub body: Vec<Token>,
}

impl Definition {
    pub fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| {
            let mut body = lex(self.text.as_bytes(), FileId::default());
            let close = body.iter().position(|token| token.is(")"));
            let Some(close) = close.filter(|_| self.text.starts_with('(')) else {
                return Shape { parameters: None, variadic: false, body };
            };
            let list: Vec<Token> = body.drain(..=close).collect();
            let names = list.iter().filter(|token| token.kind == Kind::Name);
            let mut parameters: Vec<Rc<str>> = names.map(|token| token.text.clone()).collect();
            let dots = list.iter().position(|token| token.is("..."));
            if dots.is_some_and(|dots| list[dots - 1].kind != Kind::Name) {
                parameters.push("__VA_ARGS__".into());
            }
            Shape { parameters: Some(parameters), variadic: dots.is_some(), body }
        })
    }

    pub fn to_macro(&self) -> Macro {
        Macro { name: self.name.to_string(), definition: self.text.clone() }
    }

    pub fn same_as(&self, other: &Definition) -> bool {
        self.text == other.text
    }
}

#[derive(Debug, Default)]
pub struct Table {
    definitions: HashMap<Rc<str>, Rc<Definition>>,
    /// For `#pragma push_macro`.
    pushed: HashMap<String, Vec<Option<Rc<Definition>>>>,
}

impl Table {
    pub fn get(&self, name: &str) -> Option<&Rc<Definition>> {
        self.definitions.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.definitions.keys().map(|name| &**name)
    }

    /// Adds a macro from the text after `#define`.
    pub fn define(&mut self, line: &str, origin: Origin) {
        let (name, text) = line.split_at(line.find([' ', '(']).unwrap_or(line.len()));
        let name: Rc<str> = name.into();
        let text = text.to_string();
        let definition = Definition { name: name.clone(), origin, text, shape: OnceCell::new() };
        self.definitions.insert(name, Rc::new(definition));
    }

    pub fn undefine(&mut self, name: &str) {
        self.definitions.remove(name);
    }

    pub fn push(&mut self, name: &str) {
        let current = self.get(name).cloned();
        self.pushed.entry(name.to_string()).or_default().push(current);
    }

    pub fn pop(&mut self, name: &str) {
        match self.pushed.get_mut(name).and_then(Vec::pop) {
            Some(Some(definition)) => drop(self.definitions.insert(name.into(), definition)),
            Some(None) => self.undefine(name),
            None => {}
        }
    }

    /// The lines that give clang a user's macro as it now stands, for system headers to see.
    /// One that mentions itself is held back, or clang would expand it a second time.
    pub fn lines_for_clang(&self, name: &str) -> String {
        match self.get(name) {
            Some(found) if !found.shape().body.iter().any(|token| token.is(name)) => {
                format!("#undef {name}\n#define {name}{}", found.text)
            }
            _ => format!("#undef {name}"),
        }
    }

    /// Whether a macro is left for clang to expand. Each compiler has its own spelling of macros
    /// such as `assert`, so only the system's plain constants are replaced here.
    pub fn is_deferred(&self, definition: &Definition) -> bool {
        definition.origin == Origin::System
            && (library::provides_macro(&definition.name) || !self.is_plain(definition, 0))
    }

    fn is_plain(&self, definition: &Definition, depth: usize) -> bool {
        const KEYWORDS: &[&str] =
            &["char", "short", "int", "long", "signed", "unsigned", "float", "double", "_Complex"];
        let shape = definition.shape();
        let plain = |token: &Token| {
            token.kind != Kind::Name
                || KEYWORDS.contains(&&*token.text)
                || self.get(&token.text).is_some_and(|inner| self.is_plain(inner, depth + 1))
        };
        depth < 8 && shape.parameters.is_none() && shape.body.iter().all(plain)
    }
}

/// The string literal that `#` makes of some tokens.
pub fn stringify(tokens: &[Token]) -> String {
    let mut tokens = tokens.to_vec();
    for token in tokens.iter_mut().filter(|token| token.kind == Kind::Quoted) {
        token.text = escape(&token.text).into();
    }
    format!("\"{}\"", join(&tokens))
}

pub fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

/// The text inside a string literal, as `_Pragma` reads it.
pub fn destringify(literal: &str) -> String {
    let inner = literal.split_once('"').and_then(|(_, rest)| rest.strip_suffix('"'));
    let mut characters = inner.unwrap_or_default().chars().peekable();
    let mut text = String::new();
    while let Some(character) = characters.next() {
        let escaped = characters.next_if(|next| character == '\\' && matches!(next, '\\' | '"'));
        text.push(escaped.unwrap_or(character));
    }
    text
}
