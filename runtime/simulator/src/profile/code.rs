//! Gives each access, call and loop of a library a position, and each jump its probes.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::io;

use iced_x86::FlowControl;
use object::{Object, ObjectSymbol, SymbolKind};
use rex_profile::kernel::Place;
use rustc_hash::FxHashMap;

use super::decode::{Block, Text, Work};
use super::loops::{self, Graph, Step};
use super::probes::{Patcher, Probe};
use crate::library::Library;
use crate::lines;

#[derive(Clone, Copy, Default)]
pub struct Function {
    /// What it does before its first jump.
    pub first_work: Work,
    pub allocas: bool,
}

pub struct Code {
    base: usize,
    /// By its address in the file.
    functions: FxHashMap<u64, Function>,
    /// By the return address.
    positions: FxHashMap<usize, u32>,
    /// By position, the return address. The end of a loop has none, and nor has position 0.
    points: Vec<(Option<usize>, OnceCell<Place>)>,
}

/// What a thread does from the start of the first block up to a jump or a return.
fn run(blocks: &[Block], functions: &FxHashMap<u64, Function>) -> Work {
    let mut work = Work::default();
    for block in blocks.split_inclusive(|block| block.exit.is_some()).next().unwrap_or_default() {
        work += block.work;
        let callees = block.callees.iter().filter_map(|callee| functions.get(callee));
        callees.for_each(|callee| work += callee.first_work);
    }
    work
}

/// The blocks that a block's jump leads to, if it is taken and if it is not.
fn successors(blocks: &[Block], index: usize) -> [Option<usize>; 2] {
    let next = Some(index + 1).filter(|&next| next < blocks.len());
    let Some(exit) = blocks[index].exit else { return [None, next] };
    let target = blocks.binary_search_by_key(&exit.near_branch_target(), |block| block.start).ok();
    [target, next.filter(|_| exit.flow_control() == FlowControl::ConditionalBranch)]
}

impl Code {
    /// Reads the library that is loaded at `base`, and patches it there.
    pub fn instrument(file: &object::File, base: usize) -> io::Result<Self> {
        let text = Text::new(file);
        let symbols = file.symbols().filter(|it| it.kind() == SymbolKind::Text && it.size() > 0);
        let all = BTreeMap::from_iter(symbols.map(|symbol| {
            (symbol.address(), text.blocks(symbol.address()..symbol.address() + symbol.size()))
        }));
        let mut code = Self {
            base,
            functions: FxHashMap::default(),
            positions: FxHashMap::default(),
            points: vec![Default::default()],
        };
        // g++ puts a function before its callers, where it can.
        for (&start, blocks) in &all {
            let allocas = blocks.iter().any(|block| block.allocas);
            let function = Function { first_work: run(blocks, &code.functions), allocas };
            code.functions.insert(start, function);
        }
        let mut patcher = Patcher::open(file, base)?;
        for blocks in all.values() {
            code.add_probes(blocks, &mut patcher);
        }
        patcher.close()?;
        Ok(code)
    }

    fn add_probes(&mut self, blocks: &[Block], patcher: &mut Patcher) {
        let loop_ends = self.number(blocks);
        for (from, block) in blocks.iter().enumerate() {
            let probes = successors(blocks, from).map(|to| {
                to.map(|to| Probe {
                    destination: blocks[to].start,
                    work: run(&blocks[to..], &self.functions),
                    loop_end: loop_ends.get(&(from, to)).copied().unwrap_or(0),
                })
            });
            if let (Some(jump), [Some(taken), passed]) = (&block.exit, probes) {
                patcher.divert(jump, taken, passed);
            }
        }
    }

    /// Gives a function's points their positions, and returns that of each back edge's loop.
    fn number(&mut self, blocks: &[Block]) -> FxHashMap<(usize, usize), u32> {
        let mut graph = Graph::new();
        for (from, block) in blocks.iter().enumerate() {
            graph.add_node(from);
            for to in successors(blocks, from).into_iter().flatten() {
                graph.add_edge(from, to, block.exit.is_some());
            }
        }
        let (mut starts, mut loop_ends) = (Vec::new(), FxHashMap::default());
        for step in loops::order(&graph) {
            match step {
                Step::Block(index) => {
                    for address in blocks[index].points.iter().map(|&it| self.base + it as usize) {
                        self.positions.insert(address, self.points.len() as u32);
                        self.points.push((Some(address), OnceCell::new()));
                    }
                }
                Step::StartLoop => starts.push(self.points.len()),
                // The iterations of a loop without accesses need not be told apart.
                Step::EndLoop(edges) => {
                    if starts.pop() != Some(self.points.len()) {
                        let position = self.points.len() as u32;
                        loop_ends.extend(edges.into_iter().map(|edge| (edge, position)));
                        self.points.push(Default::default());
                    }
                }
            }
        }
        loop_ends
    }

    pub fn function(&self, address: usize) -> Function {
        self.functions.get(&((address - self.base) as u64)).copied().unwrap_or_default()
    }

    pub fn position(&self, return_address: usize) -> Option<u32> {
        self.positions.get(&return_address).copied()
    }

    pub fn place(&self, position: u32, library: &Library) -> &Place {
        let (address, place) = &self.points[position as usize];
        place.get_or_init(|| address.map(|it| lines::place(library, it)).unwrap_or_default())
    }
}
