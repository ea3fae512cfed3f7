//! The functions that lowering has as [`Procedure`]s.

use rex_ir::directives::{ClauseKind, Leaf};
use rex_ir::{Code, Diagnostic, Form, Fragment, Linkage, Procedure, ProcedureId};

use super::c::vla_subscripts;
use super::{Adapter, Draft};
use crate::ast::{DeclId, DeclKind, NodeId, Shape};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::sites::Site;

/// How long a chain of calls may be.
const MAX_CALL_DEPTH: usize = 500;

/// What the backend decides for itself.
const SPECIFIERS: &[&str] = &["static", "extern", "inline", "__inline", "__inline__"];

pub fn procedure(adapter: &mut Adapter, decl: DeclId, at: usize) -> Outcome<ProcedureId> {
    let tree = adapter.tree;
    check_gang_call(adapter, decl, at)?;
    if let Some(&known) = adapter.tables.procedures.get(&decl) {
        return Ok(known);
    }
    let (ast, function) = (tree.ast, &tree.ast[decl]);
    let declaration = function.definition.or(function.nodes.last().copied());
    let Some(node) = declaration.filter(|_| function.definition.is_some() || function.external)
    else {
        let message = format!("`{}` is never defined", function.name);
        return Err(Diagnostic::error(Code::Undeclared, tree.text.span(&(at..at + 1)), message)
            .help("define it in this file, or remove `static`"));
    };
    check_callable(adapter, decl, at)?;
    let linkage = match function.definition {
        None => Linkage::Imported,
        Some(_) if tree.is_root(decl) => Linkage::Exported,
        Some(_) => Linkage::Internal,
    };
    let id = adapter.tables.unit.add_procedure(Procedure {
        name: tree.device_word(&function.name),
        parent: None,
        span: tree.decl_span(decl),
        linkage,
        mangled: tree.is_mangled(decl),
        heading: None,
        declared_in_text: false,
        arguments: Vec::new(),
        result: None,
        elemental: false,
        body: Vec::new(),
        macros: Vec::new(),
        form: Form::Plain,
    });
    adapter.tables.procedures.insert(decl, id);
    if linkage == Linkage::Imported {
        adapter.note_team_use(at);
    }
    let scope = Scope::new(Owner::Procedure, ast[node].tokens.clone());
    let (outcome, scope) = adapter.within(scope, |this| fill_procedure(this, id, node));
    adapter.tables.unit.procedures[id.index()].macros = scope.macros;
    outcome.map(|()| id).inspect_err(|_| _ = adapter.tables.procedures.remove(&decl))
}

/// Every gang has to call a gang routine. Lowering sees to that only if it has the routine's loops.
fn check_gang_call(adapter: &Adapter, decl: DeclId, at: usize) -> Outcome<()> {
    let tree = adapter.tree;
    let has = |site: &Site, kind| site.directive.clause(kind).is_some();
    let is_unseen = tree.ast[decl].definition.is_none()
        && tree.routine_of(decl).is_some_and(|it| has(it, ClauseKind::Gang));
    let shares_out = |site: &Site| {
        site.directive.has_leaf(Leaf::AccLoop)
            && !has(site, ClauseKind::Seq)
            && tree.extent(site).contains(&at)
    };
    if is_unseen && tree.sites.iter().any(shares_out) {
        let message = "rex cannot translate a call of another file's `routine gang` in this loop";
        return Err(tree.unsupported(at, message).help("give the loop `seq`"));
    }
    Ok(())
}

pub fn check_callable(adapter: &Adapter, decl: DeclId, at: usize) -> Outcome<()> {
    let tree = adapter.tree;
    let (function, span) = (&tree.ast[decl], tree.text.span(&(at..at + 1)));
    if adapter.depth > MAX_CALL_DEPTH {
        return Err(Diagnostic::error(Code::Limit, span, "this chain of calls is too long")
            .help("merge some of its functions"));
    }
    let message = if tree.targets.host_only.contains(&decl) {
        "is `device_type(host)`, so device code cannot call it"
    } else if matches!(tree.ast[function.ty].shape, Shape::Function { variadic: true, .. }) {
        "takes a variable number of arguments, which device code cannot pass"
    } else {
        return Ok(());
    };
    Err(tree
        .unsupported(at, format!("`{}` {message}", function.name))
        .help("call it on the host, or give the device a function of its own"))
}

fn fill_procedure(adapter: &mut Adapter, id: ProcedureId, node: NodeId) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    tree.check_parsed(&ast[node].tokens)?;
    adapter.tables.unit.procedures[id.index()].heading = Some(heading(adapter, node, None)?.text);
    if let Some(name) =
        ast[node].decl.filter(|&it| tree.may_get_team_form(it)).map(|it| tree.team_form_name(it))
        && let Ok(heading) = heading(adapter, node, Some(&name))
    {
        let form = Form::Offered { name, heading: heading.text };
        adapter.tables.unit.procedures[id.index()].form = form;
    }
    for &child in &ast[node].children {
        if let (Some(DeclKind::Parameter), Some(parameter)) = (ast.declares(child), ast[child].decl)
        {
            let symbol = adapter.device_symbol(parameter, ast[child].tokens.start)?;
            adapter.tables.unit.procedures[id.index()].arguments.push(symbol);
        }
    }
    if let Some(body) = ast.body(node) {
        adapter.tables.unit.procedures[id.index()].body =
            adapter.nested.function_body(adapter, body)?;
    }
    Ok(())
}

/// With a `name`, that stands for the function's own.
fn heading(adapter: &mut Adapter, node: NodeId, name: Option<&str>) -> Outcome<Fragment> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let mut draft = Draft::new(tree.heading_tokens(node));
    let tokens = draft.tokens.clone();
    let is_old_style = tree.is(tokens.end.saturating_sub(1), ";");
    if is_old_style {
        let message = "rex cannot translate a function in the style of K&R";
        return Err(tree.unsupported(tokens.start, message).help("give it a prototype"));
    }
    if let Some((name, at)) = name.zip(tree.name_in_heading(node)) {
        draft.edits.replace(at..at + 1, name);
    }
    for at in tokens.clone() {
        let is_linkage = at > 0 && tree.is(at - 1, "extern") && tree.is(at, "\"C\"");
        if is_linkage || SPECIFIERS.iter().any(|word| tree.is(at, word)) {
            draft.edits.replace(at..at + 1, "");
        }
    }
    for &child in ast[node].children.iter().filter(|&&child| Some(child) != ast.body(node)) {
        match ast[child].decl.filter(|_| ast.declares(child) == Some(DeclKind::Parameter)) {
            // In C++, not even the first dimension may be a variable.
            Some(parameter)
                if !tree.cxx
                    && tree.is(ast[child].tokens.end.saturating_sub(1), "]")
                    && !is_plain_array(tree, child) =>
            {
                vla_subscripts::flatten_declaration(adapter, child, parameter, &mut draft)?;
            }
            _ => adapter.scan(child, &mut draft)?,
        }
    }
    if let Some(result) = ast[node].decl.and_then(|it| ast.result(it)) {
        adapter.reach().need_type(result, tokens.start)?;
    }
    adapter.finish(draft)
}

/// Whether a parameter's brackets hold nothing but constants.
fn is_plain_array(tree: &Tree, parameter: NodeId) -> bool {
    let ast = tree.ast;
    let qualified = |at| {
        tree.is(at, "[")
            && ["static", "restrict", "const", "__restrict", "__restrict__", "*"]
                .iter()
                .any(|it| tree.is(at + 1, it))
    };
    ast.operands(parameter).all(|size| ast[size].value.is_some())
        && !ast[parameter].tokens.clone().any(qualified)
}
