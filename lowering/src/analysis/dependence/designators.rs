//! The run through expressions: their values, and the storage that they name.

use rex_ir::{
    BinaryOp, Bound, Expr, ExprKind, Indirection, Intrinsic, IntrinsicClass, Subscript, Type,
    UnaryOp,
};

use super::text::Kind;
use super::tracer::{Key, Tracer};
use super::{Cause, Index, Selector, Source, Storage, Value};
use crate::analysis::Root;
use crate::api;

fn is_integer(ty: &Type) -> bool {
    matches!(ty, Type::Integer { .. })
}

/// The constant distances between neighbours along each dimension, as far as there are any.
fn distances(ty: &Type, unit: &rex_ir::Unit) -> Vec<Option<u64>> {
    match ty {
        Type::Array(array) => {
            let mut bytes = array.element.size(&unit.records);
            let next = |dimension: &rex_ir::Dimension| {
                let extent = dimension.extent();
                let after = bytes.zip(extent).and_then(|(bytes, extent)| bytes.checked_mul(extent));
                std::mem::replace(&mut bytes, after)
            };
            array.dimensions.iter().map(next).collect()
        }
        Type::Vector { element, .. } | Type::Pointer(element) => vec![element.size(&unit.records)],
        _ => Vec::new(),
    }
}

impl<'a> Tracer<'a> {
    /// Reads an expression.
    pub fn value(&mut self, expr: &'a Expr) -> Value {
        if let Some(rex_ir::Storage::Constant(value)) =
            expr.as_variable().map(|id| &self.unit()[id].storage)
        {
            return self.value(value);
        }
        if let Some(storage) = self.storage(expr) {
            self.touch(&storage, false, expr.span, self.total(expr));
            return self.contents(&storage);
        }
        match &expr.kind {
            ExprKind::Integer(value) if Value::from(*value).is_small() => (*value).into(),
            ExprKind::Text(fragment) => self.text_value(fragment, expr),
            ExprKind::Call { procedure, arguments } => self.call(*procedure, arguments, expr),
            ExprKind::Intrinsic { intrinsic, arguments } => {
                self.intrinsic(*intrinsic, arguments, expr)
            }
            ExprKind::Api { name, arguments } => {
                self.routine(name, expr.span);
                for argument in arguments {
                    self.value(argument);
                }
                self.unknown()
            }
            _ => {
                let operands = Vec::from_iter(expr.operands().into_iter().map(|it| self.value(it)));
                self.operation(expr, operands)
            }
        }
    }

    pub fn routine(&mut self, name: &str, span: rex_ir::Span) {
        if api::observes_geometry(name) {
            self.obstruct(Cause::Team, span);
        } else if api::is_lock_routine(name) {
            self.obstruct(Cause::Synchronisation, span);
        } else if api::allocates(name) || name == "omp_free" {
            self.obstruct(Cause::Output, span);
        }
    }

    fn total(&self, expr: &Expr) -> Option<rex_ir::directives::Operator> {
        self.totals.iter().find(|it| std::ptr::eq(it.0, expr)).map(|it| it.1.clone())
    }

    /// The result of an expression that only computes with its operands.
    fn operation(&mut self, expr: &Expr, operands: Vec<Value>) -> Value {
        let records = &self.unit().records;
        let size = |ty: &Type| ty.size(records);
        let exact = match (&expr.kind, &operands[..]) {
            _ if !is_integer(&expr.ty) || !expr.operands().iter().all(|it| is_integer(&it.ty)) => {
                None
            }
            (ExprKind::Parentheses(_) | ExprKind::Convert(_), [inner]) => Some(inner.clone()),
            (ExprKind::Unary(UnaryOp::Negate, _), [inner]) => Some(-inner.clone()),
            (ExprKind::Binary(BinaryOp::Add, ..), [a, b]) => Some(a.clone() + b.clone()),
            (ExprKind::Binary(BinaryOp::Subtract, ..), [a, b]) => Some(a.clone() - b.clone()),
            (ExprKind::Binary(BinaryOp::Multiply, ..), [a, b]) => Some(a.clone() * b.clone()),
            _ => None,
        };
        // No valid program overflows a signed integer, and addresses wrap as 64 bits do.
        let is_signed = |ty: &Type| matches!(ty, Type::Integer { signed: true, .. });
        let fits = match &expr.kind {
            ExprKind::Convert(from) if size(&from.ty) == size(&expr.ty) => from.ty == expr.ty,
            ExprKind::Convert(from) => is_signed(&expr.ty) && size(&from.ty) < size(&expr.ty),
            _ => is_signed(&expr.ty),
        };
        match (exact.filter(Value::is_small), size(&expr.ty)) {
            (Some(value), bytes) if fits || bytes == Some(8) => return value,
            (Some(value), Some(4)) => return self.wrapped(value, &expr.ty),
            _ => {}
        }
        let name = match &expr.kind {
            _ if !is_integer(&expr.ty) => None,
            ExprKind::Binary(operator, ..) => Some(format!("{operator:?}")),
            ExprKind::Intrinsic { intrinsic, .. }
                if intrinsic.class() == IntrinsicClass::Elemental =>
            {
                Some(intrinsic.name().to_owned())
            }
            ExprKind::Convert(_) => Some(String::new()),
            _ => None,
        };
        let varies = self.varying(&operands);
        let is_number = match &expr.kind {
            ExprKind::Convert(from) if is_integer(&from.ty) => true,
            ExprKind::Convert(_) | ExprKind::Unary(..) => self.numbers.contains(&operands[0]),
            kind => matches!(kind, ExprKind::Real(_)),
        };
        let key = name.map(|it| Key::Operation(format!("{it} {:?}", expr.ty), operands));
        let value = self.function(key, varies);
        self.numbers.extend(is_number.then(|| value.clone()));
        value
    }

    fn intrinsic(&mut self, name: Intrinsic, arguments: &'a [Option<Expr>], whole: &Expr) -> Value {
        let mut operands = Vec::new();
        for (at, argument) in arguments.iter().enumerate() {
            let Some(argument) = argument else { continue };
            match (name, name.class(), at) {
                (Intrinsic::CFPointer, _, 1) => self.repoint(argument),
                (Intrinsic::Renew, _, 0) | (Intrinsic::Mvbits, _, 3) => {
                    self.value(argument);
                    self.assign(argument, None);
                }
                (Intrinsic::Size | Intrinsic::Lbound | Intrinsic::Ubound, _, 0) => {
                    operands.push(self.shape(argument));
                }
                (_, IntrinsicClass::Inquiry, 0) if name != Intrinsic::CAssociated => {
                    self.operand(argument);
                    operands.push(self.unknown());
                }
                _ => operands.push(self.value(argument)),
            }
        }
        if name.class() != IntrinsicClass::Inquiry {
            return self.operation(whole, operands);
        }
        let varies = self.varying(&operands);
        self.function(Some(Key::Operation(name.name().into(), operands)), varies)
    }

    /// A value that stands for the bounds of an array.
    fn shape(&mut self, array: &'a Expr) -> Value {
        match self.operand(array) {
            Some(storage) if self.trace.memory.keeps_addresses() => {
                let mut varies = self.varying(storage.values());
                varies.extend(self.trace.around(self.trace.variables[storage.variable].owner));
                let era = self.era_of(&storage);
                let bounds = self.function(Some(Key::Shape(storage)), varies);
                let Some(era) = era else { return bounds };
                let varies = self.varying([&bounds, &era]);
                self.function(Some(Key::Operation("bounds".into(), vec![bounds, era])), varies)
            }
            _ => self.unknown(),
        }
    }

    /// Evaluates an expression whose data is not read, if it is a designator.
    pub fn operand(&mut self, expr: &'a Expr) -> Option<Storage> {
        self.storage(expr).or_else(|| Some(self.value(expr)).and(None))
    }

    pub fn assign(&mut self, target: &'a Expr, value: Option<Value>) {
        match self.storage(target) {
            Some(storage) => self.store(&storage, value, target.span, self.total(target)),
            None => self.lose_track(Cause::Unfollowed, target.span),
        }
    }

    /// Evaluates a designator's subscripts. Does nothing for any other expression.
    pub fn storage(&mut self, expr: &'a Expr) -> Option<Storage> {
        let unit = self.unit();
        if let ExprKind::Text(fragment) = &expr.kind {
            return self.text_storage(fragment);
        }
        expr.root()?;
        let (mut storage, indirection) = match &expr.kind {
            ExprKind::Variable(id) => (self.named(*id), unit[*id].indirection),
            ExprKind::Index { base, subscripts } => {
                let (mut storage, start) = self.pointee(base)?;
                let mut bytes = distances(&base.ty, unit).into_iter();
                let mut indices = Vec::new();
                for subscript in subscripts {
                    indices.push(Index {
                        value: self.index(subscript) + start.clone(),
                        bytes: bytes.next().flatten(),
                    });
                }
                storage.selectors.push(match indices.is_empty() {
                    true => Selector::View(vec![start]),
                    false => Selector::Subscripts(indices),
                });
                (storage, Indirection::Direct)
            }
            ExprKind::Member { base, field } => {
                let (mut storage, start) = self.pointee(base)?;
                if matches!(base.ty, Type::Pointer(_)) {
                    storage
                        .selectors
                        .push(Selector::Subscripts(vec![Index { value: start, bytes: None }]));
                }
                storage.selectors.push(Selector::Field(*field));
                if let Type::Record(record) = base.ty.element() {
                    storage.path.fields.push((*record, *field));
                }
                (storage, unit.field(base, *field).map_or(Indirection::Direct, |it| it.indirection))
            }
            ExprKind::Substring { base, .. } => {
                for end in expr.operands().into_iter().skip(1) {
                    self.value(end);
                }
                let mut storage = self.storage(base)?;
                storage.selectors.push(Selector::View(vec![self.any(None, None)]));
                (storage, Indirection::Direct)
            }
            _ => return None,
        };
        if indirection == Indirection::Pointer {
            let address = self.address(&storage, expr);
            storage.selectors.push(Selector::Target(address));
        }
        storage.kind = Kind::of(&expr.ty).filter(|_| self.is_in_model);
        Some(storage)
    }

    /// The target of a Fortran pointer, as a value.
    fn address(&mut self, pointer: &Storage, expr: &Expr) -> Value {
        if self.followed(pointer).is_some() {
            self.touch(pointer, false, expr.span, None);
            return self.contents(pointer);
        }
        match self.trace.memory.keeps_addresses()
            && !self.trace.variables[pointer.variable].is_local
        {
            true => {
                self.function(Some(Key::Shape(pointer.clone())), self.varying(pointer.values()))
            }
            false => self.unknown(),
        }
    }

    /// What a subscript or a field selects from: `base`, or what it points to. A pointer of C may
    /// lead some elements into that.
    pub fn pointee(&mut self, base: &'a Expr) -> Option<(Storage, Value)> {
        let mut storage = self.storage(base)?;
        if matches!(base.ty, Type::Pointer(_)) {
            self.touch(&storage, false, base.span, None);
            let address = self.contents(&storage);
            if let Some(known) = self.addresses.get(&address) {
                return Some(known.clone());
            }
            let root = match (base.as_variable(), base.root(), &base.kind) {
                (Some(pointer), ..) => Root::Target { pointer, typed: true },
                (_, Some(holder), ExprKind::Member { base, field }) if self.is_in_model => {
                    let restricted = self.unit().field(base, *field).and_then(|it| it.restricted);
                    Root::Stored { holder, restricted }
                }
                (_, Some(holder), _) if self.is_in_model => {
                    Root::Stored { holder, restricted: None }
                }
                _ => Root::Unknown,
            };
            storage.path = root.into();
            storage.selectors.push(Selector::Target(address));
        }
        Some((storage, Value::default()))
    }

    fn index(&mut self, subscript: &'a Subscript) -> Value {
        match subscript {
            Subscript::Index(index) if index.ty.rank() == 0 => self.value(index),
            Subscript::Index(indices) => {
                self.value(indices);
                self.any(None, None)
            }
            Subscript::Triplet { lower, upper: end, stride }
            | Subscript::Counted { lower, length: end, stride } => {
                let is_range = matches!(subscript, Subscript::Triplet { .. });
                let [lower, end, stride] =
                    [lower, end, stride].map(|it| it.as_ref().map(|it| self.value(it)));
                let given = [&lower, &end, &stride].map(|it| it.clone().unwrap_or(OMITTED.into()));
                let is_upward = is_range && stride.is_none_or(|it| it.constant() > Some(0));
                let key = Key::Operation("section".into(), given.to_vec());
                let section = self.function(Some(key), self.varying(&given));
                for atom in section.atoms() {
                    let source = &mut self.trace.atoms[atom.0];
                    source.is_any = true;
                    if is_upward {
                        (source.least, source.most) = (lower.clone(), end.clone());
                    }
                }
                section
            }
        }
    }

    /// Stands for every value of a range at once.
    pub fn any(&mut self, least: Option<Value>, most: Option<Value>) -> Value {
        self.atom(Source { is_any: true, least, most, ..Source::default() }).into()
    }

    /// The value of a bound, where its array is declared.
    pub fn bound(&mut self, bound: &'a Bound) -> Value {
        match bound {
            Bound::Constant(value) => i128::from(*value).into(),
            Bound::OnEntry(value) => self.value(value),
            Bound::Carried | Bound::Unknown => OMITTED.into(),
        }
    }
}

/// In a key, it stands for what is left out. No expression has this value.
pub const OMITTED: i128 = 1 << 62;
