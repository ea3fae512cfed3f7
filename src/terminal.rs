//! Everything that rex says, which all goes to standard error.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::ops::Range;
use std::sync::Arc;

use codespan_reporting::diagnostic::{Diagnostic as Message, Label};
use codespan_reporting::files::{self, Files, SimpleFile};
use codespan_reporting::term::{self, termcolor::Buffer};
use rex_ir::{Diagnostic, FileId, SourceFile, Sources, Span};

use crate::error::Error;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Clone, Copy, Debug)]
pub struct Terminal {
    verbosity: Verbosity,
    colour: bool,
}

impl Terminal {
    pub fn new(verbosity: Verbosity) -> Self {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        let capable = std::io::stderr().is_terminal()
            && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self { verbosity, colour: !is_set("NO_COLOR") && (capable || is_set("CLICOLOR_FORCE")) }
    }

    pub fn note(self, text: &str) {
        self.print(Verbosity::Normal, format!("rex: {text}\n").as_bytes());
    }

    pub fn trace(self, text: &str) {
        self.print(Verbosity::Verbose, format!("+ {text}\n").as_bytes());
    }

    /// Prints in one piece, so that threads do not mix their messages.
    pub fn print(self, from: Verbosity, text: &[u8]) {
        if self.verbosity >= from {
            // There is nowhere to report a failure to write here.
            let _ = std::io::stderr().lock().write_all(text);
        }
    }

    pub fn error(self, error: &Error) {
        let message = Message::error().with_message(error);
        let (file, message) = match error {
            Error::Sources | Error::Shown(_) => return,
            Error::Setup { help, .. } => {
                (SimpleFile::new(String::new(), ""), message.with_notes(notes(help)))
            }
            Error::Config(error) => (
                SimpleFile::new(error.path.display().to_string(), error.text.as_str()),
                message
                    .with_label(Label::primary((), error.range.clone()))
                    .with_notes(notes(&error.help)),
            ),
        };
        self.emit(Verbosity::Quiet, &file, &message);
    }

    pub fn diagnostics(self, sources: &Sources, diagnostics: &[Diagnostic]) {
        let mut files = Texts::default();
        for diagnostic in diagnostics {
            let (from, message) = match diagnostic.is_error() {
                true => (Verbosity::Quiet, Message::error()),
                false => (Verbosity::Normal, Message::warning()),
            };
            let span = diagnostic.span;
            let mut labels = vec![Label::primary(span.file, files.range(sources, span))];
            for (span, text) in &diagnostic.labels {
                let range = files.range(sources, *span);
                labels.push(Label::secondary(span.file, range).with_message(text));
            }
            let message = message
                .with_code(diagnostic.code.name())
                .with_message(&diagnostic.message)
                .with_labels(labels)
                .with_notes(notes(&diagnostic.help));
            self.emit(from, &files, &message);
        }
    }

    fn emit<'a, F: Files<'a>>(self, from: Verbosity, files: &'a F, message: &Message<F::FileId>) {
        let mut buffer = if self.colour { Buffer::ansi() } else { Buffer::no_color() };
        match term::emit_to_write_style(&mut buffer, &term::Config::default(), files, message) {
            Ok(()) => self.print(from, buffer.as_slice()),
            Err(_) => self.print(from, format!("{}\n", message.message).as_bytes()),
        }
    }
}

fn notes(help: &Option<String>) -> Vec<String> {
    help.iter().map(|help| format!("help: {help}")).collect()
}

/// Source files as text, with every byte at its own offset.
#[derive(Default)]
struct Texts(BTreeMap<FileId, (Arc<SourceFile>, String)>);

impl Texts {
    /// Loads the span's file, and widens the span to whole characters.
    fn range(&mut self, sources: &Sources, span: Span) -> Range<usize> {
        let (_, text) = self.0.entry(span.file).or_insert_with(|| {
            let file = sources.get(span.file);
            let text = printable(&file.text);
            (file, text)
        });
        let Range { start, end } = span.range();
        let start = (0..=start.min(text.len())).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
        let end = (end.max(start)..text.len()).find(|&at| text.is_char_boundary(at));
        start..end.unwrap_or(text.len())
    }

    fn get(&self, id: FileId) -> Result<&(Arc<SourceFile>, String), files::Error> {
        self.0.get(&id).ok_or(files::Error::FileMissing)
    }
}

/// Puts `?` for each byte that is not UTF-8, or that would command the terminal.
fn printable(bytes: &[u8]) -> String {
    let is_command = |c: char| c.is_ascii_control() && !matches!(c, '\t' | '\r' | '\n');
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.extend(chunk.valid().chars().map(|c| if is_command(c) { '?' } else { c }));
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    text
}

impl<'a> Files<'a> for Texts {
    type FileId = FileId;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: FileId) -> Result<&'a str, files::Error> {
        Ok(&self.get(id)?.0.name)
    }

    fn source(&'a self, id: FileId) -> Result<&'a str, files::Error> {
        Ok(&self.get(id)?.1)
    }

    fn line_index(&'a self, id: FileId, offset: usize) -> Result<usize, files::Error> {
        Ok(self.get(id)?.0.line_index(offset))
    }

    fn line_number(&'a self, id: FileId, index: usize) -> Result<usize, files::Error> {
        Ok(self.get(id)?.0.line_number(index) as usize)
    }

    fn line_range(&'a self, id: FileId, index: usize) -> Result<Range<usize>, files::Error> {
        let range = self.get(id)?.0.line_range(index);
        range.ok_or(files::Error::LineTooLarge { given: index, max: index.saturating_sub(1) })
    }
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_keep_their_offsets() {
        assert_eq!(printable(b"caf\xe9 \x1b[0m \xc3\xa9\t\r\n"), "caf? ?[0m \u{e9}\t\r\n");
    }

    #[test]
    fn a_span_is_widened_to_characters_and_cut_at_the_end() {
        let sources = Sources::default();
        let file = sources.add(SourceFile::new("/a.c".into(), "a.c".into(), "x\u{e9}y".into()));
        let mut texts = Texts::default();
        assert_eq!(texts.range(&sources, Span::new(file, 2..2)), 1..3);
        assert_eq!(texts.range(&sources, Span::new(file, 9..12)), 4..4);
    }
}
