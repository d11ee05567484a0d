//! Colours by role, from the files in `themes/`.

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use ratatui::style::{Color, Style};
use serde::Deserialize;

use crate::experiment::shipped;
use crate::{files, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ink {
    Background,
    Text,
    Dim,
    Border,
    Accent,
    Good,
    Warning,
    Bad,
    #[serde(rename = "heat_1")]
    Heat1,
    #[serde(rename = "heat_2")]
    Heat2,
    #[serde(rename = "heat_3")]
    Heat3,
    #[serde(rename = "heat_4")]
    Heat4,
    OnCold,
    OnHot,
    More,
    Less,
    Series,
    Band,
    Shades,
}

/// How many colours the terminal shows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Depth {
    #[default]
    Plain,
    Sixteen,
    Indexed,
}

impl Depth {
    pub fn of_terminal() -> Self {
        Self::from_environment(|name| env::var(name).unwrap_or_default())
    }

    fn from_environment(variable: impl Fn(&str) -> String) -> Self {
        let rich = ["256", "direct", "kitty", "alacritty", "ghostty", "foot", "wezterm"];
        if !variable("NO_COLOR").is_empty() {
            Self::Plain
        } else if !variable("COLORTERM").is_empty() || rich.iter().any(|name| variable("TERM").contains(name)) {
            Self::Indexed
        } else {
            Self::Sixteen
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Palette(BTreeMap<Ink, Vec<(Color, Color)>>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a colour such as [75, \"light-blue\"], or a list of them")]
enum Colours {
    One((u8, String)),
    Several(Vec<(u8, String)>),
}

impl Palette {
    fn parse(text: &str) -> Result<Self> {
        let roles: BTreeMap<Ink, Colours> = toml::from_str(text).map_err(|error| anyhow!("{}", error.message()))?;
        let colour = |(index, name): (u8, String)| {
            let named = name.parse().ok().filter(|colour| !matches!(colour, Color::Indexed(_) | Color::Rgb(..)));
            let named = named.with_context(|| format!("{name:?} is not a colour of the 16, as \"light-blue\" is"))?;
            Ok((Color::Indexed(index), named))
        };
        let roles = roles.into_iter().map(|(ink, colours)| match colours {
            Colours::One(one) => Ok((ink, vec![colour(one)?])),
            Colours::Several(several) => Ok((ink, several.into_iter().map(colour).collect::<Result<_>>()?)),
        });
        roles.collect::<Result<_>>().map(Self)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Themes {
    pub palettes: BTreeMap<String, Palette>,
    pub problems: Vec<String>,
}

impl Themes {
    pub fn shipped() -> Self {
        let parsed = shipped::THEMES.iter().filter_map(|&(name, text)| Some((name.into(), Palette::parse(text).ok()?)));
        Self { palettes: parsed.collect(), problems: Vec::new() }
    }

    /// The themes in `folder`, and the shipped ones that they do not replace.
    pub fn load(folder: &Path) -> Self {
        let mut themes = Self::shipped();
        for path in files::paths(folder) {
            let name = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".toml"));
            let Some(name) = name.filter(|name| !name.starts_with('.')) else { continue };
            match text::read(&path).and_then(|text| Palette::parse(&text)) {
                Ok(palette) => drop(themes.palettes.insert(name.into(), palette)),
                Err(problem) => themes.problems.push(format!("themes/{name}.toml: {problem:#}")),
            }
        }
        themes
    }
}

#[derive(Default)]
pub struct Theme {
    pub all: Themes,
    pub name: String,
    pub depth: Depth,
    pub is_ascii: bool,
}

impl Theme {
    pub fn new(name: String, depth: Depth, is_ascii: bool) -> Self {
        Self { all: Themes::shipped(), name, depth, is_ascii }
    }

    pub fn switch(&mut self) {
        let names = || self.all.palettes.keys();
        if let Some(next) = names().find(|name| **name > self.name).or_else(|| names().next()) {
            self.name = next.clone();
        }
    }

    pub fn ink(&self, ink: Ink) -> Style {
        Style::new().fg(self.colour(ink))
    }

    pub fn base(&self) -> Style {
        self.ink(Ink::Text).bg(self.colour(Ink::Background))
    }

    /// The style of a cell that holds `percent` of its row.
    pub fn heat(&self, percent: f64) -> Style {
        let (cell, figure) = match percent {
            ..10.0 => (Ink::Heat1, Ink::OnCold),
            ..35.0 => (Ink::Heat2, Ink::OnCold),
            ..70.0 => (Ink::Heat3, Ink::OnHot),
            _ => (Ink::Heat4, Ink::OnHot),
        };
        if figure == Ink::OnHot && !self.has(cell) {
            Style::new().reversed()
        } else {
            self.ink(figure).bg(self.colour(cell))
        }
    }

    /// The style of a cell that has changed by `points`.
    pub fn change(&self, points: f64) -> Style {
        let ink = if points > 0.0 { Ink::More } else { Ink::Less };
        let style = self.ink(Ink::OnCold).bg(self.ramp(ink, points.abs() / 30.0));
        if points.abs() >= 15.0 { style.bold() } else { style }
    }

    pub fn series(&self, index: usize) -> Style {
        Style::new().fg(self.colours(Ink::Series).cycle().nth(index).unwrap_or_default())
    }

    /// The colour at `fraction` of the way through a role's list.
    pub fn ramp(&self, ink: Ink, fraction: f64) -> Color {
        let colours = self.colours(ink);
        colours.clone().take((fraction * colours.len() as f64) as usize + 1).next_back().unwrap_or_default()
    }

    pub fn has(&self, ink: Ink) -> bool {
        self.colours(ink).len() > 0
    }

    /// A role that the theme leaves out has the terminal's own colour.
    fn colour(&self, ink: Ink) -> Color {
        self.colours(ink).next().unwrap_or_default()
    }

    fn colours(&self, ink: Ink) -> impl DoubleEndedIterator<Item = Color> + ExactSizeIterator + Clone {
        let palette = self.all.palettes.get(&self.name).filter(|_| self.depth != Depth::Plain);
        let colours = palette.and_then(|palette| palette.0.get(&ink)).map_or(&[][..], Vec::as_slice);
        colours.iter().map(|&(indexed, named)| if self.depth == Depth::Indexed { indexed } else { named })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn shipped_themes_colour_every_role() {
        for (name, text) in shipped::THEMES.into_iter().filter(|(name, _)| *name != "mono") {
            assert_eq!(Palette::parse(text).unwrap().0.len(), Ink::Shades as usize + 1, "{name}");
        }
    }

    #[test]
    fn a_theme_cannot_send_more_colours_than_the_terminal_has() {
        assert!(["#ff8800", "208"].iter().all(|name| Palette::parse(&format!("text = [1, '{name}']")).is_err()));
        for (variables, depth) in [
            ("TERM=linux", Depth::Sixteen),
            ("TERM=screen-256color NO_COLOR=", Depth::Indexed),
            ("TERM=xterm COLORTERM=truecolor", Depth::Indexed),
            ("TERM=xterm-256color COLORTERM=truecolor NO_COLOR=1", Depth::Plain),
        ] {
            let variables: BTreeMap<_, _> = variables.split(' ').filter_map(|set| set.split_once('=')).collect();
            assert_eq!(Depth::from_environment(|name| variables.get(name).copied().unwrap_or("").into()), depth);
        }
    }

    #[test]
    fn a_broken_theme_is_named_and_the_shipped_one_stands() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("dark.toml"), "text = [1, 'mauve']").unwrap();
        let themes = Themes::load(folder.path());
        assert_eq!(themes.palettes, Themes::shipped().palettes);
        assert!(themes.problems[0].starts_with("themes/dark.toml: \"mauve\" is not a colour"));
    }
}
