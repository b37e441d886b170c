//! The categories that training saw, and the spellings that match them.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::{Cell, OwnedCell, spelling_key};

pub(super) struct Categories {
    known: Vec<OwnedCell>,
    by_text: HashMap<Box<str>, usize>,
    by_number: HashMap<NumberKey, usize>,
    /// The code of the most frequent text of each [`slot`]. Trying it first spares most rows
    /// the hashing, whose branches on the length are hard to predict.
    likeliest: Vec<Option<u8>>,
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

const SLOTS: usize = 256;

#[inline]
fn slot(text: &str) -> usize {
    let bytes = text.as_bytes();
    let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return 0 };
    let sample = u32::from_le_bytes([first, bytes[bytes.len() / 2], last, bytes.len() as u8]);
    (sample.wrapping_mul(0x9E37_79B1) >> 24) as usize
}

impl Categories {
    pub fn new(known: Vec<OwnedCell>) -> Self {
        let (mut by_text, mut by_number) = (HashMap::default(), HashMap::default());
        let mut likeliest = vec![None; if known.len() <= SLOTS { SLOTS } else { 0 }];
        for (code, category) in known.iter().enumerate() {
            if let Cell::Text(text) = category {
                by_text.entry(text.clone()).or_insert(code);
                if let Some(empty @ None) = likeliest.get_mut(slot(text)) {
                    *empty = Some(code as u8);
                }
            } else if let Some(key) = number_key(category.borrowed()) {
                by_number.insert(key, code);
            }
        }
        Self { known, by_text, by_number, likeliest, by_key: OnceLock::new() }
    }

    /// The code of the category that is spelt exactly as `cell`.
    #[inline(always)]
    pub fn exact(&self, cell: Cell<&str>) -> Option<usize> {
        match cell {
            Cell::Text(text) => match self.likeliest.get(slot(text)) {
                Some(&Some(code)) if matches!(&self.known[usize::from(code)], Cell::Text(known) if **known == *text) => {
                    Some(code.into())
                }
                _ => self.by_text.get(text).copied(),
            },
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
