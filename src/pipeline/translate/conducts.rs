//! Tells C and C++ files which functions of other files they may call with work queued.
//!
//! A file without device code is parsed only if it has the name of an aware function in a call.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rex_c::defining_word;
use rex_ir::host_flow::{Conduct, Conducts, Traits, conducts};

use super::neighbours::Folder;
use super::{Linking, Translate, Translated};
use crate::error::{self, Result};

/// Through how many files a call is followed from one that is compiled alone.
const MAX_FILES: usize = 3;

/// Translates again those of a program's files that can make use of what the others define.
pub fn share(files: &mut [Translated], translate: &Translate) -> Result<()> {
    // Each file is parsed once at most to learn its traits, and once more when all are known.
    let mut given_up = vec![false; files.len()];
    let mut is_complete = false;
    loop {
        let known = solve(files.iter().zip(&given_up).filter(|it| !it.1).map(|it| &it.0.traits));
        let update = |(file, has_given_up): (&mut Translated, &mut bool)| {
            let usable = usable(file, &known);
            let is_due = match file.traits.is_empty() && !file.linking.describes_host {
                true => usable.values().any(|it| *it == Conduct::Aware),
                false => is_complete && usable != file.promises.assumed,
            };
            let is_due = is_due && !*has_given_up && usable != file.linking.conducts;
            if is_due {
                *has_given_up = !inform(file, usable, translate)?;
            }
            Ok(is_due)
        };
        let changes = error::all(files.par_iter_mut().zip(&mut given_up).map(update).collect())?;
        if !changes.contains(&true) && std::mem::replace(&mut is_complete, true) {
            return Ok(());
        }
    }
}

/// For a file that is compiled alone, the files beside it are a guess at its program. It assumes
/// only what their own compilations will promise, and the link step checks that they did.
pub fn consult_neighbours(file: &mut Translated, translate: &Translate) -> Result<()> {
    if file.calls.is_empty() || file.has_errors() {
        return Ok(());
    }
    let folder = Folder::of(&file.input);
    let request = Linking { describes_host: true, only_traits: true, ..Linking::default() };
    let (mut words, mut read, mut traits) = (file.calls.clone(), BTreeSet::new(), Vec::new());
    for _ in 0..MAX_FILES {
        let definers = folder.launching_definers(&words).filter(|it| read.insert(&it.path));
        let definers = Vec::from_iter(definers);
        let new = error::all(definers.par_iter().map(|it| translate(it, &request)).collect())?;
        let new = Vec::from_iter(new.into_iter().filter(|it| !it.has_errors()).map(|it| it.traits));
        // A routine with a construct of its own is aware, whatever it calls.
        let undecided = new.iter().flat_map(BTreeMap::values).filter(|it| !it.launches);
        words = undecided.flat_map(|it| &it.callees).map(|it| defining_word(it).into()).collect();
        traits.extend(new);
    }
    if !read.is_empty() {
        let mut usable = usable(file, &solve(&traits));
        usable.retain(|name, _| !folder.is_contested(defining_word(name)));
        if file.traits.is_empty() || !usable.is_empty() {
            inform(file, usable, translate)?;
        }
    }
    Ok(())
}

fn solve<'a>(files: impl IntoIterator<Item = &'a BTreeMap<String, Traits>>) -> Conducts {
    let mut all = BTreeMap::new();
    for (name, traits) in files.into_iter().flatten() {
        // Only the linker knows which of two definitions counts.
        let unknown = Traits { reveals: true, ..Traits::default() };
        all.entry(name.clone()).and_modify(|it| *it = unknown).or_insert_with(|| traits.clone());
    }
    conducts(&all, &Conducts::new())
}

/// What is known of the functions of other files that a file calls, or may call if it is not parsed.
fn usable(file: &Translated, known: &Conducts) -> Conducts {
    let callees = BTreeSet::from_iter(file.traits.values().flat_map(|it| &it.callees));
    let is_called = |name: &String| match file.traits.is_empty() {
        true => file.calls.contains(defining_word(name)),
        false => callees.contains(name) && !file.traits.contains_key(name),
    };
    known.iter().filter(|it| is_called(it.0)).map(|(name, it)| (name.clone(), *it)).collect()
}

/// False if it keeps its old translation. Host code that clang rejects must still build.
fn inform(file: &mut Translated, conducts: Conducts, translate: &Translate) -> Result<bool> {
    let linking = Linking { conducts, describes_host: true, ..file.linking.clone() };
    let informed = translate(&file.input, &linking)?;
    let is_fit = !informed.has_errors();
    if is_fit {
        *file = Translated { diagnostics: std::mem::take(&mut file.diagnostics), ..informed };
    }
    Ok(is_fit)
}
