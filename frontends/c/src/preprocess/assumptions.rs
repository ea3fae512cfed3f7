//! The macros by which a compiler's command line could change what a file means.

use std::collections::{BTreeMap, HashMap, HashSet};

use rex_ir::Assumption;

use super::lexer::{Kind, Token};
use super::macros::{Origin, Table, stringify};

/// Compilers put these among the command line's by themselves.
const OF_DRIVER: &[&str] = &["_GNU_SOURCE", "_REENTRANT", "_OPENMP", "_FORTIFY_SOURCE"];
/// How the names of a compiler's own macros go on after `__`, unless they end in `__` too.
const OF_COMPILER: &str = "cpp cplusplus has_ GCC_ GXX_ STDC FP_FAST EXCEPTIONS ARM_ CLANG_ clang";
/// Words of a condition that no macro can have as its name.
const OPERATORS: &str = "defined and or not bitand bitor compl xor not_eq";

#[derive(Default)]
pub struct Assumptions {
    /// What the command line defines.
    given: HashMap<String, Assumption>,
    /// Every macro at the start of the file.
    initial: HashSet<String>,
    pub made: BTreeMap<String, Assumption>,
}

impl Assumptions {
    /// `table` holds the macros at the start of the file, and `given` names the command line's.
    pub fn new<'a>(table: &Table, given: impl Iterator<Item = &'a str>) -> Self {
        let given = given.filter(|name| !is_reserved(name)).filter_map(|name| table.get(name));
        let given = given.filter(|it| it.origin == Origin::User).map(|definition| {
            let shape = definition.shape();
            let is_plain = shape.parameters.is_none()
                && shape.body.iter().all(|it| table.get(&it.text).is_none());
            let assumption = if is_plain {
                Assumption::Spelled(stringify(&shape.body))
            } else {
                Assumption::Defined
            };
            (definition.name.to_string(), assumption)
        });
        Self {
            given: given.collect(),
            initial: table.names().map(String::from).collect(),
            made: BTreeMap::new(),
        }
    }

    /// Notes a line that is read.
    pub fn read(&mut self, line: &[Token], table: &Table) {
        for token in line.iter().filter(|token| token.kind == Kind::Name) {
            let Some((name, assumption)) = self.given.remove_entry(&*token.text) else { continue };
            self.made.insert(name, assumption);
            table.get(&token.text).into_iter().for_each(|it| self.read(&it.shape().body, table));
        }
    }

    /// Notes the operands of a conditional line, which the line `next` follows.
    pub fn test(&mut self, condition: &[Token], next: &[Token], table: &Table) {
        let is_guard = matches!((condition, next), ([name], [_, define, defined]) if define.is("define") && defined.is(&name.text));
        if is_guard || condition.iter().any(|token| token.text.starts_with("__has_")) {
            return;
        }
        self.read(condition, table);
        for name in condition.iter().filter(|it| it.kind == Kind::Name).map(|it| &*it.text) {
            let is_open = table.get(name).is_none() && !self.initial.contains(name);
            if is_open && !is_reserved(name) && !OPERATORS.split(' ').any(|it| it == name) {
                self.made.insert(name.into(), Assumption::Undefined);
            }
        }
    }
}

fn is_reserved(name: &str) -> bool {
    let is_compilers =
        |rest: &str| rest.ends_with("__") || OF_COMPILER.split(' ').any(|it| rest.starts_with(it));
    name.strip_prefix("__").is_some_and(is_compilers) || OF_DRIVER.contains(&name)
}
