//! gfortran's module files, from version 8 on. Each has all that its module offers, wherever that was
//! declared. What cannot be spelled as data is declared as a procedure, which device code cannot use.

mod data;
mod lists;

use std::collections::{BTreeMap, BTreeSet};

use lists::Node;

use crate::typing::library::Library;

const VERSIONS: [&str; 2] = ["GFORTRAN module version '15'", "GFORTRAN module version '16'"];

/// The place of `assignment(=)` among a module's operators, and its number among a type's.
const ASSIGNMENT: (usize, &str) = (25, "26");

struct Symbol<'a> {
    /// In the module that declares it.
    name: &'a str,
    module: &'a str,
    /// Its flavour comes first.
    attributes: &'a Node<'a>,
    components: &'a [Node<'a>],
    /// Its type, three fields of procedures, the value of a constant, its bounds, its result and
    /// the bindings of a type.
    rest: &'a [Node<'a>],
}

struct Module<'a> {
    /// By their numbers.
    symbols: BTreeMap<&'a str, Symbol<'a>>,
    /// The names under which it offers each.
    names: BTreeMap<&'a str, Vec<String>>,
}

pub fn declarations(file: &[u8], name: &str) -> Option<String> {
    let (header, text) = std::str::from_utf8(file).ok()?.split_once('\n')?;
    VERSIONS.iter().find(|version| header.starts_with(**version))?;
    let sections = lists::parse(text)?;
    let [operators, _, generics, .., symbols, names] = &sections[..] else { return None };
    let module = Module::new(symbols.items(), names.items())?;
    let mut output = Output::default();
    output.uses.insert("use iso_c_binding, only: rex_null => c_null_ptr".into());
    output.private.insert("rex_null".into());
    module.symbols.iter().for_each(|(number, symbol)| module.declare(number, symbol, &mut output));
    let types = module.symbols.iter().filter(|it| it.1.is("DERIVED"));
    let types = BTreeSet::from_iter(types.map(|(number, _)| module.name(number)));
    // The constructor of a type is a generic procedure too.
    output.procedures.retain(|name| !types.contains(name));
    for generic in generics.items() {
        let [name, _, specifics @ ..] = generic.items() else { return None };
        let name = name.text()?;
        if types.contains(name) && specifics.len() > 1 {
            output.interface(name, name);
        }
    }
    if !operators.items().get(ASSIGNMENT.0)?.items().is_empty() {
        output.interface("assignment(=)", "assignment");
    }
    Some(output.finish(name))
}

impl Symbol<'_> {
    fn is(&self, flavour: &str) -> bool {
        self.attributes.items().first() == Some(&Node::Word(flavour))
    }
}

impl<'a> Module<'a> {
    fn new(symbols: &'a [Node<'a>], names: &'a [Node<'a>]) -> Option<Self> {
        let symbol = |entry: &'a [Node<'a>]| {
            let [number, name, module, _label, _scope, body] = entry else { return None };
            let [attributes, components, rest @ ..] = body.items() else { return None };
            let components = components.items();
            // The components' default access follows them.
            let rest = rest.get(usize::from(!components.is_empty())..)?;
            let (name, module) = (name.text()?, module.text()?);
            Some((number.word()?, Symbol { name, module, attributes, components, rest }))
        };
        let symbols = symbols.chunks(6).map(symbol).collect::<Option<_>>()?;
        let mut module = Self { symbols, names: BTreeMap::new() };
        for entry in names.chunks(3) {
            let [name, is_ambiguous, number] = entry else { return None };
            let name = name.text()?;
            if is_ambiguous.word() == Some("0") && name.starts_with(char::is_alphabetic) {
                module.names.entry(number.word()?).or_default().push(name.to_ascii_lowercase());
            }
        }
        Some(module)
    }

    /// What the declarations call a symbol. A private type has no name of its own here.
    fn name(&self, number: &str) -> String {
        let made_up = || {
            let own = self.symbols.get(number).map_or("", |it| it.name);
            format!("{}_{number}", own.to_ascii_lowercase())
        };
        self.names.get(number).and_then(|names| names.first().cloned()).unwrap_or_else(made_up)
    }

    fn declare(&self, number: &str, symbol: &Symbol, output: &mut Output) {
        let mut names = self.names.get(number).cloned().unwrap_or_default();
        if names.is_empty() && symbol.is("DERIVED") && symbol.name.starts_with(char::is_alphabetic)
        {
            names.push(self.name(number));
            output.private.extend(names.clone());
        }
        let library = symbol.module.trim_start_matches('_');
        for (index, name) in names.into_iter().enumerate() {
            let declaration = match () {
                () if symbol.is("MODULE") => continue,
                () if symbol.is("PARAMETER") => self.constant(&name, symbol),
                () if Library::named(library).is_some() => {
                    let own = symbol.name.to_ascii_lowercase();
                    output.uses.insert(format!("use {library}, only: {name} => {own}"));
                    continue;
                }
                () if symbol.attributes.has("INTRINSIC") => continue,
                // A second name would seem to be another variable or type.
                () if index > 0 => None,
                () if symbol.is("VARIABLE") => self.variable(&name, symbol),
                () if symbol.is("DERIVED") => self.definition(&name, symbol, output),
                () => None,
            };
            match declaration {
                Some(text) => output.declarations.push(text),
                None if symbol.is("DERIVED") => {
                    output.declarations.push(format!("external {name}"))
                }
                None => drop(output.procedures.insert(name)),
            }
        }
    }

    fn definition(&self, name: &str, symbol: &Symbol, output: &mut Output) -> Option<String> {
        if ["PDT_TEMPLATE", "PDT_TYPE"].iter().any(|it| symbol.attributes.has(it)) {
            return None;
        }
        let mut lines = vec![match self.parent(symbol) {
            Some(parent) => format!("type, extends({}) :: {name}", self.name(parent)),
            None => format!("type :: {name}"),
        }];
        for component in &symbol.components[usize::from(self.parent(symbol).is_some())..] {
            if !data::is_hidden(component) {
                lines.push(self.component(component)?);
            }
        }
        if let [finals, bindings, _, operators] = symbol.rest.get(6)?.items() {
            lines.push("contains".into());
            for binding in bindings.items() {
                let binding = binding.items().first()?.text()?;
                lines.push(format!("procedure :: {binding} => {}", output.procedure(binding)));
            }
            if operators
                .items()
                .iter()
                .any(|it| it.items().first() == Some(&Node::Word(ASSIGNMENT.1)))
            {
                let procedure = output.procedure("assignment");
                lines.push(format!("procedure :: {procedure}"));
                lines.push(format!("generic :: assignment(=) => {procedure}"));
            }
            if !finals.items().is_empty() {
                lines.push(format!("final :: {}", output.procedure("final")));
            }
        }
        Some(lines.join("\n  ") + "\nend type")
    }

    /// The number of the type that a type extends, which is that of its first component.
    fn parent<'s>(&self, symbol: &Symbol<'s>) -> Option<&'s str> {
        symbol.attributes.items().get(6)?.word().filter(|depth| *depth != "0")?;
        symbol.components.first()?.items().get(2)?.items().get(1)?.word()
    }
}

#[derive(Default)]
struct Output {
    uses: BTreeSet<String>,
    private: BTreeSet<String>,
    procedures: BTreeSet<String>,
    declarations: Vec<String>,
}

impl Output {
    /// A name for the procedures that have some purpose.
    fn procedure(&mut self, purpose: &str) -> String {
        let name = format!("{purpose}_procedure");
        self.private.insert(name.clone());
        self.procedures.insert(name.clone());
        name
    }

    fn interface(&mut self, generic: &str, purpose: &str) {
        let specific = self.procedure(purpose);
        self.declarations
            .push(format!("interface {generic}\n  procedure {specific}\nend interface"));
    }

    fn finish(self, name: &str) -> String {
        let private = self.private.iter().map(|name| format!("private :: {name}"));
        let procedures = self.procedures.iter().map(|name| format!("external :: {name}"));
        let lines = self.uses.into_iter().chain(private).chain(procedures).chain(self.declarations);
        format!("module {name}\n{}\nend module\n", Vec::from_iter(lines).join("\n"))
    }
}
