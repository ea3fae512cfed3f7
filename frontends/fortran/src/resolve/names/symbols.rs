//! The symbols that the host compilers give to procedures, and to the tables of types.

use rex_ir::{DescriptorLayout, HostSymbol};

use super::{EntityId, EntityKind, Names};
use crate::ast::{ProgramUnit, UnitKind};
use crate::program::{binding_label, is_separate};

impl Names<'_> {
    /// `None` if another entity's symbol cannot be told from it.
    pub fn host_symbol(&self, entity: EntityId) -> Option<HostSymbol> {
        let (name, scope) = (&self[entity].name.key, self[entity].scope);
        let chain = self.chain(scope).into_iter().rev();
        let mut hosts = Vec::from_iter(chain.filter_map(|it| self[it].unit));
        let file = self[scope].file;
        let is_flang = self.program.settings(file).descriptors == DescriptorLayout::Flang;
        let global = |name| Some(HostSymbol { name, numbered_in: None });
        let procedure = match self[entity].kind {
            EntityKind::Procedure(unit) | EntityKind::InterfaceBody(unit) => Some(unit),
            _ => None,
        };
        if let Some(unit) = procedure {
            if let Some(label) = binding_label(unit) {
                return global(label);
            }
            if hosts.last().is_some_and(|it| std::ptr::eq(*it, unit)) {
                return global(format!("{name}_"));
            }
            hosts.truncate(if is_separate(unit) { 1 } else { hosts.len() });
        }
        if is_flang {
            let path = String::from_iter(hosts.iter().map(|it| flang_part(it)));
            return global(format!(
                "_Q{path}{}{name}",
                if procedure.is_some() { "P" } else { "EXdtX" }
            ));
        }
        let (module, last) = (gfortran_module(&hosts), *hosts.last()?);
        let own = match (procedure, &module) {
            (Some(_), _) => name.clone(),
            (None, Some(module)) if is_module(last) => gfortran_table(module, name),
            (None, _) => gfortran_table(&last.name.key, name),
        };
        if let Some(module) = module.filter(|_| procedure.is_none() || is_module(last)) {
            return global(format!("__{module}_MOD_{own}"));
        }
        let units = self.program.file(file).units.iter();
        let is_alone =
            procedure.is_none() || units.map(|it| internals_named(name, it)).sum::<usize>() == 1;
        let source = self.program.path(file).file_name()?.to_string_lossy().into_owned();
        is_alone.then_some(HostSymbol { name: own, numbered_in: Some(source) })
    }
}

fn is_module(unit: &ProgramUnit) -> bool {
    matches!(unit.kind, UnitKind::Module | UnitKind::Submodule { .. })
}

fn flang_part(unit: &ProgramUnit) -> String {
    match unit.kind {
        UnitKind::Module => format!("M{}", unit.name.key),
        UnitKind::Submodule { .. } => format!("S{}", unit.name.key),
        UnitKind::Program => "F".to_owned(),
        _ => format!("F{}", unit.name.key),
    }
}

fn gfortran_module(hosts: &[&ProgramUnit]) -> Option<String> {
    let unit = hosts.iter().rfind(|it| is_module(it))?;
    Some(match &unit.kind {
        UnitKind::Submodule { ancestor, .. } => format!("{}.{}", ancestor.key, unit.name.key),
        _ => unit.name.key.clone(),
    })
}

/// A long name gives way to its hash.
fn gfortran_table(owner: &str, name: &str) -> String {
    let (initial, rest) = name.split_at(name.len().min(1));
    let whole = format!("{owner}_{}{rest}", initial.to_ascii_uppercase());
    if whole.len() <= 48 {
        return format!("__vtab_{whole}");
    }
    let hash =
        whole.bytes().fold(0u32, |hash, it| hash.wrapping_mul(65599).wrapping_add(it.into()));
    format!("__vtab_{:X}", hash % 100_000_000)
}

fn internals_named(name: &str, host: &ProgramUnit) -> usize {
    let each = |it: &ProgramUnit| {
        usize::from(!is_module(host) && it.name.key == name) + internals_named(name, it)
    };
    host.contains.iter().map(each).sum()
}

#[test]
fn gfortran_hashes_only_long_names() {
    assert_eq!(gfortran_table("mm", "square"), "__vtab_mm_Square");
    let long = "a_very_long_type_name_that_goes_on_and_on_and_on_for_ever_x";
    assert_eq!(gfortran_table("mm", long), "__vtab_4A76B16");
}
