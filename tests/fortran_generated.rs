//! Random Fortran expressions and array statements give on the device what gfortran gives serially.
//!
//! `REX_TEST_SEEDS=10..50 cargo test --test fortran_generated` tries more programs.

mod support;

use std::ops::RangeInclusive;

use fastrand::Rng;
use support::{Tree, expected_output};

const STATEMENTS: usize = 30;
const STATEMENTS_PER_REGION: usize = 10;
const DEPTH: u32 = 3;

/// The integer arrays: a name, and the lower bound of each dimension. Each extent is [`EXTENT`].
const ARRAYS: [(&str, &[i64]); 5] =
    [("a", &[1]), ("b", &[-2]), ("g%v", &[0]), ("m", &[1, 1]), ("q", &[0, -1])];
const EXTENT: i64 = 5;

const BEGINNING: &str = "\
module parts
  implicit none
  type grid
    integer :: v(0:4)
  end type
contains
  elemental integer function twist(x, y)
    !$omp declare target
    integer, intent(in) :: x, y
    twist = mod(3 * x - y, 50)
  end function
  pure function ramp(x)
    !$omp declare target
    integer, intent(in) :: x(:)
    integer :: ramp(size(x)), i
    do i = 1, size(x)
      ramp(i) = x(i) + i
    end do
  end function
  subroutine digest(x, n, hash)
    !$omp declare target
    integer :: n, x(n), hash, i
    do i = 1, n
      hash = modulo(31 * hash + x(i), 1000003)
      x(i) = mod(x(i) + mod(hash, 7), 100)
    end do
  end subroutine
end module
program generated
  use parts
  implicit none
  integer :: a(5), m(5, 5), q(0:4, -1:3), hashes(1000), one, i, j
  integer, allocatable :: b(:)
  type(grid) :: g
  allocate (b(-2:2))
  one = 1
  hashes = 0
  a = [(7 * i - 20, i = 1, 5)]
  b = [(i * i - 9, i = 1, 5)]
  g%v = a - b
  m = reshape([(mod(11 * i, 37) - 15, i = 1, 25)], [5, 5])
  q = 3 - transpose(m)
";

type Shape = [i64];

struct Generator(Rng);

impl Generator {
    fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    fn between(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.0.i64(range)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.between(0..=choices.len() as i64 - 1) as usize]
    }

    fn extent(&mut self) -> i64 {
        self.between(1..=EXTENT)
    }

    /// A number that is sometimes known only at run time.
    fn number(&mut self, value: i64) -> String {
        if self.between(0..=3) == 0 {
            format!("(one + ({}))", value - 1)
        } else {
            format!("({value})")
        }
    }

    /// A subscript that selects `extent` different indices of a dimension.
    fn range(&mut self, lower: i64, extent: i64, vector: bool) -> String {
        let step = self.pick(&[1, 1, 1, -1, 2, -2]);
        let step = if (extent - 1) * i64::abs(step) < EXTENT { step } else { 1 };
        let reach = (extent - 1) * step;
        let first = lower + self.between(0.max(-reach)..=(EXTENT - 1).min(EXTENT - 1 - reach));
        if vector && self.between(0..=7) == 0 {
            let indices = (0..extent).map(|at| self.number(first + at * step));
            return format!("[{}]", indices.collect::<Vec<_>>().join(", "));
        }
        match step {
            1 if extent == EXTENT => ":".into(),
            1 => format!("{}:{}", self.number(first), self.number(first + reach)),
            _ => format!(
                "{}:{}:{}",
                self.number(first),
                self.number(first + reach),
                self.number(step)
            ),
        }
    }

    fn designator(&mut self, shape: &Shape, vector: bool) -> String {
        let fitting: Vec<_> =
            ARRAYS.into_iter().filter(|(_, lower)| lower.len() >= shape.len()).collect();
        let (name, lower) = self.pick(&fitting);
        let skipped = self.between(0..=(lower.len() - shape.len()) as i64) as usize;
        let subscripts = lower.iter().enumerate().map(|(at, lower)| {
            match at.checked_sub(skipped).and_then(|axis| shape.get(axis)) {
                Some(extent) => self.range(*lower, *extent, vector),
                None => {
                    let index = lower + self.between(0..=EXTENT - 1);
                    self.number(index)
                }
            }
        });
        let subscripts: Vec<_> = subscripts.collect();
        if subscripts.iter().all(|each| each == ":") {
            name.into()
        } else {
            format!("{name}({})", subscripts.join(", "))
        }
    }

    /// Fills each `$x` of a pattern with an expression of the given shape: `$i` is an integer,
    /// `$r` a real, `$l` a logical, `$s` an integer scalar, and `$k` a small constant.
    fn fill(&mut self, pattern: &str, shape: &Shape, depth: u32) -> String {
        let mut pieces = pattern.split('$');
        let mut text = pieces.next().unwrap().to_owned();
        for piece in pieces {
            let (kind, rest) = piece.split_at(1);
            text += &match kind {
                "i" => self.integer(shape, depth),
                "r" => self.real(shape, depth),
                "l" => self.logical(shape, depth),
                "s" => self.integer(&[], depth),
                _ => self.between(1..=4).to_string(),
            };
            text += rest;
        }
        text
    }

    /// Its magnitude stays far from overflow, at any depth that is used.
    fn integer(&mut self, shape: &Shape, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1).filter(|_| self.between(0..=5) > 0) else {
            return self.designator(shape, true);
        };
        if self.between(0..=2) == 0 {
            return self.transformation(shape, depth);
        }
        let pattern = self.pick(&[
            "($i + $i - $s)",
            "($s - ($i - $i))",
            "mod($i * $i, 101)",
            "(-$i / $k)",
            "(-($i + $k) * $k)",
            "modulo($i, -$k)",
            "mod($i, 5)**$k",
            "max($i, $s, $i)",
            "sign($i, $i)",
            "dim($i, $i)",
            "merge($i, $s, $l)",
            "twist($i, $s)",
            "iand($i, 63)",
            "ieor($i, $i)",
            "shifta($i, $k)",
            "ibits($i, $k, $k)",
            "popcnt($i)",
            "int($r)",
            "nint($r)",
            "floor($r)",
            "ceiling($r)",
            "int(int($i, 8) * 3000000000_8 / 2000000000)",
            "int(int(mod($i, 50), 1) - 9_1)",
        ]);
        self.fill(pattern, shape, depth)
    }

    /// Every value is a small multiple of a power of two, so no operation rounds.
    fn real(&mut self, shape: &Shape, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.fill("($i / 4d0)", shape, 0);
        };
        let pattern = self.pick(&[
            "($r - $r * 0.5)",
            "($i / 8d0)",
            "($r + real($i) / 2)",
            "mod($r, 2.5d0)",
            "modulo($r, -1.5d0)",
            "min($r, $r)",
            "anint($r)",
            "aint($r)",
            "abs($r)",
            "aimag(cmplx($r, $i, 8) * (0.5d0, 1d0))",
        ]);
        self.fill(pattern, shape, depth)
    }

    fn logical(&mut self, shape: &Shape, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.fill("($i > $k)", shape, 0);
        };
        let pattern = self.pick(&[
            "($i < $i)",
            "($r >= $s)",
            "btest($i, $k)",
            "($l .and. .not. $l)",
            "($l .or. $l .and. $l)",
            "(.not. $l .eqv. $l)",
            "($l .neqv. $l .or. $l)",
        ]);
        self.fill(pattern, shape, depth)
    }

    fn transformation(&mut self, shape: &Shape, depth: u32) -> String {
        let (inner, dim) = (self.extent(), self.between(1..=shape.len().max(1) as i64));
        let mut cases = match *shape {
            [] => vec![
                ("mod(sum($i, mask=$l), 99)".to_owned(), vec![inner, self.extent()]),
                ("mod(dot_product(mod($i, 99), $i), 99)".into(), vec![inner]),
                ("size(pack($i, $l))".into(), vec![inner, self.extent()]),
                ("merge($k, 0, all($l) .or. .not. any($l))".into(), vec![inner]),
                ("int(maxval($r))".into(), vec![inner]),
            ],
            [length] => vec![
                ("ramp($i)".to_owned(), vec![length]),
                ("unpack(ramp($i), $l, $s)".into(), vec![length]),
                ("pack($i, $l, $i)".into(), vec![length]),
                (format!("[($s + i, i = one, {length})]"), vec![]),
            ],
            _ => vec![
                ("transpose($i)".to_owned(), vec![shape[1], shape[0]]),
                (
                    format!("spread($i, {dim}, {})", shape[dim as usize - 1]),
                    vec![shape[2 - dim as usize]],
                ),
                (
                    format!("reshape($i, {shape:?}, pad=[$k, $k], order=[{dim}, {}])", 3 - dim),
                    vec![inner, self.extent()],
                ),
            ],
        };
        if !shape.is_empty() {
            cases.push((format!("cshift($i, $k - 2, {dim})"), shape.to_vec()));
            cases.push((format!("eoshift($i, 2 - $k, $k, {dim})"), shape.to_vec()));
        }
        if shape.len() < 2 {
            let at = self.between(0..=shape.len() as i64) as usize;
            let name = self.pick(&[
                "sum($i",
                "minval($i",
                "count($l",
                "maxloc($i",
                "minloc($r",
                "findloc(mod($i, 3), 1",
            ]);
            cases.push((
                format!("{name}, dim={})", at + 1),
                [&shape[..at], &[inner], &shape[at..]].concat(),
            ));
        }
        let chosen = self.between(0..=cases.len() as i64) as usize;
        match (cases.get(chosen), shape) {
            (Some((pattern, operands)), _) => self.fill(pattern, operands, depth),
            (None, [rows, columns @ ..]) => {
                let left = self.fill("mod($i, 20)", &[*rows, inner], depth);
                format!(
                    "mod(matmul({left}, {}), 99)",
                    self.integer(&[&[inner], columns].concat(), depth)
                )
            }
            (None, []) => self.designator(shape, true),
        }
    }

    fn assignment(&mut self, shape: &Shape, vector: bool) -> String {
        let depth = self.between(0..=i64::from(DEPTH)) as u32;
        format!("{} = {}\n", self.designator(shape, vector), self.integer(shape, depth))
    }

    fn statement(&mut self) -> String {
        let shape: Vec<_> = (0..self.between(1..=2)).map(|_| self.extent()).collect();
        match self.between(0..=9) {
            0 => self.assignment(&[], true),
            1 => format!("where ({}) {}", self.logical(&shape, 1), self.assignment(&shape, false)),
            2 => {
                let masks = [self.logical(&shape, 1), self.logical(&shape, 1)];
                let [one, two, three, four] = [(); 4].map(|()| self.assignment(&shape, false));
                let [first, second] = masks;
                format!(
                    "where ({first})\n{one}{two}elsewhere ({second})\n{three}elsewhere\n{four}end where\n"
                )
            }
            3 => {
                let mut element = || {
                    self.pick(&[
                        "m(i, j)",
                        "m(j, i)",
                        "m(6 - i, j)",
                        "q(i - 1, j - 2)",
                        "q(j - 1, 4 - i)",
                    ])
                };
                let [mask, one, two, three, four] = [(); 5].map(|()| element());
                let header = self.fill("forall (i = 1:5, j = $k:5", &[], 0);
                format!(
                    "{header}, {mask} > 0)\n{one} = {two} + i\n{three} = {four} - sum(m(j, :i))\nend forall\n"
                )
            }
            _ => self.assignment(&shape, true),
        }
    }

    fn program(&mut self) -> String {
        let mut text = BEGINNING.to_owned();
        for number in 1..=STATEMENTS {
            if number % STATEMENTS_PER_REGION == 1 {
                text += "!$omp target map(tofrom: a, b, g, m, q, hashes)\n";
            }
            text.extend(self.statement().lines().map(continued));
            for (name, _) in ARRAYS {
                text += &format!("call digest({name}, one * size({name}), hashes({number}))\n");
            }
            if number % STATEMENTS_PER_REGION == 0 {
                text += "!$omp end target\n";
            }
        }
        text + &format!("print '(i0, 1x, i0)', (i, hashes(i), i = 1, {STATEMENTS})\nend program\n")
    }
}

/// A statement on lines that free form allows.
fn continued(statement: &str) -> String {
    let pieces = statement.as_bytes().chunks(100).map(String::from_utf8_lossy);
    pieces.collect::<Vec<_>>().join("&\n&") + "\n"
}

#[test]
fn generated_programs_agree_with_gfortran() {
    let seeds = std::env::var("REX_TEST_SEEDS").unwrap_or("1..2".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let program = Generator::new(seed).program();
        let kept = support::work_folder("fortran_generated").join(format!("seed_{seed}.f90"));
        std::fs::write(&kept, &program).unwrap();
        let (tree, work) = (Tree::new(&[("main.f90", &program)]), Tree::new(&[]));
        let expected = expected_output(&tree.path(""), &work.path(""));
        let found = tree.simulate_on_both_engines().stdout;
        let wrong = expected.lines().zip(found.lines()).position(|(one, other)| one != other);
        assert_eq!(wrong.map(|at| at + 1), None, "the first wrong statement of {}", kept.display());
        assert_eq!(found.lines().count(), STATEMENTS);
    }
}
