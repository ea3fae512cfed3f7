//! The lines of one file.

use std::ops::Range;

use rex_ir::{FileId, Span};

use super::text::{Text, is_blank};

/// Stands where a C comment was. It ends a token, and is dropped once macros are expanded.
pub const SEPARATOR: u8 = 0;

pub struct Lines<'a> {
    file: FileId,
    bytes: &'a [u8],
    at: usize,
    /// The start of a C comment that the file never closes.
    pub open_comment: Option<Span>,
}

impl<'a> Lines<'a> {
    pub fn new(file: FileId, bytes: &'a [u8]) -> Self {
        const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
        let at = if bytes.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { file, bytes, at, open_comment: None }
    }

    /// Where the next line starts.
    pub fn offset(&self) -> usize {
        self.at
    }

    /// The next line, without its line break.
    fn next_range(&mut self) -> Option<Range<usize>> {
        let rest = self.bytes.get(self.at..).filter(|rest| !rest.is_empty())?;
        let length = rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len());
        let start = self.at;
        self.at = (start + length + 1).min(self.bytes.len());
        Some(start..start + length - usize::from(rest[..length].ends_with(b"\r")))
    }

    fn copy(&self, range: Range<usize>, line: &mut Text) {
        line.push_source(&self.bytes[range.clone()], Span::new(self.file, range));
    }

    /// Adds the next line to `line`, if there is one.
    pub fn read(&mut self, line: &mut Text) -> bool {
        self.next_range().map(|range| self.copy(range, line)).is_some()
    }

    /// The same for the preprocessor, which joins lines at a backslash and drops C comments.
    pub fn read_spliced(&mut self, line: &mut Text) -> bool {
        let Some(mut range) = self.next_range() else { return false };
        let mut quote = Quote::default();
        loop {
            let bytes = &self.bytes[range.clone()];
            if let Some(comment) = find_comment(bytes, &mut quote) {
                let start = range.start + comment;
                self.copy(range.start..start, line);
                line.push_derived(&[SEPARATOR], Span::new(self.file, start..start + 2));
                let Some(rest) = self.after_comment(start, range.end) else { return true };
                range = rest;
                continue;
            }
            let last = bytes.iter().rposition(|&byte| !is_blank(byte));
            let Some(backslash) = last.filter(|&last| bytes[last] == b'\\') else {
                self.copy(range, line);
                return true;
            };
            self.copy(range.start..range.start + backslash, line);
            quote.escaped = false;
            let Some(next) = self.next_range() else { return true };
            range = next;
        }
    }

    /// What follows the comment at `start` on the line where it ends.
    fn after_comment(&mut self, start: usize, line_end: usize) -> Option<Range<usize>> {
        let length = self.bytes[start + 2..].windows(2).position(|pair| pair == b"*/");
        let Some(end) = length.map(|length| start + length + 4) else {
            self.open_comment = Some(Span::new(self.file, start..start + 2));
            self.at = self.bytes.len();
            return None;
        };
        if end <= line_end {
            return Some(end..line_end);
        }
        self.at = end;
        self.next_range()
    }
}

fn find_comment(bytes: &[u8], quote: &mut Quote) -> Option<usize> {
    (0..bytes.len()).find(|&at| {
        quote.step(bytes[at]);
        bytes[at] == b'/' && !quote.is_open() && bytes.get(at + 1) == Some(&b'*')
    })
}

/// Follows quotes as a traditional preprocessor does: with C's escapes, and for one line only.
#[derive(Clone, Copy, Default)]
pub struct Quote {
    open: Option<u8>,
    escaped: bool,
}

impl Quote {
    pub fn is_open(self) -> bool {
        self.open.is_some()
    }

    pub fn step(&mut self, byte: u8) {
        if std::mem::take(&mut self.escaped) {
            return;
        }
        match (byte, self.open) {
            (b'\\', _) => self.escaped = true,
            (b'\'' | b'"', None) => self.open = Some(byte),
            (_, Some(open)) if open == byte => self.open = None,
            _ => {}
        }
    }
}
