//! Macro replacement (C17 6.10.3), which records what each invocation became.

use std::cell::OnceCell;
use std::rc::Rc;

use rex_ir::{Code, Diagnostic, Renumbering, Sources, Span};

use super::lexer::{Kind, Token, closing, lex_at};
use super::macros::{Definition, Origin, Table, escape, stringify};

/// How many tokens the macros of one file may produce.
const MAX_TOKENS: usize = 20_000_000;
/// How deeply invocations may nest in each other's arguments.
const MAX_DEPTH: usize = 256;

/// An invocation in the user's text.
#[derive(Debug)]
pub struct Expansion {
    pub span: Span,
    /// The invocation as written.
    pub text: String,
    /// Every macro that took part.
    pub macros: Vec<Rc<Definition>>,
    /// It would not expand the same way in another file.
    pub pinned: bool,
    /// How often it advances `__COUNTER__`.
    pub counts: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Leaves what [`Table::is_deferred`] names.
    User,
    All,
}

enum Pending {
    Token(Token),
    /// The replacement of the innermost active macro ends here.
    End,
}

pub struct Expander<'a> {
    pub table: Table,
    pub expansions: Vec<Expansion>,
    sources: &'a Sources,
    active: Vec<Rc<str>>,
    pub renumbering: Renumbering,
    pub counter: usize,
    produced: usize,
    depth: usize,
}

type Expanded = Result<Vec<Token>, Diagnostic>;

impl<'a> Expander<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        let (table, expansions, active, renumbering) = Default::default();
        Self { table, expansions, sources, active, renumbering, counter: 0, produced: 0, depth: 0 }
    }

    /// The values of `__LINE__` and `__FILE__`.
    pub fn place(&self, span: Span) -> (u32, String) {
        let file = self.sources.get(span.file);
        let (line, name) = self.renumbering.at(span.file, &file, span.start as usize);
        (line, name.map_or_else(|| format!("\"{}\"", escape(&file.name)), str::to_owned))
    }

    pub fn expand(&mut self, tokens: Vec<Token>, reach: Reach) -> Expanded {
        let mut pending: Vec<Pending> = tokens.into_iter().rev().map(Pending::Token).collect();
        let mut output = Vec::new();
        while let Some(mut token) = self.next(&mut pending) {
            match self.invoked(&token, &pending, reach) {
                Some(definition) => self.replace(token, &definition, &mut pending, reach)?,
                None => {
                    self.replace_builtin(&mut token);
                    output.push(token);
                }
            }
        }
        Ok(output)
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::End => drop(self.active.pop()),
                Pending::Token(mut token) => {
                    token.painted |= self.active.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn invoked(&self, name: &Token, pending: &[Pending], reach: Reach) -> Option<Rc<Definition>> {
        let definition = self.table.get(&name.text).filter(|_| !name.painted)?;
        if reach == Reach::User && self.table.is_deferred(definition) {
            return None;
        }
        let opens = pending.iter().rev().find_map(|each| match each {
            Pending::Token(token) => Some(token.is("(")),
            Pending::End => None,
        });
        (definition.shape().parameters.is_none() || opens == Some(true)).then(|| definition.clone())
    }

    fn replace_builtin(&mut self, token: &mut Token) {
        let (kind, text) = match &*token.text {
            "__LINE__" => (Kind::Number, self.place(token.span).0.to_string()),
            "__FILE__" => (Kind::Quoted, self.place(token.span).1),
            "__FILE_NAME__" => {
                let path = self.place(token.span).1;
                (
                    Kind::Quoted,
                    path.rsplit_once('/').map_or(path.clone(), |it| format!("\"{}", it.1)),
                )
            }
            "__COUNTER__" => {
                self.counter += 1;
                token.expansion.into_iter().for_each(|id| self.expansions[id].counts += 1);
                (Kind::Number, (self.counter - 1).to_string())
            }
            _ => return,
        };
        (token.kind, token.text) = (kind, text.into());
        if let Some(id) = token.expansion {
            self.expansions[id].pinned = true;
        }
    }

    fn replace(
        &mut self,
        name: Token,
        definition: &Rc<Definition>,
        pending: &mut Vec<Pending>,
        reach: Reach,
    ) -> Result<(), Diagnostic> {
        let id = name.expansion.unwrap_or_else(|| {
            let text = name.text.to_string();
            let (span, macros) = (name.span, Vec::new());
            self.expansions.push(Expansion { span, text, macros, pinned: false, counts: 0 });
            self.expansions.len() - 1
        });
        let expansion = &mut self.expansions[id];
        expansion.pinned |= definition.origin != Origin::User;
        if !expansion.macros.iter().any(|each| Rc::ptr_eq(each, definition)) {
            expansion.macros.push(definition.clone());
        }
        let arguments = self.arguments(definition, id, pending);
        let span = self.expansions[id].span;
        if self.depth > MAX_DEPTH || self.produced > MAX_TOKENS {
            return Err(Diagnostic::error(Code::Limit, span, "this macro expands too far")
                .help("use fewer macros inside one another"));
        }

        self.depth += 1;
        let expanded = vec![OnceCell::new(); arguments.len()];
        let call = Call { definition, arguments, expanded, id, span, reach };
        let replacement = self.substitute(&call, &definition.shape().body);
        self.depth -= 1;
        let mut replacement = replacement?;
        self.produced += replacement.len() + 1;

        match replacement.first_mut() {
            Some(first) => first.leading = name.leading,
            None => pass_on(&name.leading, pending),
        }
        self.active.push(name.text);
        pending.push(Pending::End);
        pending.extend(replacement.into_iter().rev().map(Pending::Token));
        Ok(())
    }

    fn arguments(
        &mut self,
        definition: &Definition,
        id: usize,
        pending: &mut Vec<Pending>,
    ) -> Vec<Vec<Token>> {
        let shape = definition.shape();
        let Some(parameters) = &shape.parameters else { return Vec::new() };
        let (mut arguments, mut current) = (Vec::new(), Vec::new());
        let mut depth = 0;
        while let Some(mut token) = self.next(pending) {
            if token.expansion.replace(id).is_none() {
                let expansion = &mut self.expansions[id];
                expansion.span = expansion.span.to(token.span);
                expansion.text.extend([&*token.leading, &*token.text]);
            }
            let last = shape.variadic && arguments.len() + 1 >= parameters.len();
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            match (&*token.text, depth) {
                (_, 0) => break,
                ("(", 1) => {}
                (",", 1) if !last => arguments.push(std::mem::take(&mut current)),
                _ => current.push(token),
            }
        }
        arguments.push(current);
        arguments.resize(parameters.len(), Vec::new());
        arguments
    }

    fn substitute(&mut self, call: &Call, body: &[Token]) -> Expanded {
        let mut output: Vec<Token> = Vec::new();
        // Whether the operand before a `##` was empty, and so has nothing to paste to.
        let mut empty = true;
        let mut at = 0;
        while at < body.len() {
            let pasted = body[at].is("##") && at + 1 < body.len();
            at += usize::from(pasted);
            let start = at;
            let mut operand = self.operand(call, body, &mut at, pasted)?;
            if let Some(first) = operand.first_mut() {
                first.leading = body[start].leading.clone();
            }
            let was_empty = std::mem::replace(&mut empty, operand.is_empty());
            if pasted && !was_empty {
                empty = false;
                paste(call, &body[start], &mut output, &mut operand);
            }
            output.append(&mut operand);
        }
        Ok(output)
    }

    /// What the part of a replacement list at `at` stands for. Advances past it.
    fn operand(&mut self, call: &Call, body: &[Token], at: &mut usize, pasted: bool) -> Expanded {
        let token = &body[*at];
        *at += 1;
        let next = body.get(*at);
        if let Some(argument) = next.filter(|_| token.is("#")).and_then(|next| call.argument(next))
        {
            *at += 1;
            let text = stringify(&self.settle(argument)?);
            return Ok(vec![call.adopt(&Token::new(Kind::Quoted, &text, call.span))]);
        }
        if let Some(close) = token.is("__VA_OPT__").then(|| closing(body, *at)).flatten() {
            let inner = &body[*at + 1..close];
            *at = close + 1;
            let present = call.arguments.last().is_some_and(|rest| !rest.is_empty());
            return self.substitute(call, if present { inner } else { &[] });
        }
        let Some(index) = call.position(token) else { return Ok(vec![call.adopt(token)]) };
        if pasted || next.is_some_and(|next| next.is("##")) {
            return self.settle(&call.arguments[index]);
        }
        if let Some(known) = call.expanded[index].get() {
            return Ok(known.clone());
        }
        let mut expanded = self.expand(call.arguments[index].clone(), call.reach)?;
        for token in &mut expanded {
            token.overdue = !token.painted && self.is_deferred_constant(token);
        }
        Ok(call.expanded[index].get_or_init(|| expanded).clone())
    }

    fn is_deferred_constant(&self, token: &Token) -> bool {
        self.table.get(&token.text).is_some_and(|found| found.shape().parameters.is_none())
    }

    /// An operand of `#` or `##`, with the system macros that the host has expanded by now.
    fn settle(&mut self, argument: &[Token]) -> Expanded {
        let mut settled = Vec::new();
        for token in argument {
            match token.overdue {
                true => settled.append(&mut self.expand(vec![token.clone()], Reach::All)?),
                false => settled.push(token.clone()),
            }
        }
        Ok(settled)
    }
}

struct Call<'a> {
    definition: &'a Definition,
    arguments: Vec<Vec<Token>>,
    /// Each is expanded once, however often it is used.
    expanded: Vec<OnceCell<Vec<Token>>>,
    id: usize,
    span: Span,
    reach: Reach,
}

impl Call<'_> {
    fn position(&self, token: &Token) -> Option<usize> {
        self.definition.shape().parameters.as_ref()?.iter().position(|name| *name == token.text)
    }

    fn argument(&self, token: &Token) -> Option<&[Token]> {
        Some(&self.arguments[self.position(token)?])
    }

    fn adopt(&self, token: &Token) -> Token {
        Token { span: self.span, expansion: Some(self.id), ..token.clone() }
    }
}

/// Applies `##` between the end of `output` and `operand`, which `written` stands for.
fn paste(call: &Call, written: &Token, output: &mut Vec<Token>, operand: &mut Vec<Token>) {
    let Some(left) = output.pop() else { return };
    // GNU C's `, ## __VA_ARGS__` drops the comma when there are no arguments.
    if left.is(",") && call.definition.shape().variadic && call.argument(written).is_some() {
        output.extend((!operand.is_empty()).then_some(left));
    } else if operand.is_empty() {
        output.push(left);
    } else {
        let text = format!("{}{}", left.text, operand.remove(0).text);
        let tokens = lex_at(text.as_bytes(), call.span);
        let leading = &left.leading;
        output
            .extend(tokens.iter().map(|new| Token { leading: leading.clone(), ..call.adopt(new) }));
    }
}

/// Gives the white space and comments of an invocation that came to nothing to the next token.
fn pass_on(leading: &str, pending: &mut [Pending]) {
    for each in pending.iter_mut().rev() {
        if let Pending::Token(next) = each {
            if !leading.is_empty() {
                next.leading = format!("{leading}{}", next.leading.trim_start_matches(' ')).into();
            }
            return;
        }
    }
}
