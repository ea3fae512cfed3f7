//! What code does to the variables that it names.
//!
//! The walk goes from the outside in, carrying what the surroundings do to each expression.
//! Surroundings that it does not know let the expression escape.

use rex_ir::Access;

use super::pointers::Element;
use crate::ast::{Ast, Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, Unary};
use crate::library;

/// What happens to an expression's own storage, to what it points to, and to anything beyond that.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context {
    own: Access,
    target: Access,
    beyond: Access,
    /// The variable or parameter that gets what escapes, if nothing else does.
    receiver: Option<DeclId>,
}

impl Context {
    pub const UNUSED: Self = Self::new(Access::None, Access::None);
    /// The value is looked at and goes no further.
    pub const TESTED: Self = Self::new(Access::Read, Access::None);
    pub const COPIED: Self = Self::new(Access::Read, Access::Escape);
    pub const WRITTEN: Self = Self::new(Access::Write, Access::None);
    pub const ATOMIC: Self = Self::new(Access::Write, Access::Escape);
    pub const ESCAPES: Self = Self::new(Access::Escape, Access::Escape);

    const fn new(own: Access, reached: Access) -> Self {
        Self { own, target: reached, beyond: reached, receiver: None }
    }

    /// The context of `p`, when this is the context of `*p`.
    fn of_pointer(self) -> Self {
        Self { own: Access::Read, target: self.own, beyond: self.target.max(self.beyond), ..self }
    }

    /// The context of `x`, when this is the context of `&x`.
    fn of_pointee(self) -> Self {
        Self::new(self.target, self.beyond).to(self.receiver)
    }

    fn to(self, receiver: Option<DeclId>) -> Self {
        Self { receiver, ..self }
    }

    fn with(self, own: Access) -> Self {
        Self { own, ..self }
    }
}

#[derive(Debug)]
pub struct Found {
    pub node: NodeId,
    pub decl: DeclId,
    pub access: Access,
    pub pointee: Access,
    /// All that it reaches, if that is one number behind a stored pointer.
    pub element: Option<Element>,
    /// The variable, parameter or library routine that gets what escapes, if nothing else does.
    pub receiver: Option<DeclId>,
}

/// The variable, or member of `this`, that a node names.
pub fn named(ast: &Ast, node: NodeId) -> Option<DeclId> {
    let decl = ast[node].decl?;
    let of_this = || ast.operands(node).all(|base| ast.parts(base).0 == NodeKind::This);
    match ast[node].kind {
        NodeKind::Name | NodeKind::Member if ast[decl].kind.is_variable() => Some(decl),
        NodeKind::Member if ast[decl].kind == DeclKind::Enumerator => None,
        NodeKind::Member
            if !ast[decl].kind.is_function() && !ast.needs_object(decl) && of_this() =>
        {
            Some(decl)
        }
        _ => None,
    }
}

pub fn find(ast: &Ast, cxx: bool, node: NodeId, context: Context) -> Vec<Found> {
    let mut walk = Walk::new(ast, cxx, None);
    walk.visit(node, context);
    walk.found
}

/// The same for whole declarations, where every copy of an address counts as an escape.
pub fn trace(ast: &Ast, cxx: bool, node: NodeId) -> Vec<Found> {
    let mut walk = Walk { sees_copies: true, ..Walk::new(ast, cxx, None) };
    walk.visit(node, Context::TESTED);
    walk.found
}

struct Walk<'a> {
    ast: &'a Ast,
    cxx: bool,
    found: Vec<Found>,
    /// Inside `x = x + e`, the read of `x` is part of the write.
    updated: Option<DeclId>,
    /// The latest such element that the walk has entered.
    element: Option<Element>,
    /// The one variable whose uses matter.
    followed: Option<DeclId>,
    /// A pointer escapes also into one that is only read through.
    sees_copies: bool,
    /// The walk is in a function that is known to return no reference.
    returns_value: bool,
}

impl<'a> Walk<'a> {
    fn new(ast: &'a Ast, cxx: bool, followed: Option<DeclId>) -> Self {
        Self {
            ast,
            cxx,
            found: Vec::new(),
            updated: None,
            element: None,
            followed,
            sees_copies: false,
            returns_value: false,
        }
    }

    fn visit(&mut self, node: NodeId, context: Context) {
        let ast = self.ast;
        let reaches = !ast[node].kind.is_expression() || ast.holds_pointers(ast[node].ty);
        let context = if reaches {
            context
        } else {
            Context::new(context.own, Access::None).to(context.receiver)
        };
        if let Some(decl) = named(ast, node) {
            return self.record(node, decl, context);
        }
        let is_pointer = |node| matches!(ast.shape(node), Shape::Pointer(_));
        let operands: Vec<NodeId> = ast.operands(node).collect();
        match (ast[node].kind, &operands[..]) {
            (NodeKind::Sizeof, _) => self.unevaluated(node),
            (NodeKind::Parentheses | NodeKind::Unary(Unary::Part | Unary::Extension), &[inner]) => {
                self.visit(inner, context);
            }
            (NodeKind::Implicit | NodeKind::Cast, &[inner]) => {
                self.conversion(node, inner, context)
            }
            // The others are the lengths in a variable-length type.
            (NodeKind::Cast, &[ref lengths @ .., inner]) if !self.cxx => {
                self.each(lengths, Context::TESTED);
                self.conversion(node, inner, context)
            }
            (NodeKind::Member, &[base]) if is_pointer(base) => {
                self.visit(base, self.of_object(node, context).of_pointer());
            }
            (NodeKind::Member, &[base]) => self.visit(base, self.of_object(node, context)),
            (NodeKind::Unary(Unary::Dereference) | NodeKind::Subscript, _) => {
                self.element = Element::of(ast, node).or(self.element);
                self.pointers(&operands, context.of_pointer());
            }
            // Even a comparison of its address tells a variable from a copy.
            (NodeKind::Unary(Unary::Address), &[inner]) => {
                let is_whole = named(ast, ast.bare(inner)).is_some();
                let context = context.of_pointee();
                let escapes = is_whole || context.own == Access::None;
                self.visit(inner, if escapes { context.with(Access::Escape) } else { context });
            }
            (NodeKind::Unary(Unary::Step { .. }), &[inner]) => {
                self.visit(inner, context.with(context.own.max(Access::Write)));
            }
            (NodeKind::Assign(_), &[target, value]) => {
                self.assignment(node, target, value, context)
            }
            (NodeKind::Binary(Binary::Comma), &[first, second]) => {
                self.visit(first, Context::TESTED);
                self.visit(second, context);
            }
            (NodeKind::Binary(Binary::Other), _) => self.each(&operands, Context::ESCAPES),
            (NodeKind::Binary(_), _) if is_pointer(node) => {
                self.pointers(&operands, context.with(Access::Read));
            }
            (NodeKind::Binary(_) | NodeKind::Unary(_), _) => self.each(&operands, Context::TESTED),
            (NodeKind::Conditional, &[condition, then, otherwise]) => {
                self.visit(condition, Context::TESTED);
                self.each(&[then, otherwise], context);
            }
            (NodeKind::Call, _) => self.call(node, context),
            (NodeKind::StatementExpression, _) => self.ending_in_value(node, context),
            (kind, _) => {
                let declares = ast.declares(node) == Some(DeclKind::Variable);
                let receiver = ast[node].decl.filter(|_| declares);
                let outer = self.returns_value;
                if kind == NodeKind::Lambda || ast.declares(node).is_some_and(DeclKind::is_function)
                {
                    let result = ast[node].decl.and_then(|it| ast.result(it));
                    self.returns_value = result.is_some_and(|it| ast[it].shape.is_arithmetic());
                }
                self.each(&ast[node].children, self.of_children(node, kind).to(receiver));
                self.returns_value = outer;
            }
        }
    }

    /// Statements of which the last gives the value that gets `context`.
    fn ending_in_value(&mut self, node: NodeId, context: Context) {
        use NodeKind::{Compound, Label, StatementExpression};
        let Some((&last, before)) = self.ast[node].children.split_last() else { return };
        self.each(before, Context::TESTED);
        match self.ast[last].kind {
            Compound | Label | StatementExpression => self.ending_in_value(last, context),
            kind if kind.is_expression() => self.visit(last, context.with(Access::Read)),
            _ => self.visit(last, Context::TESTED),
        }
    }

    fn record(&mut self, node: NodeId, decl: DeclId, context: Context) {
        let pointee = context.target.max(context.beyond);
        let is_update = self.updated == Some(decl) && context.own == Access::Read;
        let access = if is_update { Access::Write } else { context.own };
        let element = self.element.take_if(|element| element.root == node);
        self.found.push(Found { node, decl, access, pointee, element, receiver: context.receiver });
    }

    fn each(&mut self, nodes: &[NodeId], context: Context) {
        nodes.iter().for_each(|&node| self.visit(node, context));
    }

    /// Gives `context` to the operand that is a pointer.
    fn pointers(&mut self, operands: &[NodeId], context: Context) {
        for &operand in operands {
            let is_index = self.ast.shape(operand).is_integer();
            self.visit(operand, if is_index { Context::TESTED } else { context });
        }
    }

    fn of_children(&self, node: NodeId, kind: NodeKind) -> Context {
        use NodeKind::*;
        // In C++, these may bind a reference.
        let value = if self.cxx { Context::ESCAPES } else { Context::COPIED };
        match kind {
            Compound | If | For | While | Do | Switch | Case | Default | Label => Context::TESTED,
            Declaration if !self.sees_copies && self.is_only_read_through(node) => {
                Context::new(Access::Read, Access::Read)
            }
            Declaration if !matches!(self.ast.shape(node), Shape::Reference(_)) => Context::COPIED,
            Braces if self.ast[self.ast.element(self.ast[node].ty)].shape.is_arithmetic() => {
                Context::COPIED
            }
            Return if self.returns_value => Context::COPIED,
            Return | Braces | CompoundLiteral => value,
            _ => Context::ESCAPES,
        }
    }

    /// Whether a declaration copies a pointer into a local one, by which nothing is ever written.
    fn is_only_read_through(&self, declaration: NodeId) -> bool {
        let ast = self.ast;
        let Some(local) = ast[declaration].decl.filter(|&it| {
            ast[it].kind == DeclKind::Variable
                && !ast[it].is_static
                && ast.is_local(it)
                && matches!(ast[ast[it].ty].shape, Shape::Pointer(_))
                && self.followed.is_none_or(|followed| ast[followed].at < ast[it].at)
        }) else {
            return false;
        };
        // Lowering has to know of every variable whose own address is handed on.
        let takes_address = |it: NodeId| match ast[it].kind {
            NodeKind::Unary(Unary::Address) => {
                ast.operands(it).any(|operand| ast.parts(operand).0 != NodeKind::Subscript)
            }
            kind => kind.is_expression() && matches!(ast.shape(it), Shape::Array(..)),
        };
        let matters = |it: NodeId| {
            named(ast, it).is_some_and(|it| self.followed.is_none_or(|followed| followed == it))
        };
        if ast.descendants(declaration).any(takes_address)
            || !ast.descendants(declaration).any(matters)
        {
            return false;
        }
        let path = ast.path_to(ast[declaration].tokens.start);
        if path.iter().any(|&it| ast[it].kind == NodeKind::StatementExpression) {
            return false;
        }
        let block = path.into_iter().rfind(|&it| ast[it].kind == NodeKind::Compound);
        // In an instantiation of a template, the path leads to the template.
        let block = block.filter(|&it| ast.descendants(it).any(|node| node == declaration));
        block.is_some_and(|block| {
            let mut walk = Walk::new(ast, self.cxx, Some(local));
            walk.visit(block, Context::TESTED);
            let mut uses = walk.found.iter().filter(|found| found.decl == local);
            uses.all(|found| found.access < Access::Escape && found.pointee <= Access::Read)
        })
    }

    /// The context of the object whose member `node` is.
    fn of_object(&self, node: NodeId, context: Context) -> Context {
        let member = self.ast[node].decl.map(|decl| &self.ast[decl]);
        match member.map(|member| (member.kind, &self.ast[member.ty].shape)) {
            Some((_, Shape::Reference(_))) => context.of_pointer(),
            Some((kind, _)) if !kind.is_function() => context,
            _ => Context::ESCAPES,
        }
    }

    fn conversion(&mut self, node: NodeId, inner: NodeId, context: Context) {
        let context = match (self.ast.shape(node), self.ast.shape(inner)) {
            (Shape::Pointer(_), Shape::Array(..)) if context.target == Access::None => {
                context.of_pointee().with(Access::Escape)
            }
            (Shape::Pointer(_), Shape::Array(..)) => context.of_pointee(),
            (Shape::Void | Shape::Bool, Shape::Pointer(_)) => Context::TESTED,
            (Shape::Integer { .. }, Shape::Pointer(_)) => {
                Context::COPIED.with(context.own.max(Access::Read))
            }
            // Under another type, the pointers in the target can be copied unnoticed.
            (&Shape::Pointer(to), &Shape::Pointer(from))
                if self.ast.holds_pointers(from) && !self.ast.same_type(to, from) =>
            {
                Context { beyond: Access::Escape, ..context.with(context.own.max(Access::Read)) }
            }
            // C++ may cast an object to a reference, and C's result is never written.
            _ if self.cxx => context.with(context.own.max(Access::Read)),
            _ => context.with(Access::Read),
        };
        self.visit(inner, context);
    }

    fn assignment(&mut self, node: NodeId, target: NodeId, value: NodeId, context: Context) {
        self.visit(target, context.with(context.own.max(Access::Write)));
        let outer = self.updated;
        if self.ast[node].kind == NodeKind::Assign(None) && context == Context::TESTED {
            self.updated = self.ast.variable(target);
        }
        let is_object = |&it: &DeclId| self.ast.referent(self.ast[it].ty) == self.ast[it].ty;
        self.visit(value, Context::COPIED.to(self.ast.variable(target).filter(is_object)));
        self.updated = outer;
    }

    fn unevaluated(&mut self, node: NodeId) {
        let start = self.found.len();
        self.each(&self.ast[node].children, Context::UNUSED);
        for found in &mut self.found[start..] {
            (found.access, found.pointee) = (Access::None, Access::None);
        }
    }

    fn call(&mut self, node: NodeId, context: Context) {
        let ast = self.ast;
        let callee = ast[node].decl.map(|decl| &ast[decl]);
        let arguments = ast.arguments(node);
        let parameters = ast[node].decl.map_or(&[][..], |it| ast.parameters(it));
        let standard =
            callee.filter(|callee| callee.at.is_none()).map_or("", |callee| &callee.name);
        let is_operator = callee.is_some_and(|callee| callee.name.starts_with("operator"));
        let is_used = context.target.max(context.beyond) > Access::None;
        // Unless it is called by its name, a member operator has its object as the first operand.
        let is_named = |it| ast.names_callee(node, it) && ast.parts(it).0 == NodeKind::Member;
        let has_object = is_operator
            && ast[node].decl.is_some_and(|it| ast.is_member(it))
            && !ast.operands(node).any(is_named);
        for operand in ast.operands(node) {
            let index = arguments.iter().position(|&argument| argument == operand);
            let place = index.and_then(|index| index.checked_sub(has_object.into()));
            let parameter = place.and_then(|place| parameters.get(place)).map(|&ty| &ast[ty].shape);
            let receiver = index.and_then(|index| self.receiver(node, index, operand, is_used));
            let context = match parameter {
                Some(shape) if is_operator && shape.is_arithmetic() => Context::COPIED,
                _ if index.is_none() || is_operator => Context::ESCAPES,
                _ if matches!(standard, "min" | "max" | "clamp") => context,
                _ if standard == "printf" => Context::new(Access::Read, Access::Read),
                Some(Shape::Reference(_)) => Context::ESCAPES.to(receiver),
                None if self.cxx && library::routine(standard).is_none() => {
                    Context::ESCAPES.to(receiver)
                }
                _ => Context::COPIED.to(receiver),
            };
            self.visit(operand, context);
        }
    }

    /// The parameter that gets an argument, or the library's routine if it keeps no address.
    fn receiver(
        &self,
        call: NodeId,
        index: usize,
        argument: NodeId,
        is_used: bool,
    ) -> Option<DeclId> {
        let ast = self.ast;
        let callee = ast[call].decl.filter(|_| self.sees_copies)?;
        if ast[callee].at.is_none() {
            let is_flat = matches!(*ast.shape(ast.bare(argument)),
                Shape::Pointer(data) | Shape::Array(data, _) if !ast.holds_pointers(data));
            return (is_flat && !is_used && library::keeps_no_address(&ast[callee].name))
                .then_some(callee);
        }
        let is_plain = matches!(ast[callee].kind, DeclKind::Function | DeclKind::Method);
        let definition = ast[callee].definition.filter(|_| is_plain && !ast[callee].is_virtual)?;
        let is_parameter = |&&it: &&NodeId| ast.declares(it) == Some(DeclKind::Parameter);
        ast[*ast[definition].children.iter().filter(is_parameter).nth(index)?].decl
    }
}
