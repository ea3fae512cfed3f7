//! What the translation knows of each kernel, and a run cannot show.

use std::collections::HashMap;
use std::path::Path;

use rex_ir::directives::{Followed, Standard, standard_of_line};

use crate::project::loader;
use crate::report::text::distinct;
use crate::report::{Place, Region, Report};

pub struct Hints<'a> {
    /// Where the names of files start.
    root: &'a Path,
    /// `None` for a program that was built elsewhere.
    report: Option<&'a Report>,
    kernels: HashMap<&'a str, [Hint<'a>; 2]>,
}

#[derive(Clone, Copy)]
pub struct Hint<'a> {
    pub place: &'a Place,
    /// It has one block, however long its loops are.
    pub is_one_team: bool,
    /// nvcc must assume that a store changes what another variable reads.
    pub may_overlap: bool,
}

impl<'a> Hints<'a> {
    pub fn of(root: &'a Path, report: Option<&'a Report>) -> Self {
        let regions = report.into_iter().flat_map(|it| &it.files).flat_map(|file| &file.regions);
        let hints = regions.flat_map(Region::kernels).map(|(place, kernel, launch)| {
            let hint = Hint {
                place,
                is_one_team: launch.teams.as_deref() == Some("1"),
                may_overlap: launch.may_overlap.len() > 1,
            };
            let may_overlap = hint.may_overlap || !launch.checked.is_empty();
            (kernel.kernel.as_str(), [hint, Hint { may_overlap, ..hint }])
        });
        Self { root, report, kernels: hints.collect() }
    }

    /// In whose words to give advice about a place: the program's, if it has one standard, or else
    /// that of the last directive up to there.
    pub fn standard(&self, place: Option<&Place>) -> Standard {
        let written = || {
            let text = loader::read(&self.root.join(&place?.file)).ok()?;
            let text = String::from_utf8_lossy(&text);
            text.lines().take(place?.line as usize).filter_map(standard_of_line).last()
        };
        let files = self.report.into_iter().flat_map(|it| &it.files);
        let followed = distinct(files.map(|file| match file.directives {
            Followed::OpenMp => Some(Standard::OpenMp),
            Followed::OpenAcc => Some(Standard::OpenAcc),
            Followed::Both => None,
        }));
        match followed[..] {
            [Some(standard)] => standard,
            _ => written().unwrap_or(Standard::OpenMp),
        }
    }

    /// Both kernels of a pair have their region's, but the general one assumes nothing to be apart.
    pub fn get(&self, kernel: &str) -> Option<Hint<'a>> {
        let first = kernel.strip_suffix(rex_ir::plan::GENERAL_SUFFIX);
        Some(self.kernels.get(first.unwrap_or(kernel))?[usize::from(first.is_some())])
    }
}
