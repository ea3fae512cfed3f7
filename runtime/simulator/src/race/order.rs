//! The happens-before order of one launch, after the PTX memory model.
//!
//! Vector clocks would cost as much as there are threads at each hand-over of a lock. So
//! synchronisation only appends an edge to a graph, and the graph is searched, backwards and no
//! further than the earlier access, when two accesses conflict and no barrier lies between them.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::{Access, Scope, ThreadId, Time, storage};

/// The first thread of a block stands for it.
type BlockId = ThreadId;

/// Something that learns of accesses as time goes on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Thread(ThreadId),
    /// What all threads of a block have done and learnt, as of one of its barriers.
    Block(BlockId),
    /// One `__syncwarp`.
    Warp(Time),
    /// What has been released through an address, to one block or to the device.
    Address(usize, Option<BlockId>),
    /// What a thread has read with atomics, and will acquire with its next fence.
    Seen(ThreadId, Scope),
    /// The same for a block's threads, as of its last barrier.
    BlockSeen(BlockId, Scope),
}

/// From `at` on, the node that has this edge knows what `source` knew at `until`.
#[derive(Clone, Copy)]
struct Edge {
    at: Time,
    source: Node,
    until: Time,
}

const SCOPES: [Scope; 2] = [Scope::Block, Scope::Device];

#[derive(Clone, Copy, Default)]
struct ThreadState {
    /// The time of its last fence of at least each scope.
    fenced: [Time; 2],
    /// Whether it has had an edge since the last barrier.
    has_learnt: bool,
}

pub struct Order {
    pub now: Time,
    /// The launch's first thread.
    first: ThreadId,
    block: BlockId,
    last_barrier: Time,
    threads: Vec<ThreadState>,
    barriers: Vec<(Time, BlockId)>,
    edges: FxHashMap<Node, Vec<Edge>>,
    /// The latest edge between a thread or block and an address. It spares the block that draws
    /// the last ticket a search through all other blocks for each of their results.
    releases: FxHashMap<(Node, Node), Edge>,
}

impl Order {
    pub fn new(blocks: u64, block_threads: usize) -> Self {
        let first = storage::number_threads(blocks.saturating_mul(block_threads as u64));
        Self {
            now: 1,
            first,
            block: first,
            last_barrier: 0,
            threads: vec![ThreadState::default(); block_threads],
            barriers: Vec::new(),
            edges: FxHashMap::default(),
            releases: FxHashMap::default(),
        }
    }

    /// Returns `None` if the thread numbers or the clock could run out.
    pub fn start_block(&mut self, sequence: u64) -> Option<()> {
        let count = self.threads.len() as u32;
        let end = u32::try_from(sequence + 1).ok()?.checked_mul(count)?.checked_add(self.first)?;
        self.block = end - count;
        self.last_barrier = 0;
        self.threads.fill(ThreadState::default());
        (self.now < Time::MAX).then_some(())
    }

    pub fn id(&self, thread: usize) -> ThreadId {
        self.block + thread as u32
    }

    /// The sequence number of a thread's block, and its index there.
    pub fn split(&self, id: ThreadId) -> (u64, usize) {
        let count = self.threads.len() as u32;
        (u64::from((id - self.first) / count), ((id - self.first) % count) as usize)
    }

    fn block_of(&self, id: ThreadId) -> BlockId {
        id - self.split(id).1 as u32
    }

    /// The first of this block, or else of this launch.
    pub fn first_thread(&self, of_block: bool) -> ThreadId {
        if of_block { self.block } else { self.first }
    }

    pub fn in_this_launch(&self, id: ThreadId) -> bool {
        id >= self.first
    }

    pub fn in_this_block(&self, id: ThreadId) -> bool {
        id >= self.block
    }

    fn tick(&mut self) {
        self.now = self.now.saturating_add(1);
    }

    fn link(&mut self, node: Node, source: Node, until: Time) {
        self.edges.entry(node).or_default().push(Edge { at: self.now, source, until });
    }

    /// Links a node to another's present knowledge, if that has any.
    fn learn(&mut self, node: Node, source: Node) -> bool {
        let known = self.edges.contains_key(&source);
        if known {
            self.link(node, source, self.now);
        }
        known
    }

    pub fn barrier(&mut self) {
        self.tick();
        self.last_barrier = self.now;
        self.barriers.push((self.now, self.block));
        for thread in 0..self.threads.len() {
            if std::mem::take(&mut self.threads[thread].has_learnt) {
                let id = self.id(thread);
                self.learn(Node::Block(self.block), Node::Thread(id));
                for scope in SCOPES {
                    self.learn(Node::BlockSeen(self.block, scope), Node::Seen(id, scope));
                }
            }
        }
    }

    pub fn warp_barrier(&mut self, threads: impl Iterator<Item = usize>) {
        self.tick();
        for thread in threads {
            let (warp, node) = (Node::Warp(self.now), Node::Thread(self.id(thread)));
            self.link(warp, node, self.now);
            self.link(node, warp, self.now);
            self.threads[thread].has_learnt = true;
        }
    }

    pub fn fence(&mut self, thread: usize, scope: Scope) {
        self.tick();
        let id = self.id(thread);
        for &scope in &SCOPES[..=scope as usize] {
            self.threads[thread].fenced[scope as usize] = self.now;
            for source in [Node::Seen(id, scope), Node::BlockSeen(self.block, scope)] {
                self.threads[thread].has_learnt |= self.learn(Node::Thread(id), source);
            }
        }
    }

    fn address(&self, address: usize, scope: Scope) -> Node {
        Node::Address(address, (scope == Scope::Block).then_some(self.block))
    }

    /// The first half of an acquire pattern, which a fence completes.
    pub fn atomic_read(&mut self, thread: usize, address: usize, scope: Scope) {
        for &scope in &SCOPES[..=scope as usize] {
            let (seen, source) = (Node::Seen(self.id(thread), scope), self.address(address, scope));
            let last = |node| self.edges.get(&node).and_then(|edges| edges.last());
            let Some(until) = last(source).map(|release| release.at) else { continue };
            if last(seen).is_none_or(|edge| edge.source != source || edge.until < until) {
                self.tick();
                self.link(seen, source, until);
                self.threads[thread].has_learnt = true;
            }
        }
    }

    /// The second half of a release pattern, which a fence began.
    pub fn atomic_write(&mut self, thread: usize, address: usize, scope: Scope) {
        for &scope in &SCOPES[..=scope as usize] {
            let until = self.threads[thread].fenced[scope as usize];
            let (source, node) = (Node::Thread(self.id(thread)), self.address(address, scope));
            if until == 0 || self.releases.get(&(source, node)).is_some_and(|e| e.until == until) {
                continue;
            }
            self.tick();
            self.link(node, source, until);
            self.releases.insert((source, node), Edge { at: self.now, source, until });
            if let Some(until) = self.barrier_before(self.block, until) {
                let source = Node::Block(self.block);
                self.releases.insert((source, node), Edge { at: self.now, source, until });
            }
        }
    }

    fn barrier_before(&self, block: BlockId, time: Time) -> Option<Time> {
        let count = self.barriers.partition_point(|&(at, _)| at <= time);
        self.barriers[..count].last().filter(|(_, owner)| *owner == block).map(|&(at, _)| at)
    }

    /// Whether program order or a barrier puts what `earlier` did at a time before what thread `id` does now.
    #[inline]
    pub fn plainly_precedes(&self, earlier: ThreadId, time: Time, id: ThreadId) -> bool {
        earlier == id || (time < self.last_barrier && self.in_this_block(earlier))
    }

    /// Whether anything else does. A `coherent` access needs no fence after the atomic before it.
    #[cold]
    pub fn precedes(&self, earlier: &Access, id: ThreadId, coherent: bool) -> bool {
        if self.edges.is_empty() {
            return false;
        }
        let goals = [Node::Thread(earlier.thread), Node::Block(self.block_of(earlier.thread))];
        let mut pending = vec![Step::Visit(Node::Thread(id), self.now)];
        if coherent {
            let seen = SCOPES.map(|s| [Node::Seen(id, s), Node::BlockSeen(self.block, s)]);
            pending.extend(seen.as_flattened().iter().map(|&node| Step::Visit(node, self.now)));
        }
        // Breadth first, one edge at a time: the answer is nearly always among the newest edges.
        let mut pending = VecDeque::from(pending);
        let mut searched: FxHashMap<Node, Time> = FxHashMap::default();
        while let Some(step) = pending.pop_front() {
            match step {
                Step::Follow([older @ .., edge]) => {
                    pending.push_front(Step::Visit(edge.source, edge.until));
                    pending.push_back(Step::Follow(older));
                }
                Step::Follow([]) => {}
                Step::Visit(node, time) => {
                    let floor = searched.get(&node).copied().unwrap_or(earlier.time);
                    if time <= floor {
                        continue;
                    }
                    searched.insert(node, time);
                    let released = |goal| self.releases.get(&(goal, node));
                    let reaches = |edge: &Edge| edge.at <= time && edge.until > earlier.time;
                    if goals.iter().any(|&g| g == node || released(g).is_some_and(reaches)) {
                        return true;
                    }
                    pending.extend(self.steps(node, floor, time));
                }
            }
        }
        false
    }

    /// Where a node has learnt from after `floor` and up to `time`.
    fn steps(&self, node: Node, floor: Time, time: Time) -> impl Iterator<Item = Step<'_>> {
        let edges = self.edges.get(&node).map_or(&[][..], Vec::as_slice);
        let count = |time| edges.partition_point(|edge| edge.at <= time);
        let barrier = match node {
            Node::Thread(id) => {
                let block = self.block_of(id);
                self.barrier_before(block, time).map(|at| Step::Visit(Node::Block(block), at))
            }
            _ => None,
        };
        barrier.into_iter().chain([Step::Follow(&edges[count(floor)..count(time)])])
    }
}

enum Step<'a> {
    Visit(Node, Time),
    Follow(&'a [Edge]),
}
