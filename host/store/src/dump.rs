//! Every entity of a snapshot, with its components.

use std::sync::Arc;

use crate::block::Block;
use crate::entity::{ComponentId, PageId};
use crate::{Entity, Schema, Snapshot};

impl Snapshot {
    /// Visits every entity in row order. Its components are ordered by name, which does not depend on
    /// the order of loading.
    pub fn for_each_entity(&self, mut visit: impl FnMut(Entity, &[(&Schema, &[u8])])) {
        let pages = self.shared.state.read().page_ids();
        for page in pages {
            let ids = self.shared.state.read().block_at((page, ComponentId::IDS), self.at);
            let Some(ids) = ids else { continue };
            let components = self.components_on(page);
            let mut buffers = vec![Vec::new(); components.len()];
            for row in ids.present.rows() {
                let mut present = Vec::new();
                for ((schema, block), bytes) in components.iter().zip(&mut buffers) {
                    bytes.clear();
                    if block.read(&schema.layout, row, bytes) {
                        present.push((&**schema, &bytes[..]));
                    }
                }
                visit(ids.entity(row), &present);
            }
        }
    }

    fn components_on(&self, page: PageId) -> Vec<(Arc<Schema>, Arc<Block>)> {
        let state = self.shared.state.read();
        let data = state.components_on(page).iter().filter(|id| state.table(**id).is_data());
        let mut components: Vec<_> = data
            .filter_map(|id| Some((state.table(*id).schema.clone(), state.block_at((page, *id), self.at)?)))
            .collect();
        components.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        components
    }
}
