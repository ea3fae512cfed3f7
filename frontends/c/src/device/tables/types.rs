//! Types, as the IR describes them.

use rex_ir::{Field, Indirection, Record, RecordId, Type};

use super::Tables;
use crate::ast::{DeclId, Length, Shape, TypeId};
use crate::device::queries::Tree;
use crate::device::queries::variables::Extent;

impl Tables {
    pub fn ty(&mut self, tree: &Tree, ty: TypeId) -> Type {
        let ast = tree.ast;
        match ast[ty].shape {
            Shape::Void => Type::Void,
            Shape::Bool => Type::Logical { bytes: 1 },
            Shape::Integer { bytes, signed, .. } => Type::Integer { bytes, signed },
            Shape::Real { bytes } => Type::Real { bytes },
            Shape::Complex { bytes } => Type::Complex { bytes },
            Shape::Pointer(pointee) => Type::Pointer(Box::new(self.ty(tree, pointee))),
            Shape::Reference(inner) => self.ty(tree, inner),
            Shape::Enum(decl) => self.ty(tree, ast[decl].ty),
            Shape::Array(element, length) => {
                let length =
                    if let Length::Constant(length) = length { Some(length) } else { None };
                Type::Vector { element: Box::new(self.ty(tree, element)), length }
            }
            Shape::Record(decl) => self.record(tree, decl).map_or(Type::Opaque, Type::Record),
            Shape::Function { .. } | Shape::HostOnly(_) | Shape::Unknown => Type::Opaque,
        }
    }

    pub fn record(&mut self, tree: &Tree, decl: DeclId) -> Option<RecordId> {
        if let Some(&known) = self.records.get(&decl) {
            return Some(known);
        }
        let ast = tree.ast;
        let layout = ast[decl].record.as_deref()?;

        let id = self.unit.add_record(Record {
            name: if tree.cxx { tree.qualified_name(decl) } else { tree.tag_name(decl) },
            span: tree.decl_span(decl),
            fields: Vec::new(),
            parent: None,
            size: layout.size,
            alignment: layout.alignment,
            declared_in_text: true,
            has_procedures: tree.cxx && !tree.is_trivial(ast[decl].ty),
        });
        self.records.insert(decl, id);
        let mut fields = Vec::new();
        self.flatten(tree, ast[decl].ty, 0, &mut fields);
        self.unit.records[id.index()].fields = fields;
        Some(id)
    }

    /// The fields that a list item can name: those of bases and anonymous members too.
    fn flatten(&mut self, tree: &Tree, record: TypeId, offset: u64, fields: &mut Vec<Field>) {
        let ast = tree.ast;
        let Some(layout) = ast.layout(record) else { return };
        for &(base, at) in &layout.bases {
            self.flatten(tree, base, offset + at, fields);
        }
        for &id in layout.fields.iter().filter(|&&field| !ast[field].bit_field) {
            let field = &ast[id];
            let offset = offset + field.offset / 8;
            if field.name.is_empty() {
                self.flatten(tree, field.ty, offset, fields);
                continue;
            }
            let ty = match ast[field.ty].shape {
                Shape::Reference(_) => Type::Opaque,
                _ => self.ty(tree, field.ty),
            };
            let (name, size) = (field.name.clone(), tree.size_and_alignment(field.ty).0);
            let indirection = Indirection::Direct;
            fields.push(Field {
                dynamic: None,
                name,
                ty,
                indirection,
                offset,
                size,
                default: None,
                private_to: None,
                restricted: ast[field.ty].is_restrict.then_some(id.0),
            });
        }
    }

    pub fn variable_type(&mut self, tree: &Tree, decl: DeclId) -> Type {
        let Some((array, is_pointer)) = tree.variable_array(decl) else {
            return self.ty(tree, tree.ast[decl].ty);
        };
        let mut ty = self.ty(tree, tree.ast.element(array));
        for extent in tree.extents(decl).into_iter().rev() {
            let length = if let Extent::Constant(length) = extent { Some(length) } else { None };
            ty = Type::Vector { element: Box::new(ty), length };
        }
        if is_pointer { Type::Pointer(Box::new(ty)) } else { ty }
    }
}
