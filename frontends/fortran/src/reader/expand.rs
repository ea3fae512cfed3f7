//! Macro expansion, as GCC's traditional preprocessor does it: a macro is replaced by text, with
//! its arguments as they are written, and that text is scanned again.

use rex_ir::{Code, Diagnostic, Span};

use super::limits::{EXPANSION_BYTES, MACRO_DEPTH};
use super::lines::{Lines, Quote, SEPARATOR};
use super::macros::{Macro, Macros, Part, in_identifier, starts_identifier, trim};
use super::text::{Text, decode, is_blank, skip};

/// The values of `__FILE__` and `__LINE__`.
pub struct Place<'a> {
    pub file: &'a str,
    pub line: &'a dyn Fn(Span) -> i64,
}

pub enum Mode<'a, 'f> {
    /// Source text, in which a macro's arguments may run on to further lines.
    Source(&'a mut Lines<'f>),
    /// The rest of a preprocessor line, in which `defined` is an operator.
    Directive,
}

pub struct Expander<'a, 'f> {
    macros: &'a Macros,
    place: Place<'a>,
    mode: Mode<'a, 'f>,
    /// How many bytes macros have produced, in the whole file.
    produced: &'a mut usize,
    line: &'a mut Text,
    at: usize,
    /// Where the outermost macro that is being expanded starts in `line`.
    start: usize,
    quote: Quote,
    /// Replacement text that is yet to be scanned, backwards.
    pending: Vec<u8>,
    /// For each macro that is being expanded, the length of `pending` once it is used up.
    active: Vec<usize>,
}

impl<'a, 'f> Expander<'a, 'f> {
    pub fn new(
        macros: &'a Macros,
        place: Place<'a>,
        mode: Mode<'a, 'f>,
        produced: &'a mut usize,
        line: &'a mut Text,
    ) -> Self {
        let (quote, pending, active) = Default::default();
        Self { macros, place, mode, produced, line, at: 0, start: 0, quote, pending, active }
    }

    /// Adds the line from `from` on to `out`, with its macros expanded.
    pub fn expand(mut self, from: usize, out: &mut Text) -> Result<(), Diagnostic> {
        let mut copied = from;
        self.at = from;
        while let Some(&byte) = self.line.bytes().get(self.at) {
            self.start = self.at;
            self.quote.step(byte);
            if byte == SEPARATOR {
                self.at += 1;
            } else if !starts_identifier(byte) || self.quote.is_open() {
                self.at += 1;
                continue;
            } else {
                self.at = skip(self.line.bytes(), self.at, in_identifier);
                let name = &self.line.bytes()[self.start..self.at];
                if self.macros.get(name).is_none() && !self.is_defined_operator(name) {
                    continue;
                }
            }
            out.append(self.line, copied..self.start);
            if byte != SEPARATOR {
                let text = self.invocation()?;
                out.push_derived(&text, self.span());
            }
            copied = self.at;
        }
        out.append(self.line, copied..self.at);
        Ok(())
    }

    fn span(&self) -> Span {
        self.line.span(self.start..self.at)
    }

    fn is_defined_operator(&self, name: &[u8]) -> bool {
        matches!(self.mode, Mode::Directive) && name == b"defined"
    }

    /// The full expansion of the name that was just passed.
    fn invocation(&mut self) -> Result<Vec<u8>, Diagnostic> {
        let mut out = Vec::new();
        let name = self.line.bytes()[self.start..self.at].to_vec();
        self.replace(&name, &mut out)?;
        while let Some(&byte) = self.pending.last() {
            self.quote.step(byte);
            if starts_identifier(byte) && !self.quote.is_open() {
                let name = self.identifier();
                self.replace(&name, &mut out)?;
            } else {
                out.extend(self.pending.pop().filter(|&byte| byte != SEPARATOR));
            }
        }
        Ok(out)
    }

    fn peek(&self) -> Option<u8> {
        self.pending.last().or(self.line.bytes().get(self.at)).copied()
    }

    fn take(&mut self) -> Option<u8> {
        let byte = self.peek()?;
        if self.pending.pop().is_none() {
            self.at += 1;
        }
        Some(byte)
    }

    fn identifier(&mut self) -> Vec<u8> {
        let mut name = Vec::new();
        while self.peek().is_some_and(in_identifier) {
            name.extend(self.take());
        }
        name
    }

    /// Takes `byte` if it is the next one that is not blank.
    fn eat(&mut self, byte: u8) -> bool {
        let mut ahead = self.pending.iter().rev().chain(&self.line.bytes()[self.at..]);
        let found = ahead.find(|&&next| !is_blank(next)) == Some(&byte);
        while found && self.take() != Some(byte) {}
        found
    }

    /// Puts a name's replacement before the input, or the name itself in `out`.
    fn replace(&mut self, name: &[u8], out: &mut Vec<u8>) -> Result<(), Diagnostic> {
        if self.is_defined_operator(name) {
            out.extend(if self.defined()? { b" 1 " } else { b" 0 " });
            return Ok(());
        }
        match self.macros.get(name) {
            Some(Macro::Object(text)) => return self.rescan(name, &[text]),
            Some(Macro::Function { parameters, body }) if self.eat(b'(') => {
                let arguments = self.arguments(name, *parameters)?;
                let text = body.iter().map(|part| match part {
                    Part::Text(text) => text.as_slice(),
                    Part::Parameter(index) => &arguments[*index],
                });
                return self.rescan(name, &text.collect::<Vec<_>>());
            }
            Some(Macro::Line) => out.extend((self.place.line)(self.span()).to_string().bytes()),
            Some(Macro::File) => out.extend(format!("\"{}\"", self.place.file).bytes()),
            _ => out.extend(name),
        }
        Ok(())
    }

    fn defined(&mut self) -> Result<bool, Diagnostic> {
        let parenthesised = self.eat(b'(');
        while self.peek().is_some_and(is_blank) {
            self.take();
        }
        let name = self.identifier();
        if name.is_empty() || (parenthesised && !self.eat(b')')) {
            return Err(Diagnostic::error(Code::Syntax, self.span(), "`defined` takes one name"));
        }
        Ok(self.macros.get(&name).is_some())
    }

    fn rescan(&mut self, name: &[u8], parts: &[&[u8]]) -> Result<(), Diagnostic> {
        while self.active.last().is_some_and(|&end| end >= self.pending.len()) {
            self.active.pop();
        }
        self.active.push(self.pending.len());
        *self.produced += 1 + parts.iter().map(|part| part.len()).sum::<usize>();
        let message = if self.active.len() > MACRO_DEPTH {
            format!("macros nest more than {MACRO_DEPTH} deep at `{}`", decode(name))
        } else if *self.produced > EXPANSION_BYTES {
            format!("macros expand to more than {} MiB in this file", EXPANSION_BYTES >> 20)
        } else {
            self.pending.push(SEPARATOR);
            self.pending.extend(parts.iter().rev().flat_map(|part| part.iter().rev()));
            return Ok(());
        };
        Err(Diagnostic::error(Code::Limit, self.span(), message)
            .help("look for a macro that expands to itself"))
    }

    /// The arguments after an opening parenthesis.
    fn arguments(&mut self, name: &[u8], count: usize) -> Result<Vec<Vec<u8>>, Diagnostic> {
        let (mut arguments, mut argument) = (Vec::new(), Vec::new());
        let (mut depth, mut quote) = (0_usize, Quote::default());
        loop {
            let Some(byte) = self.take().or_else(|| self.next_line()) else {
                let message = format!("the arguments of the macro `{}` do not end", decode(name));
                let span = self.line.span(self.start..self.start + 1);
                return Err(Diagnostic::error(Code::Syntax, span, message));
            };
            quote.step(byte);
            match byte {
                _ if quote.is_open() => {}
                b'(' => depth += 1,
                b')' if depth == 0 => break,
                b')' => depth -= 1,
                b',' if depth == 0 => {
                    arguments.push(std::mem::take(&mut argument));
                    continue;
                }
                _ => {}
            }
            argument.extend((byte != SEPARATOR).then_some(byte));
        }
        if count > 0 || !trim(&argument).is_empty() {
            arguments.push(argument);
        }
        if arguments.len() != count {
            let (name, given) = (decode(name), arguments.len());
            let message = format!("the macro `{name}` takes {count} arguments, not {given}");
            return Err(Diagnostic::error(Code::Syntax, self.span(), message));
        }
        Ok(arguments)
    }

    /// Extends the line by the next one, and gives the blank that stands for the line break.
    fn next_line(&mut self) -> Option<u8> {
        match &mut self.mode {
            Mode::Source(lines) => lines.read_spliced(self.line).then_some(b' '),
            Mode::Directive => None,
        }
    }
}
