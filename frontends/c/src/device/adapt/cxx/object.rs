//! `this` in the regions of a member function.
//!
//! A region captures each data member that it names by itself. If it also needs the object as a
//! whole, that is mapped, and the members lie inside it.

use rex_ir::{Access, SymbolId, Use};

use crate::ast::{DeclId, DeclKind, NodeId, Tokens};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::device::queries::spelling::pointer_to;
use crate::device::scope::{Owner, Scope};

/// The device file's name for a captured `this`.
pub const THIS: &str = "this_";

/// In the text of a lambda of the host, the variable for its `*this`.
pub fn captured_object(tree: &Tree, scope: &Scope) -> Option<SymbolId> {
    let mut captures = scope.captures.iter().flatten();
    captures.find(|(decl, _)| tree.ast[**decl].kind.is_class()).map(|(_, &symbol)| symbol)
}

/// The innermost class around a token, if the text itself declares it.
fn inner_class(tree: &Tree, at: usize, draft: &Draft) -> Option<DeclId> {
    let ast = tree.ast;
    let path =
        tree.path_to(at).into_iter().filter(|&it| ast.declares(it) == Some(DeclKind::Record));
    let class = path.filter_map(|it| ast[it].decl).rfind(|&it| !ast[it].is_closure)?;
    ast[class].at.is_some_and(|at| draft.tokens.contains(&at)).then_some(class)
}

pub fn in_inner_class(tree: &Tree, at: usize, draft: &Draft) -> bool {
    inner_class(tree, at, draft).is_some()
}

/// Whether such a class has a field, by itself or from a base.
pub fn is_of_inner_class(tree: &Tree, field: DeclId, at: usize, draft: &Draft) -> bool {
    let classes = inner_class(tree, at, draft).map_or(Vec::new(), |it| tree.with_bases(it));
    tree.ast[field].parent.is_some_and(|it| classes.contains(&it))
}

/// A kernel has the host's variables as its own local ones, which no method of its classes reaches.
pub fn check_in_reach(tree: &Tree, scope: &Scope, id: NodeId, draft: &Draft) -> Outcome<()> {
    let (ast, at) = (tree.ast, tree.ast[id].tokens.start);
    let is_bound = |&it: &DeclId| {
        ast[it].is_static
            && ast[it].at.is_some_and(|at| !draft.tokens.contains(&at))
            && !(tree.is_constant(it) || tree.is_table(it) || tree.is_unevaluated(at))
    };
    let variable = uses::named(ast, id).filter(|_| tree.cxx && scope.owner == Owner::Region);
    match variable.filter(is_bound).filter(|_| in_inner_class(tree, at, draft)) {
        Some(it) => {
            let message = format!("a class that a region declares cannot use `{}`", ast[it].name);
            Err(tree.unsupported(at, message).help("declare the class at file scope"))
        }
        None => Ok(()),
    }
}

/// Notes that some tokens of a region use the object as a whole, and gives its address.
pub fn use_this(adapter: &mut Adapter, tokens: &Tokens, draft: &mut Draft) -> Outcome<String> {
    let tree = adapter.tree;
    let span = tree.text.span(tokens);
    if adapter.scope.captures.is_some() {
        let refusal = || tree.unsupported_lambda(tokens.start, "uses `this` in this way");
        let symbol = captured_object(tree, adapter.scope).ok_or_else(refusal)?;
        let access = if adapter.tables.unit[symbol].attributes.read_only {
            Access::Read
        } else {
            Access::Escape
        };
        draft.summary.uses.push(Use { symbol, access, pointee: Access::Escape, span });
        return Ok(format!("(&{})", adapter.tables.unit[symbol].name));
    }
    let (method, class) = tree.method_at(tokens.start)?;
    let symbol = adapter.tables.this_symbol(tree, tokens.start)?;
    let mut object = adapter.reach().spelling(tree.ast[class].ty, tokens.start)?;
    if tree.ast[method].is_const_method {
        object.before.insert_str(0, "const ");
    }
    adapter.tables.unit.symbols[symbol.index()].spelling = Some(pointer_to(object));
    adapter.scope.object = Some(symbol);
    draft.summary.uses.push(Use { symbol, access: Access::Read, pointee: Access::Escape, span });
    Ok(THIS.into())
}
