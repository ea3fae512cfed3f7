//! List items in Fortran.

use rex_abi::Routine;
use rex_ir::directives::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Call, Mapping, Pick, Term};
use rex_ir::{Expr, SymbolId};

use super::Printer;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn for_each(&mut self, iterators: &[IteratorDefinition<Expr>], calls: &[Call]) {
        for IteratorDefinition { variable, begin, end, step } in iterators {
            let range: Vec<_> =
                [begin, end].into_iter().chain(step).map(|it| self.spell(it)).collect();
            let counter = self.integer("iterator", variable.ty.as_deref().unwrap_or("integer"));
            self.begin_locals([&counter]);
            self.code.open(format!("do {} = {}", counter.name, range.join(", ")));
            self.code.open(format!("associate ({} => {})", variable.name, counter.name));
        }
        self.calls(calls);
        for _ in iterators {
            self.code.close("end associate");
            self.code.close("end do");
            self.end_locals();
        }
        self.has_block = true;
    }

    pub(super) fn map(&mut self, Mapping { item, base, transfer, picks, .. }: &Mapping) {
        let text = self.designator(item);
        let flags = self.sum(names::transfer(*transfer));
        let mut arguments = vec![self.literal(&names::plain(&text)), flags, self.start(item)];
        let base = base.expr();
        self.require_whole_strides(base);
        if base != item {
            arguments.push(self.start(base));
        }
        self.invoke(Routine::Map, &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        if self.is_opaque(item) && item.ty.rank() > 0 {
            self.call("rex_repeat_for", &[&text, &self.layout()]);
        }
        picks.iter().for_each(|pick| self.pick_in_variable(&text, pick));
    }

    /// The runtime counts all the elements of a variable from zero.
    fn pick_in_variable(&mut self, name: &str, pick: &Pick) {
        let mut number = String::new();
        for (dimension, term) in pick.iter().enumerate().rev() {
            let ask = |it| self.intrinsic(it, &format!("{name}, {}, 8", dimension + 1));
            let own = format!("{} - {}", self.term(term), ask("lbound"));
            number = match number.is_empty() {
                true => own,
                false => format!("{own} + {} * ({number})", ask("size")),
            };
        }
        self.invoke(Routine::Pick, &[&number]);
    }

    pub(super) fn pick_in_component(&mut self, picks: &[Pick]) {
        picks.iter().flatten().for_each(|term| self.invoke(Routine::Pick, &[&self.term(term)]));
    }

    fn term(&self, term: &Term) -> String {
        term.spell(&|id, is_operand| match is_operand {
            true => self.intrinsic("int", &format!("{}, 8", self.unit[id].name)),
            false => self.unit[id].name.clone(),
        })
    }

    pub(super) fn attach(&mut self, attachment: &Attachment, base: &Base) {
        match attachment {
            Attachment::Descriptor { owner, offset, bytes } => {
                let owner = self.start(owner);
                self.invoke(Routine::Attach, &[&owner, &offset.to_string(), &bytes.to_string()]);
            }
            Attachment::Link(global) | Attachment::GlobalDescriptor(global) => {
                let variable = base.expr();
                let name = self.literal(&self.unit[*global].device_name);
                let mut arguments = format!("{name}, {}, {}", self.layout(), self.start(variable));
                if variable.ty.rank() > 0 {
                    let lower =
                        self.intrinsic("lbound", &format!("{}, kind=8", self.designator(variable)));
                    arguments += &format!(", {lower}");
                }
                self.invoke(Routine::AttachGlobal, &[&arguments]);
            }
            // A `c_ptr` cannot be followed in a list item.
            Attachment::Pointer => {}
        }
    }

    pub(super) fn elements(&mut self, item: &Expr, variable: Option<SymbolId>, calls: &[Call]) {
        let text = self.designator(item);
        self.depth += 1;
        let name = variable.map_or_else(|| self.element(), |it| self.unit[it].name.clone());
        let array = format!("{}array_{}", self.prefix, self.depth);
        let counters: Vec<_> =
            (0..item.ty.rank()).map(|_| self.integer("index", "integer(8)")).collect();
        let indices: Vec<_> = counters.iter().map(|it| it.name.as_str()).collect();
        self.has_block = true;
        let each = |this: &mut Self, element: &str| {
            this.code.open(format!("associate ({name} => {element})"));
            this.calls(calls);
            this.code.close("end associate");
        };
        if indices.is_empty() {
            each(self, &text);
        } else {
            self.code.open(format!("associate ({array} => {text})"));
            self.begin_locals(&counters);
            for (dimension, index) in indices.iter().enumerate().rev() {
                let arguments = format!("{array}, {}, 8", dimension + 1);
                let [lower, upper] = ["lbound", "ubound"].map(|it| self.intrinsic(it, &arguments));
                self.code.open(format!("do {index} = {lower}, {upper}"));
            }
            each(self, &format!("{array}({})", indices.join(", ")));
            indices.iter().for_each(|_| self.code.close("end do"));
            self.end_locals();
            self.code.close("end associate");
        }
        self.depth -= 1;
    }
}
