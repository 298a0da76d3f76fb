//! The async runtime of one connection to the ledger or the bus. It runs only inside `block_on`.

use crate::service_url::describe_error;

/// Dropping this ends its tasks. Unlike tokio's own runtime, it does not wait for a look-up of a name that hangs.
pub(crate) struct Runtime(Option<tokio::runtime::Runtime>);

impl Runtime {
    pub(crate) fn new() -> Result<Self, String> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(describe_error)?;
        Ok(Self(Some(runtime)))
    }

    pub(crate) fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.0.as_ref().expect("only `drop` takes the runtime").block_on(work)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
