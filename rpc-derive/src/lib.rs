//! The macros of farcall.
