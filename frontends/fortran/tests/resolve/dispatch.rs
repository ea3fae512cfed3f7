//! Calls whose targets are settled among all the files of a program.

use rex_fortran::Settings;
use rex_ir::CompanionKind;

use crate::support::{Resolved, in_region, resolve_tree};

const BASE: &str = "module m
    type base; integer :: k; contains; procedure :: area, inherited; end type
    type holder; class(base), pointer :: it; class(base), allocatable :: all(:); end type
    abstract interface; real function law(x); real :: x; end function; end interface
  contains
    real function area(self); class(base) :: self; area = 0; end
    real function inherited(self); class(base) :: self; inherited = 1; end
    real function apply(f); procedure(law) :: f; apply = f(1.); end
    real function passed(x); passed = x; end
    real function unnamed(x); unnamed = x; end
    real function other_kind(k); other_kind = k; end
  end";

const SQUARES: &str = "module squares
    use m, only: root => base, given => passed, other_kind
    type, extends(root) :: square; contains; procedure :: area => squared; end type
  contains
    real function squared(self); class(square) :: self; squared = 2; end
    subroutine host; call library(given, other_kind); end
  end";

fn among(others: &[&str], declarations: &str, body: &str) -> Resolved {
    let main = in_region(&format!("use m; {declarations}"), body);
    let others = ["b.f90", "c.f90"].into_iter().zip(others.iter().copied());
    let files = Vec::from_iter([("a.f90", &*main), ("m.f90", BASE)].into_iter().chain(others));
    resolve_tree(&files, Settings::default())
}

fn procedures(resolved: &Resolved) -> Vec<&str> {
    resolved.accepted().procedures.iter().map(|it| it.name.as_str()).collect()
}

#[test]
fn one_target_is_called_directly_and_the_host_checks_the_type() {
    let resolved = among(&[SQUARES], "class(base), allocatable :: s", "x = s%inherited()");
    assert_eq!(resolved.code(), "x = inherited(s)");
    let [check] = &resolved.unit.companions[..] else { panic!("{:?}", resolved.unit.companions) };
    assert!(check.kind == CompanionKind::Type && check.is_trusted);
    let names = resolved.unit.targets.iter().map(|it| it.symbol.clone().unwrap().name);
    assert_eq!(
        Vec::from_iter(names),
        ["__m_MOD___vtab_m_Base", "__squares_MOD___vtab_squares_Square"]
    );
}

#[test]
fn a_file_that_is_not_used_adds_its_overrides() {
    let resolved = among(&[SQUARES], "type(holder) :: h", "x = h%it%area()");
    assert_eq!(procedures(&resolved), ["area_of_any_base", "area", "squared"]);
}

#[test]
fn a_namesake_of_the_declared_type_adds_nothing() {
    let stranger = "module n; type base; end type; type, extends(base) :: odd; end type; end";
    let resolved = among(&[stranger], "type(holder) :: h", "x = h%it%area()");
    assert_eq!(resolved.accepted().targets.len(), 1);
}

#[test]
fn only_procedures_that_fit_and_are_passed_somewhere_are_possible() {
    let resolved = among(&[SQUARES], "procedure(law), pointer :: f", "x = f(1.)");
    assert_eq!(procedures(&resolved), ["any_law", "passed"]);
}

#[test]
fn a_procedure_that_device_code_passes_is_called_directly() {
    let resolved = among(&[SQUARES], "", "x = apply(unnamed)");
    assert_eq!(procedures(&resolved), ["apply", "unnamed"]);
}

#[test]
fn a_target_for_the_host_is_left_out_unless_it_claims_the_device() {
    let reading =
        |directive| SQUARES.replace("; squared = 2", &format!("\n{directive}\nread *, squared"));
    let resolved = among(&[&reading("")], "type(holder) :: h", "x = h%it%area()");
    assert_eq!(procedures(&resolved), ["area_of_any_base", "area"]);
    assert!(resolved.messages()[0].contains("may call `squared`"), "{:?}", resolved.messages());
    let claimed =
        among(&[&reading("!$omp declare target")], "type(holder) :: h", "x = h%it%area()");
    claimed.refused(7, "file input");
}

#[test]
fn a_block_that_no_type_leads_to_is_not_device_code() {
    let body =
        "select type (it => h%it)\nclass is (base)\nx = 1\nclass default\nread *, x\nend select";
    among(&[SQUARES], "type(holder) :: h", body).accepted();
}

#[test]
fn what_would_lose_a_dynamic_type_is_refused() {
    for (statement, message) in [
        ("k = sum(h%all%k)", "polymorphic array"),
        ("associate (some => h%all(2:)); end associate", "polymorphic array"),
        ("h%it => h%all(1)", "new target"),
        ("call move(h%it)", "new target"),
    ] {
        let mover = "subroutine move(p); use m; class(base), pointer :: p; p => null(); end";
        among(&[mover], "type(holder), target :: h", statement).refused(4, message);
    }
}
