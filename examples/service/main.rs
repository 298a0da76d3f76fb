//! An async service and its client, on tokio and over QUIC.

use std::time::Duration;

use farcall::{Reason, ReplyStream, prelude::*};
use tokio::time::sleep;

#[derive(Remote, Default)]
#[remote(singleton)]
struct Accounts {
    logins: u32,
}

#[farcall::methods]
impl Accounts {
    /// Awaits a database that takes `millis` to answer, and then finishes in the world.
    #[rpc(to = server, from = anyone)]
    fn log_in(&self, cx: &mut ServerCx<Self>, name: String, millis: u64) -> Reply<Option<String>> {
        cx.run_when(sleep(Duration::from_millis(millis)), move |world, ()| {
            let accounts = world.get_mut(Self::ID)?;
            accounts.logins += 1;
            Some(format!("{name} is login {}", accounts.logins))
        })
    }

    #[rpc(to = server, from = anyone)]
    fn news(&self, count: u32) -> ReplyStream<String> {
        let (mut sender, stream) = ReplyStream::pending();
        tokio::spawn(async move {
            for number in 1..=count {
                let Ok(()) = sender.send(format!("headline {number}")).await else { return };
            }
            sender.finish();
        });
        stream
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> farcall::Result<()> {
    let mut server = farcall::bind("127.0.0.1:0")?;
    server.spawn_singleton(Accounts::default());
    let client = farcall::connect(server.invite())?.into_handle()?;
    let server = server.into_handle()?;

    println!("{:?}", client.at(Accounts::ID).log_in("Ada".into(), 5).await?);

    // The server is awaiting this login while the news come, and drops it when it is cancelled.
    let slow = client.at(Accounts::ID).log_in("Bo".into(), 1_000);
    let mut news = client.at(Accounts::ID).news(3);
    while let Some(headline) = news.next().await {
        println!("{}", headline?);
    }
    slow.cancel();
    assert_eq!(slow.await.unwrap_err().reason(), &Reason::Cancelled);

    sleep(Duration::from_millis(1_100)).await;
    let logins = server.with(|world| world.get(Accounts::ID).map(|accounts| accounts.logins)).await?;
    println!("logins after the cancelled one: {logins:?}");
    assert_eq!(logins, Some(1));
    Ok(())
}
