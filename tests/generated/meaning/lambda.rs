//! Lambdas, of the host and of the device, with every form of capture.

use super::entity::{Kind, Storage, Type, Value};
use super::scope::{EntityId, Form, ScopeId};
use super::{Case, Side};

/// A variable that a capture declares.
struct Initialized {
    name: String,
    kind: Kind,
}

#[derive(Default)]
struct Captures {
    texts: Vec<String>,
    /// The names in the list, which the lambda's parameter and outermost block may not have.
    listed: Vec<(String, EntityId)>,
    initialized: Vec<Initialized>,
    has_this: bool,
}

impl Case {
    pub(super) fn lambda_variable(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        let lambda = self.lambda();
        self.scopes[entity].kind = Kind::Lambda;
        Some(format!("auto {name} = {lambda};\n"))
    }

    /// A lambda that device code may call with a number.
    pub(super) fn lambda(&mut self) -> String {
        let (captures, scope) = self.captures(true);
        self.on(Side::Device, |case| {
            case.inside(scope, |case| {
                let (spelled, ty) = match case.random.chance(25) {
                    true => ("auto".into(), Type::Dependent),
                    false => case.built_in_type(),
                };
                let name = case.free_name().expect("a list leaves names free");
                case.scopes.declare(&name, Kind::value(ty, Storage::Automatic, false));
                format!("{captures}({spelled} {name}) {{\n{}}}", case.statements_and_result(&name))
            })
        })
    }

    /// A list of captures, and the scope of the lambda that has it.
    pub(super) fn captures(&mut self, is_for_device: bool) -> (String, ScopeId) {
        let default = self.random.pick(&["", "=", "&"]);
        let mut captures = Captures::default();
        captures.texts.extend((!default.is_empty()).then(|| default.to_string()));
        for _ in 0..self.random.between(0..=if default.is_empty() { 4 } else { 2 }) {
            self.attempt(|case| case.capture(default, is_for_device, &mut captures));
        }
        let Captures { texts, listed, initialized, has_this } = captures;
        let entities = default.is_empty().then(|| listed.iter().map(|it| it.1).collect());
        let has_this = has_this || !default.is_empty();
        let scope = self.scopes.add(Form::Lambda { listed: entities, has_this });
        self.inside(scope, |case| {
            listed.iter().for_each(|(name, entity)| case.scopes.introduce(name, *entity));
            initialized.into_iter().for_each(|it| _ = case.scopes.declare(&it.name, it.kind));
        });
        (format!("[{}]", texts.join(", ")), scope)
    }

    fn capture(
        &mut self,
        default: &str,
        is_for_device: bool,
        captures: &mut Captures,
    ) -> Option<()> {
        let path = self.unqualified();
        let names = captures.listed.iter().map(|it| &it.0);
        if names.chain(captures.initialized.iter().map(|it| &it.name)).any(|it| *it == path.name) {
            return None;
        }
        let by_reference = default == "=" || (default.is_empty() && self.random.chance(50));
        let sign = if by_reference { "&" } else { "" };
        match self.random.between(0..=19) {
            0..=2 if !captures.has_this && self.scopes.this().is_some() => {
                // rex refuses a lambda of a region that copies its object.
                let copies = self.side == Side::Host && is_for_device && !by_reference;
                captures.texts.push(if copies { "*this" } else { "this" }.into());
                captures.has_this = true;
            }
            3 if self.side != Side::BesideDirective
                && !self.scopes.is_template_parameter(&path.name) =>
            {
                let suits = |it: &Value| it.ty.is_number() && it.storage == Storage::Automatic;
                let (text, value) = self.value_such(suits)?;
                captures.texts.push(format!("{sign}{} = {text}", path.name));
                let kind = Kind::value(value.ty, Storage::Automatic, false);
                captures.initialized.push(Initialized { name: path.name, kind });
            }
            _ => {
                self.meaning(&path).filter(|it| it.is_automatic())?;
                captures.texts.push(format!("{sign}{}", path.name));
                captures.listed.push((path.name, self.scopes.single(&path.found)?));
            }
        }
        Some(())
    }
}
