//! Replaces the [`rex_ir::Work`] in device code with [`rex_ir::plan::Step`]s.
//!
//! Code runs at one of a few [`Level`]s. Inside a parallel region, and wherever one thread runs
//! alone, statements stay as they are and only constructs change. A team's sequential code is
//! different, as the whole block must reach each parallel region in it: see [`team`].

mod allocations;
mod barriers;
mod constructs;
mod counters;
mod in_order;
mod loops;
mod parts;
pub mod scan;
mod shared_memory;
mod sharing;
mod stretch;
mod team;
mod temporaries;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::plan::Partial;
use rex_ir::{Code, Diagnostic, Span, Stmt, StmtKind, SymbolId, Unit};

use crate::analysis::Analysis;
pub use barriers::prune;
pub use counters::{separate_counters, separate_counters_in};
pub use in_order::copies_in_order;
pub use loops::{Nest, axes};
pub use shared_memory::SharedMemory;
pub use stretch::of as stretch;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// A team's sequential code, which every thread of the block passes through.
    Team,
    /// One thread runs this code, and any parallel region in it.
    Thread,
    /// The start of a loop kernel, whose block is already the team of its parallel region.
    Grid,
}

#[derive(Clone, Debug)]
pub struct Context {
    pub level: Level,
    /// Variables that have the same value in every thread of the block, and do not change.
    pub uniform: BTreeSet<SymbolId>,
    /// Variables that no other block can reach.
    pub block_local: BTreeSet<SymbolId>,
    /// Variables that the other threads of the current team do not share.
    pub private: BTreeSet<SymbolId>,
    /// Scalars in no clause that threads share here, of which a loop may give each thread a copy.
    /// Each comes with whether it may have other names.
    pub temporaries: BTreeMap<SymbolId, bool>,
    /// See [`rex_ir::DataSharing::gathered`].
    pub gathered: BTreeSet<SymbolId>,
    /// The innermost worksharing loop has an `ordered` clause.
    pub ordered: bool,
}

impl Context {
    pub fn new(level: Level) -> Self {
        let none = BTreeSet::new;
        Self {
            level,
            uniform: none(),
            block_local: none(),
            private: none(),
            gathered: none(),
            temporaries: BTreeMap::new(),
            ordered: false,
        }
    }

    fn at(&self, level: Level) -> Self {
        Self { level, ..self.clone() }
    }

    /// An inner scope declares the symbol, or a copy of it.
    fn declare(&mut self, symbol: SymbolId) {
        self.uniform.remove(&symbol);
        self.block_local.insert(symbol);
        self.private.insert(symbol);
    }
}

/// Lowers the code of one kernel or procedure.
pub struct Lowerer<'a> {
    analysis: &'a Analysis<'a>,
    unit: &'a Unit,
    /// Called procedures need to know the current team.
    pub publish: bool,
    /// The code may set the size of the next team with `omp_set_num_threads`.
    pub requests_threads: bool,
    /// The code is a procedure's, whose caller may be in the middle of a worksharing loop.
    pub is_orphaned: bool,
    /// Other blocks may be running the same code.
    pub many_blocks: bool,
    /// How many loops of a loop kernel run along the axes of the grid.
    pub grid_axes: Option<usize>,
    /// Those axes leave x to the lanes of each iteration.
    pub has_rows: bool,
    /// The items that are reduced over all blocks.
    pub league_reductions: Vec<Partial>,
    /// Some have bins for the whole grid.
    pub has_league_bins: bool,
    /// The `critical` constructs whose locks the checks at launch make needless.
    pub checked_locks: Vec<Span>,
    /// It put a variable of the block on the heap.
    pub allocates: bool,
    /// Those of [`Context::temporaries`] that got copies.
    pub temporaries: BTreeSet<SymbolId>,
    pub diagnostics: Vec<Diagnostic>,
    pub shared: SharedMemory,
}

impl<'a> Lowerer<'a> {
    pub fn new(analysis: &'a Analysis<'a>) -> Self {
        Self {
            analysis,
            unit: analysis.unit,
            publish: false,
            requests_threads: false,
            is_orphaned: false,
            many_blocks: true,
            grid_axes: None,
            has_rows: false,
            league_reductions: Vec::new(),
            has_league_bins: false,
            checked_locks: Vec::new(),
            allocates: false,
            temporaries: BTreeSet::new(),
            diagnostics: Vec::new(),
            shared: SharedMemory::default(),
        }
    }

    pub fn block(&mut self, body: Vec<Stmt>, context: &Context) -> Vec<Stmt> {
        if context.level == Level::Team {
            return self.team_block(body, context);
        }
        let mut context = context.clone();
        let mut lowered = Vec::with_capacity(body.len());
        for mut stmt in body {
            match stmt.kind {
                StmtKind::Work(work) => {
                    lowered.extend(self.work(*work, &context));
                    continue;
                }
                StmtKind::Declare { symbol, .. } => context.declare(symbol),
                StmtKind::Loop(ref nest) if nest.control.declares => {
                    context.declare(nest.control.variable)
                }
                _ => {}
            }
            for block in stmt.blocks_mut() {
                *block = self.block(std::mem::take(block), &context);
            }
            lowered.push(stmt);
        }
        lowered
    }

    fn refuse(&mut self, span: Span, what: impl AsRef<str>, help: &str) {
        let message = format!("rex cannot translate {}", what.as_ref());
        self.diagnostics.push(Diagnostic::error(Code::Unsupported, span, message).help(help));
    }
}
