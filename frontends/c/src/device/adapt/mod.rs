//! The user's text as device code.
//!
//! [`Adapter`] walks the nodes of some text. The rules that it applies are functions, in [`c`] for
//! what C++ lacks or reads otherwise, and in [`cxx`] for what a kernel cannot do as a method or
//! template can.

pub mod accesses;
pub mod c;
pub mod calls;
mod casts;
mod constants;
pub mod cxx;
mod draft;
pub mod globals;
pub mod items;
mod large_locals;
mod library_calls;
mod mentions;
mod procedures;
mod respelling;
mod scan;
mod variables;
pub mod variants;

use rex_ir::Stmt;

use crate::ast::{DeclId, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::model::Modeller;
use crate::device::queries::Tree;
use crate::device::queries::declarations::Item;
use crate::device::reachability::{CheckItem, Reach, Reached};
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;
use crate::sites::Site;

pub use draft::Draft;

/// Builds what text holds or calls, and lowering must see as statements.
pub trait Nested {
    fn function_body(&self, adapter: &mut Adapter, body: NodeId) -> Outcome<Vec<Stmt>>;

    /// Edits a directive and its statement, in code that stays text.
    fn outline(
        &self,
        adapter: &mut Adapter,
        site: &Site,
        probe: NodeId,
        draft: &mut Draft,
    ) -> Outcome<()>;
}

/// Adapts the text of one scope.
pub struct Adapter<'a> {
    pub tree: &'a Tree<'a>,
    pub tables: &'a mut Tables,
    pub reached: &'a mut Reached,
    pub scope: &'a mut Scope,
    pub nested: &'a dyn Nested,
    /// How many scopes are open.
    pub depth: usize,
}

impl Adapter<'_> {
    /// Runs `build` in another scope, and gives that back.
    pub fn within<T>(
        &mut self,
        mut scope: Scope,
        build: impl FnOnce(&mut Adapter) -> T,
    ) -> (T, Scope) {
        // A declaration's text serves all instantiations.
        let instance = self.tree.instance.filter(|_| scope.owner != Owner::Declaration);
        let (tree, depth) = (&Tree { instance, ..*self.tree }, self.depth + 1);
        (build(&mut Adapter { tree, scope: &mut scope, depth, ..self.reborrow() }), scope)
    }

    /// Runs `build` in an instantiation. Without one, it stays in the current one.
    pub fn in_instance<T>(
        &mut self,
        instance: Option<NodeId>,
        build: impl FnOnce(&mut Adapter) -> T,
    ) -> T {
        let tree = &Tree { instance: instance.or(self.tree.instance), ..*self.tree };
        build(&mut Adapter { tree, ..self.reborrow() })
    }

    pub fn with_tree<'t>(&'t mut self, tree: &'t Tree<'t>) -> Adapter<'t> {
        Adapter { tree, ..self.reborrow() }
    }

    fn reborrow(&mut self) -> Adapter<'_> {
        Adapter { tables: self.tables, reached: self.reached, scope: self.scope, ..*self }
    }

    pub fn reach(&mut self) -> Reach<'_, impl CheckItem> {
        let (tree, nested, depth, tables) = (self.tree, self.nested, self.depth, &mut *self.tables);
        let check_item = move |reached: &mut Reached, item: &Item| {
            let scope = &mut Scope::default();
            items::item_text(&mut Adapter { tree, tables, reached, scope, nested, depth }, item)
                .map(drop)
        };
        Reach { tree, scope: self.scope, reached: self.reached, check_item }
    }

    /// Makes the model of text that has been adapted.
    pub fn modeller(&mut self) -> Modeller<'_> {
        Modeller::new(self.tree, self.tables, self.scope)
    }

    /// Runs `build` in the instantiation that holds a lambda, if one does.
    pub fn at_lambda<T>(
        &mut self,
        closure: DeclId,
        build: impl FnOnce(&mut Adapter, Option<&Site>) -> T,
    ) -> T {
        let home = self.tree.home_of(closure);
        self.in_instance(home.map(|home| home.0), |this| build(this, home.map(|home| home.1)))
    }

    /// Notes code that asks about its team, unless it is a region's own text.
    pub fn note_team_use(&mut self, at: usize) {
        let ast = self.tree.ast;
        if !self.scope.is_kernel
            || self.tree.path_to(at).iter().any(|&it| {
                ast[it].kind == NodeKind::Lambda && ast[it].tokens.start >= self.scope.tokens.start
            })
            || self.scope.captures.is_some()
        {
            self.reached.text_teams.dependence.get_or_insert(self.tree.text.span(&(at..at + 1)));
        }
    }
}
