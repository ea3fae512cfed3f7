//! What lowering decides for a region.

mod caching;
mod calls;
mod chunks;
mod combining;
mod contracts;
mod directives;
mod host_flow;
mod host_flow_c;
mod kernels;
mod locality;
mod loops;
mod openacc_compute;
mod openacc_data;
mod picks;
mod scalars;
mod schedule;
mod schedule_c;
mod shortcuts;
mod stages;
mod support;
mod teams;
mod validator;
mod waits;
mod waits_c;
