//! The symbols of variables.

use rex_ir::{Attributes, Intent, Storage, Symbol, SymbolId, Type};

use super::Tables;
use crate::ast::{DeclId, DeclKind, Shape};
use crate::device::Outcome;
use crate::device::queries::Tree;

impl Tables {
    pub fn symbol(&mut self, tree: &Tree, decl: DeclId) -> SymbolId {
        if let Some(&known) = self.symbols.get(&decl) {
            return known;
        }
        let (ast, variable) = (tree.ast, &tree.ast[decl]);
        let declared = &ast[ast.referent(variable.ty)];
        let storage = match variable.kind {
            DeclKind::Parameter => Storage::Argument(Intent::Value),
            // Like a static variable, a member may have been mapped by other code.
            kind if variable.is_static || kind == DeclKind::Field => Storage::Static,
            _ => Storage::Automatic,
        };
        let distinct = variable.kind.is_variable() && variable.ty == ast.referent(variable.ty);
        let may_be_alone = match declared.shape {
            Shape::Pointer(_) => declared.is_restrict,
            _ => distinct,
        };
        let is_constant = |ty| ast[ast.element(ty)].is_const && !ast.has_mutable(ty);
        let attributes = Attributes {
            points_to_constant: matches!(declared.shape, Shape::Pointer(it) if is_constant(it)),
            read_only: declared.is_const && !ast.has_mutable(ast.referent(variable.ty)),
            unaliased: may_be_alone
                && self.addresses.has_one_name(tree, decl, declared.is_restrict),
            restrict: declared.is_restrict,
            distinct,
            addressed: matches!(declared.shape, Shape::Pointer(_))
                && (!distinct || self.addresses.gives_address(tree, decl)),
            volatile: declared.is_volatile,
            thread_private: variable.thread_local || tree.targets.thread_private.contains(&decl),
            ..Attributes::default()
        };
        let ty = self.variable_type(tree, decl);
        let plain = Symbol::local(tree.host_spelling(decl), ty, tree.decl_span(decl));
        let id = self.unit.add_symbol(Symbol { storage, attributes, ..plain });
        self.symbols.insert(decl, id);
        // GCC makes no private copy of a static data member.
        if variable.kind == DeclKind::Variable && ast.is_member(decl) && !attributes.read_only {
            self.unit.unlisted.insert(id);
            self.unit.changed_in_place.insert(id);
        }
        id
    }

    pub fn this_symbol(&mut self, tree: &Tree, at: usize) -> Outcome<SymbolId> {
        let (method, class) = tree.method_at(at)?;
        if let Some(&known) = self.symbols.get(&method) {
            return Ok(known);
        }
        let ty = Type::Pointer(Box::new(self.ty(tree, tree.ast[class].ty)));
        let symbol = self.unit.add_symbol(Symbol::local("this", ty, tree.decl_span(method)));
        self.symbols.insert(method, symbol);
        Ok(symbol)
    }

    /// The backend includes complex arithmetic when a symbol has such a type.
    pub fn need_complex(&mut self, span: rex_ir::Span) {
        if !self.unit.symbols.iter().any(|symbol| matches!(symbol.ty, Type::Complex { .. })) {
            self.unit.add_symbol(Symbol::local("I", Type::Complex { bytes: 4 }, span));
        }
    }
}
