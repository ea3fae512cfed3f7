use rex_fortran::Settings;
use rex_ir::directives::{self, ClauseKind};
use rex_ir::{AtomicOperation, StmtKind};

use crate::outline;
use crate::support::{Resolved, region, resolve, resolve_tree};

fn directive(resolved: &Resolved) -> String {
    let unit = resolved.accepted();
    directives::print(&unit.regions[0].construct.directive, unit.language, &|each| {
        outline::expr(unit, each)
    })
}

#[test]
fn clauses_keep_what_only_the_host_understands() {
    let resolved = resolve(
        "subroutine s(a, g)
           use ext, only: ready, last
           integer, parameter :: n = 4
           type t; real, pointer :: v(:); end type
           type(t) :: g(2)
           common /c/ x, y
           !$omp target update to(g(n / 2)%v(1:last()), /c/, n) if(ready) device(n - 3)
         end",
    );
    assert!(
        directive(&resolved)
            .ends_with("to(g[2].0[1:host`last()`], x, y) if(host`ready`) device(1)"),
        "{}",
        directive(&resolved)
    );
    let item = resolved.unit.regions[0].construct.directive.items(ClauseKind::To).next().unwrap();
    let mut spellings = Vec::new();
    rex_ir::visit::each_expr(item, &mut |part| spellings.push(part.spelling.clone().unwrap()));
    assert_eq!(spellings[..4], ["g(n / 2)%v(1:last())", "g(n / 2)%v", "g(n / 2)", "g"]);
}

#[test]
fn list_items_must_be_declared() {
    resolve("implicit none\n!$omp target update to(a)\nend").refused(2, "`a` is not declared");
}

#[test]
fn a_loop_nest_is_as_deep_as_its_directive_says() {
    let nest = |count: &str, inner: &str| {
        resolve(&format!(
            "parameter (k = 2)\n!$omp target teams loop collapse({count})\nrows: do i = 1, n\n! inner\ndo j = 1, n + 1\n{inner}\nend do\nend do rows\nend"
        ))
    };
    assert_eq!(nest("k", "cycle").code(), "do i=1,n,1 {do j=1,Add(n, 1),1 {!inner; continue}}");
    nest("k + 1", "x = 1").refused(5, "more nested loops");
    nest("n", "x = 1").refused(2, "constant positive integer");
    assert_eq!(nest("k", "exit").unit.refused.len(), 1);
}

#[test]
fn atomic_statements_are_taken_apart() {
    for (clauses, statements, expected) in [
        ("", "a(i) = a(i) - 2 + j", "a[i] Subtract Subtract(2, j)"),
        ("update", "x = 1d0 / x", "x Divide reversed 1.0_r8"),
        ("", "i = max(j, i, 3)", "i Max max(j, 3)"),
        ("read", "x = i", "i read, x Before"),
        ("write", "x = i", "x write r4(i)"),
        ("capture", "i = i + 1\nj = i", "i Add 1, j After"),
        ("capture", "j = i\ni = 0", "i write 0, j Before"),
        ("compare", "if (i == j) i = 0", "i exchange j 0"),
        ("compare", "if (j > i) i = j", "i Max j"),
    ] {
        let resolved = region(
            "integer a(3)",
            &format!("!$omp atomic {clauses}\n{statements}\n!$omp end atomic"),
        );
        let show = |each| outline::expr(resolved.accepted(), each);
        let StmtKind::Construct(construct) = &resolved.accepted().regions[0].construct.body[0].kind
        else {
            panic!()
        };
        let atomic = construct.atomic.as_ref().unwrap();
        let operation = match &atomic.operation {
            AtomicOperation::Read => "read".into(),
            AtomicOperation::Write(value) => format!("write {}", show(value)),
            AtomicOperation::Exchange { expected, desired } => {
                format!("exchange {} {}", show(expected), show(desired))
            }
            AtomicOperation::Update { operator, operand, reversed } => {
                format!(
                    "{operator:?}{} {}",
                    if *reversed { " reversed" } else { "" },
                    show(operand)
                )
            }
        };
        let capture =
            atomic.capture.iter().map(|(into, when)| format!(", {} {when:?}", show(into)));
        assert_eq!(
            format!("{} {operation}{}", show(&atomic.target), capture.collect::<String>()),
            expected
        );
    }
    region("", "!$omp atomic\nx = x * x").refused(5, "not a form");
}

#[test]
fn declarative_directives_reach_a_region_through_modules() {
    let module = "module m
        type t; integer :: n; real, pointer :: v(:); end type
        !$omp requires unified_shared_memory
        !$omp declare mapper(t :: s) map(s, s%v(1:s%n))
        !$omp declare reduction(most : t : omp_out%n = max(omp_out%n, omp_in%n)) initializer(omp_priv = omp_orig)
      end";
    let text = "use m; type(t) r\n!$omp target parallel reduction(most: r)\nr%n = 1\n!$omp end target parallel\nend";
    let resolved = resolve_tree(&[("a.f90", text), ("m.f90", module)], Settings::default());
    let unit = resolved.accepted();
    assert_eq!((unit.requires.len(), unit.regions[0].mappers.len()), (1, 1));
    assert_eq!(
        outline::block(unit, &unit.reducers[0].combiner),
        "omp_out.0 = max(omp_out.0, omp_in.0)"
    );
    let own = resolve(module);
    assert_eq!(
        own.accepted().removed.iter().map(|span| own.sources.line(*span)).collect::<Vec<_>>(),
        [3, 4]
    );
}

#[test]
fn the_program_starts_after_its_statement_functions() {
    let resolved = resolve("real a(2)\nf(x) = x\na(i) = f(1.)\nend");
    assert_eq!(resolved.sources.line(resolved.unit.program_start.unwrap()), 3);
}

#[test]
fn do_concurrent_becomes_a_kernel_with_the_first_subscript_innermost() {
    let text = "real a(4, 5), w(2)\ndo concurrent (i = 1:4, j = 1:5, i /= j) reduce(+:s) local(w)
                t = a(i, j)\nw(:) = t\ns = s + w(1)\nend do\nend";
    let settings = Settings { offload_do_concurrent: true, ..Settings::default() };
    let resolved = resolve_tree(&[("a.f90", text)], settings);
    assert!(resolved.code().starts_with("do j=1,5,1 {do i=1,4,1 {if NotEqual(i, j) {t ="));
    let clauses = "collapse(2) reduction(+: s) private(w)";
    assert!(directive(&resolved).ends_with(clauses), "{}", directive(&resolved));
}

#[test]
fn a_return_ends_the_data_regions_around_it() {
    let inside = |directive: &str| {
        resolve(&format!(
            "subroutine s(a)\n!$omp {directive}\n!$omp target data map(a)\nif (a > 0) return
             if (a < 0) then\nreturn\nend if\n!$omp end target data\n!$omp end {}\nend",
            directive.trim_end_matches(" map(a)")
        ))
    };
    let nested = inside("target data map(a)");
    let guarded: Vec<_> = nested.accepted().returns.iter().map(|it| it.is_guarded).collect();
    assert_eq!(guarded, [true, false]);
    assert!(inside("parallel").messages()[0].starts_with("4: this `return` leaves"));
}

#[test]
fn a_dummy_array_of_nominal_size_is_pointed_out() {
    let resolved = resolve(
        "subroutine s(a, b, c, n); real a(1), b(1), c(1)
         !$omp target map(b(1:n))
         a(n) = b(n) + c(1)
         !$omp end target
         end",
    );
    let messages = resolved.messages();
    assert!(matches!(&messages[..], [only] if only.contains("extent of `a`")), "{messages:?}");
}

#[test]
fn code_that_stays_on_the_cpu_is_pointed_out() {
    let resolved = resolve(
        "real a(4), b(4)
         !$omp target enter data map(to: a)
         do concurrent (i = 1:4); a(i) = 0; end do
         do concurrent (i = 1:4); b(i) = 0; end do
         end",
    );
    let messages = resolved.messages();
    assert!(matches!(&messages[..], [stays] if stays.starts_with("3: ")), "{messages:?}");
}

#[test]
fn code_that_sees_device_addresses_needs_its_variables_declared() {
    let with = |declarations| {
        resolve(&format!(
            "{declarations}\n!$omp target data use_device_addr(a)\ncall solve(a, size(a), info)\n!$omp end target data\nend"
        ))
    };
    with("real a(3)").refused(2, "`info`, which may be typed implicitly");
    with("real a(3); integer info").accepted();
}
