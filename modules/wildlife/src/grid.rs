//! Finding what is near a place without looking at everything.

use crate::deps::motion::{Position, Walls};

/// Keeps a grid within the module's memory, whatever sizes a prefab gives.
const MOST_ACROSS: usize = 2048;

/// The ground in square cells, with a value for each. A system fills one anew in each run, since a
/// module's memory may be gone by the next.
pub struct Grid<T> {
    cells: Vec<T>,
    columns: usize,
    rows: usize,
    cell_size: f32,
}

impl<T: Clone + Default> Grid<T> {
    pub fn new(walls: &Walls, cell_size: f32) -> Self {
        let across = |length: f32| ((length / cell_size).ceil() as usize).clamp(1, MOST_ACROSS);
        let (columns, rows) = (across(walls.width), across(walls.height));
        Self { cells: vec![T::default(); columns * rows], columns, rows, cell_size }
    }

    /// The cell that holds a place.
    pub fn at(&mut self, place: &Position) -> &mut T {
        let (column, row) = self.locate(place);
        &mut self.cells[row * self.columns + column]
    }

    /// That cell, and the eight that touch it.
    pub fn around(&self, place: &Position) -> impl Iterator<Item = &T> {
        let (column, row) = self.locate(place);
        let near = |middle: usize, end: usize| middle.saturating_sub(1)..end.min(middle + 2);
        near(row, self.rows)
            .flat_map(move |row| &self.cells[row * self.columns..][near(column, self.columns)])
    }

    /// Other modules write positions too, so one that is outside counts as at the edge.
    fn locate(&self, place: &Position) -> (usize, usize) {
        let cell = |offset: f32, end: usize| ((offset / self.cell_size) as usize).min(end - 1);
        (cell(place.x, self.columns), cell(place.y, self.rows))
    }
}
