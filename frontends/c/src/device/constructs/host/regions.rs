//! The directives of host code, and the regions among them.

use rex_ir::directives::{self, Leaf, Place, Standard};
use rex_ir::{Code, Diagnostic, RefusedRegion, Region, Span};

use super::{declared_data, device_addresses, implicit_maps, instances};
use crate::ast::{DeclId, NodeId, NodeKind, Tokens, Unary};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::adapt::cxx::{templates, usings};
use crate::device::constructs::directives::clauses::Side;
use crate::device::constructs::directives::{metadirectives, structure};
use crate::device::constructs::{Failures, Statements};
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};
use crate::sites::{Site, Syntax};

/// A construct that the walk over the file is inside.
struct Open<'a> {
    directive: &'a Syntax,
    tokens: Tokens,
}

pub fn host_directives(adapter: &mut Adapter, failures: &mut Failures) {
    let tree = adapter.tree;
    let mut open: Vec<Open> = Vec::new();
    let (mut regions, rewritten) = (Vec::new(), tree.rewritten_files());
    let mut errors: Vec<(usize, Diagnostic)> = Vec::new();
    for site in tree.sites {
        open.retain(|outer| outer.tokens.contains(&site.tokens.start));
        let leaves: Vec<Leaf> =
            open.iter().flat_map(|outer| outer.directive.leaves.clone()).collect();
        let place = if leaves.iter().any(|it| it.computes()) { Place::Device } else { Place::Host };
        let directive =
            match metadirectives::choose_for_host(tree, adapter.tables, site, place, &leaves) {
                Ok(Some(directive)) => directive,
                Ok(None) => continue,
                Err(error) => {
                    errors.push((site.tokens.start, error));
                    continue;
                }
            };
        let tokens = tree.extent(site);
        errors.extend(
            check_in_place(tree, site, directive, &open).err().map(|it| (tokens.start, it)),
        );
        if (site.opens_data || directive.is_device_construct()) && place == Place::Host {
            regions.push((site, directive));
        } else if directive.standard() == Standard::OpenAcc
            && place == Place::Host
            && rewritten.contains(&site.span.file)
        {
            // The host compiler would ignore it, but may warn.
            adapter.tables.remove(site);
        }
        if crate::sites::governs(directive) {
            open.push(Open { directive, tokens });
        }
    }
    for (site, directive) in regions {
        let covered = if directive.computes() { tree.extent(site) } else { site.tokens.clone() };
        let known = errors
            .iter()
            .find(|(at, _)| covered.contains(at) || *at == covered.start)
            .map(|(_, error)| error.clone());
        add_region(adapter, site, directive, known, failures);
    }
    adapter.tables.diagnostics.extend(errors.into_iter().map(|(_, error)| error));
    for unread in tree.unread {
        let Some(leaf) = unread.device_construct else { continue };
        let (procedure, construct) = (host_name(tree, unread.at), leaf.name(tree.language));
        refuse(adapter, procedure, construct.into(), unread.span, unread.error.clone());
    }
}

fn refuse(
    adapter: &mut Adapter,
    procedure: String,
    construct: String,
    span: Span,
    mut error: Diagnostic,
) {
    let reason = error.message.clone();
    adapter.tables.unit.refused.push(RefusedRegion { procedure, construct, span, reason });
    error.block(span);
    adapter.tables.diagnostics.push(error);
}

/// The name of the function that holds a token, as an identifier even if it is an operator.
fn host_name(tree: &Tree, at: usize) -> String {
    let function = tree.function_at(at).and_then(|node| tree.ast[node].decl);
    let name = function.map_or("", |function| &tree.ast[function].name);
    name.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).collect()
}

fn check_in_place(tree: &Tree, site: &Site, directive: &Syntax, open: &[Open]) -> Outcome<()> {
    // The host compiler judges the directives that only it acts on.
    let is_followed = tree.options.followed.has(directive.standard());
    if !is_followed || site.error.is_some() || tree.check_parsed(&site.tokens).is_err() {
        return Ok(());
    }
    // The body of a lambda is a function of its own.
    let path = tree.ast.path_to(site.tokens.start);
    let lambda = path.into_iter().rfind(|&node| tree.ast[node].kind == NodeKind::Lambda);
    let start = lambda.map_or(0, |lambda| tree.ast[lambda].tokens.start);
    let near = open.iter().filter(|outer| outer.tokens.start >= start);
    let enclosing: Vec<&Syntax> = near.map(|outer| outer.directive).collect();
    directives::check_nesting(directive, &enclosing, tree.language).map_or(Ok(()), Err)?;
    structure::check_structure(tree, site, directive)
}

fn add_region(
    adapter: &mut Adapter,
    site: &Site,
    directive: &Syntax,
    known: Option<Diagnostic>,
    failures: &mut Failures,
) {
    let procedure = host_name(adapter.tree, site.tokens.start);
    let outcome = failures.attempt(adapter, site.tokens.start, |this| {
        known.map_or(Ok(()), Err)?;
        check_home(this.tree, site)?;
        match this.tree.in_template(site.tokens.start) {
            true => instances::instances(this, site, directive, &procedure),
            false => Ok(vec![region(this, site, directive, &procedure)?]),
        }
    });
    match outcome {
        Ok(regions) => adapter.tables.unit.regions.extend(regions),
        Err(error) => {
            refuse(adapter, procedure, directive.name(adapter.tree.language), site.span, error)
        }
    }
}

fn check_home(tree: &Tree, site: &Site) -> Outcome<()> {
    let is_repeated = tree.sites.iter().filter(|other| other.span == site.span).count() > 1;
    let repeated = (is_repeated && tree.in_template(site.tokens.start))
        .then_some("a template that the file includes twice");
    let Some(home) = repeated.or_else(|| tree.unsupported_template(site)) else {
        return Ok(());
    };
    let message = format!("rex cannot translate a device construct in {home}");
    Err(Diagnostic::error(Code::Unsupported, site.span, message)
        .help("move it to a function of its own"))
}

pub fn region(
    adapter: &mut Adapter,
    site: &Site,
    directive: &Syntax,
    procedure: &str,
) -> Outcome<Region> {
    let tree = adapter.tree;
    let is_kernel = directive.computes();
    let tokens = if is_kernel { tree.extent(site) } else { site.tokens.clone() };
    tree.check_parsed(&tokens)?;
    tree.check_readable(&tokens)?;
    device_addresses::note_namesakes(tree, adapter.tables, site, directive)?;
    let mut listed = tree.copied_variables(&tokens);
    listed.extend(addressed_constants(tree, site).into_iter().filter(|_| is_kernel));
    let side = if is_kernel { Side::Either } else { Side::Host };
    let scope = Scope { listed, is_kernel, ..Scope::new(Owner::Region, tokens) };
    let (construct, scope) = adapter.within(scope, |this| {
        if is_kernel {
            templates::bind_template_arguments(this, site)?;
            bind_inherited_types(this, site.tokens.start)?;
        }
        let construct = Statements::new(this).construct(site, directive, side)?;
        if is_kernel {
            usings::open_namespaces(this, site.tokens.start);
        }
        Ok(construct)
    });
    let mut construct = construct?;
    if site.opens_data {
        declared_data::give_lifetime(tree, site, &mut construct)?;
    }
    declared_data::drop_constants(tree, adapter.tables, &mut construct.directive);
    implicit_maps::list_device_pointers(tree, adapter.tables, &scope, &mut construct.directive);
    implicit_maps::map_members(tree, adapter.tables, site, &scope, &mut construct.directive)?;
    let mappers = adapter.tables.mappers_at(site.tokens.start);
    let method = tree.method_at(site.tokens.start);
    Ok(Region {
        latent: implicit_maps::latent(tree, adapter.tables, site, &scope, &construct.directive),
        returns_scalars: false,
        has_constant_object: method.is_ok_and(|(method, _)| tree.ast[method].is_const_method),
        procedure: procedure.into(),
        construct,
        mappers,
        template_arguments: Vec::new(),
        inherited: implicit_maps::inherited(tree, adapter.tables, site, &scope),
        aliases: scope.aliases,
        macros: scope.macros,
        declarations: scope.declarations,
    })
}

/// The host function's constants whose addresses a region takes, or binds to references. The device has no address for
/// one that it repeats, so they travel as variables.
fn addressed_constants(tree: &Tree, site: &Site) -> Vec<DeclId> {
    let ast = tree.ast;
    let body = tree.probe_statement(site).and_then(|(probe, _)| tree.governed(site, probe));
    let addressed = |node: NodeId| {
        let at = ast[node].tokens.start;
        let binds = tree.is(at.wrapping_sub(1), "=") && tree.is(at.wrapping_sub(3), "&");
        match ast[node].kind {
            NodeKind::Unary(Unary::Address) => ast.variable(ast.operands(node).next()?),
            _ => ast.variable(node).filter(|_| binds),
        }
    };
    let variables = body.into_iter().flat_map(|it| ast.descendants(it)).filter_map(addressed);
    variables.filter(|&it| ast.is_local(it) && tree.is_constant(it)).collect()
}

/// Clang has no node for a type that is named through `using typename Base::type;`.
fn bind_inherited_types(adapter: &mut Adapter, at: usize) -> Outcome<()> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let Ok((_, class)) = tree.method_at(at) else { return Ok(()) };
    let members =
        ast.patterns(class).flat_map(|it| &ast[it].nodes).flat_map(|&it| &ast[it].children);
    for &member in members.filter(|&&it| tree.is(ast[it].tokens.start + 1, "typename")) {
        let name = tree.text.tokens[ast[member].tokens.end - 1].text.clone();
        let is_named = adapter.scope.tokens.clone().any(|at| tree.is(at, &name));
        if let Some(using) =
            ast[member].decl.filter(|_| is_named && tree.is(ast[member].tokens.start, "using"))
        {
            adapter.reach().need(class, at)?;
            adapter.reached.publish(tree, using);
            adapter.declare_in_region(
                format!("using {name} = {}::{name};", tree.qualified_name(class)),
                using,
            );
        }
    }
    Ok(())
}
