//! Common blocks, which each unit may name and divide in its own way.

use std::collections::HashMap;

use rex_ir::{CommonBlock, CommonPart, Indirection, Symbol, SymbolId, Type};

use super::Typer;
use crate::ast::{Attribute, SpecKind};
use crate::resolve::names::{DeclareTarget, EntityId, ScopeId};
use crate::typing::fold::{Value, fold};
use crate::typing::layout::{Footprint, Placer};

/// Where each member lies that has been asked about, if rex can tell the layout of its block.
pub(super) type Commons = HashMap<EntityId, Option<(CommonPart, Type)>>;

impl Typer<'_> {
    pub(super) fn common_part(&mut self, member: EntityId) -> Option<CommonPart> {
        self.common_place(member).map(|it| it.0)
    }

    fn common_place(&mut self, member: EntityId) -> Option<(CommonPart, Type)> {
        let name = self.names.object(member)?.common.clone()?;
        if !self.commons.contains_key(&member) {
            let scope = self.names[member].scope;
            let members = self.names[scope].commons.get(&name)?.clone();
            let mut places = self.common_layout(scope, name, &members).into_iter().flatten();
            self.commons.extend(members.into_iter().map(|it| (it, places.next())));
        }
        self.commons.get(&member)?.clone()
    }

    fn common_layout(
        &mut self,
        scope: ScopeId,
        name: String,
        members: &[EntityId],
    ) -> Option<Vec<(CommonPart, Type)>> {
        let (mut placer, mut places) = (Placer::new(self.unit.descriptors), Vec::new());
        for &member in members {
            let symbol = self.inquire(scope, |this| this.describe(member)).ok()?.symbol;
            let footprint = Footprint::of(&symbol.ty, &self.unit.records);
            let footprint = footprint.filter(|_| symbol.indirection == Indirection::Direct)?;
            places.push((placer.place(footprint), footprint.size, symbol.ty));
        }
        let bytes = Some(placer.finish().size).filter(|it| (1..1 << 60).contains(it))?;
        let block = CommonBlock { label: self.common_label(scope, &name), name, bytes };
        let part = |(offset, bytes, ty)| (CommonPart { block: block.clone(), offset, bytes }, ty);
        Some(places.into_iter().map(part).collect())
    }

    fn common_label(&mut self, scope: ScopeId, name: &str) -> Option<String> {
        let label = self.names[scope].unit?.specification.iter().find_map(|it| match &it.kind {
            SpecKind::Attribute { attribute: Attribute::Bind(label), entities } => {
                entities.iter().any(|it| it.name.key == format!("/{name}/")).then_some(label)
            }
            _ => None,
        })?;
        let label = label.as_ref().and_then(|it| self.inquire(scope, |this| this.expr(it)).ok());
        Some(match label.and_then(|it| fold(&it, &self.unit)) {
            Some(Value::Character(text)) => String::from_utf8_lossy(&text).trim().to_owned(),
            _ => name.to_owned(),
        })
    }

    /// The variable that has the same place and type in the host's view of a common block.
    pub(super) fn common_counterpart(
        &mut self,
        host: ScopeId,
        member: EntityId,
    ) -> Option<EntityId> {
        let (wanted, ty) = self.common_place(member)?;
        let members =
            self.names.common_members(host, &wanted.block.name, Default::default()).ok()?;
        members.into_iter().find(|it| {
            self.common_place(*it).is_some_and(|(part, own)| {
                (part.offset, part.bytes) == (wanted.offset, wanted.bytes)
                    && own.element() == ty.element()
                    && (own.rank() > 0) == (ty.rank() > 0)
            })
        })
    }

    /// Says whether a variable is a member of a common block that is declared for the device, and
    /// has the runtime keep it there.
    pub(super) fn keep_common(&mut self, member: EntityId) -> bool {
        let Some(mut part) = self.common_part(member) else { return false };
        let clause = |it: &EntityId| self.names.object(*it).and_then(|it| it.declare_target);
        let members = &self.names[self.names[member].scope].commons[&part.block.name];
        if members.iter().all(|it| clause(it) == Some(DeclareTarget::Enter)) {
            (part.offset, part.bytes) = (0, part.block.bytes);
        }
        let own = clause(&member);
        self.unit.whereabouts.lasting.extend((own == Some(DeclareTarget::Enter)).then_some(part));
        own.is_some() || self.names.object(member).is_some_and(|it| it.is_resident)
    }

    /// Notes which of a region's variables it also reaches through another view of their block.
    pub(super) fn note_common_views(&mut self) {
        let symbols = Vec::from_iter(self.frame.symbols.iter().map(|(a, b)| (*a, *b)));
        let mut views: HashMap<String, Vec<(ScopeId, SymbolId, Option<CommonPart>)>> =
            HashMap::new();
        for (entity, symbol) in symbols {
            if let Some(block) = self.names.object(entity).and_then(|it| it.common.clone()) {
                let view = (self.names[entity].scope, symbol, self.common_part(entity));
                views.entry(block).or_default().push(view);
            }
        }
        for (members, (scope, id, part)) in
            views.values().flat_map(|all| all.iter().map(move |it| (all, it)))
        {
            let mut others = members.iter().filter(|it| it.0 != *scope).peekable();
            let is_located = self.unit.whereabouts.located.iter().any(|it| it.symbol == *id);
            let symbol = &mut self.unit.symbols[id.index()];
            symbol.attributes.unaliased &= others.peek().is_none();
            let overlaps = others.any(|it| {
                part.iter()
                    .zip(&it.2)
                    .any(|(a, b)| a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes)
            });
            // Any unit may have mapped what the region cannot name, as a part of an array.
            if overlaps || (is_located && !self.frame.written.contains(id)) {
                make_resident(symbol);
            }
        }
    }
}

/// See [`rex_ir::Attributes::resident`].
pub(super) fn make_resident(symbol: &mut Symbol) {
    symbol.attributes.resident = true;
    if symbol.ty.is_scalar() {
        (symbol.attributes.target, symbol.attributes.unaliased) = (true, false);
    }
}
