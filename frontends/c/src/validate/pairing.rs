//! Puts each expression of the device file beside the one that it came from.
//!
//! Two expressions belong together if they have the same original tokens, in the same instantiation.
//! An instantiation on the device belongs with the one that the same call or name has on the host.

use std::collections::{HashMap, HashSet};

use super::comparison::{Author, Difference, Pair, Trees};
use crate::ast::{Ast, DeclId, DeclKind, NodeId, NodeKind, Tokens};

/// A difference, and the original tokens where it shows.
pub struct Finding {
    pub tokens: Tokens,
    pub difference: Difference,
}

/// The nodes that have the same original tokens, from the outermost in. Conversions, and what rex
/// has put around the user's expression, come before that expression itself.
pub struct Layers {
    pub nodes: Vec<NodeId>,
    /// The expression that they are an operand of.
    pub parent: Option<NodeId>,
}

impl Layers {
    pub fn converted(&self) -> NodeId {
        self.nodes[0]
    }

    pub fn core(&self) -> NodeId {
        self.nodes[self.nodes.len() - 1]
    }
}

/// The expressions under a node, each before its operands. `extent` gives their original tokens.
fn expressions(
    ast: &Ast,
    root: NodeId,
    extent: impl Fn(NodeId) -> Option<Tokens>,
) -> Vec<(Tokens, Layers)> {
    let (mut found, mut stack) = (Vec::new(), vec![(root, None)]);
    while let Some((node, parent)) = stack.pop() {
        let Some(tokens) = ast[node].kind.is_expression().then(|| extent(node)).flatten() else {
            stack.extend(ast[node].children.iter().rev().map(|&child| (child, None)));
            continue;
        };
        let is_inner =
            |&it: &NodeId| ast[it].kind.is_expression() && extent(it) == Some(tokens.clone());
        let inner = |&layer: &NodeId| parts(ast, layer).find(is_inner);
        let nodes: Vec<_> = std::iter::successors(Some(node), inner).collect();
        for &layer in &nodes {
            let others = parts(ast, layer).rev().filter(|it| !nodes.contains(it));
            stack.extend(others.map(|child| (child, Some(layer))));
        }
        found.push((tokens, Layers { nodes, parent }));
    }
    found
}

/// A node's children, without the name of a function that it calls: the call stands for that.
fn parts(ast: &Ast, node: NodeId) -> impl DoubleEndedIterator<Item = NodeId> {
    let calls = ast[node].kind == NodeKind::Call
        && ast[node].decl.is_some_and(|it| ast[it].kind.is_function());
    let is_callee =
        move |it| calls && ast.names_callee(node, it) && ast[ast.bare(it)].kind == NodeKind::Name;
    ast[node].children.iter().copied().filter(move |&it| !is_callee(it))
}

/// The host's expressions in one declaration. A pack has several with the same tokens.
type Index = HashMap<Tokens, Vec<Layers>>;

struct Pairing<'a> {
    trees: Trees<'a>,
    indices: HashMap<NodeId, Index>,
    /// Entities that stand for each other, and have yet to be compared in depth.
    pending: Vec<(Pair<DeclId>, Tokens)>,
    seen: HashSet<Pair<DeclId>>,
    /// For a variable that rex declares: where the user declares the one that it stands for.
    variables: HashMap<DeclId, DeclId>,
    findings: Vec<Finding>,
}

/// At most one for each declaration of the device file.
pub fn differences(trees: Trees) -> Vec<Finding> {
    let (indices, pending, seen, variables, findings) = Default::default();
    let mut pairing = Pairing { trees, indices, pending, seen, variables, findings };
    for declaration in trees.device.outer_declarations() {
        pairing.declaration(declaration, None);
    }
    while let Some((pair, tokens)) = pairing.pending.pop() {
        pairing.entity(pair, tokens);
    }
    pairing.findings
}

impl Pairing<'_> {
    fn entity(&mut self, pair: Pair<DeclId>, tokens: Tokens) {
        let Trees { host, device, .. } = self.trees;
        let mut met = Vec::new();
        if let Err(difference) = self.trees.members(pair, &mut met) {
            self.findings.push(Finding { tokens: tokens.clone(), difference });
        }
        self.meet(met, &tokens);
        if let Some((theirs, own)) =
            host[pair.host].instantiated.zip(device[pair.device].instantiated)
        {
            self.declaration(own, Some(theirs));
        }
    }

    fn meet(&mut self, met: Vec<Pair<DeclId>>, tokens: &Tokens) {
        let new = met.into_iter().filter(|&pair| self.seen.insert(pair));
        self.pending.extend(new.map(|pair| (pair, tokens.clone())));
    }

    fn declaration(&mut self, root: NodeId, instance: Option<NodeId>) {
        let Trees { device, reread, .. } = self.trees;
        let mut own = expressions(device, root, |node| reread.original(&device[node].tokens));
        own.retain(|(_, layers)| self.trees.author(layers.core()) != Author::Rex);
        let scope = |(tokens, layers): &(Tokens, Layers)| {
            let instance = instance.or(reread.instance(&device[layers.core()].tokens));
            self.scope(tokens, instance)
        };
        let scopes: Vec<_> = own.iter().map(scope).collect();
        let mut counts = HashMap::<_, (usize, usize)>::new();
        for ((tokens, _), scope) in own.iter().zip(&scopes) {
            counts.entry((tokens, scope)).or_default().0 += 1;
        }
        let mut findings = Vec::new();
        let mut paired = HashMap::new();
        for ((tokens, layers), scope) in own.iter().zip(&scopes) {
            let (count, turn) = counts.entry((tokens, scope)).or_default();
            let position = (*turn, *count);
            *turn += 1;
            let Some(scope) = *scope else { continue };
            let outcome = self.expression(tokens, layers, scope, position, &mut paired);
            findings
                .extend(outcome.err().map(|it| Finding { tokens: tokens.clone(), difference: it }));
        }
        // A difference spreads to the expressions around it.
        self.findings.extend(findings.into_iter().min_by_key(|it| it.tokens.len()));
    }

    /// The host's declaration that has some tokens. A lambda's text may come from outside the
    /// instantiation that calls it.
    fn scope(&self, tokens: &Tokens, instance: Option<NodeId>) -> Option<NodeId> {
        let host = self.trees.host;
        let groups = |it| matches!(it, Some(DeclKind::Namespace | DeclKind::Linkage));
        let instance = instance.filter(|&it| host[it].tokens.contains(&tokens.start));
        instance.or_else(|| host.holders(tokens.start).find(|&it| !groups(host.declares(it))))
    }

    /// It is the `turn`th of `count` on the device that have these tokens.
    fn expression(
        &mut self,
        tokens: &Tokens,
        device: &Layers,
        scope: NodeId,
        (turn, count): (usize, usize),
        paired: &mut HashMap<NodeId, NodeId>,
    ) -> Result<(), Difference> {
        let trees = self.trees;
        let index = self.indices.entry(scope).or_insert_with(|| {
            let mut index = Index::new();
            let extent = |node: NodeId| Some(trees.host[node].tokens.clone());
            for (tokens, layers) in expressions(trees.host, scope, extent) {
                index.entry(tokens).or_default().push(layers);
            }
            index
        });
        let Some(candidates) = index.get(tokens).filter(|_| !trees.is_library_macro(tokens)) else {
            return Ok(());
        };
        // A lambda's `=` stands for all that it copies. That is compared where its body names it.
        if tokens.len() == 1 && trees.original.text.is(tokens.start, "=") {
            return Ok(());
        }
        let mut met = Vec::new();
        let mut compare = |host: &Layers| {
            let parent = device.parent.and_then(|it| paired.get(&it).copied());
            let is_in_place = parent.is_some() && parent == host.parent;
            let trees = Trees { around: host.parent.or(Some(host.core())), ..trees };
            trees.expressions(Pair { host, device }, is_in_place, &mut met)
        };
        if !count.is_multiple_of(candidates.len()) {
            // Nothing tells which is which, so one that agrees is enough.
            let mut outcomes = candidates.iter().map(compare);
            return outcomes.try_fold((), |(), it| it.err().map(drop)).map_or(Ok(()), |()| {
                trees.expressions(Pair { host: &candidates[0], device }, false, &mut Vec::new())
            });
        }
        let host = &candidates[turn % candidates.len()];
        compare(host)?;
        let cores = Pair { host: host.core(), device: device.core() };
        if trees.author(cores.device) == Author::User {
            paired.insert(cores.device, cores.host);
        }
        self.meet(met, tokens);
        self.same_variable(cores)
    }

    /// A variable that rex declares must not come to stand for two of the user's.
    fn same_variable(&mut self, nodes: Pair<NodeId>) -> Result<(), Difference> {
        let Trees { host, device, .. } = self.trees;
        let Some((theirs, own)) = host.variable(nodes.host).zip(device.variable(nodes.device))
        else {
            return Ok(());
        };
        let known = *self.variables.entry(own).or_insert(theirs);
        match host[known].at == host[theirs].at {
            true => Ok(()),
            false => Err(Difference::Entity { host: Some(theirs), device: Some(own) }),
        }
    }
}
