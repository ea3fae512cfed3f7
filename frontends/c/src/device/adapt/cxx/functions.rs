//! Functions that stay text, in their class, template or namespace.
//!
//! Lowering hears of one only if it must: then the function has a [`Procedure`] that sums it up.

use rex_ir::{Access, Fragment, Linkage, Procedure, Stmt, StmtKind, Storage, Use};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome, Owner, Scope};
use crate::library;

impl Builder<'_> {
    /// Puts a function in the device file, and says what it does.
    pub fn need_function(&mut self, decl: DeclId, at: usize) -> Outcome<Fragment> {
        if let Some(known) = self.needs.functions.get(&decl) {
            return Ok(known.clone());
        }
        self.check_callable(decl, at)?;
        self.needs.functions.insert(decl, Fragment::default());
        let outcome = self.need_new_function(decl, at);
        match &outcome {
            Ok(summary) => drop(self.needs.functions.insert(decl, summary.clone())),
            Err(_) => drop(self.needs.functions.remove(&decl)),
        }
        outcome
    }

    fn need_new_function(&mut self, decl: DeclId, at: usize) -> Outcome<Fragment> {
        let (ast, function) = (self.ast, &self.ast[decl]);
        let class = function.parent.filter(|&parent| ast[parent].kind.is_class());
        // Its text is part of the code that declares its class.
        let is_inner = class.is_some_and(|class| {
            self.is_closure(class) || (ast.is_local(class) && self.scope.holds(&ast[class]))
        });
        if is_inner {
            return Ok(Fragment::default());
        }
        if let Some(class) = class {
            self.need(class, at)?;
        }
        let mut draft = Draft::default();
        if let Some(class) = class.filter(|_| function.kind == DeclKind::SpecialMember) {
            self.need_lifetime(ast[class].ty, at, &mut draft)?;
            if !self.is_written(decl) {
                for inherited in self.inherited_constructors(decl, class) {
                    draft.absorb(&self.need_function(inherited, at)?);
                }
                return Ok(draft.summary);
            }
        }
        self.needs.on_device.extend(ast.patterns(decl));
        let linkage = match function.definition {
            Some(definition) => {
                draft.tokens = ast[definition].tokens.clone();
                let scope = Scope::new(Owner::Declaration, draft.tokens.clone());
                self.within(scope, |this| this.scan_function(definition, &mut draft)).0?;
                if self.is_linkable(decl) && self.is_root(decl) {
                    Linkage::Exported
                } else {
                    Linkage::Internal
                }
            }
            None if self.is_defaulted(decl) => Linkage::Internal,
            None if self.is_defined_elsewhere(decl) => {
                self.note_team_use(at);
                Linkage::Imported
            }
            None => {
                let message =
                    format!("device code needs the definition of `{}` in this file", function.name);
                return Err(self.unsupported(at, message).help("define it in a header"));
            }
        };
        self.need_items(decl)?;
        Ok(self.summarize(decl, linkage, draft.summary))
    }

    /// The constructors of bases that one which the user did not write may stand for.
    fn inherited_constructors(&self, constructor: DeclId, class: DeclId) -> Vec<DeclId> {
        let ast = self.ast;
        let is_it = |&it: &DeclId| {
            ast[it].kind == DeclKind::SpecialMember
                && !ast.parameters(constructor).is_empty()
                && ast.same_parameters(constructor, it)
        };
        let bases =
            ast[class].record.iter().flat_map(|it| &it.bases).filter_map(|base| ast.layout(base.0));
        bases.flat_map(|base| base.methods.iter().copied()).filter(is_it).collect()
    }

    fn summarize(&mut self, decl: DeclId, linkage: Linkage, summary: Fragment) -> Fragment {
        if linkage == Linkage::Internal && summary.uses.is_empty() && summary.api_calls.is_empty() {
            return summary;
        }
        let span = self.decl_span(decl);
        let id = self.unit.add_procedure(Procedure {
            name: self.link_name(decl),
            parent: None,
            span,
            linkage,
            mangled: true,
            heading: None,
            declared_in_text: true,
            arguments: Vec::new(),
            result: None,
            elemental: false,
            body: vec![Stmt::new(StmtKind::Text(summary), span)],
            macros: Vec::new(),
        });
        Fragment { calls: vec![id], ..Fragment::default() }
    }

    /// Whether device code in one file can call a function's definition in another.
    pub fn is_linkable(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let is_plain = |it: DeclId| {
            ast[it].pattern.is_none()
                && !matches!(ast[it].kind, DeclKind::FunctionTemplate | DeclKind::ClassTemplate)
        };
        ast[function].external && ast.ancestors(function).chain([function]).all(is_plain)
    }

    /// Whether a function is `= default` or `= delete`.
    pub fn is_defaulted(&self, function: DeclId) -> bool {
        let ast = self.ast;
        let mut nodes = ast.patterns(function).flat_map(|each| &ast[each].nodes);
        nodes.any(|&node| {
            let last = ast[node].tokens.end.saturating_sub(1);
            self.text.is(last, "delete") || self.text.is(last, "default")
        })
    }

    pub fn is_defined_elsewhere(&self, function: DeclId) -> bool {
        self.ast[function].definition.is_none()
            && self.is_linkable(function)
            && !self.ast[function].nodes.is_empty()
            && !self.is_defaulted(function)
    }

    /// The name by which files import and export it, which tells overloads apart.
    pub fn link_name(&self, function: DeclId) -> String {
        let ty = &self.ast[function].spelling;
        let parameters = &ty[ty.find('(').unwrap_or(0)..];
        self.ast.scoped_name(function) + parameters.split(" noexcept").next().unwrap_or(parameters)
    }

    pub fn scan_function(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, tokens) = (self.ast, &self.ast[node].tokens);
        self.check_parsed(tokens)?;
        self.check_readable(tokens)?;
        if let Some(body) = ast.body(node).map(|body| &ast[body].tokens)
            && body.clone().any(|at| library::needs_team(&self.text.tokens[at].text))
        {
            draft.edits.wrap(
                body.start..body.start + 1,
                "",
                " const rex::Team rex_team = rex::Team::caller();",
            );
        }
        let outer = self.scope.function.replace(node);
        let mut children =
            ast[node].children.iter().filter(|&&child| ast[child].kind != NodeKind::Other);
        let scanned = children.try_for_each(|&child| self.scan(child, draft));
        self.scope.function = outer;
        scanned
    }

    /// Makes a name in such a function find a variable's device copy.
    pub fn name_global(&mut self, id: NodeId, decl: DeclId, draft: &mut Draft) {
        let (ast, symbol) = (self.ast, self.symbol(decl));
        let Storage::Global(global) = self.unit[symbol].storage else { return };
        let tokens = ast[id].tokens.clone();
        let first = self.needs.globals.entry(global).or_insert(tokens.start);
        *first = tokens.start.min(*first);
        let access = if ast[ast[decl].ty].is_const { Access::Read } else { Access::Escape };
        let pointee = if ast.holds_pointers(ast[decl].ty) { Access::Escape } else { Access::None };
        draft.summary.uses.push(Use { symbol, access, pointee, span: self.span(id) });
        let name = &self.unit[global].device_name;
        if self.unit[global].link {
            draft.edits.replace_always(tokens, format!("(*rex_program::{name})"));
        } else if tokens.len() > 1 || *name != ast[decl].name {
            draft.edits.replace_always(tokens, format!("rex_program::{name}"));
        }
    }
}
