//! `!$omp`, in free and fixed form.

mod lexer;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/fortran/grammar.rs"
);

pub use grammar::EntryParser;
pub use lexer::{tokens, without_blanks};
