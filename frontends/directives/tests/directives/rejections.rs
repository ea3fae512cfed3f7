//! Invalid directives: what is said, and where.

use rex_directives::{Dialect, MAX_DESIGNATOR_PARTS, MAX_NESTING, MAX_TOKENS};
use rex_ir::Code;
use rex_ir::directives::Standard;

use crate::{C, CXX, FIXED, FREE, OMP, diagnostics, diagnostics_of};

/// Each case has one error, at the text between `«` and `»`, whose message or help holds a phrase.
fn assert_rejected(dialect: Dialect, cases: &[(&str, &str)]) {
    assert_rejected_by(OMP, dialect, cases);
}

pub fn assert_rejected_by(standard: Standard, dialect: Dialect, cases: &[(&str, &str)]) {
    for (marked, phrase) in cases {
        let text = marked.replace(['«', '»'], "");
        let place = marked.find('«').unwrap()..marked.find('»').unwrap() - '«'.len_utf8();
        let found = diagnostics_of(standard, &text, dialect);
        let [error] = found.as_slice() else { panic!("`{text}` gave {found:#?}") };
        let said = format!("{}; {}", error.message, error.help.as_deref().unwrap_or_default());
        assert!(error.is_error() && said.contains(phrase), "`{text}` gave: {said}");
        assert_eq!(error.span.range(), place, "`{text}` gave: {said}");
    }
}

#[test]
fn syntax() {
    assert_rejected(
        C,
        &[
            ("target map«(»to: a", "never closed"),
            ("target map(to: a[0:n«)»", "unexpected `)`"),
            ("parallel «@»", "unexpected `@`"),
            ("«\u{a0}target»", "unexpected character U+00A0, which is not ASCII"),
            ("«target\u{a0}teams»", "unexpected character U+00A0, which is not ASCII"),
            ("parallel num_threads(3 «+»)", "missing after `+`"),
            ("parallel num_threads(3 «x»)", "unexpected `x`"),
            ("parallel num_threads(«)»", "expected an expression"),
            ("parallel private(a,«)»", "expected the name of a whole variable before `)`"),
            ("parallel «private»", "needs arguments"),
            ("barrier«(a)»", "takes no arguments"),
            ("for collapse(1«, 2»)", "too many"),
            ("for collapse(a : b «:» c)", "unexpected `:`"),
            ("target «for»", "cannot follow `target`"),
            ("«end parallel»", "no `end parallel`"),
            ("parallel reduction(«a»)", "expected an operator"),
            ("task depend(«a»)", "`in`, `out`"),
            ("task depend(iterator(«i = 0»), in: a)", "begin : end"),
            ("declare mapper(«v») map(v)", "a type and a variable"),
            ("metadirective when(device = {«cores»(4)}: simd)", "`kind`, `arch` or `isa`"),
        ],
    );
    assert_rejected(
        FREE,
        &[
            ("teams distribute «parallel» for simd schedule(static)", "must go on with `do`"),
            ("«end barrier»", "no `end barrier`"),
            ("«begin declare target»", "no `begin declare target`"),
            ("target map(«a[1:n]»)", "expected a variable"),
            ("parallel if(«/c/»)", "expected an expression"),
            ("parallel reduction(«/»: a)", "expected an operator"),
            ("parallel «nowaitprivate»(a)", "unknown clause"),
        ],
    );
}

#[test]
fn near_misses_are_suggested() {
    assert_rejected(
        C,
        &[
            ("target «mpa»(a)", "did you mean `map`"),
            ("teams «num_team»(4)", "did you mean `num_teams`"),
            ("target teams «distribtue»", "did you mean `distribute`"),
            ("target map(«tofrm»: a)", "did you mean `tofrom`"),
            ("for schedule(«dinamic»)", "did you mean `dynamic`"),
        ],
    );
    assert_rejected(FIXED, &[("PARALLEL DO «PRI VAT»(I)", "did you mean `private`")]);
}

#[test]
fn clauses_out_of_place() {
    assert_rejected(
        C,
        &[
            ("parallel «map(a)»", "`parallel` does not take the `map` clause"),
            ("target «num_teams(4)»", "it belongs on `teams`"),
            ("parallel for «nowait»", "does not take"),
            ("target parallel «copyin(a)»", "does not take"),
            ("distribute parallel for «ordered»", "does not take"),
            ("begin declare target «link(a)»", "does not take"),
            ("target «if(parallel: c)»", "not part of `target`"),
            ("parallel for «if(for: c)»", "`for` does not take"),
            ("metadirective otherwise(simd «nowait»)", "`simd` does not take"),
            ("«target update device(0)»", "`to` or `from`"),
            ("«target data»", "needs a clause"),
            ("«cancel»", "needs a clause"),
            ("«declare reduction(+: int)»", "`combiner`"),
            ("atomic «weak»", "needs a `compare`"),
            ("flush(a) «release»", "a list"),
            ("«target data parallel map(a)»", "cannot translate"),
        ],
    );
    assert_rejected(FREE, &[("end do «private(a)»", "`end do` does not take")]);
}

#[test]
fn repeated_and_exclusive_clauses() {
    assert_rejected(
        C,
        &[
            ("teams num_teams(1) «num_teams(2)»", "repeated"),
            ("target parallel if(a) «if(parallel: b)»", "repeated"),
            ("target defaultmap(to: scalar) «defaultmap(none)»", "repeated"),
            ("parallel default(none) «default(shared)»", "repeated"),
            ("target map(«to», from: a)", "only one of"),
            ("target map(«always», always, to: a)", "only one `always`"),
            ("atomic read «write»", "cannot be used with `read`"),
            ("taskloop grainsize(1) «num_tasks(2)»", "cannot be used with"),
            ("for ordered «schedule(nonmonotonic: dynamic)»", "`ordered`"),
            ("declare variant(f) match(device = {kind(gpu), «kind(any)»})", "repeated"),
        ],
    );
}

#[test]
fn wrong_arguments() {
    assert_rejected(
        C,
        &[
            ("target «map(delete: a)»", "map type `delete`"),
            ("target data «map(release: a)»", "map type `release`"),
            ("target enter data «map(from: a)»", "takes `to`, `tofrom` or `alloc`"),
            ("target exit data «map(to: a)»", "map type `to`"),
            ("target map(«a + 1»)", "expected a variable"),
            ("target private(«a[0:n]»)", "whole variable"),
            ("target update to(a) «device(ancestor: 1)»", "only on `target`"),
            ("for schedule(runtime, «4»)", "no chunk size"),
            ("for collapse(«0»)", "at least 1"),
            ("simd safelen(4) simdlen(«8»)", "greater than `safelen`"),
            ("simd «reduction(task, +: a)»", "`task` modifier"),
            ("simd «linear(ref(a))»", "only on `declare simd`"),
            ("task «depend(sink: i - 1)»", "only on `ordered`"),
            ("ordered «depend(in: a)»", "`source` or `sink`"),
            ("declare variant(f) match(device = {kind(score(«1»): gpu)})", "no score"),
        ],
    );
}

#[test]
fn conflicting_data_sharing() {
    assert_rejected(
        C,
        &[
            ("parallel private(a) shared(b, «a»)", "`a` is in both `private` and `shared`"),
            ("parallel reduction(+: a) reduction(*: «a»)", "listed twice"),
            ("target map(a) firstprivate(«a»)", "in both"),
            ("target is_device_ptr(p) map(«p»)", "in both"),
            ("target update to(a) from(«a»)", "in both"),
            ("declare target enter(a) link(«a»)", "in both"),
        ],
    );
    assert_rejected(FREE, &[("parallel private(a) shared(«A»)", "in both")]);
    for text in [
        "for firstprivate(a) lastprivate(a)",
        "target teams map(a) firstprivate(a)",
        "target teams map(s) reduction(+: s)",
        "target map(p[0:n]) firstprivate(p)",
        "target map(to: a) map(from: a)",
        "target parallel if(target: a) if(parallel: b)",
        "parallel private(a) shared(A)",
    ] {
        assert_eq!(diagnostics(text, C), [], "{text}");
    }
    let repeated = diagnostics("parallel private(a, a)", C);
    assert!(matches!(repeated.as_slice(), [warning] if !warning.is_error()));
}

#[test]
fn every_error_of_a_directive_is_reported() {
    let text = "target mpa(a) map(delete: b) device() nowait nowait";
    let found = diagnostics(text, C);
    let places: Vec<_> = found.iter().map(|error| &text[error.span.range()]).collect();
    assert_eq!(places, ["mpa", "map(delete: b)", ")", "nowait"]);
}

#[test]
fn size_is_limited_before_the_stack_is() {
    let codes = |text: String, dialect| -> Vec<Code> {
        diagnostics(&text, dialect).iter().map(|error| error.code).collect()
    };
    let nested = |open: &str, middle: &str, close: &str, depth| {
        format!("{}{middle}{}", open.repeat(depth), close.repeat(depth))
    };
    let members = |separator: &str| format!("{separator}m").repeat(MAX_DESIGNATOR_PARTS - 1);
    for (depth, expected) in [(MAX_NESTING - 1, &[][..]), (MAX_NESTING + 1, &[Code::Limit])] {
        let c = nested("a[", "i", &format!("]{}", members(".")), depth);
        let fortran = nested("a(", "i", &format!("){}", members("%")), depth);
        assert_eq!(codes(format!("target map({c})"), CXX), expected);
        assert_eq!(codes(format!("target map({fortran})"), FREE), expected);
        assert_eq!(codes(format!("target if({})", nested("(", "a", ")", depth)), C), expected);
        assert_eq!(codes(nested("unroll apply(", "reverse", ")", depth), FIXED), expected);
    }
    assert_eq!(codes(format!("target map({}p)", "*".repeat(9_000)), C), [Code::Limit]);
    assert_eq!(codes(format!("target map(a{})", "%b".repeat(9_000)), FREE), [Code::Limit]);
    assert_eq!(codes(format!("target map(a{})", ",a".repeat(MAX_TOKENS)), C), [Code::Limit]);
    assert_eq!(codes(format!("target if({}a)", "a ? a : -".repeat(2_000)), C), []);
    assert_eq!(codes(format!("target map({})", "a".repeat(100_000)), C), []);
    assert_eq!(codes(format!("error message(\"{}\")", "a\\n".repeat(100_000)), C), []);
}

#[test]
fn a_macro_that_is_not_defined_is_one_cause() {
    let fault = |text| {
        let language = rex_ir::Language::Fortran(rex_ir::SourceForm::Free);
        let (standard, locate) = (rex_ir::directives::Standard::OpenMp, |_| Default::default());
        rex_directives::parse(text, standard, language, &locate).err().unwrap().remove(0)
    };
    let error = fault("do schedule(MY_SCHEDULE)");
    assert!(error.is_tree_wide && error.help.unwrap().contains("`-D`"));
    assert!(!fault("do schedule(fastest)").is_tree_wide);
}
