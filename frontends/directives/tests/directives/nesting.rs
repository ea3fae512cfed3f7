//! Constructs inside constructs.

use rex_ir::directives::check_nesting;

use crate::{ACC, C, directive, directive_of};

/// What is wrong with the last directive of `outer > ... > inner`.
fn complaint(nest: &str) -> Option<String> {
    let read = |text: &str| match text.strip_prefix("acc ") {
        Some(text) => directive_of(ACC, text, C),
        None => directive(text, C),
    };
    let directives: Vec<_> = nest.split(" > ").map(read).collect();
    let (inner, enclosing) = directives.split_last().unwrap();
    check_nesting(inner, &enclosing.iter().collect::<Vec<_>>(), C).map(|error| error.message)
}

#[test]
fn legal_nests() {
    for nest in [
        "teams",
        "distribute",
        "ordered",
        "target data map(a) > target > teams > distribute > parallel for > simd > atomic",
        "target teams > loop > loop > parallel",
        "parallel for > target teams distribute parallel for",
        "parallel for > parallel > barrier",
        "parallel > single > task > target > for",
        "parallel sections > section > critical(a) > critical(b)",
        "for ordered > ordered",
        "for ordered(1) > ordered doacross(source:)",
        "simd > ordered simd",
        "simd reduction(inscan, +: a) > scan inclusive(a)",
        "parallel for > cancel for",
        "target > target device(ancestor: 1)",
        "target teams > tile sizes(2) > distribute",
        "parallel > begin metadirective > distribute",
        "parallel > single > acc data > acc parallel > acc loop gang > acc loop vector > acc atomic",
        "acc data > teams",
        "simd > acc update host(a)",
        "acc parallel loop gang(dim: 2) > acc loop gang(dim: 1) > acc loop seq > acc loop worker",
        "acc kernels loop gang vector > acc loop gang vector",
    ] {
        assert_eq!(complaint(nest), None, "{nest}");
    }
}

#[test]
fn illegal_nests() {
    for (nest, phrase) in [
        ("parallel for > barrier", "`barrier` cannot be nested inside `parallel for`"),
        ("parallel > single > for", "inside `single`"),
        ("parallel > critical > taskgroup > barrier", "inside `critical`"),
        ("task > masked", "inside `task`"),
        ("critical(a) > parallel > critical(a)", "inside `critical`"),
        ("target > parallel > target update to(a)", "inside `target`"),
        ("target teams > for", "inside `target teams`"),
        ("for simd > critical", "inside `for simd`"),
        ("loop > single", "inside `loop`"),
        ("for order(concurrent) > task", "inside `for`"),
        ("target parallel > teams", "directly inside `target`"),
        ("target > distribute", "directly inside `teams`"),
        ("parallel > section", "directly inside `sections`"),
        ("for > ordered", "`ordered` clause"),
        ("parallel > ordered", "`ordered` clause"),
        ("ordered doacross(source:)", "`ordered` clause"),
        ("simd > scan inclusive(a)", "`inscan`"),
        ("parallel for > cancel parallel", "the construct that it names"),
        ("acc parallel > acc loop > acc kernels", "`kernels` cannot be nested inside `parallel`"),
        ("acc serial > acc update host(a)", "inside `serial`"),
        ("acc parallel loop vector > acc loop > acc loop gang", "inside a `vector` loop"),
        ("acc loop gang worker > acc loop worker vector", "a `worker` loop cannot"),
        ("acc parallel loop > target", "in an OpenACC compute construct"),
        ("target teams > acc loop", "in an OpenMP compute construct"),
    ] {
        assert!(complaint(nest).is_some_and(|message| message.contains(phrase)), "{nest}");
    }
}
