//! Directives in code that stays text: templates, methods, namespaces and lambdas.
//!
//! Lowering cannot see into text, so each construct moves to a procedure that takes its variables
//! by reference. All are overloads of one name, and a tag of the construct and the template's
//! arguments picks among them.

use std::collections::BTreeSet;

use rex_ir::directives::Leaf;
use rex_ir::{
    Access, Linkage, Pieces, Procedure, ProcedureId, Stmt, StmtKind, Storage, SymbolId,
    TemplateParameter, Type, Use, pieces,
};

use super::text_loops;
use crate::ast::{DeclId, NodeId, NodeKind};
use crate::device::Outcome;
use crate::device::adapt::cxx::object::{self, THIS};
use crate::device::adapt::cxx::{templates, usings};
use crate::device::adapt::{Adapter, Draft};
use crate::device::analysis::uses::{self, Context};
use crate::device::constructs::Statements;
use crate::device::queries::Tree;
use crate::device::queries::spelling::declarator;
use crate::device::scope::{Owner, Scope};
use crate::device::tables::{OutlinedConstruct, Tables};
use crate::sites::Site;

/// Puts a call in the place of a directive and its statement.
pub fn outline(
    adapter: &mut Adapter,
    site: &Site,
    probe: NodeId,
    draft: &mut Draft,
) -> Outcome<()> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.statement_tokens(probe));
    if ast[probe].kind != NodeKind::If {
        draft.edits.supersede(site.tokens.clone(), "");
        return Ok(());
    }
    if text_loops::says_nothing(tree, site, probe)
        || text_loops::bare_loop(tree, adapter.reached, site, probe).is_some()
    {
        draft.edits.remove_with_comments(site.tokens.clone());
        return tree.governed(site, probe).map_or(Ok(()), |it| adapter.scan(it, draft));
    }
    let construct = match adapter.tables.outlined.constructs.get(&probe) {
        Some(known) => known.clone(),
        None => {
            let function = adapter
                .scope
                .function
                .filter(|&node| ast[node].decl.is_some_and(|it| ast[it].pattern.is_some()));
            let built = adapter.in_instance(function, |this| outlined_procedure(this, site, probe));
            adapter.tables.outlined.constructs.entry(probe).or_insert(built?).clone()
        }
    };
    let found = uses::find(ast, true, probe, Context::TESTED);
    let mut arguments = vec![pieces![construct.tag, "()"]];
    for mention in construct.arguments {
        arguments.push(adapter.moved_text(mention, draft)?);
        let Some(decl) = uses::named(ast, mention) else { continue };
        let captured = adapter.scope.captures.as_ref().and_then(|captures| captures.get(&decl));
        let is_outer = ast[decl].at.is_none_or(|at| !draft.tokens.contains(&at));
        if let Some(&symbol) = captured.or(adapter.scope.bound.get(&decl)).filter(|_| is_outer) {
            let is_pointer = matches!(adapter.tables.unit[symbol].ty, Type::Pointer(_));
            let is_changed = found.iter().any(|it| it.decl == decl && it.access > Access::Read);
            let access = if is_pointer && !is_changed { Access::Read } else { Access::Escape };
            let pointee = Access::Escape;
            draft.summary.uses.push(Use { symbol, access, pointee, span: site.span });
        }
    }
    if construct.takes_this && adapter.scope.owner == Owner::Region {
        arguments.push(object::use_this(adapter, &site.tokens, draft)?.into());
    } else if construct.takes_this {
        arguments.push("this".into());
    }
    let call = pieces!["rex::outlined(", Pieces::join(arguments, ", "), ");"];
    // The procedure has its own copies of local constants, which may leave these unused.
    let is_repeated = |&decl: &DeclId| {
        ast.is_local(decl)
            && ast[decl].at < Some(tokens.start)
            && tree.is_constant(decl)
            && adapter.scope.owner == Owner::Declaration
    };
    let constants: BTreeSet<&str> =
        found.iter().map(|it| it.decl).filter(is_repeated).map(|it| &*ast[it].name).collect();
    let uses: String = constants.iter().map(|name| format!("(void){name}; ")).collect();
    let call = if uses.is_empty() { call } else { pieces!["{ ", uses, call, " }"] };
    if adapter.scope.owner == Owner::Declaration
        && *adapter.tables.outlined.calls.entry(tokens.start).or_insert(call.clone()) != call
    {
        return Err(cannot_outline(tree, site, "uses other variables in each instantiation"));
    }
    draft.summary.calls.push(construct.procedure);
    // The call is indented as the statement was.
    let start = if site.tokens.end < tokens.end { site.tokens.end } else { tokens.start };
    if start > tokens.start {
        draft.edits.remove_with_comments(site.tokens.clone());
    }
    draft.edits.supersede(start..tokens.end, call);
    Ok(())
}

fn cannot_outline(tree: &Tree, site: &Site, which: &str) -> rex_ir::Diagnostic {
    let message = format!(
        "in a template, method, namespace or lambda of the device, rex cannot translate a construct that {which}"
    );
    tree.unsupported(site.tokens.start, message).help("move it to a plain function at file scope")
}

fn outlined_procedure(
    adapter: &mut Adapter,
    site: &Site,
    probe: NodeId,
) -> Outcome<OutlinedConstruct> {
    let tree = adapter.tree;
    let (ast, tokens) = (tree.ast, tree.statement_tokens(probe));
    if tree.in_template(tokens.start)
        || site.parameters.iter().any(TemplateParameter::is_pack)
        || (tree.instance.is_some()
            && tree.unsupported_template(site).is_some()
            && adapter.scope.owner == Owner::Declaration)
    {
        return Err(cannot_outline(tree, site, "is in a template of this kind"));
    }
    // A task copies the local variables that it names, and the procedure has none of those.
    let is_task =
        |it: &Site| it.directive.has_leaf(Leaf::Task) || it.directive.has_leaf(Leaf::Taskloop);
    if tree.sites_in(&tokens).iter().any(is_task) {
        return Err(cannot_outline(tree, site, "makes a task"));
    }
    let mut mentions: Vec<(DeclId, NodeId)> = Vec::new();
    for node in ast.descendants(probe) {
        let outer =
            uses::named(ast, node).filter(|&it| ast[it].at.is_some_and(|at| !tokens.contains(&at)));
        let Some(decl) = outer.filter(|&it| mentions.iter().all(|known| known.0 != it)) else {
            continue;
        };
        if tree.hidden_part(ast[decl].ty).is_some()
            || tree.is_variable_length(decl)
            || ast[decl].bit_field
        {
            return Err(cannot_outline(
                tree,
                site,
                "uses a lambda, a local type, a bit-field or a variable-length array from outside it",
            ));
        }
        mentions.push((decl, node));
    }
    let mut scope = Scope {
        listed: tree.copied_variables(&tokens),
        constructs: vec![Leaf::Target],
        ..Scope::new(Owner::Region, tokens.clone())
    };
    scope.declarations.clone_from(&adapter.scope.declarations);
    let is_shared_text = adapter.scope.owner == Owner::Declaration;
    let (built, scope) = adapter.within(scope, |this| {
        if is_shared_text {
            templates::bind_template_arguments(this, site)?;
        }
        let mut statements = Statements::new(this);
        let mut body = Vec::from_iter(statements.routine(&tokens));
        body.append(&mut statements.sequence(&[probe], true)?);
        usings::open_namespaces(this, tokens.start);
        let mut taken = Vec::new();
        for (decl, mention) in mentions {
            let symbol = this.use_variable(decl, tokens.start)?;
            let symbol =
                symbol.filter(|&it| !matches!(this.tables.unit[it].storage, Storage::Global(_)));
            taken.extend(
                symbol.map(|symbol| (reference_to(this.tree, this.tables, decl, symbol), mention)),
            );
        }
        Ok((body, taken))
    });
    let (body, taken) = built?;
    let (tag, own_tag) = match is_shared_text {
        true => template_tags(adapter, site)?,
        false => {
            let tag = format!(
                "rex_construct<{}>",
                tree.sites.len() + adapter.tables.unit.procedures.len()
            );
            (tag.clone(), tag)
        }
    };
    let (mut parameters, arguments): (Vec<_>, Vec<_>) = taken.into_iter().unzip();
    let this = scope.object.and_then(|symbol| adapter.tables.unit[symbol].spelling.as_ref());
    parameters.extend(this.map(|spelling| declarator(spelling, THIS)));
    parameters.insert(0, own_tag);
    let heading = Some(format!("void rex_outlined({})", parameters.join(", ")).into());
    let takes_this = this.is_some();
    // Overloads of a template's other parameters may give the same procedure twice.
    if let Some(known) = adapter.tables.unit.procedures.iter().position(|it| it.heading == heading)
    {
        return Ok(OutlinedConstruct {
            procedure: ProcedureId(known as u32),
            tag,
            arguments,
            takes_this,
        });
    }
    let mut macros = scope.macros;
    let definitions = scope.declarations.into_iter().map(|mut it| {
        macros.append(&mut it.macros);
        Stmt::new(StmtKind::Definition(it.text), it.span)
    });
    let body = definitions.chain(body).collect();
    let procedure = adapter.tables.unit.add_procedure(Procedure {
        name: "rex_outlined".into(),
        parent: None,
        span: site.span,
        linkage: Linkage::Internal,
        mangled: true,
        heading,
        declared_in_text: false,
        arguments: Vec::new(),
        result: None,
        elemental: false,
        body,
        macros,
        form: rex_ir::Form::Plain,
    });
    Ok(OutlinedConstruct { procedure, tag, arguments, takes_this })
}

/// The parameter for a variable.
fn reference_to(tree: &Tree, tables: &Tables, decl: DeclId, symbol: SymbolId) -> String {
    let (ast, symbol) = (tree.ast, &tables.unit[symbol]);
    let ty = ast.referent(ast[decl].ty);
    let spelling = tree.spell(ty, true);
    let name = format!("&{}", rex_ir::identifier(&symbol.name));
    declarator(&spelling, &if spelling.is_array { format!("({name})") } else { name })
}

/// A construct's tag as its template spells it, and as the current instantiation has it.
fn template_tags(adapter: &mut Adapter, site: &Site) -> Outcome<(String, String)> {
    let tree = adapter.tree;
    let (ast, at) = (tree.ast, site.tokens.start);
    let number = tree.sites_in(&(0..at)).len().to_string();
    let (mut general, mut own) = (vec![number.clone()], vec![number]);
    for parameter in &site.parameters {
        let name = &parameter.name;
        match (tree.type_argument(site, parameter), tree.value_argument(site, parameter)) {
            (Some(typedef), _) if parameter.is_type => {
                general.push(name.clone());
                own.push(
                    adapter.reach().argument_declarator(ast[typedef].ty, "", at)?.trim_end().into(),
                );
            }
            (_, Some(value)) => {
                general.push(format!("rex_value<long({name})>"));
                own.push(format!("rex_value<{}>", value as i64));
            }
            _ => return Err(cannot_outline(tree, site, "is in a template of this kind")),
        }
    }
    let tag = |parts: Vec<String>| format!("rex_construct<{}>", parts.join(", "));
    Ok((tag(general), tag(own)))
}
