//! What the names and calls of one function do to variables.

use std::collections::HashMap;
use std::ops::Range;

use rex_ir::host_flow::{Reach, Step, VariableId};
use rex_ir::{Access, Flow};

use super::{Model, Part};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId, Unary};
use crate::device::analysis::uses::{self, Found};
use crate::sites::Site;

pub struct Accesses<'m, 'a> {
    pub model: &'m mut Model<'a>,
    found: HashMap<NodeId, Found>,
    /// An instantiation that rex has not seen may do anything around its constructs.
    is_open: bool,
}

impl<'m, 'a> Accesses<'m, 'a> {
    pub fn new(model: &'m mut Model<'a>, same: &[NodeId]) -> Self {
        let tree = model.tree;
        let found = same.iter().flat_map(|&it| uses::trace(tree.ast, tree.cxx, it));
        let is_open = model.functions.is_open(tree, same[0]);
        Self { model, found: found.map(|it| (it.node, it)).collect(), is_open }
    }

    pub fn uses(&self) -> impl Iterator<Item = &Found> {
        self.found.values()
    }

    /// Those of a device construct, if the model may have it.
    pub fn regions(&self, site: &Site) -> Range<usize> {
        let regions = self.model.regions.get(&site.directive.span).filter(|_| !self.is_open);
        regions.cloned().unwrap_or_default()
    }

    /// `None` if the node names no variable.
    pub fn name(&mut self, node: NodeId) -> Option<Vec<Step>> {
        let &Found { decl, access, pointee, receiver, .. } = self.found.get(&node)?;
        // The library's routines that are a receiver keep nothing.
        let is_kept = receiver.is_none_or(|it| !self.model.tree.ast[it].kind.is_function());
        let mut steps = Vec::new();
        // Even `sizeof` reads the length of an array type.
        for (access, part) in [(access.max(Access::Read), Part::Own), (pointee, Part::Pointee)] {
            if access == Access::None {
                continue;
            }
            let variable = self.model.variable(decl, part);
            let is_read = access == Access::Read;
            steps.push(if is_read { Flow::Reads(variable) } else { Flow::Hands(variable) });
            if access == Access::Escape && is_kept {
                self.model.flow[variable].reach = Reach::Anywhere;
            }
        }
        // A pointer that changes leads elsewhere.
        if access >= Access::Write {
            self.note_change(decl);
        }
        Some(steps)
    }

    /// For code that may run at another time, or whose order is not known.
    pub fn expose_all(&mut self, node: NodeId) {
        for each in self.model.tree.ast.descendants(node) {
            let Some(decl) = self.found.get(&each).map(|it| it.decl) else { continue };
            for part in [Part::Own, Part::Pointee] {
                let variable = self.model.variable(decl, part);
                self.model.flow[variable].reach = Reach::Anywhere;
            }
        }
    }

    /// For a directive's probe, in which an array stands for its elements and not for an address.
    pub fn listed(&mut self, probe: NodeId) -> Vec<Step> {
        let (ast, mut steps) = (self.model.tree.ast, Vec::new());
        for &Found { decl, .. } in ast.descendants(probe).filter_map(|it| self.found.get(&it)) {
            let pointee = ast.holds_pointers(ast.referent(ast[decl].ty)).then_some(Part::Pointee);
            let parts = [Part::Own].into_iter().chain(pointee);
            steps.extend(parts.map(|part| Flow::Hands(self.model.variable(decl, part))));
        }
        steps
    }

    /// The steps of assigning to an expression, if it is all of a variable or of a number that a
    /// pointer leads to.
    pub fn assigned(&mut self, target: NodeId) -> Option<Vec<Step>> {
        let ast = self.model.tree.ast;
        match ast.parts(target) {
            (NodeKind::Name, _) => {
                let found = self.found.get(&ast.bare(target));
                let decl = found.filter(|it| it.access == Access::Write)?.decl;
                Some(vec![self.declared(decl)])
            }
            (NodeKind::Unary(Unary::Dereference), &[pointer]) => {
                let found = self.found.get(&ast.bare(pointer));
                let decl = found.filter(|it| it.pointee == Access::Write)?.decl;
                let [own, pointee] =
                    [Part::Own, Part::Pointee].map(|it| self.model.variable(decl, it));
                let is_all = matches!(self.model.flow[pointee].reach, Reach::Caller { .. });
                is_all.then(|| vec![Flow::Reads(own), Flow::Sets(pointee)])
            }
            _ => None,
        }
    }

    /// The step by which a variable starts afresh.
    pub fn declared(&mut self, decl: DeclId) -> Step {
        self.note_change(decl);
        Flow::Sets(self.model.variable(decl, Part::Own))
    }

    fn note_change(&mut self, decl: DeclId) {
        let ast = self.model.tree.ast;
        if ast[decl].kind == DeclKind::Parameter
            && matches!(ast[ast[decl].ty].shape, Shape::Pointer(_))
        {
            let pointee = self.model.variable(decl, Part::Pointee);
            self.model.flow[pointee].reach = Reach::Anywhere;
        }
    }

    /// The steps of a call, and the operands that they do not account for.
    pub fn call(
        &mut self,
        call: NodeId,
        mut lent: Vec<(usize, VariableId)>,
    ) -> (Vec<Step>, Vec<NodeId>) {
        let (tree, ast) = (self.model.tree, self.model.tree.ast);
        let mut operands = Vec::from_iter(ast.operands(call));
        let is_plain = |it: &DeclId| ast[*it].kind == DeclKind::Function && !tree.is_library(*it);
        if let Some(callee) = self.model.callee(call).filter(is_plain) {
            let pairs = ast.arguments(call).into_iter().zip(ast.parameters(callee));
            for (position, (argument, &ty)) in pairs.enumerate() {
                if let Some(variable) = self.lent(argument, ty) {
                    lent.push((position, variable));
                    operands.retain(|it| *it != argument);
                }
            }
        }
        (self.model.call(call, lent), operands)
    }

    /// The number that a parameter of this type refers or points to, if it is all of a variable.
    fn lent(&mut self, argument: NodeId, parameter: TypeId) -> Option<VariableId> {
        let ast = self.model.tree.ast;
        let (name, number, part) = match (&ast[parameter].shape, ast.parts(argument)) {
            (&Shape::Reference(ty), _) => (argument, ty, Part::Own),
            (&Shape::Pointer(ty), (NodeKind::Unary(Unary::Address), &[name])) => {
                (name, ty, Part::Own)
            }
            (&Shape::Pointer(ty), _) => (argument, ty, Part::Pointee),
            _ => return None,
        };
        let decl = ast.variable(name)?;
        let own = match (&ast[ast[decl].ty].shape, part) {
            (&Shape::Pointer(ty), Part::Pointee) if ast[decl].kind == DeclKind::Parameter => ty,
            (_, Part::Pointee) => return None,
            (_, Part::Own) => ast.referent(ast[decl].ty),
        };
        let is_same = ast[number].shape.is_arithmetic() && ast.same_type(number, own);
        is_same.then(|| self.model.variable(decl, part))
    }

    /// The pointer that an argument passes on, whose own value is read.
    pub fn passed_pointers(&mut self, call: NodeId, others: &[NodeId]) -> Vec<Step> {
        let ast = self.model.tree.ast;
        let lent = ast.operands(call).filter(|it| !others.contains(it));
        let pointers = lent.filter(|it| matches!(ast.shape(*it), Shape::Pointer(_)));
        let variables = pointers.filter_map(|it| ast.variable(it));
        variables.map(|decl| Flow::Reads(self.model.variable(decl, Part::Own))).collect()
    }
}
