//! Copies of files in which every directive is a `#pragma` line of its own.
//!
//! Host code is rewritten by editing byte ranges, which cannot reach inside a macro invocation or
//! an attribute. Those that hold directives are therefore written out first.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use rex_ir::{FileId, SourceFile, Sources, Span};

use super::Stream;
use super::lexer::{Kind, Token, join};

/// Derives a copy of each of `files` that needs one.
pub fn respell(
    stream: &Stream,
    files: &BTreeSet<FileId>,
    sources: &Sources,
) -> HashMap<FileId, FileId> {
    let mut replacements: BTreeMap<Span, Vec<String>> = BTreeMap::new();
    let same_origin = |a: &Token, b: &Token| match a.expansion {
        Some(_) => a.expansion == b.expansion,
        None => a.span == b.span,
    };
    for group in stream.tokens.chunk_by(same_origin) {
        let hidden = group.iter().any(|token| match token.kind {
            Kind::Pragma(index) => token.expansion.is_some() || stream.pragmas[index].attribute,
            _ => false,
        });
        if hidden {
            let span = group[0].expansion.map_or(group[0].span, |id| stream.expansions[id].span);
            replacements.entry(span).or_insert_with(|| lines(stream, group));
        }
    }
    let derive = |&file: &FileId| {
        let own: Vec<_> = replacements.iter().filter(|(span, _)| span.file == file).collect();
        (!own.is_empty()).then(|| (file, sources.add(replace(&sources.get(file), &own))))
    };
    files.iter().filter_map(derive).collect()
}

/// Tokens as lines: one for each directive, and roughly one for each statement.
fn lines(stream: &Stream, tokens: &[Token]) -> Vec<String> {
    let mut lines = Vec::new();
    let (mut start, mut parentheses) = (0, 0);
    for (index, token) in tokens.iter().enumerate() {
        parentheses += i32::from(token.is("(")) - i32::from(token.is(")"));
        if let Kind::Pragma(pragma) = token.kind {
            lines.push(join(&tokens[start..index]));
            lines.push(format!("#pragma omp {}", join(&stream.pragmas[pragma].words)));
            start = index + 1;
        } else if parentheses == 0 && matches!(&*token.text, ";" | "{" | "}") {
            lines.push(join(&tokens[start..=index]));
            start = index + 1;
        }
    }
    lines.push(join(&tokens[start..]));
    lines.retain(|line| !line.is_empty());
    lines
}

fn replace(original: &SourceFile, replacements: &[(&Span, &Vec<String>)]) -> SourceFile {
    let mut copy = Copy { original, text: Vec::new(), lines: vec![1] };
    let mut at = 0;
    for (span, lines) in replacements {
        let Range { start, end } = span.range();
        if start < at {
            continue;
        }
        copy.keep(at..start);
        let line = original.line_range(original.line_index(start)).unwrap_or_default();
        let indent = original.text[line].iter().take_while(|byte| b" \t".contains(byte));
        for line in *lines {
            copy.break_line(start);
            copy.text.extend(indent.clone().chain(line.as_bytes()));
            copy.lines.extend(line.matches('\n').map(|_| original.line_at(start)));
        }
        copy.break_line(end);
        at = end;
    }
    copy.keep(at..original.text.len());
    original.derive(copy.text, copy.lines)
}

struct Copy<'a> {
    original: &'a SourceFile,
    text: Vec<u8>,
    lines: Vec<u32>,
}

impl Copy<'_> {
    fn keep(&mut self, range: Range<usize>) {
        for at in range {
            match self.original.text[at] {
                b'\n' => self.break_line(at + 1),
                byte => self.text.push(byte),
            }
        }
    }

    /// Starts a line that stands for the original one at `offset`.
    fn break_line(&mut self, offset: usize) {
        self.text.push(b'\n');
        self.lines.push(self.original.line_at(offset));
    }
}
