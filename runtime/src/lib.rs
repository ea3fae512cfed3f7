//! The library that translated programs link.
//!
//! Generated code describes a construct in a series of calls ([`interface`]), which fill a per-thread
//! [`construct::Construct`]. The call that ends the series turns it into map entries ([`data`]) and a
//! grid ([`launch`]), and hands those to an [`engine`], which keeps the device data environment.

mod construct;
mod data;
mod engine;
mod host;
mod interface;
mod launch;
mod library;
mod observer;
mod openacc;
mod program;
mod recent;
mod report;
mod spans;
mod stages;
mod trace;
