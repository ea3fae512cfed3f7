//! Constructs in a header that one file includes several times, as C does in place of templates.
//!
//! A macro counts how often the preprocessor has come to the construct, and picks its host code.

use std::collections::BTreeMap;

use rex_ir::edit::{Edit, Text};

/// One set of edits from those of each inclusion, which all start with the one that opens the
/// construct. A directive that only some of them rewrite is one that the others do not see.
pub fn merge(number: usize, versions: &[Vec<Edit>]) -> Vec<Edit> {
    let mut places = BTreeMap::new();
    for (pass, version) in versions.iter().enumerate() {
        for Edit { span, text, order } in version {
            let texts = places.entry((*span, *order)).or_insert(vec![Vec::new(); versions.len()]);
            texts[pass].extend_from_slice(match text {
                Text::Lines(lines) => lines,
                Text::Inline(text) => std::slice::from_ref(text),
            });
        }
    }
    let opening = versions.iter().flatten().next().map(|edit| (edit.span, edit.order));
    let counter = format!("REX_INCLUSION_{number}");
    let edit = |((span, order), mut texts): (_, Vec<Vec<String>>)| {
        let counts = opening == Some((span, order));
        let is_common = !counts && texts.iter().all(|text| *text == texts[0]);
        let lines = if is_common { texts.swap_remove(0) } else { choose(&counter, counts, texts) };
        Edit { span, text: Text::Lines(lines), order }
    };
    places.into_iter().map(edit).collect()
}

fn choose(counter: &str, counts: bool, texts: Vec<Vec<String>>) -> Vec<String> {
    let mut lines = Vec::new();
    for (pass, own) in texts.into_iter().enumerate() {
        lines.push(match (counts, pass) {
            (true, 0) => format!("#ifndef {counter}"),
            (true, _) => format!("#elif {counter} == {pass}"),
            (false, 0) => format!("#if {counter} == 1"),
            (false, _) => format!("#elif {counter} == {}", pass + 1),
        });
        if counts {
            lines.extend([format!("#undef {counter}"), format!("#define {counter} {}", pass + 1)]);
        }
        lines.extend(own);
    }
    lines
        .extend(["#else", "#error \"rex did not see this inclusion\"", "#endif"].map(String::from));
    lines
}
