//! Whether one context selector is compatible with a context, and its score.

use super::{Context, Fold, Place};
use crate::directives::syntax::Expr;
use crate::directives::{Argument, Clause, ClauseKind, Keyword, Leaf, Selector, Trait, TraitSet};
use crate::{Code, Diagnostic};

pub struct Match<'a> {
    pub score: u128,
    /// What must also hold at run time.
    pub condition: Option<&'a Expr>,
}

pub fn against<'a>(
    clause: &'a Clause<Expr>,
    context: &Context,
    fold: Fold,
) -> Result<Option<Match<'a>>, Diagnostic> {
    let constructs = construct_set(context);
    let Some(score) = construct_score(clause, &constructs)? else { return Ok(None) };
    let mut found = Match { score: score.saturating_add(1), condition: None };
    let target = target_device(clause, fold)?;
    for (set, selector) in clause.selectors().filter(|(set, _)| *set != TraitSet::Construct) {
        let is_active = match (selector.name, value(selector)) {
            (Trait::Condition, Some(condition)) => {
                let constant = fold(condition);
                found.condition = constant.is_none().then_some(condition);
                constant != Some(0)
            }
            (Trait::DeviceNum, _) => true,
            (Trait::Requires | Trait::Requirement(_), _) => is_required(selector, context),
            _ if set == TraitSet::TargetDevice => has_properties(selector, target),
            _ => has_properties(selector, context.place),
        };
        if !is_active {
            return Ok(None);
        }
        found.score = found.score.saturating_add(trait_score(selector, constructs.len(), fold)?);
    }
    Ok(Some(found))
}

fn value(selector: &Selector<Expr>) -> Option<&Expr> {
    match selector.properties.as_slice() {
        [Argument::Expr(value)] => Some(value),
        _ => None,
    }
}

/// The set begins at the innermost `target`, which a device procedure is always inside.
fn construct_set(context: &Context) -> Vec<Leaf> {
    let target = context.constructs.iter().rposition(|leaf| *leaf == Leaf::Target);
    let implied = (target.is_none() && context.place == Place::Device).then_some(Leaf::Target);
    implied.into_iter().chain(context.constructs[target.unwrap_or(0)..].iter().copied()).collect()
}

fn power_of_two(exponent: usize) -> u128 {
    1 << exponent.min(120)
}

/// Matches from the inside out, because inner constructs are worth more.
fn construct_score(clause: &Clause<Expr>, constructs: &[Leaf]) -> Result<Option<u128>, Diagnostic> {
    let selectors = clause.selectors().filter(|(set, _)| *set == TraitSet::Construct);
    let selectors: Vec<_> = selectors.map(|(_, selector)| selector).collect();
    let (mut score, mut outer) = (0u128, constructs);
    for selector in selectors.iter().rev() {
        let position = outer.iter().rposition(|leaf| selector.name == Trait::Construct(*leaf));
        let Some(position) = position else { return Ok(None) };
        score = score.saturating_add(power_of_two(position));
        outer = &outer[..position];
    }
    match selectors.iter().find(|selector| !selector.properties.is_empty()) {
        Some(simd) => {
            let message = "rex cannot match the properties of a `simd` trait";
            Err(Diagnostic::error(Code::Unsupported, simd.span, message).help("use plain `simd`"))
        }
        None => Ok(Some(score)),
    }
}

/// The device that a `target_device` set speaks of. The default device and device 0 are GPUs, and
/// -1 is the host. Any other number is the host's on a machine with that many GPUs.
fn target_device(clause: &Clause<Expr>, fold: Fold) -> Result<Place, Diagnostic> {
    let mut selectors = clause.selectors().map(|(_, selector)| selector);
    let number = selectors.find(|selector| selector.name == Trait::DeviceNum).and_then(value);
    let Some(number) = number else { return Ok(Place::Device) };
    match fold(number) {
        Some(0) => Ok(Place::Device),
        Some(-1) => Ok(Place::Host),
        _ => {
            let message = "rex cannot tell before run time whether this device is the host";
            let help = "compare it with `omp_get_initial_device()` in `user = {condition(...)}`";
            Err(Diagnostic::error(Code::Unsupported, number.span, message).help(help))
        }
    }
}

/// No `isa`, `uid` or `extension` is ever active: one device file serves every architecture.
fn has_properties(selector: &Selector<Expr>, place: Place) -> bool {
    let active: &[&str] = match (selector.name, place) {
        (Trait::Kind, Place::Host) => &["any", "host", "cpu"],
        (Trait::Kind, Place::Device) => &["any", "nohost", "gpu"],
        (Trait::Arch, Place::Host) => &[std::env::consts::ARCH],
        (Trait::Arch, Place::Device) => &["nvptx", "nvptx64"],
        (Trait::Vendor, Place::Host) => &["unknown"],
        (Trait::Vendor, Place::Device) => &["unknown", "nvidia"],
        _ => &[],
    };
    let is_active = |property: &Argument<Expr>| matches!(property, Argument::Name(name) if active.contains(&name.as_str()));
    selector.properties.iter().all(is_active)
}

fn is_required(selector: &Selector<Expr>, context: &Context) -> bool {
    let is_given = |kind: ClauseKind, order: Option<&str>| {
        let requires = context.preceding.iter().filter(|each| each.has_leaf(Leaf::Requires));
        let mut clauses = requires.flat_map(|directive| directive.clauses_of(kind));
        clauses.any(|clause| clause.keywords().next().map(Keyword::name) == order)
    };
    match (selector.name, selector.properties.as_slice()) {
        (Trait::Requirement(kind), [Argument::Name(order)]) => is_given(kind, Some(order)),
        (Trait::Requirement(kind), _) => is_given(kind, None),
        (_, properties) => properties.iter().all(|property| {
            matches!(property, Argument::Clause(clause)
                if is_given(clause.kind, clause.keywords().next().map(Keyword::name)))
        }),
    }
}

fn trait_score(
    selector: &Selector<Expr>,
    constructs: usize,
    fold: Fold,
) -> Result<u128, Diagnostic> {
    match (selector.name, &selector.score) {
        (Trait::Kind, _) => Ok(power_of_two(constructs)),
        (Trait::Arch, _) => Ok(power_of_two(constructs + 1)),
        (Trait::Isa, _) => Ok(power_of_two(constructs + 2)),
        (_, None) => Ok(0),
        (_, Some(score)) => fold(score).and_then(|value| value.try_into().ok()).ok_or_else(|| {
            let message = "a score must be a constant integer that is not negative";
            Diagnostic::error(Code::Clause, score.span, message)
        }),
    }
}
