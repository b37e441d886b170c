//! Python objects, NumPy arrays and Arrow columns, as the cells that the core reads.

mod arrow;
mod description;
mod encoder;
mod learn;
mod objects;
mod source;
mod text;

pub use encoder::Encoder;
pub use learn::{factorize, learn_column, plain_numbers};
pub use source::CellProblem;
pub use text::{number_marks, read_numbers, spelling_keys};
