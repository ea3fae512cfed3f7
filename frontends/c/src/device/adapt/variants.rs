//! `metadirective` and `declare variant`.

use rex_ir::omp::{self, Context, Leaf, Place, Position, syntax};
use rex_ir::{Code, Diagnostic};

use crate::ast::{DeclId, DeclKind, NodeId};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};
use crate::sites::{Site, Syntax, variants};

impl<'a> Builder<'a> {
    /// The directive that a site stands for: itself, unless it is a `metadirective`.
    pub fn choose(
        &self,
        site: &'a Site,
        place: Place,
        constructs: &[Leaf],
    ) -> Outcome<Option<&'a Syntax>> {
        let directive = &site.directive;
        if directive.leaves != [Leaf::Metadirective] || directive.position == Position::End {
            return Ok(Some(directive).filter(|_| directive.leaves != [Leaf::Metadirective]));
        }
        let context = Context { place, constructs, preceding: &self.unit.directives };
        let selection =
            omp::select_directive(directive, &context, &mut |expr| self.fold(site, expr))?;
        if let Some((condition, _)) = selection.dynamic.first() {
            return Err(run_time_choice(condition));
        }
        if directive.position == Position::Begin
            && selection.otherwise.is_some()
            && !self.delimits_one_statement(site)
        {
            let message = "rex needs a single statement between `begin` and `end metadirective`";
            return Err(Diagnostic::error(Code::Unsupported, site.span, message)
                .help("put braces around them"));
        }
        Ok(selection.otherwise)
    }

    fn delimits_one_statement(&self, begin: &Site) -> bool {
        let end = self.extent(begin).end;
        self.sites_in(&(end..end + 1))
            .iter()
            .any(|next| begin.directive.is_ended_by(&next.directive))
    }

    /// Also leaves the host compiler only what was chosen. Regions are rewritten later.
    pub fn choose_for_host(
        &mut self,
        site: &'a Site,
        place: Place,
        constructs: &[Leaf],
    ) -> Outcome<Option<&'a Syntax>> {
        let chosen = match self.choose(site, place, constructs) {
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
            None => self.unit.removed.push(site.span),
            Some(directive) if directive.is_device_construct() || place == Place::Device => {}
            Some(directive) => self.replace_directive(site, directive),
        }
        Ok(chosen)
    }

    pub fn replace_directive(&mut self, site: &Site, directive: &Syntax) {
        let text = omp::print(directive, self.unit.language, &|expr| expr.text.clone());
        self.unit.replaced.push((site.span, format!("#pragma omp {text}")));
    }

    /// The function that a call in device code reaches.
    pub fn choose_variant(
        &mut self,
        call: NodeId,
        base: DeclId,
        draft: &mut Draft,
    ) -> Outcome<DeclId> {
        let ast = self.ast;
        let before = ast[base].nodes.iter().flat_map(|&node| {
            let start = ast[node].tokens.start;
            self.sites_in(&(start..start + 1))
        });
        let declarations: Vec<&Syntax> = before
            .map(|site| &site.directive)
            .filter(|it| it.leaves == [Leaf::DeclareVariant] && it.position == Position::Plain)
            .collect();
        if declarations.is_empty() {
            return Ok(base);
        }
        // The fallback has no `target` that the host compiler could choose by.
        if self.scope.constructs.contains(&Leaf::Target)
            && let Ok(Some(variant)) = self.variant_at(Place::Host, &declarations)
        {
            for callee in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
                let tokens = &ast[callee].tokens;
                let name = self.qualified_name(variant);
                let name = name.replace(&self.tag_name(variant), &ast[variant].name);
                let edit = (self.text.span(tokens), name);
                let is_written = tokens.clone().all(|at| self.text.tokens[at].expansion.is_none());
                if is_written && self.unit.replaced.iter().all(|known| known.0 != edit.0) {
                    self.unit.replaced.push(edit);
                }
            }
        }
        let Some(variant) = self.variant_at(Place::Device, &declarations)? else { return Ok(base) };
        for callee in ast.operands(call).filter(|&operand| ast.names_callee(call, operand)) {
            draft.edits.replace(ast[callee].tokens.clone(), self.qualified_name(variant));
        }
        Ok(variant)
    }

    fn variant_at(&self, place: Place, declarations: &[&Syntax]) -> Outcome<Option<DeclId>> {
        let (constructs, preceding) = (&self.scope.constructs, &self.unit.directives);
        let context = Context { place, constructs, preceding };
        let selection =
            omp::select_variant(declarations, &context, &mut |expr| literal(&expr.text))?;
        if let Some((condition, _)) = selection.dynamic.first() {
            return Err(run_time_choice(condition));
        }
        let Some(name) =
            selection.otherwise.and_then(|index| declarations[index].arguments.items().next())
        else {
            return Ok(None);
        };
        let [variant] = self.functions_named(&name.text)[..] else {
            let message = format!("rex cannot tell which function `{}` is", name.text);
            return Err(Diagnostic::error(Code::Unsupported, name.span, message)
                .help("declare exactly one function of that name"));
        };
        Ok(Some(variant))
    }

    pub fn functions_named(&self, name: &str) -> Vec<DeclId> {
        let decls = self.ast.decls.iter().enumerate();
        let found = decls.filter(|(_, it)| it.kind == DeclKind::Function && it.name == name);
        found.map(|(index, _)| DeclId(index)).collect()
    }
}

fn literal(text: &str) -> Option<i128> {
    text.parse().ok().or(text.parse::<bool>().ok().map(i128::from))
}

fn run_time_choice(condition: &syntax::Expr) -> Diagnostic {
    Diagnostic::error(Code::Unsupported, condition.span, "rex cannot choose a variant at run time")
        .help("make the condition a constant, or write an `if` statement")
}
