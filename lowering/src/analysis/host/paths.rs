//! The order in which one routine's steps may follow each other.

use std::collections::HashMap;

use rex_ir::Flow;
use rex_ir::host_flow::{Event, Step, Target};

/// An index into [`Paths::nodes`].
pub type At = usize;

pub const ENTRY: At = 0;
/// Every return leads here.
pub const EXIT: At = 1;

pub struct Paths<'a> {
    pub nodes: Vec<Node<'a>>,
}

#[derive(Default)]
pub struct Node<'a> {
    /// `None` where paths only meet. It is never a branch, a loop or a jump to a known place.
    /// [`Event::Concurrent`] stands at both ends of its steps, and a kernel's steps are left out.
    pub step: Option<&'a Step>,
    pub predecessors: Vec<At>,
    pub successors: Vec<At>,
}

impl<'a> Paths<'a> {
    pub fn new(body: &'a [Step]) -> Self {
        let paths = Self { nodes: vec![Node::default(), Node::default()] };
        let mut walk = Walk { paths, targets: HashMap::new(), at: ENTRY };
        walk.steps(body);
        walk.leave_for(EXIT);
        for &(at, _) in walk.targets.values().filter(|(_, is_placed)| !is_placed) {
            walk.paths.nodes[at].step = Some(&Flow::Jump);
        }
        walk.paths
    }

    /// The nodes that a path from one of `starts` reaches, if it goes on only from those that `pass`.
    pub fn after(&self, starts: impl Fn(At) -> bool, pass: impl Fn(At) -> bool) -> Vec<bool> {
        self.spread(starts, pass, |node| &node.successors)
    }

    /// The same against the flow.
    pub fn before(&self, starts: impl Fn(At) -> bool, pass: impl Fn(At) -> bool) -> Vec<bool> {
        self.spread(starts, pass, |node| &node.predecessors)
    }

    fn spread(
        &self,
        starts: impl Fn(At) -> bool,
        pass: impl Fn(At) -> bool,
        next: for<'n> fn(&'n Node) -> &'n [At],
    ) -> Vec<bool> {
        let mut reached = vec![false; self.nodes.len()];
        let mut pending = Vec::from_iter((0..self.nodes.len()).filter(|at| starts(*at)));
        while let Some(from) = pending.pop() {
            for &at in next(&self.nodes[from]) {
                if !std::mem::replace(&mut reached[at], true) && pass(at) {
                    pending.push(at);
                }
            }
        }
        reached
    }
}

struct Walk<'a> {
    paths: Paths<'a>,
    /// Each with whether the routine has its place.
    targets: HashMap<Target, (At, bool)>,
    at: At,
}

impl<'a> Walk<'a> {
    fn steps(&mut self, steps: &'a [Step]) {
        for step in steps {
            match step {
                Flow::Either(one, other) => {
                    let fork = self.at;
                    self.steps(one);
                    let first = std::mem::replace(&mut self.at, fork);
                    self.steps(other);
                    self.add(None);
                    self.link(first, self.at);
                }
                Flow::Repeat(body) => self.repeat(body, None),
                Flow::Event(Event::Concurrent(body)) => self.repeat(body, Some(step)),
                Flow::Event(Event::Goto(target)) => {
                    let target = self.target(*target).0;
                    self.leave_for(target);
                }
                Flow::Event(Event::Target(target)) => {
                    let place = self.target(*target);
                    place.1 = true;
                    let target = place.0;
                    self.link(self.at, target);
                    self.at = target;
                }
                Flow::Event(Event::Return) => self.leave_for(EXIT),
                Flow::Event(Event::Stop) => self.at = self.node(None),
                Flow::Label => {}
                _ => self.add(Some(step)),
            }
        }
    }

    fn repeat(&mut self, body: &'a [Step], at_head: Option<&'a Step>) {
        self.add(at_head);
        let head = self.at;
        self.steps(body);
        self.link(self.at, head);
        self.at = head;
    }

    fn add(&mut self, step: Option<&'a Step>) {
        let next = self.node(step);
        self.link(self.at, next);
        self.at = next;
    }

    /// No path leads to the steps that follow.
    fn leave_for(&mut self, destination: At) {
        self.link(self.at, destination);
        self.at = self.node(None);
    }

    fn target(&mut self, target: Target) -> &mut (At, bool) {
        self.targets.entry(target).or_insert_with(|| {
            self.paths.nodes.push(Node::default());
            (self.paths.nodes.len() - 1, false)
        })
    }

    fn node(&mut self, step: Option<&'a Step>) -> At {
        self.paths.nodes.push(Node { step, ..Node::default() });
        self.paths.nodes.len() - 1
    }

    fn link(&mut self, from: At, to: At) {
        self.paths.nodes[from].successors.push(to);
        self.paths.nodes[to].predecessors.push(from);
    }
}
