//! Questions about clang's tree and its tokens. None changes anything.

mod constants;
pub mod declarations;
mod directives;
mod errors;
mod functions;
mod host_names;
mod library;
mod names;
mod overloads;
mod places;
mod refusals;
pub mod spelling;
mod statements;
pub mod targets;
mod team_calls;
pub mod template_parameters;
mod types;
pub mod variables;

use rex_ir::{Language, Sources};

use crate::Options;
use crate::ast::{Ast, NodeId, TypeId};
use crate::device::Input;
use crate::preprocess::Table;
use crate::sites::{Site, Unread};
use crate::text::Text;
use crate::unevaluated::Operands;
use names::Namesakes;
use targets::Targets;
use team_calls::Starters;

/// A file as clang has parsed it.
#[derive(Clone, Copy)]
pub struct Tree<'a> {
    pub ast: &'a Ast,
    pub text: &'a Text<'a>,
    pub macros: &'a Table,
    pub sites: &'a [Site],
    pub templates: &'a [Site],
    pub unread: &'a [Unread],
    pub options: &'a Options,
    pub sources: &'a Sources,
    pub file: rex_ir::FileId,
    pub language: Language,
    pub cxx: bool,
    pub namesakes: &'a Namesakes<'a>,
    pub overloaded_types: &'a [TypeId],
    pub starters: &'a Starters,
    pub unevaluated: &'a Operands,
    pub targets: &'a Targets,
    /// The instantiation that is being built. It has the tokens of its template.
    pub instance: Option<NodeId>,
}

/// What is found once for a whole file, and lent to its [`Tree`].
pub struct Index<'a> {
    namesakes: Namesakes<'a>,
    overloaded_types: Vec<TypeId>,
    starters: Starters,
}

impl<'a> Index<'a> {
    pub fn new(Input { ast, text, .. }: Input<'a>) -> Self {
        Self {
            namesakes: Namesakes::new(ast, text),
            overloaded_types: overloads::overloaded_types(ast),
            starters: Starters::default(),
        }
    }
}

impl<'a> Tree<'a> {
    pub fn new(
        input: Input<'a>,
        index: &'a Index,
        targets: &'a Targets,
        file: rex_ir::FileId,
    ) -> Self {
        let Input { ast, text, macros, sites, templates, unread, unevaluated, options, sources } =
            input;
        let Index { namesakes, overloaded_types, starters } = index;
        Self {
            ast,
            text,
            macros,
            sites,
            templates,
            unread,
            options,
            sources,
            file,
            language: options.language,
            cxx: options.language == Language::Cxx,
            namesakes,
            overloaded_types,
            starters,
            unevaluated,
            targets,
            instance: None,
        }
    }

    pub fn is_unevaluated(&self, at: usize) -> bool {
        self.cxx && self.unevaluated.hold(at)
    }

    /// Whether there is a token `at`, and it is `word`.
    pub fn is(&self, at: usize, word: &str) -> bool {
        self.text.is(at, word)
    }
}
