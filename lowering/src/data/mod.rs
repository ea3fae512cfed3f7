//! The one map builder: what the host does at `target` and at the data constructs.

mod components;
mod designator;
mod entries;
mod holders;
mod implicit;
mod mappers;
mod views;

use rex_ir::plan::{Action, Base, Fallback, Kernel, Operation};
use rex_ir::{Code, Diagnostic, Indirection, Storage, Unit};

use crate::Options;
use crate::analysis::Reach;
use crate::offload::{Motion, Offload, OffloadKind, Offloads};
use entries::MapBuilder;

/// Lowers the host's side of a region. A `target` construct comes with its kernel, that
/// kernel's index in the plan, and its fallback.
pub fn lower_region(
    unit: &Unit,
    offloads: &Offloads,
    region: usize,
    kernel: Option<(usize, &Kernel)>,
    fallback: Option<Fallback>,
    reach: Option<&Reach>,
    options: Options,
) -> Result<Operation, Vec<Diagnostic>> {
    let offload = &offloads.regions[region];
    let mut builder = MapBuilder::new(unit, offloads, region, reach, options);
    let mut entries = builder.listed();
    if let Some((_, kernel)) = kernel {
        implicit::add(&mut builder, kernel, &mut entries);
        entries.extend(builder.pointees(kernel));
        entries.extend(builder.private_copies(kernel));
    }
    let mut errors = builder.errors;

    let action = match (offload.kind, fallback) {
        (_, Some(fallback)) => Action::Launch(Box::new(fallback)),
        (OffloadKind::Enter, _) => Action::Enter,
        (OffloadKind::Exit, _) => Action::Exit,
        (OffloadKind::Update, _) => Action::Update,
        _ => Action::Data(views::of(unit, &offload.views, &mut errors)),
    };
    if !errors.is_empty() {
        return Err(errors);
    }
    Ok(Operation {
        region,
        kernel: kernel.map(|(index, _)| index),
        action,
        condition: offload.condition.clone(),
        device: offload.device.clone(),
        timing: offload.queue.timing.clone(),
        dependences: offload.queue.dependences.clone(),
        entries,
        writes_unlisted: reach.is_some_and(|reach| reach.writes_unlisted),
    })
}

/// Warnings about a region's data clauses.
pub fn warnings(unit: &Unit, offload: &Offload) -> Vec<Diagnostic> {
    let copies_in = |Motion { transfer, .. }: &&Motion| {
        offload.kind != OffloadKind::Update && transfer.to && !transfer.from && !transfer.always
    };
    let warn = |Motion { item, .. }: &Motion| {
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
    offload.motions.iter().filter(copies_in).filter_map(warn).collect()
}
