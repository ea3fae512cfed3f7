//! The kernels that a table can name.

use rex_ir::plan::{Contract, Premises};
use rex_ir::{Loader, Span};

use crate::Session;
use crate::pipeline::translate::{Fate, Translated};

/// A kernel as rex generates it.
pub struct Kernel {
    /// An index into the file's regions.
    pub outcome: usize,
    /// An index into its unit's.
    pub region: usize,
    pub span: Span,
    pub name: String,
    /// Without a table, its region runs as several launches.
    pub replaces_stages: bool,
    pub procedure: String,
    pub number: usize,
    /// Its function, named as in a replacement.
    pub text: String,
    /// That function's parameter list.
    pub parameters: String,
    /// What its region says, before any lowering.
    pub source: String,
    pub contract: Contract,
    pub premises: Premises,
}

/// One kernel for each of the file's regions, in their order. It must have kept its phases.
pub fn kernels(session: &Session, file: &Translated) -> Vec<Kernel> {
    let Some(phases) = file.phases.as_ref().filter(|_| file.generated.is_some()) else {
        return Vec::new();
    };
    let (unit, sources) = (&phases.unit, session.files.sources());
    let plan = &rex_lowering::lower_for_tuning(unit.clone(), sources, session.switches.lowering());
    let singles = rex_backends::cuda::singles(plan, sources);
    let mut kernels: Vec<Kernel> = Vec::new();
    for (index, outcome) in file.regions.iter().enumerate() {
        let Fate::Kernel { name, .. } = &outcome.fate else { continue };
        let first = phases.plan.kernels.iter().find(|kernel| kernel.name == *name);
        let planned =
            first.and_then(|first| plan.kernels.iter().find(|it| it.region == first.region));
        let Some(planned) = planned else { continue };
        let Some(single) = singles.get(&planned.name) else { continue };
        kernels.push(Kernel {
            outcome: index,
            region: planned.region,
            span: outcome.span,
            name: planned.name.clone(),
            replaces_stages: first.is_some_and(|it| it.stage.is_some()),
            procedure: outcome.procedure.clone(),
            number: kernels.iter().filter(|it| it.procedure == outcome.procedure).count() + 1,
            text: single.text.clone(),
            parameters: single.parameters.clone(),
            source: rex_ir::print::source(unit, &unit.regions[planned.region]),
            contract: Contract::of(planned, &plan.unit),
            premises: Premises::of(planned, &plan.unit),
        });
    }
    kernels
}
