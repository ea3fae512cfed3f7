//! Functions and methods that device code may call. Each takes one argument and changes nothing.

use super::entity::{Function, Kind, Parameter, Storage, Type};
use super::scope::{EntityId, Form};
use super::{Case, Side};

/// The one operator that cases overload. It has one operand.
pub const OPERATOR: &str = "operator+";

/// A function that is declared, and has no body yet.
pub struct Heading {
    name: String,
    entity: EntityId,
    /// The type of its parameter.
    spelled: String,
    function: Function,
}

impl Case {
    pub(super) fn function(&mut self) -> Option<String> {
        let heading = self.declare_function()?;
        let has_twins = self.random.chance(40);
        Some(self.define_function(heading, has_twins))
    }

    pub(super) fn operator(&mut self) -> Option<String> {
        if self.scopes.is_in_shared_namespace() {
            // It would hide the operators of other cases.
            return None;
        }
        let (spelled, ty) = self.type_such(|it| !it.is_number())?;
        let heading = self.overload(OPERATOR.into(), spelled, Parameter::Of(ty))?;
        Some(self.define_function(heading, false))
    }

    pub(super) fn declare_function(&mut self) -> Option<Heading> {
        let is_local = self.scopes.is_in(|it| matches!(it, Form::Function { .. }));
        let (spelled, parameter) = if self.cxx && !is_local && self.random.chance(20) {
            ("Any".into(), Parameter::Deduced)
        } else {
            let (spelled, ty) = self.member_or_named_type(|_| true);
            (spelled, Parameter::Of(ty))
        };
        self.attempt(|case| {
            // Most names are new unless an old one is preferred.
            let is_function = |it: &String| {
                let mut found = case.scopes.find(it).into_iter();
                found.any(|it| matches!(case.scopes[it].kind, Kind::Function(_)))
            };
            let name = (0..4).map(|_| case.any_name()).find(is_function);
            let name = name.unwrap_or_else(|| case.any_name());
            case.overload(name, spelled.clone(), parameter.clone())
        })
    }

    /// Declares a function, if the scope's others of that name take something else.
    fn overload(&mut self, name: String, spelled: String, parameter: Parameter) -> Option<Heading> {
        let is_member = *self.scopes.form() == Form::Class;
        let differs = |it: EntityId| {
            self.cxx
                && matches!(&self.scopes[it].kind, Kind::Function(it) if it.parameter != parameter)
        };
        let is_allowed = self.suits_scope(&name)
            && self.scopes.own(self.scopes.current, &name).into_iter().all(differs)
            && (is_member || !self.closed.contains(&name))
            && !spelled.split([' ', ':']).any(|it| it == name);
        let takes_number = matches!(parameter, Parameter::Of(Type::Number(_)));
        let function = Function {
            parameter,
            has_default: self.cxx && takes_number && self.random.chance(40),
            needs_object: is_member && self.random.chance(75),
            is_complete: false,
        };
        let entity =
            is_allowed.then(|| self.scopes.declare(&name, Kind::Function(function.clone())))?;
        Some(Heading { name, entity, spelled, function })
    }

    /// With `has_twins`, another body serves objects that are not `const`.
    pub(super) fn define_function(&mut self, heading: Heading, has_twins: bool) -> String {
        let Heading { name, entity, spelled, function } = heading;
        let is_member = *self.scopes.form() == Form::Class;
        let forms: Vec<(&str, String)> = match function.parameter {
            Parameter::Of(Type::Class(_)) if self.cxx => {
                let twin = has_twins.then(|| ("", format!("{spelled} &")));
                twin.into_iter().chain([("", format!("const {spelled} &"))]).collect()
            }
            Parameter::Of(_) => vec![("", format!("{spelled} "))],
            Parameter::Deduced => {
                self.templates(is_member).iter().map(|it| (it.0, it.1.into())).collect()
            }
        };
        let qualifiers: &[&str] = match (function.needs_object, has_twins) {
            (false, _) => &[""],
            (true, false) => &[" const"],
            (true, true) => &[" const", ""],
        };
        let is_static = if is_member { !function.needs_object } else { self.random.chance(30) };
        let is_static = is_static && (is_member || function.parameter != Parameter::Deduced);
        let result = self.random.pick(&["double", "double", "float", "long", "int"]);
        let result = format!("{}{result}", if is_static { "static " } else { "" });
        let mut text = String::new();
        for (template, spelled) in forms {
            for qualifier in qualifiers {
                let (parameter, body) = self.on(Side::Device, |case| case.body(&function));
                text += &format!(
                    "{template}{result} {name}({spelled}{parameter}){qualifier} {{\n{body}}}\n"
                );
            }
        }
        self.scopes[entity].kind = Kind::Function(Function { is_complete: true, ..function });
        text
    }

    /// The headings and parameter types of templates that together take any argument.
    fn templates(&self, is_member: bool) -> &'static [(&'static str, &'static str)] {
        const PLAIN: (&str, &str) = ("template <class Any> ", "Any ");
        match self.random.between(0..=2) {
            0 if !is_member => &[PLAIN, ("template <> ", "float ")],
            1 => &[
                (
                    "template <class Any, ::std::enable_if_t<::std::is_integral<Any>::value, int> = 0> ",
                    "Any ",
                ),
                (
                    "template <class Any, ::std::enable_if_t<!::std::is_integral<Any>::value, int> = 0> ",
                    "Any ",
                ),
            ],
            _ => &[PLAIN],
        }
    }

    /// A parameter with its default value, and a body.
    fn body(&mut self, function: &Function) -> (String, String) {
        let is_local = self.scopes.is_in(|it| matches!(it, Form::Function { .. }));
        let form = Form::Function { has_this: function.needs_object, changes_this: false };
        self.within(form, |case| {
            let (mut parameter, entity) = case.begin().expect("a new scope has free names");
            let added = match &function.parameter {
                Parameter::Deduced => format!("sizeof({parameter})"),
                Parameter::Of(ty) if ty.is_number() => parameter.clone(),
                Parameter::Of(_) => "0".into(),
            };
            if function.has_default {
                // It may name no constant of a function.
                let value = if is_local { case.fraction() } else { case.constant() };
                parameter += &format!(" = {value}");
            }
            if let Parameter::Of(ty) = &function.parameter {
                case.scopes[entity].kind = Kind::value(ty.clone(), Storage::Automatic, false);
            }
            (parameter, case.statements_and_result(&added))
        })
    }

    /// The body of a function or a lambda. Its result includes the expression `added`.
    pub(super) fn statements_and_result(&mut self, added: &str) -> String {
        let is_shallow = self.scopes.outwards(self.scopes.current).count() < 9;
        let declarations = self.several(1, |case| is_shallow.then(|| case.local_declaration())?);
        let (own, first, second) = (self.own_number(), self.number(), self.number());
        format!("{declarations}return {own}.0 + {added} + {first} + {second};\n")
    }
}
