//! The tokens of Fortran.

use logos::{Lexer, Logos};

use crate::token::{Kind, Token, lex};

#[derive(Logos)]
#[logos(skip r"[ \t\r\n\f]+|![^\n]*")]
enum Lexeme {
    #[regex(r"[a-zA-Z_][a-zA-Z0-9_$]*", |_| Kind::Name)]
    #[regex(r"[0-9]+", whole_part)]
    #[regex(r"\.[0-9]+", exponent_and_kind)]
    #[regex(r#"[bBoOzZ]?('[^']*'|"[^"]*")"#, |_| Kind::Literal)]
    #[regex(r"\.[a-zA-Z]+\.", dotted)]
    #[token("(", |_| Kind::OpenParen)]
    #[token(")", |_| Kind::CloseParen)]
    #[token("[", |_| Kind::OpenBracket)]
    #[token("]", |_| Kind::CloseBracket)]
    #[token("{", |_| Kind::OpenBrace)]
    #[token("}", |_| Kind::CloseBrace)]
    #[token(",", |_| Kind::Comma)]
    #[token(":", |_| Kind::Colon)]
    #[token("::", |_| Kind::DoubleColon)]
    #[token("=", |_| Kind::Assign)]
    #[token("/", |_| Kind::Slash)]
    #[token("%", |_| Kind::Member)]
    #[regex(r"[-+]", |_| Kind::Sign)]
    #[regex(r"\*\*?|//|[<>]|[<>=/]=", |_| Kind::Infix)]
    #[regex(r"=>|[;?]", |_| Kind::Other)]
    Token(Kind),
}

impl From<Lexeme> for Kind {
    fn from(Lexeme::Token(kind): Lexeme) -> Kind {
        kind
    }
}

pub fn tokens(text: &str) -> Vec<Token> {
    lex::<Lexeme>(text)
}

/// Fixed-form text without its insignificant blanks, and the original offset of each byte.
pub fn without_blanks(text: &str) -> (String, Vec<usize>) {
    let (mut kept, mut offsets) = (String::new(), Vec::new());
    let mut quote = None;
    for (at, character) in text.char_indices() {
        match (quote, character) {
            (None, ' ' | '\t') => continue,
            (None, '\'' | '"') => quote = Some(character),
            _ if quote == Some(character) => quote = None,
            _ => {}
        }
        kept.push(character);
        offsets.extend(at..at + character.len_utf8());
    }
    (kept, offsets)
}

fn leading(text: &str, accept: impl Fn(&u8) -> bool) -> usize {
    text.bytes().take_while(accept).count()
}

/// The dot in `1.e5` belongs to the number, and the one in `1.eq.n` does not.
fn whole_part(lexer: &mut Lexer<Lexeme>) -> Kind {
    if let Some(rest) = lexer.remainder().strip_prefix('.') {
        let letters = leading(rest, u8::is_ascii_alphabetic);
        if letters == 0 || !rest[letters..].starts_with('.') {
            lexer.bump(1 + leading(rest, u8::is_ascii_digit));
        }
    }
    exponent_and_kind(lexer)
}

fn exponent_and_kind(lexer: &mut Lexer<Lexeme>) -> Kind {
    if let Some(rest) = lexer.remainder().strip_prefix(['e', 'E', 'd', 'D', 'q', 'Q']) {
        let sign = usize::from(rest.starts_with(['+', '-']));
        match leading(&rest[sign..], u8::is_ascii_digit) {
            0 => {}
            digits => lexer.bump(1 + sign + digits),
        }
    }
    kind_suffix(lexer)
}

fn kind_suffix(lexer: &mut Lexer<Lexeme>) -> Kind {
    let rest = lexer.remainder();
    if rest.starts_with('_') {
        lexer.bump(leading(rest, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'));
    }
    Kind::Literal
}

/// A defined operator may be unary or binary.
fn dotted(lexer: &mut Lexer<Lexeme>) -> Kind {
    let is = |word: &str| lexer.slice().eq_ignore_ascii_case(word);
    if is(".true.") || is(".false.") { kind_suffix(lexer) } else { Kind::Sign }
}
