//! Ends the program with an error.

use std::fmt::Display;
use std::io::Write;

use rex_cubin::simulation::FAULT_STATUS;

pub fn stop(message: impl Display) -> ! {
    let text = format!("rex simulator: error: {message}\n");
    // SAFETY: a null stream asks for all streams to be flushed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // Nothing is left to do about a closed standard error.
    let _ = std::io::stderr().write_all(text.as_bytes());
    // SAFETY: always safe. Exit handlers are skipped, as libomptarget's would wait for locks that
    // this thread holds.
    unsafe { libc::_exit(FAULT_STATUS) }
}
