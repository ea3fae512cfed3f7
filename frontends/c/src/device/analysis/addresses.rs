//! Where the file's code lets an address go, so that a region might find it under another name.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use rex_ir::Access;
use rex_ir::directives::Leaf;

use super::uses::{self, Found};
use crate::ast::{DeclId, NodeId, NodeKind, Tokens};
use crate::device::queries::Tree;
use crate::device::scope::Scope;

#[derive(Default)]
pub struct Addresses {
    /// The mentions of each variable in a function, or in the whole file.
    scopes: HashMap<Option<NodeId>, HashMap<DeclId, Vec<Mention>>>,
    /// What may be a `target` region, in order.
    regions: Option<Rc<[Tokens]>>,
}

#[derive(Clone, Copy)]
struct Mention {
    at: usize,
    gives_own_address: bool,
    gives_value: bool,
    receiver: Option<DeclId>,
}

/// The local variables and parameters that may get an address.
#[derive(Default)]
pub struct Holders {
    /// Each with where it is named.
    variables: Vec<(DeclId, Vec<usize>)>,
    /// It may also go where it is not followed.
    pub is_lost: bool,
}

impl Addresses {
    /// Of a variable's own address, and with `of_value` also of the one that it holds.
    pub fn holders(&mut self, tree: &Tree, origin: DeclId, of_value: bool) -> Holders {
        let ast = tree.ast;
        let is_shared = ast[origin].external || !ast[origin].kind.is_variable();
        let mut holders = Holders { is_lost: is_shared, ..Holders::default() };
        let (mut open, mut seen) = (vec![origin], BTreeSet::from([origin]));
        while let Some(variable) = open.pop() {
            let is_shown = |it: &Vec<Mention>| variable != origin || !it.is_empty();
            let Some(mentions) = self.mentions_of(tree, variable).filter(is_shown) else {
                holders.is_lost = true;
                continue;
            };
            let follows_value = of_value || variable != origin;
            let gives = |it: &&Mention| it.gives_own_address || (follows_value && it.gives_value);
            for mention in mentions.iter().filter(gives) {
                match mention.receiver {
                    // The library's routines that have a receiver keep nothing.
                    Some(routine) if ast[routine].kind.is_function() => {}
                    Some(local) if ast.is_local(local) && !ast[local].is_static => {
                        open.extend(seen.insert(local).then_some(local));
                    }
                    _ => holders.is_lost = true,
                }
            }
            if variable != origin {
                holders.variables.push((variable, mentions.iter().map(|it| it.at).collect()));
            }
        }
        holders
    }

    /// Whether its function takes the address of a local variable.
    pub fn gives_address(&mut self, tree: &Tree, decl: DeclId) -> bool {
        tree.ast.is_local(decl)
            && self
                .mentions_of(tree, decl)
                .is_some_and(|all| all.iter().any(|it| it.gives_own_address))
    }

    /// Whether no region can reach a variable, or with `of_value` its target, by another name.
    pub fn has_one_name(&mut self, tree: &Tree, decl: DeclId, of_value: bool) -> bool {
        let holders = self.holders(tree, decl, of_value);
        let regions = self.region_extents(tree);
        let is_seen = |(variable, mentions): &(DeclId, Vec<usize>)| {
            let is_outside = |&at: &usize| {
                let region = regions[..regions.partition_point(|it| it.start <= at)].last();
                region.is_some_and(|it| it.contains(&at) && !is_declared_in(tree, *variable, it))
            };
            // A `restrict` copy makes its own promise.
            !(of_value && tree.ast[tree.ast[*variable].ty].is_restrict)
                && mentions.iter().any(is_outside)
        };
        !holders.is_lost && !holders.variables.iter().any(is_seen)
    }

    /// Whether a region, or a function that has none and so may be device code, takes a
    /// variable's address.
    pub fn may_take_address_on_device(&mut self, tree: &Tree, variable: DeclId) -> bool {
        let (mentions, regions) = (self.mentions_of(tree, variable), self.region_extents(tree));
        let may_be_device = |at: usize| {
            let Some(function) = tree.function_at(at) else { return false };
            let mut own = regions.iter().filter(|it| tree.ast[function].tokens.contains(&it.start));
            own.clone().next().is_none() || own.any(|region| region.contains(&at))
        };
        mentions.into_iter().flatten().any(|it| it.gives_own_address && may_be_device(it.at))
    }

    fn region_extents(&mut self, tree: &Tree) -> Rc<[Tokens]> {
        if self.regions.is_none() {
            let mut found: Vec<Tokens> = Vec::new();
            for site in tree.sites {
                let may_launch =
                    site.directive.computes() || site.directive.has_leaf(Leaf::Metadirective);
                if may_launch && found.last().is_none_or(|last| last.end <= site.tokens.start) {
                    found.push(tree.extent(site));
                }
            }
            self.regions = Some(found.into());
        }
        self.regions.clone().unwrap_or_default()
    }

    /// `None` if the file does not show all the code that can name it.
    fn mentions_of(&mut self, tree: &Tree, variable: DeclId) -> Option<Vec<Mention>> {
        let ast = tree.ast;
        let scope = match ast.ancestors(variable).find(|&it| ast[it].kind.is_function()) {
            Some(function) => Some(ast[function].definition?),
            None => None,
        };
        if !self.scopes.contains_key(&scope) {
            let roots = scope.as_ref().map_or(&ast.top[..], std::slice::from_ref);
            let mentions = self.survey(tree, roots);
            self.scopes.insert(scope, mentions);
        }
        Some(self.scopes[&scope].get(&variable).cloned().unwrap_or_default())
    }

    fn survey(&mut self, tree: &Tree, roots: &[NodeId]) -> HashMap<DeclId, Vec<Mention>> {
        let (ast, regions) = (tree.ast, self.region_extents(tree));
        let mut mentions: HashMap<DeclId, Vec<Mention>> = HashMap::new();
        for &root in roots {
            let lambdas = ast.descendants(root).filter(|&it| ast[it].kind == NodeKind::Lambda);
            let lambdas = lambdas.map(|it| &ast[it].tokens);
            let of_host: Vec<&Tokens> = lambdas
                .filter(|it| !regions.iter().any(|region| region.contains(&it.start)))
                .collect();
            for Found { node, decl, access, pointee, receiver, .. } in
                uses::trace(ast, tree.cxx, root)
            {
                let at = ast[node].tokens.start;
                let is_captured =
                    of_host.iter().any(|it| it.contains(&at) && !is_declared_in(tree, decl, it));
                let site = tree.sites_in(&(0..at + 1)).last();
                let is_code = !site.is_some_and(|site| site.tokens.contains(&at));
                mentions.entry(decl).or_default().push(Mention {
                    at,
                    gives_own_address: is_captured || (is_code && access == Access::Escape),
                    gives_value: is_code && pointee == Access::Escape,
                    receiver: receiver.filter(|_| !is_captured),
                });
            }
        }
        mentions
    }
}

/// Whether the code that is being built names one of them, from outside itself.
pub fn names_any(tree: &Tree, scope: &Scope, holders: &Holders) -> bool {
    holders.variables.iter().any(|(variable, mentions)| {
        !is_declared_in(tree, *variable, &scope.tokens)
            && mentions.iter().any(|at| scope.tokens.contains(at))
    })
}

fn is_declared_in(tree: &Tree, variable: DeclId, tokens: &Tokens) -> bool {
    tree.ast[variable].at.is_some_and(|at| tokens.contains(&at))
}
