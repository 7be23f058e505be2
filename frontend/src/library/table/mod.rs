//! The table of functions. `names::row` explains how to read a row.

mod conversions;
mod integers;
mod mathematics;
mod memory;
mod work_items;

use super::names::row::{Row, Scalars};

const INT: Scalars = 1 << 4;
const UINT: Scalars = 1 << 5;
const LONG: Scalars = 1 << 6;
const ULONG: Scalars = 1 << 7;
const HALF: Scalars = 1 << 8;
const FLOAT: Scalars = 1 << 9;
const DOUBLE: Scalars = 1 << 10;
const SIGNED: Scalars = 0x55;
const INTEGERS: Scalars = 0xff;
const FLOATS: Scalars = HALF | FLOAT | DOUBLE;
const ALL: Scalars = INTEGERS | FLOATS;

pub(crate) fn rows() -> impl Iterator<Item = &'static Row> {
    static TABLES: &[&[Row]] =
        &[mathematics::ROWS, integers::ROWS, conversions::ROWS, work_items::ROWS, memory::ROWS, memory::UPDATES];
    TABLES.iter().copied().flatten()
}
