//! `print` and `stop`.

use rex_ir::{Expr, ExprKind, Output, Span, Type};

use super::Printer;
use super::literal::escaped;
use crate::writer::call;

/// What CUDA's `printf` takes.
const VALUES_PER_CALL: usize = 32;
const OUTPUT: &str = "rex_output";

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
    pub(super) fn print(&mut self, output: &Output, span: Span) {
        let Output { format, advances, items } = output;
        if format.is_none() && items.len() <= VALUES_PER_CALL && items.iter().all(suits_printf) {
            return self.print_list(items);
        }
        self.mentioned.get_mut().formats = true;
        self.open("");
        self.line(match format {
            None => format!("rex::ListOutput {OUTPUT};"),
            Some(format) => {
                let place = format!("\"{}\"", escaped(self.place(span).as_bytes()));
                let stays = (!advances).then(|| "false".to_owned());
                let arguments = [self.expr(format), place].into_iter().chain(stays);
                call(&format!("rex::FormattedOutput {OUTPUT}"), arguments) + ";"
            }
        });
        for item in items {
            let ([one, all], bytes) = match *item.ty.element() {
                Type::Integer { bytes, .. } => (["integer", "integers"], Some(bytes)),
                Type::Real { bytes } => (["real", "reals"], Some(bytes)),
                Type::Complex { bytes } => (["complex", "complexes"], Some(bytes)),
                Type::Logical { .. } => (["logical", "logicals"], None),
                _ => (["text", "texts"], None),
            };
            let (method, bytes) = if item.ty.rank() == 0 { (one, bytes) } else { (all, None) };
            let arguments = [self.expr(item)].into_iter().chain(bytes.map(|it| it.to_string()));
            self.line(call(&format!("{OUTPUT}.{method}"), arguments) + ";");
        }
        self.line(format!("{OUTPUT}.end();"));
        self.close();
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

    pub(super) fn stop(&mut self, code: Option<&Expr>, error: bool, span: Span) {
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
