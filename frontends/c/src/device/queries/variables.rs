//! Variables' lengths and first values.

use super::Tree;
use crate::ast::{DeclId, Length, NodeId, Shape, TypeId};

/// One dimension of an array whose type has a variable length.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// C has no constant variables, so `int a[n]` is variable even if `n` is `const`.
    Constant(u64),
    Variable(NodeId),
    Unknown,
}

impl Tree<'_> {
    /// The array type that a variable is or points to, if its length is variable.
    pub fn variable_array(&self, decl: DeclId) -> Option<(TypeId, bool)> {
        let ty = self.ast[decl].ty;
        let found = match self.ast[ty].shape {
            Shape::Pointer(pointee) => (pointee, true),
            _ => (ty, false),
        };
        self.has_variable_length(found.0).then_some(found)
    }

    /// The dimensions of a variable-length array, or of the one that a variable points to.
    pub fn extents(&self, decl: DeclId) -> Vec<Extent> {
        let ast = self.ast;
        let Some((mut ty, _)) = self.variable_array(decl) else { return Vec::new() };
        let mut lengths = Vec::new();
        while let Shape::Array(element, length) = ast[ty].shape {
            lengths.push(length);
            ty = element;
        }
        let written = ast[decl].nodes.first().into_iter().flat_map(|&node| ast.operands(node));
        let mut sizes: Vec<NodeId> =
            written.filter(|&size| self.is(ast[size].tokens.end, "]")).collect();
        sizes.sort_by_key(|&size| ast[size].tokens.start);
        // A parameter may state a first dimension that its type has lost.
        let sizes = sizes.len().checked_sub(lengths.len()).map_or(&[][..], |lost| &sizes[lost..]);
        let extent = |(index, length): (usize, Length)| match (length, sizes.get(index)) {
            (Length::Constant(length), _) => Extent::Constant(length),
            (_, Some(&size)) => {
                let value = ast[size].value.and_then(|value| u64::try_from(value).ok());
                value.map_or(Extent::Variable(size), Extent::Constant)
            }
            _ => Extent::Unknown,
        };
        lengths.into_iter().enumerate().map(extent).collect()
    }

    /// The dimensions by which subscripts are scaled, if one is variable. The device then sees
    /// the variable as a flat array.
    pub fn flat_extents(&self, decl: DeclId) -> Option<Vec<Extent>> {
        let (_, is_pointer) = self.variable_array(decl)?;
        let inner = self.extents(decl).split_off(usize::from(!is_pointer));
        inner.iter().any(|extent| !matches!(extent, Extent::Constant(_))).then_some(inner)
    }

    pub fn is_variable_length(&self, decl: DeclId) -> bool {
        self.extents(decl).iter().any(|extent| !matches!(extent, Extent::Constant(_)))
    }

    pub fn is_variable_array(&self, decl: DeclId) -> bool {
        matches!(self.ast[self.ast[decl].ty].shape, Shape::Array(..))
            && self.is_variable_length(decl)
    }

    /// The expression after the name and any `=` of a variable's declaration.
    pub fn initializer(&self, declaration: NodeId) -> Option<NodeId> {
        let ast = self.ast;
        let tokens = &ast[declaration].tokens;
        let last = ast.operands(declaration).next_back()?;
        let is_size = self.is(ast[last].tokens.end, "]");
        (!is_size && ast[last].tokens.end + 1 >= tokens.end).then_some(last)
    }

    /// The declaration of a variable that gives it a value, in a template if need be.
    pub fn initialized(&self, decl: DeclId) -> Option<(NodeId, NodeId)> {
        let nodes = self.ast.patterns(decl).flat_map(|each| &self.ast[each].nodes);
        nodes.copied().find_map(|node| Some((node, self.initializer(node)?)))
    }

    /// Clang does not count C's tentative definitions.
    pub fn is_defined(&self, variable: DeclId) -> bool {
        let ast = self.ast;
        let is_extern = |node: NodeId| ast[node].tokens.clone().any(|at| self.is(at, "extern"));
        let is_tentative =
            |&node: &NodeId| !is_extern(node) && self.function_at(ast[node].tokens.start).is_none();
        ast[variable].definition.is_some()
            || (!self.cxx && ast[variable].nodes.iter().any(is_tentative))
    }
}
