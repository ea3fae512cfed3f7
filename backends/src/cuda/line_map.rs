//! The format of [`super::DeviceFile::lines`]. An origin is the user's line or 0, and the file.

use std::fmt::Write;

/// Takes the origin of each line of the text.
pub fn print<'a>(origins: impl Iterator<Item = (u32, &'a str)>) -> String {
    let (mut rows, mut last) = (String::new(), None);
    for (origin @ (line, name), number) in origins.zip(1u32..) {
        if last.replace(origin) != Some(origin) {
            let _ = writeln!(rows, "{number}\t{line}\t{name}");
        }
    }
    rows
}

/// Gives the origin of each line, without end.
pub fn origins(rows: &str) -> impl Iterator<Item = (u32, &str)> {
    let mut rows = rows.lines().filter_map(row).peekable();
    (1..).scan((0, ""), move |origin, number| {
        if let Some((_, line, name)) = rows.next_if(|row| row.0 == number) {
            *origin = (line, name);
        }
        Some(*origin)
    })
}

fn row(row: &str) -> Option<(u32, u32, &str)> {
    let mut fields = row.splitn(3, '\t');
    Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?, fields.next()?))
}
