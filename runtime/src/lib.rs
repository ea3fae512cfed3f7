//! The library that translated programs link.
//!
//! Generated code describes a construct in a series of calls ([`c`], [`fortran`]), which fill a
//! per-thread [`construct::Construct`]. The call that ends the series turns it into libomptarget's
//! arrays ([`entries`]) and runs it, at once or as a task. libomptarget keeps the device data
//! environment, and only this crate knows its structures ([`omptarget`]). [`notes`] hold the little
//! that it does not know about its mappings.

mod c;
mod company;
mod components;
mod conditions;
mod construct;
mod cuda;
mod demand;
mod descriptor;
mod device_addresses;
mod entries;
mod execute;
mod exports;
mod fortran;
mod geometry;
mod image;
mod implicit;
mod launch;
mod league;
mod library;
mod limits;
mod notes;
mod observer;
mod omptarget;
mod output;
mod overlap;
mod private;
mod registry;
mod report;
mod routes;
mod scratch;
mod site;
mod stack;
mod stages;
mod storage;
mod target;
mod task;
mod trace;
