//! Turns a `metadirective` whose condition has names in it into an `if` construct.
//!
//! Each branch has the statements, under the `metadirective` with that condition as a literal. The file
//! is then read again from this text, which is also what the host file is made of.

use std::collections::BTreeSet;
use std::ops::Range;

use rex_ir::{FileId, SourceFile, SourceForm, Sources, Span};

/// The most text on a line that is printed here. It fits either source form.
const LINE_WIDTH: usize = 64;
/// How many conditions may lead to a statement. Each may double it.
pub(super) const MOST_ROUNDS: usize = 12;

/// A `metadirective` with the statements that it governs.
#[derive(Clone, Debug)]
pub(super) struct Fork {
    pub condition: String,
    /// The `metadirective` where the condition holds, and where it does not.
    pub branches: [String; 2],
    /// Its own text.
    pub directive: Vec<Span>,
    /// That of all the statements and directives.
    pub text: Vec<Span>,
    /// Each mention of the name of one of their constructs.
    pub names: Vec<Span>,
}

/// Whole lines that spell a directive.
pub(super) fn directive_lines(text: &str, form: SourceForm) -> String {
    continued("!$omp ", "!$omp&", text, form)
}

/// A marked continuation may split a token.
fn continued(first: &str, later: &str, text: &str, form: SourceForm) -> String {
    let characters: Vec<char> = text.chars().collect();
    let lines: Vec<_> = characters.chunks(LINE_WIDTH).map(String::from_iter).collect();
    let mark = if form == SourceForm::Free { "&" } else { "" };
    format!("{first}{}\n", lines.join(&format!("{mark}\n{later}")))
}

/// The file with its outermost forks written out, if it has any that can be.
pub(super) fn expand(
    forks: &[Fork],
    id: FileId,
    sources: &Sources,
    form: SourceForm,
    round: usize,
) -> Option<SourceFile> {
    let file = &*sources.get(id);
    let forks = forks.iter().filter(|fork| fork.text.iter().all(|span| span.file == id));
    let extent = |fork: &Fork| {
        let lines = lines_of(&fork.text, file);
        let last = file.line_range(*lines.last()?)?;
        let rest = file.text.get(fork.text.last()?.end as usize..last.end)?;
        rest.trim_ascii().is_empty().then_some(*lines.first()?..lines.last()? + 1)
    };
    let mut forks = Vec::from_iter(forks.filter_map(|it| Some((extent(it)?, it))));
    forks.retain(|(lines, _)| !lines.clone().any(|index| changes_macros(line(file, index))));
    forks.sort_by_key(|(lines, _)| lines.start);
    let mut out = Output { file, form, text: Vec::new(), user_lines: Vec::new() };
    let mut done = 0;
    for (lines, fork) in &forks {
        if lines.start >= done {
            (done..lines.start).for_each(|index| out.push(line(file, index), index));
            out.fork(fork, lines.clone(), round);
            done = lines.end;
        }
    }
    (!forks.is_empty()).then(|| {
        (done..=file.line_index(file.text.len())).for_each(|it| out.push(line(file, it), it));
        file.derive(out.text, out.user_lines)
    })
}

fn line(file: &SourceFile, index: usize) -> &[u8] {
    file.line_range(index).map_or(&[], |range| &file.text[range])
}

fn lines_of(spans: &[Span], file: &SourceFile) -> BTreeSet<usize> {
    let ranges = spans.iter().map(|span| span.range()).filter(|range| !range.is_empty());
    ranges.flat_map(|it| file.line_index(it.start)..=file.line_index(it.end - 1)).collect()
}

/// The second branch would then be read under other macros than the first.
fn changes_macros(line: &[u8]) -> bool {
    let word = line.trim_ascii_start().strip_prefix(b"#").unwrap_or_default().trim_ascii_start();
    [&b"define"[..], b"undef", b"include"].iter().any(|it| word.starts_with(it))
}

struct Output<'a> {
    file: &'a SourceFile,
    form: SourceForm,
    text: Vec<u8>,
    user_lines: Vec<u32>,
}

impl Output<'_> {
    /// Adds lines that stand for the one at `index`.
    fn push(&mut self, lines: &[u8], index: usize) {
        let count = lines.split_inclusive(|byte| *byte == b'\n').count();
        self.user_lines.extend(std::iter::repeat_n(self.file.line_number(index), count));
        self.text.extend(lines);
    }

    fn statement(&mut self, text: &str, index: usize) {
        self.push(continued("      ", "     &", text, self.form).as_bytes(), index);
    }

    /// The first branch keeps all the lines. The second has only those of statements, since a
    /// preprocessor conditional may start before the fork and end inside it.
    fn fork(&mut self, fork: &Fork, lines: Range<usize>, round: usize) {
        let (own, stated) = (lines_of(&fork.directive, self.file), lines_of(&fork.text, self.file));
        let openings = [format!("if ({}) then", fork.condition), "else".into()];
        for (branch, (opening, directive)) in openings.iter().zip(&fork.branches).enumerate() {
            self.statement(opening, lines.start);
            for index in lines.clone() {
                if own.first() == Some(&index) {
                    self.push(directive_lines(directive, self.form).as_bytes(), index);
                } else if own.contains(&index) {
                    continue;
                } else if branch == 0 {
                    self.push(line(self.file, index), index);
                } else if stated.contains(&index) {
                    self.push(&self.renamed(index, &fork.names, round), index);
                }
            }
        }
        self.statement("end if", lines.end - 1);
    }

    /// A procedure cannot have two constructs of one name.
    fn renamed(&self, index: usize, names: &[Span], round: usize) -> Vec<u8> {
        let range = self.file.line_range(index).unwrap_or_default();
        let mut text = line(self.file, index).to_vec();
        for name in names.iter().rev().filter(|it| range.contains(&(it.start as usize))) {
            let end = (name.end as usize - range.start).min(text.len());
            text.splice(end..end, format!("_v{round}").bytes());
        }
        text
    }
}
