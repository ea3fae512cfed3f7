//! What the text of the C or C++ files in one folder suggests, without their being parsed.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use super::dialect::may_launch;
use crate::project::{self, Input};

/// The other files of a file's language and folder, which get its flags.
pub struct Folder {
    /// The file itself comes first.
    files: Vec<(Input, String)>,
    /// The files that seem to define a function, by its name.
    definers: HashMap<String, Vec<usize>>,
    /// Whether each has a device construct, or calls into a file that may launch.
    may_launch: Vec<bool>,
}

/// The other files, each with the words on its lines that are not indented. A definition usually
/// starts on one, and a call seldom does.
pub fn with_outer_words(input: &Input) -> Vec<(Input, BTreeSet<String>)> {
    let words = |text: &str| {
        outer_lines(text).flat_map(|line| line.split(is_separator)).map(String::from).collect()
    };
    read(input).into_iter().skip(1).map(|(input, text)| (input, words(&text))).collect()
}

impl Folder {
    pub fn of(input: &Input) -> Self {
        let files = read(input);
        let may_launch =
            Vec::from_iter(files.iter().map(|it| may_launch(&it.1, input.flags.dialect)));
        let mut folder = Self { files, definers: HashMap::new(), may_launch };
        if folder.may_launch.iter().skip(1).any(|it| *it)
            || folder.may_launch.first() == Some(&true)
        {
            folder.follow_calls();
        }
        folder
    }

    fn follow_calls(&mut self) {
        for (index, (_, text)) in self.files.iter().enumerate() {
            for name in BTreeSet::from_iter(defined(text)) {
                self.definers.entry(name.into()).or_default().push(index);
            }
        }
        let mut callers = vec![Vec::new(); self.files.len()];
        for (index, (_, text)) in self.files.iter().enumerate() {
            let called = BTreeSet::from_iter(called(text).filter_map(|it| self.definer(it)));
            called.into_iter().for_each(|definer| callers[definer].push(index));
        }
        let mut pending = Vec::from_iter((0..self.files.len()).filter(|it| self.may_launch[*it]));
        while let Some(index) = pending.pop() {
            let is_new = |it: &&usize| !std::mem::replace(&mut self.may_launch[**it], true);
            pending.extend(callers[index].iter().filter(is_new));
        }
    }

    /// The other files that may launch, and alone seem to define a function of one of these names.
    pub fn launching_definers(
        &self,
        names: &BTreeSet<String>,
    ) -> impl Iterator<Item = &Input> + use<'_> {
        let definers = BTreeSet::from_iter(names.iter().filter_map(|it| self.definer(it)));
        definers
            .into_iter()
            .filter(|it| *it > 0 && self.may_launch[*it])
            .map(|it| &self.files[it].0)
    }

    /// Whether a build could choose among several files that define this name.
    pub fn is_contested(&self, name: &str) -> bool {
        self.definers.get(name).is_some_and(|it| it.len() > 1)
    }

    fn definer(&self, name: &str) -> Option<usize> {
        self.definers.get(name).filter(|it| it.len() == 1).map(|it| it[0])
    }
}

fn read(input: &Input) -> Vec<(Input, String)> {
    let entries = input.path.parent().and_then(|folder| folder.read_dir().ok());
    let paths = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    let is_other = |it: &_| *it != input.path && project::language(it) == Some(input.language);
    let others = BTreeSet::from_iter(paths.filter(|it| is_other(it) && it.is_file()));
    let read = |path| {
        let text = String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned();
        (Input { path, ..input.clone() }, text)
    };
    [input.path.clone()].into_iter().chain(others).map(read).collect()
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn outer_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.starts_with([' ', '\t']))
}

/// The names that an opening parenthesis follows.
fn called(text: &str) -> impl Iterator<Item = &str> {
    let names = text
        .match_indices('(')
        .filter_map(|(at, _)| text[..at].trim_end().rsplit(is_separator).next());
    names.filter(|it| !it.is_empty())
}

/// The first such name on a line that is not indented, if a brace comes before the next semicolon.
fn defined(text: &str) -> impl Iterator<Item = &str> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.map(|at| &text[at..]).filter_map(|rest| {
        let line = rest.lines().next().filter(|it| it.starts_with(|c| !is_separator(c)))?;
        let has_body = || rest.matches([';', '{']).next() == Some("{");
        called(line).next().filter(|_| has_body())
    })
}
