//! `print`, `write` and `stop`.

use rex_ir::{Expr, ExprKind, Intrinsic, Output, Span, Type};

use crate::cuda::Printer;
use crate::cuda::code::literal::escaped;
use crate::writer::call;

/// What CUDA's `printf` takes.
const VALUES_PER_CALL: usize = 32;

/// One call of `printf`. Other threads' output cannot come inside it.
#[derive(Default)]
struct Message {
    format: String,
    values: Vec<String>,
}

impl Message {
    fn text(&mut self, bytes: &[u8]) {
        self.format += &escaped(bytes).replace('%', "%%");
    }
}

impl Printer<'_> {
    pub fn print(&mut self, output: &Output, span: Span) {
        let Output { format, advances, is_last, items } = output;
        if format.is_none() && items.len() <= VALUES_PER_CALL && items.iter().all(suits_printf) {
            return self.print_list(items);
        }
        let statement = match format {
            Some(template) if *is_last => self.message("rex::say", template, items),
            None => self.formatted("rex::print", None, items, span),
            Some(_) if *advances => self.formatted("rex::write", format.as_ref(), items, span),
            Some(_) => self.formatted("rex::write<false>", format.as_ref(), items, span),
        };
        self.line(statement + ";");
    }

    /// The text of an internal `write`.
    pub fn written(&self, intrinsic: Intrinsic, arguments: &[Option<Expr>]) -> String {
        let format = arguments.first().and_then(Option::as_ref);
        let items = arguments.iter().skip(1).flatten();
        match (intrinsic, format) {
            (Intrinsic::Message, Some(template)) => self.message("rex::Message", template, items),
            (_, Some(it)) => self.formatted("rex::Formatted", format, items, it.span),
            (_, None) => self.formatted("rex::Listed", None, items, Span::default()),
        }
    }

    fn message<'e>(
        &self,
        function: &str,
        template: &Expr,
        items: impl IntoIterator<Item = &'e Expr>,
    ) -> String {
        let items = items.into_iter().map(|item| self.item(item));
        call(function, [self.expr(template)].into_iter().chain(items))
    }

    fn formatted<'e>(
        &self,
        function: &str,
        format: Option<&Expr>,
        items: impl IntoIterator<Item = &'e Expr>,
        span: Span,
    ) -> String {
        self.mentioned.borrow_mut().formats = true;
        let place = || format!("\"{}\"", escaped(self.place(span).as_bytes()));
        let leading = format.into_iter().flat_map(|format| [place(), self.expr(format)]);
        call(function, leading.chain(items.into_iter().map(|item| self.item(item))))
    }

    /// An item of output, in a C++ type that tells its own.
    fn item(&self, item: &Expr) -> String {
        match (&item.ty, item.ty.element()) {
            (Type::Array(_), Type::Logical { .. }) => call("rex::logicals", [self.expr(item)]),
            (Type::Logical { .. }, _) => call("bool", [self.expr(item)]),
            (Type::Character { .. }, _) => call("rex::Chars", [self.expr(item)]),
            (Type::Integer { bytes: ..4 | 8, .. }, _) => self.cast(&item.ty, &self.expr(item)).text,
            _ => self.expr(item),
        }
    }

    /// List-directed output that needs no more than `printf`, which costs a kernel far less.
    fn print_list(&mut self, items: &[Expr]) {
        let mut message = Message::default();
        let mut after_text = false;
        for item in items {
            let is_text = matches!(item.ty, Type::Character { .. });
            if !(is_text && after_text) {
                message.format.push(' ');
            }
            self.add_item(&mut message, item);
            after_text = is_text;
        }
        message.format += "\\n";
        self.send(message);
    }

    pub fn stop(&mut self, code: Option<&Expr>, error: bool, span: Span) {
        let mut message = Message::default();
        message.text(self.place(span).as_bytes());
        message.format += if error { ": ERROR STOP" } else { ": STOP" };
        if let Some(code) = code {
            message.format.push(' ');
            match code.ty {
                Type::Character { .. } => self.add_item(&mut message, code),
                _ => {
                    message.format += "%d";
                    message.values.push(self.convert(code, &Type::INT).text);
                }
            }
        }
        message.format += "\\n";
        self.send(message);
        self.line("__trap();");
    }

    /// The format with which a kernel says why it stops, given a literal.
    pub fn last_words(&self, complaint: &Expr) -> String {
        let mut message = Message::default();
        message.text(format!("{}: ", self.place(complaint.span)).as_bytes());
        self.add_item(&mut message, complaint);
        format!("\"{}\\n\"", message.format)
    }

    fn add_item(&self, message: &mut Message, item: &Expr) {
        let (format, value) = match (&item.kind, &item.ty) {
            (ExprKind::Character(bytes), _) => return message.text(bytes),
            (_, Type::Character { .. }) => {
                ("%s", format!("rex::Terminated({}).text()", self.expr(item)))
            }
            (_, Type::Logical { .. }) => ("%c", format!("{} ? 'T' : 'F'", self.object(item))),
            (_, Type::Integer { bytes: 1, .. }) => ("%4d", self.expr(item)),
            (_, Type::Integer { bytes: 2, .. }) => ("%6d", self.expr(item)),
            (_, Type::Integer { bytes: 4, .. }) => ("%11d", self.expr(item)),
            _ => ("%20ld", self.expr(item)),
        };
        message.format += format;
        message.values.push(value);
    }

    fn send(&mut self, Message { format, values }: Message) {
        self.line(call("printf", [format!("\"{format}\"")].into_iter().chain(values)) + ";");
    }
}

fn suits_printf(item: &Expr) -> bool {
    matches!(item.ty, Type::Integer { .. } | Type::Logical { .. })
        || matches!(&item.kind, ExprKind::Character(bytes) if !bytes.contains(&0))
}
