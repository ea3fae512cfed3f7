//! The restrictions on a directive itself, and on the constructs around it.

mod arguments;
mod clauses;
mod sharing;

use super::{Clause, Directive, Position, Standard, acc, omp, syntax};
use crate::{Code, Diagnostic, Language, Span};

/// Every violated restriction that needs no knowledge of the code around the directive. Messages
/// spell names as `language` does.
pub fn check_in(directive: &Directive<syntax::Expr>, language: Language) -> Vec<Diagnostic> {
    let mut checker = Checker { directive, language, diagnostics: Vec::new() };
    checker.placement_of_clauses();
    checker.repeated_clauses();
    checker.exclusive_clauses();
    match directive.standard() {
        _ if directive.position == Position::End => {}
        Standard::OpenMp => {
            checker.missing_clauses();
            checker.directive_rules();
            checker.arguments();
            checker.data_sharing();
        }
        Standard::OpenAcc => checker.diagnostics.extend(acc::errors(directive, language)),
    }
    let mut diagnostics = checker.diagnostics;
    let nested = directive.clauses.iter().flat_map(|clause| clause.arguments.directives());
    diagnostics.extend(nested.flat_map(|variant| check_in(variant, language)));
    diagnostics.sort();
    diagnostics.dedup();
    diagnostics
}

/// What is wrong with where a directive stands, if anything. `enclosing` holds the constructs
/// around it in its procedure, from the outermost in.
pub fn check_nesting<E, T>(
    directive: &Directive<E>,
    enclosing: &[&Directive<T>],
    language: Language,
) -> Option<Diagnostic> {
    let standard = directive.standard();
    let (own, foreign): (Vec<_>, Vec<_>) =
        enclosing.iter().copied().partition(|outer| outer.standard() == standard);
    if let Some(outer) = foreign.iter().find(|outer| outer.computes())
        && directive.position != Position::End
    {
        let (inner, other) = (standard.name(), outer.standard().name());
        let message = format!("an {inner} directive cannot stand in an {other} compute construct");
        let error = Diagnostic::error(Code::Structure, directive.span, message);
        let help = "if both describe the same loop, set `directives` to the one to follow";
        return Some(error.label(outer.span, "the enclosing construct").help(help));
    }
    match standard {
        Standard::OpenMp => omp::nesting_error(directive, &own, language),
        Standard::OpenAcc => acc::nesting_error(directive, &own, language),
    }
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
