//! A download over quinn with its default congestion controller, Cubic.

use std::{convert::Infallible, time::Duration};

use anyhow::{Context, Result, bail};
use futures_util::future::try_join;

use super::relay::Route;
use crate::{clock, contestants::net};

net::quic_endpoints!(quinn, streams: 1u32);

/// Returns the download's route, and a function that downloads until the given time.
pub fn prepare() -> Result<(Route, impl FnOnce(Duration) -> Result<()>)> {
    let runtime = net::runtime()?;
    let (server, (address, certificate)) = runtime.block_on(async { bind() })?;
    let route = Route::to(address)?;
    let contact = (route.address()?, certificate);
    let run = move |end: Duration| {
        runtime.block_on(async {
            let transfer = try_join(send(&server), receive(&contact));
            match tokio::time::timeout(end.saturating_sub(clock::now()), transfer).await {
                Ok(Err(error)) => Err(error),
                Err(_) => Ok(()),
            }
        })
    };
    Ok((route, run))
}

async fn send(server: &quinn::Endpoint) -> Result<Infallible> {
    let connection = server.accept().await.context("the endpoint has closed")?.await?;
    let (mut stream, _request) = connection.accept_bi().await?;
    loop {
        stream.write_all(&[0; 16 << 10]).await?;
    }
}

async fn receive(contact: &net::Contact) -> Result<Infallible> {
    let connection = dial(&endpoint(None)?, contact).await?;
    let (mut request, mut stream) = connection.open_bi().await?;
    request.write_all(&[0]).await?;
    while stream.read_chunk(usize::MAX, true).await?.is_some() {}
    bail!("the download has ended")
}
