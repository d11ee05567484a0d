//! A note below a table.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Note {
    pub text: String,
    /// Whether it states a result or limits one. The others explain the table.
    pub is_important: bool,
}

impl Note {
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_important: false }
    }

    pub fn new_important(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_important: true }
    }
}
