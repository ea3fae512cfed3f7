//! What a Fortran file that is compiled alone assumes of the procedures that it calls.
//!
//! A module's note says which names in it stand for aware procedures. An external procedure has no
//! note, so the files nearby are a guess at it. The link step checks all of it, with [`broken`].

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use rex_ir::Loader;
use rex_ir::host_flow::Promises;

use super::modules::{FortranSource, closure};
use super::record::Record;
use crate::Session;
use crate::error::Result;
use crate::output::Key;
use crate::pipeline::translate::{self, Found, Translated};
use crate::project::Dialect;

/// What it has learnt, with each source that must be linked as it is for that to hold. Only `linked`
/// sources count, once those are known.
pub fn consult(
    session: &Session,
    source: &FortranSource,
    file: &Translated,
    linked: Option<&[FortranSource]>,
) -> Result<(Found, Vec<(PathBuf, Key)>)> {
    if !session.switches.lowering().optimize {
        return Ok(Default::default());
    }
    let sources = session.files.sources();
    let (mut own, modules) = (Scan::of(&source.path), closure([source.clone()]));
    own.0
        .extend(file.includes.iter().map(|id| format!("\n{}", Scan::of(&sources.get(*id).path).0)));
    let (externals, may_launch) = externals(source, &own, session.project.offload_do_concurrent);
    let words = own.words();
    let mut aware = modules.iter().skip(1).flat_map(|module| &module.aware_names);
    if file.regions.is_empty() && !may_launch && !aware.any(|name| words.contains(name.as_str())) {
        return Ok(Default::default());
    }
    let mut others = closure(modules.into_iter().chain(externals));
    others.extend(others.iter().flat_map(FortranSource::submodules).collect::<Vec<_>>());
    let as_linked = |it: FortranSource| match linked {
        Some(linked) => linked.iter().find(|each| each.path == it.path).cloned(),
        None => Some(it),
    };
    let others = closure(others).into_iter().filter(|it| it.path != source.path);
    let others = Vec::from_iter(others.filter_map(as_linked));
    let inputs = Vec::from_iter(others.iter().map(FortranSource::input));
    let found = translate::fortran_conducts(session, &source.input(), &inputs)?;
    let quiet = others.iter().filter(|it| found.quiet_sources.contains(&it.path));
    let key = |it: &FortranSource| sources.find(&it.path).map(|id| session.files.key(id));
    let quiet = quiet.map(|it| (it.path.clone(), reading(it, key(it).as_ref()))).collect();
    Ok((found, quiet))
}

/// What some object relies on, and the linked objects do not bear out.
pub fn broken<'a>(records: impl Iterator<Item = &'a Record> + Clone) -> Option<String> {
    let fortran = || records.clone().flat_map(|record| &record.fortran);
    let linked: BTreeMap<_, _> =
        fortran().map(|it| (&it.by.path, reading(&it.by, it.own.as_ref()))).collect();
    let mut quiet = fortran().flat_map(|it| &it.quiet);
    let source = quiet.find(|(path, key)| linked.get(path) != Some(key));
    let on_host = fortran().filter(|it| !it.offloads_loops);
    let on_host = BTreeSet::from_iter(on_host.map(|it| &it.by.path));
    let mut borrowed = fortran().filter(|it| it.offloads_loops).flat_map(|it| &it.from);
    let source = source.or_else(|| borrowed.find(|(path, _)| on_host.contains(path)));
    // One source may be linked several times, with other macros.
    let built = BTreeSet::from_iter(fortran().map(|it| (&it.by.path, reading(&it.by, None))));
    let is_other = |(path, key): &&(PathBuf, Key)| {
        linked.contains_key(path) && !built.contains(&(path, key.clone()))
    };
    let source = source.or_else(|| fortran().flat_map(|it| &it.macros).find(is_other));
    let promises = Vec::from_iter(records.clone().map(|record| &record.promises));
    let name = Promises::broken(&promises).map(str::to_owned);
    name.or(source.map(|(path, _)| path.display().to_string()))
}

/// Stands for a source's text, and for the macros with which it is read.
pub fn reading(source: &FortranSource, text: Option<&Key>) -> Key {
    Key::of(format!("{:?}", (&source.flags.macros, source.flags.dialect)).as_bytes()).and(text)
}

/// The files nearby with the external procedures that `own` may come to call, and whether any of
/// those may launch.
fn externals(source: &FortranSource, own: &Scan, loops_launch: bool) -> (Vec<FortranSource>, bool) {
    let nearby = Vec::from_iter(source.neighbours().into_iter().map(|it| (Scan::of(&it.path), it)));
    let mut definers: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    for (index, (scan, _)) in nearby.iter().enumerate() {
        scan.externals().for_each(|name| definers.entry(name).or_default().push(index));
    }
    let (mut pending, mut reached) = (vec![own], BTreeSet::new());
    while let Some(scan) = pending.pop().filter(|_| !definers.is_empty()) {
        let called = scan.words().into_iter().filter_map(|word| definers.get(word)).flatten();
        pending.extend(called.filter(|it| reached.insert(**it)).map(|it| &nearby[*it].0));
    }
    let with_uses = |&index: &usize| {
        let (scan, source) = &nearby[index];
        FortranSource { uses: scan.after("use").map(str::to_owned).collect(), ..source.clone() }
    };
    let found = Vec::from_iter(reached.iter().map(with_uses));
    let uses_aware = closure(found.clone()).iter().any(|it| !it.aware_names.is_empty());
    let may_launch = |it: &usize| nearby[*it].0.may_launch(source.flags.dialect, loops_launch);
    (found, uses_aware || reached.iter().any(may_launch))
}

/// A file's text in lower case, which is searched without being parsed.
struct Scan(String);

impl Scan {
    fn of(path: &Path) -> Self {
        Self(String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).to_ascii_lowercase())
    }

    fn words(&self) -> BTreeSet<&str> {
        words(&self.0).collect()
    }

    fn may_launch(&self, dialect: Dialect, loops_launch: bool) -> bool {
        translate::dialect::may_launch(&self.0, dialect)
            || loops_launch && self.0.contains("concurrent")
    }

    /// The second word of each line that starts with this one.
    fn after<'s>(&'s self, first: &'s str) -> impl Iterator<Item = &'s str> {
        let lines = self.0.lines().filter(move |line| line.trim_start().starts_with(first));
        lines
            .filter(move |line| words(line).next() == Some(first))
            .filter_map(|it| words(it).nth(1))
    }

    /// The procedures of a file that has no module.
    fn externals(&self) -> impl Iterator<Item = &str> {
        let text = if self.after("module").next().is_none() { &*self.0 } else { "" };
        let places = ["subroutine ", "function "].into_iter().flat_map(|it| text.match_indices(it));
        places.filter_map(|(at, keyword)| words(text[at + keyword.len()..].lines().next()?).next())
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_').filter(|it| !it.is_empty())
}
