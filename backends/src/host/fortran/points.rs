//! Calls of the runtime among the user's statements.

use rex_ir::edit::Text;
use rex_ir::host_flow::Setting;
use rex_ir::plan::Insertion;
use rex_ir::{Language, SourceForm, Sources, Span};

use super::{File, Printer};
use crate::host::code::Code;

impl File<'_> {
    pub fn insertion(&mut self, insertion: &Insertion) -> Code {
        let unit = &self.plan.unit;
        let mut printer = Printer::new(unit, &self.prefix);
        printer.calls(&insertion.calls);
        let Printer { needs, code, .. } = printer;
        let uses = unit.host_text.uses.get(&unit.host_flow[insertion.point].routine).copied();
        match (self.procedure(|it| Some(it.uses) == uses), uses) {
            (None, Some(uses)) => {
                self.other_needs.entry(uses).or_default().merge(needs.into_inner());
                code
            }
            (procedure, _) => self.settle(procedure, needs.into_inner(), code),
        }
    }

    /// The `use` statements of the procedures that have no constructs, with their places.
    pub fn other_uses(&self) -> Vec<(Span, Code)> {
        self.other_needs.iter().map(|(at, needs)| (*at, needs.uses(&self.prefix))).collect()
    }

    /// Whether an insertion turns the `if` statement with this action into a construct.
    pub(super) fn has_block_at(&self, action: Span) -> bool {
        let mut points = self.plan.insertions.iter().map(|it| self.plan.unit.host_flow[it.point]);
        points.any(|it| it.setting == Setting::Guarded && it.span.contains(action))
    }
}

/// Ends a statement with a word, on a continuation line if there is no room for it at `at`.
pub fn word(word: &str, at: Span, language: Language, sources: &Sources) -> Vec<Text> {
    let (file, offset) = (sources.get(at.file), at.start as usize);
    let line = file.line_range(file.line_index(offset)).map_or(offset, |line| line.start);
    // A tab may stand for the six columns before a fixed-form statement.
    let tabs = file.text[line..offset].iter().take(6).any(|byte| *byte == b'\t');
    let end = offset - line + word.len();
    match language {
        Language::Fortran(SourceForm::Fixed) if end + usize::from(tabs) * 5 > 72 => {
            vec![Text::Lines(vec![format!("     &{word}")])]
        }
        Language::Fortran(SourceForm::Free) if end > 132 => {
            vec![Text::Inline("&".into()), Text::Lines(vec![word.into()])]
        }
        _ => vec![Text::Inline(word.into())],
    }
}
