//! The user's own text.

use rex_ir::{Fragment, Indirect, Meaning, Piece, Pieces, SymbolId};

use crate::cuda::Printer;
use crate::writer::traced;

impl Printer<'_> {
    pub fn fragment(&self, fragment: &Fragment) -> String {
        spell(&fragment.text, &fragment.indirect, &|array, text| self.through_bins(array, text))
    }
}

/// Text that is no part of a fragment, and so has no read-only loads.
pub fn plain(text: &Pieces) -> String {
    spell(text, &[], &|_, text| text)
}

fn spell(
    text: &Pieces,
    indirect: &[Indirect],
    element: &dyn Fn(Option<SymbolId>, String) -> String,
) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Added(text) => text.clone(),
        Piece::Tokens(run, text) => traced(run, true, text),
        Piece::Part(Meaning::Replacement(run), inner) => {
            traced(run, false, &spell(inner, indirect, element))
        }
        Piece::Part(Meaning::Access { load: Some(load) }, inner)
            if indirect.get(*load).is_some_and(|it| it.read_only) =>
        {
            format!("rex::ldg({})", spell(inner, indirect, element))
        }
        Piece::Part(Meaning::Access { .. }, inner) => {
            element(inner.array(), spell(inner, indirect, element))
        }
        Piece::Part(_, inner) => spell(inner, indirect, element),
    };
    text.iter().map(piece).collect()
}
