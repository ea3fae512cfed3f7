//! Spells the constants, variables and components of a gfortran module.

use super::lists::Node;
use super::{Module, Symbol};
use crate::compiled::character_constant;
use crate::typing::fold::wide;

/// The attributes that rex does not follow in data that it has no source of.
const UNMODELLED: [&str; 4] = ["CODIMENSION", "THREADPRIVATE", "CRAY_POINTEE", "CRAY_POINTER"];

/// Whether gfortran has added a component, as it does for a deferred length.
pub(super) fn is_hidden(component: &Node) -> bool {
    component.items().get(1).and_then(Node::text).is_some_and(|name| name.starts_with('_'))
}

impl Module<'_> {
    pub(super) fn constant(&self, name: &str, symbol: &Symbol) -> Option<String> {
        let [ty, _, _, _, value, bounds, ..] = symbol.rest else { return None };
        let (ty, bounds, value) = (self.ty(ty)?, self.bounds(bounds)?, self.value(value)?);
        Some(format!("{ty}, parameter :: {name}{bounds} = {value}"))
    }

    /// It is a `target`, as it may share its storage with others.
    pub(super) fn variable(&self, name: &str, symbol: &Symbol) -> Option<String> {
        let [ty, _, _, _, bounds, ..] = symbol.rest else { return None };
        let target = if symbol.attributes.has("POINTER") { "" } else { ", target" };
        let (ty, attributes) = (self.ty(ty)?, attributes(symbol.attributes)?);
        Some(format!("{ty}{attributes}{target} :: {name}{}", self.bounds(bounds)?))
    }

    pub(super) fn component(&self, component: &Node) -> Option<String> {
        let [_, name, ty, _, _, _, own, access, rest @ ..] = component.items() else { return None };
        let (name, private) =
            (name.text()?, if *access == Node::Word("PRIVATE") { ", private" } else { "" });
        if own.has("PROC_POINTER") {
            return Some(format!("procedure(), pointer, nopass{private} :: {name}"));
        }
        // A `class` component is a record, whose first component has its declaration.
        let (declared, is_class) = match ty.items() {
            [Node::Word("CLASS"), Node::Word(record), ..] => {
                (self.symbols.get(record)?.components.first()?, true)
            }
            _ => (component, false),
        };
        let [_, _, ty, bounds, _, _, own, ..] = declared.items() else { return None };
        let (ty, attributes) = match (is_class, own.has("ALLOCATABLE")) {
            (true, true) => (self.class(ty)?, ", allocatable".into()),
            (true, false) => (self.class(ty)?, ", pointer".into()),
            (false, _) => (self.ty(ty)?, attributes(own)?),
        };
        let default = match rest.first().filter(|it| !it.items().is_empty()) {
            None => String::new(),
            Some(_) if attributes.contains("allocatable") => String::new(),
            Some(value) if attributes.contains("pointer") => format!(" => {}", self.value(value)?),
            Some(value) => format!(" = {}", self.value(value)?),
        };
        Some(format!("{ty}{attributes}{private} :: {name}{}{default}", self.bounds(bounds)?))
    }

    fn class(&self, ty: &Node) -> Option<String> {
        let number = ty.items().get(1)?.word()?;
        let is_unlimited = self.symbols.get(number)?.attributes.has("UNLIMITED_POLY");
        Some(format!("class({})", if is_unlimited { "*".into() } else { self.name(number) }))
    }

    fn ty(&self, ty: &Node) -> Option<String> {
        let [category, kind, _, _, _, _, length, ..] = ty.items() else { return None };
        let kind = kind.word()?;
        Some(match category.word()? {
            own @ ("INTEGER" | "REAL" | "COMPLEX" | "LOGICAL") => {
                format!("{}({kind})", own.to_ascii_lowercase())
            }
            "CHARACTER" if ty.has("DEFERRED_CL") => format!("character(len=:, kind={kind})"),
            "CHARACTER" => {
                format!("character(len={}, kind={kind})", self.value(length.items().first()?)?)
            }
            "DERIVED" => format!("type({})", self.name(kind)),
            _ => return None,
        })
    }

    /// In parentheses, or empty for a scalar.
    fn bounds(&self, bounds: &Node) -> Option<String> {
        let [_, _, shape, pairs @ ..] = bounds.items() else { return Some(String::new()) };
        let dimension = |pair: &[Node]| match (shape.word()?, pair) {
            ("DEFERRED", _) => Some(":".to_owned()),
            ("EXPLICIT", [lower, upper]) => {
                Some(format!("{}:{}", self.value(lower)?, self.value(upper)?))
            }
            _ => None,
        };
        Some(format!("({})", list(pairs.chunks(2).map(dimension))?))
    }

    fn value(&self, value: &Node) -> Option<String> {
        let [form, ty, _rank, parts @ ..] = value.items() else { return None };
        let [category, kind, ..] = ty.items() else { return None };
        let kind = kind.word()?;
        Some(match (form.word()?, category.word()?, parts) {
            ("NULL", ..) => "null()".into(),
            ("CONSTANT", "INTEGER", [digits, ..]) => format!("{}_{kind}", digits.text()?),
            ("CONSTANT", "REAL", [digits, ..]) => real(digits.text()?, kind)?,
            ("CONSTANT", "COMPLEX", [x, y, ..]) => {
                format!("cmplx({}, {}, {kind})", real(x.text()?, kind)?, real(y.text()?, kind)?)
            }
            ("CONSTANT", "LOGICAL", [truth, ..]) => format!(".{}._{kind}", truth.word()? != "0"),
            ("CONSTANT", "CHARACTER", [_, text, ..]) if kind == "1" => {
                character_constant(&text.bytes()?)
            }
            ("ARRAY", _, [elements, shape, ..]) => {
                let elements = list(elements.items().iter().map(|it| self.value(item(it)?)))?;
                let extents = shape.items().iter().map(|it| it.text().map(str::to_owned));
                match shape.items().len() {
                    _ if elements.is_empty() => return None,
                    ..=1 => format!("[{elements}]"),
                    _ => format!("reshape([{elements}], [{}])", list(extents)?),
                }
            }
            // The only constant address is the null one.
            ("STRUCTURE", ..) if self.symbols.get(kind)?.module == "__iso_c_binding" => {
                "rex_null".into()
            }
            ("STRUCTURE", ..) => format!("{}({})", self.name(kind), self.fields(value)?.join(", ")),
            _ => return None,
        })
    }

    /// The arguments of a structure constructor, with those of its parent in place of that.
    fn fields(&self, structure: &Node) -> Option<Vec<String>> {
        let [Node::Word("STRUCTURE"), ty, _, values, ..] = structure.items() else { return None };
        let symbol = self.symbols.get(ty.items().get(1)?.word()?)?;
        let mut fields = Vec::new();
        for (index, (component, value)) in symbol.components.iter().zip(values.items()).enumerate()
        {
            let (name, value) = (component.items().get(1)?.text()?, item(value)?);
            if index == 0 && self.parent(symbol).is_some() {
                fields = self.fields(value)?;
            } else if !is_hidden(component) && !value.items().is_empty() {
                fields.push(format!("{name}={}", self.value(value)?));
            }
        }
        Some(fields)
    }
}

/// The value of an item of a constructor, unless it has an implied `do`.
fn item<'n, 'a>(item: &'n Node<'a>) -> Option<&'n Node<'a>> {
    let [value, control] = item.items() else { return None };
    control.items().is_empty().then_some(value)
}

fn list(items: impl Iterator<Item = Option<String>>) -> Option<String> {
    Some(items.collect::<Option<Vec<_>>>()?.join(", "))
}

/// Each after a comma.
fn attributes(all: &Node) -> Option<String> {
    let kept =
        ["ALLOCATABLE", "POINTER", "CONTIGUOUS", "VOLATILE"].into_iter().filter(|it| all.has(it));
    let text = kept.map(|it| format!(", {}", it.to_ascii_lowercase())).collect();
    (!UNMODELLED.iter().any(|it| all.has(it))).then_some(text)
}

/// From a hexadecimal fraction and a power of 16, such as `-0.28@1`.
fn real(text: &str, kind: &str) -> Option<String> {
    let (sign, magnitude) = text.strip_prefix('-').map_or(("", text), |rest| ("-", rest));
    let Some((digits, exponent)) = magnitude.strip_prefix("0.").and_then(|it| it.split_once('@'))
    else {
        let numerator = match magnitude {
            "@Inf@" => 1,
            "@NaN@" => 0,
            _ => return None,
        };
        return Some(format!("({sign}{numerator}.0_{kind} / 0.0_{kind})"));
    };
    let power =
        exponent.parse::<isize>().ok()?.checked_sub(digits.len() as isize)?.checked_mul(4)?;
    let number = wide::scaled(u128::from_str_radix(digits, 16).ok()?, power)?;
    Some(format!("{sign}{}_{kind}", wide::digits(&number)))
}
