//! Turns a file into statements: preprocessing, `include`, source form and continuation are
//! settled here, once, and every byte keeps its origin.

pub(crate) mod limits;
pub(crate) mod text;
mod twins;

mod condition;
mod expand;
mod form;
mod include;
mod join;
mod lines;
mod macros;
mod options;
mod preprocess;
mod statement;

use std::collections::BTreeSet;
use std::ops::Range;

use rex_ir::directives::Standard;
use rex_ir::{Code, Diagnostic, FileId, Inclusion, Loader, Renumbering, SourceForm, Span, Warning};

use form::LineKind;
use include::Syntax;
use join::Joiner;
use lines::Lines;
use macros::{GFORTRAN_MACROS, Macros};
use text::Text;

pub use options::Options;
pub(crate) use statement::{Statement, StatementKind, end_of, start_of};

/// A file as the host compiler's parser sees it.
#[derive(Debug, Default)]
pub(crate) struct Source {
    pub statements: Vec<Statement>,
    pub has_directives: bool,
    pub included: Vec<FileId>,
    pub inclusions: Vec<Inclusion>,
    pub sought: BTreeSet<String>,
    pub openacc: Vec<Span>,
    pub lone_openacc: Option<Span>,
    /// The `!$cuf` sentinels.
    pub cuda_kernels: Vec<Span>,
    /// Text that the host compiler must read differently.
    pub replaced: Vec<(Span, String)>,
    pub renumbering: Renumbering,
    pub diagnostics: Vec<Diagnostic>,
}

struct Reader<'a> {
    main: FileId,
    options: &'a Options,
    loader: &'a dyn Loader,
    macros: Macros,
    joiner: Joiner,
    out: Source,
    /// Files with `#pragma once`.
    read_once: Vec<FileId>,
    /// The counts that [`limits`] bounds.
    depth: usize,
    included_bytes: usize,
    produced: usize,
    /// A limit was passed, so nothing more is read.
    stopped: bool,
}

pub(crate) fn read(file: FileId, options: &Options, loader: &dyn Loader) -> Source {
    let mut reader = Reader {
        main: file,
        options,
        loader,
        macros: Macros::built_in(),
        joiner: Joiner::new(options.form, options.followed.has(Standard::OpenAcc)),
        out: Source::default(),
        read_once: Vec::new(),
        depth: 0,
        included_bytes: 0,
        produced: 0,
        stopped: false,
    };
    if options.preprocess {
        reader.define_options();
    }
    reader.read_file(file, options.preprocess);
    let Reader { mut joiner, mut out, stopped, .. } = reader;
    joiner.finish();
    out.diagnostics.append(&mut joiner.diagnostics);
    let statements = if stopped { Vec::new() } else { joiner.statements };
    let has_directives = statements.iter().any(Statement::is_directive);
    Source {
        statements,
        has_directives,
        openacc: joiner.openacc,
        lone_openacc: joiner.twins.first_alone(),
        ..out
    }
}

impl Reader<'_> {
    fn report(&mut self, diagnostic: Diagnostic) {
        self.stopped |= diagnostic.code == Code::Limit;
        self.out.diagnostics.push(diagnostic);
    }

    fn define_options(&mut self) {
        let predefined: Vec<&str> = match &self.options.predefined {
            Some(macros) => macros.iter().map(String::as_str).collect(),
            None => GFORTRAN_MACROS.split(' ').collect(),
        };
        for option in predefined.into_iter().chain(self.options.defines.iter().map(String::as_str))
        {
            if let Err(reason) = self.macros.define_option(option) {
                let message = format!("`-D{option}` defines no macro: {reason}");
                self.report(Diagnostic::error(Code::Syntax, Span::new(self.main, 0..0), message));
            }
        }
        self.options.undefines.iter().for_each(|name| self.macros.undefine(name.as_bytes()));
    }

    fn read_file(&mut self, file: FileId, preprocess: bool) {
        let source = self.loader.sources().get(file);
        if preprocess {
            return self.preprocess(file, &source);
        }
        let mut lines = Lines::new(file, &source.text);
        let (mut line, mut start, mut warned) = (Text::default(), lines.offset(), false);
        while !self.stopped && lines.read(&mut line) {
            match line.bytes().strip_prefix(b"#") {
                None => self.line(&line, Span::new(file, start..lines.offset())),
                Some(rest) if warned || is_line_marker(rest) => {}
                Some(_) => {
                    warned = true;
                    self.report(not_preprocessed(line.whole()));
                }
            }
            start = lines.offset();
            line.clear();
        }
    }

    /// Takes a line that is past the preprocessor.
    fn line(&mut self, line: &Text, extent: Span) {
        let (bytes, form) = (line.bytes(), self.options.form);
        self.out.cuda_kernels.extend(form::sentinel(bytes, form, "$cuf").map(|at| line.span(at)));
        if let Some(at) = form::sentinel(bytes, form, "@acc")
            && self.options.followed.has(Standard::OpenAcc)
        {
            return self.conditional_line(line, at, extent);
        }
        let kind = match self.options.form {
            SourceForm::Free => form::free(bytes, self.joiner.is_continuing()),
            SourceForm::Fixed => form::fixed(bytes, self.options.fixed_line_length),
        };
        if let LineKind::Code(fields) = &kind
            && !fields.marked
        {
            // gfortran takes an `include` line from any column.
            let text = if fields.label.is_empty() { fields.text.start } else { fields.label.start };
            if let Some(name) = form::included_name(&bytes[text..fields.text.end]) {
                let span = line.span(text::skip(bytes, text, text::is_blank)..fields.text.end);
                return self.include(&name, Syntax::Fortran, span, extent);
            }
        }
        self.joiner.line(line, kind, extent);
    }

    /// What follows `!@acc` is code, also for the host compiler, which does not know the sentinel.
    fn conditional_line(&mut self, line: &Text, sentinel: Range<usize>, extent: Span) {
        let (span, blanks) = (line.span(sentinel.clone()), " ".repeat(sentinel.len()));
        let mut code = Text::default();
        code.append(line, 0..sentinel.start);
        code.push_derived(blanks.as_bytes(), span);
        code.append(line, sentinel.end..line.bytes().len());
        if form::sentinel(code.bytes(), self.options.form, "@acc").is_none() {
            self.out.replaced.push((span, blanks));
            self.line(&code, extent);
        }
    }
}

fn is_line_marker(text: &[u8]) -> bool {
    text.trim_ascii_start().first().is_none_or(u8::is_ascii_digit)
}

fn not_preprocessed(span: Span) -> Diagnostic {
    let message = "this file is not preprocessed, so its `#` lines have no effect";
    Diagnostic::warning(Warning::NotPreprocessed, span, message)
        .help("add `-cpp` to the Fortran flags, or use an extension in capitals such as `.F90`")
}
