//! Functions that stay text, in their class, template or namespace.
//!
//! Lowering hears of one only if it must: then the function has a [`Procedure`] that sums it up.

use rex_ir::{Access, Fragment, Linkage, Procedure, Stmt, StmtKind, Storage, Use};

use super::implied;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::{Adapter, Draft, procedures};
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;
use crate::library;

/// Puts a function in the device file, and says what it does.
pub fn need_function(adapter: &mut Adapter, decl: DeclId, at: usize) -> Outcome<Fragment> {
    if let Some(known) = adapter.reached.functions.get(&decl) {
        return Ok(known.clone());
    }
    procedures::check_callable(adapter, decl, at)?;
    adapter.reached.functions.insert(decl, Fragment::default());
    let outcome = need_new_function(adapter, decl, at);
    match &outcome {
        Ok(summary) => drop(adapter.reached.functions.insert(decl, summary.clone())),
        Err(_) => drop(adapter.reached.functions.remove(&decl)),
    }
    outcome
}

fn need_new_function(adapter: &mut Adapter, decl: DeclId, at: usize) -> Outcome<Fragment> {
    let tree = adapter.tree;
    let (ast, function) = (tree.ast, &tree.ast[decl]);
    let class = function.parent.filter(|&parent| ast[parent].kind.is_class());
    // Its text is part of the code that declares its class.
    let is_inner = class.is_some_and(|class| {
        tree.ast[class].is_closure || (ast.is_local(class) && adapter.scope.holds(&ast[class]))
    });
    if is_inner {
        return Ok(Fragment::default());
    }
    if let Some(class) = class {
        adapter.reach().need(class, at)?;
    }
    let mut draft = Draft::default();
    if let Some(class) = class.filter(|_| function.kind == DeclKind::SpecialMember) {
        implied::need_lifetime(adapter, ast[class].ty, at, &mut draft)?;
        if !tree.is_written(decl) {
            for inherited in inherited_constructors(tree, decl, class) {
                draft.absorb(&need_function(adapter, inherited, at)?);
            }
            return Ok(draft.summary);
        }
    }
    adapter.reached.on_device.extend(ast.patterns(decl));
    let linkage = match function.definition {
        Some(definition) => {
            draft.tokens = ast[definition].tokens.clone();
            let scope = Scope::new(Owner::Declaration, draft.tokens.clone());
            adapter.within(scope, |this| scan_function(this, definition, &mut draft)).0?;
            if tree.is_linkable(decl) && tree.is_root(decl) {
                Linkage::Exported
            } else {
                Linkage::Internal
            }
        }
        None if tree.is_defaulted(decl) => Linkage::Internal,
        None if tree.is_defined_elsewhere(decl) => {
            adapter.note_team_use(at);
            Linkage::Imported
        }
        None => {
            let message =
                format!("device code needs the definition of `{}` in this file", function.name);
            return Err(tree.unsupported(at, message).help("define it in a header"));
        }
    };
    adapter.reach().need_items(decl)?;
    Ok(summarize(tree, adapter.tables, decl, linkage, draft.summary))
}

/// The constructors of bases that one which the user did not write may stand for.
fn inherited_constructors(tree: &Tree, constructor: DeclId, class: DeclId) -> Vec<DeclId> {
    let ast = tree.ast;
    let is_it = |&it: &DeclId| {
        ast[it].kind == DeclKind::SpecialMember
            && !ast.parameters(constructor).is_empty()
            && ast.same_parameters(constructor, it)
    };
    let bases =
        ast[class].record.iter().flat_map(|it| &it.bases).filter_map(|base| ast.layout(base.0));
    bases.flat_map(|base| base.methods.iter().copied()).filter(is_it).collect()
}

fn summarize(
    tree: &Tree,
    tables: &mut Tables,
    decl: DeclId,
    linkage: Linkage,
    summary: Fragment,
) -> Fragment {
    if linkage == Linkage::Internal && summary.uses.is_empty() && summary.api_calls.is_empty() {
        return summary;
    }
    let span = tree.decl_span(decl);
    let id = tables.unit.add_procedure(Procedure {
        name: tree.link_name(decl),
        parent: None,
        span,
        linkage,
        mangled: true,
        heading: None,
        declared_in_text: true,
        arguments: Vec::new(),
        result: None,
        elemental: false,
        body: vec![Stmt::new(StmtKind::Text(summary), span)],
        macros: Vec::new(),
        form: rex_ir::Form::Plain,
    });
    Fragment { calls: vec![id], ..Fragment::default() }
}

pub fn scan_function(adapter: &mut Adapter, node: NodeId, draft: &mut Draft) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, &tree.ast[node].tokens);
    tree.check_parsed(tokens)?;
    tree.check_readable(tokens)?;
    if let Some(body) = ast.body(node).map(|body| &ast[body].tokens)
        && body.clone().any(|at| library::needs_team(&tree.text.tokens[at].text))
    {
        draft.edits.wrap(
            body.start..body.start + 1,
            "",
            " const rex::Team rex_team = rex::Team::caller();",
        );
    }
    let outer = adapter.scope.function.replace(node);
    let mut children =
        ast[node].children.iter().filter(|&&child| ast[child].kind != NodeKind::Other);
    let scanned = children.try_for_each(|&child| adapter.scan(child, draft));
    adapter.scope.function = outer;
    scanned
}

/// Makes a name in such a function find a variable's device copy.
pub fn name_global(adapter: &mut Adapter, id: NodeId, decl: DeclId, draft: &mut Draft) {
    let tree = adapter.tree;
    let (ast, symbol) = (tree.ast, adapter.tables.symbol(tree, decl));
    let Storage::Global(global) = adapter.tables.unit[symbol].storage else { return };
    let tokens = ast[id].tokens.clone();
    let first = adapter.reached.globals.entry(global).or_insert(tokens.start);
    *first = tokens.start.min(*first);
    let access = if ast[ast[decl].ty].is_const { Access::Read } else { Access::Escape };
    let pointee = if ast.holds_pointers(ast[decl].ty) { Access::Escape } else { Access::None };
    draft.summary.uses.push(Use { symbol, access, pointee, span: tree.span(id) });
    let name = &adapter.tables.unit[global].device_name;
    if adapter.tables.unit[global].link {
        draft.edits.replace(tokens, format!("(*rex_program::{name})"));
    } else if tokens.len() > 1 || *name != ast[decl].name || tree.is_contested(name, false) {
        draft.edits.replace(tokens, format!("rex_program::{name}"));
    }
}
