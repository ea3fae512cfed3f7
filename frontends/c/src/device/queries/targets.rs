//! What `declare target`, `routine`, `declare` and `threadprivate` say of the file's entities.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rex_ir::directives::{ClauseKind, Keyword, Leaf, Position, syntax};
use rex_ir::{Code, Diagnostic};

use super::Tree;
use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::Outcome;
use crate::sites::Site;

#[derive(Default)]
pub struct Targets {
    /// See [`Tree::target`].
    pub variables: BTreeMap<DeclId, Target>,
    /// What has `device_type(host)`.
    pub host_only: HashSet<DeclId>,
    pub thread_private: HashSet<DeclId>,
    /// The globals that hold addresses of the device.
    pub device_pointers: BTreeSet<DeclId>,
    /// The `routine` directives of each function, by their places among the sites.
    routines: BTreeMap<DeclId, Vec<usize>>,
    /// What is exported only because it is `declare target`.
    exported: HashSet<DeclId>,
}

#[derive(Clone, Copy)]
pub struct Target {
    /// It is in a `link` clause.
    pub is_link: bool,
}

impl Targets {
    pub fn read(tree: &Tree) -> (Self, Vec<Diagnostic>) {
        let (mut targets, mut errors, mut blocks) = (Self::default(), Vec::new(), Vec::new());
        for (index, site) in tree.sites.iter().enumerate().filter(|it| it.1.error.is_none()) {
            match site.directive.leaves[..] {
                [Leaf::AccRoutine] => errors.extend(targets.routine(tree, site, index).err()),
                [Leaf::AccDeclare] if !site.opens_data => {
                    errors.extend(targets.declare(tree, site).err());
                }
                [Leaf::DeclareTarget] => {
                    errors.extend(targets.declare_target(tree, site, &mut blocks).err());
                }
                [Leaf::Threadprivate] => {
                    let items = site.directive.arguments.items();
                    targets.thread_private.extend(items.filter_map(|it| tree.item_root(site, it)));
                }
                _ => {}
            }
        }
        let message = "this `declare target` has no `end declare target`";
        errors.extend(blocks.iter().map(|it| Diagnostic::error(Code::Structure, it.span, message)));
        (targets, errors)
    }

    fn declare_target<'a>(
        &mut self,
        tree: &Tree,
        site: &'a Site,
        blocks: &mut Vec<&'a Site>,
    ) -> Outcome<()> {
        let (ast, directive) = (tree.ast, &site.directive);
        if directive.position == Position::End {
            let message = "this `end declare target` closes nothing";
            let begin = blocks
                .pop()
                .ok_or_else(|| Diagnostic::error(Code::Structure, site.span, message))?;
            let inside = |&node: &NodeId| {
                (begin.tokens.end..site.tokens.start).contains(&ast[node].tokens.start)
            };
            for node in ast.outer_declarations().into_iter().filter(inside) {
                let methods = ast
                    .layout(ast[node].ty)
                    .filter(|_| ast.declares(node) == Some(DeclKind::Record));
                let methods = methods.into_iter().flat_map(|layout| layout.methods.iter().copied());
                ast[node]
                    .decl
                    .into_iter()
                    .chain(methods)
                    .for_each(|decl| self.add(tree, begin, decl, false));
            }
            return Ok(());
        }
        let own = directive.arguments.items().map(|item| (item, false));
        let listed = directive
            .clauses
            .iter()
            .flat_map(|it| it.items().map(|item| (item, it.kind == ClauseKind::Link)));
        let items: Vec<(&syntax::Expr, bool)> = own.chain(listed).collect();
        if items.is_empty() {
            blocks.push(site);
        }
        if let Some(local) = directive.clause(ClauseKind::Local) {
            return Err(Diagnostic::error(
                Code::Unsupported,
                local.span,
                "rex cannot translate `local`",
            )
            .help("use `enter`"));
        }
        for (item, link) in items {
            let found = tree
                .item_root(site, item)
                .map_or_else(|| tree.functions_named(&item.text), |it| vec![it]);
            if found.iter().any(|&it| ast[it].kind.is_variable() && !ast[it].is_static) {
                let message = format!("`{}` does not have static storage", item.text);
                return Err(Diagnostic::error(Code::Clause, item.span, message));
            }
            found.into_iter().for_each(|decl| self.add(tree, site, decl, link));
        }
        Ok(())
    }

    fn routine(&mut self, tree: &Tree, site: &Site, index: usize) -> Outcome<()> {
        let directive = &site.directive;
        let mut functions =
            Vec::from_iter(directive.arguments.names().flat_map(|it| tree.functions_called(it)));
        if directive.arguments.is_empty() {
            functions.extend(function_after(tree, site));
        }
        // The tree lacks a library's function that nothing calls, but has every lambda variable.
        let is_variable = |name| tree.namesakes.of(name).any(|it| tree.ast[it].kind.is_variable());
        if functions.is_empty()
            && directive.bound_name().is_some()
            && (directive.arguments.is_empty() || directive.arguments.names().any(is_variable))
        {
            let message = "`routine` with `bind` must stand before a function, or name one";
            return Err(Diagnostic::error(Code::Unsupported, site.span, message));
        }
        for function in functions {
            self.routines.entry(function).or_default().push(index);
            if directive.bound_name().is_none() {
                self.add(tree, site, function, false);
            }
        }
        Ok(())
    }

    /// Outside functions, where its variables last as long as the program.
    fn declare(&mut self, tree: &Tree, site: &Site) -> Outcome<()> {
        use ClauseKind::{AccCopyin, Create, DeviceResident, Deviceptr, Link};
        for clause in &site.directive.clauses {
            if !matches!(clause.kind, AccCopyin | Create | DeviceResident | Deviceptr | Link) {
                let name = clause.kind.name(tree.language);
                let message = format!("`declare` takes `{name}` only inside a function");
                return Err(Diagnostic::error(Code::Clause, clause.span, message)
                    .help("use `create` or `copyin`, and move the data with `update`"));
            }
            for item in clause.items() {
                let variable = tree.item_root(site, item).filter(|&it| {
                    tree.ast[it].kind == DeclKind::Variable && tree.ast[it].is_static
                });
                let Some(variable) = variable else {
                    tree.check_parsed(&site.tokens)?;
                    let message = format!("`{}` is not a variable with static storage", item.text);
                    return Err(Diagnostic::error(Code::Clause, item.span, message));
                };
                // A device address means the same on both sides, so the host's value always holds.
                match clause.kind {
                    Deviceptr => drop(self.device_pointers.insert(variable)),
                    kind => self.add(tree, site, variable, kind == Link),
                }
            }
        }
        Ok(())
    }

    /// A function needs no mark: it goes to the device when device code calls it.
    fn add(&mut self, tree: &Tree, site: &Site, decl: DeclId, link: bool) {
        if site.directive.clause(ClauseKind::DeviceType).is_some_and(|it| it.has(Keyword::Host)) {
            self.host_only.insert(decl);
            return;
        }
        // Every file that calls an inline function has its definition.
        let is_inline =
            |&node: &NodeId| tree.ast[node].tokens.clone().any(|at| tree.is(at, "inline"));
        if tree.options.export_declared && !tree.ast[decl].nodes.iter().any(is_inline) {
            self.exported.insert(decl);
        }
        if tree.ast[decl].kind == DeclKind::Variable {
            self.variables.entry(decl).or_insert(Target { is_link: link });
        }
    }
}

/// The function in whose heading, or just before which, a directive stands.
fn function_after(tree: &Tree, site: &Site) -> Option<DeclId> {
    let (ast, at) = (tree.ast, site.tokens.start);
    let at = if tree.is(at, "extern") && tree.is(at + 1, "\"C\"") { at + 2 } else { at };
    let is_it = |&it: &NodeId| {
        ast.declares(it).is_some_and(DeclKind::is_function) && tree.heading_tokens(it).contains(&at)
    };
    ast[ast.path_to(at).into_iter().rfind(is_it)?].decl
}

impl<'a> Tree<'a> {
    fn routines_of(&self, function: DeclId) -> impl Iterator<Item = &'a Site> {
        let (sites, routines) = (self.sites, &self.targets.routines);
        let places = self.ast.patterns(function).filter_map(|it| routines.get(&it));
        places.flatten().map(|&index| &sites[index])
    }

    pub fn routine_of(&self, function: DeclId) -> Option<&'a Site> {
        self.routines_of(function).next()
    }

    /// The name of the function that device code calls in its place, and the directive that says so.
    pub fn binding_of(&self, function: DeclId) -> Option<(&'a str, &'a Site)> {
        self.routines_of(function).find_map(|it| Some((it.directive.bound_name()?, it)))
    }

    /// What `declare target` says of a variable that cannot be repeated as a constant.
    pub fn target(&self, variable: DeclId) -> Option<Target> {
        let listed = self.targets.variables.get(&variable).copied();
        listed.filter(|_| !self.is_constant(variable) && !self.is_table(variable))
    }

    /// Whether another file's device code needs this entity.
    pub fn is_root(&self, decl: DeclId) -> bool {
        let entity = &self.ast[decl];
        let name = || match entity.kind.is_function() && !self.is_procedure(decl) {
            true => self.link_name(decl),
            false => rex_ir::identifier(&self.full_name(decl)),
        };
        let is_named = |root: &String| root.contains(&entity.name) && *root == name();
        entity.external
            && (self.targets.exported.contains(&decl)
                || self.options.device_roots.iter().any(is_named))
    }
}
