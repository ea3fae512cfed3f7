//! Launches a kernel that the user wrote as its contract says, whatever lowering would now choose.
//!
//! Any shortcut can be given up, and any bound passed. What the region needs and the contract lacks
//! stays in the kernel, where [`Contract::breach`] finds it. The body no longer fits the launch: it
//! only says which types and procedures the user's kernel may name.

use rex_ir::plan::{
    AXES, BlockSize, Contract, Count, Demand, Holder, Kernel, Parameter, Passing, Quantity, Size,
    Slot, Writers,
};
use rex_ir::{LoopControl, Unit};

use super::cover;
use crate::analysis::Analysis;

/// `lends_room` says that the kernel calls a procedure which takes its [`Parameter::Room`].
pub fn honour(contract: &Contract, kernel: &mut Kernel, lends_room: bool, analysis: &Analysis) {
    kernel.is_tuned = true;
    kernel.components.clear();
    grid(contract, kernel, analysis.unit);
    passing(contract, kernel, analysis.unit);
    let origins = if kernel.geometry.covers {
        cover::origins(&kernel.geometry.axes, analysis)
    } else {
        Vec::new()
    };
    let is_needed = |parameter: &&Parameter| match parameter {
        Parameter::Variable(_)
        | Parameter::DeviceNumber
        | Parameter::Scratch(_)
        | Parameter::Ending => true,
        Parameter::Room => lends_room,
        _ => false,
    };
    let needed = kernel.parameters.iter().filter(is_needed).cloned();
    let needed = needed.chain(origins.into_iter().map(|axis| Parameter::Origin { axis }));

    let (offered, names) = (offered(kernel), kernel.capture_names(analysis.unit));
    let slots: Vec<_> = offered.iter().map(|it| Slot::of(it, kernel, &names)).collect();
    let find = |slot| Some(offered[slots.iter().position(|it| it == slot)?].clone());
    let mut parameters: Vec<_> = contract.parameters.iter().filter_map(find).collect();
    let lacking: Vec<_> = needed.filter(|it| !parameters.contains(it)).collect();
    parameters.extend(lacking);
    lay_out(kernel, parameters);
}

fn grid(contract: &Contract, kernel: &mut Kernel, unit: &Unit) {
    let is_arranged = Contract::of(kernel, unit).axes == contract.axes;
    let geometry = &mut kernel.geometry;
    geometry.covers &= contract.thread_per_iteration;
    if !is_arranged {
        let loops = || geometry.axes.iter().flatten();
        let find = |name: &String| loops().find(|it| unit[it.variable].name == *name).cloned();
        let axis =
            |names: &Vec<String>| names.iter().map(find).collect::<Option<Vec<LoopControl>>>();
        geometry.axes = contract.axes.iter().map(axis).collect::<Option<_>>().unwrap_or_default();
    }
    if contract.one_team {
        geometry.teams = Count::One;
    }
    if contract.one_thread {
        geometry.threads = Count::One;
    }
    if let (BlockSize::Exactly(size), None) = (geometry.block_size, contract.block_size) {
        geometry.block_size = BlockSize::AtMost(size);
    }
}

fn passing(contract: &Contract, kernel: &mut Kernel, unit: &Unit) {
    let names = kernel.capture_names(unit);
    for capture in &mut kernel.captures {
        let is = |slot: fn(String) -> Slot| {
            contract.parameters.contains(&slot(names[&capture.symbol].clone()))
        };
        match capture.passing {
            Passing::Value if is(Slot::Copy) => capture.passing = Passing::Copied,
            Passing::ValueUnlessPresent if is(Slot::Mapped) => capture.passing = Passing::Mapped,
            Passing::ValueUnlessPresent if is(Slot::InPlace) => {
                capture.writers = capture.writers.max(Writers::OtherNames);
            }
            _ => {}
        }
        capture.compact = false;
        capture.apart.take_if(|_| !contract.rows.is_some_and(|rows| rows.are_checked));
        capture.apart.iter_mut().for_each(|apart| apart.restricts = false);
    }
}

/// All that the host can pass.
fn offered(kernel: &Kernel) -> Vec<Parameter> {
    let mut all = kernel.parameters.clone();
    for capture in &kernel.captures {
        let symbol = capture.symbol;
        all.push(Parameter::Length(symbol));
        for dimension in 0..capture.dimensions.len() {
            all.push(Parameter::Lower { symbol, dimension });
            all.push(Parameter::Extent { symbol, dimension });
            all.push(Parameter::Stride { symbol, dimension });
        }
    }
    all.extend((0..AXES.len()).map(|axis| Parameter::Origin { axis }));
    all.extend([Parameter::DeviceNumber, Parameter::Room]);
    all
}

/// Gives the kernel these parameters, and moves what refers to the old ones by their indices.
fn lay_out(kernel: &mut Kernel, parameters: Vec<Parameter>) {
    let position = |old| parameters.iter().position(|new| new == old);
    let moved: Vec<_> = kernel.parameters.iter().map(position).collect();
    for dimension in kernel.captures.iter_mut().flat_map(|capture| &mut capture.dimensions) {
        let bounds = [&mut dimension.lower, &mut dimension.extent];
        for quantity in bounds.into_iter().chain(&mut dimension.stride) {
            if let Quantity::Parameter(old) = *quantity {
                *quantity = moved[old].map_or(Quantity::Unused, Quantity::Parameter);
            }
        }
    }
    kernel.allocates |= parameters.contains(&Parameter::Room);
    if kernel.allocates {
        let Demand { room, thread, team, shared } =
            kernel.private_bytes.get_or_insert_with(Demand::none);
        // The user's text may not open the team's room.
        *shared = Size::Constant(0);
        [room, thread, team].into_iter().for_each(|size| move_holders(size, &moved));
    }
    kernel.parameters = parameters;
}

/// A size is only an estimate, so one whose parameter is gone can count as nothing.
fn move_holders(size: &mut Size, moved: &[Option<usize>]) {
    match size {
        Size::Integer { holder: Holder::Parameter(index), .. } => match moved[*index] {
            Some(new) => *index = new,
            None => *size = Size::Constant(0),
        },
        Size::Quotient(dividend, _) => move_holders(dividend, moved),
        Size::Sum(all) | Size::Product(all) | Size::Max(all) | Size::Min(all) => {
            all.iter_mut().for_each(|operand| move_holders(operand, moved));
        }
        _ => {}
    }
}
