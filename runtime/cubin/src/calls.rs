//! What a kernel calls, in whichever file or method that was written.
//!
//! `.nv.callgraph` lists the calls between sections. A function that was compiled with its kernel
//! lies in that kernel's section, and only the machine code shows the calls of it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use crate::{Elf, Error, INSTRUCTION_BYTES, Recursion};

/// Opcodes, which are the same from sm_70 on.
const CALL_RELATIVE: u128 = 0x944;
const CALL_THROUGH_REGISTER: u128 = 0x344;
/// `IADD3`, `IADD` and `VIADD`, each with a constant.
const ADD_CONSTANT: [u128; 3] = [0x810, 0x835, 0x836];
/// `R1`, as an instruction's result and as its first operand.
const STACK_POINTER_TWICE: u128 = 0x0101;
/// A frame holds at least its return address.
const LEAST_FRAME_BYTES: u32 = 8;

/// Functions go by their symbols' indices.
pub struct Calls {
    /// Each caller, with one callee.
    edges: BTreeSet<(usize, usize)>,
    frames: BTreeMap<usize, u32>,
}

impl Calls {
    pub fn read(file: &Elf, architecture: u32) -> Result<Self, Error> {
        let mut calls = Self { edges: listed(file)?, frames: BTreeMap::new() };
        let mut sections = BTreeMap::<usize, BTreeMap<usize, usize>>::new();
        for symbol in file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let Some(section) = symbol.section_index() else { continue };
            let starts = sections.entry(section.0).or_default();
            starts.insert(symbol.address() as usize, symbol.index().0);
        }
        for (section, starts) in sections {
            let code = file.section_by_index(object::SectionIndex(section))?.data()?;
            let ends = starts.keys().copied().skip(1).chain([code.len()]);
            for ((&start, &function), end) in starts.iter().zip(ends) {
                let own = code.get(start..end).unwrap_or_default();
                calls.frames.insert(function, frame_bytes(own));
                if starts.len() > 1 {
                    let callees = called(own, start..end, &starts, architecture);
                    calls.edges.extend(callees.map(|callee| (function, callee)));
                }
            }
        }
        Ok(calls)
    }

    /// What a function calls, directly or not. That includes itself only if it recurses.
    pub fn callees(&self, function: usize) -> BTreeSet<usize> {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![function]);
        while let Some(next) = waiting.pop() {
            let direct = self.edges.range((next, 0)..=(next, usize::MAX)).map(|edge| edge.1);
            waiting.extend(direct.filter(|callee| seen.insert(*callee)));
        }
        seen
    }

    pub fn recursion(&self, kernel: usize) -> Option<Recursion> {
        let reach = BTreeMap::from_iter(
            self.callees(kernel).into_iter().map(|function| (function, self.callees(function))),
        );
        let recursive = reach.iter().filter(|(function, callees)| callees.contains(function));
        let rounds = recursive.map(|(function, callees)| {
            let cycle = callees.iter().filter(|callee| reach[callee].contains(function));
            let frames = cycle.map(|member| self.frames.get(member).copied().unwrap_or(0));
            frames.fold(0, u32::saturating_add).max(LEAST_FRAME_BYTES)
        });
        let rounds = BTreeSet::from_iter(rounds);
        Some(Recursion { least_bytes: *rounds.first()?, most_bytes: *rounds.last()? })
    }
}

/// The section has several lists of pairs, each after a pair whose second word is its negative
/// number. Two of them hold calls: by name, and through pointers.
fn listed(file: &Elf) -> Result<BTreeSet<(usize, usize)>, Error> {
    let data = file.section_by_name(".nv.callgraph").map_or(Ok(&[][..]), |it| it.data())?;
    let words = Vec::from_iter(data.as_chunks().0.iter().map(|word| i32::from_le_bytes(*word)));
    let (mut edges, mut list) = (BTreeSet::new(), -1);
    for &[caller, callee] in words.as_chunks().0 {
        if callee < 0 {
            list = callee;
        } else if matches!(list, -1 | -4) {
            edges.insert((caller as usize, callee as usize));
        }
    }
    Ok(edges)
}

fn instructions(code: &[u8]) -> impl Iterator<Item = u128> {
    code.as_chunks::<INSTRUCTION_BYTES>().0.iter().map(|bytes| u128::from_le_bytes(*bytes))
}

fn opcode(instruction: u128) -> u128 {
    instruction & 0xfff
}

/// What a function first takes from the stack pointer.
fn frame_bytes(code: &[u8]) -> u32 {
    let moves_stack =
        |it: &u128| ADD_CONSTANT.contains(&opcode(*it)) && it >> 16 & 0xffff == STACK_POINTER_TWICE;
    let added = instructions(code).find(moves_stack).map_or(0, |it| (it >> 32) as i32);
    added.min(0).unsigned_abs()
}

/// The functions of its own section that the code at `place` calls. A call that cannot be followed
/// may be of any but the kernel, which comes first.
fn called<'a>(
    code: &'a [u8],
    place: Range<usize>,
    starts: &'a BTreeMap<usize, usize>,
    architecture: u32,
) -> impl Iterator<Item = usize> + 'a {
    let following = (place.start + INSTRUCTION_BYTES..).step_by(INSTRUCTION_BYTES);
    let targets = instructions(code).zip(following).filter_map(move |(instruction, next)| {
        match opcode(instruction) {
            CALL_RELATIVE => match next.wrapping_add_signed(distance(instruction, architecture)) {
                target if starts.contains_key(&target) => Some(target..=target),
                // The instruction also serves as a jump.
                target if place.contains(&target) => None,
                _ => Some(1..=usize::MAX),
            },
            CALL_THROUGH_REGISTER => Some(1..=usize::MAX),
            _ => None,
        }
    });
    targets.flat_map(|targets| starts.range(targets).map(|(_, function)| *function))
}

/// The bytes from the instruction after a call to its target. They are counted in words, in bits 34
/// to 81. From sm_90 on, the count has a lower byte in bits 16 to 23.
fn distance(call: u128, architecture: u32) -> isize {
    let upper = (call as i128) << 46 >> 80;
    let words = if architecture < 90 { upper } else { upper << 8 | (call >> 16 & 0xff) as i128 };
    words as isize * 4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_of_a_call_give_their_distance() {
        assert_eq!(distance(0x001fea0003c3fffffffffcf000007944, 75), -784);
        assert_eq!(distance(0x001fea0003c3fffffffffffc00407944, 90), -768);
        assert_eq!(distance(0x003fea0003c000000000000000147944, 120), 80);
    }

    #[test]
    fn a_round_of_recursion_has_the_frames_of_its_cycle() {
        let calls = Calls {
            edges: [(1, 2), (2, 3), (3, 2), (3, 4), (4, 4), (5, 6)].into(),
            frames: [(1, 1000), (2, 16), (3, 32), (4, 80)].into(),
        };
        assert_eq!(calls.callees(1), BTreeSet::from([2, 3, 4]));
        assert_eq!(calls.recursion(1), Some(Recursion { least_bytes: 48, most_bytes: 80 }));
        assert_eq!(calls.recursion(5), None);
    }
}
