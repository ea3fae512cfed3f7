use crate::support::{c, cxx, region, translate};

#[test]
fn macros_stay_unless_an_edit_falls_inside() {
    let prelude = "#include <math.h>\n#define N 4\n#define UNUSED 1\n#define ROOT(x) sqrt(x)";
    let outcome = c(&region(prelude, "float x, double y", "y = ROOT(y) + N; y = ROOT(x);"));
    assert_eq!(outcome.text(), "y = ROOT(y) + N; y = sqrt((double)x);");
    let macros = &outcome.unit().regions[0].macros;
    assert_eq!(macros.iter().map(|each| &*each.name).collect::<Vec<_>>(), ["ROOT", "N"]);
}

#[test]
fn replacement_follows_the_standard() {
    // Names in lower case are always shown expanded.
    let prelude = "#include <stdio.h>\n#include <limits.h>\n\
        #define str(x) #x\n#define xstr(x) str(x)\n#define cat(a, b) a ## b\n\
        #define self (self + 1)\n#define twice(x) x * 2\n#define later twice\n\
        #define gnu(f, ...) printf(f, ## __VA_ARGS__)\n\
        #define opt(f, ...) printf(f __VA_OPT__(,) __VA_ARGS__)\n#define minus -";
    let body = "gnu(str(a  \"b\"));\nopt(xstr(CHAR_BIT));\nopt(\"%d\", cat(, v) + cat(1, 2));\nv = later(v) -minus 1;";
    let expected =
        "printf(\"a \\\"b\\\"\");\nprintf(\"8\");\nprintf(\"%d\" , v + 12);\nv = v * 2 - - 1;";
    assert_eq!(c(&region(prelude, "int v", body)).text(), expected);
    let recursive = "int self;\n#define self (self + 1)";
    assert_eq!(c(&region(recursive, "int v", "v = self;")).text(), "v = (self + 1);");
}

#[test]
fn conditions_are_the_host_compilers() {
    let body = "#if defined(__clang__) && _OPENMP >= 201811\nx = 1;\n\
        #elif -1 > 0u && __has_include(<stdio.h>)\nx = 2;\n#else\nx = 3;\n#endif";
    let source = region("", "int x", body);
    for (compiler, expected) in [("gcc", "x = 2;"), ("clang-22", "x = 1;")] {
        assert_eq!(translate(compiler, &[("a.c", source.as_bytes())], &[]).text(), expected);
    }
}

#[test]
fn bytes_that_are_not_code_change_nothing() {
    let source = b"\xef\xbb\xbfvoid f(int x) {\r\n#pragma omp \\\r\n target\r\n{ x = 1; /* \xe9 */\r\nx++; }\r\n}";
    assert_eq!(translate("gcc", &[("a.c", source)], &[]).text(), "x = 1; /* é */\nx++;");
}

#[test]
fn a_macro_that_spells_a_region_is_written_out_on_its_own_line_number() {
    let source = "#define RUN(s) { _Pragma(\"omp target\") s; }\nvoid f(int x) {\nRUN(x = 1)\n}\n";
    let outcome = c(source);
    let (unit, sources) = (outcome.unit(), &outcome.sources);
    let whole = unit.regions[0].construct.placement.whole;
    assert_eq!(&sources.get(unit.file).text[whole.range()], b"#pragma omp target\nx = 1;");
    assert_eq!((whole.file, sources.line(whole)), (unit.file, 3));
}

#[test]
fn attributes_are_directives() {
    let outcome = cxx(
        "void f(int *a) {\n[[omp::sequence(directive(target), omp::directive(parallel for))]]\nfor (int i = 0; i < 4; i++) a[i] = i;\n}\n",
    );
    assert_eq!(outcome.unit().directives.len(), 2);
    assert_eq!(outcome.text(), "a[i] = i;");
}

#[test]
fn regions_in_headers_point_there() {
    let header = region("#pragma once", "int x", "x++;");
    let main = b"#include \"h.h\"\n#include \"h.h\"\nint main() { return 0; }\n";
    let outcome = translate("gcc", &[("a.c", main), ("h.h", header.as_bytes())], &[]);
    let unit = outcome.unit();
    assert_eq!(outcome.translation.includes, [unit.regions[0].construct.placement.whole.file]);
    assert_eq!(unit.program_start.unwrap().start as usize, main.len() - " return 0; }\n".len());
}

#[test]
fn the_host_compilers_omp_h_may_be_included_twice() {
    let source = region("#include <omp.h>\n#include <omp.h>", "int x", "x = omp_get_team_num();");
    assert_eq!(c(&source).text(), "x = omp_get_team_num();");
}
