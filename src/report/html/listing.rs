//! Numbered excerpts of sources and of CUDA files.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use maud::{Markup, html};

/// The most lines of one excerpt, which keeps the page's size in proportion to the tree's.
const LONGEST: usize = 300;
const TAB_WIDTH: usize = 8;

/// The lines of each file that has been asked for.
pub struct Texts<'a> {
    root: &'a Path,
    out: &'a Path,
    known: RefCell<HashMap<PathBuf, Rc<[String]>>>,
}

impl<'a> Texts<'a> {
    pub fn new(root: &'a Path, out: &'a Path) -> Self {
        Self { root, out, known: RefCell::default() }
    }

    pub fn source(&self, name: &str) -> Rc<[String]> {
        self.lines(self.root.join(name))
    }

    pub fn output(&self, name: &str) -> Rc<[String]> {
        self.lines(self.out.join(name))
    }

    fn lines(&self, path: PathBuf) -> Rc<[String]> {
        let read =
            |path: &PathBuf| decode(&crate::project::loader::read_text(path).unwrap_or_default());
        Rc::clone(self.known.borrow_mut().entry(path).or_insert_with_key(read))
    }
}

/// A line that is not UTF-8 is taken for Latin-1.
fn decode(bytes: &[u8]) -> Rc<[String]> {
    let line = |bytes: &[u8]| {
        let latin = |_| bytes.iter().copied().map(char::from).collect();
        let mut line = String::new();
        for character in String::from_utf8(bytes.to_vec()).unwrap_or_else(latin).trim_end().chars()
        {
            match character {
                '\t' => line += &" ".repeat(TAB_WIDTH - line.chars().count() % TAB_WIDTH),
                _ if character.is_control() => line.push(char::REPLACEMENT_CHARACTER),
                _ => line.push(character),
            }
        }
        line
    };
    bytes.split_inclusive(|byte| *byte == b'\n').map(line).collect()
}

/// Lines count from 1. The numbers are one column of text, so that a long page has few elements.
pub fn listing(lines: &[String], range: RangeInclusive<u32>, marked: &[u32]) -> Markup {
    let line = |number: u32| Some((number, lines.get((number as usize).checked_sub(1)?)?.as_str()));
    let mut shown: Vec<_> = range.filter_map(line).collect();
    let more = shown.len().saturating_sub(LONGEST);
    shown.truncate(LONGEST);
    let indents = shown.iter().filter_map(|(_, text)| text.find(|it| it != ' '));
    let indent = indents.min().unwrap_or(0);
    html! {
        div.listing {
            pre.numbers aria-hidden="true" { @for (number, _) in &shown { (number) "\n" } }
            pre { code {
                @for (number, text) in &shown {
                    @let text = text.get(indent..).unwrap_or_default();
                    @if marked.contains(number) { mark { (text) } }
                    @else if rex_ir::directives::standard_of_line(text).is_some() { b { (text) } }
                    @else { (text) }
                    "\n"
                }
            } }
        }
        @if more > 0 { p.quiet { "Lines not shown: " (more) } }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_become_clean_lines() {
        let lines = decode(b"a\tb\r\ncaf\xe9\x1b\ncaf\xc3\xa9");
        assert_eq!(*lines, ["a       b", "caf\u{e9}\u{fffd}", "caf\u{e9}"]);
    }

    #[test]
    fn an_excerpt_is_escaped_outdented_and_cut_at_the_file_s_ends() {
        let lines = decode(b"  #pragma omp <x>\n\n    </pre><script>\n");
        let html = listing(&lines, 0..=9, &[3]).into_string();
        assert!(html.contains(">1\n2\n3\n</pre>"), "{html}");
        let code = "<b>#pragma omp &lt;x&gt;</b>\n\n<mark>  &lt;/pre&gt;&lt;script&gt;</mark>\n";
        assert!(html.contains(code), "{html}");
    }
}
