//! The allocatable components of private copies.

use rex_ir::plan::{Part, Place, PrivateCopy};
use rex_ir::{Field, Indirection, Type};

use crate::cuda::{Printer, STACK};
use crate::writer::call;

/// The same thing in a copy and in its original.
struct Pair {
    mine: String,
    theirs: String,
}

impl Pair {
    fn map(&self, spell: impl Fn(&str) -> String) -> Self {
        Self { mine: spell(&self.mine), theirs: spell(&self.theirs) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Start,
    /// Just before the copy's bytes are stored in the original.
    End,
}

impl Printer<'_> {
    /// Declares what owns the parts' storage.
    pub fn declare_parts(&mut self, copy: &PrivateCopy) {
        if !copy.parts.is_empty() {
            let is_shared = matches!(copy.place, Place::Shared | Place::Heap);
            let owner = if is_shared { "TeamParts" } else { "Parts" };
            let stack = if self.function.has_stack && !is_shared {
                format!("({STACK})")
            } else {
                String::new()
            };
            self.line(format!("rex::{owner} {}{stack};", self.derived_name(copy.symbol, "parts")));
            self.mentioned.get_mut().has_parts = true;
        }
    }

    pub fn start_parts(&mut self, copy: &PrivateCopy) {
        self.all_parts(copy, Moment::Start);
    }

    pub fn end_parts(&mut self, copy: &PrivateCopy) {
        self.all_parts(copy, Moment::End);
    }

    fn all_parts(&mut self, copy: &PrivateCopy, moment: Moment) {
        let id = copy.symbol;
        let whole = Pair { mine: self.name(id), theirs: self.derived_name(id, "original") };
        let is_one = self.unit[id].ty.rank() == 0
            && !crate::cuda::declarations::types::is_address(&self.unit[id]);
        let records = match is_one {
            true => whole,
            false => whole.map(|name| call("rex::elements", [self.data_of(id, name.into())])),
        };
        self.parts(copy, moment, (&records, is_one), &self.unit[id].ty, &copy.parts, 1);
    }

    /// Handles the parts of one record, or of each in a list.
    fn parts(
        &mut self,
        copy: &PrivateCopy,
        moment: Moment,
        (records, is_one): (&Pair, bool),
        ty: &Type,
        parts: &[Part],
        depth: usize,
    ) {
        let Type::Record(id) = *ty.element() else { return };
        if parts.is_empty() {
            return;
        }
        self.mentioned.borrow_mut().records.insert(id);
        let index = format!("rex_record_{depth}");
        if !is_one {
            let count = format!("{}.size()", records.theirs);
            self.open(format!("for (rex::Index {index} = 0; {index} < {count}; {index}++)"));
        }
        let record =
            records.map(|it| if is_one { it.into() } else { format!("{it}.flat({index})") });
        for part in parts {
            let field = &self.unit[id].fields[part.field];
            let member = record.map(|it| format!("{it}.{}", self.names.field(&field.name)));
            let is_one = field.indirection == Indirection::Direct && field.ty.rank() == 0;
            let held = member.map(|it| if is_one { it.into() } else { format!("rex::held({it})") });
            if part.is_own && moment == Moment::Start {
                self.allocate_part(copy, field, &member, &held);
            }
            self.parts(copy, moment, (&held, is_one), &field.ty, &part.inner, depth + 1);
            if part.is_own && moment == Moment::End {
                self.line(call("rex::copy_elements", [&held.theirs, &held.mine]) + ";");
            }
            if field.indirection == Indirection::Allocatable && moment == Moment::End {
                self.line(format!("{} = {};", member.mine, member.theirs));
            }
        }
        if !is_one {
            self.close();
        }
    }

    fn allocate_part(&mut self, copy: &PrivateCopy, field: &Field, member: &Pair, held: &Pair) {
        let owner = self.derived_name(copy.symbol, "parts");
        self.line(call(&format!("{owner}.allocate"), [&member.mine, &member.theirs]) + ";");
        if copy.first {
            self.line(call("rex::copy_elements", [&held.mine, &held.theirs]) + ";");
        } else if let Some(value) = self.default_value(field.ty.element()) {
            self.line(format!("{}.fill({value});", held.mine));
        }
    }
}
