//! Makes variables available to the code that is being built.

use rex_ir::{Alias, AliasOf, Declaration, Diagnostic, Pieces, Symbol, SymbolId};

use super::{Adapter, constants, globals};
use crate::ast::{DeclId, DeclKind, Shape};
use crate::device::Outcome;
use crate::device::scope::Owner;

impl Adapter<'_> {
    /// A symbol that device code declares or binds, and so needs a spelling.
    pub fn device_symbol(&mut self, decl: DeclId, at: usize) -> Outcome<SymbolId> {
        let id = self.tables.symbol(self.tree, decl);
        self.tree.check_nameable(decl, &self.tables.unit[id].name, at)?;
        if self.tables.unit[id].spelling.is_none() {
            let spelling = self.reach().variable_spelling(decl, at)?;
            self.tables.unit.symbols[id.index()].spelling = Some(spelling);
        }
        Ok(id)
    }

    /// Makes a variable available to the code that is being built. `None` if it needs no symbol.
    pub fn use_variable(&mut self, decl: DeclId, at: usize) -> Outcome<Option<SymbolId>> {
        let tree = self.tree;
        let variable = &tree.ast[decl];
        if variable.at.is_none() && variable.nodes.is_empty() {
            return Err(tree
                .unsupported(at, format!("device code cannot use `{}`", variable.name))
                .help("copy its value to a variable before the region"));
        }
        if variable.name.is_empty() && !self.scope.holds(variable) && variable.kind.is_variable() {
            let error = tree.unsupported(at, "device code cannot use the host's anonymous union");
            return Err(error.help("give the union's variable a name"));
        }
        // An instantiation has its parameters where its template was first declared.
        let is_own = variable.kind == DeclKind::Parameter && self.scope.owner == Owner::Declaration;
        if (is_own || self.scope.holds(variable)) && !(variable.external && variable.is_static) {
            return match self.scope.owner {
                Owner::Declaration => Ok(None),
                _ => self.device_symbol(decl, at).map(Some),
            };
        }
        if variable.thread_local || tree.targets.thread_private.contains(&decl) {
            let message = format!("device code cannot use the thread-local `{}`", variable.name);
            return Err(tree.unsupported(at, message).help("copy it to a local variable first"));
        }
        let in_region = self.scope.owner == Owner::Region;
        if let Shape::Record(list) = tree.ast[tree.ast.referent(variable.ty)].shape
            && tree.ast[list].name == "initializer_list"
        {
            return Err(tree.system_type(list, at));
        }
        if tree.is_constant(decl) && !self.scope.listed.contains(&decl) {
            return constants::use_constant(self, decl, at).map(|()| None);
        }
        if variable.kind == DeclKind::Field && !in_region {
            return Ok(None);
        }
        let is_table = tree.is_table(decl) && !self.scope.listed.contains(&decl);
        let has_identity = is_table && constants::needs_identity(tree, self.tables, decl);
        if is_table && !has_identity && constants::can_repeat(self, decl) {
            return self.reach().need(decl, at).map(|()| None);
        }
        if self.scope.owner == Owner::Declaration && !variable.is_static {
            return Err(self.out_of_reach(decl, at));
        }
        if has_identity || tree.target(decl).is_some() || (!in_region && variable.is_static) {
            globals::global(self, decl, at)?;
        }
        if variable.kind == DeclKind::Field && !self.scope.members.contains(&decl) {
            self.scope.members.push(decl);
        }
        self.tables.drop_register(tree, decl);
        self.device_symbol(decl, at).map(Some)
    }

    fn out_of_reach(&self, decl: DeclId, at: usize) -> Diagnostic {
        let name = &self.tree.ast[decl].name;
        let message =
            format!("rex cannot use the variable `{name}` from a template, method or type");
        self.tree.unsupported(at, message).help("pass it as an argument, or make it a constant")
    }

    /// The symbol for something of the host's. `make` gives it, the first time.
    pub fn alias(
        &mut self,
        of: AliasOf,
        make: impl FnOnce(&mut Adapter) -> Outcome<Symbol>,
    ) -> Outcome<SymbolId> {
        if let Some(known) = self.scope.aliases.iter().find(|it| it.of == of) {
            return Ok(known.symbol);
        }
        let mut symbol = make(self)?;
        // The region may also name what it stands for.
        (symbol.attributes.distinct, symbol.attributes.unaliased) = (false, false);
        let symbol = self.tables.unit.add_symbol(symbol);
        self.scope.aliases.push(Alias { symbol, of });
        Ok(symbol)
    }

    pub fn declare_in_region(&mut self, text: impl Into<Pieces>, decl: DeclId) {
        let text = text.into();
        if !self.scope.declarations.iter().any(|known| known.text == text) {
            let span = self.tree.decl_span(decl);
            self.scope.declarations.push(Declaration { text, span, macros: Vec::new() });
        }
    }
}
