//! The kernels of a region that is cut into stages.

use rex_ir::plan::{Contract, Kernel, Stage, Way};
use rex_ir::{Code, Diagnostic, Span, SymbolId};

use super::{Lowered, lower};
use crate::analysis::{Analysis, Memory};
use crate::offload::Offload;
use crate::private_memory::PrivateMemory;
use crate::schedule::stages::Staged;

/// All that a region launches.
pub struct Launches<'a> {
    pub kernels: Vec<Kernel>,
    pub memories: Vec<Memory<'a>>,
    /// As in [`Staged`]. Both are empty for one plain launch.
    pub stages: Vec<Stage>,
    pub held: Vec<(SymbolId, Way)>,
}

impl<'a> Launches<'a> {
    pub fn whole(kernel: Kernel, memory: Memory<'a>) -> Self {
        let (stages, held) = Default::default();
        Self { kernels: vec![kernel], memories: vec![memory], stages, held }
    }
}

/// The kernels that take the place of the `whole` region's, which still says how its data is
/// mapped. `None` if one is refused, or if they cannot keep the contract of a hand-tuned kernel.
pub fn lower_staged<'a>(
    staged: Staged,
    whole: &mut Lowered,
    mut name: impl FnMut(Option<Span>) -> String,
    offload: &Offload,
    contract: Option<&Contract>,
    analysis: &'a Analysis<'a>,
    private_memory: &PrivateMemory,
) -> Option<Launches<'a>> {
    let is_single = staged.is_one_launch();
    let Staged { mut stages, computes, held } = staged;
    if is_single {
        stages.clear();
    }
    let mut launches = Launches { kernels: Vec::new(), memories: Vec::new(), stages, held };
    let (region, mut warnings) = (whole.kernel.region, Vec::new());
    for (compute, span) in computes {
        let name = if is_single { whole.kernel.name.clone() } else { name(Some(span)) };
        let Lowered { mut kernel, memory, diagnostics, .. } =
            lower(name, region, offload, compute, contract, analysis, private_memory);
        let breach = contract.and_then(|it| it.breach(&Contract::of(&kernel, analysis.unit)));
        if diagnostics.iter().any(Diagnostic::is_error) || breach.is_some() {
            return None;
        }
        kernel.stage = Some(span).filter(|_| !is_single);
        warnings.extend(diagnostics.into_iter().filter(|it| it.code == Code::Slow));
        launches.kernels.push(kernel);
        launches.memories.push(memory);
    }
    whole.diagnostics.retain(|it| it.code != Code::Slow);
    whole.diagnostics.append(&mut warnings);
    for capture in &mut whole.kernel.captures {
        let mut own = launches.kernels.iter().filter_map(|it| it.capture(capture.symbol));
        capture.is_temporary |= own.any(|it| it.is_temporary && it.passing == capture.passing);
    }
    Some(launches)
}
