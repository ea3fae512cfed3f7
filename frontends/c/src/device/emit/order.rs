//! Puts the declarations of the device file in order.

use rex_ir::{Declaration, Linkage, Pieces, pieces};

use crate::ast::{DeclId, DeclKind, NodeId, Shape, TypeId};
use crate::device::adapt::items::Item;
use crate::device::{Builder, Outcome};
use crate::library;

/// A declaration, with the token by which it is ordered.
struct Placed {
    at: usize,
    namespaces: Vec<String>,
    declaration: Declaration,
}

/// A `using` directive or declaration.
pub struct Using {
    /// The namespace that it names, if the device file has nothing of that before it.
    pub opens: Option<String>,
    pub line: Pieces,
}

impl Builder<'_> {
    /// All that was needed, in the user's order.
    pub fn declarations(&mut self) -> Outcome<Vec<Declaration>> {
        let items = self.placed_items()?;
        self.check_library_traits()?;
        self.check_rivals()?;
        self.check_serial_loops()?;
        let outer = self.ast.outer_declarations().into_iter();
        let mut placed: Vec<Placed> = outer.filter_map(|it| self.using_line(it)).collect();
        placed.extend(items);
        placed.extend(self.library_overloads());
        for (&decl, &id) in &self.needs.prototypes {
            let procedure = &self.unit[id];
            let linkage = match procedure.linkage {
                Linkage::Internal => "static ",
                _ if procedure.mangled => "",
                _ => "extern \"C\" ",
            };
            let text =
                pieces![linkage, "__device__ ", procedure.heading.clone().unwrap_or_default(), ";"];
            let declaration =
                Declaration { text, span: procedure.span, macros: procedure.macros.clone() };
            let at = self.ast[decl].at.unwrap_or_default();
            placed.push(Placed { at, namespaces: Vec::new(), declaration });
        }
        placed.extend(self.inline_namespaces());
        placed.sort_by_key(|each| each.at);
        // A global is defined just before the first declaration that names it, outside any namespace.
        let users: Vec<_> = (self.needs.globals.iter())
            .map(|(&global, &used)| (global, placed.iter().map(|it| it.at).find(|&at| at > used)))
            .collect();
        let names_global = |it: &Placed| users.iter().any(|user| user.1 == Some(it.at));
        let groups: Vec<_> = placed
            .chunk_by(|a, b| {
                a.namespaces == b.namespaces && !a.namespaces.is_empty() && !names_global(b)
            })
            .collect();
        let before = self.unit.declarations.len() + self.needs.locks.len();
        for &(global, user) in &users {
            let group = groups.iter().position(|group| Some(group[0].at) == user);
            self.unit.globals[global.index()].named_by = group.map(|index| before + index);
        }
        let locks = self.needs.locks.iter().map(|&lock| self.lock_type(lock));
        Ok(locks.chain(groups.into_iter().map(enclose)).chain(self.layout_assertions()).collect())
    }

    /// An answer's declaration may need more items, and those may ask more questions.
    fn placed_items(&mut self) -> Outcome<Vec<Placed>> {
        self.needs.is_answering = true;
        loop {
            let before = self.needs.progress();
            if self.cxx {
                self.need_answers()?;
            }
            let mut placed = Vec::new();
            for ((at, _), item) in self.needs.items.clone() {
                let (text, macros) = self.item_text(&item)?;
                let declaration = Declaration { text, span: self.span(item.node), macros };
                if !declaration.text.is_empty() {
                    placed.push(Placed { at, namespaces: item.namespaces, declaration });
                }
            }
            if self.needs.progress() == before {
                return Ok(placed);
            }
        }
    }

    /// A namespace is `inline` if its first definition says so.
    fn inline_namespaces(&self) -> Vec<Placed> {
        let ast = self.ast;
        let place = |decl: DeclId| {
            let node =
                *ast[decl].nodes.first().filter(|_| ast[decl].kind == DeclKind::Namespace)?;
            let at = ast[decl].at.filter(|&at| at >= 2 && self.text.is(at - 2, "inline"))?;
            let mut namespaces: Vec<String> =
                self.namespace_path(decl)?.split("::").map(String::from).collect();
            self.needs.items.values().find(|item| item.namespaces.starts_with(&namespaces))?;
            let text = format!("inline namespace {} {{}}", namespaces.pop()?).into();
            Some(Placed {
                at,
                namespaces,
                declaration: Declaration { text, span: self.span(node), macros: Vec::new() },
            })
        };
        (0..ast.decls.len()).map(DeclId).filter_map(place).collect()
    }

    /// The library's overloads of functions that the user overloads too, in the same namespace.
    fn library_overloads(&self) -> Vec<Placed> {
        let ast = self.ast;
        let place = |name: &String| {
            let is_global = |&it: &DeclId| ast[it].kind.is_function() && ast[it].parent.is_none();
            let own = self
                .namesakes
                .of(name)
                .find(is_global)
                .filter(|_| library::routine(name).is_some())?;
            let text = format!("using ::{name};").into();
            let declaration = Declaration { text, span: self.decl_span(own), macros: Vec::new() };
            Some(Placed { at: 0, namespaces: Vec::new(), declaration })
        };
        self.needs.overloaded.iter().filter_map(place).collect()
    }

    fn lock_type(&self, lock: DeclId) -> Declaration {
        let (size, alignment) = self.size_and_alignment(self.ast[lock].ty);
        let text = format!(
            "struct alignas({alignment}) {} {{ char state[{size}]; }};",
            self.ast[lock].name
        );
        Declaration { text: text.into(), span: self.decl_span(lock), macros: Vec::new() }
    }

    fn using_line(&self, node: NodeId) -> Option<Placed> {
        let (Using { opens, line }, tokens) = (self.using(node)?, &self.ast[node].tokens);
        let opened = opens.map(|path| format!("namespace {path} {{}}\n"));
        let text = pieces![opened.unwrap_or_default(), line];
        let declaration = Declaration { text, span: self.span(node), macros: Vec::new() };
        Some(Placed {
            at: tokens.end,
            namespaces: self.item_at(tokens.start, false)?.namespaces,
            declaration,
        })
    }

    /// A `using` directive or declaration, if it names something of the user's that is needed.
    pub fn using(&self, node: NodeId) -> Option<Using> {
        let (ast, tokens) = (self.ast, &self.ast[node].tokens);
        let kind = ast
            .declares(node)
            .filter(|it| matches!(it, DeclKind::Using | DeclKind::UsingDirective))?;
        let operator = tokens.clone().find(|&at| self.text.is(at, "operator"));
        let name = &self
            .text
            .host(&(operator.unwrap_or(tokens.end.checked_sub(1)?)..tokens.end))
            .replace(' ', "");
        let mut earlier = self.needs.items.range(..(tokens.start, 0)).map(|(_, item)| item);
        let overloaded = &self.needs.overloaded;
        let line = pieces![self.unedited(tokens.clone()), ";"];
        let needed = match kind {
            DeclKind::UsingDirective if name == "std" => !overloaded.is_empty(),
            DeclKind::Using if self.text.is(tokens.end.saturating_sub(3), "std") => {
                overloaded.contains(name)
            }
            DeclKind::UsingDirective => {
                let within = |item: &Item| item.namespaces.iter().any(|it| it == name);
                let path = self
                    .needs
                    .items
                    .values()
                    .find(|item| within(item))?
                    .namespaces
                    .split_inclusive(|it| it == name)
                    .next()?;
                return Some(Using {
                    opens: (!earlier.any(within)).then(|| path.join("::")),
                    line,
                });
            }
            DeclKind::Using => earlier.any(|item| {
                !item.namespaces.is_empty()
                    && ast[item.node].decl.is_some_and(|it| ast[it].name == *name)
            }),
            _ => false,
        };
        needed.then_some(Using { opens: None, line })
    }

    fn layout_assertions(&self) -> Option<Declaration> {
        let ast = self.ast;
        let nameable = |&&decl: &&DeclId| {
            let in_class = ast.is_member(decl);
            let of_closure =
                |&ty: &TypeId| matches!(ast[ty].shape, Shape::Record(it) if self.is_closure(it));
            let arguments = ast[decl].record.as_ref().map_or(&[][..], |it| &it.template_arguments);
            let is_hidden = in_class && (self.cxx || ast[decl].name.is_empty());
            !is_hidden && !arguments.iter().any(of_closure)
        };
        let assertion = |&decl: &DeclId| {
            let (name, layout) = (self.qualified_name(decl), ast[decl].record.as_ref()?);
            let (size, alignment) = (layout.size, layout.alignment);
            // The name may be that of a typedef with an alignment of its own.
            let realigns = |&node: &NodeId| {
                let mut tokens = self.with_attributes(ast[node].tokens.clone());
                ast.declares(node) == Some(DeclKind::Typedef)
                    && tokens
                        .any(|at| self.text.is(at, "aligned") || self.text.is(at, "__aligned__"))
            };
            let mut namesakes = self.namesakes.of(&ast[decl].name).flat_map(|it| &ast[it].nodes);
            let aligned = match namesakes.any(realigns) {
                true => String::new(),
                false => format!(" && alignof({name}) == {alignment}"),
            };
            Some(format!(
                "static_assert(sizeof({name}) == {size}{aligned}, \"the host's layout\");"
            ))
        };
        let lines: Vec<String> =
            self.needs.records.iter().filter(nameable).filter_map(assertion).collect();
        let span = self.decl_span(*self.needs.records.first()?);
        (!lines.is_empty()).then(|| Declaration {
            text: lines.join("\n").into(),
            span,
            macros: Vec::new(),
        })
    }
}

/// Declarations that follow each other in one namespace, as one.
fn enclose(group: &[Placed]) -> Declaration {
    let Placed { namespaces, declaration: first, .. } = &group[0];
    if namespaces.is_empty() {
        return first.clone();
    }
    let texts = Pieces::join(group.iter().map(|each| each.declaration.text.clone()), "\n\n");
    Declaration {
        text: pieces!["namespace ", namespaces.join("::"), " {\n\n", texts, "\n\n}"],
        span: first.span,
        macros: group.iter().flat_map(|each| each.declaration.macros.clone()).collect(),
    }
}
