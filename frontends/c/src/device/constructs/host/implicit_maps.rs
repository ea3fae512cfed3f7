//! What a region's directive says without words of `this` and of lambdas.

use rex_ir::directives::{Argument, Arguments, Clause, ClauseKind, Directive, Keyword, Standard};
use rex_ir::{Access, Expr, ExprKind, Span, Subscript, Symbol, SymbolId, Type};

use crate::ast::DeclId;
use crate::device::Outcome;
use crate::device::analysis::uses::{self, Context};
use crate::device::queries::Tree;
use crate::device::scope::Scope;
use crate::device::tables::Tables;
use crate::sites::Site;

/// A scalar member of `this` is part of a mapped object, and not firstprivate. Nor is a
/// scalar that a lambda refers to.
pub fn map_members(
    tree: &Tree,
    tables: &mut Tables,
    site: &Site,
    scope: &Scope,
    directive: &mut Directive<Expr>,
) -> Outcome<()> {
    let span = directive.span;
    scope.shared.iter().for_each(|&symbol| add_map(directive, whole(tables, symbol, span)));
    let probe = tree.probe_statement(site).filter(|_| !scope.members.is_empty());
    let found =
        probe.map_or(Vec::new(), |it| uses::find(tree.ast, tree.cxx, it.0, Context::TESTED));
    for &member in &scope.members {
        let symbol = tables.symbol(tree, member);
        let item = whole(tables, symbol, span);
        let mut items = directive.clauses.iter().flat_map(Clause::items);
        if !item.ty.is_scalar() || items.any(|it| it.as_variable() == Some(symbol)) {
            continue;
        }
        drop(items);
        if !matches!(item.ty, Type::Pointer(_)) {
            add_map(directive, item);
        } else if let Some(write) =
            found.iter().find(|it| it.decl == member && it.access == Access::Write)
        {
            let at = tree.ast[write.node].tokens.start;
            return Err(tree
                .unsupported(at, "rex cannot assign to a pointer member in a region")
                .help("copy it to a local pointer, and change that"));
        }
    }
    if let Some(symbol) = scope.object.filter(|&it| !is_listed(directive, it)) {
        add_map(directive, object(tables, symbol, span));
    }
    Ok(())
}

/// Repeats what a `declare` outside functions says of the pointers that a region names.
pub fn list_device_pointers(
    tree: &Tree,
    tables: &Tables,
    scope: &Scope,
    directive: &mut Directive<Expr>,
) {
    for &symbol in tree.targets.device_pointers.iter().filter_map(|it| scope.bound.get(it)) {
        if directive.standard() == Standard::OpenAcc && !is_listed(directive, symbol) {
            let main = vec![Argument::Item(whole(tables, symbol, directive.span))];
            let (span, arguments) = (directive.span, Arguments { main, ..Arguments::default() });
            directive.clauses.push(Clause { kind: ClauseKind::Deviceptr, span, arguments });
        }
    }
}

/// See [`rex_ir::Region::latent`].
pub fn latent(
    tree: &Tree,
    tables: &mut Tables,
    site: &Site,
    scope: &Scope,
    directive: &Directive<Expr>,
) -> Vec<Expr> {
    let mut items = Vec::new();
    for &table in &scope.tables {
        let symbol = tables.symbol(tree, table);
        items.push(whole(tables, symbol, directive.span));
    }
    if !scope.members.is_empty() && scope.object.is_none() {
        let this = tables.this_symbol(tree, site.tokens.start).ok();
        items.extend(this.map(|symbol| object(tables, symbol, directive.span)));
    }
    items.retain(|item| item.root().is_some_and(|root| !is_listed(directive, root)));
    items
}

/// `this[:1]`.
fn object(tables: &Tables, this: SymbolId, span: Span) -> Expr {
    let base = Box::new(whole(tables, this, span));
    let ty = if let Type::Pointer(object) = &base.ty { (**object).clone() } else { Type::Opaque };
    let length = Some(Expr::integer(1, Type::INT, span));
    let subscripts = vec![Subscript::Counted { lower: None, length, stride: None }];
    let item = Expr::new(ExprKind::Index { base, subscripts }, ty, span);
    Expr { spelling: Some("this[:1]".into()), ..item }
}

/// A template's host code finds these only through `this`.
pub fn inherited(tree: &Tree, tables: &mut Tables, site: &Site, scope: &Scope) -> Vec<SymbolId> {
    let ast = tree.ast;
    let class = tree.method_at(site.tokens.start).ok().map(|it| it.1);
    let is_inherited = |&&member: &&DeclId| {
        tree.host_spelling(member) == ast[member].name
            && class.is_some_and(|class| {
                ast[class].pattern.is_some() && ast[member].parent != Some(class)
            })
    };
    let members = Vec::from_iter(scope.members.iter().filter(is_inherited));
    members.into_iter().map(|&member| tables.symbol(tree, member)).collect()
}

fn whole(tables: &Tables, symbol: SymbolId, span: Span) -> Expr {
    let Symbol { name, ty, .. } = &tables.unit[symbol];
    Expr { kind: ExprKind::Variable(symbol), ty: ty.clone(), span, spelling: Some(name.clone()) }
}

/// A clause has nothing to say about a closure, which never goes to the device.
pub fn drop_closures(tree: &Tree, tables: &Tables, directive: &mut Directive<Expr>) {
    let closures: Vec<SymbolId> = (tables.symbols.iter())
        .filter(|&(&decl, _)| tree.closure(tree.ast[decl].ty).is_some())
        .map(|(_, &symbol)| symbol)
        .collect();
    directive.clauses.retain_mut(|clause| {
        let (items, is_depend) = (&mut clause.arguments.main, clause.kind == ClauseKind::Depend);
        let had_items = !items.is_empty();
        items.retain(|item| match item {
            Argument::Item(item) if !is_depend => {
                item.as_variable().is_none_or(|it| !closures.contains(&it))
            }
            _ => true,
        });
        !had_items || !items.is_empty()
    });
}

fn is_listed(directive: &Directive<Expr>, symbol: SymbolId) -> bool {
    directive.clauses.iter().flat_map(Clause::items).any(|it| it.root() == Some(symbol))
}

fn add_map(directive: &mut Directive<Expr>, item: Expr) {
    let (kind, before) = match directive.standard() {
        Standard::OpenMp => (ClauseKind::Map, vec![Argument::Keyword(Keyword::Tofrom)]),
        Standard::OpenAcc => (ClauseKind::Copy, Vec::new()),
    };
    let arguments = Arguments { before, main: vec![Argument::Item(item)], after: Vec::new() };
    directive.clauses.push(Clause { kind, span: directive.span, arguments });
}
