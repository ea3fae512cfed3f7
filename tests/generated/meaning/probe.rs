//! The statements whose results a region prints.

use super::Case;
use super::entity::{Storage, Type};

// In these patterns, `@` is the next result, `$n` a number, `$c` a constant, `$v` a variable that is
// no bit-field, `$t` any type, `$a` an arithmetic type, and `$s` a structure or class.

const BOTH: &[&str] = &[
    "@ = ($n - 999) / 2;",
    "@ = -$n < 0;",
    "@ = $n < -1;",
    "@ = ~(long)$n + ($a)7.75 / 2;",
    "@ = sizeof($n) + 16 * sizeof($n + $n);",
    "@ = sizeof($v) + 100 * __alignof__($t);",
    "@ = sizeof($s) + 1000 * __alignof__($s);",
    "@ = sizeof 'a' + 16 * sizeof($n < $n) + 256 * sizeof(!$n);",
    "@ = sizeof($n ? 'a' : 'b') + 16 * sizeof($n && $n);",
    "@ = sizeof(char[$c]);",
    "@ = sizeof(size_t) + sizeof(0, $v);",
    "@ = sqrt($n + 2.f);",
    "@ = sizeof(sqrt(2.f)) + 16 * sizeof(fabs($n + 0.f));",
    "@ = abs((int)$n - 999.5);",
    "@ = fmax($n + 0.f, 30) / 7;",
    "@ = ldexp($n + 1.f, 2) / 7;",
    "@ = floor($n + .5f) / 7;",
    "{ __typeof__($n < $n) kept = 7; @ = kept; }",
    "{ __typeof__($v) *kept = 0; @ = sizeof *kept; }",
    "{ $a kept = 7.75; kept /= 2; @ = kept; }",
    "switch ((long)$n % 99) { case $c: @ = 1; break; default: @ = 2; }",
];

const ONLY_C: &[&str] = &[
    "{ _Bool flag = $n; flag--; @ = flag; flag--; @ = flag; @ = flag++; }",
    "{ __auto_type kept = 'a'; @ = sizeof kept; }",
    "{ __auto_type kept = $n > 1; kept += 4; @ = kept; }",
    "{ char list[3] = {[2] = 5, [0] = 7}; @ = list[0] + sizeof(0, list); }",
    "{ char list[sizeof 'a']; @ = sizeof list; }",
    "@ = (($a[]){1, 2.5, 3})[1];",
    "@ = _Alignof($t);",
];

const ONLY_CXX: &[&str] = &[
    "@ = std::sqrt($n + 2.f) + std::abs((int)$n - 999.5f);",
    "@ = std::max<double>($n + 0, $n + 0) + std::min(3, 4);",
    "@ = std::is_same<decltype($v), $t>::value + 2 * std::is_const<decltype($v)>::value;",
    "@ = std::is_reference<decltype($v)>::value + 2 * std::is_signed<decltype($n + 0)>::value;",
    "@ = std::is_convertible<$t, $t>::value + 2 * std::is_constructible<$s, $t>::value;",
    "@ = std::is_empty<$s>::value + 2 * std::is_aggregate<$s>::value + 4 * std::is_trivial<$s>::value;",
    "@ = std::is_base_of<$s, $s>::value + 2 * std::is_standard_layout<$s>::value;",
    "{ auto kept = $n; @ = sizeof kept + kept; }",
    "{ if constexpr (sizeof($t) > 4) @ = $n; else @ = $n; }",
    "{ double kept = $n; auto next = [=]() mutable { return kept += 2; }; @ = next(); @ = next(); @ = kept; }",
    "{ double kept = $n; auto next = [&] { return kept += 2; }; @ = next(); @ = kept; }",
];

impl Case {
    pub(super) fn next_slot(&mut self) -> String {
        self.probes += 1;
        format!("row[{}]", self.probes - 1)
    }

    pub(super) fn probe(&mut self) -> String {
        let own = if self.cxx { ONLY_CXX } else { ONLY_C };
        let is_plain = self.random.chance(if self.cxx { 60 } else { 35 });
        let pattern = self.random.pick(&[BOTH, own].concat());
        let filled = (!is_plain && self.sees_library(&pattern.replace('$', "_")))
            .then(|| self.fill(pattern));
        let mut text = filled.flatten().unwrap_or_else(|| format!("@ = {};", self.number()));
        while text.contains('@') {
            text = text.replacen('@', &self.next_slot(), 1);
        }
        text + "\n"
    }

    fn fill(&mut self, pattern: &str) -> Option<String> {
        let mut pieces = pattern.split('$');
        let mut text = pieces.next()?.to_string();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            text += &match hole {
                "n" => self.number(),
                "c" => self.constant(),
                "v" => {
                    self.value_such(|it| {
                        !matches!(it.storage, Storage::BitField | Storage::Constant)
                    })?
                    .0
                }
                "t" => self.some_type(|_| true).0,
                "a" => self.some_type(Type::is_number).0,
                _ => self.type_such(|it| matches!(it, Type::Class(_)))?.0,
            };
            text += rest;
        }
        Some(text)
    }
}
