//! Designators, and the addresses that lead to them.

use rex_ir::{BinaryOp, Expr, ExprKind, Storage, Subscript, Type};

use super::{Binding, Modeller, converted, other};
use crate::ast::{Binary, DeclId, DeclKind, NodeId, NodeKind, Shape, Unary};
use crate::device::analysis::uses;

#[derive(Clone)]
pub enum Address {
    /// That of an object that is no element.
    Of(Expr),
    /// Some elements past where a pointer points, or past the start of an array.
    Into {
        base: Expr,
        offset: Option<Expr>,
        /// It has been taken or handed on, and may then be moved out of its row.
        is_free: bool,
    },
}

fn wide(operator: BinaryOp, one: Expr, other: Expr) -> Expr {
    let span = other.span;
    let [one, other] = [one, other].map(|it| Box::new(converted(it, &Type::LONG)));
    Expr::new(ExprKind::Binary(operator, one, other), Type::LONG, span)
}

/// The array and the subscript of a row.
fn row(array: &Expr) -> Option<(&Expr, &Expr, Option<u64>)> {
    match (&array.kind, &array.ty) {
        (ExprKind::Index { base, subscripts }, Type::Vector { length, .. }) => {
            let [Subscript::Index(at)] = &subscripts[..] else { return None };
            Some((base, at, *length))
        }
        _ => None,
    }
}

/// A place in a row, as one among all the elements of its array. Programs step from row to row
/// with a pointer such as `&a[j][0]`, though C does not allow it.
fn flattened(base: Expr, mut offset: Option<Expr>) -> Option<(Expr, Option<Expr>)> {
    let (Some(_), Type::Vector { element, .. }) = (row(&base), &base.ty) else {
        return Some((base, offset));
    };
    let (span, mut whole, mut size) = (base.span, &base, None);
    while let Some((array, at, length)) = row(whole) {
        let length = length.map_or(other("length", []), |it| ExprKind::Integer(it.into()));
        let length = Expr::new(length, Type::LONG, span);
        let step = size.map_or(length.clone(), |size| wide(BinaryOp::Multiply, size, length));
        let start = wide(BinaryOp::Multiply, at.clone(), step.clone());
        offset = Some(offset.map_or(start.clone(), |rest| wide(BinaryOp::Add, start, rest)));
        (whole, size) = (array, Some(step));
    }
    let all = ExprKind::Index { base: Box::new(whole.clone()), subscripts: Vec::new() };
    let all = Expr::new(all, Type::Vector { element: element.clone(), length: None }, span);
    (!matches!(**element, Type::Vector { .. })).then_some((all, offset))
}

impl Address {
    pub fn freed(self) -> Self {
        match self {
            Self::Into { base, offset, .. } => Self::Into { base, offset, is_free: true },
            of => of,
        }
    }

    fn moved(self, operator: BinaryOp, by: Expr) -> Option<Self> {
        if by.as_integer() == Some(0) {
            return Some(self);
        }
        let Self::Into { base, offset, is_free } = self else { return None };
        let (base, offset) = if is_free { flattened(base, offset)? } else { (base, offset) };
        let offset = match (offset, operator) {
            (None, BinaryOp::Add) => by,
            (None, _) => wide(operator, Expr::integer(0, Type::LONG, by.span), by),
            (Some(start), _) => wide(operator, start, by),
        };
        Some(Self::Into { base, offset: Some(offset), is_free })
    }

    /// As a [`rex_ir::Model`] gives it.
    pub fn sum(self, ty: Type) -> Option<Expr> {
        let Self::Into { base, offset, .. } = self else { return None };
        let (base, offset) = flattened(base, offset)?;
        let span = base.span;
        let offset = offset.unwrap_or(Expr::integer(0, Type::INT, span));
        Some(Expr::new(ExprKind::Binary(BinaryOp::Add, Box::new(base), Box::new(offset)), ty, span))
    }

    /// What it leads to.
    pub fn target(self, ty: Type) -> Expr {
        let (base, offset) = match self {
            Self::Of(object) => return object,
            Self::Into { base, offset, .. } => (base, offset),
        };
        let span = offset.as_ref().map_or(base.span, |it| base.span.to(it.span));
        let offset = offset.unwrap_or(Expr::integer(0, Type::INT, span));
        let kind = match base.root() {
            Some(_) => {
                ExprKind::Index { base: Box::new(base), subscripts: vec![Subscript::Index(offset)] }
            }
            None => other("[]", [base, offset]),
        };
        Expr::new(kind, ty, span)
    }
}

impl Modeller<'_> {
    /// What an expression designates. Constant data of the file has no variable at its root.
    pub(super) fn place(&mut self, id: NodeId) -> Option<Expr> {
        let ast = self.tree.ast;
        if ast[ast[id].ty].is_volatile {
            return None;
        }
        if let Some(decl) = uses::named(ast, id) {
            return self.named(id, decl);
        }
        let operands = Vec::from_iter(ast.operands(id));
        match (ast[id].kind, &operands[..]) {
            (NodeKind::Parentheses, &[inner]) => self.place(inner),
            // It adds `const`, or goes to a base class, whose fields the record has too.
            (NodeKind::Implicit, &[inner])
                if ast.same_type(ast[id].ty, ast[inner].ty)
                    || ast.layout(ast[inner].ty).is_some() =>
            {
                self.place(inner)
            }
            (NodeKind::Member, &[base]) => {
                let object = self.object(base)?;
                self.member(object, ast[id].decl?, id)
            }
            (NodeKind::Unary(Unary::Dereference), &[pointer]) => {
                Some(self.address(pointer)?.target(self.ty(id)))
            }
            (NodeKind::Subscript, &[one, other]) => {
                Some(self.offset(one, BinaryOp::Add, other)?.target(self.ty(id)))
            }
            (NodeKind::Call, _) if ast.returns_reference(id) => match self.follow(id)?? {
                Binding::Data(place) => Some(place),
                Binding::Address(_) => None,
            },
            _ => None,
        }
    }

    /// What stands before `.` or `->`.
    pub(super) fn object(&mut self, node: NodeId) -> Option<Expr> {
        match *self.tree.ast.shape(node) {
            Shape::Pointer(record) => {
                Some(self.address(node)?.target(self.tables.ty(self.tree, record)))
            }
            _ => self.place(node),
        }
    }

    fn named(&mut self, id: NodeId, decl: DeclId) -> Option<Expr> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let symbol = match self.frame.locals.get(&decl) {
            Some(Binding::Data(data)) => return Some(Expr { span: self.span(id), ..data.clone() }),
            Some(Binding::Address(_)) => return None,
            None if self.calls.is_empty() => self.scope.bound.get(&decl),
            None if ast[decl].kind == DeclKind::Field => {
                return self.member(self.frame.object.clone()?, decl, id);
            }
            None => (self.tables.symbols.get(&decl))
                .filter(|&&it| matches!(self.tables.unit[it].storage, Storage::Global(_))),
        };
        if let Some(&symbol) = symbol {
            let ty = self.tables.unit[symbol].ty.clone();
            let is_plain = self.scope.aliases.iter().all(|it| it.symbol != symbol);
            return is_plain.then(|| Expr::new(ExprKind::Variable(symbol), ty, self.span(id)));
        }
        let is_fixed = tree.is_constant(decl) || tree.is_table(decl);
        is_fixed.then(|| self.expr(other(&format!("{} {}", ast[decl].name, decl.0), []), id))
    }

    fn member(&mut self, object: Expr, field: DeclId, node: NodeId) -> Option<Expr> {
        let ast = self.tree.ast;
        let (name, class) = (&ast[field].name, &ast[ast[field].parent?]);
        if ast[field].kind != DeclKind::Field
            || ast[field].bit_field
            || ast[field].ty != ast.referent(ast[field].ty)
            || class.record.as_ref()?.is_union
        {
            return None;
        }
        if object.root().is_none() {
            return Some(self.expr(other(&format!(".{name}"), [object]), node));
        }
        let Type::Record(record) = object.ty else { return None };
        let fields = &self.tables.unit[record].fields;
        let [field] = Vec::from_iter((0..fields.len()).filter(|&it| fields[it].name == *name))[..]
        else {
            return None;
        };
        // The members of an anonymous union are fields of the record around it.
        let own = fields[field].offset..fields[field].offset + fields[field].size;
        let meeting = |it: &&rex_ir::Field| it.offset < own.end && own.start < it.offset + it.size;
        let is_alone = fields.iter().filter(meeting).count() <= 1;
        is_alone.then(|| self.expr(ExprKind::Member { base: Box::new(object), field }, node))
    }

    /// Where a pointer points, or where an array starts.
    pub(super) fn address(&mut self, id: NodeId) -> Option<Address> {
        let ast = self.tree.ast;
        let local = uses::named(ast, id).and_then(|it| self.frame.locals.get(&it));
        if let Some(Binding::Address(address)) = local {
            return Some(address.clone());
        }
        let operands = Vec::from_iter(ast.operands(id));
        match (ast[id].kind, &operands[..]) {
            (NodeKind::Parentheses, &[inner]) => self.address(inner),
            (NodeKind::Implicit | NodeKind::Cast, &[inner]) => {
                let [to, from] = [id, inner].map(|it| match self.ty(it) {
                    Type::Pointer(element) | Type::Vector { element, .. } => Some(element),
                    _ => None,
                });
                // Two variable lengths may differ.
                let is_fixed = |it: &Type| it.size(&self.tables.unit.records).is_some();
                let keeps = to == from && (ast[id].kind == NodeKind::Implicit || is_fixed(&*to?));
                self.address(inner).filter(|_| keeps)
            }
            (NodeKind::This, _) => self.frame.object.clone().map(Address::Of),
            (NodeKind::Binary(Binary::Add), &[one, other]) => {
                self.offset(one, BinaryOp::Add, other)
            }
            (NodeKind::Binary(Binary::Subtract), &[pointer, by]) => {
                self.offset(pointer, BinaryOp::Subtract, by)
            }
            (NodeKind::Unary(Unary::Address), &[inner]) => {
                let place = self.place(inner)?;
                let ExprKind::Index { base, mut subscripts } = place.kind else {
                    return Some(Address::Of(place));
                };
                let Subscript::Index(offset) = subscripts.pop()? else { return None };
                let offset = Some(offset).filter(|it| it.as_integer() != Some(0));
                Some(Address::Into { base: *base, offset, is_free: true })
            }
            (NodeKind::Call, _) if !ast.returns_reference(id) => match self.follow(id)?? {
                Binding::Address(address) => Some(address),
                Binding::Data(_) => None,
            },
            _ => Some(Address::Into { base: self.place(id)?, offset: None, is_free: false }),
        }
    }

    fn offset(&mut self, one: NodeId, operator: BinaryOp, other: NodeId) -> Option<Address> {
        let (pointer, by) =
            if self.tree.ast.shape(one).is_integer() { (other, one) } else { (one, other) };
        self.address(pointer)?.moved(operator, self.value(by)?)
    }

    /// Makes a binding stand for the same data from now on.
    pub(super) fn pin(&mut self, name: &str, binding: &mut Binding) -> Option<()> {
        let mut part = match binding {
            Binding::Address(Address::Into { base, offset, .. }) => {
                if let Some(offset) = offset {
                    *offset = self.saved(name, offset.clone())?;
                }
                base
            }
            Binding::Data(place) | Binding::Address(Address::Of(place)) => place,
        };
        if part.root().is_none() {
            return self.saved(name, part.clone()).map(|value| *part = value);
        }
        while let ExprKind::Index { .. } | ExprKind::Member { .. } = part.kind {
            let mut operands = part.operands_mut().into_iter();
            part = operands.next()?;
            for subscript in operands {
                *subscript = self.saved(name, subscript.clone())?;
            }
        }
        Some(())
    }
}
