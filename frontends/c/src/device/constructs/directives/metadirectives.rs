//! `metadirective`.

use rex_ir::directives::{self, Context, Leaf, Place, Position};
use rex_ir::{Code, Diagnostic};

use crate::device::Outcome;
use crate::device::adapt::variants::run_time_choice;
use crate::device::queries::Tree;
use crate::device::tables::Tables;
use crate::sites::{Site, Syntax, variants};

/// The directive that a site stands for: itself, unless it is a `metadirective`.
pub fn choose<'a>(
    tree: &Tree,
    tables: &Tables,
    site: &'a Site,
    place: Place,
    constructs: &[Leaf],
) -> Outcome<Option<&'a Syntax>> {
    let directive = &site.directive;
    if directive.leaves != [Leaf::Metadirective] || directive.position == Position::End {
        return Ok(Some(directive).filter(|_| directive.leaves != [Leaf::Metadirective]));
    }
    let context = Context { place, constructs, preceding: &tables.unit.directives };
    let selection =
        directives::select_directive(directive, &context, &mut |expr| tree.fold(site, expr))?;
    if let Some((condition, _)) = selection.dynamic.first() {
        return Err(run_time_choice(condition));
    }
    if directive.position == Position::Begin
        && selection.otherwise.is_some()
        && !delimits_one_statement(tree, site)
    {
        let message = "rex needs a single statement between `begin` and `end metadirective`";
        return Err(
            Diagnostic::error(Code::Unsupported, site.span, message).help("put braces around them")
        );
    }
    Ok(selection.otherwise)
}

fn delimits_one_statement(tree: &Tree, begin: &Site) -> bool {
    let end = tree.extent(begin).end;
    tree.sites_in(&(end..end + 1)).iter().any(|next| begin.directive.is_ended_by(&next.directive))
}

/// Chooses, and leaves the host compiler only what was chosen. Regions are rewritten later.
pub fn choose_for_host<'a>(
    tree: &Tree,
    tables: &mut Tables,
    site: &'a Site,
    place: Place,
    constructs: &[Leaf],
) -> Outcome<Option<&'a Syntax>> {
    let chosen = match choose(tree, tables, site, place, constructs) {
        // A choice among host directives can be left to the host compiler.
        Err(_)
            if place == Place::Host
                && !variants(&site.directive).any(Syntax::is_device_construct) =>
        {
            return Ok(Some(&site.directive));
        }
        chosen => chosen?,
    };
    match chosen {
        _ if site.directive.leaves != [Leaf::Metadirective] => {}
        None => tables.unit.removed.push(site.span),
        Some(directive) if directive.is_device_construct() || place == Place::Device => {}
        Some(directive) => tables.replace_directive(tree, site, directive),
    }
    Ok(chosen)
}
