//! How the device file spells names, types and numbers.

use rex_ir::{Pieces, Spelling, pieces};

use super::Tree;
use crate::ast::{DeclId, DeclKind, Length, NodeId, Shape, Tokens, TypeId};
use crate::library;

/// The namespace in which the device file has the program's file scope.
pub const ROOT: &str = "rex_program";

impl Tree<'_> {
    /// A name of the user's, as the device file spells it.
    pub fn device_word(&self, name: &str) -> String {
        match library::from_c(name) {
            _ if self.is_own_word(name) => format!("{name}_"),
            Some(word) if !self.cxx => word,
            _ => name.into(),
        }
    }

    /// Whether the file declares a name that only its own dialect leaves free.
    pub fn is_own_word(&self, name: &str) -> bool {
        let is_free = matches!(name, "asm" | "inline" | "restrict" | "typeof");
        !self.cxx
            && (is_free || library::is_macro_in_c(name))
            && self.namesakes.of(name).next().is_some()
    }

    /// C keeps tags apart from other names. In C++ a tag clashes with a typedef, and one of a block
    /// hides whatever has its name further out.
    pub fn device_tag(&self, name: &str) -> String {
        let ast = self.ast;
        let is_tag = |&it: &DeclId| matches!(ast[it].kind, DeclKind::Record | DeclKind::Enum);
        let tags = || self.namesakes.of(name).filter(is_tag);
        let names_own_tag = |typedef: DeclId| match ast[ast[typedef].ty].shape {
            Shape::Record(tag) | Shape::Enum(tag) if tags().all(|it| it == tag) => {
                let holds =
                    |&it: &NodeId| ast[tag].at.is_some_and(|at| ast[it].tokens.contains(&at));
                !ast[ast[typedef].ty].is_const
                    && (!ast.is_local(typedef) || ast[typedef].nodes.iter().any(holds))
            }
            _ => false,
        };
        let clashes = |it: DeclId| match ast[it].kind {
            DeclKind::Record | DeclKind::Enum | DeclKind::Field => false,
            DeclKind::Typedef => !names_own_tag(it),
            _ => tags().any(|it| ast.is_local(it)),
        };
        let is_the_librarys = library::routine(name).is_some() || library::provides_type(name);
        match !self.cxx
            && tags().next().is_some()
            && (is_the_librarys || self.namesakes.of(name).any(clashes))
        {
            true => format!("{name}_tag"),
            false => self.device_word(name),
        }
    }

    /// The name of a record or enumeration, which rex makes up if the user gave none.
    pub fn tag_name(&self, decl: DeclId) -> String {
        match self.ast[decl].name.as_str() {
            "" => format!("unnamed_{}", self.ast[decl].at.unwrap_or_default()),
            name if self.has_tag(decl) => self.device_tag(name),
            name => self.device_word(name),
        }
    }

    /// Clang names a record or enumeration that has none after its typedef.
    fn has_tag(&self, decl: DeclId) -> bool {
        let entity = &self.ast[decl];
        matches!(entity.kind, DeclKind::Record | DeclKind::Enum)
            && entity.at.is_some_and(|at| self.is(at, &entity.name))
    }

    /// In C a variable may share its name with a tag, which it would hide in C++.
    pub fn tag_keyword(&self, decl: DeclId) -> &'static str {
        let entity = &self.ast[decl];
        match (entity.kind, &entity.record) {
            _ if self.cxx || !self.has_tag(decl) => "",
            (DeclKind::Enum, _) => "enum ",
            (_, Some(layout)) if layout.is_union => "union ",
            (_, Some(_)) => "struct ",
            _ => "",
        }
    }

    /// The name by which any part of the device file can refer to an entity.
    pub fn qualified_name(&self, decl: DeclId) -> String {
        let ast = self.ast;
        let is_tag = matches!(ast[decl].kind, DeclKind::Record | DeclKind::Enum);
        let is_contested = |it: DeclId| self.is_contested(&ast[it].name, is_tag);
        let is_unnamed = |it: DeclId| self.is_unnamed_namespace(it);
        let mut path = ast.ancestors(decl).chain([decl]);
        let needs_root = match self.cxx {
            true => ast.ancestors(decl).any(is_unnamed) && path.any(is_contested),
            false => !ast.is_local(decl) && is_contested(decl),
        };
        match ast[decl].at.is_some() && needs_root {
            true => self.rooted_name(decl),
            false if self.cxx => self.with_roots(&self.full_name(decl), ROOT),
            false => self.full_name(decl),
        }
    }

    /// Puts `root::` before each name of the file scope that another could hide, in a template's arguments too.
    pub fn with_roots(&self, spelling: &str, root: &str) -> String {
        self.put_roots(spelling, root, |name| self.is_contested(name, false))
    }

    /// A type's name at the end of the host file, where the library's names may be in sight too.
    pub fn host_type_name(&self, spelling: &str) -> String {
        self.put_roots(&spelling.replace("(anonymous namespace)::", ""), " ", |_| true)
    }

    fn put_roots(&self, spelling: &str, root: &str, wants: impl Fn(&str) -> bool) -> String {
        let ast = self.ast;
        let is_clear = |it: DeclId| ast[it].name.is_empty() || self.is_inline_namespace(it);
        let is_outer = |it: DeclId| ast.ancestors(it).all(is_clear);
        let rooted = |part: &str| {
            let first = part.split(|it: char| !it.is_alphanumeric() && it != '_').next();
            let is_open = |name: &str| {
                !name.is_empty() && wants(name) && self.namesakes.of(name).any(is_outer)
            };
            // In `a ::b::*`, the root would join the two names.
            match first.is_some_and(is_open) && !(root == " " && part.contains("::*")) {
                true => format!("{root}::{part}"),
                false => part.into(),
            }
        };
        spelling.split_inclusive(['<', ' ', '(']).map(rooted).collect()
    }

    /// The same with every scope, from the outermost.
    pub fn rooted_name(&self, decl: DeclId) -> String {
        let name = self.name_in_scopes(decl, true);
        let (first, arguments) = name.split_at(name.find('<').unwrap_or(name.len()));
        format!("{ROOT}::{first}{}", self.with_roots(arguments, ROOT))
    }

    /// The same with at least one, as a `using` declaration needs.
    pub fn nested_name(&self, decl: DeclId) -> String {
        let name = self.qualified_name(decl);
        if name.contains("::") { name } else { self.rooted_name(decl) }
    }

    /// An entity's name at file scope, unless another has it too.
    pub fn full_name(&self, decl: DeclId) -> String {
        self.name_in_scopes(decl, false)
    }

    fn name_in_scopes(&self, decl: DeclId, with_unnamed: bool) -> String {
        let ast = self.ast;
        let mut around = ast.ancestors(decl).take_while(|&outer| !ast[outer].kind.is_function());
        let in_class = self.cxx && around.any(|outer| ast[outer].kind.is_class());
        let is_scope = |&it: &DeclId| ast[it].kind != DeclKind::Enum || !ast[it].name.is_empty();
        let mut path = match (&ast[decl].record, ast.ancestors(decl).find(is_scope)) {
            (Some(layout), _)
                if ast[decl].pattern.is_some()
                    && !ast[decl].name.is_empty()
                    && !ast.is_local(decl) =>
            {
                return layout.spelling.replace("(anonymous namespace)::", "");
            }
            (_, Some(class)) if in_class => vec![self.name_in_scopes(class, with_unnamed)],
            _ if ast[decl].kind == DeclKind::Namespace => {
                ast[decl].parent.map_or(Vec::new(), |it| self.path_of(it))
            }
            // A procedure leaves its unnamed namespace.
            _ if self.is_procedure(decl) => Vec::new(),
            _ => self.namespaces(decl),
        };
        let mut unnamed = (0..).map(|depth| self.namespace_name("", depth));
        path.retain(|it| with_unnamed || unnamed.next().as_ref() != Some(it));
        path.push(self.tag_name(decl));
        path.join("::")
    }

    /// Declares a variable of the user's anew.
    pub fn declarator_of(&self, decl: DeclId, spelling: &Spelling) -> Pieces {
        let (name, at) = (self.tag_name(decl), self.ast[decl].at.unwrap_or_default());
        let name = match self.is(at, &name) {
            true => self.unedited(at..at + 1),
            false => self.in_place_of(at..at + 1, name),
        };
        pieces![&*spelling.before, blank_after(&spelling.before), name, &*spelling.after]
    }

    pub fn spell(&self, ty: TypeId, qualified: bool) -> Spelling {
        self.spell_within(ty, qualified, &(0..0))
    }

    /// The same inside some `text`, whose own types are known there by their plain names.
    pub fn spell_within(&self, ty: TypeId, qualified: bool, text: &Tokens) -> Spelling {
        let name_of = |decl: DeclId| {
            let is_own = self.ast[decl].at.is_some_and(|at| text.contains(&at));
            match is_own && !self.cxx && self.ast.is_local(decl) {
                true => self.tag_name(decl),
                false => self.qualified_name(decl),
            }
        };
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
                let mut spelling = pointer_to(self.spell_within(pointee, true, text));
                spelling.before += qualifiers.trim_end();
                return spelling;
            }
            (_, &Shape::Array(element, length)) => {
                return array_of(self.spell_within(element, qualified, text), length);
            }
            (_, &(Shape::Record(decl) | Shape::Enum(decl))) => {
                self.tag_keyword(decl).to_string() + &name_of(decl)
            }
            (_, Shape::Integer { name, .. }) => (*name).into(),
            (_, Shape::Bool) => "bool".into(),
            (_, &Shape::Real { bytes }) => real_name(bytes).into(),
            (_, &Shape::Complex { bytes }) => complex_name(real_name(bytes)),
            _ => "void".into(),
        };
        Spelling::simple(qualifiers + &name)
    }

    /// See [`Spelling::element`].
    pub fn open_array_element(&self, ty: TypeId) -> Option<String> {
        let mut rows = if let Shape::Pointer(rows) = self.ast[ty].shape { rows } else { ty };
        while let Shape::Array(element, Length::Constant(_)) = self.ast[rows].shape {
            rows = element;
        }
        let Shape::Array(..) = self.ast[rows].shape else { return None };
        let element = self.ast.element(rows);
        let Spelling { before, after, .. } = self.spell(element, false);
        after.is_empty().then(|| match self.ast[element].shape {
            _ if !self.ast[element].is_volatile => before,
            Shape::Pointer(_) => before + "volatile",
            _ => format!("volatile {before}"),
        })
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

    pub fn integer_literal(&self, value: i128, ty: TypeId) -> String {
        let digits = match i64::try_from(value) {
            Ok(i64::MIN) => format!("({} - 1)", i64::MIN + 1),
            Ok(value) => value.to_string(),
            Err(_) => format!("{value}ull"),
        };
        match self.ast[ty].shape {
            Shape::Enum(_) => format!("({}){digits}", self.spell(ty, false).before),
            _ => digits,
        }
    }
}

fn real_name(bytes: u8) -> &'static str {
    if bytes == 4 { "float" } else { "double" }
}

pub fn complex_name(part: &str) -> String {
    format!("rex::Complex<{part}>")
}

pub fn pointer_to(Spelling { before, after, is_array, .. }: Spelling) -> Spelling {
    let (open, close) = if is_array { ("(", ")") } else { ("", "") };
    let before = format!("{before}{}{open}*", blank_after(&before));
    Spelling { after: format!("{close}{after}"), ..Spelling::simple(before) }
}

pub fn array_of(Spelling { before, after, .. }: Spelling, length: Length) -> Spelling {
    let length =
        if let Length::Constant(length) = length { length.to_string() } else { String::new() };
    Spelling { after: format!("[{length}]{after}"), is_array: true, ..Spelling::simple(before) }
}

pub fn declarator(Spelling { before, after, .. }: &Spelling, name: &str) -> String {
    format!("{before}{}{name}{after}", blank_after(before))
}

fn blank_after(specifiers: &str) -> &'static str {
    if specifiers.ends_with('*') { "" } else { " " }
}
