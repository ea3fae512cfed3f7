//! Finds the declarations that device code needs, and no others.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use rex_ir::{Diagnostic, Fragment, GlobalId, ProcedureId};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape, TypeId};
use crate::device::adapt::cxx::names::Rival;
use crate::device::adapt::draft::Draft;
use crate::device::adapt::items::Item;
use crate::device::constructs::serial_loops::SerialLoops;
use crate::device::reachability::introspection::Questions;
use crate::device::{Builder, Outcome, Owner};
use crate::library;

#[derive(Clone, Default)]
pub struct Needs {
    entities: HashSet<DeclId>,
    /// The class templates whose specializations have been seen to.
    specialized: HashSet<DeclId>,
    /// By the end and start of their tokens, which puts each after those that it needs.
    pub items: BTreeMap<(usize, usize), Item>,
    /// The functions that stay text, with what each does.
    pub functions: HashMap<DeclId, Fragment>,
    /// The same functions, and the templates that they come from.
    pub on_device: HashSet<DeclId>,
    /// The members that must be public, by where they are declared.
    pub published: HashSet<usize>,
    /// The classes whose bases must be.
    pub open_bases: HashSet<DeclId>,
    pub serial_loops: SerialLoops,
    pub rivals: Vec<Rival>,
    /// Functions of the library that the user's own overloads must not hide.
    pub overloaded: BTreeSet<String>,
    /// Procedures that such functions call.
    pub prototypes: BTreeMap<DeclId, ProcedureId>,
    /// Globals that such functions name, with the first token that does.
    pub globals: BTreeMap<GlobalId, usize>,
    /// The variables that have a device copy without `declare target`.
    pub implicit: BTreeMap<DeclId, GlobalId>,
    /// OpenMP's types of locks.
    pub locks: BTreeSet<DeclId>,
    /// Records whose layout the device file asserts.
    pub records: Vec<DeclId>,
    /// Classes that decide whether another's members go in the tail padding of its base.
    pub overlaid: HashSet<DeclId>,
    pub questions: Questions,
    /// All the code that runs is known, so what is missing for the questions can be added.
    pub is_answering: bool,
}

impl Needs {
    pub fn has(&self, entity: DeclId) -> bool {
        self.entities.contains(&entity) || self.specialized.contains(&entity)
    }

    /// Changes whenever the text of an item may.
    pub fn progress(&self) -> impl PartialEq + use<> {
        let counts = [self.items.len(), self.on_device.len(), self.entities.len()];
        (counts, self.questions.clone())
    }
}

impl Builder<'_> {
    pub fn need_type(&mut self, ty: TypeId, at: usize) -> Outcome<()> {
        self.need_type_unless_inside(ty, at, &Draft::default())
    }

    /// A type that the draft's own text declares needs nothing.
    pub fn need_type_unless_inside(&mut self, ty: TypeId, at: usize, draft: &Draft) -> Outcome<()> {
        match self.usable_alias(ty) {
            Some(alias) if self.ast[alias].at.is_none() => return Ok(()),
            Some(alias) => self.need(alias, at)?,
            None => {}
        }
        self.need_shape(ty, at, draft)
    }

    fn need_shape(&mut self, ty: TypeId, at: usize, draft: &Draft) -> Outcome<()> {
        let ast = self.ast;
        match ast[ty].shape {
            Shape::Pointer(inner) | Shape::Reference(inner) | Shape::Array(inner, _) => {
                self.need_type_unless_inside(inner, at, draft)
            }
            Shape::HostOnly(what) => Err(self.host_only(at, what)),
            Shape::Function { .. } => Err(self
                .unsupported(at, "device code cannot use a function pointer")
                .help("call the function by its name")),
            Shape::Record(decl) if self.is_closure(decl) => Ok(()),
            Shape::Enum(decl) if self.is_folded(decl) => Ok(()),
            Shape::Record(decl) | Shape::Enum(decl) => match ast[decl].at {
                Some(declared) if draft.tokens.contains(&declared) && ast.is_local(decl) => Ok(()),
                Some(_) => self.need(decl, at),
                None if library::provides_type(&ast[decl].name)
                    || self.is_library_constant(decl) =>
                {
                    Ok(())
                }
                None if library::is_lock(&ast[decl].name) => {
                    self.needs.locks.insert(decl);
                    Ok(())
                }
                None if self.is_library_class(decl) => {
                    let mut parts =
                        ast.layout(ty).into_iter().flat_map(|it| &it.template_arguments);
                    parts.try_for_each(|&part| self.need_type_unless_inside(part, at, draft))
                }
                None => Err(self.system_type(decl, at)),
            },
            _ => Ok(()),
        }
    }

    /// Whether a record is the type of a lambda.
    pub fn is_closure(&self, record: DeclId) -> bool {
        self.ast[record].at.is_some_and(|at| self.text.is(at, "["))
    }

    pub fn host_only(&self, at: usize, what: &str) -> Diagnostic {
        self.unsupported(at, format!("device code cannot use {what}"))
            .help("keep it on the host; \"Refused\" in docs/c.md says what to write instead")
    }

    pub fn system_type(&self, decl: DeclId, at: usize) -> Diagnostic {
        let entity = &self.ast[decl];
        let name = entity.record.as_ref().map_or(&entity.name, |layout| &layout.spelling);
        self.unsupported(at, format!("device code cannot use the library type `{name}`"))
            .help("take a pointer to its data before the region, and use that")
    }

    /// Needs an entity that the text names, and makes sure that its name finds it.
    pub fn need_by_name(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        if self.scope.holds(entity) && ast.is_local(decl) {
            return Ok(());
        }
        let holder = ast.ancestors(decl).find(|&outer| ast[outer].kind != DeclKind::Enum);
        let in_class = self.cxx && holder.is_some_and(|holder| ast[holder].kind.is_class());
        let unqualified = at == 0 || !self.text.is(at - 1, "::");
        let is_near =
            self.scope.owner == Owner::Region && unqualified && (in_class || ast.is_local(decl));
        if is_near && entity.kind == DeclKind::Typedef {
            let name = self.device_word(&entity.name);
            self.spelling(entity.ty, at)?;
            let declared =
                crate::device::queries::spelling::declarator(&self.spell(entity.ty, true), &name);
            self.declare_in_region(format!("typedef {declared};"), decl);
            return Ok(());
        }
        self.need(decl, at)?;
        if is_near {
            let (name, path) = (self.tag_name(decl), self.qualified_name(decl));
            let text = match (in_class, entity.kind) {
                (false, _) => format!("using {path};"),
                (true, DeclKind::Enumerator) => format!("constexpr auto {name} = {path};"),
                (true, _) => format!("using {name} = {path};"),
            };
            self.declare_in_region(text, decl);
        }
        Ok(())
    }

    /// Puts the declarations of a type or constant in the device file.
    pub fn need(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        if !self.needs.entities.insert(decl) {
            return Ok(());
        }
        self.need_new(decl, at).inspect_err(|_| _ = self.needs.entities.remove(&decl))
    }

    fn need_new(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let (ast, entity) = (self.ast, &self.ast[decl]);
        if !self.cxx && entity.kind == DeclKind::Enum && self.size_and_alignment(entity.ty).0 != 4 {
            return Err(self
                .unsupported(
                    at,
                    "device code cannot use an enumeration that is not as wide as `int`",
                )
                .help("use an integer type of the same width"));
        }
        if matches!(entity.kind, DeclKind::Record | DeclKind::Enum)
            && self.depends_on_function(decl)
        {
            let message = format!("rex cannot take `{}` out of its function", entity.name);
            return Err(self
                .unsupported(at, message)
                .help("declare it at file scope, as a template if need be"));
        }
        if let Some(layout) = &entity.record {
            self.keep_tail_padding(layout);
            let bases = layout.bases.iter().map(|base| &base.0);
            for &ty in bases.chain(&layout.template_arguments) {
                self.need_type(ty, at)?;
            }
            for &field in layout.fields.iter().filter(|_| entity.pattern.is_some()) {
                // One of a type that the device lacks becomes bytes.
                let _ = self.need_type(ast[field].ty, at);
            }
        }
        if let Some(class) = entity.parent.filter(|&parent| self.cxx && ast[parent].kind.is_class())
        {
            self.need(class, at)?;
        }
        if entity.record.is_some() || entity.kind == DeclKind::Enum {
            self.publish(decl);
        }
        self.need_items(decl)?;
        if let Some(primary) =
            ast.patterns(decl).last().filter(|&it| ast[it].kind == DeclKind::ClassTemplate)
        {
            self.need_specializations(primary, at)?;
        }
        if entity.record.is_some() {
            self.needs.records.push(decl);
        }
        Ok(())
    }

    /// A template's text may come to any of them, with no trace in clang's tree. Without it, the
    /// primary template would silently take its place.
    fn need_specializations(&mut self, primary: DeclId, at: usize) -> Outcome<()> {
        let ast = self.ast;
        if !self.needs.specialized.insert(primary) {
            return Ok(());
        }
        let guide = format!("<deduction guide for {}>", ast[primary].name);
        for decl in Vec::from_iter(self.namesakes.of(&guide)) {
            // One for a type that the device lacks cannot be meant.
            let _ = self.need_items(decl);
        }
        let is_written = |&node: &NodeId| self.text.is(ast[node].tokens.start + 1, "<");
        let is_special = |&decl: &DeclId| {
            ast[decl].kind.is_class()
                && ast[decl].pattern == Some(primary)
                && ast[decl].nodes.iter().any(is_written)
        };
        for decl in Vec::from_iter((0..ast.decls.len()).map(DeclId).filter(is_special)) {
            // One for a type that the device lacks cannot be meant.
            let mut arguments = ast[decl].record.iter().flat_map(|it| &it.template_arguments);
            let mut heading = ast[decl]
                .nodes
                .iter()
                .flat_map(|&node| &ast[node].children)
                .filter_map(|&it| ast[it].decl.filter(|_| ast[it].kind == NodeKind::Mention));
            let is_foreign = |it: DeclId| {
                ast[it].kind.is_class()
                    && ast[it].at.is_none()
                    && !self.is_library_class(it)
                    && !self.is_library_constant(it)
            };
            if !heading.any(is_foreign) && arguments.all(|&ty| self.need_type(ty, at).is_ok()) {
                self.need_items(decl)?;
            }
        }
        Ok(())
    }

    pub fn need_items(&mut self, decl: DeclId) -> Outcome<()> {
        let ast = self.ast;
        let nodes: Vec<NodeId> = match ast[decl].kind {
            DeclKind::Variable => {
                self.initialized(decl).map(|(node, _)| node).into_iter().collect()
            }
            _ => ast.patterns(decl).flat_map(|each| ast[each].nodes.iter().copied()).collect(),
        };
        self.need_nodes(nodes, ast.is_local(decl))
    }

    /// Clang tells nothing of a variable template but its name, so all its specializations go along.
    pub fn need_variable_template(&mut self, decl: DeclId, at: usize) -> Outcome<()> {
        let (ast, name) = (self.ast, &self.ast[decl].name);
        let is_it = |&node: &NodeId| {
            ast[node]
                .decl
                .is_some_and(|it| ast[it].kind == DeclKind::Other && ast[it].name == *name)
        };
        let nodes: Vec<NodeId> = ast.outer_declarations().into_iter().filter(is_it).collect();
        let is_constant =
            |&node: &NodeId| ast[node].tokens.clone().any(|at| self.text.is(at, "constexpr"));
        if nodes.is_empty() || !nodes.iter().all(is_constant) {
            return Err(self
                .unsupported(at, format!("device code cannot use `{name}`"))
                .help("a variable template must be `constexpr`, and outside any class"));
        }
        self.need_nodes(nodes, false)
    }

    fn need_nodes(&mut self, nodes: Vec<NodeId>, local: bool) -> Outcome<()> {
        let ast = self.ast;
        for node in nodes {
            let Some(item) = self.item_at(self.anchor(node), local) else { continue };
            let key = (ast[item.node].tokens.end, ast[item.node].tokens.start);
            if let std::collections::btree_map::Entry::Vacant(entry) = self.needs.items.entry(key) {
                entry.insert(item.clone());
                self.item_text(&item).inspect_err(|_| drop(self.needs.items.remove(&key)))?;
            }
        }
        Ok(())
    }

    /// A token that belongs to a declaration alone, though several may share their first ones.
    fn anchor(&self, node: NodeId) -> usize {
        self.ast[node].tokens.end.saturating_sub(1)
    }

    /// Whether the user wrote a special member, which the compiler may also declare by itself.
    pub fn is_written(&self, method: DeclId) -> bool {
        self.ast.patterns(method).any(|each| !self.ast[each].nodes.is_empty())
    }

    /// Sees to what C++ calls by itself for an object: constructors, destructor and assignment.
    pub fn need_lifetime(&mut self, ty: TypeId, at: usize, draft: &mut Draft) -> Outcome<()> {
        let (ast, ty) = (self.ast, self.ast.element(ty));
        let Some(layout) = ast.layout(ty).filter(|_| self.cxx) else { return Ok(()) };
        self.need_type_unless_inside(ty, at, draft)?;
        // Its table would be the device's, and useless on the host.
        if layout.methods.iter().any(|&method| ast[method].is_virtual) {
            let message = format!(
                "device code cannot make, copy or destroy a `{}`, which has virtual functions",
                layout.spelling
            );
            return Err(self
                .unsupported(at, message)
                .help("map an object of the host, or use a pointer"));
        }
        let of_own_type = |&parameter: &TypeId| ast.same_type(ast.referent(parameter), ty);
        for &method in &layout.methods {
            let Shape::Function { parameters, .. } = &ast[ast[method].ty].shape else { continue };
            let implied = ast[method].kind == DeclKind::SpecialMember
                && (parameters.iter().all(of_own_type) || self.has_only_defaults(method));
            if implied && (ast[method].definition.is_some() || self.is_defined_elsewhere(method)) {
                let summary = self.need_function(method, at)?;
                draft.absorb(&summary);
            }
        }
        for constructor in self.default_constructor_templates(ty) {
            let summary = self.need_function(constructor, at)?;
            draft.absorb(&summary);
        }
        let fields = layout.fields.iter().map(|&field| ast[field].ty);
        // The device's own library classes have none of the host's helper bases.
        let is_library = matches!(ast[ty].shape, Shape::Record(it) if self.is_library_class(it));
        let bases = layout.bases.iter().filter(|_| !is_library);
        let mut parts = fields.chain(bases.map(|base| base.0));
        parts.try_for_each(|part| self.need_lifetime(part, at, draft))
    }

    /// Clang lists no templates among a class's methods.
    pub fn default_constructor_templates(&self, ty: TypeId) -> Vec<DeclId> {
        let ast = self.ast;
        let Shape::Record(class) = ast[ty].shape else { return Vec::new() };
        let definition = ast.patterns(class).last().and_then(|it| ast[it].definition);
        let members = definition.into_iter().flat_map(|node| &ast[node].children);
        let is_it = |&(node, decl): &(NodeId, DeclId)| {
            let is_parameter = |&child: &NodeId| ast.declares(child) == Some(DeclKind::Parameter);
            ast.declares(node) == Some(DeclKind::FunctionTemplate)
                && ast[decl].name.split('<').next() == Some(&ast[class].name)
                && ast[decl].definition.is_some()
                && (!ast[node].children.iter().any(is_parameter) || self.has_only_defaults(decl))
        };
        let members = members.filter_map(|&node| Some((node, ast[node].decl?)));
        members.filter(is_it).map(|(_, decl)| decl).collect()
    }

    /// Whether a constructor can be called with no arguments, as its first has a default.
    fn has_only_defaults(&self, constructor: DeclId) -> bool {
        let ast = self.ast;
        let nodes = ast.patterns(constructor).flat_map(|each| &ast[each].nodes);
        let is_parameter = |&&child: &&NodeId| ast.declares(child) == Some(DeclKind::Parameter);
        let mut firsts = nodes.filter_map(|&node| ast[node].children.iter().find(is_parameter));
        firsts.any(|&first| ast[first].tokens.clone().any(|at| self.text.is(at, "=")))
    }
}
