//! Variables of a region that stand for something which only the host can name: the elements of a
//! parameter pack, and the size of a container.

use rex_ir::{Access, Alias, AliasOf, Symbol, SymbolId, Use, identifier};

use crate::ast::{DeclId, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses;
use crate::device::{Builder, Outcome};

/// How many methods may hand on a container's size.
const MAX_ACCESSORS: usize = 4;

impl Builder<'_> {
    /// The symbol for something of the host's. `make` gives it, the first time.
    pub fn alias(
        &mut self,
        of: AliasOf,
        make: impl FnOnce(&mut Self) -> Outcome<Symbol>,
    ) -> Outcome<SymbolId> {
        if let Some(known) = self.scope.aliases.iter().find(|it| it.of == of) {
            return Ok(known.symbol);
        }
        let mut symbol = make(self)?;
        // The region may also name what it stands for.
        (symbol.attributes.distinct, symbol.attributes.unaliased) = (false, false);
        let symbol = self.unit.add_symbol(symbol);
        self.scope.aliases.push(Alias { symbol, of });
        Ok(symbol)
    }

    /// Whether a call gives the size of a container of the library, itself or through a method that
    /// only returns that.
    fn gives_size(&self, call: NodeId, depth: usize) -> bool {
        let ast = self.ast;
        let is_query = |&it: &DeclId| {
            ast[it].is_const_method && !ast[it].is_virtual && ast.parameters(it).is_empty()
        };
        let method = ast[call]
            .decl
            .filter(|_| ast[call].kind == NodeKind::Call && ast.shape(call).is_integer());
        let Some((method, class)) =
            method.filter(is_query).and_then(|it| Some((it, ast[it].parent?)))
        else {
            return false;
        };
        if ast[class].at.is_none() {
            return ["size", "empty", "length"].contains(&&*ast[method].name)
                && !self.is_library_class(class)
                && !self.is_library_constant(class);
        }
        let only = |node: NodeId| {
            ast[node].children.first().copied().filter(|_| ast[node].children.len() == 1)
        };
        let statement = ast[method].definition.and_then(|it| only(ast.body(it)?));
        let value = statement.filter(|&it| ast[it].kind == NodeKind::Return).and_then(only);
        value.map(|it| ast.bare(it)).is_some_and(|it| {
            depth > 0 && self.gives_size(it, depth - 1) && self.has_fixed_object(it)
        })
    }

    /// Whether a method is called on a variable from outside the region, on `this`, or on a member
    /// of those, with no pointer on the way that the region could move.
    fn has_fixed_object(&self, call: NodeId) -> bool {
        let ast = self.ast;
        let object_of = |&node: &NodeId| {
            let object = ast.operands(node).next().filter(|_| ast[node].kind == NodeKind::Member);
            object.map(|it| ast.bare(it)).filter(|&it| ast[it].kind != NodeKind::This)
        };
        let is_fixed = |node: NodeId| {
            matches!(ast[node].kind, NodeKind::Name | NodeKind::Member)
                && matches!(ast.shape(node), Shape::Record(_))
                && uses::named(ast, node).is_none_or(|it| !self.scope.holds(&ast[it]))
        };
        let method = ast.operands(call).next().map(|it| ast.bare(it));
        std::iter::successors(method, object_of).skip(1).all(is_fixed)
    }

    /// Device code cannot change a container of the library, so the host can tell it the size.
    /// Says whether `call` asks for that.
    pub fn pass_size(&mut self, call: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, tokens) = (self.ast, self.ast[call].tokens.clone());
        let is_own = self.scope.is_kernel && self.scope.captures.is_none();
        if !(is_own && self.gives_size(call, MAX_ACCESSORS) && self.has_fixed_object(call)) {
            return Ok(false);
        }
        let (text, span) = (self.text.host(&tokens), self.span(call));
        let name = format!("rex_host_{}", identifier(&text));
        let symbol = self.alias(AliasOf::Value(text), |this| {
            let mut symbol = Symbol::local(&name, this.ty(ast[call].ty), span);
            symbol.spelling = Some(this.spelling(ast[call].ty, tokens.start)?);
            symbol.attributes.read_only = true;
            Ok(symbol)
        })?;
        draft.summary.uses.push(Use { symbol, access: Access::Read, pointee: Access::None, span });
        draft.edits.replace(tokens, name);
        Ok(true)
    }
}
