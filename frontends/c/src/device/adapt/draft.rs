//! The user's text with the edits that CUDA needs, and a summary of what it does.

use std::collections::HashMap;

use rex_ir::{Access, Diagnostic, Expr, ExprKind, Fragment, Indirect, Pieces, Type, Use, pieces};

use super::cxx::packs;
use super::{Adapter, casts, respelling};
use crate::ast::{NodeId, NodeKind, Shape, Tokens, TypeId};
use crate::device::Outcome;
use crate::device::analysis::flow::Tracer;
use crate::device::analysis::uses::{self, Context};
use crate::device::reachability::introspection;
use crate::device::scope::Owner;
use crate::text::{Collision, Edits};

/// A fragment in the making.
#[derive(Default)]
pub struct Draft {
    pub tokens: Tokens,
    pub edits: Edits,
    /// Types that are written out and captures that are dropped, whose names need nothing.
    pub folded: Vec<Tokens>,
    /// All but the text.
    pub summary: Fragment,
    /// Those of its `indirect` elements that are only read, by index.
    pub loads: Vec<(usize, NodeId)>,
    /// The nodes that name variables from outside, each with the index of its use.
    pub names: Vec<(NodeId, usize)>,
}

impl Draft {
    pub fn new(tokens: Tokens) -> Self {
        Self { tokens, ..Self::default() }
    }

    /// Takes on what a function that it calls does.
    pub fn absorb(&mut self, other: &Fragment) {
        let summary = &mut self.summary;
        summary.calls.extend(&other.calls);
        summary.api_calls.extend(other.api_calls.iter().cloned());
        summary.makes_addresses |= other.makes_addresses;
        summary.hides_addresses |= other.hides_addresses;
        summary.reinterprets |= other.reinterprets;
        summary.has_effects |= other.has_effects;
        summary.allocates |= other.allocates;
        summary.heap_bytes = summary.heap_bytes.saturating_add(other.heap_bytes);
    }
}

impl Adapter<'_> {
    /// The text of `tokens`, which `nodes` make up.
    pub fn fragment(
        &mut self,
        tokens: Tokens,
        nodes: &[NodeId],
        context: Context,
    ) -> Outcome<Fragment> {
        let draft = self.draft(tokens, nodes, context)?;
        self.finish(draft)
    }

    pub fn draft(&mut self, tokens: Tokens, nodes: &[NodeId], context: Context) -> Outcome<Draft> {
        let mut draft = Draft::new(self.tree.with_folds(tokens));
        for &node in nodes {
            self.scan(node, &mut draft)?;
            self.note_uses(node, context, &mut draft);
        }
        packs::expand_packs(self, nodes, &mut draft)?;
        Ok(draft)
    }

    pub fn expression(&mut self, node: NodeId, context: Context) -> Outcome<Expr> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let tokens = tree.balanced(node);
        let (ty, span) = (self.tables.ty(tree, ast[node].ty), tree.text.span(&tokens));
        let fragment = self.fragment(tokens, &[node], context)?;
        let is_number = ty.is_scalar() && !matches!(ty, Type::Pointer(_));
        let is_variable = uses::named(ast, ast.bare(node)).is_some();
        let kind = match &fragment.uses[..] {
            [only]
                if is_number
                    && is_variable
                    && self.scope.aliases.iter().all(|it| it.symbol != only.symbol)
                    && self.tables.unit[only.symbol].ty == ty =>
            {
                ExprKind::Variable(only.symbol)
            }
            _ => ExprKind::from(Fragment { model: self.modeller().expression(node), ..fragment }),
        };
        Ok(Expr::new(kind, ty, span))
    }

    /// A variable's initializer, in a form that can follow `=`.
    pub fn initial_text(
        &mut self,
        declaration: NodeId,
        value: NodeId,
        context: Context,
    ) -> Outcome<Fragment> {
        let tree = self.tree;
        let (ast, mut tokens) = (tree.ast, tree.balanced(value));
        let decl = ast[declaration].decl;
        let name = decl.and_then(|decl| {
            tokens
                .clone()
                .next()
                .filter(|&at| tree.is(at, &ast[decl].name) && !tree.is(at - 1, "="))
        });
        // The call of a constructor, as in `T x(1, 2)`, starts at the variable's name.
        let Some(name) = name.filter(|_| tree.cxx && ast.parts(value).0 == NodeKind::Call) else {
            let fragment = self.fragment(tokens, &[value], context)?;
            let model = match ast.shape(declaration) {
                Shape::Reference(_) => self.modeller().designator(value),
                _ => self.modeller().expression(value),
            };
            return Ok(Fragment { model, ..fragment });
        };
        let assigns = tree.is(name + 1, "=");
        tokens.start = (name + 1 + usize::from(assigns)).min(tokens.end);
        let mut fragment = self.fragment(tokens.clone(), &[value], context)?;
        if !assigns {
            let arguments = if tokens.is_empty() { "()".into() } else { fragment.text };
            fragment.text = pieces![self.reach().type_name(ast[value].ty, name)?, arguments];
        }
        Ok(fragment)
    }

    pub fn finish(&mut self, mut draft: Draft) -> Outcome<Fragment> {
        let tree = self.tree;
        respelling::respell(self, &mut draft)?;
        if tree.cxx {
            introspection::note_questions(tree, self.reached, &draft.tokens, &draft.edits);
        }
        let run = tree.run_of(draft.tokens);
        let text = tree.text.render(&run, &draft.edits, &mut self.scope.macros);
        let text = text.map_err(|collision| self.refuse(collision))?;
        let mut summary = draft.summary;
        summary.calls.sort();
        summary.calls.dedup();
        summary.api_calls.sort();
        summary.api_calls.dedup();
        Ok(Fragment { text, ..summary })
    }

    fn refuse(&self, Collision { at, is_exact }: Collision) -> Diagnostic {
        let tree = self.tree;
        if is_exact && (tree.in_template(at) || self.scope.owner == Owner::Declaration) {
            let message = "the instantiations of this template need different device code here";
            return tree.unsupported(at, message).help("pass it in as an argument");
        }
        tree.unsupported(at, "this code needs two changes for the device that rex cannot combine")
            .help("compute a part of it first, in a statement of its own")
    }

    pub fn note_uses(&self, node: NodeId, context: Context, draft: &mut Draft) {
        let tree = self.tree;
        let mut names = HashMap::new();
        for found in uses::find(tree.ast, tree.cxx, node, context) {
            let variable = &tree.ast[found.decl];
            let inside = variable.at.is_some_and(|at| draft.tokens.contains(&at));
            let symbol = self.scope.bound.get(&found.decl).filter(|_| !inside || variable.external);
            if let Some(&symbol) = symbol {
                let span = tree.text.span(&tree.ast[found.node].tokens);
                let (access, pointee) = (found.access, found.pointee);
                let Fragment { uses, indirect, .. } = &mut draft.summary;
                draft.names.push((found.node, uses.len()));
                if let Some(element) = found.element {
                    draft.loads.extend(
                        (pointee == Access::Read).then_some((indirect.len(), element.node)),
                    );
                    let restricted = element.restricted.map(|field| field.0);
                    indirect.push(Indirect { used: uses.len(), restricted, ..Indirect::default() });
                }
                uses.push(Use { symbol, access, pointee, span });
                if self.tables.unit[symbol].ty.is_scalar() {
                    names.insert(found.node, Use { symbol, access, pointee, span });
                }
            }
        }
        draft.summary.flow.extend(Tracer { ast: tree.ast, text: tree.text, names }.all(&[node]));
    }

    /// The text of a node that takes its place in new text.
    pub fn moved_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
        self.moved_text_as(node, None, draft)
    }

    pub fn moved_text_as(
        &mut self,
        node: NodeId,
        cast: Option<TypeId>,
        draft: &mut Draft,
    ) -> Outcome<Pieces> {
        let mut inner = Draft::new(draft.tokens.clone());
        if let Some(ty) = cast {
            casts::cast(self, node, ty, &mut inner)?;
        }
        self.scan(node, &mut inner)?;
        inner.tokens = self.tree.balanced(node);
        let fragment = self.finish(inner)?;
        draft.absorb(&fragment);
        draft.summary.uses.extend(fragment.uses);
        Ok(fragment.text)
    }

    pub fn operand_text(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<Pieces> {
        let text = self.moved_text(node, draft)?;
        Ok(if self.tree.ast[node].tokens.len() == 1 { text } else { pieces!["(", text, ")"] })
    }
}
