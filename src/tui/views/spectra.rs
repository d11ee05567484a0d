//! One clip before and after adaptation, the mean spectra, and a t-SNE.

use itertools::{Itertools, chain};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Text};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{SPECTRA, View};
use crate::corpus::{Clip, Corpus, Split};
use crate::report::figure::Figure;
use crate::report::spectra::Grouping;
use crate::text::count;
use crate::tui::keys::{BACK, EXPERIMENT, EXPORT, LEFT_RIGHT, SPLIT, bind};
use crate::tui::prober::{Probe, Sight, Sighting, Subject};
use crate::tui::selection::neighbour;
use crate::tui::state::State;
use crate::tui::theme::{Ink, Theme};
use crate::tui::widgets::{advice, headline, image, legend, no_history, panel, panes, plot, scales, shorten, wrap};

pub static VIEW: View = View {
    figure: |state| match sighting(state)?.sight {
        Sight::Survey(split, _) => Some(figure(state)?.with_split_in_titles(split)),
        _ => figure(state),
    },
    ..View::new(
        "Spectra",
        &[
            bind("[ ]", "picture", "one clip, the mean spectra, or a t-SNE", move_pane),
            bind(LEFT_RIGHT, "clip", "previous or next clip of this device", move_clip),
            bind("d", "device", "the next device: for this recording, if it heard it", next_device),
            bind("g", "group", "colour the spectra and the t-SNE by device or by scene", switch_grouping),
            EXPERIMENT,
            EXPORT,
            bind(", .", "run", "pick one of the experiment's runs", State::move_job),
            SPLIT,
            BACK,
        ],
        draw,
    )
};

#[derive(Default, Serialize, Deserialize)]
pub struct Choices {
    pane: Pane,
    /// Its file.
    clip: Option<String>,
    grouping: Grouping,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, strum::Display, VariantArray)]
enum Pane {
    #[default]
    Clip,
    #[strum(to_string = "Mean spectra")]
    Means,
    #[strum(to_string = "t-SNE")]
    Map,
}

/// Shows `file` under a run of the selected experiment, as a page that leads back.
pub fn open(state: &mut State, run: &str, file: String) {
    let mut jobs = state.experiment().into_iter().flat_map(|listed| &listed.jobs);
    state.place.picked = jobs.find(|job| job.run.as_ref().is_some_and(|it| it.id == run)).map(|job| job.key.clone());
    (state.place.spectra.pane, state.place.spectra.clip) = (Pane::Clip, Some(file));
    state.pages.push(&VIEW);
}

fn is_showing(state: &State) -> bool {
    state.place.view == SPECTRA || state.pages.iter().any(|&page| std::ptr::eq(page, &VIEW))
}

/// What it needs worked out, while it shows.
pub fn probe(state: &State) -> Option<Probe> {
    let (run, Choices { pane, clip, .. }) =
        (state.run().filter(|_| is_showing(state))?.id.clone(), &state.place.spectra);
    let subject = if *pane == Pane::Clip { Subject::Clip(clip.clone()) } else { Subject::Survey };
    Some(Probe { run, split: state.place.split.unwrap_or(Split::Test), subject })
}

/// Another clip's picture stays for the moment that the next takes.
fn sighting(state: &State) -> Option<&Sighting> {
    let (wanted, sighting) = (probe(state)?, state.sighting.as_ref()?);
    let is_survey = |probe: &Probe| probe.subject == Subject::Survey;
    (sighting.probe.run == wanted.run && is_survey(&sighting.probe) == is_survey(&wanted)).then_some(sighting)
}

/// The clip that was last asked for, or else the one that shows.
fn clip(state: &State) -> Option<(&Corpus, &Clip)> {
    let Sight::Clip(corpus, shown, _) = &sighting(state)?.sight else { return None };
    let (shown, file) = (&corpus.clips[*shown], state.place.spectra.clip.as_ref());
    Some((
        corpus,
        corpus.clips.iter().find(|clip| Some(&clip.file) == file && clip.split == shown.split).unwrap_or(shown),
    ))
}

fn move_pane(state: &mut State, by: isize) {
    let pane = &mut state.place.spectra.pane;
    *pane = *neighbour(Pane::VARIANTS, |other| other == pane, by).unwrap_or(pane);
}

fn move_clip(state: &mut State, by: isize) {
    let Some((corpus, present)) = clip(state) else { return };
    let alike = corpus.clips.iter().filter(|clip| (clip.split, clip.device) == (present.split, present.device));
    state.place.spectra.clip =
        neighbour(&alike.collect_vec(), |&clip| clip == present, by).map(|clip| clip.file.clone());
}

fn next_device(state: &mut State, _: isize) {
    let Some((corpus, present)) = clip(state) else { return };
    let others = corpus.clips.iter().filter(|clip| clip.split == present.split && clip.device != present.device);
    let next = others.min_by_key(|clip| (clip.device < present.device, clip.device, clip.partner != present.partner));
    state.place.spectra.clip = Some(next.unwrap_or(present).file.clone());
}

fn switch_grouping(state: &mut State, _: isize) {
    let grouping = &mut state.place.spectra.grouping;
    *grouping = if *grouping == Grouping::Device { Grouping::Scene } else { Grouping::Device };
}

fn figure(state: &State) -> Option<Figure> {
    let Choices { pane, grouping, .. } = state.place.spectra;
    match &sighting(state)?.sight {
        Sight::Clip(.., figure) => Some(figure.clone()),
        Sight::Survey(_, survey) => Some(if pane == Pane::Map { survey.map(grouping) } else { survey.means(grouping) }),
        Sight::Words(_) => None,
    }
}

fn draw(state: &State, frame: &mut Frame, area: Rect) {
    let theme = &state.theme;
    let inner = panel(theme, frame, area, "");
    panes(theme, frame, area, Pane::VARIANTS, &state.place.spectra.pane);
    let model = sighting(state).map(|sighting| sighting.model.clone()).filter(|model| !model.is_empty());
    let heading = wrap(&chain!([headline(state)], model).join(" · "), inner.width).style(theme.ink(Ink::Text).bold());
    let [top, body] = inner.layout(&Layout::vertical([Length(heading.height() as u16), Fill(1)]));
    frame.render_widget(heading, top);
    let subject = match sighting(state).map(|sighting| &sighting.sight) {
        None => return advice(theme, frame, body, state.run().map_or(no_history(state), |_| "Listening.")),
        Some(Sight::Words(words)) => return advice(theme, frame, body, words),
        Some(Sight::Survey(split, survey)) => {
            format!("{} of the {split} split, by {}", count(survey.clips(), "clip"), state.place.spectra.grouping)
        }
        Some(Sight::Clip(corpus, index, _)) => {
            let Clip { file, label, split, partner, .. } = &corpus.clips[*index];
            let (label, split) =
                (label.map(|label| corpus.classes[label].clone()), split.map(|it| format!("{it} split")));
            chain!([file.clone()], label, split, partner.is_none().then(|| "no source partner".into())).join(" · ")
        }
    };
    let subject = wrap(&subject, inner.width).style(theme.ink(Ink::Dim));
    let [top, body] = body.layout(&Layout::vertical([Length(subject.height() as u16), Fill(1)]));
    frame.render_widget(subject, top);
    figure(state).inspect(|figure| panels(theme, frame, body, figure));
}

/// Two abreast, above what their colours mean.
fn panels(theme: &Theme, frame: &mut Frame, area: Rect, figure: &Figure) {
    let (titles, key) = match figure {
        Figure::Images(images) => (images.iter().map(|it| it.title.clone()).collect_vec(), vec![scales(theme, images)]),
        Figure::Plots(plots) => {
            (plots.iter().map(|it| format!("{}: {}", it.title, it.y.label)).collect(), legend(theme, plots, area.width))
        }
        Figure::Heat(_) | Figure::Raster(_) => return,
    };
    let [body, bottom] = area.layout(&Layout::vertical([Fill(1), Length((key.len() as u16).min(area.height / 3))]));
    frame.render_widget(Text::from(key), bottom);
    let across = Layout::horizontal(vec![Fill(1); titles.len().min(2)]).spacing(2);
    let cells = body.layout_vec(&Layout::vertical(vec![Fill(1); titles.len().div_ceil(2)]));
    for (index, (title, cell)) in titles.iter().zip(cells.iter().flat_map(|row| row.layout_vec(&across))).enumerate() {
        let [top, picture] = cell.layout(&Layout::vertical([Length(1), Fill(1)]));
        frame.render_widget(Line::styled(shorten(title, top.width.into()), theme.ink(Ink::Accent)), top);
        match figure {
            Figure::Images(images) => image(theme, frame, picture, &images[index]),
            Figure::Plots(plots) => plot(theme, frame, picture, &plots[index], None),
            Figure::Heat(_) | Figure::Raster(_) => {}
        }
    }
}
