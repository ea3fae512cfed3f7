//! Puts the layers of the host's own run of device code in the places of its directives.

use rex_ir::directives::{self, Argument, ClauseKind, Directive};
use rex_ir::plan::{Layer, Rewrite};
use rex_ir::{Expr, Span, Unit};

use super::code::Code;
use super::{Rewriter, Wrapper, c, fortran};

/// Whose directives are rewritten.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Context {
    Procedure,
    Region,
    /// A region whose text is rewritten for several inclusions at once.
    Inclusion,
}

impl Rewriter<'_> {
    pub(super) fn rewrite(&mut self, unit: &Unit, rewrites: &[Rewrite], context: Context) {
        let mut rewrites = Vec::from_iter(rewrites);
        rewrites.sort_by_key(|it| it.place());
        for Rewrite { placement, layers, .. } in rewrites {
            // Another inclusion may have to replace the text.
            if context != Context::Inclusion
                && self.is_as_written(unit, &placement.directive, layers)
            {
                continue;
            }
            let (opening, closing) = match &self.fortran {
                Some(fortran) => fortran.layers(unit, layers, context != Context::Procedure),
                None => (c::fallback::layers(unit, layers), Code::default()),
            };
            self.replace(&placement.directive, &opening);
            self.replace(&placement.end, &closing);
            if placement.directive.is_empty() && !opening.is_empty() {
                self.insert(placement.whole, Wrapper::Layers.opening(placement.whole), &opening);
            }
            if placement.end.is_empty() && !closing.is_empty() {
                self.close(placement.whole, Wrapper::Layers, &closing);
            }
            if let Some(Layer::Dealt { pass, .. }) = layers.last() {
                let guard =
                    self.fortran.as_ref().map_or_else(c::fallback::pass, fortran::File::pass);
                self.insert(*pass, super::PROGRAM_START, &guard);
            }
        }
    }

    /// Whether the user's text says the same, so that its file may need no edit.
    fn is_as_written(&self, unit: &Unit, lines: &[Span], layers: &[Layer]) -> bool {
        let ([line], [Layer::Directive(directive)]) = (lines, layers) else { return false };
        let file = self.sources.get(line.file);
        let written = file.text.get(line.range()).unwrap_or_default();
        let sentinel = if self.is_fortran() { "!$omp" } else { "#pragma omp" };
        let wanted = format!("{sentinel} {}", print(unit, directive));
        let solid = |text: &[u8]| {
            Vec::from_iter(
                text.iter().filter(|it| !it.is_ascii_whitespace()).map(u8::to_ascii_lowercase),
            )
        };
        // An `end` directive may have clauses of its own.
        let has_end_clause = directive.clauses.iter().any(|it| it.kind.is_end_clause());
        solid(written) == solid(wanted.as_bytes()) && !(self.is_fortran() && has_end_clause)
    }
}

pub fn print(unit: &Unit, directive: &Directive<Expr>) -> String {
    directives::print(directive, unit.language, &|expr| unit.spell(expr))
}

/// The directive of a [`Layer::Limited`]. `function` spells `rex_within_limit`.
pub fn limited(unit: &Unit, directive: &Directive<Expr>, function: &str) -> Directive<Expr> {
    let mut directive = directive.clone();
    let counts = directive.clauses.iter_mut().filter(|it| it.kind == ClauseKind::NumThreads);
    for argument in counts.flat_map(|it| &mut it.arguments.main) {
        if let Argument::Expr(count) = argument {
            count.spelling = Some(format!("{function}({})", unit.spell(count)));
        }
    }
    directive
}

/// A value that the runtime chooses if it is 0.
pub fn or_zero(unit: &Unit, value: &Option<Expr>) -> String {
    value.as_ref().map_or("0".to_owned(), |it| unit.spell(it))
}
