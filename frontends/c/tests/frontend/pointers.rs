use rex_ir::Access;

use crate::support::{c, region};

const PAIR: &str = "struct pair { double *a, *restrict b; };\n#define FIRST s->a[0]";

#[test]
fn loads_behind_stored_pointers_are_found_in_the_text() {
    let loads = |body: &str| -> Vec<(String, bool)> {
        let outcome = c(&region(PAIR, "struct pair *s, double *p, double x", body));
        let fragment = outcome.fragments()[0];
        fragment.loads().map(|(it, text)| (text.to_string(), it.restricted.is_some())).collect()
    };
    assert_eq!(loads("s->a[0] = s->b[1] + p[2];"), [("s->b[1]".into(), true)]);
    assert_eq!(loads("double *q = &s->a[1]; x = q[2];"), [("q[2]".into(), false)]);
    assert_eq!(loads("double *q = s->a; q = p; x = q[2];"), []);
    assert_eq!(loads("x = FIRST + sizeof s->a[0]; s->a[1]++;"), []);
}

#[test]
fn a_local_pointer_is_followed_only_while_it_is_read_through() {
    let pointee = |body: &str| {
        let outcome = c(&region("void g(double *p) {}", "double *p, double x", body));
        outcome.fragments()[0].uses[0].pointee
    };
    assert_eq!(pointee("double *q = p + 1, *r = q; q++; x = r[0] + *q;"), Access::Read);
    for escape in ["r[0] = 1;", "g(r);", "double **t = &r; **t = 1;", "double *t; t = r; *t = 1;"] {
        assert_eq!(pointee(&format!("double *q = p + 1, *r = q; {escape}")), Access::Escape);
    }
}

#[test]
fn restrict_does_not_hold_against_a_copy_that_the_host_made() {
    let is_unaliased = |before: &str| {
        let source = format!(
            "{PAIR}\nvoid keep(double *);\nvoid fill(double *to) {{ to[0] = 1; }}\n\
             void f(double *restrict p, struct pair *s, const double *q) {{\n{before}\n\
             #pragma omp target\n{{ double *own = p; own[0] = q[0]; }}\n}}\n"
        );
        let outcome = c(&source);
        outcome.unit().symbols.iter().find(|it| it.name == "p").unwrap().attributes.unaliased
    };
    assert!(is_unaliased("fill(p); double first = p[0], *unseen = p + 1; p += 1;"));
    for copy in ["q = p + 1;", "s->a = p;", "keep(p);", "struct pair t = {p};", "long n = (long)p;"]
    {
        assert!(!is_unaliased(copy), "{copy}");
    }
}
