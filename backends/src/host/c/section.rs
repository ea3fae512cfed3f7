//! The storage of a list item, as C expressions.

use rex_ir::{Expr, ExprKind, Subscript, Type};

use super::Printer;
use crate::host::names;

pub struct Section {
    /// The first element, as an lvalue.
    pub first: String,
    /// From the outermost in.
    pub dimensions: Vec<Dimension>,
    /// The type of `first`.
    pub ty: Type,
    /// The item as the user might write it.
    pub name: String,
}

pub struct Dimension {
    pub count: String,
    /// In bytes.
    pub stride: String,
    /// Its elements are as large as `first`, and lie next to each other.
    pub is_dense: bool,
}

impl Section {
    fn whole(first: String, ty: &Type) -> Self {
        Self { name: first.clone(), first, dimensions: Vec::new(), ty: ty.clone() }
    }

    pub fn bytes(&self) -> String {
        let counts = self.dimensions.iter().map(|it| format!("{} * ", it.count));
        format!("{}sizeof {}", counts.collect::<String>(), self.first)
    }

    fn step_in(&mut self, index: &str) {
        self.first = format!("{}[{index}]", self.first);
        self.dimensions.iter_mut().for_each(|dimension| dimension.is_dense = false);
        if let Type::Pointer(inner) | Type::Vector { element: inner, .. } = &self.ty {
            self.ty = (**inner).clone();
        }
    }

    fn select(&mut self, lower: &str, count: String, stride: Option<&str>) {
        self.step_in(lower);
        let size = format!("sizeof {}", self.first);
        let is_dense = stride.is_none();
        let stride = stride.map_or(size.clone(), |stride| format!("{stride} * {size}"));
        self.dimensions.push(Dimension { count, stride, is_dense });
    }

    /// The same storage, with a dimension for each level of vector in an element.
    pub fn into_elements(mut self) -> Self {
        while matches!(self.ty, Type::Vector { .. }) {
            self.select("0", format!("rex_length({})", self.first), None);
        }
        self
    }
}

impl Printer<'_> {
    /// The pointer to the element that the innermost mapper is applied to.
    pub(super) fn element(&self) -> String {
        format!("rex_element_{}", self.mappers.len())
    }

    pub(super) fn section(&self, item: &Expr) -> Section {
        let in_mapper = self.mappers.last().is_some_and(|&variable| item.root() == variable);
        match &item.kind {
            ExprKind::Index { base, subscripts } => {
                let mut section = self.section(base);
                subscripts.iter().for_each(|subscript| self.subscript(&mut section, subscript));
                section
            }
            ExprKind::Member { base, field } if in_mapper || item.spelling.is_none() => {
                let Section { first, name, .. } = self.section(base);
                let field = names::field(self.unit, base, *field).map_or("", |field| &field.name);
                let operator = if matches!(base.ty, Type::Pointer(_)) { "->" } else { "." };
                let name = format!("{name}{operator}{field}");
                Section { name, ..Section::whole(format!("{first}{operator}{field}"), &item.ty) }
            }
            _ if in_mapper => {
                let name = item
                    .as_variable()
                    .map_or("element", |symbol| &self.unit[symbol].name)
                    .to_owned();
                Section { name, ..Section::whole(format!("(*{})", self.element()), &item.ty) }
            }
            _ => {
                let text = self.unit.spell(item);
                let is_postfix = text.starts_with(|it: char| it.is_alphabetic() || it == '_')
                    && !text.contains(',');
                let is_designator =
                    matches!(item.kind, ExprKind::Variable(_) | ExprKind::Member { .. });
                let name = if is_postfix && is_designator { text } else { format!("({text})") };
                // `&Base::x` would be a pointer to a member.
                let is_qualified = name.contains("::") && !name.starts_with('(');
                let first = if is_qualified { format!("({name})") } else { name.clone() };
                Section { name, ..Section::whole(first, &item.ty) }
            }
        }
    }

    fn subscript(&self, section: &mut Section, subscript: &Subscript) {
        let (lower, length, stride) = match subscript {
            Subscript::Index(index) => {
                section.name += &format!("[{}]", self.unit.spell(index));
                return section.step_in(&self.operand(index));
            }
            Subscript::Counted { lower, length: second, stride }
            | Subscript::Triplet { lower, upper: second, stride } => (lower, second, stride),
        };
        let written =
            |part: &Option<Expr>| part.as_ref().map_or(String::new(), |it| self.unit.spell(it));
        section.name += &format!("[{}:{}]", written(lower), written(length));

        let stride =
            stride.as_ref().filter(|it| it.as_integer() != Some(1)).map(|it| self.operand(it));
        let lower = lower.as_ref().map_or("0".to_owned(), |lower| self.operand(lower));
        let rest = format!("rex_length({}) - {lower}", section.first);
        let count = match (length, &stride) {
            (Some(length), _) => self.operand(length),
            (None, None) => format!("({rest})"),
            (None, Some(stride)) => format!("(({rest} + {stride} - 1) / {stride})"),
        };
        section.select(&lower, count, stride.as_deref());
    }
}
