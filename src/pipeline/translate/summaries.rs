//! Tells C and C++ files what the host functions of other files do with their arguments.
//!
//! Few files want to know, and most files are never parsed. So a file gives summaries only when
//! asked, in a translation of its own. The summaries that a translation has used are part of its
//! [`Linking`], and so of its name in the cache.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rex_c::defining_word;
use rex_ir::host_flow::Summaries;

use super::{Linking, Translate, Translated, neighbours};
use crate::error::{self, Result};
use crate::project::Input;

/// Through how many other files a variable is followed, which bounds the translations of each.
const MAX_FILES: usize = 4;

/// A file, with at least the names of the functions that it may be asked about.
type Candidate<'a> = (&'a Input, &'a BTreeSet<String>);

/// Translates again those of a program's files that wanted a summary which another can give.
pub fn share(files: &mut [Translated], linking: &Linking, translate: &Translate) -> Result<()> {
    let candidates = Vec::from_iter(files.iter().map(|file| (&file.input, &file.may_define)));
    let known = gather(files, &candidates, MAX_FILES, translate)?;
    files.par_iter_mut().try_for_each(|file| {
        if let Some(informed) = inform(file, &known, linking, translate)? {
            *file = informed;
        }
        Ok(())
    })
}

/// For a file that is compiled alone, the files beside it stand in for its program, with its flags.
/// They may not be the ones that are linked, so they decide its warnings and never its code.
pub fn consult_neighbours(
    file: &mut Translated,
    linking: &Linking,
    translate: &Translate,
) -> Result<()> {
    if file.summaries.wanted.is_empty() || file.has_errors() {
        return Ok(());
    }
    let neighbours = neighbours::with_outer_words(&file.input);
    let candidates = Vec::from_iter(neighbours.iter().map(|(input, names)| (input, names)));
    let known = gather(std::slice::from_ref(file), &candidates, MAX_FILES, translate)?;
    if let Some(informed) = inform(file, &known, linking, translate)?.filter(|it| !it.has_errors())
    {
        file.diagnostics = informed.diagnostics;
    }
    Ok(())
}

/// The summaries that `askers` want, from the candidates that define those functions.
fn gather(
    askers: &[Translated],
    candidates: &[Candidate],
    depth: usize,
    translate: &Translate,
) -> Result<Summaries> {
    let wanted = askers.iter().flat_map(|file| &file.summaries.wanted);
    let words: BTreeSet<_> = wanted.map(|name| defining_word(name).to_owned()).collect();
    if words.is_empty() || depth == 0 {
        return Ok(Summaries::new());
    }
    let request = |names: &BTreeSet<String>| Linking {
        summarised: names.intersection(&words).cloned().collect(),
        ..Linking::default()
    };
    let requests = candidates.iter().map(|&(input, names)| (input, request(names)));
    let requests = Vec::from_iter(requests.filter(|(_, it)| !it.summarised.is_empty()));
    let givers = error::all(requests.par_iter().map(|it| translate(it.0, &it.1)).collect())?;

    let further = gather(&givers, candidates, depth - 1, translate)?;
    let best = |(giver, (_, request)): (Translated, &(&Input, Linking))| {
        Ok(inform(&giver, &further, request, translate)?.unwrap_or(giver).summaries.given)
    };
    let given = error::all(givers.into_par_iter().zip(&requests).map(best).collect())?;
    let mut agreed = BTreeMap::new();
    for (name, summary) in given.into_iter().flatten() {
        // Only the linker knows which of two definitions counts.
        agreed.entry(name).or_insert(Some(summary.clone())).take_if(|it| *it != summary);
    }
    Ok(agreed.into_iter().filter_map(|(name, summary)| Some((name, summary?))).collect())
}

/// Its translation with the summaries that it wanted, if any is known.
fn inform(
    file: &Translated,
    known: &Summaries,
    linking: &Linking,
    translate: &Translate,
) -> Result<Option<Translated>> {
    let find = |name: &String| Some((name.clone(), known.get(name)?.clone()));
    let summaries: Summaries = file.summaries.wanted.iter().filter_map(find).collect();
    if summaries.is_empty() {
        return Ok(None);
    }
    translate(&file.input, &Linking { summaries, ..linking.clone() }).map(Some)
}
