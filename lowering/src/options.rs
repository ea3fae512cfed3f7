//! What the user can choose about a translation.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    /// Without it, no shortcut is taken, whatever can be proved.
    pub optimize: bool,
    pub openmp: OpenMp,
    /// A floating-point sum that the program does not share out keeps the order of its terms.
    pub keeps_order: bool,
    /// As if each file had `requires unified_shared_memory`.
    pub shares_memory: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { optimize: true, openmp: OpenMp::Current, keeps_order: false, shares_memory: false }
    }
}

/// Whose implicit rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum OpenMp {
    /// A scalar that is in no clause is mapped `tofrom`.
    V4_0,
    /// Those of 4.5 and later.
    #[default]
    Current,
}

impl OpenMp {
    /// The versions that have device constructs, from the oldest, with the rules of each.
    pub const VERSIONS: [(&str, Self); 6] = [
        ("4.0", Self::V4_0),
        ("4.5", Self::Current),
        ("5.0", Self::Current),
        ("5.1", Self::Current),
        ("5.2", Self::Current),
        ("6.0", Self::Current),
    ];
}
