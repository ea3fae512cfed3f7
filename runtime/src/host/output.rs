//! Keeps a kernel's output after what a Fortran program has written, and still has in its buffer.

use std::io::IsTerminal;
use std::sync::LazyLock;
use std::sync::mpsc::{self, Sender, SyncSender};
use std::time::Duration;

type Flush = unsafe extern "C" fn();
/// The sender is dropped once the procedure has run.
type Request = (Flush, Sender<()>);

/// A launch may come from a function in an output list, while the program has its unit locked. So
/// another thread flushes the unit, and the launch waits for it no longer than this.
const PATIENCE: Duration = Duration::from_millis(10);

/// `None` where output is not buffered.
static FLUSHER: LazyLock<Option<SyncSender<Request>>> = LazyLock::new(|| {
    if std::io::stdout().is_terminal() {
        return None;
    }
    let (sender, requests) = mpsc::sync_channel::<Request>(1);
    let serve = move || {
        for (flush, done) in requests {
            // SAFETY: it is a procedure of `rex_kmp.f90`, with no arguments.
            unsafe { flush() };
            drop(done);
        }
    };
    std::thread::Builder::new().spawn(serve).ok().map(|_| sender)
});

pub fn rex_f_flush_with(flush: Flush) {
    let (done, ended) = mpsc::channel();
    // A full queue means that the unit is still locked.
    if FLUSHER.as_ref().is_some_and(|flusher| flusher.try_send((flush, done)).is_ok()) {
        let _ = ended.recv_timeout(PATIENCE);
    }
}
