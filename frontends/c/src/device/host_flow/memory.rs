//! Where host code may touch storage that a device could be keeping.
//!
//! Any pointer may lead to any array, so one variable stands for all such storage. Three kinds of
//! access do not count as touching it:
//!
//! - that of a small variable. A list item lies in one object, and only larger ones are kept;
//! - that of a [private](super::private) array;
//! - that of the one object which `this` or a parameter designates. Each has a variable of its own,
//!   for which a call lends what its argument may be part of.

use std::collections::{HashMap, HashSet};

use rex_ir::Flow;
use rex_ir::host_flow::{Step, VariableId};

use super::library;
use crate::ast::{Binary, DeclId, DeclKind, Length, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::queries::Tree;

/// The bytes up to which a variable is always small, and up to which an object of a class may be.
const ALWAYS_SMALL: u64 = 64;
pub const LARGEST_OBJECT: u64 = 4096;

/// What all of a file's routines share.
#[derive(Clone, Copy)]
pub struct Storage {
    pub all: VariableId,
    pub small: u64,
}

/// One routine's view of it.
pub struct Memory<'a> {
    pub tree: &'a Tree<'a>,
    pub storage: Storage,
    /// By their parameters, which keep their values.
    pub objects: HashMap<DeclId, VariableId>,
    pub this: Option<VariableId>,
    pub private: HashSet<DeclId>,
}

/// `None` for storage that is never kept.
type Place = Option<VariableId>;

/// Objects that hold a program's settings and pointers should count as small.
pub fn small_bytes(tree: &Tree) -> u64 {
    let ast = tree.ast;
    let is_users = |ty: TypeId| matches!(ast[ty].shape, Shape::Record(it) if ast[it].at.is_some());
    let objects = ast.decls.iter().filter(|it| it.kind.is_variable() && is_users(it.ty));
    let sizes = objects.filter_map(|it| bytes(tree, it.ty)).filter(|it| *it <= LARGEST_OBJECT);
    sizes.fold(ALWAYS_SMALL, u64::max)
}

/// Whether a parameter of this type designates an object that has a variable of its own.
pub fn designates_object(tree: &Tree, parameter: TypeId) -> bool {
    match tree.ast[parameter].shape {
        Shape::Pointer(ty) | Shape::Reference(ty) => is_object(tree, ty),
        _ => false,
    }
}

pub fn is_object(tree: &Tree, ty: TypeId) -> bool {
    let is_array = matches!(tree.ast[ty].shape, Shape::Array(..));
    !is_array && bytes(tree, ty).is_some_and(|it| it <= LARGEST_OBJECT)
}

fn is_null(tree: &Tree, pointer: NodeId) -> bool {
    let node = &tree.ast[tree.ast.bare(pointer)];
    match (node.kind, &node.children[..]) {
        (NodeKind::Cast, &[.., inner]) => is_null(tree, inner),
        (NodeKind::OtherExpression, []) => {
            ["NULL", "nullptr"].iter().any(|it| tree.is(node.tokens.start, it))
        }
        _ => node.value == Some(0),
    }
}

/// A bound on its size.
fn bytes(tree: &Tree, ty: TypeId) -> Option<u64> {
    match tree.ast[ty].shape {
        Shape::Array(element, Length::Constant(length)) => {
            bytes(tree, element)?.checked_mul(length)
        }
        Shape::Record(_) => tree.ast.layout(ty).map(|it| it.size),
        Shape::Array(..) | Shape::Void | Shape::Function { .. } => None,
        Shape::Unknown | Shape::HostOnly(_) => Some(ALWAYS_SMALL),
        _ => Some(tree.size_and_alignment(ty).0),
    }
}

impl Memory<'_> {
    pub fn is_large(&self, ty: TypeId) -> bool {
        let is_data = !matches!(
            self.tree.ast[ty].shape,
            Shape::Void | Shape::Function { .. } | Shape::Reference(_)
        );
        is_data && bytes(self.tree, ty).is_none_or(|it| it > self.storage.small)
    }

    pub fn changes_any(&self) -> Step {
        Flow::Hands(self.storage.all)
    }

    /// What an expression touches, beside what its operands do.
    pub fn touches(&self, node: NodeId) -> Vec<Step> {
        use NodeKind::{Assign, Call, Delete, Member, Name, Subscript};
        let ast = self.tree.ast;
        let is_array = matches!(ast.shape(node), Shape::Array(..));
        let mut steps = match (ast[node].kind, ast.operands(node).next()) {
            (Assign(_) | NodeKind::Unary(Unary::Step { .. }), Some(target)) => {
                return Vec::from_iter(self.place(target).map(Flow::Hands));
            }
            (Delete, Some(pointer)) => return Vec::from_iter(self.whole(pointer).map(Flow::Hands)),
            (Call, _) => self.unseen_call(node),
            (Name | Member | Subscript | NodeKind::Unary(Unary::Dereference), _) => Vec::new(),
            // Such as `va_arg`, which takes a pointer that it follows.
            (NodeKind::OtherExpression, Some(first))
                if matches!(ast.shape(first), Shape::Pointer(_)) =>
            {
                return vec![self.changes_any()];
            }
            _ => return Vec::new(),
        };
        steps.extend(self.place(node).filter(|_| !is_array).map(Flow::Reads));
        steps
    }

    /// For each object that the callee has a variable for, by the position of that.
    pub fn lent(&self, call: NodeId, callee: DeclId) -> Vec<(usize, VariableId)> {
        let (tree, parameters) = (self.tree, self.tree.ast.parameters(callee));
        let (object, arguments) = self.operands(call, callee);
        let place = |(index, &ty): (usize, &TypeId)| {
            let place = match (arguments.get(index), &tree.ast[ty].shape) {
                (Some(&argument), Shape::Pointer(_)) if is_null(tree, argument) => None,
                (Some(&argument), Shape::Pointer(_)) => self.target(argument),
                (Some(&argument), Shape::Reference(_)) => self.place(argument),
                (None, Shape::Pointer(_) | Shape::Reference(_)) => Some(self.storage.all),
                _ => None,
            };
            Some((parameters.len() + index, place?))
        };
        let object = object.map(|it| (2 * parameters.len(), it));
        parameters.iter().enumerate().filter_map(place).chain(object).collect()
    }

    /// The place of a call's object, and its other arguments.
    fn operands(&self, call: NodeId, callee: DeclId) -> (Place, Vec<NodeId>) {
        let ast = self.tree.ast;
        let mut arguments = ast.arguments(call);
        let is_selection =
            |it: &NodeId| ast.names_callee(call, *it) && ast.parts(*it).0 == NodeKind::Member;
        let object = match ast.operands(call).find(is_selection) {
            _ if !ast.is_member(callee) => None,
            Some(selection) => self.holder(ast.bare(selection)),
            None if ast[callee].name.starts_with("operator") && !arguments.is_empty() => {
                self.place(arguments.remove(0))
            }
            // It makes a new object, or needs none.
            None => None,
        };
        (object, arguments)
    }

    /// What a function of the library, or one that the compiler supplies, does with its operands.
    fn unseen_call(&self, call: NodeId) -> Vec<Step> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let is_supplied = |it: DeclId| {
            ast[it].kind == DeclKind::SpecialMember
                && (ast[it].is_defaulted || !tree.is_written(it))
        };
        let Some(callee) = ast[call].decl.filter(|&it| tree.is_library(it) || is_supplied(it))
        else {
            return Vec::new();
        };
        let (object, arguments) = self.operands(call, callee);
        let follows = tree.is_library(callee) && library::follows_pointers(ast, callee);
        let leads_on = |ty: TypeId| {
            follows
                && ast.layout(ty).is_some()
                && ast.holds_pointers(ty)
                && !library::is_stream(ast, ty)
        };
        let class = ast[callee].parent.filter(|_| ast.is_member(callee)).map(|it| ast[it].ty);
        let mut steps = Vec::from_iter(class.is_some_and(leads_on).then(|| self.changes_any()));
        steps.extend(object.filter(|_| library::may_change_object(ast, callee)).map(Flow::Hands));
        for (index, argument) in arguments.into_iter().enumerate() {
            let declared = ast.parameters(callee).get(index).copied();
            let ty = declared.unwrap_or(ast[argument].ty);
            let value = ast.referent(ty);
            if value != ty && !ast[value].is_const && library::may_change_arguments(ast, callee) {
                steps.extend(self.place(argument).map(Flow::Hands));
            }
            match ast[value].shape {
                Shape::Pointer(_) if is_null(tree, argument) => {}
                // Any other stream may have been opened on an array.
                Shape::Pointer(data)
                    if library::is_stream(ast, data)
                        && ast.variable(argument).is_some_and(|it| ast[it].at.is_none()) => {}
                Shape::Pointer(data) | Shape::Array(data, _) if follows => {
                    let is_read = ast[data].is_const
                        || declared.is_none() && ast[callee].name.contains("printf");
                    steps.extend(self.whole(argument).map(if is_read {
                        Flow::Reads
                    } else {
                        Flow::Hands
                    }));
                }
                _ => steps.extend(leads_on(value).then(|| self.changes_any())),
            }
        }
        steps
    }

    /// Where the object is that an expression designates.
    fn place(&self, node: NodeId) -> Place {
        use NodeKind::*;
        let (ast, all) = (self.tree.ast, Some(self.storage.all));
        let node = ast.bare(node);
        let operands = Vec::from_iter(ast.operands(node));
        let decl = ast[node].decl.map(|it| (it, &ast[it]));
        match (ast[node].kind, decl, &operands[..]) {
            _ if library::is_stream(ast, ast[node].ty) => None,
            (Name | Member, Some((_, it)), _)
                if it.kind.is_function() || it.kind == DeclKind::Enumerator =>
            {
                None
            }
            (Name | Member, Some((id, it)), _) if it.kind.is_variable() => match ast[it.ty].shape {
                Shape::Reference(_) => self.objects.get(&id).copied().or(all),
                _ => all.filter(|_| self.is_large(it.ty) && !self.private.contains(&id)),
            },
            (Member, Some((_, field)), _) if ast.referent(field.ty) == field.ty => {
                self.holder(node)
            }
            (Unary(self::Unary::Dereference), _, &[pointer]) => self.target(pointer),
            (Subscript, _, &[one, other]) => {
                self.whole(if ast.shape(one).is_integer() { other } else { one })
            }
            (Call, Some((callee, _)), _) if ast.returns_reference(node) => {
                let (object, arguments) = self.operands(node, callee);
                let mut places =
                    arguments.into_iter().filter_map(|it| self.place(it)).chain(object);
                all.filter(|_| !library::refers_to_operand(ast, callee) || places.next().is_some())
            }
            (Call, Some((_, it)), _) if it.kind.is_function() => None,
            (Cast | Conditional | Binary(self::Binary::Comma), ..) => {
                all.filter(|_| operands.iter().any(|it| self.place(*it).is_some()))
            }
            (Binary(self::Binary::Other), ..) => all,
            (Literal | Character | String | Sizeof | Lambda | Braces | Binary(_) | This, ..) => {
                None
            }
            (Unary(self::Unary::Address | self::Unary::Not | self::Unary::Arithmetic), ..) => None,
            _ => all,
        }
    }

    /// The object from which a member is selected.
    fn holder(&self, member: NodeId) -> Place {
        match self.tree.ast.operands(member).next() {
            None => self.this.or(Some(self.storage.all)),
            Some(base) => self.selected_from(base),
        }
    }

    pub fn selected_from(&self, base: NodeId) -> Place {
        match self.tree.ast.shape(base) {
            Shape::Pointer(_) => self.target(base),
            _ => self.place(base),
        }
    }

    /// The one object that a pointer points to.
    fn target(&self, pointer: NodeId) -> Place {
        let (ast, all) = (self.tree.ast, Some(self.storage.all));
        let is_pointer = |it: &DeclId| matches!(ast[ast[*it].ty].shape, Shape::Pointer(_));
        match (ast.parts(pointer), ast.variable(pointer).filter(is_pointer)) {
            (_, Some(it)) if self.private.contains(&it) => None,
            (_, Some(it)) => self.objects.get(&it).copied().or(all),
            ((NodeKind::This, _), _) => self.this.or(all),
            ((NodeKind::Unary(Unary::Address), &[object]), _) => self.place(object),
            ((NodeKind::String, _), _) => None,
            _ if matches!(
                ast.shape(ast.bare(pointer)),
                Shape::Array(..) | Shape::Function { .. }
            ) =>
            {
                self.place(pointer).and(all)
            }
            ((NodeKind::Cast, &[.., inner]), _) => self.whole(inner),
            ((NodeKind::Binary(Binary::Add), &[one, other]), _) => {
                self.whole(if ast.shape(one).is_integer() { other } else { one })
            }
            _ => all,
        }
    }

    /// All that arithmetic on a pointer may lead to.
    fn whole(&self, pointer: NodeId) -> Place {
        self.target(pointer).map(|_| self.storage.all)
    }
}
