//! Messages to the program's user.

use std::fmt::Display;
use std::io::Write;

pub fn warn(message: impl Display) {
    // One write, so that the lines of several threads or ranks do not mix. There is nowhere to
    // report a failure to.
    let _ = std::io::stderr().write_all(format!("rex: {message}\n").as_bytes());
}

/// Ends the program with status 1.
pub fn stop(message: impl Display) -> ! {
    warn(format_args!("error: {message}"));
    if crate::task::is_running() {
        // SAFETY: neither call has a precondition. libomp's exit handler would wait for this
        // very thread.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(1)
        }
    }
    std::process::exit(1)
}
