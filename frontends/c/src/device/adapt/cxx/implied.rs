//! Functions that C++ looks up by name for a type, where the source shows no call.

use crate::ast::{DeclId, DeclKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};

impl Builder<'_> {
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

    /// Needs the user's functions of some name that are members of a class, or take one, and says
    /// whether there are any. If the host's own code would not call them, templates are `dormant`:
    /// they have no instantiation to go by.
    pub fn need_operation(
        &mut self,
        ty: TypeId,
        name: &str,
        dormant: bool,
        at: usize,
        draft: &mut Draft,
    ) -> Outcome<bool> {
        let (ast, classes) = (self.ast, self.lineage(ty));
        let is_class = |&ty: &TypeId| matches!(ast[ast.referent(ty)].shape, Shape::Record(it) if classes.contains(&it));
        let mentions_class = |function: DeclId| {
            let mut nodes = ast[function].nodes.iter().flat_map(|&node| ast.descendants(node));
            let is_pattern = |it| classes.iter().any(|&class| ast.patterns(class).any(|p| p == it));
            nodes.any(|node| ast[node].decl.is_some_and(is_pattern))
        };
        let applies = |&decl: &DeclId| match (ast[decl].kind, &ast[ast[decl].ty].shape) {
            _ if ast[decl].name != name || ast[decl].at.is_none() => false,
            (DeclKind::Method, _) => ast[decl].parent.is_some_and(|it| classes.contains(&it)),
            (DeclKind::Function, Shape::Function { parameters, .. }) => {
                parameters.iter().any(is_class) || (dormant && mentions_class(decl))
            }
            (DeclKind::FunctionTemplate, _) => dormant && mentions_class(decl),
            _ => false,
        };
        let functions: Vec<DeclId> = (0..ast.decls.len()).map(DeclId).filter(applies).collect();
        for &function in &functions {
            let mut sources = ast.patterns(function).take(if dormant { usize::MAX } else { 1 });
            let is_imported = self.is_defined_elsewhere(function);
            let defined = sources.find(|&it| ast[it].definition.is_some());
            if let Some(callee) = defined.or(is_imported.then_some(function)) {
                self.need_callee(callee, at, draft)?;
            }
        }
        Ok(!functions.is_empty())
    }
}
