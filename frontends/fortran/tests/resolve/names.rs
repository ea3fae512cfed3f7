use rex_fortran::Settings;
use rex_ir::Storage;

use crate::outline;
use crate::support::{Resolved, in_region, region, resolve, resolve_tree};

fn with_modules(declarations: &str, body: &str, modules: &str) -> Resolved {
    resolve_tree(
        &[("a.f90", &in_region(declarations, body)), ("m.f90", modules)],
        Settings::default(),
    )
}

#[test]
fn implicit_typing_follows_the_rules_in_force() {
    let resolved = region("implicit double precision (a-h); dimension b(3)", "b(k) = a * x");
    assert_eq!(resolved.code(), "b[k] = Multiply(a, r8(x))");
    region("implicit none; real x", "x = y").refused(4, "`y` is not declared");
}

#[test]
fn use_follows_renames_only_lists_and_access() {
    let modules = "module kinds
          use iso_fortran_env, only: wp => real64
        end
        module m
          use kinds
          private
          public :: x, y
          real(wp) :: x, y, hidden
        end";
    let resolved = with_modules("use m, z => x", "x = z + y + hidden", modules);
    assert_eq!(resolved.code(), "x = r4(Add(Add(z, y), r8(hidden)))");
    assert_eq!(with_modules("use m, only: x", "x = y", modules).code(), "x = r8(y)");
}

#[test]
fn a_module_without_source_matters_only_for_its_names() {
    assert_eq!(region("use mpi; real x; type(mpi_comm) c", "x = sqrt(x)").code(), "x = sqrt(x)");
    region("use mpi; real x", "x = n").refused(4, "module `mpi` has no source");
    region("use ext, only: wp; real(wp) x", "x = 1").refused(4, "module `ext`");
    with_modules("use m; real x", "x = n", "module m; use netcdf; end")
        .refused(4, "module `netcdf`");
    assert_eq!(region("use mpi, only: mpi_init", "x = n").code(), "x = r4(n)");
}

#[test]
fn a_missing_include_stops_implicit_typing() {
    let resolved =
        resolve("program p\ninclude 'mpif.h'\n!$omp target\nx = 1\n!$omp end target\nend");
    assert!(resolved.unit.refused[0].reason.contains("`mpif.h` has no source"));
}

#[test]
fn module_cycles_are_refused() {
    let modules = "module a; use b; end\nmodule b; use a; end";
    with_modules("use a", "x = 1", modules).refused(2, "module `a` uses itself");
}

#[test]
fn the_nearest_of_several_modules_is_used() {
    let text = in_region("use m", "x = 1");
    let tree = |second| {
        let files = [
            ("one/a.f90", &*text),
            ("two/m.f90", "module m; real x; end"),
            (second, "module m; integer x; end"),
        ];
        resolve_tree(&files, Settings::default())
    };
    assert_eq!(tree("one/m.f90").code(), "x = 1");
    tree("three/m.f90").refused(2, "more than one file defines `m`");
}

#[test]
fn constructs_of_the_host_open_scopes() {
    let resolved = resolve(
        "subroutine s(grid, x)
           type t; real(8), allocatable :: f(:, :); end type
           type(t) :: grid
           real :: x(9)
           associate (f => grid%f, row => x(2:8:2))
             block
               integer(2) :: k
               !$omp target
               f(k, 1) = row(1) + x(1)
               !$omp end target
             end block
           end associate
         end",
    );
    let types = ["f", "row", "k"].map(|name| outline::ty(&resolved.symbol(name).ty));
    assert_eq!(types, ["r8(?:?, ?:?)", "r4(1:4)", "i2"]);
    assert!(
        !resolved.symbol("x").attributes.unaliased && !resolved.symbol("row").attributes.unaliased
    );
}

#[test]
fn only_bounds_fixed_on_one_entry_are_named() {
    let resolved = resolve(
        "subroutine outer(n, h)
           real :: h(n)
         contains
           subroutine s(a, o, c, d)
             real :: a(0:N), o(n), c(2:), d(n, *), w(n)
             optional :: o
             !$omp target
             a(1) = o(1) + c(2) + d(1, 1) + w(1) + h(1)
             !$omp end target
           end
         end",
    );
    let types = ["a", "o", "c", "d", "w", "h"].map(|name| outline::ty(&resolved.symbol(name).ty));
    assert_eq!(types, ["r4(0:n)", "r4(1:?)", "r4(2:?)", "r4(1:n, 1:*)", "r4(1:n)", "r4(1:?)"]);
}

#[test]
fn attributes_promise_no_more_than_the_language() {
    let resolved = resolve(
        "subroutine s(a, p, t)
           real, intent(in) :: a(:)
           real, pointer, intent(in) :: p(:)
           real, target :: t(3)
           real :: e(2), f(2), c
           equivalence (e, f)
           save c
           !$omp target
           p(1) = a(1) + t(1) + e(1) + c
           !$omp end target
         end",
    );
    let attributes = ["a", "p", "t", "e", "c"].map(|name| resolved.symbol(name).attributes);
    assert_eq!(attributes.map(|each| each.unaliased), [true, false, false, false, true]);
    assert_eq!(attributes.map(|each| each.read_only), [true, false, false, false, false]);
    assert_eq!(resolved.symbol("c").storage, Storage::Static);
}

#[test]
fn files_without_device_code_need_nothing() {
    let resolved = resolve("subroutine s; use nowhere; type(t) :: x[*]; sync all; end");
    assert!(resolved.diagnostics.is_empty() && resolved.unit.symbols.is_empty());
}

#[test]
fn mpi_handles_leave_a_layout_known() {
    let declarations = |ty| {
        format!("use mpi_f08; type t; type({ty}) :: handles(3); real :: x; end type; type(t) r")
    };
    assert_eq!(
        region(&declarations("mpi_request"), "r%x = 1").accepted().records[0].fields[1].offset,
        12
    );
    region(&declarations("mpi_status"), "r%x = 1").refused(4, "module `mpi_f08`");
}
