//! Types that device code has or names, which need their declarations.

use rex_ir::Spelling;

use super::{CheckItem, Reach};
use crate::ast::{DeclId, DeclKind, Length, Shape, Tokens, TypeId};
use crate::device::Outcome;
use crate::device::queries::Tree;
use crate::device::queries::spelling::{array_of, declarator, pointer_to};
use crate::device::queries::variables::Extent;
use crate::device::scope::{Owner, Scope};
use crate::library;

impl<Check: CheckItem> Reach<'_, Check> {
    pub fn need_type(&mut self, ty: TypeId, at: usize) -> Outcome<()> {
        self.need_type_unless_inside(ty, at, &(0..0))
    }

    /// A type that some `text` declares for itself needs nothing.
    pub fn need_type_unless_inside(&mut self, ty: TypeId, at: usize, text: &Tokens) -> Outcome<()> {
        match self.tree.usable_alias(ty) {
            Some(alias) if self.tree.ast[alias].at.is_none() => return Ok(()),
            Some(alias) => self.need(alias, at)?,
            None => {}
        }
        self.need_shape(ty, at, text)
    }

    fn need_shape(&mut self, ty: TypeId, at: usize, text: &Tokens) -> Outcome<()> {
        let (tree, ast) = (self.tree, self.tree.ast);
        match ast[ty].shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
                self.need_type_unless_inside(inner, at, text)
            }
            Shape::HostOnly(what) => Err(tree.host_only(at, what)),
            Shape::Function { .. } => Err(tree
                .unsupported(at, "device code cannot use a function pointer")
                .help("call the function by its name")),
            Shape::Record(decl) if tree.ast[decl].is_closure => Ok(()),
            Shape::Enum(decl) if is_folded(tree, self.scope, decl) => Ok(()),
            Shape::Record(decl) | Shape::Enum(decl) => match ast[decl].at {
                Some(declared) if text.contains(&declared) && ast.is_local(decl) => Ok(()),
                Some(_) => self.need(decl, at),
                None if library::provides_type(&ast[decl].name)
                    || tree.is_library_constant(decl) =>
                {
                    Ok(())
                }
                None if library::is_lock(&ast[decl].name) => {
                    self.reached.locks.insert(decl);
                    Ok(())
                }
                None if tree.is_library_class(decl) => {
                    let mut parts =
                        ast.layout(ty).into_iter().flat_map(|it| &it.template_arguments);
                    parts.try_for_each(|&part| self.need_type_unless_inside(part, at, text))
                }
                None => Err(tree.system_type(decl, at)),
            },
            _ => Ok(()),
        }
    }

    /// A type without its own qualifiers. It sees to the declarations that the type needs.
    pub fn spelling(&mut self, ty: TypeId, at: usize) -> Outcome<Spelling> {
        let tree = self.tree;
        let ty = tree.ast.referent(ty);
        if matches!(tree.ast[ty].shape, Shape::Record(record) if tree.ast[record].is_closure) {
            let message = "rex cannot name the type of a lambda here";
            return Err(tree
                .unsupported(at, message)
                .help("write it in the innermost construct, or use a struct with `operator()`"));
        }
        let mut inner = tree.ast.element(ty);
        while let Shape::Pointer(pointee) = tree.ast[inner].shape {
            inner = tree.ast.element(pointee);
        }
        if tree.ast[inner].shape == Shape::Unknown && tree.usable_alias(inner).is_none() {
            let error =
                tree.unsupported(at, "rex cannot name this type, such as a pointer to a member");
            return Err(error.help("give it a name with a `typedef` at file scope"));
        }
        self.need_type(ty, at)?;
        Ok(Spelling { element: tree.open_array_element(ty), ..tree.spell(ty, false) })
    }

    /// A type as a cast names it.
    pub fn type_name(&mut self, ty: TypeId, at: usize) -> Outcome<String> {
        let Spelling { before, after, .. } = self.spelling(ty, at)?;
        Ok(before + &after)
    }

    pub fn variable_spelling(&mut self, decl: DeclId, at: usize) -> Outcome<Spelling> {
        let tree = self.tree;
        let plain = self.spelling(tree.ast[decl].ty, at)?;
        let Some((array, is_pointer)) = tree.variable_array(decl) else { return Ok(plain) };
        let mut spelling = tree.spell(tree.ast.element(array), is_pointer);
        let extents = match tree.flat_extents(decl) {
            Some(_) => vec![Extent::Unknown; usize::from(!is_pointer)],
            None => tree.extents(decl),
        };
        for extent in extents.into_iter().rev() {
            let length = match extent {
                Extent::Constant(length) => Length::Constant(length),
                _ => Length::Variable,
            };
            spelling = array_of(spelling, length);
        }
        let spelling = if is_pointer { pointer_to(spelling) } else { spelling };
        Ok(Spelling { element: plain.element, ..spelling })
    }

    /// Declares `name` with the whole type of a template argument.
    pub fn argument_declarator(&mut self, ty: TypeId, name: &str, at: usize) -> Outcome<String> {
        let tree = self.tree;
        self.spelling(ty, at)?;
        let referent = tree.ast.referent(ty);
        let spelling = tree.spell(referent, true);
        let sign = if tree.ast[ty].is_rvalue { "&&" } else { "&" };
        Ok(match (referent == ty, spelling.is_array) {
            (true, _) => declarator(&spelling, name),
            (false, false) => declarator(&spelling, &format!("{sign}{name}")),
            (false, true) => declarator(&spelling, &format!("({sign}{name})")),
        })
    }

    /// A whole type in a form that can stand wherever one word can.
    pub fn type_operand(&mut self, ty: TypeId, at: usize) -> Outcome<String> {
        let name = self.argument_declarator(ty, "", at)?;
        let name = name.trim_end();
        Ok(if name.contains([' ', '*', '&']) { format!("rex::Same<{name}>") } else { name.into() })
    }

    /// A constant as an operand of exactly its type.
    pub fn typed_literal(&mut self, value: i128, ty: TypeId, at: usize) -> Outcome<String> {
        Ok(format!("(({}){})", self.type_name(ty, at)?, self.tree.integer_literal(value, ty)))
    }
}

/// Whether an unnamed enumeration of a function takes its values from that function or its
/// template. It cannot move out, so its constants become numbers.
pub fn is_folded(tree: &Tree, scope: &Scope, enumeration: DeclId) -> bool {
    let entity = &tree.ast[enumeration];
    entity.kind == DeclKind::Enum
        && entity.name.is_empty()
        && scope.owner == Owner::Region
        && !scope.holds(entity)
        && tree.depends_on_function(enumeration)
}
