//! Applies edits to a file's bytes, and keeps the compiler on the user's line numbers.

use std::os::unix::ffi::OsStrExt;

use rex_ir::edit::{Disjoint, Text};
use rex_ir::{FileId, Language, Renumbering, SourceFile};

use super::c_string;

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// A file of the user's, as the host compiler reads it.
#[derive(Clone, Copy)]
pub struct Original<'a> {
    pub id: FileId,
    pub file: &'a SourceFile,
    pub language: Language,
    pub renumbering: &'a Renumbering,
}

pub fn apply(original: Original, edits: &Disjoint) -> Vec<u8> {
    let file = original.file;
    let mut output = Output { original, file, bytes: Vec::new(), line_start: 0, line: None };
    let mut done = if file.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    for edit in edits.of(original.id) {
        let range = edit.span.range();
        output.copy(done, range.start);
        done = done.max(range.end);
        match &edit.text {
            Text::Inline(text) => output.inline(range.start, text),
            Text::Lines(lines) => output.lines(range.start, lines),
        }
    }
    output.copy(done, file.text.len());
    output.bytes
}

struct Output<'a> {
    original: Original<'a>,
    file: &'a SourceFile,
    bytes: Vec<u8>,
    /// Where the unfinished line starts in `bytes`.
    line_start: usize,
    /// The number that the compiler gives that line.
    line: Option<u32>,
}

impl Output<'_> {
    fn at_line_start(&self) -> bool {
        self.line_start == self.bytes.len()
    }

    fn write(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.bytes.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.line_start = self.bytes.len();
                self.line = self.line.map(|line| line + 1);
            }
        }
    }

    /// At the start of a line, makes it count as the user's line at `offset`.
    fn mark(&mut self, offset: usize) {
        let Original { id, file, language, renumbering } = self.original;
        let (line, name) = renumbering.at(id, file, offset);
        if self.line != Some(line) {
            let path = file.path.as_os_str().as_bytes();
            self.write(&match (language, name) {
                (Language::Fortran(_), None) => fortran_marker(line, path),
                (Language::Fortran(_), Some(name)) => format!("# {line} {name}\n").into_bytes(),
                (_, None) => format!("#line {line} {}\n", c_string(path)).into_bytes(),
                (_, Some(name)) => format!("#line {line} {name}\n").into_bytes(),
            });
            self.line = Some(line);
        }
    }

    /// Starts a line for the user's text at `offset`, which keeps its column.
    fn resume(&mut self, offset: usize) {
        self.mark(offset);
        let start =
            self.file.line_range(self.file.line_index(offset)).map_or(offset, |line| line.start);
        let before = &self.file.text[start..offset];
        let before = before.strip_prefix(BYTE_ORDER_MARK).unwrap_or(before);
        self.bytes.extend(before.iter().map(|&byte| if byte == b'\t' { byte } else { b' ' }));
    }

    fn copy(&mut self, mut offset: usize, end: usize) {
        let text = self.file.text.get(offset..end).unwrap_or_default();
        for piece in text.split_inclusive(|&byte| byte == b'\n') {
            let is_remainder = offset > 0 && self.file.text[offset - 1] != b'\n';
            if !self.at_line_start() {
                self.write(piece);
            } else if !(is_remainder && piece.trim_ascii().is_empty()) {
                self.resume(offset);
                self.write(piece);
            }
            offset += piece.len();
        }
    }

    fn inline(&mut self, offset: usize, text: &str) {
        if self.at_line_start() {
            self.resume(offset);
        }
        self.write(text.as_bytes());
    }

    fn lines(&mut self, offset: usize, lines: &[String]) {
        if self.bytes[self.line_start..].trim_ascii().is_empty() {
            self.bytes.truncate(self.line_start);
        } else {
            self.write(b"\n");
        }
        if !lines.is_empty() && self.line.is_some() {
            self.mark(offset);
        }
        for line in lines {
            self.write(line.as_bytes());
            self.write(b"\n");
        }
        // New lines may have markers of their own.
        if !lines.is_empty() {
            self.line = self.line.map(|_| 0);
        }
    }
}

/// A Fortran file's own text, under a line marker that names it.
pub fn marked_fortran(file: &SourceFile) -> Vec<u8> {
    let text = file.text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&file.text);
    [&fortran_marker(1, file.path.as_os_str().as_bytes()), text].concat()
}

/// Fortran compilers read this form even when they do not preprocess, and know no octal escapes.
fn fortran_marker(line: u32, path: &[u8]) -> Vec<u8> {
    let escape = |&byte: &u8| match byte {
        b'"' | b'\\' => vec![b'\\', byte],
        ..b' ' => vec![b'?'],
        _ => vec![byte],
    };
    let name = path.iter().flat_map(escape);
    format!("# {line} \"").bytes().chain(name).chain(*b"\"\n").collect()
}

#[cfg(test)]
mod tests {
    use rex_ir::edit::Edit;
    use rex_ir::{SourceForm, Sources, Span};

    use super::*;

    fn file(text: &[u8]) -> SourceFile {
        SourceFile::new("/t/a \"b\".c".into(), "a.c".into(), text.to_vec())
    }

    fn replace(range: std::ops::Range<usize>, lines: &[&str]) -> Edit {
        Edit::replace(Span::new(FileId(0), range), lines.iter().map(|&it| it.into()).collect())
    }

    fn applied(file: SourceFile, language: Language, edits: Vec<Edit>) -> String {
        let (sources, renumbering) = (Sources::default(), &Renumbering::default());
        let id = sources.add(file);
        let original = Original { id, file: &sources.get(id), language, renumbering };
        let bytes = apply(original, &Disjoint::new(edits, &sources).unwrap());
        String::from_utf8_lossy(&bytes).replace(" \"/t/a \\\"b\\\".c\"", "")
    }

    #[test]
    fn the_users_lines_keep_their_numbers() {
        let text = applied(file(b"a\n  OLD\nb\n"), Language::C, vec![replace(4..7, &["x", "y"])]);
        assert_eq!(text, "#line 1\na\nx\ny\n#line 3\nb\n");
    }

    #[test]
    fn the_rest_of_a_split_line_keeps_its_column() {
        let fixed = Language::Fortran(SourceForm::Fixed);
        let text = applied(file(b"      call f"), fixed, vec![replace(6..6, &["x"])]);
        assert_eq!(text, "# 1\nx\n# 1\n      call f");
    }

    #[test]
    fn a_byte_order_mark_does_not_end_up_after_new_text() {
        let text = applied(file(b"\xef\xbb\xbfa\r\n"), Language::C, vec![replace(0..0, &["x"])]);
        assert_eq!(text, "x\n#line 1\na\r\n");
    }

    #[test]
    fn derived_text_is_marked_where_it_leaves_the_users_lines() {
        let derived = file(b"").derive(b"a\nb\nc\n".to_vec(), vec![1, 1, 2]);
        assert_eq!(applied(derived, Language::C, vec![]), "#line 1\na\n#line 1\nb\nc\n");
    }

    #[test]
    fn a_fortran_marker_keeps_accents_as_they_are() {
        let marker = fortran_marker(3, "/caf\u{e9}/\"a\"\n".as_bytes());
        assert_eq!(marker, "# 3 \"/caf\u{e9}/\\\"a\\\"?\"\n".as_bytes());
    }
}
