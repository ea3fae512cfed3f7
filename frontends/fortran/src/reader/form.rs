//! What a line is, in free and in fixed form.

use std::ops::Range;

use rex_ir::SourceForm;
use rex_ir::directives::Standard;

use super::text::{decode, has_word, is_blank, skip};

/// A line length that would need more only means that there is no margin.
const MAX_PADDING: usize = 10_000;

pub enum LineKind {
    Blank,
    /// With the offset of its text.
    Comment(usize),
    Directive(Standard, Fields),
    Code(Fields),
}

pub struct Fields {
    /// Columns 1 to 5 in fixed form, and empty in free form.
    pub label: Range<usize>,
    /// The line has a continuation mark: column 6, or a leading `&`.
    pub marked: bool,
    pub text: Range<usize>,
    /// The blanks that fill a fixed-form line up to its last column.
    pub padding: usize,
}

/// `continuing` says that a statement's last line ended in `&`.
pub fn free(line: &[u8], continuing: bool) -> LineKind {
    let start = skip(line, 0, is_blank);
    let fields = |from: usize| {
        let first = skip(line, from, is_blank);
        let marked = line.get(first) == Some(&b'&');
        let text = first + usize::from(marked)..line.len();
        Fields { label: 0..0, marked, text, padding: 0 }
    };
    let sentinel = |word: &str| {
        let end = start + word.len();
        has_word(line, start, word)
            && line.get(end).is_none_or(|&next| is_blank(next) || next == b'&')
    };
    // A pasted no-break space must not make a comment of a directive: the parser names it.
    let directive = |word: &str| {
        sentinel(word) || (has_word(line, start, word) && !line[start + word.len()].is_ascii())
    };
    match line.get(start) {
        None => LineKind::Blank,
        Some(b'!') if directive("!$omp") => {
            LineKind::Directive(Standard::OpenMp, fields(start + 5))
        }
        Some(b'!') if directive("!$acc") => openacc(line, fields(start + 5)),
        Some(b'!') if sentinel("!$") && (continuing || !fields(start + 2).marked) => {
            match line.get(skip(line, start + 2, is_blank)) {
                None | Some(b'!') => LineKind::Blank,
                Some(_) => LineKind::Code(fields(start + 2)),
            }
        }
        Some(b'!') => LineKind::Comment(start + 1),
        // gfortran passes over a lone `&`, as when a macro before it expands to nothing.
        Some(b'&') if skip(line, start + 1, is_blank) == line.len() => LineKind::Blank,
        Some(_) => LineKind::Code(fields(start)),
    }
}

pub fn fixed(line: &[u8], length: Option<usize>) -> LineKind {
    if !matches!(line.first(), Some(b'c' | b'C' | b'*' | b'!')) {
        return fixed_code(line, 0, length);
    }
    if has_word(line, 1, "$omp") {
        return LineKind::Directive(Standard::OpenMp, columns(line, 5, length));
    }
    if has_word(line, 1, "$acc") {
        return openacc(line, columns(line, 5, length));
    }
    let conditional = line.get(1) == Some(&b'$') && {
        let label = &line[columns(line, 2, length).label];
        label.iter().all(|&byte| is_blank(byte) || byte.is_ascii_digit())
    };
    if conditional { fixed_code(line, 2, length) } else { LineKind::Comment(1) }
}

/// A sentinel with nothing after it does not end the directive that it stands in.
fn openacc(line: &[u8], fields: Fields) -> LineKind {
    let first = skip(line, fields.text.start, |byte| is_blank(byte) || byte == b'&');
    match line[..fields.text.end].get(first) {
        None | Some(b'!') => LineKind::Blank,
        Some(_) => LineKind::Directive(Standard::OpenAcc, fields),
    }
}

/// Where a line has this five-letter sentinel of NVIDIA's compiler, whose comment mark is left out.
pub fn sentinel(line: &[u8], form: SourceForm, word: &str) -> Option<Range<usize>> {
    let start = skip(line, 0, is_blank);
    let marks: &[u8] = if form == SourceForm::Fixed && start == 0 { b"!cC*" } else { b"!" };
    let is_whole = line.get(start + 5).is_some_and(|&next| {
        is_blank(next) || next == b'&' || (form == SourceForm::Fixed && start == 0)
    });
    (is_whole && marks.contains(&line[start]) && has_word(line, start + 1, word))
        .then_some(start..start + 5)
}

fn fixed_code(line: &[u8], from: usize, length: Option<usize>) -> LineKind {
    let fields = columns(line, from, length);
    let first = skip(line, from, is_blank);
    let is_mark = fields.marked && first + 1 == fields.text.start;
    match line[..fields.text.end].get(first) {
        None => LineKind::Blank,
        Some(b'!') if !is_mark => LineKind::Comment(first + 1),
        Some(_) => LineKind::Code(fields),
    }
}

/// Splits a fixed-form line, whose first `from` columns are a sentinel. A tab in the first six
/// columns skips to column 7, or to column 6 if a digit other than zero follows it.
fn columns(line: &[u8], from: usize, length: Option<usize>) -> Fields {
    let tab = line.iter().take(6).position(|&byte| byte == b'\t');
    let (label_end, marked, start) = match tab {
        Some(tab) => {
            let marked = matches!(line.get(tab + 1), Some(b'1'..=b'9'));
            (tab, marked, tab + 1 + usize::from(marked))
        }
        None => {
            let marked = line.get(5).is_some_and(|&mark| !is_blank(mark) && mark != b'0');
            (line.len().min(5), marked, line.len().min(6))
        }
    };
    let width = length.map(|length| length.saturating_sub(6));
    let end = width.map_or(line.len(), |width| line.len().min(start.saturating_add(width)));
    let padding = width.map_or(0, |width| width - (end - start)).min(MAX_PADDING);
    Fields { label: from.min(label_end)..label_end, marked, text: start..end, padding }
}

/// Whether a comment line is another tool's directive about the executable statement after it.
pub fn is_hint(line: &[u8]) -> bool {
    const SENTINELS: [&str; 3] = ["$acc", "gcc$", "dir$"];
    /// The first letters of `ivdep`, `unroll_and_jam`, `novector` and the like.
    const WORDS: [&str; 11] = [
        "ivdep", "unroll", "nounroll", "vector", "novector", "loop", "parallel", "kernels",
        "serial", "data", "atomic",
    ];
    let sentinel = skip(line, 0, is_blank) + 1;
    let word = skip(line, line.len().min(sentinel + 4), is_blank);
    SENTINELS.iter().any(|each| has_word(line, sentinel, each))
        && WORDS.iter().any(|each| has_word(line, word, each))
}

/// The file that an `include` line names. Fixed form allows blanks inside the keyword.
pub fn included_name(text: &[u8]) -> Option<String> {
    let mut at = 0;
    for letter in b"include" {
        at = skip(text, at, is_blank);
        text.get(at).filter(|byte| byte.eq_ignore_ascii_case(letter))?;
        at += 1;
    }
    let open = skip(text, at, is_blank);
    let quote = *text.get(open).filter(|byte| matches!(byte, b'\'' | b'"'))?;
    let close = skip(text, open + 1, |byte| byte != quote);
    let rest = text.get(skip(text, close + 1, is_blank));
    (close < text.len() && matches!(rest, None | Some(b'!')))
        .then(|| decode(&text[open + 1..close]))
}
