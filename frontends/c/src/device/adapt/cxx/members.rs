//! What a class keeps of its members in the device file.

use std::collections::BTreeSet;

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, RecordLayout, Shape, Tokens, TypeId};
use crate::device::adapt::draft::Draft;
use crate::device::reachability::introspection::Topic;
use crate::device::{Builder, Outcome};
use crate::preprocess::lexer::step_over;

impl Builder<'_> {
    /// A function that the device calls is marked for it. Any other is left out, unless it is
    /// asked about.
    pub fn scan_member_function(
        &mut self,
        node: NodeId,
        decl: DeclId,
        draft: &mut Draft,
    ) -> Outcome<()> {
        let (ast, tokens) = (self.ast, self.declaration_tokens(node));
        let is_defaulted =
            self.text.is(tokens.end - 1, "default") || self.text.is(tokens.end - 1, "delete");
        let is_called = |this: &Self| this.needs.on_device.contains(&decl);
        if is_defaulted && (ast[decl].kind == DeclKind::SpecialMember || is_called(self)) {
            return Ok(());
        }
        if !is_called(self) && !self.declare_if_asked(node, decl, draft)? {
            self.remove_member(node, draft);
        }
        if !is_called(self) {
            return Ok(());
        }
        draft.edits.insert(self.after_template_heads(tokens.start), "__device__ ");
        let instances = self
            .needs
            .on_device
            .iter()
            .filter(|&&it| ast.patterns(it).skip(1).any(|it| it == decl));
        let instances = instances.filter_map(|&it| ast[it].definition);
        let instances: BTreeSet<NodeId> =
            instances.filter(|&it| ast[it].tokens.end == tokens.end).collect();
        if instances.is_empty() {
            return self.scan_function(node, draft);
        }
        // Only instantiations know what a template calls, and their nodes have its tokens.
        instances.iter().try_for_each(|&instance| self.scan_function(instance, draft))?;
        self.drop_discarded(&Vec::from_iter(instances), draft);
        self.scan_mentions(node, draft)
    }

    /// Sees to the types that a template's own text names.
    pub fn scan_mentions(&mut self, node: NodeId, draft: &mut Draft) -> Outcome<()> {
        self.mentions(node, draft).into_iter().try_for_each(|mention| self.scan(mention, draft))
    }

    pub fn mentions(&self, node: NodeId, draft: &Draft) -> Vec<NodeId> {
        let ast = self.ast;
        let is_known = |it: DeclId| ast[it].at.is_some() || self.is_library_constant(it);
        let is_wanted = |&it: &NodeId| {
            ast[it].kind == NodeKind::Mention
                && ast[it].decl.is_some_and(is_known)
                && !draft.edits.removes(ast[it].tokens.start)
        };
        ast.descendants(node).filter(is_wanted).collect()
    }

    /// Whether a class's `using` declaration names methods that the device does not call.
    pub fn names_absent_methods(&self, using: NodeId, class: NodeId) -> bool {
        let (ast, last) = (self.ast, self.ast[using].tokens.end.saturating_sub(1));
        let inside = |&it: &DeclId| ast[it].at.is_some_and(|at| ast[class].tokens.contains(&at));
        let is_named = |&it: &DeclId| {
            ast[it].kind == DeclKind::Method && self.text.is(last, &ast[it].name) && !inside(&it)
        };
        let methods: Vec<DeclId> = (0..ast.decls.len()).map(DeclId).filter(is_named).collect();
        let stays = |&it: &DeclId| self.needs.on_device.contains(&it) || self.asked(it).is_some();
        !methods.is_empty() && !methods.iter().any(stays)
    }

    pub fn after_template_heads(&self, mut at: usize) -> usize {
        while self.text.is(at, "template") {
            at = self.after_template_head(at);
        }
        at
    }

    fn after_template_head(&self, keyword: usize) -> usize {
        let (tokens, mut at, mut depth) = (self.text.tokens, keyword + 1, 0);
        while let Some(token) = tokens.get(at) {
            depth +=
                i32::from(token.is("<")) - i32::from(token.is(">")) - 2 * i32::from(token.is(">>"));
            at = step_over(tokens, at);
            if depth <= 0 {
                break;
            }
        }
        at
    }

    /// All of a declaration. Clang ends that of a template at its name if its result's type trails.
    pub fn declaration_tokens(&self, node: NodeId) -> Tokens {
        let (ast, mut tokens) = (self.ast, self.ast[node].tokens.clone());
        let is_bare =
            ast.declares(node).is_some_and(DeclKind::is_function) && ast.body(node).is_none();
        if is_bare && (self.text.is(tokens.end, "(") || self.text.is(tokens.end, "->")) {
            while tokens.end < self.text.tokens.len() && !self.text.is(tokens.end, ";") {
                tokens.end = step_over(self.text.tokens, tokens.end);
            }
        }
        while let Some(head) = self.template_head_before(tokens.start) {
            tokens.start = head;
        }
        tokens
    }

    /// Clang leaves out the parameters of the class from a member's definition outside it.
    fn template_head_before(&self, start: usize) -> Option<usize> {
        let is_inside = |&at: &usize| ![";", "{", "}"].iter().any(|it| self.text.is(at, it));
        let mut before = (0..start).rev().take_while(is_inside);
        before.find(|&at| self.text.is(at, "template") && self.after_template_head(at) == start)
    }

    /// A declaration, with the `;` that ends it inside a class.
    pub fn member_tokens(&self, node: NodeId, draft: &Draft) -> Tokens {
        let mut tokens = self.declaration_tokens(node);
        tokens.end += usize::from(self.text.is(tokens.end, ";") && tokens.end < draft.tokens.end);
        tokens
    }

    pub fn remove_member(&self, node: NodeId, draft: &mut Draft) {
        draft.edits.remove_with_comments(self.member_tokens(node, draft));
    }

    /// A field in each of the device's classes that a declaration stands for.
    fn fields_at(&self, node: NodeId) -> Vec<DeclId> {
        let ast = self.ast;
        let Some(written) = ast[node].decl else { return Vec::new() };
        let is_instance = |&it: &DeclId| {
            let class = ast[it].parent.filter(|&class| ast[class].record.is_some());
            it != written
                && ast[it].at == ast[written].at
                && class.is_some_and(|it| self.needs.has(it))
        };
        let instances = Vec::from_iter(self.namesakes.of(&ast[written].name).filter(is_instance));
        if instances.is_empty() { vec![written] } else { instances }
    }

    /// A field of a type that the device lacks becomes bytes that keep its place.
    pub fn scan_field(&mut self, node: NodeId, item: NodeId, draft: &mut Draft) -> Outcome<()> {
        let (ast, at) = (self.ast, self.ast[node].tokens.start);
        let defines_tag = |&child: &NodeId| {
            matches!(ast.declares(child), Some(DeclKind::Record | DeclKind::Enum))
        };
        let needed = self.fields_at(node).iter().try_for_each(|&it| self.need_type(ast[it].ty, at));
        let Some(error) = needed.err().filter(|_| !ast[node].children.iter().any(defines_tag))
        else {
            return ast[node].children.iter().try_for_each(|&it| self.scan_item(it, item, draft));
        };
        let class = ast[node].decl.and_then(|field| ast[field].parent);
        let members =
            class.and_then(|it| ast[it].definition).into_iter().flat_map(|it| &ast[it].children);
        let is_in_group = |&&it: &&NodeId| {
            ast.declares(it) == Some(DeclKind::Field) && ast[it].tokens.start == at
        };
        let (mut bytes, mut end) = (Vec::new(), at);
        for &member in members.filter(is_in_group) {
            let fields = self.fields_at(member);
            let (field, layouts) =
                (fields[0], fields.iter().map(|&it| self.size_and_alignment(ast[it].ty)));
            let [(size, alignment)] = Vec::from_iter(BTreeSet::from_iter(layouts))[..] else {
                return Err(error);
            };
            self.check_not_asked(field)?;
            let is_object = ast.layout(ast.element(ast[field].ty)).is_some();
            let question = self.needs.questions.about([Topic::Lifetime]);
            if let Some(question) =
                question.filter(|it| it.silently && is_object && self.needs.is_answering)
            {
                return Err(self.unanswerable(question, field));
            }
            bytes.push(format!("alignas({alignment}) char {}[{size}]", self.tag_name(field)));
            end = end.max(ast[member].tokens.end);
        }
        draft.edits.replace(at..end, bytes.join("; "));
        Ok(())
    }

    /// Notes the classes that must not be plain data, as a record has members in a base's tail
    /// padding. The ABI allows that only behind a base that is not.
    pub fn keep_tail_padding(&mut self, record: &RecordLayout) {
        let ast = self.ast;
        let fields = record.fields.iter().map(|&field| ast[field].offset / 8);
        let starts: Vec<u64> = fields.chain(record.bases.iter().map(|base| base.1)).collect();
        let is_overlaid = |&&(base, start): &&(TypeId, u64)| {
            let size = self.size_and_alignment(base).0;
            starts.iter().any(|other| (start + 1..start + size).contains(other))
        };
        let mut open: Vec<TypeId> =
            record.bases.iter().filter(is_overlaid).map(|it| it.0).collect();
        while let Some(ty) = open.pop().map(|it| ast.element(it)) {
            if let (&Shape::Record(class), Some(layout)) = (&ast[ty].shape, ast.layout(ty)) {
                self.needs.overlaid.extend(ast.patterns(class));
                open.extend(layout.fields.iter().map(|&field| ast[field].ty));
                open.extend(layout.bases.iter().map(|base| base.0));
            }
        }
    }

    /// Makes up for the members that a class has lost, where they decide its layout.
    pub fn keep_layout(&self, class: NodeId, opens_data: bool, draft: &mut Draft) {
        let (ast, end) = (self.ast, self.ast[class].tokens.end - 1);
        let members = || ast[class].children.iter().filter_map(|&it| Some((it, ast[it].decl?)));
        let is_lost = |node: NodeId| draft.edits.removes(ast[node].tokens.start);
        let has_table = members().any(|(node, it)| ast[it].is_virtual && is_lost(node));
        let was_not_plain = |(node, member): (NodeId, DeclId)| {
            let is_object = !matches!(
                ast[ast.element(ast[member].ty)].shape,
                Shape::Pointer(_) | Shape::HostOnly(_)
            );
            let is_assignment = ast[member].name == "operator=";
            let copies = || ast.descendants(node).any(|it| ast[it].decl == ast[class].decl);
            is_lost(node)
                && match ast.declares(node) {
                    Some(DeclKind::Field) => is_object,
                    Some(DeclKind::SpecialMember) => !is_assignment || copies(),
                    _ => self.is_constructor(member),
                }
        };
        let is_overlaid = ast[class].decl.is_some_and(|it| self.needs.overlaid.contains(&it));
        if has_table {
            draft.edits.insert(end, "virtual void rex_table(); ");
        } else if is_overlaid && (opens_data || members().any(was_not_plain)) {
            draft.edits.insert(end, "public: rex::NotPlain rex_tail[0]; ");
        } else if !self.cxx && self.text.is(end - 1, "{") {
            // In C an empty struct has no size.
            draft.edits.insert(end, "char rex_nothing[0]; ");
        }
    }
}
