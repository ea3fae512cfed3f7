//! OpenACC's directives, as the standard and as real codes spell them.

use rex_directives::Dialect;
use rex_ir::directives::Keyword;

use crate::rejections::assert_rejected_by;
use crate::{ACC, C, CXX, FIXED, FREE, diagnostics_of, directive_of, printed};

/// Each case is valid, and prints as what follows its `=>`, or as written.
fn assert_read(dialect: Dialect, cases: &[&str]) {
    for case in cases {
        let (text, expected) = case.split_once(" => ").unwrap_or((case, case));
        assert_eq!(printed(&directive_of(ACC, text, dialect), dialect), expected);
        assert_eq!(diagnostics_of(ACC, text, dialect), [], "{text}");
    }
}

#[test]
fn standard_directives() {
    assert_read(
        CXX,
        &[
            "parallel loop gang(num: c ? 1 : 2, dim: 2, static: *) worker(num: 4) vector(length: n)",
            "kernels loop gang(num) vector(length) tile(*, 8) reduction(+: a[0:n], s.x)",
            "loop collapse(force: 2) private(t[:4])",
            "data copy(a[:n], b[0:], p->a[0:n][0:m], this[0:1]) copyin(readonly: c) create(zero: d)",
            "wait(devnum: d : queues: 1, 2) async(3) => wait(devnum: d: 1, 2) async(3)",
            "update self(a) wait(queues: queues) => update host(a) wait(queues)",
            "routine(ns::f) seq bind(\"g\")",
            "set device_type(host) device_num(0)",
            "cache(readonly: a[i-1:3])",
        ],
    );
    let wait = directive_of(ACC, "wait(devnum:0:queues:1,2)", FREE).arguments;
    assert_eq!(wait.labelled(Keyword::Devnum).map(|it| &*it.text), Some("0"));
    assert_eq!(Vec::from_iter(wait.values().map(|it| &*it.text)), ["1", "2"]);
}

#[test]
fn loose_spellings() {
    assert_read(
        FREE,
        &[
            "PARALLEL DEFAULT(PRESENT) LOOP GANG => parallel loop default(present) gang",
            "enter create(a) data => enter data create(a)",
            "wait async(1) kernels => kernels wait async(1)",
            "loop gang vectorprivate(a) => loop gang vector private(a)",
            "data, pcopy(,a(:,:),,b,), copyin(a) create(), => data copy(a(:,:), b) copyin(a)",
            "kernels async(Q) reduction(+: s) async(q) wait() => kernels async(Q) reduction(+: s) wait",
            "loop independent seq private(a, s, A) reduction(max: s) => loop seq private(a) reduction(max: s)",
            "serial private(a) firstprivate(a) => serial firstprivate(a)",
            "routine",
            "update",
        ],
    );
    assert_read(FIXED, &["para llel async loop gang => parallel loop async gang"]);
    assert_read(C, &["update device(a); => update device(a)"]);
    let ends =
        |start, end| directive_of(ACC, start, FREE).is_ended_by(&directive_of(ACC, end, FREE));
    assert!(ends("parallel loop", "end parallel") && ends("kernels loop", "endkernelsloop"));
    assert!(!ends("loop", "end parallel loop") && !ends("parallel", "end loop"));
}

#[test]
fn only_the_clauses_for_an_nvidia_gpu_stay() {
    assert_read(
        C,
        &[
            "parallel num_gangs(1) async dtype(radeon, nvidia) num_gangs(2) dtype(*) num_gangs(3) \
             => parallel async num_gangs(2)",
            "parallel device_type(*) vector_length(8) device_type(host) async copy(a) \
             => parallel copy(a) vector_length(8)",
            "loop seq device_type(acc_device_nvidia) gang => loop gang",
            "loop gang device_type(nvidia) vector device_type(host) seq => loop gang vector",
            "routine gang device_type(nvidia) vector bind(f) => routine vector bind(f)",
        ],
    );
}

#[test]
fn rejections() {
    assert_rejected_by(
        ACC,
        C,
        &[
            ("«paralel» loop", "did you mean `parallel`"),
            ("«target» teams", "not an OpenACC directive"),
            ("parallel loop «gnag»", "did you mean `gang`"),
            ("parallel «map»(a)", "unknown clause"),
            ("enter data «copyout(a)»", "does not take"),
            ("data copy(to«:» a)", "unexpected `:`"),
            ("parallel async(1) «async(2)»", "repeated"),
            ("parallel default(«shared»)", "`none` or `present`"),
            ("loop seq «vector»", "cannot be used with `seq`"),
            ("loop «gang(4, num: 2)»", "two `num`"),
            ("loop «gang(dim: 4)»", "1, 2 or 3"),
            ("loop «collapse(0)»", "at least 1"),
            ("loop «reduction(mine: a)»", "no `mine` reduction"),
            ("loop reduction(+: a) reduction(*: «a»)", "two reductions"),
            ("parallel «num_gangs(1, 2, 3, 4)»", "at most 3"),
            ("atomic read «write»", "cannot be used"),
        ],
    );
}
