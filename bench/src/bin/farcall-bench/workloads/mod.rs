//! The workloads other than plain calls.

pub mod arena;
pub mod awaited;
pub mod burst;
pub mod bytes;
pub mod dispatch;
pub mod fanout;
pub mod flood;
pub mod idle;
pub mod internet;
pub mod large_field;
pub mod limits;
pub mod stream;
pub mod tick;
pub mod views;
pub mod wire;
pub mod zones;
