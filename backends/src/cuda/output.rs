//! `print` and `stop`.

use rex_ir::{Expr, ExprKind, Span, Type};

use super::Printer;
use super::literal::escaped;
use crate::writer::call;

/// CUDA's `printf` takes 32 values, and an item adds at most two.
const VALUES_PER_CALL: usize = 30;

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
    /// List-directed output, whose widths the standard leaves to the processor.
    pub(super) fn print(&mut self, items: &[Expr]) {
        let mut message = Message::default();
        let mut after_text = false;
        for item in items {
            let is_text = matches!(item.ty.element(), Type::Character { .. });
            if item.ty.rank() > 0 || message.values.len() >= VALUES_PER_CALL {
                self.send(std::mem::take(&mut message));
            }
            if item.ty.rank() > 0 {
                self.print_array(item, is_text && !after_text);
            } else {
                if !(is_text && after_text) {
                    message.format.push(' ');
                }
                self.add_item(&mut message, item);
            }
            after_text = is_text;
        }
        message.format += "\\n";
        self.send(message);
    }

    fn print_array(&mut self, array: &Expr, blank_first: bool) {
        let (view, at) = (self.object(array), self.names.unused("element".into()));
        let mut message = Message::default();
        if blank_first {
            self.line("printf(\" \");");
        } else if !matches!(array.ty.element(), Type::Character { .. }) {
            message.format.push(' ');
        }
        add_value(&mut message, array.ty.element(), format!("{view}.flat({at})"));
        self.open(format!("for (long {at} = 0; {at} < {view}.size(); {at}++)"));
        self.send(message);
        self.close();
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
        match (&item.kind, &item.ty) {
            (ExprKind::Character(bytes), _) => message.text(bytes),
            (_, Type::Complex { .. } | Type::Logical { .. }) => {
                add_value(message, &item.ty, self.object(item));
            }
            _ => add_value(message, &item.ty, self.expr(item)),
        }
    }

    fn send(&mut self, Message { format, values }: Message) {
        if !format.is_empty() {
            self.line(call("printf", [format!("\"{format}\"")].into_iter().chain(values)) + ";");
        }
    }
}

fn add_value(message: &mut Message, ty: &Type, value: String) {
    let (format, values) = match ty {
        Type::Integer { bytes: 1, .. } => ("%4d", vec![value]),
        Type::Integer { bytes: 2, .. } => ("%6d", vec![value]),
        Type::Integer { bytes: 4, .. } => ("%11d", vec![value]),
        Type::Real { bytes: 4 } => ("%16.8E", vec![value]),
        Type::Real { .. } => ("%25.16E", vec![value]),
        Type::Complex { bytes } => {
            let format = if *bytes == 4 { "(%.8E,%.8E)" } else { "(%.16E,%.16E)" };
            (format, vec![format!("{value}.re"), format!("{value}.im")])
        }
        Type::Logical { .. } => ("%c", vec![format!("{value} ? 'T' : 'F'")]),
        Type::Character { .. } => ("%s", vec![format!("rex::Terminated({value}).text()")]),
        _ => ("%20ld", vec![value]),
    };
    message.format += format;
    message.values.extend(values);
}
