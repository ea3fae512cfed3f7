//! The `const` of objects that a kernel declares anew.
//!
//! A symbol's spelling has no qualifiers, so that it can declare copies. Where `const` chooses
//! among overloads, each mention gets it back.

use std::collections::HashMap;

use crate::ast::{Ast, DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Owner};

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

impl Builder<'_> {
    pub fn holds_overloaded(&self, ty: TypeId) -> bool {
        let (ast, ty) = (self.ast, self.ast.element(ty));
        let layout = ast.layout(ty).into_iter();
        let mut parts = layout.flat_map(|it| {
            it.fields.iter().map(|&field| ast[field].ty).chain(it.bases.iter().map(|base| base.0))
        });
        self.overloaded_types.iter().any(|&it| ast.same_type(it, ty))
            || parts.any(|part| self.holds_overloaded(part))
    }

    /// Whether a variable is `const`, or a member that the method at a token cannot change.
    fn is_const_at(&self, decl: DeclId, at: usize) -> bool {
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let ty = ast.referent(variable.ty);
        ast[ty].is_const
            || (variable.kind == DeclKind::Field
                && ty == variable.ty
                && !variable.is_mutable
                && self.method_at(at).is_ok_and(|(method, _)| ast[method].is_const_method))
    }

    pub fn keep_const(&self, mention: NodeId, decl: DeclId, draft: &mut Draft) {
        let (ast, tokens) = (self.ast, self.ast[mention].tokens.clone());
        let (at, ty) = (tokens.start, ast.referent(ast[decl].ty));
        let is_object = !self.is_variable_length(decl) && !self.is_constant(decl);
        let is_written =
            self.scope.owner == Owner::Procedure && ast[decl].kind == DeclKind::Parameter;
        if !is_object || is_written || !self.holds_overloaded(ty) || !self.is_const_at(decl, at) {
            return;
        }
        let lambda = self.path_to(at).into_iter().rfind(|&it| ast[it].kind == NodeKind::Lambda);
        let is_capture =
            lambda.and_then(|it| ast.body(it)).is_some_and(|body| at < ast[body].tokens.start);
        if !is_capture && !self.text.is(at.wrapping_sub(2), "decltype") {
            draft.edits.wrap(tokens, "rex::as_const(", ")");
        }
    }
}
