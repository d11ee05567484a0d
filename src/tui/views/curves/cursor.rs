//! The cursor, which stands on recorded points, and the window around it.

use super::Choices;
use crate::report::curves::terms;
use crate::tui::state::State;

/// Across the window.
const STRIDES: f64 = 40.0;
/// Of the whole.
const NARROWEST: f64 = 1e-6;

pub fn shift(state: &mut State, by: isize, is_fine: bool) {
    let (choices @ &Choices { lens, cursor, .. }, strands) = (&state.place.curves, state.overlay.strands(state));
    let ([from, to], terms) = (lens.window.unwrap_or_else(|| lens.whole(&strands)), terms(&strands));
    let curves =
        terms.get(choices.focus(&terms)).into_iter().flat_map(|term| strands.iter().flat_map(|it| it.curves(term)));
    let Some(curve) = curves.max_by_key(|curve| curve.count()) else { return };

    let at = |time: f64| curve.until(lens.clock, time).saturating_sub(1);
    let index = cursor.map_or(at(to), |now| {
        let (one, far) = (at(now).saturating_add_signed(by), at(now + by as f64 * (to - from) / STRIDES));
        match by {
            _ if is_fine => one,
            ..0 => one.min(far),
            _ => one.max(far),
        }
    });
    let time = curve.time(lens.clock, index.min(curve.count() - 1));
    let beyond = time - time.max(from).min(to);
    state.place.curves.lens.window = lens.window.map(|window| window.map(|end| end + beyond));
    state.place.curves.cursor = Some(time);
}

/// Without a cursor, it keeps the window's end in sight.
pub fn zoom(state: &mut State, by: isize) {
    let Choices { lens, cursor, .. } = state.place.curves;
    let whole @ [_, end] = lens.whole(&state.overlay.strands(state));
    let [from, to] = lens.window.unwrap_or(whole);
    let span = ((to - from) * 2f64.powi(-by as i32)).max(NARROWEST * end).max(1.0);
    let start = (cursor.unwrap_or(to) - span / 2.0).min(end - span).max(0.0);
    state.place.curves.lens.window = (span < end).then_some([start, start + span]);
}
