//! Whether a call has one best overload. Where this cannot tell, it says that it has none.

use std::collections::BTreeSet;

use super::entity::{Function, Kind, NUMBERS, Parameter, Type};
use super::scope::{EntityId, Form, ScopeId, Scopes};

/// How well an argument suits a parameter, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Exact,
    Deduced,
    Promoted,
    Converted,
    ByUser,
}

impl Scopes {
    fn rank(&self, argument: &Type, parameter: &Parameter) -> Option<Rank> {
        use Type::{Class, Enum, Number};
        let Parameter::Of(parameter) = parameter else { return Some(Rank::Deduced) };
        Some(match (argument, parameter) {
            _ if argument == parameter => Rank::Exact,
            (Number("bool" | "char" | "unsigned char" | "short") | Enum(_), Number("int"))
            | (Number("float"), Number("double")) => Rank::Promoted,
            (Number(_) | Enum(_), Number(_)) => Rank::Converted,
            (&Class(derived), Class(base)) if self.with_bases(derived).contains(base) => {
                Rank::Converted
            }
            (Number(_) | Enum(_), &Class(class)) if self[class].converts_from_number => {
                Rank::ByUser
            }
            (&Class(class), Number(_)) if self.conversion(class).is_some() => Rank::ByUser,
            _ => return None,
        })
    }

    /// The type that a class converts to.
    pub fn conversion(&self, class: ScopeId) -> Option<&'static str> {
        self.with_bases(class).into_iter().find_map(|it| self[it].converts_to)
    }

    /// The functions that an argument's type adds to a call.
    pub fn associated(&self, argument: &Type, name: &str) -> BTreeSet<EntityId> {
        let (&Type::Class(scope) | &Type::Enum(scope)) = argument else { return BTreeSet::new() };
        let is_inline =
            |it: ScopeId| self[it].parent.is_some_and(|outer| self[outer].inline.contains(&it));
        let namespace = |inner: ScopeId| {
            self.outwards(inner).find(|&it| self[it].form == Form::Namespace && !is_inline(it))
        };
        let found = self.with_bases(scope).into_iter().filter_map(namespace);
        let found = found.flat_map(|it| self.own(it, name));
        found.filter(|&it| matches!(self[it].kind, Kind::Function(_) | Kind::Foreign)).collect()
    }

    /// The overloads that a call may come to, one for each type that its argument may have.
    pub fn resolve(
        &self,
        found: &BTreeSet<EntityId>,
        argument: Option<&Type>,
    ) -> Option<Vec<(EntityId, Rank)>> {
        let homes = BTreeSet::from_iter(found.iter().map(|&it| self[it].home));
        if homes.len() > 1 && homes.iter().any(|&it| self[it].form == Form::Class) {
            return None;
        }
        match argument {
            Some(Type::Dependent) => {
                NUMBERS.iter().map(|&it| self.best(found, Some(&Type::Number(it)))).collect()
            }
            _ => Some(vec![self.best(found, argument)?]),
        }
    }

    fn best(
        &self,
        found: &BTreeSet<EntityId>,
        argument: Option<&Type>,
    ) -> Option<(EntityId, Rank)> {
        let mut viable = Vec::new();
        for &entity in found {
            let Kind::Function(Function { parameter, has_default, is_complete, .. }) =
                &self[entity].kind
            else {
                return None;
            };
            let rank = match argument {
                Some(argument) => self.rank(argument, parameter),
                None => has_default.then_some(Rank::Exact),
            };
            viable.extend(rank.map(|rank| (rank, entity, *is_complete)));
        }
        viable.sort();
        let &(rank, entity, is_complete) = viable.first()?;
        (is_complete && viable.get(1).is_none_or(|next| next.0 > rank)).then_some((entity, rank))
    }
}
