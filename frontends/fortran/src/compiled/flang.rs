//! flang's module files, which are nearly Fortran. One that is *hermetic* has the modules that it uses
//! after its own.

use super::character_constant;

const HEADER: &str = "\u{feff}!mod$ v1 ";

pub fn declarations(file: &[u8]) -> Option<String> {
    let text = std::str::from_utf8(file).ok()?.strip_prefix(HEADER)?;
    // Whatever these put on a device, rex has not compiled.
    let is_kept = |line: &&str| !line.starts_with('!') || line.contains("threadprivate");
    text.lines().skip(1).filter(is_kept).map(|line| Some(standard_line(line)? + "\n")).collect()
}

/// Without C's escapes in its literals, and without names that start with `__`.
fn standard_line(mut rest: &str) -> Option<String> {
    let mut line = String::new();
    loop {
        let (code, literal) = rest.split_once('"').map_or((rest, None), |it| (it.0, Some(it.1)));
        for word in code.split_inclusive(|it: char| !it.is_ascii_alphanumeric() && it != '_') {
            line.extend(word.starts_with("__").then_some("flang").into_iter().chain([word]));
        }
        let Some(literal) = literal else { return Some(line) };
        let (value, after) = unescape(literal)?;
        line += &character_constant(&value);
        rest = after;
    }
}

/// The value of a literal whose opening quote is gone, and what follows it.
fn unescape(text: &str) -> Option<(Vec<u8>, &str)> {
    let (mut value, mut rest) = (Vec::new(), text.as_bytes());
    loop {
        let (byte, length) = match rest {
            [b'"', b'"', ..] => (b'"', 2),
            [b'"', after @ ..] => return Some((value, &text[text.len() - after.len()..])),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ([a, b, c].into_iter().fold(0, |all, digit| 8 * all + (digit - b'0')), 4)
            }
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".iter().position(|it| it == letter);
                (control.map_or(*letter, |index| 7 + index as u8), 2)
            }
            [byte, ..] => (*byte, 1),
            [] => return None,
        };
        value.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_reserved_names_become_standard() {
        let line = standard_line(r#"a=t(__b="x'""\\\n\310",c__d="")"#);
        let expected = r#"a=t(flang__b='x''"\' // char(10) // char(200),c__d='')"#;
        assert_eq!(line.as_deref(), Some(expected));
        assert_eq!(standard_line("a=\"open"), None);
    }
}
