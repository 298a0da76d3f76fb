//! A client written from docs/protocol.md, which sends what the API would refuse to.

#[path = "../../../../../../tests/behaviour/framing.rs"]
mod framing;

use anyhow::{Context, Result};
use bytes::Bytes;
use farcall::Limits;
use farcall_core::internal::link::{ConnId, Link, LinkEvent};

pub(crate) use self::framing::varint;
use self::framing::{batch, with_length};
use super::rig::Rig;

/// A batch with one call to the probe.
pub fn call(method: &str, arguments: &[u8]) -> Result<Vec<u8>> {
    let mut methods = farcall::schema().types().iter().flat_map(|of| of.methods.iter().map(move |it| (of, it)));
    let index = methods.position(|(of, it)| of.name == "Probe" && it.name == method).context("no such method")?;
    // The probe is the first thing that the server spawns.
    let handle = 1;
    Ok(batch(&[&varint(16 + 4 * index as u64)[..], &varint(handle), arguments].concat()))
}

pub struct Raw(Box<dyn Link>);

impl Raw {
    /// Connects, and says nothing.
    pub fn dial(rig: &mut Rig) -> Result<Self> {
        let mut raw = Self(Box::new(rig.net.network().dial(&Limits::default())));
        rig.until(|_| raw.receive().is_some())?;
        Ok(raw)
    }

    /// Joins with an empty hello.
    pub fn join(rig: &mut Rig) -> Result<Self> {
        let mut raw = Self::dial(rig)?;
        raw.send(with_length(&[0x80]));
        rig.until(|_| raw.receive().is_some())?;
        rig.frame();
        raw.receive();
        Ok(raw)
    }

    pub fn send(&mut self, bytes: Vec<u8>) {
        self.0.send(ConnId(0), 0, 0, Bytes::from(bytes));
        self.0.commit();
    }

    /// What has come on the streams, as text, if anything has happened.
    pub fn receive(&mut self) -> Option<String> {
        let mut events = Vec::new();
        self.0.receive(&mut events);
        let texts = events.iter().filter_map(|event| match event {
            LinkEvent::Stream(_, _, bytes) => Some(String::from_utf8_lossy(bytes)),
            _ => None,
        });
        (!events.is_empty()).then(|| texts.collect())
    }
}
