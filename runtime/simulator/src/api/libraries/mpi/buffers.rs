//! Which bytes MPI's routines use. One that is not here works all the same, unchecked.

use std::ffi::c_int;
use std::ops::Range;

use rex_profile::kernel::Action;

use super::library::{Datatype, Library};
use crate::api::libraries::gate::Words;
use crate::api::lock;
use crate::memory::ARENA;

/// One buffer of a call.
pub struct Touch {
    pub runs: Vec<Range<usize>>,
    pub action: Action,
    /// The message may be shorter, so the buffer may be too.
    pub is_at_most: bool,
}

/// All its numbers are the positions of arguments.
#[derive(Clone, Copy)]
struct Buffer {
    address: usize,
    count: usize,
    datatype: usize,
    action: Action,
    blocks: Blocks,
    party: Party,
}

#[derive(Clone, Copy)]
enum Blocks {
    One,
    EachRank,
    /// The count is a list with one for each rank, and that of their displacements follows it.
    Listed,
}

/// Who uses a buffer. The root is the last argument but one, and the communicator the last.
#[derive(Clone, Copy, PartialEq)]
enum Party {
    /// Any process whose peer, at this position, is not `MPI_PROC_NULL`.
    WithPeer(usize),
    Local,
    All,
    Root,
    Others,
}

pub struct Signature {
    buffers: Vec<Buffer>,
    /// Of the blocking form, without a status.
    arguments: usize,
    /// Its position, unless the routine blocks.
    pub request: Option<usize>,
    pub is_persistent: bool,
}

/// The number of arguments and the buffers of a blocking routine.
fn blocking(stem: &str) -> Option<(usize, Vec<Buffer>)> {
    use {Blocks::*, Party::*};
    let buffer = |action| {
        move |[address, count, datatype]: [usize; 3], blocks, party| Buffer {
            address,
            count,
            datatype,
            action,
            blocks,
            party,
        }
    };
    let (read, write) = (buffer(Action::Read), buffer(Action::Write));
    let (sent, received) = (read([0, 1, 2], One, WithPeer(3)), write([0, 1, 2], One, WithPeer(3)));
    let (own, operand) = (read([0, 1, 2], One, All), read([0, 2, 3], One, All));
    Some(match stem {
        "send" | "bsend" | "ssend" | "rsend" => (6, vec![sent]),
        "recv" => (6, vec![received]),
        "mrecv" => (4, vec![write([0, 1, 2], One, Local)]),
        "sendrecv" => (11, vec![sent, write([5, 6, 7], One, WithPeer(8))]),
        "sendrecv_replace" => (8, vec![sent, write([0, 1, 2], One, WithPeer(5))]),
        "bcast" => (5, vec![read([0, 1, 2], One, Root), write([0, 1, 2], One, Others)]),
        "reduce" => (7, vec![operand, write([1, 2, 3], One, Root)]),
        "allreduce" | "scan" | "exscan" => (6, vec![operand, write([1, 2, 3], One, All)]),
        "reduce_scatter_block" => {
            (6, vec![read([0, 2, 3], EachRank, All), write([1, 2, 3], One, All)])
        }
        "gather" => (8, vec![own, write([3, 4, 5], EachRank, Root)]),
        "gatherv" => (9, vec![own, write([3, 4, 6], Listed, Root)]),
        "allgather" => (7, vec![own, write([3, 4, 5], EachRank, All)]),
        "allgatherv" => (8, vec![own, write([3, 4, 6], Listed, All)]),
        "scatter" => (8, vec![read([0, 1, 2], EachRank, Root), write([3, 4, 5], One, All)]),
        "scatterv" => (9, vec![read([0, 1, 3], Listed, Root), write([4, 5, 6], One, All)]),
        "alltoall" => (7, vec![read([0, 1, 2], EachRank, All), write([3, 4, 5], EachRank, All)]),
        "alltoallv" => (9, vec![read([0, 1, 3], Listed, All), write([4, 5, 7], Listed, All)]),
        "put" | "rput" | "accumulate" | "raccumulate" => (0, vec![sent]),
        "get" | "rget" => (0, vec![received]),
        "pack" => (0, vec![read([0, 1, 2], One, Local)]),
        "unpack" => (0, vec![write([3, 4, 5], One, Local)]),
        "file_write" | "file_write_all" => (0, vec![read([1, 2, 3], One, Local)]),
        "file_write_at" | "file_write_at_all" => (0, vec![read([2, 3, 4], One, Local)]),
        "file_read" | "file_read_all" => (0, vec![write([1, 2, 3], One, Local)]),
        "file_read_at" | "file_read_at_all" => (0, vec![write([2, 3, 4], One, Local)]),
        _ => return None,
    })
}

impl Signature {
    /// `stem` is the name in lower case, without its prefix.
    pub fn of(stem: &str) -> Option<Self> {
        if let Some((arguments, buffers)) = blocking(stem) {
            return Some(Self { buffers, arguments, request: None, is_persistent: false });
        }
        let persistent = stem.strip_suffix("_init");
        let (arguments, buffers) = blocking(persistent.or(stem.strip_prefix('i'))?)?;
        // A persistent collective has an info before its request.
        let has_info = persistent.is_some() && !matches!(buffers[0].party, Party::WithPeer(_));
        let request = Some(arguments + usize::from(has_info));
        Some(Self { buffers, arguments, request, is_persistent: persistent.is_some() })
    }

    /// Those of its buffers that the driver knows.
    pub fn touches(&self, library: &Library, words: &Words) -> Vec<Touch> {
        let is_known =
            |address| ARENA.contains(&address) || lock().memory.find(address, 1).is_some();
        let buffers = self.buffers.iter().filter(|buffer| is_known(words[buffer.address]));
        buffers.filter_map(|buffer| self.touch(buffer, library, words)).collect()
    }

    fn touch(&self, buffer: &Buffer, library: &Library, words: &Words) -> Option<Touch> {
        let int = |position: usize| words[position] as c_int;
        let (ranks, is_used) = match buffer.party {
            Party::WithPeer(peer) => (1, int(peer) != library.no_process),
            Party::Local => (1, true),
            party => {
                let (rank, ranks) = library.group(words[self.arguments - 1])?;
                let is_root = rank == int(self.arguments - 2);
                (ranks as usize, party == Party::All || is_root == (party == Party::Root))
            }
        };
        // SAFETY: where the buffer is used, the program passes a number for each rank.
        let listed =
            |position: usize, rank| unsafe { *(words[position] as *const c_int).add(rank) };
        let mut blocks: Vec<(isize, isize)> = match buffer.blocks {
            _ if !is_used => return None,
            Blocks::One => vec![(0, int(buffer.count) as isize)],
            Blocks::EachRank => vec![(0, int(buffer.count) as isize * ranks as isize)],
            Blocks::Listed => (0..ranks)
                .map(|it| {
                    (listed(buffer.count + 1, it) as isize, listed(buffer.count, it) as isize)
                })
                .collect(),
        };
        blocks.retain(|&(_, count)| count > 0);
        let datatype = library.datatype(blocks.first().map(|_| words[buffer.datatype])?)?;
        let runs =
            blocks.into_iter().flat_map(|block| runs(words[buffer.address], block, &datatype));
        let is_alone = matches!(buffer.party, Party::WithPeer(_) | Party::Local);
        let is_at_most = is_alone && buffer.action == Action::Write;
        Some(Touch { runs: runs.collect(), action: buffer.action, is_at_most })
    }
}

/// The bytes of so many elements, from the one at an index.
fn runs(base: usize, (first, count): (isize, isize), datatype: &Datatype) -> Vec<Range<usize>> {
    let at = |element: isize, offset: isize| {
        base.wrapping_add_signed(element.wrapping_mul(datatype.extent).wrapping_add(offset))
    };
    match &datatype.runs[..] {
        [run] if run.end - run.start == datatype.extent => {
            Vec::from_iter(Some(at(first, run.start)..at(first + count, run.start)))
        }
        runs => (first..first + count)
            .flat_map(|element| {
                runs.iter().map(move |it| at(element, it.start)..at(element, it.end))
            })
            .collect(),
    }
}
