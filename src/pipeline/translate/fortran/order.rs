//! The order in which Fortran files are compiled, from the modules that they use.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rex_fortran::ParsedFile;
use rex_ir::{Code, Diagnostic, Span};

use crate::pipeline::translate::Translated;
use crate::project::loader::common_ancestor;

/// Works out what each file must be compiled after, and refuses the files of a cycle.
pub fn order_modules(files: &mut [Translated], tree: &dyn Fn(usize) -> Arc<ParsedFile>) {
    let mut providers = BTreeMap::<_, Vec<_>>::new();
    for (index, file) in files.iter().enumerate() {
        for name in &file.modules.provides {
            providers.entry(name).or_default().push(index);
        }
    }
    // Of several files that define a module, the frontend takes the nearest.
    let needs_of = |index: usize| {
        let nearness = |other: &usize| {
            let shared = common_ancestor(&files[index].input.path, [&*files[*other].input.path]);
            shared.components().count()
        };
        let provider = |name| providers.get(name)?.iter().copied().max_by_key(nearness);
        files[index].modules.uses.iter().filter_map(provider).collect()
    };
    let needs: Vec<Vec<_>> = (0..files.len()).map(needs_of).collect();
    let depths = depths(&needs);
    for (index, file) in files.iter_mut().enumerate() {
        match depths[index] {
            Some(depth) => (file.modules.needs, file.modules.depth) = (needs[index].clone(), depth),
            None => file.refuse(cycle_error(tree, cycle(index, &needs, &depths))),
        }
    }
}

fn cycle_error(tree: &dyn Fn(usize) -> Arc<ParsedFile>, cycle: Vec<usize>) -> Diagnostic {
    let next = cycle.iter().cycle().skip(1);
    let mut uses: Vec<_> = cycle
        .iter()
        .zip(next)
        .map(|(user, used)| {
            let (user, provided) = (tree(*user), tree(*used).provides());
            provided
                .iter()
                .find_map(|name| user.use_span(name))
                .unwrap_or(Span::new(user.file, 0..0))
        })
        .collect();
    // Every file that meets this cycle then gives the same diagnostic, which is shown once.
    let first = (0..cycle.len()).min_by_key(|at| cycle[*at]);
    uses.rotate_left(first.unwrap_or(0));
    let mut uses = uses.into_iter();
    let message = "the modules of these files use each other, so none can be compiled first";
    let error = Diagnostic::error(Code::Structure, uses.next().unwrap_or_default(), message);
    let error = error.help("move what they need of each other into a module in a file of its own");
    uses.fold(error, |error, span| error.label(span, "the cycle goes on here"))
}

/// For each file, the length of the longest chain of files that it needs. `None` for a file on a
/// cycle, or that needs one.
fn depths(needs: &[Vec<usize>]) -> Vec<Option<usize>> {
    let mut users = vec![Vec::new(); needs.len()];
    for (file, needed) in needs.iter().enumerate() {
        needed.iter().for_each(|&needed| users[needed].push(file));
    }
    let mut waiting: Vec<_> = needs.iter().map(Vec::len).collect();
    let mut ready: VecDeque<_> =
        (0..needs.len()).filter(|&file| waiting[file] == 0).map(|file| (file, 0)).collect();
    let mut depths = vec![None; needs.len()];
    // Breadth first, so the last of a file's needs to be met is the deepest.
    while let Some((file, depth)) = ready.pop_front() {
        depths[file] = Some(depth);
        for &user in &users[file] {
            waiting[user] -= 1;
            if waiting[user] == 0 {
                ready.push_back((user, depth + 1));
            }
        }
    }
    depths
}

/// The files of a cycle that `start` is on or needs, each of which needs the next.
fn cycle(start: usize, needs: &[Vec<usize>], depths: &[Option<usize>]) -> Vec<usize> {
    let mut path = Vec::new();
    let mut next = Some(start);
    while let Some(file) = next {
        if let Some(first) = path.iter().position(|&seen| seen == file) {
            return path.split_off(first);
        }
        path.push(file);
        next = needs[file].iter().copied().find(|&needed| depths[needed].is_none());
    }
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_comes_after_its_longest_chain() {
        let needs = [vec![3, 1], vec![2], vec![3], vec![], vec![]];
        assert_eq!(depths(&needs), [3, 2, 1, 0, 0].map(Some));
    }

    #[test]
    fn a_cycle_is_found_from_a_file_that_needs_it() {
        let needs = [vec![3, 1], vec![2], vec![3, 1], vec![]];
        let depths = depths(&needs);
        assert_eq!(depths, [None, None, None, Some(0)]);
        assert_eq!(cycle(0, &needs, &depths), [1, 2]);
    }
}
