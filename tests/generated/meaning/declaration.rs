//! Declarations of variables, types and namespaces, in whatever scope is current.

use super::entity::{Kind, Storage, Type, Value};
use super::expression::{Route, tag};
use super::scope::{EntityId, FILE, Form, ScopeId};
use super::{Case, Side};

type Declare = fn(&mut Case) -> Option<String>;

impl Case {
    /// Declarations of the file or of a namespace.
    pub(super) fn outer_declarations(&mut self, most: i64) -> String {
        let depth = self.scopes.outwards(self.scopes.current).count();
        let cxx = self.cxx;
        let choices: &[(bool, Declare)] = &[
            (true, Self::global),
            (true, Self::global),
            (true, Self::enumeration),
            (true, Self::alias),
            (true, Self::class),
            (true, Self::class),
            (true, Self::function),
            (true, Self::function),
            (cxx, Self::function),
            (cxx, Self::operator),
            (cxx, Self::type_trait),
            (cxx && depth < 3, Self::namespace),
            (cxx && depth < 3, Self::namespace),
            (cxx && depth < 2, Self::namespace),
            (cxx, Self::using),
        ];
        self.several(most, |case| case.random.among(choices)(case))
    }

    pub(super) fn local_declaration(&mut self) -> Option<String> {
        let is_nested =
            self.scopes.is_in(|it| matches!(it, Form::Class | Form::TemplateParameters));
        let choices: &[(bool, Declare)] = &[
            (true, Self::local),
            (true, Self::local),
            (true, Self::local),
            (true, Self::enumeration),
            (true, Self::alias),
            (!is_nested && self.random.chance(50), Self::class),
            (!self.cxx, Self::external),
            (self.cxx, Self::using),
            (self.cxx, Self::reference),
            (self.cxx, Self::lambda_variable),
        ];
        self.random.among(choices)(self)
    }

    fn namespace(&mut self) -> Option<String> {
        let outer = self.scopes.current;
        let (heading, scope) = if self.random.chance(15) {
            let scope =
                self.scopes[outer].unnamed.unwrap_or_else(|| self.scopes.add(Form::Namespace));
            self.scopes[outer].unnamed = Some(scope);
            self.scopes[outer].used.push(scope);
            ("namespace".into(), scope)
        } else {
            self.attempt(Self::named_namespace)?
        };
        let body = self.inside(scope, |case| {
            let step = |case: &mut Self| case.random.chance(40).then(|| case.step());
            case.outer_declarations(5)
                + &step(case).unwrap_or_default()
                + &case.outer_declarations(2)
        });
        Some(format!("{heading} {{\n{body}}}\n"))
    }

    /// Opens a new namespace, or an old one again.
    fn named_namespace(&mut self) -> Option<(String, ScopeId)> {
        let (outer, name) = (self.scopes.current, self.any_name());
        if !self.is_free(&name) {
            let entity = &self.scopes[self.scopes.single(&self.scopes.own(outer, &name))?];
            let Kind::Namespace(scope) = entity.kind else { return None };
            let is_own = entity.home == outer && self.scopes[scope].parent == Some(outer);
            return is_own.then(|| (format!("namespace {name}"), scope));
        }
        let (scope, is_inline) = (self.scopes.add(Form::Namespace), self.random.chance(20));
        self.scopes.declare(&name, Kind::Namespace(scope));
        if is_inline {
            self.scopes[outer].inline.push(scope);
            self.scopes[outer].used.push(scope);
        }
        Some((format!("{}namespace {name}", if is_inline { "inline " } else { "" }), scope))
    }

    fn using(&mut self) -> Option<String> {
        self.attempt(|case| match case.random.chance(40) {
            true => case.using_directive(),
            false => case.using_declaration(),
        })
    }

    fn using_directive(&mut self) -> Option<String> {
        let path = if self.random.chance(70) { self.unqualified() } else { self.qualified()? };
        let &Kind::Namespace(scope) = self.meaning(&path)? else { return None };
        self.scopes.here().used.push(scope);
        Some(format!("using namespace {};\n", path.text))
    }

    fn using_declaration(&mut self) -> Option<String> {
        let (text, scope) = self.qualifier().unwrap_or((String::new(), FILE));
        let path = self.member(format!("{text}::"), scope, Route::Qualified)?;
        if self.scopes[scope].form != Form::Namespace || !self.is_free(&path.name) {
            return None;
        }
        let kinds = || path.found.iter().map(|&it| &self.scopes[it].kind);
        let is_overloaded = kinds().all(|it| matches!(it, Kind::Function(_)));
        let is_usable = |&it: &EntityId| {
            !matches!(self.scopes[it].kind, Kind::Namespace(_) | Kind::Foreign | Kind::Unusable)
        };
        if path.found.is_empty() || (path.found.len() > 1 && !is_overloaded) {
            return None;
        }
        path.found.iter().all(is_usable).then(|| {
            path.found.iter().for_each(|&it| self.scopes.introduce(&path.name, it));
            format!("using {};\n", path.text)
        })
    }

    pub(super) fn alias(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        let (text, ty) = self.member_or_named_type(|_| true);
        self.scopes[entity].kind = Kind::Type(ty);
        Some(match self.cxx && self.random.chance(50) {
            true => format!("using {name} = {text};\n"),
            false => format!("typedef {text} {name};\n"),
        })
    }

    /// A class may not use a name and then give it another meaning, so its members use none.
    pub(super) fn member_or_named_type(&mut self, suits: fn(&Type) -> bool) -> (String, Type) {
        match self.scopes.form() {
            Form::Class => self.built_in_type(),
            _ => self.some_type(suits),
        }
    }

    /// Declares the name of a class or enumeration, which is of no use yet.
    pub(super) fn begin_tag(&mut self) -> Option<(String, EntityId)> {
        if self.cxx {
            return self.begin();
        }
        let is_free = |case: &Self, name: &str| case.suits_scope(name) && case.is_free(&tag(name));
        let name = self.attempt(|case| Some(case.any_name()).filter(|it| is_free(case, it)))?;
        let entity = self.scopes.declare(&tag(&name), Kind::Unusable);
        Some((name, entity))
    }

    pub(super) fn enumeration(&mut self) -> Option<String> {
        let scope = self.scopes.add(Form::Enum);
        let named = if self.random.chance(70) { self.begin_tag() } else { None };
        // The name of the constant is not yet declared in its value.
        let value = self.constant();
        let Some(name) = self.free_name() else {
            return named.map(|(tag, _)| format!("struct {tag};\n"));
        };
        let ty = if self.cxx { Type::Enum(scope) } else { Type::Number("int") };
        let constant = self.scopes.declare(&name, Kind::value(ty, Storage::Constant, false));
        self.scopes[scope].names.push((name.clone(), constant));
        let tag = named.map_or(String::new(), |(tag, entity)| {
            self.scopes[entity].kind = Kind::Type(Type::Enum(scope));
            tag + " "
        });
        Some(format!("enum {tag}{{ {name} = {value} }};\n"))
    }

    /// What follows a variable's name. `number` makes the value of a number.
    fn initializer(&mut self, spelled: &str, ty: &Type, number: fn(&mut Self) -> String) -> String {
        match *ty {
            Type::Class(_) if self.cxx => "{}".into(),
            Type::Class(class) => format!(" = {}", self.braces(class)),
            Type::Enum(_) if self.cxx => format!(" = ({spelled})1"),
            Type::Enum(_) => " = 1".into(),
            _ => format!(" = {}", number(self)),
        }
    }

    pub(super) fn fraction(&mut self) -> String {
        format!("{}.5", self.own_number())
    }

    fn global(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        if self.cxx && self.random.chance(25) {
            return Some(self.named_constant(&name, entity));
        }
        let (text, ty) = self.some_type(|_| true);
        let is_plain = !self.cxx || ty.is_number();
        let value = self.initializer(&text, &ty, Self::fraction);
        let (is_const, is_target) = (self.random.chance(25), self.random.chance(20));
        let (is_const, is_target) = (is_const && is_plain, is_target && is_plain);
        let (specifier, qualifier) =
            (self.random.pick(&["", "static "]), if is_const { "const " } else { "" });
        if let (Type::Number(number), "") = (&ty, specifier) {
            self.externals.insert(entity, format!("extern {qualifier}{number} {name};\n"));
        }
        self.scopes[entity].kind = Kind::value(ty, Storage::Static, !is_const && !is_target);
        let line = format!("{specifier}{qualifier}{text} {name}{value};\n");
        Some(match is_target {
            true => format!("#pragma omp declare target\n{line}#pragma omp end declare target\n"),
            false => line,
        })
    }

    pub(super) fn named_constant(&mut self, name: &str, entity: EntityId) -> String {
        let (specifier, value) = (self.random.pick(&["const", "constexpr"]), self.constant());
        self.scopes[entity].kind = Kind::constant();
        format!("{specifier} int {name} = {value};\n")
    }

    pub(super) fn local(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        if self.cxx && self.random.chance(15) {
            return Some(self.named_constant(&name, entity));
        }
        let (text, ty) = self.some_type(|_| true);
        let (value, is_const) =
            (self.initializer(&text, &ty, Self::small_number), self.random.chance(20));
        self.scopes[entity].kind = Kind::value(ty, Storage::Automatic, !is_const);
        Some(format!("{}{text} {name}{value};\n", if is_const { "const " } else { "" }))
    }

    fn reference(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        let is_variable = |it: &Value| it.storage == Storage::Automatic;
        let Some((target, value)) = self.value_such(is_variable) else {
            return Some(self.named_constant(&name, entity));
        };
        self.has_host_reference |= self.side == Side::Host;
        self.scopes[entity].kind = Kind::value(value.ty, Storage::Automatic, false);
        Some(format!("{}auto &{name} = {target};\n", self.random.pick(&["", "const "])))
    }

    /// In C, a block may name a variable of the file again. rex refuses that if it is hidden.
    fn external(&mut self) -> Option<String> {
        let (name, entity, declaration) = self.attempt(|case| {
            let name = case.free_name()?;
            let entity = case.scopes.single(&case.scopes.find(&name))?;
            let declaration = case.externals.get(&entity)?.clone();
            Some((name, entity, declaration))
        })?;
        self.scopes.introduce(&name, entity);
        Some(declaration)
    }

    /// A template that gives each type a number, by specializations or by what the type has.
    fn type_trait(&mut self) -> Option<String> {
        let (name, entity) = self.begin()?;
        // Its specializations name it again.
        self.scopes.single(&self.scopes.find(&name))?;
        let is_variable = self.random.chance(25);
        let member = self.any_name();
        let has = self.random.pick(&[
            "decltype((void)std::declval<T>().#(1))",
            "decltype((void)std::declval<T>().#())",
            "decltype((void)std::declval<T &>().#)",
            "decltype((void)T::#)",
            "std::void_t<typename T::#>",
            "decltype((void)T(1.5))",
            "std::enable_if_t<std::is_convertible<T, double>::value>",
            "std::enable_if_t<std::is_trivially_default_constructible<T>::value>",
        ]);
        let headings = match self.random.chance(60) {
            true => vec![("class T", format!("<T, {}>", has.replace('#', &member)))],
            false => vec![
                ("class T", "<T *>".into()),
                ("class T", "<const T>".into()),
                ("", format!("<{}>", self.some_type(|it| !it.is_number()).0)),
            ],
        };
        let mut text = String::new();
        for (parameters, arguments) in
            [("class T, class = void", String::new())].iter().chain(&headings)
        {
            let value = self.own_number();
            text += &match is_variable {
                true => {
                    format!("template <{parameters}> constexpr int {name}{arguments} = {value};\n")
                }
                false => format!(
                    "template <{parameters}> struct {name}{arguments} {{ enum {{ value = {value} }}; }};\n"
                ),
            };
        }
        self.scopes[entity].kind = Kind::Trait(if is_variable { "" } else { "::value" });
        Some(text)
    }
}
