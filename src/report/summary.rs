//! The totals of a run. What several programs share, or a file includes again, counts once.

use std::collections::{BTreeMap, BTreeSet};

use rex_ir::Sources;
use serde::Serialize;

use crate::pipeline::messages::{Causes, region_at};
use crate::pipeline::translate::{Fate, TranslatedGroup};

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub files: usize,
    pub regions: usize,
    pub kernels: usize,
    /// A region is refused if any reading of it is.
    pub refused: usize,
    pub errors: usize,
    pub warnings: usize,
    /// The translated regions that have no kernel.
    #[serde(skip)]
    pub data_constructs: usize,
    /// The regions that have a hand-tuned kernel.
    #[serde(skip)]
    pub tuned: usize,
}

impl Summary {
    pub fn of(groups: &[TranslatedGroup], sources: &Sources) -> Self {
        let files = || groups.iter().flat_map(|group| &group.files);
        let (mut regions, mut kernels) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        for file in files() {
            for region in &file.regions {
                let identity = (region_at(region.span, sources), &region.construct);
                regions.entry(identity).or_default().push(region);
                if let Fate::Kernel { name, stages, .. } = &region.fate {
                    kernels.insert((&file.input.path, name), stages.len().max(1));
                }
            }
        }
        let messages = Causes::of(files(), sources).messages();
        let errors = messages.iter().filter(|it| it.diagnostic.is_error()).count();
        let mut summary = Self {
            files: BTreeSet::from_iter(files().map(|file| &file.input.path)).len(),
            regions: regions.len(),
            kernels: kernels.values().sum(),
            errors,
            warnings: messages.len() - errors,
            ..Self::default()
        };
        for readings in regions.values() {
            let fates = || readings.iter().map(|it| &it.fate);
            summary.refused += usize::from(fates().any(|it| matches!(it, Fate::Refused { .. })));
            summary.data_constructs +=
                usize::from(fates().all(|it| matches!(it, Fate::DataOperation)));
            summary.tuned += usize::from(readings.iter().any(|it| it.replacement.is_some()));
        }
        summary
    }
}
