//! Resolves a `metadirective`, which has to be done before its statements can be attached.

use rex_ir::directives::{self, Association, Context, Leaf, Place, Position, Selection, syntax};
use rex_ir::{Code, Diagnostic, Span};

use super::construct::bare;
use super::forking::Undecided;
use super::{Directive, TreeBuilder};
use crate::ast::{Construct, Expr, ExprKind, Operator, Other, OtherKind, SpecKind, Stmt, StmtKind};
use crate::syntax::forks::directive_lines;
use crate::syntax::parse_expression;

/// What a `metadirective` stands for.
struct Choice {
    /// The directive that takes its place in the tree.
    directive: Directive,
    /// The one that takes its place in the host file, unless lowering rewrites its lines.
    host: Option<Directive>,
    /// Set if the choice does not hold should the procedure turn out to run on the device.
    host_only: Option<Other>,
}

impl TreeBuilder<'_> {
    /// Puts the chosen directive in the construct. Gives the one to respell its lines as, if any.
    pub(super) fn resolve(
        &self,
        construct: &mut Construct,
        out: &mut Vec<Stmt>,
    ) -> Option<Directive> {
        let span = construct.directive.span;
        construct.errors = directives::check_in(&construct.directive, self.language());
        match self.choose(&construct.directive) {
            Ok(Choice { directive, host, host_only }) => {
                construct.directive = directive;
                out.extend(host_only.map(|other| Stmt::new(StmtKind::Other(other), span)));
                host
            }
            Err(error) => {
                construct.errors.push(error);
                None
            }
        }
    }

    fn choose(&self, metadirective: &Directive) -> Result<Choice, Diagnostic> {
        let select = |place| self.select(metadirective, place);
        let only = |directive| Choice { directive, host: None, host_only: None };
        if self.is_in_target() {
            // The host's fallback for the region keeps the same directive.
            return select(Place::Device)
                .map(|chosen| Choice { host: Some(chosen.clone()), ..only(chosen) });
        }
        let host = match select(Place::Host) {
            Ok(host) if host.is_device_construct() => return Ok(only(host)),
            Ok(host) if host.association() == Association::Declaration => return Ok(only(host)),
            Ok(host) => host,
            Err(error) if offers_device_construct(metadirective) => return Err(error),
            // A choice among host constructs can be left to the host compiler.
            Err(_) => {
                let host_only = Some(host_only("a `metadirective` that is not constant"));
                return Ok(Choice { host_only, ..only(metadirective.clone()) });
            }
        };
        let (directive, host_only) = match select(Place::Device) {
            Ok(device) if device == host || self.is_declared_target() => (device, None),
            _ => {
                let reason = "a `metadirective` that depends on the device, in a procedure \
                              without `declare target`";
                (host.clone(), Some(host_only(reason)))
            }
        };
        Ok(Choice { directive, host: Some(host), host_only })
    }

    fn is_declared_target(&self) -> bool {
        self.specification.iter().any(|spec| {
            matches!(&spec.kind, SpecKind::Directive(each) if each.directive.has_leaf(Leaf::DeclareTarget))
        })
    }

    fn is_in_target(&self) -> bool {
        self.open.iter().any(|open| open.leaves.contains(&Leaf::Target))
    }

    /// The `metadirective` at a place in the order, if a condition leaves its choice open.
    pub(super) fn undecided(&self, metadirective: &Directive, at: usize) -> Option<Undecided> {
        let places =
            (!self.is_in_target()).then_some(Place::Host).into_iter().chain([Place::Device]);
        let mut selections = places.filter_map(|place| self.selection(metadirective, place).ok());
        let condition = selections.find_map(|it| Some(it.dynamic.first()?.0.clone()))?;
        Some(Undecided { metadirective: metadirective.clone(), condition, at })
    }

    fn selection<'d>(
        &self,
        metadirective: &'d Directive,
        place: Place,
    ) -> Result<Selection<'d, Option<&'d Directive>>, Diagnostic> {
        let constructs: Vec<_> = self.open.iter().flat_map(|open| open.leaves.clone()).collect();
        let context = Context { place, constructs: &constructs, preceding: &self.directives };
        let mut fold =
            |value: &syntax::Expr| fold(&parse_expression(&value.text, value.span).ok()?);
        directives::select_directive(metadirective, &context, &mut fold)
    }

    fn select(&self, metadirective: &Directive, place: Place) -> Result<Directive, Diagnostic> {
        let selection = self.selection(metadirective, place)?;
        if let Some((condition, _)) = selection.dynamic.first() {
            let message = "rex cannot copy this `metadirective`'s statements for each variant, as \
                           a condition with names in it needs";
            let help = "keep them on lines of their own in the source file, with no label, `#define` or `include`, \
                        and in fixed form no construct name; or use a macro for the condition";
            return Err(Diagnostic::error(Code::Unsupported, condition.span, message).help(help));
        }
        let span = metadirective.span;
        Ok(selection
            .otherwise
            .map_or(bare(Leaf::Nothing, span), |chosen| Directive { span, ..chosen.clone() }))
    }

    /// Has the host file say `chosen` on the lines of a `metadirective` and of its end.
    pub(super) fn respell(&mut self, chosen: &Directive, lines: &[Span], end: &[Span]) {
        let language = self.language();
        let opening = (!chosen.has_leaf(Leaf::Nothing))
            .then(|| directives::print(chosen, language, &|value| value.text.clone()));
        let closing = (chosen.association() == Association::Block)
            .then(|| Directive { position: Position::End, ..chosen.clone() })
            .map(|end| match end.arguments.name() {
                Some(name) => format!("{} ({name})", end.name(language)),
                None => end.name(language),
            });
        for (lines, mut text) in [(lines, opening), (end, closing)] {
            let form = self.form;
            let mut spelled =
                || text.take().map(|text| directive_lines(&text, form)).unwrap_or_default();
            self.replaced.extend(lines.iter().map(|line| (*line, spelled())));
        }
    }
}

fn host_only(reason: &str) -> Other {
    Other::new(OtherKind::HostOnly, reason)
}

fn offers_device_construct(metadirective: &Directive) -> bool {
    let mut variants =
        metadirective.clauses.iter().flat_map(|clause| clause.arguments.directives());
    variants.any(Directive::is_device_construct)
}

/// The value of an integer or logical expression made of literals.
fn fold(value: &Expr) -> Option<i128> {
    match &value.kind {
        ExprKind::Integer { value, .. } => Some(*value),
        ExprKind::Logical { value, .. } => Some((*value).into()),
        ExprKind::Paren(inner) | ExprKind::Unary { operator: Operator::Add, operand: inner } => {
            fold(inner)
        }
        ExprKind::Unary { operator: Operator::Subtract, operand } => fold(operand)?.checked_neg(),
        ExprKind::Unary { operator: Operator::Not, operand } => Some((fold(operand)? == 0).into()),
        ExprKind::Binary { operator, left, right } => apply(operator, fold(left)?, fold(right)?),
        _ => None,
    }
}

fn apply(operator: &Operator, left: i128, right: i128) -> Option<i128> {
    let holds = match operator {
        Operator::Add => return left.checked_add(right),
        Operator::Subtract => return left.checked_sub(right),
        Operator::Multiply => return left.checked_mul(right),
        Operator::Divide => return left.checked_div(right),
        Operator::Equal | Operator::Equivalent => left == right,
        Operator::NotEqual | Operator::NotEquivalent => left != right,
        Operator::Less => left < right,
        Operator::LessEqual => left <= right,
        Operator::Greater => left > right,
        Operator::GreaterEqual => left >= right,
        Operator::And => left != 0 && right != 0,
        Operator::Or => left != 0 || right != 0,
        _ => return None,
    };
    Some(holds.into())
}
