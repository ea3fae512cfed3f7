//! Copies of files in which every directive is a `#pragma` line of its own, and no lambda is part
//! of a macro invocation.
//!
//! Host code is rewritten by editing byte ranges, which cannot reach inside a macro invocation or
//! an attribute. Those that hold directives or lambdas are therefore written out first.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use rex_ir::{FileId, SourceFile, Sources, Span};

use super::Stream;
use super::lexer::{Kind, Token, closing, join};

/// Lines of text, each with the offset of the user's line that it stands for.
type Lines = Vec<(usize, String)>;

/// Derives a copy of each of `files` that needs one. If regions may call `lambdas`, it derives one
/// of any file that has a lambda in a macro.
pub fn respell(
    stream: &Stream,
    mut files: BTreeSet<FileId>,
    lambdas: bool,
    sources: &Sources,
) -> HashMap<FileId, FileId> {
    let mut replacements: BTreeMap<Span, Vec<Lines>> = BTreeMap::new();
    let same_origin = |a: &Token, b: &Token| match a.expansion {
        Some(_) => a.expansion == b.expansion,
        None => a.span == b.span,
    };
    for group in stream.tokens.chunk_by(same_origin) {
        let hidden = group.iter().any(|token| match token.kind {
            Kind::Pragma(index) => token.expansion.is_some() || stream.pragmas[index].attribute,
            _ => false,
        });
        // The host compiler would expand a macro's mention of itself a second time.
        let is_final = group[0].expansion.is_some() && !group.iter().any(|token| token.painted);
        let has_lambda = lambdas && is_final && holds_lambda(group);
        if hidden || has_lambda {
            let span = group[0].expansion.map_or(group[0].span, |id| stream.expansions[id].span);
            let mut lines = lines(stream, group, span);
            let counts = group[0].expansion.map_or(0, |id| stream.expansions[id].counts);
            let advance = (span.start as usize, "#if __COUNTER__\n#endif".to_owned());
            lines.extend(std::iter::repeat_n(advance, counts));
            replacements.entry(span).or_default().push(lines);
            files.extend(has_lambda.then_some(span.file));
        }
    }
    let by_inclusion = |(number, (span, versions))| (span, by_inclusion(number, span, versions));
    let replacements: Vec<_> = replacements.into_iter().enumerate().map(by_inclusion).collect();
    let derive = |&file: &FileId| {
        let own: Vec<_> = replacements.iter().filter(|(span, _)| span.file == file).collect();
        (!own.is_empty()).then(|| (file, sources.add(replace(&sources.get(file), &own))))
    };
    files.iter().filter_map(derive).collect()
}

/// An invocation in a header may expand in another way each time that the header is included. A
/// macro then counts the inclusions, and picks the text.
fn by_inclusion(number: usize, span: Span, mut versions: Vec<Lines>) -> Lines {
    if versions.iter().all(|it| *it == versions[0]) {
        return versions.swap_remove(0);
    }
    let (counter, at) = (format!("REX_EXPANSION_{number}"), span.start as usize);
    let mut lines = Lines::new();
    for (pass, version) in versions.into_iter().enumerate() {
        let test = if pass == 0 {
            format!("#ifndef {counter}")
        } else {
            format!("#elif {counter} == {pass}")
        };
        lines.push((at, format!("{test}\n#undef {counter}\n#define {counter} {}", pass + 1)));
        lines.extend(version);
    }
    lines.push((at, "#endif".to_owned()));
    lines
}

/// Whether a lambda that captures starts after the first of some tokens.
fn holds_lambda(tokens: &[Token]) -> bool {
    let is =
        |at: usize, words: &[&str]| tokens.get(at).is_some_and(|it| words.contains(&&*it.text));
    (1..tokens.len()).any(|at| {
        is(at, &["["])
            && is(at - 1, &["(", ",", "="])
            && closing(tokens, at).is_some_and(|close| is(close + 1, &["(", "{"]))
    })
}

/// Tokens as lines: one for each directive, and roughly one for each statement or line of an
/// argument.
fn lines(stream: &Stream, tokens: &[Token], invocation: Span) -> Lines {
    let mut lines = Lines::new();
    let mut add = |tokens: &[Token], prefix: &str| {
        let own = tokens.first().map(|it| it.span).filter(|&it| invocation.contains(it));
        let offset = own.unwrap_or(invocation).start as usize;
        lines.extend((!tokens.is_empty()).then(|| (offset, format!("{prefix}{}", join(tokens)))));
    };
    let (mut start, mut parentheses) = (0, 0);
    for (index, token) in tokens.iter().enumerate() {
        parentheses += i32::from(token.is("(")) - i32::from(token.is(")"));
        if let Kind::Pragma(pragma) = token.kind {
            add(&tokens[start..index], "");
            let pragma = &stream.pragmas[pragma];
            add(&pragma.words, &format!("#pragma {} ", pragma.standard.sentinel()));
            start = index + 1;
            continue;
        }
        if token.leading.contains('\n') {
            add(&tokens[start..index], "");
            start = index;
        }
        if parentheses == 0 && matches!(&*token.text, ";" | "{" | "}") {
            add(&tokens[start..=index], "");
            start = index + 1;
        }
    }
    add(&tokens[start..], "");
    lines
}

fn replace(original: &SourceFile, replacements: &[&(Span, Lines)]) -> SourceFile {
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
        for (offset, line) in lines {
            copy.break_line(*offset);
            copy.text.extend(indent.clone().chain(line.as_bytes()));
            copy.lines.extend(line.matches('\n').map(|_| original.line_at(*offset)));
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
