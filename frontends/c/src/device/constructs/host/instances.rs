//! Device constructs in templates, which have a region for each instantiation.

use rex_ir::{DormantRegion, Region, TemplateArgument, TemplateParameter};

use super::regions;
use crate::ast::NodeId;
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::sites::{Site, Syntax, governs};

pub fn instances(
    adapter: &mut Adapter,
    site: &Site,
    directive: &Syntax,
    procedure: &str,
) -> Outcome<Vec<Region>> {
    let tree = adapter.tree;
    let (ast, extent) = (tree.ast, tree.extent(site));
    let holds_site = |&definition: &NodeId| {
        ast.body(definition).is_some_and(|body| ast[body].tokens.contains(&site.tokens.start))
    };
    let pattern = tree.function_at(site.tokens.start);
    let functions = ast.decls.iter().filter(|it| it.kind.is_function() && it.pattern.is_some());
    let definitions = functions.filter_map(|it| it.definition).filter(holds_site);
    let mut regions: Vec<Region> = Vec::new();
    for definition in definitions.filter(|&it| Some(it) != pattern) {
        let region = adapter.in_instance(Some(definition), |this| {
            instance_region(this, site, directive, procedure, &regions)
        });
        regions.extend(region?);
    }
    if regions.is_empty() {
        tree.check_parsed(&extent)?;
        let (governs, parameters) = (governs(directive), site.parameters.clone());
        adapter.tables.unit.dormant.push(DormantRegion {
            directive: site.span,
            governs,
            parameters,
        });
        let inner = tree.sites_in(&extent).iter().skip(1).map(|inner| inner.span);
        adapter.tables.unit.removed.extend(inner.filter(|_| directive.computes()));
    }
    Ok(regions)
}

/// `None` if `if constexpr` discards the construct, or if it is `known` already.
fn instance_region(
    adapter: &mut Adapter,
    site: &Site,
    directive: &Syntax,
    procedure: &str,
    known: &[Region],
) -> Outcome<Option<Region>> {
    if adapter.tree.probe_statement(site).is_none() || adapter.tree.in_template(site.tokens.start) {
        return Ok(None);
    }
    let arguments = site.parameters.iter().map(|it| Ok((it.clone(), argument(adapter, site, it)?)));
    let template_arguments: Vec<_> = arguments.collect::<Outcome<_>>()?;
    if known.iter().any(|region| region.template_arguments == template_arguments) {
        return Ok(None);
    }
    Ok(Some(Region { template_arguments, ..regions::region(adapter, site, directive, procedure)? }))
}

fn argument(
    adapter: &mut Adapter,
    site: &Site,
    parameter: &TemplateParameter,
) -> Outcome<TemplateArgument> {
    let tree = adapter.tree;
    let (ast, name) = (tree.ast, &parameter.name);
    let refusal = |what: &str| {
        let message = format!("rex cannot translate this construct where `{name}` is {what}");
        tree.unsupported(site.tokens.start, message)
    };
    if !parameter.is_type {
        let value = tree.value_argument(site, parameter);
        return value.map(TemplateArgument::Integer).ok_or_else(|| {
            refusal("not an integer").help("pass it as an argument of the function")
        });
    }
    let typedef = &ast[tree.type_argument(site, parameter).ok_or_else(|| refusal("unknown"))?];
    if let Some(closure) = tree.closure(typedef.ty) {
        let index = adapter.tables.host_lambda(tree, closure)?;
        let around = adapter.at_lambda(closure, |this, home| {
            let parameters =
                home.into_iter().flat_map(|home| home.parameters.iter().map(move |it| (home, it)));
            parameters.map(|(home, it)| argument(this, home, it)).collect::<Outcome<_>>()
        })?;
        return Ok(TemplateArgument::Lambda(index, around));
    }
    match tree.hidden_part(typedef.ty) {
        Some(hidden) => Err(refusal("a local or unnamed type")
            .label(tree.decl_span(hidden), "this type")
            .help("declare the type at file scope")),
        None => {
            for named in tree.named_parts(typedef.ty) {
                tree.check_nameable_at_end(named, site.tokens.start)?;
            }
            Ok(TemplateArgument::Type(tree.host_type_name(&typedef.spelling)))
        }
    }
}
