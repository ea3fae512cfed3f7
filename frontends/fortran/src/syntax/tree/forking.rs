//! Notes the [`Fork`] of each `metadirective` that cannot be resolved as it is read.

use std::collections::BTreeSet;

use rex_ir::directives::{self, Argument, Association, Leaf, Position, Trait, syntax};
use rex_ir::{SourceForm, Span};

use super::{Directive, TreeBuilder};
use crate::ast::{self, Construct};
use crate::reader::Statement;
use crate::syntax::forks::Fork;

/// A `metadirective`, and the first of its conditions that is not known.
pub(super) struct Undecided {
    pub metadirective: Directive,
    pub condition: syntax::Expr,
    /// Its place in the order of statements.
    pub at: usize,
}

impl Undecided {
    fn variants(&self) -> impl Iterator<Item = &Directive> {
        self.metadirective.clauses.iter().flat_map(|clause| clause.arguments.directives())
    }

    /// A directive that governs all the statements that any variant does.
    pub fn widest(&self) -> Directive {
        let governs = |association| self.variants().find(|it| it.association() == association);
        let variant = governs(Association::Loop).or_else(|| governs(Association::Block));
        match variant.filter(|_| self.metadirective.position == Position::Plain) {
            Some(variant) => Directive { span: self.metadirective.span, ..variant.clone() },
            None => self.metadirective.clone(),
        }
    }
}

impl TreeBuilder<'_> {
    /// After a construct whose directive is at `first`, which may be `undecided`.
    pub(super) fn fork(
        &mut self,
        construct: &Construct,
        first: usize,
        undecided: Option<Undecided>,
    ) {
        // Nothing may stand between `target` and `teams`, so such a choice is made before both.
        let is_inner =
            |it: &Undecided| it.at == first + 1 && construct.directive.leaves == [Leaf::Target];
        let inner = || self.awaits_target.take().filter(is_inner);
        let Some(undecided) = undecided.or_else(inner) else { return };
        let follows_target = self.open.last().is_some_and(|it| it.leaves == [Leaf::Target]);
        if follows_target && undecided.variants().any(|it| it.has_leaf(Leaf::Teams)) {
            self.awaits_target = Some(undecided);
        } else if let Some(fork) = self.fork_of(construct, first, &undecided) {
            self.forks.push(fork);
        }
    }

    /// `None` if the statements cannot stand twice in one procedure.
    fn fork_of(&self, construct: &Construct, first: usize, undecided: &Undecided) -> Option<Fork> {
        let all = Vec::from_iter(self.statements(first).take(self.next - first));
        let text = all.iter().map(|it| it.lines()).collect::<Option<Vec<_>>>()?.concat();
        let mut names = BTreeSet::new();
        ast::walk(&construct.body, &mut |stmt| {
            names.extend(stmt.name.iter().map(|it| it.key.clone()))
        });
        let can_be_copied = all.iter().all(|it| it.label.is_none())
            && (names.is_empty() || self.form == SourceForm::Free)
            && undecided.variants().all(|it| it.association() != Association::Declaration);
        can_be_copied.then(|| Fork {
            condition: undecided.condition.text.clone(),
            branches: [".true.", ".false."].map(|truth| self.decided(undecided, truth)),
            directive: all[undecided.at - first].directive_lines(),
            names: all.iter().flat_map(|it| construct_names(it, &names)).collect(),
            text,
        })
    }

    /// The `metadirective`, with a literal for the condition in each selector that has it.
    fn decided(
        &self,
        Undecided { metadirective, condition, .. }: &Undecided,
        truth: &str,
    ) -> String {
        let selectors = || metadirective.clauses.iter().flat_map(|it| it.selectors());
        let is_condition = |value: &syntax::Expr| {
            let conditions = selectors().filter(|it| it.1.name == Trait::Condition);
            let mut properties = conditions.flat_map(|it| &it.1.properties);
            value.text == condition.text
                && properties.any(|it| matches!(it, Argument::Expr(it) if it.span == value.span))
        };
        let spell =
            |it: &syntax::Expr| if is_condition(it) { truth.into() } else { it.text.clone() };
        directives::print(metadirective, self.language(), &spell)
    }
}

/// A construct's name is the first word of the statement that opens it, and the last of any other.
fn construct_names(statement: &Statement, names: &BTreeSet<String>) -> Vec<Span> {
    let text = statement.text.bytes().trim_ascii_end();
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let start = text.len() - text.trim_ascii_start().len();
    let first = start..start + text[start..].iter().take_while(is_letter).count();
    let last = text.len() - text.iter().rev().take_while(is_letter).count()..text.len();
    let opens = text[first.end..].trim_ascii_start().starts_with(b":");
    let is_component = text[..last.start].trim_ascii_end().ends_with(b"%");
    let words = opens.then_some(first).into_iter().chain((!is_component).then_some(last));
    let is_name = |word: &[u8]| names.contains(&String::from_utf8_lossy(word).to_lowercase());
    let words = words.filter(|it| !statement.is_directive() && is_name(&text[it.clone()]));
    words.map(|it| statement.text.span(it)).collect()
}
