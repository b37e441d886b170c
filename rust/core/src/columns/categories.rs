//! The categories that training saw, and the spellings that match them.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Cell, OwnedCell, spelling_key};

pub(super) struct Categories {
    known: Vec<OwnedCell>,
    by_text: HashMap<Box<str>, usize>,
    by_number: HashMap<NumberKey, usize>,
    /// Built on first use. A key that could mean several categories has no code.
    by_key: OnceLock<HashMap<String, Option<usize>>>,
}

/// Whether a number is whole, and its bits. As in Python, 1, 1.0 and `True` are equal.
type NumberKey = (bool, u64);

fn number_key(cell: Cell<&str>) -> Option<NumberKey> {
    match cell.whole() {
        Cell::Bool(value) => Some((true, value.into())),
        Cell::Int(value) => Some((true, value as u64)),
        Cell::Float(value) => Some((false, value.to_bits())),
        _ => None,
    }
}

impl Categories {
    pub fn new(known: Vec<OwnedCell>) -> Self {
        let (mut by_text, mut by_number) = (HashMap::default(), HashMap::default());
        for (code, category) in known.iter().enumerate() {
            if let Cell::Text(text) = category {
                by_text.insert(text.clone(), code);
            } else if let Some(key) = number_key(category.borrowed()) {
                by_number.insert(key, code);
            }
        }
        Self { known, by_text, by_number, by_key: OnceLock::new() }
    }

    /// The code of the category that is spelt exactly as `cell`.
    #[inline]
    pub fn exact(&self, cell: Cell<&str>) -> Option<usize> {
        match cell {
            Cell::Text(text) => self.by_text.get(text).copied(),
            _ => self.by_number.get(&number_key(cell)?).copied(),
        }
    }

    /// The code of the one category of which `cell` is another spelling.
    pub fn respelt(&self, cell: Cell<&str>) -> Option<usize> {
        let text = cell.to_string();
        let by_key = || *self.by_key.get_or_init(|| self.keys()).get(&spelling_key(&text))?;
        self.by_text.get(text.as_str()).copied().or_else(by_key)
    }

    fn keys(&self) -> HashMap<String, Option<usize>> {
        let mut codes: HashMap<String, Option<usize>> = HashMap::default();
        for (code, category) in self.known.iter().enumerate() {
            let key = spelling_key(&category.borrowed().to_string());
            // 30.0 means "30" even where "030" is known too, as the integer 30 does.
            let plain = key.parse::<f64>().ok().and_then(|_| self.by_text.get(key.as_str()));
            codes.entry(key).and_modify(|owner| *owner = plain.copied()).or_insert(Some(code));
        }
        codes
    }
}
