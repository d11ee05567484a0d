//! Confusion matrices, and their differences.

use itertools::{Itertools, chain, iproduct};

use super::figure::{Axis, Figure, Heat, Raster, Ticks};
use super::scores::{KEYS, keys, round};
use super::{Audience, Cell, Note, Row, Table};
use crate::corpus::Split;
use crate::metrics::Confusion;
use crate::runs::{Devices, Listing};
use crate::text::count;

/// A figure with more classes is a bitmap, since a label in each cell would be neither legible nor small.
const MAX_LABELED_CLASSES: usize = 64;

/// One row on one device or on all, summed over seeds.
pub struct Matrix<'a> {
    pub row: &'a Row,
    pub split: Split,
    pub devices: Devices,
    pub listing: &'a Listing,
    pub counts: Confusion,
    /// What is taken from its percentages.
    pub less: Option<Box<Self>>,
}

/// What matrices are taken the difference from.
#[derive(Clone, Copy)]
pub enum Reference<'a> {
    /// On the same device.
    Model(&'a Row),
    /// Under the same model.
    Device(&'a str),
}

impl<'a> Matrix<'a> {
    /// One for each device that has labelled clips, and last one for all.
    pub fn all(row: &'a Row, split: Split, reference: Option<Reference<'a>>) -> Vec<Self> {
        let each = (0..row.listing().map_or(0, |listing| listing.devices.len())).map(Devices::One);
        let plain = || chain!(each.clone(), [Devices::All]).filter_map(|devices| Self::new(row, split, devices));
        let less = |devices| match reference? {
            Reference::Model(other) => Self::new(other, split, devices).filter(|_| other.corpus == row.corpus),
            Reference::Device(name) => plain().find(|other| other.device().eq_ignore_ascii_case(name)),
        };
        plain().map(|matrix| Self { less: less(matrix.devices).map(Box::new), ..matrix }).collect()
    }

    fn new(row: &'a Row, split: Split, devices: Devices) -> Option<Self> {
        Some(Self { row, split, devices, listing: row.listing()?, counts: row.confusion(split, devices)?, less: None })
    }

    pub fn device(&self) -> &'a str {
        if let Devices::One(index) = self.devices { &self.listing.devices[index].name } else { "all" }
    }

    /// A percentage, or the difference of two.
    pub fn read(&self, of: impl Fn(&Confusion) -> Option<f64>) -> Option<f64> {
        Some(of(&self.counts)? - self.less.as_ref().map_or(Some(0.0), |less| of(&less.counts))?)
    }

    /// `less na`, or `less device a`.
    pub fn subtrahend(&self) -> Option<String> {
        let less = self.less.as_ref()?;
        let is_same_model = std::ptr::eq(less.row, self.row);
        Some(if is_same_model {
            format!("less device {}", less.device())
        } else {
            format!("less {}", less.row.title())
        })
    }

    /// The class with the lowest recall, that recall, and what the class is most often taken for instead.
    pub fn worst(&self) -> Option<(usize, f64, usize)> {
        let classes = 0..self.listing.classes.len();
        let recalls = classes.clone().filter_map(|class| Some((class, self.read(|counts| counts.recall(class))?)));
        let (truth, recall) = recalls.min_by(|a, b| a.1.total_cmp(&b.1))?;
        let mistakes = classes.rev().filter(|&other| other != truth && self.counts.row(truth)[other] > 0);
        Some((truth, recall, mistakes.max_by_key(|&other| self.counts.row(truth)[other]).unwrap_or(truth)))
    }

    pub fn figure(&self) -> Figure {
        let classes = &self.listing.classes;
        let cell_indices = iproduct!(0..classes.len(), 0..classes.len());
        let values =
            cell_indices.map(|(label, prediction)| self.read(|counts| counts.share(label, prediction))).collect_vec();
        let scale = if self.less.is_some() {
            let most = values.iter().flatten().fold(10.0, |most, value| value.abs().max(most));
            Axis::new("difference, points", [-most, most], Ticks::Linear)
        } else {
            Axis::new("% of the true class", [0.0, 100.0], Ticks::Linear)
        };
        if classes.len() > MAX_LABELED_CLASSES {
            let range = [0.5, classes.len() as f64 + 0.5];
            let [y, x] =
                ["true", "predicted"].map(|side| Axis::new(format!("{side} class number"), range, Ticks::Whole));
            let values = values.iter().map(|value| value.map_or(f32::NAN, |value| value as f32)).collect();
            return Figure::Raster(
                Raster { title: self.title(), x, y, scale, side_length: classes.len(), values }.into(),
            );
        }
        let create_row = |values: &[Option<f64>]| values.iter().map(|&value| Cell::figure(value, 0)).collect();
        let cells = values.chunks(classes.len()).map(create_row).collect();
        let [rows, columns] = ["true class", "predicted class"].map(|side| (side.into(), classes.clone()));
        Figure::Heat(Heat { title: self.title(), rows, columns, cells, scale }.into())
    }

    fn title(&self) -> String {
        let accuracy = self.read(Confusion::accuracy).unwrap_or_default();
        let (device, seeds) = (self.device(), self.describe_seeds());
        let place = if self.devices == Devices::All { "all devices".into() } else { format!("device {device}") };
        let score =
            self.subtrahend().map_or(format!(": {accuracy:.1}%"), |less| format!(", {less}: {accuracy:+.1} points"));
        format!("{}, {place}, {} split, {seeds}{score}{}", self.row.title(), self.split, self.describe_coverage())
    }

    /// `3 seeds`, or `2 seeds (1 unreadable)`.
    pub fn describe_seeds(&self) -> String {
        let seeds = count(self.row.count_scored_seeds(self.split), "seed");
        match self.row.unreadable_count {
            0 => seeds,
            unreadable_count => format!("{seeds} ({unreadable_count} unreadable)"),
        }
    }

    /// ` (1/3 classes)` if its mean recall, or the one subtracted from it, leaves out classes; otherwise empty.
    pub fn describe_coverage(&self) -> String {
        let coverage = chain!([self], self.less.as_deref()).find_map(|matrix| matrix.counts.get_partial_coverage());
        coverage.map(|coverage| format!(" ({coverage})")).unwrap_or_default()
    }

    fn table(&self) -> Table {
        let classes = &self.listing.classes;
        let line = |(truth, class)| {
            let cell = |guess| match self.less {
                None => Cell::Count(self.counts.row(truth)[guess]),
                Some(_) => Cell::figure(self.read(|counts| counts.share(truth, guess)), 1),
            };
            let recall = Cell::figure(self.read(|counts| counts.recall(truth)), 1);
            chain!([Cell::text(format!("{} {class}", truth + 1))], (0..classes.len()).map(cell), [recall]).collect()
        };
        let numbers = (1..=classes.len()).map(|number| number.to_string());
        let unit = if self.less.is_some() { "points of the true class's percentages" } else { "clips, over all seeds" };
        Table {
            title: self.title(),
            columns: chain!(["true / predicted".into()], numbers, ["recall".into()]).collect(),
            rows: classes.iter().enumerate().map(line).collect(),
            notes: chain!([Note::new(format!("Cells are {unit}."))], self.row.caveats()).collect(),
        }
    }

    fn cells(&self) -> impl Iterator<Item = Vec<Cell>> {
        let classes = &self.listing.classes;
        iproduct!(0..classes.len(), 0..classes.len()).map(move |(truth, guess)| {
            let difference = self.read(|counts| counts.share(truth, guess)).filter(|_| self.less.is_some());
            let cells = chain!(
                keys(self.row, self.split),
                [self.device(), &classes[truth], &classes[guess]].map(Cell::text),
                [Cell::Count(self.counts.row(truth)[guess]), Cell::figure(self.counts.share(truth, guess), 3)],
                [round(self.row), Cell::figure(difference, 3), self.row.create_outdated_cell()],
            );
            cells.collect()
        })
    }
}

/// People get a table for each matrix; programs get one, with a row for each cell.
pub fn confusion(matrices: &[Matrix], audience: Audience) -> Vec<Table> {
    if audience == Audience::People || matrices.is_empty() {
        return matrices.iter().map(Matrix::table).collect();
    }
    let columns = chain!(KEYS, ["device", "true", "predicted", "clips", "percent", "round", "difference", "outdated"]);
    let (columns, rows) = (columns.map(Into::into).collect(), matrices.iter().flat_map(Matrix::cells).collect());
    vec![Table { columns, rows, ..Table::default() }]
}
