//! The bodies that the host may run, and which of them may get calls of the runtime.
//!
//! All instantiations of a template have one text, so those whose text may be edited are described
//! together, as one routine.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::queries::Tree;
use crate::library::listed;
use crate::sites::Site;

/// The names by which the library calls functions of the user's.
const CUSTOMISATIONS: &str = "swap begin end get size data allocate deallocate construct destroy";

/// A function, or the type of a lambda that is no template.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Function(pub DeclId);

pub struct Functions {
    /// A declaration or a lambda, in which no type depends on a template parameter.
    definitions: BTreeMap<Function, NodeId>,
    /// The functions of each text that may be edited, by its first token.
    editable: BTreeMap<usize, Vec<Function>>,
    /// Another file may supply their code, without edits.
    doubtful: HashSet<Function>,
    /// The first tokens of the templates of which rex may not see every instantiation.
    open: HashSet<usize>,
}

impl Function {
    pub fn of(tree: &Tree, decl: DeclId) -> Self {
        let ast = tree.ast;
        let is_generic = ast.patterns(decl).any(|it| ast[it].kind == DeclKind::FunctionTemplate);
        let is_call = ast[decl].name == "operator()" && !is_generic;
        Self(ast[decl].parent.filter(|it| is_call && ast[*it].is_closure).unwrap_or(decl))
    }
}

impl Functions {
    pub fn new(tree: &Tree) -> Self {
        let (definitions, open) = (definitions(tree), open_templates(tree));
        let mut functions =
            Self { definitions, open, editable: BTreeMap::new(), doubtful: HashSet::new() };
        let mut texts = BTreeMap::<_, Vec<_>>::new();
        for (&function, &node) in &functions.definitions {
            texts.entry(start(tree, node)).or_default().push(function);
        }
        let (files, repeated) = (tree.rewritten_files(), repeated_braces(tree));
        let launching = functions.launching_in_headers(tree);
        for (start, same) in texts {
            let (node, brace) = (functions.definitions[&same[0]], &tree.text.tokens[start]);
            // The linker keeps one file's copy of an inline function. Each file must then have
            // reason to edit it, whatever else the file holds.
            let is_shared = brace.span.file != tree.file && is_external(tree, same[0]);
            let is_editable = files.contains(&brace.span.file)
                && !repeated.contains(&start)
                && !functions.open.contains(&start)
                && !may_be_constant(tree, node)
                && (!is_shared || same.iter().any(|it| launching.contains(it)));
            if is_editable {
                functions
                    .doubtful
                    .extend(same.iter().filter(|it| is_shared && !launching.contains(it)));
                functions.editable.insert(start, same);
            }
        }
        functions
    }

    pub fn definition(&self, function: Function) -> Option<NodeId> {
        self.definitions.get(&function).copied()
    }

    /// One function of each text that may be edited or has a device construct.
    pub fn roots(&self, tree: &Tree) -> Vec<Function> {
        let others = self.definitions.iter().filter(|it| has_construct(tree, *it.1));
        self.editable.values().map(|it| it[0]).chain(others.map(|it| *it.0)).collect()
    }

    /// The functions that share its text, if that may be edited.
    pub fn editable(&self, tree: &Tree, function: Function) -> Option<&[Function]> {
        self.editable.get(&start(tree, self.definition(function)?)).map(Vec::as_slice)
    }

    /// Whether a call of it runs the text that this file has.
    pub fn is_certain(&self, function: Function) -> bool {
        !self.doubtful.contains(&function)
    }

    pub fn is_open(&self, tree: &Tree, definition: NodeId) -> bool {
        self.open.contains(&start(tree, definition))
    }

    /// The functions of headers that reach a device construct by calls among themselves.
    fn launching_in_headers(&self, tree: &Tree) -> HashSet<Function> {
        let ast = tree.ast;
        let (mut callers, mut pending) = (HashMap::<_, Vec<_>>::new(), Vec::new());
        let in_header = |it: &(&Function, &NodeId)| tree.span(*it.1).file != tree.file;
        for (&function, &node) in self.definitions.iter().filter(in_header) {
            pending.extend(has_construct(tree, node).then_some(function));
            let calls = ast.descendants(node).filter(|it| ast[*it].kind == NodeKind::Call);
            for callee in calls.filter_map(|it| ast[it].decl).filter(|it| !ast[*it].is_virtual) {
                callers.entry(Function::of(tree, callee)).or_default().push(function);
            }
        }
        let mut reached = HashSet::new();
        while let Some(function) = pending.pop() {
            if reached.insert(function) {
                pending.extend(callers.get(&function).into_iter().flatten());
            }
        }
        reached
    }
}

/// Whether a declaration of a function or variable has one of these words outside its body.
pub fn is_declared_with(tree: &Tree, decl: DeclId, words: &str) -> bool {
    let ast = tree.ast;
    let nodes = ast.patterns(decl).flat_map(|it| &ast[it].nodes);
    let attributes = nodes.flat_map(|it| &ast[*it].children);
    let attributes = attributes.filter(|it| ast[**it].kind == NodeKind::Other);
    let mut tokens = attributes.flat_map(|it| &tree.text.tokens[ast[*it].tokens.clone()]);
    tokens.any(|it| listed(words, it.text.trim_matches('_')))
}

/// The first token of the body, which tells texts apart.
fn start(tree: &Tree, definition: NodeId) -> usize {
    let last = tree.ast[definition].children.last();
    tree.ast[*last.unwrap_or(&definition)].tokens.start
}

fn has_construct(tree: &Tree, definition: NodeId) -> bool {
    let mut sites = tree.sites_in(&tree.ast[definition].tokens).iter();
    sites.any(Site::is_region)
}

/// Whether a constant expression may call it. A lambda needs no word for that.
fn may_be_constant(tree: &Tree, definition: NodeId) -> bool {
    let ast = tree.ast;
    let is_word = |at| tree.is(at, "constexpr") || tree.is(at, "consteval");
    let is_declared = |it: NodeId| tree.heading_tokens(it).any(is_word);
    let closure =
        ast[definition].decl.and_then(|it| ast[it].parent).filter(|it| ast[*it].is_closure);
    let is_lambda = ast[definition].kind == NodeKind::Lambda || closure.is_some();
    let gives_value = |it: NodeId| ast[it].kind == NodeKind::Return && !ast[it].children.is_empty();
    let may_be_used = || {
        ast.descendants(definition).any(gives_value)
            || tree.function_at(ast[definition].tokens.start).is_some_and(is_declared)
    };
    is_declared(definition) || (is_lambda && !has_construct(tree, definition) && may_be_used())
}

fn is_external(tree: &Tree, Function(decl): Function) -> bool {
    let ast = tree.ast;
    let functions =
        [decl].into_iter().chain(ast.ancestors(decl)).filter(|it| ast[*it].kind.is_function());
    functions.last().is_none_or(|it| ast[it].external)
}

fn definitions(tree: &Tree) -> BTreeMap<Function, NodeId> {
    let ast = tree.ast;
    let is_template =
        |it: DeclId| matches!(ast[it].kind, DeclKind::FunctionTemplate | DeclKind::ClassTemplate);
    let has_body = |it: &NodeId| {
        let last = ast[*it].children.last().map(|it| ast[*it].kind);
        matches!(last, Some(NodeKind::Compound | NodeKind::HostOnly(_) | NodeKind::OtherStatement))
    };
    let mut found = BTreeMap::new();
    for (id, decl) in (0..).map(DeclId).zip(&ast.decls).filter(|it| it.1.kind.is_function()) {
        let Some(definition) = decl.definition.filter(has_body) else { continue };
        let is_dependent = ast.ancestors(id).chain([id]).any(is_template);
        if is_dependent || Function::of(tree, id) != Function(id) || tree.is_defaulted(id) {
            continue;
        }
        found.insert(Function(id), definition);
        let mut pending = ast[definition].children.clone();
        while let Some(node) = pending.pop() {
            if tree.is_generic_lambda(node) || ast.declares(node).is_some_and(DeclKind::is_function)
            {
                continue;
            }
            if let (NodeKind::Lambda, &Shape::Record(closure)) = (ast[node].kind, ast.shape(node)) {
                found.insert(Function(closure), node);
            }
            pending.extend(&ast[node].children);
        }
    }
    found
}

/// The opening braces of text that the file includes more than once.
fn repeated_braces(tree: &Tree) -> HashSet<usize> {
    let mut places = HashMap::<_, Vec<_>>::new();
    for (at, token) in tree.text.tokens.iter().enumerate().filter(|it| it.1.is("{")) {
        places.entry(token.span).or_default().push(at);
    }
    places.into_values().filter(|it| it.len() > 1).flatten().collect()
}

/// Clang's tree lacks what only the library instantiates, and whatever that goes on to instantiate.
/// Such an instantiation of a template with a kernel does not compile, so it does not count.
fn open_templates(tree: &Tree) -> HashSet<usize> {
    let ast = tree.ast;
    let is_template = |it: &NodeId| {
        tree.is_generic_lambda(*it) || ast.declares(*it) == Some(DeclKind::FunctionTemplate)
    };
    let has_kernel =
        |node: &NodeId| tree.sites_in(&ast[*node].tokens).iter().any(|it| it.directive.computes());
    let templates =
        (0..ast.nodes.len()).map(NodeId).filter(is_template).filter(|it| !has_kernel(it));
    let name = |node: NodeId| ast[node].decl.map_or("operator()", |it| &ast[it].name);
    let (mut pending, mut closed): (Vec<_>, Vec<_>) = templates.partition(|&it| {
        name(it).starts_with("operator")
            || listed(CUSTOMISATIONS, name(it))
            || ast[it].decl.is_some_and(|it| tree.is_constructor(it))
    });
    let mut open = HashSet::new();
    while let Some(node) = pending.pop() {
        let bodies = ast.descendants(node).filter(|it| ast[*it].kind == NodeKind::Compound);
        open.extend(bodies.map(|it| ast[it].tokens.start));
        let tokens = &tree.text.tokens[ast[node].tokens.clone()];
        let words: HashSet<&str> = tokens.iter().map(|it| &*it.text).collect();
        pending.extend(closed.extract_if(.., |it| words.contains(name(*it))));
    }
    open
}
