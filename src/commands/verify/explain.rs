//! Puts a difference into words.

use super::compare::{Difference, Place, relative_difference};

/// How many characters are shown on each side of a difference.
const CONTEXT: usize = 48;

/// Both sides under their `names`, with what differs underlined.
pub fn explain(difference: &Difference, names: [&str; 2]) -> String {
    let Difference::Lines { places, values } = difference else {
        return "  it is binary, and its bytes are not the same".into();
    };
    let heading = |side: usize| match &places[side] {
        Some(place) => format!("{}, line {}:", names[side], place.number),
        None => format!("{}:", names[side]),
    };
    let width = heading(0).len().max(heading(1).len());
    let mut lines = Vec::new();
    for (side, place) in places.iter().enumerate() {
        let Some(place) = place else {
            lines.push(format!("  {:width$} (no more lines)", heading(side)));
            continue;
        };
        let (text, marks) = excerpt(place);
        lines.push(format!("  {:width$} {text}", heading(side)));
        if !place.range.is_empty() {
            lines.push(format!("  {:width$} {marks}", ""));
        }
    }
    if let Some([a, b]) = values.filter(|values| values.iter().all(|value| value.is_finite())) {
        let (absolute, relative) = ((a - b).abs(), relative_difference([a, b]));
        lines.push(format!("  the difference is {absolute:.1e}, or {relative:.1e} relative"));
    }
    lines.join("\n")
}

/// The line around the difference, and the marks to put under it.
fn excerpt(place: &Place) -> (String, String) {
    let printable = |text: &str| -> Vec<char> {
        text.chars().map(|it| if it.is_control() { ' ' } else { it }).collect()
    };
    let mut before = printable(&place.line[..place.range.start]);
    let mut rest = printable(&place.line[place.range.start..]);
    let marked = place.line[place.range.clone()].chars().count().min(CONTEXT);
    if before.len() > CONTEXT {
        before.splice(..before.len() - CONTEXT, ['…']);
    }
    if rest.len() > marked + CONTEXT {
        rest.splice(marked + CONTEXT.., ['…']);
    }
    let marks = " ".repeat(before.len()) + &"^".repeat(marked);
    (before.into_iter().chain(rest).collect(), marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_underlined_and_measured() {
        let place = |number, line, range| Some(Place { number, line, range });
        let places = [place(3, "\u{e9}\t2.0 m", 3..6), place(12, "\u{e9} 2.50 m", 3..7)];
        let difference = Difference::Lines { places, values: Some([2.0, 2.5]) };
        let expected = [
            "  old, line 3:  \u{e9} 2.0 m",
            "                  ^^^",
            "  new, line 12: \u{e9} 2.50 m",
            "                  ^^^^",
            "  the difference is 5.0e-1, or 2.0e-1 relative",
        ];
        assert_eq!(explain(&difference, ["old", "new"]), expected.join("\n"));
    }

    #[test]
    fn a_long_line_is_cut_around_the_difference() {
        let line = format!("{0}X{0}", "1 ".repeat(500));
        let (text, marks) = excerpt(&Place { number: 1, line: &line, range: 1000..1001 });
        assert_eq!(text.chars().count(), 2 * CONTEXT + 3);
        assert_eq!(text.chars().position(|it| it == 'X'), marks.find('^'));
    }
}
