//! Whether an expression, a type or an entity of the device file is the one that the host has.

use super::pairing::Layers;
use super::reread::Reread;
use super::{Original, permitted};
use crate::ast::{
    Ast, Binary, Constant, DeclId, DeclKind, NodeId, NodeKind, RecordLayout, Shape, Tokens, TypeId,
};
use crate::preprocess::lexer::{Token, closing};
use crate::{library, preprocess};

#[derive(Clone, Copy)]
pub struct Trees<'a> {
    pub original: &'a Original<'a>,
    pub host: &'a Ast,
    pub device: &'a Ast,
    pub reread: &'a Reread,
    /// The host's expression that is being compared, or the one whose operand that is.
    pub around: Option<NodeId>,
    /// The types that are being compared are those of storage, and not of a value.
    pub is_stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pair<T> {
    pub host: T,
    pub device: T,
}

#[derive(Clone, Copy, Debug)]
pub enum Difference {
    /// The same tokens are another kind of expression.
    Form(Pair<NodeId>),
    /// The types differ in this part.
    Type(Pair<TypeId>),
    Value(Pair<Constant>),
    /// A name finds another declaration, or a call another function. `None` is no call at all.
    Entity {
        host: Option<DeclId>,
        device: Option<DeclId>,
    },
    Layout(Pair<DeclId>),
    /// A lambda has a copy of this variable of the host's on one side only.
    Capture(DeclId),
    /// The device file has this function only as a host function.
    Absent(DeclId),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    User,
    /// rex has edited or replaced the user's tokens.
    Both,
    Rex,
}

type Outcome = Result<(), Difference>;

/// The entities that a comparison has taken to stand for each other.
type Met = Vec<Pair<DeclId>>;

impl Trees<'_> {
    /// If both are `in_place`, as operands of the same expression, their conversions count too.
    pub fn expressions(self, layers: Pair<&Layers>, in_place: bool, met: &mut Met) -> Outcome {
        let cores = Pair { host: layers.host.core(), device: layers.device.core() };
        let (host, device) = (&self.host[cores.host], &self.device[cores.device]);
        let is_edited = self.author(cores.device) != Author::User;
        let is_quoted = |at| self.reread.quotes(at).is_some();
        if device.decl.is_none() && !device.tokens.clone().any(is_quoted) {
            return self.folded(layers, met);
        }
        if !is_edited && form(host.kind) != form(device.kind) {
            self.unless_permitted(Difference::Form(cores))?;
        }
        if let Some((theirs, own)) = host.decl.zip(device.decl)
            && form(host.kind) == form(device.kind)
        {
            self.entities(Pair { host: theirs, device: own }, is_edited, met)?;
        }
        self.results(cores, met)?;
        self.captures(cores)?;
        self.calls(layers)?;
        if in_place { self.conversions(layers, met) } else { Ok(()) }
    }

    fn results(self, nodes: Pair<NodeId>, met: &mut Met) -> Outcome {
        let (host, device) = (&self.host[nodes.host], &self.device[nodes.device]);
        let is_object =
            |ast: &Ast, it: DeclId| ast[it].kind.is_variable() || ast[it].kind == DeclKind::Field;
        let is_stored = host.decl.is_some_and(|it| is_object(self.host, it))
            && device.decl.is_some_and(|it| is_object(self.device, it));
        Trees { is_stored, ..self }.types(Pair { host: host.ty, device: device.ty }, met)?;
        match host.answer().zip(device.answer()) {
            Some((host, device)) if host != device => Err(Difference::Value(Pair { host, device })),
            _ => Ok(()),
        }
    }

    /// rex has written the result in an expression's place, before or after any conversion.
    fn folded(self, layers: Pair<&Layers>, met: &mut Met) -> Outcome {
        let agrees = |&host: &NodeId| {
            let agrees =
                |&device: &NodeId| self.results(Pair { host, device }, &mut Met::new()).is_ok();
            layers.device.nodes.iter().any(agrees)
        };
        match layers.host.nodes.iter().any(agrees) {
            true => Ok(()),
            false => {
                self.results(Pair { host: layers.host.core(), device: layers.device.core() }, met)
            }
        }
    }

    /// A lambda copies only automatic variables, and a kernel may give a variable other storage.
    fn captures(self, names: Pair<NodeId>) -> Outcome {
        let variables = self.host.variable(names.host).zip(self.device.variable(names.device));
        let Some((theirs, own)) = variables.filter(|_| self.author(names.device) == Author::User)
        else {
            return Ok(());
        };
        let (host, device) = (&self.host[theirs], &self.device[own]);
        if host.is_static == device.is_static || self.host[host.ty].is_const {
            return Ok(());
        }
        let on_host = is_copied(self.host, self.original.text.tokens, names.host, theirs);
        let on_device = is_copied(self.device, &self.reread.tokens, names.device, own);
        match on_host.zip(on_device) {
            Some((host, device)) if host != device => Err(Difference::Capture(theirs)),
            _ => Ok(()),
        }
    }

    /// The device must be able to run what an expression calls, and to destroy what it makes.
    fn calls(self, layers: Pair<&Layers>) -> Outcome {
        let (host, device) = (self.host, self.device);
        if self.original.unevaluated.hold(host[layers.host.core()].tokens.start) {
            return Ok(());
        }
        for (call, callee) in calls(device, &layers.device.nodes) {
            let is_written = device.patterns(callee).any(|it| !device[it].nodes.is_empty());
            let is_lambda = device[callee].parent.is_some_and(|it| device[it].is_closure);
            if is_written
                && !is_lambda
                && !device[callee].is_annotated
                && !device[callee].is_defaulted
            {
                return Err(Difference::Absent(callee));
            }
            let made =
                calls(host, &layers.host.nodes).filter(|it| host[it.1].name == device[callee].name);
            let theirs = made.filter_map(|(call, callee)| destructor(host, call, callee)).next();
            if theirs.is_some() && destructor(device, call, callee).is_none() {
                return Err(Difference::Entity { host: theirs, device: None });
            }
        }
        Ok(())
    }

    fn conversions(self, layers: Pair<&Layers>, met: &mut Met) -> Outcome {
        let theirs = implicit_calls(self.host, layers.host);
        let own = implicit_calls(self.device, layers.device);
        for index in 0..theirs.len().max(own.len()) {
            match (theirs.get(index).copied(), own.get(index).copied()) {
                (Some(host), Some(device)) => self.entities(Pair { host, device }, false, met)?,
                (host, device) => self.unless_permitted(Difference::Entity { host, device })?,
            }
        }
        let computes = |ast: &Ast, layers: &Layers| {
            let takes_truth = |it| matches!(it, Binary::And | Binary::Or | Binary::Comma);
            let parent = layers.parent.map(|it| ast[it].kind);
            matches!(parent, Some(NodeKind::Binary(operator)) if !takes_truth(operator))
                && ast.shape(layers.converted()).is_arithmetic()
        };
        if !computes(self.host, layers.host) || !computes(self.device, layers.device) {
            return Ok(());
        }
        let host = self.host[layers.host.converted()].ty;
        let device = self.device[layers.device.converted()].ty;
        let operator = layers.host.parent.map(|it| self.host[it].kind);
        match (operator, &self.host[host].shape, &self.device[device].shape) {
            // The sign makes no difference to these.
            (
                Some(NodeKind::Binary(Binary::Equal | Binary::NotEqual)),
                Shape::Integer { bytes: theirs, .. },
                Shape::Integer { bytes: own, .. },
            ) if theirs == own => Ok(()),
            _ => self.types(Pair { host, device }, met),
        }
    }

    /// Qualifiers do not count. Where they choose an overload, the callee shows it.
    fn types(self, pair: Pair<TypeId>, met: &mut Met) -> Outcome {
        let (host, device) = (self.host.referent(pair.host), self.device.referent(pair.device));
        let difference = Difference::Type(Pair { host, device });
        match (&self.host[host].shape, &self.device[device].shape) {
            _ if permitted::is_permitted(self, difference) => Ok(()),
            // An instantiation has the types that a template leaves open, and a callee its own.
            (Shape::Unknown | Shape::Function { .. }, _) | (_, Shape::Unknown) => Ok(()),
            (&Shape::Array(host, m), &Shape::Array(device, n)) if m == n => {
                self.types(Pair { host, device }, met)
            }
            (&Shape::Pointer(host), &Shape::Pointer(device))
            // A region has only the address of an array. `sizeof` would show that in its value.
            | (&Shape::Array(host, _), &Shape::Pointer(device)) => {
                self.types(Pair { host, device }, met)
            }
            (&Shape::Record(host), &Shape::Record(device))
            | (&Shape::Enum(host), &Shape::Enum(device)) => {
                self.entities(Pair { host, device }, true, met)
            }
            (Shape::Array(..) | Shape::Record(_) | Shape::Enum(_), _) => Err(difference),
            (theirs, own) if theirs == own => Ok(()),
            _ => Err(difference),
        }
    }

    fn entities(self, pair: Pair<DeclId>, is_renamed: bool, met: &mut Met) -> Outcome {
        let (host, device) = (&self.host[pair.host], &self.device[pair.device]);
        // rex calls another function on purpose: a variant, or CUDA's form of a library's.
        if is_renamed && host.kind.is_function() && host.name != device.name.trim_end_matches('_') {
            return Ok(());
        }
        let quoted = device.place.and_then(|at| self.reread.stands_for(at));
        let is_same = match (host.place, device.place, quoted) {
            (Some(theirs), _, Some(own)) => {
                self.host.first_declaration(theirs) == self.host.first_declaration(own)
            }
            (None, None, _) => is_renamed || host.name == device.name,
            // rex has declared it, so only a variable that it knows of can be meant.
            (Some(_), Some(_), None) if device.kind.is_variable() && !is_renamed => {
                let span = host.at.map(|at| self.original.text.span(&(at..at + 1)));
                span.is_some_and(|it| self.original.symbols.contains(&it))
            }
            (Some(_), Some(_), None) => true,
            _ => false,
        };
        if !is_same {
            let (host, device) = (Some(pair.host), Some(pair.device));
            return self.unless_permitted(Difference::Entity { host, device });
        }
        if host.kind.is_function() && host.place.is_some() {
            let parameters = self.host.parameters(pair.host).iter();
            for (&host, &device) in parameters.zip(self.device.parameters(pair.device)) {
                self.types(Pair { host, device }, met)?;
            }
        }
        met.push(pair);
        Ok(())
    }

    /// Compares the insides of two entities that stand for each other.
    pub fn members(self, pair: Pair<DeclId>, met: &mut Met) -> Outcome {
        let (host, device) = (&self.host[pair.host], &self.device[pair.device]);
        let difference = Difference::Layout(pair);
        if (host.kind, device.kind) == (DeclKind::Enum, DeclKind::Enum) {
            let bytes = |ast: &Ast, ty| match ast[ty as TypeId].shape {
                Shape::Integer { bytes, .. } => Some(bytes),
                _ => None,
            };
            let is_same = bytes(self.host, host.ty) == bytes(self.device, device.ty);
            return if is_same { Ok(()) } else { self.unless_permitted(difference) };
        }
        let Some((theirs, own)) = host.record.as_ref().zip(device.record.as_ref()) else {
            return Ok(());
        };
        let fields = self.counterparts(&theirs.fields, &own.fields);
        let is_moved =
            |it: &Pair<DeclId>| self.host[it.host].offset != self.device[it.device].offset;
        if (theirs.size, theirs.alignment) != (own.size, own.alignment)
            || fields.iter().any(is_moved)
            || theirs.bases.iter().zip(&own.bases).any(|(theirs, own)| theirs.1 != own.1)
        {
            self.unless_permitted(difference)?;
        }
        met.extend(self.counterparts(&theirs.methods, &own.methods));
        let bases = |it: &RecordLayout| Vec::from_iter(it.bases.iter().map(|base| base.0));
        let mut parts = Vec::from_iter(bases(theirs).into_iter().zip(bases(own)));
        parts.extend(
            theirs.template_arguments.iter().copied().zip(own.template_arguments.iter().copied()),
        );
        parts.extend(fields.iter().map(|it| (self.host[it.host].ty, self.device[it.device].ty)));
        met.extend(fields);
        // A class of the library is rex's own, and has only its size in common with the host's. A
        // lambda may capture a member in the place of `this`.
        let mut parts = parts.into_iter().filter(|_| host.place.is_some() && !host.is_closure);
        parts.try_for_each(|(host, device)| self.types(Pair { host, device }, met))
    }

    /// The members that the device has from the same declarations.
    fn counterparts(self, theirs: &[DeclId], own: &[DeclId]) -> Met {
        let by_place: std::collections::HashMap<_, _> = theirs
            .iter()
            .filter(|&&it| !self.host.is_implicit(it))
            .filter_map(|&it| Some((self.host.first_declaration(self.host[it].place?), it)))
            .collect();
        let pair = |&device: &DeclId| {
            let at = self.reread.stands_for(self.device[device].place?)?;
            Some(Pair { host: *by_place.get(&self.host.first_declaration(at))?, device })
        };
        own.iter().filter_map(pair).collect()
    }

    fn unless_permitted(self, difference: Difference) -> Outcome {
        if permitted::is_permitted(self, difference) { Ok(()) } else { Err(difference) }
    }

    /// Who wrote a node of the device file, by its tokens apart from those of its operands.
    pub fn author(self, id: NodeId) -> Author {
        let (ast, node) = (self.device, &self.device[id]);
        let is_callee = |it| node.kind == NodeKind::Call && ast.names_callee(id, it);
        let mut operands: Vec<_> = ast.operands(id).collect();
        if let Some(index) = operands.iter().position(|&it| is_callee(it)) {
            operands.splice(index..=index, ast.operands(ast.bare(operands[index])));
        }
        operands.sort_by_key(|&it| ast[it].tokens.start);
        let (mut gaps, mut start) = (Vec::new(), node.tokens.start);
        for tokens in operands.iter().map(|&it| &ast[it].tokens).filter(|it| !it.is_empty()) {
            gaps.push(start..tokens.start);
            start = start.max(tokens.end);
        }
        gaps.push(start..node.tokens.end);
        // The statements of a lambda are no more its own than operands are.
        let body = ast.body(id).map_or(0..0, |it| ast[it].tokens.clone());
        let own = || gaps.iter().cloned().flatten().filter(|at| !body.contains(at));
        if own().all(|at| self.reread.quotes(at).is_some()) {
            Author::User
        } else if own().any(|at| self.reread.source_within(at, &node.tokens).is_some()) {
            Author::Both
        } else {
            Author::Rex
        }
    }

    /// Whether some original tokens are a macro of a library, whose expansion is each side's own.
    pub fn is_library_macro(self, tokens: &Tokens) -> bool {
        let Original { text, macros, .. } = self.original;
        let name = &text.tokens[tokens.start].text;
        let takes_arguments = match macros.get(name) {
            Some(it) if it.origin == preprocess::Origin::System => it.shape().parameters.is_some(),
            _ if library::needs_team(name) => true,
            _ => return false,
        };
        let close = closing(text.tokens, tokens.start + 1).filter(|_| takes_arguments);
        tokens.end <= close.unwrap_or(tokens.start) + 1
    }
}

/// A member is the same form as a name: a region has the members that it names as variables.
fn form(kind: NodeKind) -> NodeKind {
    if kind == NodeKind::Member { NodeKind::Name } else { kind }
}

/// The program's own constructors and conversion functions that are applied to an expression.
fn implicit_calls(ast: &Ast, layers: &Layers) -> Vec<DeclId> {
    let callees = calls(ast, &layers.nodes[..layers.nodes.len() - 1]).map(|(_, callee)| callee);
    callees.filter(|&it| ast[it].place.is_some() && !ast.is_implicit(it)).collect()
}

/// The calls among some nodes, with their callees.
fn calls(ast: &Ast, nodes: &[NodeId]) -> impl Iterator<Item = (NodeId, DeclId)> {
    let calls = nodes.iter().filter(|&&it| ast[it].kind == NodeKind::Call);
    calls.filter_map(|&call| Some((call, ast[call].decl.filter(|&it| ast[it].kind.is_function())?)))
}

/// The destructor that the program has written for the object of a constructor's call.
fn destructor(ast: &Ast, call: NodeId, callee: DeclId) -> Option<DeclId> {
    let constructs = ast[callee].kind == DeclKind::SpecialMember && ast[callee].name != "operator=";
    let class = ast.layout(ast.element(ast[call].ty)).filter(|_| constructs)?;
    class.methods.iter().copied().find(|&it| ast[it].name.starts_with('~') && !ast[it].is_defaulted)
}

/// Whether the lambda around a name copies its variable by default. `None` if the variable is not
/// from outside a lambda.
fn is_copied(ast: &Ast, tokens: &[Token], name: NodeId, variable: DeclId) -> Option<bool> {
    let around = ast.holders(ast[name].tokens.start).filter(|&it| ast[it].kind == NodeKind::Lambda);
    let lambda = around.last().map(|it| &ast[it].tokens)?;
    ast[variable].at.filter(|at| !lambda.contains(at))?;
    let list = &tokens[lambda.start + 1..closing(tokens, lambda.start)?];
    let is_referred = list.windows(2).any(|it| it[0].is("&") && it[1].is(&ast[variable].name));
    Some(!ast[variable].is_static && list.first().is_some_and(|it| it.is("=")) && !is_referred)
}
