//! Users' cells as numbers.
//!
//! A [`Survey`] of a training column decides what it holds, and says so in a [`Description`].
//! A [`Reader`] built from that turns each [`Cell`] into one value, and [`Features`] spreads the
//! values of a row over the columns of the matrix that a model reads.

mod categories;
mod cell;
mod codes;
mod date;
mod features;
mod inference;
mod number;
mod reader;
mod spelling;
mod survey;

pub use cell::{Cell, OwnedCell, Zone};
pub use date::DateOrder;
pub use features::{Features, Part};
pub use inference::{Inference, Options, infer};
pub use number::{DecimalMark, read_number};
pub use reader::{Description, Kind, Reader};
pub use spelling::spelling_key;
pub use survey::{Distinct, Survey};
