//! Gathers programs that can share their files into one `[[program]]` table.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::layout::{Members, Program};
use super::survey::Source;

/// A table may give a program this many files for each that it needs, and then a few more.
const GROWTH: usize = 2;
const FEW: usize = 4;

pub struct Table<'a> {
    pub programs: Vec<&'a Program<'a>>,
    /// All that its programs need, but for their main files.
    pub shared: Members<'a>,
}

pub fn tables<'a>(programs: &'a [Program<'a>]) -> Vec<Table<'a>> {
    // `each` names a program by its path without the extension, which must be free.
    let has_free_name = |program: &Program| {
        let name = program.main.path.with_extension("");
        programs.iter().filter(|it| it.main.path.with_extension("").starts_with(&name)).count() == 1
    };
    let mut by_size = Vec::from_iter(programs);
    by_size.sort_by_key(|program| Reverse(program.members.len()));
    let (mut tables, mut alone) = (Vec::<Table>::new(), Vec::new());
    for program in by_size {
        let own = || Table { programs: vec![program], shared: program.members.clone() };
        if !has_free_name(program) {
            alone.push(own());
        } else if !tables.iter_mut().any(|table| table.admit(program)) {
            tables.push(own());
        }
    }
    tables.extend(alone);
    tables
}

impl<'a> Table<'a> {
    /// Takes the program in, unless that could change what one of them means or much of what it builds.
    fn admit(&mut self, program: &'a Program<'a>) -> bool {
        let mut shared = self.shared.clone();
        shared.extend(&program.members);
        let is_admitted = self.programs.iter().chain([&program]).all(|it| can_take(it, &shared));
        if is_admitted {
            self.programs.push(program);
            self.shared = shared;
        }
        is_admitted
    }

    pub fn sources(&self) -> impl Iterator<Item = &'a Source> {
        self.shared.values().copied().chain(self.programs.iter().map(|program| program.main))
    }
}

/// Nothing is known of what a C file defines, so only Fortran files are harmless.
fn can_take(Program { main, members }: &Program, shared: &Members) -> bool {
    let own = || members.values().chain([main]);
    let standards = BTreeSet::from_iter(own().flat_map(|it| &it.standards));
    let mut defined = BTreeSet::from_iter(own().flat_map(|it| it.definitions()));
    let mut others = shared.values().filter(|it| !members.contains_key(&*it.path));
    let most = if members.is_empty() { 0 } else { GROWTH * members.len() + FEW };
    shared.len() <= most
        && others.all(|source| {
            main.is_fortran()
                && source.is_fortran()
                && source.standards.iter().all(|it| standards.contains(it))
                && source.definitions().all(|name| defined.insert(name))
        })
}
