//! The validator rejects a plan that is broken in one place.

use rex_ir::plan::{
    Action, Argument, Call, Component, ComponentKind, Parameter, Passing, Plan, Quantity, Way,
    validate,
};
use rex_ir::{Code, Expr, ExprKind, Span, Stmt, StmtKind, SymbolId, Type};

use crate::support::{COMBINED, lower};

/// A launch with a reduction, a launch that covers its loops, and an update.
fn rejects(rule: &str, spoil: impl FnOnce(&mut Plan)) {
    let mut plan = lower(&format!(
        "{COMBINED} reduction(+: s) num_teams(m) | do i = 1, n | s = s + a(i, 2) + p(i) | end do \
         | {COMBINED} collapse(2) | do j = 1, m | do i = 1, n | b(i, j) = 0 | end do | end do \
         | !$omp target update to(a)"
    ))
    .plan;
    assert_eq!(validate(&plan), Ok(()));
    for operation in &mut plan.operations {
        operation.calls.retain(|call| !matches!(call, Call::Waiting(_)));
    }
    spoil(&mut plan);
    let fault = validate(&plan).unwrap_err();
    assert_eq!(fault.code, Code::Internal);
    assert!(fault.message.ends_with(rule), "{}", fault.message);
}

fn on_device(plan: &mut Plan, operation: usize) -> &mut Vec<Call> {
    match &mut plan.operations[operation].calls[1] {
        Call::Offload { device, .. } => device,
        other => panic!("{other:?}"),
    }
}

/// The calls for each variable of the first launch, and those for when it does not exist.
fn passes(plan: &mut Plan) -> impl Iterator<Item = (&mut Vec<Call>, &mut Vec<Call>)> {
    on_device(plan, 0).iter_mut().filter_map(|call| match call {
        Call::IfExists { calls, otherwise, .. } if !otherwise.is_empty() => {
            Some((calls, otherwise))
        }
        _ => None,
    })
}

fn add(plan: &mut Plan, kind: StmtKind) {
    plan.kernels[0].body.push(Stmt::new(kind, Span::default()));
}

#[test]
fn indices_are_in_range() {
    rejects("a symbol is in the unit", |plan| {
        let stranger = Expr::new(ExprKind::Variable(SymbolId(999)), Type::INT, Span::default());
        add(plan, StmtKind::Evaluate(stranger));
    });
    rejects("a region is in the unit", |plan| plan.operations[2].region = 9);
    rejects("by the operation of its region", |plan| plan.operations[0].kernels = 1..2);
    rejects("have one name", |plan| plan.kernels[1].name = plan.kernels[0].name.clone());
    rejects("belongs to one site", |plan| drop(plan.sites.pop()));
}

#[test]
fn code_is_lowered() {
    rejects("no construct is left", |plan| add(plan, StmtKind::Work(Box::default())));
    rejects("no construct is left", |plan| {
        let construct = plan.unit.regions[0].construct.clone();
        add(plan, StmtKind::Construct(Box::new(construct)));
    });
    rejects("a jump has its loop", |plan| add(plan, StmtKind::Break));
    rejects("is covered by its launch", |plan| plan.kernels[1].geometry.covers = false);
    rejects("has scratch memory", |plan| {
        plan.kernels[0].parameters.retain(|it| !matches!(it, Parameter::Scratch(_)));
    });
}

#[test]
fn parameters_agree_with_captures() {
    rejects("a parameter's variable is captured", |plan| drop(plan.kernels[0].captures.remove(0)));
    rejects("only its bounds are passed", |plan| {
        plan.kernels[0].captures[0].passing = Passing::BoundsOnly;
    });
    rejects("a value fits its slot", |plan| {
        plan.kernels[0].captures.iter_mut().for_each(|it| it.passing = Passing::Value);
    });
    rejects("a slot of its kind", |plan| {
        let mut dimensions = plan.kernels[0].captures.iter_mut().flat_map(|it| &mut it.dimensions);
        dimensions.next().unwrap().extent = Quantity::Parameter(0);
    });
}

#[test]
fn calls_agree_with_the_kernel() {
    rejects("the kernel's slots, in order", |plan| {
        passes(plan).find(|(calls, _)| calls.len() > 1).unwrap().0.swap(0, 1);
    });
    rejects("fills as many slots", |plan| passes(plan).next().unwrap().1[0] = Call::PassNothing(9));
    rejects("passed as it is captured", |plan| {
        let Call::Pass(Argument::Variable { way, .. }) = &mut passes(plan).next().unwrap().0[0]
        else {
            panic!("the first slot is a variable's");
        };
        *way = Way::Address;
    });
    rejects("a mapped variable has an item", |plan| drop(on_device(plan, 1).remove(0)));
    rejects("each loop along an axis", |plan| {
        on_device(plan, 0).retain(|call| !matches!(call, Call::Loop(_)));
    });
    rejects("only launches follow the items", |plan| drop(on_device(plan, 0).pop()));
}

#[test]
fn calls_are_in_order() {
    rejects("and then asks where it runs", |plan| drop(plan.operations[0].calls.remove(0)));
    rejects("only says where and when", |plan| plan.operations[0].calls.insert(1, Call::Update));
    rejects("as its action says", |plan| plan.operations[2].calls.push(Call::Update));
    rejects("as its action says", |plan| plan.operations[2].action = Action::Exit);
    rejects("between the items and the launch", |plan| {
        let calls = on_device(plan, 0);
        calls.insert(calls.len() - 1, Call::Defer);
    });
    let component =
        |level| Call::Component(Component::bytes("c", level, ComponentKind::Kept, 0, 8));
    rejects("follows its item", |plan| on_device(plan, 2).insert(0, component(1)));
    rejects("follows its owner", |plan| on_device(plan, 2).push(component(2)));
    rejects("mapped by record", |plan| on_device(plan, 2).push(component(1)));
    rejects("spell what it evaluates", |plan| {
        let unspelled = Expr::new(ExprKind::Host, Type::INT, Span::default());
        plan.operations[2].calls.insert(1, Call::Device(unspelled));
    });
}
