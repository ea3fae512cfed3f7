//! The order in which some text reads and sets its scalars.

use std::collections::HashMap;

use rex_ir::{Access, Flow, Use};

use crate::ast::{Ast, Binary, NodeId, NodeKind, Unary};
use crate::text::Text;

pub struct Tracer<'a> {
    pub ast: &'a Ast,
    pub text: &'a Text<'a>,
    /// The nodes that name scalars from outside the text.
    pub names: HashMap<NodeId, Use>,
}

impl Tracer<'_> {
    pub fn all(&self, nodes: &[NodeId]) -> Vec<Flow> {
        let mut flow = Vec::new();
        nodes.iter().for_each(|&node| self.add(node, &mut flow));
        flow
    }

    fn perhaps(&self, nodes: &[NodeId]) -> Flow {
        Flow::Either(self.all(nodes), Vec::new())
    }

    fn add(&self, node: NodeId, flow: &mut Vec<Flow>) {
        let ast = self.ast;
        if let Some(&Use { symbol, access, .. }) = self.names.get(&node) {
            return flow.extend(match access {
                Access::None => vec![],
                Access::Read => vec![Flow::Reads(symbol)],
                Access::Write => vec![Flow::Reads(symbol), Flow::Sets(symbol)],
                Access::Escape => vec![Flow::Hands(symbol)],
            });
        }
        if let (NodeKind::Assign(None), &[target, value]) =
            (ast[node].kind, &ast[node].children[..])
            && let (NodeKind::Unary(Unary::Part), &[whole]) = ast.parts(target)
            && let Some(complex) = self.names.get(&ast.bare(whole))
        {
            self.add(value, flow);
            return flow.push(Flow::Hands(complex.symbol));
        }
        let follows =
            |node: NodeId, word| self.text.is(ast[node].tokens.start.wrapping_sub(1), word);
        let is_jump = |it: NodeId| matches!(ast[it].kind, NodeKind::Break | NodeKind::Continue);
        let (first, then): (&[NodeId], _) = match (ast[node].kind, &ast[node].children[..]) {
            (NodeKind::Assign(None), [target, value @ ..])
                if self.names.contains_key(&ast.bare(*target)) =>
            {
                (value, Flow::Sets(self.names[&ast.bare(*target)].symbol))
            }
            (NodeKind::Binary(Binary::And | Binary::Or), [first @ .., last]) => {
                (first, self.perhaps(&[*last]))
            }
            (kind @ (NodeKind::If | NodeKind::Conditional), [first @ .., one, other])
                if kind == NodeKind::Conditional || follows(*other, "else") =>
            {
                (first, Flow::Either(self.all(&[*one]), self.all(&[*other])))
            }
            (NodeKind::If, [first @ .., then]) => (first, self.perhaps(&[*then])),
            (NodeKind::For, [heading @ .., body]) => {
                let starts = heading.first().is_some_and(|&it| follows(it, "("));
                let (start, rest) = heading.split_at(usize::from(starts));
                let pass = [vec![self.perhaps(rest)], self.all(&[*body])].concat();
                (start, Flow::Repeat(pass))
            }
            (NodeKind::While | NodeKind::RangeFor, [first @ .., body]) => {
                (first, Flow::Repeat(self.all(&[*body])))
            }
            (NodeKind::Do, all) if ast.descendants(node).any(is_jump) => {
                (&[], Flow::Repeat(self.all(all)))
            }
            (NodeKind::Switch, [first @ .., body]) => {
                flow.extend(self.all(first));
                let is_case =
                    |it: NodeId| matches!(ast[it].kind, NodeKind::Case | NodeKind::Default);
                let arms = ast[*body].children.chunk_by(|_, &next| !is_case(next));
                return flow.extend(arms.map(|arm| self.perhaps(arm)));
            }
            // It runs when it is called.
            (NodeKind::Lambda, _) => {
                let names = ast.descendants(node).filter_map(|it| self.names.get(&it));
                return flow.extend(names.map(|it| Flow::Hands(it.symbol)));
            }
            (NodeKind::Continue | NodeKind::Goto | NodeKind::Return, value) => (value, Flow::Jump),
            (kind, children) => {
                flow.extend((kind == NodeKind::Label).then_some(Flow::Label));
                return children.iter().for_each(|&child| self.add(child, flow));
            }
        };
        first.iter().for_each(|&child| self.add(child, flow));
        flow.push(then);
    }
}
