//! Reads a function of a CPU build as basic blocks.

use std::collections::BTreeSet;
use std::ops::{AddAssign, Range};

use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic, OpKind, Register};
use object::{Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::trace::MEASURES;

/// Instructions; operations on reals; divisions; calls of libm; private accesses that have no check.
#[derive(Clone, Copy, Default)]
pub struct Work(pub [u32; MEASURES]);

impl Work {
    pub fn instructions(self) -> u64 {
        self.0[0].into()
    }
}

impl AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|index| self.0[index].saturating_add(other.0[index]));
    }
}

/// The instructions of a check in line before its jump, with the one that gives it its address.
const CHECK_INSTRUCTIONS: u32 = 4;

#[derive(Default)]
pub struct Block {
    pub start: u64,
    pub work: Work,
    /// The return addresses of its checks and calls, but for those of libm.
    pub points: Vec<u64>,
    /// The library's own functions that it calls by name.
    pub callees: Vec<u64>,
    pub allocas: bool,
    /// The jump or return that it ends with. Without one, it runs on into the next.
    pub exit: Option<Instruction>,
}

/// A library's machine code, by the addresses in its file.
pub struct Text<'a> {
    file: &'a object::File<'a>,
    /// The name in each slot of the global offset table.
    imports: FxHashMap<u64, &'a str>,
}

impl<'a> Text<'a> {
    pub fn new(file: &'a object::File<'a>) -> Self {
        let imports = file.dynamic_relocations().into_iter().flatten().filter_map(|(slot, it)| {
            let RelocationTarget::Symbol(index) = it.target() else { return None };
            Some((slot, file.dynamic_symbol_table()?.symbol_by_index(index).ok()?.name().ok()?))
        });
        Self { file, imports: imports.collect() }
    }

    fn instructions(&self, start: u64) -> impl Iterator<Item = Instruction> {
        let bytes = self.file.sections().find_map(|section| {
            let offset = start.checked_sub(section.address()).filter(|&it| it < section.size())?;
            section.data().ok()?.get(offset as usize..)
        });
        Decoder::with_ip(64, bytes.unwrap_or_default(), start, DecoderOptions::NONE).into_iter()
    }

    /// What an entry of the procedure linkage table, or the stub of a check, leads to.
    fn import(&self, stub: u64) -> Option<&'a str> {
        let mut start = self.instructions(stub).take(6);
        let exit = start.find(|it| it.flow_control() != FlowControl::Next)?;
        self.imports
            .get(&exit.is_ip_rel_memory_operand().then(|| exit.ip_rel_memory_address())?)
            .copied()
    }

    pub fn blocks(&self, function: Range<u64>) -> Vec<Block> {
        let code = self.instructions(function.start).take_while(|it| it.ip() < function.end);
        let code = Vec::from_iter(code);
        let stays = |it: &Instruction| function.contains(&it.near_branch_target());
        let jumps = code.iter().filter(|it| !it.is_call_near() && stays(it));
        let labels = BTreeSet::from_iter(jumps.map(Instruction::near_branch_target));
        let is_exit = |it: &Instruction| match it.flow_control() {
            FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall => false,
            FlowControl::ConditionalBranch => stays(it),
            _ => true,
        };
        let blocks = code.chunk_by(|last, next| !is_exit(last) && !labels.contains(&next.ip()));
        blocks.map(|code| self.block(code, code.last().copied().filter(is_exit))).collect()
    }

    fn block(&self, code: &[Instruction], exit: Option<Instruction>) -> Block {
        let start = code.first().map_or(0, Instruction::ip);
        let mut block = Block { start, exit, ..Block::default() };
        let [mut all, mut real, mut divisions, mut math] = [0u32; 4];
        // g++ checks no access to an array whose address stays in its function.
        let [mut pointers, mut indexed, mut checked] = [0u32; 3];
        for instruction in code {
            all += 1;
            let target = instruction.near_branch_target();
            match instruction.flow_control() {
                FlowControl::ConditionalBranch if Some(instruction) != exit.as_ref() => {
                    let is_access =
                        self.import(target).is_some_and(|it| !it.ends_with("_function"));
                    all = all.saturating_sub(1 + if is_access { CHECK_INSTRUCTIONS } else { 2 });
                    checked = checked.saturating_add(is_access.into());
                    block.points.extend(is_access.then(|| instruction.next_ip()));
                }
                FlowControl::Call | FlowControl::IndirectCall => match self.import(target) {
                    Some(name) if !is_hook(name) => math += 1,
                    import => {
                        block.points.push(instruction.next_ip());
                        block.callees.extend(import.is_none().then_some(target));
                        block.allocas |= import == Some("__rex_sim_take_stack");
                        // One check serves any number of these moves.
                        if import.is_some_and(|name| name.starts_with("__tsan")) {
                            checked = u32::MAX;
                        }
                    }
                },
                _ => {}
            }
            use Mnemonic::*;
            match instruction.mnemonic() {
                Addsd | Addss | Subsd | Subss | Mulsd | Mulss | Minsd | Minss | Maxsd | Maxss
                | Comisd | Comiss | Ucomisd | Ucomiss => real += 1,
                Divsd | Divss | Sqrtsd | Sqrtss | Div | Idiv => divisions += 1,
                Lea | Nop => continue,
                _ => {}
            }
            if instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
                match (instruction.memory_base(), instruction.memory_index()) {
                    (Register::RIP | Register::RSP, _) | (Register::RBP, Register::None) => {}
                    (Register::RBP, _) => indexed += 1,
                    _ => pointers += 1,
                }
            }
        }
        let private = match checked {
            u32::MAX => indexed,
            _ => (indexed + pointers).saturating_sub(checked),
        };
        block.work = Work([all, real, divisions, math, private]);
        block
    }
}

fn is_hook(import: &str) -> bool {
    ["__tsan_", "__rex_sim_", "__wrap_"].iter().any(|prefix| import.starts_with(prefix))
        && !import.starts_with("__wrap_pow")
}
