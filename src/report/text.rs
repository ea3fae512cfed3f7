//! Figures, lists and tables, as people read them.

/// Three digits or more, in the unit that suits.
pub fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        1.0.. => (seconds, "s"),
        1e-3.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "us"),
    };
    let decimals = if value < 10.0 { 2 } else { 1 };
    format!("{value:.decimals$} {unit}")
}

/// In powers of 1,000.
pub fn bytes(count: u64) -> String {
    match count {
        0..1000 => format!("{count} B"),
        _ => indicatif::DecimalBytes(count).to_string(),
    }
}

/// `12,345`.
pub fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// Each item once, in the order in which they first come.
pub fn distinct<T: Ord + Clone>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
}

/// The first row is the heading. A column with nothing below that is left out, as is such a table.
pub fn table(rows: &[Vec<String>], side: impl Fn(usize) -> Side, gap: &str) -> String {
    let [heading, body @ ..] = rows else { return String::new() };
    let mut lines = vec![Vec::new(); rows.len()];
    for column in (0..heading.len()).filter(|&it| body.iter().any(|row| !row[it].is_empty())) {
        let width = rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for (line, row) in lines.iter_mut().zip(rows) {
            line.push(match side(column) {
                Side::Left => format!("{:width$}", row[column]),
                Side::Right => format!("{:>width$}", row[column]),
            });
        }
    }
    let lines = lines.iter().filter(|_| !body.is_empty());
    lines.map(|cells| format!("{}\n", cells.join(gap).trim_end())).collect()
}

#[test]
fn columns_line_up_and_empty_ones_go() {
    let rows = [["name", "none", "n"], ["é", "", "100"]].map(|row| row.map(String::from).to_vec());
    let side = |column| if column == 0 { Side::Left } else { Side::Right };
    assert_eq!(table(&rows, side, " | "), "name |   n\né    | 100\n");
    assert_eq!(table(&rows[..1], side, " | "), "");
}
