//! Matching the classes of two corpora.

use sceneshift::corpus::class_map;

use super::*;

const TAU: &str =
    "airport,bus,metro,metro_station,park,public_square,shopping_mall,street_pedestrian,street_traffic,tram";
const CAS: &str =
    "Airport,Bar,Bus,Construction site,Metro,Public square,Restaurant,Shopping mall,Traffic street,Urban park";

/// What each class of `from` becomes, with `-` for nothing.
fn mapped(from: &str, to: &str, given: &[(&str, &str)]) -> Result<String, String> {
    let [from, to] = [from, to].map(|classes| {
        open(listed(format!("file,label\n{}", classes.split(',').map(|name| format!("{name}.wav,{name}\n")).join(""))))
    });
    let given = given.iter().map(|&(theirs, ours)| (theirs.into(), ours.into())).collect();
    let map = class_map(&from, &to, &given).map_err(|error| error.to_string())?;
    Ok(map.iter().map(|class| class.map_or("-", |class| &to.classes[class])).join(","))
}

#[test]
fn tau_shares_seven_classes_with_cas() {
    let expected = "Airport,Bus,Metro,-,Urban park,Public square,Shopping mall,-,Traffic street,-";
    assert_eq!(mapped(TAU, CAS, &[]).unwrap(), expected);
    assert_eq!(mapped("bar", "Café", &[("bar", "cafe\u{301}")]).unwrap(), "Café");
    assert_eq!(mapped("park", "Park,Urban park", &[]).unwrap(), "Park");
}

#[test]
fn a_given_map_adds_overrides_and_drops() {
    let given = [("Metro-Station", "metro"), ("park", "PublicSquare"), ("bus", "")];
    assert_eq!(mapped("bus,metro_station,park", CAS, &given).unwrap(), "-,Metro,Public square");
}

#[test]
fn an_unknown_class_or_an_empty_map_is_refused() {
    assert!(mapped(TAU, CAS, &[("trams", "Bus")]).unwrap_err().ends_with("did you mean \"tram\"?"));
    assert!(mapped(TAU, CAS, &[("tram", "Buss")]).unwrap_err().ends_with("did you mean \"Bus\"?"));
    assert!(mapped("bus,tram", CAS, &[("bus", "")]).unwrap_err().contains("shares no class"));
}
