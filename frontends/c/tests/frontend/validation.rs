//! The check of a printed CUDA file, on files that are right and on ones that are spoiled.

use std::path::Path;

use rex_c::{Original, Printed, Translation};
use rex_ir::{Loader, Origin, Sources};

use crate::support::{region, translate_by};

fn headers() -> Vec<(String, Vec<u8>)> {
    let runtime = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime");
    let folders = ["include", "simulator/include"].map(|it| runtime.join(it).read_dir().unwrap());
    let files = folders.into_iter().flatten().map(Result::unwrap);
    let read = |it: std::fs::DirEntry| {
        (it.file_name().into_string().unwrap(), std::fs::read(it.path()).unwrap())
    };
    files.map(read).collect()
}

/// Puts `new` in the place of each `old`, which loses its origins.
fn spoil(text: &mut String, origins: &mut Vec<Origin>, (old, new): (&str, &str)) {
    let places = Vec::from_iter(text.rmatch_indices(old).map(|it| it.0..it.0 + old.len()));
    assert!(!places.is_empty(), "no `{old}` in {text}");
    for place in places {
        text.replace_range(place.clone(), new);
        origins.retain(|it| it.bytes.end <= place.start || place.end <= it.bytes.start);
        for origin in origins.iter_mut().filter(|it| place.end <= it.bytes.start) {
            let moved = |at: usize| at + new.len() - old.len();
            origin.bytes = moved(origin.bytes.start)..moved(origin.bytes.end);
        }
    }
}

fn check(
    read: Translation,
    original: &Original,
    sources: &Sources,
    change: Option<(&str, &str)>,
) -> Translation {
    assert_eq!(read.diagnostics, []);
    let (plan, _) = rex_lowering::lower(read.unit, sources, Default::default());
    let mut cuda = rex_backends::cuda::print(&plan, sources).unwrap();
    change.into_iter().for_each(|it| spoil(&mut cuda.text, &mut cuda.origins, it));
    let headers = headers();
    let diagnostics = original.check(Printed {
        text: &cuda.text,
        origins: &cuda.origins,
        headers: &Vec::from_iter(headers.iter().map(|(name, text)| (&**name, &**text))),
        prelude: "rex_sim.h",
        standard: 17,
    });
    Translation { diagnostics, ..Translation::default() }
}

/// The refusals of a file, each after its line.
pub fn refusals(name: &str, source: &str, change: Option<(&str, &str)>) -> Vec<String> {
    let compiler = if name.ends_with(".c") { "gcc" } else { "g++" };
    let outcome =
        translate_by(compiler, &[(name, source.as_bytes())], &[], |file, options, files| {
            let finish = |read, original: Option<&Original>| {
                check(read, original.unwrap(), files.sources(), change)
            };
            rex_c::translate(file, options, files, finish)
        });
    outcome.errors().iter().map(|(line, _, message)| format!("{line}: {message}")).collect()
}

fn assert_caught(name: &str, source: &str, change: (&str, &str), expected: &str) {
    assert_eq!(refusals(name, source, None), [""; 0]);
    assert_eq!(refusals(name, source, Some(change)), [expected]);
}

#[test]
fn a_lost_conversion_is_caught() {
    let source = region("#include <math.h>", "float x, double *y", "*y = sqrt(x);");
    let expected = "5: this has `double` on the host, and would have `float` on the device";
    assert_caught("a.c", &source, ("(double)", ""), expected);
    let source = region("enum e { a };", "enum e x, int *y", "*y = x - 1 < 0;");
    let expected = "5: this has `unsigned` on the host, and would have `int` on the device";
    assert_caught("a.c", &source, ("(unsigned)", ""), expected);
}

#[test]
fn a_variable_must_not_take_the_narrower_type_of_a_value() {
    let source = region("typedef int truth;", "int *x", "{ truth kept = 7; *x = kept; }");
    let expected = "5: this has `int` on the host, and would have `bool` on the device";
    assert_caught("a.c", &source, ("typedef int", "typedef bool"), expected);
}

#[test]
fn a_typedef_of_an_unnamed_record_may_share_a_functions_name() {
    let source = "int pair(void);\nvoid f(void) {\ntypedef struct { int a; } pair;\npair p;\n\
        #pragma omp target\np.a = 1;\n}";
    assert_eq!(refusals("a.c", source, None), [""; 0]);
}

#[test]
fn another_overload_is_caught() {
    let later = "int g(int) { return 2; }\nvoid h(int *x) {\n#pragma omp target\n*x = g(1);\n}";
    let source = region("int g(long) { return 1; }", "int *x", "*x = g(*x);") + later;
    let expected = "5: the device would not use the same `g` as the host";
    assert_caught("a.cpp", &source, ("(long)*", "*"), expected);
}

#[test]
fn a_variable_of_rex_must_not_hide_a_name() {
    let source = region("enum { width = 4 };", "int *x", "*x = width;");
    let change = ("{\n    *x", "{ int width = 4;\n    *x");
    let expected = "5: the device would not use the same `width` as the host";
    assert_caught("a.c", &source, change, expected);
}

#[test]
fn a_macro_must_not_reach_other_text() {
    let source = region("", "int *x, int n", "*x = n;");
    let change = ("#include \"rex_device.cuh\"", "#include \"rex_device.cuh\"\n#define n m");
    let expected = "5: a macro would change this in the device file";
    assert_caught("a.c", &source, change, expected);
}

#[test]
fn another_layout_is_caught() {
    let prelude = "struct s { char c; long n; };";
    let source = region(prelude, "struct s *p", "p->n = 1;");
    let change = (
        "namespace rex_program {",
        "#pragma pack(1)\n#define static_assert(...)\nnamespace rex_program {",
    );
    assert_caught("a.c", &source, change, "5: `s` would have another layout on the device");
}

#[test]
fn a_host_function_is_caught() {
    let source = region("int g() { return 1; }", "int *x", "*x = g();");
    let expected = "5: rex has not made device code of `g`, which this calls";
    assert_caught("a.cpp", &source, ("__device__", ""), expected);
}

#[test]
fn an_error_is_put_at_the_users_line() {
    let source = region("typedef int index_t;", "int *x", "*x = 0;\n*x = (index_t)1.5;");
    let expected = "6: this would not compile as CUDA: use of undeclared identifier 'index_t'";
    assert_caught("a.c", &source, ("typedef int index_t;", ""), expected);
}

#[test]
fn a_trait_that_would_answer_otherwise_is_refused() {
    let has = |operand: &str| {
        format!(
            "template <class T, class = void> struct trait : std::false_type {{}}; \
             template <class T> struct trait<T, std::void_t<{operand}>> : std::true_type {{}};"
        )
    };
    let is = |name: &str| format!("template <class T> struct trait : std::{name} {{}};");
    let cases = [
        ("std::string name() const;", has("decltype(&T::name)")),
        ("using list = std::string;", has("typename T::list")),
        ("int operator+(std::string);", has("decltype(std::declval<T>() + \"\")")),
        ("operator long double() const;", is("is_convertible<T, int>")),
        ("A(std::string);", is("is_constructible<T, const char *>")),
        ("std::string label;", is("is_trivially_copyable<T>")),
        ("}; template <> struct std::is_integral<A> : std::true_type {", is("is_integral<T>")),
    ];
    for (member, question) in cases {
        let prelude = format!("#include <string>\nstruct A {{ int v; {member} }}; {question}");
        let found = refusals("a.cpp", &region(&prelude, "int *x", "*x = trait<A>::value;"), None);
        assert!(
            matches!(&found[..], [only] if only.starts_with("6: this is ")),
            "{member} {found:?}"
        );
    }
}

#[test]
fn a_trait_with_the_hosts_answer_is_accepted() {
    let prelude = "#include <string>\nstruct A { int v; A(std::string); A(int); };";
    let source = region(prelude, "int *x", "*x = std::is_constructible<A, int>::value;");
    assert_eq!(refusals("a.cpp", &source, None), [""; 0]);
}

/// The device has bytes in the place of the string, which are trivially copyable.
#[test]
fn an_answer_is_followed_into_instantiations() {
    let prelude = "#include <string>\nstruct A { std::string label; }; \
        template <class T> constexpr bool owns = !std::is_trivially_copyable<T>::value;";
    let cases = [
        ("template <class T> int f() { if constexpr (owns<T>) return 1; return 2; }", "f<A>()"),
        ("template <class T> struct B { int n = owns<T>; };", "B<A>().n"),
        ("template <class T> constexpr double w = __is_pod(T) ? 1.5 : 2.5;", "2 * w<A>"),
        (
            "template <bool B> int f() { return B; } template <class T> int g() { return f<owns<T>>(); }",
            "g<A>()",
        ),
        (
            "template <class T> struct B { std::conditional_t<owns<T>, float, int> n; };",
            "(B<A>{1}.n / 2 > 0)",
        ),
        ("template <class T> int f(int n = owns<T>) { return n; }", "f<A>()"),
        (
            "template <class T> auto f() { return [](auto) { return __is_trivially_copyable(T); }(0); }",
            "f<A>()",
        ),
    ];
    for (declarations, value) in cases {
        let source =
            region(&format!("{prelude} {declarations}"), "int *x", &format!("*x = {value};"));
        let found = refusals("a.cpp", &source, None);
        assert!(found.iter().any(|it| it.contains("on the host")), "{value} {found:?}");
    }
}

#[test]
fn a_later_overload_must_not_take_over_a_call() {
    let source = region("template <class T> int g(T) { return 1; }", "int *x", "*x = g(1);")
        + "int g(int) { return 2; }";
    assert_eq!(refusals("a.cpp", &source, None), [""; 0]);
    let later = "void h(int *x) {\n#pragma omp target\n*x = g(1);\n}";
    let expected = "5: the device would not use the same `g` as the host";
    assert_eq!(refusals("a.cpp", &(source + later), None), [expected]);
}
