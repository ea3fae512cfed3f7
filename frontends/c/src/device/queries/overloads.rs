//! The types for which `const` chooses among overloads.

use std::collections::HashMap;

use super::Tree;
use crate::ast::{Ast, DeclId, DeclKind, Shape, TypeId};

/// The types whose constant and other objects some overloads tell apart.
pub fn overloaded_types(ast: &Ast) -> Vec<TypeId> {
    let mut sets: HashMap<(&str, Option<DeclId>), Vec<DeclId>> = HashMap::new();
    for (index, it) in ast.decls.iter().enumerate() {
        if it.kind.is_function() && it.at.is_some() && it.kind != DeclKind::SpecialMember {
            sets.entry((&it.name, it.parent)).or_default().push(DeclId(index));
        }
    }
    let objects = |id: DeclId| -> Vec<(TypeId, bool)> {
        let function = &ast[id];
        let class = function.parent.filter(|_| function.kind == DeclKind::Method);
        let reached = ast.parameters(id).iter().filter_map(|&ty| match ast[ty].shape {
            Shape::Pointer(inner) | Shape::Reference(inner) => {
                Some((ast.element(inner), ast[inner].is_const))
            }
            _ => None,
        });
        class.map(|it| (ast[it].ty, function.is_const_method)).into_iter().chain(reached).collect()
    };
    let mut found: Vec<TypeId> = Vec::new();
    for set in sets.values().filter(|set| set.len() > 1) {
        let objects: Vec<_> = set.iter().map(|&function| objects(function)).collect();
        for (index, own) in objects.iter().enumerate() {
            let others =
                || objects.iter().enumerate().filter(|it| it.0 != index).flat_map(|it| it.1);
            let is_told = |&&(ty, is_const): &&(TypeId, bool)| {
                !is_const && others().any(|&(other, is_const)| is_const && ast.same_type(ty, other))
            };
            found.extend(own.iter().filter(is_told).map(|it| it.0));
        }
    }
    found
}

impl Tree<'_> {
    pub fn holds_overloaded(&self, ty: TypeId) -> bool {
        let (ast, ty) = (self.ast, self.ast.element(ty));
        let layout = ast.layout(ty).into_iter();
        let mut parts = layout.flat_map(|it| {
            it.fields.iter().map(|&field| ast[field].ty).chain(it.bases.iter().map(|base| base.0))
        });
        self.overloaded_types.iter().any(|&it| ast.same_type(it, ty))
            || parts.any(|part| self.holds_overloaded(part))
    }
}
