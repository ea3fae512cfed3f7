//! The kernels that a table can name.

use rex_ir::Span;
use rex_ir::plan::{Contract, Premises};

use crate::pipeline::translate::{Fate, Translated};

/// A kernel as rex generates it.
pub struct Kernel {
    /// An index into the file's regions.
    pub outcome: usize,
    /// An index into its unit's.
    pub region: usize,
    pub span: Span,
    pub name: String,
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

/// The file's kernels, in the order of their regions. It must have kept its phases.
pub fn kernels(file: &Translated) -> Vec<Kernel> {
    let cuda = file.generated.as_ref().and_then(|generated| generated.cuda.as_ref());
    let Some((cuda, phases)) = cuda.zip(file.phases.as_ref()) else { return Vec::new() };
    let (unit, plan) = (&phases.unit, &phases.plan);
    let mut kernels: Vec<Kernel> = Vec::new();
    for (index, outcome) in file.regions.iter().enumerate() {
        let Fate::Kernel { name, .. } = &outcome.fate else { continue };
        let planned = plan.kernels.iter().find(|kernel| kernel.name == *name);
        let Some((planned, single)) = planned.zip(cuda.singles.get(name)) else { continue };
        kernels.push(Kernel {
            outcome: index,
            region: planned.region,
            span: outcome.span,
            name: name.clone(),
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
