//! What the backends and the runtime rely on in a plan. They do not check it again.

mod calls;
mod code;
mod kernel;
mod waits;

use std::collections::BTreeSet;

use super::Plan;
use crate::{Code, Diagnostic, Span, Storage, SymbolId, Type, Unit};

/// Gives the first rule that a plan breaks, as a fault in rex. A plan that came with errors need
/// not keep them.
pub fn validate(plan: &Plan) -> Result<(), Diagnostic> {
    let unit = &plan.unit;
    let at = |span: Span| {
        move |rule: Rule| {
            Diagnostic::error(
                Code::Internal,
                span,
                format!("rex made a plan that breaks a rule: {rule}"),
            )
            .help("this is a fault in rex; please report it, with this file if you can")
        }
    };
    let file = Span::new(unit.file, 0..0);
    tables(plan).and_then(|()| indices(plan)).map_err(at(file))?;
    waits::insertions(plan).map_err(at(file))?;
    for procedure in &unit.procedures {
        code::check(unit, None, &procedure.body).map_err(at(procedure.span))?;
    }
    for body in unit.reducers.iter().flat_map(|it| [&it.combiner, &it.initializer]) {
        code::check(unit, None, body).map_err(at(file))?;
    }
    for operation in &plan.operations {
        let span = unit.regions[operation.region].construct.directive.span;
        let mut kernels = plan.kernels[operation.kernels.clone()].iter();
        kernels.try_for_each(|kernel| kernel::check(unit, kernel)).map_err(at(span))?;
        calls::check(unit, operation, &plan.kernels).map_err(at(span))?;
    }
    Ok(())
}

/// What should have held.
type Rule = &'static str;
type Outcome = Result<(), Rule>;

fn require(holds: bool, rule: Rule) -> Outcome {
    if holds { Ok(()) } else { Err(rule) }
}

fn symbol(unit: &Unit, id: SymbolId) -> Outcome {
    require(id.index() < unit.symbols.len(), "a symbol is in the unit")
}

fn ty(unit: &Unit, it: &Type) -> Outcome {
    match it.element() {
        Type::Pointer(target) => ty(unit, target),
        Type::Record(id) => require(id.index() < unit.records.len(), "a record is in the unit"),
        _ => Ok(()),
    }
}

fn tables(Plan { unit, room_takers, answered, .. }: &Plan) -> Outcome {
    let fields = unit.records.iter().flat_map(|record| &record.fields).map(|field| &field.ty);
    unit.symbols.iter().map(|it| &it.ty).chain(fields).try_for_each(|it| ty(unit, it))?;
    let is_known = |storage: &Storage| match storage {
        Storage::Global(id) => id.index() < unit.globals.len(),
        _ => true,
    };
    require(unit.symbols.iter().all(|it| is_known(&it.storage)), "a global is in the unit")?;
    let mut holders = unit.globals.iter().filter_map(|it| unit.globals.get(it.within?.0.index()));
    require(holders.all(|it| it.within.is_none() && !it.link), "a global lies in stored data")?;
    let dummies = unit.procedures.iter().flat_map(|it| it.arguments.iter().chain(&it.result));
    dummies.chain(unit.globals.iter().map(|it| &it.symbol)).try_for_each(|&id| symbol(unit, id))?;
    let inquiries = unit.host_text.inquiries.len();
    require(answered.iter().all(|&index| index < inquiries), "an inquiry is in the unit")?;
    let is_procedure = room_takers.iter().all(|id| id.index() < unit.procedures.len());
    require(is_procedure, "a procedure is in the unit")
}

/// How regions, operations, kernels and sites refer to each other.
fn indices(Plan { unit, kernels, operations, sites, departures, .. }: &Plan) -> Outcome {
    let mut regions =
        operations.iter().map(|it| it.region).chain(departures.iter().map(|it| it.region));
    require(regions.all(|region| region < unit.regions.len()), "a region is in the unit")?;
    require(operations.is_sorted_by(|a, b| a.region < b.region), "a region has one operation")?;
    let launched = operations.iter().flat_map(|it| it.kernels.clone().map(|at| (at, it.region)));
    let expected = kernels.iter().map(|kernel| kernel.region).enumerate();
    require(launched.eq(expected), "each kernel is launched by the operation of its region")?;
    let names = BTreeSet::from_iter(kernels.iter().map(|kernel| &kernel.name));
    require(names.len() == kernels.len(), "no two kernels have one name")?;

    let ranges = || sites.iter().flat_map(|site| &site.inclusions);
    let is_empty =
        sites.iter().any(|it| it.inclusions.is_empty()) || ranges().any(|it| it.is_empty());
    require(!is_empty, "a site has operations")?;
    let mut placed = Vec::from_iter(ranges().cloned().flatten());
    placed.sort_unstable();
    require(placed.into_iter().eq(0..operations.len()), "each operation belongs to one site")
}
