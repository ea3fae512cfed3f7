//! Which constructs may stand inside which (OpenMP 5.2, section 17.1).

use crate::directives::{
    Association, ClauseKind, Directive, Keyword, Leaf, Position, Standard, followers,
};
use crate::{Code, Diagnostic, Language};

/// [`check_nesting`](crate::directives::check_nesting) among OpenMP's constructs.
pub fn nesting_error<E, T>(
    directive: &Directive<E>,
    enclosing: &[&Directive<T>],
    language: Language,
) -> Option<Diagnostic> {
    let &leaf = directive.leaves.first()?;
    // An unresolved `metadirective` could be any construct, and so hides those around it.
    let known = enclosing.rsplit(|outer| outer.has_leaf(Leaf::Metadirective)).next()?;
    let regions = known.iter().flat_map(|outer| outer.leaves.iter().map(|leaf| (*leaf, *outer)));
    let regions: Vec<_> = regions.filter(|(leaf, _)| is_region(*leaf)).collect();
    let is_hidden = known.len() < enclosing.len() && regions.is_empty();
    if directive.position == Position::End || !is_region(leaf) || is_hidden {
        return None;
    }
    let nest = Nest { directive, leaf, regions, language };
    nest.in_restricted_region().or_else(|| nest.in_forbidden_region()).or_else(|| nest.misplaced())
}

/// Whether the rules speak of it at all.
fn is_region(leaf: Leaf) -> bool {
    use Leaf::*;
    leaf.association() != Association::Declaration
        && !leaf.transforms_loops()
        && !matches!(leaf, Nothing | Error | Assume | Metadirective | Allocators)
}

type Region<'a, T> = (Leaf, &'a Directive<T>);

struct Nest<'a, E, T> {
    directive: &'a Directive<E>,
    /// The outermost leaf of `directive`.
    leaf: Leaf,
    regions: Vec<Region<'a, T>>,
    language: Language,
}

impl<'a, E, T> Nest<'a, E, T> {
    fn has(&self, kind: ClauseKind) -> bool {
        self.directive.clause(kind).is_some()
    }

    /// The regions that it is closely nested in, from the innermost out.
    fn closely(&self) -> impl Iterator<Item = Region<'a, T>> {
        let starts_team = |leaf| matches!(leaf, Leaf::Parallel | Leaf::Teams | Leaf::Target);
        self.regions.iter().rev().copied().take_while(move |(leaf, _)| !starts_team(*leaf))
    }

    /// The innermost region is one that admits only a few constructs, and not this one.
    fn in_restricted_region(&self) -> Option<Diagnostic> {
        use Leaf::*;
        let &(parent, outer) = self.regions.last()?;
        let is_simd_safe = matches!(self.leaf, Simd | Loop | Atomic | Scan);
        let is_concurrent = parent == Loop || outer.clause(ClauseKind::Order).is_some();
        let (is_allowed, help) = match parent {
            Simd => (
                is_simd_safe || self.leaf == Ordered && self.has(ClauseKind::Simd),
                "a `simd` region may hold only `simd`, `loop`, `atomic`, `scan` and `ordered simd`",
            ),
            Teams => (
                self.leaf == Atomic
                    || followers(Standard::OpenMp, &[Teams]).any(|leaf| leaf == self.leaf),
                "put it inside a `parallel` construct",
            ),
            _ if is_concurrent => (
                is_simd_safe || self.leaf == Parallel,
                "a loop of concurrent iterations may hold only `parallel`, `simd`, `loop` and `atomic`",
            ),
            _ => return None,
        };
        (!is_allowed).then(|| self.not_inside(outer).help(help))
    }

    fn in_forbidden_region(&self) -> Option<Diagnostic> {
        use Leaf::*;
        let shares_work = |leaf| matches!(leaf, For | Sections | Section | Single | Workshare);
        let is_task = |leaf| matches!(leaf, Task | Taskloop);
        let is_exclusive = |leaf| matches!(leaf, Critical | Ordered);
        let closely = |is_wrong: &dyn Fn(Leaf) -> bool| {
            self.closely().find(|(leaf, _)| is_wrong(*leaf)).map(|(_, outer)| outer)
        };
        let mut anywhere = self.regions.iter().rev().copied();
        let outer = match self.leaf {
            For | Sections | Single | Workshare | Scope | Barrier => closely(&|leaf| {
                shares_work(leaf)
                    || is_task(leaf)
                    || is_exclusive(leaf)
                    || matches!(leaf, Masked | Master)
            }),
            Masked | Master => closely(&|leaf| shares_work(leaf) || is_task(leaf)),
            Ordered if !self.has(ClauseKind::Simd) => {
                closely(&|leaf| is_task(leaf) || is_exclusive(leaf))
            }
            Critical => anywhere.find_map(|(leaf, outer)| {
                let is_same = outer.arguments.name() == self.directive.arguments.name();
                (leaf == Critical && is_same).then_some(outer)
            }),
            leaf if leaf.is_device_construct() && !self.is_reverse_offload() => {
                anywhere.find_map(|(leaf, outer)| (leaf == Target).then_some(outer))
            }
            _ => None,
        };
        outer.map(|outer| self.not_inside(outer))
    }

    fn is_reverse_offload(&self) -> bool {
        self.directive.clauses_of(ClauseKind::Device).any(|device| device.has(Keyword::Ancestor))
    }

    /// It belongs directly inside one kind of construct, and is somewhere else.
    fn misplaced(&self) -> Option<Diagnostic> {
        use Leaf::*;
        let parent = self.regions.last().copied();
        let is_in = |leaves: &[Leaf]| parent.is_some_and(|(leaf, _)| leaves.contains(&leaf));
        let is_orphaned = parent.is_none();
        let needed = match self.leaf {
            Teams if !is_orphaned && !is_in(&[Target]) => {
                "directly inside `target`, or outside every construct"
            }
            Distribute | Workdistribute if !is_orphaned && !is_in(&[Teams]) => {
                "directly inside `teams`"
            }
            Section if !is_in(&[Sections, Section]) => "directly inside `sections`",
            TaskIteration if !is_in(&[Taskloop]) => "directly inside `taskloop`",
            Scan if !parent.is_some_and(|(_, outer)| has_inscan(outer)) => {
                "in a loop with an `inscan` reduction"
            }
            Ordered if !self.has_ordered_loop() => "in a loop with an `ordered` clause",
            Cancel | CancellationPoint if !is_in(self.cancelled()) => {
                "directly inside the construct that it names, or a task for `taskgroup`"
            }
            _ => return None,
        };
        let message = format!("`{}` must stand {needed}", self.directive.name(self.language));
        Some(self.error(message, parent.map(|(_, outer)| outer)))
    }

    /// A block `ordered` construct may be orphaned, with its loop in a calling procedure.
    fn has_ordered_loop(&self) -> bool {
        if self.has(ClauseKind::Simd) && !self.has(ClauseKind::Threads) {
            return true;
        }
        match self.closely().find(|(leaf, _)| *leaf == Leaf::For) {
            Some((_, outer)) => outer.clause(ClauseKind::Ordered).is_some(),
            None => !self.directive.is_doacross() && self.closely().count() == self.regions.len(),
        }
    }

    fn cancelled(&self) -> &'static [Leaf] {
        let named = self.directive.clauses.iter().find_map(|clause| match clause.kind {
            ClauseKind::Parallel => Some(&[Leaf::Parallel][..]),
            ClauseKind::For => Some(&[Leaf::For]),
            ClauseKind::Sections => Some(&[Leaf::Sections, Leaf::Section]),
            ClauseKind::Taskgroup => Some(&[Leaf::Task, Leaf::Taskloop]),
            _ => None,
        });
        named.unwrap_or(Standard::OpenMp.leaves())
    }

    fn not_inside(&self, outer: &Directive<T>) -> Diagnostic {
        let (name, outer_name) = (self.directive.name(self.language), outer.name(self.language));
        self.error(format!("`{name}` cannot be nested inside `{outer_name}`"), Some(outer))
    }

    fn error(&self, message: String, outer: Option<&Directive<T>>) -> Diagnostic {
        let mut error = Diagnostic::error(Code::Structure, self.directive.span, message);
        error.labels.extend(outer.map(|outer| (outer.span, "the enclosing construct".to_owned())));
        error
    }
}

fn has_inscan<T>(directive: &Directive<T>) -> bool {
    directive.clauses_of(ClauseKind::Reduction).any(|clause| clause.has(Keyword::Inscan))
}
