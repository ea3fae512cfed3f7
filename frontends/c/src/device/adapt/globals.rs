//! Variables with a device copy.

use rex_ir::{
    Code, Declaration, Diagnostic, Expr, ExprKind, Global, GlobalScope, Linkage, Pieces, Span,
    Storage, Warning,
};

use super::{Adapter, Draft};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Tokens};
use crate::device::Outcome;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;
use crate::library;

/// The size from which comparing a variable at each launch is worth a warning.
const LARGE_BYTES: u64 = 256 << 10;

/// Gives a variable its device copy. `at` is where that is needed.
pub fn global(adapter: &mut Adapter, decl: DeclId, at: usize) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, variable) = (tree.ast, &tree.ast[decl]);
    let symbol = adapter.device_symbol(decl, at)?;
    if matches!(adapter.tables.unit[symbol].storage, Storage::Global(_)) {
        return Ok(());
    }
    if !variable.external && ast.is_local(decl) {
        let message = format!("rex can give `{}` a device copy only at file scope", variable.name);
        return Err(tree.unsupported(at, message).help(tree.move_to_file_scope()));
    }
    tree.check_nameable_at_end(decl, at)?;
    let link = tree.target(decl).map(|it| it.is_link);
    let is_implicit = link.is_none() && !ast[variable.ty].is_const;
    let name = rex_ir::identifier(
        tree.device_word(&adapter.tables.unit[symbol].name).trim_start_matches("::"),
    );
    let name = if library::is_cudas(&name) { name + "_" } else { name };
    let file = tree.sources.get(tree.file);
    let (linkage, device_name) = match (variable.external, tree.is_defined(decl)) {
        (true, true) => (Linkage::Exported, name),
        (true, false) => (Linkage::Imported, name),
        (false, _) => (Linkage::Internal, format!("{name}_{}", tree.file_tag())),
    };
    if adapter.tables.unit.global_scopes.is_empty() && linkage != Linkage::Imported {
        let end = Span::new(tree.file, file.text.len()..file.text.len());
        let scope = GlobalScope { at: end, needs_contains: false, is_program: false };
        adapter.tables.unit.global_scopes.push(scope);
    }
    let (link, scope) = (link.unwrap_or(false), (linkage != Linkage::Imported).then_some(0));
    let id = adapter.tables.unit.add_global(Global {
        symbol,
        device_name,
        linkage,
        link,
        initializer: None,
        starts_as_on_host: false,
        within: None,
        scope,
        named_by: None,
    });
    adapter.tables.unit.symbols[symbol.index()].storage = Storage::Global(id);
    if is_implicit {
        adapter.reached.implicit.insert(decl, id);
        warn_of_large_copy(tree, adapter.tables, decl, at);
    }
    if let Some((node, value)) = tree.initialized(decl).filter(|_| !link) {
        let is_fixed =
            ast[variable.ty].is_const && ast[ast.element(variable.ty)].shape.is_arithmetic();
        match is_fixed && tree.is_computed(value) {
            true => adapter.tables.unit.globals[id.index()].starts_as_on_host = true,
            false => {
                adapter.tables.unit.globals[id.index()].initializer =
                    Some(static_value(adapter, node, value)?)
            }
        }
    }
    Ok(())
}

/// The device has no static variable whose first value is computed. Where that value is always
/// the same, each call computes its own.
pub fn compute_static(tree: &Tree, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<()> {
    let (ast, tokens) = (tree.ast, &tree.ast[id].tokens);
    let Some(value) =
        tree.initializer(id).filter(|&it| ast[decl].is_static && tree.is_computed(it))
    else {
        return Ok(());
    };
    let is_fixed = |it: DeclId| ast[it].is_static && ast[ast[it].ty].is_const;
    let is_steady = |node: NodeId| match ast[node].decl {
        Some(it) if ast[it].kind.is_function() => tree.is_library(it),
        _ => uses::named(ast, node).is_none_or(|it| is_fixed(it) || tree.is_constant(it)),
    };
    let function = tree.function_at(tokens.start);
    let returns_reference =
        function.and_then(|it| ast[it].decl).is_some_and(|it| ast.reference_result(it).is_some());
    let is_array = ast.element(ast[decl].ty) != ast[decl].ty;
    let is_address =
        |it: &Tokens| tree.is(it.start - 1, "&") || (is_array && !tree.is(it.end, "["));
    let mut names = function
        .into_iter()
        .flat_map(|it| ast.descendants(it))
        .filter(|&it| ast[it].kind == NodeKind::Name);
    let escapes = returns_reference
        || names.any(|it| ast[it].decl == Some(decl) && is_address(&ast[it].tokens));
    let keyword = tokens.clone().find(|&at| tree.is(at, "static"));
    match keyword.filter(|_| is_fixed(decl) && !escapes && ast.descendants(value).all(is_steady)) {
        Some(at) => draft.edits.replace(at..at + 1, ""),
        None => {
            let message = format!(
                "the device cannot compute the first value of the static `{}`",
                ast[decl].name
            );
            return Err(tree
                .unsupported(tokens.start, message)
                .help("move it to file scope, as a constant"));
        }
    }
    Ok(())
}

/// Fails for a static variable of a function whose text the device has more than once.
pub fn check_static(tree: &Tree, scope: &Scope, decl: DeclId, at: usize) -> Outcome<()> {
    let ast = tree.ast;
    let is_in_many_files = |function: DeclId| {
        let is_inline = |&node: &NodeId| {
            let end = ast.body(node).map_or(ast[node].tokens.end, |it| ast[it].tokens.start);
            (ast[node].tokens.start..end).any(|at| tree.is(at, "inline"))
        };
        let is_shared = ast[function].pattern.is_some()
            || ast.is_member(function)
            || ast[function].nodes.iter().any(is_inline);
        let is_in_header = tree.decl_span(decl).file != tree.file;
        tree.cxx
            && ast[function].kind.is_function()
            && ast[function].external
            && is_shared
            && is_in_header
    };
    let changes = ast[decl].is_static && !ast[ast[decl].ty].is_const;
    if changes && (scope.captures.is_some() || ast.ancestors(decl).any(is_in_many_files)) {
        let message = format!("the device would have more than one static `{}`", ast[decl].name);
        return Err(tree.unsupported(at, message).help(tree.move_to_file_scope()));
    }
    Ok(())
}

/// Fails for an `extern` declaration that reaches past a local name. Neither the kernel nor its
/// launch keeps that declaration.
pub fn check_not_hidden(tree: &Tree, declaration: NodeId, decl: DeclId) -> Outcome<()> {
    let (ast, at) = (tree.ast, tree.ast[declaration].tokens.start);
    let hides = |&it: &DeclId| {
        let is_apart = matches!(ast[it].kind, DeclKind::Field | DeclKind::Record | DeclKind::Enum);
        let is_scope = |&node: &NodeId| {
            matches!(ast[node].kind, NodeKind::Compound | NodeKind::For)
                || ast.declares(node).is_some_and(DeclKind::is_function)
        };
        let scope = ast[it]
            .at
            .filter(|&own| own < at)
            .and_then(|own| ast.path_to(own).into_iter().rfind(is_scope));
        it != decl
            && !is_apart
            && ast.is_local(it)
            && scope.is_some_and(|it| ast[it].tokens.contains(&at))
    };
    let name = &ast[decl].name;
    let Some(local) = tree.namesakes.of(name).find(hides) else { return Ok(()) };
    let message =
        format!("device code cannot declare the global `{name}` where a local one hides it");
    let error = tree.unsupported(at, message).label(tree.decl_span(local), "the local one");
    Err(error.help("rename one of them"))
}

fn warn_of_large_copy(tree: &Tree, tables: &mut Tables, decl: DeclId, at: usize) {
    if tree.size_and_alignment(tree.ast[decl].ty).0 > LARGE_BYTES {
        let message = format!(
            "each launch checks all of `{}` for changes, as it is {}",
            tree.ast[decl].name,
            tree.in_terms("not `declare target`", "in no `declare`")
        );
        let update = tree.in_terms("target update", "update");
        let warning =
            Diagnostic::warning(Warning::LargeGlobal, tree.text.span(&(at..at + 1)), message)
                .help(format!("to save that time, declare it so, and move it with `{update}`"));
        tables.diagnostics.push(warning);
    }
}

fn static_value(adapter: &mut Adapter, declaration: NodeId, value: NodeId) -> Outcome<Expr> {
    let tree = adapter.tree;
    tree.check_parsed(&tree.ast[declaration].tokens)?;
    let scope = Scope::new(Owner::Procedure, tree.ast[value].tokens.clone());
    let (text, scope) =
        adapter.within(scope, |this| this.initial_text(declaration, value, Context::ESCAPES));
    let (text, span) = (text?, tree.span(value));
    let is_renamed = |it: &rex_ir::Use| match adapter.tables.unit[it.symbol].storage {
        Storage::Global(id) => {
            adapter.tables.unit[id].link || adapter.tables.unit[id].linkage == Linkage::Internal
        }
        _ => true,
    };
    let ast = tree.ast;
    let is_reference = ast.referent(ast[declaration].ty) != ast[declaration].ty;
    if is_reference
        || tree.is_computed(value)
        || !text.calls.is_empty()
        || text.uses.iter().any(is_renamed)
    {
        let message = "rex cannot compute this initial value for the device";
        return Err(Diagnostic::error(Code::Unsupported, span, message)
            .help(format!("assign it in a `{}` region", tree.in_terms("target", "serial"))));
    }
    if !scope.macros.is_empty() {
        adapter.tables.unit.declarations.push(Declaration {
            text: Pieces::default(),
            span,
            macros: scope.macros,
        });
    }
    Ok(Expr::new(ExprKind::from(text), adapter.tables.ty(tree, tree.ast[declaration].ty), span))
}
