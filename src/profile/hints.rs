//! What the translation knows of each kernel, and a run cannot show.

use std::collections::HashMap;

use crate::report::{Place, Region, Report};

/// Empty for a program that was built elsewhere.
#[derive(Default)]
pub struct Hints<'a>(HashMap<&'a str, [Hint<'a>; 2]>);

#[derive(Clone, Copy)]
pub struct Hint<'a> {
    pub place: &'a Place,
    /// It has one block, however long its loops are.
    pub is_one_team: bool,
    /// nvcc must assume that a store changes what another variable reads.
    pub may_overlap: bool,
}

impl<'a> Hints<'a> {
    pub fn of(report: &'a Report) -> Self {
        let regions = report.files.iter().flat_map(|file| &file.regions);
        let hints = regions.flat_map(Region::kernels).map(|(place, kernel, launch)| {
            let hint = Hint {
                place,
                is_one_team: launch.teams.as_deref() == Some("1"),
                may_overlap: launch.may_overlap.len() > 1,
            };
            let may_overlap = hint.may_overlap || !launch.checked.is_empty();
            (kernel.kernel.as_str(), [hint, Hint { may_overlap, ..hint }])
        });
        Self(hints.collect())
    }

    /// Both kernels of a pair have their region's, but the general one assumes nothing to be apart.
    pub fn get(&self, kernel: &str) -> Option<Hint<'a>> {
        let first = kernel.strip_suffix(rex_ir::plan::GENERAL_SUFFIX);
        Some(self.0.get(first.unwrap_or(kernel))?[usize::from(first.is_some())])
    }
}
