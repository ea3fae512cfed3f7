//! What the runtime tells the simulator, which sees only the driver's calls otherwise.
//!
//! Each call speaks of the calling thread, and what it points to need not outlive it. The names
//! have a version, since a program may meet the simulator of another rex.

use std::ffi::{CStr, c_int};

/// The thread starts to run a construct.
pub const BEGIN: &CStr = c"rex_sim_begin_1";
pub type Begin = unsafe extern "C" fn(&Construct);
/// That construct has these items too.
pub const LIST: &CStr = c"rex_sim_list_1";
pub type List = unsafe extern "C" fn(*const Item, usize);
/// What the thread allocates and copies from now on has this role, if that is not [`Role::Data`].
pub const SERVE: &CStr = c"rex_sim_serve_1";
pub type Serve = unsafe extern "C" fn(Role);
pub const END: &CStr = c"rex_sim_end_1";
pub type End = unsafe extern "C" fn();
/// The host's side of the thread's next copy is a staged copy of the rows that start at so many
/// addresses.
pub const STAND_FOR: &CStr = c"rex_sim_stand_for_1";
pub type StandFor = unsafe extern "C" fn(*const usize, usize);
/// An allocation goes into a pool, after the work in so many streams. From then on any access to it is
/// an error. The result takes its place in [`REUSE`] and `cuMemFree`, and keeps its memory charged.
pub const SHELVE: &CStr = c"rex_sim_shelve_2";
pub type Shelve = unsafe extern "C" fn(usize, *const usize, usize) -> usize;
/// It comes out of the pool for this many bytes, as new memory, at the address that is returned.
pub const REUSE: &CStr = c"rex_sim_reuse_1";
pub type Reuse = unsafe extern "C" fn(usize, usize) -> usize;
/// A new allocation becomes so many pieces, each with its start and its size. The first starts where it
/// does. Each is an allocation to kernels and to [`SHELVE`], whose result counts for the last alone.
/// The rows of one copy may lie in several.
pub const SPLIT: &CStr = c"rex_sim_split_1";
pub type Split = unsafe extern "C" fn(*const [usize; 2], usize);
/// The construct puts off its copy back of this many bytes at this address of the host's.
pub const OWE: &CStr = c"rex_sim_owe_1";
pub type Owe = unsafe extern "C" fn(usize, usize);
/// The thread's calls are those of the last construct that owed this address, until it is 0.
pub const REPAY: &CStr = c"rex_sim_repay_1";
pub type Repay = unsafe extern "C" fn(usize);
/// This stream is the OpenACC queue of this number.
pub const NAME_STREAM: &CStr = c"rex_sim_name_stream_1";
pub type NameStream = unsafe extern "C" fn(usize, i64);
/// So many runs of the program's memory, each with its start and its size, get their values at a later
/// wait. Until then any access to them is an error. The result is not 0.
pub const PROMISE: &CStr = c"rex_sim_promise_1";
pub type Promise = unsafe extern "C" fn(*const [usize; 2], usize) -> u64;
/// So many promises end. The runtime may write any of the program's memory until [`RESUME`].
pub const KEEP: &CStr = c"rex_sim_keep_1";
pub type Keep = unsafe extern "C" fn(*const u64, usize);
pub const RESUME: &CStr = c"rex_sim_resume_1";
pub type Resume = unsafe extern "C" fn();
/// The program is ending, and no promise will be kept.
pub const FORGET: &CStr = c"rex_sim_forget_1";
pub type Forget = unsafe extern "C" fn();
/// The runtime will copy back so many runs of device memory after all that the queues have, although
/// the program has not waited for them.
pub const EXCUSE: &CStr = c"rex_sim_excuse_1";
pub type Excuse = unsafe extern "C" fn(*const [usize; 2], usize);
/// Whether the page of this address is closed for the sake of a copy.
pub const IS_GUARDED: &CStr = c"rex_sim_is_guarded_1";
pub type IsGuarded = unsafe extern "C" fn(usize) -> bool;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Text {
    pub start: *const u8,
    pub length: usize,
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len() }
    }
}

#[repr(C)]
pub struct Construct {
    pub kind: Kind,
    /// 0 if it has none.
    pub line: u32,
    pub file: Text,
    /// Gives the device address of a host address on a device, or 0. The simulator calls it from
    /// `cuLaunchKernel` and from [`END`], without its lock.
    pub locate: unsafe extern "C" fn(usize, c_int) -> usize,
    pub device: c_int,
}

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Kind {
    Launch,
    EnterData,
    ExitData,
    DataBegin,
    DataEnd,
    Update,
    /// `omp_target_memcpy` or one of its kin.
    Routine,
}

/// A list item, or one run of an item that has gaps.
#[repr(C)]
pub struct Item {
    pub name: Text,
    pub role: Role,
    /// As in [`crate::flag`].
    pub flags: u32,
    /// On the host.
    pub start: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Role {
    Data,
    Pointer,
    PrivateCopy,
    Scratch,
    Runtime,
}

/// An item's name without the subscripts that it ends in.
pub fn variable(name: &str) -> &str {
    let (mut depth, mut end) = (0, name.len());
    for (at, letter) in name.char_indices().rev() {
        match letter {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => {
                depth -= 1;
                // Parentheses that open the name are no subscript.
                end = if depth == 0 && at > 0 { at } else { end };
            }
            _ if depth == 0 && letter != ' ' => break,
            _ => {}
        }
    }
    name[..end].trim_end()
}

#[test]
fn a_variable_is_named_without_its_section() {
    let cases = [
        ("a", "a"),
        ("a[0:n][b[i]:(m)]", "a"),
        ("tiles(1)%u (:, 2:f(n))", "tiles(1)%u"),
        ("(*p)[0:4]", "(*p)"),
        ("s[2].x", "s[2].x"),
        ("", ""),
    ];
    cases.iter().for_each(|(name, whole)| assert_eq!(variable(name), *whole));
}
