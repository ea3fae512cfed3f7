//! Bounds on what one file may ask for, so that no input runs away with time or the stack.

/// Files included inside one another.
pub const INCLUDE_DEPTH: usize = 64;
/// Inclusions, counting each time that a file is included.
pub const INCLUDE_COUNT: usize = 10_000;
/// Included text, counted in the same way.
pub const INCLUDE_BYTES: usize = 64 << 20;
/// Macros being expanded inside one another.
pub const MACRO_DEPTH: usize = 200;
/// The replacement text of all macros.
pub const EXPANSION_BYTES: usize = 8 << 20;
/// Parentheses and prefix operators inside one another.
pub const EXPRESSION_NESTING: usize = 128;
/// The height of an expression's tree. A sum of `n` terms is `n` high.
pub const EXPRESSION_HEIGHT: usize = 1_000;
/// The branches of an `if` or `where` construct, each of which is lowered inside the one before.
pub const BRANCHES: usize = 1_000;
/// Scoping units and constructs inside one another.
pub const CONSTRUCT_DEPTH: usize = 100;
