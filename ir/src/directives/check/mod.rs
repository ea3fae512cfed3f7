//! The restrictions that a directive can be checked against on its own.

mod arguments;
mod clauses;
mod sharing;

use super::{Clause, Directive, Position, syntax};
use crate::{Code, Diagnostic, Language, Span};

/// Every violated restriction that needs no knowledge of the code around the directive. Messages
/// spell names as `language` does.
pub fn check_in(directive: &Directive<syntax::Expr>, language: Language) -> Vec<Diagnostic> {
    let mut checker = Checker { directive, language, diagnostics: Vec::new() };
    checker.placement_of_clauses();
    checker.repeated_clauses();
    checker.exclusive_clauses();
    if directive.position != Position::End {
        checker.missing_clauses();
        checker.directive_rules();
        checker.arguments();
        checker.data_sharing();
    }
    let mut diagnostics = checker.diagnostics;
    let nested = directive.clauses.iter().flat_map(|clause| clause.arguments.directives());
    diagnostics.extend(nested.flat_map(|variant| check_in(variant, language)));
    diagnostics.sort();
    diagnostics.dedup();
    diagnostics
}

type SyntaxClause = Clause<syntax::Expr>;

struct Checker<'a> {
    directive: &'a Directive<syntax::Expr>,
    language: Language,
    diagnostics: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn error(&mut self, span: Span, message: impl Into<String>) {
        self.diagnostics.push(Diagnostic::error(Code::Clause, span, message));
    }

    /// Reports something that is wrong only because of what stands at `other`.
    fn conflict(&mut self, span: Span, other: Span, message: String) {
        let error = Diagnostic::error(Code::Clause, span, message);
        self.diagnostics.push(error.label(other, "it conflicts with this"));
    }

    fn directive_name(&self) -> String {
        self.directive.name(self.language)
    }

    fn name(&self, clause: &SyntaxClause) -> &'static str {
        clause.kind.name(self.language)
    }
}
