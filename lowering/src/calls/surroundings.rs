//! What a construct's calls must respect in the user's host code around them.

use std::collections::BTreeSet;

use rex_ir::plan::{
    Call, Decision, Keeping, Mapping, Operation, Passing, Plan, Stage, Surroundings,
};
use rex_ir::{Code, Diagnostic, Indirection, Inquiry, Region, Sources, Span, Unit, visit};

use crate::door;

/// Gives each operation its [`Surroundings`].
pub fn surround(unit: &Unit, plan: &mut Plan) {
    let whole = |it: &Operation| unit.regions[it.region].construct.placement.whole;
    let viewers = Vec::from_iter(plan.operations.iter().filter(|it| !it.views().is_empty()));
    let device_text = Vec::from_iter(unit.regions.iter().map(device_text));
    let of = |inner: &Operation| {
        let outer = viewers.iter().filter(|it| it.region != inner.region);
        let outer = outer.filter(|it| unit.host_text.encloses(whole(it), whole(inner)));
        let captures = plan.kernels[inner.kernels.clone()].iter().flat_map(|it| &it.captures);
        let captures = captures.filter(|it| !matches!(it.passing, Passing::Kept(Keeping::Slot(_))));
        let listed = inner.own_calls().into_iter().filter_map(|call| match call {
            Call::Map(Mapping { item, .. }) | Call::Depend(_, Some(item)) => item.root(),
            _ => None,
        });
        let mut undeclared = BTreeSet::from_iter(captures.map(|it| it.symbol).chain(listed));
        for stage in stages(inner) {
            for value in stage.decisions().iter().filter_map(Decision::on_host) {
                visit::each_expr(value, &mut |part| undeclared.extend(part.as_variable()));
            }
        }
        for stage in stages(inner) {
            // The host's loop declares its counter.
            if let Stage::Count { variable, .. } = stage {
                undeclared.remove(variable);
            }
        }
        undeclared.retain(|&id| {
            device_text.iter().any(|text| unit.host_text.encloses(*text, unit[id].span))
        });
        Surroundings {
            views: outer.flat_map(|it| it.views()).cloned().collect(),
            undeclared,
            may_start_a_body: door::may_start_a_host_body(unit, whole(inner)),
        }
    };
    let found = Vec::from_iter(plan.operations.iter().map(of));
    plan.operations.iter_mut().zip(found).for_each(|(it, found)| it.surroundings = found);
}

fn stages(operation: &Operation) -> Vec<&Stage> {
    let calls = operation.own_calls().into_iter();
    Stage::all(calls.flat_map(|call| if let Call::Stages(all) = call { &all[..] } else { &[] }))
}

/// The body of a data construct is host code, which may have declarations of its own.
fn device_text(Region { construct, .. }: &Region) -> Span {
    if construct.body.is_empty() { construct.directive.span } else { construct.placement.whole }
}

/// See [`Plan::answered`]. One that cannot be replaced is refused, unless it can stay as it is.
pub fn answered(
    unit: &Unit,
    operations: &[Operation],
    sources: &Sources,
    errors: &mut Vec<Diagnostic>,
) -> Vec<usize> {
    let mut answered = Vec::new();
    for (index, inquiry) in unit.host_text.inquiries.iter().enumerate() {
        let Inquiry { span, directive, variable, of_presence } = inquiry;
        let is_its =
            |it: &&Operation| unit.regions[it.region].construct.directive.span == *directive;
        let mut views = operations.iter().filter(is_its).flat_map(Operation::views);
        let Some(view) = views.find(|it| unit[it.symbol].name.eq_ignore_ascii_case(variable))
        else {
            continue;
        };
        let file = sources.get(span.file);
        let text = file.text.get(span.range()).unwrap_or_default().to_ascii_lowercase();
        let is_written = |word: &&str| text.starts_with(word.as_bytes());
        let is_pointer =
            view.is_redeclared && unit[view.symbol].indirection == Indirection::Pointer;
        if ["allocated", "associated", "present"].iter().any(is_written) && !text.contains(&b'\n') {
            answered.push(index);
        } else if *of_presence || !is_pointer {
            let message = format!(
                "rex cannot answer this inquiry, where `{variable}` stands for its device copy"
            );
            let error = Diagnostic::error(Code::Unsupported, *span, message);
            errors.push(
                error.help("write it on one line and outside any macro, or ask before the region"),
            );
        }
    }
    answered
}
