//! What text does to each element, as a [`Model`]. Text that does anything else has none.
//!
//! A local pointer, a reference and a parameter of a called function leave no trace: each is bound
//! to the data that it leads to, with the subscripts on the way saved in variables. That is exact,
//! because text that stores an address has no model.

mod calls;
mod places;
mod statements;
mod values;

use std::collections::HashMap;

use rex_ir::{
    Expr, ExprKind, Intrinsic, Model, Span, Stmt, StmtKind, Symbol, SymbolId, Type, visit,
};

use crate::ast::{DeclId, NodeId, Shape};
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::Tables;
use places::Address;

pub struct Modeller<'a> {
    tree: &'a Tree<'a>,
    tables: &'a mut Tables,
    scope: &'a Scope,
    /// Those of the current block so far.
    steps: Vec<Stmt>,
    frame: Frame,
    /// The calls that are being followed, from the outermost in.
    calls: Vec<NodeId>,
    /// How many nodes the functions have that have been followed.
    followed: usize,
}

/// The text itself, or one call of a function.
#[derive(Default)]
struct Frame {
    locals: HashMap<DeclId, Binding>,
    /// `*this`, in a method that is called.
    object: Option<Expr>,
    /// Where a called function's `return` goes, and the variable that gets its value.
    exit: Option<(String, Option<Expr>)>,
}

#[derive(Clone)]
enum Binding {
    /// A designator, or the value of a parameter that is only read.
    Data(Expr),
    Address(Address),
}

impl<'a> Modeller<'a> {
    pub fn new(tree: &'a Tree<'a>, tables: &'a mut Tables, scope: &'a Scope) -> Self {
        let (steps, frame, calls) = Default::default();
        Self { tree, tables, scope, steps, frame, calls, followed: 0 }
    }

    pub fn statements(self, nodes: &[NodeId]) -> Option<Box<Model>> {
        self.model(|this| nodes.iter().try_for_each(|&it| this.statement(it)).map(|()| None))
    }

    pub fn expression(self, node: NodeId) -> Option<Box<Model>> {
        let ast = self.tree.ast;
        self.model(|this| match ast.shape(node) {
            Shape::Void => this.statement(node).map(|()| None),
            Shape::Pointer(_) => this.address(node)?.sum(this.ty(node)).map(Some),
            _ => this.value(node).map(Some),
        })
    }

    /// That of what a reference is bound to.
    pub fn designator(self, node: NodeId) -> Option<Box<Model>> {
        self.model(|this| this.place(node).map(Some))
    }

    fn model(mut self, make: impl FnOnce(&mut Self) -> Option<Option<Expr>>) -> Option<Box<Model>> {
        let Scope { owner, is_kernel, captures, .. } = self.scope;
        if !(*is_kernel || *owner == Owner::Procedure) || captures.is_some() {
            return None;
        }
        let known = self.tables.unit.symbols.len();
        let Some(value) = make(&mut self) else {
            self.tables.unit.symbols.truncate(known);
            return None;
        };
        Some(Box::new(Model { steps: self.steps, value }))
    }

    fn ty(&mut self, node: NodeId) -> Type {
        self.tables.ty(self.tree, self.tree.ast[node].ty)
    }

    /// What a called function does shows at the call.
    fn span(&self, node: NodeId) -> Span {
        self.tree.span(self.calls.first().copied().unwrap_or(node))
    }

    fn expr(&mut self, kind: ExprKind, node: NodeId) -> Expr {
        Expr::new(kind, self.ty(node), self.span(node))
    }

    fn step(&mut self, kind: StmtKind, node: NodeId) {
        self.steps.push(Stmt::new(kind, self.span(node)));
    }

    /// The steps that `make` takes, apart from the others.
    fn apart<T>(&mut self, make: impl FnOnce(&mut Self) -> Option<T>) -> Option<(Vec<Stmt>, T)> {
        let outer = std::mem::take(&mut self.steps);
        let made = make(self);
        let steps = std::mem::replace(&mut self.steps, outer);
        Some((steps, made?))
    }

    /// A variable of the model's own.
    fn variable(&mut self, name: &str, ty: Type, span: Span) -> Expr {
        let mut symbol = Symbol::local(name, ty.clone(), span);
        (symbol.attributes.distinct, symbol.attributes.unaliased) = (true, true);
        Expr::new(ExprKind::Variable(self.tables.unit.add_symbol(symbol)), ty, span)
    }

    fn declare(&mut self, variable: &Expr, initializer: Option<Expr>) -> Option<()> {
        let kind =
            StmtKind::Declare { symbol: variable.as_variable()?, initializer, constant: false };
        self.steps.push(Stmt::new(kind, variable.span));
        (!self.tables.unit.holds_addresses(&variable.ty)).then_some(())
    }

    /// The value that an expression has now, whatever steps follow.
    fn saved(&mut self, name: &str, value: Expr) -> Option<Expr> {
        if value.as_integer().is_some() {
            return Some(value);
        }
        let variable = self.variable(name, value.ty.clone(), value.span);
        self.declare(&variable, Some(value))?;
        Some(variable)
    }
}

fn intrinsic(intrinsic: Intrinsic, operands: impl IntoIterator<Item = Expr>) -> ExprKind {
    ExprKind::Intrinsic { intrinsic, arguments: operands.into_iter().map(Some).collect() }
}

/// Equal names stand for the same function.
fn other(name: &str, operands: impl IntoIterator<Item = Expr>) -> ExprKind {
    let name = Expr::new(ExprKind::Character(name.into()), Type::Opaque, Span::default());
    intrinsic(Intrinsic::Other, [name].into_iter().chain(operands))
}

fn converted(value: Expr, ty: &Type) -> Expr {
    let span = value.span;
    match value.ty == *ty {
        true => value,
        false => Expr::new(ExprKind::Convert(Box::new(value)), ty.clone(), span),
    }
}

/// Those that an expression names. A designator's own comes first.
fn variables(expr: &Expr) -> Vec<SymbolId> {
    let mut named = Vec::new();
    visit::each_expr(expr, &mut |it| named.extend(it.as_variable()));
    named
}

/// Whether some steps assign any of some variables, or elements of an array among them.
fn changes(steps: &[Stmt], variables: &[SymbolId]) -> bool {
    let assigned = |step: &Stmt| match &step.kind {
        StmtKind::Assign { target, .. } => {
            let mut parts =
                std::iter::successors(Some(target), |it| it.operands().first().copied());
            target.root().filter(|_| !parts.any(|it| matches!(it.ty, Type::Pointer(_))))
        }
        StmtKind::Loop(nest) => Some(nest.control.variable),
        _ => None,
    };
    visit::any_stmt(steps, &|step| assigned(step).is_some_and(|it| variables.contains(&it)))
}
