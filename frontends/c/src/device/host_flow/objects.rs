//! The calls that C++ makes without their being written, which clang's tree does not show.

use std::collections::{BTreeSet, HashSet};

use super::library;
use crate::ast::{Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::analysis::uses;
use crate::device::queries::Tree;

/// What happens to an object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Life {
    Construction,
    Assignment,
    Destruction,
}

/// The functions that may be called. `None` stands for any.
pub type Implied = BTreeSet<Option<DeclId>>;

struct Search<'a> {
    tree: &'a Tree<'a>,
    life: Life,
    seen: HashSet<DeclId>,
    found: Implied,
}

pub fn life_of(tree: &Tree, special_member: DeclId) -> Life {
    match &*tree.ast[special_member].name {
        "operator=" => Life::Assignment,
        name if name.starts_with('~') => Life::Destruction,
        _ => Life::Construction,
    }
}

/// For an object of this type.
pub fn of_object(tree: &Tree, ty: TypeId, life: Life) -> Implied {
    let mut search = Search { tree, life, seen: HashSet::new(), found: Implied::new() };
    search.object(ty);
    search.found
}

/// For the bases and members of an object of this class.
pub fn of_parts(tree: &Tree, class: DeclId, life: Life) -> Implied {
    let mut search = Search { tree, life, seen: HashSet::new(), found: Implied::new() };
    search.parts(class);
    search.found
}

/// Whether a default argument or a member's initializer under a declaration may do more than
/// compute with constants and plain numbers.
pub fn may_act(tree: &Tree, node: NodeId) -> bool {
    use NodeKind::*;
    let (ast, own) = (tree.ast, &tree.ast[node]);
    let is_plain = |it: DeclId| {
        let (decl, ty) = (&ast[it], &ast[ast[it].ty]);
        let is_number = ty.shape.is_arithmetic() || matches!(ty.shape, Shape::Pointer(_));
        decl.kind.is_function()
            || matches!(decl.kind, DeclKind::ValueParameter | DeclKind::Enumerator)
            || is_number && !ty.is_volatile && !decl.thread_local
    };
    let is_harmless = match own.kind {
        _ if own.kind.is_expression() && own.answer().is_some() => return false,
        _ if tree.is_unevaluated(own.tokens.start) => return false,
        // In a template, an operator on an object may turn out to be a call.
        kind if kind.is_expression() && matches!(ast.shape(node), Shape::Record(_)) => false,
        Name => own.decl.is_some_and(is_plain),
        Member => own.decl.is_some_and(is_plain) && uses::named(ast, node).is_some(),
        Unary(operator) => matches!(operator, self::Unary::Not | self::Unary::Arithmetic),
        Binary(operator) => operator != self::Binary::Other,
        OtherExpression => own.children.is_empty(),
        Literal | Character | String | This | Parentheses | Implicit | Cast | Conditional => true,
        Braces | Sizeof | Declaration | Mention | Other => true,
        _ => false,
    };
    !is_harmless || own.children.iter().any(|&it| may_act(tree, it))
}

/// Whether a class has a virtual destructor or an `operator delete`, as far as rex can tell.
pub fn is_deleted_unseen(tree: &Tree, ty: TypeId) -> bool {
    let ast = tree.ast;
    let classes = tree.lineage(ty).into_iter().filter_map(|it| ast[it].record.as_ref());
    let mut methods = classes.flat_map(|it| &it.methods);
    methods.any(|&it| ast[it].is_virtual || ast[it].name.starts_with("operator delete"))
}

/// Whether the end of an object may be that of storage which a class of the library holds for it.
pub fn holds_container(tree: &Tree, ty: TypeId) -> bool {
    let (ast, ty) = (tree.ast, tree.ast.element(ty));
    let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) else {
        return false;
    };
    let mut parts =
        layout.fields.iter().map(|it| ast[*it].ty).chain(layout.bases.iter().map(|it| it.0));
    match ast[class].at {
        None => !layout.is_plain && !library::is_value(ast, ty) && !library::is_stream(ast, ty),
        Some(_) => parts.any(|it| holds_container(tree, it)),
    }
}

impl Search<'_> {
    fn object(&mut self, ty: TypeId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let ty = ast.element(ty);
        let class = match ast[ty].shape {
            _ if !tree.cxx => return,
            Shape::Record(class) if self.seen.insert(class) => class,
            Shape::HostOnly("a virtual base") => return self.anything(),
            _ => return,
        };
        let layout = ast.layout(ty);
        if ast[class].at.is_none() {
            return self.library_object(class, layout.is_some_and(|it| it.is_plain));
        }
        let Some(layout) = layout else { return self.anything() };
        let is_run = |it: &&DeclId| {
            ast[**it].kind == DeclKind::SpecialMember
                && life_of(tree, **it) == self.life
                && tree.is_written(**it)
                && !tree.is_defaulted(**it)
        };
        let written = Vec::from_iter(layout.methods.iter().filter(is_run).map(|it| Some(*it)));
        self.found.extend(written);
        if self.life != Life::Destruction && self.has_special_template(class) {
            self.anything();
        }
        self.parts(class);
    }

    fn library_object(&mut self, class: DeclId, is_plain: bool) {
        let (tree, ast) = (self.tree, self.tree.ast);
        if is_plain || library::is_value(ast, ast[class].ty) {
            return;
        }
        match library::owned(ast, class).filter(|_| self.life == Life::Destruction) {
            Some(parts) if !parts.iter().any(|it| is_deleted_unseen(tree, *it)) => {
                parts.into_iter().for_each(|part| self.object(part))
            }
            _ => self.anything(),
        }
    }

    fn parts(&mut self, class: DeclId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let Some(layout) = &ast[class].record else { return self.anything() };
        for &field in &layout.fields {
            self.object(ast[field].ty);
            let mut declarations = ast[field].nodes.iter().chain(&ast[field].instantiated);
            if self.life == Life::Construction && declarations.any(|it| may_act(tree, *it)) {
                self.anything();
            }
        }
        layout.bases.iter().for_each(|base| self.object(base.0));
    }

    /// Clang lists no templates among a class's methods.
    fn has_special_template(&self, class: DeclId) -> bool {
        let ast = self.tree.ast;
        let definitions = ast.patterns(class).flat_map(|it| &ast[it].nodes);
        let members = definitions.flat_map(|it| &ast[*it].children);
        let templates = members.filter(|it| ast.declares(**it) == Some(DeclKind::FunctionTemplate));
        let mut templates = templates.filter_map(|it| ast[*it].decl);
        templates.any(|it| self.tree.is_constructor(it) || ast[it].name == "operator=")
    }

    fn anything(&mut self) {
        self.found.insert(None);
    }
}
