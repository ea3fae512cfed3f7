use rex_ir::Linkage::{Exported, Imported, Internal};

use crate::support::{c, cxx, region, translate};

#[test]
fn only_needed_declarations_are_kept() {
    let prelude = "#include <stdio.h>\ntypedef float real; typedef int unused;\n\
        struct a { real x; FILE *log; };\nstatic const int size = 2 * 4;";
    let outcome = c(&region(prelude, "struct a *p", "p->x = size;"));
    let expected = [
        "typedef float real;",
        "struct a { real x; alignas(8) char log[8]; };",
        "static __device__ constexpr int size = 2 * 4;",
        "static_assert(sizeof(a) == 16 && alignof(a) == 8, \"the host's layout\");",
    ];
    assert_eq!(outcome.declarations(), expected);
}

#[test]
fn a_class_keeps_the_methods_that_the_device_calls() {
    let prelude =
        "template <class T> struct S { T n; T get() { return n; } void fail() { throw 1; } };";
    let outcome = cxx(&region(prelude, "S<int> s, int x", "x = s.get();"));
    assert_eq!(
        outcome.declarations()[0],
        "template <class T> struct S { T n; __device__ T get() { return n; } };"
    );
}

#[test]
fn a_using_directive_follows_its_namespace() {
    let prelude = "namespace n { const int k = 1; }\nusing namespace n;";
    assert_eq!(cxx(&region(prelude, "int x", "x = k;")).declarations()[1], "using namespace n;");
}

#[test]
fn linkage_follows_definitions_and_other_files_needs() {
    let source =
        b"#pragma omp declare target\nint shared = 1; static int own; extern int theirs;\n\
        int unused(void) { return 0; }\n#pragma omp end declare target\n\
        int big[9];\n#pragma omp declare target link(big)\n\
        int elsewhere(void); int helper(void) { return elsewhere() + theirs; }\n\
        int wanted(void) { return helper(); }\n";
    let outcome = translate("gcc", &[("a.c", source)], &["wanted"]);
    let unit = outcome.unit();
    let procedures: Vec<_> = unit.procedures.iter().map(|it| (&*it.name, it.linkage)).collect();
    assert_eq!(procedures, [("wanted", Exported), ("helper", Internal), ("elsewhere", Imported)]);
    let globals: Vec<_> =
        unit.globals.iter().map(|it| (&*unit[it.symbol].name, it.linkage, it.link)).collect();
    let expected = [
        ("shared", Exported, false),
        ("own", Internal, false),
        ("big", Exported, true),
        ("theirs", Imported, false),
    ];
    assert_eq!(globals, expected);
    assert_eq!(unit.removed.len(), 3);
    assert!(outcome.translation.may_define.contains("wanted"));
    assert!(!outcome.translation.may_define.contains("elsewhere"));
}

#[test]
fn a_mapper_is_visible_to_the_end_of_its_block() {
    let outcome = c("struct v { int n; int *d; };\nvoid f(struct v x) {\n{\n\
        #pragma omp declare mapper(struct v m) map(m, m.d[0:m.n])\n\
        #pragma omp target update to(x)\n}\n#pragma omp target update to(x)\n}\n");
    let counts: Vec<_> = outcome.unit().regions.iter().map(|region| region.mappers.len()).collect();
    assert_eq!(counts, [1, 0]);
}

#[test]
fn variants_are_chosen_for_the_device() {
    let prelude = "int fast(void) { return 1; }\n\
        #pragma omp declare variant(fast) match(device = {kind(gpu)})\nint plain(void) { return 0; }";
    let body = "#pragma omp metadirective when(device = {kind(host)}: parallel)\nx = plain();";
    let outcome = c(&region(prelude, "int x", body));
    assert_eq!(outcome.text(), "x = fast();");
    assert_eq!(outcome.unit().removed.len(), 1);
}

#[test]
fn a_template_calls_the_overload_that_the_host_does() {
    let prelude = "#include <cmath>\ntemplate <class T> double root(T x) { return sqrt(x); }";
    let outcome = cxx(&region(prelude, "double x", "x = root(2.0f) + root(x);"));
    assert!(outcome.declarations()[0].ends_with("{ return sqrt((double)x); }"));
}

#[test]
fn a_lock_has_the_size_that_the_host_compiler_gives_it() {
    let source = region("#include <omp.h>", "omp_lock_t *locks", "omp_set_lock(&locks[1]);");
    let expected = "struct alignas(4) omp_lock_t { char state[4]; };";
    assert_eq!(c(&source).declarations(), [expected]);
    assert_eq!(cxx(&source).declarations(), [expected]);
}

#[test]
fn a_class_keeps_an_uncalled_member_only_if_a_trait_asks_about_it() {
    let prelude = "struct A { int v; int size() const { return v; } void print() const {} }; \
        template <class T, class = int> struct has { enum { value = 0 }; }; \
        template <class T> struct has<T, decltype(T().size())> { enum { value = 1 }; };";
    let class =
        |body| crate::support::cxx(&region(prelude, "int *x", body)).declarations().remove(0);
    assert_eq!(class("*x = A().v;"), "struct A { int v; };");
    assert_eq!(class("*x = has<A>::value;"), "struct A { int v; int size() const; };");
}
