//! Normalisation and ReLU together.
//!
//! Each way needs two sums for each channel. A kernel takes them itself if its cube covers a whole group, and otherwise
//! adds up the parts that a launch before it left, as `[groups, chunks, 2, channels]`.

use burn::tensor::Tensor;
use cubecl::prelude::*;

use super::{
    super::{Norm, Statistics, constant},
    Gpu, On,
    buffer::{Buffer, CUBE, THREADS},
    sheet::{Sheet, Spot},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Sums {
    Own,
    FromParts,
    /// The moments are constants.
    Needless,
}

#[derive(CubeLaunch, CubeType, Clone, Copy)]
struct Rule {
    epsilon: f32,
    /// What the variances among the moments have been multiplied by.
    correction: f32,
    #[cube(comptime)]
    relu: bool,
}

impl<R: Gpu> On<R> {
    pub fn normalise(input: &Tensor<4>, norm: Norm, statistics: &Statistics) -> Option<(Tensor<4>, Tensor<3>)> {
        let (x, dims) = (Buffer::<R>::of(input)?, input.dims());
        let (groups, channels, correction) = (statistics.groups(dims), dims[3], statistics.correction(dims));
        let sheet @ Sheet { vector, .. } = Sheet::new(x.len(), groups, channels);
        let rule = move || RuleLaunch::new(norm.epsilon, correction, norm.relu);
        let (client, threads) = (x.client().clone(), x.threads(sheet.threads()));

        let (sums, known) = match statistics {
            Statistics::Given(given) => (Sums::Needless, Buffer::of(given)?),
            _ if sheet.chunks == 1 => (Sums::Own, x.clone()),
            _ => {
                let parts = x.room(2 * sheet.parts());
                measure::launch(&client, threads.clone(), CUBE, vector, x.arg(), parts.arg(), sheet.arg());
                (Sums::FromParts, parts)
            }
        };
        let (y, moments) = (x.room(x.len()), x.room(groups * 2 * channels));
        let [values, known, used, output] = [&x, &known, &moments, &y].map(Buffer::arg);
        forward::launch(&client, threads.clone(), CUBE, vector, values, known, used, output, sheet.arg(), rule(), sums);

        let used = moments.clone().into_tensor([groups, 2, channels]);
        let y = y.result_of(dims, [input], move |dy, _| {
            let parts = if sums == Sums::FromParts { x.room(2 * sheet.parts()) } else { x.clone() };
            if sums == Sums::FromParts {
                let [x, moments, dy, parts] = [&x, &moments, &dy, &parts].map(Buffer::arg);
                measure_gradient::launch(
                    &client,
                    threads.clone(),
                    CUBE,
                    vector,
                    x,
                    moments,
                    dy,
                    parts,
                    sheet.arg(),
                    rule(),
                );
            }
            let dx = x.room(x.len());
            let [x, moments, dy, parts, output] = [&x, &moments, &dy, &parts, &dx].map(Buffer::arg);
            backward::launch(&client, threads, CUBE, vector, x, moments, dy, parts, output, sheet.arg(), rule(), sums);
            [Some(dx)]
        })?;
        Some((y, constant(used, &input.device())))
    }
}

/// Two numbers for each channel of a vector.
#[derive(CubeType)]
struct Pair<N: Size> {
    first: Vector<f32, N>,
    second: Vector<f32, N>,
}

#[cube]
impl<N: Size> Pair<N> {
    fn total(first: Vector<f32, N>, second: Vector<f32, N>, spot: &Spot) -> Pair<N> {
        Pair::<N> { first: spot.total(first), second: spot.total(second) }
    }

    fn read(pairs: &[Vector<f32, N>], index: usize, sheet: &Sheet, spot: &Spot) -> Pair<N> {
        let at = select(spot.inside, 2 * index * sheet.columns + spot.column, 0);
        Pair::<N> { first: pairs[at], second: pairs[at + sheet.columns] }
    }

    fn write(&self, pairs: &mut [Vector<f32, N>], index: usize, sheet: &Sheet, spot: &Spot) {
        if spot.leads() {
            pairs[2 * index * sheet.columns + spot.column] = self.first;
            pairs[(2 * index + 1) * sheet.columns + spot.column] = self.second;
        }
    }

    fn from_parts(parts: &[Vector<f32, N>], sheet: &Sheet, spot: &Spot) -> Pair<N> {
        let mut first = Vector::new(0.0);
        let mut second = Vector::new(0.0);
        for chunk in range_stepped(spot.line, sheet.chunks, comptime![THREADS / sheet.lanes].runtime()) {
            let part = Pair::<N>::read(parts, spot.group * sheet.chunks + chunk, sheet, spot);
            first += part.first;
            second += part.second;
        }
        Pair::<N>::total(first, second, spot)
    }
}

/// The group's first row. Measured from there, one pass gives the variance without cancelling most of its bits.
#[cube]
fn origin<N: Size>(x: &[Vector<f32, N>], sheet: &Sheet, spot: &Spot) -> Vector<f32, N> {
    x[select(spot.inside, spot.group * sheet.rows * sheet.columns + spot.column, 0)]
}

/// The sums of the deviations from the origin, and of their squares.
#[cube]
fn deviations<N: Size>(x: &[Vector<f32, N>], sheet: &Sheet, spot: &Spot) -> Pair<N> {
    let origin = origin(x, sheet, spot);
    let mut sum = Vector::new(0.0);
    let mut squares = Vector::new(0.0);
    for turn in 0..spot.turns {
        let at = spot.at(turn);
        let deviation = x[at] - origin;
        sum += deviation;
        squares += deviation * deviation;
    }
    Pair::<N>::total(sum, squares, spot)
}

#[cube]
fn moments_of<N: Size>(sums: Pair<N>, x: &[Vector<f32, N>], sheet: &Sheet, spot: &Spot, rule: &Rule) -> Pair<N> {
    let count = Vector::new(sheet.rows as f32);
    let mean = sums.first / count;
    let variance = (sums.second / count - mean * mean).abs();
    Pair::<N> { first: origin(x, sheet, spot) + mean, second: variance * Vector::new(rule.correction) }
}

#[cube]
fn scale_of<N: Size>(moments: &Pair<N>, rule: &Rule) -> Vector<f32, N> {
    (moments.second / Vector::new(rule.correction) + Vector::new(rule.epsilon)).inverse_sqrt()
}

/// `value`, unless the ReLU cuts `z` off. NaN gets through, so that a diverged run shows.
#[cube]
fn gated<N: Size>(value: Vector<f32, N>, z: Vector<f32, N>, rule: &Rule) -> Vector<f32, N> {
    if comptime![rule.relu] { select_many(z.less_equal(&Vector::new(0.0)), Vector::new(0.0), value) } else { value }
}

#[cube(launch)]
fn measure<N: Size>(x: &[Vector<f32, N>], parts: &mut [Vector<f32, N>], sheet: &Sheet) {
    let spot = Spot::on(sheet);
    deviations(x, sheet, &spot).write(parts, spot.group * sheet.chunks + spot.chunk, sheet, &spot);
}

/// `known` holds the parts or the constants, if `sums` calls for either.
#[cube(launch)]
fn forward<N: Size>(
    x: &[Vector<f32, N>],
    known: &[Vector<f32, N>],
    used: &mut [Vector<f32, N>],
    y: &mut [Vector<f32, N>],
    sheet: &Sheet,
    rule: &Rule,
    #[comptime] sums: Sums,
) {
    let spot = Spot::on(sheet);
    let moments = match sums {
        Sums::Own => moments_of(deviations(x, sheet, &spot), x, sheet, &spot, rule),
        Sums::FromParts => moments_of(Pair::<N>::from_parts(known, sheet, &spot), x, sheet, &spot, rule),
        Sums::Needless => Pair::<N>::read(known, spot.group, sheet, &spot),
    };
    if spot.chunk == 0 {
        moments.write(used, spot.group, sheet, &spot);
    }
    let scale = scale_of(&moments, rule);
    for turn in 0..spot.turns {
        let at = spot.at(turn);
        let z = (x[at] - moments.first) * scale;
        y[at] = gated(z, z, rule);
    }
}

/// With z the normalised input and g its gradient, the sums of `g` and of `g * z`.
#[cube]
fn gradient_sums<N: Size>(
    x: &[Vector<f32, N>],
    moments: &Pair<N>,
    dy: &[Vector<f32, N>],
    spot: &Spot,
    rule: &Rule,
) -> Pair<N> {
    let scale = scale_of(moments, rule);
    let mut sum = Vector::new(0.0);
    let mut products = Vector::new(0.0);
    for turn in 0..spot.turns {
        let at = spot.at(turn);
        let z = (x[at] - moments.first) * scale;
        let g = gated(dy[at], z, rule);
        sum += g;
        products += g * z;
    }
    Pair::<N>::total(sum, products, spot)
}

#[cube(launch)]
fn measure_gradient<N: Size>(
    x: &[Vector<f32, N>],
    used: &[Vector<f32, N>],
    dy: &[Vector<f32, N>],
    parts: &mut [Vector<f32, N>],
    sheet: &Sheet,
    rule: &Rule,
) {
    let spot = Spot::on(sheet);
    let moments = Pair::<N>::read(used, spot.group, sheet, &spot);
    gradient_sums(x, &moments, dy, &spot, rule).write(parts, spot.group * sheet.chunks + spot.chunk, sheet, &spot);
}

/// `scale * (g - mean(g) - z * mean(g * z))`.
#[cube(launch)]
fn backward<N: Size>(
    x: &[Vector<f32, N>],
    used: &[Vector<f32, N>],
    dy: &[Vector<f32, N>],
    parts: &[Vector<f32, N>],
    dx: &mut [Vector<f32, N>],
    sheet: &Sheet,
    rule: &Rule,
    #[comptime] sums: Sums,
) {
    let spot = Spot::on(sheet);
    let moments = Pair::<N>::read(used, spot.group, sheet, &spot);
    let totals = match sums {
        Sums::Own => gradient_sums(x, &moments, dy, &spot, rule),
        Sums::FromParts => Pair::<N>::from_parts(parts, sheet, &spot),
        Sums::Needless => Pair::<N> { first: Vector::new(0.0), second: Vector::new(0.0) },
    };
    let scale = scale_of(&moments, rule);
    let share = Vector::new(1.0 / sheet.rows as f32);
    for turn in 0..spot.turns {
        let at = spot.at(turn);
        let z = (x[at] - moments.first) * scale;
        dx[at] = scale * (gated(dy[at], z, rule) - share * (totals.first + z * totals.second));
    }
}
