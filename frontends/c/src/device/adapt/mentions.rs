//! What a name in device code needs, by the kind of entity that it stands for.

use rex_ir::Meaning;

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses;
use crate::device::{Builder, Outcome, Owner};
use crate::library;

impl Builder<'_> {
    /// Says whether the node's children have been dealt with.
    pub fn name(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        let tokens = ast[id].tokens.clone();
        let at = tokens.end.saturating_sub(1);
        if entity.kind.is_function() && self.is_unevaluated(at) {
            return self.need_declared(decl).map(|()| false);
        }
        if entity.kind.is_function() {
            let message = format!("device code cannot take the address of `{}`", entity.name);
            return Err(self.unsupported(at, message).help("call the function by its name"));
        }
        if entity.kind == DeclKind::Other && entity.at.is_some() && !ast.is_local(decl) {
            self.need_variable_template(decl, at)?;
            if !ast.shape(id).is_arithmetic()
                && *ast.shape(id) != Shape::Unknown
                && !self.is_unevaluated(at)
            {
                draft.edits.wrap(tokens.clone(), "rex::held<", ">.value");
            }
        }
        if entity.kind == DeclKind::Other
            && ast.is_local(decl)
            && !self.scope.holds(entity)
            && !entity.at.is_some_and(|at| draft.tokens.contains(&at))
        {
            let message = format!("a region cannot use the structured binding `{}`", entity.name);
            return Err(self.unsupported(at, message).help("copy it to a variable first"));
        }
        let is_of_this = ast[id].kind == NodeKind::Member && ast.operands(id).next().is_none();
        if entity.bit_field
            && is_of_this
            && self.scope.owner == Owner::Region
            && !self.scope.holds(entity)
        {
            let this = self.use_this(&tokens, draft)?;
            draft.edits.insert(tokens.start, format!("{this}->"));
        }
        if entity.kind == DeclKind::Field && uses::named(ast, id).is_none() {
            self.publish_named(decl, at);
        }
        if entity.kind == DeclKind::Enumerator {
            self.mention(id, decl, draft)?;
        }
        let inside = entity.at.is_some_and(|at| draft.tokens.contains(&at)) && !entity.external;
        // A template's own constant of a dependent type is only text.
        let is_dependent = entity.is_static
            && ast.is_member(decl)
            && ast[ast.element(entity.ty)].shape == Shape::Unknown;
        if uses::named(ast, id).is_none()
            || is_dependent
            || inside
            || self.is_library_constant(decl)
        {
            return Ok(false);
        }
        if self.name_element(id, decl, draft)? {
            return Ok(true);
        }
        let is_captured = self.scope.owner == Owner::Region && !self.scope.holds(entity);
        if let Some(closure) = self.closure(entity.ty).filter(|_| is_captured) {
            return self.inline_lambda(id, &entity.name, closure, draft).map(|()| true);
        }

        if self.spell_decltype(id, decl, draft)? {
            return Ok(true);
        }
        let Some(symbol) = self.use_variable(decl, at)? else {
            self.name_constant(id, decl, draft);
            return Ok(false);
        };
        if self.scope.owner == Owner::Declaration {
            self.name_global(id, decl, draft);
            return Ok(true);
        }
        self.scope.bound.insert(decl, symbol);
        draft.edits.mean(tokens, Meaning::Name(symbol));
        self.keep_const(id, decl, draft);
        self.bind_name(id, decl, draft).map(|()| true)
    }

    pub fn mention(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<()> {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        let tokens = ast[id].tokens.clone();
        let at = tokens.start;
        if entity.at.is_some_and(|at| draft.tokens.contains(&at)) && entity.nodes.len() == 1
            || self.is_system_macro(at)
        {
            return Ok(());
        }
        match entity.kind {
            DeclKind::Field | DeclKind::Other | DeclKind::Namespace => Ok(()),
            DeclKind::NamespaceAlias => {
                self.namespace_path(decl)
                    .into_iter()
                    .for_each(|path| draft.edits.replace(tokens.clone(), path));
                Ok(())
            }
            DeclKind::TypeParameter | DeclKind::ValueParameter | DeclKind::TemplateParameter => {
                Ok(())
            }
            kind if kind.is_variable() || kind.is_function() => Ok(()),
            DeclKind::ClassTemplate | DeclKind::OtherTemplate if self.is_near_member(decl, at) => {
                let (_, class) = self.method_at(at)?;
                draft.edits.insert(at, format!("{}::", self.qualified_name(class)));
                self.publish_named(decl, at);
                self.need(class, at).and_then(|()| self.need(decl, at))
            }
            _ if entity.at.is_some() && !entity.parent.is_some_and(|it| self.is_folded(it)) => {
                let is_injected = entity.record.is_some()
                    && entity.pattern.is_some()
                    && !ast.is_local(decl)
                    && !ast.is_member(decl);
                if is_injected
                    && self.scope.owner == Owner::Region
                    && self.text.is(at, &entity.name)
                    && !self.text.is(at + 1, "<")
                {
                    draft.edits.replace(at..at + 1, self.qualified_name(decl));
                }
                self.qualify(id, decl, draft);
                self.publish_named(decl, at);
                self.need_by_name(decl, tokens.end.saturating_sub(1))
            }
            _ if library::provides_type(&entity.name) || library::is_allocator(&entity.name) => {
                Ok(())
            }
            _ if library::is_lock(&entity.name) => self.need_type(entity.ty, at),
            _ if self.is_library_class(decl) => {
                self.qualify_with_std(at, &entity.name, draft);
                Ok(())
            }
            DeclKind::Typedef if entity.parent.is_some_and(|it| self.is_library_class(it)) => {
                let is_there = library::provides_member_type(&entity.name);
                if is_there { Ok(()) } else { Err(self.system_type(decl, at)) }
            }
            DeclKind::Enumerator => {
                let value = ast[id].value.map(|value| format!("({value})"));
                draft.edits.replace(tokens, value.unwrap_or_default());
                Ok(())
            }
            DeclKind::Typedef if ast[entity.ty].shape.is_arithmetic() => {
                let qualified =
                    at >= 2 && self.text.is(at - 1, "::") && self.text.is(at - 2, "std");
                let name = self.type_name(entity.ty, at)?;
                draft.edits.replace(at - if qualified { 2 } else { 0 }..tokens.end, name);
                Ok(())
            }
            _ => Err(self.system_type(decl, at)),
        }
    }

    /// Whether a region names a member of its class with no qualifier.
    fn is_near_member(&self, decl: DeclId, at: usize) -> bool {
        let is_qualified =
            ["::", ".", "->", "template"].iter().any(|it| self.text.is(at.wrapping_sub(1), it));
        self.scope.owner == Owner::Region && self.ast.is_member(decl) && !is_qualified
    }
}
