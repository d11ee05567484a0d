//! CSV in which a spreadsheet finds no formula.

use itertools::Itertools;

use super::one_line;

/// One row, with its line feed. An apostrophe keeps a cell that would be a formula as text.
pub fn row(cells: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let cell = |text: &str| {
        let text = format!("{}{}", if is_formula(text) { "'" } else { "" }, one_line(text));
        if text.contains([',', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    cells.into_iter().map(|text| cell(text.as_ref())).join(",") + "\n"
}

/// A cell without the apostrophe that [`row`] gave it.
pub fn unmarked(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(cell)
}

fn is_formula(cell: &str) -> bool {
    let is_number = || cell.parse().is_ok_and(f64::is_finite);
    cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && !is_number()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_marked_and_numbers_are_not() {
        let cells = ["=1+1", " @x", "-2+3", "-33.8", "＝1", "a=b", "+a,\"b\"", "\t=1", "a\n=1"];
        assert_eq!(row(cells), "'=1+1,' @x,'-2+3,-33.8,'＝1,a=b,\"'+a,\"\"b\"\"\",'\u{fffd}=1,a =1\n");
        assert_eq!(["'=1+1", "'s-Hertogenbosch"].map(unmarked), ["=1+1", "'s-Hertogenbosch"]);
    }
}
