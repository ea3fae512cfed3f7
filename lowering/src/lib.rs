//! Decides how each device construct maps its data and runs.
//!
//! The passes, in order:
//!
//! 1. [`arrays`] turns array syntax into loops, and `normalize` spells out implicit rules.
//! 2. `analysis` finds what code reads, writes and calls, and which names may share storage.
//! 3. `kernel` picks each region's scheme, captures and geometry, and `device` replaces the
//!    constructs in its body with steps.
//! 4. `room` estimates the stack that each kernel's private arrays need.
//! 5. [`data`] builds the map entries of each region and data construct, and `fallback` plans the
//!    host's own run of device code.
//! 6. `read_only` marks the loads of memory that their kernel does not write.
//!
//! No pass asks which language the code came from, except to spell a word in a message.

pub mod arrays;
pub mod data;

mod analysis;
mod api;
mod device;
mod fallback;
mod kernel;
mod normalize;
mod options;
mod procedure;
mod read_only;
mod room;
mod shape;

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::omp::Leaf;
use rex_ir::plan::{Contract, Plan};
use rex_ir::{Code, Construct, Diagnostic, ProcedureId, Region, Sources, Stmt, StmtKind, Unit};

use analysis::{Analysis, Uses};
pub use options::{OpenMp, Options};
use room::Rooms;

/// A region with an error has no operation in the plan.
pub fn lower(unit: Unit, sources: &Sources, options: Options) -> (Plan, Vec<Diagnostic>) {
    lower_tuned(unit, sources, options, &BTreeMap::new())
}

/// Launches some regions, by their indices, as the contracts of hand-tuned kernels say. Where that
/// would be wrong, the plan has a launch that is right, and [`Contract::breach`] tells them apart.
pub fn lower_tuned(
    mut unit: Unit,
    sources: &Sources,
    options: Options,
    contracts: &BTreeMap<usize, &Contract>,
) -> (Plan, Vec<Diagnostic>) {
    let tag = blake3::hash(sources.get(unit.file).name.as_bytes()).to_hex()[..6].to_owned();
    let rewrites = fallback::procedures(&unit);
    let mut by_procedure = procedure::prepare(&mut unit, options);
    let prepared: Vec<_> =
        (0..unit.regions.len()).map(|region| prepare(region, &mut unit, options)).collect();

    let analysis = Analysis::new(&unit, options);
    let mut bodies = procedure::lower(&analysis, &mut by_procedure);
    let exports_need_launch = procedure::exports_need_launch(&analysis);
    let rooms = Rooms::new(&analysis, &bodies);
    let mut plan = Plan { tag, exports_need_launch, rewrites, ..Plan::default() };
    let mut diagnostics = by_procedure.concat();
    let failed = |id: &ProcedureId| by_procedure[id.index()].iter().any(Diagnostic::is_error);
    let (mut names, mut memories) = (BTreeSet::new(), Vec::new());
    for (region, (construct, mut found)) in prepared.into_iter().enumerate() {
        let (mut calls_failed, mut fallback, mut reach) = (false, None, None);
        let kernel = construct.map(|construct| {
            let name = kernel_name(&unit.regions[region], &plan.tag, sources, &mut names);
            let contract = contracts.get(&region).copied();
            let lowered = kernel::lower(name, region, construct, contract, &analysis, &rooms);
            found
                .extend(lowered.diagnostics.into_iter().chain(unsupported_routines(&lowered.uses)));
            reach = Some(analysis::Reach::new(&lowered.uses.fields, &unit));
            calls_failed = lowered.uses.calls.iter().any(failed);
            fallback = Some(fallback::region(&unit, &lowered.kernel, &lowered.uses));
            (lowered.kernel, lowered.memory)
        });
        found.extend(data::warnings(&unit, region));
        match data::lower_region(
            &unit,
            region,
            kernel.as_ref().map(|(kernel, _)| (plan.kernels.len(), kernel)),
            fallback,
            reach.as_ref(),
            options,
        ) {
            Ok(operation) if !calls_failed && !found.iter().any(Diagnostic::is_error) => {
                plan.operations.push(operation);
                let (kernel, memory) = kernel.unzip();
                plan.kernels.extend(kernel);
                memories.extend(memory);
            }
            Ok(_) => {}
            Err(errors) => found.extend(errors),
        }
        diagnostics.append(&mut found);
    }
    plan.room_takers = rooms.takers;
    if options.optimize {
        read_only::apply(&mut plan.kernels, &memories, &mut bodies, &analysis);
    }
    for (procedure, body) in unit.procedures.iter_mut().zip(bodies) {
        procedure.body = body;
    }
    diagnostics.sort();
    diagnostics.dedup();
    plan.unit = unit;
    (plan, diagnostics)
}

/// A `target` construct with its code scalarized and normalized, or `None` for a data construct.
fn prepare(
    region: usize,
    unit: &mut Unit,
    options: Options,
) -> (Option<Construct>, Vec<Diagnostic>) {
    let mut construct = unit.regions[region].construct.clone();
    if !construct.directive.has_leaf(Leaf::Target) {
        return (None, Vec::new());
    }
    let span = construct.directive.span;
    let mut diagnostics = arrays::scalarize_region(&mut construct, unit);
    let mut body = vec![Stmt::new(StmtKind::Construct(Box::new(construct)), span)];
    normalize::region(&mut body, unit, options);
    let construct = body.first().and_then(shape::as_construct).cloned();
    if construct.is_none() {
        diagnostics.push(Diagnostic::error(
            Code::Internal,
            span,
            "this region was lost while it was prepared",
        ));
    }
    (construct, diagnostics)
}

/// The procedure and line, for the reader, and the file's tag, for the linker.
fn kernel_name(
    region: &Region,
    tag: &str,
    sources: &Sources,
    taken: &mut BTreeSet<String>,
) -> String {
    let words = region
        .procedure
        .split(|each: char| !each.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    // Fortran hosts name the kernel too, on lines of limited length.
    let procedure: String = words.collect::<Vec<_>>().join("_").chars().take(32).collect();
    let stem = format!("{procedure}_l{}_{tag}", sources.line(region.construct.directive.span));
    let mut name = stem.clone();
    for repeat in 2.. {
        if taken.insert(name.clone()) {
            break;
        }
        name = format!("{stem}_{repeat}");
    }
    name
}

fn unsupported_routines(uses: &Uses) -> impl Iterator<Item = Diagnostic> {
    uses.api.iter().filter(|(name, _)| !api::is_supported(name)).map(|(name, span)| {
        Diagnostic::error(Code::Unsupported, *span, format!("rex has no `{name}` on the device"))
            .help("call it on the host, and pass its result to the region")
    })
}
