//! The array components that a pair of kernels takes as parameters.

use rex_ir::Expr;
use rex_ir::plan::{Kernel, PassedComponent, Route};

use crate::cuda::Printer;
use crate::cuda::declarations::types::typed;
use crate::writer::call;

impl Printer<'_> {
    /// Each one with its name: `s_u` for `s%u`.
    fn component_names<'k>(&self, kernel: &'k Kernel) -> Vec<(&'k PassedComponent, String)> {
        let mut named: Vec<(_, String)> = Vec::new();
        for component in &kernel.components {
            let route = &component.route;
            let fields = Vec::from_iter(route.fields(self.unit).map(|field| field.name.as_str()));
            // The slots of the variable have suffixes too, such as `data`.
            let first = self.derived_name(route.root, &format!("{}_at", fields.join("_")));
            let names = (2..).map(|number| self.names.unused(format!("{first}{number}")));
            let is_free = |name: &String| named.iter().all(|(_, other)| other != name);
            let name = [first.clone()].into_iter().chain(names).find(is_free);
            named.extend(name.map(|name| (component, name)));
        }
        named
    }

    /// The types and names of one's parameters.
    fn slots_of(&self, component: &PassedComponent, name: &str) -> Vec<(String, String)> {
        let restrict = if component.restricted { "*__restrict__" } else { "*" };
        let address = typed(&self.storage_name(component.array.ty.element()), restrict);
        let slot =
            |ty: &str, suffix: &str| (ty.into(), self.names.unused(format!("{name}{suffix}")));
        let strides = (2..=component.slots()).map(|it| slot("long", &format!("_stride{it}")));
        [slot(&address, "_origin")].into_iter().chain(strides).collect()
    }

    pub fn component_slots(&self, kernel: &Kernel) -> Vec<(String, String)> {
        let named = self.component_names(kernel);
        named.iter().flat_map(|(component, name)| self.slots_of(component, name)).collect()
    }

    pub fn bind_components(&mut self, kernel: &Kernel) {
        let named = self.component_names(kernel);
        for (component, name) in &named {
            let slots = self.slots_of(component, name).into_iter().map(|(_, name)| name);
            let arguments = [name.clone(), self.holder(&component.array)].into_iter().chain(slots);
            self.line(call("REX_COMPONENT", arguments) + ";");
        }
        self.function.components =
            named.into_iter().map(|(component, name)| (component.route.clone(), name)).collect();
    }

    /// What takes the subscripts of an array, if it is one of them.
    pub fn passed_component(&self, array: &Expr) -> Option<String> {
        let passed = Some(&self.function.components).filter(|it| !it.is_empty())?;
        let route = Route::of(array, self.unit)?;
        passed.iter().find(|it| it.0 == route).map(|it| it.1.clone())
    }
}
