//! Messages to the program's user.

use std::cell::Cell;
use std::fmt::Display;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

static STOPPING: AtomicBool = AtomicBool::new(false);

thread_local! {
    static EXITING: Cell<bool> = const { Cell::new(false) };
}

pub fn warn(message: impl Display) {
    // One write, so that the lines of several threads or ranks do not mix. There is nowhere to
    // report a failure to.
    let _ = std::io::stderr().write_all(format!("rex: {message}\n").as_bytes());
}

/// Ends the program with status 1.
pub fn stop(message: impl Display) -> ! {
    warn(format_args!("error: {message}"));
    // On a helper thread, libomp's exit handler would wait for this very thread.
    if STOPPING.swap(true, Ordering::Relaxed)
        || EXITING.get()
        || crate::construct::task::is_running()
    {
        exit_at_once();
    }
    std::process::exit(1)
}

/// Ends a program that is already stopping. Its destructors may have constructs, and `stop` may
/// have been called with a lock held.
pub fn exit_if_stopping() {
    if STOPPING.load(Ordering::Relaxed) {
        exit_at_once();
    }
}

/// Does something in an exit handler, where [`stop`] must not exit again. After that function, it does
/// nothing.
pub fn while_exiting(action: impl FnOnce()) {
    if !STOPPING.load(Ordering::Relaxed) {
        EXITING.set(true);
        action();
    }
}

fn exit_at_once() -> ! {
    // SAFETY: neither call has a precondition.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(1)
    }
}
