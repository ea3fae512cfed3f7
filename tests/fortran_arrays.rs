//! Fortran's arrays in device code: where they need a temporary, and what is refused.

mod support;

use support::Tree;

const FLANG: (&str, &str) = ("rex.toml", "fortran.compiler = 'flang-22'");

const DECLARATIONS: &str = "\
subroutine work(a, b, m, p, q, v, boxes, n, k, maybe)
  implicit none
  type box
    real :: x, y
    real, allocatable :: held(:)
  end type
  integer :: n, k, i
  real :: a(n), b(n), m(n, n)
  real, pointer :: p(:), q(:)
  real, allocatable :: v(:)
  real, optional :: maybe
  type(box) :: boxes(n)
";

fn tree(statement: &str) -> Tree {
    let text = format!("{DECLARATIONS}!$omp target\n{statement}\n!$omp end target\nend\n");
    Tree::new(&[("work.f90", &text)])
}

/// With no stages, a temporary is the thread's own.
fn cuda(statement: &str) -> String {
    tree(statement).rex(&["dump", "cuda", "--no-optimize", "work.f90"]).exits(0).stdout
}

#[test]
fn a_temporary_is_made_only_where_no_loop_order_is_safe() {
    let cases = [
        ("a = a + b(n:1:-1)", false),
        ("a(2:n) = a(1:n - 1)", false),
        ("a(1:n - 1) = a(2:n) * a(1)", false),
        ("a(1:n:2) = a(2:n:2)", false),
        ("a(1:k) = a(k + 1:2 * k)", false),
        ("m(:, k) = m(:, n) + sum(a)", false),
        ("m(1, 2:n) = m(2:n, 1)", false),
        ("a = matmul(m, b) + maxval(m, dim=1)", false),
        ("a = p", false),
        ("boxes%x = boxes(n:1:-1)%y", false),
        ("where (a > 0)\nb = a\na = 1 / b\nelsewhere\na = b\nend where", false),
        ("forall (i = 1:n, a(i) > 0) a(i) = a(i) + b(n + 1 - i)", false),
        ("a = a(n:1:-1)", true),
        ("a(2:n - 1) = a(1:n - 2) + a(3:n)", true),
        ("m = transpose(m)", true),
        ("a = matmul(m, a)", true),
        ("where (a(2:n) > 0) a(1:n - 1) = 0", true),
        ("forall (i = 2:n) a(i) = a(i - 1)", true),
    ];
    for (statement, needed) in cases {
        let code = cuda(statement);
        assert_eq!(code.contains("rex::Stacked"), needed, "{statement}\n{code}");
    }
}

#[test]
fn a_large_temporary_is_not_in_the_frame() {
    assert!(!cuda("a(1:100) = a(100:1:-1)").contains("rex::Stacked"));
    assert!(cuda("a(1:100000) = a(100000:1:-1)").contains("rex::Stacked"));
}

#[test]
fn only_a_variable_that_is_never_read_is_marked_unused() {
    let code =
        cuda("block\nreal :: spare, used, idle\nspare = 1\nused = 2\na(1) = used\nend block");
    assert!(code.contains("[[maybe_unused]] float spare;") && !code.contains("idle"), "{code}");
    assert_eq!(code.matches("maybe_unused").count(), 1, "{code}");
}

#[test]
fn pointers_are_tested_for_overlap_when_the_statement_runs() {
    assert!(cuda("p = q + 1").contains("if (rex::overlap(p, q)) {"));
}

#[test]
fn what_cannot_be_translated_is_refused_at_its_line() {
    let cases = [
        ("a = sum(m, dim=k)", "argument that is not a constant dimension"),
        ("a = max(a, b, maybe)", "an optional dummy as this argument of `max`"),
        ("forall (i = 1:n) a(int(a(i))) = 0", "changes the subscripts of its own target"),
    ];
    let line = DECLARATIONS.lines().count() + 2;
    for (statement, reason) in cases {
        tree(statement).rex(&["check"]).exits(1).says(reason).says(&format!("work.f90:{line}:"));
    }
}

#[test]
fn an_array_operation_in_the_bounds_of_a_kernel_is_refused() {
    let text =
        format!("{DECLARATIONS}!$omp target teams loop\ndo i = 1, count(a > 0)\nend do\nend\n");
    let outcome = Tree::new(&[("work.f90", &text)]).rex(&["check"]).exits(1);
    outcome.says("store its value in a variable").never_says("canonical");
}

#[test]
fn an_assignment_that_would_reallocate_stops_the_program() {
    let main = "\
integer, allocatable :: v(:)
v = [1, 2]
!$omp target map(tofrom: v)
v = [v, 3]
!$omp end target
end
";
    let outcome = Tree::new(&[("main.f90", main)]).simulate(&[]).fails();
    assert!(
        outcome.stdout.contains("main.f90:4: ERROR STOP an assignment cannot reallocate"),
        "{outcome:?}"
    );
}

#[test]
fn a_local_init_array_starts_as_a_copy() {
    let main = "\
integer :: w(3), r(2), i
w = [1, 2, 3]
!$omp target map(from: r)
do concurrent (i = 1:2) local_init(w)
  w(i) = 10
  r(i) = sum(w)
end do
!$omp end target
print '(i0)', r
end
";
    // gfortran 12 has no locality specifiers.
    Tree::new(&[("main.f90", main), FLANG]).simulate(&[]).prints("15\n14\n");
}

#[test]
fn components_are_reached_through_the_descriptors_of_flang() {
    let program = support::repository().join("corpus/fortran/derived_types");
    let main = std::fs::read_to_string(program.join("main.f90")).unwrap();
    let tree = Tree::new(&[("main.f90", &main), FLANG]);
    let work = Tree::new(&[]);
    tree.simulate(&[]).prints(&support::expected_output(&program, &work.path("")));
}

#[test]
fn code_grows_with_the_nesting_of_transformations_and_no_faster() {
    for (open, close) in
        [("reshape(transpose(", "), [n, n])"), ("eoshift(cshift(", ", k), 1, dim=2)")]
    {
        let length = |depth| {
            let [open, close] = [open, close].map(|part| format!("{part}&\n").repeat(depth));
            cuda(&format!("m = {open}m{close}+ 1")).len()
        };
        assert!(length(24) < 3 * length(12), "{open}");
    }
    let trimmed = format!("{}s&\n{}", "trim(&\n".repeat(24), ")&\n".repeat(24));
    let code = cuda(&format!("block\ncharacter(9) :: s\ns = 'a'\nk = len({trimmed})\nend block"));
    assert!(code.len() < 100_000);
}
