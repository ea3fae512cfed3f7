//! The user-defined reductions of device code.

use rex_ir::directives::{Directive, Leaf, syntax};
use rex_ir::{Expr, Reducer, Stmt, StmtKind};

use crate::ast::NodeId;
use crate::device::Outcome;
use crate::device::adapt::cxx::templates;
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses::Context;
use crate::device::constructs::host::declarative;
use crate::device::scope::{Owner, Scope};
use crate::sites::Site;

/// Adds the user-defined reductions that a directive of device code uses.
pub fn reducers(adapter: &mut Adapter, site: &Site, directive: &Directive<Expr>) -> Outcome<()> {
    for clause in &directive.clauses {
        let Some(operator) = clause.arguments.operator() else { continue };
        let visible = adapter.tree.sites_in(&(0..site.tokens.start)).iter().rev().filter(|other| {
            other.directive.leaves == [Leaf::DeclareReduction]
                && other.directive.declared_reduction().is_some_and(|it| it.identifier == operator)
                && declarative::visibility(adapter.tree, other).contains(&site.tokens.start)
        });
        for declaration in Vec::from_iter(visible) {
            for item in clause.items() {
                reducer(adapter, declaration, item, site)?;
            }
        }
    }
    Ok(())
}

fn reducer(adapter: &mut Adapter, declaration: &Site, item: &Expr, user: &Site) -> Outcome<()> {
    let tree = adapter.tree;
    let Some(declared) = declaration.directive.declared_reduction() else { return Ok(()) };
    let (name, wanted) = (declared.identifier.name(tree.language).to_string(), item.ty.element());
    tree.check_parsed(&declaration.tokens)?;
    let home = tree.sites_in(&adapter.scope.tokens).first().unwrap_or(user);
    for written in &declared.types {
        let code =
            |code: &syntax::Expr| tree.probe(declaration, &format!("{written}:{}", code.text));
        let (Some(combiner), initializer) =
            (code(declared.combiner), declared.initializer.and_then(code))
        else {
            continue;
        };
        let at = tree.ast[combiner].tokens.start;
        let [omp_in, omp_out, omp_priv, omp_orig, ..] = declarative::probe_variables(tree, at)[..]
        else {
            continue;
        };
        let ty = adapter.tables.ty(tree, tree.ast[omp_in].ty);
        let is_known = |it: &Reducer| it.name == name && it.ty == ty && it.scope == user.span;
        if ty != *wanted || adapter.tables.unit.reducers.iter().any(is_known) {
            continue;
        }
        let (reducer, scope) =
            adapter.within(Scope::new(Owner::Procedure, declaration.tokens.clone()), |this| {
                Ok(Reducer {
                    name: name.clone(),
                    ty,
                    scope: user.span,
                    omp_in: this.device_symbol(omp_in, at)?,
                    omp_out: this.device_symbol(omp_out, at)?,
                    combiner: statements(this, Some(combiner), home)?,
                    omp_priv: this.device_symbol(omp_priv, at)?,
                    omp_orig: this.device_symbol(omp_orig, at)?,
                    initializer: statements(this, initializer, home)?,
                    macros: Vec::new(),
                })
            });
        adapter.tables.unit.add_reducer(Reducer { macros: scope.macros, ..reducer? });
    }
    Ok(())
}

fn statements(
    adapter: &mut Adapter,
    expression: Option<NodeId>,
    home: &Site,
) -> Outcome<Vec<Stmt>> {
    let tree = adapter.tree;
    let Some(node) = expression else { return Ok(Vec::new()) };
    let mut draft = Draft::new(tree.balanced(node));
    adapter.scan(node, &mut draft)?;
    adapter.note_uses(node, Context::TESTED, &mut draft);
    if tree.instance.is_some() {
        templates::substitute(adapter, home, &mut draft)?;
    }
    let mut fragment = adapter.finish(draft)?;
    fragment.text.push(";");
    Ok(vec![Stmt::new(StmtKind::Text(fragment), tree.span(node))])
}
