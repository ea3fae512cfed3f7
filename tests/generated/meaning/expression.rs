//! Names in use, and the expressions that are made of them.

use std::collections::BTreeSet;

use super::Case;
use super::entity::{Kind, NUMBERS, Parameter, Storage, Type, Value};
use super::function::OPERATOR;
use super::overload::Rank;
use super::scope::{EntityId, FILE, Form, ScopeId};

/// A name as it is written, with what it finds.
pub struct Path {
    pub text: String,
    /// Its last word.
    pub name: String,
    pub found: BTreeSet<EntityId>,
    pub route: Route,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Unqualified,
    Qualified,
    ThroughObject,
}

/// C keeps tags apart from other names.
pub fn tag(name: &str) -> String {
    format!("tag {name}")
}

impl Case {
    pub(super) fn unqualified(&self) -> Path {
        let name = self.any_name();
        Path { found: self.scopes.find(&name), text: name.clone(), name, route: Route::Unqualified }
    }

    /// The name of a namespace, a class or an enumeration, with its scope.
    pub(super) fn qualifier(&self) -> Option<(String, ScopeId)> {
        let path = match self.random.chance(25) {
            true => self.qualified()?,
            false => {
                let path = self.unqualified();
                Path { found: self.scopes.find_qualifier(&path.name), ..path }
            }
        };
        match self.scopes[self.scopes.single(&path.found)?].kind {
            Kind::Namespace(scope) | Kind::Type(Type::Class(scope) | Type::Enum(scope)) => {
                Some((path.text, scope))
            }
            _ => None,
        }
    }

    pub(super) fn qualified(&self) -> Option<Path> {
        let (text, scope) =
            if self.random.chance(25) { (String::new(), FILE) } else { self.qualifier()? };
        let path = self.member(format!("{text}::"), scope, Route::Qualified)?;
        let is_base =
            self.scopes.this().is_some_and(|it| self.scopes.with_bases(it).contains(&scope));
        (is_base || !path.found.iter().any(|&it| self.scopes[it].kind.needs_object()))
            .then_some(path)
    }

    pub(super) fn member(&self, before: String, scope: ScopeId, route: Route) -> Option<Path> {
        let name = self.any_name();
        let found = self.scopes.member(scope, &name);
        // In a class, its own name would be its constructor's.
        let is_class = |&it: &EntityId| matches!(self.scopes[it].kind, Kind::Type(Type::Class(_)));
        let is_constructor = self.scopes[scope].form == Form::Class && found.iter().any(is_class);
        (!is_constructor).then(|| Path { text: before + &name, name, found, route })
    }

    fn through_this(&self) -> Option<Path> {
        let class = self.scopes.this()?;
        let before = self.random.pick(&["this->", "this->", "(*this)."]);
        let own = self.member(before.into(), class, Route::ThroughObject)?;
        let Some(base) = self.scopes[class].dependent_base else { return Some(own) };
        let inherited = self.scopes.member(base, &own.name);
        Some(if own.found.is_empty() { Path { found: inherited, ..own } } else { own })
    }

    fn through_object(&self) -> Option<Path> {
        let path = self.path()?;
        match self.meaning(&path)? {
            Kind::Value(Value { ty: Type::Class(class), .. }) => {
                self.member(format!("{}.", path.text), *class, Route::ThroughObject)
            }
            Kind::Type(Type::Class(class)) if self.cxx => {
                self.member(format!("{}().", path.text), *class, Route::ThroughObject)
            }
            _ => None,
        }
    }

    pub(super) fn path(&self) -> Option<Path> {
        match self.random.between(0..=9) {
            0..=2 => self.through_object(),
            3..=5 if self.cxx => self.qualified(),
            6 if self.cxx => self.through_this(),
            _ => Some(self.unqualified()),
        }
    }

    /// What a path stands for, if that is one thing which the current code may use.
    pub(super) fn meaning(&self, path: &Path) -> Option<&Kind> {
        let entity = self.scopes.single(&path.found)?;
        let kind = &self.scopes[entity].kind;
        let is_usable = match path.route {
            Route::ThroughObject => matches!(kind, Kind::Value(_)),
            _ => self.scopes.reaches(entity),
        };
        is_usable.then_some(kind)
    }

    pub(super) fn value_such(&mut self, suits: impl Fn(&Value) -> bool) -> Option<(String, Value)> {
        self.attempt(|case| {
            let path = case.path()?;
            let Kind::Value(value) = case.meaning(&path)? else { return None };
            suits(value).then(|| (path.text, value.clone()))
        })
    }

    pub(super) fn type_such(&mut self, suits: impl Fn(&Type) -> bool) -> Option<(String, Type)> {
        self.attempt(|case| {
            let mut path = case.path()?;
            let is_tag = !case.cxx && path.route == Route::Unqualified && case.random.chance(50);
            if is_tag {
                path.found = case.scopes.find(&tag(&path.name));
            }
            let Kind::Type(ty) = case.meaning(&path)? else { return None };
            let keyword = match ty {
                Type::Enum(_) if is_tag => "enum ",
                _ if is_tag => "struct ",
                _ => "",
            };
            suits(ty).then(|| (format!("{keyword}{}", path.text), ty.clone()))
        })
    }

    pub(super) fn built_in_type(&self) -> (String, Type) {
        let boolean = if self.cxx { "bool" } else { "_Bool" };
        let name = if self.random.chance(5) { boolean } else { self.random.pick(&NUMBERS) };
        (name.into(), Type::Number(name))
    }

    /// A type of the case's own that suits, or else a built-in one.
    pub(super) fn some_type(&mut self, suits: impl Fn(&Type) -> bool) -> (String, Type) {
        let named = if self.random.chance(60) { self.type_such(suits) } else { None };
        named.unwrap_or_else(|| self.built_in_type())
    }

    fn literal(&mut self) -> (String, Type) {
        let number = self.own_number();
        let (text, ty) = self.random.pick(&[
            ("#", "int"),
            ("#u", "unsigned"),
            ("#L", "long"),
            ("#.25f", "float"),
            ("#.5", "double"),
            ("(short)#", "short"),
            ("'a'", "char"),
        ]);
        (text.replace('#', &number.to_string()), Type::Number(ty))
    }

    /// An integer constant expression.
    pub(super) fn constant(&mut self) -> String {
        let number = self.own_number();
        let is_named = *self.scopes.form() != Form::Class && self.random.chance(60);
        let named = self.attempt(|case| {
            let path = case.path().filter(|it| is_named && it.route != Route::ThroughObject)?;
            let is_constant =
                matches!(case.meaning(&path)?, Kind::Value(it) if it.storage == Storage::Constant);
            is_constant.then_some(path.text)
        });
        named.map_or(number.to_string(), |it| format!("{number} + {it} % 23"))
    }

    /// A value for a variable.
    pub(super) fn small_number(&mut self) -> String {
        let number = self.own_number();
        match self.random.chance(50) {
            true => format!("{number}.5"),
            false => format!("(long){} % 23 + {number}", self.number()),
        }
    }

    /// An operand that is a number or an enumeration, and is not negative.
    pub(super) fn number(&mut self) -> String {
        let made = match self.random.between(0..=11) {
            0..=3 => self.attempt(Self::call),
            4 => self.attempt(Self::lambda_call),
            5 => self.attempt(Self::trait_value),
            6 => self.attempt(Self::operator_call),
            7 => self.type_such(|_| true).map(|(ty, _)| format!("sizeof({ty})")),
            _ => None,
        };
        let named = self.pool.defined.clone().filter(|_| self.random.chance(15));
        made.or(named).or_else(|| self.named_number()).unwrap_or_else(|| self.literal().0)
    }

    fn named_number(&mut self) -> Option<String> {
        self.attempt(|case| {
            let (text, value) = case.value_such(|_| true)?;
            match value.ty {
                Type::Class(class) => {
                    case.scopes.conversion(class).map(|_| format!("({text} + 0)"))
                }
                // Its own type would be no operand for `sizeof`.
                _ if value.storage == Storage::BitField => Some(format!("({text} + 0)")),
                _ => Some(text),
            }
        })
    }

    /// An argument, and its type.
    fn argument(&mut self) -> (String, Type) {
        let made = match self.random.between(0..=5) {
            0 => None,
            1 if self.cxx => self.type_such(|it| !matches!(it, Type::Enum(_))).map(|(text, ty)| {
                let value = if ty.is_number() { "7.5" } else { "" };
                (format!("{text}({value})"), ty)
            }),
            _ => self.value_such(|it| it.storage != Storage::BitField).map(|it| (it.0, it.1.ty)),
        };
        made.unwrap_or_else(|| self.literal())
    }

    fn call(&mut self) -> Option<String> {
        let is_function =
            |case: &Self, it: &EntityId| matches!(case.scopes[*it].kind, Kind::Function(_));
        let Path { text, name, mut found, route } =
            self.path().filter(|path| path.found.iter().all(|it| is_function(self, it)))?;
        let argument = self.random.chance(85).then(|| self.argument());
        let is_member = |&it: &EntityId| self.scopes[self.scopes[it].home].form == Form::Class;
        if let Some((_, ty)) = &argument
            && self.cxx
            && route == Route::Unqualified
            && !found.iter().any(is_member)
        {
            found.extend(self.scopes.associated(ty, &name));
        }
        let chosen = self.scopes.resolve(&found, argument.as_ref().map(|it| &it.1))?;
        if route != Route::ThroughObject && !chosen.iter().all(|it| self.scopes.reaches(it.0)) {
            return None;
        }
        self.close_if_open_to_rivals(&name, &chosen);
        Some(format!("{text}({})", argument.map(|it| it.0).unwrap_or_default()))
    }

    /// rex keeps a later overload from a call by casting a number. Other calls it refuses.
    fn close_if_open_to_rivals(&mut self, name: &str, chosen: &[(EntityId, Rank)]) {
        let is_open = |&(entity, rank): &(EntityId, Rank)| {
            let takes_number = matches!(&self.scopes[entity].kind,
                Kind::Function(it) if matches!(it.parameter, Parameter::Of(Type::Number(_))));
            rank != Rank::Exact && !takes_number
        };
        if chosen.iter().any(is_open) {
            self.closed.insert(name.into());
        }
    }

    /// The operator of a class or an enumeration.
    fn operator_call(&mut self) -> Option<String> {
        let (text, ty) = Some(self.argument()).filter(|it| self.cxx && !it.1.is_number())?;
        let mut found = self.scopes.find(OPERATOR);
        found.extend(self.scopes.associated(&ty, OPERATOR));
        let chosen = self.scopes.resolve(&found, Some(&ty))?;
        // Any other would be open to the later operators of other cases.
        (chosen[0].1 == Rank::Exact).then(|| format!("(+{text})"))
    }

    pub(super) fn lambda_name(&self) -> Option<String> {
        let path = self.unqualified();
        (*self.meaning(&path)? == Kind::Lambda).then_some(path.text)
    }

    fn lambda_call(&mut self) -> Option<String> {
        let name = self.lambda_name()?;
        let argument = self.value_such(|it| it.ty.is_number() && it.storage != Storage::BitField);
        Some(format!("{name}({})", argument.map_or_else(|| self.literal().0, |it| it.0)))
    }

    fn trait_value(&mut self) -> Option<String> {
        let path = self.path()?;
        let &Kind::Trait(member) = self.meaning(&path)? else { return None };
        let (ty, _) = self.some_type(|_| true);
        let ty = self.random.pick(&["#", "#", "#", "# *", "const #"]).replace('#', &ty);
        Some(format!("({}<{ty}>{member} + 0)", path.text))
    }
}
