//! The components that go to the device with a record.
//!
//! Allocatable components are mapped with their owner (OpenMP 5.2, section 5.8.3). An implicit map
//! takes only those that device code can reach, and also attaches pointers whose targets are there.

use std::collections::HashSet;

use rex_ir::plan::{Component, ComponentKind, Kernel};
use rex_ir::visit::{each_expr, each_stmt};
use rex_ir::{Code, Diagnostic, Field, Indirection, RecordId, Span, Type, Unit};

use super::designator::{self, FieldId};

const MAX_COMPONENTS: usize = 4096;

pub struct Selection<'a> {
    pub unit: &'a Unit,
    /// Components that the program lists itself, and so are only attached here.
    pub listed: &'a HashSet<FieldId>,
    /// For an implicit map: the fields that device code names.
    pub used: Option<&'a HashSet<FieldId>>,
    /// Whether the construct can attach pointers.
    pub attaches: bool,
}

/// The fields that a kernel, or any procedure that it might call, names in the typed tree.
pub fn used_fields(unit: &Unit, kernel: &Kernel) -> HashSet<FieldId> {
    let mut used = HashSet::new();
    for body in unit.procedures.iter().map(|procedure| &procedure.body).chain([&kernel.body]) {
        each_stmt(body, &mut |stmt| {
            for expr in stmt.exprs() {
                each_expr(expr, &mut |it| used.extend(designator::field(unit, it).map(|it| it.0)));
            }
        });
    }
    used
}

impl Selection<'_> {
    pub fn of(&self, record: RecordId, span: Span) -> Result<Vec<Component>, Diagnostic> {
        let mut found = Vec::new();
        match self.collect(&mut vec![record], &mut found) {
            Ok(()) => Ok(found),
            Err((code, message)) => Err(Diagnostic::error(code, span, message)
                .help("list the components that the device needs")),
        }
    }

    fn collect(
        &self,
        path: &mut Vec<RecordId>,
        found: &mut Vec<Component>,
    ) -> Result<(), (Code, String)> {
        let Some(&owner) = path.last() else { return Ok(()) };
        for (index, field) in self.unit[owner].fields.iter().enumerate() {
            let Some(kind) = self.kind((owner, index), field) else { continue };
            let (rank, element) = (field.ty.rank(), field.ty.element().size(&self.unit.records));
            if kind == ComponentKind::Allocatable && rank == 0 && element.is_none() {
                // Device code cannot use a scalar of unknown size, so none is needed there.
                continue;
            }
            let (name, offset, bytes) = (field.name.clone(), field.offset, field.size);
            let (level, element) = (path.len(), element.unwrap_or(0));
            found.push(Component { name, level, kind, offset, bytes, rank, element });
            if found.len() > MAX_COMPONENTS {
                return Err((
                    Code::Limit,
                    format!("this has over {MAX_COMPONENTS} components to map"),
                ));
            }
            let count = found.len();
            if let Some(inner) =
                designator::record(&field.ty).filter(|_| kind != ComponentKind::Pointer)
            {
                if path.contains(&inner) {
                    let name = &self.unit[inner].name;
                    return Err((
                        Code::Unsupported,
                        format!("`{name}` holds itself, to any depth"),
                    ));
                }
                path.push(inner);
                self.collect(path, found)?;
                path.pop();
            }
            if kind == ComponentKind::Embedded && found.len() == count {
                found.pop();
            }
        }
        Ok(())
    }

    fn kind(&self, id: FieldId, field: &Field) -> Option<ComponentKind> {
        // The user's own text does not say which fields it names.
        let in_text = self.unit[id.0].declared_in_text;
        let is_used = self.used.is_some_and(|used| in_text || used.contains(&id));
        if self.used.is_some() && !is_used {
            return None;
        }
        let attached = self.attaches.then_some(ComponentKind::Pointer);
        let is_plain = field.ty.element().is_scalar();
        match field.indirection {
            Indirection::Allocatable if self.listed.contains(&id) => attached,
            Indirection::Allocatable => Some(ComponentKind::Allocatable),
            // Only a pointer that starts null can be trusted to say whether it has a target.
            Indirection::Pointer
                if is_used && field.default.is_some() && is_plain && !self.listed.contains(&id) =>
            {
                Some(ComponentKind::Target)
            }
            Indirection::Pointer => attached,
            Indirection::Direct if matches!(field.ty, Type::Pointer(_)) => {
                attached.filter(|_| is_used && in_text)
            }
            Indirection::Direct => designator::record(&field.ty).map(|_| ComponentKind::Embedded),
        }
    }
}
