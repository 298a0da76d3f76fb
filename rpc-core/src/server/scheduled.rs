//! The closures that the game has given to `run_after`.

use std::{collections::BTreeMap, mem, time::Duration};

use sync_wrapper::SyncWrapper;

use crate::world::{Scope, ServerSide};

type Task = Box<dyn FnOnce(&mut Scope<'_, ServerSide>) + Send>;

/// The tasks for each time on the platform's clock, in the order in which they were added.
#[derive(Default)]
pub(super) struct Scheduled(BTreeMap<Duration, Vec<SyncWrapper<Task>>>);

impl Scheduled {
    pub(super) fn add(&mut self, time: Duration, task: Task) {
        self.0.entry(time).or_default().push(SyncWrapper::new(task));
    }

    /// Removes the tasks that are due. They are all taken at once, so a task that schedules itself again cannot keep a
    /// poll from ending.
    pub(super) fn take_due(&mut self, now: Duration) -> Vec<Task> {
        if self.next_deadline().is_none_or(|next| now < next) {
            return Vec::new();
        }
        let later = self.0.split_off(&(now + Duration::from_nanos(1)));
        mem::replace(&mut self.0, later).into_values().flatten().map(SyncWrapper::into_inner).collect()
    }

    pub(super) fn next_deadline(&self) -> Option<Duration> {
        self.0.first_key_value().map(|(time, _)| *time)
    }
}
