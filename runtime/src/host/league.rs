//! The teams of a region that the host runs, one after another.
//!
//! The image file puts this module in front of the routines that ask about teams. Threads inherit
//! the control variables of the thread that starts them, so a league's key travels in one that
//! device code has no use for: the default device.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::openmp::{Threads, threads};
use crate::report::stop;

/// No device has a number this high.
const FIRST_KEY: c_int = 1 << 30;

struct League {
    teams: i64,
    thread_limit: Option<i64>,
    /// The region runs once for each team. Otherwise it runs once, and each pass picks its team.
    repeats: bool,
    runs: i64,
    team: i64,
    /// The loop that is being dealt: its chunk size, and its passes so far.
    chunk: i64,
    passes: i64,
    default_device: c_int,
}

fn leagues() -> MutexGuard<'static, BTreeMap<c_int, League>> {
    static LEAGUES: Mutex<BTreeMap<c_int, League>> = Mutex::new(BTreeMap::new());
    LEAGUES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn host() -> &'static Threads {
    threads().unwrap_or_else(|| stop("the program has no OpenMP runtime; link with -fopenmp"))
}

/// Calls one of the host's routines that only read a control variable.
fn ask(routine: unsafe extern "C" fn() -> c_int) -> c_int {
    // SAFETY: these have no precondition.
    unsafe { routine() }
}

fn set(routine: unsafe extern "C" fn(c_int), value: c_int) {
    // SAFETY: these set a control variable of the current task, which ends with the region.
    unsafe { routine(value) }
}

/// `None` outside every league.
fn with<T>(action: impl FnOnce(&mut League) -> T) -> Option<T> {
    let key = Some(ask(host().default_device)).filter(|&key| key >= FIRST_KEY)?;
    leagues().get_mut(&key).map(action)
}

pub fn rex_league(teams: i64, condition: c_int, thread_limit: i64, repeats: c_int) {
    let (host, most) = (host(), i64::from(rex_cubin::MAX_BLOCK_THREADS));
    let league = League {
        teams: if condition != 0 { teams.clamp(1, c_int::MAX.into()) } else { 1 },
        thread_limit: (thread_limit > 0).then_some(thread_limit.min(most)),
        repeats: repeats != 0,
        runs: 0,
        team: 0,
        chunk: 1,
        passes: 0,
        default_device: ask(host.default_device),
    };
    match league.thread_limit {
        Some(1) => set(host.set_active_levels, 0),
        Some(limit) => set(host.set_count, limit as c_int),
        None => {}
    }
    let mut leagues = leagues();
    let key = (FIRST_KEY..).find(|key| !leagues.contains_key(key)).unwrap_or(FIRST_KEY);
    leagues.insert(key, league);
    set(host.set_default_device, key);
}

pub fn rex_next_team() -> bool {
    let next = |league: &mut League| {
        (league.team, league.runs) = (league.runs, league.runs + 1);
        league.runs <= if league.repeats { league.teams } else { 1 }
    };
    if with(next) == Some(true) {
        return true;
    }
    let ended = leagues().remove(&ask(host().default_device));
    ended.into_iter().for_each(|it| set(host().set_default_device, it.default_device));
    false
}

pub fn rex_deal(chunk: i64) {
    with(|league| (league.chunk, league.passes) = (chunk.max(1), 0));
}

pub fn rex_takes_pass() -> bool {
    let takes = |league: &mut League| {
        let owner = league.passes / league.chunk % league.teams;
        league.passes += 1;
        if !league.repeats {
            league.team = owner;
        }
        league.team == owner
    };
    with(takes).unwrap_or(true)
}

pub fn rex_is_first_team() -> bool {
    let is_first = with(|league| league.team == 0 || !league.repeats);
    is_first.unwrap_or_else(|| ask(host().team) == 0)
}

pub fn rex_is_thread(number: i64) -> bool {
    i64::from(ask(host().thread)) == number
}

/// # Safety
/// The source is null, or has this many bytes.
pub unsafe fn rex_own_target(source: usize, bytes: usize) -> usize {
    // SAFETY: any size may be asked for.
    let own = unsafe { libc::malloc(bytes.max(1)) };
    if own.is_null() {
        stop(format_args!("the host has no memory for a private section of {bytes} bytes"));
    }
    if source != 0 {
        // SAFETY: the caller's promise, and the block is new.
        unsafe { std::ptr::copy_nonoverlapping(source as *const u8, own.cast(), bytes) };
    }
    own as usize
}

pub fn rex_team_size() -> c_int {
    ask(host().team_size)
}

pub fn rex_within_limit(count: i64) -> c_int {
    count.min(rex_thread_limit_here().into()) as c_int
}

pub fn rex_team_here() -> c_int {
    with(|league| league.team as c_int).unwrap_or_else(|| ask(host().team))
}

pub fn rex_teams_here() -> c_int {
    with(|league| league.teams as c_int).unwrap_or_else(|| ask(host().teams))
}

pub fn rex_thread_limit_here() -> c_int {
    let limit = with(|league| league.thread_limit).flatten();
    limit.map_or_else(|| ask(host().thread_limit), |limit| limit as c_int)
}
