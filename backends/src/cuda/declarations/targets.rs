//! The identities of types and procedures, and the choices among them.

use rex_ir::{Expr, ExprKind, Field, Record, Symbol};

use crate::cuda::Printer;
use crate::writer::call;

impl Printer<'_> {
    pub fn targets(&mut self) {
        let (table, count) = (self.plan.table_of_targets(), self.unit.targets.len());
        if count == 0 {
            return;
        }
        self.line(
            "// The host's addresses of these types and procedures. The runtime fills them in.",
        );
        self.line(format!("extern \"C\" {{ __device__ rex::Identity {table}[{count}]; }}"));
        for index in 0..count {
            let name = self.target_name(index);
            self.line(format!(
                "REX_INLINE rex::Identity {name}() {{ return rex::ldg({table}[{index}]); }}"
            ));
        }
    }

    pub fn target_name(&self, index: usize) -> String {
        let (targets, own) = (&self.unit.targets, &self.unit.targets[index]);
        let kind = if own.record.is_some() { "type" } else { "procedure" };
        let is_shared = targets.iter().filter(|it| it.name == own.name).count() > 1;
        let number = if is_shared { (index + 1).to_string() } else { String::new() };
        self.names.unused(format!("{kind}{number}_{}", self.names.legal(&own.name)))
    }

    /// See [`rex_ir::Intrinsic::Which`].
    pub fn which(&self, given: &Expr, complaint: &Expr, targets: &[&Expr]) -> String {
        let targets = targets.iter().map(|it| self.expr(it));
        let arguments = [self.expr(given), self.last_words(complaint)];
        self.choosing("rex::which", arguments.into_iter().chain(targets))
    }

    /// A call of one of the functions of `rex_dispatch.cuh`.
    pub fn choosing(&self, function: &str, arguments: impl IntoIterator<Item = String>) -> String {
        self.mentioned.borrow_mut().chooses = true;
        call(function, arguments)
    }

    /// A polymorphic array as the view that a dummy or an associate name is.
    pub fn array_as(&self, array: &Expr, name: &Symbol) -> String {
        let element = self.type_name(name.ty.element());
        let function = if name.attributes.polymorphic { "class_array" } else { "type_array" };
        self.choosing(&format!("rex::{function}<{element}>"), [self.expr(array)])
    }

    /// The identity of a polymorphic component's type.
    pub fn type_of(&self, component: &Expr) -> String {
        let holder = self.holder(component);
        let ExprKind::Member { base, field } = &component.kind else { return holder };
        let rex_ir::Type::Record(record) = base.ty.element() else { return holder };
        let record = &self.unit[*record];
        holder + &type_suffix(record, &record.fields[*field])
    }
}

/// What the name of a polymorphic field gets, to name the identity of its type.
pub fn type_suffix(record: &Record, field: &Field) -> String {
    let mut suffix = "_type".to_owned();
    while record.fields.iter().any(|it| it.name.strip_suffix(&suffix) == Some(&field.name)) {
        suffix.push('_');
    }
    suffix
}
