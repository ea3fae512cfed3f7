//! What is known of the region, function or declaration that is being built.

use std::collections::{BTreeSet, HashMap};

use rex_ir::directives::Leaf;
use rex_ir::{Alias, Declaration, Macro, SymbolId};

use crate::ast::{Decl, DeclId, NodeId, Tokens};

/// What the code that is being built will be part of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Owner {
    #[default]
    Region,
    Procedure,
    /// A [`Declaration`], which is all text.
    Declaration,
}

#[derive(Default)]
pub struct Scope {
    pub owner: Owner,
    pub tokens: Tokens,
    pub macros: Vec<Macro>,
    pub declarations: Vec<Declaration>,
    /// The variables that its text refers to by symbol.
    pub bound: HashMap<DeclId, SymbolId>,
    /// The variables that its clauses make copies of.
    pub listed: Vec<DeclId>,
    /// The members of `this` that it names.
    pub members: Vec<DeclId>,
    /// The tables that it has copies of, and that a pointer of the host may lead into.
    pub tables: Vec<DeclId>,
    /// `this`, if it uses the object as a whole.
    pub object: Option<SymbolId>,
    /// It is a `target` region of the host.
    pub is_kernel: bool,
    pub aliases: Vec<Alias>,
    /// The template parameters that stand for types that a kernel cannot name, such as a lambda's.
    pub host_types: Vec<String>,
    /// The captures of the host's lambdas that refer to a scalar or to `*this`.
    pub shared: BTreeSet<SymbolId>,
    /// Inside the text of a lambda of the host: the member for each variable that it captures.
    pub captures: Option<HashMap<DeclId, SymbolId>>,
    /// The leaves of the constructs that are open.
    pub constructs: Vec<Leaf>,
    /// The function whose text is being scanned, or its instantiation.
    pub function: Option<NodeId>,
    /// Declarations of storage for compound literals, where the current statements can have them.
    pub literals: Option<Vec<String>>,
}

impl Scope {
    pub fn new(owner: Owner, tokens: Tokens) -> Self {
        Self { owner, tokens, ..Self::default() }
    }

    pub fn holds(&self, decl: &Decl) -> bool {
        decl.at.is_some_and(|at| self.tokens.contains(&at))
    }
}
