//! Preprocessing tokens, each with the white space and comments before it.

use std::rc::Rc;

use rex_ir::{FileId, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Name,
    Number,
    /// A string or character literal.
    Quoted,
    Punctuation,
    /// A directive, by its index in [`super::Stream::pragmas`].
    Pragma(usize),
    /// A whole preprocessor line that only clang sees.
    Line,
    /// A `_Pragma` operator that is no directive of ours.
    Foreign,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub kind: Kind,
    pub text: Rc<str>,
    /// White space and comments, with `\n` for every kind of line break.
    pub leading: Rc<str>,
    /// Where the user wrote it, or the invocation of the macro whose definition holds it.
    pub span: Span,
    /// The outermost macro invocation that produced it.
    pub expansion: Option<usize>,
    pub starts_line: bool,
    /// It named a macro inside that macro's own expansion, so it is never replaced.
    pub painted: bool,
    /// It names a system macro that was passed over when a macro argument was expanded.
    pub overdue: bool,
    /// rex made it up, so it is no part of the user's text.
    pub synthetic: bool,
}

impl Token {
    pub fn new(kind: Kind, text: &str, span: Span) -> Self {
        Self {
            kind,
            text: text.into(),
            leading: " ".into(),
            span,
            expansion: None,
            starts_line: false,
            painted: false,
            overdue: false,
            synthetic: false,
        }
    }

    pub fn is(&self, text: &str) -> bool {
        &*self.text == text
    }

    /// Whether clang takes it as part of a declaration or statement.
    pub fn is_code(&self) -> bool {
        !matches!(self.kind, Kind::Line | Kind::Foreign | Kind::Pragma(_)) && !self.text.is_empty()
    }

    /// Whether the user wrote this token straight after `previous`.
    pub fn touches(&self, previous: &Token) -> bool {
        previous.span.end == self.span.start && previous.expansion == self.expansion
    }

    /// Whether this token, written straight after `text`, could merge with its end.
    pub fn sticks_to(&self, text: &str) -> bool {
        let (Some(last), Some(first)) = (text.bytes().last(), self.text.bytes().next()) else {
            return false;
        };
        let operator = |byte| b"+-*/%&|^<>=!:.#".contains(&byte);
        (is_word(last) && is_word(first)) || (operator(last) && operator(first))
    }
}

/// Tokens on one line, with a blank wherever the user had white space or two would merge.
pub fn join(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (index, token) in tokens.iter().enumerate() {
        let merges = || !token.touches(&tokens[index - 1]) && token.sticks_to(&text);
        if index > 0 && (!token.leading.is_empty() || merges()) {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// The index of the bracket that closes the one at `open`.
pub fn closing(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0usize;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match &*token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return (index > open).then_some(index);
        }
    }
    None
}

/// The place after a token, or after the whole bracket that it opens.
pub fn step_over(tokens: &[Token], at: usize) -> usize {
    closing(tokens, at).unwrap_or(at) + 1
}

const OPERATORS: &[&str] = &[
    "<<=", ">>=", "...", "->*", "<=>", "##", "::", "->", "++", "--", "<<", ">>", "<=", ">=", "==",
    "!=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", ".*",
];

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Splits a file into tokens. Nothing is an error here: inactive text need not be C.
pub fn lex(source: &[u8], file: FileId) -> Vec<Token> {
    let (text, origins) = splice(source);
    let mut tokens = Vec::new();
    let mut at = 0;
    loop {
        let (start, breaks) = skip_trivia(&text, at);
        if start >= text.len() {
            return tokens;
        }
        let (kind, length) = scan(&text[start..]);
        let end = start + length;
        let span = Span { file, start: origins[start], end: origins[end - 1] + 1 };
        tokens.push(Token {
            leading: decode(&text[at..start], |byte| char::from(byte).into()).into(),
            starts_line: breaks || tokens.is_empty(),
            ..Token::new(kind, &decode(&text[start..end], |byte| format!("\\{byte:o}")), span)
        });
        at = end;
    }
}

/// Tokens for text that has no place of its own.
pub fn lex_at(text: &[u8], span: Span) -> Vec<Token> {
    let mut tokens = lex(text, span.file);
    for token in &mut tokens {
        token.span = span;
    }
    tokens
}

/// Removes a byte-order mark, carriage returns and line continuations. Gives each byte's offset.
fn splice(source: &[u8]) -> (Vec<u8>, Vec<u32>) {
    let (mut text, mut origins) = (Vec::new(), Vec::new());
    let mut at = if source.starts_with(b"\xef\xbb\xbf") { 3 } else { 0 };
    while let Some(&byte) = source.get(at) {
        let rest = &source[at + 1..];
        if byte == b'\\' {
            let blanks = rest.iter().take_while(|byte| b" \t\r".contains(byte)).count();
            if rest.get(blanks) == Some(&b'\n') {
                at += blanks + 2;
                continue;
            }
        }
        if byte != b'\r' || rest.first() != Some(&b'\n') {
            text.push(byte);
            origins.push(at as u32);
        }
        at += 1;
    }
    (text, origins)
}

fn decode(bytes: &[u8], invalid: impl Fn(u8) -> String) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|&byte| invalid(byte)));
    }
    text
}

fn find(text: &[u8], needle: &[u8]) -> Option<usize> {
    text.windows(needle.len()).position(|window| window == needle)
}

/// Where the next token starts, and whether a line ends before it.
fn skip_trivia(text: &[u8], mut at: usize) -> (usize, bool) {
    let mut breaks = false;
    loop {
        match &text[at..] {
            [b'/', b'/', rest @ ..] => at += 2 + find(rest, b"\n").unwrap_or(rest.len()),
            [b'/', b'*', rest @ ..] => at += 2 + find(rest, b"*/").map_or(rest.len(), |at| at + 2),
            [byte, ..] if byte.is_ascii_whitespace() || *byte == 0x0b => {
                breaks |= *byte == b'\n';
                at += 1;
            }
            _ => return (at, breaks),
        }
    }
}

fn scan(text: &[u8]) -> (Kind, usize) {
    if matches!(text, [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..]) {
        return (Kind::Number, number(text));
    }
    let word = text.iter().take_while(|&&byte| is_word(byte)).count();
    let literal = match &text[..word] {
        b"" | b"L" | b"u" | b"U" | b"u8" => quoted(&text[word..]),
        b"R" | b"LR" | b"uR" | b"UR" | b"u8R" => raw_string(&text[word..]),
        _ => None,
    };
    match literal {
        Some(length) => (Kind::Quoted, word + length),
        None if word > 0 => (Kind::Name, word),
        None => {
            let operator = OPERATORS.iter().find(|each| text.starts_with(each.as_bytes()));
            (Kind::Punctuation, operator.map_or(1, |each| each.len()))
        }
    }
}

fn number(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        match text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [b'\'', next, ..] if is_word(next) => at += 1,
            [byte, ..] if is_word(byte) || byte == b'.' => at += 1,
            _ => return at,
        }
    }
}

fn quoted(text: &[u8]) -> Option<usize> {
    let quote = *text.first().filter(|byte| matches!(byte, b'"' | b'\''))?;
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == quote => return Some(at + 1),
            _ => at += 1,
        }
    }
}

fn raw_string(text: &[u8]) -> Option<usize> {
    let rest = text.strip_prefix(b"\"")?;
    let open = rest.iter().take(17).position(|&byte| byte == b'(')?;
    let end = [b")", &rest[..open], b"\""].concat();
    Some(1 + find(rest, &end)? + end.len())
}
