//! The order in which Fortran files are compiled, from the modules that they use.

use std::collections::VecDeque;

/// For each file, the length of the longest chain of files that it needs. `None` for a file on a
/// cycle, or that needs one.
pub fn depths(needs: &[Vec<usize>]) -> Vec<Option<usize>> {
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
pub fn cycle(start: usize, needs: &[Vec<usize>], depths: &[Option<usize>]) -> Vec<usize> {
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
