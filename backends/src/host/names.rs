//! Names and spellings that the two host languages and the image file share.

use rex_abi::named::{assumed, axis, claim, component, control, dependence, flag, standard, way};
use rex_abi::{Constant, Routine};
use rex_ir::directives::Standard;
use rex_ir::plan::{
    Apart, Claim, Component, ComponentKind, Control, DependenceKind, Keeping, Plan, Request,
    Supplied, Transfer, Waiting, Way,
};
use rex_ir::{Expr, Field, Global, GlobalScope, Indirection, Linkage, Type, Unit};

pub const AXES: [Constant; 3] = [axis::X, axis::Y, axis::Z];

/// The function that gives a kernel's identity.
pub fn identity(kernel: &str) -> String {
    format!("rex_kernel_{kernel}")
}

/// A host function that tells the runtime where `declare target` variables are.
pub struct Reporter<'a> {
    pub name: String,
    pub scope: &'a GlobalScope,
    pub globals: Vec<&'a Global>,
}

pub fn reporters(plan: &Plan) -> impl Iterator<Item = Reporter<'_>> {
    scopes(plan).filter(|reporter| !reporter.scope.is_program)
}

/// The one that tells where the common blocks are that last on the device.
pub fn commons_reporter(plan: &Plan) -> Option<String> {
    (!plan.unit.whereabouts.lasting.is_empty()).then(|| format!("rex_commons_{}", plan.tag))
}

/// The variables of a Fortran main program, which reports them itself.
pub fn program_globals(plan: &Plan) -> Vec<&Global> {
    scopes(plan).filter(|it| it.scope.is_program).flat_map(|it| it.globals).collect()
}

fn scopes(plan: &Plan) -> impl Iterator<Item = Reporter<'_>> {
    let unit = &plan.unit;
    unit.global_scopes.iter().enumerate().filter_map(move |(index, scope)| {
        let has_twin = |global: &&Global| {
            global.scope == Some(index)
                && global.linkage != Linkage::Imported
                && !global.link
                && unit[global.symbol].indirection == Indirection::Direct
        };
        let globals: Vec<_> = unit.globals.iter().filter(has_twin).collect();
        let name = format!("rex_globals_{}_{index}", plan.tag);
        (!globals.is_empty()).then_some(Reporter { name, scope, globals })
    })
}

pub fn c_string(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for (index, &byte) in bytes.iter().enumerate() {
        // Two question marks could start a trigraph.
        let follows_itself = byte == b'?' && index > 0 && bytes[index - 1] == b'?';
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte as char]),
            b'\n' => text.push_str("\\n"),
            b' '..=b'~' if !follows_itself => text.push(byte as char),
            _ => text.push_str(&format!("\\{byte:03o}")),
        }
    }
    text + "\""
}

/// Text for a message, that is safe in any literal and in libomptarget's `;`-separated fields.
pub fn plain(text: &str) -> String {
    let is_safe = |it: char| (it.is_ascii_graphic() || it == ' ') && !";\\'\"".contains(it);
    text.chars().map(|it| if is_safe(it) { it } else { '_' }).collect()
}

/// The field that `base` is followed by in a designator.
pub fn field<'a>(unit: &'a Unit, base: &Expr, index: usize) -> Option<&'a Field> {
    let ty = if let Type::Pointer(pointee) = &base.ty { pointee } else { &base.ty };
    match ty.element() {
        Type::Record(record) => unit[*record].fields.get(index),
        _ => None,
    }
}

/// Those of the constants that hold.
pub fn chosen(all: impl IntoIterator<Item = (bool, Constant)>) -> Vec<Constant> {
    all.into_iter().filter_map(|(holds, constant)| holds.then_some(constant)).collect()
}

pub fn transfer(transfer: Transfer) -> Vec<Constant> {
    let Transfer { to, from, delete, .. } = transfer;
    if transfer.private {
        return vec![flag::PRIVATE];
    }
    chosen([
        (to && from, flag::TOFROM),
        (to && !from, flag::TO),
        (from && !to, flag::FROM),
        (!to && !from && !delete, flag::ALLOC),
        (delete, flag::DELETE),
        (transfer.always, flag::ALWAYS),
        (transfer.close, flag::CLOSE),
        (transfer.present, flag::PRESENT),
        (transfer.if_present, flag::IF_PRESENT),
        (transfer.zero, flag::ZERO),
        (transfer.uncounted, flag::UNCOUNTED),
        (transfer.lent, flag::LENT),
        (transfer.structured, flag::STRUCTURED),
        (transfer.implicit, flag::IMPLICIT),
        (transfer.member, flag::MEMBER),
        (transfer.unwritten, flag::UNWRITTEN),
        (transfer.read_through, flag::READ_THROUGH),
        (transfer.pointers, flag::POINTERS),
        (transfer.if_reached, flag::IF_REACHED),
        (from && transfer.back_if_reached, flag::BACK_IF_REACHED),
        (from && transfer.back_if_writable, flag::BACK_IF_WRITABLE),
        (transfer.alone_if_reached, flag::ALONE_IF_REACHED),
    ])
}

pub fn standard(it: Standard) -> Constant {
    match it {
        Standard::OpenMp => standard::OPENMP,
        Standard::OpenAcc => standard::OPENACC,
    }
}

pub fn control(it: Control) -> Constant {
    match it {
        Control::Synchronize => control::SYNCHRONIZE,
        Control::Start => control::START,
        Control::ShutDown => control::SHUT_DOWN,
        Control::Select => control::SELECT,
    }
}

pub fn claim(it: Claim) -> Constant {
    match it {
        Claim::Discarded => claim::DISCARDED,
        Claim::Released => claim::RELEASED,
        Claim::OnlyRead => claim::ONLY_READ,
        Claim::Untouched => claim::UNTOUCHED,
    }
}

/// `None` for a depend object, whose constant is the host compiler's own.
pub fn dependence(kind: DependenceKind, item: &Option<Expr>) -> Option<Constant> {
    match kind {
        _ if item.is_none() => Some(dependence::ALL_MEMORY),
        DependenceKind::In => Some(dependence::IN),
        DependenceKind::Inout => Some(dependence::INOUT),
        DependenceKind::Mutexinoutset => Some(dependence::MUTEXINOUTSET),
        DependenceKind::Inoutset => Some(dependence::INOUTSET),
        DependenceKind::Object => None,
    }
}

pub fn component(it: &Component) -> Vec<Constant> {
    let kind = match it.kind {
        ComponentKind::Embedded => component::EMBEDDED,
        ComponentKind::Allocatable => component::ALLOCATABLE,
        ComponentKind::Resident => component::SHALLOW,
        ComponentKind::Pointer => component::POINTER,
        ComponentKind::Target => component::TARGET,
        ComponentKind::Address => component::PLAIN_POINTER,
        ComponentKind::Kept => component::KEPT,
        ComponentKind::Again => component::AGAIN,
        ComponentKind::Extension => component::EXTENSION,
    };
    chosen([
        (true, kind),
        (it.unwritten, flag::UNWRITTEN),
        (it.pointers, flag::POINTERS),
        (it.copied, flag::COPIED),
        (it.polymorphic, component::POLYMORPHIC),
        (it.dispatched, component::DISPATCHED),
    ])
}

/// For a variable that is given by its address.
/// What is added to a way, for the first kernel of a pair.
pub fn assumptions(compact: bool, apart: Option<Apart>) -> Vec<Constant> {
    chosen([
        (compact, assumed::COMPACT),
        (apart.is_some_and(|it| !it.is_written), assumed::READ_APART),
        (apart.is_some_and(|it| it.is_written), assumed::WRITTEN_APART),
        (apart.is_some_and(|it| it.is_bounded), assumed::BOUNDED),
    ])
}

pub fn way(it: Way) -> Constant {
    match it {
        Way::Value => way::VALUE,
        Way::CurrentValue => way::CURRENT_VALUE,
        Way::Address => way::ADDRESS,
        Way::Mapped => way::MAPPED,
        Way::Translated => way::MAPPED_POINTER,
        Way::PresentCopy => way::PRESENT_COPY,
        Way::Copy => way::COPY,
        // It has a routine of its own, and its value is an address.
        Way::Kept(_) => way::ADDRESS,
        Way::Keep => way::HOLD,
        Way::KeepBlank => way::HOLD_BLANK,
        Way::KeepPointer => way::HOLD_POINTER,
        Way::Consult => way::CONSULT,
        Way::Result => way::RESULT,
    }
}

pub fn kept(it: Keeping) -> (Routine, String) {
    match it {
        Keeping::Copy(index) => (Routine::PassHeld, index.to_string()),
        Keeping::Slot(slot) => (Routine::PassKept, slot.to_string()),
    }
}

pub fn supplied(it: Supplied) -> Constant {
    match it {
        Supplied::DeviceNumber => way::DEVICE_NUMBER,
        Supplied::Origin { axis } => [way::ORIGIN_X, way::ORIGIN_Y, way::ORIGIN_Z][axis],
        Supplied::Room => way::ROOM,
        Supplied::Scratch => way::SCRATCH,
        Supplied::Ending => way::ENDING,
    }
}

pub fn partial(kind: rex_ir::plan::PartialKind) -> Constant {
    use rex_ir::plan::PartialKind::*;
    match kind {
        Parts => way::PARTIAL,
        Scan => way::PARTIAL_SCAN,
        Sums { is_double: false } => way::PARTIAL_FLOATS,
        Sums { is_double: true } => way::PARTIAL_DOUBLES,
    }
}

pub fn waiting(waiting: Waiting) -> Routine {
    match waiting {
        Waiting::Queue => Routine::Queue,
        Waiting::QueueEnd => Routine::QueueEnd,
        Waiting::Wait => Routine::Wait,
        Waiting::Expect => Routine::Expect,
        Waiting::Enter => Routine::Enter,
        Waiting::Leave => Routine::Leave,
    }
}

pub fn request(it: Request) -> Routine {
    match it {
        Request::Teams => Routine::Teams,
        Request::Threads => Routine::Threads,
        Request::ThreadLimit => Routine::ThreadLimit,
        Request::Gap => Routine::Gap,
    }
}
