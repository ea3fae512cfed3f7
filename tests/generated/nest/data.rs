//! A nest's variables, and how its language names their elements.
//!
//! | Name | Holds |
//! |---|---|
//! | `a`, `b` | what the region changes: `m + 2` columns of `w` elements, from 0 |
//! | `r` | numbers that it only reads, of the same shape |
//! | `y` | a result for each column |
//! | `bins` | sums that all iterations add to, by `atomic` |
//! | `turn`, `fold` | subscripts, which all differ and which repeat |
//! | `ends` | a loop's last value for each column, which may be before its first |
//! | `n`, `d`, `e` | a trip count, a distance and a stride, which only the run knows |

use super::{Nest, locals};
use crate::random::Random;
use crate::syntax::Local;

/// No subscript reaches the last few elements of a column, so `b` may start a little way into `a`.
const ROWS: i64 = 176;
const COLUMNS: i64 = 7;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Two dimensions of constant size.
    Fixed,
    /// C's `restrict` pointers, or allocatable arrays.
    Owned,
    /// Pointers to a dimension for the rows and one for the columns.
    Pointers,
    /// Pointers to one dimension.
    Linear,
    /// The columns are interleaved.
    Transposed,
    /// `a` and `b` are the fields of an array of records.
    Pairs,
    /// They are pointers in a structure.
    Fields,
    /// A pass over `j` starts by pointing at its columns.
    Columns,
    /// A function computes each subscript.
    Computed,
}

impl Layout {
    pub fn pick(random: &Random, is_c: bool) -> Self {
        use Layout::*;
        let common = [Fixed, Owned, Owned, Pointers, Linear, Linear, Transposed, Pairs];
        let all = [&common[..], if is_c { &[Fields, Columns, Computed] } else { &[] }].concat();
        random.pick(&all)
    }

    pub fn may_overlap(self) -> bool {
        !matches!(self, Self::Fixed | Self::Owned | Self::Transposed | Self::Pairs)
    }
}

impl Nest<'_> {
    pub(super) fn element(&self, array: &str, row: &str, column: &str) -> String {
        use Layout::*;
        let layout = if array == "r" { Fixed } else { self.layout };
        let linear = format!("({column}) * w + ({row})");
        match (layout, self.is_c) {
            (Fixed | Pointers, true) => format!("{array}[{column}][{row}]"),
            (Transposed, true) => format!("{array}[({row}) * {COLUMNS} + {column}]"),
            (Pairs, true) => format!("p[{linear}].{array}"),
            (Fields, true) => format!("f.{array}[{linear}]"),
            (Columns, true) if column == "j" => format!("{array}j[{row}]"),
            (Computed, true) => format!("{array}[at({row}, {column}, w)]"),
            (_, true) if self.random.chance(15) => format!("(*({array} + {linear}))"),
            (_, true) => format!("{array}[{linear}]"),
            (Linear, false) => format!("{array}({linear})"),
            (Transposed, false) => format!("{array}({column}, {row})"),
            (Pairs, false) => format!("p({row}, {column})%{array}"),
            (_, false) => format!("{array}({row}, {column})"),
        }
    }

    /// Fortran's section of column `j`.
    pub(super) fn section(&self, array: &str, first: &str, last: &str) -> String {
        match self.layout {
            Layout::Linear if array != "r" => format!("{array}(j * w + {first}:j * w + {last})"),
            _ => self.element(array, &format!("{first}:{last}"), "j"),
        }
    }

    /// An element of an array of one dimension.
    pub(super) fn item(&self, array: &str, at: &str) -> String {
        self.either(format!("{array}[{at}]"), format!("{array}({at})"))
    }

    /// What a pass over `j` declares first.
    pub(super) fn column_pointers(&self) -> &'static str {
        if self.layout == Layout::Columns { "int *aj = a + j * w, *bj = &b[j * w];\n" } else { "" }
    }

    /// The variables and the statements of a procedure that runs a region and digests its results.
    pub(super) fn with_data(&self, region: &str) -> (Vec<Local>, String) {
        let (random, syntax) = (self.random, self.syntax);
        let sizes = [
            ("n", random.pick(&[0, 1, 7, 33, 33, 40, 70, 70])),
            ("m", random.pick(&[1, 2, 3, 5])),
            ("d", random.pick(&[-1, 0, 0, 1, 2])),
            ("e", random.pick(&[0, 1, 1, 2])),
            ("w", ROWS),
            ("total", 5),
        ];
        let set = |(name, value)| syntax.assign(name, &format!("{value} * one"));
        let mut body = String::from_iter(sizes.map(set));
        let (declarations, start, mapped, end) =
            if self.is_c { self.c_arrays() } else { self.fortran_arrays() };
        body += &start;
        let subscripts = [
            ("turn", syntax.remainder("5 * k + 3", ROWS - 8)),
            ("fold", syntax.remainder("k * k", 11)),
            ("ends", format!("2 + {}", syntax.remainder("k * n * 5", 67))),
        ];
        let filled = subscripts.map(|(array, value)| syntax.assign(&self.item(array, "k"), &value));
        body += &syntax.repeat("k", "w", &filled.concat());
        let mut maps =
            vec![("tofrom", mapped), ("tofrom", "y, bins"), ("to", "r, turn, fold, ends")];
        if self.layout == Layout::Fields {
            maps.extend([("to", "f"), ("tofrom", "f.a[:W * M], f.b[:W * M]")]);
        }
        let maps = Vec::from_iter(maps.iter().map(|it| syntax.standard().map(it.0, it.1)));
        body += &syntax.construct(&syntax.standard().data("data"), &maps, region);
        body += &(end + &syntax.call("digest", "total"));
        (locals(&Vec::from_iter(declarations.lines())), body)
    }

    fn c_arrays(&self) -> (String, String, &'static str, String) {
        let counter = self.counter;
        let declarations = format!(
            "int n, m, d, e, w, total, c, k, s, t, u, v, me, work[8]\nfloat x\n{counter} i, j, l\n\
             int r[M][W], y[M], bins[8], turn[W], fold[W], ends[W]"
        );
        let b = self.overlap.map_or("W * M".into(), |it| it.to_string());
        let pool = "int *pool = malloc(2 * W * M * sizeof(int));\nfill(pool, 2 * W * M, 1);\n";
        let pooled = |names: String| {
            let end = "digest_all(pool, 2 * W * M);\nfree(pool);\n".into();
            (format!("{pool}{names}"), "pool[:2 * W * M]", end)
        };
        let apart = |names: &str, mapped| {
            let both = |call: &str, more: [&str; 2]| {
                format!(
                    "{call}((int *)a, W * M{});\n{call}((int *)b, W * M{});\n",
                    more[0], more[1]
                )
            };
            (
                format!("{names}{}", both("fill", [", 1", ", 2"])),
                mapped,
                both("digest_all", ["", ""]),
            )
        };
        let (start, mapped, end) = match self.layout {
            Layout::Fixed => apart("int a[M][W], b[M][W];\n", "a, b"),
            Layout::Owned => {
                let names = "int *restrict a = calloc(W * M, 4), *restrict b = calloc(W * M, 4);\n";
                let (start, mapped, end) = apart(names, "a[:W * M], b[:W * M]");
                (start, mapped, end + "free(a);\nfree(b);\n")
            }
            Layout::Pointers => pooled(format!(
                "int (*a)[w] = (void *)pool;\nint (*b)[w] = (void *)(pool + {b});\n"
            )),
            Layout::Pairs => pooled("struct pair *p = (void *)pool;\n".into()),
            Layout::Fields => pooled(format!("struct fields f = {{pool, pool + {b}}};\n")),
            _ => pooled(format!("int *a = pool, *b = pool + {b};\n")),
        };
        let start = start + "fill((int *)r, W * M, 3);\nfill(y, M, 4);\nfill(bins, 8, 5);\n";
        (declarations, start, mapped, end + "digest_all(y, M);\ndigest_all(bins, 8);\n")
    }

    fn fortran_arrays(&self) -> (String, String, &'static str, String) {
        let (rows, columns, size) = (ROWS - 1, COLUMNS - 1, ROWS * COLUMNS);
        let shape = format!("(0:{rows}, 0:{columns})");
        let b = self.overlap.unwrap_or(size);
        let pool = format!("integer, target :: pool(0:{})\ninteger, pointer ::", 2 * size - 1);
        let each = |statement: &str| {
            format!("do k = 0, {columns}\n{}end do\n", crate::syntax::indent(statement))
        };
        let apart = |declaration: String, start: &str, [a, b]: [&str; 2], mapped| {
            let fill = each(&format!("call fill({a}, k)\ncall fill({b}, k + 50)\n"));
            let end = each(&format!("call digest({a})\ncall digest({b})\n"));
            (declaration, format!("{start}{fill}"), mapped, end)
        };
        let pooled = |names: &str, shape: &str| {
            let start = format!("call fill(pool, 1)\na{shape} => pool\nb{shape} => pool({b}:)\n");
            (format!("{pool} {names}"), start, "pool", "call digest(pool)\n".to_owned())
        };
        let down = ["a(:, k)", "b(:, k)"];
        let (own, start, mapped, end) = match self.layout {
            Layout::Fixed => apart(format!("integer :: a{shape}, b{shape}"), "", down, "a, b"),
            Layout::Pointers => pooled("a(:, :), b(:, :)", &shape),
            Layout::Linear => pooled("a(:), b(:)", &format!("(0:{})", size - 1)),
            Layout::Transposed => {
                let names = format!("integer, dimension(0:{columns}, 0:{rows}) :: a, b");
                apart(names, "", ["a(k, :)", "b(k, :)"], "a, b")
            }
            Layout::Pairs => {
                apart(format!("type(pair) :: p{shape}"), "", ["p(:, k)%a", "p(:, k)%b"], "p")
            }
            _ => {
                let names = "integer, allocatable :: a(:, :), b(:, :)".into();
                apart(names, &format!("allocate (a{shape}, b{shape})\n"), down, "a, b")
            }
        };
        let declarations = format!(
            "integer :: n, m, d, e, w, total, c, k, l, s, t, u, v, me, work(0:7)\nreal :: x\n\
             integer :: r{shape}, y(0:{columns}), bins(0:7)\n\
             integer, dimension(0:{rows}) :: turn, fold, ends\n{own}"
        );
        let start =
            start + &each("call fill(r(:, k), 3 * k)\n") + "call fill(y, 4)\ncall fill(bins, 5)\n";
        (declarations, start, mapped, end + "call digest(y)\ncall digest(bins)\n")
    }
}
