//! What a build needs in order to read a player's save.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::find_type;
use crate::{
    schema::registry,
    store::Store,
    types::{AnyId, PeerId},
};

/// The stored name of each type in a save, with its count of migrations.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SaveNeeds(BTreeMap<String, usize>);

impl SaveNeeds {
    pub(crate) fn of_player(store: &Store, player: PeerId) -> Self {
        let durable = |id| store.find_object(id).map(|key| store.object(key)).filter(|object| object.is_durable());
        let is_carried = |id| durable(id).is_some_and(|child| child.owner == PeerId::SERVER);
        let types = registry().types.iter().map(|entry| entry.descriptor).filter(|descriptor| descriptor.durable);
        let owned = types.flat_map(|descriptor| store.owned_by_client(player, descriptor.type_index()));
        let saved =
            owned.filter(|id: &AnyId| !id.is_singleton()).flat_map(|id| store.relations.subtree(id, is_carried));
        let descriptors = saved.filter_map(durable).flat_map(|it| &it.parts).map(|part| part.type_entry().descriptor);
        let needs: BTreeMap<&str, usize> = descriptors.map(|it| (it.first_name(), it.migrations.len())).collect();
        Self(needs.into_iter().map(|(name, count)| (name.into(), count)).collect())
    }

    /// Returns whether this build has each of the types, with all of its migrations.
    pub fn are_met(&self) -> bool {
        self.0.iter().all(|(name, &count)| find_type(name).is_some_and(|it| it.migrations.len() >= count))
    }
}
