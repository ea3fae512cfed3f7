//! Feeds a group's Fortran files to their frontend, in two passes.
//!
//! The first gets each file's outline, from the cache or by parsing it. The second resolves the files
//! against the index of all outlines. An earlier translation stands if the index answers its
//! questions as before. A file with no device code is translated in the first pass, on the guess that
//! it asks nothing, so that its tree need not be kept.

mod lru;
mod order;
mod reading;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;
use rex_fortran::{Answer, Member, Outline, ParsedFile, Program, Question, Settings};
use rex_ir::{Diagnostic, FileId, Loader, guard};
use serde::{Deserialize, Serialize};

use lru::LruCache;
use reading::Reader;

use super::cache::Cache;
use super::{Linking, Modules, Translated};
use crate::Session;
use crate::error::{self, Result};
use crate::output::Key;
use crate::project::{Flags, Input};

/// How many bytes of source have their trees kept. A tree is some fifty times its source.
const KEPT_SOURCE: usize = 12 << 20;

struct Job<'a> {
    session: &'a Session<'a>,
    cache: &'a Cache<'a>,
    linking: &'a Linking,
    reader: Reader<'a>,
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
}

/// A translation, which holds while the program gives the same answers.
struct Draft {
    translated: Translated,
    asked: Asked,
    is_stored: bool,
}

#[derive(Default, Deserialize, Serialize)]
struct Asked {
    questions: Vec<Question>,
    answers: Key,
}

/// Translates the first `wanted` of the files. The rest are there only to be borrowed from.
pub fn translate(
    session: &Session,
    cache: &Cache,
    inputs: &[&Input],
    wanted: usize,
    linking: &Linking,
) -> Result<Vec<Translated>> {
    let (reader, trees) = (Reader::new(session, inputs)?, LruCache::new(KEPT_SOURCE));
    let job = Job { session, cache, linking, reader, trees };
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

    let program = Program::new(files.iter().map(Surveyed::member).collect());
    let finish = |(index, draft)| job.finish(&program, &files, index, draft);
    // In small pieces, since a few files have nearly all of the work.
    let drafts = drafts.into_par_iter().with_max_len(1).enumerate();
    let mut translated = error::all(drafts.map(finish).collect())?;
    order::order_modules(&mut translated, &|index| job.tree(&files[index]));
    (0..inputs.len()).into_par_iter().for_each(|position| drop(job.trees.remove(position)));
    translated.extend(unread);
    Ok(translated)
}

impl Job<'_> {
    fn survey<'i>(
        &self,
        position: usize,
        input: &'i Input,
        is_wanted: bool,
    ) -> Result<Result<(Surveyed<'i>, Option<Draft>), Diagnostic>> {
        let settings = reading::settings(self.session, input)?;
        let stored = self.cache.load::<(Outline, Asked)>(input, self.linking)?;
        let surveyed = |file, includes: &[FileId], outline| {
            let (includes, identity) = (includes.to_vec(), OnceLock::new());
            Surveyed { input, position, file, includes, outline, settings, identity }
        };
        Ok(super::load(self.session, input).and_then(|file| {
            if let Some((translated, (outline, asked))) = stored {
                let surveyed = surveyed(file, &translated.includes, outline);
                return Ok((surveyed, Some(Draft { translated, asked, is_stored: true })));
            }
            let parsed = guard(file, || self.reader.parse(input, file))?;
            let alone = [surveyed(file, &parsed.included, Outline::of(&parsed))];
            let mut draft = None;
            if !is_wanted || alone[0].outline.concerns_device() {
                self.trees.offer(position, parsed, self.weight(&alone[0]));
            } else {
                let (program, parsed) = (Program::new(vec![alone[0].member()]), Arc::new(parsed));
                draft = Some(self.draft(&program, &alone, 0, &|_| Arc::clone(&parsed)));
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
    ) -> Result<Translated> {
        let holds = |Draft { asked, .. }: &Draft| {
            asked.answers == self.answers(program, files, index, &asked.questions)
        };
        let fresh = || self.draft(program, files, index, &|other| self.tree(&files[other]));
        let Draft { mut translated, asked, is_stored } = draft.filter(holds).unwrap_or_else(fresh);
        if !is_stored {
            self.cache.store(&mut translated, self.linking, &(&files[index].outline, asked))?;
        }
        self.session.terminal.advance();
        Ok(translated)
    }

    fn draft(
        &self,
        program: &Program,
        files: &[Surveyed],
        index: usize,
        tree: &dyn Fn(usize) -> Arc<ParsedFile>,
    ) -> Draft {
        let (input, parsed, mut asked) = (files[index].input, tree(index), Asked::default());
        let translated = guard(parsed.file, || {
            let mut resolved = program.resolve(index, tree);
            resolved.unit.imports_are_plain = self.linking.imports_are_plain;
            resolved.unit.team_exports = self.linking.team_exports.clone();
            asked.answers = self.answers(program, files, index, &resolved.questions);
            asked.questions = resolved.questions;
            Translated::from_unit(self.session, input, resolved.unit, resolved.diagnostics)
        });
        let unseen = outside_modules(&parsed, &input.flags);
        let translated = Translated {
            modules: Modules {
                provides: parsed.provides(),
                uses: parsed.uses(),
                ..Modules::default()
            },
            has_main: parsed.has_main(),
            includes: parsed.included.clone(),
            environment: Key::default()
                .and(&Vec::from_iter(unseen.iter().map(|it| Key::of_file(it)))),
            unseen,
            ..translated.unwrap_or_else(|error| Translated::new(input, vec![error]))
        };
        let translated = translated.looked_for(parsed.sought.iter().map(PathBuf::from));
        Draft { translated, asked, is_stored: false }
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

/// The module files that the file may take from an include path.
fn outside_modules(parsed: &ParsedFile, flags: &Flags) -> Vec<PathBuf> {
    let names = parsed.uses().into_iter().map(|name| name + ".mod");
    names.flat_map(|name| flags.include_paths.iter().map(move |at| at.join(&name))).collect()
}
