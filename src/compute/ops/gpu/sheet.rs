//! Sums down the columns of `[groups, rows, columns]`.
//!
//! A cube takes a few columns of one chunk of a group's rows. Where there are several chunks, a second launch adds up
//! what the first found in each.

use cubecl::prelude::*;

use super::{
    Gpu,
    buffer::{Buffer, CUBE, THREADS, vector_size},
    tree::{Merge, across},
};

const MOST_LANES: usize = 8;
const MOST_CHUNKS: usize = 256;
/// A thread takes up to the first so many rows to save a launch, and otherwise about the second.
const ROWS_PER_THREAD: [usize; 2] = [40, 8];

/// How the work is cut. Columns are counted in vectors.
#[derive(CubeLaunch, CubeType, Clone, Copy)]
pub struct Sheet {
    pub groups: usize,
    pub rows: usize,
    pub columns: usize,
    pub chunks: usize,
    #[cube(comptime)]
    pub vector: usize,
    /// The columns of a cube.
    #[cube(comptime)]
    pub lanes: usize,
}

impl Sheet {
    pub fn new(length: usize, groups: usize, channels: usize) -> Self {
        let (rows, vector) = (length / (groups * channels), vector_size([channels]));
        let columns = channels / vector;
        let lanes = columns.next_power_of_two().min(MOST_LANES);
        let ([alone, shared], deep) = (ROWS_PER_THREAD, rows.div_ceil(THREADS / lanes));
        let chunks = if deep <= alone { 1 } else { (deep / shared).min(MOST_CHUNKS) };
        Self { groups, rows, columns, chunks, vector, lanes }
    }

    pub fn threads(self) -> usize {
        self.groups * self.chunks * self.columns.div_ceil(self.lanes) * THREADS
    }

    /// The length of a row for each chunk of each group.
    pub fn parts(self) -> usize {
        self.groups * self.chunks * self.columns * self.vector
    }

    pub fn arg<R: Gpu>(self) -> SheetLaunch<R> {
        SheetLaunch::new(self.groups, self.rows, self.columns, self.chunks, self.vector, self.lanes)
    }
}

/// A thread's share of a sheet: a vector for each turn.
///
/// Loops count turns, because CubeCL loses a loop's step unless it is a constant.
#[derive(CubeType)]
pub struct Spot {
    pub group: usize,
    pub chunk: usize,
    pub column: usize,
    pub turns: usize,
    first: usize,
    step: usize,
    /// Which of its column's threads it is.
    pub line: usize,
    /// A thread beyond the sheet has no share, but still helps its cube to add.
    pub inside: bool,
    #[cube(comptime)]
    lanes: usize,
}

#[cube]
impl Spot {
    pub fn on(sheet: &Sheet) -> Spot {
        let lanes = comptime![sheet.lanes];
        let blocks = sheet.columns.div_ceil(lanes);
        let group = CUBE_POS / blocks / sheet.chunks;
        let chunk = CUBE_POS / blocks % sheet.chunks;
        let column = CUBE_POS % blocks * lanes + UNIT_POS as usize % lanes;
        let line = UNIT_POS as usize / lanes;
        let inside = group < sheet.groups && column < sheet.columns;
        let height = sheet.rows.div_ceil(sheet.chunks);
        let lines = comptime![THREADS / lanes];
        let row = chunk * height + line;
        let end = min((chunk + 1) * height, sheet.rows);
        let turns = select(inside && row < end, (end - row).div_ceil(lines), 0);
        let first = (group * sheet.rows + row) * sheet.columns + column;
        Spot { group, chunk, column, turns, first, step: lines * sheet.columns, line, inside, lanes }
    }

    pub fn at(&self, turn: usize) -> usize {
        self.first + turn * self.step
    }

    /// Over the threads of its column. Every thread of the cube must call this.
    pub fn total<N: Size>(&self, value: Vector<f32, N>) -> Vector<f32, N> {
        across(value, comptime![THREADS / self.lanes], self.lanes, Merge::Sum)
    }

    /// Whether it writes what its column's threads found.
    pub fn leads(&self) -> bool {
        self.inside && self.line == 0
    }
}

/// The sums down each column of `a`, and of `a * b`.
pub fn column_sums<R: Gpu>(a: &Buffer<R>, b: &Buffer<R>, channels: usize) -> [Buffer<R>; 2] {
    let launch = |[a, b]: [&Buffer<R>; 2], sheet: Sheet, multiplied| {
        let sums = [(); 2].map(|()| a.room(sheet.parts()));
        let (threads, [first, second]) = (a.threads(sheet.threads()), sums.each_ref().map(Buffer::arg));
        sum::launch(a.client(), threads, CUBE, sheet.vector, a.arg(), b.arg(), first, second, sheet.arg(), multiplied);
        sums
    };
    let sheet = Sheet::new(a.len(), 1, channels);
    let parts = launch([a, b], sheet, true);
    if sheet.chunks == 1 {
        parts
    } else {
        launch(parts.each_ref(), Sheet { rows: sheet.chunks, chunks: 1, ..sheet }, false)
    }
}

#[cube(launch)]
fn sum<N: Size>(
    a: &[Vector<f32, N>],
    b: &[Vector<f32, N>],
    firsts: &mut [Vector<f32, N>],
    seconds: &mut [Vector<f32, N>],
    sheet: &Sheet,
    #[comptime] multiplied: bool,
) {
    let spot = Spot::on(sheet);
    let mut first = Vector::new(0.0);
    let mut second = Vector::new(0.0);
    for turn in 0..spot.turns {
        let at = spot.at(turn);
        first += a[at];
        second += if multiplied { a[at] * b[at] } else { b[at] };
    }
    let first = spot.total(first);
    let second = spot.total(second);
    if spot.leads() {
        firsts[spot.chunk * sheet.columns + spot.column] = first;
        seconds[spot.chunk * sheet.columns + spot.column] = second;
    }
}
