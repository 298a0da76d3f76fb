//! What only separate programs can show. They are the crates in `fixtures/`.

mod clashes;
mod fixture;
mod secrets;
mod tutorial;
mod versions;
