//! Structures of C, and classes of C++.

use super::Case;
use super::entity::{Kind, NUMBERS, Storage, Type, Value};
use super::scope::{Form, ScopeId};

/// Each is wide enough for every value of a variable.
const BIT_FIELDS: [(&str, u32); 6] = [
    ("int", 9),
    ("unsigned", 7),
    ("unsigned", 32),
    ("long", 12),
    ("long", 40),
    ("unsigned long", 36),
];

impl Case {
    pub(super) fn class(&mut self) -> Option<String> {
        let (name, entity) = self.begin_tag()?;
        let class = self.scopes.add(Form::Class);
        let (bases, members) = if self.cxx {
            let bases = self.bases(class);
            self.scopes[entity].kind = Kind::Type(Type::Class(class));
            self.scopes[class].names.push((name.clone(), entity));
            (bases, self.inside(class, |case| case.members(&name)))
        } else {
            (String::new(), self.structure_members(class))
        };
        self.scopes[entity].kind = Kind::Type(Type::Class(class));
        let attribute = match self.random.between(0..=9) {
            // rex refuses one with a base, which nvcc would lay out in another way.
            0 if bases.is_empty() => "__attribute__((packed)) ",
            1 => "__attribute__((aligned(32))) ",
            _ => "",
        };
        let text = format!("struct {attribute}{name}{bases} {{\n{members}}};\n");
        Some(match *self.scopes.form() == Form::Namespace && self.random.chance(10) {
            true => format!("#pragma pack(push, 2)\n{text}#pragma pack(pop)\n"),
            false => text,
        })
    }

    /// Gives a class up to two bases that share nothing, and of which at most one converts.
    pub(super) fn bases(&mut self, class: ScopeId) -> String {
        let mut texts = Vec::new();
        for _ in 0..self.random.between(0..=2) {
            let Some((text, Type::Class(base))) = self.type_such(|it| matches!(it, Type::Class(_)))
            else {
                break;
            };
            let converts = |it: ScopeId| self.scopes.conversion(it).is_some();
            // rex needs the names of a template's parameters, which a base's members could hide.
            let mut members =
                self.scopes.with_bases(base).into_iter().flat_map(|it| &self.scopes[it].names);
            if members.any(|it| self.scopes.is_template_parameter(&it.0)) {
                continue;
            }
            if self.scopes.with_bases(class).is_disjoint(&self.scopes.with_bases(base))
                && !self.scopes.outwards(class).any(|it| it == base)
                && !(converts(class) && converts(base))
            {
                self.scopes[class].bases.push(base);
                texts.push(text);
            }
        }
        if texts.is_empty() { String::new() } else { format!(" : {}", texts.join(", ")) }
    }

    /// A field's type, the text after its name, and what it is.
    fn field_type(&mut self) -> (String, String, Kind) {
        if self.random.chance(20) {
            let (ty, width) = self.random.pick(&BIT_FIELDS);
            let kind = Kind::value(Type::Number(ty), Storage::BitField, false);
            return (ty.into(), format!(" : {width}"), kind);
        }
        let (text, ty) = self.member_or_named_type(|_| true);
        let after = if self.random.chance(8) { " __attribute__((aligned(16)))" } else { "" };
        (text, after.into(), Kind::value(ty, Storage::Field, true))
    }

    /// In C the fields hide nothing, and the types inside a structure belong to the scope around it.
    fn structure_members(&mut self, class: ScopeId) -> String {
        let mut text = String::new();
        for _ in 0..self.random.between(1..=4) {
            let Some(name) = self.inside(class, Self::free_name) else { continue };
            let inner = self.random.chance(10).then(|| self.enumeration()).flatten();
            let (ty, after, kind) = match inner.filter(|it| it.starts_with("enum")) {
                Some(it) => {
                    let kind = Kind::value(Type::Number("unsigned"), Storage::Field, false);
                    (it.trim_end_matches(";\n").into(), String::new(), kind)
                }
                None => self.field_type(),
            };
            self.inside(class, |case| case.scopes.declare(&name, kind));
            text += &format!("{ty} {name}{after};\n");
        }
        text
    }

    /// The initializer of a structure of C, in order or with designators.
    pub(super) fn braces(&mut self, class: ScopeId) -> String {
        let has_designators = self.pool.defined.is_none() && self.random.chance(40);
        let mut values = Vec::new();
        for (name, field) in self.scopes[class].names.clone() {
            let value = match self.scopes[field].kind {
                Kind::Value(Value { ty: Type::Class(inner), .. }) => self.braces(inner),
                Kind::Value(Value { ty: Type::Enum(_), .. }) => "1".into(),
                _ => self.fraction(),
            };
            values.push(if has_designators { format!(".{name} = {value}") } else { value });
        }
        if has_designators {
            self.random.shuffle(&mut values);
        }
        format!("{{{}}}", values.join(", "))
    }

    /// The members of the current class. A method's body sees those that follow it too.
    pub(super) fn members(&mut self, class_name: &str) -> String {
        let class = self.scopes.current;
        let is_local = self.scopes.is_in(|it| matches!(it, Form::Function { .. }));
        let (mut lines, mut fields, mut methods) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..self.random.between(2..=6) {
            match self.random.between(0..=9) {
                0 => lines.extend(self.enumeration()),
                1 => lines.extend(self.alias()),
                2 if !is_local => lines.extend(self.static_member()),
                3..=6 => methods.extend(self.declare_function()),
                _ => fields.extend(self.field()),
            }
        }
        lines.push(self.construct(class_name, &fields));
        if self.scopes.conversion(class).is_none() && self.random.chance(30) {
            let (ty, value) = (self.random.pick(&NUMBERS), self.fraction());
            self.scopes[class].converts_to = Some(ty);
            lines.push(format!("operator {ty}() const {{ return {value}; }}\n"));
        }
        // If only some had a twin that is not `const`, a call could be ambiguous.
        let has_twins = self.random.chance(40);
        lines.extend(methods.into_iter().map(|it| self.define_function(it, has_twins)));
        lines.concat()
    }

    /// Declares the fields, with their values or with a constructor.
    fn construct(&mut self, class_name: &str, fields: &[(String, String)]) -> String {
        let converts = self.random.chance(30);
        self.scopes.here().converts_from_number = converts;
        let has_bit_field = fields.iter().any(|it| it.1.contains(':'));
        if !converts && !has_bit_field && self.random.chance(60) {
            return fields.iter().map(|it| format!("{} = {};\n", it.1, self.fraction())).collect();
        }
        let (parameter, added) =
            if converts { ("long given = 0", " + given % 9") } else { ("", "") };
        let (mut declarations, mut list) = (String::new(), String::new());
        for (name, declaration) in fields {
            declarations += &format!("{declaration};\n");
            list += if list.is_empty() { " : " } else { ", " };
            list += &format!("{name}({}{added})", self.fraction());
        }
        // rex refuses a device variable whose first value is computed as the program starts.
        format!("{declarations}constexpr {class_name}({parameter}){list} {{}}\n")
    }

    /// A field's name, and its declaration with no value.
    fn field(&mut self) -> Option<(String, String)> {
        let name = self.free_name()?;
        let (ty, after, kind) = self.field_type();
        self.scopes.declare(&name, kind);
        let declaration = format!("{ty} {name}{after}");
        Some((name, declaration))
    }

    fn static_member(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        if self.random.chance(50) {
            return Some(format!("static {}", self.named_constant(&name, entity)));
        }
        let ((text, ty), value) = (self.built_in_type(), self.fraction());
        // rex refuses one that may differ between the instantiations of a device template.
        let may_change =
            !self.scopes.is_in(|it| *it == Form::TemplateParameters) && self.random.chance(50);
        self.scopes[entity].kind = Kind::value(ty, Storage::Static, may_change);
        let specifier = if may_change { "inline" } else { "constexpr" };
        Some(format!("static {specifier} {text} {name} = {value};\n"))
    }
}
