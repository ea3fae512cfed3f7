//! The tokens of C and C++.

use logos::{Lexer, Logos};

use super::names;
use crate::Dialect;
use crate::token::{Kind, Token, lex};

// Callbacks read the long tokens, because an unoptimised logos lexer recurses once per character.
#[derive(Logos)]
enum Lexeme {
    #[regex(r"[ \t\r\n\f\v]|\\\r?\n", |_| Kind::Blank)]
    #[token("//", |lexer| comment(lexer, "\n"))]
    #[token("/*", |lexer| comment(lexer, "*/"))]
    #[regex(r"[a-zA-Z_$]|[^\x00-\x7f]", word)]
    #[regex(r"\.?[0-9]", number)]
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
    #[token("?", |_| Kind::Question)]
    #[token("=", |_| Kind::Assign)]
    #[token("*", |_| Kind::Star)]
    #[regex(r"[-+&]", |_| Kind::Sign)]
    #[regex(r"[!~]", |_| Kind::Prefix)]
    #[regex(r"[/%^|<>]|[-+*/%^&|<>=!]=|<<=?|>>=?|&&|\|\||<=>|\.\*|->\*", |_| Kind::Infix)]
    #[regex(r"\+\+|--", |_| Kind::Increment)]
    #[regex(r"\.|->", |_| Kind::Member)]
    #[token(";", |_| Kind::Other)]
    #[token("...", |_| Kind::Prefix)]
    Token(Kind),
}

impl From<Lexeme> for Kind {
    fn from(Lexeme::Token(kind): Lexeme) -> Kind {
        kind
    }
}

fn comment(lexer: &mut Lexer<Lexeme>, end: &str) -> Kind {
    let rest = lexer.remainder();
    let length = rest.find(end).map(|at| at + end.len());
    lexer.bump(length.unwrap_or(rest.len()));
    if length.is_some() || end == "\n" { Kind::Blank } else { Kind::Invalid }
}

fn is_word_part(character: char) -> bool {
    !character.is_ascii() || character.is_ascii_alphanumeric() || matches!(character, '_' | '$')
}

/// A name, or the encoding prefix of a literal.
fn word(lexer: &mut Lexer<Lexeme>) -> Kind {
    let rest = lexer.remainder();
    lexer.bump(rest.find(|character| !is_word_part(character)).unwrap_or(rest.len()));
    let is_prefix = matches!(lexer.slice(), "L" | "u" | "U" | "u8");
    if is_prefix && lexer.remainder().starts_with(['"', '\'']) { Kind::Literal } else { Kind::Name }
}

/// A preprocessing number.
fn number(lexer: &mut Lexer<Lexeme>) -> Kind {
    loop {
        match lexer.remainder().as_bytes() {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => lexer.bump(2),
            [b'\'', digit, ..] if digit.is_ascii_alphanumeric() => lexer.bump(2),
            [b'.' | b'_', ..] => lexer.bump(1),
            [digit, ..] if digit.is_ascii_alphanumeric() => lexer.bump(1),
            _ => return Kind::Literal,
        }
    }
}

fn quoted(lexer: &mut Lexer<Lexeme>, quote: char) -> Kind {
    let mut characters = lexer.remainder().char_indices();
    while let Some((at, character)) = characters.next() {
        if character == quote {
            lexer.bump(at + 1);
            return Kind::Literal;
        } else if character == '\\' {
            characters.next();
        }
    }
    lexer.bump(lexer.remainder().len());
    Kind::Invalid
}

pub fn tokens(text: &str, dialect: Dialect) -> Vec<Token> {
    let mut tokens = lex::<Lexeme>(text);
    for token in tokens.iter_mut().filter(|token| token.kind == Kind::Name) {
        token.kind = word_kind(&text[token.bytes.clone()], dialect);
    }
    if dialect == Dialect::Cxx {
        tokens = names::join(text, &tokens);
    }
    let mut tokens: Vec<Token> = tokens.into_iter().flat_map(split_colons).collect();
    mark_casts(&mut tokens);
    tokens
}

fn word_kind(word: &str, dialect: Dialect) -> Kind {
    match word {
        "sizeof" | "__extension__" | "__alignof__" | "__real__" | "__imag__" => Kind::Prefix,
        _ if dialect != Dialect::Cxx => Kind::Name,
        "not" | "compl" | "new" | "typename" | "co_await" => Kind::Prefix,
        "and" | "or" | "xor" | "bitor" | "not_eq" => Kind::Infix,
        "bitand" => Kind::Sign,
        _ => Kind::Name,
    }
}

/// A `::` that is not part of a name is two colons, as in `a[0::2]`.
fn split_colons(token: Token) -> impl Iterator<Item = Token> {
    let colon = |start| Token { kind: Kind::Colon, bytes: start..start + 1 };
    let pieces = match token.kind {
        Kind::DoubleColon => [Some(colon(token.bytes.start)), Some(colon(token.bytes.start + 1))],
        _ => [Some(token), None],
    };
    pieces.into_iter().flatten()
}

/// Parentheses between two places where an operand starts can only be a cast, so no type needs to
/// be known. The cast in `(int) -x` is read as a subtraction, which has the same extent.
fn mark_casts(tokens: &mut [Token]) {
    let mut open = Vec::new();
    let mut after_operand = false;
    for at in 0..tokens.len() {
        let kind = tokens[at].kind;
        let mut ends_operand =
            kind.closes() || matches!(kind, Kind::Name | Kind::Literal | Kind::Increment);
        if kind == Kind::OpenParen {
            open.push((!after_operand).then_some(at));
        } else if kind == Kind::CloseParen
            && let Some(Some(start)) = open.pop()
            && let Some(next) = tokens.get(at + 1)
            && matches!(next.kind, Kind::Name | Kind::Literal | Kind::Prefix | Kind::OpenParen)
        {
            tokens[start].kind = Kind::OpenCast;
            ends_operand = false;
        }
        after_operand = ends_operand;
    }
}
