//! List items in Fortran.

use rex_ir::Expr;
use rex_ir::omp::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Component, Dependence, DependenceKind, Entry, Expansion};

use super::Printer;
use crate::host::code::Code;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn dependence(&mut self, dependence: &Dependence) {
        let owner = if dependence.kind == DependenceKind::Object { self.layout() } else { "rex" };
        let kind = format!("{owner}_{}", names::dependence(dependence));
        self.for_each(&dependence.iterators, |this| match &dependence.item {
            None => this.call("rex_depend", &[&kind]),
            Some(item) => this.if_exists(item, None, |this| {
                let item = this.start(item);
                this.call("rex_depend", &[&kind, &item]);
            }),
        });
    }

    pub(super) fn entry(&mut self, entry: &Entry) {
        self.for_each(&entry.iterators, |this| {
            this.if_exists(&entry.item, None, |this| {
                this.map(entry);
                entry.attachment.iter().for_each(|attachment| this.attach(attachment, &entry.base));
                entry.components.iter().for_each(|component| this.component(component));
                entry.mapper.iter().for_each(|mapper| this.expand(&entry.item, mapper));
            });
        });
    }

    fn for_each(&mut self, iterators: &[IteratorDefinition<Expr>], body: impl FnOnce(&mut Self)) {
        for IteratorDefinition { variable, begin, end, step } in iterators {
            let range: Vec<_> =
                [begin, end].into_iter().chain(step).map(|it| self.spell(it)).collect();
            self.code.open("block");
            self.code.line(format!(
                "{} :: {}",
                variable.ty.as_deref().unwrap_or("integer"),
                variable.name
            ));
            self.code.open(format!("do {} = {}", variable.name, range.join(", ")));
        }
        body(self);
        for _ in iterators {
            self.code.close("end do");
            self.code.close("end block");
        }
    }

    fn map(&mut self, entry: &Entry) {
        let text = self.designator(&entry.item);
        let flags: Vec<_> =
            names::transfer(entry.transfer).iter().map(|it| format!("rex_{it}")).collect();
        let is_opaque_array = self.is_opaque(&entry.item) && entry.item.ty.rank() > 0;
        if is_opaque_array {
            self.require_contiguous(&entry.item);
        }
        let mut arguments =
            vec![self.literal(&names::plain(&text)), flags.join(" + "), self.start(&entry.item)];
        let (Base::Object(base) | Base::Pointee(base)) = &entry.base;
        if *base != entry.item {
            arguments.push(self.start(base));
        }
        self.call("rex_map", &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        if is_opaque_array {
            let (count, bits) = (self.count(&text), self.bits(&text));
            self.call("rex_repeat", &[&count, &format!("{bits} / 8")]);
        }
    }

    fn attach(&mut self, attachment: &Attachment, base: &Base) {
        match attachment {
            Attachment::Descriptor { owner, offset, bytes } => {
                let owner = self.start(owner);
                self.call("rex_attach", &[&owner, &offset.to_string(), &bytes.to_string()]);
            }
            Attachment::Link(global) | Attachment::GlobalDescriptor(global) => {
                let (Base::Object(variable) | Base::Pointee(variable)) = base;
                let name = self.literal(&self.unit[*global].device_name);
                let mut arguments = format!("{name}, {}, {}", self.layout(), self.start(variable));
                if variable.ty.rank() > 0 {
                    let lower =
                        self.intrinsic("lbound", &format!("{}, kind=8", self.designator(variable)));
                    arguments += &format!(", {lower}");
                }
                self.call("rex_attach_global", &[&arguments]);
            }
            // A `c_ptr` cannot be followed in a list item.
            Attachment::Pointer => {}
        }
    }

    fn component(&mut self, component: &Component) {
        let Component { name, level, offset, bytes, rank, element, .. } = component;
        let kind: String = names::component(component).map(|it| format!("rex_{it} + ")).collect();
        let kind = kind + self.layout();
        self.code.comment(name);
        self.call(
            "rex_component",
            &[&kind, &format!("{level}, {offset}, {bytes}, {rank}, {element}")],
        );
    }

    fn expand(&mut self, item: &Expr, mapper: &Expansion) {
        let text = self.designator(item);
        self.depth += 1;
        let name = mapper.variable.map_or_else(|| self.element(), |it| self.unit[it].name.clone());
        let array = format!("rex_array_{}", self.depth);
        let indices: Vec<_> =
            (1..=item.ty.rank()).map(|it| format!("rex_index_{}_{it}", self.depth)).collect();
        let each = |this: &mut Self, element: &str| {
            this.code.open(format!("associate ({name} => {element})"));
            mapper.entries.iter().for_each(|entry| this.entry(entry));
            this.code.close("end associate");
        };
        if indices.is_empty() {
            each(self, &text);
        } else {
            let mut declarations = Code::default();
            declarations.line(format!("integer(8) :: {}", indices.join(", ")));
            self.code.open(format!("associate ({array} => {text})"));
            self.scoped(declarations, |this| {
                for (dimension, index) in indices.iter().enumerate().rev() {
                    let arguments = format!("{array}, {}, 8", dimension + 1);
                    let [lower, upper] =
                        ["lbound", "ubound"].map(|it| this.intrinsic(it, &arguments));
                    this.code.open(format!("do {index} = {lower}, {upper}"));
                }
                each(this, &format!("{array}({})", indices.join(", ")));
                indices.iter().for_each(|_| this.code.close("end do"));
            });
            self.code.close("end associate");
        }
        self.depth -= 1;
    }
}
