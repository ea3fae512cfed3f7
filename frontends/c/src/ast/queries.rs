//! Questions about nodes, entities and types.

use super::{Ast, DeclId, DeclKind, NodeId, NodeKind, RecordLayout, Shape, TypeId};

impl Ast {
    pub fn shape(&self, node: NodeId) -> &Shape {
        &self[self[node].ty].shape
    }

    /// An expression without its parentheses and implicit conversions.
    pub fn bare(&self, mut node: NodeId) -> NodeId {
        while let (NodeKind::Parentheses | NodeKind::Implicit, &[inner]) =
            (self[node].kind, &self[node].children[..])
        {
            node = inner;
        }
        node
    }

    /// An expression without the implicit conversions around it.
    pub fn written(&self, mut node: NodeId) -> NodeId {
        while let (NodeKind::Implicit, &[inner]) = (self[node].kind, &self[node].children[..]) {
            node = inner;
        }
        node
    }

    /// The kind and operands of a bare expression.
    pub fn parts(&self, node: NodeId) -> (NodeKind, &[NodeId]) {
        let node = &self[self.bare(node)];
        (node.kind, &node.children)
    }

    /// The variable that an expression is.
    pub fn variable(&self, node: NodeId) -> Option<DeclId> {
        let node = &self[self.bare(node)];
        node.decl.filter(|&decl| node.kind == NodeKind::Name && self[decl].kind.is_variable())
    }

    pub fn operands(&self, node: NodeId) -> impl DoubleEndedIterator<Item = NodeId> {
        self[node].children.iter().copied().filter(|&child| self[child].kind.is_expression())
    }

    /// The operands of a call, without the one that names the callee.
    pub fn arguments(&self, call: NodeId) -> Vec<NodeId> {
        self.operands(call).filter(|&operand| !self.names_callee(call, operand)).collect()
    }

    pub fn names_callee(&self, call: NodeId, operand: NodeId) -> bool {
        let operand = &self[self.bare(operand)];
        matches!(operand.kind, NodeKind::Name | NodeKind::Member) && operand.decl == self[call].decl
    }

    pub fn returns_reference(&self, call: NodeId) -> bool {
        self[call].decl.is_some_and(|callee| self.reference_result(callee).is_some())
    }

    /// Whether an expression assigns or calls, so that it must be evaluated just once.
    pub fn may_act(&self, node: NodeId) -> bool {
        use NodeKind::{Assign, Call, Unary};
        self.descendants(node)
            .any(|it| matches!(self[it].kind, Assign(_) | Call | Unary(super::Unary::Step { .. })))
    }

    /// A node and all those under it, each before its children.
    pub fn descendants(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let mut stack = vec![node];
        std::iter::from_fn(move || {
            let next = stack.pop()?;
            stack.extend(self[next].children.iter().rev());
            Some(next)
        })
    }

    /// The nodes that hold the token `at`, from file scope inwards.
    pub fn path_to(&self, at: usize) -> Vec<NodeId> {
        self.holders(at).collect()
    }

    pub fn holders(&self, at: usize) -> impl Iterator<Item = NodeId> {
        self.holders_from(&self.top, at)
    }

    /// The same, from one of `roots` inwards.
    pub fn path_from(&self, roots: &[NodeId], at: usize) -> Vec<NodeId> {
        self.holders_from(roots, at).collect()
    }

    fn holders_from(&self, roots: &[NodeId], at: usize) -> impl Iterator<Item = NodeId> {
        let first = self.holder(roots, at);
        std::iter::successors(first, move |&node| self.holder(&self[node].children, at))
    }

    /// Where the entity is first declared that a declaration names at a token.
    pub fn first_declaration(&self, at: usize) -> usize {
        self.redeclarations.get(&at).copied().unwrap_or(at)
    }

    /// Whether a function is a special member that the compiler supplies.
    pub fn is_implicit(&self, function: DeclId) -> bool {
        let function = &self[function];
        function.kind == DeclKind::SpecialMember
            && function.parent.is_some_and(|class| self[class].place == function.place)
    }

    /// The kind of entity that a node declares.
    pub fn declares(&self, node: NodeId) -> Option<DeclKind> {
        let decl = self[node].decl.filter(|_| self[node].kind == NodeKind::Declaration)?;
        Some(self[decl].kind)
    }

    /// The declarations of the file and its namespaces, without the namespaces themselves.
    pub fn outer_declarations(&self) -> Vec<NodeId> {
        let mut stack: Vec<NodeId> = self.top.iter().rev().copied().collect();
        let mut found = Vec::new();
        while let Some(node) = stack.pop() {
            match self.declares(node) {
                Some(DeclKind::Namespace | DeclKind::Linkage) => {
                    stack.extend(self[node].children.iter().rev());
                }
                Some(_) => found.push(node),
                None => {}
            }
        }
        found
    }

    /// The body of a function's declaration.
    pub fn body(&self, function: NodeId) -> Option<NodeId> {
        self[function]
            .children
            .last()
            .copied()
            .filter(|&last| self[last].kind == NodeKind::Compound)
    }

    /// The entities that enclose one, from the innermost out.
    pub fn ancestors(&self, decl: DeclId) -> impl Iterator<Item = DeclId> {
        std::iter::successors(self[decl].parent, |&outer| self[outer].parent)
    }

    /// An entity's name after those of all that enclose it.
    pub fn scoped_name(&self, decl: DeclId) -> String {
        let path = [decl].into_iter().chain(self.ancestors(decl)).map(|it| &*self[it].name);
        let mut path: Vec<&str> = path.filter(|name| !name.is_empty()).collect();
        path.reverse();
        path.join("::")
    }

    pub fn is_member(&self, decl: DeclId) -> bool {
        self[decl].parent.is_some_and(|parent| self[parent].kind.is_class())
    }

    pub fn is_local(&self, decl: DeclId) -> bool {
        self.ancestors(decl).any(|outer| self[outer].kind.is_function())
    }

    /// An entity and the templates that it comes from.
    pub fn patterns(&self, decl: DeclId) -> impl Iterator<Item = DeclId> {
        std::iter::successors(Some(decl), |&each| self[each].pattern)
    }

    pub fn referent(&self, ty: TypeId) -> TypeId {
        match self[ty].shape {
            Shape::Reference(inner) => inner,
            _ => ty,
        }
    }

    /// The type under all array dimensions.
    pub fn element(&self, mut ty: TypeId) -> TypeId {
        while let Shape::Array(element, _) = self[ty].shape {
            ty = element;
        }
        ty
    }

    pub fn layout(&self, ty: TypeId) -> Option<&RecordLayout> {
        match self[ty].shape {
            Shape::Record(decl) => self[decl].record.as_deref(),
            _ => None,
        }
    }

    /// Whether no reference can stand for a field: it is a bit-field, or packing may misalign it.
    pub fn needs_object(&self, field: DeclId) -> bool {
        let ty = self.element(self[field].ty);
        let wanted = match self[ty].shape {
            Shape::Integer { bytes, .. } | Shape::Real { bytes } | Shape::Complex { bytes } => {
                bytes.into()
            }
            Shape::Pointer(_) => 8,
            _ => self.layout(ty).map_or(1, |it| it.alignment),
        };
        let class = self[field].parent.and_then(|it| self[it].record.as_ref());
        let is_packed = class.is_some_and(|it| it.alignment < wanted)
            || !(self[field].offset / 8).is_multiple_of(wanted);
        self[field].bit_field || (self[field].kind == DeclKind::Field && is_packed)
    }

    pub fn holds_pointers(&self, ty: TypeId) -> bool {
        let ty = self.element(ty);
        match (&self[ty].shape, self.layout(ty)) {
            (_, Some(layout)) => {
                let fields = layout.fields.iter().map(|&field| self[field].ty);
                fields
                    .chain(layout.bases.iter().map(|base| base.0))
                    .any(|ty| self.holds_pointers(ty))
            }
            (shape, None) => !shape.is_arithmetic(),
        }
    }

    /// Whether part of an object can change though the object is `const`.
    pub fn has_mutable(&self, ty: TypeId) -> bool {
        self.layout(self.element(ty)).is_some_and(|layout| {
            layout.fields.iter().any(|&it| self[it].is_mutable || self.has_mutable(self[it].ty))
                || layout.bases.iter().any(|base| self.has_mutable(base.0))
        })
    }

    pub fn parameters(&self, function: DeclId) -> &[TypeId] {
        match &self[self[function].ty].shape {
            Shape::Function { parameters, .. } => parameters,
            _ => &[],
        }
    }

    pub fn result(&self, function: DeclId) -> Option<TypeId> {
        match self[self[function].ty].shape {
            Shape::Function { result, .. } => Some(result),
            _ => None,
        }
    }

    /// A function's result, if that is a reference.
    pub fn reference_result(&self, function: DeclId) -> Option<TypeId> {
        self.result(function).filter(|&it| self.referent(it) != it)
    }

    /// Whether two functions take the same types, by value or by reference.
    pub fn same_parameters(&self, one: DeclId, other: DeclId) -> bool {
        let (own, others) = (self.parameters(one), self.parameters(other));
        let is_same = |(&a, &b)| self.same_type(self.referent(a), self.referent(b));
        own.len() == others.len() && own.iter().zip(others).all(is_same)
    }

    /// Whether two types are the same but for their own qualifiers.
    pub fn same_type(&self, a: TypeId, b: TypeId) -> bool {
        match (&self[a].shape, &self[b].shape) {
            (&Shape::Pointer(a), &Shape::Pointer(b)) => {
                self[a].is_const == self[b].is_const
                    && self[a].is_volatile == self[b].is_volatile
                    && self.same_type(a, b)
            }
            (&Shape::Array(a, m), &Shape::Array(b, n)) => m == n && self.same_type(a, b),
            (a, b) => a == b,
        }
    }
}
