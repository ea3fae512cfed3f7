//! What lowering needs to know of pointers, to prove that loads are read-only.

use super::uses;
use crate::ast::{Ast, Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::queries::Tree;

/// A number that is reached from a variable through a stored pointer, such as `s->a[i]`.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub node: NodeId,
    /// The node that names the variable.
    pub root: NodeId,
    /// The last pointer on the way, if that is a `restrict` field.
    pub restricted: Option<DeclId>,
}

pub fn pointer_operand(ast: &Ast, node: NodeId) -> Option<NodeId> {
    ast.operands(node).next().filter(|&it| !ast.shape(it).is_integer()).map(|it| ast.bare(it))
}

pub fn is_element(ast: &Ast, node: NodeId) -> bool {
    let is_number =
        matches!(ast.shape(node), Shape::Integer { .. } | Shape::Real { .. } | Shape::Bool);
    ast[node].kind == NodeKind::Subscript && is_number && !ast[ast[node].ty].is_volatile
}

impl Element {
    pub fn of(ast: &Ast, node: NodeId) -> Option<Self> {
        Self::reached(ast, node).filter(|_| is_element(ast, node))
    }

    /// For a designator that goes through a stored pointer, or is one.
    fn reached(ast: &Ast, node: NodeId) -> Option<Self> {
        let (mut part, mut last_pointer) = (node, None);
        while uses::named(ast, part).is_none() {
            let is_field = ast[part].decl.is_some_and(|it| {
                ast[it].kind == DeclKind::Field && ast[it].ty == ast.referent(ast[it].ty)
            });
            let selects = match ast[part].kind {
                NodeKind::Member => is_field,
                kind => matches!(kind, NodeKind::Subscript | NodeKind::Unary(Unary::Dereference)),
            };
            if !selects || ast[ast[part].ty].is_volatile {
                return None;
            }
            if matches!(ast.shape(part), Shape::Pointer(_)) {
                last_pointer.get_or_insert(part);
            }
            part = pointer_operand(ast, part)?;
        }
        let pointer = &ast[last_pointer?];
        let field = pointer.decl.filter(|_| pointer.kind == NodeKind::Member);
        let restricted = field.filter(|&it| ast[ast[it].ty].is_restrict);
        Some(Self { node, root: part, restricted })
    }

    /// For an address such as `s->a + n` or `&s->a[n]`.
    pub fn at(ast: &Ast, address: NodeId) -> Option<Self> {
        let address = ast.bare(address);
        match ast[address].kind {
            NodeKind::Binary(Binary::Add | Binary::Subtract) => {
                Self::at(ast, pointer_operand(ast, address)?)
            }
            NodeKind::Unary(Unary::Address) => {
                Self::of(ast, ast.bare(ast.operands(address).next()?))
            }
            _ => Self::reached(ast, address)
                .filter(|_| matches!(ast.shape(address), Shape::Pointer(_))),
        }
    }
}

/// Whether a conversion gives a pointer, or pointers to read, where there were none.
pub fn makes_address(tree: &Tree, conversion: NodeId) -> bool {
    let ast = tree.ast;
    let Some(inner) = ast.operands(conversion).next_back() else { return false };
    match (ast.shape(conversion), ast.shape(inner)) {
        (Shape::Pointer(_), Shape::Integer { .. }) => ast[inner].value != Some(0),
        (&Shape::Pointer(to), &Shape::Pointer(from)) => {
            let is_plain = matches!(ast[to].shape, Shape::Void | Shape::Unknown);
            !is_plain && ast.holds_pointers(to) && !ast.holds_pointers(from)
        }
        _ => false,
    }
}

pub fn hides_address(tree: &Tree, conversion: NodeId) -> bool {
    let ast = tree.ast;
    let is_pointer = |inner| matches!(ast.shape(inner), Shape::Pointer(_));
    matches!(ast.shape(conversion), Shape::Integer { .. })
        && ast.operands(conversion).next_back().is_some_and(is_pointer)
}

pub fn reinterprets(tree: &Tree, conversion: NodeId) -> bool {
    let ast = tree.ast;
    let Some(inner) = ast.operands(conversion).next_back() else { return false };
    let is_const = |ty: TypeId| ast[ty].is_const || ast[ast.element(ty)].is_const;
    let mut written_type = ast[conversion].tokens.start..ast[inner].tokens.start;
    match (ast.shape(conversion), ast.shape(inner)) {
        (&Shape::Pointer(to), &Shape::Pointer(from)) => {
            let is_retyped = ast[to].shape != Shape::Void && !ast.same_type(to, from);
            is_retyped || (is_const(from) && !is_const(to))
        }
        (Shape::Pointer(_), Shape::Integer { .. }) => makes_address(tree, conversion),
        // The type of a cast to a reference is that of its object.
        _ => written_type.any(|at| tree.is(at, "const_cast") || tree.is(at, "&")),
    }
}
