//! The one map builder: what the host does at `target` and at the data constructs.

mod components;
mod designator;
mod entries;
mod holders;
mod implicit;
mod mappers;
mod targets;
mod views;

use rex_ir::directives::Standard;
use rex_ir::plan::{Base, DeviceView, Kernel};
use rex_ir::{Diagnostic, Indirection, Storage, Unit, Warning};

use crate::Options;
use crate::analysis::Reach;
use crate::offload::{Motion, Offload, OffloadKind, Offloads};
pub use entries::Entry;
use entries::MapBuilder;

/// What a construct does with the host's data.
pub struct Data {
    pub entries: Vec<Entry>,
    /// The kernel may write allocatable components that no entry leads to.
    pub writes_unlisted: bool,
    pub views: Vec<DeviceView>,
}

/// A compute region comes with its kernel, and what that may reach.
pub fn lower_region(
    unit: &Unit,
    offloads: &Offloads,
    region: usize,
    kernel: Option<&Kernel>,
    reach: Option<&Reach>,
    options: Options,
) -> Result<Data, Vec<Diagnostic>> {
    let mut builder = MapBuilder::new(unit, offloads, region, kernel, reach, options);
    let mut entries = builder.listed();
    if let Some(kernel) = kernel {
        implicit::add(&mut builder, kernel, &mut entries);
        entries.extend(builder.pointees(kernel));
        entries.extend(builder.records_on_the_way());
        entries.extend(builder.private_copies(kernel));
    }
    let mut errors = builder.errors;
    let views = views::of(unit, region, &offloads.regions[region].views, &mut errors);
    let writes_unlisted = reach.is_some_and(|reach| reach.writes_unlisted);
    if errors.is_empty() { Ok(Data { entries, writes_unlisted, views }) } else { Err(errors) }
}

/// Warnings about a region's data clauses.
pub fn warnings(unit: &Unit, offload: &Offload) -> Vec<Diagnostic> {
    let copies_in = |Motion { transfer, .. }: &&Motion| {
        offload.standard == Standard::OpenMp
            && offload.kind != OffloadKind::Update
            && transfer.to
            && !(transfer.from || transfer.always)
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
                Diagnostic::warning(Warning::MapCopiesNothing, item.span, message)
                    .label(symbol.span, "it is a `declare target` variable")
                    .help(format!("use `map(always, to: {name})` or `target update to({name})`"))
            })
    };
    offload.motions.iter().filter(copies_in).filter_map(warn).collect()
}
