use rex_fortran::Settings;
use rex_ir::{Intent, Linkage, Storage};

use crate::support::{Resolved, in_region, resolve, resolve_tree};

fn calling(declarations: &str, body: &str, library: &str) -> Resolved {
    resolve_tree(
        &[("a.f90", &in_region(declarations, body)), ("lib.f90", library)],
        Settings::default(),
    )
}

#[test]
fn generics_choose_by_type_kind_and_rank() {
    let library = "module m
        type t; real :: v; end type
        interface f; module procedure each, single, vector; end interface
        interface sqrt; module procedure whole; end interface
        interface operator(+); module procedure plus; end interface
        interface assignment(=); module procedure store; end interface
      contains
        elemental real function each(x); real, intent(in) :: x; each = x; end
        real function single(x); real(8) :: x; single = 1; end
        real function vector(x); real :: x(:); vector = 2; end
        integer function whole(i); whole = i; end
        real function plus(a, b); type(t), intent(in) :: a, b; plus = a%v + b%v; end
        subroutine store(a, v); type(t), intent(out) :: a; real, intent(in) :: v; a%v = v; end
      end";
    let body = "x = f(1d0) + f(v)\nw = f(w)\nx = sqrt(sqrt(4) * x)\ns = s + s";
    assert_eq!(
        calling("use m; real v(2), w(2, 2); type(t) s", body, library).code(),
        "x = Add(single(1.0_r8), vector(v)); w = each(w); x = sqrt(Multiply(r4(whole(4)), x)); store(s, plus(s, s))"
    );
    calling("use m", "x = f(1)", library).refused(4, "no specific procedure of `f`");
}

#[test]
fn arguments_are_put_in_order() {
    let library = "module m; contains
        subroutine s(a, b, c); optional b; if (present(b)) c = a; end
      end";
    let resolved = calling("use m", "call s(c=y, a=x)", library);
    assert_eq!(resolved.code(), "s(x, _, y)");
    let storage =
        resolved.procedure("s").arguments.iter().map(|each| resolved.unit[*each].storage.clone());
    assert_eq!(
        storage.collect::<Vec<_>>(),
        [Intent::In, Intent::In, Intent::InOut].map(Storage::Argument)
    );
    calling("use m", "call s(x)", library).refused(4, "lacks the argument `c`");
    calling("use m", "call s(1d0, c=y)", library).refused(4, "is real(8), and `a` is real(4)");
}

#[test]
fn externals_and_separate_procedures_are_found_anywhere() {
    let library = "module m
        interface; module subroutine part(x); real, intent(out) :: x; end; end interface
      end
      submodule (m) impl
        real, parameter :: two = 2
      contains
        module procedure part; x = two; end procedure
      end
      subroutine old(a, n)
        real a(n), w(n), unused
        f(y) = y * n
        w = a
        a(1) = f(w(n))
      end";
    let resolved = calling("use m; real v(2, 2)", "call part(x)\ncall old(v(1, 2), 2)", library);
    assert_eq!(resolved.body("part"), "x = two");
    assert_eq!(resolved.body("old"), "r4(1:entry) w; w = a; a[1] = f(w[n], n)");
    assert_eq!(resolved.body("f"), "f = Multiply(y, r4(n))");
    calling("", "call absent(x)", library).refused(4, "`absent`, which has no Fortran source");
}

#[test]
fn outer_variables_become_arguments_even_through_recursion() {
    let resolved = resolve(
        "program p
           !$omp target
           call even(4)
           !$omp end target
           print *, total, scale
         contains
           recursive subroutine even(n)
             if (n > 0) call odd(n - 1)
             total = total + 1
           end
           recursive subroutine odd(n)
             own = scale
             call even(n - 1)
           end
         end",
    );
    assert_eq!(resolved.code(), "even(4, scale, total)");
    assert_eq!(resolved.body("odd"), "r4 own; own = scale; even(Subtract(n, 1), scale, total)");
    assert_eq!(resolved.unit.procedures.len(), 2);
}

#[test]
fn module_variables_are_passed_imported_or_global() {
    let library = "module m
        real :: seen, unseen, resident = 3
        real, private :: secret
        !$omp declare target(resident)
      contains
        real function f(); f = seen + unseen + resident; end
        real function g(); g = secret; end
      end";
    let resolved = calling("use m, only: f, seen", "x = f()", library);
    assert_eq!(resolved.code(), "x = f(seen, unseen_of_m)");
    assert_eq!(
        (&*resolved.unit.imports[0].module, &*resolved.unit.imports[0].name),
        ("m", "unseen")
    );
    let (imported, exported) = (&resolved.unit.globals[0], &resolve(library).unit.globals[0]);
    assert_eq!((imported.linkage, exported.linkage), (Linkage::Imported, Linkage::Exported));
    assert_eq!(imported.device_name, exported.device_name);
    assert!(exported.initializer.is_some() && exported.scope.is_some());
    let private = calling("use m", "x = g()", library);
    assert_eq!(private.code(), "x = g(secret_of_m)");
    assert_eq!(private.unit.whereabouts.located.len(), 1);
}

#[test]
fn equivalenced_globals_lie_in_the_largest_of_them() {
    let library = |more: &str| {
        format!(
            "module m
            real :: flat(6), one, table(2, 0:3), link(2), other(8)
            equivalence (one, link(2)), (flat(2), table(2, 1)), (link, flat(5))
            !$omp declare target(flat, one, table)
            {more}
          end"
        )
    };
    let resolved = calling("use m", "x = flat(1) + one", &library(""));
    let unit = resolved.accepted();
    let places: Vec<_> = unit.globals.iter().map(|it| (&*it.device_name, it.within)).collect();
    let at = |start| Some((rex_ir::GlobalId(0), start));
    assert_eq!(places, [("m_MOD_table", None), ("m_MOD_flat", at(2)), ("m_MOD_one", at(7))]);
    for (more, reason) in [
        ("equivalence (other(1), one)\n!$omp declare target(other)", "neither a part of `table`"),
        ("equivalence (i, one)\n!$omp declare target(i)", "makes `i` neither"),
        ("data link /1, 2/", "an initial value through `link`"),
        ("common /c/ other\nequivalence (other, table)", "a common block through `other`"),
    ] {
        calling("use m", "x = flat(1)", &library(more)).refused(4, reason);
    }
}

#[test]
fn a_private_allocatable_in_declare_target_has_a_device_descriptor() {
    let library = "module m
        real, allocatable, private :: table(:)
        !$omp declare target(table)
      contains
        real function f(); f = table(1); end
      end";
    let resolved = calling("use m", "x = f()", library);
    assert_eq!(resolved.code(), "x = f()");
    let (imported, exported) = (&resolved.unit.globals[0], &resolve(library).unit.globals[0]);
    assert_eq!((imported.linkage, exported.linkage), (Linkage::Imported, Linkage::Exported));
}

#[test]
fn a_function_may_list_itself_in_declare_target() {
    let resolved = calling("", "x = f(1)", "function f(i)\n!$omp declare target(f)\nf = i\nend");
    assert!(resolved.accepted().globals.is_empty());
}

#[test]
fn a_repeated_initial_value_has_a_limit() {
    let with = |declaration: &str| {
        let library = format!(
            "real function f(i)\ntype t; real :: x(2000) = 1; end type\n{declaration}\nend"
        );
        calling("", "x = f(1)", &library)
    };
    with("real :: v(10**9) = 1; f = v(i)").refused(3, "1048576");
    with("type(t), save :: v(2000); v(i)%x(i) = 0; f = 0").refused(3, "1048576");
    with("real :: v(10**7) = 0; f = v(i)").accepted();
}

#[test]
fn constants_have_a_limit_together() {
    let with = |declarations: &str| {
        calling("", "x = f(1)", &format!("real function f(i)\n{declarations}\nf = len(c(i))\nend"))
    };
    let text = |name, value| format!("character(10**6), parameter :: {name}(600) = {value}; ");
    with(&text("c", "'x'")).refused(3, "cannot evaluate");
    let halves = (text("b", "'x'") + &text("c", "b")).replace("600", "300");
    with(&halves).refused(3, "8388608");
}

#[test]
fn common_blocks_are_matched_by_position() {
    let library = "subroutine s; common /c/ k, v(4); v(k) = 0; end";
    assert_eq!(calling("common /c/ n, w(4)", "call s", library).code(), "s(w, n)");
    let divided_otherwise = calling("common /c/ w(4), n", "call s", library);
    assert_eq!(divided_otherwise.accepted().whereabouts.located.len(), 2);
}

#[test]
fn bindings_are_resolved_when_the_type_is_known() {
    let library = "module m
        type base; contains; procedure :: area; procedure, non_overridable :: twice; end type
        type, extends(base) :: square; real :: side; contains; procedure :: area => squared; end type
      contains
        real function area(self); class(base) :: self; area = 0; end
        real function squared(self); class(square) :: self; squared = self%side**2; end
        real function twice(self); class(base) :: self; twice = 2 * self%area(); end
      end";
    let resolved = calling("use m; type(square) s", "x = s%twice()", library);
    assert_eq!(resolved.body("twice"), "twice = Multiply(2.0_r4, squared(self))");
}

#[test]
fn a_refusal_shows_its_chain_of_calls_and_leaves_nothing_behind() {
    let library = "subroutine a; call b; end\nsubroutine b\nread *, x\nend";
    let resolved = calling("", "call a", library);
    resolved.refused(3, "file input and output");
    let labels = resolved.diagnostics[0].labels.iter().map(|(_, text)| text.as_str());
    let calls: Vec<_> = labels.filter(|text| text.starts_with("device code calls")).collect();
    assert_eq!(calls, ["device code calls `b` here", "device code calls `a` here"]);
    assert!(resolved.unit.procedures.is_empty() && resolved.unit.regions.is_empty());
}

#[test]
fn a_saved_local_has_one_copy_or_is_refused() {
    let library = "subroutine count(n)\ninteger :: calls = 0, step = 2\ncalls = calls + step\nn = calls\nend\n";
    let resolved = calling("", "call count(n)", library);
    assert_eq!(resolved.body("count"), "calls = Add(calls, step); n = calls");
    assert_eq!(resolved.unit.globals[0].linkage, Linkage::Internal);
    let shared =
        format!("{library}subroutine other\n!$omp target\ncall count(n)\n!$omp end target\nend");
    calling("", "call count(n)", &shared).refused(2, "saved between calls");
}

#[test]
fn variants_follow_the_constructs_around_the_call() {
    let library = "module m; contains
        subroutine base
          !$omp declare variant(threaded) match(construct={parallel})
        end
        subroutine threaded; end
      end";
    let body = "call base\n!$omp parallel\ncall base\n!$omp end parallel";
    assert_eq!(calling("use m", body, library).code(), "base(); construct {threaded()}");
}

#[test]
fn binding_labels_lead_to_fortran_procedures_or_to_c() {
    let interfaces = "module api
        interface
          subroutine in_fortran(x) bind(c, name='Kernel'); end
          subroutine in_c(x, n) bind(c); value n; end
          subroutine shaped(v) bind(c); real v(:); end
        end interface
      end
      module kernels; contains
        subroutine other_name(x) bind(c, name='Kernel'); x = 1; end
      end";
    let resolved = calling("use api", "call in_fortran(x)\ncall in_c(x, 2)", interfaces);
    assert_eq!(resolved.code(), "other_name(x); in_c(x, 2)");
    let foreign = resolved.procedure("in_c");
    assert_eq!(foreign.linkage, Linkage::Imported);
    assert_eq!(resolved.unit[foreign.arguments[0]].storage, Storage::Argument(Intent::InOut));
    calling("use api; real v(2)", "call shaped(v)", interfaces).refused(4, "cannot pass `v`");
}
