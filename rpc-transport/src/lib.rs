//! The networks of farcall. Use it through the `farcall` crate.
