//! Pages as bytes, laid out as `docs/save-formats.md` says. Whatever is read is checked first.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wardian_abi::{NO_ENTITY, SchemaKind};

use super::{Column, Image, Page};
use crate::block::{Block, repeat_start};
use crate::directory::Directory;
use crate::entity::{PAGE_SLOTS, PageId, Slot};
use crate::mask::Mask;
use crate::{IdStream, Invalid, Schema, Sector};

/// How a column's values are given.
const EACH: u8 = 0;
const ALL_ALIKE: u8 = 1;
const COUNTING: u8 = 2;

/// About what the store keeps for an entity, and for a page, beside their blocks.
const ENTITY_BYTES: usize = 64;
const PAGE_BYTES: usize = 256;

/// The memory that what is read may still take. A few bytes can describe a large block.
pub struct Room(pub usize);

impl Room {
    /// Fails if there is less left.
    pub fn take(&mut self, bytes: usize) -> Result<(), Invalid> {
        let why = "it would take more memory than the world's limit allows (`store_bytes`)";
        self.0 = self.0.checked_sub(bytes).ok_or_else(|| Invalid::new(why.into()))?;
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
struct Header {
    number: u32,
    sector: u64,
    is_mixed: bool,
    is_closed: bool,
    shape: Vec<u32>,
    columns: Vec<Column>,
}

fn put(out: &mut Vec<u8>, value: &impl Serialize) {
    *out = postcard::to_extend(value, std::mem::take(out)).expect("a vector has room");
}

fn put_mask(out: &mut Vec<u8>, mask: Mask) {
    put(out, &mask.runs().map(|run| (run.start as u16, run.end as u16)).collect::<Vec<_>>());
}

fn put_column(out: &mut Vec<u8>, width: usize, column: &[u8]) {
    let number = |bytes: &[u8; 8]| u64::from_le_bytes(*bytes);
    let counts =
        || column.as_chunks().0.windows(2).all(|pair| number(&pair[0]).wrapping_add(1) == number(&pair[1]));
    let (way, bytes) = match &column[..width] {
        first if column[width..] == column[..column.len() - width] => (ALL_ALIKE, first),
        first if width == 8 && counts() => (COUNTING, first),
        _ => (EACH, column),
    };
    out.push(way);
    out.extend_from_slice(bytes);
}

fn put_values(out: &mut Vec<u8>, schema: &Schema, block: &Block, rows: Mask, buffer: &mut Vec<u8>) {
    let layout = &schema.layout;
    layout
        .leaves
        .iter()
        .for_each(|leaf| put_column(out, leaf.width, block.packed(leaf.offset, leaf.width, rows, buffer)));
    for index in 0..layout.chunks {
        let mut previous = None;
        for chunk in rows.rows().map(|row| block.chunks_of(layout, row)[index].as_deref().unwrap_or_default())
        {
            let is_repeat =
                previous.replace(chunk).is_some_and(|last| std::ptr::eq(last, chunk) || last == chunk);
            put(out, &if is_repeat { 0 } else { chunk.len() + 1 });
            out.extend_from_slice(if is_repeat { &[] } else { chunk });
        }
    }
}

impl Image {
    /// Appends one of its pages.
    pub fn encode_page(&self, page: &Page, out: &mut Vec<u8>) {
        let cells = || page.cells.iter().filter(|(_, block)| !(block.present & page.living).is_empty());
        let (&Page { number, is_mixed, is_closed, .. }, mut buffer) = (page, Vec::new());
        let (shape, columns) = (page.shape.clone(), cells().map(|(column, _)| *column).collect());
        put(out, &Header { number, sector: page.sector.0, is_mixed, is_closed, shape, columns });
        if !page.is_world() {
            put_mask(out, page.living);
            put(out, &page.ids.capacity());
            put_column(out, 8, page.ids.packed(0, 8, page.living, &mut buffer));
        }
        for (column, block) in cells() {
            let rows = block.present & page.living;
            put_mask(out, rows);
            match column {
                Column::Marks(_) => put_mask(out, block.second_mask() & rows),
                Column::Disabled(_) => put(out, &block.capacity()),
                Column::Values(ty) => {
                    put(out, &block.capacity());
                    put_values(out, &self.types[*ty as usize], block, rows, &mut buffer);
                }
            }
        }
    }

    /// Adds a page, which must come after those that it has. Its types and books must be set, and
    /// [`Image::check`] must follow the last page.
    pub fn decode_page(&mut self, bytes: &[u8], room: &mut Room) -> Result<(), Invalid> {
        let mut reader = Reader { rest: bytes, room };
        let Header { number, sector, is_mixed, is_closed, shape, columns } = reader.value()?;
        let is_in_order = self.pages.last().is_none_or(|last| last.number < number);
        require(is_in_order && number < PageId::FIRST_UNBORN.0, "its number is out of order, or too high")?;
        require(columns.is_sorted_by(|a, b| a < b), "its columns are out of order")?;
        let kind = if number == 0 { SchemaKind::Resource } else { SchemaKind::Component };
        let schema = |ty: u32| {
            let found = self.types.get(ty as usize).filter(|schema| schema.kind == kind);
            found.ok_or_else(|| Invalid::new(format!("expected a {} as type {ty}", kind.word())))
        };
        shape.iter().try_for_each(|ty| schema(*ty).map(drop))?;
        let (living, ids) = match number {
            0 => (Mask::of_row(Slot::WORLD.row()), Block::default()),
            _ => reader.ids().map(|ids| (ids.present, ids))?,
        };
        let mut cells = Vec::new();
        for column in columns {
            let rows = reader.rows(living)?;
            let block = match column {
                Column::Values(ty) => reader.values(schema(ty)?, rows)?,
                _ if number == 0 => {
                    return Err(Invalid::new("the world's page holds more than resources".into()));
                }
                Column::Disabled(ty) => schema(ty).and_then(|_| reader.block(&Default::default(), rows))?,
                Column::Marks(watch) => {
                    require((watch as usize) < self.books.watches.len(), "it has marks of no watcher")?;
                    let (mut block, flipped) = (Block::default(), reader.mask(rows)?);
                    crate::marks::Marks { touched: rows, flipped }.store(&mut block);
                    reader.room.take(block.size()).map(|()| block)?
                }
            };
            cells.push((column, Arc::new(block)));
        }
        require(reader.rest.is_empty(), "it goes on after its last column")?;
        let (sector, ids) = (Sector(sector), Arc::new(ids));
        self.pages.push(Page { number, sector, stamp: 0, is_mixed, is_closed, shape, living, ids, cells });
        Ok(())
    }

    /// Checks what no single page can show. Accounts are numbered below `accounts`.
    pub fn check(&self, accounts: usize, room: &mut Room) -> Result<(), Invalid> {
        let columns: FxHashSet<_> =
            self.pages.iter().flat_map(|page| &page.cells).map(|(column, _)| column).collect();
        let pages = self.pages.last().map_or(0, |last| last.number as usize);
        room.take(pages.saturating_mul(PAGE_BYTES + 8 * columns.len()))?;
        let mut seen = Directory::default();
        for entity in self
            .pages
            .iter()
            .filter(|page| !page.is_world())
            .flat_map(|page| page.living.rows().map(|row| page.entity(row)))
        {
            if seen.get(entity).is_some() || !(1..NO_ENTITY).contains(&entity.0) {
                return Err(Invalid::new(format!("entity {entity} is there twice, or is no entity's id")));
            }
            seen.insert([entity].into_iter(), Slot(entity.0 as u32));
        }

        let books = &self.books;
        let is_account = |account: &u32| (*account as usize) < accounts;
        let billed = books.shares.iter().flatten().map(|(account, _)| account);
        require(
            billed.chain(books.openers.iter().map(|(_, account)| account)).all(is_account),
            "it bills a module that it does not list",
        )?;
        require(
            (books.host_ids | books.id_floor) >> (IdStream::COUNT_BITS + 1) == 0,
            "its ids have run out",
        )?;
        let mut watches = FxHashSet::default();
        let is_sound = |watch: &'_ super::Watch| {
            self.types.get(watch.of as usize).is_some_and(|ty| ty.kind == SchemaKind::Component)
        };
        require(
            books.watches.iter().all(|watch| is_sound(watch) && watches.insert((&watch.watcher, watch.of))),
            "a watcher has no type, or one twice",
        )?;
        let mut told = books.despawns.iter().flat_map(|(_, watches)| watches);
        require(told.all(|watch| (*watch as usize) < books.watches.len()), "a despawn is for no watcher")
    }
}

fn require(holds: bool, otherwise: &str) -> Result<(), Invalid> {
    if holds { Ok(()) } else { Err(Invalid::new(otherwise.into())) }
}

struct Reader<'a> {
    rest: &'a [u8],
    room: &'a mut Room,
}

impl<'a> Reader<'a> {
    fn value<T: Deserialize<'a>>(&mut self) -> Result<T, Invalid> {
        let (value, rest) =
            postcard::take_from_bytes(self.rest).map_err(|why| Invalid::new(why.to_string()))?;
        self.rest = rest;
        Ok(value)
    }

    fn bytes(&mut self, len: usize) -> Result<&'a [u8], Invalid> {
        self.rest.split_off(..len).ok_or_else(|| Invalid::new("it ends within a column".into()))
    }

    fn mask(&mut self, within: Mask) -> Result<Mask, Invalid> {
        let runs = self.value::<Vec<(u16, u16)>>()?.into_iter().map(|(start, end)| start.into()..end.into());
        let mask = runs.fold(Mask::EMPTY, |mask, run| mask | Mask::of_range(run));
        require((mask - within).is_empty(), "it has a value in a slot with no entity").map(|()| mask)
    }

    fn rows(&mut self, within: Mask) -> Result<Mask, Invalid> {
        self.mask(within).and_then(|rows| require(!rows.is_empty(), "it has an empty column").map(|()| rows))
    }

    /// One whose rows are all zeros.
    fn block(&mut self, layout: &crate::schema::Layout, rows: Mask) -> Result<Block, Invalid> {
        let capacity: usize = self.value()?;
        require(capacity <= PAGE_SLOTS && rows.last() < Some(capacity), "a column has no room for its rows")?;
        self.room.take(size_of::<Block>() + capacity.next_power_of_two() * layout.width())?;
        let mut block = Block::default();
        block.reserve(layout, capacity);
        block.present = rows;
        Ok(block)
    }

    /// Fills the present rows of one column, and returns their values.
    fn column(&mut self, block: &mut Block, offset: usize, width: usize) -> Result<Vec<u8>, Invalid> {
        let (rows, count) = (block.present, block.present.count());
        let packed = match self.value::<u8>()? {
            EACH => self.bytes(count * width)?.to_vec(),
            ALL_ALIKE => {
                let mut all = self.bytes(width)?.to_vec();
                all.resize(count * width, 0);
                repeat_start(&mut all, width);
                all
            }
            COUNTING if width == 8 => {
                let first = u64::from_le_bytes(self.bytes(8)?.as_chunks().0[0]);
                (0..count as u64).flat_map(|step| first.wrapping_add(step).to_le_bytes()).collect()
            }
            way => return Err(Invalid::new(format!("{way} is no way to give a column"))),
        };
        let (column, mut rest) = (block.column_mut(offset, width), &packed[..]);
        for run in rows.runs() {
            let (values, later) = rest.split_at(run.len() * width);
            column[run.start * width..run.end * width].copy_from_slice(values);
            rest = later;
        }
        Ok(packed)
    }

    fn ids(&mut self) -> Result<Block, Invalid> {
        let rows = self.rows(Mask::FULL)?;
        self.room.take(rows.count() * ENTITY_BYTES)?;
        let mut block = self.block(&crate::schema::Layout::of_ids(), rows)?;
        self.column(&mut block, 0, 8).map(|_| block)
    }

    fn values(&mut self, schema: &Schema, rows: Mask) -> Result<Block, Invalid> {
        let layout = &schema.layout;
        let mut block = self.block(layout, rows)?;
        for leaf in &layout.leaves {
            schema.validate_column(leaf, &self.column(&mut block, leaf.offset, leaf.width)?)?;
        }
        for (index, field) in schema.chunk_fields().enumerate() {
            let mut chunk = None;
            for row in rows.rows() {
                if let Some(len) = self.value::<usize>()?.checked_sub(1) {
                    let bytes = self.bytes(len)?;
                    schema.validate_chunk(&schema.fields[field], bytes)?;
                    chunk = Some(Arc::from(bytes));
                }
                let chunk =
                    chunk.clone().ok_or_else(|| Invalid::new("its first value repeats none".into()))?;
                block.set_chunk(layout, row, index, chunk);
            }
        }
        self.room.take(block.weight(layout) - block.size()).map(|()| block)
    }
}
