//! How fast rex translates generated trees, as ratios within one run. See `docs/speed.md`.
//!
//! usage: `cargo bench --bench translation [-- LINES]`, where the larger tree has `LINES` lines.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

const REX: &str = env!("CARGO_BIN_EXE_rex");
const PROCEDURES_PER_FILE: usize = 50;
const LINES_PER_PROCEDURE: usize = 20;
/// One file in so many has device code, in every fifth procedure.
const DEVICE_SHARE: usize = 4;
const REPEATS: usize = 3;

#[derive(Clone, Copy, Debug)]
enum Language {
    Fortran,
    C,
}

fn main() {
    let lines = std::env::args().find_map(|word| word.parse().ok()).unwrap_or(1_000_000);
    println!("| Language | Measure | Result | Goal |\n|---|---|---|---|");
    for language in [Language::Fortran, Language::C] {
        compare(language, lines);
    }
}

fn compare(language: Language, lines: usize) {
    let row = |measure: &str, result: String, goal: &str| {
        println!("| {language:?} | {measure} | {result} | {goal} |");
    };
    let ratio = |a: f64, b: f64| format!("{:.2} ({a:.2} s / {b:.2} s)", a / b);
    let (small, large) = (Tree::new(language, lines / 10), Tree::new(language, lines));
    let (one, compiler) = (small.cold(1).seconds, small.syntax_check());
    match language {
        Language::Fortran => row("`gfortran -fsyntax-only` / rex", ratio(compiler, one), "≥ 5"),
        Language::C => row("rex / `clang -fsyntax-only`", ratio(one, compiler), "≤ 1.5"),
    }
    let (serial, parallel) = (large.cold(1), large.cold(2));
    row("one thread / two", ratio(serial.seconds, parallel.seconds), "≥ 1.6");
    row("rerun / cold run", ratio(best(|| large.translate(2)).seconds, parallel.seconds), "< 0.1");
    row("large tree / small tree", ratio(serial.seconds, one), "≤ 12");
    row("peak memory", format!("{} MB", parallel.kilobytes / 1000), "< 1000");
}

struct Cost {
    seconds: f64,
    kilobytes: u64,
}

fn best(run: impl Fn() -> Cost) -> Cost {
    (0..REPEATS).map(|_| run()).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

struct Tree {
    language: Language,
    folder: tempfile::TempDir,
    /// Each after the modules that it uses.
    files: Vec<PathBuf>,
}

impl Tree {
    fn new(language: Language, lines: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let count = lines.div_ceil(PROCEDURES_PER_FILE * LINES_PER_PROCEDURE);
        let write = |number| {
            let (extension, text) = match language {
                Language::Fortran => ("f90", fortran_file(number)),
                Language::C => ("c", c_file(number)),
            };
            let path = folder.path().join(format!("part{}/file{number}.{extension}", number / 50));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            path
        };
        let files = (0..count).map(write).collect();
        Self { language, folder, files }
    }

    fn cold(&self, jobs: usize) -> Cost {
        best(|| {
            let _ = fs::remove_dir_all(self.folder.path().join("rex-out"));
            self.translate(jobs)
        })
    }

    fn translate(&self, jobs: usize) -> Cost {
        let arguments = ["batch", "-q", "--emit", "sources", "-j", &jobs.to_string()];
        measure(self.folder.path(), |time| time.arg(REX).args(arguments))
    }

    fn syntax_check(&self) -> f64 {
        let compiler = match self.language {
            Language::Fortran => "gfortran",
            Language::C => "clang-22",
        };
        let check = || {
            let modules = tempfile::tempdir().unwrap();
            let flags = [compiler, "-fopenmp", "-fsyntax-only"];
            measure(modules.path(), |time| time.args(flags).args(&self.files))
        };
        best(check).seconds
    }
}

/// Runs a command under GNU time, which knows its peak memory.
fn measure(folder: &Path, add_command: impl FnOnce(&mut Command) -> &mut Command) -> Cost {
    let mut time = Command::new("time");
    add_command(time.current_dir(folder).args(["-f", "%M"]).stdout(Stdio::null()));
    let start = Instant::now();
    let output = time.output().expect("GNU time is not installed");
    let (seconds, text) = (start.elapsed().as_secs_f64(), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{text}");
    Cost { seconds, kilobytes: text.lines().last().unwrap().parse().unwrap() }
}

fn is_offloaded(file: usize, procedure: usize) -> bool {
    file.is_multiple_of(DEVICE_SHARE) && procedure.is_multiple_of(5)
}

fn fortran_file(file: usize) -> String {
    let (uses, kind) = match file {
        0 => (String::new(), "integer, parameter :: wp = kind(1d0)"),
        _ => (format!("use module{}, only: wp", file / 2), ""),
    };
    let mut text = format!("module module{file}\n  {uses}\n  implicit none\n  {kind}\ncontains\n");
    for number in 0..PROCEDURES_PER_FILE {
        let target = if is_offloaded(file, number) { "target teams distribute " } else { "" };
        write!(
            text,
            "  subroutine step{file}_{number}(u, v, n, m, dt)
    integer, intent(in) :: n, m
    real(wp), intent(in) :: u(0:n + 1, 0:m + 1), dt
    real(wp), intent(inout) :: v(n, m)
    real(wp) :: flux, total
    integer :: i, j

    ! Diffuse, and limit the result.
    total = 0
    !$omp {target}parallel do collapse(2) private(flux) reduction(+: total)
    do j = 1, m
      do i = 1, n
        flux = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j)
        if (abs(flux) > {number}.5_wp) flux = sign({number}.5_wp, flux)
        v(i, j) = max(0.0_wp, u(i, j) + dt * flux)
        total = total + v(i, j)**2
      end do
    end do
    if (total > 1.0e6_wp) write (*, '(a, es12.4)') 'unstable: ', sqrt(total)
  end subroutine
"
        )
        .unwrap();
    }
    text + "end module\n"
}

fn c_file(file: usize) -> String {
    let mut text = String::from("#include <math.h>\n#include <stdio.h>\n#include <stdlib.h>\n");
    for number in 0..PROCEDURES_PER_FILE {
        let directive = match is_offloaded(file, number) {
            true => "target teams distribute parallel for map(to : u[0 : n * m]) map(v[0 : n * m])",
            false => "parallel for",
        };
        write!(
            text,
            r#"
void step{file}_{number}(const double *u, double *v, int n, int m, double dt)
{{
    /* Diffuse, and limit the result. */
    double total = 0;

#pragma omp {directive} collapse(2) reduction(+ : total)
    for (int j = 1; j < m - 1; j++) {{
        for (int i = 1; i < n - 1; i++) {{
            int at = j * n + i;
            double flux = u[at - 1] + u[at + 1] + u[at - n] + u[at + n] - 4 * u[at];
            if (fabs(flux) > {number}.5)
                flux = copysign({number}.5, flux);
            v[at] = fmax(0.0, u[at] + dt * flux);
            total += v[at] * v[at];
        }}
    }}
    if (total > 1.0e6)
        printf("unstable: %12.4e\n", sqrt(total));
}}
"#
        )
        .unwrap();
    }
    text
}
