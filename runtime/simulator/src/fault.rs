//! Ends the program with an error.

use std::fmt::Display;
use std::io::Write;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rex_cubin::simulation::FAULT_STATUS;

use crate::host::Origin;

fn note() -> MutexGuard<'static, Option<(&'static str, Origin)>> {
    static NOTE: Mutex<Option<(&str, Origin)>> = Mutex::new(None);
    NOTE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// While it lives, an error ends with the place of the host's call that the driver is working for.
pub struct Note(());

impl Note {
    pub fn new(words: &'static str, origin: Origin) -> Self {
        *note() = Some((words, origin));
        Self(())
    }
}

impl Drop for Note {
    fn drop(&mut self) {
        *note() = None;
    }
}

pub fn warn(message: impl Display) {
    // Nothing is left to do about a closed standard error.
    let _ = std::io::stderr().write_all(format!("rex simulator: warning: {message}\n").as_bytes());
}

pub fn stop(message: impl Display) -> ! {
    let note = note().as_ref().map(|(words, origin)| format!("  {words} {origin}\n"));
    let text = format!("rex simulator: error: {message}\n{}", note.unwrap_or_default());
    // SAFETY: a null stream asks for all streams to be flushed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // Nothing is left to do about a closed standard error.
    let _ = std::io::stderr().write_all(text.as_bytes());
    // SAFETY: always safe. Exit handlers are skipped, as libomptarget's would wait for locks that
    // this thread holds.
    unsafe { libc::_exit(FAULT_STATUS) }
}
