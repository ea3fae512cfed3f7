//! Which variant a context selects.

use rex_ir::Code;
use rex_ir::directives::Leaf::{For, Parallel, Target, Teams};
use rex_ir::directives::Place::{Device, Host};
use rex_ir::directives::{Context, Leaf, Place, select_directive, select_variant};

use crate::{C, directive, fold, printed};

/// The selection as a chain of `condition ? variant :`.
fn select(clauses: &str, place: Place, constructs: &[Leaf]) -> Result<String, Code> {
    let metadirective = directive(&format!("metadirective {clauses}"), C);
    let preceding = [directive("requires unified_address atomic_default_mem_order(seq_cst)", C)];
    let context = Context { place, constructs, preceding: &preceding };
    let selection =
        select_directive(&metadirective, &context, &mut fold).map_err(|error| error.code)?;
    let name = |variant: Option<_>| variant.map_or("-".to_owned(), |each| printed(each, C));
    let dynamic = selection.dynamic.iter();
    let chain: Vec<_> =
        dynamic.map(|(test, each)| format!("{} ? {} : ", test.text, name(*each))).collect();
    Ok(chain.concat() + &name(selection.otherwise))
}

fn matches(selector: &str, place: Place, constructs: &[Leaf]) -> bool {
    select(&format!("when({selector}: simd)"), place, constructs).unwrap() == "simd"
}

#[test]
fn traits_tell_host_from_device() {
    for (selector, on_host, on_device) in [
        ("device = {kind(any)}", true, true),
        ("device = {kind(host, cpu)}", true, false),
        ("device = {kind(nohost), arch(\"nvptx\")}", false, true),
        ("device = {kind(gpu), arch(amdgcn)}", false, false),
        ("target_device = {kind(gpu), arch(nvptx64)}", true, true),
        ("target_device = {device_num(-1), kind(gpu)}", false, false),
        ("implementation = {vendor(nvidia)}", false, true),
        ("implementation = {requires(unified_address)}", true, true),
        ("implementation = {unified_shared_memory}", false, false),
        ("implementation = {atomic_default_mem_order(seq_cst)}", true, true),
        ("implementation = {requires(atomic_default_mem_order(relaxed))}", false, false),
        ("construct = {target}", false, true),
        ("user = {condition(0)}", false, false),
    ] {
        let found = (matches(selector, Host, &[]), matches(selector, Device, &[]));
        assert_eq!(found, (on_host, on_device), "{selector}");
    }
}

#[test]
fn constructs_match_in_order_from_the_innermost_target() {
    assert!(matches("construct = {target, for}", Device, &[Target, Teams, Parallel, For]));
    assert!(!matches("construct = {for, parallel}", Host, &[Parallel, For]));
    assert!(!matches("construct = {parallel}", Device, &[Parallel, Target]));
}

#[test]
fn the_highest_score_wins() {
    for (clauses, expected) in [
        ("when(construct = {teams}: simd) when(construct = {parallel}: for)", "for"),
        (
            "when(construct = {target, teams, parallel}: simd) when(device = {kind(gpu)}: for)",
            "for",
        ),
        ("when(device = {kind(gpu)}: simd) when(device = {arch(nvptx)}: for)", "for"),
        ("when(device = {arch(nvptx)}: simd) when(user = {condition(score(99): 1)}: for)", "for"),
        ("when(user = {condition(1)}: simd) when(user = {condition(2)}: for)", "simd"),
        ("when(user = {condition(1)}:) when(user = {condition(2)}: for)", "for"),
        (
            "when(user = {condition(score(9): 1)}: simd) \
             when(user = {condition(1)}, implementation = {vendor(nvidia)}: for)",
            "for",
        ),
        ("when(device = {kind(gpu)}: nothing) otherwise(for)", "-"),
        ("when(device = {kind(fpga)}: simd) otherwise(for)", "for"),
    ] {
        assert_eq!(
            select(clauses, Device, &[Target, Teams, Parallel]).unwrap(),
            expected,
            "{clauses}"
        );
    }
}

#[test]
fn run_time_conditions_are_tried_up_to_the_first_static_match() {
    let clauses = "when(user = {condition(a)}: simd) when(user = {condition(score(9): b)}: for) \
                   when(device = {kind(gpu)}: loop) otherwise(single)";
    assert_eq!(select(clauses, Host, &[]).unwrap(), "b ? for : a ? simd : single");
    assert_eq!(select(clauses, Device, &[]).unwrap(), "b ? for : loop");
}

#[test]
fn what_cannot_be_decided_is_refused() {
    let refusal = |selector| select(&format!("when({selector}: for)"), Host, &[Leaf::Simd]);
    assert_eq!(refusal("target_device = {device_num(d), kind(gpu)}"), Err(Code::Unsupported));
    assert_eq!(refusal("construct = {simd(simdlen(4))}"), Err(Code::Unsupported));
    assert_eq!(refusal("user = {condition(score(n): 1)}"), Err(Code::Clause));
}

#[test]
fn a_call_takes_the_best_variant_or_the_base() {
    let parallel = directive("declare variant(p) match(construct = {parallel})", C);
    let gpu = directive("declare variant(g) match(device = {kind(gpu)})", C);
    let taken = |place, constructs| {
        let context = Context { place, constructs, preceding: &[] };
        select_variant(&[&parallel, &gpu], &context, &mut fold).unwrap().otherwise
    };
    assert_eq!(taken(Host, &[]), None);
    assert_eq!(taken(Host, &[Parallel]), Some(0));
    assert_eq!(taken(Device, &[Target, Parallel]), Some(1));
}
