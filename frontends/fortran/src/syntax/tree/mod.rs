//! Puts statements together into units, Fortran's constructs and those of directives.
//!
//! A statement that closes a block ends every block inside the one that it belongs to, and one
//! that belongs to none is set aside. So a fault in the structure stays where it is.

mod block;
mod check;
mod construct;
mod cuda;
mod definition;
mod directive;
mod forking;
mod jumps;
mod openacc;
mod openings;
mod placement;
mod postponed;
mod purity;
mod selection;
mod shared_labels;
mod unit;
mod variant;

use rex_ir::directives::{self, Followed, Leaf, Standard, syntax};
use rex_ir::{Code, Diagnostic, FileId, SourceForm, Span, Warning};

use super::ParsedFile;
use super::cursor::Cursor;
use super::forks::Fork;
use super::statement::{Block, Context, Form};
use crate::ast::{
    BadDirective, Label, Name, Other, OtherKind, ProgramUnit, Spec, SpecKind, Stmt, Use,
};
use crate::reader::limits::CONSTRUCT_DEPTH;
use crate::reader::text::decode;
use crate::reader::{Options, Source, Statement, StatementKind};
use crate::typing::library::{self, MPI_HEADER};

type Directive = directives::Directive<syntax::Expr>;

/// A parsed statement or directive.
enum Item {
    Code(Box<Line>),
    /// With the reasons why its clauses did not parse.
    Directive(Box<Directive>, Vec<Diagnostic>),
    /// With a warning if its name looks misspelt.
    BadDirective(BadDirective, Option<Box<Diagnostic>>),
}

struct Line {
    form: Form,
    name: Option<Name>,
    /// Why `form` holds a stand-in.
    fault: Option<Other>,
}

/// Something that is open at the current statement.
#[derive(PartialEq)]
enum Frame {
    Fortran(Block),
    /// A `do` construct that ends at a label.
    Labelled(Label),
    /// A construct that is waiting for its `end` directive.
    Directive(Vec<Leaf>),
    /// A directive that governs only the next statement or two.
    Prefix,
}

/// A directive's construct whose statements are being taken.
struct Open {
    leaves: Vec<Leaf>,
    /// The name of its `end` directive, which differs if a `begin metadirective` chose it.
    closer: Vec<Leaf>,
}

struct TreeBuilder<'a> {
    source: &'a Source,
    form: SourceForm,
    followed: Followed,
    /// The indices of the statements to take.
    order: Vec<usize>,
    /// The place in `order` of the next statement, which is `peeked` once it is parsed.
    next: usize,
    peeked: Option<Item>,
    frames: Vec<Frame>,
    open: Vec<Open>,
    labelled: Vec<shared_labels::LabelledLoop>,
    /// The label of the last statement that was taken, not counting directives.
    last_label: Option<Label>,
    /// The value of `next` after the last statement that belonged to no unit.
    last_skipped: Option<usize>,
    /// What the innermost unit or `block` construct has gathered so far.
    specification: Vec<Spec>,
    formats: Vec<(Label, Vec<u8>)>,
    directives: Vec<Directive>,
    replaced: Vec<(Span, String)>,
    used: Vec<Name>,
    /// The `routine` directives that stand before the subprogram that they are for.
    routines: Vec<Spec>,
    /// The innermost unit has an execution part.
    executes: bool,
    postponed: postponed::Postponed,
    extents: Vec<selection::Extent>,
    forks: Vec<Fork>,
    /// A choice that is to be made outside the `target` construct that is open.
    awaits_target: Option<forking::Undecided>,
    cuda: Vec<Diagnostic>,
    /// Faults in the structure of units.
    diagnostics: Vec<Diagnostic>,
    /// What is wrong with directives that have no place in the tree.
    directive_errors: Vec<Diagnostic>,
}

/// A statement is large, most blocks have few, and a program's trees are kept together.
fn shrink(unit: &mut ProgramUnit) {
    fn block(body: &mut Vec<Stmt>) {
        body.shrink_to_fit();
        body.iter_mut().flat_map(|stmt| stmt.bodies_mut()).for_each(block);
    }
    block(&mut unit.body);
    unit.specification.shrink_to_fit();
    unit.contains.shrink_to_fit();
    unit.contains.iter_mut().for_each(shrink);
}

pub fn build(file: FileId, options: &Options, mut source: Source) -> ParsedFile {
    let Options { form, followed, .. } = *options;
    let selection::Selection { order, removed, diagnostics: overlaps } =
        selection::select(&mut source, form, followed);
    let mut builder = TreeBuilder::new(&source, form, followed, order);
    let (mut units, origins) = builder.units();
    let TreeBuilder {
        directives,
        mut replaced,
        mut used,
        forks,
        mut cuda,
        diagnostics: faults,
        mut directive_errors,
        ..
    } = builder;
    let Source { has_directives, included, sought, openacc, mut diagnostics, .. } = source;
    replaced.append(&mut source.replaced);
    if has_directives && followed.has(Standard::OpenAcc) {
        replaced.extend(purity::settle(&mut units));
    }
    replaced.sort();
    replaced.dedup();
    directive_errors.extend(overlaps);
    if let Some(limit) = faults.iter().find(|fault| fault.code == Code::Limit) {
        diagnostics.push(limit.clone());
        units.clear();
    } else {
        diagnostics.extend(faults);
    }
    let sound = !diagnostics.iter().any(Diagnostic::is_error);
    if has_directives {
        let language = rex_ir::Language::Fortran(form);
        units.iter_mut().for_each(|unit| check::unit(unit, language, &mut directive_errors));
    }
    diagnostics.append(&mut directive_errors);
    cuda.extend(source.cuda_kernels.iter().map(|span| cuda::kernel_loop(*span, followed)));
    let is_cuda = cuda.iter().any(Diagnostic::is_error);
    diagnostics.retain(|_| !is_cuda);
    diagnostics.append(&mut cuda);
    units.iter_mut().for_each(shrink);
    used.sort_by(|first, second| first.key.cmp(&second.key));
    used.dedup_by(|later, first| later.key == first.key);
    ParsedFile {
        file,
        form,
        followed,
        units,
        origins,
        directives,
        replaced,
        removed,
        renumbering: source.renumbering,
        included,
        inclusions: source.inclusions,
        sought,
        openacc,
        lone_openacc: source.lone_openacc,
        diagnostics,
        sound: sound && !is_cuda,
        is_cuda,
        newer_openmp: library::newer_openmp(source.statements.iter().map(|it| it.text.bytes())),
        used,
        forks,
    }
}

fn invalid(reason: impl Into<String>) -> Other {
    Other::new(OtherKind::Invalid, reason)
}

impl<'a> TreeBuilder<'a> {
    fn new(source: &'a Source, form: SourceForm, followed: Followed, order: Vec<usize>) -> Self {
        Self {
            source,
            form,
            followed,
            order,
            next: 0,
            peeked: None,
            frames: Vec::new(),
            open: Vec::new(),
            labelled: Vec::new(),
            last_label: None,
            last_skipped: None,
            specification: Vec::new(),
            formats: Vec::new(),
            directives: Vec::new(),
            replaced: Vec::new(),
            used: Vec::new(),
            routines: Vec::new(),
            executes: false,
            postponed: Default::default(),
            extents: Vec::new(),
            forks: Vec::new(),
            awaits_target: None,
            cuda: Vec::new(),
            diagnostics: Vec::new(),
            directive_errors: Vec::new(),
        }
    }

    /// The statements from a place in the order on.
    fn statements(&self, from: usize) -> impl Iterator<Item = &'a Statement> {
        let all = &self.source.statements;
        self.order.get(from..).unwrap_or_default().iter().map(|index| &all[*index])
    }

    fn upcoming(&self) -> Option<&'a Statement> {
        self.statements(self.next).next()
    }

    /// The statement that was taken last.
    fn previous(&self) -> Option<&'a Statement> {
        self.statements(self.next.checked_sub(1)?).next()
    }

    fn peek(&mut self, context: Context) -> Option<&Item> {
        if self.peeked.is_none() {
            self.peeked = Some(self.item(self.upcoming()?, context));
        }
        self.peeked.as_ref()
    }

    /// The next statement's form, if it is not a directive.
    fn peek_form(&mut self, context: Context) -> Option<&Form> {
        match self.peek(context)? {
            Item::Code(line) => Some(&line.form),
            _ => None,
        }
    }

    /// The form of the next statement after any directives, if it is near.
    fn next_code(&self, context: Context) -> Option<Form> {
        const REACH: usize = 64;
        let mut ahead = self.statements(self.next).take(REACH);
        match self.item(ahead.find(|each| !each.is_directive())?, context) {
            Item::Code(line) => Some(line.form),
            _ => None,
        }
    }

    fn take(&mut self, context: Context) -> Option<(Item, &'a Statement)> {
        let statement = self.upcoming()?;
        let item = self.peeked.take().unwrap_or_else(|| self.item(statement, context));
        self.next += 1;
        match &item {
            Item::Code(line) => {
                self.last_label = statement.label;
                self.cuda.extend(cuda::refusal(line, statement));
            }
            Item::Directive(directive, errors) if errors.is_empty() => {
                self.directives.push((**directive).clone());
            }
            Item::BadDirective(_, Some(warning)) => self.directive_errors.push((**warning).clone()),
            _ => {}
        }
        Some((item, statement))
    }

    /// Takes the next statement if it is the `end` of a block of this kind.
    fn take_end(&mut self, block: Block, context: Context) -> Option<&'a Statement> {
        let is_end = matches!(self.peek_form(context), Some(Form::End(ended)) if *ended == block);
        if is_end { self.take(context).map(|(_, statement)| statement) } else { None }
    }

    fn item(&self, statement: &Statement, context: Context) -> Item {
        let mut cursor = Cursor::new(&statement.text, self.form);
        let (form, name) = match statement.kind {
            StatementKind::Code => cursor.statement(context),
            StatementKind::Directive(standard, _) => {
                return directive::parse(&statement.text, standard, self.form);
            }
            StatementKind::MissingInclude => (Form::Spec(missing_include(statement)), None),
            StatementKind::Malformed(reason) => {
                let reason = format!("a malformed statement ({reason})");
                (Form::Unknown(cursor.other(OtherKind::Invalid, reason)), None)
            }
        };
        let fault = cursor.fault.map(|failure| cursor.unparsed(failure));
        Item::Code(Box::new(Line { form, name, fault }))
    }

    /// Runs `inner` with one more frame open. Past the limit, the rest of the file is skipped.
    fn within<T>(&mut self, frame: Frame, span: Span, inner: impl FnOnce(&mut Self) -> T) -> T {
        if self.frames.len() == CONSTRUCT_DEPTH {
            let message = format!("units and constructs nest more than {CONSTRUCT_DEPTH} deep");
            self.diagnostics.push(Diagnostic::error(Code::Limit, span, message));
            (self.next, self.peeked) = (self.order.len(), None);
        }
        self.frames.push(frame);
        let value = inner(self);
        self.frames.pop();
        value
    }

    /// Reports a fault in the structure of units. Without directives in the file, nothing that
    /// rex does depends on it, and it is left for the host compiler to judge.
    fn fault(&mut self, span: Span, message: String) {
        let error = Diagnostic::error(Code::Syntax, span, message);
        self.diagnostics.push(match self.source.has_directives {
            true => error,
            false => error.softened(Warning::UnparsedHostCode),
        });
    }

    fn specify(&mut self, kind: SpecKind, span: Span) {
        if let SpecKind::Use(Use { module, intrinsic: None | Some(false), .. }) = &kind {
            self.used.push(module.clone());
        }
        self.specification.push(Spec { kind, span });
    }
}

/// What stands for an included file that was not found.
fn missing_include(statement: &Statement) -> SpecKind {
    let name = decode(statement.text.bytes());
    let modules =
        [("omp_lib.h", "omp_lib"), ("openacc_lib.h", "openacc"), (MPI_HEADER, MPI_HEADER)];
    if let Some((_, module)) = modules.iter().find(|it| it.0 == name) {
        let module = Name::new(module, statement.text.whole());
        return SpecKind::Use(Use {
            module,
            intrinsic: Some(true),
            only: false,
            items: Vec::new(),
        });
    }
    SpecKind::Other(Other::new(OtherKind::MissingInclude, name))
}
