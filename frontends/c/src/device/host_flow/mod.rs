//! Describes host code for [`rex_ir::host_flow`].
//!
//! [`functions`] finds the bodies to describe. For each, a [`walk`] goes through its [`statements`],
//! with the [`points`] between them, and its [`expressions`]. [`accesses`] says what its names do,
//! and [`calls`], [`library`] and [`objects`] what else runs. For [`keeping`] arrays on a device,
//! [`memory`] says where it may touch them.
//!
//! Each variable `p` that holds pointers has a companion `*p`, which stands for all that they lead
//! to. If `p` is a parameter that points to a number, `*p` is the one number that a caller may lend,
//! so that setting it says nothing of an array's other elements.

mod accesses;
mod calls;
mod expressions;
mod functions;
mod keeping;
mod library;
mod memory;
mod objects;
mod points;
mod private;
mod statements;
mod walk;

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use rex_ir::directives::Leaf;
use rex_ir::host_flow::{self, Footprint, HostFlow, Reach, RoutineId, VariableId};
use rex_ir::{Span, Unit};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::queries::Tree;
use crate::sites::Site;
use functions::{Function, Functions};
use keeping::Keeping;

/// The model of one file, as far as it has been made.
struct Model<'a> {
    tree: &'a Tree<'a>,
    flow: HostFlow,
    /// By the spans of their directives.
    regions: HashMap<Span, Range<usize>>,
    /// The host compiler may call a variant in place of any function.
    has_variants: bool,
    functions: Functions,
    keeping: Option<Keeping>,
    routines: HashMap<Function, RoutineId>,
    variables: HashMap<(DeclId, Part), VariableId>,
    /// The routines that are described, or that are `pending`.
    wanted: BTreeSet<RoutineId>,
    pending: Vec<Function>,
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
    let functions = Functions::new(tree);
    let mut model = Model {
        tree,
        flow,
        regions,
        has_variants,
        functions,
        keeping: None,
        routines,
        variables,
        wanted,
        pending,
    };
    for function in model.functions.roots(tree) {
        model.want(function);
    }
    for (id, decl) in (0..).map(DeclId).zip(&tree.ast.decls) {
        let is_asked =
            decl.kind == DeclKind::Function && tree.options.summarised.contains(&decl.name);
        if is_asked && decl.definition.is_some() {
            let routine = model.want(Function(id));
            model.flow.asked.push(routine);
        }
    }
    model.keeping = Keeping::new(tree, unit, &mut model.flow);
    let mut next = 0;
    while let Some(&function) = model.pending.get(next) {
        model.describe(function);
        next += 1;
    }
    model.bind(unit);
    model.flow
}

/// Those of a template's instantiations follow each other. Text that is included twice has none.
fn regions(tree: &Tree, unit: &Unit) -> HashMap<Span, Range<usize>> {
    let mut regions = HashMap::new();
    for (index, region) in unit.regions.iter().enumerate() {
        regions.entry(region.construct.directive.span).or_insert(index..index).end = index + 1;
    }
    let mut seen = BTreeSet::new();
    for site in tree.sites.iter().filter(|it: &&Site| !seen.insert(it.directive.span)) {
        regions.remove(&site.directive.span);
    }
    regions
}

impl Model<'_> {
    /// Its routine, which will be described if the file has its body.
    fn want(&mut self, function: Function) -> RoutineId {
        let routine = self.routine(function);
        self.pending.extend(self.wanted.insert(routine).then_some(function));
        routine
    }

    /// Clang leaves out of its tree what it could not parse.
    fn describe(&mut self, function: Function) {
        let (tree, ast, routine) = (self.tree, self.tree.ast, self.routine(function));
        self.flow[routine].link_name = self.link_name(function.0);
        let editable = self.functions.editable(tree, function);
        let is_editable = editable.is_some();
        let same = editable.unwrap_or(std::slice::from_ref(&function));
        let same = Vec::from_iter(same.iter().filter_map(|it| self.functions.definition(*it)));
        let is_whole = |it: &NodeId| {
            tree.check_parsed(&ast[*it].tokens).and(tree.check_readable(&ast[*it].tokens)).is_ok()
        };
        if !same.first().is_some_and(is_whole) {
            self.flow[routine].link_name.take_if(|_| !same.is_empty());
            return;
        }
        let is_final = same.len() == 1 && !calls::is_replaceable(tree, function.0);
        let parameters = tree.parameters_of(same[0]).into_iter();
        let lent = |decl: DeclId| match ast[ast[decl].ty].shape {
            _ if !is_final => None,
            Shape::Pointer(_) => Some(self.variable(decl, Part::Pointee)),
            Shape::Reference(_) => Some(self.variable(decl, Part::Own)),
            _ => None,
        };
        self.flow[routine].parameters = parameters.map(lent).collect();
        self.flow[routine].body = Some(walk::describe(self, routine, &same, is_editable));
    }

    /// The name by which a program knows a function that one of its files defines for all.
    fn link_name(&self, function: DeclId) -> Option<String> {
        let (tree, ast) = (self.tree, self.tree.ast);
        let is_inline = |it: NodeId| {
            let is_word = |at| {
                ["inline", "__inline", "__inline__", "constexpr"].iter().any(|it| tree.is(at, it))
            };
            let mut around = ast.holders(ast[it].tokens.start);
            tree.heading_tokens(it).any(is_word)
                || around.any(|it| ast.declares(it).is_some_and(DeclKind::is_class))
        };
        let is_single = ast[function].kind.is_function()
            && tree.is_linkable(function)
            && !ast[function].definition.is_some_and(is_inline)
            && !calls::is_replaceable(tree, function);
        is_single.then(|| match tree.is_mangled(function) {
            true => tree.link_name(function),
            false => ast[function].name.clone(),
        })
    }

    fn footprint(&self, function: DeclId) -> Option<&Footprint> {
        let known = Some(&self.flow.footprints).filter(|it| !it.is_empty())?;
        known.get(&self.link_name(function)?)
    }

    fn routine(&mut self, function: Function) -> RoutineId {
        let first = self.functions.editable(self.tree, function).map_or(function, |it| it[0]);
        let name = || self.tree.ast.scoped_name(first.0);
        *self.routines.entry(first).or_insert_with(|| self.flow.add_routine(name()))
    }

    fn variable(&mut self, decl: DeclId, part: Part) -> VariableId {
        if let Some(&known) = self.variables.get(&(decl, part)) {
            return known;
        }
        let (star, reach) = (if part == Part::Own { "" } else { "*" }, self.reach(decl, part));
        let variable = self.flow.add_variable(format!("{star}{}", self.tree.ast[decl].name), reach);
        // Its storage is a part of `memory`, if it is of any array.
        self.flow[variable].shape = host_flow::Shape::Scalar;
        *self.variables.entry((decl, part)).or_insert(variable)
    }

    /// Until some code lets its address go.
    fn reach(&mut self, decl: DeclId, part: Part) -> Reach {
        let (ast, variable) = (self.tree.ast, &self.tree.ast[decl]);
        // An attribute such as `cleanup` may hand it on.
        let is_automatic = variable.kind.is_variable()
            && !(variable.is_static || variable.external)
            && !self.has_attribute(decl);
        // A lambda's captures outlive its calls.
        let is_lambda = |it: DeclId| ast[it].parent.is_some_and(|it| ast[it].is_closure);
        let function = variable
            .parent
            .filter(|&it| is_automatic && ast[it].kind.is_function() && !is_lambda(it));
        let Some(routine) = function.map(|it| self.routine(Function(it))) else {
            return Reach::Anywhere;
        };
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
