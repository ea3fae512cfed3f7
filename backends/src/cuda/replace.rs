//! Puts a kernel that the user wrote in the place of a generated one.

use std::ops::Range;

use super::file::comment_text;
use super::{DeviceFile, line_map};

/// What a replacement calls its kernel, whose real name changes with the region's line.
pub const KERNEL_MACRO: &str = "REX_KERNEL";

/// A file with one kernel and what that needs.
pub struct Replacement<'a> {
    /// The file's name, for the reader and the line map.
    pub name: &'a str,
    pub text: &'a str,
    /// How many of its first lines include headers, and so must stand outside any namespace.
    pub head: usize,
}

/// A line, with the user's line or 0, and the user's file.
type Line<'a> = (&'a str, (u32, &'a str));

impl DeviceFile {
    pub fn replace(&mut self, kernel: &str, replacement: &Replacement) {
        let Some(function) = self.kernels.get(kernel).map(|it| indices(it.function)) else {
            return;
        };
        let name = comment_text(replacement.name);
        let origins = (1..).map(|line| (line, name.as_str()));
        let mut head: Vec<Line> = replacement.text.lines().zip(origins).collect();
        let rest = head.split_off(replacement.head.min(head.len()));
        let (note, define, undefine) = (
            format!("// Tuned by hand, in {name}"),
            format!("#define {KERNEL_MACRO} {kernel}"),
            format!("#undef {KERNEL_MACRO}"),
        );
        // The empty line keeps a last backslash from swallowing the `#undef`.
        let [before, after] =
            [[&*note, &define], ["", &undefine]].map(|it| it.map(|it| (it, (0, ""))));
        self.splice(function, &[&before[..], &rest, &after].concat());
        self.splice(1..1, &head);
    }

    fn splice(&mut self, old: Range<usize>, new: &[Line]) {
        let mut lines: Vec<Line> = self.text.lines().zip(line_map::origins(&self.lines)).collect();
        lines.splice(old.clone(), new.iter().copied());
        let text = lines.iter().flat_map(|(text, _)| [*text, "\n"]).collect();
        self.lines = line_map::print(lines.iter().map(|(_, origin)| *origin));
        self.text = text;
        self.origins.clear();

        let shift = |line: &mut u32| *line = *line + new.len() as u32 - old.len() as u32;
        for [first, last] in
            self.kernels.values_mut().flat_map(|it| [&mut it.all, &mut it.function])
        {
            if *first as usize > old.end {
                shift(first);
            }
            if *last as usize >= old.end {
                shift(last);
            }
        }
    }
}

fn indices([first, last]: [u32; 2]) -> Range<usize> {
    first as usize - 1..last as usize
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::KernelLines;

    #[test]
    fn other_kernels_and_origins_move_with_their_lines() {
        let kernel = |all, function| KernelLines { all, function };
        let mut file = DeviceFile {
            text: "// top\n// a\nvoid a() {\n}\n// b\nvoid b() {}\n".into(),
            lines: "1\t0\t\n2\t7\tx.c\n5\t9\tx.c\n".into(),
            kernels: [("a".into(), kernel([2, 4], [3, 4])), ("b".into(), kernel([5, 6], [6, 6]))]
                .into(),
            origins: Vec::new(),
        };
        file.replace("a", &Replacement { name: "t.cu", text: "#include <h>\r\nmine", head: 1 });
        let tuned = "// Tuned by hand, in t.cu\n#define REX_KERNEL a\nmine\n\n#undef REX_KERNEL\n";
        assert_eq!(file.text, format!("// top\n#include <h>\n// a\n{tuned}// b\nvoid b() {{}}\n"));
        assert_eq!([file.kernels["a"].function, file.kernels["b"].function], [[4, 8], [10, 10]]);
        let rows = "1\t0\t\n2\t1\tt.cu\n3\t7\tx.c\n4\t0\t\n6\t2\tt.cu\n7\t0\t\n9\t9\tx.c\n";
        assert_eq!(file.lines, rows);
    }
}
