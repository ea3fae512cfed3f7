//! Fortran's variables that host code finds by their addresses, since no statement can name them
//! where it stands.
//!
//! A *locator* is a generated host procedure that stands where the variable can be named, and tells
//! its address and bounds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::SymbolId;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Whereabouts {
    /// The variables that the file's regions need for the procedures that they call.
    pub located: Vec<Located>,
    /// Those that the file's modules provide.
    pub locators: Vec<Locator>,
    /// What is declared for the device of the common blocks that its constructs use. It is mapped for
    /// the life of the program.
    pub lasting: BTreeSet<CommonPart>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Located {
    pub symbol: SymbolId,
    pub home: Home,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Home {
    /// The binding label of its locator, and the file that must provide that, if it is another.
    Module { label: String, file: Option<PathBuf> },
    /// The file has a locator of its own for that.
    Common(CommonPart),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Locator {
    pub label: String,
    pub symbol: SymbolId,
    /// An index into [`crate::Unit::global_scopes`].
    pub scope: usize,
}

/// Some bytes of a common block.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommonPart {
    pub block: CommonBlock,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CommonBlock {
    /// Empty for blank common.
    pub name: String,
    /// If it has `bind(c)`: its binding label.
    pub label: Option<String>,
    pub bytes: u64,
}
