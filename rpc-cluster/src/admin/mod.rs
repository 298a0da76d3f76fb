//! `Ledger`, with which a tool reads and edits saves while the zones run.

mod editor;
mod raw;
mod saved_object;

use std::fmt;

use farcall::{Error, Result};

use self::editor::Editor;
pub use self::{raw::RawLedger, saved_object::SavedObject};
use crate::{
    World,
    ledger::{accounts::Account, objects::Holder},
};

/// A tool's own connection to the ledger. It reads any save, and edits those of accounts that are not playing.
///
/// Every method blocks, so do not call one in a zone's frame loop.
///
/// ```no_run
/// use farcall::prelude::*;
///
/// #[derive(Remote, Default)]
/// #[remote(durable)]
/// struct Hero {
///     gold: u32,
/// }
///
/// let mut ledger = farcall_cluster::Ledger::open("farcall-world.db")?;
/// ledger.edit("ada", |world| {
///     for (_, hero) in world.iter_mut::<Hero>() {
///         hero.gold += 100;
///     }
/// })?;
/// # Ok::<(), farcall::Error>(())
/// ```
pub struct Ledger {
    raw: RawLedger,
    editor: Option<Editor>,
}

impl Ledger {
    /// Connects to an existing ledger. `url` is the same as for [`ZoneOptions::ledger`](crate::ZoneOptions::ledger).
    pub fn open(url: &str) -> Result<Self> {
        Ok(Self { raw: RawLedger::open(url)?, editor: None })
    }

    /// Lists all accounts, sorted by name. They are fetched a page at a time.
    pub fn accounts(&mut self) -> impl Iterator<Item = Result<Account>> {
        self.raw.accounts()
    }

    /// Lists the objects of all accounts and zones. They are fetched a page at a time, so each object comes once, but
    /// they are not all from the same moment.
    pub fn objects(&mut self) -> impl Iterator<Item = Result<SavedObject>> {
        self.raw.objects().map(|row| row.map(|(holder, id, bytes)| SavedObject::new(holder, id, bytes)))
    }

    /// Returns an account's objects. If the account is playing, they are those of its zone's last commit.
    pub fn objects_of(&mut self, account: &str) -> Result<Vec<SavedObject>> {
        let holder = Holder::Account(account.into());
        let stored = self.raw.read(&holder)?;
        Ok(stored.into_iter().map(|(id, bytes)| SavedObject::new(holder.clone(), id, bytes)).collect())
    }

    /// Tries to read every save with this build's types and migrations, and returns an error for each one that it cannot
    /// read. It changes no save. Run it in a new build before you deploy that build.
    pub fn check(&mut self) -> Result<Vec<Error>> {
        self.objects().filter_map(|object| object.map(|object| object.check().err()).transpose()).collect()
    }

    /// Changes an account that is not playing. `change` gets a world that holds only the account's objects. It can change
    /// them, despawn them and spawn new ones, and all of that is stored in one transaction.
    ///
    /// If the account is playing, or has played in the meantime, nothing is stored, and the error's kind is
    /// [`InUse`](farcall::ErrorKind::InUse). It is then safe to try again.
    pub fn edit<R>(&mut self, account: &str, change: impl FnOnce(&mut World) -> R) -> Result<R> {
        let holder = Holder::Account(account.into());
        let before = self.raw.read(&holder)?;
        let mut editor = match self.editor.take() {
            Some(editor) => editor,
            None => Editor::new(self.raw.new_start_number()?)?,
        };
        let (after, result) = editor.edit(&before, change)?;
        self.editor = Some(editor);
        self.raw.replace(&holder, &before, &after).map(|()| result)
    }

    /// Deletes an account with all of its objects. It fails as [`edit`](Self::edit) does if the account is playing.
    pub fn delete(&mut self, account: &str) -> Result<()> {
        self.raw.delete(account)
    }

    /// Gives all accounts of a zone that is not running to the zone `to`. The zone keeps its own objects, unless it is an
    /// instance, which is deleted.
    pub fn retire(&mut self, zone: &str, to: &str) -> Result<()> {
        self.raw.retire(zone, Some(to))
    }
}

impl fmt::Debug for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ledger").finish_non_exhaustive()
    }
}
