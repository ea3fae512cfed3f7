//! Joins the PTX of files that share only variables into that of one module.
//!
//! The toolkit has two linkers, and neither serves. Its optimiser takes all files at once, on one
//! processor, whenever one has changed. Its plain linker gives no PTX for later GPUs, and wants code
//! that keeps to the calling convention.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Match, Regex};

const QUOTED: &str = r#""(?:[^"\\\n]|\\.)*""#;
const NAME: &str = r"[A-Za-z_$][0-9A-Za-z_$]*";

/// A comment, a directive that its line ends, a string, a name, another word, or one character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let lines = r"(?://|\.(?:version|target|address_size|file)[ \t]).*";
    pattern(&format!(r"{lines}|{QUOTED}|{NAME}|[.0-9][0-9A-Za-z_]*|[^ \t\r\n]"))
});

/// What matters inside a body.
static BRACE: LazyLock<Regex> = LazyLock::new(|| pattern(&format!(r"//.*|{QUOTED}|[{{}}]")));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("these patterns are constants")
}

/// A declaration, definition or directive outside all functions.
#[derive(Default)]
struct Item<'a> {
    /// With the comments before it, and without its first word.
    text: [&'a str; 2],
    /// A linkage, if it has one.
    first: &'a str,
    name: Option<&'a str>,
    is_function: bool,
}

impl<'a> Item<'a> {
    fn is_heading(&self) -> bool {
        [".version", ".target", ".address_size"].iter().any(|it| self.first.starts_with(it))
    }

    /// Its name, if that means the same in every file. Each file keeps its own inline functions,
    /// since two may give one name to different types.
    fn shared_name(&self) -> Option<&'a str> {
        let is_shared = matches!(self.first, ".visible" | ".extern")
            || (self.first == ".weak" && !self.is_function);
        self.name.filter(|_| is_shared)
    }

    fn spelling(&self) -> String {
        let first = if self.first == ".weak" && self.is_function { "" } else { self.first };
        [self.text[0], first, self.text[1]].concat()
    }
}

/// Each of `files` is what `-ptx -rdc=true` gives.
pub fn join(files: &[String]) -> String {
    let files = Vec::from_iter(files.iter().map(|text| items(text)));
    let all = || files.iter().flatten();
    let imported =
        BTreeSet::from_iter(all().filter(|it| it.first == ".extern").flat_map(|it| it.name));
    // A variable has to be defined before it is used.
    let is_needed_first = |item: &&Item| {
        item.first == ".visible"
            && !item.is_function
            && item.name.is_some_and(|it| imported.contains(it))
    };
    let heading = files.iter().take(1).flatten().filter(|it| it.is_heading());
    let mut text =
        String::from_iter(heading.chain(all().filter(is_needed_first)).map(Item::spelling));

    let mut declared = BTreeSet::from_iter(all().filter(is_needed_first).flat_map(|it| it.name));
    let mut taken = BTreeSet::from_iter(all().flat_map(Item::shared_name));
    let mut sources = 0;
    for (number, items) in files.iter().enumerate() {
        let is_new = |it: &&Item| it.shared_name().is_none_or(|name| !declared.contains(name));
        let kept = items.iter().filter(|it| !it.is_heading()).filter(is_new);
        let own = BTreeSet::from_iter(
            items.iter().filter(|it| it.shared_name().is_none()).flat_map(|it| it.name),
        );
        let clashes = own.into_iter().filter(|name| !taken.insert(name)).collect();
        text += &renumber(&String::from_iter(kept.map(Item::spelling)), &clashes, number, sources);
        sources += items.iter().filter(|it| it.first.starts_with(".file")).count();
        declared.extend(items.iter().flat_map(Item::shared_name));
    }
    text + "\n"
}

fn items(text: &str) -> Vec<Item<'_>> {
    let (mut items, mut start) = (Vec::new(), 0);
    while let Some((item, end)) = item(text, start) {
        items.push(item);
        start = end;
    }
    items
}

/// The one that starts at an offset, with its end.
fn item(text: &str, start: usize) -> Option<(Item<'_>, usize)> {
    let (mut item, mut at, mut after_first, mut parentheses) = (Item::default(), start, start, 0);
    loop {
        let token = TOKEN.find_at(text, at)?;
        let word = token.as_str();
        at = token.end();
        if item.first.is_empty() && !word.starts_with("//") {
            (item.text[0], item.first, after_first) = (&text[start..token.start()], word, at);
        }
        match word {
            ";" => break,
            ".func" | ".entry" => item.is_function = true,
            "(" => parentheses += 1,
            ")" => parentheses -= 1,
            "{" => {
                at = closing(text, at)?;
                if item.is_function || item.first == ".section" {
                    break;
                }
            }
            _ if item.is_heading() || item.first.starts_with(".file") => break,
            _ if parentheses == 0 && word.starts_with(starts_name) => {
                _ = item.name.get_or_insert(word)
            }
            _ => {}
        }
    }
    item.text[1] = &text[after_first..at];
    Some((item, at))
}

fn starts_name(first: char) -> bool {
    first.is_ascii_alphabetic() || matches!(first, '_' | '$')
}

/// The end of the braces that are open at an offset.
fn closing(text: &str, start: usize) -> Option<usize> {
    let mut depth = 1;
    let last = BRACE.find_iter(&text[start..]).find(|token| {
        depth += i32::from(token.as_str() == "{") - i32::from(token.as_str() == "}");
        depth == 0
    });
    Some(start + last?.end())
}

/// Gives a file new names for its `clashes`, and makes its line tables follow those of `sources`
/// earlier sources.
fn renumber(text: &str, clashes: &BTreeSet<&str>, file: usize, sources: usize) -> String {
    const LABEL: &str = "$L__info_string";
    static SOURCE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\.file|\.loc|inlined_at)[ \t]+([0-9]+)"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(&format!("{QUOTED}|[%.]?{NAME}")));
    let text = SOURCE.replace_all(text, |found: &Captures| {
        format!("{} {}", &found[1], found[2].parse::<usize>().unwrap_or(0) + sources)
    });
    let (mut renamed, mut copied) = (String::new(), 0);
    let clashes =
        |word: &Match| clashes.contains(word.as_str()) || word.as_str().starts_with(LABEL);
    for word in WORD.find_iter(&text).filter(clashes) {
        renamed += &format!("{}$file{file}", &text[copied..word.end()]);
        copied = word.end();
    }
    renamed + &text[copied..]
}

#[test]
fn files_share_their_variables_and_keep_their_own_functions() {
    let file = |rest: &str| {
        let own = ".weak .global .u32 lock;\n.extern .func (.param .b32 r) vprintf\n(\n)\n;\n\
                   .global .b8 $str[1] = {0};\n.weak .func (.param .b32 r) f(){ {mov $str;} // }\n}\n\
                   .file 1 \"$str {\"\n.section .debug_str {$L__info_string0: .b8 0}";
        format!("// nvcc\n.version 9.0\n.target sm_90\n{own}\n{rest}\n\0")
    };
    let user =
        ".extern .global .b64 g;\n.visible .entry k(){ .loc 1 2 3, inlined_at 1 4 5\ncall f; }";
    let joined = join(&[
        file(user),
        file(".visible .global .f64 g[1] = {1};"),
        file(&user.replace(" k", " m")),
    ]);
    let lines = Vec::from_iter(joined.lines().map(str::trim));
    assert_eq!(
        lines[..4],
        ["// nvcc", ".version 9.0", ".target sm_90", ".visible .global .f64 g[1] = {1};"]
    );
    for once in [
        ".version",
        " g",
        "lock",
        "vprintf",
        "call f;",
        "call f$file2;",
        "mov $str;",
        "mov $str$file1;",
        "string0$file1:",
    ] {
        assert_eq!(joined.matches(once).count(), 1, "{once} in {joined}");
    }
    assert!(lines.contains(&".func (.param .b32 r) f$file2(){ {mov $str$file2;} // }"));
    assert!(
        lines.contains(&".file 3 \"$str {\"") && joined.contains(".loc 3 2 3, inlined_at 3 4 5")
    );
}
