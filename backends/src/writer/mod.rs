//! Lays out lines of code in a language with braces.
//!
//! Text may hold [`SOFT`] spaces inside [`group`]s. The writer breaks a line at one of them when
//! what follows would not fit, and aligns the rest with the start of the group.

mod tracing;

use rex_ir::{FileId, Origin};

use tracing::Brackets;
pub use tracing::{traced, untraced};

const WIDTH: usize = 100;
const INDENT: usize = 4;
/// A group that starts to the right of this column is continued by indenting instead.
const ALIGN_LIMIT: usize = 56;

// Unicode reserves these code points for a program's internal use.
/// A space where the line may break.
pub const SOFT: char = '\u{fdd0}';
const OPEN: char = '\u{fdd1}';
const CLOSE: char = '\u{fdd2}';

/// Text that is kept on one line if it fits.
pub fn group(text: &str) -> String {
    format!("{OPEN}{text}{CLOSE}")
}

/// Items between commas.
pub fn list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    group(&items.join(&format!(",{SOFT}")))
}

/// `head(a, b)`.
pub fn call<S: AsRef<str>>(head: &str, arguments: impl IntoIterator<Item = S>) -> String {
    format!("{head}({})", list(arguments))
}

/// The user's file and line that generated code comes from.
pub type Source = Option<(FileId, u32)>;

#[derive(Default)]
pub struct Writer {
    text: String,
    /// The origin of each line of the text.
    origins: Vec<Source>,
    /// The origin of the lines that are written next.
    pub origin: Source,
    /// Where the user's tokens are in the text.
    traces: Vec<Origin>,
    /// The first and last line of each marked part, counted from 1.
    marks: Vec<[usize; 2]>,
    /// Nobody will read its text, which is not laid out.
    pub is_trial: bool,
    depth: usize,
    /// A blank line is due before the next line.
    gap: bool,
    at_block_start: bool,
}

impl Writer {
    /// Writes each line of `text` at the current depth.
    pub fn line(&mut self, text: &str) {
        self.line_at(self.depth, text);
    }

    /// Writes the user's own lines, which follow each other in their file too.
    pub fn verbatim(&mut self, text: &str) {
        self.line(text);
        let written = self.origins.len().saturating_sub(text.lines().count());
        for (offset, (_, line)) in self.origins[written..].iter_mut().flatten().enumerate() {
            *line += offset as u32;
        }
    }

    /// Writes text at the left margin, as for a preprocessor line.
    pub fn margin(&mut self, text: &str) {
        self.line_at(0, text);
    }

    /// Writes text one level out, as for a label.
    pub fn outdented(&mut self, text: &str) {
        self.line_at(self.depth.saturating_sub(1), text);
    }

    /// Asks for a blank line. None is written at either end of a block, or next to another.
    pub fn blank(&mut self) {
        self.gap = true;
    }

    pub fn open(&mut self, heading: &str) {
        self.line(format!("{heading} {{").trim_start());
        self.depth += 1;
        self.at_block_start = true;
    }

    /// Closes a block and opens the next on the same line, as for `else`.
    pub fn reopen(&mut self, heading: &str) {
        self.leave();
        self.open(&format!("}} {heading}"));
    }

    /// Closes a block, with `tail` after its brace.
    pub fn close(&mut self, tail: &str) {
        self.leave();
        self.line(&format!("}}{tail}"));
    }

    /// An empty writer at the same depth.
    pub fn fork(&self) -> Self {
        Self { depth: self.depth, is_trial: self.is_trial, ..Self::default() }
    }

    /// Appends what a fork wrote.
    pub fn append(&mut self, other: Writer) {
        if !other.text.is_empty() {
            self.start_line();
            let offset = self.origins.len();
            self.marks.extend(other.marks.iter().map(|lines| lines.map(|line| line + offset)));
            let start = self.text.len();
            let shift =
                |it: Origin| Origin { bytes: it.bytes.start + start..it.bytes.end + start, ..it };
            self.traces.extend(other.traces.into_iter().map(shift));
            self.text.push_str(&other.text);
            self.origins.extend(other.origins);
        }
    }

    /// Appends what a fork wrote, and remembers where it went.
    pub fn append_marked(&mut self, mut other: Writer) {
        other.marks.push([1, other.origins.len()]);
        self.append(other);
    }

    pub fn marks(&self) -> &[[usize; 2]] {
        &self.marks
    }

    /// Where each [`traced`] text has gone, before those that it holds.
    pub fn take_traces(&mut self) -> Vec<Origin> {
        std::mem::take(&mut self.traces)
    }

    /// The text, and the origin of each of its lines.
    pub fn finish(self) -> (String, Vec<Source>) {
        (self.text, self.origins)
    }

    fn end_line(&mut self) {
        self.text.push('\n');
        self.origins.push(self.origin);
    }

    fn leave(&mut self) {
        self.depth = self.depth.saturating_sub(1);
        self.gap = false;
    }

    fn start_line(&mut self) {
        if self.gap && !self.at_block_start && !self.text.is_empty() {
            self.end_line();
        }
        self.gap = false;
        self.at_block_start = false;
    }

    fn line_at(&mut self, depth: usize, text: &str) {
        if self.is_trial {
            return self.text.push_str(text);
        }
        let (text, mut brackets) = Brackets::split(text);
        let (mut spliced, mut offset) = (false, 0);
        for (line, whole) in text.lines().zip(text.split_inclusive('\n')) {
            self.start_line();
            if !line.is_empty() {
                // Indentation after a backslash could end up inside a string literal.
                self.fill(if spliced { 0 } else { depth * INDENT }, line, offset, &mut brackets);
            }
            brackets.reach(offset + line.len(), self.text.len(), &mut self.traces);
            self.end_line();
            (spliced, offset) = (line.ends_with('\\'), offset + whole.len());
        }
        brackets.reach(offset, self.text.len(), &mut self.traces);
    }

    /// Writes a line that starts at `offset` of the text that has the brackets.
    fn fill(&mut self, indent: usize, line: &str, offset: usize, brackets: &mut Brackets) {
        self.pad(indent);
        if line.is_ascii() && brackets.is_empty() {
            return self.text.push_str(line);
        }
        let mut column = indent;
        let mut line_start = indent;
        let mut margins = Vec::new();
        for (at, character) in line.char_indices() {
            brackets.reach(offset + at, self.text.len(), &mut self.traces);
            match character {
                OPEN if column <= ALIGN_LIMIT.max(line_start + INDENT) => margins.push(column),
                OPEN => margins.push(line_start + 2 * INDENT),
                CLOSE => drop(margins.pop()),
                SOFT => {
                    let margin = margins.last().copied().unwrap_or(indent + INDENT);
                    let rest = &line[at + SOFT.len_utf8()..];
                    if column > margin + INDENT && column + 1 + chunk_width(rest) > WIDTH {
                        self.end_line();
                        self.pad(margin);
                        (column, line_start) = (margin, margin);
                    } else {
                        self.text.push(' ');
                        column += 1;
                    }
                }
                _ => {
                    self.text.push(character);
                    column += 1;
                }
            }
        }
    }

    fn pad(&mut self, width: usize) {
        self.text.extend(std::iter::repeat_n(' ', width));
    }
}

/// The width of what must follow a soft space on its line: up to the next one of the same group,
/// or after that group's end, up to any.
fn chunk_width(text: &str) -> usize {
    let mut depth = 0usize;
    let mut ended = false;
    let mut width = 0;
    for character in text.chars() {
        match character {
            OPEN => depth += 1,
            CLOSE if depth == 0 => ended = true,
            CLOSE => depth -= 1,
            SOFT if depth == 0 || ended => break,
            _ if width > WIDTH => break,
            _ => width += 1,
        }
    }
    width
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_break_under_their_first_item() {
        let item = "x".repeat(40);
        let mut writer = Writer::default();
        writer.line(&call("f", [&item, &item, &item]));
        assert_eq!(writer.finish().0, format!("f({item}, {item},\n  {item})\n"));
    }

    #[test]
    fn traces_follow_their_text_through_indentation_and_forks() {
        let run = |tokens| rex_ir::TokenRun { tokens, instance: Some(7) };
        let replacement =
            traced(&run(1..6), false, &call("f", [traced(&run(2..4), true, "a\n+b")]));
        let mut writer = Writer::default();
        writer.open("if (c)");
        let mut fork = writer.fork();
        fork.line(&format!("x ={SOFT}{replacement};"));
        writer.append(fork);
        let (traces, text) = (writer.take_traces(), writer.finish().0);
        let found =
            traces.into_iter().map(|it| (&text[it.bytes], it.tokens, it.is_verbatim, it.instance));
        let expected = [("f(a\n    +b)", 1..6, false, Some(7)), ("a\n    +b", 2..4, true, Some(7))];
        assert_eq!(Vec::from_iter(found), expected);
    }

    #[test]
    fn blank_lines_stay_away_from_braces() {
        let mut writer = Writer::default();
        writer.open("if (a)");
        writer.blank();
        writer.line("b;");
        writer.blank();
        writer.blank();
        writer.line("c;\n  d;");
        writer.blank();
        writer.close("");
        assert_eq!(writer.finish().0, "if (a) {\n    b;\n\n    c;\n      d;\n}\n");
    }
}
