//! Tells C and C++ files which functions of other files they may call with work queued, or with
//! arrays kept on a device.
//!
//! A file without device code is parsed only if it has the name of an aware function in a call.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rex_c::defining_word;
use rex_ir::host_flow::{Conduct, Conducts, Footprints, Traits, conducts};

use super::neighbours::Folder;
use super::{Linking, Translate, Translated};
use crate::error::{self, Result};

/// Through how many files a call is followed from one that is compiled alone.
const MAX_FILES: usize = 3;

/// What is known of some functions. One that has a footprint has a conduct too.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Callees {
    pub conducts: Conducts,
    pub footprints: Footprints,
}

/// Translates again those of a program's files that can make use of what the others define.
pub fn share(files: &mut [Translated], translate: &Translate) -> Result<()> {
    // All traits are learnt first, so that a file with device code is seldom translated a third time.
    let (mut given_up, mut has_all_traits) = (vec![false; files.len()], false);
    loop {
        let known = solve(files.iter().zip(&given_up).filter(|it| !it.1).map(|it| it.0));
        let update = |(file, has_given_up): (&mut Translated, &mut bool)| {
            let usable = known.called_by(file);
            let told = file.linking.callees.called_by(file);
            let is_due = match file.traits.is_empty() && !file.linking.describes_host {
                true => usable.conducts.values().any(|it| *it == Conduct::Aware),
                false => has_all_traits && usable != told,
            };
            if is_due && !*has_given_up {
                *has_given_up = !inform(file, usable, translate)?;
                return Ok(true);
            }
            Ok(false)
        };
        let changes = error::all(files.par_iter_mut().zip(&mut given_up).map(update).collect())?;
        if !changes.contains(&true) && std::mem::replace(&mut has_all_traits, true) {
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
    let (mut words, mut read, mut others) = (file.calls.clone(), BTreeSet::new(), Vec::new());
    for _ in 0..MAX_FILES {
        let definers = folder.launching_definers(&words).filter(|it| read.insert(&it.path));
        let definers = Vec::from_iter(definers);
        let mut new = error::all(definers.par_iter().map(|it| translate(it, &request)).collect())?;
        new.retain(|it| !it.has_errors());
        // A routine with a construct of its own is aware, whatever it calls.
        let undecided = new.iter().flat_map(|it| it.traits.values()).filter(|it| !it.launches);
        words = undecided.flat_map(|it| &it.callees).map(|it| defining_word(it).into()).collect();
        others.extend(new);
    }
    let usable = solve(&others).called_by(file).only(|it| !folder.is_contested(defining_word(it)));
    // Its own callers may rely on its being parsed.
    if !usable.conducts.is_empty() || (file.traits.is_empty() && !read.is_empty()) {
        inform(file, usable, translate)?;
    }
    Ok(())
}

fn solve<'a>(files: impl IntoIterator<Item = &'a Translated>) -> Callees {
    let (mut all, mut footprints) = (BTreeMap::new(), Footprints::new());
    for file in files {
        for (name, traits) in &file.traits {
            // Only the linker knows which of two definitions counts.
            let unknown = Traits { reveals: true, ..Traits::default() };
            all.entry(name.clone())
                .and_modify(|it| *it = unknown)
                .or_insert_with(|| traits.clone());
        }
        footprints.extend(file.promises.footprints.clone());
    }
    Callees { conducts: conducts(&all, &Conducts::new()), footprints }.only(|_| true)
}

impl Callees {
    /// Those of other files that a file calls, or may call if it is not parsed.
    fn called_by(&self, file: &Translated) -> Self {
        let callees = BTreeSet::from_iter(file.traits.values().flat_map(|it| &it.callees));
        self.only(|name| match file.traits.is_empty() {
            true => file.calls.contains(defining_word(name)),
            false => callees.contains(name) && !file.traits.contains_key(name),
        })
    }

    fn only(&self, is_wanted: impl Fn(&String) -> bool) -> Self {
        let wanted = self.conducts.iter().filter(|it| is_wanted(it.0));
        let conducts: Conducts = wanted.map(|(name, it)| (name.clone(), *it)).collect();
        let footprint = |name: &String| Some((name.clone(), self.footprints.get(name)?.clone()));
        Self { footprints: conducts.keys().filter_map(footprint).collect(), conducts }
    }
}

/// False if it keeps its old translation. Host code that clang rejects must still build.
fn inform(file: &mut Translated, callees: Callees, translate: &Translate) -> Result<bool> {
    let linking = Linking { callees, describes_host: true, ..file.linking.clone() };
    let informed = translate(&file.input, &linking)?;
    let is_fit = !informed.has_errors();
    if is_fit {
        *file = Translated { diagnostics: std::mem::take(&mut file.diagnostics), ..informed };
    }
    Ok(is_fit)
}
