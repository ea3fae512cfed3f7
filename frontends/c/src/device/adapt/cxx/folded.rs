//! Expressions that the device file has as their result, as it could not compute them.

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::analysis::uses;
use crate::device::{Builder, Outcome, Owner};

impl Builder<'_> {
    /// Says whether the node and its children have been dealt with.
    pub fn fold_node(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, node) = (self.ast, &self.ast[id]);
        let mut tokens = node.tokens.clone();
        let text = match (node.real, node.value) {
            (Some(real), _) if *ast.shape(id) == (Shape::Real { bytes: 4 }) => {
                format!("{:?}f", real as f32)
            }
            (Some(real), _) => format!("{real:?}"),
            (_, Some(value)) if self.asks_about_host(id) || self.reads_captured_constant(id) => {
                self.typed_literal(value, node.ty, tokens.start)?
            }
            _ if self.is_type_of_lambda_call(id) => {
                tokens = tokens.start - 2..tokens.end + 1;
                let callee = node.decl.filter(|_| node.kind == NodeKind::Call);
                let reference = callee.and_then(|it| ast.reference_result(it));
                self.type_operand(reference.unwrap_or(node.ty), tokens.start)?
            }
            _ => return self.fold_choice(id, draft),
        };
        draft.edits.replace(tokens, text);
        Ok(true)
    }

    /// Writes out types such as `std::vector<double>::value_type`, whose class the device lacks.
    pub fn fold_member_types(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        let is_hosts = |it: DeclId| {
            ast[it].kind.is_class()
                && ast[it].at.is_none()
                && !self.is_library_class(it)
                && !self.is_library_constant(it)
        };
        let is_member_type = |&it: &DeclId| {
            ast[it].kind == DeclKind::Typedef
                && ast[it].parent.is_some_and(is_hosts)
                && self.scope.owner != Owner::Declaration
        };
        let mentions = ast[id].children.iter().filter(|&&it| ast[it].kind == NodeKind::Mention);
        let found = mentions
            .filter_map(|&it| Some((ast[it].tokens.clone(), ast[it].decl.filter(is_member_type)?)));
        for (tokens, typedef) in Vec::from_iter(found) {
            let ty = self.type_operand(ast[typedef].ty, tokens.start)?;
            let tokens = self.qualifier_start(tokens.start)..tokens.end;
            draft.folded.push(tokens.clone());
            draft.edits.replace(tokens, ty);
        }
        Ok(())
    }

    /// Where `typename a::b<c>::` starts before a name.
    fn qualifier_start(&self, mut at: usize) -> usize {
        while at > 1 && self.text.is(at - 1, "::") {
            let mut depth = 0;
            at = (0..at - 1)
                .rfind(|&at| {
                    depth += i32::from(self.text.is(at, ">"))
                        + 2 * i32::from(self.text.is(at, ">>"))
                        - i32::from(self.text.is(at, "<"));
                    depth <= 0 && !self.text.is(at, "<")
                })
                .unwrap_or(0);
        }
        at - usize::from(self.text.is(at.wrapping_sub(1), "typename"))
    }

    /// Whether a node names a template parameter that stands for a type that the device lacks.
    fn asks_about_host(&self, id: NodeId) -> bool {
        let is_it = |at| self.scope.host_types.iter().any(|name| self.text.is(at, name));
        !self.scope.host_types.is_empty() && self.ast[id].tokens.clone().any(is_it)
    }

    /// Whether a node reads an object that is constant on the host, and a variable in the kernel.
    fn reads_captured_constant(&self, id: NodeId) -> bool {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let is_captured = |it: DeclId| {
            ast.is_local(it)
                && !self.scope.holds(&ast[it])
                && !ast[ast.referent(ast[it].ty)].shape.is_arithmetic()
                && self.closure(ast[it].ty).is_none()
        };
        matches!(ast[id].kind, NodeKind::Member | NodeKind::Call | NodeKind::Subscript)
            && self.scope.is_kernel
            && !self.text.is(at.wrapping_sub(1), "&")
            && ast.descendants(id).filter_map(|it| ast.variable(it)).any(is_captured)
            && !self.in_generic_lambda(at)
    }

    fn is_type_of_lambda_call(&self, id: NodeId) -> bool {
        let (ast, tokens) = (self.ast, &self.ast[id].tokens);
        let is_hosts = |it| {
            uses::named(ast, it)
                .is_some_and(|it| self.closure(ast[it].ty).is_some() && !self.scope.holds(&ast[it]))
        };
        self.scope.owner == Owner::Region
            && ast[id].kind.is_expression()
            && self.text.is(tokens.start.wrapping_sub(2), "decltype")
            && self.text.is(tokens.end, ")")
            && ast.descendants(id).any(is_hosts)
    }

    /// The condition of an `if constexpr` shows in the branch that it has discarded.
    fn fold_choice(&mut self, id: NodeId, draft: &mut Draft) -> Outcome<bool> {
        let (ast, at) = (self.ast, self.ast[id].tokens.start);
        let [condition, branches @ ..] = &ast[id].children[..] else { return Ok(false) };
        if ast[id].kind != NodeKind::If
            || !self.text.is(at + 1, "constexpr")
            || !self.has_plain_condition(id)
            || !self.asks_about_host(*condition)
            || self.in_generic_lambda(at)
        {
            return Ok(false);
        }
        let holds = branches.first().is_some_and(|&then| !self.is_discarded(then));
        draft.edits.replace(self.balanced(*condition), holds.to_string());
        branches.iter().try_for_each(|&it| self.scan(it, draft)).map(|()| true)
    }
}
