//! Operations that share one piece of the user's text: the instantiations of a template, and the
//! inclusions of a header.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};

use rex_ir::plan::{Call, Fallback, Layer, Operation, Rewrite, Site};
use rex_ir::{Code, Diagnostic, Expr, ExprKind, Span, Unit, directives};

/// In the order of their directives. Each first instantiation gets a fallback that suits them all.
pub fn sites(unit: &Unit, operations: &mut [Operation], errors: &mut Vec<Diagnostic>) -> Vec<Site> {
    let construct = |it: &Operation| &unit.regions[it.region].construct;
    let same = |a: &Operation, b: &Operation| {
        !unit.regions[a.region].template_arguments.is_empty()
            && construct(a).placement == construct(b).placement
    };
    let mut refuse = |span, message, help| {
        errors.push(Diagnostic::error(Code::Unsupported, span, message).help(help));
    };
    let (mut sites, mut start) = (BTreeMap::<Span, (Span, Site)>::new(), 0);
    for instances in operations.chunk_by_mut(same) {
        let first = construct(&instances[0]);
        let (span, whole) = (first.directive.span, first.placement.whole);
        let frame = |it: &Operation| frame(unit, &it.calls);
        if instances[1..].iter().any(|other| frame(other) != frame(&instances[0])) {
            let help =
                "list the variables that the region changes in data or `firstprivate` clauses";
            refuse(span, "the instantiations of this template need different host code here", help);
        }
        share_fallback(instances);

        let (extent, site) = sites.entry(span).or_insert((whole, Site { inclusions: Vec::new() }));
        if *extent != whole {
            let message = "this construct has another extent each time that the file includes it";
            refuse(span, message, "put its statement in braces");
        }
        site.inclusions.push(start..start + instances.len());
        start += instances.len();
    }
    sites.into_values().map(|(_, site)| site).collect()
}

/// One rewrite for each directive. One that is not threaded is right for any instantiation.
pub fn safest(rewrites: Vec<Rewrite>) -> Vec<Rewrite> {
    let (mut chosen, mut places) = (Vec::<Rewrite>::new(), BTreeMap::new());
    for rewrite in rewrites {
        let index = *places.entry(rewrite.place()).or_insert(chosen.len());
        match chosen.get_mut(index) {
            None => chosen.push(rewrite),
            Some(known) if known.is_threaded && !rewrite.is_threaded => *known = rewrite,
            Some(_) => {}
        }
    }
    chosen
}

fn share_fallback(instances: &mut [Operation]) {
    let mut fallbacks = instances.iter_mut().filter_map(|it| fallback(&mut it.calls));
    let Some(first) = fallbacks.next() else { return };
    for other in fallbacks {
        first.packs.append(&mut other.packs);
        first.rewrites.append(&mut other.rewrites);
    }
    first.rewrites = safest(std::mem::take(&mut first.rewrites));
}

fn fallback(calls: &mut [Call]) -> Option<&mut Fallback> {
    calls.iter_mut().find_map(|call| match call {
        Call::Region(fallback) => Some(&mut **fallback),
        Call::Offload { host: calls, .. } | Call::Declare { calls, .. } => fallback(calls),
        _ => None,
    })
}

/// A piece of host code, without the types and symbols that instantiations differ in.
#[derive(PartialEq)]
enum Piece {
    Call(Discriminant<Call>),
    Layer(Discriminant<Layer>),
    Text(String),
    Choice(bool),
}

/// The host code that instantiations must agree on: all but their calls on the device.
fn frame(unit: &Unit, calls: &[Call]) -> Vec<Piece> {
    let mut pieces = Vec::new();
    for call in calls {
        pieces.push(Piece::Call(discriminant(call)));
        call.exprs().into_iter().for_each(|expr| spell(unit, expr, &mut pieces));
        match call {
            Call::Offload { host: calls, .. }
            | Call::If { calls, .. }
            | Call::IfExists { calls, .. }
            | Call::Each { calls, .. }
            | Call::Declare { calls, .. } => pieces.extend(frame(unit, calls)),
            Call::Body(views) => pieces.extend(views.iter().map(|it| Piece::Choice(it.pointer))),
            Call::Region(it) => it.layers.iter().for_each(|it| layer(unit, it, &mut pieces)),
            _ => {}
        }
    }
    pieces
}

fn layer(unit: &Unit, layer: &Layer, pieces: &mut Vec<Piece>) {
    match layer {
        // A template's variables get their first values from constructors.
        Layer::Fresh(_) => return,
        Layer::Directive(it) | Layer::Limited(it) | Layer::EachThread(it) => {
            pieces
                .push(Piece::Text(directives::print(it, unit.language, &|expr| unit.spell(expr))));
        }
        Layer::League { teams, condition, thread_limit, repeats } => {
            let values = [teams.as_ref(), condition.as_deref(), thread_limit.as_ref()];
            pieces.extend(values.map(|it| Piece::Choice(it.is_some())));
            values.into_iter().flatten().for_each(|expr| spell(unit, expr, pieces));
            pieces.push(Piece::Choice(*repeats));
        }
        Layer::Dealt { chunk, .. } => chunk.iter().for_each(|expr| spell(unit, expr, pieces)),
        Layer::OnThread(number) => spell(unit, number, pieces),
        Layer::Saved(all) => {
            pieces.extend(all.iter().map(|&it| Piece::Text(unit[it].name.clone())))
        }
        Layer::OwnTarget { lower, length, .. } => {
            lower.as_deref().into_iter().chain([length]).for_each(|it| spell(unit, it, pieces))
        }
        Layer::FirstTeam => {}
    }
    pieces.push(Piece::Layer(discriminant(layer)));
}

/// Host code takes a list item apart, and a subscript may be spelled as its value.
fn spell(unit: &Unit, expr: &Expr, pieces: &mut Vec<Piece>) {
    pieces.push(Piece::Text(unit.spell(expr)));
    if let ExprKind::Index { .. } = expr.kind {
        expr.operands().into_iter().for_each(|part| spell(unit, part, pieces));
    }
}
