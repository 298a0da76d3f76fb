//! The workloads other than plain calls.

pub mod arena;
pub mod burst;
pub mod bytes;
pub mod dispatch;
pub mod fanout;
pub mod flood;
pub mod idle;
pub mod internet;
pub mod limits;
pub mod tick;
pub mod wire;
pub mod zones;
