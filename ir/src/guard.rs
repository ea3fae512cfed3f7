//! Turns a panic into a diagnostic of the file that caused it, so that the others go on.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::{Code, Diagnostic, FileId, Span};

thread_local! {
    /// `Some` while a guard is active on this thread. The hook leaves the panic's message here.
    static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Covers this thread alone. Work that starts a thread needs a guard there too.
pub fn guard<T>(file: FileId, work: impl FnOnce() -> T) -> Result<T, Diagnostic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            CAUGHT.with_borrow_mut(|caught| match caught {
                Some(message) => *message = panic.to_string().replace('\n', " "),
                None => usual(panic),
            });
        }));
    });

    let outer = CAUGHT.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let message = CAUGHT.replace(outer).unwrap_or_default();
    result.map_err(|_| {
        Diagnostic::error(Code::Internal, Span::new(file, 0..0), format!("rex {message}"))
            .help("this is a fault in rex; please report it, with this file if you can")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_in_its_file() {
        let error = guard(FileId(3), || panic!("out of {}", "luck")).unwrap_err();
        assert_eq!((error.code, error.span.file), (Code::Internal, FileId(3)));
        assert!(error.message.contains("out of luck") && error.message.contains("guard.rs"));
        assert_eq!(guard(FileId(3), || 7), Ok(7));
    }
}
