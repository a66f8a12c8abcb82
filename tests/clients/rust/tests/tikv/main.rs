//! TiKV's Rust client against the node at `$EBBKV_ADDR`; `test_tikv_rust.py` starts that node.
//!
//! Each test begins by emptying the node, so they must run one at a time.

mod client_bugs;
mod coprocessor;
mod keyspaces;
mod model;
mod query;
mod raw;
mod resume;
mod support;
mod tls;
mod transactions;
