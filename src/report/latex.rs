//! Any text, as LaTeX that prints it.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::text::one_line;

pub fn escape(text: &str) -> String {
    // pdfLaTeX knows accented letters only in their composed form.
    let characters = one_line(text).nfc().collect_vec();
    let stretches = characters.chunk_by(|&a, &b| known(a).is_some() == known(b).is_some()).map(|stretch| {
        stretch.iter().map(|&character| known(character)).collect::<Option<String>>().unwrap_or_else(|| {
            // XeLaTeX and LuaLaTeX can print these. pdfLaTeX would stop, and gets their numbers.
            let numbers = stretch.iter().map(|&character| format!("U+{:04X}", u32::from(character))).join(" ");
            format!("\\ifdefined\\Umathchar{{}}{}\\else{{}}({numbers})\\fi{{}}", String::from_iter(stretch))
        })
    });
    stretches.collect()
}

/// `None` if pdfLaTeX's default fonts lack it.
fn known(character: char) -> Option<String> {
    const OGONEK: char = '\u{328}';
    Some(match character {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{character}"),
        // After `\\`, these would be read as its options.
        '[' | '*' => format!("{{{character}}}"),
        // A backtick would merge with `?` or `!`, and babel takes `"` for an accent.
        '`' => "\\textasciigrave{}".into(),
        '"' => "{''}".into(),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' | '>' | '|' => format!("${character}$"),
        '±' => "$\\pm$".into(),
        '\u{fffd}' => "?".into(),
        ' '..='~' | 'ß' | 'æ' | 'Æ' | 'ø' | 'Ø' | 'œ' | 'Œ' | 'ł' | 'Ł' | 'ı' | '–' | '—' | '‘' | '’' => {
            character.into()
        }
        'À'..='ž' if character.nfd().nth(1).is_some_and(|accent| accent != OGONEK) => character.into(),
        _ => return None,
    })
}
