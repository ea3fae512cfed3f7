//! Single files that are large in one way, each at two sizes.

use std::fs;

use crate::timing::{Cost, best, measure};
use crate::{REX, Row, ratio};

const SMALL: usize = 250;
const LARGE: usize = 10 * SMALL;

const REGION: &str = "!$omp target teams distribute parallel do\ndo i = 1, n\n";

/// What it has many of, and the code of a subroutine: before those, for each, and after them. In
/// each, `#` stands for its number and `@` for the one before.
const SHAPES: [(&str, [&str; 3]); 6] = [
    ("statements in a region", [REGION, "b(i, #) = b(i, @) + a(i, #)\n", "end do"]),
    (
        "statements in an inner loop",
        [
            "!$acc kernels\ndo i = 1, n\n",
            "b(#, i) = b(@, i) + a(#, i)\n",
            "end do\n!$acc end kernels",
        ],
    ),
    ("loops in a region", [REGION, "do j = 1, n\nb(j, i) = b(j, i) + a(j, #)\nend do\n", "end do"]),
    (
        "loops over columns",
        [
            "!$acc parallel\n",
            "!$acc loop\ndo i = 1, n\nb(i, #) = b(i, @)\nend do\n",
            "!$acc end parallel",
        ],
    ),
    (
        "scalars in a region",
        ["!$acc parallel loop\ndo i = 1, n\nx0 = a(i, 1)\n", "x# = x@ + #\n", "end do"],
    ),
    ("regions in a procedure", ["", "!$omp target\nb(#, 1) = a(@, 1)\n!$omp end target\n", ""]),
];

pub fn rows() -> Vec<Row> {
    let row = |(name, code)| {
        let [small, large] = best([&|| check(code, SMALL), &|| check(code, LARGE)]);
        (name, ratio(large, small), "≤ 12")
    };
    SHAPES.map(row).into()
}

fn check([before, each, after]: [&str; 3], count: usize) -> Cost {
    let one = |it: usize| each.replace('#', &(it + 1).to_string()).replace('@', &it.to_string());
    let (many, work) = (String::from_iter((0..count).map(one)), tempfile::tempdir().unwrap());
    let heading = "subroutine s(a, b, n)\nreal :: a(0:n, 0:n), b(0:n, 0:n)\n";
    fs::write(work.path().join("a.f90"), format!("{heading}{before}{many}{after}\nend\n")).unwrap();
    measure(work.path(), |time| time.args([REX, "check", "-q", "-j1"]))
}
