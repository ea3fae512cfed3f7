//! What the lexers hand to the grammars, and what the grammars hand back.

use std::ops::Range;

use rex_ir::directives::syntax::Expr;

/// A range of indices of tokens. The grammars count in these, not in bytes.
pub type Tokens = Range<usize>;

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub bytes: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Stands before the real tokens, and tells the grammar's one entry rule what to read.
    Goal(Goal),
    Name,
    Literal,
    OpenParen,
    /// The `(` of a cast.
    OpenCast,
    CloseParen,
    OpenBracket,
    CloseBracket,
    OpenBrace,
    CloseBrace,
    Comma,
    Colon,
    DoubleColon,
    Question,
    Assign,
    Star,
    Slash,
    /// An operator that may stand before an operand or between two.
    Sign,
    Prefix,
    Infix,
    Increment,
    Member,
    /// Punctuation that has a meaning only deep inside an expression or type.
    Other,
    /// White space or a comment, which [`lex`] leaves out.
    Blank,
    Invalid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Goal {
    Words,
    Colons,
    Commas,
    Expression,
}

/// The answer to a [`Goal`].
pub enum Syntax {
    Words(Vec<Word>),
    Pieces(Vec<Tokens>),
    Expression(Expr),
}

/// A name and what it has in parentheses: a clause, a modifier or a selector.
#[derive(Clone, Debug)]
pub struct Word {
    pub name: usize,
    pub arguments: Option<Tokens>,
}

impl Word {
    pub fn tokens(&self) -> Tokens {
        self.name..self.arguments.as_ref().map_or(self.name, |arguments| arguments.end) + 1
    }
}

impl Kind {
    /// The token that closes this one, if it is a bracket.
    pub fn closer(self) -> Option<Kind> {
        match self {
            Kind::OpenParen | Kind::OpenCast => Some(Kind::CloseParen),
            Kind::OpenBracket => Some(Kind::CloseBracket),
            Kind::OpenBrace => Some(Kind::CloseBrace),
            _ => None,
        }
    }

    pub fn closes(self) -> bool {
        matches!(self, Kind::CloseParen | Kind::CloseBracket | Kind::CloseBrace)
    }
}

/// Runs a lexer whose every lexeme carries its [`Kind`].
pub fn lex<'a, L>(text: &'a str) -> Vec<Token>
where
    L: logos::Logos<'a, Source = str, Extras = ()> + Into<Kind>,
{
    let token = |(lexeme, bytes): (Result<L, _>, _)| Token {
        kind: lexeme.map_or(Kind::Invalid, Into::into),
        bytes,
    };
    L::lexer(text).spanned().map(token).filter(|token| token.kind != Kind::Blank).collect()
}
