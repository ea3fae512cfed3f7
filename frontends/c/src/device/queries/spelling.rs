//! Types, as the IR describes them and as CUDA spells them.

use rex_ir::{Field, Indirection, Pieces, Record, RecordId, Spelling, Type, pieces};

use crate::ast::{DeclId, DeclKind, Length, NodeId, Shape, TypeId};
use crate::device::{Builder, Outcome};
use crate::library;

impl Builder<'_> {
    pub fn ty(&mut self, ty: TypeId) -> Type {
        let ast = self.ast;
        match ast[ty].shape {
            Shape::Void => Type::Void,
            Shape::Bool => Type::Logical { bytes: 1 },
            Shape::Integer { bytes, signed, .. } => Type::Integer { bytes, signed },
            Shape::Real { bytes } => Type::Real { bytes },
            Shape::Complex { bytes } => Type::Complex { bytes },
            Shape::Pointer(pointee) => Type::Pointer(Box::new(self.ty(pointee))),
            Shape::Reference(inner) => self.ty(inner),
            Shape::Enum(decl) => self.ty(ast[decl].ty),
            Shape::Array(element, length) => {
                let length =
                    if let Length::Constant(length) = length { Some(length) } else { None };
                Type::Vector { element: Box::new(self.ty(element)), length }
            }
            Shape::Record(decl) => self.record(decl).map_or(Type::Opaque, Type::Record),
            Shape::Function { .. } | Shape::HostOnly(_) | Shape::Unknown => Type::Opaque,
        }
    }

    pub fn record(&mut self, decl: DeclId) -> Option<RecordId> {
        if let Some(&known) = self.records.get(&decl) {
            return Some(known);
        }
        let ast = self.ast;
        let layout = ast[decl].record.as_deref()?;

        let id = self.unit.add_record(Record {
            name: if self.cxx { self.qualified_name(decl) } else { self.tag_name(decl) },
            span: self.decl_span(decl),
            fields: Vec::new(),
            parent: None,
            size: layout.size,
            alignment: layout.alignment,
            declared_in_text: true,
            has_procedures: self.cxx && !self.is_trivial(ast[decl].ty),
        });
        self.records.insert(decl, id);
        let mut fields = Vec::new();
        self.flatten(ast[decl].ty, 0, &mut fields);
        self.unit.records[id.index()].fields = fields;
        Some(id)
    }

    /// The fields that a list item can name: those of bases and anonymous members too.
    fn flatten(&mut self, record: TypeId, offset: u64, fields: &mut Vec<Field>) {
        let ast = self.ast;
        let Some(layout) = ast.layout(record) else { return };
        for &(base, at) in &layout.bases {
            self.flatten(base, offset + at, fields);
        }
        for field in layout.fields.iter().map(|&field| &ast[field]).filter(|field| !field.bit_field)
        {
            let offset = offset + field.offset / 8;
            if field.name.is_empty() {
                self.flatten(field.ty, offset, fields);
                continue;
            }
            let ty = match ast[field.ty].shape {
                Shape::Reference(_) => Type::Opaque,
                _ => self.ty(field.ty),
            };
            let (name, size) = (field.name.clone(), self.size_and_alignment(field.ty).0);
            let indirection = Indirection::Direct;
            fields.push(Field {
                name,
                ty,
                indirection,
                offset,
                size,
                default: None,
                private_to: None,
            });
        }
    }

    /// Whether no code runs when an object is made, copied or destroyed.
    pub fn is_trivial(&self, ty: TypeId) -> bool {
        let (ast, ty) = (self.ast, self.ast.element(ty));
        let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) else {
            return true;
        };
        let is_special =
            |&it: &DeclId| ast[it].kind == DeclKind::SpecialMember && self.is_written(it);
        let has_value = |&field: &DeclId| {
            let mut nodes =
                ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
            let is_it = |&&node: &&NodeId| {
                ast[node].decl.is_some_and(|it| ast[it].at == ast[field].at)
                    && ast.declares(node) == Some(DeclKind::Field)
            };
            let after_name =
                |&node: &NodeId| ast[field].at.unwrap_or_default()..ast[node].tokens.end;
            nodes.find(is_it).is_some_and(|node| {
                after_name(node).any(|at| self.text.is(at, "=") || self.text.is(at, "{"))
            })
        };
        let mut parts =
            layout.fields.iter().map(|&it| ast[it].ty).chain(layout.bases.iter().map(|it| it.0));
        let is_constructed = self.is_library_class(class) && ast[class].name != "array";
        !is_constructed
            && !layout.methods.iter().any(is_special)
            && self.default_constructor_templates(ty).is_empty()
            && !layout.fields.iter().any(has_value)
            && parts.all(|part| self.is_trivial(part))
    }

    pub fn size_and_alignment(&self, ty: TypeId) -> (u64, u64) {
        let both = |bytes: u8| (bytes.into(), bytes.into());
        match self.ast[ty].shape {
            Shape::Bool => both(1),
            Shape::Integer { bytes, .. } | Shape::Real { bytes } => both(bytes),
            Shape::Complex { bytes } => (2 * u64::from(bytes), bytes.into()),
            Shape::Enum(decl) => self.size_and_alignment(self.ast[decl].ty),
            Shape::Array(element, length) => {
                let (size, alignment) = self.size_and_alignment(element);
                let count = if let Length::Constant(count) = length { count } else { 0 };
                (size.saturating_mul(count), alignment)
            }
            Shape::Record(_) => self.ast.layout(ty).map_or((0, 1), |it| (it.size, it.alignment)),
            // Right for `long double`. The assertions on a record's layout catch the others.
            Shape::HostOnly(_) => both(16),
            _ => both(8),
        }
    }

    /// The name of a record or enumeration, which rex makes up if the user gave none.
    pub fn tag_name(&self, decl: DeclId) -> String {
        match self.ast[decl].name.as_str() {
            "" => format!("unnamed_{}", self.ast[decl].at.unwrap_or_default()),
            name if matches!(self.ast[decl].kind, DeclKind::Record | DeclKind::Enum) => {
                self.device_tag(name)
            }
            name => self.device_word(name),
        }
    }

    /// In C a variable may share its name with a tag, which it would hide in C++.
    fn tag_keyword(&self, decl: DeclId) -> &'static str {
        let entity = &self.ast[decl];
        let is_tag = entity.at.is_some_and(|at| self.text.is(at, &entity.name));
        match (entity.kind, &entity.record) {
            _ if self.cxx || !is_tag => "",
            (DeclKind::Enum, _) => "enum ",
            (_, Some(layout)) if layout.is_union => "union ",
            (_, Some(_)) => "struct ",
            _ => "",
        }
    }

    /// The name by which any part of the device file can refer to an entity.
    pub fn qualified_name(&self, decl: DeclId) -> String {
        let ast = self.ast;
        let mut around = ast.ancestors(decl).take_while(|&outer| !ast[outer].kind.is_function());
        let in_class = around.any(|outer| ast[outer].kind.is_class());
        let is_in_place = ast[decl].at.is_some_and(|at| self.scope.cast_in.contains(&at));
        match &ast[decl].record {
            _ if is_in_place && !self.cxx && ast.is_local(decl) => self.tag_name(decl),
            Some(layout)
                if self.cxx
                    && (in_class || ast[decl].pattern.is_some())
                    && !ast[decl].name.is_empty()
                    && !ast.is_local(decl) =>
            {
                layout.spelling.replace("(anonymous namespace)::", "")
            }
            _ => {
                let mut path = self.namespaces(decl);
                let is_scope =
                    |&it: &DeclId| ast[it].kind != DeclKind::Enum || !ast[it].name.is_empty();
                if let Some(class) =
                    ast.ancestors(decl).find(is_scope).filter(|_| self.cxx && in_class)
                {
                    path = vec![self.qualified_name(class)];
                }
                path.push(self.tag_name(decl));
                path.join("::")
            }
        }
    }

    /// A type without its own qualifiers. It sees to the declarations that the type needs.
    pub fn spelling(&mut self, ty: TypeId, at: usize) -> Outcome<Spelling> {
        let ty = self.ast.referent(ty);
        if matches!(self.ast[ty].shape, Shape::Record(record) if self.is_closure(record)) {
            let message = "rex cannot name the type of a lambda here";
            return Err(self
                .unsupported(at, message)
                .help("write it in the innermost construct, or use a struct with `operator()`"));
        }
        let mut inner = self.ast.element(ty);
        while let Shape::Pointer(pointee) = self.ast[inner].shape {
            inner = self.ast.element(pointee);
        }
        if self.ast[inner].shape == Shape::Unknown && self.usable_alias(inner).is_none() {
            let error =
                self.unsupported(at, "rex cannot name this type, such as a pointer to a member");
            return Err(error.help("give it a name with a `typedef` at file scope"));
        }
        self.need_type(ty, at)?;
        Ok(self.spell(ty, false))
    }

    /// Declares a variable of the user's anew.
    pub fn declarator_of(&self, decl: DeclId, spelling: &Spelling) -> Pieces {
        let (name, at) = (self.tag_name(decl), self.ast[decl].at.unwrap_or_default());
        let name = match self.text.is(at, &name) {
            true => self.unedited(at..at + 1),
            false => self.in_place_of(at..at + 1, name),
        };
        pieces![&*spelling.before, blank_after(&spelling.before), name, &*spelling.after]
    }

    /// A type as a cast names it.
    pub fn type_name(&mut self, ty: TypeId, at: usize) -> Outcome<String> {
        let Spelling { before, after } = self.spelling(ty, at)?;
        Ok(before + &after)
    }

    pub fn spell(&self, ty: TypeId, qualified: bool) -> Spelling {
        let described = &self.ast[ty];
        let qualifiers = [(described.is_const, "const "), (described.is_volatile, "volatile ")];
        let qualifiers: String =
            qualifiers.iter().filter(|(has, _)| *has && qualified).map(|(_, word)| *word).collect();
        let name = match (self.usable_alias(ty), &described.shape) {
            (Some(alias), _) if self.ast[alias].at.is_none() => self.ast[alias].name.clone(),
            (Some(alias), _) => self.qualified_name(alias),
            (_, &(Shape::Pointer(pointee) | Shape::Reference(pointee))) => {
                let pointee = if self.has_variable_length(pointee) {
                    self.ast.element(pointee)
                } else {
                    pointee
                };
                let mut spelling = pointer_to(self.spell(pointee, true));
                spelling.before += qualifiers.trim_end();
                return spelling;
            }
            (_, &Shape::Array(element, length)) => {
                return array_of(self.spell(element, qualified), length);
            }
            (_, &(Shape::Record(decl) | Shape::Enum(decl))) => {
                self.tag_keyword(decl).to_string() + &self.qualified_name(decl)
            }
            (_, Shape::Integer { name, .. }) => (*name).into(),
            (_, Shape::Bool) => "bool".into(),
            (_, &Shape::Real { bytes }) => real_name(bytes).into(),
            (_, &Shape::Complex { bytes }) => complex_name(real_name(bytes)),
            _ => "void".into(),
        };
        Spelling { before: qualifiers + &name, after: String::new() }
    }

    /// The typedef that a type was written with, if the device file can use it anywhere.
    pub fn usable_alias(&self, ty: TypeId) -> Option<DeclId> {
        let ast = self.ast;
        ast[ty].alias.filter(|&alias| {
            let underlying = &ast[ast[alias].ty];
            let in_class = ast.ancestors(alias).any(|outer| ast[outer].kind.is_class());
            let available = match ast[alias].at {
                Some(_) => !in_class && !ast.is_local(alias),
                None => library::provides_type(&ast[alias].name),
            };
            available && !underlying.is_const && !underlying.is_volatile
        })
    }

    pub fn has_variable_length(&self, ty: TypeId) -> bool {
        match self.ast[ty].shape {
            Shape::Array(_, Length::Variable) => true,
            Shape::Array(element, _) => self.has_variable_length(element),
            _ => false,
        }
    }
}

fn real_name(bytes: u8) -> &'static str {
    if bytes == 4 { "float" } else { "double" }
}

pub fn complex_name(part: &str) -> String {
    format!("rex::Complex<{part}>")
}

pub fn pointer_to(Spelling { before, after }: Spelling) -> Spelling {
    let blank = blank_after(&before);
    match after.starts_with('[') {
        true => Spelling { before: format!("{before}{blank}(*"), after: format!("){after}") },
        false => Spelling { before: format!("{before}{blank}*"), after },
    }
}

pub fn array_of(Spelling { before, after }: Spelling, length: Length) -> Spelling {
    let length =
        if let Length::Constant(length) = length { length.to_string() } else { String::new() };
    Spelling { before, after: format!("[{length}]{after}") }
}

pub fn declarator(Spelling { before, after }: &Spelling, name: &str) -> String {
    format!("{before}{}{name}{after}", blank_after(before))
}

fn blank_after(specifiers: &str) -> &'static str {
    if specifiers.ends_with('*') { "" } else { " " }
}
