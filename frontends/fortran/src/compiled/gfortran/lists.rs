//! The nested lists that gfortran's module files are made of.

/// Deeper than any constant or declaration goes.
const MAX_DEPTH: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Node<'a> {
    /// A keyword or a number.
    Word(&'a str),
    /// What stands between quotes, with its escapes.
    Text(&'a str),
    List(Vec<Node<'a>>),
}

impl<'a> Node<'a> {
    pub fn word(&self) -> Option<&'a str> {
        if let Node::Word(word) = self { Some(word) } else { None }
    }

    pub fn text(&self) -> Option<&'a str> {
        if let Node::Text(text) = self { Some(text) } else { None }
    }

    /// Anything but a list has none.
    pub fn items(&self) -> &[Node<'a>] {
        if let Node::List(items) = self { items } else { &[] }
    }

    pub fn has(&self, word: &str) -> bool {
        self.items().contains(&Node::Word(word))
    }

    /// The characters of a text, unless one needs more than a byte.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        let (mut bytes, mut rest) = (Vec::new(), self.text()?);
        while let Some(&first) = rest.as_bytes().first() {
            let (byte, length) = match rest.strip_prefix("\\U") {
                Some(digits) => (u8::from_str_radix(digits.get(..8)?, 16).ok()?, 10),
                None => (first, if matches!(first, b'\\' | b'\'') { 2 } else { 1 }),
            };
            bytes.push(byte);
            rest = rest.get(length..)?;
        }
        Some(bytes)
    }
}

pub fn parse(mut rest: &str) -> Option<Vec<Node<'_>>> {
    let (mut outer, mut items) = (Vec::new(), Vec::new());
    loop {
        rest = rest.trim_ascii_start();
        let length = match rest.as_bytes().first() {
            None => return outer.is_empty().then_some(items),
            Some(b'(') if outer.len() == MAX_DEPTH => return None,
            Some(b'(') => {
                outer.push(std::mem::take(&mut items));
                1
            }
            Some(b')') => {
                let list = std::mem::replace(&mut items, outer.pop()?);
                items.push(Node::List(list));
                1
            }
            Some(b'\'') => {
                // A quote in the text is doubled.
                let mut end = 0;
                while rest[end..].starts_with('\'') {
                    end += rest[end + 1..].find('\'')? + 2;
                }
                items.push(Node::Text(&rest[1..end - 1]));
                end
            }
            Some(_) => {
                let ends = |it: char| it.is_ascii_whitespace() || matches!(it, '(' | ')');
                let end = rest.find(ends).unwrap_or(rest.len());
                items.push(Node::Word(&rest[..end]));
                end
            }
        };
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_keep_their_quotes_and_parentheses() {
        let nodes = parse("(1 ('' 'a'')\\\\\\U0000000a')\n)").unwrap();
        let texts = Vec::from_iter(nodes[0].items()[1].items().iter().map(Node::bytes));
        assert_eq!(texts, [Some(vec![]), Some(b"a')\\\n".to_vec())]);
        for broken in ["(", ")", "'a", &"(".repeat(9999)] {
            assert_eq!(parse(broken), None);
        }
    }
}
