//! Text that remembers where each of its bytes came from.

use std::ops::Range;

use rex_ir::Span;

#[derive(Clone, Debug, Default)]
pub struct Text {
    bytes: Vec<u8>,
    pieces: Vec<Piece>,
}

/// The origin of the bytes from `at` up to the next piece.
#[derive(Clone, Copy, Debug)]
struct Piece {
    at: usize,
    span: Span,
    /// The bytes are those of `span`, one for one. Otherwise each stands for all of it.
    verbatim: bool,
}

impl Piece {
    /// The origin of a range of the text that lies in this piece.
    fn origin(self, range: Range<usize>) -> Span {
        if !self.verbatim {
            return self.span;
        }
        let start = self.span.start as usize;
        Span::new(self.span.file, start + range.start - self.at..start + range.end - self.at)
    }
}

impl Text {
    /// Text that is located byte by byte if `span` has its length, and else as a whole.
    pub fn at(bytes: &[u8], span: Span) -> Self {
        let mut text = Self::default();
        text.push(bytes, span, bytes.len() == span.range().len());
        text
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn clear(&mut self) {
        self.bytes.clear();
        self.pieces.clear();
    }

    pub fn truncate(&mut self, length: usize) {
        self.bytes.truncate(length);
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.at < length));
    }

    /// Adds bytes of a file, which are those of `span`.
    pub fn push_source(&mut self, bytes: &[u8], span: Span) {
        self.push(bytes, span, true);
    }

    /// Adds bytes that stand for `span`, such as the expansion of a macro.
    pub fn push_derived(&mut self, bytes: &[u8], span: Span) {
        self.push(bytes, span, false);
    }

    fn push(&mut self, bytes: &[u8], span: Span, verbatim: bool) {
        if !bytes.is_empty() {
            self.pieces.push(Piece { at: self.bytes.len(), span, verbatim });
            self.bytes.extend_from_slice(bytes);
        }
    }

    /// Copies part of another text, with its origins.
    pub fn append(&mut self, other: &Text, range: Range<usize>) {
        let mut at = range.start;
        let mut index = other.piece_at(at);
        while at < range.end {
            let piece = other.pieces[index];
            index += 1;
            let end = other.pieces.get(index).map_or(range.end, |next| next.at.min(range.end));
            self.push(&other.bytes[at..end], piece.origin(at..end), piece.verbatim);
            at = end;
        }
    }

    fn piece_at(&self, offset: usize) -> usize {
        self.pieces.partition_point(|piece| piece.at <= offset).saturating_sub(1)
    }

    /// Where a range came from. An empty range, or one past the end, gives the nearest byte.
    pub fn span(&self, range: Range<usize>) -> Span {
        let Some(last) = self.bytes.len().checked_sub(1) else { return Span::default() };
        let byte = |at: usize| self.pieces[self.piece_at(at)].origin(at..at + 1);
        let first = range.start.min(last);
        byte(first).to(byte(range.end.saturating_sub(1).clamp(first, last)))
    }

    /// Whether the first byte of a span stands in the text as it does in its file, outside any macro.
    pub fn has_source_at(&self, span: Span) -> bool {
        let has_it = |it: &&Piece| {
            it.span.file == span.file && (it.span.start..it.span.end).contains(&span.start)
        };
        let mut pieces = self.pieces.iter().filter(has_it).peekable();
        pieces.peek().is_some() && pieces.all(|piece| piece.verbatim)
    }

    pub fn whole(&self) -> Span {
        self.span(0..self.bytes.len())
    }
}

pub fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\x0c' | b'\0')
}

/// The first offset from `at` on whose byte fails `test`, or the length.
pub fn skip(bytes: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> usize {
    while at < bytes.len() && test(bytes[at]) {
        at += 1;
    }
    at
}

/// Whether `word` stands at `at`, in any case.
pub fn has_word(bytes: &[u8], at: usize, word: &str) -> bool {
    let found = bytes.get(at..at + word.len());
    found.is_some_and(|found| found.eq_ignore_ascii_case(word.as_bytes()))
}

/// Decodes UTF-8, or else Latin-1.
pub fn decode(bytes: &[u8]) -> String {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.to_owned(),
        Err(_) => bytes.iter().copied().map(char::from).collect(),
    }
}
