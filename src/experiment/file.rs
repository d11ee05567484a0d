//! An experiment file, resolved into the points of its sweep.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::{Itertools, chain, iproduct};
use serde_json::{Value, json};

use super::configuration::Digest;
use super::fault::{self, Fault, Place};
use super::layers::{Layers, Override, SWEEP};
use super::point::{leaves, table_of};
use super::shipped::Size;
use super::{Configuration, Flat, Index, Point, Sources, syntax};
use crate::runs::{Run, Stage};
use crate::text::{count, suggestion};
use crate::train::Settings;

const LARGEST_SWEEP: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub experiment: Result<Experiment, Fault>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    pub description: String,
    /// Those of each point of the sweep, apart from the seeds. Never empty.
    pub settings: Vec<Settings>,
    seeds: Vec<u64>,
    swept: Vec<String>,
    /// The first point's settings, which variants depart from.
    usual: Flat,
    /// The keys that its own file sets, and those that it sweeps, with the `sweep.` prefix.
    pub(super) stated_keys: BTreeMap<String, Place>,
}

/// A run that an experiment needs, or was given from the command line.
#[derive(Clone, Debug)]
pub struct Slot<'a> {
    pub stage: Stage,
    pub seed: u64,
    pub variant: String,
    pub run: Option<&'a Run>,
    /// Equal for the slots of experiments that share the run.
    pub(super) digest: Digest,
}

impl Experiment {
    /// `floor` holds what the workspace sets for every experiment.
    pub(super) fn load(
        path: &Path,
        root: &Path,
        floor: &Layers,
        overrides: &[Override],
        sources: &mut Sources,
    ) -> Result<Self, Fault> {
        let files = Layers::chain(path, root, sources)?;
        let own = files.last().cloned().unwrap_or_default();
        let whole = Place::whole(&path.strip_prefix(root).unwrap_or(path).to_string_lossy());
        let mut layers = floor.clone();
        files.into_iter().chain(overrides.iter().map(Layers::from)).for_each(|layer| layers.cover(layer));
        layers.0.remove("description");

        let sweeps = layers.0.iter().filter(|(key, _)| key.starts_with(SWEEP));
        let is_not_overridden = |(key, set): &(&String, _)| layers.0.get(*key) == Some(*set);
        let stated = chain(own.0.iter().filter(is_not_overridden), sweeps);
        let stated_keys = stated.map(|(key, (_, place))| (key.clone(), place.clone())).collect();

        let mut axes = take_sweep(&mut layers)?;
        let swept = axes.iter().map(|axis| axis[0].0.clone()).collect();
        let swept_seeds = axes.extract_if(.., |axis| axis[0].0 == "seed").next();
        let seeds = match swept_seeds {
            Some(axis) => axis.iter().map(|(_, set)| seed(set)).try_collect()?,
            None => vec![layers.0.get("seed").map_or(Ok(1), seed)?],
        };
        let settings = axes.into_iter().multi_cartesian_product().map(|choices| {
            let mut layers = layers.clone();
            layers.0.extend(choices);
            resolve(layers, &whole)
        });
        let settings: Vec<_> = settings.try_collect()?;

        let description = own.0.get("description").and_then(|(text, _)| text.as_str()).unwrap_or_default().into();
        let experiment = Self { description, usual: leaves(&settings[0]), settings, seeds, swept, stated_keys };

        // Otherwise a forgotten `model` would quietly give the unadapted classifier.
        let is_table_read = |key: &str| {
            experiment.settings.iter().any(|settings| settings.reads_table_of(key.trim_start_matches(SWEEP)))
        };
        let mut unread = own.0.iter().filter(|(key, _)| overrides.is_empty() && !is_table_read(key));
        unread.try_for_each(|(key, (_, place))| experiment.validate_effect(key, place))?;
        Ok(experiment)
    }

    /// Every variant with the first seed, then with the next.
    pub fn points(&self) -> impl Iterator<Item = Point> {
        iproduct!(&self.seeds, &self.settings).map(|(&seed, settings)| Point { settings: settings.clone(), seed })
    }

    /// The keys in which `configuration` departs from the file as it stands, and those of the sweep.
    pub fn special<'a>(&self, configuration: &'a Configuration) -> impl Iterator<Item = &'a str> {
        let is_special =
            |(key, value): &(&String, &Value)| self.swept.contains(key) || self.usual.get(*key) != Some(value);
        configuration.flat.iter().filter(is_special).map(|(key, _)| key.as_str())
    }

    /// Those with their values: `adapt.identity=2.5`.
    pub fn variant(&self, configuration: &Configuration) -> String {
        let special = self.special(configuration).collect_vec();
        configuration.spell(|key| special.contains(&key))
    }

    /// The settings of its first point that can change a run.
    pub fn choices(&self) -> Flat {
        self.usual
            .iter()
            .filter(|(key, _)| self.explain_no_effect(key).is_none())
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect()
    }

    /// Whether its own file sets `key`. An inherited value does not count.
    pub fn sets_key(&self, key: &str) -> bool {
        self.stated_keys.contains_key(key)
    }

    /// The stages that the points of its sweep end with, each once.
    pub fn list_last_stages(&self) -> Vec<Stage> {
        self.settings.iter().filter_map(|settings| settings.stages().pop()).unique().collect()
    }

    pub fn seeds(&self) -> &[u64] {
        &self.seeds
    }

    /// The runs that the file calls for, each once, with the newest run that fits.
    pub fn slots<'a>(&self, index: &Index<'a>) -> Vec<Slot<'a>> {
        let stages = self.settings.iter().flat_map(|settings| iproduct!([settings], settings.stages()));
        let needs = stages.map(|(settings, stage)| {
            let configuration = Configuration::new(settings.clone(), stage);
            (stage, self.variant(&configuration), configuration)
        });
        let needs = needs.unique_by(|(stage, variant, _)| (*stage, variant.clone())).collect_vec();
        let slots = iproduct!(&self.seeds, &needs).map(|(&seed, (stage, variant, configuration))| Slot {
            stage: *stage,
            seed,
            variant: variant.clone(),
            digest: configuration.digest,
            run: index.find(configuration, *stage, seed),
        });
        slots.collect()
    }
}

impl Default for Experiment {
    /// Stands in for a file that is gone or broken.
    fn default() -> Self {
        let (usual, settings) = (leaves(&Settings::default()), vec![Settings::default()]);
        Self {
            description: String::new(),
            settings,
            seeds: vec![1],
            swept: Vec::new(),
            usual,
            stated_keys: BTreeMap::new(),
        }
    }
}

/// The shipped `base.toml` of `size`, under some more `lines` of TOML and `overrides`.
pub fn shipped_settings(size: Size, lines: &str, overrides: &[Override]) -> Result<Settings, Fault> {
    let mut layers = syntax::parse(size.text(), "base.toml")?;
    layers.cover(syntax::parse(lines, "the benchmark")?);
    overrides.iter().for_each(|set| layers.cover(set.into()));
    resolve(layers, &Place::whole("--set"))
}

/// The settings that one key of a sweep takes in turn. Never empty.
type Axis = Vec<(String, (Value, Place))>;

fn take_sweep(layers: &mut Layers) -> Result<Vec<Axis>, Fault> {
    let (mut axes, mut points) = (Vec::new(), 1);
    for (key, (values, place)) in layers.0.extract_if(.., |key, _| key.starts_with(SWEEP)) {
        let values = values.as_array().filter(|values| !values.is_empty());
        let values = values.ok_or_else(|| place.fault(format!("{key}: a sweep takes a list of values")))?;
        // Keys of the table that are set elsewhere would quietly win over the swept ones.
        if values.iter().any(Value::is_object) {
            return Err(place.fault(format!("{key}: a sweep takes values, not tables; give each key its own list")));
        }
        let setting = |value: &Value| (key[SWEEP.len()..].to_owned(), (value.clone(), place.clone()));
        let axis = values.iter().unique().map(setting).collect_vec();
        points *= axis.len();
        if points > LARGEST_SWEEP {
            return Err(
                place.fault(format!("{key} takes the sweep past its limit of {}", count(LARGEST_SWEEP, "point")))
            );
        }
        axes.push(axis);
    }
    Ok(axes)
}

fn seed((value, place): &(Value, Place)) -> Result<u64, Fault> {
    value.as_u64().ok_or_else(|| place.fault("seed: expected a whole number"))
}

fn resolve(mut layers: Layers, whole: &Place) -> Result<Settings, Fault> {
    layers.0.remove("seed");
    let tables = json!(Settings::default());
    for (key, (_, place)) in &layers.0 {
        let table = table_of(key);
        if tables.get(table).is_none() {
            let keys = leaves(&Settings::default());
            let in_a_table = keys.keys().find(|known| known.ends_with(&format!(".{key}"))).map(String::as_str);
            let names = tables.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
            let names = names.chain(["seed", "description", "extends", "sweep"]);
            let hint = in_a_table.map_or_else(|| suggestion(table, names), |known| suggestion(key, [known]));
            return Err(place.fault(format!("{table}: unknown key{hint}")));
        }
    }
    let checked =
        fault::deserialize(layers.tree(tables)?).and_then(|settings: Settings| settings.validate().map(|()| settings));
    let mut settings = checked.map_err(|invalid| layers.blame(invalid, whole))?;
    if settings.stages().contains(&Stage::Pretrain) && !layers.0.contains_key("pretrain.ema_ramp") {
        settings.pretrain.choose_ema_ramp();
    }
    Ok(settings)
}
