//! A server's options, as plain data.

use std::time::Duration;

use super::admission::BanStore;
use crate::{
    interest::Plane,
    session::DEFAULT_BUDGET,
    types::{Error, ErrorKind, Limits, Result},
};

/// The plain data behind `ServerOptions`.
#[expect(missing_docs, reason = "the options that fill it in are documented")]
pub struct ServerConfig {
    pub limits: Limits,
    pub name: String,
    pub game: String,
    pub version: String,
    pub password: Option<String>,
    pub max_players: Option<u32>,
    pub resume_grace: Duration,
    pub keeps_objects_of_leavers: bool,
    pub plane: Plane,
    pub cell_size: Option<f32>,
    pub budget: u32,
    pub ban_store: Option<Box<dyn BanStore>>,
    pub first_stamp: u64,
    pub requires_same_build: bool,
    pub withholds_docs: bool,
    /// The number of this run, from which the server's ids are made. It must be above 0, and unique among all runs of
    /// all servers of this world, so that no two runs make the same id.
    pub start: Option<u64>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            limits: Limits::default(),
            name: String::new(),
            game: String::new(),
            version: String::new(),
            password: None,
            max_players: None,
            resume_grace: Duration::from_secs(30),
            keeps_objects_of_leavers: false,
            plane: Plane::XY,
            cell_size: None,
            budget: DEFAULT_BUDGET,
            ban_store: None,
            first_stamp: 0,
            requires_same_build: false,
            withholds_docs: false,
            start: None,
        }
    }
}

impl ServerConfig {
    pub(super) fn check(&self) -> Result<()> {
        if let Some(size) = self.cell_size.filter(|size| !(size.is_normal() && *size > 0.0)) {
            return Err(Error::new(ErrorKind::Invalid, format!("`cell_size` must be above 0 and finite, not {size}")));
        }
        self.limits.check()
    }
}
