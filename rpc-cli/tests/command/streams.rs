//! Tests of streams and children in the command.

use farcall::{ChildLifetime, ReplyStream, ServerOptions, Spawn, prelude::*};
use serde_json::json;

use crate::rig::TestServer;

#[derive(Remote, Default)]
struct Ticker;

#[derive(Remote, Default)]
struct Tape;

#[derive(serde::Serialize, serde::Deserialize)]
struct Quote {
    number: u32,
    by: Id<Ticker>,
}

#[farcall::methods]
impl Ticker {
    #[rpc(to = server, from = anyone)]
    fn quotes(&self, cx: &mut ServerCx<Self>, count: u32, failure: Option<String>) -> ReplyStream<Quote> {
        let (by, (mut sender, stream)) = (cx.id(), ReplyStream::pending());
        let send = async move {
            for number in 0..count {
                sender.send(Quote { number, by }).await.unwrap();
            }
            match failure {
                Some(why) => sender.fail(why),
                None => sender.finish(),
            }
        };
        cx.run_when(send, |_, ()| ());
        stream
    }
}

fn start() -> TestServer {
    let mut server = ServerOptions::new().bind("127.0.0.1:0").unwrap();
    let ticker = server.spawn(Ticker);
    server.spawn_with(Spawn::new(Tape).parent(ticker, ChildLifetime::Parent));
    TestServer::serve(server)
}

#[test]
fn call_prints_each_item_on_a_line() {
    let server = start();
    let lines = server.run("call", &["Ticker", "quotes", "10000", "--json"]).json_lines();
    assert!(lines.iter().map(|line| line["number"].clone()).eq((0..10_000).map(|number| json!(number))));
    assert_eq!(server.run("call", &["Ticker", "quotes", "0"]).exits(0).out, "");
    server.run("call", &["Ticker", "quotes", "1", "\"closed\\u001b\""]).exits(1).prints("Ticker#").says("closed");
    server.run("list", &["Ticker"]).exits(0).prints("-> ReplyStream<Quote>").prints("struct Quote");
}

#[test]
fn objects_names_a_childs_parent() {
    let server = start();
    server.run("objects", &["Tape"]).exits(0).prints(" in Ticker#");
    let [ticker, tape] = ["Ticker", "Tape"].map(|name| server.run("objects", &[name, "--json"]).json());
    assert_eq!(tape[0]["parent"], ticker[0]["id"]);
}
