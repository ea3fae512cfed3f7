//! Which clauses a directive may have, must have, and may have together.

use std::collections::HashMap;

use super::{Checker, SyntaxClause};
use crate::directives::{
    Argument, ClauseKind, EXCLUSIVE, Leaf, Position, accepts, alternatives, directive_name,
};
use crate::{Code, Diagnostic};

/// A leaf, and a clause of an inner leaf that a compound directive loses by having it.
/// OpenMP 6.0 lifts these but for `ordered`; host compilers still refuse them.
const LOST_IN_COMPOUND: &[(Leaf, ClauseKind)] = &[
    (Leaf::Target, ClauseKind::Copyin),
    (Leaf::Distribute, ClauseKind::Ordered),
    (Leaf::Parallel, ClauseKind::InReduction),
    (Leaf::Parallel, ClauseKind::Nowait),
];

impl Checker<'_> {
    pub(super) fn placement_of_clauses(&mut self) {
        for clause in &self.directive.clauses {
            if self.allows(clause.kind) {
                self.directive_name_modifier(clause);
                continue;
            }
            let (name, directive) = (self.name(clause), self.directive_name());
            let message = format!("`{directive}` does not take the `{name}` clause");
            let mut error = Diagnostic::error(Code::Clause, clause.span, message);
            error.help = self.where_allowed(clause.kind);
            self.diagnostics.push(error);
        }
    }

    fn allows(&self, kind: ClauseKind) -> bool {
        let leaves = &self.directive.leaves;
        let in_position = match (self.directive.position, leaves.as_slice()) {
            (Position::End, _) => kind.is_end_clause(),
            (Position::Begin, [Leaf::DeclareTarget]) => {
                matches!(kind, ClauseKind::DeviceType | ClauseKind::Indirect)
            }
            (Position::Begin, [Leaf::DeclareVariant]) => kind == ClauseKind::Match,
            _ => true,
        };
        let taker = leaves.iter().position(|leaf| accepts(*leaf, kind));
        let is_lost = |leaf: &Leaf| LOST_IN_COMPOUND.contains(&(*leaf, kind));
        in_position && taker.is_some_and(|at| !leaves[..at].iter().any(is_lost))
    }

    fn where_allowed(&self, kind: ClauseKind) -> Option<String> {
        let takers: Vec<Leaf> = (self.directive.standard().leaves().iter().copied())
            .filter(|leaf| accepts(*leaf, kind) && leaf.exists_in(self.language))
            .collect();
        let is_useful =
            takers.len() <= 5 && !takers.iter().any(|leaf| self.directive.has_leaf(*leaf));
        let names = takers.iter().map(|leaf| leaf.name(self.language));
        is_useful.then(|| format!("it belongs on {}", alternatives(names)))
    }

    fn directive_name_modifier(&mut self, clause: &SyntaxClause) {
        for modifier in &clause.arguments.before {
            let Argument::Leaves(named) = modifier else { continue };
            let name = directive_name(named, self.language);
            if !named.iter().all(|leaf| self.directive.has_leaf(*leaf)) {
                let directive = self.directive_name();
                self.error(clause.span, format!("`{name}` is not part of `{directive}`"));
            } else if !named.iter().any(|leaf| accepts(*leaf, clause.kind)) {
                let message = format!("`{name}` does not take the `{}` clause", self.name(clause));
                self.error(clause.span, message);
            }
        }
    }

    pub(super) fn repeated_clauses(&mut self) {
        let mut seen = HashMap::new();
        for clause in self.directive.clauses.iter().filter(|clause| clause.kind.is_unique()) {
            let leaves = self.directive.leaves.iter();
            let takers = leaves.filter(|leaf| accepts(**leaf, clause.kind) && clause.names(**leaf));
            let earlier = takers.filter_map(|leaf| seen.insert((clause.kind, leaf), clause.span));
            if let Some(first) = earlier.min() {
                let message = format!("the `{}` clause is repeated", self.name(clause));
                let error = Diagnostic::error(Code::Clause, clause.span, message);
                self.diagnostics.push(error.label(first, "it is already here"));
            }
        }
    }

    pub(super) fn exclusive_clauses(&mut self) {
        for group in EXCLUSIVE {
            self.at_most_one_of(group);
        }
    }

    fn at_most_one_of(&mut self, group: &[ClauseKind]) {
        let clauses = self.directive.clauses.iter();
        let mut present =
            clauses.filter(|each| group.contains(&each.kind) && self.allows(each.kind));
        let Some(first) = present.next() else { return };
        if let Some(second) = present.find(|clause| clause.kind != first.kind) {
            let message =
                format!("`{}` cannot be used with `{}`", self.name(second), self.name(first));
            self.conflict(second.span, first.span, message);
        }
    }

    pub(super) fn missing_clauses(&mut self) {
        for leaf in &self.directive.leaves {
            for group in leaf.required_clauses() {
                self.needs_one_of(group);
            }
        }
    }

    fn needs_one_of(&mut self, group: &[ClauseKind]) {
        if group.iter().all(|kind| self.directive.clause(*kind).is_none()) {
            let names = alternatives(group.iter().map(|kind| kind.name(self.language)));
            let message = format!("`{}` needs a clause: {names}", self.directive_name());
            self.error(self.directive.span, message);
        }
    }

    /// Reports `kind` unless `needed` is there too.
    fn only_with(&mut self, kind: ClauseKind, needed: ClauseKind) {
        if let (Some(clause), None) = (self.directive.clause(kind), self.directive.clause(needed)) {
            let needed = needed.name(self.language);
            self.error(clause.span, format!("`{}` needs a `{needed}` clause", self.name(clause)));
        }
    }

    /// Reports those of `kinds` that stand beside the directive's own arguments.
    fn not_with_arguments(&mut self, kinds: &[ClauseKind], arguments: &str) {
        for clause in self.directive.clauses.iter().filter(|clause| kinds.contains(&clause.kind)) {
            let message = format!("`{}` cannot be used with {arguments}", self.name(clause));
            self.error(clause.span, message);
        }
    }

    /// The restrictions that belong to one directive.
    pub(super) fn directive_rules(&mut self) {
        use ClauseKind::*;
        let directive = self.directive;
        let has_arguments = !directive.arguments.is_empty();
        let is_plain = directive.position == Position::Plain;
        match directive.leaves.as_slice() {
            [Leaf::Atomic] => {
                self.only_with(Fail, Compare);
                self.only_with(Weak, Compare);
            }
            [Leaf::Taskwait] => self.only_with(Nowait, Depend),
            [Leaf::Flush] if has_arguments => {
                self.not_with_arguments(&[SeqCst, AcqRel, Acquire, Release, Relaxed], "a list");
            }
            [Leaf::Depobj] if has_arguments => self.at_most_one_of(Leaf::Depobj.clauses()),
            [leaf @ (Leaf::Requires | Leaf::Assume | Leaf::Assumes)] => {
                self.needs_one_of(leaf.clauses());
            }
            [Leaf::DeclareTarget] if has_arguments => {
                self.not_with_arguments(Leaf::DeclareTarget.clauses(), "a list; use `enter`");
            }
            [Leaf::DeclareReduction] if directive.arguments.code().is_some() => {
                self.not_with_arguments(&[Combiner], "a combiner in the parentheses");
            }
            [Leaf::DeclareReduction] => self.needs_one_of(&[Combiner]),
            [Leaf::DeclareVariant] if is_plain && !has_arguments => {
                self.error(directive.span, "`declare variant` needs the name of the variant");
            }
            [Leaf::Target, ..] | [_] => {}
            _ if directive.is_device_construct() => self.unsupported_compound(),
            _ => {}
        }
    }

    fn unsupported_compound(&mut self) {
        let message = format!("rex cannot translate `{}`", self.directive_name());
        let error = Diagnostic::error(Code::Unsupported, self.directive.span, message);
        self.diagnostics.push(error.help("write the device construct as a directive of its own"));
    }
}
