//! The tokens of Fortran.

use logos::{Lexer, Logos};

use crate::token::{Kind, Token, lex};

// Callbacks read the long tokens, because an unoptimised logos lexer recurses once per character.
#[derive(Logos)]
enum Lexeme {
    #[regex(r"[ \t\r\n\f]", |_| Kind::Blank)]
    #[token("!", comment)]
    #[regex(r"[a-zA-Z_]", word)]
    #[regex(r"[0-9]", number)]
    #[token(".", dotted)]
    #[token("\"", |lexer| quoted(lexer, '"'))]
    #[token("'", |lexer| quoted(lexer, '\''))]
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

fn comment(lexer: &mut Lexer<Lexeme>) -> Kind {
    lexer.bump(leading(lexer.remainder(), |byte| *byte != b'\n'));
    Kind::Blank
}

fn is_word_part(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$')
}

/// A name, or the radix or kind that begins a literal, as in `z'ff'`.
fn word(lexer: &mut Lexer<Lexeme>) -> Kind {
    lexer.bump(leading(lexer.remainder(), is_word_part));
    if lexer.remainder().starts_with(['"', '\'']) { Kind::Literal } else { Kind::Name }
}

fn quoted(lexer: &mut Lexer<Lexeme>, quote: char) -> Kind {
    let length = lexer.remainder().find(quote).map(|at| at + 1);
    lexer.bump(length.unwrap_or(lexer.remainder().len()));
    if length.is_some() { Kind::Literal } else { Kind::Invalid }
}

/// The length of the `eq.` that follows the first dot of `.eq.`.
fn dotted_word(text: &str) -> Option<usize> {
    let letters = leading(text, u8::is_ascii_alphabetic);
    (letters > 0 && text[letters..].starts_with('.')).then_some(letters + 1)
}

/// The dot in `1.e5` belongs to the number, and the one in `1.eq.n` does not.
fn number(lexer: &mut Lexer<Lexeme>) -> Kind {
    lexer.bump(leading(lexer.remainder(), u8::is_ascii_digit));
    if let Some(rest) = lexer.remainder().strip_prefix('.')
        && dotted_word(rest).is_none()
    {
        lexer.bump(1 + leading(rest, u8::is_ascii_digit));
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
        lexer.bump(leading(rest, is_word_part));
    }
    Kind::Literal
}

/// A fraction, a logical literal, or an operator, which may be unary or binary.
fn dotted(lexer: &mut Lexer<Lexeme>) -> Kind {
    let digits = leading(lexer.remainder(), u8::is_ascii_digit);
    if digits > 0 {
        lexer.bump(digits);
        return exponent_and_kind(lexer);
    }
    let Some(length) = dotted_word(lexer.remainder()) else { return Kind::Invalid };
    lexer.bump(length);
    let is = |word: &str| lexer.slice().eq_ignore_ascii_case(word);
    if is(".true.") || is(".false.") { kind_suffix(lexer) } else { Kind::Sign }
}
