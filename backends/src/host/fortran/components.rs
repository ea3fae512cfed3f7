//! The way from a variable to a component that a kernel takes as a parameter.

use rex_abi::Routine;
use rex_abi::named::{component, way};
use rex_ir::plan::{Hop, PassedComponent, Route};
use rex_ir::{Field, Indirection};

use super::Printer;
use crate::host::names;

impl Printer<'_> {
    pub(super) fn pass_component(&mut self, component: &PassedComponent) {
        let root = self.variable(component.route.root);
        self.if_exists(&root, |this| {
            this.invoke(Routine::Find, &[&this.start(&root)]);
            this.follow(&component.route);
        });
        let ways = [way::MAPPED].into_iter().chain(names::assumptions(false, component.apart));
        self.invoke(Routine::PassFound, &[&self.sum(ways), &component.slots().to_string()]);
    }

    fn follow(&mut self, route: &Route) {
        let unit = self.unit;
        let (mut array, mut dimension) = (None, 0);
        for hop in &route.hops {
            match *hop {
                Hop::Field(record, index) => {
                    let field = &unit[record].fields[index];
                    self.find_field(field);
                    (array, dimension) = (Some(field), 0);
                }
                Hop::Subscript(variable, constant) => {
                    let mut terms = Vec::from_iter(variable.map(|it| unit[it].name.clone()));
                    if constant != 0 || terms.is_empty() {
                        terms.push(format!("({constant})"));
                    }
                    let mut subscript = terms.join(" + ");
                    // The runtime sees a variable's bounds start at zero.
                    if array.is_none() {
                        let arguments = format!("{}, {}, 8", unit[route.root].name, dimension + 1);
                        subscript += &format!(" - {}", self.intrinsic("lbound", &arguments));
                    }
                    match array.filter(|it| it.indirection == Indirection::Direct) {
                        Some(field) => self.find_in_place(field, dimension, &subscript),
                        None => self.invoke(Routine::FindElement, &[&subscript]),
                    }
                    dimension += 1;
                }
            }
        }
    }

    fn element_bytes(&self, field: &Field) -> u64 {
        field.ty.element().size(&self.unit.records).unwrap_or(0)
    }

    fn find_field(&mut self, field: &Field) {
        let kind = match field.indirection {
            Indirection::Direct => component::EMBEDDED,
            Indirection::Allocatable => component::ALLOCATABLE,
            Indirection::Pointer => component::POINTER,
        };
        let kind = format!("{} + {}", self.constant(kind), self.layout());
        let (offset, bytes, rank) = (field.offset, field.size, field.ty.rank());
        let numbers = format!("{offset}, {bytes}, {rank}, {}", self.element_bytes(field));
        self.invoke(Routine::FindComponent, &[&kind, &numbers]);
    }

    /// A subscript of an array that lies in its record, and so has constant bounds.
    fn find_in_place(&mut self, field: &Field, dimension: usize, subscript: &str) {
        let dimensions = field.ty.as_array().map_or(&[][..], |array| &array.dimensions);
        let extents = dimensions[..dimension].iter().map(|it| it.extent().unwrap_or(0));
        let stride = self.element_bytes(field) * extents.product::<u64>();
        let lower = dimensions[dimension].lower.constant().unwrap_or(1);
        self.invoke(Routine::FindPart, &[&format!("({subscript} - ({lower})) * {stride}_8")]);
    }
}
