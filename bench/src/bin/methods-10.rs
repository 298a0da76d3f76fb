//! A game with 10 methods.

farcall_bench::program!([A] [m0 m1 m2 m3 m4 m5 m6 m7 m8 m9]);
