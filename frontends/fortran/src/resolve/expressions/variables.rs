//! Gives variables their symbols in the current frame.

use std::collections::HashMap;

use rex_ir::{
    Attributes, Diagnostic, Expr, ExprKind, Indirection, Intent, Span, Storage, Symbol, SymbolId,
    Type,
};

use super::Typer;
use super::commons::make_resident;
use super::dynamic::{Known, narrowed};
use super::frame::{FrameKind, Manner};
use super::objects::{Bounds, carried, circular, is_class};
use crate::ast::mentions::designated;
use crate::ast::{self, Attribute, GuardKind, Name};
use crate::error::{Result, invalid, unsupported};
use crate::resolve::names::{EntityId, EntityKind, Object, ScopeId};
use crate::typing::types::{Category, array, character};

/// A symbol that is not yet in the unit.
pub(super) struct Described {
    pub symbol: Symbol,
    /// Why its element type is [`Type::Opaque`].
    pub unmodelled: Option<Diagnostic>,
}

/// What is known of variables outside any frame.
#[derive(Default)]
pub(super) struct Variables {
    /// Symbols that serve only to answer questions about types.
    inquired: HashMap<EntityId, SymbolId>,
    /// Why a symbol's type is opaque.
    unmodelled: HashMap<SymbolId, Diagnostic>,
    /// The declarations in progress, which must not be entered again.
    describing: Vec<EntityId>,
}

impl Variables {
    pub fn why_opaque(&self, symbol: SymbolId) -> Option<Diagnostic> {
        self.unmodelled.get(&symbol).cloned()
    }
}

impl<'p> Typer<'p> {
    pub fn reference(&self, symbol: SymbolId, span: Span) -> Expr {
        Expr::new(ExprKind::Variable(symbol), self.unit[symbol].ty.clone(), span)
    }

    /// The symbol of a variable, which is called `name` here.
    pub(super) fn variable(&mut self, entity: EntityId, name: &Name) -> Result<SymbolId> {
        let known = match (&self.names[entity].kind, self.frame.kind) {
            (EntityKind::Bound(symbol), _) => Some(symbol),
            (_, FrameKind::Inquiry) => self.variables.inquired.get(&entity),
            _ => self.frame.symbols.get(&entity),
        };
        let symbol = match known {
            Some(symbol) => *symbol,
            None => self.new_variable(entity, name)?,
        };
        match self.variables.unmodelled.get(&symbol) {
            Some(reason) if self.frame.manner != Manner::Host => {
                Err(needed_at(reason.clone(), name))
            }
            _ => Ok(symbol),
        }
    }

    fn new_variable(&mut self, entity: EntityId, name: &Name) -> Result<SymbolId> {
        let described = self.describe(entity).map_err(|error| match self.names[entity].kind {
            EntityKind::Object(_) | EntityKind::Alias { .. } => needed_at(error, name),
            // It is no variable, which is the fault of this use.
            _ => Diagnostic { span: name.span, ..error },
        });
        let Described { mut symbol, unmodelled } = self.with_rank(entity, described?);
        if symbol.name.to_ascii_lowercase() != name.key {
            symbol.name = name.text().to_owned();
        }
        if self.frame.kind != FrameKind::Inquiry && unmodelled.is_none() {
            self.place(entity, &mut symbol, name)?;
        }
        let id = self.unit.add_symbol(symbol);
        self.note_procedure_variable(entity, id);
        self.variables.unmodelled.extend(unmodelled.map(|reason| (id, reason)));
        self.note_selector(entity, id);
        match self.frame.kind {
            FrameKind::Inquiry => self.variables.inquired.insert(entity, id),
            _ => self.frame.symbols.insert(entity, id),
        };
        Ok(id)
    }

    /// See [`rex_ir::Unit::selectors`].
    fn note_selector(&mut self, entity: EntityId, id: SymbolId) {
        let EntityKind::Alias { selector, .. } = self.names[entity].kind else { return };
        let outside = self.names[self.names[entity].scope].parent.unwrap_or(self.scope);
        let typed =
            self.inquire(outside, |this| this.in_manner(Manner::Host, |this| this.expr(selector)));
        let Some((root, typed)) = typed.ok().and_then(|it| Some((it.root()?, it))) else { return };
        let is_declared = |name: &&Name| {
            let found = self.names.lookup(outside, name).unwrap_or_default();
            let mut objects = found.iter().filter_map(|it| self.names.object(*it));
            objects.any(|it| it.declare_target.is_some() || it.is_resident)
        };
        if designated(selector).iter().any(is_declared) || self.unit[root].attributes.resident {
            make_resident(&mut self.unit.symbols[id.index()]);
        }
        self.unit.selectors.insert(id, typed);
    }

    /// Decides how device code reaches a variable: as a global, its own, or an extra argument.
    fn place(&mut self, entity: EntityId, symbol: &mut Symbol, name: &Name) -> Result<()> {
        self.check_pointee(entity, name)?;
        if self.keep_common(entity) {
            make_resident(symbol);
        }
        if let Some(global) = self.global(entity, name)? {
            symbol.storage = Storage::Global(global);
            // A kernel's own view and the device's descriptor lead to the same elements.
            symbol.attributes.unaliased &= symbol.indirection == Indirection::Direct;
        } else if self.is_owned(entity) {
            if self.names.object(entity).is_some_and(|object| object.equivalenced) {
                let message = format!(
                    "`{name}` is a local variable of device code in an `equivalence` statement"
                );
                return Err(
                    unsupported(name.span, message).help("use `transfer`, or separate variables")
                );
            }
            if symbol.storage == Storage::Static {
                symbol.storage = Storage::Automatic;
            }
        } else if self.frame.kind == FrameKind::Procedure {
            symbol.storage = Storage::Argument(Intent::InOut);
            // Each procedure has its own names for the storage of a common block.
            symbol.attributes.unaliased &=
                self.names.object(entity).is_some_and(|object| object.common.is_none());
            self.frame.outer.push(entity);
        }
        Ok(())
    }

    pub fn is_owned(&self, entity: EntityId) -> bool {
        self.frame.owned.contains(&self.names[entity].scope)
            && self.names.object(entity).is_none_or(|object| object.common.is_none())
    }

    /// A variable as its declaration describes it to the current frame.
    pub(super) fn describe(&mut self, entity: EntityId) -> Result<Described> {
        let (name, scope) = (self.names[entity].name.clone(), self.names[entity].scope);
        if self.variables.describing.contains(&entity) {
            return Err(circular(&name));
        }
        self.variables.describing.push(entity);
        let described = self.deeper(name.span, |this| match this.names[entity].kind.clone() {
            EntityKind::Object(object) if this.names.is_procedure_variable(entity) => {
                let symbol =
                    this.in_scope(scope, |this| this.describe_procedure_variable(&name, &object))?;
                Ok(Described { symbol, unmodelled: None })
            }
            EntityKind::Object(object) if !object.is_procedure() => {
                this.in_scope(scope, |this| this.describe_object(entity, &name, &object))
            }
            EntityKind::Alias { selector, guard } => {
                this.describe_alias(scope, &name, selector, guard)
            }
            EntityKind::Type(_) => {
                Err(invalid(name.span, format!("`{name}` is a type, not a variable")))
            }
            _ => Err(invalid(name.span, format!("`{name}` is a procedure, not a variable"))),
        });
        self.variables.describing.pop();
        described
    }

    fn describe_object(
        &mut self,
        entity: EntityId,
        name: &Name,
        object: &Object<'p>,
    ) -> Result<Described> {
        let bounds = self.bounds_for(self.scope, object);
        let dynamic = match self.instances.known(entity) {
            Some(Known::Record(record)) => Some(Type::Record(record)),
            Some(Known::Intrinsic(Category::Character, _)) => Some(character(None)),
            Some(Known::Intrinsic(category, kind)) => {
                Some(category.with_kind(kind.into(), name.span)?)
            }
            _ => None,
        };
        let polymorphic = is_class(object.ty) && dynamic.is_none();
        let mut uppers = object.dimensions.into_iter().flatten().map(|it| &it.upper);
        let states_shape = uppers.any(|it| *it != ast::Upper::Colon);
        let element = match dynamic {
            Some(record) => Ok(record),
            None if polymorphic && states_shape => Err(polymorphic_array(name)),
            None => self.element_type(name, object, bounds),
        };
        let unmodelled = element.as_ref().err().cloned();
        let mut ty = self.with_dimensions(element.unwrap_or(Type::Opaque), name, object, bounds)?;
        if polymorphic && !states_shape && ty.rank() > 0 {
            (ty, self.dynamics.has_arrays) = (narrowed(&ty, ty.element().clone()), true);
        }
        let symbol = Symbol {
            storage: self.storage(entity, object),
            indirection: object.indirection(),
            attributes: Attributes { polymorphic, ..self.attributes(object) },
            ..Symbol::local(name.text(), ty, name.span)
        };
        Ok(Described { symbol, unmodelled })
    }

    fn storage(&self, entity: EntityId, object: &Object) -> Storage {
        let has_intent = |intent| object.has(&Attribute::Intent(intent));
        if !object.is_dummy {
            let saved = self.names.is_saved(self.scope, object)
                && self.names[self.scope].result != Some(entity);
            return if saved { Storage::Static } else { Storage::Automatic };
        }
        Storage::Argument(match () {
            () if object.has(&Attribute::Value) => Intent::Value,
            // The intent of a pointer says nothing about its target.
            () if object.has(&Attribute::Pointer) => Intent::InOut,
            () if has_intent(ast::Intent::In) => Intent::In,
            () if has_intent(ast::Intent::Out) => Intent::Out,
            () => Intent::InOut,
        })
    }

    fn attributes(&self, object: &Object) -> Attributes {
        let is_pointer = object.indirection() == Indirection::Pointer;
        let volatile = object.has(&Attribute::Volatile);
        // An equivalence can reach past its own member of a common block.
        let shares_storage = object.equivalenced
            || object.cray_pointer.is_some()
            || (object.common.is_some() && !self.names[self.scope].equivalences.is_empty());
        Attributes {
            points_to_constant: false,
            fleeting: false,
            read_only: object.has(&Attribute::Intent(ast::Intent::In)) && !is_pointer,
            unaliased: !(is_pointer
                || volatile
                || shares_storage
                || object.has(&Attribute::Target)),
            restrict: false,
            addressed: false,
            target: object.has(&Attribute::Target) || object.cray_pointer.is_some(),
            resident: false,
            any_rank: object.has_assumed_rank(),
            distinct: !(is_pointer
                || object.is_dummy
                || object.equivalenced
                || object.cray_pointer.is_some()
                || object.common.is_some()),
            volatile,
            optional: object.has(&Attribute::Optional),
            polymorphic: false,
            thread_private: object.thread_private,
            reallocated: false,
            slice_of: None,
        }
    }

    fn describe_alias(
        &mut self,
        scope: ScopeId,
        name: &Name,
        selector: &ast::Expr,
        guard: Option<&GuardKind>,
    ) -> Result<Described> {
        let outside = self.names[scope].parent.unwrap_or(scope);
        let target =
            self.inquire(outside, |this| this.in_manner(Manner::Host, |this| this.expr(selector)))?;
        let mut polymorphic = self.unit.is_polymorphic(&target);
        let mut ty = carried(&target.ty);
        match guard {
            Some(GuardKind::Type(spec)) => {
                polymorphic = is_class(Some(spec));
                let element =
                    self.inquire(outside, |this| this.type_spec(spec, Bounds::Carried))?;
                let old = ty.as_array();
                ty = array(
                    element,
                    old.map_or(Vec::new(), |a| a.dimensions.clone()),
                    old.is_some_and(|a| a.contiguous),
                );
            }
            Some(GuardKind::Rank(_) | GuardKind::Default) | None => {}
        }
        let typed = || self.inquire(outside, |this| this.expr(selector)).err();
        let unmodelled = (*ty.element() == Type::Opaque).then(typed).flatten();
        let mut symbol = Symbol::local(name.text(), ty, name.span);
        symbol.attributes.polymorphic = polymorphic;
        symbol.attributes.read_only = target.root().is_none();
        symbol.attributes.target = self.is_target(&target);
        symbol.component = self.allocatable_component(&target);
        self.with_selected_rank(Described { symbol, unmodelled }, &target, guard, outside)
    }

    /// Whether an associate name gets the `target` attribute (Fortran 2018, 11.1.3.3).
    fn is_target(&self, selector: &Expr) -> bool {
        let unit = &self.unit;
        match &selector.kind {
            ExprKind::Variable(id) => {
                unit[*id].attributes.target || unit[*id].indirection == Indirection::Pointer
            }
            ExprKind::Member { base, field } => {
                let field = unit.field(base, *field);
                field.is_some_and(|it| it.indirection == Indirection::Pointer)
                    || self.is_target(base)
            }
            ExprKind::Index { base, .. } => self.is_target(base),
            _ => false,
        }
    }

    /// See [`Symbol::component`].
    fn allocatable_component(&self, selector: &Expr) -> Option<String> {
        match &selector.kind {
            ExprKind::Index { base, .. } => self.allocatable_component(base),
            ExprKind::Variable(symbol) => self.unit[*symbol].component.clone(),
            ExprKind::Member { base, field } => {
                let field = self.unit.field(base, *field)?;
                let is_plain = !matches!(field.ty.element(), Type::Record(_) | Type::Opaque);
                (is_plain && field.indirection == Indirection::Allocatable)
                    .then(|| field.name.to_ascii_lowercase())
            }
            _ => None,
        }
    }

    /// Takes `unaliased` from the variables that the region also reaches through an associate name,
    /// or through another scope's view of their common block.
    pub fn note_aliases(&mut self) {
        self.note_common_views();
        self.note_pointee_views();
        let mut pending: Vec<_> = self.frame.symbols.keys().copied().collect();
        while let Some(entity) = pending.pop() {
            let EntityKind::Alias { selector, .. } = self.names[entity].kind else { continue };
            let outside = self.names[self.names[entity].scope].parent.unwrap_or(self.scope);
            for name in designated(selector) {
                for root in self.names.lookup(outside, name).unwrap_or_default() {
                    if let Some(symbol) = self.frame.symbols.get(&root) {
                        self.unit.symbols[symbol.index()].attributes.unaliased = false;
                    }
                    pending.push(root);
                }
            }
        }
    }

    /// Declares a typed variable in a scope of its construct.
    pub fn bind(&mut self, scope: ScopeId, name: &Name, symbol: Symbol) -> SymbolId {
        let symbol = self.unit.add_symbol(symbol);
        self.names.add(scope, name, EntityKind::Bound(symbol));
        symbol
    }

    /// Declares the index of a `forall`, `do concurrent` or implied `do`. Without a stated type, it
    /// has the one that its name has outside.
    pub fn bind_index(
        &mut self,
        scope: ScopeId,
        name: &Name,
        ty: Option<&ast::TypeSpec>,
    ) -> Result<SymbolId> {
        let ty = self.inquire(self.scope, |this| match ty {
            Some(spec) => this.type_spec(spec, Bounds::Carried),
            None => this.name(name).map(|outside| outside.ty),
        })?;
        if !matches!(ty, Type::Integer { .. }) {
            return Err(invalid(
                name.span,
                format!("the index `{name}` must be an integer scalar"),
            ));
        }
        Ok(self.bind(scope, name, private(name, ty)))
    }
}

/// A variable that nothing else can reach.
pub fn private(name: &Name, ty: Type) -> Symbol {
    let mut symbol = Symbol::local(name.text(), ty, name.span);
    symbol.attributes.unaliased = true;
    symbol
}

fn polymorphic_array(name: &Name) -> Diagnostic {
    unsupported(name.span, format!("`{name}` is a polymorphic array that states its shape"))
        .help("give it an assumed shape, or put the region inside `select type`")
}

/// Adds to an error in a declaration the line that needs it. The error stays at the line at fault,
/// where all that need the declaration give one message.
pub(super) fn needed_at(error: Diagnostic, name: &Name) -> Diagnostic {
    let holds_it = |span: Span| span.contains(name.span);
    match holds_it(error.span) || error.labels.iter().any(|(span, _)| holds_it(*span)) {
        true => error,
        false => error.label(name.span, format!("`{name}` is needed here")),
    }
}
