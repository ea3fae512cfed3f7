//! The user's own text as the CUDA file has it, in pieces that know where they come from.

use std::fmt;
use std::ops::Range;

use crate::SymbolId;

/// Text that CUDA understands. Lines after the first are indented relative to the first. Two are
/// equal if they read the same.
#[derive(Clone, Debug, Default)]
pub struct Pieces(Vec<Piece>);

/// None is empty.
#[derive(Clone, Debug)]
pub enum Piece {
    /// What rex wrote, and the white space and comments between other pieces.
    Added(String),
    /// Consecutive tokens as the user wrote them. A macro invocation counts as its expansion.
    Tokens(TokenRun, String),
    Part(Meaning, Pieces),
}

/// What some pieces are together. A name or access is a part only where it starts and ends in the
/// text itself, and not inside a macro invocation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// What stands in the place of some tokens. It may hold some of them.
    Replacement(TokenRun),
    /// A variable that is declared outside the text.
    Name(SymbolId),
    /// An element, such as `s->a[i][j]`.
    Access {
        /// An index into [`crate::Fragment::indirect`], if it is only read and a call can be put
        /// around it.
        load: Option<usize>,
    },
    /// One subscript of an access, with its brackets.
    Subscript,
}

/// Some of the tokens that the frontend parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TokenRun {
    pub tokens: Range<usize>,
    /// The frontend's node for the instantiation of a function that the text was made for. `None`
    /// if the text serves all instantiations, or is in no template.
    pub instance: Option<usize>,
}

/// Where a [`Piece::Tokens`] or a [`Meaning::Replacement`] has been printed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub bytes: Range<usize>,
    /// See [`TokenRun`].
    pub tokens: Range<usize>,
    pub instance: Option<usize>,
    /// It is no replacement, and so holds no other origin.
    pub is_verbatim: bool,
}

/// Joins anything that converts to [`Pieces`]. A string is text that rex adds.
#[macro_export]
macro_rules! pieces {
    ($($each:expr),+ $(,)?) => {{
        let mut all = $crate::Pieces::default();
        $(all.push($each);)+
        all
    }};
}

impl Pieces {
    pub fn push(&mut self, more: impl Into<Self>) {
        for piece in more.into().0 {
            match (self.0.last_mut(), piece) {
                (Some(Piece::Added(text)), Piece::Added(next)) => text.push_str(&next),
                (_, piece) => self.0.push(piece),
            }
        }
    }

    /// Adds tokens after some white space, to the last run if they continue it.
    pub fn push_tokens(&mut self, gap: &str, run: TokenRun, text: &str) {
        match self.0.last_mut() {
            Some(Piece::Tokens(last, known))
                if last.tokens.end == run.tokens.start && last.instance == run.instance =>
            {
                last.tokens.end = run.tokens.end;
                known.extend([gap, text]);
            }
            _ => self.push(pieces![gap, Piece::Tokens(run, text.into())]),
        }
    }

    pub fn join(items: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let mut all = Self::default();
        for (index, item) in items.into_iter().enumerate() {
            all.push(pieces![if index > 0 { separator } else { "" }, item]);
        }
        all
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Piece> {
        self.0.iter()
    }

    /// The text of the last piece that holds no others.
    pub fn tail(&self) -> &str {
        match self.0.last() {
            Some(Piece::Added(text) | Piece::Tokens(_, text)) => text,
            Some(Piece::Part(_, inner)) => inner.tail(),
            None => "",
        }
    }

    /// Drops the blanks that rex has added at the end.
    pub fn trim_end(&mut self) {
        while let Some(last) = self.0.last_mut() {
            match last {
                Piece::Added(text) => text.truncate(text.trim_end_matches([' ', '\t']).len()),
                Piece::Part(_, inner) => inner.trim_end(),
                Piece::Tokens(..) => {}
            }
            if self.0.pop_if(|last| last.is_empty()).is_none() {
                break;
            }
        }
    }

    /// Takes an indentation away from the lines that have it.
    pub fn outdent(&mut self, blanks: &str) {
        for piece in &mut self.0 {
            match piece {
                Piece::Added(text) | Piece::Tokens(_, text) => {
                    *text = text.replace(&format!("\n{blanks}"), "\n");
                }
                Piece::Part(_, inner) => inner.outdent(blanks),
            }
        }
    }

    /// Every part at any depth, each before those that it holds.
    pub fn parts(&self) -> Vec<(&Meaning, &Pieces)> {
        let mut found = Vec::new();
        for piece in self.iter() {
            if let Piece::Part(meaning, inner) = piece {
                found.push((meaning, inner));
                found.extend(inner.parts());
            }
        }
        found
    }

    /// For the text of an element: the variable that its subscripts follow.
    pub fn array(&self) -> Option<SymbolId> {
        let is_subscript = |piece: &Piece| match piece {
            Piece::Part(meaning, _) => *meaning == Meaning::Subscript,
            Piece::Added(text) => text.trim().is_empty(),
            Piece::Tokens(..) => false,
        };
        match self.0.split_first()? {
            (Piece::Part(Meaning::Name(symbol), _), rest) => {
                rest.iter().all(is_subscript).then_some(*symbol)
            }
            _ => None,
        }
    }

    /// `s->a` for `s->a[i]`.
    pub fn without_subscripts(&self) -> String {
        let text = |piece: &Piece| match piece {
            Piece::Added(text) | Piece::Tokens(_, text) => text.clone(),
            Piece::Part(Meaning::Subscript, _) => String::new(),
            Piece::Part(_, inner) => inner.without_subscripts(),
        };
        self.iter().map(text).collect()
    }
}

impl Piece {
    fn is_empty(&self) -> bool {
        match self {
            Self::Added(text) | Self::Tokens(_, text) => text.is_empty(),
            Self::Part(_, inner) => inner.is_empty(),
        }
    }
}

impl fmt::Display for Pieces {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.iter().try_for_each(|piece| match piece {
            Piece::Added(text) | Piece::Tokens(_, text) => formatter.write_str(text),
            Piece::Part(_, inner) => inner.fmt(formatter),
        })
    }
}

impl PartialEq for Pieces {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl From<Piece> for Pieces {
    fn from(piece: Piece) -> Self {
        Self(if piece.is_empty() { Vec::new() } else { vec![piece] })
    }
}

impl From<String> for Pieces {
    fn from(text: String) -> Self {
        Piece::Added(text).into()
    }
}

impl From<&str> for Pieces {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<&Pieces> for Pieces {
    fn from(pieces: &Pieces) -> Self {
        pieces.clone()
    }
}
