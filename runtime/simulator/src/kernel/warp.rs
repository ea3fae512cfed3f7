//! Shuffles, votes and `__syncwarp`.
//!
//! The programming guide's rule: the caller must be named in the mask, and every named lane that
//! has not exited must run the same intrinsic with the same mask. Only `__syncwarp` orders memory.

use super::{Launch, State, schedule, with};
use crate::garbage;

/// These numbers are repeated in `rex_sim.h`.
#[derive(Clone, Copy, PartialEq)]
#[repr(u32)]
#[allow(dead_code, reason = "kernels make the values")]
pub enum Kind {
    SyncWarp,
    Ballot,
    Any,
    All,
    Shuffle,
    ShuffleUp,
    ShuffleDown,
    ShuffleXor,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Arrival {
    kind: Kind,
    pub mask: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Lanes {
    pub live: u32,
    waiting: u32,
    /// What each waiting lane has brought, and the lane whose value it wants.
    values: [u64; 32],
    sources: [u8; 32],
}

/// The bits that are set, from the lowest.
#[inline(always)]
pub fn lanes(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// The source lane as PTX's `shfl.sync` computes it. One out of range is the lane itself.
fn source(kind: Kind, lane: u32, operand: u32, width: u32) -> u32 {
    let (first, operand) = (lane & !(width - 1), operand % 32);
    let last = first + width - 1;
    let source = match kind {
        Kind::Shuffle => Some(first + operand % width),
        Kind::ShuffleUp => lane.checked_sub(operand).filter(|&source| source >= first),
        Kind::ShuffleDown => Some(lane + operand),
        Kind::ShuffleXor => Some(lane ^ operand),
        _ => None,
    };
    source.filter(|&source| source <= last).unwrap_or(lane)
}

pub extern "C" fn collective(kind: Kind, mask: u32, value: u64, operand: u32, width: u32) -> u64 {
    with(|launch| {
        launch.gather();
        let (warp, lane) = (launch.current / 32, launch.current as u32 % 32);
        if mask >> lane & 1 == 0 {
            launch.fail(format_args!("lane {lane} is not named in its own mask {mask:#010x}"));
        }
        if !width.is_power_of_two() || width > 32 {
            launch.fail(format_args!("a shuffle's width is {width}, not a power of 2 up to 32"));
        }
        let (arrival, lanes) = (Arrival { kind, mask }, &mut launch.warps[warp]);
        launch.threads[launch.current].state = State::InCollective(arrival);
        lanes.waiting |= 1 << lane;
        lanes.values[lane as usize] = value;
        lanes.sources[lane as usize] = source(kind, lane, operand, width) as u8;
        launch.complete(warp, arrival);
    });
    schedule::suspend()
}

impl Launch<'_> {
    fn arrival(&self, warp: usize, lane: usize) -> Option<Arrival> {
        match self.threads[warp * 32 + lane].state {
            State::InCollective(arrival) => Some(arrival),
            _ => None,
        }
    }

    /// Carries out a collective if all its lanes are there.
    #[inline(always)]
    fn complete(&mut self, warp: usize, arrival: Arrival) {
        let members = arrival.mask & self.warps[warp].live;
        if members & !self.warps[warp].waiting == 0 {
            self.exchange(warp, members, arrival);
        }
    }

    fn exchange(&mut self, warp: usize, members: u32, arrival: Arrival) {
        if lanes(members).any(|lane| self.arrival(warp, lane) != Some(arrival)) {
            return;
        }
        let (kind, Lanes { values, sources, .. }) = (arrival.kind, self.warps[warp]);
        let votes = matches!(kind, Kind::SyncWarp | Kind::Ballot | Kind::Any | Kind::All)
            .then(|| lanes(members).map(|lane| (values[lane] & 1) << lane).sum());
        // Lanes go on in a seeded order, ahead of other warps.
        let first = self.chance.u32(..32);
        for lane in lanes(members.rotate_right(first)).map(|lane| (lane + first as usize) % 32) {
            let source = usize::from(sources[lane] % 32);
            let result = votes.unwrap_or_else(|| match members >> source & 1 {
                0 => garbage::word(self.job.random),
                _ => values[source],
            });
            self.wake(warp * 32 + lane, result);
        }
        self.tally(|counts| counts.collectives += 1);
        self.warps[warp].waiting &= !members;
        if let (Kind::SyncWarp, Some(order)) = (kind, &mut self.order) {
            order.warp_barrier(lanes(members).map(|lane| warp * 32 + lane));
        }
    }

    /// The current thread has exited, so the others no longer wait for it.
    pub(super) fn leave_warp(&mut self) {
        let warp = self.current / 32;
        let state = &mut self.warps[warp];
        state.live &= !(1 << (self.current % 32));
        if state.waiting != 0 {
            for lane in lanes(state.waiting) {
                if let Some(arrival) = self.arrival(warp, lane) {
                    self.complete(warp, arrival);
                }
            }
        }
    }
}

#[test]
fn shuffles_stay_in_their_segment() {
    assert_eq!(source(Kind::Shuffle, 9, 11, 8), 11);
    assert_eq!(source(Kind::ShuffleUp, 9, 2, 8), 9);
    assert_eq!(source(Kind::ShuffleDown, 14, 1, 8), 15);
    assert_eq!(source(Kind::ShuffleDown, 14, 2, 8), 14);
    // An exclusive or reaches earlier segments, but not later ones.
    assert_eq!(source(Kind::ShuffleXor, 9, 8, 8), 1);
    assert_eq!(source(Kind::ShuffleXor, 1, 8, 8), 1);
}
