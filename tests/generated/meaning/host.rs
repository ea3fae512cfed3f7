//! The host's functions, methods, templates and lambdas, which hold the regions.

use super::Case;
use super::entity::{Kind, NUMBERS, Storage, Type};
use super::scope::Form;

const FUNCTION: Form = Form::Function { has_this: false, changes_this: false };

impl Case {
    /// A function that the case runs, after the declarations that it needs.
    pub(super) fn step(&mut self) -> String {
        self.steps += 1;
        let (seed, id) = (self.seed, format!("{}_{}", self.seed, self.steps));
        let name = format!("host_{id}");
        let (host, calls) = match self.random.between(0..=9) {
            0..=1 if self.cxx => self.host_template(&name),
            2..=4 if self.cxx => self.host_class(&name),
            _ => (self.host_function(&name, FUNCTION), format!("{name}({});\n", self.fraction())),
        };
        let enlisted = match self.cxx {
            true => format!("static int enlisted_{id} = enlist({seed}, step_{id});\n"),
            false => String::new(),
        };
        format!("{host}static void step_{id}(void) {{\n{calls}}}\n{enlisted}")
    }

    fn host_function(&mut self, name: &str, form: Form) -> String {
        let is_const = matches!(form, Form::Function { has_this: true, changes_this: false });
        self.labels.clear();
        self.has_host_reference = false;
        self.within(form, |case| {
            let (parameter, entity) = case.begin().expect("a new scope has free names");
            let (spelled, ty) = case.some_type(Type::is_number);
            case.scopes[entity].kind = Kind::value(ty, Storage::Automatic, true);
            let (qualifier, body) = (if is_const { " const" } else { "" }, case.host_block(2));
            format!("void {name}({spelled} {parameter}){qualifier} {{\n{body}}}\n")
        })
    }

    /// Declares a type and an integer. Returns them, and the arguments of some instantiations.
    fn template_parameters(&mut self) -> (String, Vec<String>) {
        let [ty, integer] = [Kind::Type(Type::Dependent), Kind::constant()].map(|kind| {
            let name = self.free_name().expect("a new scope has free names");
            self.scopes.declare(&name, kind);
            name
        });
        let arguments =
            (0..2).map(|_| format!("{}, {}", self.random.pick(&NUMBERS), self.own_number()));
        (format!("class {ty}, int {integer}"), arguments.collect())
    }

    fn host_template(&mut self, name: &str) -> (String, String) {
        self.within(Form::TemplateParameters, |case| {
            let (parameters, instances) = case.template_parameters();
            let host = case.host_function(name, FUNCTION);
            let calls = instances.iter().map(|it| format!("{name}<{it}>({});\n", case.fraction()));
            (format!("template <{parameters}> {host}"), calls.collect())
        })
    }

    fn host_class(&mut self, name: &str) -> (String, String) {
        if self.random.chance(60) {
            return (
                self.class_with_host(name, None),
                format!("{name}().run({});\n", self.fraction()),
            );
        }
        let base =
            self.type_such(|it| matches!(it, Type::Class(_))).filter(|_| self.random.chance(70));
        self.within(Form::TemplateParameters, |case| {
            let (parameters, instances) = case.template_parameters();
            let (parameter, argument) = match &base {
                Some((text, _)) => (", class Base", format!(", {text}")),
                None => ("", String::new()),
            };
            let class = case.class_with_host(name, base.map(|it| it.1));
            let calls = instances
                .iter()
                .map(|it| format!("{name}<{it}{argument}>().run({});\n", case.fraction()));
            (format!("template <{parameters}{parameter}> {class}"), calls.collect())
        })
    }

    fn class_with_host(&mut self, name: &str, dependent_base: Option<Type>) -> String {
        let class = self.scopes.add(Form::Class);
        let bases = match dependent_base {
            Some(Type::Class(base)) => {
                self.scopes[class].dependent_base = Some(base);
                " : Base".into()
            }
            _ => self.bases(class),
        };
        self.inside(class, |case| {
            let members = case.members(name);
            let form = Form::Function { has_this: true, changes_this: case.random.chance(60) };
            format!("struct {name}{bases} {{\n{members}{}}};\n", case.host_function("run", form))
        })
    }

    /// Declarations and assignments, with a region among them.
    fn host_block(&mut self, depth: u32) -> String {
        let before = self.several(5, |case| match case.random.chance(75) {
            true => case.local_declaration(),
            false => case.assignment(),
        });
        // A lambda that copied a variable does not see this.
        let changes = self.several(3, Self::assignment);
        let inner = match self.random.between(0..=9) {
            0..=1 if depth > 0 => {
                format!("{{\n{}}}\n", self.within(Form::Block, |it| it.host_block(depth - 1)))
            }
            2 if depth > 0 && self.cxx => {
                let (captures, scope) = self.captures(false);
                format!("{captures}() {{\n{}}}();\n", self.inside(scope, |it| it.host_block(0)))
            }
            3..=4 if self.cxx => self.applied_lambda(),
            _ => self.region(),
        };
        let again = self
            .random
            .chance(20)
            .then(|| self.several(2, Self::local_declaration) + &self.region());
        format!("{before}{changes}{inner}{}", again.unwrap_or_default())
    }

    /// The region of the prelude's template, which calls a lambda.
    fn applied_lambda(&mut self) -> String {
        let named = self.random.chance(50).then(|| self.attempt(|it| it.lambda_name())).flatten();
        let lambda = named.unwrap_or_else(|| self.lambda());
        self.regions += 1;
        format!("apply({}, {lambda});\n", self.regions)
    }
}
