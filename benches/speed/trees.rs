//! Generated trees, and the commands that are timed on them.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use crate::REX;
use crate::timing::{Cost, measure};

const PROCEDURES_PER_FILE: usize = 50;
const LINES_PER_PROCEDURE: usize = 20;

/// Whether a procedure has a region, by its file's number and its own.
pub type Density = fn(usize, usize) -> bool;
pub const SPARSE: Density = |file, procedure| file.is_multiple_of(4) && procedure.is_multiple_of(5);
pub const DENSE: Density = |_, _| true;

#[derive(Clone, Copy, Debug)]
pub enum Language {
    Fortran,
    C,
    Cxx,
}

pub struct Tree {
    language: Language,
    folder: tempfile::TempDir,
    /// Each after the modules that it uses.
    files: Vec<PathBuf>,
}

impl Tree {
    pub fn new(language: Language, lines: usize, density: Density) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let count = lines.div_ceil(PROCEDURES_PER_FILE * LINES_PER_PROCEDURE);
        let write = |number| {
            let (extension, text) = match language {
                Language::Fortran => ("f90", fortran_file(number, density)),
                Language::C => ("c", c_file(number, density, ["math.h", "stdio.h", "stdlib.h"])),
                Language::Cxx => ("cpp", c_file(number, density, ["cmath", "cstdio", "vector"])),
            };
            let path = folder.path().join(format!("part{}/file{number}.{extension}", number / 50));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(&path, text).unwrap();
            path
        };
        let files = (0..count).map(write).collect();
        Self { language, folder, files }
    }

    pub fn translate_afresh(&self, jobs: usize) -> Cost {
        let _ = fs::remove_dir_all(self.folder.path().join("rex-out"));
        self.translate(jobs)
    }

    pub fn translate(&self, jobs: usize) -> Cost {
        let arguments = ["batch", "-q", "--emit", "sources", "-j", &jobs.to_string()];
        measure(self.folder.path(), |time| time.arg(REX).args(arguments))
    }

    pub fn syntax_check(&self) -> Cost {
        let compiler = match self.language {
            Language::Fortran => "gfortran",
            Language::C | Language::Cxx => "clang-22",
        };
        let modules = tempfile::tempdir().unwrap();
        let flags = [compiler, "-fopenmp", "-fsyntax-only"];
        measure(modules.path(), |time| time.args(flags).args(&self.files))
    }
}

fn fortran_file(file: usize, is_offloaded: Density) -> String {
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

fn c_file(file: usize, is_offloaded: Density, headers: [&str; 3]) -> String {
    let mut text = headers.map(|name| format!("#include <{name}>\n")).concat();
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
