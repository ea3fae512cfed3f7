//! What a call does, beside evaluating its arguments.

use rex_ir::Flow;
use rex_ir::host_flow::{Call, Event, Revelation, Step, VariableId};

use super::Model;
use super::functions::{Function, is_declared_with};
use super::library::{self, Effect};
use super::objects::{self, Implied};
use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::queries::Tree;

impl Model<'_> {
    /// The function that a call is sure to run.
    pub(super) fn callee(&self, call: NodeId) -> Option<DeclId> {
        let ast = self.tree.ast;
        let is_known = |it: &DeclId| ast[*it].kind.is_function() && !ast[*it].is_virtual;
        ast[call].decl.filter(|it| is_known(it) && !self.has_variants)
    }

    pub(super) fn call(&mut self, call: NodeId, lent: Vec<(usize, VariableId)>) -> Vec<Step> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let Some(callee) = self.callee(call) else { return vec![Step::unknown_call()] };
        let class = ast[callee].parent.filter(|_| ast[callee].kind == DeclKind::SpecialMember);
        if tree.is_library(callee) {
            let is_plain =
                class.and_then(|it| ast[it].record.as_ref()).is_some_and(|it| it.is_plain);
            let is_trivial = is_plain && ast[callee].is_defaulted;
            let output = library::is_console_output(ast, call).then_some(Revelation::InputOutput);
            let effect = output.map(Effect::Reveals).or_else(|| library::effect(ast, callee));
            return match effect.or(is_trivial.then_some(Effect::Quiet)) {
                Some(Effect::Quiet) => Vec::new(),
                Some(Effect::Reveals(exit @ Revelation::Exit)) => {
                    vec![Event::Reveals(exit).into(), Event::Stop.into()]
                }
                Some(Effect::Reveals(what)) => vec![Event::Reveals(what).into()],
                Some(Effect::Aborts) => vec![Event::Stop.into()],
                None => vec![Step::unknown_call()],
            };
        }
        match class.filter(|_| ast[callee].is_defaulted || !tree.is_written(callee)) {
            // It is one that the compiler supplies, or that the class has from a base.
            Some(class) => {
                self.implied(objects::of_parts(tree, class, objects::life_of(tree, callee)))
            }
            None => self.user_call(callee, lent),
        }
    }

    pub(super) fn implied(&mut self, callees: Implied) -> Vec<Step> {
        let mut steps = |callee: Option<DeclId>| match callee.filter(|_| !self.has_variants) {
            Some(callee) => {
                // Its operands are not known.
                let all = self.keeping.as_ref().map(|it| Flow::Hands(it.storage.all));
                let all = all.filter(|_| !self.tree.ast.parameters(callee).is_empty());
                Step::perhaps(all.into_iter().chain(self.user_call(callee, Vec::new())).collect())
            }
            None => Step::unknown_call(),
        };
        callees.into_iter().map(&mut steps).collect()
    }

    fn user_call(&mut self, callee: DeclId, lent: Vec<(usize, VariableId)>) -> Vec<Step> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let function = Function::of(tree, callee);
        let is_certain = self.functions.is_certain(function) && !is_replaceable(tree, callee);
        let routine = is_certain.then(|| self.want(function));
        let declarations = ast.patterns(callee).flat_map(|it| &ast[it].nodes);
        let parameters = declarations.flat_map(|it| &ast[*it].children);
        let mut parameters =
            parameters.filter(|it| ast.declares(**it) == Some(DeclKind::Parameter));
        let has_active_default = tree.cxx && parameters.any(|it| objects::may_act(tree, *it));
        let call = Event::Call(Call { routine, lent, may_keep: true, ..Call::default() }).into();
        has_active_default.then(Step::unknown_call).into_iter().chain([call]).collect()
    }
}

/// Whether the linker may put another function in its place.
pub(super) fn is_replaceable(tree: &Tree, function: DeclId) -> bool {
    is_declared_with(tree, function, "weak weakref alias ifunc target target_clones")
}
