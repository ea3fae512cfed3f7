//! How each variable of the host reaches a kernel, in the cheapest way that the analysis allows.

use std::collections::BTreeMap;

use rex_ir::directives::advice;
use rex_ir::plan::{Capture, Passing, Scheme, Writers};
use rex_ir::{Access, Code, Diagnostic, Indirection, Storage, Symbol, SymbolId, Unit, Warning};

use super::copies::{Copies, Iteration};
use super::rules::{Rule, Rules};
use crate::analysis::{Analysis, Checks, Memory, Place, Readers, Usage, Uses};
use crate::offload::Category;

pub struct Captures<'a> {
    pub analysis: &'a Analysis<'a>,
    pub rules: &'a Rules<'a>,
    pub memory: &'a Memory<'a>,
    pub iteration: &'a Iteration<'a>,
    pub uses: &'a Uses,
    pub scheme: Scheme,
}

/// Whether the variable's bits fit a parameter slot.
fn fits_slot(symbol: &Symbol, unit: &Unit) -> bool {
    let direct = symbol.indirection == Indirection::Direct && !symbol.attributes.optional;
    direct && symbol.ty.is_scalar() && symbol.ty.size(&unit.records).is_some_and(|bytes| bytes <= 8)
}

impl Captures<'_> {
    /// In order of first use. Dimensions are left for [`super::parameters`].
    pub fn collect(&self, diagnostics: &mut Vec<Diagnostic>) -> Vec<Capture> {
        let variables = self.uses.variables.iter();
        let mut used: Vec<_> = variables.filter(|(id, _)| self.rules.is_captured(**id)).collect();
        used.sort_by_key(|(symbol, usage)| (usage.span.start, **symbol));
        let mut captures = Vec::new();
        for (&symbol, usage) in used {
            match self.passing(symbol, usage) {
                Ok(passing) => {
                    let capture = self.capture(symbol, passing, usage);
                    diagnostics.extend(self.lost_result(&capture, usage));
                    captures.push(capture);
                }
                Err(error) => diagnostics.push(error),
            }
        }
        captures
    }

    fn capture(&self, symbol: SymbolId, passing: Passing, usage: &Usage) -> Capture {
        let variable = &self.analysis.unit[symbol];
        let may_prove = self.analysis.options.optimize && !variable.attributes.volatile;
        let data = self.data(symbol, passing);
        // Procedures reach a global by its own symbol, and not through the kernel's parameter.
        let has_other_names = !may_prove
            || matches!(variable.storage, Storage::Global(_))
            || self.memory.has_other_names(&data);
        let follows = may_prove && passing == Passing::Translated;
        let target_writers = match follows.then(|| self.memory.unwritten_if(&data)).flatten() {
            _ if self.memory.writes_through(symbol) => Writers::Anyone,
            Some(checks) if checks.is_empty() => Writers::Nobody,
            Some(_) => Writers::OtherNames,
            None => Writers::Anyone,
        };
        Capture {
            symbol,
            passing,
            firstprivate: usage.named && self.rules.is_copied(symbol),
            unmodified: !usage.modified(),
            writers: if may_prove { self.memory.writers(symbol) } else { Writers::Anyone },
            target_writers,
            has_other_names,
            is_temporary: false,
            restricted: self.restricted_if(symbol, passing).is_some_and(|it| it.is_empty()),
            dimensions: Vec::new(),
            compact: false,
            apart: None,
        }
    }

    fn data(&self, symbol: SymbolId, passing: Passing) -> Place {
        self.memory.passed(symbol, matches!(passing, Passing::Translated | Passing::Value))
    }

    /// The checks after which a variable is [`Capture::restricted`], if there are any such.
    pub fn restricted_if(&self, symbol: SymbolId, passing: Passing) -> Option<Checks> {
        let variable = &self.analysis.unit[symbol];
        let may_prove = self.analysis.options.optimize && !variable.attributes.volatile;
        if !may_prove || self.uses.of(symbol).reduced {
            return None;
        }
        let data = self.data(symbol, passing);
        let are_threads_silent =
            self.scheme == Scheme::Loop && !self.uses.communicates && self.uses.api.is_empty();
        let may_be_exclusive =
            are_threads_silent && !matches!(variable.storage, Storage::Global(_));
        let exclusive = may_be_exclusive.then(|| self.memory.exclusive_if(&data)).flatten();
        self.memory.unwritten_if(&data).into_iter().chain(exclusive).min_by_key(Checks::len)
    }

    fn passing(&self, id: SymbolId, usage: &Usage) -> Result<Passing, Diagnostic> {
        let unit = self.analysis.unit;
        let (symbol, name) = (&unit[id], &unit[id].name);
        if symbol.attributes.thread_private {
            let message =
                format!("`{name}` is threadprivate, so a region on a device cannot use it");
            return Err(Diagnostic::error(Code::Clause, usage.span, message)
                .help("copy it to a local variable before the region"));
        }
        if !usage.named && !self.rules.setting.kept.contains_key(&id) {
            // A private copy is absent or unallocated if the original is, which its address tells.
            let may_be_absent =
                symbol.attributes.optional || symbol.indirection == Indirection::Allocatable;
            return Ok(if may_be_absent { Passing::DeviceAddress } else { Passing::BoundsOnly });
        }
        let is_shared = match self.copies(id) {
            Copies::Unclear => return Err(self.unclear(id, usage)),
            copies => copies == Copies::One,
        };
        Ok(match self.rules.of(id) {
            Rule::Missing => {
                let clause = advice::of(self.rules.offload.standard).list_all;
                let message = format!("`{name}` is in no clause, and `{clause}` asks for one");
                return Err(Diagnostic::error(Code::Clause, usage.span, message)
                    .label(self.rules.offload.span, "add it to a clause here"));
            }
            Rule::Pointer if is_shared && self.may_pass_on(id) => {
                let message = format!(
                    "rex cannot translate threads that synchronise on the pointer `{name}` itself"
                );
                return Err(Diagnostic::error(Code::Unsupported, usage.span, message)
                    .help("synchronise on an index instead"));
            }
            Rule::Pointer => Passing::Translated,
            Rule::DeviceAddress => Passing::DeviceAddress,
            // Only the association is copied, and the view is already each thread's own.
            Rule::Firstprivate if symbol.indirection == Indirection::Pointer => Passing::Mapped,
            Rule::Firstprivate | Rule::DevicePointer if fits_slot(symbol, unit) && !is_shared => {
                Passing::Value
            }
            Rule::Firstprivate | Rule::DevicePointer => Passing::Copied,
            Rule::Mapped if self.is_literal(id, usage) => Passing::ValueUnlessPresent,
            Rule::Mapped => Passing::Mapped,
            Rule::Kept(keeping) => Passing::Kept(keeping),
        })
    }

    /// How many copies there are of a scalar that the region has its own of, and changes.
    pub fn copies(&self, id: SymbolId) -> Copies {
        let is_changed = self.uses.of(id).modified() && self.rules.is_copied(id);
        let symbol = &self.analysis.unit[id];
        match self.scheme {
            _ if !is_changed || !symbol.ty.is_scalar() => Copies::Separate,
            Scheme::Spmd => self.iteration.among_teams(id),
            Scheme::Loop => match self.iteration.among_threads(id) {
                Copies::Unclear if self.rules.lists_copy(id) => Copies::One,
                copies => copies,
            },
        }
    }

    fn may_pass_on(&self, id: SymbolId) -> bool {
        self.iteration.may_synchronise_on(id) || self.uses.fences || self.uses.has_locks()
    }

    fn unclear(&self, id: SymbolId, usage: &Usage) -> Diagnostic {
        let name = &self.analysis.unit[id].name;
        let message = format!("rex cannot tell whether the threads of this loop share `{name}`");
        Diagnostic::error(Code::Unsupported, usage.span, message)
            .label(self.rules.offload.span, "they synchronise, and only some paths set it first")
            .help(format!("say what is meant, with `private({name})` or `map(to: {name})`"))
    }

    /// Whether a mapped scalar needs no storage on the device, unless something else gives it some.
    fn is_literal(&self, id: SymbolId, usage: &Usage) -> bool {
        let (unit, symbol) = (self.analysis.unit, &self.analysis.unit[id]);
        self.analysis.options.optimize
            && fits_slot(symbol, unit)
            && Category::of(symbol) == Category::Scalar
            && !(symbol.attributes.volatile || matches!(symbol.storage, Storage::Global(_)))
            && self.rules.is_plainly_mapped(id)
            && !usage.modified()
    }

    /// The scalars in no clause that threads share, and that a loop may give each thread a copy of.
    pub fn temporaries(&self, captures: &[Capture]) -> BTreeMap<SymbolId, bool> {
        let is_one = |capture: &&Capture| {
            let id = capture.symbol;
            let is_reached = self.scheme == Scheme::Spmd && self.memory.may_keep_address(id);
            self.analysis.unit.is_plain_scalar(id)
                && !capture.unmodified
                && (self.rules.is_implicit(id) || capture.passing == Passing::Translated)
                && (self.scheme == Scheme::Spmd || !capture.firstprivate)
                && !(is_reached || self.iteration.may_synchronise_on(id))
        };
        let temporaries = captures.iter().filter(is_one);
        temporaries.map(|it| (it.symbol, it.has_other_names && !it.firstprivate)).collect()
    }

    fn lost_result(&self, capture: &Capture, usage: &Usage) -> Option<Diagnostic> {
        let name = &self.analysis.unit[capture.symbol].name;
        let is_lost = capture.firstprivate
            && usage.access == Access::Write
            && !usage.read
            && !self.rules.lists_copy(capture.symbol)
            && self.analysis.host.readers(self.rules.region, capture.symbol) == Readers::Others;
        let action = if usage.reduced { "reduced" } else { "assigned" };
        is_lost.then(|| {
            let message = format!(
                "`{name}` is {action} on the device, but the result never reaches the host"
            );
            let span = self.rules.offload.span;
            Diagnostic::warning(Warning::LostResult, usage.span, message)
                .label(span, "a scalar that is in no clause here is firstprivate")
                .help(advice::keep_result(self.rules.offload.standard, name))
        })
    }
}
