//! Orders a function's blocks so that lanes meet again as early as they can.
//!
//! Each block comes after those that lead to it, except through a loop's back edge; a loop's blocks
//! come together, and then its end. So when the lane that is least far along runs first, the others
//! wait for it where their paths join, and at the end of each iteration.

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

/// Blocks are numbered in the order of their addresses. An edge is `true` if it is made by a jump,
/// taken or not, and `false` if its block just runs on into the next.
pub type Graph = DiGraphMap<usize, bool>;

#[derive(Debug, PartialEq)]
pub enum Step {
    Block(usize),
    StartLoop,
    /// With the jumps that start another iteration.
    EndLoop(Vec<(usize, usize)>),
}

pub fn order(graph: &Graph) -> Vec<Step> {
    let mut steps = Vec::new();
    append(graph, &mut steps);
    steps
}

fn append(graph: &Graph, steps: &mut Vec<Step>) {
    for blocks in kosaraju_scc(graph).into_iter().rev() {
        match *blocks {
            [block] if !graph.contains_edge(block, block) => steps.push(Step::Block(block)),
            _ => append_loop(graph, &blocks, steps),
        }
    }
}

fn append_loop(graph: &Graph, blocks: &[usize], steps: &mut Vec<Step>) {
    let inside = FxHashSet::from_iter(blocks.iter().copied());
    let is_entry = |&&block: &&usize| {
        graph.neighbors_directed(block, Incoming).any(|from| !inside.contains(&from))
    };
    let Some(&header) = blocks.iter().filter(is_entry).min().or(blocks.iter().min()) else {
        return;
    };
    // Only a jump can have a probe. So blocks that run on into the header start the next iteration.
    let mut first = header;
    while first > 0
        && inside.contains(&(first - 1))
        && graph.edge_weight(first - 1, first) == Some(&false)
    {
        first -= 1;
    }
    let (mut body, mut back_edges) = (Graph::new(), Vec::new());
    for (from, to, &is_jump) in blocks.iter().flat_map(|&block| graph.edges(block)) {
        body.add_node(from);
        if is_jump && (first..=header).contains(&to) {
            back_edges.push((from, to));
        } else if inside.contains(&to) {
            body.add_edge(from, to, is_jump);
        }
    }
    steps.push(Step::StartLoop);
    append(&body, steps);
    steps.push(Step::EndLoop(back_edges));
}

#[cfg(test)]
mod tests {
    use super::Step::*;
    use super::*;

    #[test]
    fn an_arm_that_lies_after_the_join_comes_before_it() {
        let graph = Graph::from_edges([(0, 1, true), (0, 2, true), (2, 1, true)]);
        assert_eq!(order(&graph), [Block(0), Block(2), Block(1)]);
    }

    #[test]
    fn a_latch_that_runs_on_into_its_header_starts_the_iteration() {
        // 1 is the outer latch, 2 the outer header, and 3 an inner loop.
        let edges = [(0, 2, true), (1, 2, false), (2, 3, false), (3, 3, true), (3, 4, true)];
        let graph = Graph::from_edges(edges.into_iter().chain([(4, 1, true), (4, 5, true)]));
        let (inner, outer) = (EndLoop(vec![(3, 3)]), EndLoop(vec![(4, 1)]));
        let body = [StartLoop, Block(1), Block(2), StartLoop, Block(3), inner, Block(4), outer];
        assert_eq!(order(&graph)[1..9], body);
    }
}
