//! What OpenACC needs of the direct engine, beyond what OpenMP does.

use std::ops::Range;

use super::lanes::{Choice, FIRST};
use super::table::{Count, Home, Mapping};
use super::{Device, Direct};
use crate::engine::pool::Order;
use crate::engine::target::Target;
use crate::engine::{OpenAcc, Presence};

impl Device {
    /// The lanes that may have work of a queue, or of any.
    fn busy_lanes(&self, queue: Option<i64>) -> Vec<usize> {
        let lanes = &self.streams.lanes;
        let meant =
            queue.map_or(0..lanes.count(), |it| lanes.find(it).map_or(0..0, |it| it..it + 1));
        meant.filter(|&lane| lanes.may_be_busy(lane)).collect()
    }
}

impl OpenAcc for Direct {
    fn choose(&self, target: Target, queue: i64) -> Choice {
        let streams = &mut self.lock(target).streams;
        let lane = streams.lanes.find_or_add(target, queue);
        Choice::of(target.number, streams.check(target, lane))
    }

    fn chosen(&self, target: Target) -> Option<i64> {
        let lanes = &self.lock(target).streams.lanes;
        lanes.queue(lanes.current)
    }

    fn follow(&self, target: Target, queue: Option<i64>) {
        let mut device = self.device(target);
        for lane in device.busy_lanes(queue) {
            let outcome = device.streams.lanes.wait_for(target, lane);
            device.streams.check(target, outcome);
        }
    }

    fn publish(&self, target: Target) {
        self.lock(target).streams.lanes.publish();
    }

    fn wait(&self, target: Target, queue: Option<i64>) {
        let lanes = self.lock(target).busy_lanes(queue);
        // A later queue is the likelier to have followed the others.
        for lane in lanes.into_iter().rev() {
            if self.lock(target).streams.lanes.may_be_busy(lane) {
                self.wait_for_lane(target, lane);
            }
        }
    }

    fn test(&self, target: Target, queue: Option<i64>) -> bool {
        let mut device = self.device(target);
        device.busy_lanes(queue).into_iter().all(|lane| {
            let streams = &mut device.streams;
            let outcome = target.devices.driver.query(target.gpu(), streams.lanes.stream(lane));
            let (is_done, reach) = (streams.check(target, outcome), streams.lanes.reach(lane));
            is_done.then(|| streams.after_wait(target, &reach, Ok(()))).is_some()
        })
    }

    fn stream(&self, target: Target, own: Option<usize>) -> usize {
        let streams = &mut self.device(target).streams;
        if own.is_some() && !streams.lanes.is_idle(streams.lanes.current) {
            streams.wait(target);
        }
        streams.lanes.lend(own)
    }

    fn await_arrivals(&self, target: Target, spans: &[Range<usize>]) -> bool {
        let streams = &mut self.lock(target).streams;
        spans.iter().filter(|span| streams.await_arrival(target, span)).count() > 0
    }

    #[inline(always)]
    fn presence(&self, target: Target, span: &Range<usize>) -> Presence {
        let answer = self.look_up(target, span.start);
        if answer.mapped().is_some() && answer.reaches(span.end) {
            return Presence::Whole;
        }
        self.lock(target)
            .table
            .find(span)
            .map_or(Presence::Absent, |it| Presence::Part(it.span.clone()))
    }

    fn host_address(&self, target: Target, address: usize) -> Option<usize> {
        self.lock(target).table.iter().find_map(|mapping| {
            let offset = address.checked_sub(mapping.device).filter(|&it| it < mapping.span.len());
            Some(mapping.span.start + offset?)
        })
    }

    fn idle_bytes(&self, target: Target) -> usize {
        self.lock(target).pool.idle_bytes()
    }

    fn is_open(&self, target: Target) -> bool {
        matches!(self.slots[target.number as usize].device.get(), Some(Ok(_)))
    }

    fn clear(&self, target: Target) {
        self.wait(target, None);
        let mut device = self.device(target);
        let is_dynamic = |it: &&Mapping| {
            matches!(it.home, Home::Pool(_) | Home::Associated)
                && it.counts[Count::Structured as usize] == 0
        };
        let mapped = device.table.iter().filter(is_dynamic);
        for end in Vec::from_iter(mapped.map(|mapping| mapping.span.end)) {
            if let Some(Home::Pool(block)) = device.table.remove(end).map(|it| it.home) {
                device.release(target, block);
            }
        }
        device.streams.wait_for(target, FIRST);
        device.trim(target);
    }
}
