//! Allocations, and the variables that free theirs. See `rex_allocation.cuh`.

use rex_ir::allocation::{Allocation, Change, Shape};
use rex_ir::plan::{Owner, Place, PrivateCopy};
use rex_ir::{Expr, ExprKind, Indirection, Span, SymbolId, Type};

use crate::cuda::code::literal::escaped;
use crate::cuda::declarations::types::is_address;
use crate::cuda::{Printer, STACK};
use crate::writer::{SOFT, call};

impl Printer<'_> {
    pub fn allocation(&mut self, Allocation { object, change }: &Allocation, span: Span) {
        self.manage(&object.ty);
        let (stack, what) = (self.stack(), self.what(&self.unit.path(object), span));
        let is_pointer = self.unit.indirection(object) == Indirection::Pointer;
        let suffix = if is_pointer { "_target" } else { "" };
        let shaped = |arguments: &[&str], shape| {
            arguments.iter().map(|it| it.to_string()).chain(self.new_dims(object, shape)).collect()
        };
        let (name, arguments): (String, Vec<String>) = match change {
            Change::Allocate { shape, may_fail: true, .. } => {
                ("try_allocate".into(), shaped(&[&stack, &self.holder(object)], shape))
            }
            Change::Allocate { shape, .. } => {
                (format!("allocate{suffix}"), shaped(&[&stack, &self.holder(object), &what], shape))
            }
            Change::Reshape(shape) => {
                ("reallocate".into(), shaped(&[&stack, &self.holder(object), &what], shape))
            }
            Change::Deallocate => {
                (format!("deallocate{suffix}"), vec![stack, self.holder(object), what])
            }
            Change::MoveFrom(from) => {
                let from = match (&from.kind, &from.ty) {
                    (ExprKind::Call { .. }, Type::Array(_)) => self.object(from) + ".rebased()",
                    (ExprKind::Call { procedure, arguments }, _) => {
                        self.plain_call(*procedure, arguments)
                    }
                    _ => self.association(from),
                };
                ("move_alloc".into(), vec![stack, from, self.association(object)])
            }
            Change::Assign { value, in_place: true } => {
                ("assign_in_place".into(), vec![self.expr(object), self.expr(value), what])
            }
            Change::Assign { value, .. } => {
                ("assign_object".into(), vec![stack, self.expr(object), self.expr(value), what])
            }
            Change::Take(value) => {
                ("take_object".into(), vec![stack, self.expr(object), self.expr(value)])
            }
            Change::Renew { in_place } => {
                let name = self.holder(object);
                let part = object.as_variable().map_or(name.clone(), |id| self.part(id, name));
                match in_place {
                    true => ("renew_in_place".into(), vec![part, what]),
                    false => ("renew_object".into(), vec![stack, part]),
                }
            }
        };
        self.line(call(&format!("rex::{name}"), arguments) + ";");
    }

    pub fn own_allocations(&mut self) {
        if self.function.has_stack {
            self.mentioned.get_mut().allocates = true;
            self.line(format!("const rex::OwnAllocations rex_own({STACK});"));
        }
    }

    fn new_dims(&self, object: &Expr, shape: &Shape) -> Vec<String> {
        let bounds =
            shape.bounds.iter().map(|(lower, upper)| [lower, upper].map(|it| self.index(it)));
        // A character variable has its length, where a component has only an address.
        let has_length = object.ty.rank() == 0 && object.as_variable().is_some();
        let length =
            shape.length.iter().filter(|_| has_length).map(|it| ["1".into(), self.index(it)]);
        bounds.chain(length).map(|ends| call("rex::bounds", ends)).collect()
    }

    /// How a message names an object.
    fn what(&self, name: &str, span: Span) -> String {
        format!("\"{}\"", escaped(format!("{}: `{name}`", self.place(span)).as_bytes()))
    }

    /// Notes that the file allocates or frees objects of a type.
    fn manage(&self, ty: &Type) {
        let mut mentioned = self.mentioned.borrow_mut();
        mentioned.allocates = true;
        mentioned.records.extend(ty.record());
        mentioned.managed.extend(ty.record());
    }

    /// A variable called `name`, as a part.
    fn part(&self, id: SymbolId, name: String) -> String {
        let symbol = &self.unit[id];
        let is_view = symbol.ty.rank() > 0 || is_address(symbol);
        match symbol.indirection == Indirection::Direct && is_view {
            true => call("rex::objects", [self.data_of(id, name)]),
            false => name,
        }
    }

    /// Has a variable that was just declared free its allocations at the end of its scope.
    pub fn free_at_exit(&mut self, id: SymbolId, is_teams: bool) {
        if !self.unit.manages(id) {
            return;
        }
        self.manage(&self.unit[id].ty);
        let guard = if is_teams { "AtTeamExit" } else { "AtExit" };
        let part = self.part(id, self.names.symbol(id).to_owned());
        let action = format!("[&] {{{SOFT}{}; }}", call("rex::release", [self.stack(), part]));
        self.line(
            call(&format!("const rex::{guard} {}", self.derived_name(id, "exit")), [action]) + ";",
        );
    }

    /// Whether a copy is an allocatable that gets its storage as `allocate` gives it.
    pub fn is_managed_view(&self, copy: &PrivateCopy) -> bool {
        copy.owner.is_some() && self.unit[copy.symbol].indirection == Indirection::Allocatable
    }

    pub fn declare_unallocated(&mut self, id: SymbolId, place: Place) {
        let (name, data) = (self.name(id), self.derived_name(id, "data"));
        let ty = self.declarator(id, if is_address(&self.unit[id]) { "*" } else { "" });
        match place {
            Place::Thread | Place::Room => return self.declare(id),
            Place::Shared => {
                self.line(format!("__shared__ rex::Stage<{ty}> {data};"));
                self.line(format!("auto &{name} = {data}.value();"));
            }
            Place::Heap => {
                let storage = self.storage(id, &ty, Ok(1), place);
                self.line(format!("auto &{name} = *{storage};"));
            }
        }
        self.line(format!("if (rex::is_main()) {name} = {{}};"));
    }

    /// The copy, its original, and how a message names them.
    fn copy_and_original(&self, id: SymbolId) -> [String; 3] {
        let [mine, theirs] = [self.name(id), self.derived_name(id, "original")];
        [self.part(id, mine), self.part(id, theirs), self.what(&self.unit[id].name, self.span)]
    }

    /// Gives a private copy allocations like its original's.
    pub fn replicate(&mut self, copy: &PrivateCopy) {
        let arguments = [self.stack()].into_iter().chain(self.copy_and_original(copy.symbol));
        self.line(call(&format!("rex::replicate<{}>", copy.first), arguments) + ";");
    }

    pub fn store_last(&mut self, id: SymbolId, owner: Owner) {
        let [mine, theirs, what] = self.copy_and_original(id);
        let name = format!("rex::store_last<{}>", owner == Owner::Host);
        self.line(call(&name, [self.stack(), theirs, mine, what]) + ";");
    }
}
