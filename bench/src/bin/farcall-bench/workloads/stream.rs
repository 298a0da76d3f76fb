//! `stream`: a large stream from a sender that never pauses, to a reader that does.

use std::{fs, thread, time::Duration};

use anyhow::{Context, Result, ensure};
use farcall::{Limits, ReplyStream, prelude::*};
use farcall_bench::{
    drive,
    job::{Figures, Job, figures},
    process::{Child, Parent},
};

use crate::{
    clock,
    contestants::{farcall::server, net},
};

const ITEM_BYTES: usize = 16 << 10;
/// The reader sleeps for a millisecond after this many items, and for two seconds after a quarter of the stream.
const ITEMS_PER_PAUSE: usize = 8;

#[derive(Remote, Default)]
#[remote(singleton)]
struct Well;

#[farcall::methods]
impl Well {
    #[rpc(to = server, from = anyone)]
    fn pour(&self, cx: &mut ServerCx<Self>, items: usize) -> ReplyStream<String> {
        let (mut sender, stream) = ReplyStream::pending();
        let pour = async move {
            for number in 0..items {
                let Ok(()) = sender.send(item(number)).await else { return };
            }
            sender.finish();
        };
        cx.run_when(pour, |_, ()| ());
        stream
    }
}

fn item(number: usize) -> String {
    format!("{number:016}").repeat(ITEM_BYTES / 16)
}

/// The most memory that a process has ever had resident, in MiB.
fn peak_mib(process: u32) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}

pub fn serve(parent: &Parent, _: &Job) -> Result<()> {
    let mut server = server(Limits::default(), 0)?;
    server.spawn_singleton(Well);
    parent.tell(server.invite())?;
    drive::serve(server)
}

pub fn measure(job: &Job) -> Result<Figures> {
    let (server, invite) = Child::server::<String>(job)?;
    let client = drive::join(&invite)?.into_handle()?;
    let items = job.size / ITEM_BYTES / if job.quick { 16 } else { 1 };
    let read = |items: usize, is_slow: bool| {
        net::runtime()?.block_on(async {
            let (mut stream, mut count, start) = (client.at(Well::ID).pour(items), 0, clock::now());
            while let Some(received) = stream.next().await {
                ensure!(received? == item(count), "item {count} is wrong");
                count += 1;
                if is_slow && count % ITEMS_PER_PAUSE == 0 {
                    thread::sleep(Duration::from_millis(if count == items / 4 { 2_000 } else { 1 }));
                }
            }
            ensure!(count == items, "the stream ended after {count} of {items} items");
            Ok((items * ITEM_BYTES) as f64 / 1e6 / (clock::now() - start).as_secs_f64())
        })
    };
    let slow = read(items, true)?;
    let [sender, reader] = [peak_mib(server.id())?, peak_mib(std::process::id())?];
    Ok(figures([
        ("peak_mib_sender", sender),
        ("peak_mib_reader", reader),
        ("slow_reader_mb_per_s", slow),
        ("fast_reader_mb_per_s", read(items / 4, false)?),
    ]))
}
