//! Describes host code for [`rex_ir::host_flow`].
//!
//! [`statements`] gives a function its branches, loops and jumps, and [`accesses`] says what its
//! names and calls do. Each variable `p` that holds pointers has a companion `*p`, which stands for
//! all that they lead to. If `p` is a parameter that points to a number, `*p` is the one number that
//! a caller may lend, so that setting it says nothing of an array's other elements.
//!
//! A template is not described, since its types decide what its operators and calls do.

mod accesses;
mod statements;

use std::collections::{BTreeSet, HashMap};

use rex_ir::host_flow::{HostFlow, Reach, RoutineId, VariableId};
use rex_ir::omp::Leaf;
use rex_ir::{Span, Unit};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::queries::Tree;
use crate::sites::Site;

/// The model of one file, as far as it has been made.
struct Model<'a> {
    tree: &'a Tree<'a>,
    flow: HostFlow,
    /// By the spans of their directives.
    regions: HashMap<Span, usize>,
    /// The host compiler may call a variant in place of any function.
    has_variants: bool,
    routines: HashMap<DeclId, RoutineId>,
    variables: HashMap<(DeclId, Part), VariableId>,
    /// The functions that are described, or that are `pending`.
    wanted: BTreeSet<NodeId>,
    pending: Vec<NodeId>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Part {
    Own,
    Pointee,
}

/// For a unit that has its regions.
pub fn describe(tree: &Tree, unit: &Unit) -> HostFlow {
    let (flow, routines, variables, wanted, pending) = Default::default();
    let regions = regions(tree, unit);
    let has_variants = unit.directives.iter().any(|it| it.has_leaf(Leaf::DeclareVariant));
    let mut model =
        Model { tree, flow, regions, has_variants, routines, variables, wanted, pending };
    for site in tree.sites {
        if model.regions.contains_key(&site.directive.span) {
            model.want(tree.function_at(site.tokens.start));
        }
    }
    for (id, decl) in (0..).map(DeclId).zip(&tree.ast.decls) {
        if decl.definition.is_some() && tree.options.summarised.contains(&decl.name) {
            model.link(id);
        }
    }
    let mut next = 0;
    while let Some(&function) = model.pending.get(next) {
        model.describe(function);
        next += 1;
    }
    model.bind(unit);
    model.flow
}

/// Without those of templates, and of text that is included twice, which share their spans.
fn regions(tree: &Tree, unit: &Unit) -> HashMap<Span, usize> {
    let mut regions = HashMap::new();
    for (index, region) in unit.regions.iter().enumerate() {
        let entry = regions.entry(region.construct.directive.span);
        entry.and_modify(|twice| *twice = None).or_insert(Some(index));
    }
    let mut seen = BTreeSet::new();
    let is_shared = |site: &&Site| !seen.insert(site.directive.span) || !site.parameters.is_empty();
    for site in tree.sites.iter().filter(is_shared) {
        regions.remove(&site.directive.span);
    }
    regions.into_iter().filter_map(|(span, index)| Some((span, index?))).collect()
}

impl Model<'_> {
    fn want(&mut self, function: Option<NodeId>) {
        self.pending.extend(function.filter(|it| self.wanted.insert(*it)));
    }

    /// Clang leaves out of its tree what it could not parse.
    fn describe(&mut self, function: NodeId) {
        let (tree, ast) = (self.tree, self.tree.ast);
        let is_whole = tree.check_parsed(&ast[function].tokens).is_ok();
        let Some(decl) = ast[function].decl.filter(|_| is_whole) else { return };
        let routine = self.routine(decl);
        let children = ast[function].children.iter();
        // An attribute such as `weak` may put another function in its place.
        let is_final = !self.has_attribute(decl);
        let parameters = children.filter(|it| ast.declares(**it) == Some(DeclKind::Parameter));
        let lent = |node: &NodeId| {
            let decl = ast[*node].decl.filter(|_| is_final)?;
            match ast[ast[decl].ty].shape {
                Shape::Pointer(_) => Some(self.variable(decl, Part::Pointee)),
                Shape::Reference(_) => Some(self.variable(decl, Part::Own)),
                _ => None,
            }
        };
        self.flow[routine].parameters = parameters.map(lent).collect();
        self.flow[routine].body = Some(statements::function(self, function));
    }

    /// Lets a function's summary come from another file, or go to the others.
    fn link(&mut self, function: DeclId) {
        let tree = self.tree;
        if tree.ast[function].kind != DeclKind::Function || !tree.is_linkable(function) {
            return;
        }
        let routine = self.routine(function);
        self.want(tree.ast[function].definition);
        if self.flow[routine].link_name.is_none() {
            self.flow[routine].link_name = Some(match tree.is_mangled(function) {
                true => tree.link_name(function),
                false => tree.ast[function].name.clone(),
            });
        }
    }

    fn routine(&mut self, function: DeclId) -> RoutineId {
        let name = || self.tree.ast.scoped_name(function);
        *self.routines.entry(function).or_insert_with(|| self.flow.add_routine(name()))
    }

    fn variable(&mut self, decl: DeclId, part: Part) -> VariableId {
        if let Some(&known) = self.variables.get(&(decl, part)) {
            return known;
        }
        let (star, reach) = (if part == Part::Own { "" } else { "*" }, self.reach(decl, part));
        let variable = self.flow.add_variable(format!("{star}{}", self.tree.ast[decl].name), reach);
        *self.variables.entry((decl, part)).or_insert(variable)
    }

    /// Until some code lets its address go.
    fn reach(&mut self, decl: DeclId, part: Part) -> Reach {
        let (ast, variable) = (self.tree.ast, &self.tree.ast[decl]);
        // An attribute such as `cleanup` may hand it on.
        let is_automatic = variable.kind.is_variable()
            && !(variable.is_static || variable.external)
            && !self.has_attribute(decl);
        let function = variable.parent.filter(|it| is_automatic && ast[*it].kind.is_function());
        let Some(routine) = function.map(|it| self.routine(it)) else { return Reach::Anywhere };
        // A destructor may read an object, and a type that is not known may have one.
        let is_plain = |ty| {
            let element = &ast[ast.element(ty)];
            let is_scalar =
                element.shape.is_arithmetic() || matches!(element.shape, Shape::Pointer(_));
            (is_scalar || !self.tree.cxx) && !element.is_volatile
        };
        match (&ast[variable.ty].shape, part) {
            (&Shape::Reference(ty), Part::Own) | (&Shape::Pointer(ty), Part::Pointee) => {
                let is_lent = variable.kind == DeclKind::Parameter && ast[ty].shape.is_arithmetic();
                if is_lent { Reach::Caller { routine, is_whole: true } } else { Reach::Anywhere }
            }
            (_, Part::Own) if is_plain(variable.ty) => Reach::Call(routine),
            _ => Reach::Anywhere,
        }
    }

    fn has_attribute(&self, decl: DeclId) -> bool {
        let ast = self.tree.ast;
        let mut parts = ast[decl].nodes.iter().flat_map(|it| &ast[*it].children);
        parts.any(|it| ast[*it].kind == NodeKind::Other)
    }

    /// A symbol has the name and place of its variable.
    fn bind(&mut self, unit: &Unit) {
        let mut declared = HashMap::new();
        for (&(decl, _), &variable) in self.variables.iter().filter(|it| it.0.1 == Part::Own) {
            let key = (self.tree.decl_span(decl), &self.tree.ast[decl].name);
            declared.entry(key).and_modify(|twice| *twice = None).or_insert(Some(variable));
        }
        for (id, symbol) in (0..).map(rex_ir::SymbolId).zip(&unit.symbols) {
            if let Some(&Some(variable)) = declared.get(&(symbol.span, &symbol.name)) {
                self.flow[variable].symbols.push(id);
            }
        }
    }
}
