//! Feeds a group's Fortran files to their frontend, in two passes.
//!
//! The first gets each file's outline, from the cache or by parsing it. The second resolves the files
//! against the index of all outlines. An earlier translation stands if the index answers its
//! questions as before. A file with no device code is translated in the first pass, on the guess that
//! it asks nothing, so that its tree need not be kept. Between the passes, [`conducts`] finds out
//! which procedures may be called while work is queued.

mod conducts;
mod lru;
mod order;
mod probes;
mod reading;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rex_fortran::{Answer, Member, Outline, ParsedFile, Probe, Program, Question, Settings};
use rex_ir::host_flow::Conducts;
use rex_ir::{Diagnostic, FileId, Loader, guard};
use serde::{Deserialize, Serialize};

pub use conducts::Found;
use conducts::{Compiled, Traced};
use lru::LruCache;
use probes::Prober;
use reading::Reader;

use super::cache::Cache;
use super::{Linking, Modules, Translated};
use crate::Session;
use crate::error::{self, Result};
use crate::output::Key;
use crate::project::Input;

/// How many bytes of source have their trees kept. A tree is some fifty times its source.
const KEPT_SOURCE: usize = 12 << 20;

struct Job<'a> {
    session: &'a Session<'a>,
    cache: &'a Cache<'a>,
    linking: &'a Linking,
    reader: Reader<'a>,
    /// `None` while some files of the program are not known yet.
    prober: Option<Prober<'a>>,
    /// By the indices of the inputs.
    trees: LruCache<ParsedFile>,
}

/// A file after the first pass.
struct Surveyed<'a> {
    input: &'a Input,
    /// Its index among the inputs.
    position: usize,
    file: FileId,
    includes: Vec<FileId>,
    outline: Outline,
    settings: Settings,
    identity: OnceLock<Key>,
    /// From an earlier run.
    stored_traits: Option<Traced>,
    traits: OnceLock<Traced>,
}

/// A translation, which holds while the program gives the same answers.
struct Draft {
    translated: Translated,
    asked: Asked,
    /// What it was told of its callees.
    conducts: Conducts,
    is_stored: bool,
}

#[derive(Clone, Default, Deserialize, Serialize)]
struct Asked {
    questions: Vec<Question>,
    answers: Key,
}

/// Translates the first `wanted` of the files. The rest are there only to be borrowed from. Unless the
/// conduct of their callees is `given`, the files are the whole program.
pub fn translate(
    session: &Session,
    cache: &Cache,
    inputs: &[&Input],
    wanted: usize,
    linking: &Linking,
    given: Option<&Conducts>,
) -> Result<Vec<Translated>> {
    let prober = (!linking.lacks_modules).then(|| Prober::new(session, given.is_some()));
    let job = Job { prober, ..Job::new(session, cache, inputs, linking)? };
    let survey = |position| job.survey(position, inputs[position], position < wanted);
    let surveys = error::all((0..inputs.len()).into_par_iter().map(survey).collect())?;
    let (mut files, mut drafts, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    for (position, survey) in surveys.into_iter().enumerate() {
        let is_wanted = position < wanted;
        match survey {
            Ok((file, draft)) => {
                files.push(file);
                drafts.extend(is_wanted.then_some(draft));
            }
            Err(error) => {
                unread.extend(is_wanted.then(|| Translated::new(inputs[position], vec![error])))
            }
        }
    }

    let mut program = Program::new(files.iter().map(Surveyed::member).collect());
    program.is_partial = given.is_some();
    // Modules must provide what regions turn out to locate, which is likely to be what it was last time.
    program.locate(job.located(drafts.iter().flatten()));
    let solved = given.is_none().then(|| job.solve(&program, &files, Compiled::Together));
    let finish = |program: &Program, drafts: Vec<Option<Draft>>| {
        // In small pieces, since a few files have nearly all of the work.
        let drafts = drafts.into_par_iter().with_max_len(1).enumerate().map(|(index, draft)| {
            let told = solved.as_ref().map(|it| it.told(&files[index]));
            job.finish(program, &files, index, draft, told.or(given.cloned()).unwrap_or_default())
        });
        error::all(drafts.collect())
    };
    let mut drafts = finish(&program, drafts)?;
    if program.locate(job.located(&drafts)) {
        session.terminal.expect(drafts.len());
        drafts = finish(&program, drafts.into_iter().map(Some).collect())?;
    }
    let mut translated = Vec::from_iter(drafts.into_iter().map(|it| it.translated));
    order::order_modules(&mut translated, &|index| job.tree(&files[index]));
    (0..inputs.len()).into_par_iter().for_each(|position| drop(job.trees.remove(position)));
    translated.extend(unread);
    Ok(translated)
}

/// What the first of the files may assume of its callees in the others.
pub fn conducts(session: &Session, inputs: &[&Input]) -> Result<Found> {
    let (cache, linking) = (Cache::new(session, None), Linking::default());
    let job = Job::new(session, &cache, inputs, &linking)?;
    let survey = |position| job.survey(position, inputs[position], false);
    let surveys = error::all((0..inputs.len()).into_par_iter().map(survey).collect())?;
    let files = Vec::from_iter(surveys.into_iter().flatten().map(|it| it.0));
    let program = Program::new(files.iter().map(Surveyed::member).collect());
    let first = files.first().filter(|file| file.position == 0);
    Ok(first
        .map(|file| job.solve(&program, &files, Compiled::OneByOne).found(file, &files))
        .unwrap_or_default())
}

impl<'a> Job<'a> {
    fn new(
        session: &'a Session<'a>,
        cache: &'a Cache<'a>,
        inputs: &[&'a Input],
        linking: &'a Linking,
    ) -> Result<Self> {
        let (reader, trees) = (Reader::new(session, inputs)?, LruCache::new(KEPT_SOURCE));
        Ok(Self { session, cache, linking, reader, prober: None, trees })
    }

    fn survey<'i>(
        &self,
        position: usize,
        input: &'i Input,
        is_wanted: bool,
    ) -> Result<Result<(Surveyed<'i>, Option<Draft>), Diagnostic>> {
        let settings = reading::settings(self.session, input)?;
        let stored =
            self.cache.load::<(Outline, Asked, Conducts, Option<Traced>)>(input, self.linking)?;
        let surveyed = |file, includes: &[FileId], outline, stored_traits| {
            let (includes, (identity, traits)) = (includes.to_vec(), Default::default());
            Surveyed {
                input,
                position,
                file,
                includes,
                outline,
                settings,
                identity,
                stored_traits,
                traits,
            }
        };
        Ok(super::load(self.session, input).and_then(|file| {
            if let Some((translated, (outline, asked, conducts, traits))) = stored {
                let surveyed = surveyed(file, &translated.includes, outline, traits);
                return Ok((
                    surveyed,
                    Some(Draft { translated, asked, conducts, is_stored: true }),
                ));
            }
            let parsed = guard(file, || self.reader.parse(input, file))?;
            let alone = [surveyed(file, &parsed.included, Outline::of(&parsed), None)];
            let mut draft = None;
            if !is_wanted || alone[0].outline.concerns_device() {
                self.trees.offer(position, parsed, self.weight(&alone[0]));
            } else {
                let (program, parsed) = (Program::new(vec![alone[0].member()]), Arc::new(parsed));
                let tree = |_| Arc::clone(&parsed);
                let guess = self.draft(&program, &alone, 0, &tree, Conducts::new(), None);
                draft = (!guess.translated.modules.needs_compiler).then_some(guess);
            }
            let [surveyed] = alone;
            Ok((surveyed, draft))
        }))
    }

    fn finish(
        &self,
        program: &Program,
        files: &[Surveyed],
        index: usize,
        draft: Option<Draft>,
        told: Conducts,
    ) -> Result<Draft> {
        let holds = |Draft { asked, conducts, .. }: &Draft| {
            *conducts == told && self.holds(program, files, index, asked)
        };
        let tree = |other: usize| self.tree(&files[other]);
        let Draft { mut translated, asked, conducts, is_stored } =
            draft.filter(holds).unwrap_or_else(|| {
                self.draft(program, files, index, &tree, told, self.prober.as_ref())
            });
        let (file, traits) = (&files[index], files[index].traits.get());
        if !is_stored || traits.is_some_and(|it| it.is_new) {
            self.cache.store(
                &mut translated,
                self.linking,
                &(&file.outline, &asked, &conducts, traits),
            )?;
        }
        self.session.terminal.advance();
        Ok(Draft { translated, asked, conducts, is_stored: true })
    }

    fn located<'d>(&self, drafts: impl IntoIterator<Item = &'d Draft>) -> BTreeSet<String> {
        let labels = drafts.into_iter().flat_map(|it| it.translated.locates.keys());
        labels.chain(&self.linking.located).cloned().collect()
    }

    fn draft(
        &self,
        program: &Program,
        files: &[Surveyed],
        index: usize,
        tree: &dyn Fn(usize) -> Arc<ParsedFile>,
        conducts: Conducts,
        prober: Option<&Prober>,
    ) -> Draft {
        let (input, parsed, mut asked) = (files[index].input, tree(index), Asked::default());
        let ask = |file: usize, probe: &Probe| prober?.ask(files[file].input, probe);
        let mut needs_compiler = false;
        let translated = guard(parsed.file, || {
            let mut resolved = program.resolve(index, tree, &conducts, prober.map(|_| &ask as _));
            needs_compiler = resolved.is_incomplete;
            resolved.unit.imports_are_plain = self.linking.imports_are_plain;
            resolved.unit.team_exports = self.linking.team_exports.clone();
            asked.answers = self.answers(program, files, index, &resolved.questions);
            asked.questions = resolved.questions;
            Translated::from_unit(self.session, input, resolved.unit, resolved.diagnostics)
        });
        let unseen = outside_modules(&parsed, input);
        let translated = Translated {
            modules: Modules {
                provides: parsed.provides(),
                uses: parsed.uses(),
                declares: parsed.declares_allocations(),
                needs_compiler,
                offers: files[index].outline.offers.clone(),
                wants: asked.questions.iter().collect(),
                shapes_host: !parsed.newer_openmp.is_empty(),
                ..Modules::default()
            },
            // Fortran's callees are described from their sources.
            summaries: Default::default(),
            has_main: parsed.has_main(),
            includes: parsed.included.clone(),
            environment: Key::default()
                .and(&Vec::from_iter(unseen.iter().map(|it| Key::of_file(it)))),
            unseen,
            ..translated.unwrap_or_else(|error| Translated::new(input, vec![error]))
        };
        let mut translated = translated.looked_for(parsed.sought.iter().map(PathBuf::from));
        translated.census.passed_over = parsed.openacc.first().copied();
        translated.census.left_out = parsed.lone_openacc;
        Draft { translated, asked, conducts, is_stored: false }
    }

    fn holds(&self, program: &Program, files: &[Surveyed], index: usize, asked: &Asked) -> bool {
        asked.answers == self.answers(program, files, index, &asked.questions)
    }

    fn answers(
        &self,
        program: &Program,
        files: &[Surveyed],
        index: usize,
        all: &[Question],
    ) -> Key {
        let answer = |question| match program.answer(index, question) {
            Answer::Flag(flag) => Key::of(&[flag.into()]),
            Answer::Compiled(file, probe) => {
                self.prober.as_ref().map(|it| it.key(files[file].input, &probe)).unwrap_or_default()
            }
            Answer::Names(found) => {
                let key = |(file, name): &(usize, String)| {
                    Key::of(name.as_bytes()).and([self.identity(&files[*file])])
                };
                Key::default().and(&Vec::from_iter(found.iter().map(key)))
            }
            Answer::Labels(all) => Key::of(format!("{all:?}").as_bytes()),
            Answer::Files(found) => {
                Key::default().and(found.iter().map(|it| self.identity(&files[*it])))
            }
        };
        Key::default().and(&Vec::from_iter(all.iter().map(answer)))
    }

    /// Stands for all that a file's tree is made from.
    fn identity<'s>(&self, file: &'s Surveyed) -> &'s Key {
        file.identity.get_or_init(|| {
            let files = &self.session.files;
            let read = file.includes.iter().chain([&file.file]);
            let read = read.map(|id| (files.sources().get(*id).path.clone(), files.key(*id)));
            Key::of(format!("{:?}", (file.input, Vec::from_iter(read))).as_bytes())
        })
    }

    fn tree(&self, file: &Surveyed) -> Arc<ParsedFile> {
        let parse = || (self.reader.parse(file.input, file.file), self.weight(file));
        self.trees.get(file.position, parse)
    }

    fn weight(&self, file: &Surveyed) -> usize {
        let sources = self.session.files.sources();
        file.includes.iter().chain([&file.file]).map(|id| sources.get(*id).text.len()).sum()
    }
}

impl Surveyed<'_> {
    fn member(&self) -> Member<'_> {
        Member { path: &self.input.path, outline: &self.outline, settings: self.settings }
    }
}

/// The module files that the file may take from its folder or an include path.
fn outside_modules(parsed: &ParsedFile, input: &Input) -> Vec<PathBuf> {
    let paths = input.flags.include_paths.iter().map(PathBuf::as_path);
    let folders = Vec::from_iter(paths.chain(input.path.parent()));
    let names = parsed.uses().into_iter().map(|name| name + ".mod");
    names.flat_map(|name| folders.iter().map(move |at| at.join(&name))).collect()
}
