//! Checks each node, sees to what it needs, and notes the edits that CUDA needs.

use rex_ir::{Code, Diagnostic};

use super::c::{rewrite, vla_subscripts};
use super::cxx::{container_sizes, folded, host_lambdas, implied, local_lambdas, object, usings};
use super::{Adapter, Draft, accesses, calls, globals, library_calls, mentions};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::analysis::pointers;
use crate::device::reachability;
use crate::device::scope::Owner;
use crate::preprocess::lexer::Kind;

impl Adapter<'_> {
    pub fn scan(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let tree = self.tree;
        let node = &tree.ast[id];
        let at = if node.tokens.is_empty() { draft.tokens.start } else { node.tokens.start };
        if let Some(site) =
            tree.site_of(id).filter(|_| matches!(node.kind, NodeKind::If | NodeKind::Declarations))
            && tree.cxx
        {
            return self.nested.outline(self, site, id, draft);
        }
        if tree.continues_probe(id) {
            return Ok(());
        }
        if let Some(probe) = tree.templates.iter().find(|site| site.tokens.start == at) {
            draft.edits.remove_with_comments(probe.tokens.clone());
            return Ok(());
        }
        if tree.is_discarded(id) && self.scope.owner == Owner::Region && !tree.in_generic_lambda(at)
        {
            // A kernel is no template, and would have to compile it.
            draft.edits.supersede(tree.statement_tokens(id), "{}");
        }
        if node.kind == NodeKind::Mention && draft.folded.iter().any(|it| it.contains(&at)) {
            return Ok(());
        }
        if matches!(node.kind, NodeKind::Cast | NodeKind::Implicit) {
            draft.summary.makes_addresses |= pointers::makes_address(tree, id);
            draft.summary.hides_addresses |= pointers::hides_address(tree, id);
            draft.summary.reinterprets |= pointers::reinterprets(tree, id);
        }
        if node.kind == NodeKind::Subscript {
            accesses::mark_access(tree, id, draft);
        }
        folded::fold_member_types(self, id, draft)?;
        if folded::fold_node(self, id, draft)? || rewrite::rewrite(self, id, draft)? {
            return Ok(());
        }
        object::check_in_reach(tree, self.scope, id, draft)?;
        match (node.kind, node.decl) {
            (NodeKind::HostOnly(what), _) => {
                return Err(tree.host_only(at, what));
            }
            (NodeKind::TooDeep, _) => {
                let span = tree.text.span(&(at..at + 1));
                return Err(Diagnostic::error(Code::Limit, span, "this code is nested too deeply")
                    .help("split it into several statements"));
            }
            (NodeKind::This, _)
                if self.scope.owner == Owner::Region
                    && !object::in_inner_class(tree, at, draft) =>
            {
                let this = object::use_this(self, &node.tokens, draft)?;
                draft.edits.replace(node.tokens.clone(), this);
                return Ok(());
            }
            (NodeKind::Lambda, _) => local_lambdas::drop_captures(tree, self.scope, id, draft),
            (NodeKind::Name | NodeKind::Mention, _)
                if draft.folded.iter().any(|it| it.contains(&at)) =>
            {
                return Ok(());
            }
            (NodeKind::Call, _) if container_sizes::pass_size(self, id, draft)? => return Ok(()),
            (NodeKind::Call, _) => return calls::call(self, id, draft),
            (NodeKind::RangeFor, _) => draft.absorb(&implied::range_operations(self, id)?),
            (NodeKind::Name | NodeKind::Mention, Some(decl)) if tree.is_library_constant(decl) => {
                library_calls::qualify_trait(tree, at, decl, draft)
            }
            (NodeKind::New | NodeKind::Delete, _) => {
                library_calls::heap_operation(self, id, draft)?
            }
            (NodeKind::Name | NodeKind::Member | NodeKind::Mention, Some(decl))
                if host_lambdas::name_in_lambda(self, id, decl, draft)? =>
            {
                return Ok(());
            }
            (NodeKind::Declaration, Some(decl)) if self.local_declaration(id, decl, draft)? => {
                return Ok(());
            }
            (NodeKind::Name | NodeKind::Member, Some(decl))
                if mentions::name(self, id, decl, draft)? =>
            {
                return Ok(());
            }
            (NodeKind::Mention, Some(decl)) => mentions::mention(self, id, decl, draft)?,
            _ => {}
        }
        let only_names = |it: DeclId| tree.ast[it].kind.is_function() && tree.is_unevaluated(at);
        let is_asked = tree.ast[tree.ast.bare(id)].decl.is_some_and(only_names);
        if node.kind.is_expression() && !tree.is_system_constant(id) && !is_asked {
            self.reach().need_type_unless_inside(node.ty, at, &draft.tokens)?;
        }
        local_lambdas::parts_to_scan(tree, id, draft)
            .into_iter()
            .try_for_each(|part| self.scan(part, draft))?;
        if node.kind == NodeKind::Lambda {
            local_lambdas::pin_captures(self, id, draft)
        } else {
            Ok(())
        }
    }

    /// Says whether the node's children have been dealt with.
    fn local_declaration(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) -> Outcome<bool> {
        let tree = self.tree;
        let (ast, entity) = (tree.ast, &tree.ast[decl]);
        let at = ast[id].tokens.start;
        if entity.kind == DeclKind::Function || (entity.kind.is_variable() && entity.external) {
            // The device file declares these at file scope.
            globals::check_not_hidden(tree, id, decl)?;
            draft.edits.supersede(ast[id].tokens.clone(), "");
            return Ok(true);
        }
        let is_using = matches!(entity.kind, DeclKind::Using | DeclKind::UsingDirective);
        if is_using && !ast.is_member(decl) {
            let text = usings::in_block(self, id)?;
            draft.edits.supersede(
                reachability::usings::tokens(tree, id).start..ast[id].tokens.end + 1,
                text,
            );
            return Ok(true);
        }
        if entity.kind.is_function() && ast.body(id).is_some() && !tree.is_defaulted(decl) {
            // Inside a lambda, nvcc takes the methods of a local class for the host's.
            draft.edits.insert(at, "__device__ ");
        }
        if !entity.kind.is_variable() {
            return Ok(false);
        }
        globals::check_static(tree, self.scope, decl, at)?;
        globals::compute_static(tree, id, decl, draft)?;
        if tree.closure(entity.ty).is_some() && self.scope.owner == Owner::Region {
            // Each mention of a lambda of the host has a type of its own in the kernel.
            let is_type =
                |&at: &usize| tree.text.tokens[at].kind == Kind::Name && !tree.is(at, "const");
            if let [name] = Vec::from_iter((at..entity.at.unwrap_or(at)).filter(is_type))[..] {
                draft.edits.supersede(name..name + 1, "auto");
                return ast.operands(id).try_for_each(|it| self.scan(it, draft)).map(|()| true);
            }
        }
        self.reach().need_type_unless_inside(entity.ty, at, &draft.tokens)?;
        implied::need_lifetime(self, entity.ty, at, draft)?;
        if !tree.is_variable_length(decl) {
            return Ok(false);
        }

        vla_subscripts::flatten_declaration(self, id, decl, draft)?;
        Ok(true)
    }
}
