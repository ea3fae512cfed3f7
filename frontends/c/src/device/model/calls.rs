//! Calls. The library's functions only compute values, and the user's are followed.

use rex_ir::{Expr, Intrinsic, Stmt, StmtKind, visit};

use super::{Binding, Frame, Modeller, intrinsic, other};
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::library::{self, Routine};

/// How many calls deep one model goes, and how many nodes of functions it takes in.
const MAX_DEPTH: usize = 8;
const MAX_NODES: usize = 20_000;

/// A call of a function of the user's.
struct Call {
    body: NodeId,
    object: Option<Expr>,
    /// Each parameter, with its argument.
    arguments: Vec<(DeclId, NodeId)>,
}

impl Modeller<'_> {
    /// Takes a call's steps, and gives its value if it has one.
    pub(super) fn call(&mut self, id: NodeId) -> Option<Option<Expr>> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let callee = ast[id].decl.filter(|&it| ast[it].kind.is_function())?;
        let arguments = ast.arguments(id);
        let class = ast[callee].parent.filter(|&it| ast[it].kind.is_class());
        let is_supplied = ast[callee].kind == DeclKind::SpecialMember
            && !tree.is_written(callee)
            && class.is_some_and(|it| tree.is_trivial(ast[it].ty));
        let is_copy = |&it: &NodeId| class.is_some_and(|own| *ast.shape(it) == Shape::Record(own));
        match arguments[..] {
            [from] if is_supplied && tree.is_constructor(callee) && is_copy(&from) => {
                self.value(from).map(Some)
            }
            [to, from] if is_supplied && ast[callee].name == "operator=" && is_copy(&from) => {
                let (value, target) = (self.value(from)?, self.target(to)?);
                self.assign(target.clone(), value, id);
                Some(Some(target))
            }
            _ if tree.is_library(callee) => self.library_call(id, callee, &arguments).map(Some),
            _ => match self.follow(id)? {
                Some(Binding::Data(value)) => Some(Some(value)),
                Some(Binding::Address(_)) => None,
                None => Some(None),
            },
        }
    }

    fn library_call(&mut self, id: NodeId, callee: DeclId, arguments: &[NodeId]) -> Option<Expr> {
        let ast = self.tree.ast;
        let name = library::intrinsic(&ast[callee].name).unwrap_or(&ast[callee].name);
        let is_pure = library::routine(name) == Some(Routine::Pure)
            || matches!(name, "min" | "max" | "clamp")
            || self.tree.is_system_macro(ast[id].tokens.start) && name.starts_with("__builtin_is");
        if !is_pure || !arguments.iter().chain([&id]).all(|&it| ast.shape(it).is_arithmetic()) {
            return None;
        }
        let values = arguments.iter().map(|&it| self.value(it)).collect::<Option<Vec<_>>>()?;
        // `std::max` of reals treats a NaN in a way of its own.
        let kind = match name {
            "max" if ast.shape(id).is_integer() => intrinsic(Intrinsic::Max, values),
            "min" if ast.shape(id).is_integer() => intrinsic(Intrinsic::Min, values),
            "fmax" | "fmaxf" => intrinsic(Intrinsic::Max, values),
            "fmin" | "fminf" => intrinsic(Intrinsic::Min, values),
            _ => other(name, values),
        };
        Some(self.expr(kind, id))
    }

    /// Takes the steps of a function of the user's, and gives what it returns.
    pub(super) fn follow(&mut self, id: NodeId) -> Option<Option<Binding>> {
        let call = self.resolve(id)?;
        self.followed += self.tree.ast.descendants(call.body).count();
        if self.calls.len() == MAX_DEPTH || self.followed > MAX_NODES {
            return None;
        }
        match self.apart(|this| this.formula(id, &call)) {
            Some((steps, result)) if steps.is_empty() => Some(Some(result)),
            _ => self.run(id, call),
        }
    }

    fn resolve(&mut self, id: NodeId) -> Option<Call> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let callee = ast[id].decl?;
        let function = &ast[callee];
        if !matches!(function.kind, DeclKind::Function | DeclKind::Method)
            || function.is_virtual
            || function.parent.is_some_and(|it| ast[it].is_closure)
            || !tree.variants_of(callee).is_empty()
            || ast.result(callee).is_none_or(|it| !tree.is_trivial(it))
        {
            return None;
        }
        let definition = function.instantiated.or(function.definition)?;
        let is_parameter = |&&it: &&NodeId| ast.declares(it) == Some(DeclKind::Parameter);
        let parameters = ast[definition].children.iter().filter(is_parameter);
        let parameters = parameters.map(|&it| ast[it].decl).collect::<Option<Vec<_>>>()?;
        let mut arguments = ast.arguments(id);
        let name = ast.operands(id).find(|&it| ast.names_callee(id, it)).map(|it| ast.bare(it));
        let base =
            name.filter(|&it| ast[it].kind == NodeKind::Member).map(|it| ast.operands(it).next());
        let object = match base {
            Some(Some(base)) => Some(self.object(base)?),
            _ if function.kind != DeclKind::Method || function.is_static => None,
            Some(None) => Some(self.frame.object.clone()?),
            // An operator has its object as its first operand.
            None if arguments.is_empty() => return None,
            None => Some(self.place(arguments.remove(0))?),
        };
        let is_plain = |&it: &DeclId| {
            let ty = ast[it].ty;
            !ast[ty].is_volatile && tree.is_trivial(ty)
        };
        if parameters.len() != arguments.len() || !parameters.iter().all(is_plain) {
            return None;
        }
        let arguments = parameters.into_iter().zip(arguments).collect();
        Some(Call { body: ast.body(definition)?, object, arguments })
    }

    /// What an argument gives to a parameter, or an initializer to a variable.
    pub(super) fn passed(&mut self, decl: DeclId, argument: NodeId) -> Option<Binding> {
        let ast = self.tree.ast;
        Some(match ast[ast[decl].ty].shape {
            // The lengths of its rows may not be those of the argument's.
            Shape::Pointer(row) | Shape::Array(row, _) if self.tree.has_variable_length(row) => {
                return None;
            }
            Shape::Pointer(_) | Shape::Array(..) => {
                Binding::Address(self.address(argument)?.freed())
            }
            Shape::Reference(_) => Binding::Data(self.referent(argument)?),
            _ => Binding::Data(self.value(argument)?),
        })
    }

    /// What a reference is bound to. One of several objects that a condition picks is not known.
    fn referent(&mut self, node: NodeId) -> Option<Expr> {
        use NodeKind::{Binary, Call, Literal};
        let ast = self.tree.ast;
        let is_temporary = match ast.parts(node).0 {
            Binary(operator) => operator != crate::ast::Binary::Comma,
            Call => !ast.returns_reference(ast.bare(node)),
            kind => kind == Literal,
        };
        if is_temporary {
            let value = self.value(node)?;
            let temporary = self.variable("temporary", value.ty.clone(), value.span);
            return self.declare(&temporary, Some(value)).map(|()| temporary);
        }
        self.place(node)
    }

    /// What a function that is one `return` gives, with its arguments in the place of its
    /// parameters. That is right if it takes no steps.
    fn formula(&mut self, id: NodeId, call: &Call) -> Option<Binding> {
        let ast = self.tree.ast;
        let &[only] = &ast[call.body].children[..] else { return None };
        let (NodeKind::Return, &[result]) = ast.parts(only) else { return None };
        let mut frame = Frame { object: call.object.clone(), ..Frame::default() };
        for &(parameter, argument) in &call.arguments {
            frame.locals.insert(parameter, self.passed(parameter, argument)?);
        }
        self.inside(id, frame, |this| this.returned(id, result))
    }

    fn returned(&mut self, call: NodeId, result: NodeId) -> Option<Binding> {
        let ast = self.tree.ast;
        Some(match ast.shape(call) {
            _ if ast.returns_reference(call) => Binding::Data(self.place(result)?),
            Shape::Pointer(_) => Binding::Address(self.address(result)?.freed()),
            _ => Binding::Data(self.value(result)?),
        })
    }

    fn run(&mut self, id: NodeId, call: Call) -> Option<Option<Binding>> {
        let ast = self.tree.ast;
        let mut frame = Frame::default();
        if let Some(object) = call.object {
            let mut object = Binding::Data(object);
            self.pin("this", &mut object)?;
            frame.object = if let Binding::Data(it) = object { Some(it) } else { None };
        }
        for (parameter, argument) in call.arguments {
            frame.locals.insert(parameter, self.bind(parameter, Some(argument))?);
        }
        let is_return = |&it: &NodeId| ast[it].kind == NodeKind::Return;
        let statements = &ast[call.body].children[..];
        if let [before @ .., last] = statements
            && ast.descendants(call.body).filter(is_return).eq([*last])
            && let &[result] = &ast[*last].children[..]
            && *ast.shape(id) != Shape::Void
        {
            return self.inside(id, frame, |this| {
                before.iter().try_for_each(|&it| this.statement(it))?;
                let mut result = this.returned(id, result)?;
                match &mut result {
                    Binding::Data(value) if !ast.returns_reference(id) => {
                        *value = this.saved("result", value.clone())?;
                    }
                    _ => this.pin("result", &mut result)?,
                }
                Some(Some(result))
            });
        }
        let result = match ast.shape(id) {
            Shape::Void => None,
            _ if ast.returns_reference(id) => return None,
            _ => Some(self.result(id)?),
        };
        let label = format!("return_{}_{}", id.0, self.followed);
        frame.exit = Some((label.clone(), result.clone()));
        let mut steps = self.inside(id, frame, |this| this.block(call.body))?;
        drop_last_jumps(&mut steps, &label);
        if visit::any_stmt(&steps, &|it| matches!(&it.kind, StmtKind::Goto(to) if *to == label)) {
            steps = vec![Stmt::new(StmtKind::Block(steps), self.span(id))];
            steps.push(Stmt::new(StmtKind::Label(label), self.span(id)));
        }
        self.step(StmtKind::Block(steps), id);
        Some(result.map(Binding::Data))
    }

    fn inside<T>(&mut self, call: NodeId, frame: Frame, make: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.frame, frame);
        self.calls.push(call);
        let made = make(self);
        self.calls.pop();
        self.frame = outer;
        made
    }
}

/// Drops the jumps to a label that follows some steps. `if (c) return; rest` becomes
/// `if (c) {} else rest`.
fn drop_last_jumps(steps: &mut Vec<Stmt>, label: &str) {
    let jumps = |it: &Stmt| matches!(&it.kind, StmtKind::Goto(to) if to == label);
    let leaves = |it: &Stmt| match &it.kind {
        StmtKind::If { then, otherwise, .. } => {
            then.last().is_some_and(jumps) && otherwise.is_empty()
        }
        _ => false,
    };
    if let Some(at) = steps.iter().position(leaves) {
        let rest = steps.split_off(at + 1);
        if let StmtKind::If { otherwise, .. } = &mut steps[at].kind {
            *otherwise = rest;
        }
    }
    if steps.pop_if(|it| jumps(it)).is_none()
        && let Some(last) = steps.last_mut()
        && matches!(last.kind, StmtKind::If { .. } | StmtKind::Block(_))
    {
        last.blocks_mut().into_iter().for_each(|it| drop_last_jumps(it, label));
    }
}
