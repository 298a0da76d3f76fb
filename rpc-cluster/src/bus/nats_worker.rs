//! The thread that talks to NATS. It reconnects by itself, because the driver would not say why a retry fails.
//!
//! NATS confirms nothing: it only reports what it refuses. So this repeats a refused step at each check, and a trouble
//! has ended when it has not come back by the next check.

use std::{
    collections::BTreeSet,
    pin::pin,
    sync::{Arc, mpsc::Sender},
    thread,
    time::Duration,
};

use async_nats::{Event, ServerError, connection::State};
use futures_util::StreamExt;
use tokio::{
    sync::mpsc::Receiver,
    task::JoinSet,
    time::{Instant, sleep, timeout},
};

use super::{
    Deliver,
    nats_url::{Connection, Failure, NatsUrl, TIMEOUT},
    status::{Status, Trouble},
};
use crate::{runtime::Runtime, service_url::describe_error};

const CHECK_PERIOD: Duration = Duration::from_secs(2);
/// Each failed try adds this to the delay before the next one, up to `MAX_RETRY_DELAY`.
const RETRY_STEP: Duration = Duration::from_millis(50);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(1);
const LOST: &str = "the connection is lost";

pub(super) enum Command {
    Publish {
        mailbox: String,
        message: Vec<u8>,
    },
    /// `done` is dropped once the subscription has been sent, or at once if there is no connection.
    Listen {
        mailbox: String,
        deliver: Deliver,
        done: Sender<()>,
    },
}

/// Why a connection, or a try to make one, has ended.
enum End {
    Failed(Failure),
    BusDropped,
}

fn lost(why: impl Into<String>) -> End {
    End::Failed(Failure { trouble: Trouble::Unreachable, why: why.into() })
}

pub(super) struct NatsWorker {
    commands: Receiver<Command>,
    status: Arc<Status>,
    /// Where the outcome of the first try goes.
    first_try: Option<Sender<Result<(), String>>>,
    retry_delay: Duration,
    mailboxes: Vec<(String, Arc<Deliver>)>,
    subscriptions: JoinSet<()>,
    /// The troubles that have occurred since the last check.
    recent: BTreeSet<Trouble>,
    /// The subject of the last message that the server refused.
    refused_subject: Option<String>,
}

impl NatsWorker {
    pub(super) fn new(commands: Receiver<Command>, status: Arc<Status>, first_try: Sender<Result<(), String>>) -> Self {
        Self {
            commands,
            status,
            first_try: Some(first_try),
            retry_delay: Duration::ZERO,
            mailboxes: Vec::new(),
            subscriptions: JoinSet::new(),
            recent: BTreeSet::new(),
            refused_subject: None,
        }
    }

    pub(super) fn run(mut self, mut url: NatsUrl) {
        loop {
            // Each connection has its own runtime, because only dropping that stops the driver's own retries.
            let end = match Runtime::new() {
                Ok(runtime) => runtime.block_on(self.connect_and_serve(&mut url)),
                Err(why) => {
                    thread::sleep(MAX_RETRY_DELAY);
                    lost(why)
                }
            };
            let End::Failed(Failure { trouble, why }) = end else { return };
            if trouble == Trouble::Login && self.first_try.is_some() {
                return self.report_first_try(Err(why));
            }
            self.status.begin(trouble, &why);
            self.report_first_try(Ok(()));
            self.retry_delay = MAX_RETRY_DELAY.min(self.retry_delay + RETRY_STEP);
        }
    }

    fn report_first_try(&mut self, outcome: Result<(), String>) {
        if let Some(report) = self.first_try.take() {
            let _ = report.send(outcome);
        }
    }

    async fn connect_and_serve(&mut self, url: &mut NatsUrl) -> End {
        match self.connect(url).await {
            Ok(connection) => {
                let Err(end) = self.serve(connection).await;
                end
            }
            Err(end) => end,
        }
    }

    async fn connect(&mut self, url: &mut NatsUrl) -> Result<Connection, End> {
        let delay = self.retry_delay;
        let mut connecting = pin!(async {
            sleep(delay).await;
            url.connect().await
        });
        loop {
            tokio::select! {
                outcome = &mut connecting => return outcome.map_err(End::Failed),
                command = self.commands.recv() => match command.ok_or(End::BusDropped)? {
                    Command::Listen { mailbox, deliver, .. } => self.mailboxes.push((mailbox, deliver.into())),
                    // The message is lost. If it were kept, its call could run long after its reply had timed out.
                    Command::Publish { .. } => {}
                },
            }
        }
    }

    async fn serve(&mut self, mut connection: Connection) -> Result<std::convert::Infallible, End> {
        self.subscribe_all(&connection).await?;
        self.status.end(Trouble::Login);
        self.status.end(Trouble::Unreachable);
        self.report_first_try(Ok(()));
        // A refusal from the previous connection holds until this one has been tried.
        self.recent.extend(self.status.troubles());
        let mut next_check = pin!(sleep(CHECK_PERIOD));
        loop {
            tokio::select! {
                Some(event) = connection.events.recv() => self.handle_event(event)?,
                command = self.commands.recv() => self.handle_command(&connection, command).await?,
                () = &mut next_check => {
                    self.retry_delay = Duration::ZERO;
                    self.check(&connection).await?;
                    next_check.as_mut().reset(Instant::now() + CHECK_PERIOD);
                }
            }
        }
    }

    async fn handle_command(&mut self, connection: &Connection, command: Option<Command>) -> Result<(), End> {
        match command {
            Some(Command::Publish { mailbox, message }) => self.publish(connection, mailbox, message).await,
            Some(Command::Listen { mailbox, deliver, done: _done }) => {
                let deliver = Arc::new(deliver);
                self.mailboxes.push((mailbox.clone(), deliver.clone()));
                self.subscribe(connection, mailbox, deliver).await
            }
            None => {
                let _ = timeout(TIMEOUT, connection.client.flush()).await;
                Err(End::BusDropped)
            }
        }
    }

    fn handle_event(&mut self, event: Event) -> Result<(), End> {
        match event {
            Event::Disconnected | Event::Closed => return Err(lost(LOST)),
            Event::SlowConsumer(_) => {
                self.note(
                    Trouble::SlowConsumer,
                    "this zone is a slow consumer: it does not poll enough, and loses messages",
                );
            }
            Event::ServerError(error) => self.handle_server_error(&error),
            _ => {}
        }
        Ok(())
    }

    fn handle_server_error(&mut self, error: &ServerError) {
        let text = error.to_string();
        let words = text.split('"').next().unwrap_or_default().to_lowercase();
        let trouble = if words.contains("slow consumer") {
            Trouble::SlowConsumer
        } else if words.contains("subscription") {
            Trouble::Subscription
        } else if words.contains("publish") {
            self.refused_subject = text.split('"').nth(1).map(String::from);
            Trouble::Publish
        } else {
            Trouble::Other
        };
        self.note(trouble, &text);
    }

    fn note(&mut self, trouble: Trouble, why: &str) {
        self.recent.insert(trouble);
        self.status.begin(trouble, why);
    }

    /// Ends each trouble that has not come back, and tests the others again.
    async fn check(&mut self, connection: &Connection) -> Result<(), End> {
        // The driver drops events when there are many, so the event for a lost connection may be missing.
        if connection.client.connection_state() != State::Connected {
            return Err(lost(LOST));
        }
        let recent = std::mem::take(&mut self.recent);
        for trouble in self.status.troubles() {
            match trouble {
                _ if !recent.contains(&trouble) => self.status.end(trouble),
                Trouble::Subscription => self.subscribe_all(connection).await?,
                Trouble::Publish => {
                    if let Some(subject) = self.refused_subject.clone() {
                        self.publish(connection, subject, Vec::new()).await?;
                    }
                }
                Trouble::SlowConsumer if !self.mailboxes.iter().all(|(_, deliver)| deliver(Vec::new())) => {
                    self.recent.insert(trouble);
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn publish(&mut self, connection: &Connection, mailbox: String, message: Vec<u8>) -> Result<(), End> {
        if let Err(error) = in_time(connection.client.publish(mailbox, message.into())).await? {
            self.note(Trouble::Other, &format!("a message is lost: {}", describe_error(error)));
        }
        Ok(())
    }

    async fn subscribe_all(&mut self, connection: &Connection) -> Result<(), End> {
        // Dropping the set ends the old subscriptions, so that no message is delivered twice.
        self.subscriptions = JoinSet::new();
        for (mailbox, deliver) in self.mailboxes.clone() {
            self.subscribe(connection, mailbox, deliver).await?;
        }
        Ok(())
    }

    async fn subscribe(&mut self, connection: &Connection, mailbox: String, deliver: Arc<Deliver>) -> Result<(), End> {
        let Connection { client, event_sender, .. } = connection;
        let mut messages = in_time(client.subscribe(mailbox)).await?.map_err(|error| lost(describe_error(error)))?;
        let event_sender = event_sender.clone();
        self.subscriptions.spawn(async move {
            while let Some(message) = messages.next().await {
                if !deliver(message.payload.into()) {
                    let _ = event_sender.send(Event::SlowConsumer(0));
                }
            }
        });
        in_time(client.flush()).await?.map_err(|error| lost(describe_error(error)))
    }
}

/// Waits for a step that blocks while the socket is full.
async fn in_time<T>(step: impl Future<Output = T>) -> Result<T, End> {
    timeout(TIMEOUT, step).await.map_err(|_| lost("timed out: the server accepts no more messages"))
}
