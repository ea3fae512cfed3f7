//! Declarative directives.

use rex_ir::directives::{ClauseKind, Leaf, Position};
use rex_ir::{Code, Diagnostic, Mapper, MapperId};

use crate::ast::{DeclId, DeclKind, NodeKind, Shape, Tokens};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::constructs::directives::clauses::{self, Side};
use crate::device::queries::Tree;
use crate::sites::Site;

pub fn declarative_directives(adapter: &mut Adapter) {
    for site in adapter.tree.sites.iter().filter(|site| site.error.is_none()) {
        let directive = &site.directive;
        let outcome = match directive.leaves[..] {
            [Leaf::DeclareTarget] => {
                adapter.tables.remove(site);
                Ok(())
            }
            [Leaf::DeclareMapper] => mapper(adapter, site),
            [Leaf::Requires] => requires(adapter, site),
            [Leaf::DeclareVariant] if directive.position == Position::Begin => {
                let message = "rex cannot translate `begin declare variant`";
                let error = Diagnostic::error(Code::Unsupported, site.span, message);
                Err(error.help("give the variant a name of its own, and use `declare variant`"))
            }
            _ => Ok(()),
        };
        adapter.tables.diagnostics.extend(outcome.err());
    }
}

fn requires(adapter: &mut Adapter, site: &Site) -> Outcome<()> {
    let resolved = clauses::resolve(adapter, site, &site.directive, Side::Host)?;
    adapter.tables.unit.requires.push(resolved);
    // The default order of atomics matters to host code too.
    let mut kept = site.directive.clone();
    kept.clauses.retain(|clause| clause.kind == ClauseKind::AtomicDefaultMemOrder);
    match kept.clauses.len() {
        0 => adapter.tables.remove(site),
        all if all == site.directive.clauses.len() => {}
        _ => adapter.tables.replace_directive(adapter.tree, site, &kept),
    }
    Ok(())
}

/// From a directive to the end of its block, or else of the file.
pub fn visibility(tree: &Tree, site: &Site) -> Tokens {
    let path = tree.ast.path_to(site.tokens.start);
    let block = path.into_iter().rfind(|&node| tree.ast[node].kind == NodeKind::Compound);
    site.tokens.start..block.map_or(usize::MAX, |block| tree.ast[block].tokens.end)
}

/// The variables that the declaration around a probe's expression declares.
pub fn probe_variables(tree: &Tree, at: usize) -> Vec<DeclId> {
    let ast = tree.ast;
    let declaration =
        tree.path_to(at).into_iter().rfind(|&it| ast.declares(it) == Some(DeclKind::Typedef));
    let children = declaration.into_iter().flat_map(|node| &ast[node].children);
    children
        .filter(|&&it| ast.declares(it) == Some(DeclKind::Parameter))
        .filter_map(|&it| ast[it].decl)
        .collect()
}

fn mapper(adapter: &mut Adapter, site: &Site) -> Outcome<()> {
    let tree = adapter.tree;
    adapter.tables.remove(site);
    tree.check_parsed(&site.tokens)?;
    let variable = probe_variables(tree, site.tokens.start).first().copied();
    let record = variable.and_then(|variable| match tree.ast[tree.ast[variable].ty].shape {
        Shape::Record(record) => adapter.tables.record(tree, record),
        _ => None,
    });
    let (Some(variable), Some(record), Some(declared)) =
        (variable, record, site.directive.declared_mapper())
    else {
        return Err(Diagnostic::error(
            Code::Clause,
            site.span,
            "a mapper needs a struct, union or class",
        ));
    };
    let (name, visible) = (declared.name.map(String::from), visibility(tree, site));
    let is_twin = |(id, other): &(MapperId, Tokens)| {
        other.end == visible.end
            && adapter.tables.unit[*id].name == name
            && adapter.tables.unit[*id].record == record
    };
    if let Some((twin, _)) = adapter.tables.mappers.iter().find(|it| is_twin(it)) {
        let error =
            Diagnostic::error(Code::Clause, site.span, "this scope already has this mapper");
        return Err(error.label(adapter.tables.unit[*twin].directive.span, "declared here"));
    }
    let mapper = Mapper {
        name,
        record,
        variable: adapter.tables.symbol(tree, variable),
        directive: clauses::resolve(adapter, site, &site.directive, Side::Host)?,
        mappers: adapter.tables.mappers_at(site.tokens.start),
    };
    let id = adapter.tables.unit.add_mapper(mapper);
    adapter.tables.mappers.push((id, visible));
    Ok(())
}
