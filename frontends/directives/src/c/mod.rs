//! `#pragma omp`, in C and C++.

mod lexer;
mod names;

lalrpop_util::lalrpop_mod!(
    #[allow(clippy::all)]
    grammar,
    "/c/grammar.rs"
);

pub use grammar::EntryParser;
pub use lexer::tokens;
