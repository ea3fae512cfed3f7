//! What `declare` means for the constructs of the host.

use rex_ir::directives::{Argument, ClauseKind, Directive, Leaf, syntax};
use rex_ir::{Code, Construct, Diagnostic, Expr};

use crate::ast::{DeclId, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::tables::Tables;
use crate::sites::Site;

/// Extends the directive's construct to the end of its block. One that only gives storage to static
/// locals enters them for good instead, as they keep their values between calls.
pub fn give_lifetime(tree: &Tree, site: &Site, construct: &mut Construct) -> Outcome<()> {
    if lasts(tree, site)? {
        construct.directive.leaves = vec![Leaf::AccEnterData];
        construct.directive.clauses.iter_mut().for_each(|it| it.kind = ClauseKind::DeviceResident);
        return Ok(());
    }
    let ast = tree.ast;
    let block = tree.probe_statement(site).filter(|it| ast[it.1].kind == NodeKind::Compound);
    let Some((probe, block)) = block else {
        let message = "`declare` must stand directly in a block";
        return Err(Diagnostic::error(Code::Structure, site.span, message));
    };
    let rest = Vec::from_iter(ast[block].children.iter().copied().skip_while(|it| *it != probe));
    if let Some(jump) = entry_into(tree, &rest) {
        let message = "this enters the data region of a `declare` without passing the directive";
        let error = Diagnostic::error(Code::Structure, tree.span(jump), message);
        return Err(error.label(site.span, "the region starts here"));
    }
    let last = tree.statement_tokens(rest[rest.len() - 1]).end - 1;
    let end = tree.text.end_of(last).filter(|end| end.file == site.span.file).ok_or_else(|| {
        let message =
            "the block of this `declare` ends in the middle of a macro, or in another file";
        Diagnostic::error(Code::Unsupported, site.span, message).help("use a `data` construct")
    })?;
    construct.placement.whole = site.span.to(end);
    Ok(())
}

/// A declared constant is part of device code, so the runtime has no copy to find or update.
pub fn drop_constants(tree: &Tree, tables: &Tables, directive: &mut Directive<Expr>) {
    use ClauseKind::{AccDevice, Host, Present};
    let constants = tree.targets.variables.keys().filter(|it| tree.target(**it).is_none());
    let constants = Vec::from_iter(constants.filter_map(|it| tables.symbols.get(it).copied()));
    for clause in &mut directive.clauses {
        if matches!(clause.kind, Present | AccDevice | Host) {
            clause.arguments.main.retain(|argument| match argument {
                Argument::Item(item) => item.root().is_none_or(|it| !constants.contains(&it)),
                _ => true,
            });
        }
    }
}

fn lasts(tree: &Tree, site: &Site) -> Outcome<bool> {
    let items = site.directive.clauses.iter().flat_map(|it| it.items().map(|item| (it.kind, item)));
    let (lasting, others): (Vec<_>, Vec<_>) = items.partition(|(kind, item)| {
        let is_own_storage = |decl: DeclId| {
            let (ast, ty) = (tree.ast, tree.ast[decl].ty);
            let is_whole = matches!(item.kind, syntax::ExprKind::Name(_)) && !tree.is_scalar(ty);
            let is_static_local = ast[decl].is_static && !ast[decl].external && ast.is_local(decl);
            is_static_local && (is_whole || !ast.holds_pointers(ty))
        };
        matches!(kind, ClauseKind::Create | ClauseKind::DeviceResident)
            && tree.item_root(site, item).is_some_and(is_own_storage)
    });
    match (lasting.first(), others.is_empty()) {
        (Some((_, item)), false) => {
            let message = format!("the static `{}` outlasts the rest of this `declare`", item.text);
            Err(Diagnostic::error(Code::Unsupported, item.span, message)
                .help("give it a `declare` directive of its own"))
        }
        (first, _) => Ok(first.is_some()),
    }
}

/// A `goto` from outside some statements into them, or a `case` of a `switch` around them.
fn entry_into(tree: &Tree, statements: &[NodeId]) -> Option<NodeId> {
    let ast = tree.ast;
    let tokens = ast[*statements.first()?].tokens.start..ast[*statements.last()?].tokens.end;
    let inside = || statements.iter().flat_map(|&it| ast.descendants(it));
    let is_foreign_case = |&node: &NodeId| {
        let mut around = ast.holders(ast[node].tokens.start);
        matches!(ast[node].kind, NodeKind::Case | NodeKind::Default)
            && !around.any(|it| {
                ast[it].kind == NodeKind::Switch && tokens.contains(&ast[it].tokens.start)
            })
    };
    let enters = |&node: &NodeId| {
        ast[node].kind == NodeKind::Goto
            && !tokens.contains(&ast[node].tokens.start)
            && inside()
                .any(|it| ast[it].kind == NodeKind::Label && tree.label(it) == tree.label(node))
    };
    let function = tree.function_at(tokens.start)?;
    inside().find(is_foreign_case).or_else(|| ast.descendants(function).find(enters))
}
