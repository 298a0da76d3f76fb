//! What a browser sends before and beside its lanes: the request, the capsules, and the headers of streams and datagrams.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| farcall_transport::parse_http3(bytes));
