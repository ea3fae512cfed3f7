//! What a file's routines and constructs need for arrays to stay on a device.

use std::collections::{HashMap, HashSet};

use rex_ir::directives::{ClauseKind, Keyword, Operation, syntax};
use rex_ir::host_flow::{
    self, Array, Event, HostFlow, Listing, Purpose, Reach, RoutineId, Step, VariableId,
};
use rex_ir::{Access, Type, Unit};

use super::accesses::Accesses;
use super::memory::{self, Memory, Storage};
use super::private;
use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::analysis::uses;
use crate::device::queries::Tree;
use crate::sites::Site;

pub struct Keeping {
    pub storage: Storage,
    /// The first tokens of the constructs that seem to copy arrays. A wrong guess costs only time.
    copying: HashSet<usize>,
    /// A launch may read a number through a reference that a lambda has captured.
    has_captured_references: bool,
}

impl Keeping {
    /// `None` if nothing could be kept.
    pub fn new(tree: &Tree, unit: &Unit, flow: &mut HostFlow) -> Option<Self> {
        let ast = tree.ast;
        // For these, a launch reads the host's storage in ways that the model does not show.
        let mut globals = unit.implicit_globals.iter().map(|it| &unit[unit[it.global].symbol].ty);
        let is_opaque = !unit.mappers.is_empty()
            || globals.any(|it| matches!(it, Type::Array(_) | Type::Record(_)));
        let copying = copying(tree);
        let called = &tree.options.footprints;
        let calls_copy = called.values().any(|it| it.copies) && !tree.sites.iter().any(holds_data);
        if is_opaque || (copying.is_empty() && !calls_copy) || !flow.asked.is_empty() {
            return None;
        }
        // Another file may take any object for small that one can.
        let small = if calls_copy { memory::LARGEST_OBJECT } else { memory::small_bytes(tree) };
        flow.footprints.extend(called.clone().into_iter().filter(|_| calls_copy));
        let all = flow.add_variable("memory", Reach::Global);
        flow.any_storage = Some(all);
        let lambdas =
            ast.nodes.iter().filter(|it| it.kind == NodeKind::Lambda && !unit.lambdas.is_empty());
        let mut named = lambdas.flat_map(|it| &it.children).flat_map(|it| ast.descendants(*it));
        let has_captured_references = named.any(|it| is_scalar_reference(tree, it));
        Some(Self { storage: Storage { all, small }, copying, has_captured_references })
    }
}

/// Gives a routine the variables for its objects, after the parameters that it has so far.
pub fn memory<'a>(
    accesses: &mut Accesses<'_, 'a>,
    routine: RoutineId,
    same: &[NodeId],
) -> Option<Memory<'a>> {
    let (tree, storage) = (accesses.model.tree, accesses.model.keeping.as_ref()?.storage);
    let (ast, private) = (tree.ast, private::variables(tree, same, accesses.uses()));
    let changed = accesses
        .uses()
        .filter(|it| it.access > Access::Read && ast.referent(ast[it.decl].ty) == ast[it.decl].ty);
    let changed: HashSet<_> = changed.map(|it| it.decl).collect();
    let mut memory = Memory { tree, storage, objects: HashMap::new(), this: None, private };
    let parameters = Vec::from_iter(same.iter().map(|it| tree.parameters_of(*it)));
    let flow = &mut accesses.model.flow;
    flow[routine]
        .arrays
        .insert(storage.all, Array { larger_than: Some(storage.small), ..Array::default() });
    // A caller knows them only from the function's type.
    let declared = ast[same[0]].decl.map_or(parameters[0].len(), |it| ast.parameters(it).len());
    if parameters.iter().any(|it| it.len() != declared) {
        return Some(memory);
    }
    let mut add = |name: &str, address: Option<String>| {
        let variable = flow
            .add_variable(format!("object of {name}"), Reach::Caller { routine, is_whole: false });
        flow[variable].shape = host_flow::Shape::Other;
        flow[routine].parameters.push(Some(variable));
        let array = address.map(|name| Array { name, has_size: true, ..Array::default() });
        flow[routine].arrays.extend(array.map(|it| (variable, it)));
        variable
    };
    for (index, &first) in parameters[0].iter().enumerate() {
        let (name, each) = (&ast[first].name, || parameters.iter().map(|it| it[index]));
        let is_fit =
            |it: &DeclId| memory::designates_object(tree, ast[*it].ty) && !changed.contains(it);
        let is_namesake = |it: DeclId| {
            ast[it].at != ast[first].at
                && ast[it].at.is_some_and(|at| ast[same[0]].tokens.contains(&at))
        };
        let is_pack = ast[first].at.is_none_or(|at| tree.is(at.wrapping_sub(1), "..."));
        let can_name = !name.is_empty()
            && !is_pack
            && !tree.namesakes.of(name).any(is_namesake)
            && tree.macros.get(name).is_none();
        let is_pointer = |it: DeclId| matches!(ast[ast[it].ty].shape, Shape::Pointer(_));
        let address = match is_pointer(first) {
            _ if !can_name
                || !each().all(|it| is_fit(&it) && is_pointer(it) == is_pointer(first)) =>
            {
                None
            }
            true => Some(name.clone()),
            false => Some(format!("__builtin_addressof({name})")),
        };
        let variable = add(name, address);
        memory.objects.extend(each().filter(is_fit).map(|it| (it, variable)));
    }
    // In a lambda, `this` is that of the function around it.
    let has_object = |it: &NodeId| {
        let class = ast[*it]
            .decl
            .filter(|&it| ast.is_member(it) && !ast[it].is_static)
            .and_then(|it| ast[it].parent);
        class.is_some_and(|it| !ast[it].is_closure && memory::is_object(tree, ast[it].ty))
    };
    let has_object = same.iter().all(has_object);
    let variable = add("this", has_object.then(|| "this".into()));
    memory.this = has_object.then_some(variable);
    Some(memory)
}

/// The steps of a device construct before its own: what the host reads of its kernel's operands,
/// and whether it copies. `probes` are the construct in each instantiation.
pub fn launch(keeping: &Keeping, memory: &Memory, site: &Site, probes: &[NodeId]) -> Vec<Step> {
    let (tree, all) = (memory.tree, keeping.storage.all);
    let kernels = probes.iter().filter_map(|it| tree.governed(site, *it));
    let kernels = kernels.filter(|_| site.directive.computes());
    let mut steps = Vec::from_iter(
        kernels.flat_map(|it| read_by_host(tree, it)).flat_map(|it| memory.touches(it)),
    );
    let items = site.directive.clauses.iter().flat_map(|it| it.items());
    steps.extend(items.filter_map(|it| pointer_holder(memory, site, it)).map(rex_ir::Flow::Reads));
    steps.extend(keeping.has_captured_references.then_some(rex_ir::Flow::Reads(all)));
    let variables = Vec::from_iter(keeping.copying.contains(&site.tokens.start).then_some(all));
    // That one array is resident says nothing of the others.
    steps.push(Event::Lists(Listing { purpose: Purpose::Compute, variables }).into());
    steps
}

/// Where the host reads a pointer to find a list item such as `s.p[:n]`. Its probe shows only `s`.
fn pointer_holder(memory: &Memory, site: &Site, item: &syntax::Expr) -> Option<VariableId> {
    let (tree, ast, all) = (memory.tree, memory.tree.ast, Some(memory.storage.all));
    let (mut named, mut ranks) = (item, 0);
    while let syntax::ExprKind::Index { base, subscripts } = &named.kind {
        (named, ranks) = (&**base, ranks + subscripts.len());
    }
    match &named.kind {
        syntax::ExprKind::Member { base, .. } if base.text != "this" => {
            // In a template, the probe's types are not those of the instantiations.
            let root =
                tree.probe(site, &base.text).filter(|_| ranks < 2 && site.parameters.is_empty());
            root.map_or(all, |it| memory.selected_from(it))
        }
        _ if ranks < 2 => None,
        _ => match tree.probe(site, &named.text).map(|it| ast.shape(it)) {
            Some(&(Shape::Pointer(row) | Shape::Array(row, _))) if !ast.holds_pointers(row) => None,
            _ => all,
        },
    }
}

/// The host passes numbers by value, and may work out the bounds and conditions around directives.
fn read_by_host(tree: &Tree, kernel: NodeId) -> Vec<NodeId> {
    let ast = tree.ast;
    let found = uses::find(ast, tree.cxx, kernel, uses::Context::TESTED);
    let is_inside = |it: DeclId| ast[it].at.is_some_and(|at| ast[kernel].tokens.contains(&at));
    let changes = found.iter().filter(|it| {
        it.access == Access::Write
            && !matches!(ast.shape(it.node), Shape::Array(..) | Shape::Record(_))
            || is_inside(it.decl)
    });
    let changing: HashSet<_> = changes.map(|it| it.decl).collect();
    let is_known = |it: &NodeId| {
        let is_read = !matches!(
            ast[*it].kind,
            NodeKind::Assign(_) | NodeKind::Unary(crate::ast::Unary::Step { .. })
        );
        is_read
            && !ast
                .descendants(*it)
                .filter_map(|it| ast.variable(it))
                .any(|it| changing.contains(&it))
    };
    let headings = ast.descendants(kernel).filter(|&it| {
        ast[it].kind == NodeKind::For
            || !ast[it].kind.is_expression() && !tree.sites_in(&ast[it].tokens).is_empty()
    });
    let headings = headings.filter(|it| ast[*it].kind != NodeKind::Compound);
    let parts = headings.flat_map(|it| &ast[it].children);
    let parts = parts.filter(|it| {
        ast[**it].kind.is_expression() && !tree.is(ast[**it].tokens.start.wrapping_sub(1), ")")
            || ast[**it].kind == NodeKind::Declarations
    });
    let bounds = parts.flat_map(|it| ast.descendants(*it)).filter(is_known);
    let is_number = |it: &NodeId| !matches!(ast.shape(*it), Shape::Array(..) | Shape::Record(_));
    let values = found.iter().filter(|it| !is_inside(it.decl)).map(|it| it.node).filter(is_number);
    values.chain(bounds).collect()
}

fn holds_data(site: &Site) -> bool {
    site.opens_data
        || matches!(site.directive.operation(), Some(Operation::Data | Operation::Enter))
}

fn is_scalar_reference(tree: &Tree, node: NodeId) -> bool {
    let ast = tree.ast;
    let is_reference = |it: DeclId| ast.referent(ast[it].ty) != ast[it].ty;
    ast.shape(node).is_arithmetic() && ast.variable(node).is_some_and(is_reference)
}

/// The constructs with an array that they would copy, unless a data construct has its name.
fn copying(tree: &Tree) -> HashSet<usize> {
    let ast = tree.ast;
    let is_storage = |it: &DeclId| !ast[ast.referent(ast[*it].ty)].shape.is_arithmetic();
    let listed = |site: &'_ Site| {
        let moves = |it: &&rex_ir::directives::Clause<_>| {
            use ClauseKind::{AccCopyin, Copy, Copyout, Map};
            matches!(it.kind, Map | Copy | AccCopyin | Copyout)
                && !it.has(Keyword::Alloc)
                && !it.has(Keyword::Present)
        };
        let items = site.directive.clauses.iter().filter(moves).flat_map(|it| it.items());
        Vec::from_iter(items.filter_map(|it| tree.item_root(site, it)))
    };
    let mut holders = HashMap::<&str, Vec<usize>>::new();
    for site in tree.sites.iter().filter(|it| holds_data(it)) {
        let clauses = site.directive.clauses.iter().filter(|it| it.kind.moves_items());
        for root in clauses.flat_map(|it| it.items()).filter_map(|it| tree.item_root(site, it)) {
            holders.entry(&ast[root].name).or_default().push(site.tokens.start);
        }
    }
    let copies = |site: &&Site| {
        let mut roots = listed(site);
        if site.directive.computes() {
            let (extent, probe) = (tree.extent(site), tree.probe_statement(site));
            let named = probe
                .into_iter()
                .flat_map(|it| ast.descendants(it.0))
                .filter_map(|it| ast.variable(it));
            let is_whole = |it: &DeclId| {
                matches!(ast[ast.referent(ast[*it].ty)].shape, Shape::Array(..) | Shape::Record(_))
                    && ast[*it].at.is_some_and(|at| !extent.contains(&at))
                    && tree.target(*it).is_none()
            };
            let copied = tree.copied_variables(&site.tokens);
            roots.extend(named.filter(|it| is_whole(it) && !copied.contains(it)));
        } else if site.directive.operation() != Some(Operation::Data) {
            return false;
        }
        let is_held = |it: &DeclId| {
            holders
                .get(&*ast[*it].name)
                .is_some_and(|all| all.iter().any(|it| *it != site.tokens.start))
        };
        roots.iter().any(|it| {
            (ast[*it].kind.is_variable() || ast[*it].kind == DeclKind::Field)
                && is_storage(it)
                && !is_held(it)
        })
    };
    tree.sites.iter().filter(copies).map(|it| it.tokens.start).collect()
}
