//! Follows the preprocessor lines of the user's files.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use rex_ir::directives::Standard;
use rex_ir::{Code, Diagnostic, FileId, Language, Loader, Span};

use super::assumptions::Assumptions;
use super::expand::{Expander, Reach};
use super::lexer::{Kind, Token, join, lex};
use super::macros::{Origin, destringify};
use super::transcript::{Change, Found, Include, Inclusion, Transcript};
use super::{Pragma, Stream, condition};
use crate::Options;

/// Operators that `defined` knows although no `#define` made them.
const BUILT_IN: &[&str] = &[
    "__has_include",
    "__has_include_next",
    "__has_attribute",
    "__has_cpp_attribute",
    "__has_c_attribute",
    "__has_builtin",
    "__FILE__",
    "__LINE__",
    "__COUNTER__",
    "__DATE__",
    "__TIME__",
];

pub struct Reader<'a> {
    pub(super) expander: Expander<'a>,
    pub(super) stream: Stream,
    loader: &'a dyn Loader,
    options: &'a Options,
    /// Copies to read in the place of some files.
    derived: &'a HashMap<FileId, FileId>,
    /// Text that has been read and not yet expanded.
    text: Vec<Token>,
    /// Comments from before lines that were dropped.
    carried: String,
    user_headers: HashSet<String>,
    assumptions: Assumptions,
}

/// An open `#if`.
struct Conditional {
    active: bool,
    /// No later branch can be taken.
    settled: bool,
}

type Outcome = Result<(), Diagnostic>;

impl<'a> Reader<'a> {
    pub fn read(
        file: FileId,
        transcript: &Transcript,
        derived: &'a HashMap<FileId, FileId>,
        options: &'a Options,
        loader: &'a dyn Loader,
    ) -> Result<Stream, Diagnostic> {
        let (stream, text, carried, user_headers, assumptions) = Default::default();
        let expander = Expander::new(loader.sources());
        let mut reader = Reader {
            expander,
            stream,
            loader,
            options,
            derived,
            text,
            carried,
            user_headers,
            assumptions,
        };
        let start = Span::new(file, 0..0);
        reader.apply(&transcript.predefined, start);
        for include in &transcript.forced {
            reader.include(include, start)?;
        }
        let given = transcript.predefined.iter().map(Change::name);
        reader.assumptions = Assumptions::new(&reader.expander.table, given);
        reader.file(file, &transcript.main)?;
        reader.stream.assumptions = reader.assumptions.made.into_iter().collect();
        reader.stream.file = derived.get(&file).copied().unwrap_or(file);
        reader.stream.expansions = reader.expander.expansions;
        reader.stream.macros = reader.expander.table;
        reader.stream.renumbering = reader.expander.renumbering;
        Ok(reader.stream)
    }

    fn file(&mut self, file: FileId, inclusion: &Inclusion) -> Outcome {
        let file = self.derived.get(&file).copied().unwrap_or(file);
        let tokens = lex(&self.loader.sources().get(file).text, file);
        let lines: Vec<&[Token]> = tokens.chunk_by(|_, next| !next.starts_line).collect();
        let mut includes = inclusion.includes.iter();
        let mut open: Vec<Conditional> = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let active = open.last().is_none_or(|innermost| innermost.active);
            if active {
                self.assumptions.read(line, &self.expander.table);
            }
            let Some((name, rest)) = directive(line) else {
                if active {
                    self.push_text(line);
                }
                continue;
            };
            if active {
                self.carry(&line[0].leading);
            }
            if matches!(name, "if" | "ifdef" | "ifndef") {
                open.push(Conditional { active: false, settled: !active });
            }
            match name {
                "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" => {
                    let Some(branch) = open.last_mut() else { continue };
                    branch.active = !branch.settled && self.holds(&lines[index..], inclusion)?;
                    branch.settled |= branch.active;
                }
                "endif" => drop(open.pop()),
                _ if !active => {}
                "include" | "include_next" | "import" => {
                    let include = includes.next().ok_or_else(|| out_of_step(line[0].span))?;
                    self.include(include, line[0].span)?;
                }
                "define" | "undef" => {
                    self.flush()?;
                    let (origin, defines) = (Origin::User, name == "define");
                    let change = Change { origin, defines, text: join(rest).into() };
                    self.apply(&[change], line[0].span);
                }
                "pragma" => self.pragma_line(line, rest)?,
                "line" => self.renumber(line, rest)?,
                _ if line.get(1).is_some_and(|it| it.kind == Kind::Number) => {
                    self.renumber(line, &line[1..])?
                }
                _ => {}
            }
        }
        match includes.next() {
            Some(_) => Err(out_of_step(Span::new(file, 0..0))),
            None => self.flush(),
        }
    }

    /// Follows `#line`, or a line marker.
    fn renumber(&mut self, line: &[Token], operands: &[Token]) -> Outcome {
        let operands = self.expander.expand(operands.to_vec(), Reach::All)?;
        if let Some(number) = operands.first().and_then(|it| it.text.parse().ok()) {
            let name = operands.get(1).map(|it| it.text.to_string());
            self.expander.renumbering.add(line[0].span.to(line[line.len() - 1].span), number, name);
        }
        Ok(())
    }

    /// Keeps the comments before a preprocessor line, without the line break that ends them.
    fn carry(&mut self, leading: &str) {
        self.carried.push_str(leading.rsplit_once('\n').map_or("", |(before, _)| before));
    }

    fn push_text(&mut self, line: &[Token]) {
        let start = self.text.len();
        self.text.extend_from_slice(line);
        if let Some(first) = self.text.get_mut(start).filter(|_| !self.carried.is_empty()) {
            first.leading = (std::mem::take(&mut self.carried) + &first.leading).into();
        }
    }

    fn flush(&mut self) -> Outcome {
        let tokens = self.expander.expand(std::mem::take(&mut self.text), Reach::User)?;
        self.append(tokens)
    }

    pub(super) fn push_for_clang(&mut self, lines: &str, span: Span) {
        let token = Token { synthetic: true, ..Token::new(Kind::Line, lines, span) };
        self.stream.tokens.push(token);
    }

    fn apply(&mut self, changes: &[Change], span: Span) {
        for change @ Change { origin, defines, text } in changes {
            let name = change.name();
            match defines {
                true => self.expander.table.define(text, *origin),
                false => self.expander.table.undefine(name),
            }
            if *origin == Origin::User {
                self.stream.macro_names.extend(defines.then(|| name.to_owned()));
                self.push_for_clang(&self.expander.table.lines_for_clang(name), span);
            }
        }
    }

    fn include(&mut self, include: &Include, span: Span) -> Outcome {
        self.flush()?;
        let name = &include.name;
        let by_name = format!("#if __has_include({name})\n#include {name}\n");
        match &include.found {
            Found::User(inclusion) => {
                self.user_headers.insert(base_name(name).to_string());
                let file = self.load(&inclusion.path, span)?;
                if !self.stream.includes.contains(&file) {
                    self.stream.includes.push(file);
                }
                self.file(file, inclusion)?;
            }
            // Clang prefers its own copy of a compiler's header, as it cannot parse all of GCC's.
            Found::System { path, changes } => {
                self.apply(changes, span);
                let by_path = format!("#include \"{}\"", path.display());
                let lines = if path.ends_with("omp.h") {
                    // Each compiler's `omp.h` gives locks another size. Clang's guard keeps
                    // a later `#include` from adding its own to the host compiler's.
                    format!("{by_path}\n#define __OMP_H")
                } else if name.is_empty() || path.ends_with("openacc.h") {
                    by_path
                } else {
                    format!("{by_name}#else\n{by_path}\n#endif")
                };
                self.push_for_clang(&lines, span);
            }
            Found::Nothing if self.user_headers.contains(base_name(name)) => {}
            Found::Nothing => self.push_for_clang(&format!("{by_name}#endif"), span),
        }
        Ok(())
    }

    fn load(&self, path: &Path, span: Span) -> Result<FileId, Diagnostic> {
        self.loader.load(&self.options.directory.join(path)).map_err(|error| {
            Diagnostic::error(
                Code::Syntax,
                span,
                format!("cannot read {}: {error}", path.display()),
            )
        })
    }

    /// The standard that a pragma belongs to, if it is to be read.
    pub(super) fn standard_of(&mut self, words: &[Token], span: Span) -> Option<Standard> {
        let first = words.first()?;
        let standard = Standard::ALL.into_iter().find(|it| first.is(it.sentinel()))?;
        if standard == Standard::OpenAcc && !self.options.followed.has(standard) {
            self.stream.openacc.get_or_insert(span);
            return None;
        }
        Some(standard)
    }

    fn pragma_line(&mut self, line: &[Token], words: &[Token]) -> Outcome {
        let span = line[0].span.to(line[line.len() - 1].span);
        if let Some(standard) = self.standard_of(words, span) {
            // The host compiler never sees the directives that need this value.
            let counter = self.expander.counter;
            let words = self.expander.expand(words[1..].to_vec(), Reach::User)?;
            self.expander.counter = counter;
            let kind = Kind::Pragma(self.stream.pragmas.len());
            self.stream.pragmas.push(Pragma { standard, words, span, attribute: false });
            self.push_text(&[Token { leading: "\n".into(), ..Token::new(kind, "", span) }]);
            return Ok(());
        }
        match words {
            [first, _, name, _] if first.is("push_macro") => {
                self.expander.table.push(&destringify(&name.text));
            }
            [first, _, name, _] if first.is("pop_macro") => {
                self.flush()?;
                let name = destringify(&name.text);
                self.expander.table.pop(&name);
                self.push_for_clang(&self.expander.table.lines_for_clang(&name), span);
            }
            [first, ..] if first.is("pack") => {
                self.flush()?;
                self.push_for_clang(&format!("#pragma {}", join(words)), span);
            }
            [first, ..] if first.is("unroll") => {
                let words = self.expander.expand(words.to_vec(), Reach::All)?;
                let indent = line[0].leading.rsplit('\n').next().unwrap_or_default();
                self.carried += &format!("\n{indent}#pragma {}", join(&words));
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether the branch that starts at the first of `lines` is taken.
    fn holds(&mut self, lines: &[&[Token]], inclusion: &Inclusion) -> Result<bool, Diagnostic> {
        let Some((name, rest)) = directive(lines[0]) else { return Ok(false) };
        if rest.iter().any(|it| it.is("__COUNTER__")) {
            self.flush()?;
        }
        let next = lines.get(1).copied().unwrap_or_default();
        self.assumptions.test(rest, next, &self.expander.table);
        let known = match name {
            "else" => Some(true),
            "ifdef" | "elifdef" => rest.first().and_then(|name| self.is_defined(name)),
            "ifndef" | "elifndef" => rest.first().and_then(|name| Some(!self.is_defined(name)?)),
            _ => self.evaluate(rest)?,
        };
        Ok(known.unwrap_or_else(|| self.left_a_trace(lines, inclusion)))
    }

    fn is_defined(&self, name: &Token) -> Option<bool> {
        let defined = self.expander.table.get(&name.text).is_some();
        let defined = defined || BUILT_IN.contains(&&*name.text);
        // Which other operators are built in differs between compilers.
        (defined || !name.text.starts_with("__has_")).then_some(defined)
    }

    fn evaluate(&mut self, tokens: &[Token]) -> Result<Option<bool>, Diagnostic> {
        let mut tokens = tokens.iter();
        let mut resolved = Vec::new();
        while let Some(token) = tokens.next() {
            if !token.is("defined") {
                resolved.push(token.clone());
                continue;
            }
            let mut name = tokens.next();
            if name.is_some_and(|open| open.is("(")) {
                name = tokens.next();
                tokens.next();
            }
            let Some(defined) = name.and_then(|name| self.is_defined(name)) else {
                return Ok(None);
            };
            resolved.push(Token::new(Kind::Number, if defined { "1" } else { "0" }, token.span));
        }
        let expanded = self.expander.expand(resolved, Reach::All)?;
        Ok(condition::evaluate(&expanded, self.options.language == Language::Cxx))
    }

    /// Whether the host compiler printed anything from the branch that starts `lines`.
    fn left_a_trace(&self, lines: &[&[Token]], inclusion: &Inclusion) -> bool {
        let mut depth = 0;
        let end = lines[1..].iter().find(|line| {
            let name = directive(line).map_or("", |(name, _)| name);
            let ends = depth == 0 && (name == "endif" || name.starts_with("el"));
            depth += i32::from(name.starts_with("if")) - i32::from(name == "endif");
            ends
        });
        let (first, sources) = (lines[0][0].span, self.loader.sources());
        let start = self.expander.place(first).0;
        let length = end.map_or(u32::MAX, |line| sources.line(line[0].span) - sources.line(first));
        let range = start..start.saturating_add(length);
        inclusion.lines.iter().any(|line| *line > range.start && *line < range.end)
    }
}

/// The name and operands of a preprocessor line.
fn directive(line: &[Token]) -> Option<(&str, &[Token])> {
    match line {
        [hash, name, rest @ ..] if hash.is("#") => Some((&name.text, rest)),
        [hash] if hash.is("#") => Some(("", &[])),
        _ => None,
    }
}

fn base_name(header: &str) -> &str {
    header.trim_matches(['<', '>', '"']).rsplit('/').next().unwrap_or_default()
}

fn out_of_step(span: Span) -> Diagnostic {
    Diagnostic::error(Code::Internal, span, "rex and the host compiler read different headers here")
        .help("simplify the `#if` conditions around the `#include` lines of this file")
}
