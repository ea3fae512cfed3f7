//! What a type is like.

use super::Tree;
use crate::ast::{DeclId, DeclKind, Length, NodeId, NodeKind, Shape, TypeId};

impl Tree<'_> {
    /// Whether no code runs when an object is made, copied or destroyed.
    pub fn is_trivial(&self, ty: TypeId) -> bool {
        let (ast, ty) = (self.ast, self.ast.element(ty));
        let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) else {
            return true;
        };
        let is_special =
            |&it: &DeclId| ast[it].kind == DeclKind::SpecialMember && self.is_written(it);
        let has_value = |&field: &DeclId| {
            let mut nodes =
                ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
            let is_it = |&&node: &&NodeId| {
                ast[node].decl.is_some_and(|it| ast[it].at == ast[field].at)
                    && ast.declares(node) == Some(DeclKind::Field)
            };
            let after_name =
                |&node: &NodeId| ast[field].at.unwrap_or_default()..ast[node].tokens.end;
            nodes
                .find(is_it)
                .is_some_and(|node| after_name(node).any(|at| self.is(at, "=") || self.is(at, "{")))
        };
        let mut parts =
            layout.fields.iter().map(|&it| ast[it].ty).chain(layout.bases.iter().map(|it| it.0));
        let is_constructed = self.is_library_class(class) && ast[class].name != "array";
        !is_constructed
            && !layout.methods.iter().any(is_special)
            && self.default_constructor_templates(ty).is_empty()
            && !layout.fields.iter().any(has_value)
            && parts.all(|part| self.is_trivial(part))
    }

    pub fn size_and_alignment(&self, ty: TypeId) -> (u64, u64) {
        let both = |bytes: u8| (bytes.into(), bytes.into());
        match self.ast[ty].shape {
            Shape::Bool => both(1),
            Shape::Integer { bytes, .. } | Shape::Real { bytes } => both(bytes),
            Shape::Complex { bytes } => (2 * u64::from(bytes), bytes.into()),
            Shape::Enum(decl) => self.size_and_alignment(self.ast[decl].ty),
            Shape::Array(element, length) => {
                let (size, alignment) = self.size_and_alignment(element);
                let count = if let Length::Constant(count) = length { count } else { 0 };
                (size.saturating_mul(count), alignment)
            }
            Shape::Record(_) => self.ast.layout(ty).map_or((0, 1), |it| (it.size, it.alignment)),
            // Right for `long double`. The assertions on a record's layout catch the others.
            Shape::HostOnly(_) => both(16),
            _ => both(8),
        }
    }

    /// Whether a record has the attribute `packed`.
    pub fn is_packed(&self, record: DeclId) -> bool {
        let ast = self.ast;
        let nodes = ast.patterns(record).filter_map(|it| ast[it].definition);
        let mut attributes =
            nodes.flat_map(|it| &ast[it].children).filter(|&&it| ast[it].kind == NodeKind::Other);
        attributes.any(|&it| {
            ast[it].tokens.clone().any(|at| self.is(at, "packed") || self.is(at, "__packed__"))
        })
    }

    pub fn has_variable_length(&self, ty: TypeId) -> bool {
        match self.ast[ty].shape {
            Shape::Array(_, Length::Variable) => true,
            Shape::Array(element, _) => self.has_variable_length(element),
            _ => false,
        }
    }

    pub fn points_to_variable_rows(&self, ty: TypeId) -> bool {
        matches!(self.ast[ty].shape, Shape::Pointer(rows) if self.has_variable_length(rows))
    }

    /// A class and its bases.
    pub fn lineage(&self, ty: TypeId) -> Vec<DeclId> {
        let (ast, mut open, mut found) = (self.ast, vec![ty], Vec::new());
        while let Some(ty) = open.pop() {
            if let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) {
                found.push(class);
                open.extend(layout.bases.iter().map(|base| base.0));
            }
        }
        found
    }

    pub fn has_member(&self, ty: TypeId, name: &str) -> bool {
        let ast = self.ast;
        self.lineage(ty).into_iter().any(|class| {
            let mut methods = ast[class].record.iter().flat_map(|layout| &layout.methods);
            self.is_library_class(class) || methods.any(|&it| ast[it].name == name)
        })
    }

    /// The record of a closure, or of a reference to one.
    pub fn closure(&self, ty: TypeId) -> Option<DeclId> {
        match self.ast[self.ast.referent(ty)].shape {
            Shape::Record(record) if self.ast[record].is_closure => Some(record),
            _ => None,
        }
    }

    /// The part of a type that has no name at the end of the file.
    pub fn hidden_part(&self, ty: TypeId) -> Option<DeclId> {
        self.named_parts(ty)
            .into_iter()
            .find(|&it| self.ast.is_local(it) || self.ast[it].is_closure)
    }

    /// The classes and enumerations that a type's name is made of, outermost first.
    pub fn named_parts(&self, ty: TypeId) -> Vec<DeclId> {
        match self.ast[ty].shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
                self.named_parts(inner)
            }
            Shape::Record(decl) | Shape::Enum(decl) => {
                let arguments = self.ast[decl].record.iter().flat_map(|it| &it.template_arguments);
                [decl].into_iter().chain(arguments.flat_map(|&it| self.named_parts(it))).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether a type of a function names that function's variables or template parameters.
    pub fn depends_on_function(&self, ty: DeclId) -> bool {
        let ast = self.ast;
        let is_template = |it: DeclId| {
            ast[it].pattern.is_some()
                || matches!(ast[it].kind, DeclKind::FunctionTemplate | DeclKind::ClassTemplate)
        };
        let is_outer = |it: DeclId| {
            let is_parameter =
                matches!(ast[it].kind, DeclKind::TypeParameter | DeclKind::ValueParameter);
            let is_fixed = self.is_constant(it) && !ast.ancestors(it).any(is_template);
            ast[it].at < ast[ty].at
                && (is_parameter || (ast[it].kind.is_variable() && ast.is_local(it) && !is_fixed))
        };
        let written = ast[ty]
            .at
            .into_iter()
            .flat_map(|at| ast.path_to(at))
            .rfind(|&it| ast.declares(it) == Some(ast[ty].kind));
        let mut parts = written.into_iter().flat_map(|it| ast.descendants(it));
        ast.is_local(ty)
            && (self.cxx || ast[ty].kind == DeclKind::Enum)
            && parts.any(|it| ast[it].decl.is_some_and(is_outer))
    }

    pub fn is_enumerator(&self, value: NodeId, of: DeclId) -> bool {
        let (ast, value) = (self.ast, &self.ast[self.ast.bare(value)]);
        value.kind == NodeKind::Name && value.decl.is_some_and(|it| ast[it].parent == Some(of))
    }
}
