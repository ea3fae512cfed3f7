//! A launch names the elements of an array of records that its kernel reaches, if it knows them all.

use rex_ir::Language::C;
use rex_ir::plan::{Call, Pick, Term};
use rex_lowering::Options;

use crate::support::{COMBINED, Lowered, lower_c, lower_with};

/// Such as `boxes(k)(k + 1) tiles(2)`.
fn picked(lowered: &Lowered) -> String {
    let unit = &lowered.plan.unit;
    let term = |it: &Term| it.spell(&|id, _| unit[id].name.clone());
    let element = |it: &Pick| format!("({})", Vec::from_iter(it.iter().map(term)).join(", "));
    let array = |call: &Call| {
        let (name, picks) = match call {
            Call::Map(it) => (&unit[it.item.root()?].name, &it.picks),
            Call::Component(it) => (&it.name, &it.picks),
            _ => return None,
        };
        (!picks.is_empty()).then(|| name.clone() + &String::from_iter(picks.iter().map(element)))
    };
    let calls = lowered.plan.operations[0].own_calls();
    Vec::from_iter(calls.into_iter().filter_map(array)).join(" ")
}

fn fortran_with(clauses: &str, body: &str, options: Options) -> String {
    let text = format!(
        "type tile | real, allocatable :: u(:) | end type | type box | integer :: n | \
         type(tile), allocatable :: tiles(:, :) | type(tile) :: faces(0:1, 3) | \
         type(tile), pointer :: other | end type | type(box), allocatable, target :: boxes(:) | \
         {COMBINED} {clauses} | do i = 1, n | {body} | end do | contains | \
         subroutine one(x) | type(tile) :: x | x%u(1) = 0 | end subroutine | \
         subroutine inner(x) | type(box) :: x | x%tiles(2, 2)%u(1) = 0 | end subroutine | \
         subroutine many(x) | type(box) :: x(2) | x(2)%n = 0 | end subroutine"
    );
    picked(&lower_with(&text, options))
}

#[test]
fn fortran_names_each_level_whose_subscripts_the_host_has() {
    let usual = "boxes(k)%tiles(l, 1)%u(i) = 0";
    for (clauses, body, expected) in [
        ("", usual, "boxes(k) tiles(l, 1)"),
        ("firstprivate(k) map(boxes)", usual, "boxes(k) tiles(l, 1)"),
        ("nowait", usual, "boxes(k) tiles(l, 1)"),
        (
            "",
            "boxes(k)%faces(l, 2)%u(i) = boxes(2 * k - 1)%n",
            "boxes(k)((2 * k) - 1) faces(2 + l)",
        ),
        ("", "boxes(k)%tiles(i, 1)%u(size(boxes)) = size(boxes(k)%tiles)", "boxes(k)"),
        ("", "boxes(i)%tiles(1, 1)%u(1) = 0", "tiles(1, 1)"),
        (
            "",
            "associate (x => boxes(k)) | x%tiles(1, l)%u(i) = 0 | end associate",
            "boxes(k) tiles(1, l)",
        ),
        ("", "call one(boxes(k)%tiles(1, 1))", "boxes(k) tiles(1, 1)"),
        ("", "call inner(boxes(k)) | boxes(k)%tiles(1, 1)%u(i) = 0", "boxes(k)"),
        ("", "call many(boxes(k)) | boxes(k)%faces(0, 1)%u(i) = 0", "faces(0)"),
        ("", "boxes(k)%faces(l, 1)%u(i) = size(boxes(i)%tiles)", "faces(l)"),
        ("", "boxes(k)%faces(i, 1)%u(i) = sum(boxes%n)", ""),
        ("", "boxes(boxes(k)%n)%faces(i, 1)%u(i) = 0", ""),
        ("", "boxes(k)%faces(l, 1)%u(i) = boxes(k)%other%u(i)", ""),
        ("private(k)", "k = i | boxes(k)%faces(i, 1)%u(i) = 0", ""),
        ("", "do k = 1, 2 | boxes(k)%faces(i, 1)%u(i) = 0 | end do", ""),
        ("map(to: k, l)", usual, ""),
        ("map(always, tofrom: boxes)", usual, ""),
        ("map(from: boxes)", usual, ""),
        ("map(boxes) nowait", usual, ""),
    ] {
        assert_eq!(fortran_with(clauses, body, Options::default()), expected, "{clauses}: {body}");
    }
    assert_eq!(fortran_with("", usual, Options { optimize: false, ..Options::default() }), "");
}

#[test]
fn c_needs_a_model_of_all_that_may_lead_to_a_structure() {
    for (body, expected) in [
        ("b[k].u[i] = b[k + 1].u[i];", "b(k)(k + 1)"),
        ("struct box *own = &b[k]; double *u = own->u; u[i] = 0;", "b(k)"),
        ("const int next = k + 1; clear(&b[next], i);", "b(k + 1)"),
        ("g.tiles[k][2].u[i] = 0;", "tiles((k * 3) + 2)"),
        ("struct box *own = &b[k]; own[i].u[0] = 0;", ""),
        ("int next = k; next += i; b[next].u[0] = 0;", ""),
        ("b[(char)k].u[i] = 0;", ""),
        ("b[k].next->u[i] = 0;", ""),
        ("b[k].u[i] = p->u[i];", ""),
        ("struct box copy = b[k]; copy.u[i] = 0;", ""),
    ] {
        let text = format!(
            "struct box {{ double *u; struct box *next; }} b[9]; struct {{ struct box tiles[2][3]; }} g; | \
             static void clear(struct box *it, int i) {{ it->u[i] = 0; }} | \
             void f(int n, int k, struct box *p) {{ | #pragma omp target teams distribute parallel for | \
             for (int i = 0; i < n; i++) {{ {body} }} }}"
        );
        assert_eq!(picked(&lower_c(C, &text, Options::default())), expected, "{body}");
    }
}
