//! The one map builder: what the host does at `target` and at the data constructs.

mod clauses;
mod components;
mod designator;
mod entries;
mod holders;
mod implicit;
mod mappers;

use rex_ir::omp::{ClauseKind, Keyword, Leaf};
use rex_ir::plan::{Action, Base, Fallback, Kernel, Operation};
use rex_ir::{Code, Diagnostic, Indirection, Storage, Unit};

use crate::Options;
use crate::analysis::Reach;
use entries::Builder;

/// Lowers the host's side of a region. A `target` construct comes with its kernel, that
/// kernel's index in the plan, and its fallback.
pub fn lower_region(
    unit: &Unit,
    region: usize,
    kernel: Option<(usize, &Kernel)>,
    fallback: Option<Fallback>,
    reach: Option<&Reach>,
    options: Options,
) -> Result<Operation, Vec<Diagnostic>> {
    let construct = &unit.regions[region].construct;
    let directive = &construct.directive;
    let leaf = directive.leaves.first().copied().unwrap_or(Leaf::Target);
    let mut errors = clauses::check(directive, leaf);

    let mut builder = Builder::new(unit, &unit.regions[region], leaf, reach, options);
    let mut entries = builder.listed();
    if let Some((_, kernel)) = kernel {
        implicit::add(&mut builder, kernel, &mut entries);
        entries.extend(builder.pointees(kernel));
        entries.extend(builder.private_copies(kernel));
    }
    errors.append(&mut builder.errors);

    let action = match (leaf, fallback) {
        (_, Some(fallback)) => Action::Launch(Box::new(fallback)),
        (Leaf::TargetEnterData, _) => Action::Enter,
        (Leaf::TargetExitData, _) => Action::Exit,
        (Leaf::TargetUpdate, _) => Action::Update,
        _ => Action::Data(clauses::device_views(unit, directive, &mut errors)),
    };
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(Operation {
        region,
        kernel: kernel.map(|(index, _)| index),
        action,
        condition: clauses::value(directive, ClauseKind::If, leaf),
        device: clauses::value(directive, ClauseKind::Device, leaf),
        timing: clauses::timing(directive),
        dependences: clauses::dependences(directive),
        entries,
        writes_unlisted: reach.is_some_and(|reach| reach.writes_unlisted),
    })
}

/// Warnings about a region's data clauses.
pub fn warnings(unit: &Unit, region: usize) -> Vec<Diagnostic> {
    let maps = unit.regions[region].construct.directive.clauses_of(ClauseKind::Map);
    let copies_in = maps.filter(|clause| clause.has(Keyword::To) && !clause.has(Keyword::Always));
    let warn = |item| {
        let Base::Object(object) = designator::base(unit, item) else { return None };
        let symbol = &unit[object.as_variable()?];
        let Storage::Global(global) = symbol.storage else { return None };
        let name = &symbol.name;
        let is_declared = unit.implicit_globals.iter().all(|it| it.global != global);
        (is_declared
            && !unit[global].link
            && symbol.indirection == Indirection::Direct
            && !symbol.attributes.read_only)
            .then(|| {
                let message = format!("this copies nothing, as `{name}` is always on the device");
                Diagnostic::warning(Code::Trap, item.span, message)
                    .label(symbol.span, "it is a `declare target` variable")
                    .help(format!("use `map(always, to: {name})` or `target update to({name})`"))
            })
    };
    copies_in.flat_map(|clause| clause.items()).filter_map(warn).collect()
}
