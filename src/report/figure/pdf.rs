//! SVG to PDF, with the fonts embedded, as publishers ask.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use svg2pdf::usvg::{Options, Tree, fontdb};
use svg2pdf::{ConversionOptions, PageOptions};

/// A server may have no fonts. Those that it has serve for other scripts.
static FONTS: LazyLock<Arc<fontdb::Database>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_font_source(fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
    fonts.load_system_fonts();
    fonts.into()
});

pub fn from_svg(svg: &str) -> Result<Vec<u8>> {
    let page = PageOptions::default();
    let tree = Tree::from_str(svg, &Options { fontdb: FONTS.clone(), dpi: page.dpi, ..Options::default() })?;
    svg2pdf::to_pdf(&tree, ConversionOptions::default(), page).map_err(|why| anyhow!("cannot make a PDF: {why}"))
}
