//! The restrictions on arguments that depend on the directive or on other clauses.

use super::{Checker, SyntaxClause};
use crate::directives::{Argument, Association, ClauseKind, Keyword, Leaf, accepts, alternatives};

impl Checker<'_> {
    pub(super) fn arguments(&mut self) {
        let directive = self.directive;
        for clause in &directive.clauses {
            if !directive.leaves.iter().any(|leaf| accepts(*leaf, clause.kind)) {
                continue;
            }
            self.literals(clause);
            match clause.kind {
                ClauseKind::Map => self.map_type(clause),
                ClauseKind::Depend | ClauseKind::Doacross => self.dependence(clause),
                ClauseKind::Device => self.ancestor(clause),
                ClauseKind::Schedule => self.schedule(clause),
                ClauseKind::Reduction => self.reduction_modifier(clause),
                ClauseKind::Linear => self.linear(clause),
                ClauseKind::Apply | ClauseKind::Otherwise => self.nested_directives(clause),
                ClauseKind::When | ClauseKind::Match => {
                    self.selectors(clause);
                    self.nested_directives(clause);
                }
                ClauseKind::Init if clause.arguments.before.is_empty() => {
                    self.error(clause.span, "`init` needs the type of its object before a `:`");
                }
                _ => {}
            }
        }
        self.categories(ClauseKind::Defaultmap);
        self.categories(ClauseKind::Default);
        self.simd_lengths();
    }

    /// Counts that are plain numbers can be checked with no help from the base language.
    fn literals(&mut self, clause: &SyntaxClause) {
        use ClauseKind::*;
        let least = match clause.kind {
            Collapse | Ordered | Safelen | Simdlen | Sizes | Partial | NumTeams | ThreadLimit
            | NumThreads | Schedule | DistSchedule | Grainsize | NumTasks | Align => 1,
            Priority => 0,
            _ => return,
        };
        for argument in &clause.arguments.main {
            if let Argument::Expr(value) = argument
                && value.text.parse::<i128>().is_ok_and(|number| number < least)
            {
                let message = format!("`{}` needs a value of at least {least}", self.name(clause));
                self.error(value.span, message);
            }
        }
    }

    fn simd_lengths(&mut self) {
        let literal = |kind| {
            let value = self.directive.clause(kind)?.value()?;
            Some((value.text.parse::<i128>().ok()?, value.span))
        };
        if let (Some((length, span)), Some((safe, other))) =
            (literal(ClauseKind::Simdlen), literal(ClauseKind::Safelen))
            && length > safe
        {
            self.conflict(span, other, "`simdlen` is greater than `safelen`".to_owned());
        }
    }

    fn map_type(&mut self, clause: &SyntaxClause) {
        use Keyword::{Alloc, Delete, From, Release, To, Tofrom};
        let allowed: &[Keyword] = match self.directive.leaves.first() {
            Some(Leaf::TargetEnterData) => &[To, Tofrom, Alloc],
            Some(Leaf::TargetExitData) => &[From, Tofrom, Release, Delete],
            _ => &[To, From, Tofrom, Alloc],
        };
        let is_type =
            |word: &Keyword| matches!(word, To | From | Tofrom | Alloc | Release | Delete);
        if let Some(wrong) = clause.keywords().filter(is_type).find(|ty| !allowed.contains(ty)) {
            let message = format!(
                "the map type `{}` is not allowed on `{}`, which takes {}",
                wrong.name(),
                self.directive_name(),
                alternatives(allowed.iter().map(|ty| ty.name())),
            );
            self.error(clause.span, message);
        }
    }

    fn dependence(&mut self, clause: &SyntaxClause) {
        let directive = self.directive;
        let crosses_iterations = clause.has(Keyword::Source) || clause.has(Keyword::Sink);
        if directive.has_leaf(Leaf::Ordered) {
            if !crosses_iterations {
                self.error(clause.span, "a dependence on `ordered` is `source` or `sink`");
            }
            let source = directive.clauses.iter().find(|each| each.has(Keyword::Source));
            if let Some(source) = source.filter(|source| !std::ptr::eq(*source, clause)) {
                let message = "a `source` dependence must be the only one".to_owned();
                self.conflict(clause.span, source.span, message);
            }
        } else if crosses_iterations {
            self.error(clause.span, "`source` and `sink` are allowed only on `ordered`");
        } else if directive.has_leaf(Leaf::Taskwait) && clause.has(Keyword::Mutexinoutset) {
            self.error(clause.span, "`mutexinoutset` is not allowed on `taskwait`");
        } else if directive.has_leaf(Leaf::Depobj) && clause.arguments.main.len() > 1 {
            self.error(clause.span, "a depend object holds one dependence");
        } else if clause.has(Keyword::OmpAllMemory)
            && !(clause.has(Keyword::Out) || clause.has(Keyword::Inout))
        {
            self.error(clause.span, "`omp_all_memory` needs `out` or `inout`");
        }
    }

    fn ancestor(&mut self, clause: &SyntaxClause) {
        if clause.has(Keyword::Ancestor) && !self.directive.has_leaf(Leaf::Target) {
            self.error(clause.span, "`ancestor` is allowed only on `target`");
        }
    }

    fn schedule(&mut self, clause: &SyntaxClause) {
        let kind = clause.keywords().find(|kind| matches!(kind, Keyword::Auto | Keyword::Runtime));
        if let (Some(kind), Some(chunk)) = (kind, clause.value()) {
            self.error(chunk.span, format!("the `{}` schedule has no chunk size", kind.name()));
        }
        if let Some(ordered) = self.directive.clause(ClauseKind::Ordered)
            && clause.has(Keyword::Nonmonotonic)
        {
            let message = "`nonmonotonic` cannot be used with `ordered`".to_owned();
            self.conflict(clause.span, ordered.span, message);
        }
    }

    fn reduction_modifier(&mut self, clause: &SyntaxClause) {
        use Leaf::*;
        let has_any = |leaves: &[Leaf]| leaves.iter().any(|leaf| self.directive.has_leaf(*leaf));
        let wrong = clause.keywords().find(|modifier| match modifier {
            Keyword::Inscan => !has_any(&[For, Simd]) || has_any(&[Distribute, Taskloop]),
            Keyword::Task => !has_any(&[Parallel, For, Sections, Scope]) || has_any(&[Simd, Loop]),
            _ => false,
        });
        if let Some(modifier) = wrong {
            let (modifier, directive) = (modifier.name(), self.directive_name());
            let message = format!("the `{modifier}` modifier is not allowed on `{directive}`");
            self.error(clause.span, message);
        }
    }

    fn linear(&mut self, clause: &SyntaxClause) {
        let by_reference = [Keyword::Ref, Keyword::Uval]
            .into_iter()
            .find(|modifier| clause.has(*modifier) || clause.modifier(*modifier).is_some());
        if let Some(modifier) = by_reference
            && !self.directive.has_leaf(Leaf::DeclareSimd)
        {
            let message = format!("`{}` is allowed only on `declare simd`", modifier.name());
            self.error(clause.span, message);
        }
    }

    /// `defaultmap` and `default` may each speak once of every variable category.
    fn categories(&mut self, kind: ClauseKind) {
        let category = |clause: &SyntaxClause| match clause.arguments.after.first() {
            Some(Argument::Keyword(category)) => *category,
            _ => Keyword::All,
        };
        let mut distinct: Vec<&SyntaxClause> = Vec::new();
        for clause in self.directive.clauses_of(kind) {
            let overlaps = |earlier: &&&SyntaxClause| {
                let pair = [category(earlier), category(clause)];
                let share = |leaf: &Leaf| earlier.names(*leaf) && clause.names(*leaf);
                (pair[0] == pair[1] || pair.contains(&Keyword::All))
                    && self.directive.leaves.iter().any(share)
            };
            match distinct.iter().find(overlaps) {
                Some(earlier) => {
                    let name = self.name(clause);
                    let message = format!("the `{name}` clause is repeated for the same variables");
                    self.conflict(clause.span, earlier.span, message);
                }
                None => distinct.push(clause),
            }
        }
    }

    fn selectors(&mut self, clause: &SyntaxClause) {
        if clause.selectors().next().is_none() {
            self.error(clause.span, "`when` needs a context selector before a `:`");
        }
        let mut seen = std::collections::HashMap::new();
        for (set, selector) in clause.selectors() {
            let name = selector.name.name(self.language);
            if let Some(first) = seen.insert((set, selector.name), selector.span) {
                self.conflict(selector.span, first, format!("the `{name}` trait is repeated"));
            }
            if let Some(score) = selector.score.as_ref().filter(|_| !set.takes_scores()) {
                self.error(score.span, format!("a trait of the `{}` set has no score", set.name()));
            }
        }
    }

    fn nested_directives(&mut self, clause: &SyntaxClause) {
        for nested in clause.arguments.directives() {
            let is_allowed = |leaf: &Leaf| match clause.kind {
                ClauseKind::Apply => {
                    *leaf == Leaf::Nothing || nested.association() == Association::Loop
                }
                _ => *leaf != Leaf::Metadirective,
            };
            if !nested.leaves.iter().all(is_allowed) {
                let (name, clause) = (nested.name(self.language), self.name(clause));
                self.error(nested.span, format!("`{name}` is not allowed in `{clause}`"));
            }
        }
    }
}
