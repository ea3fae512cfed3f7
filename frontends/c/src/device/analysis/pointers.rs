//! What lowering needs to know of pointers, to prove that loads are read-only.

use rex_ir::{Access, Indirect, Meaning};

use crate::ast::{Ast, Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::Builder;
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses::{self, Context};
use crate::preprocess::lexer::Kind;

/// A number that is reached from a variable through a stored pointer, such as `s->a[i]`.
#[derive(Clone, Copy, Debug)]
pub struct Element {
    pub node: NodeId,
    /// The node that names the variable.
    pub root: NodeId,
    /// The last pointer on the way, if that is a `restrict` field.
    pub restricted: Option<DeclId>,
}

fn pointer_operand(ast: &Ast, node: NodeId) -> Option<NodeId> {
    ast.operands(node).next().filter(|&it| !ast.shape(it).is_integer()).map(|it| ast.bare(it))
}

fn is_element(ast: &Ast, node: NodeId) -> bool {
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
    fn at(ast: &Ast, address: NodeId) -> Option<Self> {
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

impl Builder<'_> {
    /// Whether a conversion gives a pointer, or pointers to read, where there were none.
    pub fn makes_address(&self, conversion: NodeId) -> bool {
        let ast = self.ast;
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

    pub fn hides_address(&self, conversion: NodeId) -> bool {
        let ast = self.ast;
        let is_pointer = |inner| matches!(ast.shape(inner), Shape::Pointer(_));
        matches!(ast.shape(conversion), Shape::Integer { .. })
            && ast.operands(conversion).next_back().is_some_and(is_pointer)
    }

    pub fn reinterprets(&self, conversion: NodeId) -> bool {
        let ast = self.ast;
        let Some(inner) = ast.operands(conversion).next_back() else { return false };
        let is_const = |ty: TypeId| ast[ty].is_const || ast[ast.element(ty)].is_const;
        let mut written_type = ast[conversion].tokens.start..ast[inner].tokens.start;
        match (ast.shape(conversion), ast.shape(inner)) {
            (&Shape::Pointer(to), &Shape::Pointer(from)) => {
                let is_retyped = ast[to].shape != Shape::Void && !ast.same_type(to, from);
                is_retyped || (is_const(from) && !is_const(to))
            }
            (Shape::Pointer(_), Shape::Integer { .. }) => self.makes_address(conversion),
            // The type of a cast to a reference is that of its object.
            _ => written_type.any(|at| self.text.is(at, "const_cast") || self.text.is(at, "&")),
        }
    }

    /// Adds the loads through each local pointer that always holds its first value, as further
    /// loads of the use that gave it that value.
    fn follow_locals(&self, statements: &[NodeId], draft: &mut Draft) {
        let ast = self.ast;
        let nodes = || statements.iter().flat_map(|&it| ast.descendants(it));
        for declaration in nodes().filter(|&it| ast.declares(it) == Some(DeclKind::Variable)) {
            let Some(element) = self.initializer(declaration).and_then(|it| Element::at(ast, it))
            else {
                continue;
            };
            let Some(&(_, used)) = draft.names.iter().find(|(node, _)| *node == element.root)
            else {
                continue;
            };
            let local = ast[declaration].decl;
            let mut found =
                statements.iter().flat_map(|&it| uses::find(ast, self.cxx, it, Context::TESTED));
            if !matches!(ast.shape(declaration), Shape::Pointer(_))
                || draft.summary.uses[used].pointee != Access::Read
                || found.any(|it| Some(it.decl) == local && it.access > Access::Read)
            {
                continue;
            }
            let is_through = |&it: &NodeId| {
                is_element(ast, it)
                    && pointer_operand(ast, it).and_then(|it| ast.variable(it)) == local
            };
            for node in nodes().filter(is_through) {
                draft.loads.push((draft.summary.indirect.len(), node));
                let restricted = element.restricted.map(|field| field.0);
                draft.summary.indirect.push(Indirect { used, restricted, ..Indirect::default() });
            }
        }
    }

    /// Marks an element and its subscripts.
    pub fn mark_access(&self, element: NodeId, draft: &mut Draft) {
        let (ast, mut part) = (self.ast, element);
        while let (NodeKind::Subscript, &[base, _]) = ast.parts(part) {
            let brackets = ast[base].tokens.end..ast[ast.bare(part)].tokens.end;
            if self.text.is(brackets.start, "[") {
                draft.edits.mean(brackets, Meaning::Subscript);
            }
            part = base;
        }
        if !self.text.is(ast[element].tokens.end, "[") {
            draft.edits.mean(ast[element].tokens.clone(), Meaning::Access { load: None });
        }
    }

    /// Marks the loads that stand in the text of statements as the user wrote them.
    pub fn mark_loads(&self, statements: &[NodeId], draft: &mut Draft) {
        let ast = self.ast;
        self.follow_locals(statements, draft);
        let nodes = statements.iter().flat_map(|&it| ast.descendants(it));
        let addresses: Vec<_> =
            nodes.filter(|&it| ast[it].kind == NodeKind::Unary(Unary::Address)).collect();
        for (number, node) in std::mem::take(&mut draft.loads) {
            let tokens = self.ast[node].tokens.clone();
            let is_plain =
                |at: usize| self.text.tokens[at].expansion.is_none() && !draft.edits.touches(at);
            let is_marked =
                matches!(draft.edits.meaning(&tokens), Some(Meaning::Access { load: Some(_) }));
            if tokens.len() > 1
                && !is_marked
                && self.text.tokens[tokens.start].kind == Kind::Name
                && self.text.is(tokens.end - 1, "]")
                && is_plain(tokens.start)
                && is_plain(tokens.end - 1)
                && !self.is_unevaluated(tokens.start)
                && !addresses.iter().any(|&it| ast[it].tokens.contains(&tokens.start))
            {
                draft.edits.mean(tokens, Meaning::Access { load: Some(number) });
            }
        }
    }
}
