//! Prints a unit's device code as one CUDA file.
//!
//! The typed tree's variables are represented with the types of `rex_array.cuh`:
//!
//! | Variable | In CUDA |
//! |---|---|
//! | array | a view, `rex::Array<T, Rank>`, with null data when absent or unallocated |
//! | character | a view, `rex::Chars` |
//! | allocatable, pointer or optional scalar | `T *` |
//! | any other scalar or record | `T` or `T &` |

mod code;
mod declarations;
mod file;
mod line_map;
mod markers;
mod names;
mod replace;
mod reserved;
mod threads;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::Plan;
use rex_ir::{Origin, ProcedureId, RecordId, Sources, Span, SymbolId, Unit};

use serde::{Deserialize, Serialize};

use crate::writer::Writer;
use code::loops::Jumps;
use names::Names;
pub use replace::{KERNEL_MACRO, Replacement};

/// The name of a function's `rex::Stack`.
const STACK: &str = "rex_stack";

/// The macro that says that no file has a team form.
pub(crate) fn lack_macro(name: &str) -> String {
    format!("REX_LACKS_{name}")
}

#[derive(Clone, Deserialize, Serialize)]
pub struct DeviceFile {
    pub text: String,
    /// Where the text comes from. Each row holds until the next, and has between tabs a line of
    /// the text, the user's line or 0, and the user's file.
    pub lines: String,
    /// By their names.
    pub kernels: BTreeMap<String, KernelLines>,
    /// Where the user's tokens are in the text, in order, each before those that it holds. Only a
    /// file that has just been printed has them.
    #[serde(skip)]
    pub origins: Vec<Origin>,
}

/// A kernel as the user starts to tune it: one function named [`KERNEL_MACRO`], for any arrays and
/// without windows.
pub struct Single {
    pub text: String,
    /// Its parameter list, on one line.
    pub parameters: String,
}

/// First and last lines, counted from 1.
#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct KernelLines {
    /// With the macros, types and comments that come with it.
    pub all: [u32; 2],
    pub function: [u32; 2],
}

/// The CUDA file, or `None` if the unit has no device code.
pub fn print(plan: &Plan, sources: &Sources) -> Option<DeviceFile> {
    let mut printer = Printer::new(plan, sources);
    printer.file()?;
    let mut writer = printer.out;
    let names = plan.kernels.iter().map(|kernel| kernel.name.clone());
    let lines = writer.marks().chunks_exact(2).map(|marks| {
        let [function, all] = [marks[0], marks[1]].map(|mark| mark.map(|line| line as u32));
        KernelLines { all, function }
    });
    let kernels = names.zip(lines).collect();
    let traces = writer.take_traces();
    let (text, origins) = writer.finish();
    let files: BTreeSet<_> = origins.iter().flatten().map(|(file, _)| *file).collect();
    let name = |id| (id, file::comment_text(&sources.get(id).name));
    let names: BTreeMap<_, _> = files.into_iter().map(name).collect();
    let origins = origins.iter().map(|it| it.map_or((0, ""), |(id, line)| (line, &names[&id])));
    Some(DeviceFile { text, lines: line_map::print(origins), kernels, origins: traces })
}

/// Each kernel by its name, as the user starts to tune it.
pub fn singles(plan: &Plan, sources: &Sources) -> BTreeMap<String, Single> {
    let mut printer = Printer { singles: Some(BTreeMap::new()), ..Printer::new(plan, sources) };
    printer.file();
    printer.singles.unwrap_or_default()
}

struct Printer<'a> {
    unit: &'a Unit,
    plan: &'a Plan,
    sources: &'a Sources,
    names: Names,
    out: Writer,
    /// The macros in force, with their definitions.
    defined: BTreeMap<String, String>,
    /// What the printed text has named so far.
    mentioned: RefCell<Mentioned>,
    function: Function,
    /// The user's code that is being printed.
    span: Span,
    /// The largest [`Function::buffers`] so far.
    most_buffers: usize,
    /// `None` unless they are wanted.
    singles: Option<BTreeMap<String, Single>>,
}

#[derive(Default)]
struct Mentioned {
    /// In the current function.
    symbols: BTreeSet<SymbolId>,
    /// Those of them that it names other than to assign them.
    read: BTreeSet<SymbolId>,
    records: BTreeSet<RecordId>,
    /// Something of `rex_format.cuh`.
    formats: bool,
    /// Something of `rex_allocation.cuh`.
    allocates: bool,
    /// A `rex::Parts`.
    has_parts: bool,
    /// The records whose objects it allocates, copies or frees.
    managed: BTreeSet<RecordId>,
    /// Something of `rex_dispatch.cuh`.
    chooses: bool,
}

/// The function that is being printed.
#[derive(Default)]
struct Function {
    /// `None` for a kernel.
    procedure: Option<ProcedureId>,
    /// The symbols that its parameters stand for.
    parameters: BTreeSet<SymbolId>,
    /// Every symbol that its text names, once a trial printing has found them.
    needed: Option<BTreeSet<SymbolId>>,
    /// Those of them that are only assigned.
    unread: BTreeSet<SymbolId>,
    loops: Vec<Jumps>,
    /// It has [`STACK`], for its arrays of run-time size.
    has_stack: bool,
    /// How many such arrays it has declared without that.
    buffers: usize,
    /// It is a kernel that takes its [`rex_ir::plan::Kernel::windows`].
    has_windows: bool,
    /// The [`rex_ir::plan::Kernel::components`] that it has declared, with their names.
    components: Vec<(rex_ir::plan::Route, String)>,
    /// It is the body of a pair of kernels.
    is_paired: bool,
    /// It has [`rex_ir::plan::Geometry::counted_from`].
    may_stride: bool,
    /// The arrays whose elements stand for their bins here.
    bins: BTreeSet<SymbolId>,
}

impl<'a> Printer<'a> {
    fn new(plan: &'a Plan, sources: &'a Sources) -> Self {
        Self {
            unit: &plan.unit,
            plan,
            sources,
            names: Names::new(plan),
            out: Writer::default(),
            defined: BTreeMap::new(),
            mentioned: RefCell::default(),
            function: Function::default(),
            span: Span::default(),
            most_buffers: 0,
            singles: None,
        }
    }

    fn line(&mut self, text: impl AsRef<str>) {
        self.out.line(text.as_ref());
    }

    fn open(&mut self, heading: impl AsRef<str>) {
        self.out.open(heading.as_ref());
    }

    fn close(&mut self) {
        self.out.close("");
    }

    fn blank(&mut self) {
        self.out.blank();
    }

    /// Prints code that stands for the user's at `span`.
    fn at(&mut self, span: Span, print: impl FnOnce(&mut Self)) {
        let outer = (self.out.origin, self.span);
        if span != Span::default() {
            self.span = span;
            self.out.origin = Some((span.file, self.sources.line(span)));
        }
        print(self);
        (self.out.origin, self.span) = outer;
    }

    fn name(&self, symbol: SymbolId) -> String {
        let mut mentioned = self.mentioned.borrow_mut();
        mentioned.symbols.insert(symbol);
        mentioned.read.insert(symbol);
        self.names.symbol(symbol).to_owned()
    }

    /// A name such as `a_data`, for something that belongs to a symbol. No symbol has it.
    fn derived_name(&self, symbol: SymbolId, suffix: &str) -> String {
        let (own, printed) = (&self.unit[symbol].name, self.names.symbol(symbol));
        let stem = if printed.strip_suffix('_') == Some(own) { own } else { printed };
        self.names.unused(format!("{stem}_{suffix}"))
    }

    /// Prints a function twice. The first text is dropped, and only shows which variables and
    /// constants the second has to declare.
    fn in_function(
        &mut self,
        procedure: Option<ProcedureId>,
        parameters: BTreeSet<SymbolId>,
        print: impl Fn(&mut Self),
    ) {
        let has_stack = procedure.is_some_and(|id| self.plan.room_takers.contains(&id));
        self.function = Function { procedure, parameters, has_stack, ..Function::default() };
        self.mentioned.get_mut().symbols.clear();
        self.mentioned.get_mut().read.clear();
        let defined = self.defined.clone();
        self.aside(|printer| {
            printer.out.is_trial = true;
            print(printer);
        });
        self.defined = defined;
        self.most_buffers = self.most_buffers.max(self.function.buffers);
        let Mentioned { symbols, read, .. } = self.mentioned.get_mut();
        self.function.unread = symbols.difference(read).copied().collect();
        self.function.needed = Some(std::mem::take(symbols));
        print(self);
        self.function = Function::default();
    }

    /// Returns what `print` writes, instead of adding it to the file.
    fn aside(&mut self, print: impl FnOnce(&mut Self)) -> Writer {
        let fork = self.out.fork();
        let file = std::mem::replace(&mut self.out, fork);
        print(self);
        std::mem::replace(&mut self.out, file)
    }

    fn is_needed(&self, symbol: SymbolId) -> bool {
        self.function.needed.as_ref().is_none_or(|needed| needed.contains(&symbol))
    }
}
