//! The team forms of functions that stay text: templates, methods, and those of a namespace.
//!
//! Lowering cannot see into text, so the body of such a function is built once more, as a region in
//! it would be, for a procedure at file scope. That takes the object and the function's parameters.

use rex_ir::{Form, Linkage, Procedure, ProcedureId, Stmt, StmtKind, Storage, TemplateParameter};

use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::Outcome;
use crate::device::adapt::Adapter;
use crate::device::adapt::cxx::object::THIS;
use crate::device::adapt::cxx::{access, templates, usings};
use crate::device::constructs::Statements;
use crate::device::queries::Tree;
use crate::device::scope::{Owner, Scope};

/// Only its team form is ever called or printed.
pub fn procedure(adapter: &mut Adapter, function: DeclId) -> Option<ProcedureId> {
    if let Some(&known) = adapter.tables.outlined.bodies.get(&function) {
        return known;
    }
    adapter.tables.outlined.bodies.insert(function, None);
    let decl = &adapter.tree.ast[function];
    let definition = decl.definition?;
    let instance = decl.pattern.map(|_| definition);
    // The caller's instantiation is not this function's.
    let tree = &Tree { instance, ..*adapter.tree };
    let built = build(&mut adapter.with_tree(tree), function, definition).ok().flatten();
    let id = built.map(|procedure| adapter.tables.unit.add_procedure(procedure));
    adapter.tables.outlined.bodies.insert(function, id);
    id
}

pub fn has_object(tree: &Tree, function: DeclId) -> bool {
    tree.ast[function].kind == DeclKind::Method && !tree.ast[function].is_static
}

fn build(
    adapter: &mut Adapter,
    function: DeclId,
    definition: NodeId,
) -> Outcome<Option<Procedure>> {
    let (tree, ast) = (adapter.tree, adapter.tree.ast);
    let (decl, Some(body)) = (&ast[function], ast.body(definition)) else { return Ok(None) };
    let tokens = ast[body].tokens.clone();
    // The probe of a directive tells the arguments of the templates around it.
    let site = tree.sites_in(&tokens).iter().find(|site| !site.tokens.is_empty());
    let is_bound = site.is_some_and(|site| {
        !site.parameters.iter().any(TemplateParameter::is_pack)
            && tree.unsupported_template(site).is_none()
    });
    if (decl.pattern.is_some() && !is_bound)
        || tree.in_template(tokens.start)
        || ast.is_local(function)
    {
        return Ok(None);
    }
    let is_parameter = |&&it: &&NodeId| ast.declares(it) == Some(DeclKind::Parameter);
    let parameters =
        ast[definition].children.iter().filter(is_parameter).filter_map(|&it| ast[it].decl);
    let parameters = Vec::from_iter(parameters);
    let scope = Scope {
        listed: tree.copied_variables(&tokens),
        ..Scope::new(Owner::Region, tokens.clone())
    };
    let (built, scope) = adapter.within(scope, |this| -> Outcome<_> {
        site.map_or(Ok(()), |site| templates::bind_template_arguments(this, site))?;
        let (mut declarators, mut arguments) = (Vec::new(), Vec::new());
        if let Some(class) = decl.parent.filter(|_| has_object(tree, function)) {
            let qualifier = if decl.is_const_method { "const " } else { "" };
            let class = this.reach().type_name(ast[class].ty, tokens.start)?;
            declarators.push(format!("{qualifier}{class} *{THIS}"));
        }
        for &parameter in &parameters {
            arguments.push(this.device_symbol(parameter, tokens.start)?);
            declarators.push(this.reach().argument_declarator(
                ast[parameter].ty,
                &ast[parameter].name,
                tokens.start,
            )?);
        }
        let statements = Statements::new(this).function_body(body)?;
        usings::open_namespaces(this, tokens.start);
        this.scope
            .members
            .clone()
            .into_iter()
            .for_each(|it| access::publish_named(this, it, tokens.start));
        let name = format!(
            "{}_{}",
            rex_ir::team_form_name(&decl.name),
            this.tables.outlined.bodies.keys().filter(|it| ast[**it].name == decl.name).count()
        );
        let call = format!("{name}({})", declarators.join(", "));
        let result = ast.result(function).unwrap_or(decl.ty);
        let heading = this.reach().argument_declarator(result, &call, tokens.start)?.into();
        Ok((Form::Offered { name, heading }, arguments, statements))
    });
    let (form, arguments, statements) = built?;
    let (unit, span) = (&adapter.tables.unit, tree.decl_span(function));
    let is_in_reach = |(it, symbol): (&DeclId, &rex_ir::SymbolId)| {
        scope.holds(&ast[*it])
            || parameters.contains(it)
            || scope.members.contains(it)
            || matches!(unit[*symbol].storage, Storage::Global(_))
    };
    // No reference binds to a bit-field, and a member of a base may have a namesake.
    let is_own_field = |it: &DeclId| ast[*it].parent == decl.parent && !ast[*it].bit_field;
    if !scope.bound.iter().all(is_in_reach)
        || !scope.members.iter().all(is_own_field)
        || !scope.aliases.is_empty()
        || !scope.host_types.is_empty()
    {
        return Ok(None);
    }
    let mut macros = scope.macros;
    let declarations = scope.declarations.into_iter().map(|mut it| {
        macros.append(&mut it.macros);
        it.text
    });
    let members = scope.members.iter().filter_map(|member| {
        let name = rex_ir::identifier(&unit[*scope.bound.get(member)?].name);
        Some(format!("auto &{name} = {THIS}->{};", ast[*member].name).into())
    });
    let definitions =
        declarations.chain(members).map(|text| Stmt::new(StmtKind::Definition(text), span));
    let body = Vec::from_iter(definitions.chain(statements));
    Ok(Some(Procedure {
        name: decl.name.clone(),
        parent: None,
        span,
        linkage: Linkage::Internal,
        mangled: true,
        heading: None,
        declared_in_text: false,
        arguments,
        result: None,
        elemental: false,
        body,
        macros,
        form,
    }))
}
