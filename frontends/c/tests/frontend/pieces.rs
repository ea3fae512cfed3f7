use rex_ir::{Meaning, Piece, Pieces};

use crate::support::{c, cxx, region};

/// Tokens are in `«»`, and each part is in angle brackets after its initial.
fn outline(pieces: &Pieces) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Added(text) => text.clone(),
        Piece::Tokens(_, text) => format!("«{text}»"),
        Piece::Part(meaning, inner) => {
            format!("{}<{}>", &format!("{meaning:?}")[..1], outline(inner))
        }
    };
    pieces.iter().map(piece).collect()
}

#[test]
fn an_access_has_its_name_and_subscripts() {
    let outcome = c(&region("", "int a[4][4], int i", "a[i][a[0][1]] = 2;"));
    assert_eq!(
        outline(&outcome.fragments()[0].text),
        "A<N<«a»>S<«[»N<«i»>«]»>S<«[»A<N<«a»>S<«[0]»>S<«[1]»>>«]»>> «= 2;»"
    );
}

#[test]
fn tokens_keep_their_origin_inside_a_replacement() {
    let outcome = c(&region("double sqrt(double);", "", "_Bool b = 0; b++; sqrt(1.f);"));
    assert_eq!(
        outline(&outcome.fragments()[0].text),
        "R<bool> «b = 0;» R<rex::step_after(«b», 1)>«; sqrt(»(double)«1.f);»"
    );
}

#[test]
fn a_run_counts_all_the_tokens_of_a_macro() {
    let outcome = c(&region("#define TWO (1 + 1)", "", "int x = TWO;"));
    let [Piece::Tokens(run, text)] = Vec::from_iter(outcome.fragments()[0].text.iter())[..] else {
        panic!("more than one run");
    };
    assert_eq!((&**text, run.tokens.len(), run.instance), ("int x = TWO;", 9, None));
}

#[test]
fn only_a_region_of_a_template_has_an_instance() {
    let body = region("template <class T>", "T x", "x = g(x);");
    let outcome =
        cxx(&format!("template <class T> T g(T x) {{ return x; }}\n{body}void h() {{ f(1); }}"));
    let instances = |text: &Pieces| -> Vec<bool> {
        let run = |piece: &Piece| match piece {
            Piece::Tokens(run, _) | Piece::Part(Meaning::Replacement(run), _) => {
                Some(run.instance.is_some())
            }
            _ => None,
        };
        text.iter().filter_map(run).collect()
    };
    assert_eq!(instances(&outcome.fragments()[0].text), [true, true]);
    assert_eq!(instances(&outcome.unit().declarations[0].text), [false, false]);
}
