//! The CUDA file as it is compiled for debuggers and profilers.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::DeviceFile;
use crate::host::c_string;

impl DeviceFile {
    /// The text with `#line` markers, which put each line at its origin under `root`. A line with
    /// no origin stays at its place in the file `own`.
    pub fn with_line_markers(&self, root: &Path, own: &Path) -> String {
        let mut rows = self.lines.lines().filter_map(row).peekable();
        let mut marked = String::new();
        // Where the next line comes from, and where the compiler takes it to be.
        let (mut origin, mut assumed) = (None, (None, 0));
        let mut is_continued = false;
        for (text, number) in self.text.lines().zip(1..) {
            if let Some((_, line, name)) = rows.next_if(|row| row.0 == number) {
                origin = (line > 0).then_some((Some(name), line));
            }
            let (name, line) = origin.unwrap_or((None, number));
            if (name, line) != assumed && !is_continued {
                let path = name.map_or(own.to_owned(), |name| root.join(name));
                marked += &format!("#line {line} {}\n", c_string(path.as_os_str().as_bytes()));
                assumed = (name, line);
            }
            marked.extend([text, "\n"]);
            assumed.1 += 1;
            is_continued = text.trim_end().ends_with('\\');
        }
        marked
    }
}

fn row(row: &str) -> Option<(u32, u32, &str)> {
    let mut fields = row.splitn(3, '\t');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_stands_wherever_counting_on_would_go_wrong() {
        let file = DeviceFile {
            text: "a\nb\nc\nd \\\ne\nf\n".into(),
            lines: "1\t0\t\n2\t7\tx.c\n4\t8\tx.c\n6\t0\t\n".into(),
            kernels: [].into(),
        };
        let expected = "#line 1 \"/o.cu\"\na\n#line 7 \"/r/x.c\"\nb\n#line 7 \"/r/x.c\"\nc\n\
                        d \\\ne\n#line 6 \"/o.cu\"\nf\n";
        assert_eq!(file.with_line_markers(Path::new("/r"), Path::new("/o.cu")), expected);
    }
}
