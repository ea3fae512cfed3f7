//! List items in Fortran.

use rex_ir::Expr;
use rex_ir::omp::IteratorDefinition;
use rex_ir::plan::{Attachment, Base, Component, Dependence, DependenceKind, Entry, Expansion};

use super::Printer;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn dependence(&mut self, dependence: &Dependence) {
        let kind = self.runtime(&match dependence.kind {
            DependenceKind::Object => {
                format!("{}_{}", self.compiler(), names::dependence(dependence))
            }
            _ => names::dependence(dependence).to_owned(),
        });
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
            let counter = self.integer("iterator", variable.ty.as_deref().unwrap_or("integer"));
            self.begin_locals([&counter]);
            self.code.open(format!("do {} = {}", counter.name, range.join(", ")));
            self.code.open(format!("associate ({} => {})", variable.name, counter.name));
        }
        body(self);
        for _ in iterators {
            self.code.close("end associate");
            self.code.close("end do");
            self.end_locals();
        }
        self.has_block |= !iterators.is_empty();
    }

    fn map(&mut self, entry: &Entry) {
        let text = self.designator(&entry.item);
        let flags = self.flags(names::transfer(entry.transfer));
        let mut arguments =
            vec![self.literal(&names::plain(&text)), flags, self.start(&entry.item)];
        let (Base::Object(base) | Base::Pointee(base)) = &entry.base;
        self.require_whole_strides(base);
        if *base != entry.item {
            arguments.push(self.start(base));
        }
        self.call("rex_map", &arguments.iter().map(String::as_str).collect::<Vec<_>>());
        if self.is_opaque(&entry.item) && entry.item.ty.rank() > 0 {
            self.call("rex_repeat_for", &[&text, &self.layout()]);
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
        let kind = self.flags(names::component(component).chain([self.compiler()]));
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
        let array = format!("{}array_{}", self.prefix, self.depth);
        let counters: Vec<_> =
            (0..item.ty.rank()).map(|_| self.integer("index", "integer(8)")).collect();
        let indices: Vec<_> = counters.iter().map(|it| it.name.as_str()).collect();
        self.has_block = true;
        let each = |this: &mut Self, element: &str| {
            this.code.open(format!("associate ({name} => {element})"));
            mapper.entries.iter().for_each(|entry| this.entry(entry));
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
