//! The CUDA file as it is compiled for debuggers and profilers.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::{DeviceFile, line_map};
use crate::host::c_string;

impl DeviceFile {
    /// The text with `#line` markers, which put each line at its origin under `root`. A line with
    /// no origin stays at its place in the file `own`.
    pub fn with_line_markers(&self, root: &Path, own: &Path) -> String {
        let mut marked = String::new();
        // Where the compiler takes the next line to be.
        let mut assumed = (None, 0);
        let mut is_continued = false;
        let origins = line_map::origins(&self.lines).zip(1..);
        for (text, ((line, name), number)) in self.text.lines().zip(origins) {
            let (name, line) = if line > 0 { (Some(name), line) } else { (None, number) };
            if (name, line) != assumed && !is_continued {
                let path = name.map_or(own.to_owned(), |name| root.join(name));
                marked += &format!("#line {line} {}\n", c_string(&for_ptx(&path)));
                assumed = (name, line);
            }
            marked.extend([text, "\n"]);
            assumed.1 += 1;
            is_continued = text.trim_end().ends_with('\\');
        }
        marked
    }
}

/// nvcc copies a marker's path into a PTX string, and escapes nothing.
fn for_ptx(path: &Path) -> Vec<u8> {
    let tame = |&byte: &u8| if matches!(byte, b'"' | b'\\' | ..b' ') { b'_' } else { byte };
    path.as_os_str().as_bytes().iter().map(tame).collect()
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
            origins: Vec::new(),
        };
        let expected = "#line 1 \"/o.cu\"\na\n#line 7 \"/r/x.c\"\nb\n#line 7 \"/r/x.c\"\nc\n\
                        d \\\ne\n#line 6 \"/o.cu\"\nf\n";
        assert_eq!(file.with_line_markers(Path::new("/r"), Path::new("/o.cu")), expected);
    }
}
