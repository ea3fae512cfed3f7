//! The user's own text.

use rex_ir::{Fragment, Indirect, Meaning, Piece, Pieces};

use crate::writer::traced;

pub(super) fn fragment(fragment: &Fragment) -> String {
    spell(&fragment.text, &fragment.indirect)
}

/// Text that is no part of a fragment, and so has no read-only loads.
pub(super) fn plain(text: &Pieces) -> String {
    spell(text, &[])
}

fn spell(text: &Pieces, indirect: &[Indirect]) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Added(text) => text.clone(),
        Piece::Tokens(run, text) => traced(run, true, text),
        Piece::Part(Meaning::Replacement(run), inner) => {
            traced(run, false, &spell(inner, indirect))
        }
        Piece::Part(Meaning::Access { load: Some(load) }, inner)
            if indirect.get(*load).is_some_and(|it| it.read_only) =>
        {
            format!("rex::ldg({})", spell(inner, indirect))
        }
        Piece::Part(_, inner) => spell(inner, indirect),
    };
    text.iter().map(piece).collect()
}
