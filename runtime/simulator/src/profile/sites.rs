//! What each access in a kernel's code has come to.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rex_profile::kernel::{Site, Space, Target, Traffic};
use rustc_hash::FxHashMap;

use super::Scene;
use super::trace::{Happening, Key};

/// How many of the allocations that a site has used most it remembers from launch to launch.
const KEPT_TARGETS: usize = 32;

/// A variable that is mapped again and again is one target, which its largest allocation stands for.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Identity {
    Name(Arc<str>),
    Start(usize),
}

struct Tally {
    site: Site,
    targets: FxHashMap<Identity, (u64, Range<usize>)>,
    /// The region that it is using, and the accesses to it that `targets` lacks.
    present: Option<Identity>,
    range: Range<usize>,
    accesses: u64,
}

#[derive(Default)]
pub struct Sites {
    /// By the access, and for one in a header's function by the call of it too.
    tallies: FxHashMap<(Key, u32), Tally>,
}

impl Sites {
    /// Since the last launch, its allocations may have been freed or named.
    pub fn start_launch(&mut self) {
        for tally in self.tallies.values_mut() {
            tally.leave_target();
            if tally.targets.len() > 2 * KEPT_TARGETS {
                tally.targets = tally.ranked().into_iter().take(KEPT_TARGETS).collect();
            }
        }
    }

    /// Adds a request, whose addresses are in rising order, and which these calls led to.
    #[inline]
    pub fn add(&mut self, key: Key, calls: &[u32], traffic: Traffic, at: &[usize], scene: &Scene) {
        let (Some(code), Happening::Access { size, action, space }) =
            (&scene.library.code, key.happening())
        else {
            return;
        };
        let is_users = |&position: &u32| code.place(position, scene.library).generated.is_some();
        let own = key.position();
        let named = match calls {
            [] => own,
            _ => [own].iter().chain(calls.iter().rev()).copied().find(is_users).unwrap_or(own),
        };
        let tally = self.tallies.entry((key.at_any_depth(), named)).or_insert_with(|| {
            let (place, size) = (code.place(named, scene.library).clone(), size as u32);
            Tally {
                site: Site {
                    place,
                    action,
                    space,
                    size,
                    traffic: Traffic::default(),
                    target: None,
                },
                targets: FxHashMap::default(),
                present: None,
                range: 0..0,
                accesses: 0,
            }
        });
        tally.site.traffic += traffic;
        if matches!(space, Space::Global | Space::Shared) {
            tally.aim(at, scene);
        }
    }

    /// In the order of their lines.
    pub fn finish(self) -> Vec<Site> {
        let mut tallies = Vec::from_iter(self.tallies);
        tallies.sort_by(|(a, one), (b, other)| (&one.site.place, a).cmp(&(&other.site.place, b)));
        let sites = tallies.into_iter().map(|(_, mut tally)| {
            let target = tally.ranked().into_iter().next().map(|(identity, (_, range))| Target {
                start: range.start as u64,
                bytes: range.len() as u64,
                name: match identity {
                    Identity::Name(name) => Some(name.to_string()),
                    Identity::Start(_) => None,
                },
            });
            Site { target, ..tally.site }
        });
        sites.collect()
    }
}

impl Tally {
    #[inline(always)]
    fn aim(&mut self, addresses: &[usize], scene: &Scene) {
        if [addresses.first(), addresses.last()].iter().flatten().all(|it| self.range.contains(it))
        {
            self.accesses += addresses.len() as u64;
            return;
        }
        for address in addresses {
            if !self.range.contains(address) {
                self.leave_target();
                let Some(region) = scene.memory.find(*address, 1) else { continue };
                let name = region.name.clone();
                self.present = Some(name.map_or(Identity::Start(region.start), Identity::Name));
                self.range = region.start..region.end();
            }
            self.accesses += 1;
        }
    }

    fn leave_target(&mut self) {
        let (range, accesses) =
            (std::mem::take(&mut self.range), std::mem::take(&mut self.accesses));
        if let Some(identity) = self.present.take() {
            let (all, largest) = self.targets.entry(identity).or_default();
            *all += accesses;
            if range.len() > largest.len() {
                *largest = range;
            }
        }
    }

    /// Takes its targets, the most used first.
    fn ranked(&mut self) -> Vec<(Identity, (u64, Range<usize>))> {
        self.leave_target();
        let mut targets = Vec::from_iter(self.targets.drain());
        targets.sort_by_key(|(identity, (accesses, _))| (Reverse(*accesses), identity.clone()));
        targets
    }
}
