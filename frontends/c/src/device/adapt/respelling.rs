//! Single words that CUDA spells otherwise, or lacks.

use rex_ir::{Symbol, Type};

use crate::ast::{DeclId, DeclKind, NodeId, NodeKind, Shape};
use crate::device::adapt::draft::Draft;
use crate::device::{Builder, Outcome};
use crate::library;
use crate::preprocess::lexer::Kind;

impl Builder<'_> {
    /// A name of the user's, as the device file spells it.
    pub fn device_word(&self, name: &str) -> String {
        match library::from_c(name) {
            _ if self.is_own_word(name) => format!("{name}_"),
            Some(word) if !self.cxx => word,
            _ => name.into(),
        }
    }

    /// Whether the file declares a name that only its own dialect leaves free.
    fn is_own_word(&self, name: &str) -> bool {
        let is_free = matches!(name, "asm" | "inline" | "restrict" | "typeof");
        !self.cxx
            && (is_free || library::is_macro_in_c(name))
            && self.namesakes.of(name).next().is_some()
    }

    /// C keeps tags apart from the names of types, and C++ does not.
    pub fn device_tag(&self, name: &str) -> String {
        let ast = self.ast;
        let is_other_type = |it: DeclId| {
            let is_same = matches!(ast[ast[it].ty].shape, Shape::Record(tag) | Shape::Enum(tag) if ast[tag].name == name);
            ast[it].kind == DeclKind::Typedef && !is_same
        };
        match !self.cxx && self.namesakes.of(name).any(is_other_type) {
            true => format!("{name}_tag"),
            false => self.device_word(name),
        }
    }

    /// Respells a word of C that C++ reads otherwise.
    fn respell_name(&self, at: usize, draft: &mut Draft) -> Outcome<()> {
        let word = &*self.text.tokens[at].text;
        let is_tag =
            ["struct", "union", "enum"].iter().any(|it| self.text.is(at.wrapping_sub(1), it));
        let new = if is_tag { self.device_tag(word) } else { self.device_word(word) };
        if new == word {
            return Ok(());
        }
        if let Some(other) = self.namesakes.of(&new).next().filter(|_| !new.is_empty()) {
            let message = format!("`{word}` must be `{new}` in CUDA, and that name is taken");
            let error = self.unsupported(at, message).label(self.decl_span(other), "by this");
            return Err(error.help("rename one of them"));
        }
        draft.edits.replace(at..at + 1, new);
        Ok(())
    }

    pub fn respell_words(&mut self, draft: &mut Draft) -> Outcome<()> {
        for at in draft.tokens.clone() {
            let token = &self.text.tokens[at];
            let word = &*token.text;
            if word == "::" && self.is_users_global_scope(at) {
                draft.edits.insert(at, "rex_program");
            }
            if token.kind == Kind::Quoted && word.contains('\n') {
                draft.edits.replace(at..at + 1, on_one_line(word));
            }
            if token.kind != Kind::Name {
                continue;
            }
            let is_own = self.scope.tokens.contains(&at) && !token.synthetic;
            if is_own
                && self.scope.host_types.iter().any(|it| it == word)
                && !draft.edits.removes(at)
            {
                let message =
                    format!("a region cannot name `{word}` here, as the device lacks that type");
                return Err(self
                    .unsupported(at, message)
                    .help("ask about it before the region, in a `constexpr` variable"));
            }
            if self.is_system_macro(at)
                && !library::provides_macro(word)
                && !draft.edits.removes(at)
            {
                return Err(self
                    .unsupported(at, format!("device code cannot use `{word}`"))
                    .help("copy its value to a variable before the region"));
            }
            if matches!(word, "_Complex" | "__complex__")
                || ((word == "I" || word.starts_with("CMPLX")) && self.is_system_macro(at))
            {
                self.need_complex(token.span);
            }
            match word {
                "_Complex" | "__complex__" => self.respell_complex(at, draft),
                "I" if self.is_system_macro(at) => {
                    let unit = crate::device::queries::spelling::complex_name("float") + "(0, 1)";
                    draft.edits.replace(at..at + 1, unit);
                }
                "__func__" | "__FUNCTION__" | "__PRETTY_FUNCTION__" => {
                    self.name_function(at, draft)?
                }
                // These would describe the CUDA file, and in a default argument the place of each call.
                "__builtin_LINE"
                | "__builtin_COLUMN"
                | "__builtin_FILE"
                | "__builtin_FILE_NAME"
                | "__builtin_FUNCTION"
                | "__builtin_source_location" => {
                    return Err(self
                        .unsupported(at, format!("device code cannot use `{word}`"))
                        .help("use `__LINE__`, `__FILE__` or `__func__`"));
                }
                "isinf" if self.gives_sign(word) => {
                    draft.edits.replace(at..at + 1, "rex::sign_of_infinity")
                }
                "register" => draft.edits.replace(at..at + 1, ""),
                "typeof" if !self.is_own_word(word) => {
                    draft.edits.replace(at..at + 1, "__typeof__")
                }
                "declval" if self.cxx => self.qualify_with_std(at, word, draft),
                _ if self.cxx => {}
                _ => self.respell_name(at, draft)?,
            }
        }
        Ok(())
    }

    /// Whether the host's `isinf` is -1 for a negative infinity, as glibc's is in C.
    fn gives_sign(&self, name: &str) -> bool {
        let body = self.macros.get(name).into_iter().flat_map(|it| &it.shape().body);
        !self.cxx && body.into_iter().any(|it| it.is("__builtin_isinf_sign"))
    }

    /// A kernel has another name than the function that its text comes from.
    fn name_function(&self, at: usize, draft: &mut Draft) -> Outcome<()> {
        let ast = self.ast;
        if self.cxx && self.text.is(at, "__PRETTY_FUNCTION__") {
            let error = self.unsupported(at, "device code cannot use `__PRETTY_FUNCTION__`");
            return Err(error.help("use `__func__`"));
        }
        let is_function = |&it: &NodeId| {
            ast[it].kind == NodeKind::Lambda || ast.declares(it).is_some_and(DeclKind::is_function)
        };
        let function = ast.path_to(at).into_iter().rfind(is_function);
        let name = function.and_then(|it| ast[it].decl).map_or("operator()", |it| &ast[it].name);
        draft.edits.replace(at..at + 1, format!("{name:?}"));
        Ok(())
    }

    /// The backend includes complex arithmetic when a symbol has such a type.
    fn need_complex(&mut self, span: rex_ir::Span) {
        if !self.unit.symbols.iter().any(|symbol| matches!(symbol.ty, Type::Complex { .. })) {
            self.unit.add_symbol(Symbol::local("I", Type::Complex { bytes: 4 }, span));
        }
    }

    /// Whether the `::` at `at` starts the name of something of the user's, which the device
    /// file has in a namespace.
    fn is_users_global_scope(&self, at: usize) -> bool {
        let before = at.checked_sub(1).map(|at| &self.text.tokens[at]);
        let continues =
            before.is_some_and(|it| it.is(">") || (it.kind == Kind::Name && !it.is("return")));
        let named = |decl: &crate::ast::Decl| decl.at.is_some() && self.text.is(at + 1, &decl.name);
        !continues
            && self
                .ast
                .decls
                .iter()
                .any(|decl| decl.parent.is_none() && !decl.kind.is_variable() && named(decl))
    }
}

/// A raw string with escapes for its line breaks, which indenting would change.
fn on_one_line(literal: &str) -> String {
    let parts =
        literal.split_once("R\"").and_then(|(prefix, rest)| Some((prefix, rest.split_once('(')?)));
    let Some((prefix, (delimiter, _))) = parts else { return literal.into() };
    literal
        .replace("\r\n", "\n")
        .replace('\n', &format!("){delimiter}\" {prefix}\"\\n\" {prefix}R\"{delimiter}("))
}
