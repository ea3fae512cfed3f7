//! Names that several entities share. The check of the device file shows that each finds its own.

use crate::validation::refusals;

/// `host` stands before the region, in its function.
#[track_caller]
fn keeps_meaning(name: &str, outer: &str, host: &str, region: &str) {
    let source = format!(
        "{outer}\nvoid f(int *out, int n) {{\n{host}\n#pragma omp target\n{{ {region} }}\n}}\n"
    );
    assert_eq!(refusals(name, &source, None), [""; 0], "{source}");
}

#[test]
fn a_region_may_declare_a_name_that_it_has_captured() {
    keeps_meaning("a.c", "", "", "out[0] = n; double n = 0.5; out[1] = 4 * n;");
    keeps_meaning("a.cpp", "", "", "out[0] = n; enum { n = 3 }; out[1] = n;");
}

#[test]
fn the_tags_and_fields_of_c_hide_nothing() {
    keeps_meaning("a.c", "", "struct n { int a; };", "struct n own = {n}; out[0] = own.a;");
    let aligned = "typedef int s; struct __attribute__((aligned(16))) s { s a; };";
    keeps_meaning("a.c", aligned, "", "struct s own = {1}; out[0] = own.a;");
    let field = "typedef short t; struct s { int t; t b; };";
    keeps_meaning("a.c", field, "", "struct s own = {1, 2}; out[0] = own.b;");
}

#[test]
fn a_captured_variable_may_have_the_name_of_a_type() {
    keeps_meaning("a.c", "typedef short t;", "t z = 1; long t = 2;", "out[0] = t + z;");
}

#[test]
fn using_names_what_the_device_has() {
    let outer = "int g; namespace a { typedef short t; int unused(); } namespace b {}";
    let region = "using ::g; using a::t; using a::unused; using namespace b; out[0] = t(g);";
    keeps_meaning("a.cpp", outer, "", region);
}

#[test]
fn using_ends_with_its_block() {
    let outer = "namespace a { typedef char t; } namespace b { typedef long t; }";
    keeps_meaning("a.cpp", outer, "{ using a::t; } using b::t;", "out[0] = sizeof(t);");
}

#[test]
fn an_unnamed_namespace_is_a_scope_of_its_own() {
    let outer = "struct s { char a; }; \
        namespace { struct s { long a; }; int size() { return sizeof(s); } }";
    keeps_meaning("a.cpp", outer, "", "const ::s own{}; out[0] = size() + sizeof own;");
}

#[test]
fn a_lambda_keeps_its_names_in_another_function() {
    let outer = "const int n[2] = {1, 2}; auto second = [] { return n[1]; };";
    keeps_meaning("a.cpp", outer, "", "out[0] = second() + n;");
}

#[test]
fn a_lambda_may_list_a_constant_and_what_it_does_not_use() {
    keeps_meaning("a.cpp", "", "const int c = 2;", "out[0] = [c, &n] { return c; }();");
}

#[test]
fn a_capture_may_be_all_that_names_a_variable() {
    keeps_meaning("a.cpp", "", "", "out[0] = [&own = n] { return own; }();");
    keeps_meaning("a.cpp", "int g;", "", "out[0] = [&out] { return g + out[1]; }();");
}

#[test]
fn a_template_may_take_a_local_type() {
    let outer = "template <class T> struct s { enum { size = sizeof(T) }; };";
    keeps_meaning("a.cpp", outer, "enum e { one };", "out[0] = s<e>::size;");
}

#[test]
fn a_class_of_a_region_has_its_own_this() {
    let region = "struct s { int a; int get() { return this->a; } }; out[0] = s{n}.get();";
    keeps_meaning("a.cpp", "", "", region);
}

#[test]
fn a_class_of_a_region_has_its_own_inherited_members() {
    let region = "struct s : base { int get() { return a + this->a + base::a; } }; \
        out[0] = s{{n}}.get();";
    keeps_meaning("a.cpp", "struct base { int a; }; int a;", "", region);
    let region = "struct s : base { int b = a + this->a; }; out[0] = s().b;";
    keeps_meaning("a.cpp", "struct base { int a; };", "", region);
}

#[test]
fn a_region_may_name_the_enumerators_of_its_class() {
    let class = "struct s { enum e { one = 1 }; void run(int *out) {\n\
        #pragma omp target\nout[0] = one + this->one;\n} };";
    keeps_meaning("a.cpp", class, "", "");
}
