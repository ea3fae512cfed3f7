//! The symbols of variables.

use rex_ir::{
    Attributes, Declaration, Diagnostic, Intent, Pieces, Spelling, Storage, Symbol, SymbolId, Type,
};

use crate::ast::{DeclId, DeclKind, Length, NodeId, Shape, TypeId};
use crate::device::queries::spelling::{array_of, pointer_to};
use crate::device::{Builder, Outcome, Owner};

/// One dimension of an array whose type has a variable length.
#[derive(Clone, Copy, Debug)]
pub enum Extent {
    /// C has no constant variables, so `int a[n]` is variable even if `n` is `const`.
    Constant(u64),
    Variable(NodeId),
    Unknown,
}

impl Builder<'_> {
    pub fn symbol(&mut self, decl: DeclId) -> SymbolId {
        if let Some(&known) = self.symbols.get(&decl) {
            return known;
        }
        let (ast, variable) = (self.ast, &self.ast[decl]);
        let declared = &ast[ast.referent(variable.ty)];
        let storage = match variable.kind {
            DeclKind::Parameter => Storage::Argument(Intent::Value),
            // Like a static variable, a member may have been mapped by other code.
            kind if variable.is_static || kind == DeclKind::Field => Storage::Static,
            _ => Storage::Automatic,
        };
        let distinct = variable.kind.is_variable() && variable.ty == ast.referent(variable.ty);
        let may_be_alone = match declared.shape {
            Shape::Pointer(_) => declared.is_restrict,
            _ => distinct,
        };
        let attributes = Attributes {
            read_only: declared.is_const && !ast.has_mutable(ast.referent(variable.ty)),
            unaliased: may_be_alone && self.has_one_name(decl, declared.is_restrict),
            restrict: declared.is_restrict,
            distinct,
            addressed: matches!(declared.shape, Shape::Pointer(_))
                && (!distinct || self.gives_address(decl)),
            volatile: declared.is_volatile,
            thread_private: variable.thread_local || self.declared.thread_private.contains(&decl),
            ..Attributes::default()
        };
        let ty = self.variable_type(decl);
        let plain = Symbol::local(self.host_spelling(decl), ty, self.decl_span(decl));
        let id = self.unit.add_symbol(Symbol { storage, attributes, ..plain });
        self.symbols.insert(decl, id);
        // GCC makes no private copy of a static data member.
        if variable.kind == DeclKind::Variable && ast.is_member(decl) && !attributes.read_only {
            self.unit.unlisted.insert(id);
            self.unit.changed_in_place.insert(id);
        }
        id
    }

    /// A symbol that device code declares or binds, and so needs a spelling.
    pub fn device_symbol(&mut self, decl: DeclId, at: usize) -> Outcome<SymbolId> {
        let id = self.symbol(decl);
        if self.unit[id].spelling.is_none() {
            self.unit.symbols[id.index()].spelling = Some(self.variable_spelling(decl, at)?);
        }
        Ok(id)
    }

    /// The array type that a variable is or points to, if its length is variable.
    fn variable_array(&self, decl: DeclId) -> Option<(TypeId, bool)> {
        let ty = self.ast[decl].ty;
        let found = match self.ast[ty].shape {
            Shape::Pointer(pointee) => (pointee, true),
            _ => (ty, false),
        };
        self.has_variable_length(found.0).then_some(found)
    }

    /// The dimensions of a variable-length array, or of the one that a variable points to.
    pub fn extents(&self, decl: DeclId) -> Vec<Extent> {
        let ast = self.ast;
        let Some((mut ty, _)) = self.variable_array(decl) else { return Vec::new() };
        let mut lengths = Vec::new();
        while let Shape::Array(element, length) = ast[ty].shape {
            lengths.push(length);
            ty = element;
        }
        let written = ast[decl].nodes.first().into_iter().flat_map(|&node| ast.operands(node));
        let mut sizes: Vec<NodeId> =
            written.filter(|&size| self.text.is(ast[size].tokens.end, "]")).collect();
        sizes.sort_by_key(|&size| ast[size].tokens.start);
        // A parameter may state a first dimension that its type has lost.
        let sizes = sizes.len().checked_sub(lengths.len()).map_or(&[][..], |lost| &sizes[lost..]);
        let extent = |(index, length): (usize, Length)| match (length, sizes.get(index)) {
            (Length::Constant(length), _) => Extent::Constant(length),
            (_, Some(&size)) => {
                let value = ast[size].value.and_then(|value| u64::try_from(value).ok());
                value.map_or(Extent::Variable(size), Extent::Constant)
            }
            _ => Extent::Unknown,
        };
        lengths.into_iter().enumerate().map(extent).collect()
    }

    /// The dimensions by which subscripts are scaled, if one is variable. The device then sees
    /// the variable as a flat array.
    pub fn flat_extents(&self, decl: DeclId) -> Option<Vec<Extent>> {
        let (_, is_pointer) = self.variable_array(decl)?;
        let inner = self.extents(decl).split_off(usize::from(!is_pointer));
        inner.iter().any(|extent| !matches!(extent, Extent::Constant(_))).then_some(inner)
    }

    pub fn is_variable_length(&self, decl: DeclId) -> bool {
        self.extents(decl).iter().any(|extent| !matches!(extent, Extent::Constant(_)))
    }

    fn variable_type(&mut self, decl: DeclId) -> Type {
        let Some((array, is_pointer)) = self.variable_array(decl) else {
            return self.ty(self.ast[decl].ty);
        };
        let mut ty = self.ty(self.ast.element(array));
        for extent in self.extents(decl).into_iter().rev() {
            let length = if let Extent::Constant(length) = extent { Some(length) } else { None };
            ty = Type::Vector { element: Box::new(ty), length };
        }
        if is_pointer { Type::Pointer(Box::new(ty)) } else { ty }
    }

    pub fn variable_spelling(&mut self, decl: DeclId, at: usize) -> Outcome<Spelling> {
        let plain = self.spelling(self.ast[decl].ty, at)?;
        let Some((array, is_pointer)) = self.variable_array(decl) else { return Ok(plain) };
        let mut spelling = self.spell(self.ast.element(array), is_pointer);
        let extents = match self.flat_extents(decl) {
            Some(_) => vec![Extent::Unknown; usize::from(!is_pointer)],
            None => self.extents(decl),
        };
        for extent in extents.into_iter().rev() {
            let length = match extent {
                Extent::Constant(length) => Length::Constant(length),
                _ => Length::Variable,
            };
            spelling = array_of(spelling, length);
        }
        Ok(if is_pointer { pointer_to(spelling) } else { spelling })
    }

    /// The expression after the name and any `=` of a variable's declaration.
    pub fn initializer(&self, declaration: NodeId) -> Option<NodeId> {
        let ast = self.ast;
        let tokens = &ast[declaration].tokens;
        let last = ast.operands(declaration).next_back()?;
        let is_size = self.text.is(ast[last].tokens.end, "]");
        (!is_size && ast[last].tokens.end + 1 >= tokens.end).then_some(last)
    }

    /// The declaration of a variable that gives it a value, in a template if need be.
    pub fn initialized(&self, decl: DeclId) -> Option<(NodeId, NodeId)> {
        let nodes = self.ast.patterns(decl).flat_map(|each| &self.ast[each].nodes);
        nodes.copied().find_map(|node| Some((node, self.initializer(node)?)))
    }

    /// Makes a variable available to the code that is being built. `None` if it needs no symbol.
    pub fn use_variable(&mut self, decl: DeclId, at: usize) -> Outcome<Option<SymbolId>> {
        let variable = &self.ast[decl];
        if variable.at.is_none() && variable.nodes.is_empty() {
            return Err(self
                .unsupported(at, format!("device code cannot use `{}`", variable.name))
                .help("copy its value to a variable before the region"));
        }
        if variable.name.is_empty() && !self.scope.holds(variable) && variable.kind.is_variable() {
            let error = self.unsupported(at, "device code cannot use the host's anonymous union");
            return Err(error.help("give the union's variable a name"));
        }
        // An instantiation has its parameters where its template was first declared.
        let is_own = variable.kind == DeclKind::Parameter && self.scope.owner == Owner::Declaration;
        if (is_own || self.scope.holds(variable)) && !(variable.external && variable.is_static) {
            return match self.scope.owner {
                Owner::Declaration => Ok(None),
                _ => self.device_symbol(decl, at).map(Some),
            };
        }
        if variable.thread_local || self.declared.thread_private.contains(&decl) {
            let message = format!("device code cannot use the thread-local `{}`", variable.name);
            return Err(self.unsupported(at, message).help("copy it to a local variable first"));
        }
        let in_region = self.scope.owner == Owner::Region;
        if let Shape::Record(list) = self.ast[self.ast.referent(variable.ty)].shape
            && self.ast[list].name == "initializer_list"
        {
            return Err(self.system_type(list, at));
        }
        if self.is_constant(decl) && !self.scope.listed.contains(&decl) {
            return self.use_constant(decl, at).map(|()| None);
        }
        if variable.kind == DeclKind::Field && !in_region {
            return Ok(None);
        }
        let is_table = self.is_table(decl) && !self.scope.listed.contains(&decl);
        let has_identity = is_table && self.needs_identity(decl);
        if is_table && !has_identity && self.can_repeat(decl) {
            return self.need(decl, at).map(|()| None);
        }
        if self.scope.owner == Owner::Declaration && !variable.is_static {
            return Err(self.out_of_reach(decl, at));
        }
        if has_identity
            || self.declared.targets.contains_key(&decl)
            || (!in_region && variable.is_static)
        {
            self.global(decl, at)?;
        }
        if variable.kind == DeclKind::Field && !self.scope.members.contains(&decl) {
            self.scope.members.push(decl);
        }
        self.drop_register(decl);
        self.device_symbol(decl, at).map(Some)
    }

    /// A launch may need the address of any variable.
    fn drop_register(&mut self, decl: DeclId) {
        let (ast, name) = (self.ast, self.ast[decl].at.unwrap_or_default());
        let mut specifiers = ast[decl].nodes.iter().flat_map(|&node| ast[node].tokens.start..name);
        let is_written =
            |&at: &usize| self.text.is(at, "register") && self.text.tokens[at].expansion.is_none();
        let Some(at) = specifiers.find(is_written) else { return };
        let edit =
            (self.text.span(&(at..at + 1)), String::from(if at + 1 == name { "int" } else { "" }));
        if self.unit.replaced.iter().all(|known| known.0 != edit.0) {
            self.unit.replaced.push(edit);
        }
    }

    fn out_of_reach(&self, decl: DeclId, at: usize) -> Diagnostic {
        let name = &self.ast[decl].name;
        let message =
            format!("rex cannot use the variable `{name}` from a template, method or type");
        self.unsupported(at, message).help("pass it as an argument, or make it a constant")
    }

    pub fn declare_in_region(&mut self, text: impl Into<Pieces>, decl: DeclId) {
        let text = text.into();
        if !self.scope.declarations.iter().any(|known| known.text == text) {
            let span = self.decl_span(decl);
            self.scope.declarations.push(Declaration { text, span, macros: Vec::new() });
        }
    }
}
